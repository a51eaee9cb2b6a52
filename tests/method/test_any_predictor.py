"""Predictors that have no trees, in `distill` and in `model2de`."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

import endopy

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(150, 3)), columns=["read", "also", "noise"])
X["twin"] = X["read"] + RNG.normal(size=len(X)) / 50
Y = 2 * X["read"] - X["also"] + RNG.normal(size=len(X)) / 4


def explained(model, data, y):
    return endopy.model2de(model, "auto", data, y)


def columns_in(result):
    return set(re.findall("read|also|noise|twin|site", " ".join(result.rules["condition"])))


@pytest.mark.parametrize("tool", [endopy.distill, explained])
def test_a_network_gets_no_rule_on_a_column_that_it_ignores(tool):
    torch = pytest.importorskip("torch")
    network = torch.nn.Sequential(torch.nn.Linear(4, 2, bias=False), torch.nn.Dropout(0.5))
    network[0].weight.data = torch.tensor([[0.0, 0, 0, 0], [2, -1, 0, 0]])
    assert columns_in(tool(network, X, np.where(Y > 0, "up", "down"))) == {"read", "also"}
    assert network.training and network[1].training


@pytest.mark.parametrize("tool", [endopy.distill, explained])
def test_a_function_gets_no_rule_on_a_column_that_it_ignores(tool):
    data = X.assign(site=pd.Categorical(np.where(X["also"] > 0, "gut", "skin"), ["skin", "unused", "gut"]))
    # "twin" would say more of the predictions than "read" can on its own.
    data["twin"] = 2 * np.tanh(data["read"]) + (data["site"] == "gut")
    result = tool(lambda rows: 2 * np.tanh(rows["read"]) + (rows["site"] == "gut"), data, Y)
    assert "read" in columns_in(result) and columns_in(result) <= {"read", "site"}


def test_the_result_says_that_a_surrogate_proposed_the_rules():
    stack = StackingRegressor([("line", Ridge()), ("tree", DecisionTreeRegressor(max_depth=2))], cv=2)
    for model, y in ((stack, Y), (SVC(), pd.qcut(Y, 3, labels=list("abc")))):
        de = explained(model.fit(X, y), X, y)
        note = next(note for note in de.notes if "trees fitted to its predictions" in note)
        assert type(model).__name__ in note and 0.8 < float(re.search(r"R² = ([\d.]{4})", note)[1]) <= 1
        assert not de.rules.empty


def test_the_surrogate_follows_the_model_on_the_rows_that_have_weight():
    def model(rows):
        return np.where(rows["noise"] > 0, 1000 * rows["read"], rows["also"])

    de = endopy.model2de(model, "auto", X, model(X), sample_weight=1.0 * (X["noise"] <= 0))
    assert columns_in(de) == {"also"}
    assert f"on {((X['noise'] <= 0).sum() + 2) // 5} rows" in " ".join(de.notes)


def test_the_surrogate_takes_two_class_weights_as_it_takes_one_a_row():
    y = np.where(Y > 0, "up", "down")
    two, each = (
        endopy.model2de(SVC().fit(X, y), "auto", X, y, class_pos="down", sample_weight=weights)
        for weights in ([9, 1], np.where(Y > 0, 1, 9))
    )
    pd.testing.assert_frame_equal(two.rules, each.rules)


def test_a_function_predicts_rates_if_counts_of_0_and_1_have_an_exposure():
    de = endopy.model2de(lambda rows: np.exp(rows["read"]), "auto", X, 1 * (Y > 0), exposure=np.full(150, 2))
    assert de.family == "poisson"


@pytest.mark.parametrize(
    ("function", "y", "classes"),
    [
        (lambda rows: np.where(rows["read"] > 0, "up", "down"), None, ["down", "up"]),
        (lambda rows: rows["read"] > 0, None, [False, True]),
        (lambda rows: rows["read"], Y > 0, [False, True]),
        (lambda rows: np.eye(3)[np.digitize(rows["read"], [-1, 1])], None, [0, 1, 2]),
        (lambda rows: np.digitize(rows["read"], [-1, 1]), np.digitize(Y, [-2, 2]), [0, 1, 2]),
        (lambda rows: rows[["read"]], None, []),
    ],
)
def test_what_a_function_returns_sets_the_task(function, y, classes):
    assert list(getattr(endopy.distill(function, X, y, max_rules=2), "classes_", [])) == classes


@pytest.mark.parametrize("tool", [endopy.distill, explained])
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda rows: np.ones(len(rows)), "one value for every row"),
        (lambda rows: rows["read"].iloc[:5], "wrong number of outputs"),
        (lambda rows: rows.to_numpy(), "wrong number of outputs"),
        (lambda rows: rows["read"].where(rows["also"] < 1), "NaN"),
        (lambda rows: rows["read"] * np.inf, "infinite"),
        (lambda rows: rows["absent"], "failed on 150 rows with KeyError"),
        (LinearRegression().fit(X, X.iloc[:, :2]), "LinearRegression gave a wrong number of outputs"),
        (lambda rows: [{}] * len(rows), "not a number or a label"),
        (SVC(), "SVC is not fitted"),
        (3, "must be a fitted estimator"),
    ],
)
def test_an_unusable_model_is_refused_by_name(tool, model, message):
    with pytest.raises(endopy.EndopyError, match=message):
        tool(model, X, Y)
