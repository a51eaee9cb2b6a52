"""Checks of single arguments."""

import math
from numbers import Integral, Real
from typing import Any

from endopy._utils.errors import InputError


def check_range(
    name: str, value: Any, least: float, most: float = math.inf, *, whole: bool = True, optional: bool = False
) -> None:
    """Refuse a value outside `least` to `most`, for an option that only one estimator or figure has."""
    if value is None and optional:
        return
    numeric = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (numeric and least <= value <= most and value < math.inf):
        noun = "a whole number" if whole else "a number"
        span = f"of {least} or more" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{name} must be {noun} {span}{', or None' * optional}; got {value!r}.")
