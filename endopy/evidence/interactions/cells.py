"""The tests that split a pair's rows into four cells: their rows, and their text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from endopy._utils.arrays import positions_by_value
from endopy._utils.decimals import shortest_between
from endopy._utils.jit import bare_kernel
from endopy.evidence.sample import AMONG, Atom
from endopy.evidence.source import read_feature
from endopy.rules.ruleset import GT, LE, RuleSet, Tests
from endopy.rules.text import describe_tests

PASSES, MISSING = 1, 4
_BLOCK_CELLS = 1 << 25


class Cut(NamedTuple):
    """A test of one column: `value > threshold`, or its level is among `levels`. `flip` turns it round."""

    column: int
    threshold: float = 0.0
    levels: tuple[int, ...] | None = None
    flip: bool = False

    @classmethod
    def of(cls, branches: RuleSet, column: int, values: np.ndarray, atom: Atom) -> "Cut":
        """An atom of the feature in this column, whose distinct values are `values`."""
        _, kind, at, flip = atom
        if column not in branches.factors:
            return cls(column, shortest_between(float(values[at]), float(values[at + 1])), flip=flip)
        if kind == AMONG:
            return cls(column, levels=tuple(int(v) for code, v in enumerate(values) if at >> code & 1))
        if len(values) == 2:
            at, flip = int(not flip), False
        return cls(column, levels=(int(values[at]),), flip=flip)

    def opposite(self) -> "Cut":
        return self._replace(flip=not self.flip)

    def holds(self, values: np.ndarray) -> np.ndarray:
        """Which of the feature's values pass, as far as they are known."""
        if self.levels is None:
            return values <= self.threshold if self.flip else values > self.threshold
        inside = values == self.levels[0] if len(self.levels) == 1 else np.isin(values, self.levels)
        return inside != self.flip


class Cells(NamedTuple):
    """The tests of a pair's `x` and `y`, among the rows that pass `context`."""

    x: Cut
    y: Cut
    context: Cut | None


def describe(branches: RuleSet, cuts: Sequence[Cut]) -> list[str]:
    """Each test's text."""
    numeric = [i for i, cut in enumerate(cuts) if cut.levels is None]
    others = [i for i, cut in enumerate(cuts) if cut.levels is not None]
    columns, thresholds, flips = (np.array([cuts[i][field] for i in numeric]) for field in (0, 1, 3))
    # A zero is a measurement even where the model routes it as missing.
    zero_passes = ((thresholds >= 0) == flips) & (branches.table.stand_in == 0)
    factors = [branches.factors[cuts[i].column] for i in others]
    allowed = np.zeros((len(others), max((len(factor.levels) for factor in factors), default=0)), bool)
    for row, i, factor in zip(allowed, others, factors, strict=True):
        known = ~np.isnan([level.high for level in factor.levels])
        row[: len(known)] = cuts[i].holds(np.arange(len(known))) & known
    tests = Tests.join(
        Tests.numeric(columns, np.where(flips, LE, GT), thresholds, zero_passes),
        Tests.of_levels(np.array([cuts[i].column for i in others]), allowed),
    )
    texts = describe_tests(replace(branches, tests=tests), np.arange(len(cuts)))
    return texts[np.argsort(numeric + others)].tolist()


def outcomes(branches: RuleSet, cuts: Sequence[Cut]) -> np.ndarray:
    """0, `PASSES` or `MISSING`, for tests by rows."""
    result = np.empty((len(cuts), branches.table.n_rows), np.uint8)
    for column, which in positions_by_value(np.array([cut.column for cut in cuts])):
        values = read_feature(branches, column)
        missing = np.flatnonzero(np.isnan(values))
        for i in which.tolist():
            result[i] = cuts[i].holds(values)
            result[i, missing] = MISSING
    return result


def tabulate(
    branches: RuleSet, y: np.ndarray, cuts: list[Cut], triples: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The count and mean of `y` in four cells, for each triple of a first test, a second and a context.

    A triple holds positions in `cuts`. The context -1 is all rows.
    """
    sums, step = np.zeros((len(triples), 8 * MISSING + 1, 2)), _BLOCK_CELLS // len(cuts)
    for start in range(0, len(y), step):
        table = replace(branches.table, cells=branches.table.cells[start : start + step])
        states = np.vstack([outcomes(replace(branches, table=table), cuts), np.ones(table.n_rows, np.uint8)])
        _tabulate(states, triples, y[start : start + step], sums)
    counts, totals = sums[:, 4:8, 0], sums[:, 4:8, 1]
    return counts.astype(np.int64), totals / np.where(counts, counts, np.nan)


@bare_kernel
def _tabulate(states: np.ndarray, triples: np.ndarray, y: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(triples)):
        first, second, context = states[triples[i, 0]], states[triples[i, 1]], states[triples[i, 2]]
        for row in range(len(y)):
            # Rows outside the context land below cell 4, and those with a missing value beyond cell 7.
            cell = np.uint8(2 * first[row] + (second[row] & 1) + 2 * (second[row] & 4) + 4 * context[row])
            sums[i, cell, 0] += 1.0
            sums[i, cell, 1] += y[row]
