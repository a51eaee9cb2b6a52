"""Resamples of one analysis: planned, partly run, or done."""

import os
from typing import Any

import numpy as np
import pandas as pd

from endopy.result.content import Resamples


class Runs:
    """Prepared rules, their resamples, and the outcome of those that have run.

    `model2de_resampling` gives it whole. `pre_cluster` gives it with nothing run, and `model2de_cluster` with
    one resample. `stability_selection` and `evaluate_alpha` take one, or a list of pieces.
    """

    def __init__(self, content: Resamples) -> None:
        self._content = content

    @property
    def settings(self) -> dict[str, Any]:
        """The options that made it."""
        return self._content.options.settings()

    @property
    def partitions(self) -> list[np.ndarray]:
        """The row positions that each resample draws."""
        return self._content.partitions

    @property
    def resamples(self) -> pd.DataFrame:
        """For each resample that has run: `one_class`, and its rules after pruning (`pdecisions`) and filtering."""
        rows = [
            (number, outcome is None, *((outcome.pruned, outcome.scored.rules.size) if outcome else (0, 0)))
            for number, outcome in sorted(self._content.outcomes.items())
        ]
        return pd.DataFrame(rows, columns=["resample", "one_class", "pdecisions", "rules"])

    def to_endor(self) -> dict[str, Any]:
        """Give the runs under endoR's names and in its notation.

        Returns
        -------
        dict
            `data`, `exec` and `partitions`, and in `resamp` each resample's tables.

        Examples
        --------
        >>> import endopy, pandas as pd
        >>> X = pd.DataFrame({"age": range(100)})
        >>> y = 10.0 * (X["age"] > 49)
        >>> rules = pd.DataFrame({"condition": ["X[,1]>49.5"]})
        >>> runs = endopy.model2de_resampling(data=X, target=y, rules=rules, times=5)
        >>> len(runs.to_endor()["resamp"])
        5
        """
        from endopy.result.endor_tables import runs_tables

        return runs_tables(self._content)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the runs, with their data, to a file that `endopy.load` reads.

        Parameters
        ----------
        path : path
            The file to write.

        Examples
        --------
        >>> import endopy, pandas as pd
        >>> X = pd.DataFrame({"age": range(100)})
        >>> y = 10.0 * (X["age"] > 49)
        >>> rules = pd.DataFrame({"condition": ["X[,1]>49.5"]})
        >>> plan = endopy.pre_cluster(data=X, target=y, rules=rules, times=2)
        >>> plan.save("plan.endopy")
        >>> len(endopy.load("plan.endopy").partitions)
        2
        """
        from endopy.result.saved import save

        save(self._content, path)

    def __repr__(self) -> str:
        rules, rows = self._content.prepared.ruleset.rules.size, self._content.copies.shape[1]
        done = f"{len(self._content.outcomes):,} of {len(self._content.copies):,} resamples done"
        return f"Runs of {rules:,} rules on {rows:,} rows: {done}"
