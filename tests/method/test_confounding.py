"""With covariates, a rule must hold given them."""

import numpy as np
import pandas as pd
import pytest
from xgboost import XGBRegressor

import endopy
from endopy.data.target import Target
from endopy.method.compat import choices
from endopy.method.steps import extract, prune
from endopy.method.steps.cells import Cells
from endopy.rules.rows import index_rows
from endopy.rules.ruleset import LE
from tests.method.cases import forest, reversed_by_site, table


def plain_score(own, both, y, w):
    if not own.any() or (own == both).all():
        return 0, 0
    share, residuals = w[own].sum() / w[both].sum(), y - np.average(y[both], weights=w[both])
    model = share * (1 - share) * (w * residuals**2)[both].sum()
    sandwich = (w * ((own - share) * residuals) ** 2)[both].sum()
    return (w * residuals)[own].sum(), max(model, sandwich)


@pytest.mark.parametrize("seed", range(4))
def test_the_statistics_equal_their_twin(seed):
    X, y = table(seed, 300, regression=seed % 2 == 0)
    weights = np.random.default_rng(seed).choice([0, 1, 2.0], len(y))
    cells = Cells.of(Target("y", y.to_numpy(float), case_weights=weights))
    ruleset = extract.extract(endopy.read_model(forest(X, y, trees=2, depth=4)).bind(X), choices(False))
    tests, rules = ruleset.tests, ruleset.rules
    passes = (ruleset.table.values(tests.column) <= tests.threshold[:, None]) == (tests.op == LE)[:, None]

    def rows(ids):
        return passes[ids].all(axis=0) & (weights > 0)

    expected = [
        plain_score(rows(ids), rows(np.delete(ids, i)), cells.residuals * cells.spread, cells.weights)
        for ids in np.split(rules.ids, rules.offsets[1:-1])
        for i in range(len(ids))
    ]
    ours = prune.added_scores(rules, cells.bitsets(index_rows(ruleset), tests.size), cells)
    np.testing.assert_allclose(ours.T, expected, atol=1e-6)


def explained(model, X, y, **options):
    runs = endopy.model2de_resampling(model, "rf", X, y, times=10, **options)
    return endopy.model2de(model, "rf", X, y, **options), endopy.stability_selection(runs)


@pytest.mark.parametrize("k", [None, 3])
@pytest.mark.parametrize("seed", range(3))
def test_the_network_does_not_reverse_an_adjusted_finding(seed, k):
    X, y, site = reversed_by_site(seed)
    model = forest(X, y, trees=20)
    assert endopy.model2de(model, "rf", X, y).nodes.set_index("feature").loc["t0", "influence"] < 0
    for de in explained(model, X, y, adjust=site, k=k):
        assert de.associations.set_index("feature").loc["t0", "direction"] == "up"
        assert "t1" in set(de.nodes["feature"])
        rising = de.nodes["influence"] * np.where(de.nodes["level"] == "Low", -1, 1)
        assert (rising[de.nodes["level"] != "Medium"] > 0).all()


@pytest.mark.parametrize("covariate", ["site", "age"])
@pytest.mark.parametrize("objective", ["reg:squarederror", "count:poisson"])
def test_a_feature_does_not_stand_for_a_covariate_that_changes_another_s_effect(objective, covariate):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1500, 4))).add_prefix("t")
    level = pd.Series(rng.integers(2, size=1500) if covariate == "site" else rng.random(1500), name=covariate)
    eta = X["t0"] / 4 + 1.5 * X["t1"] * level + 2.5 * (level - 0.5)
    y = rng.poisson(np.exp(eta)) if objective == "count:poisson" else eta + rng.normal(size=1500)
    X["t0"] -= level / level.std()
    model = XGBRegressor(objective=objective, n_estimators=40, max_depth=3, n_jobs=1).fit(X, y)
    plain, adjusted = (
        endopy.model2de(model, "xgb", X, y, adjust=adjust).nodes.set_index("feature")["influence"]
        for adjust in (None, level)
    )
    assert plain["t0"] < 0
    assert adjusted["t1"] > 0 and (adjusted > 0).all()


def test_beside_the_covariate_the_finding_has_its_rules():
    X, y, site = reversed_by_site(0, 3000)
    X["at_b"] = (site == "B").astype(int)
    once, stable = explained(forest(X, y, trees=20), X, y, adjust=["at_b"])
    assert set(once.nodes["feature"]) == {"t0", "t1", "at_b"}
    assert (once.nodes["influence"] > 0).all() and (stable.nodes["influence"] > 0).all()


def test_a_covariate_must_hold_given_the_others():
    X, y, site = reversed_by_site(0)
    de = endopy.model2de(forest(X, y, trees=20), "rf", X, y, adjust=X[["t0"]].assign(site=site))
    assert de.nodes["feature"].tolist() == ["t1"]


def test_a_covariate_without_effect_changes_no_leading_rule():
    X, y, _ = reversed_by_site(1)
    model, age = forest(X, y, trees=20), pd.Series(np.random.default_rng(0).normal(size=len(y)), name="age")
    plain, adjusted = (
        endopy.model2de(model, "rf", X, y, adjust=adjust).rules["condition"].head(3).tolist()
        for adjust in (None, age.mask(age > 2))
    )
    assert plain == adjusted


def test_the_order_of_the_rows_has_no_say():
    X, y, site = reversed_by_site(2)
    model, adjust = forest(X, y, trees=20), X[["t5"]].assign(site=site)
    one, other = (endopy.model2de(model, "rf", rows, y, adjust=adjust).rules for rows in (X, X[::-1]))
    pd.testing.assert_frame_equal(one, other)
