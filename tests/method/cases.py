"""Seeded tables and models for the property tests."""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor


def table(seed, rows=120, regression=False, gaps=False):
    """Continuous, tied, mostly zero and 0/1 columns, in no order of their names, and a target they explain."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "e": rng.normal(size=rows),
            "b": rng.integers(0, 6, rows).astype(float),
            "d": rng.exponential(size=rows) * (rng.random(rows) < 0.4),
            "a": (rng.random(rows) < 0.4).astype(float),
            "c": rng.normal(size=rows).round(1),
        }
    )
    y = X["e"] * (2 * X["a"] - 1) + (X["b"] > 2) - X["d"] + X["c"] ** 2 / 2 + rng.normal(0, 0.4, rows)
    if gaps:
        X[["e", "a"]] = X[["e", "a"]].mask(rng.random((rows, 2)) < 0.1)
    return X, (y.round(seed % 3) if regression else (y > y.median()).astype(int)).rename("outcome")


def forest(X, y, trees=4, depth=6, seed=0):
    kind = RandomForestRegressor if y.dtype.kind == "f" else RandomForestClassifier
    return kind(trees, max_depth=depth, max_features=0.6, random_state=seed).fit(X, y)


def assert_identical(first, second):
    for name in ("rules", "nodes", "edges", "features"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)


def reversed_by_site(seed, rows=800):
    """Within each site, `t0` and `t1` raise the risk. But site B has more cases, and far less of `t0`."""
    rng = np.random.default_rng(seed)
    X, at_b = pd.DataFrame(rng.normal(size=(rows, 6))).add_prefix("t"), rng.integers(2, size=rows)
    y = (X["t0"] + X["t1"] + 4 * (at_b - 0.5) + rng.logistic(size=rows) > 0).astype(int)
    return X.assign(t0=X["t0"] - 3 * at_b), y, pd.Series(np.array(["A", "B"])[at_b], name="site")
