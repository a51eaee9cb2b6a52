"""Trees that were refitted as a whole."""

import numpy as np
import pytest

from endopy.data.containers import conform
from endopy.neural import Trepan
from endopy.neural.mofn import Term, holds
from endopy.neural.trepan import grow
from tests.neural.trepan.cases import diagnose, patients

ROWS = np.random.default_rng(0).normal(size=(300, 8))


def linear(rows):
    return rows.sum(axis=1) > 0


@pytest.mark.parametrize("variant", ["trepan", "disjunctive_trepan", "conjunctive_trepan"])
def test_refining_lowers_the_cost_and_keeps_the_kind_and_size_of_tests(variant, monkeypatch):
    refine, costs = grow.refine, []

    def measured(tree, pool, price, settings):
        for step in (lambda: None, lambda: refine(tree, pool, price, settings)):
            step()
            wrong = sum(
                np.sum(pool.labels[holds(each.path, pool.table)] != each.label) for each in tree.leaves()
            )
            costs.append(wrong + price * tree.size()[2])

    monkeypatch.setattr(grow, "refine", measured)
    tree = Trepan(linear, variant=variant, tree_size_limit=6, shared_sample=3000, max_test_size=3).fit(ROWS)
    tests = [leaf.path[-1] for leaf in tree.tree_.leaves()]
    assert costs[1] < costs[0] and max(len(test.literals) for test in tests) == 3
    assert all(len(set(test.literals)) == len(test.literals) for test in tests)
    if variant != "trepan":
        assert all(test.m == (1 if variant.startswith("dis") else len(test.literals)) for test in tests)


def test_counts_and_history_describe_the_refined_tree():
    X = patients()
    tree = Trepan(diagnose, shared_sample=2000).fit(X)
    table, labels = conform(X, tree._columns), diagnose(X)
    for leaf in tree.tree_.leaves():
        assert leaf.examples.tolist() == [np.sum(labels[holds(leaf.path, table)] == c) for c in tree.classes_]
    assert tree.rules_["queries"].sum() == 2000 - len(X)
    assert tree.history_["train fidelity"].iloc[-1] == tree.fidelity_ > 0.95


def test_a_rare_class_is_worth_a_comparison():
    X = np.random.default_rng(0).random((4000, 2))
    tree = Trepan(lambda X: np.where(X[:, 0] > 0.999, 2, X[:, 1] > 0.5), shared_sample=4000).fit(X)
    assert set(tree.predict(X)) == {0, 1, 2}


def test_the_trees_for_model2de_count_each_row_once_and_repeat():
    tree = Trepan(linear, shared_sample=1000, n_rule_trees=3).fit(ROWS)
    table = conform(ROWS, tree._columns)
    rules = list(tree.conjunctions(table))
    assert rules == list(tree.conjunctions(table))
    assert sum(n * holds([Term(len(each), each)], table).sum() for each, n in rules) == pytest.approx(300)
