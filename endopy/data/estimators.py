"""Checks of an estimator's own state. Unlike `fitting`, importing this imports scikit-learn."""

from typing import Any

import numpy as np
from sklearn import exceptions
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from endopy._utils.errors import InputError
from endopy.data.fitting import input_errors


class NotFittedError(InputError, exceptions.NotFittedError):
    """An estimator was used before `fit`."""


def check_fitted(model: Any) -> None:
    """Refuse an estimator that has not been fitted."""
    try:
        check_is_fitted(model)
    except exceptions.NotFittedError as error:
        raise NotFittedError(str(error)) from None


def random_state_of(seed: Any) -> np.random.RandomState:
    """The `RandomState` that a `random_state` option stands for."""
    with input_errors():
        return check_random_state(seed)
