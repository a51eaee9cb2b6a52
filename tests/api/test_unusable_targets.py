"""Targets that look like numbers but cannot be used as they are."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

import endopy

Y = np.arange(10.0)


@pytest.mark.parametrize(
    ("target", "message"),
    [(np.ma.masked_greater(Y, 7), "2 missing values"), (Y * 1e200, "Rescale"), (Y * 1e-200, "Rescale")],
)
def test_the_target_is_refused(target, message):
    with pytest.raises(ValueError, match=message):
        endopy.model2de(DecisionTreeRegressor().fit(Y[:, None], Y), data=Y[:, None], target=target)
