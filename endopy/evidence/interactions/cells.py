"""The tests that split a pair's rows into four cells: their rows, and their text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from endopy._utils.arrays import positions_by_value
from endopy._utils.decimals import shortest_between
from endopy._utils.threads import each, spans
from endopy.data.target import Target
from endopy.evidence.sample import AMONG, Atom
from endopy.evidence.source import map_features
from endopy.rules.bits import new_bitsets, pack, words_for
from endopy.rules.ruleset import GT, LE, RuleSet, Tests
from endopy.rules.sums import add_up
from endopy.rules.text import Name, Number, describe_tests

# The words of the bitsets that a thread makes and sums at a time.
_WORDS_A_PIECE = 1 << 18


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
    sides, weights = _sides(branches, cuts), target.row_case_weights
    values = np.array([np.ones(len(weights)), weights * target.observed, weights * target.at_risk])

    def summed(span: slice) -> np.ndarray:
        first, second, context = triples[span].T
        cells = (sides[first] & sides[context, 1:])[:, :, None] & sides[second, None]
        return add_up(cells.reshape(-1, sides.shape[2]), values, values[0])

    pieces = spans(len(triples), _WORDS_A_PIECE // (4 * sides.shape[2]))
    counts, sums, totals = np.hstack(each(summed, pieces)).reshape(3, -1, 4)
    return counts.astype(np.int64), sums / np.where(totals, totals, np.nan)


def _sides(branches: RuleSet, cuts: list[Cut]) -> np.ndarray:
    """For each test, the bitsets of the known rows that fail it and that pass it. All rows pass the last."""
    n_rows = branches.table.n_rows
    sides = new_bitsets(2 * len(cuts) + 2, words_for(n_rows)).reshape(len(cuts) + 1, 2, -1)
    sides[-1, 1] = pack(np.ones((1, n_rows), bool))
    tests = dict(positions_by_value(np.array([cut.column for cut in cuts])))

    def fill(column: int, values: np.ndarray) -> None:
        which = tests[column]
        bits = pack(np.array([values == values, *(cuts[i].holds(values) for i in which.tolist())]))
        sides[which, 0], sides[which, 1] = bits[0] & ~bits[1:], bits[0] & bits[1:]

    map_features(fill, branches, np.array(list(tests)))
    return sides
