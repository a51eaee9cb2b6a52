"""Which rows pass which tests.

The rows are listed once in the order of each column, so that the rows passing a test are a few runs of that
list. Bitsets for any tests, on any resample, then come from one sweep. A column's zeros are left out of the
list, so its size follows the entries that a sparse table stores.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from endopy._utils.arrays import offsets_of, ranges
from endopy._utils.jit import bare_kernel
from endopy._utils.threads import each, pieces
from endopy.data.table import Table
from endopy.rules.bits import new_bitsets, pack, xor_into
from endopy.rules.ruleset import IN, LE, RuleSet

# Sorts a sparse table's absent entries next to its stored zeros, yet apart from them.
_ABSENT = -np.finfo(float).smallest_subnormal
_SPARE = 4
# The entries of the table that one thread lays out at a time.
_ROWS_A_PIECE = 1 << 19


class Layout(NamedTuple):
    """Row r of the table takes `copies[r]` bits from bit `first[r]`. `everyone` is the bitset of them all."""

    first: np.ndarray
    copies: np.ndarray
    everyone: np.ndarray

    @classmethod
    def of(cls, first: np.ndarray, copies: np.ndarray, occupied: np.ndarray) -> "Layout":
        return cls(first.astype(np.int32), copies.astype(np.int32), pack(occupied[None]))

    @classmethod
    def plain(cls, rows: int) -> "Layout":
        """Bit r for row r."""
        return cls.of(np.arange(rows), np.ones(rows), np.ones(rows, bool))


class RowIndex(NamedTuple):
    """Test t holds the rows that occur an odd number of times in its runs of `rows`, or an even one if `flip[t]`.

    Its runs are `runs[offsets[t]:offsets[t + 1]]`. Each is a start and a stop, given by their places in `marks`,
    which rises.
    """

    rows: np.ndarray
    marks: np.ndarray
    runs: np.ndarray
    offsets: np.ndarray
    flip: np.ndarray

    def on(self, layout: Layout) -> "RowIndex":
        """The same index, with each row's bits in its place."""
        ends = np.searchsorted(self.marks, np.arange(_ROWS_A_PIECE, len(self.rows), _ROWS_A_PIECE))

        def placed(piece: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
            """The bits of the rows that lead up to these marks, and the marks among them."""
            marks, start = self.marks[slice(*piece)], self.marks[piece[0] - 1] if piece[0] else 0
            rows, moved = self.rows[start : marks.max(initial=start)], np.empty_like(marks)
            bits = np.empty(_count_bits(rows, layout.copies) + _SPARE, np.int32)
            _place(rows, marks - start, layout.first, layout.copies, bits, moved)
            return bits[:-_SPARE], moved

        bits, marks = zip(*each(placed, pairwise([0, *ends.tolist(), len(self.marks)])), strict=True)
        if len(bits) == 1:
            return self._replace(rows=bits[0], marks=marks[0])
        starts = offsets_of(np.array(list(map(len, bits))))
        marks = tuple(own + start for own, start in zip(marks, starts, strict=False))
        return self._replace(rows=np.concatenate(bits), marks=np.concatenate(marks))

    def bitsets(self, everyone: np.ndarray, tests: np.ndarray) -> np.ndarray:
        """For an index on a layout: one bitset for each of `tests`, and then `everyone`."""
        lengths = self.offsets[tests + 1] - self.offsets[tests]
        ends = self.marks[self.runs[ranges(self.offsets[tests], lengths)].ravel()]
        owner = np.repeat(np.arange(len(tests)), 2 * lengths)
        bits = new_bitsets(len(tests) + 1, everyone.shape[1])
        _sweep(self.rows, ends, np.argsort(ends), owner, everyone, self.flip[tests], bits)
        return bits


def index_rows(ruleset: RuleSet) -> RowIndex:
    """Index the rows of `ruleset.table` for the rule set's tests."""
    table, flip = ruleset.table, np.zeros(ruleset.tests.size, bool)
    test, column, low, high = _intervals(ruleset, flip)
    by_column = np.argsort(column, kind="stable")
    test, column, low, high = test[by_column], column[by_column], low[by_column], high[by_column]
    zero, used = _ABSENT if table.absent_is_missing else 0.0, np.unique(column)

    def listed(span: slice) -> tuple[np.ndarray, ...]:
        """Some columns' rows in order, the runs of them, each run's test, and the tests that hold the zeros."""
        block = used[span]
        part = slice(*np.searchsorted(column, [block[0], block[-1] + 1]))
        local = np.searchsorted(block, column[part])
        keys = _sort_keys(table, block)
        order = np.argsort(keys, axis=1)
        keys.sort(axis=1)
        stored = keys != zero
        starts, bounds = offsets_of(np.count_nonzero(stored, axis=1)), np.empty((len(local), 2), np.int64)
        _locate(keys[stored], starts, local, low[part], high[part], bounds)
        # The zeros are all rows but those that the column lists.
        zeros = np.flatnonzero((low[part] < zero) & (zero <= high[part]) & ~stored.all(axis=1)[local])
        runs = np.vstack([bounds, np.column_stack([starts[local[zeros]], starts[local[zeros] + 1]])])
        return order.astype(np.int32)[stored], runs, np.r_[test[part], test[part][zeros]], test[part][zeros]

    rows, runs, owners, start = [np.empty(0, np.int32)], [np.empty((0, 2), np.int64)], [test[:0]], 0
    blocks = pieces(len(used), table.n_rows) if len(used) else []
    for own_rows, own_runs, own_tests, with_zeros in each(listed, blocks):
        np.logical_xor.at(flip, with_zeros, True)
        rows.append(own_rows)
        runs.append(own_runs + start)
        owners.append(own_tests)
        start += len(own_rows)
    owner = np.concatenate(owners)
    marks, places = np.unique(np.concatenate(runs)[np.argsort(owner, kind="stable")], return_inverse=True)
    offsets = offsets_of(np.bincount(owner, minlength=len(flip)))
    return RowIndex(np.concatenate(rows), marks, places.reshape(-1, 2), offsets, flip)


def _sort_keys(table: Table, block: np.ndarray) -> np.ndarray:
    keys = table.values(block)
    if table.stand_in is not None:
        blank = np.isnan(table.routed(block)) & ~np.isnan(keys)
        keys[blank] = np.where((keys[blank] == 0) & table.absent_is_missing, _ABSENT, table.sentinel or 0.0)
    return keys


def _intervals(ruleset: RuleSet, flip: np.ndarray) -> list[np.ndarray]:
    """Each test as an exclusive or of intervals: arrays of test, column, low and high. NaN means missing."""
    tests, table = ruleset.tests, ruleset.table
    test = np.flatnonzero(tests.op != IN)
    column, below, threshold, missing = (array[test] for array in tests[:4])
    low, high = np.where(below == LE, -np.inf, threshold), np.where(below == LE, threshold, np.inf)

    def fixed(which: np.ndarray, low: float, high: float) -> list[np.ndarray]:
        return [test[which], column[which], np.full(which.sum(), low), np.full(which.sum(), high)]

    parts = [[test, column, low, high], fixed(missing, np.nan, np.nan), _level_intervals(ruleset, flip)]
    for value in {_ABSENT if table.absent_is_missing else None, table.sentinel} - {None}:
        assert value is not None
        parts.append(fixed(((low < value) & (value <= high)) != missing, np.nextafter(value, -np.inf), value))
    return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]


