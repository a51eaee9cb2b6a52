"""One table of endoR against the same table of endopy."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

TOLERANCE = 1e-6
"""Of a number's size, or of `_SMALLEST` if that is more."""

AGREEING = ("equal", "tie")
"""The verdicts that count as agreement."""

_SMALLEST = 1e-3
_COLUMN = re.compile(r"X\[,([0-9]+)\]")
_NUMBERS = [
    *("len", "support", "err", "pred", "gain", "imp", "n", "inN", "imp_sd", "n_sd", "pdecisions"),
    *("importance", "influence", "association_sign"),
]


@dataclass(frozen=True, eq=False)
class Stage:
    """The numbers of both sides by rule, node or edge. `theirs` is None if R did not get this far."""

    name: str
    theirs: pd.DataFrame | None
    ours: pd.DataFrame
    tie: bool = False

    @cached_property
    def gaps(self) -> pd.Series:
        """For each row of either side, the largest relative difference; infinite if the other side lacks it."""
        theirs = self.ours.iloc[:0] if self.theirs is None else self.theirs
        a, b = (side[~side.index.duplicated()] for side in (theirs, self.ours))
        columns = a.columns.intersection(b.columns)
        a, b = a[columns].align(b[columns], axis=0)
        gaps = ((a - b).abs() / np.maximum(a.abs(), b.abs()).clip(lower=_SMALLEST)).fillna(np.inf).max(axis=1)
        repeated = [*theirs.index[theirs.index.duplicated()], *self.ours.index[self.ours.index.duplicated()]]
        return gaps.mask(gaps.index.isin(repeated), np.inf)

    @property
    def differing(self) -> pd.Index:
        return self.gaps.index[self.gaps > TOLERANCE]

    @property
    def verdict(self) -> str:
        if self.theirs is None and len(self.ours):
            return "absent in R"
        return "tie" if self.tie else "differs" if len(self.differing) else "equal"

    def as_tie(self) -> "Stage":
        return replace(self, tie=True)

    def summary(self) -> dict[str, object]:
        shared = self.gaps[np.isfinite(self.gaps)]
        return {
            "stage": self.name,
            "endor": 0 if self.theirs is None else len(self.theirs),
            "endopy": len(self.ours),
            "agree": len(self.gaps) - len(self.differing),
            "largest_difference": shared.max() if len(shared) else np.nan,
            "verdict": self.verdict,
        }

    def side_by_side(self) -> pd.DataFrame:
        """The rows that differ, with each side's numbers."""
        sides = {"endor": self.theirs, "endopy": self.ours}
        parts = [
            own[own.index.isin(self.differing)].assign(side=side)
            for side, own in sides.items()
            if own is not None
        ]
        return (
            pd.concat(parts).sort_index(kind="stable").rename_axis(self.name).set_index("side", append=True)
        )


def keyed(table: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """A table's numbers by rule, node or unordered pair. `X[,j]` is written as its name among `columns`."""
    if "condition" in table:
        codes, conditions = pd.factorize(table["condition"].astype(object))
        tests = {test for condition in conditions for test in condition.split(" & ")}
        named = {test: _in_names(test, columns) for test in tests}
        rules = [
            " & ".join(sorted(named[test] for test in condition.split(" & "))) for condition in conditions
        ]
        keys = [rules[code] for code in codes.tolist()]
    elif "x" in table:
        keys = [" -- ".join(sorted(pair)) for pair in zip(table["x"], table["y"], strict=True)]
    else:
        keys = list(table["var"])
    if "resample" in table:
        keys = [f"{number}: {key}" for number, key in zip(table["resample"], keys, strict=True)]
    numbers = table[[name for name in _NUMBERS if name in table]].astype(object).astype(float)
    return numbers.fillna(0).set_axis(pd.Index(keys, dtype=object))


def column_checksums(data: pd.DataFrame) -> pd.DataFrame:
    """Each column's position, and a mean of its values in which no two rows weigh the same."""
    cells = data.to_numpy(float).clip(-1e300, 1e300)
    weights = np.random.default_rng(0).uniform(1, 2, len(cells)) / len(cells)
    return pd.DataFrame(
        {"position": np.arange(cells.shape[1]), "checksum": weights @ cells},
        pd.Index(data.columns, dtype=object),
    )


def _in_names(test: str, columns: Sequence[str]) -> str:
    match = _COLUMN.match(test)
    return f"{columns[int(match[1]) - 1]}{test[match.end() :]}" if match else test
