"""When two computed numbers count as equal: when they agree to about 12 significant digits."""

import numpy as np

TIE = 1e-12

_DROPPED_BITS = 13


def significant(values: np.ndarray) -> np.ndarray:
    """Round away the last digits, so that a tie stays a tie whatever order it was summed in."""
    bits = np.ascontiguousarray(values, float).view(np.int64)
    return ((bits + (1 << _DROPPED_BITS - 1)) & -(1 << _DROPPED_BITS)).view(float)
