"""Importance as a lollipop chart, beside influence by level."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import ceil
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import ColorType

from endopy.method.keywords import names_its_options
from endopy.plots import style
from endopy.plots.levels import LevelMap, check_order
from endopy.plots.names import Names
from endopy.plots.sheet import Sheet
from endopy.plots.style import GRID, HIGH, INK, LABEL_LENGTH, LOW, MID, MUTED, NOTE_SIZE, TEXT_SIZE

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

_ROW, _GAP, _KEY, _HEADING = 15.0, 12.0, 84.0, 16.0
_SIDE_BY_SIDE = 3
# Their rows are empty here; `plot_associations` is the figure for them.
_MOST_IN_NO_RULE = 5


@overload
def plot_features(de: DecisionEnsemble, *, return_all: Literal[False] = False, **options: Any) -> Figure: ...
@overload
def plot_features(de: DecisionEnsemble, *, return_all: Literal[True], **options: Any) -> dict[str, Any]: ...
@names_its_options  # type: ignore[misc]
def plot_features(
    de: DecisionEnsemble,
    *,
    levels_order: Iterable[object] | None = None,
    colour_low: ColorType = LOW,
    colour_mid: ColorType = MID,
    colour_high: ColorType = HIGH,
    return_all: bool = False,
    max_features: int | None = 30,
    label_length: int | None = LABEL_LENGTH,
    title: str | None = None,
    ax: Axes | None = None,
    fig: Figure | SubFigure | None = None,
    fit: bool = False,
) -> Figure | dict[str, Any]:
    """Draw each feature's share of the importance, beside the influence of each of its levels.

    Parameters
    ----------
    de
        The result.
    levels_order
        Levels from left to right. Those left out follow; cut columns go from low to high by default.
    colour_low, colour_mid, colour_high
        The colours of negative, zero and positive influence.
    return_all
        Return the tables and the two panels with the figure.
    max_features
        Show at most this many, the most important; None for all. A small `ax` or `fig` may hold fewer.
        The figure says when it leaves some out.
    label_length
        Shorten names of more characters than this; None never does.
    title
        In place of the title, which names what is explained.
    ax, fig
        One Axes, whose space is shared out among the panels, or an empty figure. By default, a new figure.
    fit
        Resize `fig` to suit the content.

    Returns
    -------
    Figure
        With `return_all`, a dict instead: `figure`, the whole tables `importance` and `influences`, and
        the Axes `importance_p` and `influence_p`.

    Examples
    --------
    >>> import endopy
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> de = endopy.model2de(RandomForestClassifier(5, random_state=0).fit(X, y), "rf", X, y, class_pos=1)
    >>> len(endopy.plot_features(de, max_features=3).axes[0].get_yticklabels())
    3
    """
    style.check_result(de)
    sheet = Sheet(ax, fig, fit)
    title = f"Features that explain {style.outcome(de)}" if title is None else title
    colours = (colour_low, colour_mid, colour_high)
    figure, panels = draw_features(sheet, [de], [], title, levels_order, colours, max_features, label_length)
    if not return_all:
        return figure
    return {
        "figure": figure,
        "importance": de.features.copy(),
        "importance_p": panels[0],
        "influences": de.nodes[["var", "feature", "level", "influence"]].copy(),
        "influence_p": panels[-1],
    }


def draw_features(
    sheet: Sheet,
    results: Sequence[DecisionEnsemble],
    headings: Sequence[str],
    title: str,
    levels_order: Iterable[object] | None,
    colours: tuple[ColorType, ColorType, ColorType],
    max_features: int | None,
    label_length: int | None,
) -> tuple[Figure, list[Axes]]:
    """Draw two panels for each result, on shared rows and scales. Return the figure and the panels."""
    style.check_limits(label_length, max_features)
    order = check_order(levels_order)
    ranked = _ranked(results)
    if not ranked:
        notes = list(dict.fromkeys(note for de in results for note in de.notes))
        return sheet.advise(title, "There is no feature to show.", notes), [sheet.ax]

    bands = ceil(len(results) / _SIDE_BY_SIDE)
    across = ceil(len(results) / bands)
    above = _HEADING * (2 if headings else 1)
    fitting = max(1.0, (sheet.room[1] / bands - above - 20) / _ROW)
    in_rules = len({feature for de in results for feature in de.nodes["feature"]})
    most = min(max_features, in_rules + _MOST_IN_NO_RULE) if max_features else len(ranked)
    features = ranked[: int(min(most, fitting))]
    nodes = [de.nodes[de.nodes["feature"].isin(features)] for de in results]
    together = pd.concat([part for part in nodes if len(part)] or nodes[:1])
    levels = LevelMap(together, order, results[0].levels, label_length)
    scale = style.influence_scale(together["influence"], *colours)
    totals = [
        style.shares(de.features.set_index("feature")["importance"]).reindex(features) for de in results
    ]
    largest = float(np.nanmax(totals)) or 1.0

    names = Names(results[0]._content.table.names).labels(features, label_length)
    left = max(style.text_size(name)[0] for name in names) + 8
    least = 105.0 if headings else 160.0
    extra = above + levels.label_height + 8
    width = left + across * (least + levels.width + 2 * _GAP) + _KEY
    note = _note(len(features), len(ranked), levels.left_out)
    sheet.open(width, max(108, bands * (_ROW * len(features) + extra)), title, note)

    stems = least + (sheet.width - width) / across
    rows = min(sheet.height / bands - extra, 2 * _ROW * len(features))
    panels = []
    for place, (part, total) in enumerate(zip(nodes, totals, strict=True)):
        band, column = divmod(place, across)
        x, top = left + column * (stems + levels.width + 2 * _GAP), sheet.height - band * (rows + extra)
        panels.append(sheet.panel((x, top - above - rows, stems, rows)))
        _draw_stems(panels[-1], total, largest)
        sheet.row_labels(panels[-1], [] if column else names)
        panels.append(sheet.panel((x + stems + _GAP, top - above - rows, levels.width, rows)))
        levels.draw(panels[-1], part, features, scale, list(total.dropna().index))
        if headings:
            heading = style.clip(headings[place], 0.85 * (stems + levels.width), TEXT_SIZE + 1)
            sheet.write(x, top, heading, TEXT_SIZE + 1, bold=True)
        sheet.write(x, top - above + 13, "Share of importance" if len(part) else "No rule", TEXT_SIZE, MUTED)
        sheet.write(x + stems + _GAP, top - above + 13, levels.heading, TEXT_SIZE, MUTED)
    if len(together):
        sheet.colour_bar(sheet.width - _KEY + 4, sheet.height - 3, scale, "Influence", results[0].task)
    return sheet.close(), panels


def _ranked(results: Sequence[DecisionEnsemble]) -> list[object]:
    """Every result's first feature, then every result's second, and so on."""
    tables = [
        de.features.assign(place=de.features["importance"].rank(method="first", ascending=False))
        for de in results
        if len(de.features)
    ]
    if not tables:
        return []
    merged = pd.concat(tables).sort_values(["place", "importance"], ascending=[True, False])
    merged = merged.sort_values("importance", key=lambda importance: importance == 0, kind="stable")
    return list(merged["feature"].drop_duplicates())


def _draw_stems(ax: Axes, importance: pd.Series, largest: float) -> None:
    rows = np.arange(len(importance))
    ax.hlines(rows, 0, 1.06 * largest, color=GRID, linewidth=0.6)
    ax.hlines(rows, 0, np.nan_to_num(importance), color=MUTED, linewidth=1.4)
    ax.scatter(importance, rows, s=26, color=INK, linewidths=0, zorder=3, clip_on=False)
    style.tidy(ax)
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=2).tick_values(0, largest)
    ticks = [tick for tick in ticks if 0 <= tick <= largest]
    ax.set_xticks(ticks, [f"{100 * tick:g}%" for tick in ticks], size=NOTE_SIZE)
    ax.tick_params(axis="x", length=2, pad=1)
    ax.set(xlim=(0, 1.06 * largest), ylim=(len(rows) - 0.5, -0.5))


def _note(shown: int, features: int, levels_left_out: int) -> str:
    sentences = []
    if shown < features:
        sentences.append(f"Showing the {shown:,} most important of {features:,} features.")
    if levels_left_out:
        sentences.append(f"Less important levels left out: {levels_left_out:,}.")
    return " ".join(sentences)
