"""The random forest that is fitted when the user brings no model."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from endopy._utils.workers import Workers
from endopy.models.coding import Coding
from endopy.models.nodes import joined, link
from endopy.models.plain import PlainForest

_MAX_LEAVES = 32
_MAX_ROWS_A_TREE = 2000
_SCREENING_TREES = 300
_CELLS_WORTH_THREADS = 5000


@dataclass(frozen=True, eq=False)
class Ranks:
    """A table with each value replaced by its place among the distinct values of its column.

    Trees are grown on these, since scikit-learn takes numbers within 1e-7 for equal, which many shares are.
    """

    names: tuple[str, ...]
    cells: np.ndarray
    distinct: list[np.ndarray]
    codings: dict[int, Coding]

    @classmethod
    def of(cls, data: pd.DataFrame) -> "Ranks":
        cells = np.empty(data.shape, np.float32, order="F")
        distinct, codings = [], {}
        for at, (_, column) in enumerate(data.items()):
            places, values = pd.factorize(column.to_numpy(), sort=True)
            cells[:, at] = np.where(places < 0, np.nan, places)
            if values.dtype == object:
                codings[at] = Coding(tuple(values))
            distinct.append(np.arange(len(values)) if at in codings else values)
        return cls(tuple(data.columns), cells, distinct, codings)

    def thresholds(self, columns: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        """Cuts between places, in the columns' own units.

        Each lies a quarter of the way between two neighbours. Halfway is where a level's median can lie, and
        the rules would then hang on the last bit of the numbers.
        """
        starts = np.cumsum([0, *map(len, self.distinct)])
        values = np.concatenate(self.distinct).astype(float)
        between = np.flatnonzero((cuts >= 0) & np.isfinite(cuts))
        below = starts[columns[between]] + cuts[between].astype(int)
        thresholds = cuts.copy()
        thresholds[between] = 0.75 * values[below] + 0.25 * values[below + 1]
        return thresholds


@dataclass(frozen=True, eq=False)
class Grown:
    """Trees on some columns of a table."""

    trees: list[DecisionTreeRegressor]
    columns: np.ndarray

    def predict(self, cells: np.ndarray) -> np.ndarray:
        """The mean of the trees: the target, or the probability of class 1."""
        chosen = np.ascontiguousarray(cells[:, self.columns])
        return np.mean([tree.tree_.predict(chosen).ravel() for tree in self.trees], axis=0)


@dataclass(frozen=True)
class Recipe:
    """How to fit a forest.

    Attributes
    ----------
    select
        From a table with over twice as many columns, a first forest picks this many for the second; 0 never.
    always
        The columns that stay in any case.
    """

    classify: bool
    select: int
    seed: int
    n_jobs: int | None
    always: Collection[int] = ()

    def selects(self, n_columns: int) -> bool:
        return 0 < 2 * self.select < n_columns

    def scaled(self, y: np.ndarray) -> np.ndarray:
        """`y` as `grow` takes it. scikit-learn would not split a target of tiny variance."""
        return y.astype(float) if self.classify else (y - y.mean()) / y.std()

    def grow(self, cells: np.ndarray, y: np.ndarray, n_trees: int) -> Grown:
        columns = np.arange(cells.shape[1])
        if self.selects(len(columns)):
            screening = self._trees(cells, y, min(n_trees, _SCREENING_TREES), stage=0)
            importance = sum(tree.tree_.compute_feature_importances(normalize=False) for tree in screening)
            best = np.argsort(np.negative(importance), kind="stable")[: self.select]
            columns = np.union1d(best, np.array(list(self.always), int))
        return Grown(self._trees(cells[:, columns], y, n_trees, stage=1), columns)

    def _trees(self, cells: np.ndarray, y: np.ndarray, count: int, stage: int) -> list[DecisionTreeRegressor]:
        """Bagged trees. On a 0/1 target, squared error is Gini impurity.

        On a small table, scikit-learn's own forests spend four fifths of their time on checks.
        """
        n_rows, n_columns = cells.shape
        cells, has_gaps = np.asfortranarray(cells), bool(np.isnan(cells).any())
        drawn = min(n_rows, _MAX_ROWS_A_TREE)
        tried = min(n_columns, math.isqrt(n_columns) * (1 if self.classify else 3))
        # Longer branches add noise to the rules, and pruning them is most of a regression's time.
        depth = 6 if self.classify else 5

        def grow_tree(number: int) -> DecisionTreeRegressor:
            rng = np.random.default_rng([self.seed, stage, number])
            weights = np.bincount(rng.integers(n_rows, size=drawn), minlength=n_rows).astype(float)
            tree = DecisionTreeRegressor(
                max_features=tried,
                max_leaf_nodes=_MAX_LEAVES,
                max_depth=depth,
                min_samples_leaf=1 if self.classify else min(5, max(1, n_rows // 20)),
                random_state=np.random.RandomState(rng.bit_generator),
            )
            with config_context(skip_parameter_validation=True):
                # The check is also what has scikit-learn look for missing values.
                return tree.fit(cells, y, weights, check_input=has_gaps)

        workers = Workers(self.n_jobs if drawn * tried > _CELLS_WORTH_THREADS else 1)
        return list(workers.map(grow_tree, [(number,) for number in range(count)], "Growing trees"))


def fit_forest(recipe: Recipe, ranks: Ranks, y: np.ndarray, n_trees: int) -> PlainForest:
    """A forest on all rows, with its splits in the table's names, units and labels."""
    grown = recipe.grow(ranks.cells, recipe.scaled(y), n_trees)
    trees = [tree.tree_ for tree in grown.trees]
    left = joined([tree.children_left for tree in trees], np.int32)
    right = joined([tree.children_right for tree in trees], np.int32)
    missing = np.where(joined([tree.missing_go_to_left for tree in trees], bool), left, right)
    columns = joined([grown.columns[np.maximum(tree.feature, 0)] for tree in trees], np.int32)
    thresholds = ranks.thresholds(columns, joined([tree.threshold for tree in trees], np.float64))
    return PlainForest(
        name="RandomForest",
        types=("rf",),
        task="classification" if recipe.classify else "regression",
        nodes=link([tree.node_count for tree in trees], left, right, missing, columns, thresholds),
        columns=ranks.names,
        n_columns=len(ranks.names),
        codings=ranks.codings,
    )
