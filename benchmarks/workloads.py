"""The tables and the calls that the benchmarks of speed time. Everything runs on one thread unless it says so."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import endopy

QUIET = {"n_jobs": 1, "progress": False}


def simulate(rows: int, columns: int, regression: bool = False) -> tuple[pd.DataFrame, np.ndarray]:
    """Normal columns, and a noisy target with plain effects and interactions."""
    rng = np.random.default_rng(rows + columns)
    x = rng.normal(size=(columns, rows))
    y = (
        x[0]
        + x[1] * (x[2] > 0)
        + np.abs(x[3])
        - x[4] * x[5]
        + x[6:10].sum(axis=0) / 4
        + rng.normal(size=rows) / 2
    )
    return pd.DataFrame(x.T).add_prefix("v"), y if regression else (y > np.median(y)).astype(int)


def simulate_sparse(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """95% zeros, on which trees grow very deep."""
    rng = np.random.default_rng(columns)
    X = rng.exponential(size=(rows, columns)) * (rng.random((rows, columns)) < 0.05)
    return X, X[:, :30].sum(axis=1) + rng.normal(size=rows) / 4


def cirrhosis_folder() -> Path | None:
    return Path(os.environ["ENDOPY_DATA"], "cirrhosis") if "ENDOPY_DATA" in os.environ else None


def cirrhosis_inputs(folder: Path) -> tuple[Path, str, pd.DataFrame, pd.Series]:
    return (
        folder / "model.rds",
        "rf",
        pd.read_csv(folder / "data.csv"),
        pd.read_csv(folder / "target.csv")["target"],
    )


def explain(*inputs: Any, interactions: bool = False, **options: Any) -> dict[str, Any]:
    """`model2de`, with its table of rules."""
    de = endopy.model2de(*inputs, **QUIET | options)
    assert np.isfinite(de.rules["imp"]).all() and np.isfinite(de.edges["importance"]).all()
    pairs = len(de.interactions) if interactions else None
    return {
        "rules": len(de.rules),
        "pairs": pairs,
    }


def stabilise(*inputs: Any, **options: Any) -> int:
    """The paper's analysis: resampling and selection, with the table of rules."""
    runs = endopy.model2de_resampling(
        *inputs, **QUIET | {"times": 100, "p": 0.75, "k": 3, "min_imp": 1} | options
    )
    return len(endopy.stability_selection(runs, alpha_error=5).rules)


def recipe(model: Any, X: Any, y: Any, interactions: bool = True, **options: Any) -> tuple[int, int, int]:
    """The whole default analysis, and the sizes of its tables."""
    de = endopy.stability_selection(endopy.model2de_resampling(model, "auto", X, y, **QUIET | options))
    return len(de.rules), len(de.associations), len(de.interactions) if interactions else 0


def warm_up() -> None:
    """Load every kernel, on a table that no benchmark uses."""
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    for kind in RandomForestClassifier, RandomForestRegressor:
        X, y = simulate(300, 10, kind is RandomForestRegressor)
        model = kind(3, random_state=0).fit(X, y)
        explain(model, "rf", X, y, interactions=True)
        stabilise(model, "rf", X, y, times=2)
        stabilise(model, "rf", X, y, times=2, compat=True)
