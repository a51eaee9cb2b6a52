"""Rules as flat arrays of test numbers. Text is made only when a user asks for a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from endopy._utils.arrays import offsets_of, ranges
from endopy.data.table import Table

LE, GT, IN = 0, 1, 2


class Level(NamedTuple):
    """The rows where `low < x <= high` on a column of the table, or where it is missing if both are NaN.

    The reference level of a dummy group has column -1: it holds the rows that no other level does.
    """

    label: str
    column: int
    low: float
    high: float


class Factor(NamedTuple):
    """A feature with levels: a categorical column, a discretized one, or a group of dummy columns."""

    name: str
    levels: tuple[Level, ...]


class Tests(NamedTuple):
    """Comparisons on one column each, numbered by position.

    `op` is `LE` or `GT` with `threshold`, or `IN` with `levels`: rows of bytes, whose bit i stands for level
    i of the column's `Factor`. `missing` says whether a missing value passes an `LE` or `GT` test.
    """

    column: np.ndarray
    op: np.ndarray
    threshold: np.ndarray
    missing: np.ndarray
    levels: np.ndarray

    @classmethod
    def numeric(
        cls, column: np.ndarray, op: np.ndarray, threshold: np.ndarray, missing: np.ndarray
    ) -> "Tests":
        levels = np.zeros((len(column), 0), np.uint8)
        return cls(
            column.astype(np.int32), op.astype(np.int8), threshold.astype(float), missing.copy(), levels
        )

    @classmethod
    def of_levels(cls, column: np.ndarray, allowed: np.ndarray) -> "Tests":
        """`IN` tests from a Boolean array of tests by levels."""
        zeros = np.zeros(len(column))
        tests = cls.numeric(column, zeros + IN, zeros, zeros > 0)
        return tests._replace(levels=np.packbits(allowed, axis=1, bitorder="little"))

    @classmethod
    def join(cls, *parts: "Tests") -> "Tests":
        width = max(part.levels.shape[1] for part in parts)
        padded = [
            p._replace(levels=np.pad(p.levels, ((0, 0), (0, width - p.levels.shape[1])))) for p in parts
        ]
        return cls(*map(np.concatenate, zip(*padded, strict=True)))

    @property
    def size(self) -> int:
        return len(self.column)

    def take(self, which: np.ndarray) -> "Tests":
        return Tests(*(array[which] for array in self))

    def allowed(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pair of an `IN` test and a level that passes it, in the order of tests."""
        test, byte = np.nonzero(self.levels)
        which, bit = np.nonzero(np.unpackbits(self.levels[test, byte][:, None], axis=1, bitorder="little"))
        return test[which], byte[which] * 8 + bit


class Rules(NamedTuple):
    """Rule i holds the tests `ids[offsets[i]:offsets[i + 1]]`, in rising order. The model holds it `n[i]` times."""

    ids: np.ndarray
    offsets: np.ndarray
    n: np.ndarray

    @classmethod
    def of_lengths(cls, ids: np.ndarray, lengths: np.ndarray, n: np.ndarray) -> "Rules":
        return cls(np.asarray(ids, np.int32), offsets_of(lengths), np.asarray(n, float))

    @classmethod
    def join(cls, parts: "list[Rules]") -> "Rules":
        if len(parts) == 1:
            return parts[0]
        ids, lengths, n = zip(*((part.ids, part.lengths, part.n) for part in parts), strict=True)
        return cls.of_lengths(np.concatenate(ids), np.concatenate(lengths), np.concatenate(n))

    @property
    def size(self) -> int:
        return len(self.n)

    @property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def owner(self) -> np.ndarray:
        """The rule that each entry of `ids` belongs to."""
        return np.repeat(np.arange(self.size, dtype=np.int32), self.lengths)

    def between(self, start: int, stop: int) -> "Rules":
        offsets = self.offsets[start : stop + 1]
        return Rules(self.ids[offsets[0] : offsets[-1]], offsets - offsets[0], self.n[start:stop])

    def take(self, which: np.ndarray) -> "Rules":
        """The rules at these positions."""
        starts = self.offsets[which]
        lengths = self.offsets[which + 1] - starts
        return Rules.of_lengths(self.ids[ranges(starts, lengths)], lengths, self.n[which])

    def keep_tests(self, keep: np.ndarray) -> "Rules":
        """The rules with only those entries of `ids` where `keep` is true."""
        return Rules(self.ids[keep], offsets_of(keep)[self.offsets], self.n)

    def run_starts(self, key: np.ndarray) -> np.ndarray:
        """Where in `ids` a rule starts or `key`, which has one value a test, changes."""
        keys = key[self.ids]
        first = np.ones(len(keys), bool)
        first[1:] = keys[1:] != keys[:-1]
        first[self.offsets[:-1]] = True
        return np.flatnonzero(first)

    def of_runs(self, starts: np.ndarray, ids: np.ndarray) -> "Rules":
        """The rules with one test of `ids` in place of each run."""
        return Rules(ids.astype(np.int32), np.searchsorted(starts, self.offsets), self.n)


NO_TEST = Rules.of_lengths(np.empty(0), np.zeros(1, int), np.ones(1))
"""The one rule that holds all rows."""


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Rules with the tests and the table that give them meaning.

    `factors` holds the features that have levels, by column. Dummy groups are numbered after the table's columns.
    """

    table: Table
    factors: Mapping[int, Factor]
    tests: Tests
    rules: Rules

    def feature_name(self, column: int) -> str:
        return self.factors[column].name if column in self.factors else self.table.names[column]

    def level_counts(self, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each of the `IN` tests `sets`: how many levels its factor has, and how many of them pass."""
        columns, local = np.unique(self.tests.column[sets], return_inverse=True)
        sizes = np.array([len(self.factors[column].levels) for column in columns.tolist()], int)
        return sizes[local], np.bitwise_count(self.tests.levels[sets]).sum(axis=1, dtype=int)

    def named_levels(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each pair of an `IN` test and a level that it names, and for each test whether it is negated.

        A test names the levels that pass it, or those that fail it if they are fewer. A negated one also passes a
        label that the factor has never seen, as its text says.
        """
        tests = self.tests
        sets = np.flatnonzero(tests.op == IN)
        counts, passing = self.level_counts(sets)
        negated = np.zeros(tests.size, bool)
        negated[sets] = (2 * passing > counts) & (passing < counts)
        sizes, local = np.unique(counts, return_inverse=True)
        every = np.packbits(np.arange(8 * tests.levels.shape[1]) < sizes[:, None], axis=1, bitorder="little")
        levels = tests.levels.copy()
        levels[sets] ^= every[local] * negated[sets, None]
        return *tests._replace(levels=levels).allowed(), negated

    @property
    def groups(self) -> dict[int, Factor]:
        """The factors that are dummy groups."""
        return {column: factor for column, factor in self.factors.items() if column >= len(self.table.names)}
