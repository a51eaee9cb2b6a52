import copy
import pickle

import numpy as np
import pytest
import sklearn
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.linear_model import LinearRegression

from endopy.models import read_model
from endopy.models.nodes import fold32
from tests.models.cases import (
    assert_routes,
    classes,
    plain_leaves,
    probes,
    reordered,
    table,
    version,
    with_unseen,
)

pytestmark = pytest.mark.filterwarnings("ignore:X has feature names")


@pytest.mark.parametrize("strict", [False, True])
def test_folded_thresholds_decide_as_float32_does(strict):
    rng = np.random.default_rng(0)
    threshold = np.append(rng.normal(size=5000) * 10.0 ** rng.integers(-46, 38, 5000), [0, 0.5, 3.4028235e38])
    threshold = np.append(threshold, threshold.astype(np.float32))
    folded, passes = fold32(threshold, strict), np.less if strict else np.less_equal
    with np.errstate(over="ignore"):
        assert passes(folded.astype(np.float32), threshold).all()
        assert not passes(np.nextafter(folded, np.inf).astype(np.float32), threshold).any()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "model",
    [
        tree.DecisionTreeClassifier(max_depth=5),
        tree.DecisionTreeRegressor(max_leaf_nodes=20),
        ensemble.RandomForestClassifier(5, max_depth=5),
        ensemble.RandomForestRegressor(5, max_depth=5),
        ensemble.ExtraTreesClassifier(5, max_depth=5),
        ensemble.GradientBoostingClassifier(n_estimators=3),
        ensemble.GradientBoostingRegressor(n_estimators=5),
    ],
    ids=lambda model: type(model).__name__,
)
def test_rows_reach_the_librarys_leaves(model, seed):
    gaps = "Gradient" not in type(model).__name__
    X, y = table(seed, gaps=gaps)
    model.set_params(random_state=seed).fit(X, classes(y, 3))
    rows = probes(model, X, gaps)
    assert_routes(model, rows, model.apply(rows))


def histogram_leaves(model, rows):
    prepared, found = model._preprocess_X(rows, reset=False), []
    for predictor in copy.deepcopy([predictor for stage in model._predictors for predictor in stage]):
        predictor.nodes["value"] = np.arange(len(predictor.nodes))
        found.append(predictor.predict(prepared, *model._bin_mapper.make_known_categories_bitsets(), 1))
    return np.transpose(found)


@pytest.mark.parametrize("labels", [False, True])
def test_histogram_boosting(labels):
    X, y = table(gaps=True, labels=labels)
    model = ensemble.HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=5).fit(X, classes(y, 3))
    rows = probes(model, X, gaps=True)
    rows = with_unseen(rows) if labels else rows
    assert_routes(model, reordered(rows) if labels else rows, histogram_leaves(model, rows))


def test_histogram_boosting_with_numbers_as_categories():
    X, y = table(labels=True)
    X = np.c_[X.a, X.colour.cat.codes * 10 + 3]
    model = ensemble.HistGradientBoostingRegressor(max_iter=3, categorical_features=[1]).fit(X, y)
    assert_routes(model, X, histogram_leaves(model, X))
    assert read_model(model).bind(X).table.levels == {1: (3, 13, 23, 33, 43)}


@pytest.mark.skipif(version(sklearn) < (1, 10), reason="trees split on categories from scikit-learn 1.10")
@pytest.mark.parametrize(
    "kind", [tree.DecisionTreeRegressor, ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor]
)
def test_categorical_trees(kind):
    X, y = table(gaps=True, labels=True)
    model = kind(categorical_features="from_dtype", max_depth=4, random_state=0).fit(X, y)
    rows = with_unseen(probes(model, X, gaps=True))
    assert_routes(model, reordered(rows), model.apply(rows))
    trees = read_model(model).bind(X)
    assert trees.level_sets


def test_bagging_maps_the_columns_each_tree_drew():
    X, y = table()
    model = ensemble.BaggingRegressor(n_estimators=6, max_features=3, bootstrap_features=True, random_state=0)
    rows = probes(model.fit(X, y), X)
    members = zip(model.estimators_, model.estimators_features_, strict=True)
    assert_routes(
        model, rows, np.transpose([member.apply(rows.to_numpy()[:, drawn]) for member, drawn in members])
    )


