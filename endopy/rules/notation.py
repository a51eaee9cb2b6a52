"""Rules in endoR's notation, "X[,3]>0.5 & X[,7]<=2.5", in both directions. The text is parsed, never run."""

import re
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils import limits
from endopy._utils.errors import InputError, InputTypeError
from endopy.rules.literal import Literal
from endopy.rules.ruleset import GT, IN, LE, Factor, RuleSet, Tests
from endopy.rules.text import join_tests

_LABEL = r"'(?:[^'\\]|\\.)*'|" + r'"(?:[^"\\]|\\.)*"'
_TESTS = re.compile(rf"(?:{_LABEL}|[^&])+", re.DOTALL)
_TEST = re.compile(
    rf"""(?P<open>\(\s*)?X\[\s*,\s*(?P<column>[0-9]{{1,9}})\s*\]\s*
    (?:(?P<op><=|>=|<|>)\s*(?P<number>[-+]?(?:Inf|(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?))
      |%in%\s*c\((?P<labels>(?:\s*(?:{_LABEL}|NA)\s*,?)*+)\s*\))
    (?(open)\s*\|\s*is\.na\(X\[\s*,\s*(?P=column)\s*\]\)\s*\))""",
    re.VERBOSE | re.DOTALL,
)


def r_number(value: float) -> str:
    """The shortest exact text, in fixed or scientific form as R would choose."""
    if np.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    fixed = np.format_float_positional(value + 0.0, trim="-")
    scientific = np.format_float_scientific(value + 0.0, trim="-", exp_digits=2)
    return fixed if len(fixed) <= len(scientific) else scientific


def write_tests(tests: Tests, position: np.ndarray) -> np.ndarray:
    """The text of spread tests, whose variables stand at `position` among the data's columns."""
    text = np.empty(tests.size, object)
    fields = zip(position.tolist(), *(array.tolist() for array in tests[1:4]), strict=True)
    for i, (column, op, threshold, missing) in enumerate(fields):
        cell = f"X[,{column + 1}]"
        test = f"{cell}>0.5" if op == IN else f"{cell}{'<=' if op == LE else '>'}{r_number(threshold)}"
        text[i] = f"({test} | is.na({cell}))" if missing else test
    return text


def write_conditions(ruleset: RuleSet) -> list[str]:
    """Each rule's text over the table's own columns, with `%in%` for a set of levels."""
    tests = ruleset.tests
    text = write_tests(tests, tests.column)
    passing: dict[int, list[int]] = {test: [] for test in np.flatnonzero(tests.op == IN).tolist()}
    for test, level in zip(*(array.tolist() for array in tests.allowed()), strict=True):
        passing[test].append(level)
    for test, levels in passing.items():
        text[test] = _write_levels(ruleset.factors[tests.column[test]], int(tests.column[test]), levels)
    return join_tests(ruleset.rules, text)


def _write_levels(factor: Factor, column: int, passing: list[int]) -> str:
    levels = [factor.levels[number] for number in passing]
    if any(level.column < 0 for level in levels):
        return " & ".join(f"X[,{dummy.column + 1}]<=0.5" for dummy in factor.levels if dummy.column >= 0)
    labels = (
        "NA" if np.isnan(level.low) else "'" + re.sub(r"(['\\])", r"\\\1", level.label) + "'"
        for level in levels
    )
    return f"X[,{column + 1}] %in% c({','.join(labels)})"


def r_order(tests: Tests, position: np.ndarray) -> np.ndarray:
    """Each test's place when their text is sorted as R sorts it."""
    op, threshold = np.where(tests.op == IN, GT, tests.op), np.where(tests.op == IN, 0.5, tests.threshold)
    keys = list(zip(map(str, (position + 1).tolist()), op.tolist(), map(r_number, threshold), strict=True))
    place = np.empty(tests.size, np.int32)
    place[sorted(range(tests.size), key=keys.__getitem__)] = np.arange(tests.size)
    return place


def read_rules(rules: Any, columns: int) -> list[tuple[list[Literal], float]]:
    """The literals and `n` of each row of a table with `condition` and, optionally, `n`."""
    frame = pd.DataFrame(rules) if isinstance(rules, dict) else rules
    if not isinstance(frame, pd.DataFrame) or "condition" not in frame.columns:
        raise InputTypeError(
            'rules must be a DataFrame with a column `condition`, such as "X[,3]>0.5 & X[,7]<=2.5".'
        )
    n = pd.to_numeric(frame["n"], errors="coerce").to_numpy(float) if "n" in frame else np.ones(len(frame))
    if (bad := np.flatnonzero(~(np.isfinite(n) & (n >= 0)))).size:
        raise InputError(
            f"rules: n must be a number of 0 or more; row {bad[0] + 1} has {frame['n'].iloc[bad[0]]!r}."
        )
    known: dict[str, Literal] = {}
    read = []
    for row, (condition, times) in enumerate(zip(frame["condition"].tolist(), n.tolist(), strict=True), 1):
        text = str(condition)
        parts = _TESTS.findall(text) if "%in%" in text else text.split("&")
        if len(parts) > limits.TREE_DEPTH:
            raise InputError(
                f"rules: row {row} has {len(parts):,} tests. The limit is {limits.TREE_DEPTH:,}."
            )
        for part in parts:
            if part not in known:
                known[part] = _read_test(part.strip(), columns, row)
        read.append(([known[part] for part in parts], times))
    return read


def _read_test(text: str, columns: int, row: int) -> Literal:
    match = _TEST.fullmatch(text)
    if not match:
        raise InputError(
            f"rules: cannot read {text[:60]!r} in row {row}. Write tests as X[,3]>0.5, X[,7]<=2.5 or "
            "X[,2] %in% c('a','b'), as `to_endor()` does."
        )
    column, missing = int(match["column"]) - 1, bool(match["open"])
    if not 0 <= column < columns:
        raise InputError(f"rules: row {row} tests X[,{column + 1}], but data has the columns 1 to {columns}.")
    if match["op"]:
        value, op = float(match["number"]), match["op"]
        value = float(np.nextafter(value, -np.inf)) if op in ("<", ">=") else value
        return Literal(column, "<=" if op[0] == "<" else ">", value, missing)
    found = re.findall(f"{_LABEL}|NA", match["labels"], re.DOTALL)
    labels = frozenset(re.sub(r"\\(.)", r"\1", label[1:-1]) for label in found if label != "NA")
    return Literal(column, "in", labels, missing or "NA" in found)
