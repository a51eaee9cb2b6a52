"""The tests of `de.interactions` as text, and the rows that pass them."""

import numpy as np

from endopy._jit import bare_kernel
from endopy.interactions.source import read_feature
from endopy.rules.ruleset import RuleSet

FAILS, PASSES, MISSING = 0, 1, 4
_OPPOSITE = {">": "<=", "<=": ">", "=": "!=", "!=": "="}


def write_test(branches: RuleSet, column: int, values: np.ndarray, at: int, flip: bool) -> str:
    """A cut after `values[at]`, or a level, or the opposite if `flip`. `values` are the distinct ones."""
    name = branches.feature_name(column)
    if column not in branches.factors:
        return f"{name} {'<=' if flip else '>'} {_between(float(values[at]), float(values[at + 1]))}"
    if len(values) == 2:
        at, flip = int(not flip), False
    return f"{name} {'!=' if flip else '='} {branches.factors[column].levels[int(values[at])].label}"


def _between(low: float, high: float) -> str:
    """A short number that is at least `low` and less than `high`."""
    if low <= 0 < high:
        return "0"
    middle = low / 2 + high / 2
    numbers = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    cut = next((number for number in numbers if low <= number < high), low)
    return repr(cut).removesuffix(".0")


def read_test(branches: RuleSet, column: int, text: str) -> tuple[str, float]:
    """The comparison in a test of this column, and its cut or the position of its level."""
    op, value = text.removeprefix(f"{branches.feature_name(column)} ").split(" ", 1)
    if column in branches.factors:
        return op, [level.label for level in branches.factors[column].levels].index(value)
    return op, float(value)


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
    """`FAILS`, `PASSES` or `MISSING`, for tests of one feature by rows."""
    values = read_feature(branches, column)
    result = np.empty((len(texts), len(values)), np.uint8)
    compare = {">": np.greater, "<=": np.less_equal, "=": np.equal, "!=": np.not_equal}
    for row, text in zip(result, texts, strict=True):
        op, value = read_test(branches, column, text)
        row[:] = compare[op](values, value)
    result[:, np.isnan(values)] = MISSING
    return result


def tabulate(states: np.ndarray, triples: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The count and mean of `y` in four cells, for each triple of a first test, a second and a context."""
    sums = np.zeros((len(triples), 8 * MISSING + 1, 2))
    _tabulate(states, triples, y, sums)
    counts, totals = sums[:, 4:8, 0], sums[:, 4:8, 1]
    return counts.astype(np.int64), totals / np.where(counts, counts, np.nan)


@bare_kernel
def _tabulate(states: np.ndarray, triples: np.ndarray, y: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(triples)):
        first, second, context = states[triples[i, 0]], states[triples[i, 1]], states[triples[i, 2]]
        for row in range(len(y)):
            # A missing value lands in cell 8 or beyond.
            cell = np.uint8(2 * first[row] + (second[row] & 1) + 2 * (second[row] & 4) + 4 * context[row])
            sums[i, cell, 0] += 1.0
            sums[i, cell, 1] += y[row]
