"""The supported features: their values by class, their prevalence, their effect and its q-value."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch

from endopy.method.keywords import names_its_options
from endopy.plots import style
from endopy.plots.feature_data import FeatureData, verdicts
from endopy.plots.profiles import Profile, Profiles, profiles
from endopy.plots.rows import draw_estimates, row_panel, write_rows
from endopy.plots.sheet import Sheet
from endopy.plots.style import HIGH, INK, LABEL_LENGTH, LOW, MUTED, NOTE_SIZE, TEXT_SIZE

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

_ROW, _GAP, _ABOVE, _BELOW = 23.0, 18.0, 44.0, 16.0
_VALUES, _PREVALENCE, _EFFECT, _Q = 128.0, 62.0, 90.0, 36.0
_SMALL = NOTE_SIZE - 1
# Each half's colour, and how far its marks lie from the middle of the row.
_HALVES, _THICKNESS = ((HIGH, -0.17), (LOW, 0.17)), 0.13
_FEWEST_FOR_A_BOX = 3


@names_its_options
def plot_associations(
    de: DecisionEnsemble,
    *,
    associations: pd.DataFrame | None = None,
    abundances: Iterable[str] | None = None,
    max_features: int | None = 15,
    label_length: int | None = LABEL_LENGTH,
    title: str | None = None,
    ax: Axes | None = None,
    fig: Figure | SubFigure | None = None,
    fit: bool = False,
) -> Figure:
    """Draw the supported features: values and prevalence by class, the effect with its interval, and q.

    A numeric target is cut at its median, for the values and the prevalence alone.

    Parameters
    ----------
    de
        The result.
    associations
        In place of `de.associations`. Features with a column's name in `explained_by` are set apart.
    abundances
        The features that are relative abundances on a scale of 1, to be shown as percentages. By default,
        the taxa, if their values are such.
    max_features
        Show at most this many, one of each `signal` first; None for all.
    label_length, title, ax, fig, fit
        As in `plot_features`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import endopy
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> de = endopy.model2de(RandomForestClassifier(5, random_state=0).fit(X, y), "rf", X, y, class_pos=1)
    >>> plot_associations(de, max_features=4).axes[0].get_title()
    'Features that go with target = 1'
    """
    style.check_limits(label_length, max_features)
    data, sheet = FeatureData(de, abundances), Sheet(ax, fig, fit)
    most = min(max_features or np.inf, max(1.0, (sheet.room[1] - _ABOVE - _BELOW - 30) / _ROW))
    shown = profiles(verdicts(de, associations), data, most, _FEWEST_FOR_A_BOX)
    words = data.outcome
    if title is None:
        stands = not shown.rows or not shown.rows[0].caveat
        title = f"Features that go with {words.name}" if stands else f"No finding stands for {words.name}"
    if not (rows := shown.rows):
        return sheet.advise(title, "The data supports no feature.", de.notes)

    names = data.names.labels([row.feature for row in rows], label_length)
    under = [
        "; ".join(style.shorten([part], label_length)[0] for part in (row.contrast, row.caveat) if part)
        for row in rows
    ]
    effects = [row.estimate.text if row.estimate else "" for row in rows]
    left = max(style.widest(names), style.widest(under, _SMALL)) + 8
    has_values = any(box for row in rows for box in row.boxes)
    has_prevalence = any(share is not None for row in rows for share in row.prevalence)
    effect_at = left + has_values * (_VALUES + _GAP) + has_prevalence * (_PREVALENCE + _GAP)
    text_width = style.widest(effects, NOTE_SIZE) + 8
    width = max(effect_at + _EFFECT + text_width + _Q, style.widest(shown.halves, NOTE_SIZE) * 2 + 70)
    note = _note(has_values, data, shown)
    sheet.open(width, _ABOVE + _ROW * len(rows) + _BELOW, title, note)
    top, height = sheet.height - _ABOVE, _ROW * len(rows)

    def panel(x: float, wide: float, heading: str, ticks: list[tuple[float, str]]) -> Axes:
        made = row_panel(sheet, (x, top - height, wide, height), len(rows), ticks)
        sheet.write(x, top + 14, heading, NOTE_SIZE, bold=True)
        return made

    effect = panel(effect_at, _EFFECT, f"{words.effect_name} (95% CI)", shown.effects.ticks)
    colours = [MUTED if row.caveat else INK for row in rows]
    draw_estimates(effect, [row.estimate for row in rows], shown.effects.null, colours)
    boxes_and_bars = []
    if has_values:
        heading = "Abundance where present" if shown.abundance_ticks else "Values"
        boxes_and_bars.append(panel(left, _VALUES, heading, shown.abundance_ticks))
        _draw_boxes(boxes_and_bars[-1], rows)
    if has_prevalence:
        ticks = [(0.0, "0"), (0.5, "50"), (1.0, "100")]
        boxes_and_bars.append(panel(effect_at - _PREVALENCE - _GAP, _PREVALENCE, "Prevalence, %", ticks))
        _draw_prevalence(boxes_and_bars[-1], rows)
    middles = top - _ROW * (np.arange(len(rows)) + 0.5)
    write_rows(sheet, left - 6, middles + 4.5, names, TEXT_SIZE, colours, "right")
    write_rows(sheet, left - 6, middles - 5.5, under, _SMALL, [MUTED] * len(rows), "right")
    write_rows(sheet, effect_at + _EFFECT + 6, middles, effects, NOTE_SIZE, colours)
    q_at = effect_at + _EFFECT + text_width + _Q
    write_rows(sheet, q_at, middles, [row.q_value for row in rows], NOTE_SIZE, colours, "right")
    sheet.write(q_at - 8, top + 14, "q", NOTE_SIZE, bold=True)
    if explained := sum(bool(row.caveat) for row in rows):
        for faded in boxes_and_bars:
            faded.axhspan(
                len(rows) - explained - 0.5, len(rows) - 0.5, color="white", alpha=0.55, lw=0, zorder=5
            )
    figure = sheet.close()
    samples = [Patch(color=colour) for colour, _ in _HALVES]
    sheet.legend(0, sheet.height - 4, samples, shown.halves, ncols=2, handlelength=1.2)
    return figure


def _note(has_values: bool, data: FeatureData, shown: Profiles) -> str:
    sentences = [
        "Boxes: median and quartiles; whiskers: 10th to 90th percentile." * has_values,
        "Abundances are on a log scale." * any(data.is_abundance(row.feature) for row in shown.rows),
        "Each effect compares the groups named under the feature.",
        data.adjustment(),
        "q: false discovery rate.",
        shown.note,
    ]
    return " ".join(filter(None, sentences))


def _rectangles(ax: Axes, spans: list[tuple[float, float, float]], colour: str) -> None:
    """Draw each (middle, left, right)."""
    corners = [
        [(left, y - _THICKNESS), (right, y - _THICKNESS), (right, y + _THICKNESS), (left, y + _THICKNESS)]
        for y, left, right in spans
    ]
    ax.add_collection(PolyCollection(corners, facecolors=colour, linewidths=0, zorder=3), autolim=False)


def _draw_boxes(ax: Axes, rows: list[Profile]) -> None:
    boxes = []
    for half, (colour, shift) in enumerate(_HALVES):
        own = []
        for place, row in enumerate(rows):
            if box := row.boxes[half]:
                # A row with a scale of its own leaves room at both ends to name them.
                own.append([place + shift, *(0.22 + 0.56 * np.array(box) if row.ends else box)])
        y, start, low, median, high, stop = np.array(own).reshape(-1, 6).T
        ax.hlines(y, start, stop, color=colour, linewidth=0.9)
        _rectangles(ax, list(zip(y, low, high, strict=True)), colour)
        boxes.append((median, y))
    median, y = np.concatenate(boxes, axis=1)
    ax.vlines(median, y - 1.2 * _THICKNESS, y + 1.2 * _THICKNESS, color="black", linewidth=1.1, zorder=4)
    for place, row in enumerate(rows):
        for x, side, text in zip((0.2, 0.8), ("right", "left"), row.ends or (), strict=False):
            ax.text(x, place, text, size=_SMALL - 0.5, color=MUTED, ha=side, va="center")


def _draw_prevalence(ax: Axes, rows: list[Profile]) -> None:
    for half, (colour, shift) in enumerate(_HALVES):
        shares = [(place + shift, 0.0, row.prevalence[half]) for place, row in enumerate(rows)]
        _rectangles(ax, [(y, left, right) for y, left, right in shares if right is not None], colour)
