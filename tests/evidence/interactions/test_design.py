"""Covariates, weights, the rate, sizes and triples."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from endopy._utils import threads
from endopy._utils.workers import Workers
from endopy.evidence import columns
from endopy.evidence.family import Gaussian
from endopy.evidence.interactions.findings import leading
from endopy.evidence.interactions.grid import Grid
from endopy.evidence.interactions.search import grow
from endopy.evidence.sample import Feature, Sample, pairs_of
from tests.evidence.studies import draw, flip, normal, pairs, supported


@pytest.mark.parametrize("kind", ["number", "category", "many levels"])
def test_a_covariate_explains_a_pair_away(kind):
    rng, X = normal(0, 1500, "abcd")
    level = rng.integers(150 if kind == "many levels" else 6, size=len(X))
    shift = np.random.default_rng(1).choice([-2, 0, 2], 150)[level] if kind == "many levels" else level - 2.5
    X = X.assign(a=X.a + shift, b=X.b + shift)
    y = shift**2 + X.c * X.d + rng.standard_normal(len(X))
    site = pd.DataFrame({"site": level if kind == "number" else pd.Categorical(level)})
    assert supported(X, y) == {"ab", "cd"}
    assert supported(X, y, adjust=site) == {"cd"}


@pytest.mark.parametrize("width", [12, 120])
@pytest.mark.parametrize("seed", range(3))
def test_a_feature_that_differs_by_site_does_not_stand_for_the_site_in_a_pair(seed, width):
    rng, X = normal(seed, 1500, [*"abc", *(f"x{i}" for i in range(3, width))])
    site = rng.integers(5, size=len(X))
    y = X.a * site / 2 + X.b * X.c + rng.standard_normal(len(X))
    X.iloc[:, 3:] += 1.5 * rng.standard_normal((5, width - 3))[site]
    assert len(supported(X, y)) > 1
    assert supported(X, y, adjust=pd.DataFrame({"site": pd.Categorical(site)})) == {"bc"}


def test_the_few_noisy_rows_of_a_skewed_number_make_few_false_pairs():
    true = false = 0
    for seed in range(30):
        rng, X = normal(seed, 150, "abcdefghijkl")
        found = supported(X, np.exp(4 * (X.a > 0) * (X.b > 0) * (X.c > 0) + rng.logistic(size=150) / 2))
        true, false = true + len(found & {"ab", "ac", "bc"}), false + len(found - {"ab", "ac", "bc"})
    assert true >= 30 and false <= 0.1 * (true + false)


def test_rows_without_a_covariate_or_a_weight_are_no_evidence():
    rng, X = normal(1, columns="abc")
    first = np.arange(len(X)) < 300
    y = 3 * X.a * X.b * first + rng.standard_normal(len(X))
    assert supported(X, y) == {"ab"}
    assert not supported(X, y, weights=1.0 * ~first)
    assert not supported(X, y, adjust=pd.DataFrame({"age": np.where(first, np.nan, rng.random(len(X)))}))


@pytest.mark.parametrize("classes", [False, True])
def test_unequal_weights_make_no_false_pairs(classes):
    calls = 0
    for seed in range(8):
        rng, X = normal(seed)
        y = draw(rng, X.a + X.b - 2) if classes else X.a + X.b + rng.standard_normal(len(X))
        calls += bool(supported(X, y, weights=rng.lognormal(size=len(X)) * np.where(y > 0, 4, 1)))
    assert calls <= 1


def test_weights_set_the_effect_and_the_means():
    rng, X = normal(2, 3000, "ab")
    X, heavy = (X > 0).astype(float), rng.random(3000) < 0.5
    y, weights = X.a * X.b * np.where(heavy, 4, 0) + rng.standard_normal(3000), np.where(heavy, 3.0, 1.0)
    row, both = pairs(X, y, weights=weights).iloc[0], (X.a * X.b > 0).to_numpy()
    assert row.supported and row.effect_low < 3 < row.effect_high
    assert (row.n_11, row.mean_11) == (both.sum(), pytest.approx(np.average(y[both], weights=weights[both])))


def test_the_rate_sets_what_is_supported():
    rng, X = normal(3, 400)
    y = X.a * X.b + 0.22 * X.c * X.d + rng.standard_normal(400)
    assert supported(X, y, fdr=0.2) == {"ab", "cd"}
    assert supported(X, y, fdr=0.001) == {"ab"}


def test_size_is_the_share_of_the_variance():
    rng, X = normal(4, 4000)
    y = 2 * X.e + X.a * X.b + 2 * (X.c > 0) * (X.d > 0) + rng.standard_normal(len(X))
    size = pairs(X, y).set_index(["x", "y"])["size"]
    assert size[[("a", "b"), ("c", "d")]].tolist() == pytest.approx([1 / 6.75, 0.25 / 6.75], rel=0.15)
    assert size.iloc[2:].between(0, 0.003).all()


def test_overlapping_pairs_leave_what_they_share_to_the_larger():
    rng, X = normal(5, 3000, "abc")
    X["c"] = 0.9 * X.b + 0.436 * X.c
    y = X.a * (X.b + 0.4 * X.c) + rng.standard_normal(len(X))
    size = pairs(X, y).set_index(["x", "y"])["size"]
    assert size["a", "b"] + size["a", "c"] == pytest.approx(1 - 1 / y.var(), rel=0.05)
    assert size["a", "b"] > 10 * size["a", "c"]


TRIPLES = {
    "parity": lambda rng, X: flip(rng, (X.a > 0) ^ (X.b > 0) ^ (X.c > 0), 0.1),
    "gate": lambda rng, X: 3 * ((X.a > 0) & (X.b > 0) & (X.c > 0)) + rng.standard_normal(len(X)),
    "product": lambda rng, X: X.a * X.b * X.c + X.d * X.e + rng.standard_normal(len(X)),
}


@pytest.mark.parametrize("name", TRIPLES)
def test_three_that_act_only_together_are_one_finding(name):
    rng, X = normal(6, 1500, "abcdefghijklmnopqrst")
    table = pairs(X, TRIPLES[name](rng, X))
    named = table[table.third != ""]
    assert sorted(named.x + named.y + named.third) == ["abc", "acb", "bca"]
    findings = ["".join(sorted(row.x + row.y + row.third)) for row in leading(table).itertuples()]
    assert sorted(findings) == (["abc", "de"] if name == "product" else ["abc"])


def test_three_pairs_are_no_triple():
    rng, X = normal(7, 1500)
    table = pairs(X, X.a * X.b + X.b * X.c + X.a * X.c + 0.3 * X.a * X.b * X.c + rng.standard_normal(len(X)))
    assert (len(leading(table)), set(table.third)) == (3, {""})


def test_many_levels_leave_room_for_a_pair():
    rng, X = normal(8, 4000, "abc")
    level = rng.integers(400, size=len(X))
    y = 3 * rng.standard_normal(400)[level] + 0.15 * X.a * X.b + rng.standard_normal(len(X))
    assert supported(X.assign(d=pd.Categorical(level)), y) == {"ab"}


def test_many_levels_do_not_fill_the_model():
    """Their intercepts were estimated once a round, amid noise that later terms explained, so each got a term."""
    rng, X = normal(8, 6000, "abc")
    level = rng.integers(300, size=len(X))
    y = rng.standard_normal(300)[level] + 3 * X.c + X.a * X.b + rng.standard_normal(len(X)) / 3
    features = [*(Feature.of(X[name].to_numpy(), True) for name in X), Feature.of(level, False)]
    sample = Sample(features, Gaussian().standardize(y.to_numpy())[0], Gaussian(), None, 4)
    fit, _ = grow(Grid(sample), np.column_stack(np.triu_indices(4, 1)), [0, 1, 2, 3])
    assert pairs_of(fit.terms) == {(0, 1)}
    assert len(fit.terms) < 20


@pytest.mark.parametrize("seed", range(2))
def test_an_effect_that_changes_with_time_does_not_interact_with_the_follow_up(seed):
    """`a` protects early and harms late, and those who entered late, by `b`, are seen only early."""
    rng, X = normal(seed, 3000, "abcd")
    early, late = (0.15 * np.exp(sign * 0.5 * X.a + 0.3 * X.c * X.d).to_numpy() for sign in (-1, 1))
    accrued, end = rng.exponential(size=len(X)), 1 + 9 * ndtr(-X.b.to_numpy())
    times = np.where(accrued < 3 * early, accrued / early, 3 + (accrued - 3 * early) / late)
    assert supported(X, times <= end, times=np.minimum(times, end)) == {"cd"}


@pytest.mark.parametrize("classes", [False, True])
def test_threads_change_nothing(classes, monkeypatch):
    monkeypatch.setattr(threads, "LEAST_LENGTH", 0)
    monkeypatch.setattr(columns, "_CHUNK", 100)
    rng, X = normal(9)
    y = X.a * X.b + X.c * X.d + rng.standard_normal(len(X))
    y = y > 0 if classes else y
    pd.testing.assert_frame_equal(pairs(X, y), pairs(X, y, workers=Workers(3)), check_exact=True)
