import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from tests.evidence.associations.tables import associations, supported, table_of
from tests.evidence.studies import draw, normal

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_each_kind_of_effect_gets_its_direction_and_contrast():
    rng, X = normal(0, 900, "abcdefghij")
    X["taxon"] = np.exp(X.e) * (X.e > 0.5)
    X["site"] = np.array(["gut", "oral", "skin"])[rng.integers(3, size=900)]
    X["smoker"] = X.f > 0
    y = X.a - (X.b > 0) + X.c**2 + 1.5 * (X.taxon > 0) + (X.site == "oral") - X.smoker + 1.5 * (X.d > 1)
    X["d"] = X.g.mask(X.d > 1)
    table = table_of(X.drop(columns=[*"efg"]), y + rng.normal(size=900))
    directions = {"a": "up", "b": "down", "c": "other", "d": "other", "taxon": "up", "site": "other"}
    assert table.direction[table.q_value < 1e-6].to_dict() == directions | {"smoker": "down"}
    assert table.contrast[["d", "taxon", "site", "smoker"]].tolist() == [
        "missing vs known",
        "present vs absent",
        "oral vs the rest",
        "yes vs no",
    ]
    assert table.effect_low["smoker"] < -1 < table.effect_high["smoker"]


def test_a_clean_step_is_cut_where_it_is():
    _, X = normal(21, 150)
    y = X.a > X.a.quantile(1 / 3)
    assert (X.a > table_of(X, y).cut["a"]).equals(y)


def test_features_that_act_only_together_are_found():
    rng, X = normal(1, 1000, "abcdefghij")
    v = X > 0
    table = table_of(X, draw(rng, 2.5 * (v.a ^ v.b) + 2.5 * (v.c ^ v.d ^ v.e) - 2.5))
    assert supported(table) == set("abcde")
    found = table[table.supported]
    assert set(found.direction) == {"other"}
    assert found.partner[["a", "b"]].tolist() == ["b", "a"]
    assert (found.effect_low * found.effect_high > 0).all()
    assert found.contrast.str.contains(", where ").all()


def test_a_feature_that_shows_only_after_another_is_measured_there():
    rng, X = normal(2, 400, r=0.6)
    row = table_of(X, X.a - 0.6 * X.b + 0.5 * rng.normal(size=400)).loc["b"]
    assert (row.supported, row.direction, row["view"]) == (True, "down", "after")
    assert row.effect_high < 0
    assert row.contrast.endswith("given other features")


def test_a_direction_that_another_feature_reverses_is_not_given():
    rng, X = normal(3, 1000, r=0.7)
    table = table_of(X, 2 * X.a - 0.5 * X.b + rng.normal(size=1000))
    assert table.direction[["a", "b"]].tolist() == ["up", "other"]


def test_a_genus_and_its_species_are_one_signal():
    rng, X = normal(4, 300)
    X = np.exp(X).assign(genus=lambda X: X.a + 0.2 * X.f)
    table = table_of(X, np.log(X.a) + np.log(X.b) + rng.normal(size=300))
    assert table.signal[["a", "genus", "b"]].tolist() == ["a", "a", "b"]


@pytest.mark.parametrize("classes", [False, True])
def test_nothing_depends_on_order_or_units(classes):
    rng, X = normal(5, 360, r=0.4)
    X = X.round(1).assign(site=rng.choice(list("uvwx"), 360), f=X.f.mask(X.e > 1))
    groups, age = rng.integers(120, size=360), rng.integers(20, 70, 360)
    y = X.a + (X.b > 0) * X.c + age / 30 + rng.normal(size=360)
    y, other = (y > 1.5, y > 1.5) if classes else (y, 1e6 * y + 3)
    rows, weights = rng.permutation(360), rng.uniform(1, 3, 360)
    for design in ({}, {"groups": groups, "adjust": age, "weights": weights}):
        first = table_of(X, y, **design)
        shuffled = {name: values[rows] for name, values in design.items()}
        second = table_of(X.iloc[rows, ::-1], other.to_numpy()[rows], **shuffled)
        second[["effect", "effect_low", "effect_high"]] /= 1 if classes else 1e6
        pd.testing.assert_frame_equal(first, second, rtol=1e-7, atol=0)


