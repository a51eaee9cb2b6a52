"""The default's pruning and merging: each kernel against a plain twin, and what they must find."""

from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import BaggingRegressor, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import endopy
from endopy.data.target import Target
from endopy.method.compat import choices
from endopy.method.options import Scoring
from endopy.method.steps import duplicates, extract, prune
from endopy.method.steps.cells import Cells
from endopy.method.steps.measure import RowSums
from endopy.method.steps.thresholds import MOST_CUTS, snap_thresholds
from endopy.models import read_crowns
from endopy.rules.bits import pack
from endopy.rules.rows import index_rows
from endopy.rules.ruleset import LE
from tests.method.cases import forest, table


def plain_prune(rule, passes, y, w, wider, max_decay):
    """`passes` is tests by rows, and `y` is centred."""

    def rows(tests):
        return passes[list(tests)].all(axis=0) & (w > 0)

    def mean(own):
        return np.average(y[own], weights=w[own])

    def chi2(own, both):
        share, residuals = w[own].sum() / w[both].sum(), y - mean(both)
        model = share * (1 - share) * (w * residuals**2)[both].sum()
        sandwich = (w * ((own - share) * residuals) ** 2)[both].sum()
        score = (w * residuals)[own].sum() * np.sign(mean(own))
        return 0 if (own == both).all() else score * abs(score) / max(model, sandwich, 1e-9)

    rule = list(rule)
    while rule and (own := rows(rule)).any():
        failing = []
        for i in range(len(rule)):
            without = rows(rule[:i] + rule[i + 1 :])
            lost = (mean(own) - mean(without)) / (mean(own) or np.inf)
            if chi2(own, without) <= max(
                prune.CHANCE_CHI2, 2 * np.log(len(passes)) * (len(rule) > 1)
            ) or lost <= np.sqrt(max_decay):
                failing.append((round(chi2(own, without), 7), i))
        if failing:
            del rule[min(failing)[1]]
            continue
        best, most = None, w[own].sum() * mean(own) ** 2
        for other in ([*rule[:i], test, *rule[i + 1 :]] for i in range(len(rule)) for test in wider(rule[i])):
            more = rows(other)
            explained = w[more].sum() * mean(more) ** 2 * (mean(more) * mean(own) > 0)
            if explained > most * (1 + 1e-9) and chi2(own, more) <= prune.CHANCE_CHI2:
                best, most = other, explained
        if best is None:
            return tuple(sorted(set(rule)))
        rule = best
    return ()


@pytest.mark.parametrize("seed", range(8))
def test_pruning_equals_its_twin(seed):
    X, y = table(seed, [150, 700][seed // 4], regression=seed % 2 == 0, gaps=seed % 3 == 0)
    weights = np.random.default_rng(seed).choice([0, 1, 2.0], len(y)) if seed % 4 == 1 else None
    cells = Cells.of(Target("y", y.to_numpy(float), case_weights=weights))
    branches = extract.extract(endopy.read_model(forest(X, y, trees=3, depth=5)).bind(X), choices(False))
    ruleset = snap_thresholds(branches, cells.residuals, cells.weights, len(y))
    tests, rules, max_decay = ruleset.tests, ruleset.rules, [0.05, 0, 0.2][seed % 3]
    x = ruleset.table.values(tests.column)
    passes = np.where(
        np.isnan(x), tests.missing[:, None], (x <= tests.threshold[:, None]) == (tests.op == LE)[:, None]
    )

    def wider(test):
        same = (tests.column == tests.column[test]) & (tests.op == tests.op[test])
        live = passes[:, cells.weights > 0]
        return np.flatnonzero(
            same & (live >= live[test]).all(axis=1) & (live != live[test]).any(axis=1)
        ).tolist()

    expected = Counter()
    for ids, n in zip(np.split(rules.ids, rules.offsets[1:-1]), rules.n, strict=True):
        expected[plain_prune(ids.tolist(), passes, cells.residuals, cells.weights, wider, max_decay)] += n
    del expected[()]
    bits = cells.bitsets(index_rows(ruleset), tests.size)
    limits = prune.Limits.of(Scoring(max_decay=max_decay), cells.spread, 1.0, keep_last=False)
    ours = prune.prune(ruleset, bits, cells, limits)
    found = {
        tuple(ids.tolist()): n for ids, n in zip(np.split(ours.ids, ours.offsets[1:-1]), ours.n, strict=True)
    }
    assert expected
    assert found == expected
    assert max(len(set(tests.threshold[tests.column == j])) for j in range(X.shape[1])) <= MOST_CUTS


@pytest.mark.parametrize("rows", [1, 17, 700, 2500])
def test_weighted_sums_equal_their_twin(rows):
    rng = np.random.default_rng(rows)
    y, weights, holds = rng.normal(5, 2, rows), rng.exponential(size=rows), rng.random((9, rows)) < 0.6
    holds[:, 0] = True
    sums = RowSums.of(Target("y", y))
    ours = sums.measure(pack(holds), weights)
    means = np.array([np.average(y[own], weights=weights[own]) for own in holds])
    variances = [
        np.average((y[own] - m) ** 2, weights=weights[own]) for own, m in zip(holds, means, strict=True)
    ]
    np.testing.assert_allclose(ours, [holds @ weights, means - sums.centre, variances], atol=1e-10)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("words", [1 << 20, 50])
def test_matching_equals_its_twin(sign, words, monkeypatch):
    monkeypatch.setattr(duplicates, "_WORDS_A_TASK", words)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3, 900))
    holds = np.array([(x[i % 3] > rng.normal(0, 0.6)) ^ (rng.random() < 0.5) for i in range(80)])
    correlation, own, expected = sign * np.corrcoef(holds), [], []
    for rule in range(len(holds)):
        near = [
            i
            for i in own
            if correlation[rule, i] > (duplicates.TWINS if (i - rule) % 2 else duplicates.ALIKE)
        ]
        best, alike = max(near, key=correlation[rule].round(9).__getitem__, default=None), bool(near)
        expected.append(best if alike else rule)
        own += [rule] * (not alike)
    assert (
        duplicates._first_alike(
            pack(holds),
            pack(np.eye(2, dtype=bool)[np.arange(80) % 2]),
            holds.sum(1, float),
            900.0,
            np.arange(80),
            sign,
        ).tolist()
        == expected
    )
    assert len(own) < len(holds)