def _level_intervals(ruleset: RuleSet, flip: np.ndarray) -> list[np.ndarray]:
    test, level, negated = ruleset.named_levels()
    flip ^= negated
    columns, local = np.unique(ruleset.tests.column[test], return_inverse=True)
    width = len(ruleset.table.names)
    factors = [ruleset.factors[column].levels for column in columns.tolist()]
    bounds = np.array([level[1:] for levels in factors for level in levels], float).reshape(-1, 3)
    starts = offsets_of(np.array([len(levels) for levels in factors], int))
    flat = starts[local] + level
    # A reference level is all rows but those of its group's other levels.
    reference = bounds[flat, 0] < 0
    flip[test[reference]] ^= True
    sizes = np.diff(starts)[local[reference]]
    test = np.r_[test, np.repeat(test[reference], sizes)]
    flat = np.r_[flat, ranges(starts[local[reference]], sizes)]
    real = bounds[flat, 0] >= 0
    column, low, high = bounds[flat[real]].T
    # Where a column has no level of missing values, they fail a negated test too.
    gapless = [
        j
        for j, levels in zip(columns.tolist(), factors, strict=True)
        if j < width and not np.isnan(levels[-1].low)
    ]
    blank = np.flatnonzero(negated & np.isin(ruleset.tests.column, gapless))
    nan = np.full(len(blank), np.nan)
    column = np.r_[column, ruleset.tests.column[blank]].astype(np.int32)
    return [np.r_[test[real], blank], column, np.r_[low, nan], np.r_[high, nan]]


