"""Which rows pass which tests.

The rows are listed once in the order of each column, so that the rows passing a test are a few runs of that
list. Bitsets for any tests, on any resample, then come from one sweep. A column's zeros are left out of the
list, so its size follows the entries that a sparse table stores.
"""

from typing import NamedTuple

import numpy as np

from endopy._utils.arrays import offsets_of, ranges
from endopy._utils.jit import bare_kernel
from endopy.data.table import Table
from endopy.rules.bits import new_bitsets, words_for, xor_into
from endopy.rules.ruleset import IN, LE, RuleSet

# Sorts a sparse table's absent entries next to its stored zeros, yet apart from them.
_ABSENT = -np.finfo(float).smallest_subnormal
_SPARE = 4


class Layout(NamedTuple):
    """Row r of the table takes `copies[r]` bits from bit `first[r]`. `everyone` is the bitset of them all."""

    first: np.ndarray
    copies: np.ndarray
    everyone: np.ndarray

    @classmethod
    def of(cls, first: np.ndarray, copies: np.ndarray, occupied: np.ndarray) -> "Layout":
        everyone = new_bitsets(1, words_for(len(occupied)))
        octets = np.packbits(occupied, bitorder="little")
        everyone.view(np.uint8)[0, : len(octets)] = octets
        return cls(first.astype(np.int32), copies.astype(np.int32), everyone)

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
        bits = np.empty(_count_bits(self.rows, layout.copies) + _SPARE, np.int32)
        marks = np.empty_like(self.marks)
        _place(self.rows, self.marks, layout.first, layout.copies, bits, marks)
        return self._replace(rows=bits, marks=marks)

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
    rows, runs, owners, listed = [np.empty(0, np.int32)], [np.empty((0, 2), np.int64)], [test[:0]], 0
    for block in table.blocks(np.unique(column)):
        part = slice(*np.searchsorted(column, [block[0], block[-1] + 1]))
        local = np.searchsorted(block, column[part])
        keys = _sort_keys(table, block)
        order = np.argsort(keys, axis=1)
        keys = np.take_along_axis(keys, order, axis=1)
        zero = _ABSENT if table.absent_is_missing else 0.0
        stored = keys != zero
        starts = listed + offsets_of(stored.sum(axis=1))
        bounds = np.empty((len(local), 2), np.int64)
        _locate(keys[stored], starts - listed, local, low[part], high[part], bounds)
        # The zeros are all rows but those that the column lists.
        with_zeros = np.flatnonzero((low[part] < zero) & (zero <= high[part]) & ~stored.all(axis=1)[local])
        np.logical_xor.at(flip, test[part][with_zeros], True)
        runs += [bounds + listed, np.column_stack([starts[local[with_zeros]], starts[local[with_zeros] + 1]])]
        owners += [test[part], test[part][with_zeros]]
        rows.append(order[stored].astype(np.int32))
        listed = starts[-1]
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
