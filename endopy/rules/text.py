"""Rules as people read them: "Age > 40 & Sex = female"."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from endopy._utils.arrays import positions_by_value
from endopy._utils.decimals import decimal_text
from endopy.data.table import Table
from endopy.rules.literal import Literal
from endopy.rules.ruleset import IN, LE, Rules, RuleSet

# Most libraries compare in float32, so a threshold's digits past this precision say nothing.
_PRECISION = 1.3e-7


def conditions(ruleset: RuleSet) -> list[str]:
    """Each rule's text. Read literally, it selects the rule's rows."""
    return join_tests(ruleset.rules, describe_tests(ruleset, np.flatnonzero(np.bincount(ruleset.rules.ids))))


def describe_tests(ruleset: RuleSet, used: np.ndarray) -> np.ndarray:
    """An array with an entry for each test of `ruleset`, which holds the text of those that are `used`."""
    tests = ruleset.tests
    text = np.empty(tests.size, object)
    for column, which in positions_by_value(tests.column[used]):
        own = tests.take(used[which])
        if own.op[0] == IN:
            factor = ruleset.factors[column]
            labels: list[list[str]] = [[] for _ in which]
            for test, level in zip(*own.allowed(), strict=True):
                labels[test].append(factor.levels[level].label)
            text[used[which]] = [f"{factor.name} = {' or '.join(passing)}" for passing in labels]
        else:
            text[used[which]] = _comparisons(ruleset.table, column, own.op == LE, own.threshold, own.missing)
    return text


def literal_text(literal: Literal, table: Table) -> str:
    """One comparison, with its threshold exact. `table` gives names and labels, and needs no rows."""
    name = table.names[literal.column]
    if not isinstance(literal.value, frozenset):
        return f"{name} {literal.op} {decimal_text(literal.value)}"
    labels = table.levels[literal.column]
    inside = [str(label) for label in labels if label in literal.value]
    outside = [str(label) for label in labels if label not in literal.value]
    negated = 0 < len(outside) < len(inside)
    return _levels_text(name, outside if negated else inside, negated)


def _levels_text(name: str, labels: Sequence[str], negated: bool) -> str:
    if not negated:
        return f"{name} = {' or '.join(labels)}"
    return f"{name} != {labels[0]}" if len(labels) == 1 else f"{name} not in {{{', '.join(labels)}}}"


def join_tests(rules: Rules, text: np.ndarray) -> list[str]:
    """Each rule's text from that of its tests."""
    parts: Sequence[str] = text[rules.ids].tolist()
    return [" & ".join(parts[start:stop]) for start, stop in pairwise(rules.offsets.tolist())]


def _comparisons(
    table: Table, column: int, below: np.ndarray, threshold: np.ndarray, missing: np.ndarray
) -> list[str]:
    name, values = table.names[column], np.unique(table.values([column]))
    gaps = np.isnan(values[-1])
    distinct, place = np.unique(threshold, return_inverse=True)
    bounds = _short_bounds(distinct, values)
    texts = []
    for is_below, i, passes in zip(below.tolist(), place.tolist(), missing.tolist(), strict=True):
        number, strict = bounds[i]
        if number == "inf" and is_below != passes:
            gap = "missing" if table.stand_in is None else f"{table.stand_in:g} or missing"
            texts.append(f"{name} is {'not ' * is_below}{gap}")
            continue
        text = plain = (
            f"{name} {('<' if strict else '<=') if is_below else ('>=' if strict else '>')} {number}"
        )
        if (
            table.stand_in is not None
            and table.stand_in in values
            and ((table.stand_in <= distinct[i]) == is_below) != passes
        ):
            text += f" or {name} = {table.stand_in:g}" if passes else f" and {name} != {table.stand_in:g}"
        if passes and gaps:
            text += " or missing"
        texts.append(text if text == plain else f"({text})")
    return texts


def _short_bounds(thresholds: np.ndarray, values: np.ndarray) -> list[tuple[str, bool]]:
    """For each distinct threshold t, a short number that splits `values` as `x <= t` does, and if it needs `<`."""
    padded, above = (
        np.r_[-np.inf, values[~np.isnan(values)], np.inf],
        np.searchsorted(values, thresholds, "right"),
    )
    bounds: dict[tuple[str, bool], None] = {}
    for t, lower, upper in zip(
        thresholds.tolist(), padded[above].tolist(), padded[above + 1].tolist(), strict=True
    ):
        # XGBoost's `x < 0` and LightGBM's `x <= 1e-35` both mean a split at zero.
        candidates = (0.0 if digits == 5 else float(f"{t:.{digits}g}") for digits in range(5, 18))
        for number in candidates:
            bound = decimal_text(number), number == upper and number > t
            near = number == t or abs(number - t) <= _PRECISION * abs(t) or abs(t) < 1.1e-35
            if near and lower <= number <= upper and bound not in bounds:
                break
        bounds[bound if bound not in bounds else (f"{t:.17e}", False)] = None
    return list(bounds)
