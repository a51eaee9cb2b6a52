"""Seeded tables, and rows that sit on a model's thresholds."""

from pathlib import Path

import numpy as np
import pandas as pd

from endopy.models import read_model
from endopy.models.routing import leaves

DATA = Path(__file__).parents[1] / "data"
FAULTS = Path(__file__).parent / "data" / "faults"
COLOURS = ["red", "blue", "teal", "green", "amber"]
SIZES = ["small", "medium", "large"]


def table(seed=0, rows=240, gaps=False, labels=False):
    """A frame and a number to predict. With `gaps`, `b` has missing values and the other numbers have none."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "a": rng.normal(size=rows),
            "b": rng.lognormal(sigma=2, size=rows),
            "count": rng.poisson(1.5, rows).astype(float),
            "d": rng.normal(size=rows).round(1) * 1e6,
        }
    )
    y = X.a + np.log(X.b) / 2 + (X["count"] > 1) * X.d / 1e6 + rng.normal(0, 0.3, rows)
    if labels:
        X.insert(1, "size", pd.Categorical(rng.choice(SIZES, rows), SIZES))
        X["colour"] = pd.Categorical(rng.choice(COLOURS, rows), COLOURS)
        y += 3 * X.colour.isin(["blue", "amber"]) - 2 * (X["size"] == "medium")
    if gaps:
        for name in ("b", "colour") if labels else ("b",):
            X.loc[rng.random(rows) < 0.15, name] = np.nan
    return X, y.to_numpy()


def classes(y, count=2):
    return pd.qcut(y, count, labels=False)


def probes(model, X, gaps=False, most=150):
    """`X`, then rows on each threshold and one float64 step either side, then rows with missing values."""
    trees = read_model(model).bind(X)
    rng = np.random.default_rng(0)
    at = np.flatnonzero((trees.left >= 0) & (trees.level_set < 0) & (abs(trees.threshold) < 1e30))
    at = np.tile(rng.permutation(at)[:most], 6)
    names, parts = np.array(trees.table.names)[trees.column[at]], [X]
    base = X.iloc[rng.integers(len(X), size=len(at))].reset_index(drop=True)
    threshold = trees.threshold[at]
    for values in (np.nextafter(threshold, -np.inf), threshold, np.nextafter(threshold, np.inf)):
        parts.append(
            base.assign(**{name: np.where(names == name, values, base[name]) for name in set(names)})
        )
    if gaps:
        parts.append(X.mask(rng.random(X.shape) < 0.2))
    return pd.concat(parts, ignore_index=True)


def plain_leaves(trees):
    """The slow twin of the routing kernel."""
    cells = trees.table.routed(np.arange(len(trees.table.names))).T

    def leaf(row, node):
        while trees.left[node] >= 0:
            x = row[trees.column[node]]
            if np.isnan(x):
                node = trees.missing[node]
                continue
            levels = trees.level_set[node]
            left = x <= trees.threshold[node] if levels < 0 else trees.level_sets[levels][int(x)]
            node = trees.left[node] if left else trees.right[node]
        return trees.leaf_id[node]

    return np.array([[leaf(row, root) for root in trees.roots] for row in cells])


def assert_routes(model, rows, expected):
    """Both `apply` and the bound trees send `rows` to the library's own leaves."""
    forest = read_model(model)
    expected = np.reshape(expected, (rows.shape[0], -1))
    np.testing.assert_array_equal(forest.apply(rows), expected)
    np.testing.assert_array_equal(leaves(forest.bind(rows)), expected)


def reordered(X):
    """The same table with its columns and its categories in reverse."""
    flipped = {
        name: X[name].cat.reorder_categories(X[name].cat.categories[::-1]) for name in ("size", "colour")
    }
    return X.assign(**flipped).iloc[:, ::-1]


def with_unseen(X):
    X = X.assign(colour=X.colour.cat.add_categories("mauve"))
    X.loc[::7, "colour"] = "mauve"
    return X


def r_case(name):
    """The path of an R model, its rows and R's own leaves."""
    folder = DATA / "r-models"
    rows = pd.read_csv(folder / f"{name}.rows.csv", dtype=str)
    levels = {"colour": pd.CategoricalDtype(COLOURS), "size": pd.CategoricalDtype(SIZES, ordered=True)}
    rows = rows.apply(
        lambda column: column.astype(levels[column.name]) if column.name in levels else column.map(float)
    )
    return folder / f"{name}.rds", rows, pd.read_csv(folder / f"{name}.leaves.csv").to_numpy()


def version(module):
    return tuple(map(int, module.__version__.split(".")[:2]))
