"""Rule sets from rules that are given as literals, and the levels of a table's categorical columns."""

from collections.abc import Iterable, Sequence

import numpy as np

from endopy._utils.arrays import offsets_of
from endopy._utils.errors import InputError
from endopy.data.table import Table
from endopy.rules.literal import Literal
from endopy.rules.ruleset import GT, LE, Factor, Level, Rules, RuleSet, Tests


def from_literals(
    table: Table, rules: Iterable[tuple[Sequence[Literal], float]], missing_fails: bool = False
) -> RuleSet:
    """A rule set, not yet in normal form, from rules that are given as literals."""
    factors = categorical_factors(table, missing_fails)
    number: dict[Literal, int] = {}
    ids, lengths, n = [], [], []
    for literals, times in rules:
        ids += [number.setdefault(literal, len(number)) for literal in literals]
        lengths.append(len(literals))
        n.append(times)
    parts = [_tests_of(literal, table, factors) for literal in number]
    empty = Tests.numeric(np.empty(0), np.empty(0), np.empty(0), np.empty(0, bool))
    starts = offsets_of(np.array([part.size for part in parts], int))
    sizes = np.diff(starts)[np.array(ids, int)]
    expanded = np.array([test for i in ids for test in range(starts[i], starts[i + 1])], np.int32)
    offsets = offsets_of(sizes)[offsets_of(np.array(lengths, int))]
    return RuleSet(table, factors, Tests.join(empty, *parts), Rules(expanded, offsets, np.array(n, float)))


def categorical_factors(table: Table, missing_fails: bool = False) -> dict[int, Factor]:
    """The levels that hold a row, in the order of their labels, for each categorical column."""
    factors = {}
    for column, labels in table.levels.items():
        codes = table.values([column])[0]
        seen = np.unique(codes[codes >= 0]).astype(int).tolist()
        levels = sorted(Level(str(labels[code]), column, code - 0.5, code + 0.5) for code in seen)
        if np.isnan(codes).any() and not missing_fails:
            taken = any(level.label == "Missing" for level in levels)
            levels.append(Level("(Missing)" if taken else "Missing", column, np.nan, np.nan))
        factors[column] = Factor(table.names[column], tuple(levels))
    return factors


def level_codes(factor: Factor) -> np.ndarray:
    """Each level's code in the table, and -1 for the level of missing values."""
    return np.nan_to_num([level.low + 0.5 for level in factor.levels], nan=-1).astype(int)


def _tests_of(literal: Literal, table: Table, factors: dict[int, Factor]) -> Tests:
    column, op, value, missing = literal
    name = table.names[column]
    if column in factors:
        if not isinstance(value, frozenset):
            raise InputError(f"A rule compares the categorical column {name!r} with the number {value}.")
        labels, text = table.levels[column], set(map(str, value))
        allowed = [
            missing if code < 0 else labels[code] in value or str(labels[code]) in text
            for code in level_codes(factors[column])
        ]
        return Tests.of_levels(np.array([column]), np.array([allowed], bool))
    bounds = (
        _bounds_of(value, table, column)
        if isinstance(value, frozenset)
        else [(LE if op == "<=" else GT, value)]
    )
    ops, thresholds = np.array(bounds).T
    return Tests.numeric(np.full(len(ops), column), ops, thresholds, np.full(len(ops), missing))


def _bounds_of(passing: frozenset, table: Table, column: int) -> list[tuple[int, float]]:
    """The comparisons that let just these values of a numeric column pass."""
    values = np.unique(table.values([column]))
    values = values[~np.isnan(values)]
    inside = np.flatnonzero([value in passing for value in values.tolist()])
    if not len(inside):
        return [(GT, np.inf)]
    first, last = inside[0], inside[-1]
    if last - first >= len(inside):
        raise InputError(
            f"A rule treats the numeric column {table.names[column]!r} as categories. Make it categorical."
        )
    between = values[:-1] / 2 + values[1:] / 2
    bounds = [(GT, between[first - 1])] if first else []
    return bounds + ([(LE, between[last])] if last < len(between) else []) or [(LE, np.inf)]