def test_copies_of_a_row_are_no_evidence():
    rng, X = normal(6, 150)
    y = draw(rng, X.a - 1.5)
    rows = np.r_[np.arange(150), np.tile(np.flatnonzero(y), 3)]
    once, often = associations(X, y), associations(X.iloc[rows], y[rows])
    pd.testing.assert_frame_equal(once.table, often.table)
    assert once.design_effect == 1
    assert 2 < often.design_effect < 4


def test_repeated_samples_count_by_subject():
    rng, own = normal(7, 30, [f"x{i}" for i in range(30)])
    groups = np.repeat(np.arange(30), 10)
    X, y = own.iloc[groups] + 0.2 * rng.normal(size=(300, 30)), (np.arange(30) % 2 == 0)[groups]
    assert len(supported(table_of(X, y))) > 10
    found = associations(X, y, groups=groups)
    assert not found.table.supported.any()
    assert 6 < found.design_effect < 13
    assert "300 rows of 30 subjects" in found.power


def test_pairs_are_tested_within_pairs():
    rng, X = normal(8, 60)
    groups, y = np.arange(60) // 2, np.arange(60) % 2 == 1
    X += 8 * rng.normal(size=(30, 6))[groups]
    X["a"] += 1.6 * y
    assert not supported(table_of(X, y))
    table = table_of(X, y, groups=groups)
    assert supported(table) == {"a"}


def test_a_number_that_barely_varies_within_subjects_is_tested_between_them():
    rng, own = normal(9, 80)
    groups = np.repeat(np.arange(80), 6)
    y = (own.a + rng.normal(size=80)).to_numpy()[groups] + 0.3 * rng.normal(size=480)
    assert supported(table_of(own.iloc[groups] + rng.normal(size=(480, 6)), y, groups=groups)) == {"a"}


@pytest.mark.parametrize("shape", [lambda z: np.sin(3 * z), lambda z: 2.0 * (z > 0.37), np.square, np.exp])
def test_a_confounder_of_any_shape_is_allowed_for(shape):
    rng, X = normal(10, 2000, "abcz")
    X[["a", "b"]] += 1.5 * shape(X[["z"]].to_numpy())
    y = 2 * shape(X.z) + 0.3 * X.c + rng.normal(size=2000)
    assert supported(table_of(X, y)) == set("abcz")
    p = table_of(X, y, adjust="z").p_value
    assert p[["c", "z"]].max() < 1e-10 < 0.01 < p[["a", "b"]].min()
    assert table_of(X.drop(columns="z").assign(twin=np.exp(X.z)), y, adjust=X.z).p_value["twin"] > 0.01


def test_a_feature_that_acts_only_with_a_covariate_is_found():
    rng, X = normal(19, 400)
    X["sex"] = np.where(X.pop("f") > 0, "f", "m")
    table = table_of(X, np.where(X.sex == "f", X.a, -X.a) + rng.normal(size=400), adjust="sex")
    assert supported(table) == {"a", "sex"}


def test_features_that_act_together_in_one_group_are_found():
    rng, X = normal(20, 1000, "abcdefghij")
    X["group"] = rng.choice(list("uvwx"), 1000)
    y = draw(rng, np.where(X.group == "v", 4 * ((X.a > 0) ^ (X.b > 0)) - 2, 2.0 * (X.group == "w")))
    table = table_of(X, y)
    assert table.p_value[["a", "b", "group"]].max() < 1e-6


def test_rows_that_lack_a_covariate_are_left_out():
    rng, X = normal(11, 600)
    z = rng.normal(size=600)
    found = associations(
        X.add(2 * z, axis=0), 2 * z + rng.normal(size=600), adjust=np.r_[z[:400], [np.nan] * 200]
    )
    assert not found.table.supported.any()
    assert "400 rows (leaving out 200" in found.power


def test_weights_choose_the_population():
    rng, X = normal(12, 2000)
    y = np.where(X.b > 0, X.a, -X.a) + rng.normal(size=2000)
    for side, direction in [(X.b > 0, "up"), (X.b < 0, "down")]:
        found = associations(X, y, weights=np.where(side, 10.0, 1.0))
        assert found.table.set_index("feature").direction["a"] == direction
        assert 1.2 < found.design_effect < 2


