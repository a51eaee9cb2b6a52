"""What the figures of effects show, as places from 0 to 1 and text, for matplotlib and the page alike."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from endopy.plots.feature_data import FeatureData
from endopy.plots.outcomes import OutcomeWords
from endopy.plots.style import p_text, percent, stated, tick_text

# The ends of the whiskers, the ends of the box, and the median.
QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
_MOST_EXPLAINED = 4
_RATIOS = ((0.5, 1, 2), (0.2, 0.5, 1, 2, 5), (0.1, 0.3, 1, 3, 10), (0.01, 0.1, 1, 10, 100))
_MARGIN = 0.04
_PREVALENCE = {True: "in which it is present", False: "in the first of the groups compared"}

Ticks = list[tuple[float, str]]


class Estimate(NamedTuple):
    """An effect and the ends of its interval as places, and all three as text."""

    place: float
    low: float
    high: float
    text: str


class EffectAxis:
    """One scale for the `effect`, `effect_low` and `effect_high` of a table. Odds ratios lie on a log scale."""

    def __init__(self, table: pd.DataFrame, words: OutcomeWords) -> None:
        self._words = words
        values = table[["effect", "effect_low", "effect_high"]].to_numpy(float)
        values = values[np.isfinite(values)]
        low, high = values.min(initial=0), values.max(initial=0)
        if words.effect_is_ratio:
            ratios = next(
                (each for each in _RATIOS if max(-low, high) <= 1.5 * np.log(each[-1])), _RATIOS[-1]
            )
            ticks, texts = np.log(ratios), [f"{ratio:g}" for ratio in ratios]
            # The longer side reaches its tick, so that the scale can be read.
            below, above = (1, 0.5) if -low > high else (0.5, 1)
            low, high = np.clip(
                [min(low, below * ticks[0]), max(high, above * ticks[-1])], 1.5 * ticks[0], 1.5 * ticks[-1]
            )
        else:
            low, high = (low, high) if low < high else (-1, 1)
            ticks = np.asarray(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high))
            texts = [tick_text(tick) for tick in ticks]
        self._low, self._high = low - _MARGIN * (high - low), high + _MARGIN * (high - low)
        self.null = self._place(0)
        self.ticks: Ticks = [
            (self._place(tick), text)
            for tick, text in zip(ticks, texts, strict=True)
            if self._low <= tick <= self._high
        ]

    def _place(self, effect: float) -> float:
        return float(np.clip((effect - self._low) / (self._high - self._low), 0, 1))

    def estimate(self, row: Any) -> Estimate | None:
        """An interval that leaves the scale is cut at its end; the text has it whole."""
        if not np.isfinite(row.effect):
            return None
        low, high = (row.effect if np.isnan(end) else end for end in (row.effect_low, row.effect_high))
        text = self._words.effect_with_interval(row.effect, row.effect_low, row.effect_high)
        return Estimate(self._place(row.effect), self._place(low), self._place(high), text)


class Profile(NamedTuple):
    """One feature. `boxes` and `prevalence` have an entry for each half of the samples, or None.

    `ends` gives the ends of the row's own scale, unless it lies on the shared one of relative abundances. The
    `caveat` names the confounder that explains it, if one does.
    """

    feature: str
    contrast: str
    boxes: list[list[float] | None]
    ends: tuple[str, str] | None
    prevalence: list[float | None]
    estimate: Estimate | None
    q_value: str
    caveat: str


class Profiles(NamedTuple):
    """The rows of the figure of associations, the labels of the two halves, the scales, and a note.

    `prevalence` says what those bars count, as it reads after "the share of samples".
    """

    rows: list[Profile]
    halves: list[str]
    abundance_ticks: Ticks
    effects: EffectAxis
    note: str
    prevalence: str


def profiles(table: pd.DataFrame, data: FeatureData, most: float, least: int) -> Profiles:
    """The `most` leading features of `feature_data.verdicts`. Nothing is given of fewer than `least` samples."""
    shown = _leading(table[[feature in data for feature in table["feature"]]], most)
    halves = data.outcome.halves()
    quantiles = {name: _quantiles(data, name, halves, least) for name in shown["feature"]}
    of_shares = [box for name in data.shares & quantiles.keys() for box in quantiles[name] if box is not None]
    low, high = (np.floor(np.min(of_shares)), np.ceil(np.max(of_shares) + 1e-9)) if of_shares else (0, 1)
    powers = np.arange(high, low - 1, -np.ceil((high - low + 1) / 4))
    ticks = [
        ((power - low) / (high - low), f"{10 ** (power + 2):.10f}".rstrip("0").rstrip(".") + "%")
        for power in powers
    ]
    axis, rows = EffectAxis(shown, data.outcome), []
    for row in shown.itertuples():
        boxes, contrast = quantiles[row.feature], data.contrast(row)
        start, stop, ends = (
            (low, high, None) if row.feature in data.shares else _own_scale(data, row.feature, boxes)
        )
        enough = contrast is not None and min(contrast.inside.sum(), contrast.outside.sum()) >= least
        having = _having(data, row.feature, contrast)
        rows.append(
            Profile(
                row.feature,
                "" if contrast is None else contrast.label,
                [
                    None if box is None else ((box - start) / (stop - start)).round(2).tolist()
                    for box in boxes
                ],
                ends,
                [
                    None if having is None or half.sum() < least else float(having[half].mean())
                    for _, half in halves
                ],
                axis.estimate(row) if enough else None,
                p_text(row.q_value),
                row.explained_by and f"explained by {row.explained_by}",
            )
        )
    total = int(table["supported"].sum())
    note = f"Showing {len(rows):,} of the {total:,} supported features, one of each signal first." * (
        len(rows) < total
    )
    if any(row.caveat for row in rows):
        faded = "A feature that a confounder explains is faded: it is no finding, and is shown before that adjustment."
        note = f"{faded} {note}".strip()
    labels = [f"{label} (n = {half.sum():,})" for label, half in halves]
    barred = {data.is_abundance(row.feature) for row in rows if row.prevalence != [None] * len(halves)}
    counts = [meaning for of_taxa, meaning in _PREVALENCE.items() if of_taxa in barred]
    return Profiles(rows, labels, ticks if of_shares else [], axis, note, ", or ".join(counts))


def _leading(table: pd.DataFrame, most: float) -> pd.DataFrame:
    """Standing features, those that lead a signal before the others; then a few that a confounder explains."""
    standing, explained = table[table["standing"]], table[table["supported"] & ~table["standing"]]
    room = int(min(most, len(table)))
    fair = -(-room * len(explained) // max(len(standing) + len(explained), 1))
    explained = explained.head(max(min(_MOST_EXPLAINED, room // 3, fair), room - len(standing)))
    chosen = standing.sort_values("main", ascending=False, kind="stable").head(room - len(explained))
    return pd.concat([chosen.sort_index(), explained])


def _quantiles(
    data: FeatureData, feature: str, halves: list[tuple[str, np.ndarray]], least: int
) -> list[np.ndarray | None]:
    """Of an abundance, those of its logarithm where it is present."""
    if data.levels(feature) is not None or data.is_switch(feature):
        return [None] * len(halves)
    values = data.values(feature)
    if data.is_abundance(feature):
        values = np.log10(np.where(values > 0, values, np.nan))
    parts = (values[half & np.isfinite(values)] for _, half in halves)
    return [np.quantile(part, QUANTILES) if len(part) >= least else None for part in parts]


def _own_scale(
    data: FeatureData, feature: str, boxes: list[np.ndarray | None]
) -> tuple[float, float, tuple[str, str] | None]:
    """Round ends around the boxes of one row."""
    if not (drawn := [box for box in boxes if box is not None]):
        return 0, 1, None
    low, high = np.min(drawn), np.max(drawn)
    if data.is_abundance(feature):
        low, high = np.floor(low), np.floor(high) + 1
        return low, high, (tick_text(10**low), tick_text(10**high))
    low, *_, high = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high if high > low else low + 1)
    return low, high, (tick_text(low), tick_text(high))


def _having(data: FeatureData, feature: str, contrast: Any) -> np.ndarray | None:
    """The rows in which a taxon is present, or that have the level; None for a plain number."""
    if data.is_abundance(feature) or data.is_switch(feature):
        return data.values(feature) > 0
    return contrast.inside if contrast is not None and data.levels(feature) is not None else None


class ForestPlot(NamedTuple):
    """One feature's effect in each cohort and then in all, each with a label and a count, and their heterogeneity."""

    feature: str
    contrast: str
    rows: list[tuple[str, str, Estimate | None]]
    heterogeneity: str


