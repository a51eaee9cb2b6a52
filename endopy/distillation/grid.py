"""The tests that a rule may hold: each column cut into bins, and sets of those bins."""

from collections.abc import Iterable
from functools import reduce
from operator import and_
from typing import NamedTuple

import numpy as np

from endopy._utils.decimals import shortest_between

MOST_BINS = 128
"""Bins of one column, so that a cut is placed within 1% of the rows."""

MISSING = MOST_BINS
"""The code of a missing value."""

# Cuts that lie close hold nearly the same rows, and the choice among them is chance. So each column has a few
# favoured cuts, evenly spaced in the log-odds of the rows below, and lesser ones halfway between. Tuned.
_FAVOURED_SPACING = 0.8
_FAVOURED_EACH_SIDE = 4

_FEWEST_ROWS = 3
"""Levels with fewer rows share one bin, so that no rule lists the values of a column of IDs."""


class Test(NamedTuple):
    """The rows whose code in the grid's column `column` is a set bit of `bins`."""

    column: int
    bins: int

    @property
    def known(self) -> int:
        """The bins of values that are not missing."""
        return self.bins & ~(1 << MISSING)

    @property
    def cut(self) -> int:
        """On a numeric column, the last bin below the cut."""
        low = self.known if self.bins & 1 else (self.known & -self.known) - 1
        return low.bit_length() - 1 if self.known else MISSING


Rule = frozenset[Test]


class Grid:
    """Rows as bin numbers.

    Attributes
    ----------
    values, codes
        Columns by rows, and rows by columns.
    cuts
        For a numeric column: bin i holds the values up to `cuts[i]` that no earlier bin does.
    levels
        For a categorical column: the bin of each of the table's levels, commonest first.
    sizes, gaps, categorical
        Each column's number of bins, whether it has missing values, and whether it has levels.
    fineness
        For each column and cut: 0 for a favoured cut, 1 for a lesser one, and else 2.
    """

    def __init__(self, values: np.ndarray, n_levels: dict[int, int], real: int) -> None:
        """Bin `values` by its first `real` rows. `n_levels` names the categorical columns."""
        self.values, self.codes = values, np.empty(values.shape[::-1], np.uint8)
        self.cuts: dict[int, np.ndarray] = {}
        self.levels: dict[int, np.ndarray] = {}
        self.sizes, self.fineness = np.empty(len(values), np.int64), np.zeros((len(values), MISSING + 1))
        self.categorical = np.isin(np.arange(len(values)), list(n_levels))
        blank = np.isnan(values)
        for j, column in enumerate(values):
            present = column[:real][~blank[j, :real]]
            if j in n_levels:
                counts = np.bincount(present.astype(int), minlength=max(n_levels[j], 1))
                common = np.count_nonzero(counts >= _FEWEST_ROWS)
                self.sizes[j] = np.clip(common + (counts[counts < _FEWEST_ROWS].any()), 1, MOST_BINS)
                self.levels[j] = np.argsort(np.argsort(-counts, kind="stable")).clip(max=self.sizes[j] - 1)
                self.codes[:, j] = self.levels[j][np.nan_to_num(column).astype(int)]
            else:
                cuts = self.cuts[j] = _round_cuts(present)
                self.sizes[j], self.codes[:, j] = len(cuts) + 1, np.searchsorted(cuts, column)
                self.fineness[j, : len(cuts)] = _fineness(cuts, present)
        self.codes[blank.T], self.gaps = MISSING, blank.any(axis=1)
        self._passing: dict[Test, np.ndarray] = {}

    def holds(self, rule: Iterable[Test]) -> np.ndarray:
        """Which rows pass all these tests."""
        rows = np.ones(len(self.codes), bool)
        for test in rule:
            if test not in self._passing:
                self._passing[test] = flags(test)[self.codes[:, test.column]]
            rows &= self._passing[test]
        return rows

    def opposite(self, test: Test) -> Test:
        every = (1 << int(self.sizes[test.column])) - 1 | int(self.gaps[test.column]) << MISSING
        return Test(test.column, test.bins ^ every)

    def halves(self, column: int) -> Test:
        """The first bins of a column, which hold about half of the rows."""
        below = np.bincount(self.codes[:, column], minlength=MISSING)[: self.sizes[column]].cumsum()
        return Test(column, (2 << int(np.abs(below - below[-1] / 2).argmin())) - 1)

    def extended(self, rule: Rule, test: Test) -> Rule:
        """`rule` and `test`, with one set of levels or at most two bounds on a column."""
        bins = reduce(and_, (other.bins for other in rule if other.column == test.column), test.bins)
        both = Test(test.column, bins)
        rest = [other for other in rule if other.column != test.column]
        if self.categorical[test.column] or not both.known:
            return frozenset([*rest, both])
        every, gaps = (1 << int(self.sizes[test.column])) - 1, bins - both.known
        bounds = {(1 << both.known.bit_length()) - 1, every & -(both.known & -both.known)} - {every}
        return frozenset([*rest, *(Test(test.column, bound | gaps) for bound in bounds or [every])])

    def move_cut(self, column: int, cut: int, threshold: float) -> None:
        """Put a cut at `threshold`, which lies between its neighbours."""
        self.cuts[column][cut] = threshold
        known = ~np.isnan(self.values[column])
        self.codes[known, column] = np.searchsorted(self.cuts[column], self.values[column, known])
        self._passing.clear()


def flags(test: Test) -> np.ndarray:
    """For each code, whether it passes."""
    octets = np.frombuffer(test.bins.to_bytes(MISSING // 8 + 1, "little"), np.uint8)
    return np.unpackbits(octets, count=MISSING + 1, bitorder="little").view(bool)


def _round_cuts(values: np.ndarray) -> np.ndarray:
    """A cut in each gap between `values` or, if those are too many, the roundest number between two quantiles."""
    values = values[np.isfinite(values)]
    marks = np.unique(values)
    if len(marks) > MOST_BINS:
        marks = np.unique(np.quantile(values, np.linspace(0, 1, MOST_BINS), method="nearest"))
    return np.array(list(map(shortest_between, marks[:-1].tolist(), marks[1:].tolist())))


def _fineness(cuts: np.ndarray, values: np.ndarray) -> np.ndarray:
    below = np.searchsorted(np.sort(values), cuts, "right")
    log_odds, fineness = np.log(below / (len(values) - below)), np.full(len(cuts), 2)
    for tier in (1, 0) if len(cuts) else ():
        steps = _FAVOURED_EACH_SIDE << tier
        aims = np.arange(-steps, steps + 1) * _FAVOURED_SPACING / 2**tier
        fineness[np.abs(log_odds[:, None] - aims).argmin(axis=0)] = tier
    return fineness
