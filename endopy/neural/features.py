"""What a fitted model records of its columns, under scikit-learn's names."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def record_features(model: Any, names: Sequence[str], named: bool) -> None:
    """Set `n_features_in_`, and `feature_names_in_` only if the names are the user's."""
    model.n_features_in_ = len(names)
    if named:
        model.feature_names_in_ = np.array(names, object)
    elif hasattr(model, "feature_names_in_"):
        del model.feature_names_in_
