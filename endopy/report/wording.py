"""Numbers and names as they read in the report, with the outcome of small groups withheld."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from endopy.plots.style import number, outcome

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


class Wording:
    """How one result's variables and outcome are written.

    The mean outcome of a few samples comes close to telling each one's own, so `mean` withholds it for
    groups of fewer than `min_group`.
    """

    def __init__(self, de: DecisionEnsemble, min_group: int) -> None:
        self.outcome = outcome(de)
        self.classes = de.task == "classification"
        self.heading = f"Share with {self.outcome}" if self.classes else f"Mean of {self.outcome}"
        self.min_group = min_group
        self.stable = de._content.options.resampled
        self._spread = float(np.std(de._content.y))
        self.names = {
            var: str(feature) if pd.isna(level) else f"{feature} = {level}"
            for var, feature, level in de.nodes[["var", "feature", "level"]].itertuples(index=False)
        }

    def shows(self, mean: float, n: int) -> bool:
        """Whether the mean outcome of `n` samples may be shown."""
        return bool(n >= self.min_group and np.isfinite(mean))

    def mean(self, mean: float, n: int) -> str:
        """The mean outcome of `n` samples."""
        if not self.shows(mean, n):
            return WITHHELD if 0 < n < self.min_group else ""
        if not self.classes:
            return number(mean, like=min(abs(mean) or np.inf, self._spread) / 10)
        percent = f"{mean:.0%}"
        return percent if mean in (0, 1) else {"0%": "<1%", "100%": ">99%"}.get(percent, percent)
