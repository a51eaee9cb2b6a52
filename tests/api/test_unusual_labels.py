"""Labels of levels, classes and columns that are not text."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

import endopy

CODES = np.arange(60) % 3
LABELS = {
    "intervals": pd.interval_range(0.0, 3.0),
    "dates": pd.date_range("2020-01-01", periods=3),
    "periods": pd.period_range("2020-01", periods=3, freq="M"),
    "durations": pd.to_timedelta([1, 2, 3], "D"),
}


@pytest.mark.parametrize("kind", LABELS)
def test_a_loaded_result_finds_its_labels(tmp_path, kind):
    X = pd.DataFrame({"visit": pd.Categorical.from_codes(CODES, LABELS[kind])})
    y = CODES == 1
    rules = {"condition": [f"X[,1] %in% c('{label}')" for label in LABELS[kind]]}
    endopy.model2de(data=X, target=y, rules=rules).save(tmp_path / "result")
    assert (endopy.load(tmp_path / "result").predict(X) == y).all()


def test_a_loaded_result_finds_its_classes(tmp_path):
    X, y = pd.DataFrame({"dose": CODES}), pd.cut(CODES, [-1, 0, 2])
    de = endopy.model2de(DecisionTreeClassifier().fit(X, y.codes), data=X, target=y)
    de.save(tmp_path / "result")
    assert endopy.load(tmp_path / "result").validate(X, y)["pred_new"].tolist() == de.rules["pred"].tolist()


def numbered():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)))
    return X, (X[0] > 0).to_numpy()


def test_numbered_columns_of_new_rows_are_realigned():
    X, y = numbered()
    de = endopy.model2de(DecisionTreeClassifier().fit(X, y), data=X, target=y)
    assert (de.predict(X[[2, 1, 0]]) == y).all()
    assert (de.predict(X.to_numpy()) == y).all()


def test_numbered_columns_are_matched_to_a_model_that_knows_the_numbers():
    xgboost = pytest.importorskip("xgboost")
    X, y = numbered()
    model = xgboost.XGBClassifier(n_estimators=2).fit(X[[2, 1, 0]], y)
    de = endopy.model2de(model, data=X, target=y)
    assert de.features["feature"].tolist() == ["0"]
    assert (de.predict(X) == model.predict(X[[2, 1, 0]])).all()


def test_loaded_and_fresh_pieces_are_of_one_analysis(tmp_path):
    X = pd.DataFrame({"visit": pd.Categorical.from_codes(CODES, LABELS["intervals"])})
    model = HistGradientBoostingClassifier(max_iter=2, categorical_features="from_dtype").fit(X, CODES == 1)
    plan = endopy.pre_cluster(model, data=X, target=CODES == 1, partitions=[np.arange(60)] * 2)
    plan.save(tmp_path / "plan")
    pieces = [endopy.model2de_cluster(plan, 0), endopy.model2de_cluster(tmp_path / "plan", 1)]
    de = endopy.stability_selection(pieces, alpha_error=10)
    assert de.rules.set_index("condition").loc["visit = (1.0, 2.0]", "inN"] == 2
