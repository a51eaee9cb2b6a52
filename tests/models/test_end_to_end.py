"""Models and containers through the whole of `model2de`."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import preprocessing as prep
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import endopy
from endopy.models.routing import leaves
from tests.models.cases import r_case, table

pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")
xgb = pytest.importorskip("xgboost")
lgb = pytest.importorskip("lightgbm")
AS_GROWN = {"prune": False, "filter": False, "fdr": None}


def explain(model, X, y, **options):
    return endopy.model2de(model, "auto", X, y, progress=False, **options)


def forest():
    return RandomForestRegressor(5, max_depth=3, random_state=0)


@pytest.mark.parametrize("discretize", [False, True])
@pytest.mark.parametrize("kind", ["sklearn", "lightgbm", "xgboost"])
def test_every_container_gives_the_same_rules(kind, discretize):
    X, y = table(gaps=True)
    model = {
        "sklearn": forest(),
        "lightgbm": lgb.LGBMRegressor(n_estimators=3, num_leaves=6, verbose=-1, n_jobs=1),
        "xgboost": xgb.XGBRegressor(n_estimators=3, max_depth=3, n_jobs=1),
    }[kind].fit(X, y)
    containers = [X.to_numpy(), X.convert_dtypes(), X.convert_dtypes(dtype_backend="pyarrow")]
    containers += [pl.from_pandas(X), pa.Table.from_pandas(X)]
    if kind != "xgboost":
        containers += [sparse.csr_array(X.to_numpy()), sparse.coo_matrix(X.to_numpy())]
    expected = explain(model, X, y, discretize=discretize).rules
    assert len(expected) > 1
    for data in containers:
        pd.testing.assert_frame_equal(explain(model, data, y, discretize=discretize).rules, expected)


def test_labels_in_every_container_give_the_same_rules():
    X, y = table(gaps=True, labels=True)
    model = HistGradientBoostingRegressor(max_iter=3, max_depth=3).fit(X, y)
    text = X.astype({"size": object, "colour": object})
    expected = explain(model, X, y).rules
    for data in (text, text.convert_dtypes(dtype_backend="pyarrow"), pl.from_pandas(text), pl.from_pandas(X)):
        pd.testing.assert_frame_equal(explain(model, data, y).rules, expected)


def assert_rules_are_leaves(model, X, y):
    """The rows of the unpruned rules of one tree are the rows of its leaves."""
    result = explain(model, X, y, **AS_GROWN)
    reached = model.apply(X).ravel()
    expected = {tuple(reached == leaf) for leaf in np.unique(reached)}
    assert set(map(tuple, np.asarray(result.matches(X), bool).T)) == expected
    return result


def test_xgboost_routes_absent_entries_as_missing():
    X = sparse.random(300, 3, density=0.5, format="csr", random_state=0)
    y = 1.0 * (abs(X[:, 0].toarray()[:, 0] - 0.3) > 0.25)
    model = xgb.XGBRegressor(n_estimators=1, max_depth=3).fit(X, y)
    assert (model.apply(X) != model.apply(X.toarray())).any()
    assert_rules_are_leaves(model, X, y)


def test_rules_say_where_missing_values_go():
    X, y = table(gaps=True)
    result = assert_rules_are_leaves(DecisionTreeRegressor(max_depth=3).fit(X, y), X, y)
    assert result.rules.condition.str.contains("missing").any()


def test_a_model_fitted_on_an_array_shows_the_frames_names():
    X, y = table()
    X.columns = ["g__[Ruminococcus]", "distance, km", "a < b", "d"]
    result = explain(xgb.XGBRegressor(n_estimators=3, max_depth=2).fit(X.to_numpy(), y), X, y)
    assert {"g__[Ruminococcus]", "distance, km"} <= set(result.features.feature) <= set(X)


def test_another_column_order_is_realigned_and_a_renamed_column_is_named():
    X, y = table()
    model = forest().fit(X, y)
    pd.testing.assert_frame_equal(explain(model, X.iloc[:, ::-1], y).features, explain(model, X, y).features)
    with pytest.raises(ValueError, match=r"missing from the data: 'count'.*instead: 'Count'"):
        explain(model, X.rename(columns={"count": "Count"}), y)


def test_a_model_of_dummies_lists_the_columns_that_differ():
    X, y = table(labels=True)
    with pytest.raises(
        ValueError, match=r"'size_small'.*'colour_amber'.*instead: 'size', 'colour'.*get_dummies"
    ):
        explain(forest().fit(pd.get_dummies(X), y), X, y)


def test_a_last_categorical_column_of_histogram_boosting_is_the_one_named():
    X, _ = table(labels=True)
    y = 1.0 * (X.colour == "teal")
    result = explain(HistGradientBoostingRegressor(max_iter=2).fit(X, y), X, y)
    assert set(result.features.feature) == {"colour"}
    assert result.rules.set_index("condition").pred["colour = teal"] == 1


@pytest.mark.parametrize("kind", ["histogram", "lightgbm", "xgboost", "one-hot", "ordinal"])
def test_labels_first_met_as_c_a_b_are_not_mixed_up(kind):
    X = pd.DataFrame({"site": pd.Categorical(list("cab") * 40, list("cab"))})
    y = X.site.map({"c": 3.0, "a": 1.0, "b": 2.0}).to_numpy(float)
    model = {
        "histogram": HistGradientBoostingRegressor(max_iter=2),
        "lightgbm": lgb.LGBMRegressor(n_estimators=2, verbose=-1),
        "xgboost": xgb.XGBRegressor(n_estimators=2, enable_categorical=True),
        "one-hot": make_pipeline(prep.OneHotEncoder(), forest()),
        "ordinal": make_pipeline(prep.OrdinalEncoder(), forest()),
    }[kind].fit(X, y)
    rules = explain(model, X, y, **AS_GROWN).rules
    assert dict(zip(rules.condition, rules.pred, strict=True)) == {
        "site = a": 1,
        "site = b": 2,
        "site = c": 3,
    }


def test_the_same_tests_in_another_order_are_one_rule():
    X = pd.DataFrame(np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (5, 1)), columns=["p", "q"])
    y = X.p & X.q
    model = RandomForestClassifier(2, max_features=1, bootstrap=False, random_state=0).fit(X, y)
    model.estimators_ = [DecisionTreeRegressor().fit(X.to_numpy(), 2 * X[first] + y) for first in X]
    assert [member.tree_.feature[0] for member in model.estimators_] == [0, 1]
    rules = explain(model, X, y, **AS_GROWN).rules
    assert rules.n[rules.pred == 1].tolist() == [2]


def test_a_tree_2000_levels_deep():
    X, y = np.arange(2001.0)[:, None], np.arange(2001) % 2
    model = DecisionTreeRegressor().fit(X, y)
    assert model.get_depth() == 2000
    np.testing.assert_array_equal(leaves(endopy.read_model(model).bind(X))[:, 0], model.apply(X))
    assert explain(model, X, y, **AS_GROWN).rules.n.sum() == 2001


def test_a_pipelines_rules_are_in_the_users_units_and_labels():
    X, _ = table(labels=True)
    X["age"] = np.random.default_rng(0).integers(20, 61, len(X))
    y = 1.0 * ((X.age > 40) & (X.colour == "teal"))
    columns = make_column_transformer(
        (prep.OneHotEncoder(), ["size", "colour"]), remainder=prep.StandardScaler()
    )
    result = explain(make_pipeline(columns, DecisionTreeRegressor()).fit(X, y), X, y, **AS_GROWN)
    best = result.rules.condition[result.rules.pred == 1].item()
    assert set(best.split(" & ")) == {"colour = teal", "age >= 41"}
    np.testing.assert_array_equal(result.predict(X) > 0.5, y > 0.5)


def test_components_are_named_and_explained():
    X, y = table()
    result = explain(make_pipeline(prep.StandardScaler(), PCA(2), forest()).fit(X, y), X, y)
    assert set(result.features.feature) == {"pca0", "pca1"}
    assert sum("PCA" in note for note in result.notes) == 1
    np.testing.assert_allclose(result.predict(X[:5]), result.predict(X)[:5])


def test_gbms_third_child_gives_rules_of_its_own():
    path, rows, expected = r_case("gbm-factor-na")
    result = explain(path, rows, np.arange(len(rows)) % 7, ntree=1, **AS_GROWN)
    matches = np.asarray(result.matches(rows), bool)
    assert (matches.sum(axis=1) == 1).all()
    assert all(len(set(expected[held, 0])) == 1 for held in matches.T)
