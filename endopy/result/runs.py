"""Resamples of one analysis: planned, partly run, or done."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputTypeError
from endopy.method.analysis import Outcome
from endopy.method.prepare import Prepared


@dataclass(eq=False, repr=False)
class Runs:
    """Prepared rules, their resamples, and the outcome of those that have run.

    `model2de_resampling` gives it whole. `pre_cluster` gives it with nothing run, and `model2de_cluster` with
    one resample. `stability_selection` and `evaluate_alpha` take one, or a list of pieces.

    Attributes
    ----------
    settings : dict
        The options that made it.
    """

    prepared: Prepared
    settings: dict[str, Any]
    copies: np.ndarray
    outcomes: dict[int, Outcome | None] = field(default_factory=dict)

    @property
    def partitions(self) -> list[np.ndarray]:
        """The row positions that each resample draws."""
        return [np.repeat(np.arange(len(copies)), copies) for copies in self.copies]

    @property
    def resamples(self) -> pd.DataFrame:
        """For each resample that has run: `one_class`, and its rules after pruning (`pdecisions`) and filtering."""
        rows = [
            (number, outcome is None, *((outcome.pruned, outcome.scored.rules.size) if outcome else (0, 0)))
            for number, outcome in sorted(self.outcomes.items())
        ]
        return pd.DataFrame(rows, columns=["resample", "one_class", "pdecisions", "rules"])

    def to_endor(self) -> dict[str, Any]:
        """`data`, `exec` and `partitions` as endoR has them, and in `resamp` each resample's tables."""
        from endopy.result.endor_tables import runs_tables

        return runs_tables(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the runs, with their data, to a file that `endopy.load` reads."""
        from endopy.result.saved import save

        save(self, path)

    def __repr__(self) -> str:
        rules, rows = self.prepared.ruleset.rules.size, self.copies.shape[1]
        done = f"{len(self.outcomes):,} of {len(self.copies):,} resamples done"
        return f"Runs of {rules:,} rules on {rows:,} rows: {done}"


def as_runs(runs: Any) -> Runs:
    """`runs` itself, or what its file holds."""
    if isinstance(runs, str | os.PathLike):
        from endopy.result.saved import load

        runs = load(runs)
    if not isinstance(runs, Runs):
        raise InputTypeError(
            f"Expected what model2de_resampling, pre_cluster or model2de_cluster gives, not a {type(runs).__name__}."
        )
    return runs
