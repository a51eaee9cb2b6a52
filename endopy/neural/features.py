"""What a fitted model records of its columns, under scikit-learn's names, and how it pairs rows with targets."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from endopy._utils.errors import InputError


def record_features(model: Any, names: Sequence[str], named: bool) -> None:
    """Set `n_features_in_`, and `feature_names_in_` only if the names are the user's."""
    model.n_features_in_ = len(names)
    if named:
        model.feature_names_in_ = np.array(names, object)
    elif hasattr(model, "feature_names_in_"):
        del model.feature_names_in_


def refuse_other_index(X: Any, y: Any) -> None:
    """Raise if `X` and `y` are both pandas objects of one length whose row labels differ."""
    if hasattr(X, "iloc") and hasattr(y, "iloc") and len(X) == len(y) and not X.index.equals(y.index):
        raise InputError("The index of y differs from that of X. Pass y.loc[X.index], or y.to_numpy().")
