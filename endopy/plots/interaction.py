"""The data behind one pair of features."""

from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import stdtrit

from endopy._utils.errors import InputError
from endopy.evidence.interactions.cells import MISSING, PASSES, Cut, describe, outcomes
from endopy.evidence.source import feature_columns
from endopy.plots import style
from endopy.result.validation import wilson

_MOST_POINTS = 400
# The share at each end of a cell that is not drawn, lest a few wild values flatten the lines.
_TAIL = 0.05
_SHIFT, _SPREAD = 0.14, 0.085


class _Test(NamedTuple):
    """A feature's label, the words for failing and passing its test, and each row's outcome."""

    label: str
    sides: tuple[str, str]
    rows: np.ndarray


def plot_interaction(de: Any, x: str, y: str, *, ax: Axes | None = None) -> Axes:
    """Draw the four cells behind a row of `de.interactions`: the rows, their means and 95% intervals.

    Lines that are not parallel suggest an interaction. The subtitle gives the verdict, which also allows for
    the other features and for the search.

    Parameters
    ----------
    de
        The result.
    x, y
        Two features. `x` runs along the axis, and `y` gives the two lines.
    ax
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    style.check_result(de)
    columns = feature_columns(de._content.branches)
    x, y = (_feature(columns, name) for name in (x, y))
    pair = _pair(de.interactions, x, y)
    ax = style.new_figure(6.0, 4.6).add_subplot() if ax is None else ax
    found = de._content.pairs.cells.get((pair["x"], pair["y"]))
    if found is None:
        reason = "Too few rows have one without the other, the two rank the rows alike, or the model hardly uses them."
        style.advise(ax, f"{' and '.join(style.shorten([x, y]))} could not be tested.", [reason])
        return ax
    cuts = [cut for cut in (found[:2] if x == pair["x"] else found[1::-1]) + found[2:] if cut]
    names = [de._content.branches.feature_name(cut.column) for cut in cuts]
    across, lines, *context = (
        _test(de, *parts) for parts in zip(cuts, names, style.shorten(names), strict=True)
    )
    shown = (
        (across.rows != MISSING) & (lines.rows != MISSING) & (context[0].rows == PASSES if context else True)
    )
    for side in (0, 1):
        cells = [np.flatnonzero(shown & (across.rows == i) & (lines.rows == side)) for i in (0, 1)]
        _draw_line(ax, de, cells, side, lines.sides[side])
    where = f"Where {context[0].label} {context[0].sides[1]}" if context else "In all rows"
    _dress(ax, de, across, lines, f"{where} (n = {shown.sum():,}). {_verdict(pair)}")
    return ax


def _feature(columns: dict[str, int], name: object) -> str:
    """The feature of this name, or of the node of this name."""
    text = str(name)
    feature = text if text in columns else text.rpartition("__")[0]
    if feature not in columns:
        close = get_close_matches(text, columns, 1)
        hint = f"Did you mean {close[0]!r}?" if close else "Take x and y from a row of de.interactions."
        raise InputError(f"{name!r} is no feature of this result. {hint}")
    return feature


def _pair(pairs: pd.DataFrame, x: str, y: str) -> pd.Series:
    if x == y:
        raise InputError(f"x and y are both {x!r}. Give two different features.")
    found = pairs[pairs["x"].isin([x, y]) & pairs["y"].isin([x, y])]
    if found.empty:
        raise InputError(f"No branch of the model holds both {x!r} and {y!r}. Take a row of de.interactions.")
    return found.iloc[0]


def _test(de: Any, cut: Cut, name: str, label: str) -> _Test:
    texts = describe(de._content.branches, [cut.opposite(), cut])
    fails, passes = style.shorten([text.removeprefix(f"{name} ") for text in texts], 30)
    return _Test(label, (fails, passes), outcomes(de._content.branches, [cut])[0])


def _draw_line(ax: Axes, de: Any, cells: list[np.ndarray], side: int, label: str) -> None:
    colour, places = (style.LOW, style.HIGH)[side], np.array([0, 1]) + _SHIFT * (2 * side - 1)
    rng = np.random.default_rng(0)
    for place, rows in zip(places, cells, strict=True):
        tail = _TAIL if de.task == "regression" else 0
        ranks = np.linspace(tail, 1 - tail, min(round(len(rows) * (1 - 2 * tail)), _MOST_POINTS))
        values = np.quantile(de._content.y[rows], ranks, method="nearest")
        if de.task != "regression":
            values = values + (2 * values - 1) * rng.uniform(0.03, 0.1, len(values))
        spots = place + rng.uniform(-_SPREAD, _SPREAD, len(values))
        ax.scatter(spots, values, s=7, color=colour, alpha=0.35, linewidths=0)
        count: dict[str, Any] = {
            "ha": "center",
            "va": "bottom",
            "size": style.NOTE_SIZE,
            "color": style.MUTED,
        }
        ax.text(place, 0.01, f"n = {len(rows):,}", transform=ax.get_xaxis_transform(), **count)
    means, low, high = np.array([_interval(de, rows) for rows in cells]).T
    look: dict[str, Any] = {
        "marker": "os"[side],
        "markeredgecolor": style.INK,
        "ecolor": style.INK,
        "elinewidth": 1,
        "capsize": 3,
    }
    ax.errorbar(places, means, [means - low, high - means], color=colour, label=style.plain(label), **look)


def _interval(de: Any, rows: np.ndarray) -> tuple[float, float, float]:
    """A cell's mean and the ends of its interval. Rows of one subject count as one."""
    values, groups = de._content.y[rows], de._content.prepared.groups
    subjects = np.arange(len(rows)) if groups is None else np.unique(groups[rows], return_inverse=True)[1]
    mean, count = values.mean(), subjects.max() + 1
    if de.task != "regression":
        low, high = wilson(mean, count)
        return mean, float(low), float(high)
    sums, freedom = np.bincount(subjects, values - mean), max(count - 1, 1)
    margin = stdtrit(freedom, 0.975) * np.sqrt(sums @ sums * count / freedom) / len(rows)
    return mean, mean - margin, mean + margin


