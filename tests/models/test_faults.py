"""Models that were once misread without a word, and others of their kinds."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing as prep
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import make_pipeline

import endopy
from endopy.data.containers import conform
from endopy.models import read_model
from endopy.models.routing import leaves
from tests.models.cases import FAULTS, assert_routes, reordered, table, version
from tests.models.test_wrappers import LABELS, NUMBERS, assert_undone, forest, own_leaves


def test_a_caret_recipe_gives_thresholds_in_raw_units():
    rows = pd.read_csv(FAULTS / "caret-recipe.csv")
    model = read_model(FAULTS / "caret-recipe.rds")
    assert_routes(model, rows, pd.read_csv(FAULTS / "caret-recipe.predicted.csv"))
    assert model.bind(rows).table.transform is None


def test_gbm_stops_at_its_best_iteration():
    model = read_model(FAULTS / "gbm-cv.rds")
    assert model.n_trees == 4 and "first 4 of 300 trees" in model.notes[0]
    rows = pd.read_csv(FAULTS / "gbm-cv.predicted.csv")
    np.testing.assert_allclose(model.predict(rows), rows.R)


def test_the_second_level_of_an_r_factor_is_explained():
    rows = pd.read_csv(FAULTS / "factor-order.csv")
    model = read_model(FAULTS / "factor-order.rds")
    assert model.classes == ("normal", "cancer")
    assert endopy.model2de(model, data=rows[["a", "b"]], target=rows.dx).class_pos == "cancer"


def test_lightgbm_s_ordered_categories_given_as_numbers():
    rows = pd.read_csv(FAULTS / "lightgbm-ordered.csv")
    np.testing.assert_array_equal(read_model(FAULTS / "lightgbm-ordered.txt").predict(rows), rows.stage > 2)


def test_lightgbm_s_lists_of_labels_find_their_columns():
    lgb = pytest.importorskip("lightgbm")
    X, y = table(labels=True)
    rng = np.random.default_rng(0)
    X.insert(0, "flag", rng.integers(2, size=len(X)))
    X["dose"] = pd.Categorical(rng.choice([20, 5, 10], len(X)), [20, 5, 10], ordered=True)
    X["ward"] = pd.Categorical(rng.choice([7, 8, 9], len(X)))
    X["stage"] = pd.Categorical(rng.integers(1, 5, len(X)), ordered=True)
    y = y + X.flag + 3 * (X.dose == 5) + 3 * (X.ward == 8) + 3 * (X.stage > 2)
    model = lgb.LGBMRegressor(n_estimators=5, min_data_per_group=5, verbose=-1, n_jobs=1).fit(X, y)
    expected = model.predict(X, pred_leaf=True)
    numbers = {"dose": int, "ward": int, "stage": int}
    assert_routes(model, X.astype(numbers), expected)
    assert_routes(model, X.astype(numbers | {"size": str, "colour": str}), expected)
    codes = X.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    assert_routes(model, codes.to_numpy(float), expected)


def test_lightgbm_s_labels_are_not_guessed_between_two_columns():
    lgb = pytest.importorskip("lightgbm")
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.integers(1, 4, 99), "b": pd.Categorical(rng.integers(1, 5, 99), ordered=True)})
    model = lgb.LGBMRegressor(n_estimators=2, verbose=-1, n_jobs=1).fit(X, X.a + X.b.cat.codes)
    assert_routes(model, X.astype(int), model.predict(X, pred_leaf=True))
    with pytest.raises(ValueError, match="do not say which"):
        read_model(model).bind(X.astype(int).query("b < 4"))


@pytest.mark.parametrize("missing", [0, 2])
def test_xgboost_s_sentinel_meets_the_codes_of_the_given_frame(missing):
    xgb = pytest.importorskip("xgboost")
    if version(xgb) < (3, 1):
        pytest.skip("It stores no labels.")
    X, y = table(labels=True)
    model = xgb.XGBRegressor(n_estimators=5, missing=missing, enable_categorical=True, n_jobs=1).fit(X, y)
    for rows in (X, reordered(X)[list(X)]):
        assert_routes(model, rows, model.apply(rows))
    assert_routes(model, X.astype({"size": str, "colour": str}), model.apply(X))


def with_nones(kind):
    """`colour` has None for a label, which tells much; in a mixed table, NaN too."""
    X, y = table(labels=True)
    colour = X.colour.astype(object).to_numpy(copy=True)
    colour[::4], y = None, y + 6 * (np.arange(len(y)) % 4 == 0)
    if kind == "polars":
        polars = pytest.importorskip("polars")
        return polars.DataFrame({"a": X.a.to_numpy(), "colour": colour.tolist()}), y
    if kind == "mixed":
        colour[1::8] = np.nan
    X = pd.DataFrame({"a": X.a, "colour": pd.Series(colour, dtype=object)})
    return X.to_numpy() if kind == "array" else X, y


@pytest.mark.parametrize("kind", ["pandas", "mixed", "polars", "array"])
def test_none_is_not_nan_to_scikit_learn(kind):
    X, y = with_nones(kind)
    boosted = HistGradientBoostingRegressor(max_iter=5, categorical_features=[1]).fit(X, y)
    models = [boosted]
    for encoder in (prep.OneHotEncoder(handle_unknown="ignore"), prep.OrdinalEncoder()):
        columns = make_column_transformer((encoder, [1]), remainder="passthrough")
        models.append(make_pipeline(columns, forest()).fit(X, y))
    for model in models:
        np.testing.assert_allclose(read_model(model).predict(X), model.predict(X))
        trees = read_model(model).bind(X)
        np.testing.assert_array_equal(leaves(trees), read_model(model).apply(X))
        np.testing.assert_array_equal(leaves(replace(trees, table=conform(X, trees.table))), leaves(trees))


@pytest.mark.parametrize(
    "steps",
    [
        [SimpleImputer(strategy="median")],
        [SimpleImputer(), prep.StandardScaler()],
        [prep.StandardScaler(), SimpleImputer(strategy="median")],
        [prep.FunctionTransformer(np.nan_to_num)],
        [KNNImputer()],
        [SimpleImputer(missing_values=-9)],
    ],
)
def test_new_rows_are_imputed_though_the_explained_ones_were_complete(steps):
    X, y = table(labels=True)
    labels = make_pipeline(SimpleImputer(strategy="most_frequent"), prep.OneHotEncoder())
    columns = make_column_transformer((make_pipeline(*steps), NUMBERS), (labels, LABELS), sparse_threshold=0)
    pipe = make_pipeline(columns, forest()).fit(X, y)
    gaps = np.random.default_rng(0).random(X.shape) < 0.3
    new = X.mask(gaps)
    new[NUMBERS] = new[NUMBERS].fillna(getattr(steps[0], "missing_values", np.nan))
    trees = read_model(pipe).bind(X)
    seen = conform(new, trees.table)
    assert not np.isnan(seen.cells).any()
    np.testing.assert_array_equal(leaves(replace(trees, table=seen)), own_leaves(pipe, new))


@pytest.mark.parametrize(
    ("steps", "label"),
    [
        (
            [SimpleImputer(strategy="constant", fill_value="?"), prep.OneHotEncoder(handle_unknown="ignore")],
            "?",
        ),
        (
            [
                prep.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan),
                SimpleImputer(strategy="constant", fill_value=1),
            ],
            "blue",
        ),
    ],
)
def test_the_rules_match_an_imputed_label(steps, label):
    X, y = table(labels=True)
    X = X.astype({"colour": object})[["a", "colour"]]
    columns = make_column_transformer((make_pipeline(*steps), ["colour"]), remainder="passthrough")
    de = endopy.model2de(make_pipeline(columns, forest()).fit(X, y), data=X, target=y)
    gaps = X.assign(colour=pd.Series(np.nan, X.index, object))
    np.testing.assert_array_equal(de.matches(gaps), de.matches(X.assign(colour=label)))
    assert conform(gaps, de._content.table).cells[0, 1] == (1 if label == "blue" else -1)


def test_the_rules_match_imputed_rows():
    X, y = table()
    pipe = make_pipeline(SimpleImputer(), forest()).fit(X, y)
    de = endopy.model2de(pipe, data=X, target=y)
    np.testing.assert_array_equal(de.matches(X.assign(a=np.nan)), de.matches(X.assign(a=X.a.mean())))


@pytest.mark.parametrize(
    "name",
    ["OneHotEncoder", "OrdinalEncoder", "TargetEncoder", "BinaryEncoder", "CountEncoder", "HelmertEncoder"],
)
def test_category_encoders(name):
    X, y = table(labels=True)
    X = X.astype({"size": object, "colour": object})
    encoder = getattr(pytest.importorskip("category_encoders"), name)()
    assert 5 in assert_undone(make_pipeline(encoder, prep.StandardScaler(), forest()).fit(X, y), X).column


def test_feature_engine():
    pytest.importorskip("feature_engine")
    from feature_engine import (
        discretisation,
        encoding,
        imputation,
        outliers,
        selection,
        transformation,
        wrappers,
    )

    X, y = table(labels=True, gaps=True)
    pipe = make_pipeline(
        imputation.AddMissingIndicator(variables=["b"]),
        imputation.MeanMedianImputer(variables=["a", "b"]),
        imputation.CategoricalImputer(),
        encoding.RareLabelEncoder(n_categories=2, tol=0.16),
        encoding.MeanEncoder(variables=["size"]),
        encoding.OneHotEncoder(),
        transformation.LogTransformer(variables=["b"]),
        outliers.Winsorizer(variables=["a"], fold=1.5),
        discretisation.EqualFrequencyDiscretiser(variables=["d"]),
        wrappers.SklearnTransformerWrapper(prep.StandardScaler(), variables=["a", "count"]),
        selection.DropConstantFeatures(),
        forest(),
    ).fit(X, y)
    assert assert_undone(pipe, X, X).table.fill == {0: X.a.median(), 1: -1}
    dropping = make_pipeline(imputation.DropMissingData(), forest()).fit(X[NUMBERS].fillna(1), y)
    dropping[0].variables_ = ["b"]
    with pytest.raises(ValueError, match="DropMissingData drops some of the rows"):
        read_model(dropping).bind(X[NUMBERS])


def test_a_polars_frame_for_steps_that_need_pandas():
    polars = pytest.importorskip("polars")
    X, y = table()
    pipe = make_pipeline(prep.FunctionTransformer(lambda x: x.sub(x.mean(axis=1), axis=0)), forest()).fit(
        X, y
    )
    assert_routes(pipe, polars.DataFrame(X.to_dict("list")), own_leaves(pipe, X))


def test_a_step_that_rejects_the_data_is_named():
    X, y = table(labels=True)
    pipe = make_pipeline(prep.OneHotEncoder(), forest()).fit(X[LABELS], y)
    with pytest.raises(endopy.EndopyError, match="OneHotEncoder cannot transform the data"):
        read_model(pipe).bind(X[LABELS].assign(size="huge"))
