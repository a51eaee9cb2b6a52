import numpy as np
import pandas as pd

from endopy.evidence.associations import cohort_effects, screen_confounders
from tests.evidence.associations.tables import inputs, table_of
from tests.evidence.studies import draw, normal


def test_a_confounder_is_told_from_a_bystander_and_from_a_stage():
    rng, X = normal(0, 500)
    site = rng.random(500) < 0.5
    y = draw(rng, 3 * site + 1.5 * X.b - 1.5)
    X["a"] += 2 * site
    sheet = pd.DataFrame(
        {"site": np.where(site, "gut", "oral"), "age": X.pop("f"), "stage": X.pop("e").where(y)}
    )
    tests = screen_confounders(*inputs(X, y), ["a", "b"], sheet).set_index(["feature", "column"])
    explained, true = tests.loc["a", "site"], tests.loc["b", "site"]
    assert max(explained.p_column_target, explained.p_column, true.p_target) < 1e-10
    assert explained.p_target > 0.01
    assert abs(explained.kept) < 0.4 < 0.9 < true.kept
    assert (tests.xs("age", level="column").p_column_target > 0.01).all()
    assert tests.xs("stage", level="column").isna().all(axis=None)


def test_a_column_of_subjects_explains_nothing_by_their_repeats():
    rng, own = normal(1, 30, "abcdefghij")
    groups = np.repeat(np.arange(30), 15)
    X, sheet = (
        own.iloc[groups] + 0.1 * rng.normal(size=(450, 10)),
        pd.DataFrame({"age": rng.random(30)[groups]}),
    )
    tests = screen_confounders(*inputs(X, groups % 2 == 0, groups), list(X), sheet)
    assert tests.p_column.min() > 0.001


def test_cohorts_share_a_contrast_and_show_their_differences():
    rng, X = normal(2, 1250)
    cohort = np.repeat(list("uvwx"), [400, 400, 400, 50])
    y = draw(rng, X.a + X.b * np.where(cohort == "u", 2, 0.2)) & (cohort != "x")
    found = cohort_effects(*inputs(X, y), ["a", "b"], cohort).set_index(["feature", "cohort"])
    assert set(found.contrast["a"]) == {table_of(X, y, adjust=cohort).contrast["a"]}
    assert found.n["a"].tolist() == [400, 400, 400, 50]
    assert (found.effect_low["a"][["u", "v", "w"]] > 0).all()
    assert found.effect.xs("x", level="cohort").isna().all()
    assert found.heterogeneity_p["b", "u"] < 1e-4 < found.heterogeneity_p["a", "u"]
    assert found.i_squared["b", "u"] > 0.8
