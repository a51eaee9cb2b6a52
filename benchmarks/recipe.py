"""The whole analysis beside fitting the model: 100 resamples, selection, `associations` and `interactions`.

Usage: python benchmarks/recipe.py [models] [categories] [covariates] [large]

`models` takes about 6 CPU minutes, nearly all of it fitting; ROWS=1000,5000 leaves out the largest tables.
"""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from parts import run_parts, show_table
from sklearn import ensemble
from threadpoolctl import threadpool_limits
from timing import cost, cpu_seconds
from workloads import recipe, simulate, warm_up
from xgboost import XGBClassifier, XGBRegressor

MODELS: dict[str, tuple[Any, Any, dict[str, Any]]] = {
    "forest": (ensemble.RandomForestClassifier, ensemble.RandomForestRegressor, {}),
    "extra trees": (ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor, {}),
    "histogram boosting": (
        ensemble.HistGradientBoostingClassifier,
        ensemble.HistGradientBoostingRegressor,
        {},
    ),
    "LightGBM": (LGBMClassifier, LGBMRegressor, {"n_jobs": 1, "verbose": -1}),
    "CatBoost": (
        CatBoostClassifier,
        CatBoostRegressor,
        {"thread_count": 1, "verbose": 0, "allow_writing_files": False},
    ),
    "XGBoost, 1,000 trees": (XGBClassifier, XGBRegressor, {"n_estimators": 1000, "n_jobs": 1}),
}
TIMES_THE_FIT, SECONDS, MEGABYTES = 3, 2, 500


def timed(name: str, model: Any, X: pd.DataFrame, y: np.ndarray, **options: Any) -> dict[str, Any]:
    fitting = cpu_seconds(partial(model.fit, X, y), 1)
    ours = cost(partial(both_ways, model, X, y, **options), warm_up)
    plain, levels = ours.result
    within = max(plain, levels) <= max(TIMES_THE_FIT * fitting, SECONDS) and ours.added <= MEGABYTES
    task = "classes" if y.dtype.kind == "i" else "number"
    times = {
        "fit s": fitting,
        "recipe s": plain,
        "with k=3 s": levels,
        "of the fit": max(plain, levels) / fitting,
    }
    return {
        "model": name,
        "target": task,
        "rows": len(X),
        **times,
        "added MB": round(ours.added),
        "within": within,
    }


def both_ways(*inputs: Any, **options: Any) -> list[float]:
    return [cpu_seconds(partial(recipe, *inputs, k=k, **options), 1) for k in (None, 3)]


def models() -> Iterator[dict[str, Any]]:
    """Each library's default model, on 20 features."""
    for rows in map(int, os.environ.get("ROWS", "1000,5000,20000").split(",")):
        for name, (*kinds, options) in MODELS.items():
            for regression, kind in enumerate(kinds):
                yield timed(name, kind(random_state=0, **options), *simulate(rows, 20, bool(regression)))


def categories() -> Iterator[dict[str, Any]]:
    """Two columns of 1,000 levels, each level with an effect of its own."""
    X, y = simulate(20_000, 18, regression=True)
    rng = np.random.default_rng(0)
    for name in "shop", "product":
        codes = rng.integers(1000, size=len(X))
        X[name], y = pd.Categorical([f"{name} {code}" for code in codes]), y + rng.normal(size=1000)[codes]
    yield timed("LightGBM", LGBMRegressor(**MODELS["LightGBM"][2]), X, y)


def covariates() -> Iterator[dict[str, Any]]:
    """Adjusted for two numbers and a site of five levels, which are not in the model."""
    for rows in 1000, 20_000:
        rng = np.random.default_rng(0)
        sheet = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["age", "bmi"])
        sheet["site"] = rng.choice(list("ABCDE"), rows)
        model = LGBMRegressor(**MODELS["LightGBM"][2])
        yield timed("LightGBM", model, *simulate(rows, 20, regression=True), adjust=sheet)


def large() -> Iterator[dict[str, Any]]:
    """200,000 rows."""
    for name in "LightGBM", "extra trees":
        _, kind, options = MODELS[name]
        yield timed(name, kind(random_state=0, **options), *simulate(200_000, 20, regression=True))


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    threadpool_limits(1)
    run_parts({part.__name__: partial(show_table, part) for part in (models, categories, covariates, large)})
