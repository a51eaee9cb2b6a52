"""Checking `X` and `y` for estimators in scikit-learn's style.

scikit-learn's own checks run where they apply, so the usual messages stay, but they raise endopy's errors.
It is imported only when a check runs: the commands for TREPAN and ALN files start without it.
"""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import EndopyError, InputError, InputTypeError
from endopy._utils.phrases import listed
from endopy.data.columns import label_codes
from endopy.data.containers import as_table, conform
from endopy.data.mixing import with_dtypes
from endopy.data.table import Table


@contextmanager
def input_errors() -> Iterator[None]:
    """Report what a library's check raises as the user's mistake. Only the check belongs in the block."""
    try:
        yield
    except EndopyError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from error
    except TypeError as error:
        raise InputTypeError(str(error)) from error


def training_table(X: Any) -> Table:
    """The rows given to `fit`."""
    return as_table(_checked(X, None))


def new_table(X: Any, like: Table, fitted: Any = None) -> Table:
    """New rows for the estimator `fitted`, in the columns and level codes of its training table `like`."""
    return conform(_checked(X, fitted), like)


def _checked(X: Any, fitted: Any) -> Any:
    """Put an array or a tensor through scikit-learn's checks. Frames pass, to be matched by their column names."""
    from scipy.sparse import issparse
    from sklearn.utils.validation import check_array, validate_data

    if hasattr(type(X), "detach"):
        X = with_dtypes(X)
    if not issparse(X) and (hasattr(X, "columns") or isinstance(X, dict | Table)):
        return X
    with input_errors():
        rows = X if issparse(X) or isinstance(X, np.ndarray) else np.asarray(X, object)
        if rows.dtype.names or np.ma.isMaskedArray(rows):
            return X
        has_text = rows.dtype.kind in "OUS" and any(isinstance(cell, str | bytes) for cell in rows.flat)
        dtype = None if has_text else "numeric"
        options = {"accept_sparse": "csc", "dtype": dtype, "ensure_all_finite": False}
        if fitted is None:
            return check_array(rows, **options)
        return validate_data(fitted, rows, reset=False, **options)


def refuse_gaps(table: Table, owner: str) -> None:
    """Name the columns with missing or infinite values, which the method `owner` cannot use."""
    bad = [
        table.names[column]
        for block in table.blocks(np.arange(len(table.names)))
        for column in block[~np.isfinite(table.values(block)).all(axis=1)]
    ]
    if bad:
        raise InputError(
            f"The columns {listed(bad)} hold missing values (NaN) or infinity, which {owner} cannot use. "
            "Drop those rows or fill the gaps, for example with sklearn.impute.SimpleImputer."
        )


def target_values(y: Any, table: Table) -> np.ndarray:
    """`y` as a flat array with one value for each row of `table`.

    scikit-learn pairs rows by position and pandas by label, so two indexes that differ are refused.
    """
    from sklearn.utils.validation import column_or_1d

    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    with input_errors():
        values = column_or_1d(with_dtypes(y) if hasattr(type(y), "detach") else y, warn=True)
    if len(values) != table.n_rows:
        raise InputError(f"X has {table.n_rows} rows but y has {len(values)} values. Give one value a row.")
    if table.index is not None and hasattr(y, "iloc") and not table.index.equals(y.index):
        raise InputError("The index of y differs from that of X. Pass y.loc[X.index], or y.to_numpy().")
    if missing := pd.isna(values).sum():
        raise InputError(f"y is missing (NaN) in {missing} of {len(values)} rows. Drop those rows.")
    return values


def target_numbers(y: Any, table: Table) -> np.ndarray:
    """`y` as finite numbers."""
    from sklearn.utils.validation import check_array

    values = target_values(y, table)
    with input_errors():
        return check_array(values, ensure_2d=False, dtype=np.float64, input_name="y")


def target_classes(y: Any, table: Table) -> np.ndarray:
    """`y` as class labels."""
    from sklearn.utils.multiclass import check_classification_targets

    labels = target_values(y, table)
    with input_errors():
        check_classification_targets(labels)
    return labels


def class_codes(labels: np.ndarray, classes: Sequence[Hashable]) -> np.ndarray:
    """The place of each of `labels` among the `classes` of a fitted model."""
    codes, seen = pd.factorize(labels)
    places = label_codes(seen.tolist(), classes)
    if (places < 0).any():
        raise InputError(
            f"y holds {listed(seen[places < 0].tolist())}, but the model's classes are {listed(classes)}. "
            "Use the labels that it was fitted with."
        )
    return places[codes]


def record_features(model: Any, names: Sequence[str], named: bool) -> None:
    """Set `n_features_in_`, and `feature_names_in_` only if the names are the user's."""
    model.n_features_in_ = len(names)
    if named:
        model.feature_names_in_ = np.array(names, object)
    elif hasattr(model, "feature_names_in_"):
        del model.feature_names_in_