@pytest.mark.parametrize("kind", ["forest", "pruned", "best first", "bagging", "pipeline"])
def test_crowns_give_the_rules_of_whole_trees(kind, monkeypatch):
    monkeypatch.setattr(extract, "FOREST_PARTS", 0)
    monkeypatch.setattr(extract, "TREE_PARTS", 10)
    X, y = table(0, 600, regression=True, gaps=True)
    trees = partial(RandomForestRegressor, 3, random_state=0)
    model = {
        "forest": trees(),
        "pruned": trees(ccp_alpha=1e-4),
        "best first": trees(max_leaf_nodes=300),
        "bagging": BaggingRegressor(n_estimators=3, max_features=0.6, random_state=0),
        "pipeline": make_pipeline(StandardScaler(), trees()),
    }[kind].fit(X, y)
    crowns, whole = read_crowns(model, extract.tree_parts).bind(X), endopy.read_model(model).bind(X)
    assert (len(crowns.left) < len(whole.left) / 4) == (kind != "best first")
    ours, theirs = (extract.extract(own, choices(False)) for own in (crowns, whole))
    np.testing.assert_equal((*ours.tests, *ours.rules), (*theirs.tests, *theirs.rules))


def test_twigs_count_for_their_leaves(monkeypatch):
    X, y = table(0, 1500, regression=True)
    model = forest(X, y, trees=2, depth=None)
    monkeypatch.setattr(extract, "FOREST_PARTS", 0)
    rules = endopy.extract_decisions(model, "rf", X)
    leaves = sum(tree.get_n_leaves() for tree in model.estimators_)
    assert rules["n"].sum() == leaves > 2 * len(rules)
    assert endopy.get_decisions_metrics(rules, X, y)["support"].sum() == pytest.approx(2)


def planted(seed, low, high):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(3000, 6))).add_prefix("noise")
    X["male"], X["chronic"] = rng.integers(2, size=len(X)), rng.poisson(1.5, len(X))
    group = ((X["male"] == 1) & (X["chronic"] >= 2)).to_numpy()
    if low is None:
        return XGBRegressor, X, high * group + rng.normal(size=len(X)), group
    return XGBClassifier, X, (rng.random(len(X)) < np.where(group, high, low)).astype(int), group


