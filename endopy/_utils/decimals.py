"""The shortest decimal number that does a job."""

import math

import numpy as np

MOST_DIGITS = 17
"""Significant digits that tell any two float64 values apart."""


def shortest_between(low: float, high: float, near: float | None = None) -> float:
    """A number with `low <= cut < high`: 0 if that will do, or else the middle, or `near`, in the fewest digits.

    Examples
    --------
    >>> shortest_between(0.1234, 0.1361), shortest_between(0.0, 7.0)
    (0.13, 0.0)
    """
    if low <= 0 < high:
        return 0.0
    aims = (low / 2 + high / 2, low) if near is None else (near,)
    rounded = (float(f"{aim:.{digits}g}") for digits in range(1, MOST_DIGITS + 1) for aim in aims)
    return next((cut for cut in rounded if low <= cut < high and math.isfinite(cut)), low)


def is_whole(values: np.ndarray) -> bool:
    """Whether all `values` are finite whole numbers."""
    return bool((values == np.floor(values)).all() and np.isfinite(values).all())


def decimal_text(number: float) -> str:
    """The shortest text that reads back as `number`, with no ".0"."""
    return repr(float(number) + 0.0).removesuffix(".0")
