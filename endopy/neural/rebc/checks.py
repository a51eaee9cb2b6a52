"""Checks of settings, rows and labels, and warnings about a result that should not be trusted."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from endopy._utils.checks import check_range
from endopy._utils.errors import InputError
from endopy.data.table import Table
from endopy.neural.rebc.report import Report
from endopy.neural.rebc.weights import MAX_DIRECT_LIMIT

_READABLE_LITERALS = 200
_FAITHFUL = 0.9


def check_settings(settings: dict[str, Any]) -> None:
    for name, least in (("n_bins", 2), ("n_init", 1), ("max_rules", 1)):
        check_range(name, settings[name], least)
    for name in ("eps1", "eps2", "beta"):
        check_range(name, settings[name], 0, whole=False)
    for name, most in (("eta2", 0.5), ("max_accuracy_loss", 1), ("cluster_tolerance", 1)):
        check_range(name, settings[name], 0, most, whole=False)
    check_range("direct_limit", settings["direct_limit"], 0, MAX_DIRECT_LIMIT)
    check_range("n_hidden", settings["n_hidden"], 1, optional=True)
    check_range("min_accuracy", settings["min_accuracy"], 0, 1, whole=False, optional=True)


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
        raise InputError("Rebc requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    if len(labels) != n_rows:
        raise InputError(f"X has {n_rows} rows but y has {len(labels)} labels. Give one label a row.")
    if missing := pd.isna(labels).sum():
        raise InputError(f"y is missing (NaN) in {missing} of {n_rows} rows. Drop those rows.")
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
