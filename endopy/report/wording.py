"""Numbers and names as they read in the report, with the outcome of small groups withheld."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from endopy._utils.phrases import in_words
from endopy.plots.feature_data import FeatureData
from endopy.plots.style import number, one_line

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

WITHHELD = "withheld"


def precise(value: float, signed: bool = False) -> str:
    """`value` to three significant digits; empty if it is missing."""
    return "" if pd.isna(value) else number(value, signed, like=value / 10)


def interval(value: float, low: float, high: float) -> str:
    """An effect with its interval."""
    text = precise(value, True)
    return text if pd.isna(low) or pd.isna(high) else f"{text} ({precise(low)} to {precise(high)})"


def share(value: float) -> str:
    """A share as a percentage, with a decimal where it is small; empty if it is missing."""
    if pd.isna(value):
        return ""
    return "<0.1%" if 0 < value < 0.001 else f"{value:.1%}" if 0 < value < 0.0995 else f"{value:.0%}"


class Wording:
    """How one result's features, variables and outcome are written.

    The mean outcome of a few samples comes close to telling each one's own, so `mean` withholds it for
    groups of fewer than `min_group`.
    """

    def __init__(self, de: DecisionEnsemble, min_group: int, abundances: Iterable[str] | None = None) -> None:
        self.data = FeatureData(de, abundances)
        self.outcome = self.data.outcome
        self.min_group = min_group
        self.stable = de._content.options.resampled
        self.y = self.data.y
        self._subjects = de._content.prepared.design.groups

    def named(self, features: Sequence[str], most: int) -> str:
        """For example "a, b and 3 more"."""
        names = [self.data.name(feature) for feature in features[:most]]
        return in_words(names + [f"{len(features) - most:,} more"] * (len(features) > most))

    def variable(self, feature: str, level: object) -> str:
        """The name of a node."""
        name = self.data.name(feature)
        return name if pd.isna(level) else f"{name} = {one_line(level)}"

    def mean_of(self, rows: np.ndarray) -> float:
        """The mean outcome of the `rows` that are true; NaN if they come from fewer than `min_group` subjects."""
        subjects = rows.sum() if self._subjects is None else len(np.unique(self._subjects[rows]))
        return self.outcome.target.mean(rows) if subjects >= self.min_group else np.nan

    def shows(self, mean: float, n: int) -> bool:
        """Whether the mean outcome of `n` samples may be shown. With the overall mean, it tells the others' too."""
        return bool(np.isfinite(mean) and n >= self.min_group and not 0 < len(self.y) - n < self.min_group)

    def mean(self, mean: float, n: int) -> str:
        """The mean outcome of `n` samples."""
        return self.outcome.mean(mean) if self.shows(mean, n) else WITHHELD if n else ""
