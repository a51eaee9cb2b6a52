import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from endopy.models import read_model
from tests.models.cases import DATA, assert_routes, classes, probes, reordered, table, version, with_unseen

xgb = pytest.importorskip("xgboost")
SMALL = {"n_estimators": 4, "max_depth": 4, "n_jobs": 1}
STORES_LABELS = version(xgb) >= (3, 1)


def own_leaves(booster, rows, **options):
    return booster.predict(xgb.DMatrix(rows, enable_categorical=True, **options), pred_leaf=True)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"tree_method": "exact", "gamma": 3},
        {"booster": "dart", "rate_drop": 0.5},
        {"num_parallel_tree": 2, "subsample": 0.7},
        {"multi_strategy": "multi_output_tree"},
    ],
    ids=str,
)
def test_rows_reach_the_librarys_leaves(options, seed, tmp_path):
    X, y = table(seed, gaps=True)
    model = xgb.XGBClassifier(**SMALL, **options).fit(X, classes(y, 3))
    rows = probes(model, X, gaps=True)
    for suffix in ("json", "ubj"):
        model.save_model(tmp_path / f"model.{suffix}")
    for form in (model, model.get_booster(), tmp_path / "model.json", str(tmp_path / "model.ubj")):
        assert_routes(form, rows, own_leaves(model.get_booster(), rows))
        assert read_model(form).task == "classification"


@pytest.mark.parametrize("one_hot_below", [1, 10])
def test_categories(one_hot_below, tmp_path):
    X, y = table(gaps=True, labels=True)
    model = xgb.XGBRegressor(**SMALL, enable_categorical=True, max_cat_to_onehot=one_hot_below).fit(X, y)
    model.save_model(tmp_path / "model.json")
    rows = probes(model, X, gaps=True)
    for form in (model, tmp_path / "model.json"):
        assert_routes(form, reordered(rows) if STORES_LABELS else rows, own_leaves(model.get_booster(), rows))
    assert bool(read_model(model).bind(X).notes) != STORES_LABELS
    unseen = with_unseen(rows)
    codes = unseen.apply(
        lambda column: column.cat.codes.replace(-1, np.nan) if column.dtype == "category" else column
    )
    booster = model.get_booster()
    expected = own_leaves(
        booster, codes.to_numpy(), feature_names=list(X), feature_types=booster.feature_types
    )
    assert_routes(model, unseen, expected)
    assert_routes(model, codes.to_numpy(), expected)


@pytest.mark.parametrize("labels", [["é", "b", "中", "ab", "ü"], [30, 10, 20, 7, 1000]])
def test_labels_that_are_not_plain_text(labels):
    X, y = table(labels=True)
    X["colour"] = X.colour.cat.rename_categories(labels)
    model = xgb.XGBRegressor(**SMALL, enable_categorical=True).fit(X, y)
    plain = X.assign(colour=X.colour.cat.rename_categories(list("abcde")))
    expected = own_leaves(
        xgb.XGBRegressor(**SMALL, enable_categorical=True).fit(plain, y).get_booster(), plain
    )
    stored = version(xgb) >= (3, 4) or (STORES_LABELS and labels[0] == 30)
    assert_routes(model, reordered(X) if stored else X, expected)


@pytest.mark.parametrize("sentinel", [0, -999.9])
def test_the_wrappers_missing_value(sentinel):
    X, y = table(gaps=True, labels=True)
    X["b"] = X.b.fillna(sentinel).astype(np.float32)
    model = xgb.XGBRegressor(**SMALL, missing=sentinel, enable_categorical=True).fit(X, y)
    rows = probes(model, X)
    assert_routes(model, rows, own_leaves(model.get_booster(), rows, missing=sentinel))


def test_absent_entries_are_missing_and_stored_zeros_are_not():
    X = sparse.random(300, 8, density=0.4, format="csr", random_state=0)
    X.data -= 0.5
    X.data[::5] = 0
    model = xgb.XGBRegressor(**SMALL).fit(X, np.abs(X[:, 0].toarray()[:, 0]) + X[:, 1].toarray()[:, 0])
    assert (model.apply(X) != model.apply(X.toarray())).any()
    for rows in (X, X.toarray()):
        assert_routes(model, rows, model.apply(rows))


def test_early_stopping_follows_the_object_that_predicts(tmp_path):
    X, y = table()
    model = xgb.XGBClassifier(n_estimators=50, learning_rate=1, early_stopping_rounds=3, n_jobs=1)
    model.fit(X[:150], classes(y, 3)[:150], eval_set=[(X[150:], classes(y, 3)[150:])], verbose=False)
    model.save_model(tmp_path / "model.ubj")
    booster = model.get_booster()
    assert read_model(model).n_trees == 3 * (model.best_iteration + 1) < read_model(booster).n_trees
    assert_routes(model, X, model.apply(X))
    assert_routes(tmp_path / "model.ubj", X, model.apply(X))
    assert_routes(booster, X, own_leaves(booster, X))
    assert "Early stopping" in read_model(booster).notes[0]


def test_a_frame_with_numbered_columns():
    X, y = table()
    X = pd.DataFrame(X.to_numpy())
    model = xgb.XGBRegressor(**SMALL).fit(X, y)
    assert_routes(model, X, model.apply(X))
    assert_routes(model, X.iloc[:, ::-1], model.apply(X))


def test_refusals():
    X, y = table()
    with pytest.raises(ValueError, match="gblinear"):
        read_model(xgb.XGBRegressor(booster="gblinear", n_estimators=2).fit(X, y))
    for model in (xgb.XGBClassifier(), xgb.Booster()):
        with pytest.raises(ValueError, match="not fitted"):
            read_model(model)
    with pytest.raises(ValueError, match="no trees"):
        read_model(xgb.train({}, xgb.DMatrix(X, y), 0))
    with pytest.raises(TypeError, match=r"DMatrix.*Pass that frame"):
        read_model(xgb.XGBRegressor(**SMALL).fit(X, y)).bind(xgb.DMatrix(X))


def test_reading_a_file_imports_no_model_library():
    script = (
        "import sys; from endopy.models import read_model; [read_model(path) for path in sys.argv[1:]];"
        "print(*sorted({'sklearn', 'xgboost', 'numba'} & set(sys.modules)))"
    )
    paths = DATA / "endor/xgb-cancer/model.json", DATA / "r-models/xgboost-train.rds"
    done = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True, check=True)
    assert done.stdout.split() == []
