"""M-of-n terms: their value on a table, their text, and their expansion into plain conjunctions.

Here a missing cell makes a literal unknown: neither the literal nor its negation passes.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice
from operator import and_
from typing import Any, NamedTuple, cast

import numpy as np

from endopy._utils.errors import InputError
from endopy.data.table import Table
from endopy.neural.rowsets import row_set
from endopy.rules.literal import Literal
from endopy.rules.text import literal_text

MAX_RULES = 10_000

Conjunction = tuple[Literal, ...]


class Term(NamedTuple):
    """At least `m` of `literals` hold or, if `negated`, fewer than `m` do."""

    m: int
    literals: tuple[Literal, ...]
    negated: bool = False


class TooManyRulesError(InputError):
    """An expansion would give more conjunctions than its limit."""


def _labels(literal: Literal) -> frozenset[Hashable]:
    return cast(frozenset[Hashable], literal.value)


def _domain(column: int, table: Table) -> Sequence[Hashable]:
    """The labels of a categorical column, or the values seen in a numeric one."""
    if column in table.levels:
        return table.levels[column]
    cells = table.routed([column])[0]
    return np.unique(cells[~np.isnan(cells)]).tolist()


def negate(literal: Literal, table: Table) -> Literal:
    """The other side of a threshold, or the other labels of the column."""
    if literal.op == "in":
        return literal._replace(value=frozenset(_domain(literal.column, table)) - _labels(literal))
    return literal._replace(op=">" if literal.op == "<=" else "<=")


def passing(literal: Literal, cells: np.ndarray, table: Table) -> np.ndarray:
    """Which of `cells`, coded as the literal's column is in `table`, make `literal` true."""
    if literal.op != "in":
        return cells <= literal.value if literal.op == "<=" else cells > literal.value
    wanted: list[Any] = list(_labels(literal))
    if (levels := table.levels.get(literal.column)) is not None:
        wanted = [code for code, label in enumerate(levels) if label in _labels(literal)]
    return cells == wanted[0] if len(wanted) == 1 else np.isin(cells, wanted)


def passes(literal: Literal, table: Table) -> np.ndarray:
    """The rows of `table` on which `literal` is true."""
    return passing(literal, table.routed([literal.column])[0], table)


def holds(terms: Iterable[Term], table: Table) -> np.ndarray:
    """The rows on which all `terms` are true, whatever their missing cells may be."""
    rows = np.ones(table.n_rows, bool)
    for term in terms:
        block = table.routed([literal.column for literal in term.literals])
        counted = np.isnan(block) if term.negated else np.zeros(block.shape, bool)
        for literal, cells, row in zip(term.literals, block, counted, strict=True):
            row |= passing(literal, cells, table)
        rows &= (counted.sum(axis=0, dtype=np.int32) >= term.m) != term.negated
    return rows


def positive(term: Term, table: Table) -> Term:
    """The same term without negation: fewer than m of n hold when n - m + 1 of their negations do."""
    if not term.negated:
        return term
    return Term(len(term.literals) - term.m + 1, tuple(negate(each, table) for each in term.literals))


def rounded(literal: Literal, digits: int) -> Literal:
    """`literal` for display, with its threshold in so many significant digits."""
    return literal if literal.op == "in" else literal._replace(value=float(f"{literal.value:.{digits}g}"))


def term_text(term: Term, table: Table) -> str:
    """`at least 2 of {a > 1, b = x, c <= 3}`; a term that needs all its literals joins them with AND."""
    m, literals, _ = positive(term, table)
    parts = [literal_text(literal, table) for literal in literals]
    return " AND ".join(parts) if m == len(parts) else f"at least {m} of {{{', '.join(parts)}}}"


def merge(literals: Iterable[Literal]) -> Conjunction:
    """The same conjunction, in column order, with one bound a direction and one label set a column."""
    kept: dict[tuple[int, str], Literal] = {}
    for literal in literals:
        key = literal.column, literal.op
        old = kept.setdefault(key, literal)
        if literal.op == "in":
            kept[key] = old._replace(value=_labels(old) & _labels(literal))
        else:
            tighter = min if literal.op == "<=" else max
            kept[key] = old._replace(value=tighter(cast(float, old.value), cast(float, literal.value)))
    return tuple(kept[key] for key in sorted(kept))