def test_adaboost():
    X, y = table()
    model = ensemble.AdaBoostClassifier(n_estimators=6, random_state=0).fit(X, classes(y))
    rows = probes(model, X)
    assert_routes(model, rows, np.transpose([member.apply(rows.to_numpy()) for member in model.estimators_]))


def test_sparse_rows_and_the_plain_twin():
    X = sparse.random(300, 40, density=0.2, format="csr", random_state=0)
    model = ensemble.RandomForestRegressor(4, random_state=0).fit(X, X[:, :3].sum(axis=1).A1)
    assert_routes(model, X, model.apply(X))
    np.testing.assert_array_equal(plain_leaves(read_model(model).bind(X)), model.apply(X))


def test_a_tree_without_splits():
    X, _ = table()
    model = ensemble.RandomForestRegressor(2).fit(X, np.ones(len(X)))
    assert_routes(model, X, model.apply(X))


def test_a_forest_describes_its_model_and_survives_pickling():
    X, y = table(labels=True)
    model = ensemble.HistGradientBoostingClassifier(max_iter=2).fit(X, np.where(y > 0, "ill", "well"))
    forest = pickle.loads(pickle.dumps(read_model(model)))
    assert (forest.task, forest.classes, forest.n_trees) == ("classification", ("ill", "well"), 2)
    assert read_model(forest) is forest
    assert_routes(forest, X, histogram_leaves(model, X))


def test_model_type_is_checked():
    X, y = table()
    forest = read_model(ensemble.RandomForestRegressor(2).fit(X, y))
    for name in (None, "auto", "RF", "random forest", "randomForest", "sklearn", "RandomForestRegressor"):
        forest.check_type(name)
    with pytest.raises(ValueError, match=r"'xgb' contradicts.*RandomForestRegressor.*'rf'"):
        forest.check_type("xgb")
    with pytest.raises(ValueError, match="Unknown model_type 'svm'"):
        forest.check_type("svm")
    with pytest.raises(TypeError, match="data= and target="):
        forest.check_type(X)


def test_what_has_no_trees_is_refused_by_name():
    X, y = table()
    with pytest.raises(ValueError, match="RandomForestClassifier is not fitted"):
        read_model(ensemble.RandomForestClassifier())
    with pytest.raises(TypeError, match="LinearRegression has no trees"):
        read_model(LinearRegression().fit(X, y))
    with pytest.raises(ValueError, match="made of LinearRegression"):
        read_model(ensemble.BaggingRegressor(LinearRegression(), 2).fit(X, y))
    with pytest.raises(TypeError, match="Cannot read trees from a DataFrame"):
        read_model(X)


def test_data_that_the_library_rejects_is_refused():
    X, y = table()
    forest = read_model(tree.DecisionTreeRegressor(max_depth=3).fit(X, y))
    with pytest.raises(ValueError, match=r"infinite.*'b'"):
        forest.bind(X.assign(b=np.inf))
    with pytest.raises(ValueError, match=r"'a' holds labels such as 'low'"):
        forest.bind(X.assign(a="low"))
    with pytest.raises(ValueError, match="has 3 columns but the model was fitted on 4"):
        forest.bind(X.to_numpy()[:, :3])


def test_numbers_held_as_categories_or_text_are_numbers():
    X, y = table()
    model = tree.DecisionTreeRegressor(max_depth=6).fit(X, y)
    held = X.astype({"count": "category"}).assign(a=X.a.map(repr))
    assert not read_model(model).bind(held).table.levels
    assert_routes(model, held, model.apply(X))


def test_columns_that_the_model_does_not_know_are_left_out():
    X, y = table()
    model = tree.DecisionTreeRegressor(max_depth=3).fit(X, y)
    wide = X.iloc[:, ::-1].assign(when=np.datetime64("2020-01-01"), y=y)
    assert read_model(model).bind(wide).table.names == ("d", "count", "b", "a")
    assert_routes(model, wide, model.apply(X))
