"""A node's examples and queries, binned so that one histogram weighs every candidate literal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from endopy.data.table import Table
from endopy.neural.trepan.tree import is_boolean
from endopy.rules.literal import Literal

EQUALS, AT_MOST, ABOVE = range(3)


@dataclass(frozen=True)
class Pool:
    """Rows with the oracle's classes and their weights. The first `n_examples` are training rows."""

    table: Table
    labels: np.ndarray
    weights: np.ndarray
    n_examples: int
    n_classes: int

    def thresholds(self) -> dict[int, np.ndarray]:
        """By real column, the midpoints between neighbouring examples that are not all of one class."""
        real = [column for column in range(len(self.table.names)) if column not in self.table.levels]
        if not real or not self.n_examples:
            return {column: np.empty(0) for column in real}
        block = self.table.cells.T[real, : self.n_examples]
        order = block.argsort(axis=1)
        values, labels = np.take_along_axis(block, order, 1).ravel(), self.labels[order].ravel()
        first = np.append(True, values[1:] != values[:-1])
        first[:: self.n_examples] = True
        starts = first.nonzero()[0]
        least, most = np.minimum.reduceat(labels, starts), np.maximum.reduceat(labels, starts)
        mixed = np.minimum(least[1:], least[:-1]) != np.maximum(most[1:], most[:-1])
        above = starts[1:][mixed]
        above = above[(above % self.n_examples > 0) & ~np.isnan(values[above])]
        middle = values[above - 1] / 2 + values[above] / 2
        middle = np.where(middle < values[above], middle, values[above - 1])
        ends = above.searchsorted(np.arange(len(real) + 1) * self.n_examples)
        return {column: middle[ends[i] : ends[i + 1]] for i, column in enumerate(real)}


