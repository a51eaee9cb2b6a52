"""The settings of an extraction, and the values that each may take."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import numpy as np

VARIANTS = ("trepan", "disjunctive_trepan", "conjunctive_trepan", "lo_mofn")
CHOICES = {
    "variant": VARIANTS,
    "split_method": ("gain", "gain_ratio"),
    "estimation_method": ("kernel", "uniform"),
    "kernel_width": ("sqrt", "log"),
    "distribution_type": ("local", "global"),
}
_SHARE = "from 0 to 1", lambda value: 0 <= value <= 1
_POSITIVE = "of 1 or more", lambda value: value >= 1
_NOT_NEGATIVE = "of 0 or more", lambda value: 0 <= value < math.inf
_RANGES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "beam_width": _POSITIVE,
    "patience_counter": _POSITIVE,
    "mofn_level": _SHARE,
    "anchor": _SHARE,
    "distribution_alpha": _SHARE,
    "min_estimation_fraction": _SHARE,
    "patience_threshold": _SHARE,
    "stop_z": ("from 0 to 100", lambda value: 0 <= value <= 100),
    "stop_epsilon": ("above 0 and below 0.5", lambda value: 0 < value < 0.5),
    "validation_stop": ("that is 0 or 1", lambda value: value in (0, 1)),
}


@dataclass(frozen=True)
class Settings:
    """Checked settings. `Trepan` documents them."""

    variant: str = "trepan"
    tree_size_limit: int = 100
    min_sample: int = 1000
    beam_width: int = 2
    mofn_level: float = 0.05
    min_objects: float = 2
    max_thresholds: int = 128
    split_method: str = "gain"
    estimation_method: str = "kernel"
    kernel_width: str = "sqrt"
    anchor: float = 0
    distribution_type: str = "local"
    distribution_alpha: float = 0.1
    min_estimation_fraction: float = 0
    stop_z: float = 2.32
    stop_epsilon: float = 0.01
    patience_threshold: float = 0
    patience_counter: int = 1
    validation_stop: int = 0

    def __post_init__(self) -> None:
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            if name in CHOICES:
                if not isinstance(value, str) or value not in CHOICES[name]:
                    raise ValueError(f"{name} must be one of {', '.join(CHOICES[name])}; got {value!r}.")
                continue
            kind, noun = (Integral, "whole number") if field.type is int else (Real, "number")
            words, allowed = _RANGES.get(name, _NOT_NEGATIVE)
            if not isinstance(value, kind | np.bool_) or not allowed(value):
                raise ValueError(f"{name} must be a {noun} {words}; got {value!r}.")

    @property
    def purity_rows(self) -> float:
        """The rows that must agree before a leaf counts as pure."""
        return float(np.floor(self.stop_z**2 * (1 - self.stop_epsilon) / self.stop_epsilon))
