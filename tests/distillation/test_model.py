"""`distill` and `RuleModel`, as a user meets them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score

import endopy


def table(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    X["age"] = np.where(rng.random(rows) < 0.2, np.nan, rng.integers(20, 80, rows))
    return X.assign(site=rng.choice(["gut", "skin", "oral", "nose"], rows))


def planted(X):
    pair = (X["a"] > 0.3137) & X["site"].isin(["gut", "oral"])
    return 1 + 3.0 * pair - 2.0 * X["age"].isna() + 1.5 * (X["b"] > -0.2)


@pytest.fixture(scope="module")
def short():
    return endopy.distill(planted, table())


@pytest.fixture(scope="module")
def iris():
    X, y = load_iris(return_X_y=True, as_frame=True)
    y = y.map(dict(enumerate(["setosa", "versicolor", "$virginica$"])))
    return endopy.distill(RandomForestClassifier(20, random_state=0).fit(X, y), X, y, max_rules=4), X, y


def test_planted_rules_come_back_and_no_others(short):
    assert list(short.rules) == ["condition", "len", "support", "amount"]
    assert sorted(short.rules["amount"]) == pytest.approx([-2, 1.5, 3], abs=0.03)
    assert short.rules["len"].sum() == 4
    assert "age is missing" in short.rules["condition"].tolist()
    new = table(seed=1)
    assert r2_score(planted(new), short.predict(new)) > 0.98
    assert short.rules["support"].tolist() == pytest.approx(short.matches(table()).mean().tolist())
    assert is_regressor(short) and not hasattr(short, "predict_proba")


def test_amounts_of_two_classes_are_log_odds():
    X = table()
    y = np.where(np.random.default_rng(0).random(len(X)) < expit(planted(X) - 2), "ill", "healthy")
    short = endopy.distill(lambda rows: expit(planted(rows) - 2), X, y)
    assert sorted(short.rules["amount"]) == pytest.approx([-2, 1.5, 3], abs=0.05)
    assert short.predict_proba(X)[:, 1] == pytest.approx(expit(short.decision_function(X)))
    assert short.toward("healthy").predict_proba(X) == pytest.approx(short.predict_proba(X)[:, ::-1])
    assert short.unit == "log-odds of class ill"
    assert short.fidelity["rules_auc"] == pytest.approx(short.fidelity["model_auc"], abs=0.02)
    assert "has seen" in " ".join(str(short).split())


def test_features_that_act_only_together_are_found():
    X = np.random.default_rng(0).normal(size=(300, 12))
    short = endopy.distill(lambda rows: 1.0 * ((rows[:, 4] > 0) != (rows[:, 9] > 0)), X)
    assert short.fidelity["r2"] > 0.9 and len(short.rules) <= 3


def test_explanations_sum_to_the_predictions(short, iris):
    rows = table().iloc[[7, 3, 11]]
    sums = short.explain(rows).groupby("row", sort=False)["amount"].sum()
    assert sums.index.tolist() == [7, 3, 11] and sums.tolist() == pytest.approx(short.predict(rows))
    assert short.explain(rows.iloc[0])["total"].iloc[-1] == pytest.approx(sums[7])
    short, X, y = iris
    lines = short.explain(X).groupby("row")
    assert lines[[f"amount_{c}" for c in short.classes_]].sum().to_numpy() == pytest.approx(
        short.decision_function(X)
    )
    assert lines["probability"].last().tolist() == pytest.approx(short.predict_proba(X).max(axis=1))
    assert (lines["class"].last() == short.predict(X)).all()
    assert is_classifier(short) and len(short.rules) <= 4 and short.score(X, y) > 0.93


def test_fidelity_is_that_on_new_rows():
    def wavy(rows):
        return np.sin(3 * rows).sum(axis=1)

    X, new = np.random.default_rng(0).normal(size=(2, 600, 4))
    short = endopy.distill(wavy, X, max_rules=5)
    assert short.fidelity["rows"] == 120
    assert short.fidelity["r2"] == pytest.approx(r2_score(wavy(new), short.predict(new)), abs=0.12)


def test_noise_gets_no_rule():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 8)), rng.normal(size=120)
    assert endopy.distill(lambda rows: rng.normal(size=len(rows)), X).rules.empty
    short = endopy.distill(RandomForestRegressor(10, random_state=0).fit(X, y), X, y, max_rules=3)
    assert short.rules.empty and "beyond chance" in short.notes[0]
    assert np.ptp(short.predict(X)) == 0 and short.explain(X[:2])["condition"].tolist() == ["baseline"] * 2
    assert short.plot_rules().axes and short.plot_fidelity().axes and short.plot_explanation(X[0]).axes


def test_only_the_ratios_of_weights_matter():
    X = table(200)
    weights = np.random.default_rng(0).uniform(size=200) * (X["b"] > 0)
    first, second = (endopy.distill(planted, X, sample_weight=weights * scale) for scale in (1, 730.1))
    pd.testing.assert_frame_equal(first.rules, second.rules)
    assert len(first.rules) == 2


def test_features_limits_the_columns():
    assert endopy.distill(planted, table(200), features=["age"], max_rules=1).rules["condition"].tolist() == [
        "age is missing"
    ]
    assert endopy.distill(planted, table(200), features=[]).rules.empty


@pytest.mark.parametrize(
    "container", [np.array, sparse.csc_matrix, pd.DataFrame, pl.DataFrame, np.ndarray.tolist]
)
def test_containers_give_the_same_rules(container):
    X = np.random.default_rng(0).integers(0, 3, (60, 2)).astype(float)
    data = container(X)
    model = LinearRegression().fit(data, X[:, 1])
    assert endopy.distill(model, data).predict(data) == pytest.approx(X[:, 1], abs=1e-9)


def test_columns_are_found_by_name(iris):
    short, X, _ = iris
    assert (short.predict(X.iloc[:, ::-1].assign(extra="text")) == short.predict(X)).all()
    with pytest.raises(ValueError, match="petal width"):
        short.predict(X.iloc[:, :3])


def test_it_follows_scikit_learn(iris):
    short, X, y = iris
    with pytest.raises(NotFittedError):
        clone(short).predict(X)
    pd.testing.assert_frame_equal(clone(short).fit(X, y).rules, short.rules)
    assert cross_val_score(endopy.RuleModel(LogisticRegression(max_iter=300), 3), X, y, cv=2).mean() > 0.85


def test_a_row_is_read_as_the_text_says_whatever_rows_come_with_it():
    X = pd.DataFrame({"site": ["gut"] * 90 + ["skin", "oral", "nose"] * 10, "visits": np.arange(120) % 8})
    short = endopy.distill(lambda rows: 2.0 * (rows["site"] != "gut") + (rows["visits"] > 3), X)
    assert sorted(short.rules["condition"]) == ["site != gut", "visits >= 4"]
    new = pd.DataFrame({"site": ["ear", "gut", "skin", None], "visits": [3.9, 4, 0, np.nan]})
    assert short.predict(new) == pytest.approx([2, 1, 2, 0], abs=1e-9)
    assert [short.predict(new.iloc[[i]])[0] for i in range(4)] == pytest.approx([2, 1, 2, 0], abs=1e-9)


def test_a_column_of_ids_gets_no_rule():
    X = table(200).assign(id=[f"s{i}" for i in range(200)])
    short = endopy.distill(
        lambda rows: rows["id"].str[1:].astype(int) % 3 + 2 * (rows["a"] > 0), X, max_rules=1
    )
    assert short.rules["condition"].str.startswith("a ").tolist() == [True]


def test_it_saves_and_loads(short, iris, tmp_path):
    empty = endopy.distill(planted, table(50), features=[])
    for model, X in ((short, table(seed=1)), iris[:2], (empty, table(9))):
        model.save(tmp_path / "short.endopy")
        loaded = endopy.load(tmp_path / "short.endopy")
        assert str(loaded) == str(model) and (loaded.predict(X) == model.predict(X)).all()
        pd.testing.assert_frame_equal(loaded.explain(X), model.explain(X))
        assert (tmp_path / "short.endopy").stat().st_size < 6000


def test_its_file_names_no_sample_and_opens_whatever_the_index_was(tmp_path):
    X = table(200).assign(name=[f"Jane {i}" for i in range(200)])
    short = endopy.distill(planted, X.set_index(["name", "c"], drop=False), max_rules=3)
    short.save(tmp_path / "short.endopy")
    assert b"Jane" not in (tmp_path / "short.endopy").read_bytes()
    assert r2_score(planted(X), endopy.load(tmp_path / "short.endopy").predict(X)) > 0.95


def test_a_series_is_paired_with_the_rows_by_label():
    X = table(200)[["a", "b"]]
    y = 2.0 * (X["a"] > 0)
    same, shuffled = (endopy.RuleModel(LinearRegression(), 2).fit(X, own) for own in (y, y[::-1]))
    pd.testing.assert_frame_equal(shuffled.rules, same.rules)
    assert same.score(X, y[::-1]) == same.score(X, y)


def test_a_model_file_gives_the_rules_of_its_model(tmp_path):
    xgboost = pytest.importorskip("xgboost")
    X = table(200).astype({"site": "category"})
    model = xgboost.XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1).fit(X, planted(X) > 2)
    model.save_model(tmp_path / "model.json")
    live, saved = (endopy.distill(source, X, max_rules=2) for source in (model, tmp_path / "model.json"))
    pd.testing.assert_frame_equal(live.rules, saved.rules, atol=1e-3)


def test_model2de_takes_it():
    X = table()
    y = planted(X) + np.random.default_rng(0).normal(size=len(X))
    de = endopy.model2de(endopy.distill(planted, X), "auto", X, y, filter=False)
    assert set(de.features["feature"]) == {"a", "b", "age", "site"}


def test_the_figures_show_every_rule(short, iris):
    for model, row in ((short, table().iloc[0]), (iris[0], iris[1].iloc[[70]])):
        figures = model.plot_rules(), model.plot_explanation(row), model.plot_fidelity()
        for figure in figures:
            figure.draw_without_rendering()
        rules, explanation, fidelity = (figure.axes[0] for figure in figures)
        assert set(model.rules["condition"]) <= {label.get_text() for label in rules.get_yticklabels()}
        assert len(explanation.get_yticks()) == len(model.explain(row)) + 1
        assert fidelity.lines[0].get_ydata()[-1] == model.fidelity["r2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_rules": 0}, "max_rules must be"),
        ({"features": ["d"]}, "features lists 'd'"),
        ({"y": [1, 2]}, "y has 2 values"),
        ({"sample_weight": np.r_[np.ones(5), np.zeros(95)]}, "at least 10 rows"),
        ({"features": 3}, "features lists '3'"),
        ({"random_state": "a"}, "'a' cannot be used to seed"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(endopy.EndopyError, match=message):
        endopy.distill(planted, table(100), **options)
