"""Rules in endoR's notation, "X[,3]>0.5 & X[,7]<=2.5", in both directions. The text is parsed, never run."""

import math
import re
from collections.abc import Collection
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils import limits
from endopy._utils.arrays import offsets_of
from endopy._utils.errors import InputError, InputTypeError
from endopy.rules.literal import Literal
from endopy.rules.ruleset import GT, IN, LE, RuleSet, Tests
from endopy.rules.text import join_tests
from endopy.rules.variables import Variables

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
        whole = math.nextafter(threshold, math.inf)
        if op == IN:
            test = f"{cell}>0.5"
        elif whole.is_integer() and not threshold.is_integer():
            test = f"{cell}{'<' if op == LE else '>='}{r_number(whole)}"
        else:
            test = f"{cell}{'<=' if op == LE else '>'}{r_number(threshold)}"
        text[i] = f"({test} | is.na({cell}))" if missing else test
    return text


def write_over_variables(ruleset: RuleSet, variables: Variables) -> list[str]:
    """Each rule's text over a column for each variable."""
    used, local = np.unique(ruleset.rules.ids, return_inverse=True)
    tests = ruleset.tests.take(used)
    text = write_tests(tests, variables.of_test[used])
    for i in np.flatnonzero(tests.op == IN).tolist():
        passes = _passing(ruleset, tests, i)
        if passes.sum() != 1:
            text[i] = _write_dummies(
                variables.find(np.full(len(passes), tests.column[i]), np.arange(len(passes))), passes
            )
    return join_tests(ruleset.rules._replace(ids=local), text)


def write_conditions(ruleset: RuleSet) -> list[str]:
    """Each rule's text over the table's own columns, with `%in%` for a set of a column's labels."""
    tests, groups = ruleset.tests, ruleset.groups
    text = write_tests(tests, tests.column)
    for i in np.flatnonzero(tests.op == IN).tolist():
        column, passes = int(tests.column[i]), _passing(ruleset, tests, i)
        levels = ruleset.factors[column].levels
        if column in groups:
            text[i] = _write_dummies(np.array([level.column for level in levels]), passes)
        else:
            labels = (
                "NA" if np.isnan(level.low) else "'" + re.sub(r"(['\\])", r"\\\1", level.label) + "'"
                for level in compress(levels, passes)
            )
            text[i] = f"X[,{column + 1}] %in% c({','.join(labels)})"
    return join_tests(ruleset.rules, text)


def written_lengths(ruleset: RuleSet, dummies: Collection[int] | None = None) -> np.ndarray:
    """The tests in each rule's text, where the factors `dummies`, by default the groups, are 0/1 columns."""
    tests, parts = ruleset.tests, np.ones(ruleset.tests.size, int)
    sets = np.flatnonzero(
        (tests.op == IN) & np.isin(tests.column, list(ruleset.groups if dummies is None else dummies))
    )
    levels, passing = ruleset.level_counts(sets)
    parts[sets] = np.where(passing == 1, 1, np.maximum(levels - passing, 1))
    return np.diff(offsets_of(parts[ruleset.rules.ids])[ruleset.rules.offsets])


def _passing(ruleset: RuleSet, tests: Tests, i: int) -> np.ndarray:
    size = len(ruleset.factors[tests.column[i]].levels)
    return np.unpackbits(tests.levels[i], count=size, bitorder="little").view(bool)


def _write_dummies(columns: np.ndarray, passes: np.ndarray) -> str:
    """One level's column is 1, or each other level's is 0. A reference level has the column -1."""
    if passes.sum() == 1 and columns[passes][0] >= 0:
        return f"X[,{columns[passes][0] + 1}]>0.5"
    zeros = np.sort(columns[~passes & (columns >= 0)]).tolist()
    return " & ".join(f"X[,{j + 1}]<=0.5" for j in zeros) or f"X[,{columns.max() + 1}]<=Inf"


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
