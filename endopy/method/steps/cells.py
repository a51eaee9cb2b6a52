"""The rows laid out so that one popcount a word gives a rule's weight, its mean target and its spread.

Rows of like target and weight form a cell, which fills whole words, and each row stands for its cell's mean.
That is exact for classes. For a number it is a fine grouping by rank, which also tames wild values. Only pruning
reads these cells: every number that is reported comes from the target itself.
"""

from typing import NamedTuple

import numpy as np

from endopy._utils.arrays import bins_by_rank, offsets_of
from endopy.data.target import Target
from endopy.rules.rows import Layout, RowIndex

TARGET_BINS, WEIGHT_BINS = 48, 6


class Cells(NamedTuple):
    """`residuals` holds each row's target, centred and in units of its spread, and `weights` its weight.

    `sums` has a column a word: the weight w of each of its rows, w times the residual, and w times its square.
    """

    layout: Layout
    sums: np.ndarray
    residuals: np.ndarray
    weights: np.ndarray
    spread: float

    @classmethod
    def of(cls, target: Target) -> "Cells":
        y, weights = target.y, target.row_weights
        # Sums in this order do not depend on the order of the table's rows.
        if target.weights is None:
            order = np.argsort(y)
            cell = bins_by_rank(y, order, TARGET_BINS)
        else:
            used = np.flatnonzero(weights)
            order = used[np.lexsort((weights[used], y[used]))]
            cell = bins_by_rank(y, order, TARGET_BINS) * WEIGHT_BINS
            cell += bins_by_rank(weights, used[np.argsort(weights[used])], WEIGHT_BINS)
            order = order[np.argsort(cell[order].astype(np.uint16), kind="stable")]
        sizes = np.bincount(cell[order], minlength=cell.max() + 1)
        mass = np.bincount(cell[order], weights[order], len(sizes))
        mean = np.bincount(cell[order], (weights * (y - np.median(y)))[order], len(sizes)) / np.maximum(
            mass, 1e-300
        )
        mean -= mass @ mean / mass.sum()
        spread = float(np.sqrt(mass @ mean**2 / mass.sum())) or 1.0
        residual, weight = mean / spread, mass / np.maximum(sizes, 1)

        words = -(-sizes // 64)
        first = np.zeros(len(y), np.int64)
        first[order] = np.arange(len(order)) + np.repeat(
            (64 * offsets_of(words) - offsets_of(sizes))[:-1], sizes
        )
        occupied = np.zeros(64 * words.sum(), bool)
        occupied[first[order]] = True
        layout = Layout.of(first, weights > 0, occupied)
        sums = np.zeros((3, layout.everyone.shape[1]))
        sums[:, : words.sum()] = np.repeat(weight * residual ** np.arange(3)[:, None], words, axis=1)
        return cls(layout, sums, residual[cell], weight[cell] * (weights > 0), spread)

    def bitsets(self, index: RowIndex, n_tests: int) -> np.ndarray:
        """Each test's rows in this layout, and then all rows."""
        return index.on(self.layout).bitsets(self.layout.everyone, np.arange(n_tests))