@bare_kernel
def _locate(
    keys: np.ndarray,
    starts: np.ndarray,
    column: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    out: np.ndarray,
) -> None:
    """Where each interval starts and stops among its column's sorted keys, which end with the missing ones."""
    for i in range(len(column)):
        missing = np.isnan(low[i])
        for side in range(2):
            bound = np.inf if missing else high[i] if side else low[i]
            left, right = starts[column[i]], starts[column[i] + 1]
            if missing and side:
                left = right
            elif side or bound > -np.inf:
                while left < right:
                    middle = (left + right) >> 1
                    if keys[middle] <= bound:
                        left = middle + 1
                    else:
                        right = middle
            out[i, side] = left


@bare_kernel
def _count_bits(rows: np.ndarray, copies: np.ndarray) -> int:
    total = 0
    for entry in range(len(rows)):
        total += copies[np.uint32(rows[entry])]
    return total


@bare_kernel
def _place(
    rows: np.ndarray,
    marks: np.ndarray,
    first: np.ndarray,
    copies: np.ndarray,
    bits: np.ndarray,
    moved: np.ndarray,
) -> None:
    written, start = 0, 0
    for mark in range(len(marks)):
        for entry in range(start, marks[mark]):
            row = np.uint32(rows[entry])
            # Nearly every row has few copies. Writing that many regardless spares a branch that cannot be foreseen.
            for copy in range(_SPARE):
                bits[np.uint64(written + copy)] = first[row] + copy
            for copy in range(_SPARE, copies[row]):
                bits[written + copy] = first[row] + copy
            written += copies[row]
        start, moved[mark] = marks[mark], written


@bare_kernel
def _sweep(
    listed: np.ndarray,
    ends: np.ndarray,
    order: np.ndarray,
    owner: np.ndarray,
    everyone: np.ndarray,
    flip: np.ndarray,
    bits: np.ndarray,
) -> None:
    """Toggle the bits met so far into a test at both ends of its runs: those from before a run cancel."""
    seen, position, open_runs = len(flip), 0, 0
    for end in order:
        for entry in range(position, ends[end] if open_runs else 0):
            bit = np.uint64(listed[np.uint64(entry)])
            bits[seen, bit >> np.uint64(6)] ^= np.uint64(1) << (bit & np.uint64(63))
        position = ends[end]
        open_runs += 1 - 2 * (end & 1)
        xor_into(bits, seen, bits, owner[end])
    xor_into(bits, seen, bits, seen)
    for test in range(seen + 1):
        if test == seen or flip[test]:
            xor_into(everyone, 0, bits, test)
