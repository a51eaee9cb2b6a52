import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import preprocessing as prep
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import RFE, SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union

from endopy.data.containers import conform
from endopy.models import read_model
from tests.models.cases import COLOURS, assert_routes, classes, probes, reordered, table
from tests.models.test_sklearn import histogram_leaves

LABELS, NUMBERS = ["size", "colour"], ["a", "b", "count", "d"]


def forest(kind=RandomForestRegressor):
    return kind(4, max_depth=5, max_features=0.7, random_state=0)


def own_leaves(pipe, rows):
    return pipe[-1].apply(pipe[:-1].transform(rows.copy()))


def assert_undone(pipe, X, rows=None, shown=None):
    trees = read_model(pipe).bind(X)
    assert trees.table.transform is None and not trees.notes
    assert trees.table.names == tuple(X)
    rows = probes(pipe, X) if rows is None else rows
    assert read_model(pipe).bind(rows).table.transform is None
    assert_routes(pipe, rows if shown is None else shown(rows), own_leaves(pipe, rows))
    return trees


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize(
    "steps",
    [
        [prep.StandardScaler()],
        [prep.StandardScaler(copy=False), prep.MinMaxScaler(clip=True)],
        [prep.RobustScaler(), SelectKBest(f_regression, k=3), "passthrough", prep.MaxAbsScaler()],
        [prep.PowerTransformer()],
        [prep.QuantileTransformer(n_quantiles=30)],
        [prep.StandardScaler(), prep.Binarizer()],
        [prep.KBinsDiscretizer(encode="ordinal", strategy="uniform")],
        [make_union(prep.StandardScaler(), prep.MinMaxScaler())],
        [make_column_transformer((prep.FunctionTransformer(np.log), ["b"]), remainder="passthrough")],
        [make_column_transformer((prep.PowerTransformer("box-cox"), ["b"]), (prep.StandardScaler(), [3, 0]))],
        [prep.FunctionTransformer(lambda x: np.arcsinh(x + 1e-6))],
    ],
    ids=lambda steps: "+".join(type(step).__name__ for step in steps),
)
@pytest.mark.filterwarnings("ignore:When `set_output`")
def test_increasing_steps_fold_into_exact_raw_thresholds(steps, output):
    X, y = table()
    pipe = make_pipeline(*steps, forest()).set_output(transform=output).fit(X.copy(), y)
    before = X.copy()
    assert_undone(pipe, X, shown=lambda rows: rows.iloc[:, ::-1])
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize(
    "encoder",
    [
        prep.OneHotEncoder(),
        prep.OneHotEncoder(drop="first", sparse_output=False),
        prep.OneHotEncoder(max_categories=3),
        prep.OrdinalEncoder(),
        prep.TargetEncoder(),
        make_pipeline(SimpleImputer(strategy="most_frequent"), prep.OrdinalEncoder(), prep.StandardScaler()),
    ],
    ids=lambda encoder: type(encoder).__name__,
)
def test_encoders_become_levels_of_the_raw_column(encoder):
    X, y = table(gaps=True, labels=True)
    numbers = make_pipeline(SimpleImputer(add_indicator=True), prep.StandardScaler())
    pipe = make_pipeline(make_column_transformer((encoder, LABELS), (numbers, NUMBERS)), forest()).fit(X, y)
    trees = assert_undone(pipe, X, shown=reordered)
    assert trees.table.levels[5] == tuple(COLOURS)
    assert 5 in trees.column


def test_numbers_that_are_encoded_become_levels():
    X, y = table()
    columns = make_column_transformer((prep.OneHotEncoder(), ["count"]), remainder="passthrough")
    trees = assert_undone(make_pipeline(columns, forest()).fit(X, y + 5 * (X["count"] == 2)), X)
    assert trees.table.levels[2][:3] == (0, 1, 2)


def test_native_categories_behind_a_step():
    X, y = table(gaps=True, labels=True)
    columns = make_column_transformer((prep.StandardScaler(), NUMBERS), remainder="passthrough")
    pipe = (
        make_pipeline(columns, HistGradientBoostingRegressor(max_iter=3))
        .set_output(transform="pandas")
        .fit(X, y)
    )
    assert_routes(pipe, X, histogram_leaves(pipe[-1], pipe[0].transform(X)))
    assert read_model(pipe).bind(X).table.names == tuple(X)


def test_dropped_columns_may_be_of_any_type():
    X, y = table()
    X = X.assign(when=pd.Timestamp("2020-01-01"))
    pipe = make_pipeline(make_column_transformer((prep.StandardScaler(), NUMBERS)), forest()).fit(X, y)
    assert_routes(pipe, X, own_leaves(pipe, X))
    assert read_model(pipe).bind(X).table.names == tuple(NUMBERS)


def test_arrays_and_frames_stand_in_for_each_other():
    X, y = table()
    on_array = make_pipeline(prep.StandardScaler(), forest()).fit(X.to_numpy(), y)
    on_frame = make_pipeline(prep.StandardScaler(), forest()).fit(X, y)
    for pipe, data in ((on_array, X), (on_frame, X.to_numpy())):
        assert read_model(pipe).bind(data).table.names == tuple(X)
        assert_routes(pipe, data, own_leaves(on_frame, X))


