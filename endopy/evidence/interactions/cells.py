"""The tests that split a pair's rows into four cells: their rows, and their text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from endopy._utils.arrays import positions_by_value
from endopy._utils.decimals import shortest_between
from endopy._utils.jit import bare_kernel
from endopy.data.target import Target
from endopy.evidence.sample import AMONG, Atom
from endopy.evidence.source import each_feature
from endopy.rules.bits import popcount
from endopy.rules.ruleset import GT, LE, RuleSet, Tests
from endopy.rules.text import Name, Number, describe_tests

_WORD = 64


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


def describe(
    branches: RuleSet, cuts: Sequence[Cut], *, name: Name = str, number: Number | None = None
) -> list[str]:
    """Each test's text. `name` and `number` are those of `rules.text.conditions`."""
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
    texts = describe_tests(replace(branches, tests=tests), np.arange(len(cuts)), name=name, number=number)
    return texts[np.argsort(numeric + others)].tolist()


def tabulate(
    branches: RuleSet, target: Target, cuts: list[Cut], triples: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The count and the `Target.mean` of four cells, for each first test, second test and context.

    A row of `triples` holds their positions in `cuts`. The context -1 is all rows.
    """
    passes, known = _bitsets(branches, cuts)

    def summed(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        counts, sums = np.zeros((len(triples), 4), np.int64), np.zeros((len(triples), 4))
        padded = np.pad(values.astype(float), (0, -len(values) % _WORD))
        _sum_cells(passes, known, triples, padded, np.zeros((_WORD // 8, 256)), counts, sums)
        return counts, sums

    counts, sums = summed(target.row_case_weights * target.observed)
    at_risk = target.row_case_weights * target.at_risk
    totals = counts if (at_risk == 1).all() else summed(at_risk)[1]
    return counts, sums / np.where(totals, totals, np.nan)


def _bitsets(branches: RuleSet, cuts: list[Cut]) -> tuple[np.ndarray, np.ndarray]:
    """The rows that pass each test, and those where its feature is known, as words by tests. All pass the last."""
    n_rows = branches.table.n_rows
    bits = np.zeros((2, len(cuts) + 1, -(-n_rows // _WORD) * 8), np.uint8)
    passes, known = bits[:, :, : -(-n_rows // 8)]
    passes[-1] = 255
    columns, tests = zip(*positions_by_value(np.array([cut.column for cut in cuts])), strict=True)
    for which, values in zip(tests, each_feature(branches, np.array(columns)), strict=True):
        known[which] = present = np.packbits(~np.isnan(values), bitorder="little")
        for i in which.tolist():
            passes[i] = np.packbits(cuts[i].holds(values), bitorder="little") & present
    return tuple(np.ascontiguousarray(part.view("<u8").T) for part in bits)  # type: ignore[return-value]


@bare_kernel
def _sum_cells(
    passes: np.ndarray,
    known: np.ndarray,
    triples: np.ndarray,
    values: np.ndarray,
    table: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Count and sum each cell a word at a time, from a table of the sums of all subsets of each 8 rows."""
    for word in range(len(passes)):
        for byte in range(len(table)):
            for bit in range(8):
                for subset in range(1 << bit):
                    table[byte, subset + (1 << bit)] = (
                        table[byte, subset] + values[word * _WORD + 8 * byte + bit]
                    )
        for i in range(len(triples)):
            j, k = triples[i, 0], triples[i, 1]
            inside = known[word, j] & known[word, k] & passes[word, triples[i, 2]]
            for cell in range(4):
                rows = inside & (passes[word, j] if cell & 2 else ~passes[word, j])
                rows &= passes[word, k] if cell & 1 else ~passes[word, k]
                total = 0.0
                for byte in range(_WORD // 8):
                    total += table[byte, (rows >> np.uint64(8 * byte)) & np.uint64(255)]
                counts[i, cell] += popcount(rows)
                sums[i, cell] += total
