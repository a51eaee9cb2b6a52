"""Each step on tables that are small enough to work out by hand."""

import numpy as np
import pandas as pd
import pytest

import endopy
from tests.method.recorded import assert_same

X = pd.DataFrame({"age": [1.0, 2, 3, 4, 5, 6], "flag": [0, 1, 0, 1, 0, 1], "site": list("aabbcc")})
Y = pd.Series(["no", "no", "no", "yes", "yes", "yes"])


def test_metrics_keep_text_order_and_other_columns():
    rules = pd.DataFrame(
        {"condition": ["X[,3] %in% c('b') & X[, 1] > 0", "X[,1]>9", "X[,1]>3.50"], "note": list("uvw")}
    )
    before = rules.copy()
    measured = endopy.get_decisions_metrics(rules, X, Y, "yes")
    assert measured["condition"].tolist() == rules["condition"][[0, 2]].tolist()
    assert measured[["note", "len", "pred", "imp"]].to_numpy().tolist() == [
        ["u", 2, 0.5, 0],
        ["w", 1, 1, 0.5],
    ]
    pd.testing.assert_frame_equal(rules, before)


def test_pruning_merges_and_writes_level_sets():
    rules = ["X[,3] %in% c('c') & X[,2]>0.5", "X[,2]<=0.5 & X[,3] %in% c('c')"]
    assert endopy.prune_decisions(rules, X, Y, compat=True)[["condition", "n"]].to_numpy().tolist() == [
        ["X[,3] %in% c('c')", 2]
    ]


def test_dummies_keep_combinations_without_rows():
    data = pd.concat([X[["age"]], pd.get_dummies(X["site"], prefix="site")], axis=1)
    rules = endopy.change_decisions_dummies("X[,2]<=0.5 & X[,3]<=0.5", "site", data)
    assert rules.to_numpy().tolist() == [["X[,4]>0.5", 1]]
    rules = endopy.change_decisions_dummies("X[,1]>4.5 & X[,2]<=0.5", "site", data, compat=True)
    assert rules.to_numpy().tolist() == [["X[,1]>4.5 & X[,3]>0.5", 0.5], ["X[,1]>4.5 & X[,4]>0.5", 0.5]]
    measured = endopy.get_decisions_metrics("X[,1]>4.5 & X[,2]<=0.5", data, Y)
    assert endopy.change_decisions_dummies(measured, "site", data, Y)["support"].tolist() == [1 / 3]


def test_discretize_data():
    data, cuts, medians = endopy.discretize_data(X, 3, ["age"], ["young", "middle", "old"], return_split=True)
    assert data["age"].tolist() == ["young", "young", "middle", "middle", "old", "old"]
    assert data["flag"].tolist() == X["flag"].tolist()
    assert (cuts, medians) == ({"age": [2, 4]}, {"age": {"young": 1.5, "middle": 3.5, "old": 5.5}})


@pytest.mark.parametrize(("compat", "label"), [(False, "Missing"), (True, "nan")])
def test_missing_values(compat, label):
    assert (
        str(endopy.discretize_data(X.assign(age=[np.nan, 2, 3, 4, 5, 6]), compat=compat)["age"][0]) == label
    )


def test_discretize_by_the_model():
    assert endopy.get_thresholds(["X[,1]>1.5 & X[,2]>0.5"], X) == {"age": [1.5]}
    assert endopy.discretize_data_model(X, "X[,1]>1.5")["age"].tolist() == ["Low"] + ["High"] * 5


def test_given_medians_give_the_same_rules():
    rules = ["X[,1]>2.5 & X[,3] %in% c('b','c')", "X[,1]<=2.5"]
    splits = endopy.discretize_data(X, 3, return_split=True)
    given = endopy.discretize_decisions(rules, splits.data_ctg, split_v=splits.split_v_med)
    own = endopy.discretize_decisions(rules, X, k=3)
    assert own.rules_ctg["condition"].tolist() == ["X[,2]<=0.5 & X[,5]<=0.5", "X[,2]>0.5"]
    assert_same(given.rules_ctg, own.rules_ctg)
    pd.testing.assert_frame_equal(given.data_ctg, own.data_ctg)


def test_no_rules_pass_through_every_step():
    rules, data = endopy.discretize_decisions([], X)
    rules = endopy.decision_importance(endopy.prune_decisions(rules, data, Y), data, Y)
    network = endopy.get_network(endopy.filter_decisions_importances(rules), data, Y)
    assert endopy.feature_importance(network.to_endor()["nodes_agg"]).shape == (0, 2)


def test_compatible_names():
    assert endopy.compatible_names(["g__Blautia sp. (A)", "a+b", "-x"]) == ["g_Blautia_sp_A", "a+b", "_x"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: endopy.discretize_data(X, K=3), "Use k"),
        (lambda: endopy.discretize_data(X, features=["site"]), "numeric columns"),
        (lambda: endopy.discretize_data(X, knames=["a"]), "2 different names"),
        (
            lambda: endopy.discretize_decisions("X[,1]>1", X, split_v={"age": {"Low": 1}}),
            "split_v does not fit",
        ),
        (lambda: endopy.prune_decisions("system('ls')", X, Y), "cannot read"),
        (lambda: endopy.prune_decisions(3, X, Y), "column `condition`"),
        (lambda: endopy.filter_decisions_importances(pd.DataFrame({"n": [1]})), "decision_importance"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