def _verdict(pair: pd.Series) -> str:
    effect, low, high = (
        style.number(pair[name], signed=True) for name in ("effect", "effect_low", "effect_high")
    )
    q = "q < 0.001" if pair["q_value"] < 0.001 else f"q = {pair['q_value']:.2g}"
    unit = " in log odds" if pair["scale"] == "log odds" else ""
    headline = f"Supported ({q})" if pair["supported"] else "Not supported, allowing for the search"
    return f"{headline}.\nAdjusted double difference{unit}: {effect} (95% CI {low} to {high})."


def _dress(ax: Axes, de: Any, across: _Test, lines: _Test, subtitle: str) -> None:
    width = 0.85 * ax.bbox.width * 72 / ax.figure.dpi
    style.tidy(ax)
    ax.set_xticks([0, 1], [style.plain(side) for side in across.sides])
    ax.set_xlim(-0.45, 1.45)
    ax.set_xlabel(style.plain(across.label), size=style.TEXT_SIZE)
    if de.task == "regression":
        ax.margins(y=0.09)
    else:
        ax.set(ylim=(-0.2, 1.13), yticks=np.linspace(0, 1, 5))
    words = "{}\n(dots: the middle 90% of each cell)" if de.task == "regression" else "Share with {}"
    ax.set_ylabel(style.plain(words.format(style.outcome(de))), size=style.TEXT_SIZE)
    ax.grid(axis="y", color=style.GRID)
    fonts: dict[str, Any] = {"fontsize": style.TEXT_SIZE, "title_fontsize": style.TEXT_SIZE}
    place: dict[str, Any] = {
        "loc": "lower center",
        "bbox_to_anchor": (0.5, 1),
        "borderaxespad": 0,
        "ncols": 2,
    }
    ax.legend(title=style.plain(lines.label), frameon=False, **place, **fonts)
    text = style.plain(style.wrap(subtitle, 1.25 * width))
    ax.set_title(text, loc="left", size=style.TEXT_SIZE, color=style.INK, pad=42)