class Candidates:
    """The literals that a pool offers, numbered from 0. Each is true on one run of bins.

    A weighing has one channel for each class, and a last one for the examples alone.

    Attributes
    ----------
    column, kind
        Of each literal. The `ABOVE` literal of a threshold directly follows its `AT_MOST` literal.
    first
        The literals of column j are those from `first[j]` up to `first[j + 1]`.
    simple
        Whether a literal is offered as a simple test, as opposed to being the other side of one.
    """

    def __init__(self, pool: Pool, thresholds: dict[int, np.ndarray]) -> None:
        self.pool, self.thresholds = pool, thresholds
        block, levels = pool.table.cells.T, pool.table.levels
        sizes = [len(levels[j]) if j in levels else len(thresholds[j]) + 1 for j in range(len(block))]
        self._starts = starts = np.cumsum([0, *sizes])
        self._width = int(starts[-1]) + 1
        self._missing = np.isnan(block)
        self.incomplete = bool(self._missing.any())
        self._bins = np.zeros(block.shape, np.intp)
        for j, cells in enumerate(block):
            if j in levels:
                np.copyto(self._bins[j], cells, "unsafe", where=~self._missing[j])
            elif len(thresholds[j]):
                self._bins[j] = thresholds[j].searchsorted(cells)
        self._bins += starts[:-1, None]
        self._bins[self._missing] = starts[-1]
        self._group = pool.labels + pool.n_classes * (np.arange(len(pool.labels)) < pool.n_examples)
        self._slots = np.add(self._bins.T, self._width * self._group[:, None], order="C")
        self._weights = None if (pool.weights == 1).all() else pool.weights
        self._fold = np.vstack([np.tile(np.eye(pool.n_classes), 2), np.repeat([0, 1], pool.n_classes)])
        self.histogram = self._histogram(np.arange(len(pool.labels)))
        self._list_literals(np.repeat(np.arange(len(sizes)), sizes))

    def _list_literals(self, owner: np.ndarray) -> None:
        starts, levels = self._starts, self.pool.table.levels
        discrete = np.array([j in levels for j in range(len(starts) - 1)])[owner]
        # A value that no row has is ruled out by the path, and a column with one value is decided by it.
        present = self.histogram[:-1, :-1].any(axis=0)
        present &= np.add.reduceat(present, starts[:-1], dtype=int)[owner] > 1
        copies = np.where(discrete, present, 2 * (np.arange(1, len(owner) + 1) < starts[owner + 1]))
        self._bin = np.arange(len(owner)).repeat(copies)
        self.column = owner[self._bin]
        second = np.diff(self._bin, prepend=-1) == 0
        self.kind = np.where(discrete[self._bin], EQUALS, np.where(second, ABOVE, AT_MOST))
        self._start, self._stop = starts[self.column], starts[self.column + 1]
        self._low = np.where(self.kind == AT_MOST, self._start, self._bin + second)
        self._high = np.where(second, self._stop, self._bin + 1)
        self.first = self.column.searchsorted(np.arange(len(starts)))
        boolean = np.array([is_boolean(levels.get(j, ())) for j in range(len(starts) - 1)])
        self.simple = ~second & ~(boolean[self.column] & (self._bin == self._start))

    def literal(self, i: int) -> Literal:
        column, place = int(self.column[i]), self._bin[i] - self._start[i]
        if self.kind[i] == EQUALS:
            return Literal(column, "in", frozenset([self.pool.table.levels[column][place]]))
        return Literal(
            column, "<=" if self.kind[i] == AT_MOST else ">", float(self.thresholds[column][place])
        )

    def addable(self, literals: Sequence[Literal]) -> np.ndarray:
        """Which literals may join `literals` in a test: a column gives each label once, or two thresholds."""
        allowed = np.ones(len(self.column), bool)
        for literal in literals:
            own = range(*self.first[literal.column :][:2])
            if literal.op == "in":
                allowed[own] &= np.array([self.literal(i) != literal for i in own], bool)
            elif sum(other.column == literal.column for other in literals) > 1:
                allowed[own] = False
            else:
                allowed[own] &= np.repeat(self.thresholds[literal.column] != literal.value, 2)
        return allowed

    def others(self, i: int) -> tuple[int, ...]:
        """The literals of which one holds whenever literal `i` does not."""
        if self.kind[i] != EQUALS:
            return (i + 1 if self.kind[i] == AT_MOST else i - 1,)
        return tuple(j for j in range(*self.first[self.column[i] :][:2]) if j != i)

    def counts(self, literals: tuple[int, ...]) -> np.ndarray:
        """Two rows: how many of `literals` are true on each row, and how many are true or unknown."""
        counts = np.zeros((2, len(self._group)), np.int32)
        for i in literals:
            bins = self._bins[self.column[i]]
            counts += (bins >= self._low[i]) & (bins < self._high[i])
            if self.incomplete:
                counts[1] += self._missing[self.column[i]]
        return counts

    def weigh(self, rows: np.ndarray) -> np.ndarray:
        """The weight of the rows of a mask, by channel."""
        return self._fold @ np.bincount(self._group, self.pool.weights * rows, 2 * self.pool.n_classes)

    def weigh_literals(self, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Channels by literals: the weight among `rows` on which each is true, and on which it is false."""
        histogram = self.histogram if rows is None else self._histogram(rows.nonzero()[0])
        below = np.zeros_like(histogram)
        histogram[:, :-1].cumsum(axis=1, out=below[:, 1:])
        true = below.take(self._high, 1) - below.take(self._low, 1)
        known = np.diff(below.take(self._starts, 1)).take(self.column, 1)
        return true, known - true

    def weigh_values(self, column: int) -> np.ndarray:
        """Values by channels, for a discrete column."""
        return self.histogram[:, self._starts[column] : self._starts[column + 1]].T

    def _histogram(self, positions: np.ndarray) -> np.ndarray:
        weights = None if self._weights is None else self._weights[positions].repeat(len(self._bins))
        sums = np.bincount(
            self._slots.take(positions, 0).ravel(), weights, 2 * self.pool.n_classes * self._width
        )
        by_class = sums.reshape(2, self.pool.n_classes, self._width)
        histogram = np.empty((self.pool.n_classes + 1, self._width))
        histogram[:-1], histogram[-1] = by_class[0] + by_class[1], by_class[1].sum(axis=0)
        return histogram
