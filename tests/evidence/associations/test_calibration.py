"""False findings must stay rare, and true ones common. `benchmarks/associations.py` is the long version."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.ensemble import RandomForestClassifier

import endopy
from endopy.evidence.associations import find_associations
from tests.evidence.associations.tables import inputs, table_of
from tests.evidence.studies import draw, normal

NAMES = [f"x{i}" for i in range(40)]


def reported(X, y):
    forest = RandomForestClassifier(5, max_depth=4, random_state=0).fit(X, y)
    de = endopy.model2de(forest, "rf", X, y, class_pos=True)
    found = set(de.associations.feature[de.associations.supported])
    assert set(de.features.feature) <= found
    return found


def test_what_model2de_reports_is_true():
    true, hits, false = set(NAMES[:5]), 0, 0
    for seed in range(30):
        rng, X = normal(seed, 300, NAMES)
        found = reported(
            X, draw(rng, X.x0 - 1.6 * (X.x1 > 0.5) + 0.8 * X.x2**2 + 2.5 * (X.x3 > 0) * (X.x4 > 0) - 1)
        )
        hits, false = hits + len(found & true), false + len(found - true)
    assert false <= 0.1 * (hits + false)
    assert hits >= 0.8 * 30 * len(true)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_model2de_seldom_reports_anything_on_random_labels():
    studies = (normal(seed, 100, NAMES, r=0.5) for seed in range(40))
    assert sum(bool(reported(X, rng.random(100) < 0.4)) for rng, X in studies) <= 4


def taxa(rng, rows, width=400):
    return np.exp(2 * rng.normal(size=(rows, width))) * (
        rng.random((rows, width)) < np.geomspace(0.03, 1, width)
    )


def rare_class(rng):
    return taxa(rng, 200), np.arange(200) < 12, {}


def mostly_zeros(rng):
    return taxa(rng, 200), rng.lognormal(size=200) * (rng.random(200) < 0.15), {}


def unequal_weights(rng):
    y = np.arange(200) < 30
    return taxa(rng, 200), y, {"weights": rng.lognormal(size=200) * (1 + 4 * y)}


def few_subjects_with_trends(rng):
    groups = np.repeat(np.arange(10), rng.integers(2, 21, 10))
    time = np.arange(len(groups)) - np.searchsorted(groups, groups)
    start, slope = rng.normal(size=(2, 10, 401))[:, groups]
    x = start + 0.2 * slope * time[:, None] + rng.normal(size=start.shape)
    return x[:, 1:], x[:, 0], {"groups": groups}


def batches(rng):
    batch = rng.integers(4, size=200)
    x = taxa(rng, 200) * (rng.random((4, 400)) < 0.6)[batch]
    return x, batch + (1 + 2 * (batch == 0)) * rng.normal(size=200), {"adjust": batch.astype(str)}


def many_levels(rng):
    codes = {f"x{i}": rng.zipf(1.3, 300) % (3 + i) for i in range(100)}
    return pd.DataFrame(codes).astype("category"), np.arange(300) < 30, {}


@pytest.mark.parametrize(
    "design", [rare_class, mostly_zeros, unequal_weights, few_subjects_with_trends, batches, many_levels]
)
def test_small_p_values_are_no_commoner_than_they_say(design):
    studies = (design(np.random.default_rng(seed)) for seed in range(6))
    p = np.concatenate([table_of(X, y, **more).p_value for X, y, more in studies])
    assert np.mean(p < 0.01) < 0.016
    assert p.min() > 0.02 / len(p)


@pytest.mark.parametrize("rows", [8, 10, 16, 20])
def test_a_tiny_study_of_many_taxa_seldom_reports_anything(rows):
    studies = (taxa(np.random.default_rng(seed), rows) for seed in range(20))
    assert sum(table_of(X, np.arange(rows) % 2 == 0).supported.any() for X in studies) <= 2


@pytest.mark.parametrize("absent", [False, True])
@pytest.mark.parametrize("rows", [10, 16, 20])
def test_a_perfect_split_has_about_its_exact_p_value(rows, absent):
    y = np.arange(rows) >= rows / 2
    x = np.exp(np.arange(rows) / 3) * (y | (not absent))
    exact = stats.mannwhitneyu(np.flatnonzero(y), np.flatnonzero(~y), method="exact").pvalue
    assert exact / 3 < table_of(pd.DataFrame({"x": x}), y).p_value["x"] < exact * 10


def few_rows_apart(rng, rows):
    """Features in which one to three rows are missing, lie below all others, or have a level of their own."""
    columns = {}
    for i in range(60):
        few = np.isin(np.arange(rows), rng.choice(rows, rng.integers(1, 4)))
        columns[f"gaps{i}"] = np.where(few, np.nan, rng.normal(size=rows))
        columns[f"ties{i}"] = np.where(few, -1, rng.integers(2, size=rows))
        columns[f"levels{i}"] = pd.Categorical(np.where(few, 9, rng.integers(4, size=rows)))
    return pd.DataFrame(columns)


@pytest.mark.parametrize("outcome", ["survival", "weighted counts"])
def test_no_finding_rests_on_a_few_rows(outcome):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, times = few_rows_apart(rng, 50), rng.exponential(size=50)
        if outcome == "survival":
            table = table_of(X, rng.random(50) < 0.7, times=times)
        else:
            branches, target, design = inputs(X, rng.poisson(times**2), weights=rng.lognormal(0, 0.7, 50))
            table = find_associations(branches, replace(target, power=1.0), design, 0.1).table
        assert table.p_value.min() > 1e-4


def test_categories_explain_nothing_once_the_covariates_separate_the_classes():
    rng = np.random.default_rng(0)
    X, age = pd.DataFrame(rng.poisson(5, (60, 100))).astype("category"), np.arange(60.0)
    assert table_of(X.add_prefix("x"), abs(age - 30) > 15, adjust=age).p_value.min() > 0.1


def test_a_rare_taxon_gets_no_credit_for_a_gate_of_other_features():
    for seed in range(6):
        rng, X = normal(seed, 1000, NAMES)
        X.iloc[:, 2:] = (rng.random((1000, 38)) < 0.006).astype(float)
        table = table_of(X, 4 * (X.x0 > 0.6) * (X.x1 > 0) + rng.normal(size=1000))
        assert table.supported[["x0", "x1"]].all() and table.p_value[NAMES[2:]].min() > 1e-3


def test_a_marker_of_a_batch_gets_no_credit_for_an_effect_that_differs_by_batch():
    for seed in range(6):
        rng, X = normal(seed, 1000, NAMES)
        batch = np.arange(1000) < 502
        X.iloc[:, 1:] += np.outer(batch, np.linspace(3, 7, 39))
        table = table_of(X, 2 * X.x0 * batch + rng.normal(size=1000), adjust=batch)
        assert table.supported["x0"] and table.p_value[NAMES[1:]].min() > 1e-4


def test_features_that_go_together_get_no_credit_for_an_effect_that_differs_by_batch():
    for seed in range(4):
        rng, X = normal(seed, 2000, NAMES[:12])
        batch = rng.random(2000) < 0.5
        X.iloc[:, 1:] += (2 * batch * rng.normal(size=2000))[:, None]
        table = table_of(X, 2 * X.x0 * batch + rng.normal(size=2000), adjust=batch)
        assert table.supported["x0"] and table.p_value[NAMES[1:12]].min() > 1e-3


def shifted(rng):
    """The class moves eight taxa, each on its own."""
    y, latent = np.arange(120) % 2 == 0, rng.normal(size=(120, 100))
    latent[:, :8] += np.outer(y - 0.5, np.linspace(0.6, 1.1, 8))
    return np.exp(2 * latent) * (latent > np.r_[np.full(8, -0.5), rng.uniform(-1, 2, 92)]), y


def test_taxa_that_each_shift_alone_are_found_nearly_as_often_as_by_a_rank_test():
    own = peer = false = 0
    for X, y in (shifted(np.random.default_rng(seed)) for seed in range(25)):
        supported = table_of(pd.DataFrame(X).add_prefix("x"), y).supported[[f"x{i}" for i in range(100)]]
        own, false = own + supported[:8].sum(), false + supported[8:].sum()
        peer += np.sum(stats.false_discovery_control(stats.mannwhitneyu(X[y], X[~y]).pvalue)[:8] <= 0.1)
    assert own >= 0.92 * peer
    assert false <= 0.1 * (own + false)
