import numpy as np
import pytest
from scipy import sparse

from endopy.models import read_model
from tests.models.cases import SIZES, assert_routes, classes, probes, reordered, table, with_unseen

lgb = pytest.importorskip("lightgbm")
SMALL = {
    "n_estimators": 4,
    "num_leaves": 12,
    "min_child_samples": 5,
    "min_data_per_group": 5,
    "verbose": -1,
    "n_jobs": 1,
}


@pytest.mark.parametrize("labels", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"zero_as_missing": True},
        {"use_missing": False},
        {"boosting_type": "dart"},
        {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1},
        {"linear_tree": True},
    ],
    ids=str,
)
def test_rows_reach_the_librarys_leaves(options, labels, tmp_path):
    X, y = table(gaps=True, labels=labels)
    model = lgb.LGBMClassifier(**SMALL, **options).fit(X, classes(y, 3))
    model.booster_.save_model(tmp_path / "model.txt")
    rows = probes(model, X, gaps=True)
    rows = with_unseen(rows) if labels else rows
    expected = model.predict(rows, pred_leaf=True)
    for form in (model, model.booster_, tmp_path / "model.txt"):
        assert_routes(form, reordered(rows) if labels else rows, expected)
        assert read_model(form).task == "classification"


def test_ordered_categories_and_text():
    X, y = table(labels=True)
    X["size"] = X["size"].cat.as_ordered()
    model = lgb.LGBMRegressor(**SMALL).fit(X, y)
    assert_routes(model, X.astype({"size": str, "colour": object}), model.predict(X, pred_leaf=True))
    assert read_model(model).bind(X).table.levels[1] == tuple(SIZES)


def test_numbers_as_categories():
    X, y = table(labels=True)
    X = np.c_[X.a, X.colour.cat.codes * 17]
    model = lgb.LGBMRegressor(**SMALL).fit(X, y, categorical_feature=[1])
    rows = np.r_[X, [[0, -3], [0, 5], [0, 1e6], [0, np.nan]]]
    for form in (rows, sparse.csr_matrix(rows)):
        assert_routes(model, form, model.predict(rows, pred_leaf=True))


def test_integer_arrays_are_rounded_as_the_library_rounds_them():
    X = 2**26 + np.random.default_rng(0).integers(0, 200, (300, 2))
    model = lgb.LGBMRegressor(**SMALL).fit(X.astype(float), np.sin(X[:, 0] / 9))
    assert (model.predict(X, pred_leaf=True) != model.predict(X.astype(float), pred_leaf=True)).any()
    assert_routes(model, X, model.predict(X, pred_leaf=True))


def test_names_with_spaces_are_the_users():
    X, y = table()
    X.columns = ["mean radius", "b\tc", "é", "Tree=1"]
    model = lgb.LGBMRegressor(**SMALL).fit(X, y)
    assert_routes(model, X.iloc[:, ::-1], model.predict(X, pred_leaf=True))
    assert read_model(model).bind(X).table.names == tuple(X)


def test_early_stopping_and_trees_without_splits():
    X, y = table()
    stop = {"eval_set": [(X[150:], y[150:])], "callbacks": [lgb.early_stopping(2, verbose=False)]}
    model = lgb.LGBMRegressor(**SMALL | {"n_estimators": 50, "learning_rate": 1}).fit(
        X[:150], y[:150], **stop
    )
    assert read_model(model).n_trees == model.best_iteration_ < 50
    assert_routes(model, X, model.predict(X, pred_leaf=True))
    flat = lgb.LGBMRegressor(**SMALL).fit(X, np.ones(len(X)))
    assert_routes(flat, X, flat.predict(X, pred_leaf=True))


def test_an_unfitted_model_is_refused():
    with pytest.raises(ValueError, match="LGBMRegressor is not fitted"):
        read_model(lgb.LGBMRegressor())
