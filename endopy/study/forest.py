"""The random forest that is fitted when the user brings no model."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from endopy._utils.workers import Workers
from endopy.models.nodes import link
from endopy.models.plain import PlainForest
from endopy.models.scoring import Scoring
from endopy.study.bins import Bins
from endopy.study.growing import Shape, Splits, grow
from endopy.study.outcome import Outcome

# All tuned, for the score on the public studies and tables against the time.
_DEPTH = 7
_SCREENING_TREES = 300
_SCREENING_DEPTH = 4
_TREES_AT_ONCE = 50


@dataclass(frozen=True, eq=False)
class Grown:
    """Trees, and the columns that they could choose from."""

    splits: Splits
    columns: np.ndarray


@dataclass(frozen=True)
class Recipe:
    """How to fit a forest.

    Attributes
    ----------
    select
        From over twice as many columns, a first forest picks this many for the second; 0 never.
    always
        The columns that stay in any case.
    leaf
        The fewest rows in a leaf. By default 1 for classes and up to 5 for numbers, as in R's randomForest.
    bag
        The most rows that a tree draws.
    """

    outcome: Outcome
    trees: int
    select: int
    seed: int
    always: Collection[int] = ()
    leaf: int | None = None
    bag: int = 2000

    def selects(self, n_columns: int) -> bool:
        return 0 < 2 * self.select < n_columns

    def grow(
        self, bins: Bins, y: np.ndarray, rows: np.ndarray, columns: np.ndarray, workers: Workers
    ) -> Grown:
        """A forest on some of the rows and columns."""
        columns = bins.by_name(columns)
        if self.selects(len(columns)):
            first = self._trees(bins, y, rows, columns, workers, screening=True)
            gains = np.bincount(first.column.ravel(), first.gain.ravel(), len(bins.cells))[columns]
            best = columns[np.argsort(-gains, kind="stable")[: self.select]]
            columns = bins.by_name(np.union1d(best, np.array(list(self.always), int)))
        return Grown(self._trees(bins, y, rows, columns, workers), columns)

    def _trees(
        self,
        bins: Bins,
        y: np.ndarray,
        rows: np.ndarray,
        columns: np.ndarray,
        workers: Workers,
        screening: bool = False,
    ) -> Splits:
        count = min(2 * self.trees, _SCREENING_TREES) if screening else self.trees
        tried = math.isqrt(len(columns)) * (1 if self.outcome.classify else 3)
        leaf = self.leaf or (1 if self.outcome.classify else min(5, max(1, len(rows) // 20)))
        shape = Shape(min(tried, len(columns)), _SCREENING_DEPTH if screening else _DEPTH, leaf)
        centre, spread = y[rows].mean(), y[rows].std() or 1.0
        scaled = (y - centre) / spread

        def batch(start: int) -> Splits:
            rng = np.random.default_rng([self.seed, screening, start])
            bags = rng.choice(rows, (min(_TREES_AT_ONCE, count - start), min(len(rows), self.bag)))
            return grow(bins.cells, scaled, bags, columns, shape, int(rng.integers(2**63)))

        batches = workers.map(batch, [(at,) for at in range(0, count, _TREES_AT_ONCE)], "Growing trees")
        splits = Splits(*map(np.concatenate, zip(*batches, strict=True)))
        return splits._replace(mean=centre + spread * splits.mean)

    def fit(self, bins: Bins, y: np.ndarray, columns: np.ndarray, workers: Workers) -> PlainForest:
        """A forest on all rows, with its splits in the table's names, units and labels."""
        grown = self.grow(bins, y, np.arange(len(y)), columns, workers)
        sizes = np.where(grown.splits.left.any(axis=1), grown.splits.left.max(axis=1) + 2, 1)
        exists = np.arange(grown.splits.left.shape[1]) < sizes[:, None]
        nodes = Splits(*(each[exists] for each in grown.splits))
        left = np.where(nodes.left > 0, nodes.left, -1)
        column = np.where(left > 0, nodes.column, grown.columns[0])
        thresholds = bins.thresholds(column, nodes.last_bin)
        places = pd.Index(grown.columns).get_indexer(pd.Index(column))
        values = self.outcome.outputs(nodes.mean)
        return PlainForest(
            name="RandomForest",
            types=("rf",),
            task=self.outcome.task,
            family=self.outcome.family,
            classes=self.outcome.classes,
            nodes=link(sizes, left, left + 1, left + 1 - nodes.missing_left, places, thresholds),
            columns=tuple(bins.data.columns[grown.columns]),
            n_columns=len(grown.columns),
            codings={place: bins.codings[at] for place, at in enumerate(grown.columns) if at in bins.codings},
            scoring=Scoring(values / self.trees, np.zeros(values.shape[1])),
        )
