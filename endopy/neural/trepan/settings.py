"""The settings of an extraction, and the values that each may take."""

import math
from dataclasses import dataclass, fields
from numbers import Integral

import numpy as np

from endopy._utils.checks import check_range
from endopy._utils.errors import InputError

# What each variant may add to m when it adds a literal.
RAISES = {"trepan": (0, 1), "disjunctive_trepan": (0,), "conjunctive_trepan": (1,)}
VARIANTS = (*RAISES, "lo_mofn")
CHOICES = {
    "variant": VARIANTS,
    "split_method": ("gain", "gain_ratio"),
    "estimation_method": ("kernel", "uniform"),
    "kernel_width": ("sqrt", "log"),
    "distribution_type": ("local", "global"),
}
_SHARES = ("mofn_level", "anchor", "distribution_alpha", "min_estimation_fraction", "patience_threshold")
# The least and the most, where they are not 0 and no limit.
_RANGES: dict[str, tuple[float, float]] = {
    "beam_width": (1, math.inf),
    "patience_counter": (1, math.inf),
    "stop_z": (0, 100),
    **dict.fromkeys(_SHARES, (0, 1)),
}


@dataclass(frozen=True)
class Settings:
    """Checked settings. `Trepan` documents them."""

    variant: str = "trepan"
    tree_size_limit: int = 100
    min_sample: int = 1000
    shared_sample: int = 0
    max_test_size: int = 0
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
                    raise InputError(f"{name} must be one of {', '.join(CHOICES[name])}; got {value!r}.")
            elif name == "stop_epsilon":
                if not (isinstance(value, float | np.floating) and 0 < value < 0.5):
                    raise InputError(f"{name} must be a number above 0 and below 0.5; got {value!r}.")
            elif name == "validation_stop":
                if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
                    raise InputError(f"{name} must be 0 or 1; got {value!r}.")
            else:
                check_range(name, value, *_RANGES.get(name, (0, math.inf)), whole=field.type is int)

    @property
    def purity_rows(self) -> float:
        """The rows that must agree before a leaf counts as pure."""
        return float(np.floor(self.stop_z**2 * (1 - self.stop_epsilon) / self.stop_epsilon))
