"""The user's tables as the rows of numbers that a network reads."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import narwhals as nw
import numpy as np

from endopy._utils.errors import InputError, InputTypeError
from endopy.data.fitting import input_errors, new_table, refuse_gaps
from endopy.data.recode import held_levels
from endopy.data.table import Table
from endopy.neural.aln.surface import Variables, unused
from endopy.rules.literal import Literal
from endopy.rules.text import literal_text

MAX_CATEGORIES = 200


def input_names(table: Table) -> tuple[list[str], dict[str, tuple[str, str]]]:
    """The inputs for a training table: one a numeric column, and one indicator for each label that occurs."""
    names, indicators = [], {}
    for column, name in enumerate(table.names):
        if column not in table.levels:
            names.append(name)
            continue
        labels = list(compress(table.levels[column], held_levels(table, column)))
        if len(labels) > MAX_CATEGORIES:
            raise InputError(
                f"Column {name!r} has {len(labels):,} different labels, and each would be an input. "
                f"Drop it if it identifies rows, or group its labels into at most {MAX_CATEGORIES}."
            )
        for label in labels:
            text = literal_text(Literal(column, "in", frozenset([label])), table)
            names.append(unused(text, frozenset([*table.names, *names])))
            indicators[names[-1]] = name, str(label)
    return names, indicators


def header(variables: Variables) -> Table:
    """The user's columns and their labels, without rows."""
    levels: dict[int, tuple[str, ...]] = {}
    for name in filter(variables.indicators.__contains__, variables.input_names):
        column, label = variables.indicators[name]
        place = variables.columns.index(column)
        levels[place] = (*levels.get(place, ()), label)
    return Table(variables.columns, np.empty((0, len(variables.columns))), levels, named=variables.named)


def numeric_rows(table: Table, names: Sequence[str], indicators: Mapping[str, tuple[str, str]]) -> np.ndarray:
    """Rows by the inputs `names`. A label that training did not see sets all its column's indicators to 0."""
    if not isinstance(table.cells, np.ndarray):
        raise InputTypeError("An ALN takes no sparse matrix. Pass X.toarray().")
    refuse_gaps(table, "an ALN")
    if not table.levels:
        return np.ascontiguousarray(table.cells)
    rows = np.empty((table.n_rows, len(names)))
    for j, name in enumerate(names):
        column, label = indicators.get(name, (name, None))
        cells = table.cells[:, place := table.names.index(column)]
        rows[:, j] = cells if label is None else cells == list(map(str, table.levels[place])).index(label)
    return rows


def on_columns(tests: Sequence[Literal], variables: Variables, columns: Table) -> list[Literal]:
    """Tests of inputs as tests of the user's `columns`, which are the `header` of `variables`."""
    literals = []
    for test in tests:
        name = variables.input_names[test.column]
        column, label = variables.indicators.get(name, (name, None))
        place = columns.names.index(column)
        if label is None:
            literals.append(test._replace(column=place))
        else:
            passing = (each for each in columns.levels[place] if (each == label) == (test.op == ">"))
            literals.append(Literal(place, "in", frozenset(passing)))
    return literals


def matched_rows(X: Any, variables: Variables) -> np.ndarray:
    """The inputs as an array: from a frame by name, or by position where they have no names of their own."""
    names = variables.input_names
    if variables.indicators or isinstance(X, Table):
        return numeric_rows(new_table(X, header(variables)), names, variables.indicators)
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame) and any(isinstance(c, str) for c in frame.columns):
        columns = list(frame.columns)
        absent = [name for name in names if name not in columns]
        if not absent and (variables.named or len(columns) == len(names)):
            X = frame.select(names).to_native()
        elif variables.named and not all(
            variables.is_numbered(variable) or columns[j : j + 1] == [names[j]]
            for j, variable in enumerate(variables.inputs)
        ):
            raise InputError(f"X lacks the columns {absent[:5]}. Rename its columns, or pass an array.")
    from sklearn.utils import check_array

    with input_errors():
        rows = check_array(X, dtype=np.float64, order="C", input_name="X")
    if rows.shape[1] != len(names):
        raise InputError(f"X has {rows.shape[1]} columns, but the model has {len(names)} inputs.")
    return rows
