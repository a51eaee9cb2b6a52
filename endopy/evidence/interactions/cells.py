"""The tests of `de.interactions` as text, and the rows that pass them."""

import json
from collections import defaultdict
from dataclasses import replace

import numpy as np

from endopy._utils.jit import bare_kernel
from endopy.evidence.sample import AMONG, Atom
from endopy.evidence.source import read_feature
from endopy.rules.ruleset import RuleSet

PASSES, MISSING = 1, 4
_BLOCK_CELLS = 1 << 25
_OPPOSITE = {">": "<=", "<=": ">", "=": "!=", "!=": "=", "in": "not in"}


def write_test(branches: RuleSet, column: int, values: np.ndarray, atom: Atom) -> str:
    """An atom of the feature in this column, whose distinct values are `values`."""
    name, (_, kind, at, flip) = branches.feature_name(column), atom
    if column not in branches.factors:
        return f"{name} {'<=' if flip else '>'} {_between(float(values[at]), float(values[at + 1]))}"
    labels = [branches.factors[column].levels[int(value)].label for value in values]
    if kind == AMONG:
        chosen = [label for code, label in enumerate(labels) if at >> code & 1]
        return f"{name} in {json.dumps(chosen, ensure_ascii=False)}"
    if len(values) == 2:
        at, flip = int(not flip), False
    return f"{name} {'!=' if flip else '='} {labels[at]}"


def _between(low: float, high: float) -> str:
    """A short number that is at least `low` and less than `high`."""
    if low <= 0 < high:
        return "0"
    middle = low / 2 + high / 2
    numbers = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    cut = next((number for number in numbers if low <= number < high), low)
    return repr(cut).removesuffix(".0")


def _passing(branches: RuleSet, column: int, text: str, values: np.ndarray) -> np.ndarray:
    op, value = text.removeprefix(f"{branches.feature_name(column)} ").split(" ", 1)
    if column not in branches.factors:
        return values > float(value) if op == ">" else values <= float(value)
    named = json.loads(value) if op == "in" else [value]
    levels = [i for i, level in enumerate(branches.factors[column].levels) if level.label in named]
    return np.isin(values, levels, invert=op == "!=")


def opposite(branches: RuleSet, column: int, text: str) -> str:
    """The test that the other rows pass."""
    name = branches.feature_name(column)
    op, value = text.removeprefix(f"{name} ").split(" ", 1)
    if column in branches.factors:
        others = [level.label for level in branches.factors[column].levels if not np.isnan(level.high)]
        if op == "=" and len(others) == 2:
            return f"{name} = {others[1 - others.index(value)]}"
    return f"{name} {_OPPOSITE[op]} {value}"


def outcomes(branches: RuleSet, column: int, texts: list[str]) -> np.ndarray:
    """0, `PASSES` or `MISSING`, for tests of one feature by rows."""
    values = read_feature(branches, column)
    result = np.empty((len(texts), len(values)), np.uint8)
    for row, text in zip(result, texts, strict=True):
        row[:] = _passing(branches, column, text, values)
    result[:, np.isnan(values)] = MISSING
    return result


def tabulate(
    branches: RuleSet, y: np.ndarray, tests: list[tuple[int, str]], triples: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The count and mean of `y` in four cells, for each triple of a first test, a second and a context.

    A triple holds positions in `tests`, which are columns with their texts. The context -1 is all rows.
    """
    by_column = defaultdict(list)
    for i, (column, _) in enumerate(tests):
        by_column[column].append(i)
    sums, step = np.zeros((len(triples), 8 * MISSING + 1, 2)), _BLOCK_CELLS // len(tests)
    for start in range(0, len(y), step):
        table = replace(branches.table, cells=branches.table.cells[start : start + step])
        states = np.full((len(tests) + 1, table.n_rows), PASSES, np.uint8)
        for column, own in by_column.items():
            states[own] = outcomes(replace(branches, table=table), column, [tests[i][1] for i in own])
        _tabulate(states, triples, y[start : start + step], sums)
    counts, totals = sums[:, 4:8, 0], sums[:, 4:8, 1]
    return counts.astype(np.int64), totals / np.where(counts, counts, np.nan)


@bare_kernel
def _tabulate(states: np.ndarray, triples: np.ndarray, y: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(triples)):
        first, second, context = states[triples[i, 0]], states[triples[i, 1]], states[triples[i, 2]]
        for row in range(len(y)):
            # Rows outside the context land below cell 4, and those with a missing value beyond cell 7.
            cell = np.uint8(2 * first[row] + (second[row] & 1) + 2 * (second[row] & 4) + 4 * context[row])
            sums[i, cell, 0] += 1.0
            sums[i, cell, 1] += y[row]
