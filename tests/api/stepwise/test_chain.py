"""The steps, one after the other, give what `model2de` gives."""

import numpy as np
import pandas as pd
import pytest
from xgboost import XGBClassifier, XGBRegressor

import endopy
from tests.method.recorded import DATA, assert_same, load_case, read


def study(regression):
    """Names that sort otherwise once a level is added, awkward labels, gaps, and dummies with no reference."""
    rng = np.random.default_rng(3)
    X = pd.DataFrame(rng.normal(size=(70, 4)).round(1), columns=["x1", "x10", "x2", "x"])
    X["x10"] = X["x1"]
    X["site"] = pd.Categorical(rng.choice(["it's", "a & b", "c\\d", None], len(X)))
    diet = rng.integers(3, size=len(X))
    X["diet_fish"], X["diet_meat"] = (diet == 0) * 1.0, (diet == 1) * 1.0
    signal = X["x1"] * (diet == 2) + (X["site"] == "it's") + X["x2"] + rng.normal(size=len(X)) / 2
    X.loc[::9, "x2"] = np.nan
    y = signal if regression else (signal > 0).astype(int)
    kind = XGBRegressor if regression else XGBClassifier
    model = kind(n_estimators=25, max_depth=4, colsample_bynode=0.5, enable_categorical=True, n_jobs=1)
    return model.fit(X, y), X, y


@pytest.mark.parametrize("compat", [False, True])
@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize(
    ("mode", "dummy_var"), [(None, None), (None, "diet"), ("data", None), ("data", "diet"), ("model", None)]
)
def test_chain_equals_model2de(compat, regression, mode, dummy_var):
    model, X, y = study(regression)
    class_pos, both = None if regression else 1, {"dummy_var": dummy_var, "compat": compat}
    cutting = {"mode": mode or "data", "k": 3}
    whole = endopy.model2de(model, "xgb", X, y, class_pos=class_pos, discretize=bool(mode), **cutting, **both)
    expected = whole.to_endor()

    rules = endopy.extract_decisions(model, "xgb", X, compat=compat)
    if dummy_var:
        rules = endopy.change_decisions_dummies(rules, dummy_var, X, compat=compat)
    if mode:
        rules, data = endopy.discretize_decisions(rules, X, **cutting, **both)
    else:
        rules, data = endopy.decisions2full_dummy(rules, X, **both)
    pd.testing.assert_frame_equal(data, expected["data"])
    rules = endopy.get_decisions_metrics(rules, data, y, class_pos, importances=False, compat=compat)
    assert_same(rules, expected["rules_ori"])
    rules = endopy.prune_decisions(rules, data, y, class_pos, 0.05, 2, compat=compat)
    assert_same(rules, expected["rules_pruned"])
    rules = endopy.decision_importance(rules, data, y, class_pos, compat=compat)
    assert_same(rules, expected["rules_imp"])
    assert (rules["imp"] * rules["n"]).round(10).is_monotonic_decreasing
    rules = endopy.filter_decisions_importances(rules, compat=compat)
    assert_same(rules, expected["rules_filtered"])
    network = endopy.get_network(rules, data, y, class_pos, compat=compat).to_endor()
    assert_same(network["nodes"], expected["nodes"])
    assert_same(network["edges"], expected["edges"])
    if not dummy_var:
        assert_same(endopy.feature_importance(network["nodes_agg"]), whole.features.query("importance > 0"))


def test_prepared_rules_break_ties_as_the_model_s_own():
    model, X, y = study(False)
    whole = endopy.model2de(model, "xgb", X, y, discretize=True, filter=False).to_endor()
    again = endopy.model2de(None, None, whole["data"], y, class_pos=1, rules=whole["exec"], filter=False)
    assert_same(again.to_endor()["rules_imp"], whole["rules_imp"])


def test_compat_counts_thresholds_once_for_each_dummy():
    model, X, y = study(False)
    options = {"mode": "model", "compat": True}
    X["diet_none"] = 1 - X["diet_fish"] - X["diet_meat"]
    model.fit(X, y)
    rules = endopy.extract_decisions(model, "xgb", X, compat=True)
    spread = endopy.change_decisions_dummies(rules, "diet", X, compat=True)
    cuts = endopy.get_thresholds(spread, X, compat=True)
    assert cuts != endopy.get_thresholds(rules, X, compat=True)
    de = endopy.model2de(model, "xgb", X, y, class_pos=1, dummy_var="diet", discretize=True, **options)
    low = de.levels[de.levels["level"] == "Low"]
    assert {name: [cut] for name, cut in zip(low["feature"], low["high"], strict=True)} == cuts


def test_each_step_alone_on_recorded_tables():
    folder = DATA / "endor" / "iris-defaults"
    _, (_, _, X, y), options = load_case(folder)
    R = {path.stem: read(path) for path in (folder / "expected").iterdir()}
    rows = (X, y, options["class_pos"])
    assert_same(endopy.get_decisions_metrics(R["exec"], *rows, compat=True), R["rules_ori"])
    assert_same(endopy.prune_decisions(R["rules_ori"], *rows, 0.05, 2, compat=True), R["rules_pruned"])
    assert_same(endopy.decision_importance(R["rules_pruned"], *rows, compat=True), R["rules_imp"])
    assert_same(endopy.filter_decisions_importances(R["rules_imp"]), R["rules_filtered"])
    network = endopy.get_network(R["rules_filtered"], *rows, compat=True)
    assert_same(network.to_endor()["edges"], R["edges"])
    assert_same(endopy.feature_importance(network), R["features"])