@pytest.mark.parametrize("adjusted", [False, True])
@pytest.mark.parametrize("kind", ["class", "number", "subjects"])
def test_effects_equal_those_of_statsmodels(kind, adjusted):
    sm = pytest.importorskip("statsmodels.api")
    rng, X = normal(13, 800)
    groups = np.arange(800) // 4 if kind == "subjects" else None
    if groups is not None:
        X += 2 * X.iloc[groups * 4].to_numpy()
    batch, X["a"] = 1.0 * (X.pop("b") + X.a > 0), X.a.mask(rng.random(800) < 0.1 * (not adjusted))
    y = X.a.fillna(0) + batch + rng.logistic(size=800)
    y = y if kind == "number" else (y > 0).to_numpy()[np.arange(800) if groups is None else groups * 4]
    row = table_of(X, y, groups=groups, adjust=batch if adjusted else None).loc["a"]
    known = X.a.notna().to_numpy()
    x = np.column_stack([X.a > row.cut, np.ones(800), *[batch] * adjusted])[known]
    if kind == "number":
        fit = sm.OLS(y[known].to_numpy(), x).fit(cov_type="HC3")
    else:
        how = {} if groups is None else {"cov_type": "cluster", "cov_kwds": {"groups": groups[known]}}
        fit = sm.Logit(1.0 * y[known], x).fit(disp=0, **how)
    assert row.effect == pytest.approx(fit.params[0], rel=1e-3)
    assert [row.effect_low, row.effect_high] == pytest.approx(fit.conf_int()[0], rel=0.02)


def test_q_values_are_never_below_those_of_benjamini_and_hochberg():
    rng, X = normal(14, 200, "abcdefghijkl")
    table = table_of(X, 0.3 * X.iloc[:, :6].sum(axis=1) + rng.normal(size=200))
    assert table.p_value.is_monotonic_increasing
    assert table.q_value.is_monotonic_increasing
    assert (table.q_value >= stats.false_discovery_control(table.p_value) * (1 - 1e-12)).all()
    assert table.supported.equals(table.q_value <= 0.1)


def test_a_wide_sparse_table_gives_what_the_dense_one_does():
    rng = np.random.default_rng(15)
    x = rng.exponential(size=(150, 1200)) * (rng.random((150, 1200)) < 0.2)
    y = draw(rng, 4 * (x[:, 700] > 0) - 1.5)
    table = table_of(sparse.csr_array(x), y)
    pd.testing.assert_frame_equal(table, table_of(x, y))
    assert len(table) == 1200
    assert (table.index[0], table.direction.iloc[0], table.supported.iloc[0]) == ("x700", "up", True)
    assert table.effect.notna().all()


@pytest.mark.parametrize("classes", [False, True])
def test_awkward_columns(classes):
    _, X = normal(16, 120, "ab")
    y = X.a > 0 if classes else X.a
    X = X.assign(flat=1.0, blank=np.nan, once=np.arange(120) == 3, huge=X.a * 1e307, one="x")
    X = X.assign(wild=X.a.mask(X.a > 1, np.inf).mask(X.a < -1, -np.inf), ids=[f"s{i}" for i in range(120)])
    X = X.assign(seen=np.where(X.a > 0, 1, np.nan), label=np.where(X.a > 0, "x", None), twin=X.a)
    table = table_of(X, y)
    assert supported(table) == {"a", "huge", "wild", "seen", "label", "twin"}
    assert (table.p_value[["flat", "blank", "once", "one"]] == 1).all()
    assert table.effect[["flat", "blank"]].isna().all()
    assert np.isfinite(table.effect_high[table.supported]).all()


@pytest.mark.parametrize("rows", [1, 2, 7, 8, 9, 12])
@pytest.mark.parametrize("width", [1, 2, 3])
def test_tiny_tables_have_a_row_for_each_feature(rows, width):
    _, X = normal(17, rows, "abc"[:width])
    for y, groups in [(np.arange(rows) % 2 == 0, None), (np.ones(rows), None), (X.a, np.arange(rows) % 2)]:
        found = associations(X, y, groups=groups if rows > 1 else None)
        assert len(found.table) == width
        assert found.table.p_value.between(0, 1).all()
        assert found.design_effect >= 1


def test_the_sentence_on_power_is_about_right():
    rng, X = normal(18, 200, "abcdefghij")
    power = associations(X, rng.normal(size=200)).power
    assert power.startswith("10 features were tested in 200 rows")
    size = float(power.split("difference of about ")[1].split()[0])
    found = [
        table_of(X, size * (X.a > X.a.median()) + rng.normal(size=200)).supported["a"] for _ in range(40)
    ]
    assert 0.65 <= np.mean(found) <= 0.95
