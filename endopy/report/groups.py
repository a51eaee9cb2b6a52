"""The data behind a node or an edge, as counts and mean outcomes of groups of samples."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from endopy._utils.decimals import decimal_text, shortest_between
from endopy._utils.phrases import in_words
from endopy.report.wording import Wording

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble


class Group(NamedTuple):
    """Some of the samples: what they share, how many they are, and their mean outcome."""

    label: str
    n: int
    mean: float


class Groups:
    """Splits the training rows by the variables of a result."""

    def __init__(self, de: DecisionEnsemble, words: Wording) -> None:
        self._de, self._names = de, words.names
        self._nodes = de.nodes.set_index("var")

    def is_level(self, var: str) -> bool:
        """Whether `var` is one level of its feature rather than a number."""
        return not pd.isna(self._nodes.at[var, "level"])

    def explain(self, var: str) -> list[str]:
        """Sentences on what `var` stands for: the range of its level, and the taxa that joined it."""
        feature, level = self._nodes.loc[var, ["feature", "level"]]
        levels, joined, sentences = self._de.levels, self._de.new_features, []
        same = levels[(levels["feature"] == feature) & (levels["level"] == level)]
        for low, high in same[["low", "high"]].itertuples(index=False):
            bounds = [
                f"{word} {cut:.4g}" for word, cut in (("above", low), ("up to", high)) if np.isfinite(cut)
            ]
            sentences += [f"{level} means {', '.join(bounds)}."] * bool(bounds)
        if joined is not None:
            members = joined.loc[
                (joined["newFeature"] == feature) & (joined["Feature"] != feature), "Feature"
            ]
            if len(members):
                sentences.append(
                    f"Its rules include those of {in_words(list(members))}; the data shown is its own."
                )
        return sentences

    def of_node(self, var: str, parts: int = 4) -> list[Group]:
        """From the samples that lack a level to those that have it, or from low values to high.

        The samples with a missing number come last, if there are any.
        """
        return [self._group(label, rows) for label, rows in self._split(var, parts)]

    def of_edge(self, x: str, y: str) -> list[Group]:
        """The samples split both ways."""
        across = self._split(y, 2)
        return [
            self._group(f"{first}\n{second}", rows & others)
            for first, rows in self._split(x, 2)
            for second, others in across
        ]

    def _group(self, label: str, rows: np.ndarray) -> Group:
        n = int(rows.sum())
        return Group(label, n, float(self._de._content.y[rows].mean()) if n else np.nan)

    def _split(self, var: str, parts: int) -> list[tuple[str, np.ndarray]]:
        values, name = np.asarray(self._de.variable_values(var), float), self._names[var]
        if self.is_level(var):
            feature, level = self._nodes.loc[var, ["feature", "level"]]
            return [(f"{feature} ≠ {level}", ~(values > 0.5)), (name, values > 0.5)]
        missing = np.isnan(values)
        known = values[~missing]
        if np.isin(known, (0, 1)).all():
            split = [(f"{name} = {value}", values == value) for value in (0, 1)]
        else:
            split = _ranges(name, values, _cuts(known, parts))
        return split + [(f"{name} is missing", missing)] * bool(missing.any())


def _cuts(values: np.ndarray, parts: int) -> list[float]:
    """Short numbers that split `values` as their quantiles do. Only 0 may be a sample's own value."""
    finite = values[np.isfinite(values)]
    distinct = np.unique(finite)
    if len(distinct) < 2:
        return []
    quantiles = np.quantile(finite, np.arange(1, parts) / parts)
    above = np.searchsorted(distinct, quantiles, "right").clip(1, len(distinct) - 1)
    gaps = dict(zip(above.tolist(), quantiles.tolist(), strict=True))
    lows = np.where(distinct == 0, 0, np.nextafter(distinct, np.inf))
    return [
        shortest_between(lows[at - 1], distinct[at], near if lows[at - 1] <= near < distinct[at] else None)
        for at, near in gaps.items()
    ]


def _ranges(name: str, values: np.ndarray, cuts: list[float]) -> list[tuple[str, np.ndarray]]:
    known = ~np.isnan(values)
    if not cuts:
        return [(f"{name} is lower", np.zeros_like(known)), (f"{name} has its one value", known)]
    shown = [decimal_text(cut) for cut in cuts]
    inner = [f"{low} < {name} ≤ {high}" for low, high in pairwise(shown)]
    labels = [f"{name} ≤ {shown[0]}", *inner, f"{name} > {shown[-1]}"]
    part = np.searchsorted(cuts, values)
    return [(label, known & (part == place)) for place, label in enumerate(labels)]