def forest_plots(
    cohorts: Any, table: pd.DataFrame, data: FeatureData, most: float, least: int
) -> tuple[list[ForestPlot], EffectAxis]:
    """For the `most` leading findings that `cohorts` has, and their one scale."""
    # A cohort's effect is that of the feature alone, which no other pooled effect could be set beside.
    alone = table["standing"] & (table["view"] == "alone")
    known = table[alone & table["feature"].isin(cohorts.effects["feature"])]
    pooled = _leading(known, most)
    effects = cohorts.effects[cohorts.effects["feature"].isin(pooled["feature"])]
    effects = effects.assign(effect=effects["effect"].where(effects["n"] >= 2 * least))
    axis = EffectAxis(pd.concat([effects.dropna(subset="effect"), pooled]), data.outcome)
    spread = cohorts.heterogeneity.drop_duplicates("feature").set_index("feature").reindex(pooled["feature"])
    plots = []
    for row, i2, p_value in zip(pooled.itertuples(), spread["i2"], spread["p_value"], strict=True):
        own, contrast = effects[effects["feature"] == row.feature], data.contrast(row)
        rows = [(str(each.cohort), f"{each.n:,}", axis.estimate(each)) for each in own.itertuples()]
        rows.append(("All cohorts", f"{own['n'].sum():,}", axis.estimate(row)))
        text = "" if pd.isna(i2) else f"I² = {percent(i2)}, {stated('p', p_value)}"
        plots.append(ForestPlot(row.feature, "" if contrast is None else contrast.label, rows, text))
    return plots, axis
