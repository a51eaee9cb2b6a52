"""The user's tables as the rows of numbers that a network reads."""

from typing import Any

import narwhals as nw
import numpy as np
from sklearn.utils import check_array

from endopy._utils.errors import InputError, InputTypeError
from endopy.data.fitting import input_errors, refuse_gaps
from endopy.data.table import Table
from endopy.neural.aln.surface import Variables


def numeric_rows(table: Table) -> np.ndarray:
    """The rows of a table that holds only finite numbers."""
    if not isinstance(table.cells, np.ndarray):
        raise InputTypeError("An ALN takes no sparse matrix. Pass X.toarray().")
    if others := [table.names[column] for column in table.levels]:
        raise InputError(f"An ALN takes numbers only. Encode {others[:5]}, as pandas.get_dummies does.")
    refuse_gaps(table, "an ALN")
    return np.ascontiguousarray(table.cells)


def matched_rows(X: Any, variables: Variables) -> np.ndarray:
    """The inputs as an array: from a frame by name, or by position where they have no names of their own."""
    names = variables.input_names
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
    with input_errors():
        rows = check_array(X, dtype=np.float64, order="C", input_name="X")
    if rows.shape[1] != len(names):
        raise InputError(f"X has {rows.shape[1]} columns, but the model has {len(names)} inputs.")
    return rows
