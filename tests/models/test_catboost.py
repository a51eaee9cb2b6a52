import sys

import numpy as np
import pytest

import endopy
from endopy.models import read_model
from tests.models.cases import assert_routes, classes, probes, reordered, table, with_unseen

catboost = pytest.importorskip("catboost")
SMALL = {"iterations": 6, "depth": 4, "verbose": 0, "thread_count": 1, "allow_writing_files": False}


@pytest.mark.parametrize(
    "options", [{}, {"nan_mode": "Max"}, {"grow_policy": "Depthwise"}, {"grow_policy": "Lossguide"}], ids=str
)
def test_rows_reach_the_librarys_leaves(options, tmp_path):
    X, y = table(gaps=True)
    model = catboost.CatBoostClassifier(**SMALL, **options).fit(X, np.array(["c", "a", "b"])[classes(y, 3)])
    rows = probes(model, X, gaps=True)
    for suffix in ("json", "cbm"):
        model.save_model(str(tmp_path / f"model.{suffix}"), format=suffix)
    for form in (model, tmp_path / "model.json", tmp_path / "model.cbm"):
        assert_routes(form, rows.iloc[:, ::-1], model.calc_leaf_indexes(rows))
        assert read_model(form).classes == ("a", "b", "c")


def test_one_hot_categories(tmp_path, monkeypatch):
    X, y = table(labels=True)
    X = X.assign(flag=X.a > 0.5, site=(X["count"] % 3).astype(int) * 7)
    y = y + 4 * X.flag + 3 * (X.site == 7)
    kinds = ["size", "colour", "flag", "site"]
    model = catboost.CatBoostRegressor(
        **SMALL | {"iterations": 20}, one_hot_max_size=9, cat_features=kinds
    ).fit(X, y)
    rows = with_unseen(probes(model, X))
    assert_routes(model, reordered(rows), model.calc_leaf_indexes(rows))
    trees = read_model(model).bind(X)
    assert {trees.table.names[j] for j in trees.column[trees.level_set >= 0]} == set(kinds)
    model.save_model(str(tmp_path / "model.json"), format="json", pool=catboost.Pool(X, cat_features=kinds))
    monkeypatch.setitem(sys.modules, "catboost", None)
    assert_routes(tmp_path / "model.json", rows, model.calc_leaf_indexes(rows))


def test_a_model_fitted_on_an_array_takes_any_names():
    X, y = table()
    model = catboost.CatBoostRegressor(**SMALL).fit(X.to_numpy(), y)
    assert_routes(model, X, model.calc_leaf_indexes(X.to_numpy()))
    assert read_model(model).task == "regression"


@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        (0, {}),
        (2, {}),
        (3, {"grow_policy": "Depthwise"}),
        (0, {"simple_ctr": ["Borders:TargetBorderCount=3", "Buckets:TargetBorderCount=2"]}),
        (0, {"simple_ctr": ["BinarizedTargetMeanValue:TargetBorderCount=4", "Counter:Prior=0.3"]}),
    ],
    ids=str,
)
def test_a_target_statistic_is_a_set_of_levels(n_classes, options, tmp_path):
    X, y = table(labels=True)
    X = X.assign(flag=X.a > 0.5, site=np.arange(len(X)) % 17 * 3)
    y = y + 4 * X.flag + 3 * (X.site % 2)
    kinds = ["size", "colour", "flag", "site"]
    kind = catboost.CatBoostClassifier if n_classes else catboost.CatBoostRegressor
    model = kind(**SMALL | {"iterations": 40}, cat_features=kinds, **options)
    model.fit(X, classes(y, n_classes) if n_classes else y)
    rows = with_unseen(probes(model, X))
    model.save_model(str(path := tmp_path / "model.json"), format="json")
    for form in (model, path):
        assert_routes(form, reordered(rows), model.calc_leaf_indexes(rows))
    trees = read_model(model).bind(X)
    assert {trees.table.names[j] for j in trees.column[trees.level_set >= 0]} >= {"colour", "site"}


def test_statistics_of_several_columns_are_explained_through_the_predictions():
    X, y = table(labels=True)
    options = SMALL | {"iterations": 40, "max_ctr_complexity": 4}
    model = catboost.CatBoostRegressor(**options, cat_features=["size", "colour"]).fit(X, y)
    with pytest.raises(ValueError, match=r"several columns.*max_ctr_complexity=1"):
        read_model(model)
    de = endopy.model2de(model, data=X, target=y)
    assert "colour" in set(de.features["feature"])
    assert any("predictions" in note for note in de.notes)


def test_an_unfitted_model_is_refused():
    with pytest.raises(ValueError, match="not fitted"):
        read_model(catboost.CatBoostRegressor())
