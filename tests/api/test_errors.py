"""Bad input gets an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import endopy
from endopy._utils import limits
from tests.method.cases import forest, table

X, Y = table(0)
MODEL = forest(X, Y)
ONE_RULE = {"model": None, "rules": {"condition": ["X[,1]>0"]}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": RandomForestClassifier()}, "not fitted"),
        ({"model": LogisticRegression()}, "LogisticRegression"),
        ({"model": None}, "either a fitted model"),
        ({"model_type": "xgb"}, "contradicts"),
        ({"data": None}, "Give data and target"),
        ({"data": X.drop(columns="b")}, "missing.*'b'"),
        ({"data": X.rename(columns={"b": "a"})}, "duplicated.*'a'"),
        ({"target": Y[:100]}, "100 values.*120 rows"),
        ({"target": Y.mask(Y.index < 3)}, "3 missing"),
        ({"target": Y * 0}, "one class"),
        ({"target": "outcome"}, "one value for each row"),
        ({"target": np.c_[Y, Y]}, r"shape \(120, 2\)"),
        ({"target": Y.set_axis(Y.index + 1)}, "index"),
        ({"target": X["e"]}, "continuous"),
        ({"class_pos": "yes"}, "classes are 0, 1"),
        ({"model": forest(X, X["e"]), "class_pos": 1}, "regression"),
        ({"model": forest(X, X["e"]), "target": ["u", "v"] * 60}, "must hold numbers"),
        ({"k": 1}, "k must be a whole number from 2"),
        ({"k": 2.5}, "k must"),
        ({"ntree": 0}, "ntree must"),
        ({"ntree": 5}, "has 4 trees"),
        ({"maxdepth": 0}, "maxdepth must"),
        ({"mode": "both"}, "mode must"),
        ({"min_imp": 1.5}, "min_imp must"),
        ({"max_decay": np.nan}, "max_decay must"),
        ({"type_decay": 3}, "type_decay must"),
        ({"prune": "no"}, "prune must be True or False"),
        ({"n_jobs": 0}, "n_jobs must"),
        ({"classPos": 1}, "Use class_pos"),
        ({"K": 3}, "Use k"),
        ({"maxDecay": 0.1}, "Use max_decay"),
        ({"discretise": True}, "Use discretize"),
        ({"dummy_var": "z"}, "no column.*'z'"),
        ({"dummy_var": {"pair": ["a", "b"]}}, "not one-hot"),
        ({"aggregate_taxa": True}, "give taxa"),
        ({"aggregate_taxa": True, "taxa": pd.DataFrame({"Feature": ["a"]})}, "lacks f, g, s"),
        (
            {"aggregate_taxa": True, "taxa": pd.DataFrame([list("zfgs")], columns=["Feature", *"fgs"])},
            "No name",
        ),
        (ONE_RULE | {"rules": {"condition": ["system('ls')"]}}, "cannot read.*row 1"),
        (ONE_RULE | {"rules": {"condition": ["X[,6]>0"]}}, "columns 1 to 5"),
        (ONE_RULE | {"rules": {"condition": ["X[,1]>0"], "n": [-1]}}, "n must"),
    ],
)
def test_model2de(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        endopy.model2de(**{"model": MODEL, "data": X, "target": Y} | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"times": 0}, "times must"),
        ({"p": 1.5}, "p must"),
        ({"p": 0.001}, "Raise p"),
        ({"compat": "yes"}, "compat must"),
        ({"sample_weight": [1, 2, 3]}, "3 values.*120 rows"),
        ({"sample_weight": [-1, 2]}, "0 or more"),
        ({"groups": [1, 2]}, "groups has 2 values"),
        ({"partitions": [range(1, 121)]}, "R counts from 1"),
        ({"partitions": [[0.5, 1]]}, "row positions"),
        ({"partitions": []}, "empty"),
        ({"aggregate_taxa": True}, "stability_selection"),
    ],
)
def test_resampling(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        endopy.model2de_resampling(MODEL, "rf", X, Y, **change)


def test_selection():
    runs = endopy.model2de_resampling(MODEL, "rf", X, Y, times=2)
    with pytest.raises(ValueError, match=r"pi_thr must be a number above 0\.5"):
        endopy.stability_selection(runs, pi_thr=0.5)
    with pytest.raises(ValueError, match="alpha_error must"):
        endopy.evaluate_alpha(runs, [1, -1])
    with pytest.raises(TypeError, match="not a DecisionEnsemble"):
        endopy.stability_selection(endopy.stability_selection(runs))
    with pytest.raises(ValueError, match="No resample has been run"):
        endopy.stability_selection(endopy.pre_cluster(MODEL, "rf", X, Y))


@pytest.mark.parametrize("limit", ["RULES", "TESTS", "TREE_DEPTH"])
def test_limits_name_the_way_out(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(ValueError, match="maxdepth"):
        endopy.model2de(MODEL, "rf", X, Y, discretize=True, k=4, compat=limit == "RULES")
    monkeypatch.setattr(limits, limit, 100)
    assert len(endopy.model2de(MODEL, "rf", X, Y, discretize=True, maxdepth=2).rules)
