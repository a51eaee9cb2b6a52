"""scikit-learn's objects that hold a fitted model."""

from typing import Any

from endopy.models.forest import Forest
from endopy.models.sklearn import from_estimator


def from_object(model: Any) -> Forest:
    """Read a scikit-learn estimator."""
    return from_estimator(model)
