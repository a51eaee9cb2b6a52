"""endoR's method against its plain twin, with R's faults corrected as in the analyses of format 1."""

import numpy as np
import pandas as pd
import pytest

import endopy
from endopy.method.compat import choices
from endopy.method.options import Options
from endopy.method.steps import sample
from endopy.method.steps import terms as network
from endopy.rules import chunks
from tests.method import plain
from tests.method.cases import assert_identical, forest, table
from tests.method.recorded import assert_same


@pytest.fixture(autouse=True)
def endor_method(monkeypatch):
    monkeypatch.setattr(Options, "choices", property(lambda options: choices(options.compat, format_1=True)))


def rules_of(de):
    """The result's rules in the twin's form."""
    tests, names = (
        de._content.prepared.ruleset.tests,
        de._content.prepared.variables.names[de._content.prepared.variables.of_test],
    )
    own = [
        (name, "<=" if op == 0 else ">", 0.5 if op == 2 else threshold, missing)
        for name, op, threshold, missing in zip(names, *(a.tolist() for a in tests[1:4]), strict=True)
    ]
    return [
        tuple(sorted(own[i] for i in ids))
        for ids in np.split(de._content.kept.ids, de._content.kept.offsets[1:-1])
    ][: de._content.kept.size]


def assert_matches(de, rules, nodes, edges):
    ours = de.rules.assign(condition=list(map(str, rules_of(de))))
    assert_same(ours, rules.assign(condition=[str(as_python(rule)) for rule in rules["rule"]]), 1e-8)
    assert_same(de.nodes, nodes, 1e-6)
    assert_same(de.edges, edges, 1e-5)


def as_python(rule):
    return tuple((name, op, float(threshold), missing) for name, op, threshold, missing in rule)


def plain_rules(model, X, k=None, maxdepth=None):
    columns = {name: X[name].to_numpy() for name in X}
    rules = plain.extract(endopy.read_model(model).bind(X), columns, maxdepth)
    return plain.discretize(rules, columns, k) if k else (rules, columns)


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_one_run(seed, regression):
    X, y = table(seed, [40, 120, 700][seed % 3], regression, gaps=seed % 4 == 1)
    model = forest(X, y, trees=3, depth=5, seed=seed)
    k, maxdepth = [None, 2, None, 3, 4][seed % 5], 4 if seed == 7 else None
    decay = {"max_decay": [0.05, 0, 0.3, -0.1][seed % 4], "type_decay": 1 if seed % 7 == 6 else 2}
    de = endopy.model2de(model, "rf", X, y, discretize=bool(k), k=k or 2, maxdepth=maxdepth, **decay)
    rules, columns = plain_rules(model, X, k, maxdepth)
    y = y.to_numpy(float)
    kept, _ = plain.analyse(rules, columns, y, regression, **decay)
    terms = [plain.terms(rule, columns, y, regression) for rule in kept["rule"]]
    assert_matches(de, kept, *plain.network(zip(kept["imp"] * kept["n"], terms, strict=True)))
    if not k:
        assert rules_of(de) == list(kept["rule"])


@pytest.mark.parametrize(("regression", "k"), [(False, 3), (True, 2), (False, None), (True, None)])
def test_stability_selection(regression, k):
    X, y = table(5, 90, regression)
    model = forest(X, y, trees=3, depth=4)
    runs = endopy.model2de_resampling(model, "rf", X, y, times=5, p=0.9, discretize=bool(k), k=k or 2)
    de = endopy.stability_selection(runs, alpha_error=20, pi_thr=0.6)
    assert len(de.edges)
    assert_matches(
        de, *plain.select(*plain_rules(model, X, k), y.to_numpy(float), regression, runs.partitions, 20, 0.6)
    )


def test_spreading_many_rows_over_many_levels():
    X, y = table(0, 5000)
    model = forest(X, y, trees=1, depth=12)
    ours = endopy.model2de(model, "rf", X, y, discretize=True, k=4, prune=False, filter=False)
    rules, columns = plain_rules(model, X, 4)
    expected = {as_python(rule): n for rule, n in rules.items() if plain.passes(rule, columns).any()}
    assert dict(zip(rules_of(ours), ours.rules["n"], strict=True)) == pytest.approx(expected)


def long_rules(seed, length, regression, count, rows=600):
    """Rules of loose tests on many columns, each of which holds at least the row it was built around."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, length)).round(2)).add_prefix("v")
    y = X.iloc[:, :5].sum(axis=1) + rng.normal(size=rows)
    conditions = [
        " & ".join(
            f"X[,{j + 1}]{'<=' if side > 0 else '>'}{x + side * rng.uniform(0.1, 2.2):.3f}"
            for j, (x, side) in enumerate(zip(X.iloc[i], rng.choice([-1, 1], length), strict=True))
        )
        for i in range(count)
    ]
    return X, y if regression else y > 0, conditions


def pruned_alone(X, y, condition, **options):
    """The one rule before and after pruning."""
    arguments = {"data": X, "target": y, "rules": {"condition": [condition]}, "filter": False}
    after = endopy.model2de(**arguments, **options)
    return (
        rules_of(endopy.model2de(**arguments, prune=False))[0],
        rules_of(after)[0],
    )


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("length", [8, 10])
def test_search_on_long_rules_is_exhaustive(length, regression):
    X, y, conditions = long_rules(length, length, regression, 16)
    columns = {name: X[name].to_numpy() for name in X}
    for condition in conditions:
        before, after = pruned_alone(X, y, condition)
        assert after == plain.prune(before, columns, y.to_numpy(float), regression)


@pytest.mark.parametrize("options", [{}, {"discretize": True, "k": 3}, {"prune": False}])
def test_working_in_small_pieces_changes_nothing(options, monkeypatch):
    X, y = table(3, 600, gaps=True)
    model = forest(X, y, trees=8)
    whole = endopy.model2de(model, "rf", X, y, **options)
    monkeypatch.setattr(chunks, "_HELD_WORDS", 64)
    monkeypatch.setattr(chunks, "_FEWEST_TESTS", 7)
    monkeypatch.setattr(sample, "_WORDS_A_TASK", 1)
    monkeypatch.setattr("endopy.data.table._BLOCK_CELLS", 1200)
    assert_identical(endopy.model2de(model, "rf", X, y, n_jobs=2, **options), whole)
    monkeypatch.setattr(network, "_TERMS_AT_ONCE", 20)
    assert_same(endopy.model2de(model, "rf", X, y, **options).edges, whole.edges, 1e-10)
