"""Checks of settings, rows and labels, and warnings about a result that should not be trusted."""

import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from endopy.neural.rebc.report import Report
from endopy.neural.rebc.weights import MAX_DIRECT_LIMIT
from endopy.table import Table

_RANGES = {
    "n_hidden": (Integral, 1, np.inf),
    "n_bins": (Integral, 2, np.inf),
    "eps1": (Real, 0, np.inf),
    "eps2": (Real, 0, np.inf),
    "beta": (Real, 0, np.inf),
    "eta2": (Real, 0, 0.5),
    "min_accuracy": (Real, 0, 1),
    "max_accuracy_loss": (Real, 0, 1),
    "n_init": (Integral, 1, np.inf),
    "direct_limit": (Integral, 0, MAX_DIRECT_LIMIT),
    "cluster_tolerance": (Real, 0, 1),
    "max_rules": (Integral, 1, np.inf),
}
_OPTIONAL = {"n_hidden", "min_accuracy"}
_READABLE_LITERALS = 200
_FAITHFUL = 0.9


def check_settings(settings: dict[str, Any]) -> None:
    for name, (kind, low, high) in _RANGES.items():
        value = settings[name]
        if value is None and name in _OPTIONAL:
            continue
        noun = "a whole number" if kind is Integral else "a number"
        span = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
        message = f"{name} must be {noun} {span}, not {value!r}."
        if not isinstance(value, kind):
            raise TypeError(message)
        if not low <= float(value) <= high or value == np.inf:
            raise ValueError(message)


def check_rows(X: Any, fitted: Any = None) -> Any:
    """Put an array through scikit-learn's checks. Frames pass, to be matched by their column names."""
    if hasattr(X, "columns") or isinstance(X, dict | Table):
        return X
    rows = X if issparse(X) or isinstance(X, np.ndarray) else np.asarray(X, object)
    if rows.dtype.names or np.ma.isMaskedArray(rows):
        return X
    has_text = rows.dtype.kind in "OUS" and any(isinstance(cell, str | bytes) for cell in rows.flat)
    options = {"accept_sparse": "csc", "dtype": None if has_text else "numeric", "ensure_all_finite": False}
    return (
        check_array(rows, **options)
        if fitted is None
        else validate_data(fitted, rows, reset=False, **options)
    )


def check_labels(y: Any, n_rows: int) -> np.ndarray:
    """`y` as a flat array of classes, one a row."""
    if y is None:
        raise ValueError("Rebc requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    if len(labels) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(labels)} labels. Give one label a row.")
    if missing := pd.isna(labels).sum():
        raise ValueError(f"y is missing (NaN) in {missing} of {n_rows} rows. Drop those rows.")
    check_classification_targets(labels)
    return labels


def warn_if_poor(report: Report) -> None:
    """Say so if the rules are too long to read, or do not describe their network."""
    literals = round(report.n_rules * report.literals_per_rule)
    if literals > _READABLE_LITERALS:
        warnings.warn(
            f"The rules hold {literals:,} literals, a sign that the network is large or has fitted noise. "
            "For shorter rules, raise max_accuracy_loss or set min_accuracy to the accuracy that you "
            "expect on new rows.",
            stacklevel=4,
        )
    if report.fidelity < _FAITHFUL:
        warnings.warn(
            f"The rules agree with the network on only {report.fidelity:.1%} of the training rows. "
            "Lower cluster_tolerance, or use Trepan.",
            stacklevel=4,
        )
