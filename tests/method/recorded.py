"""The cases recorded with R endoR, and how to compare tables with them."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(__file__).parents[1] / "data"
_NAMES = {"classPos": "class_pos", "K": "k"}


def read(path):
    return pd.read_csv(path, dtype=str).apply(_exact)


def _exact(column):
    for kind in (int, float):
        with suppress(ValueError):
            return column.astype(object).astype(kind)
    return column


def load_case(folder):
    """The case's description, and the arguments and options of its call."""
    case = json.loads((folder / "case.json").read_text())
    arguments = (
        folder / case["model"],
        case["model_type"],
        read(folder / "data.csv"),
        read(folder / "target.csv")["target"],
    )
    return case, arguments, {_NAMES.get(name, name): value for name, value in case["args"].items()}


def read_partitions(path):
    return np.loadtxt(path, int, delimiter=",")


def keyed(table):
    """A table by its rules, nodes or unordered pairs, in sorted order."""
    if "condition" in table:
        key = [" & ".join(sorted(condition.split(" & "))) for condition in table["condition"]]
    elif "x" in table:
        key = [" | ".join(sorted(pair)) for pair in zip(table["x"], table["y"], strict=True)]
    else:
        key = table.iloc[:, 0].tolist()
    return table.select_dtypes("number").set_axis(pd.Index(key, dtype=object)).sort_index()


def assert_same(ours, theirs, tolerance=1e-6):
    ours, theirs = keyed(ours), keyed(theirs)
    assert ours.index.tolist() == theirs.index.tolist()
    for column in theirs:
        np.testing.assert_allclose(
            ours[column], theirs[column].fillna(0), tolerance, tolerance / 1000, err_msg=column
        )


def with_rows(rules, data):
    """The rules of an `exec` table that hold a row, found by reading their text."""
    X, known = data.to_numpy(), {}

    def passes(test):
        if test not in known:
            column, rest = test.removeprefix("X[,").split("]")
            values = X[:, int(column) - 1]
            known[test] = values <= float(rest[2:]) if rest.startswith("<=") else values > float(rest[1:])
        return known[test]

    return rules[
        [np.all([passes(test) for test in text.split(" & ")], axis=0).any() for text in rules["condition"]]
    ]
