"""The page's small plots, as places from 0 to 1 that its template draws in HTML and SVG."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from endopy.plots import curves
from endopy.plots.profiles import Ticks
from endopy.plots.style import CATEGORIES, RISKS, percent, tick_text, typeset
from endopy.report.context import Score
from endopy.report.groups import Group
from endopy.report.wording import Wording

_DASHES = ("none", "6 3", "2 2", "7 2 2 2")
_MOST_NAMED_TICKS = 5
_SURVIVAL_POINTS = 20


class Bars:
    """Draws groups as bars, all on the one scale that holds these `groups`."""

    def __init__(self, groups: Iterable[Group], words: Wording) -> None:
        self._words = words
        means = np.array([group.mean for group in groups if words.shows(group.mean, group.n)])
        self._low, self._start, self._high = words.outcome.bar_range(means)

    def _place(self, mean: float) -> float:
        return round((mean - self._low) / (self._high - self._low or 1), 3)

    def rows(self, groups: Iterable[Group]) -> list[dict[str, Any]]:
        """For each group its `label`, `n` and `mean` as text, and its `bar` from the start to its end, or None."""
        return [
            {
                "label": group.label,
                "n": f"{group.n:,}",
                "mean": self._words.mean(group.mean, group.n),
                "bar": [self._place(self._start), self._place(group.mean)]
                if self._words.shows(group.mean, group.n)
                else None,
            }
            for group in groups
        ]


class Line(NamedTuple):
    """Points by (x, y), or by (x, y, low, high) for dots with whiskers."""

    label: str
    points: list[list[float]]
    colour: str
    dashes: str


class Plot(NamedTuple):
    """Lines on two axes. The `diagonal` is that of guessing, or of perfect prediction."""

    lines: list[Line]
    x_label: str
    x_ticks: Ticks
    y_label: str
    y_ticks: Ticks
    diagonal: bool = False
    heading: str = ""


class _Axis:
    """A scale with round ends that holds `values`."""

    def __init__(self, values: Any, as_percent: bool = False, whole: bool = False) -> None:
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole)
        ticks = np.asarray(locator.tick_values(low, high if high > low else low + 1))
        self._low, self._high = ticks[0], ticks[-1]
        texts = [f"{100 * tick:g}%" if as_percent else tick_text(tick) for tick in ticks]
        crowded = len(ticks) > 4 and max(map(len, texts)) > 5
        self.ticks: Ticks = list(zip(self(ticks).tolist(), texts, strict=True))[:: 1 + crowded]

    def __call__(self, values: Any) -> np.ndarray:
        return ((np.asarray(values, float) - self._low) / (self._high - self._low)).round(3)


def _line(place: int, label: str, *columns: np.ndarray) -> Line:
    points = np.column_stack(columns).tolist()
    return Line(label, points, CATEGORIES[place % len(CATEGORIES)], _DASHES[place % len(_DASHES)])


def score_plot(score: Score, words: Wording) -> Plot | None:
    """The ROC curves, or observed against predicted, in steps too large to show a single sample."""
    if score.observed is None:
        return None
    if score.metric == curves.CONCORDANCE:
        return _survival_plot(score, words.min_group)
    if curves.is_classes(score.observed):
        lines = [
            _line(
                place,
                each.name,
                curves.roc_curve(each.observed, each.predicted, words.min_group).round(3),
            )
            for place, each in enumerate([score, *score.beside])
            if each.observed is not None
        ]
        ticks = [(place, percent(place)) for place in (0, 0.25, 0.5, 0.75, 1)]
        return Plot(
            lines,
            "False alarms (1 \N{MINUS SIGN} specificity)",
            ticks,
            "Cases found (sensitivity)",
            ticks,
            True,
        )
    predicted, mean, spread = curves.calibration(score.observed, score.predicted, 2 * words.min_group).T
    if not len(mean):
        return None
    axis = _Axis([predicted, mean - spread, mean + spread])
    line = _line(0, "", *map(axis, (predicted, mean, mean - spread, mean + spread)))
    name = words.outcome.name
    return Plot(
        [line],
        f"Predicted {name}",
        axis.ticks,
        f"Observed {name}: mean and standard deviation",
        axis.ticks,
        True,
    )


def _survival_plot(score: Score, least: int) -> Plot | None:
    """Kaplan-Meier curves at round times, with at least `least` events between two points and as many at risk."""
    across, up, lines = _Axis([0, np.abs(score.observed).max()]), _Axis([0, 1], as_percent=True), []
    grid = MaxNLocator(_SURVIVAL_POINTS, steps=[1, 2, 5, 10]).tick_values(0, np.abs(score.observed).max())
    thirds = curves.by_predicted_risk(score.observed, score.predicted)
    for place, (label, (times, events)) in enumerate(thirds.items()):
        curve, counted = curves.kaplan_meier(times, events, np.ones(len(times))), 0
        shown: list[float] = []
        for time in grid:
            if min((seen := events[times <= time].sum()) - counted, (times > time).sum()) >= least:
                shown, counted = [*shown, time], seen
        if shown:
            survival = curve.survival[np.searchsorted(curve.times, shown, "right") - 1]
            line = _line(place, label, across([0, *shown]), up([1, *survival.round(2)]))
            lines.append(line._replace(colour=RISKS[place]))
    return Plot(lines, "Time", across.ticks, "Samples without the event", up.ticks) if lines else None


def alpha_plot(alphas: pd.DataFrame, n_rows: int) -> Plot:
    """The share of the samples that the stable rules cover, by alpha."""
    table = alphas.sort_values("alpha")
    across, up = _Axis([0, *table["alpha"]]), _Axis([0, 1], as_percent=True)
    line = _line(0, "", across(table["alpha"]), up(table["n_samp"] / n_rows))
    return Plot([line], "Alpha", across.ticks, "Samples covered", up.ticks)


def profile_plots(profile: Any, words: Wording) -> list[Plot]:
    """The mean outcome along one feature of a pair, at each level of the other; a plot for each of a third's."""
    table = profile.table
    if table.empty:
        return []
    low, _, high = words.outcome.bar_range(table["mean"].to_numpy())
    up = _Axis([low, high], as_percent=words.outcome.measure_is_share)
    # Bins stand evenly, under their ranges: a bin's median could be one sample's value.
    bins = pd.Index(table.sort_values("place")["bin"].unique())
    places = (np.arange(len(bins)) + 0.5) / len(bins)
    step = -(-len(bins) // _MOST_NAMED_TICKS)
    ticks = list(zip(places.round(3).tolist(), bins, strict=True))[step // 2 :: step]
    levels: Sequence[str] = table["line"].unique().tolist()
    return [
        Plot(
            [
                _line(
                    levels.index(label),
                    typeset(label),
                    places[bins.get_indexer(cells["bin"])].round(3),
                    up(cells["mean"]),
                )
                for label, cells in own.groupby("line", sort=False)
            ],
            words.data.name(profile.x),
            ticks,
            words.outcome.measure,
            up.ticks,
            heading=typeset(panel),
        )
        for panel, own in table.sort_values("place", kind="stable").groupby("panel", sort=False)
    ]