@pytest.mark.parametrize("numbers", ["passthrough", prep.StandardScaler()], ids=str)
def test_xgboost_takes_the_zeros_of_sparse_output_as_missing(numbers):
    xgb = pytest.importorskip("xgboost")
    X, y = table(labels=True)
    columns = make_column_transformer((prep.OneHotEncoder(), LABELS), (numbers, NUMBERS), sparse_threshold=1)
    pipe = make_pipeline(columns, xgb.XGBRegressor(n_estimators=8, n_jobs=1)).fit(X, y)
    assert_undone(pipe, X, rows=X)


def test_float32_is_scaled_in_float32():
    xgb = pytest.importorskip("xgboost")
    X, y = table()
    X = X.astype(np.float32)
    assert_undone(
        make_pipeline(prep.StandardScaler(), xgb.XGBRegressor(n_estimators=20, n_jobs=1)).fit(X, y), X, X
    )


def test_a_sparse_table_stays_sparse():
    X = sparse.random(200, 20, density=0.3, format="csr", random_state=0)
    pipe = make_pipeline(prep.MaxAbsScaler(), forest()).fit(X, X[:, :3].sum(axis=1).A1)
    assert_routes(pipe, X, own_leaves(pipe, X))
    bound = read_model(pipe).bind(X).table
    assert sparse.issparse(bound.cells) and bound.transform is None


@pytest.mark.parametrize(
    ("step", "names"),
    [
        (PCA(2), ("pca0", "pca1")),
        (prep.Normalizer(), tuple(NUMBERS)),
        (KNNImputer(), tuple(NUMBERS)),
        (prep.FunctionTransformer(np.abs, feature_names_out="one-to-one"), tuple(NUMBERS)),
        (prep.FunctionTransformer(lambda x: x.sub(x.mean(axis=1), axis=0)), tuple(NUMBERS)),
        (prep.FunctionTransformer(lambda x: np.asarray(x)[:, :2]), ("x0", "x1")),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_cannot_be_undone_keeps_the_transformed_columns(step, names):
    X, y = table(gaps=isinstance(step, KNNImputer))
    X.index += 100
    pipe = make_pipeline(step, forest()).fit(X, y)
    trees = read_model(pipe).bind(X)
    assert trees.table.names == names
    assert len(trees.notes) == 1 and "transformed columns" in trees.notes[0]
    assert trees.table.index.equals(X.index)
    assert_routes(pipe, X, own_leaves(pipe, X))
    np.testing.assert_allclose(conform(X.iloc[:9, ::-1], trees.table).cells, trees.table.cells[:9])


def test_a_pipelines_forest_names_its_obstacle_and_survives_pickling():
    X, y = table()
    pipe = make_pipeline(PCA(2), forest()).fit(X, y)
    copy = pickle.loads(pickle.dumps(read_model(pipe)))
    assert "PCA" in copy.notes[0]
    assert_routes(copy, X, own_leaves(pipe, X))


def test_searches_and_other_holders():
    X, y = table()
    search = GridSearchCV(make_pipeline(prep.StandardScaler(), forest()), {}, cv=2).fit(X, y)
    assert_routes(search, X, own_leaves(search.best_estimator_, X))
    logged = TransformedTargetRegressor(forest(), func=np.arcsinh, inverse_func=np.sinh).fit(X, y)
    assert_routes(logged, X, logged.regressor_.apply(X))
    eliminated = RFE(forest(), n_features_to_select=2).fit(X, y)
    assert_routes(eliminated, X, eliminated.estimator_.apply(eliminated.transform(X)))
    with pytest.raises(ValueError, match="refit=True"):
        read_model(GridSearchCV(forest(), {}, cv=2, refit=False).fit(X, y))
    with pytest.raises(ValueError, match="not fitted"):
        read_model(make_pipeline(prep.StandardScaler(), forest()))


def test_all_folds_of_a_calibrated_classifier_count():
    X, y = table(labels=True)
    columns = make_column_transformer((prep.OneHotEncoder(), LABELS), remainder=prep.StandardScaler())
    pipe = make_pipeline(columns, forest(RandomForestClassifier))
    model = CalibratedClassifierCV(pipe, cv=3).fit(X, np.where(y > 1, "ill", "well"))
    read = read_model(model)
    assert (read.n_trees, read.classes) == (12, ("ill", "well")) and "all 3 models" in read.notes[0]
    rows = probes(model, X)
    assert_routes(
        model, rows, np.hstack([own_leaves(fold.estimator, rows) for fold in model.calibrated_classifiers_])
    )
    frozen = CalibratedClassifierCV(FrozenEstimator(pipe.fit(X, y > 1))).fit(X, y > 1)
    assert_routes(frozen, X, own_leaves(pipe, X))


def test_folds_with_their_own_components_are_refused():
    X, y = table()
    model = CalibratedClassifierCV(make_pipeline(PCA(2), forest(RandomForestClassifier)), cv=2).fit(
        X, classes(y)
    )
    with pytest.raises(ValueError, match="ensemble=False"):
        read_model(model).bind(X)


def test_one_model_for_each_class():
    X, y = table()
    model = OneVsRestClassifier(forest(RandomForestClassifier)).fit(X, classes(y, 3))
    assert read_model(model).classes == (0, 1, 2)
    assert_routes(model, X, np.hstack([part.apply(X) for part in model.estimators_]))
