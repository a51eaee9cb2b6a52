"""The user's columns as 0/1 inputs, and the way back to the user's words."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from endopy._utils.decimals import shortest_between
from endopy._utils.errors import InputError
from endopy.data.containers import conform
from endopy.data.fitting import refuse_gaps
from endopy.data.table import Table
from endopy.neural import mofn
from endopy.neural.rebc.weights import Count
from endopy.rules.literal import Literal
from endopy.rules.text import literal_text

MAX_CATEGORIES = 1000
_UNSEEN = "<unseen>"


@dataclass(frozen=True, eq=False)
class InputCode:
    """The network's inputs: each is 1 where one literal holds.

    Attributes
    ----------
    literals : list of Literal
        `column > cut` or `column = label`, in column order.
    header : Table
        The training columns and their labels, without rows.
    """

    literals: list[Literal]
    header: Table

    @classmethod
    def learn(cls, table: Table, n_bins: int) -> "InputCode":
        """One input a cut of each numeric column, and one a label of each categorical one."""
        literals = []
        for column in range(len(table.names)):
            cells = table.values([column])[0]
            if column in table.levels:
                literals += [
                    Literal(column, "in", frozenset([label])) for label in _labels(table, column, cells)
                ]
            else:
                literals += [Literal(column, ">", cut) for cut in cuts(cells, n_bins)]
        return cls(literals, table.header())

    @classmethod
    def identity(cls, table: Table) -> "InputCode":
        """One input a column, for a table that holds only 0 and 1."""
        return cls([Literal(column, ">", 0.5) for column in range(len(table.names))], table.header())

    @property
    def names(self) -> list[str]:
        """What each input says when it is 1."""
        return [literal_text(literal, self.header) for literal in self.literals]

    def transform(self, X: Any, only: Iterable[int] | None = None) -> np.ndarray:
        """Rows by inputs, as Booleans. With `only`, the other inputs are left at 0.

        A label that training did not see sets all its column's inputs to 0.
        """
        table = conform(X, self.header)
        refuse_gaps(table, "Rebc")
        coded = np.zeros((len(self.literals), table.n_rows), bool)
        for i in range(len(self.literals)) if only is None else only:
            coded[i] = mofn.passes(self.literals[i], table)
        return coded.T

    def term(self, count: Count, table: Table) -> mofn.Term:
        """`count` as a term on the columns of `table`."""
        literals = [(self.literals[literal // 2], literal % 2) for literal in count.literals]
        return mofn.Term(count.m, tuple(mofn.negate(each, table) if odd else each for each, odd in literals))

    def text(self, counts: Sequence[Count]) -> str:
        """A conjunction in the user's names and units."""
        # With a spare label, the negation of `a = x` reads `a != x` even if training saw just one other.
        levels = {column: (*labels, _UNSEEN) for column, labels in self.header.levels.items()}
        table = replace(self.header, levels=levels)
        return " AND ".join(mofn.term_text(self.term(count, table), table) for count in counts)


def cuts(cells: np.ndarray, n_bins: int) -> list[float]:
    """Thresholds between neighbouring values: all of them, or those just above the `n_bins` quantiles."""
    distinct = np.unique(cells)
    below = np.arange(len(distinct) - 1)
    if len(distinct) > n_bins:
        quantiles = np.quantile(cells, np.arange(1, n_bins) / n_bins, method="inverted_cdf")
        # A quantile at the maximum cuts below it, or a column that is mostly at its maximum would be lost.
        below = np.unique(np.minimum(np.searchsorted(distinct, quantiles), len(distinct) - 2))
    return [_between(*distinct[i : i + 2].tolist()) for i in below]


def _between(low: float, high: float) -> float:
    """The shortest decimal in the middle tenth of the gap, so that the printed cut is the cut itself."""
    margin = 9 * (high / 20 - low / 20)
    return shortest_between(low + margin, high - margin)


def _labels(table: Table, column: int, codes: np.ndarray) -> list[Hashable]:
    """The labels of a column that get an input."""
    seen = [table.levels[column][int(code)] for code in np.unique(codes)]
    if len(seen) > MAX_CATEGORIES:
        raise InputError(
            f"Column {table.names[column]!r} has {len(seen):,} different labels, and each would be an input. "
            f"Drop it if it identifies rows, or group its labels into at most {MAX_CATEGORIES:,}."
        )
    return seen if len(seen) > 1 else []