def supports(rules: Sequence[Conjunction], table: Table) -> list[int]:
    """The number of rows that each conjunction covers."""
    rows = {literal: row_set(passes(literal, table)) for literal in set().union(*rules)}
    every = row_set(np.ones(table.n_rows, bool))
    return [reduce(and_, (rows[literal] for literal in rule), every).bit_count() for rule in rules]


class _Choices:
    """The m-subsets of one term's literals, with rows as bitsets."""

    def __init__(self, term: Term, table: Table) -> None:
        self.m, self.literals, _ = positive(term, table)
        self.rows = [row_set(passes(literal, table)) for literal in self.literals]
        # enough[i][k]: the rows that pass k or more of literals[i:]. -1 has every bit set.
        self.enough = [[-1] + [0] * self.m]
        for rows in reversed(self.rows):
            after = self.enough[0]
            self.enough.insert(0, [-1] + [after[k] | after[k - 1] & rows for k in range(1, self.m + 1)])

    def widest(self, among: Sequence[int], rows: int) -> int:
        """The literal that most of `rows` pass."""
        return max(among, key=lambda i: (self.rows[i] & rows).bit_count())

    def subsets(self, rows: int, need: int, start: int = 0) -> Iterator[tuple[Conjunction, int]]:
        """Each choice of `need` of literals[start:] that some of `rows` pass, and those rows."""
        if need == 0:
            yield (), rows
            return
        for i in range(start, len(self.literals)):
            if left := rows & self.rows[i] & self.enough[i + 1][need - 1]:
                for rest, covered in self.subsets(left, need - 1, i + 1):
                    yield (self.literals[i], *rest), covered


def _covered(choices: Sequence[_Choices], table: Table) -> int:
    rows = row_set(np.ones(table.n_rows, bool))
    for choice in choices:
        rows &= choice.enough[0][choice.m]
    return rows


def cover(terms: Sequence[Term], table: Table) -> list[Conjunction]:
    """Wide conjunctions from those of `expand` that cover the same rows, and are no more than the rows."""
    choices = [_Choices(term, table) for term in terms]
    waiting = _covered(choices, table)
    rules = []
    while waiting:
        row, rows = waiting & -waiting, waiting
        literals = []
        for choice in choices:
            true = [i for i, passed in enumerate(choice.rows) if passed & row]
            for _ in range(choice.m):
                true.remove(best := choice.widest(true, rows))
                literals.append(choice.literals[best])
                rows &= choice.rows[best]
        rules.append(merge(literals))
        waiting &= ~rows
    return rules


def expand(terms: Sequence[Term], table: Table, limit: int = MAX_RULES) -> list[Conjunction]:
    """Multiply a conjunction of terms out into plain conjunctions.

    Parameters
    ----------
    terms
        The terms that must all hold.
    table
        Only conjunctions that cover one of its rows are made, so the work follows the size of the result.
    limit
        The most conjunctions allowed.

    Returns
    -------
    list of tuple of Literal
        Distinct conjunctions, whose union covers the rows on which the terms hold.

    Raises
    ------
    TooManyRulesError
        Past `limit`.
    """
    choices = [_Choices(term, table) for term in terms]
    rows = _covered(choices, table)
    products: list[tuple[Conjunction, int]] = [((), rows)] if rows else []
    for choice in choices:
        longer = (
            (head + tail, covered)
            for head, left in products
            for tail, covered in choice.subsets(left, choice.m)
        )
        products = list(islice(longer, limit + 1))
        if len(products) > limit:
            raise TooManyRulesError(
                f"The m-of-n terms expand into more than {limit:,} plain rules. "
                "Fit a smaller model, or raise max_rules."
            )
    return list(dict.fromkeys(merge(literals) for literals, _ in products))


def plain_rules(
    rules: Sequence[Sequence[Term]], table: Table, limit: int, way_out: str
) -> list[list[Conjunction]]:
    """Each rule multiplied out or, if together they pass `limit`, only as far as it takes to cover its rows."""
    expansions: list[list[Conjunction]] = []
    try:
        for terms in rules:
            expansions.append(expand(terms, table, limit - sum(map(len, expansions))))
    except TooManyRulesError:
        expansions = [cover(terms, table) for terms in rules]
    if sum(map(len, expansions)) > limit:
        raise TooManyRulesError(
            f"The model expands into more than {limit:,} plain rules. {way_out}, or raise max_rules."
        )
    return expansions
