"""The best test to add to a rule, on each column, from one histogram of the rule's rows.

The kernels are small and index whole arrays, with no views: every first run waits while they are compiled.
"""

from typing import NamedTuple

import numpy as np

from endopy._utils.jit import bare_kernel
from endopy.distillation.grid import MISSING, Grid, Test


class Found(NamedTuple):
    """A test, and the fall in the sum of squares that it gives."""

    test: Test
    gain: float


class Scan:
    """Finds the tests that are worth most among some rows.

    A row's `channels` are its weight, and that times its residual for each of the `outputs`, and times each
    vector of an orthonormal basis of the other rules. A test is worth its gain, less
    `prices[column, last bin below the cut]`, or less `level_price` for each further level on its shorter side.
    The other rules must leave more than the weight `fewest` of it unexplained. Levels are tried in the order
    of their mean residual, for each output in turn.
    """

    def __init__(
        self,
        grid: Grid,
        channels: np.ndarray,
        outputs: int,
        prices: np.ndarray,
        level_price: float,
        fewest: float,
    ) -> None:
        self._grid, self._channels, self._outputs = grid, channels, outputs
        self._terms = prices, level_price, fewest
        # One search for each numeric column, and one for each categorical column and output.
        searches = np.where(grid.categorical, outputs, 1)
        self._columns, self._levelled = (
            np.repeat(each, searches) for each in (np.arange(len(searches)), grid.categorical)
        )
        self._by_mean = np.flatnonzero(self._levelled)
        self._order = np.tile(np.arange(MISSING), (len(self._columns), 1))
        self._sums = np.empty((len(searches), MISSING + 1, channels.shape[1]))
        self._work = np.empty((2, channels.shape[1]))

    def best(self, rows: np.ndarray, most: int) -> list[Found]:
        """The best test of each of the `most` leading columns."""
        grid, sums, order, columns = self._grid, self._sums, self._order, self._columns
        _add_up(grid.codes, rows, self._channels, grid.sizes, sums)
        if len(self._by_mean):
            _sort_by_mean(sums, grid.sizes, columns, self._by_mean, self._outputs, order)
        scores, cuts = np.full((2, len(columns)), -np.inf), np.empty((2, len(columns)), np.int64)
        searches = columns, self._levelled, order
        _best_cuts(sums, grid.sizes, *searches, self._outputs, *self._terms, self._work, scores, cuts)
        found: dict[int, Found] = {}
        for search in np.argsort(-scores[0], kind="stable").tolist():
            if len(found) == most or scores[0, search] == -np.inf:
                break
            if (column := int(columns[search])) not in found:
                found[column] = Found(self._test(search, *cuts[:, search].tolist()), scores[1, search])
        return list(found.values())

    def _test(self, search: int, last: int, side: int) -> Test:
        """A level that no row has here stands above the cut."""
        column = int(self._columns[search])
        every, own = (1 << int(self._grid.sizes[column])) - 1, self._sums[column, :, 0]
        if self._levelled[search]:
            below = sum(1 << code for code in self._order[search, : last + 1].tolist() if own[code] > 0)
        else:
            below = (2 << last) - 1 if own[last + 1 : every.bit_length()].any() else every
        return Test(column, (every - below if side >> 1 else below) | (side & 1) << MISSING)


@bare_kernel
def _add_up(
    codes: np.ndarray, rows: np.ndarray, channels: np.ndarray, sizes: np.ndarray, sums: np.ndarray
) -> None:
    """`sums[column, bin]` become the sums of the `channels` over these `rows`."""
    for j in range(len(sizes)):
        for code in range(-1, sizes[j]):  # The last bin is that of missing values.
            for c in range(channels.shape[1]):
                sums[j, code, c] = 0.0
    for i in range(len(rows)):
        row = rows[i]
        for j in range(len(sizes)):
            cell = codes[row, j]
            for c in range(channels.shape[1]):
                sums[j, cell, c] += channels[row, c]


@bare_kernel
def _sort_by_mean(
    sums: np.ndarray,
    sizes: np.ndarray,
    columns: np.ndarray,
    searches: np.ndarray,
    outputs: int,
    order: np.ndarray,
) -> None:
    """An insertion sort of each search's bins, with the empty ones last."""
    for i in range(len(searches)):
        search, output = searches[i], 1 + i % outputs
        j, held, empty = columns[search], 0, sizes[columns[search]]
        for code in range(sizes[j]):
            if not sums[j, code, 0] > 0:
                empty -= 1
                order[search, empty] = code
                continue
            place, mean = held, sums[j, code, output] / sums[j, code, 0]
            while place:
                before = order[search, place - 1]
                if sums[j, before, output] / sums[j, before, 0] <= mean:
                    break
                order[search, place] = before
                place -= 1
            order[search, place] = code
            held += 1


@bare_kernel
def _best_cuts(
    sums: np.ndarray,
    sizes: np.ndarray,
    columns: np.ndarray,
    levelled: np.ndarray,
    order: np.ndarray,
    outputs: int,
    prices: np.ndarray,
    level_price: float,
    fewest: float,
    work: np.ndarray,
    scores: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """For each search, `scores` get the worth and the gain of its best test, and `cuts` its last place in `order`
    below the cut and its side: 2 for above, plus 1 if it takes the missing values.

    `work` holds the sums below the cut, and those of all known values.
    """
    width = sums.shape[2]
    for search in range(len(columns)):
        j, held, seen = columns[search], 0, 0
        for c in range(width):
            work[0, c] = work[1, c] = 0.0
        for code in range(sizes[j]):
            held += sums[j, code, 0] > 0
            for c in range(width):
                work[1, c] += sums[j, code, c]
        gaps = sums[j, MISSING, 0] > 0
        for place in range(sizes[j]):
            code = order[search, place]
            if not sums[j, code, 0] > 0:
                continue
            for c in range(width):
                work[0, c] += sums[j, code, c]
            seen += 1
            further = (seen if 2 * seen < held else held - seen) - 1
            price = level_price * further * (further > 0) if levelled[search] else prices[j, code]
            for side in range(0, 4, 2 - gaps):
                # With all known values below, the only tests left are "known" (0) and "missing" (3).
                if seen == held and not (gaps and side % 3 == 0):
                    continue
                pull, unexplained, above = 0.0, 0.0, side >> 1
                for c in range(width):
                    total = (
                        above * work[1, c] + (1 - 2 * above) * work[0, c] + (side & 1) * sums[j, MISSING, c]
                    )
                    if c > outputs:
                        unexplained -= total * total
                    elif c:
                        pull += total * total
                    else:
                        unexplained = total
                if unexplained > fewest and pull / unexplained - price > scores[0, search]:
                    scores[0, search], scores[1, search] = pull / unexplained - price, pull / unexplained
                    cuts[0, search], cuts[1, search] = place, side
