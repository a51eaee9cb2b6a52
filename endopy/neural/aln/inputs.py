"""Checks on the tables and targets that users pass in."""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import validate_data

from endopy._utils.errors import InputError
from endopy.neural.aln.network import Variables
from endopy.neural.features import refuse_other_index


def training_rows(X: Any) -> tuple[np.ndarray, list[str] | None]:
    """The rows as an array, and the names of the columns if they have any."""
    if isinstance(X, pd.DataFrame):
        kinds = X.infer_objects().dtypes
        if others := [name for name, kind in kinds.items() if not pd.api.types.is_numeric_dtype(kind)]:
            raise InputError(f"An ALN takes numbers only. Encode {others[:5]}, as pandas.get_dummies does.")
        if gaps := X.columns[X.isna().any()].tolist():
            raise InputError(f"The columns {gaps[:5]} have missing values (NaN). Impute them or drop rows.")
    # A stand-in takes the names, so that a fit that fails leaves the real estimator as it was.
    probe = BaseEstimator()
    rows = validate_data(probe, X, dtype=np.float64, order="C", estimator="ALN")
    names = getattr(probe, "feature_names_in_", None)
    if names is not None and len(set(names)) < len(names):
        raise InputError(f"The column name {pd.Series(names).mode()[0]!r} is repeated. Rename one of them.")
    return rows, None if names is None else [str(name) for name in names]


def target_values(y: Any, X: Any) -> np.ndarray:
    """The target as numbers, one for each row of `X`."""
    if y is None:
        raise InputError("ALN requires y to be passed, but the target y is None.")
    values = column_or_1d(check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"), warn=True)
    check_consistent_length(X, values)
    refuse_other_index(X, y)
    return values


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
    rows = check_array(X, dtype=np.float64, order="C", input_name="X")
    if rows.shape[1] != len(names):
        raise InputError(f"X has {rows.shape[1]} columns, but the model has {len(names)} inputs.")
    return rows
