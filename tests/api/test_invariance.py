"""What must not change a result under the default."""

import numpy as np
import pandas as pd
import pytest

import endopy
from tests.method.cases import assert_identical, forest, table
from tests.method.recorded import assert_same

OPTIONS = [{}, {"discretize": True, "k": 3}, {"discretize": True, "k": 3, "mode": "model"}]


@pytest.fixture(scope="module", params=[False, True], ids=["classes", "regression"])
def case(request):
    X, y = table(2, 400, request.param, gaps=True)
    return forest(X, y, trees=10, depth=None), X, y


def explain(model, X, y, **options):
    return endopy.model2de(model, "rf", X, y, **options)


def assert_same_network(first, second):
    assert len(first.edges)
    assert_same(first.nodes, second.nodes)
    assert_same(first.edges, second.edges)


@pytest.mark.parametrize("options", OPTIONS)
def test_order_of_rows_and_columns(case, options):
    model, X, y = case
    shuffled = X.sample(frac=1, random_state=0)[X.columns[::-1]]
    assert_identical(explain(model, shuffled, y, **options), explain(model, X, y, **options))


def test_doubled_rows(case):
    model, X, y = case
    twice = explain(model, pd.concat([X, X], ignore_index=True), pd.concat([y, y], ignore_index=True))
    assert_same_network(twice, explain(model, X, y))


@pytest.mark.parametrize("options", OPTIONS)
def test_units_of_the_target(options):
    X, y = table(2, 400, regression=True)
    model = forest(X, y, trees=10, depth=None)
    de = explain(model, X, y, **options)
    assert_same_network(explain(model, X, y + 1e6, **options), de)
    small = explain(model, X, y * 1e-6, **options)
    assert_same(small.rules[["condition", "n", "imp"]], de.rules[["condition", "n", "imp"]])


def test_no_self_loop_though_r_has_them(case):
    edges, theirs = (explain(*case, prune=False, compat=compat).edges for compat in (False, True))
    assert (theirs["x"] == theirs["y"]).any()
    assert (edges["x"] < edges["y"]).all()


def test_inputs_are_left_alone_and_not_held(case):
    model, X, y = case
    own_X, own_y = X.copy(), y.copy()
    de = explain(model, own_X, own_y, discretize=True)
    pd.testing.assert_frame_equal(own_X, X)
    pd.testing.assert_series_equal(own_y, y)
    own_X.iloc[:] = 0
    own_y.iloc[:] = 0
    np.testing.assert_allclose(de.matches().mean(), de.rules["support"])
    np.testing.assert_array_equal(de._content.y, y)
