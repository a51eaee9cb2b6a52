"""Kernels that grow bagged regression trees on binned columns, and predict with them.

Repeated cross-validation grows thousands of small trees. scikit-learn sorts each column anew in each node and
checks each tree's input, which takes ten to thirty times as long.
"""

from typing import NamedTuple

import numpy as np

from endopy._utils.jit import bare_kernel, inline
from endopy.rules.bits import lowest_bit
from endopy.study.bins import MISSING

_SMALLEST_GAIN = 1e-9  # Of a target with a variance near 1. Less is rounding.
_MULTIPLIER, _INCREMENT = (
    np.uint64(6364136223846793005),
    np.uint64(1442695040888963407),
)  # Knuth's MMIX generator.
_KNOWN_BINS = (1 << MISSING) - 1


class Splits(NamedTuple):
    """Trees by nodes. A node's children are `left` and `left + 1`; a leaf's `left` is 0.

    Rows in the bins up to `last_bin` go left. `gain` is the fall in the sum of squares.
    """

    left: np.ndarray
    column: np.ndarray
    last_bin: np.ndarray
    missing_left: np.ndarray
    mean: np.ndarray
    gain: np.ndarray


class Shape(NamedTuple):
    """The columns that a node tries, the most tests on a branch, and the fewest rows in a leaf."""

    tried: int
    depth: int
    leaf: int


def grow(
    cells: np.ndarray, y: np.ndarray, bags: np.ndarray, columns: np.ndarray, shape: Shape, seed: int
) -> Splits:
    """A tree for each of `bags`, which lists its rows. On a 0/1 target, squared error is Gini impurity."""
    size = len(bags), min(2 ** (shape.depth + 1), 2 * bags.shape[1])
    splits = Splits(*np.zeros((4, *size), np.int32), *np.zeros((2, *size)))
    spans, histogram = np.zeros((size[1], 3), np.int64), np.zeros((MISSING + 1, 2))
    bags, columns = bags.astype(np.uint32), columns.astype(np.int64)
    _grow(cells, y.astype(float), bags, columns, *shape, np.uint64(seed), spans, histogram, *splits)
    return splits


def predict(cells: np.ndarray, rows: np.ndarray, splits: Splits) -> np.ndarray:
    """The mean of the trees."""
    sums = np.zeros(len(rows))
    _add_leaves(cells, rows.astype(np.int64), *splits[:5], sums)
    return sums / len(splits.left)


@bare_kernel
def _grow(  # type: ignore[no-untyped-def]
    cells, y, bags, columns, tried, depth, leaf, state, spans, histogram,
    left, column, last_bin, missing_left, mean, gain,
) -> None:  # fmt: skip
    for tree in range(len(bags)):
        rows = bags[tree]
        spans[0, 0], spans[0, 1], spans[0, 2] = 0, len(rows), 0
        node, n_nodes = -1, 1
        while node + 1 < n_nodes:
            node += 1
            start, stop, level = spans[node, 0], spans[node, 1], spans[node, 2]
            total, varies = 0.0, False
            for at in range(start, stop):
                total += y[rows[at]]
                varies |= y[rows[at]] != y[rows[start]]
            mean[tree, node] = total / (stop - start)
            if level == depth or stop - start < 2 * leaf or not varies:
                continue
            for draw in range(tried):
                state = state * _MULTIPLIER + _INCREMENT
                other = draw + np.int64(state >> np.uint64(33)) % (len(columns) - draw)
                columns[draw], columns[other] = columns[other], columns[draw]
                bins, filled = cells[columns[draw]], 0
                for at in range(start, stop):
                    cell = bins[rows[at]]
                    histogram[cell, 0] += 1.0
                    histogram[cell, 1] += y[rows[at]]
                    filled |= 1 << cell
                best, cut, gaps_left = _best_cut(
                    histogram, filled & _KNOWN_BINS, stop - start, mean[tree, node], leaf
                )
                if best > gain[tree, node] + _SMALLEST_GAIN:
                    gain[tree, node], column[tree, node] = best, columns[draw]
                    last_bin[tree, node], missing_left[tree, node] = cut, gaps_left
            if gain[tree, node] == 0:
                continue
            middle = start
            for at in range(start, stop):
                cell = cells[column[tree, node], rows[at]]
                if cell <= last_bin[tree, node] or (cell == MISSING and missing_left[tree, node] == 1):
                    rows[at], rows[middle] = rows[middle], rows[at]
                    middle += 1
            left[tree, node] = n_nodes
            spans[n_nodes, 0], spans[n_nodes, 1], spans[n_nodes, 2] = start, middle, level + 1
            spans[n_nodes + 1, 0], spans[n_nodes + 1, 1], spans[n_nodes + 1, 2] = middle, stop, level + 1
            n_nodes += 2


@inline
def _best_cut(
    histogram: np.ndarray, filled: int, size: int, mean: float, leaf: int
) -> tuple[float, int, bool]:
    """The gain, the last bin on the left, and the side of missing values. It empties `histogram`.

    `filled` has a bit for each bin of known values that holds a row.
    The cut lies halfway between the node's nearest values. If it has no missing value, those take the larger side.
    """
    gaps, gap_excess = histogram[MISSING, 0], histogram[MISSING, 1] - histogram[MISSING, 0] * mean
    best, cut, gaps_left = 0.0, MISSING - 1, False
    if leaf <= gaps <= size - leaf:
        best = gap_excess * gap_excess * size / (gaps * (size - gaps))
    count, excess, previous = 0.0, 0.0, 0
    while filled:
        here, filled = lowest_bit(filled), filled & (filled - 1)
        for side in range(0 if count == 0 else 2 if gaps > 0 else 1):
            n, off = count + side * gaps, excess + side * gap_excess
            if leaf <= n <= size - leaf and off * off * size > best * n * (size - n):
                best, cut = off * off * size / (n * (size - n)), (previous + here - 1) // 2
                gaps_left = side == 1 if gaps > 0 else 2 * n > size
        count += histogram[here, 0]
        excess += histogram[here, 1] - histogram[here, 0] * mean
        histogram[here, 0], histogram[here, 1], previous = 0.0, 0.0, here
    histogram[MISSING, 0], histogram[MISSING, 1] = 0.0, 0.0
    return best, cut, gaps_left


@bare_kernel
def _add_leaves(cells, rows, left, column, last_bin, missing_left, mean, sums) -> None:  # type: ignore[no-untyped-def]
    for tree in range(len(left)):
        for at in range(len(rows)):
            node = 0
            while left[tree, node] > 0:
                cell = cells[column[tree, node], rows[at]]
                stays = (cell <= last_bin[tree, node]) | ((cell == MISSING) & (missing_left[tree, node] == 1))
                node = left[tree, node] + 1 - stays
            sums[at] += mean[tree, node]
