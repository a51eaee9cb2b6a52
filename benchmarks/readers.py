"""Time every reader, beside the library's own way of listing its trees.

Usage: python benchmarks/readers.py [R_MODEL.rds ...]
       python benchmarks/readers.py --fit ROWS

Times are CPU seconds on one thread, the best of three. "bind" lays the trees over the training table. With --fit,
reading and binding default models is set against fitting them, and predicting against the library's own.
"""

import sys
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn import ensemble
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import cpu_seconds

from endopy.models import read_model

TREES, DEPTH = 1000, 8
# A name, the model or its file, its table, and a peer to time it against.
Case = tuple[str, Any, Any, tuple[str, Callable[[], Any]] | None]


def table(rows: int, columns: int) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("taxon")
    return X, X.taxon0.to_numpy() + rng.normal(size=rows)


def sklearn_cases(X: pd.DataFrame, y: np.ndarray) -> Iterator[Case]:
    forest = ensemble.RandomForestRegressor(TREES, max_depth=DEPTH, max_features=1, random_state=0)
    yield "random forest", forest.fit(X, y), X, None
    yield "scaler and random forest", make_pipeline(StandardScaler(), forest).fit(X, y), X, None
    boosting = ensemble.HistGradientBoostingRegressor(max_iter=TREES, max_depth=DEPTH, max_leaf_nodes=None)
    yield "histogram boosting", boosting.fit(X, y), X, None
    deep = ensemble.ExtraTreesRegressor(250, max_features=1, random_state=0)
    yield "unpruned extra trees", deep.fit(X, y), X, None
    wide, target = table(200, 20_000)
    yield "20,000 columns", ensemble.RandomForestRegressor(100, max_features=20).fit(wide, target), wide, None


def booster_cases(X: pd.DataFrame, y: np.ndarray, folder: Path) -> Iterator[Case]:
    shared = {"n_estimators": TREES, "max_depth": DEPTH, "learning_rate": 0.005}
    xgb = xgboost.XGBRegressor(**shared, max_bin=32, n_jobs=1).fit(X, y).get_booster()
    yield "XGBoost", xgb, X, ("trees_to_dataframe", xgb.trees_to_dataframe)
    for path in (folder / "xgboost.ubj", folder / "xgboost.json"):
        xgb.save_model(path)
        yield path.name, path, X, ("load_model", lambda path=path: xgboost.Booster(model_file=path))
    options = {"num_leaves": 2**DEPTH, "min_child_samples": 2, "max_bin": 32, "n_jobs": 1, "verbose": -1}
    lgb = lightgbm.LGBMRegressor(**shared, **options).fit(X, y).booster_
    yield "LightGBM", lgb, X, ("dump_model", lgb.dump_model)
    lgb.save_model(text := folder / "lightgbm.txt")
    yield text.name, text, X, ("Booster", lambda: lightgbm.Booster(model_file=text))
    options = {"border_count": 16, "thread_count": 1, "verbose": 0, "allow_writing_files": False}
    cat = catboost.CatBoostRegressor(**shared, **options).fit(X, y)
    yield "CatBoost", cat, X, ("save_model as JSON", lambda: cat.save_model(str(folder / "peer"), "json"))
    for path in (folder / "catboost.json", folder / "catboost.cbm"):
        cat.save_model(str(path), path.suffix[1:])
        yield path.name, path, X, None


def report(name: str, model: Any, X: Any, peer: tuple[str, Callable[[], Any]] | None) -> None:
    forest, read = read_model(model), cpu_seconds(lambda: read_model(model))
    line = f"{name:26} {forest.n_trees:5} trees  read {read:6.3f} s"
    if X is not None:
        line += f"  bind {cpu_seconds(lambda: forest.bind(X)):6.3f} s  {len(forest.bind(X).left):9,} nodes"
    if peer is not None:
        line += f"  {read / cpu_seconds(peer[1], 1):5.2f} x {peer[0]}"
    print(line, flush=True)


def against_fit(rows: int) -> None:
    X, y = table(rows, 20)
    rng = np.random.default_rng(0)
    codes = rng.integers(1000, size=(2, rows))
    levels = X.assign(site=pd.Categorical(codes[0]), host=pd.Categorical(codes[1]))
    by_level = y + rng.normal(size=1000)[codes].sum(axis=0)
    cases = [
        (ensemble.RandomForestClassifier(), X, y > 0),
        (ensemble.ExtraTreesRegressor(), X, y),
        (lightgbm.LGBMRegressor(n_jobs=1, verbose=-1), levels, by_level),
        (xgboost.XGBRegressor(n_estimators=TREES, n_jobs=1), X, y),
        (catboost.CatBoostRegressor(thread_count=1, verbose=0, allow_writing_files=False), X, y),
    ]
    for model, data, target in cases:
        print(f"{type(model).__name__:24} {shares_of_fit(model, data, target)}", flush=True)


def shares_of_fit(model: Any, X: pd.DataFrame, y: np.ndarray) -> str:
    fit = cpu_seconds(lambda: model.fit(X, y), 1)
    read = cpu_seconds(lambda: read_model(model).bind(X))
    tracemalloc.start()
    forest = read_model(model)
    nodes = len(forest.bind(X).left)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    many = X.sample(100_000, replace=True, random_state=0)
    forest.predict(X[:9])
    ours, own = (cpu_seconds(lambda each=each: each.predict(many), 1) for each in (forest, model))
    return (
        f"{nodes:9,} nodes  read and bind {read:5.2f} s, {read / fit:5.3f} x fit, {peak / 1e6:4.0f} MB  "
        f"predict 100,000 rows {ours:5.2f} s, {ours / own:5.1f} x its own"
    )


def main() -> None:
    if sys.argv[1:2] == ["--fit"]:
        return against_fit(int(sys.argv[2]))
    for path in sys.argv[1:]:
        report(Path(path).name, path, None, None)
    X, y = table(2000, 10)
    with TemporaryDirectory() as folder:
        for cases in (sklearn_cases(X, y), booster_cases(X, y, Path(folder))):
            for case in cases:
                report(*case)


if __name__ == "__main__":
    main()
