"""The rows that rules are measured on, laid out for the kernels."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from endopy._utils.arrays import offsets_of
from endopy._utils.workers import Workers
from endopy.rules.chunks import Bitsets
from endopy.rules.rows import Layout, RowIndex
from endopy.rules.ruleset import Rules

T = TypeVar("T")

_WORDS_A_TASK = 1 << 29


class Sample:
    """All rows, or a resample that holds row r `copies[r]` times.

    Bits follow the falling order of the target, so no sum depends on the order of the table's rows. With
    classes, the positive rows fill the first `split` words. In regression, `values` holds each bit's target
    less `centre`, and `bins` the middle of each word's values and the square of their distance from it.
    """

    def __init__(
        self,
        index: RowIndex,
        y: np.ndarray,
        regression: bool,
        copies: np.ndarray | None = None,
        workers: Workers | None = None,
    ) -> None:
        self.regression, self.workers = regression, workers or Workers()
        self.copies = np.ones(len(y), np.int64) if copies is None else copies.astype(np.int64)
        order = np.argsort(-y, kind="stable")
        drawn = np.repeat(y[order], self.copies[order])
        self.rows = len(drawn)
        self.centre = drawn[self.rows // 2] if regression else 0.0
        drawn = drawn - self.centre
        self.mean, self.variance = float(drawn.mean()), float(drawn.var())

        positives = 0 if regression else int(drawn.sum())
        gap = -positives % 64
        self.split = (positives + gap) // 64
        first = np.empty(len(y), np.int64)
        first[order] = offsets_of(self.copies[order])[:-1]
        first[first >= positives] += gap
        occupied = np.ones(self.rows + gap, bool)
        occupied[positives : positives + gap] = False
        self.bitsets = Bitsets(index, Layout.of(first, self.copies, occupied))

        self.values, self.bins = np.empty(0), np.empty((2, 0))
        if regression:
            self.values = np.pad(drawn, (0, 64 * self.bitsets.words - self.rows), "edge")
            top, bottom = self.values[::64], self.values[63::64]
            middle = (top + bottom) / 2
            self.bins = np.array([middle, ((top - bottom) / 2 + 1e-6 * abs(middle)) ** 2])

    def map(
        self, function: Callable[[np.ndarray, np.ndarray, Rules], T], rules: Rules, cost: float, label: str
    ) -> list[T]:
        """Call `function(bits, local, part)` on runs of rules. A rule costs about `cost` passes over a bitset."""

        def run(start: int, stop: int) -> T:
            part = rules.between(start, stop)
            return function(*self.bitsets.of(part), part)

        most_rules = max(64, int(_WORDS_A_TASK / (cost * (self.bitsets.words + 24))))
        return list(self.workers.map(run, self.bitsets.chunks(rules, most_rules), label))