@pytest.mark.parametrize(("low", "high"), [(0.05, 0.4), (0.005, 0.08), (0.4, 0.7), (0.55, 0.2), (None, 0.7)])
def test_a_planted_group_is_among_the_first_rules(low, high):
    kind, X, y, _ = planted(1, low, high)
    model = kind(n_estimators=30, max_depth=4, n_jobs=1).fit(X, y)
    runs = endopy.model2de_resampling(model, "xgb", X, y, times=20)
    for de in endopy.model2de(model, "xgb", X, y), endopy.stability_selection(runs):
        assert "chronic >= 2 & male = yes" in de.rules["condition"].head(5).tolist()
        supported = de.associations.query("supported")["feature"]
        assert set(de.nodes["feature"]) <= set(de.features["feature"]) == set(supported)


def test_a_deep_group_is_kept_whole():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((8000, 8)) < 0.6).add_prefix("v")
    y = 3.0 * X.iloc[:, :7].all(axis=1) + rng.normal(size=len(X)) / 2
    de = endopy.model2de(forest(X, y, trees=5, depth=None), "rf", X, y)
    assert " & ".join(f"v{j} = yes" for j in range(7)) in de.rules["condition"].tolist()


def test_a_set_of_levels_stays_one_test():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"site": pd.Categorical(rng.choice(list("abcdefgh"), 2000)), "age": rng.integers(20, 80, 2000)}
    )
    y = 2.0 * (X["site"].isin(list("bdg")) & X["age"].between(40, 59)) + rng.normal(size=2000)
    de = endopy.model2de(
        XGBRegressor(n_estimators=10, enable_categorical=True, n_jobs=1).fit(X, y), "xgb", X, y
    )
    place = de.rules["condition"].tolist().index("40 <= age < 60 & site in {b, d, g}")
    assert place < 3
    assert de.rule_variables[place] == ["age", "site__b", "site__d", "site__g"]
    assert (de.nodes.set_index("var").loc[["site__b", "site__d", "site__g"], "influence"] > 0).all()
    assert {"age"} == {*de.edges["x"]}


def test_rules_do_not_repeat():
    X, y = table(0, 3000, regression=True)
    holds = endopy.model2de(forest(X, y, trees=10, depth=None), "rf", X, y).matches().to_numpy(float)
    correlation = np.triu(np.corrcoef(holds.T), 1)
    assert holds.shape[1] > 10
    assert correlation.max() < 0.8
    assert (correlation < -0.8).sum() <= 1


def test_a_steady_rise_is_not_told_by_its_middle():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"taxon": rng.exponential(size=400), "other": rng.normal(size=400)})
    y = pd.Series(rng.random(400) < X["taxon"].rank(pct=True)).astype(int)
    nodes = endopy.model2de(forest(X, y, trees=20), "rf", X, y, k=3).nodes.query("feature == 'taxon'")
    signs = dict(zip(nodes["level"], np.sign(nodes["influence"]), strict=True))
    assert signs and signs.items() <= {"Low": -1, "High": 1}.items()


def test_noise_gives_an_empty_result_that_says_what_was_tested():
    rng = np.random.default_rng(3)
    X, y = pd.DataFrame(rng.normal(size=(200, 20))).add_prefix("v"), pd.Series(rng.integers(2, size=200))
    model = forest(X, y, trees=10)
    for de in (
        endopy.model2de(model, "rf", X, y),
        endopy.stability_selection(endopy.model2de_resampling(model, "rf", X, y)),
    ):
        assert de.rules.empty and de.features.empty and de.edges.empty
        assert len(de.associations) == 20
        assert (
            len(de.notes) == 1 and "No feature is supported" in de.notes[0] and "20 features" in de.notes[0]
        )
    assert len(endopy.model2de(model, "rf", X, y, fdr=None).features) > 5


def test_mode_model_cuts_at_a_lone_threshold():
    X = pd.DataFrame({"year": np.tile(np.arange(2000, 2021), 20)})
    y = (X["year"] > 2010).astype(int)
    levels = endopy.model2de(forest(X, y, depth=1), "rf", X, y, mode="model").levels
    assert levels["high"][0] == pytest.approx(2010.5)


def test_weights_weigh_every_number_at_any_scale():
    X, y = table(0, 600, regression=True)
    model, weights = forest(X, y), np.random.default_rng(0).exponential(size=600)
    de = endopy.model2de(model, "rf", X, y, sample_weight=weights)
    holds = de.matches().to_numpy()
    np.testing.assert_allclose(de.rules["support"], weights @ holds / weights.sum())
    np.testing.assert_allclose(de.rules["pred"], (weights * y.to_numpy()) @ holds / (weights @ holds))
    scaled = endopy.model2de(model, "rf", X, y, sample_weight=weights * 1e6)
    pd.testing.assert_frame_equal(scaled.rules, de.rules)
