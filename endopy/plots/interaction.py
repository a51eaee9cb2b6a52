"""The data behind one pair of features."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from endopy.evidence.sample import MIN_CELL
from endopy.plots import style
from endopy.plots.feature_data import FeatureData
from endopy.result.profile import Profile, pair_profile

_MARKERS = "os^Dv<>"
# With more points than this on a line, its intervals are a band.
_MOST_BARS = 8
# Bins are evenly spaced when two of them would be closer than this share of the axis.
_CROWDED = 0.02
# The room between two lines' points, as a share of that between bins.
_DODGE = 0.07
# The points that a key of the legend takes beside its text.
_LEGEND_HANDLE = 48.0
# On a log scale, intervals are shown up to this factor beyond the points.
_MOST_REACH = 2.0


def plot_interaction(de: Any, x: str, y: str, *, ax: Axes | None = None) -> Axes:
    """Draw the mean target along `x`, with a line for each level of `y` and 95% intervals.

    Lines that are not parallel suggest an interaction. If the pair acts within a test on a third feature, solid
    lines show the rows that pass it, and dashed lines the others. The subtitle gives the verdict, which also
    allows for the other features and for the search. A point needs 4 rows. Rates and hazards are drawn on a log scale.

    Parameters
    ----------
    de
        The result.
    x, y
        Two features. `x` runs along the axis. A `y` with many values is split by its test in `de.interactions`.
    ax
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import endopy, numpy as np, pandas as pd
    >>> from sklearn.ensemble import RandomForestRegressor
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["a", "b"])
    >>> forest = RandomForestRegressor(10, max_depth=4, random_state=0).fit(X, X.a * X.b)
    >>> plot_interaction(endopy.model2de(forest, "rf", X, X.a * X.b), "a", "b").get_xlabel()
    'a'
    """
    data = FeatureData(de)
    profile = pair_profile(de._content, de.interactions, x, y, name=partial(_label, data), number=data.amount)
    profile = profile._replace(table=profile.table[profile.table["n"] >= MIN_CELL])
    ax = style.new_figure(6.4, 4.6).add_subplot() if ax is None else ax
    if profile.table.empty:
        reason = "Too few rows have one without the other, the two rank the rows alike, or the model hardly uses them."
        style.advise(
            ax, f"{' and '.join(data.names.labels([profile.x, profile.y]))} could not be tested.", [reason]
        )
        return ax
    style.tidy(ax)
    ax.grid(axis="y", color=style.GRID)
    keys = _draw_lines(ax, profile, _lay_axis(ax, profile, data))
    if de.task == "classification":
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=None))
    elif de._content.target.ratio and (profile.table["mean"] > 0).all():
        _log_height(ax, profile.table)
    label = data.outcome.measure
    ax.set_ylabel(style.plain(style.wrap(label, 0.8 * style.in_points(ax)[1])), size=style.TEXT_SIZE)
    width = 0.95 * style.in_points(ax)[0]
    height = _legend(ax, keys, width, 2 if profile.third else 4)
    title = style.plain(style.wrap(_verdict(profile.pair, data), width))
    ax.set_title(title, loc="left", size=style.TEXT_SIZE, color=style.INK, pad=height + 10)
    return ax


def _label(data: FeatureData, feature: str) -> str:
    return data.names.labels([feature])[0]


def _lay_axis(ax: Axes, profile: Profile, data: FeatureData) -> np.ndarray:
    """Label the axis of `x`, and return each cell's place on it."""
    table = profile.table
    bins = table.drop_duplicates("place").sort_values("place")
    places, (width, _) = bins["place"].to_numpy(float), style.in_points(ax)
    counts = (
        f"{table['n'].min():,} to {table['n'].max():,}"
        if table["n"].nunique() > 1
        else f"{table['n'].min():,}"
    )
    ax.set_xlabel(style.plain(_label(data, profile.x)), size=style.TEXT_SIZE)
    note = f"Means and 95% intervals; {counts} rows a point."
    below: dict[str, Any] = {"xycoords": ("axes fraction", ax.xaxis.label), "textcoords": "offset points"}
    ax.annotate(note, (1, 0), (0, -3), ha="right", va="top", size=style.NOTE_SIZE, color=style.MUTED, **below)
    if profile.ordered and len(places) > 4 and np.diff(places).min() > _CROWDED * np.ptp(places):
        ax.xaxis.set_major_locator(
            MaxNLocator(steps=[1, 2, 4, 5, 10], integer=np.allclose(places, places.round()))
        )
        if profile.x in data.shares:
            ax.xaxis.set_major_formatter(PercentFormatter(1))
        else:  # Matplotlib would write years, or any narrow range, as offsets from a number in the corner.
            ax.xaxis.set_major_formatter(lambda value, _: style.tick_text(value))
        return table["place"].to_numpy(float)
    labels = style.shorten(bins["bin"], 24)
    room = width / len(labels)
    slanted = any(style.text_size(word)[0] > room for label in labels for word in label.split())
    labels = (
        labels
        if slanted
        else [label.replace(" ", "\n", 2) if style.text_size(label)[0] > room else label for label in labels]
    )
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    ax.set_xticks(range(len(labels)), list(map(style.plain, labels)), **slant)
    ax.set_xlim(-0.5, len(labels) - 0.5)
    return np.searchsorted(places, table["place"]).astype(float)


def _draw_lines(ax: Axes, profile: Profile, places: np.ndarray) -> dict[str, Line2D]:
    """Draw a line for each level of `y` in each panel, and return the entries of the legend."""
    table, distinct = profile.table.assign(at=places), np.unique(places)
    lines, panels = table["line"].unique().tolist(), table["panel"].unique().tolist()
    colours: Any = (style.LOW, style.HIGH) if len(lines) <= 2 else style.CATEGORIES[:6] + style.CATEGORIES[7:]
    if len(lines) > 2 and profile.graded:
        colours = colormaps["viridis"](np.linspace(0, 0.85, len(lines)))
    banded = profile.ordered and len(distinct) > _MOST_BARS
    series, keys = table.groupby(["panel", "line"], sort=False), dict[str, Line2D]()
    step = 0 if banded else min(_DODGE, 0.5 / len(series)) * np.ptp(distinct) / max(len(distinct) - 1, 1)
    for number, ((panel, line), cells) in enumerate(series):
        i, outside = lines.index(line), panels.index(panel) > 0
        at, colour = cells["at"] + step * (number - (len(series) - 1) / 2), colours[i]
        look: dict[str, Any] = {"color": colour, "marker": _MARKERS[i], "markersize": 3.5 if banded else 5}
        look |= (
            {"linewidth": 1.0, "linestyle": "--", "markerfacecolor": "white"}
            if outside
            else {"linewidth": 1.6}
        )
        (drawn,) = ax.plot(at, cells["mean"], zorder=3, **look)
        keys.setdefault(line, drawn)
        if banded:
            ax.fill_between(
                at, cells["low"], cells["high"], color=colour, alpha=0.08 if outside else 0.18, linewidth=0
            )
        else:
            ax.vlines(at, cells["low"], cells["high"], color=colour, linewidth=1, alpha=0.5 if outside else 1)
    _limit_height(ax, table)
    for i, panel in enumerate(panels if profile.third else []):
        keys[panel] = Line2D([], [], color=style.INK, linestyle="--" if i else "-", linewidth=1.2)
    return keys


def _limit_height(ax: Axes, table: pd.DataFrame) -> None:
    """Cut off the wide interval of a cell of few rows, which would flatten the lines."""
    reach = 3 * (table["high"] - table["mean"]).median() + 0.1 * np.ptp(table["mean"])
    low, high = ax.get_ylim()
    if reach > 0:
        ax.set_ylim(max(low, table["mean"].min() - reach), min(high, table["mean"].max() + reach))


def _log_height(ax: Axes, table: pd.DataFrame) -> None:
    """Rates that merely multiply are parallel on a log scale."""
    low, high = table["mean"].min(), table["mean"].max()
    reach = 1.1 * min((table["high"] / table["mean"]).max(), _MOST_REACH)
    ax.set(ylim=(low / reach, high * reach), yscale="log")
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low > 3 else (1, 1.5, 2, 3, 5, 7)))
    ax.yaxis.set_major_formatter(lambda value, _: style.tick_text(value))
    ax.minorticks_off()


def _legend(ax: Axes, keys: dict[str, Line2D], width: float, most_columns: int) -> float:
    """Put the legend above the axes, and return its height in points."""
    labels = [style.wrap(style.typeset(text), width - _LEGEND_HANDLE) for text in keys]
    widest = max(style.text_size(label)[0] for label in labels) + _LEGEND_HANDLE
    columns = int(np.clip(width // widest, 1, most_columns))
    place: dict[str, Any] = {
        "loc": "lower left",
        "bbox_to_anchor": (0, 1),
        "borderaxespad": 0,
        "borderpad": 0.2,
    }
    look: dict[str, Any] = {
        "frameon": False,
        "fontsize": style.TEXT_SIZE,
        "labelspacing": 0.3,
        "columnspacing": 1.5,
    }
    legend = ax.legend(list(keys.values()), list(map(style.plain, labels)), ncols=columns, **place, **look)
    return legend.get_window_extent().height * 72 / ax.figure.dpi


def _verdict(pair: pd.Series, data: FeatureData) -> str:
    if not pair["supported"]:
        return "Not supported, allowing for the search."
    q = style.stated("q", pair["q_value"])
    scale = "" if pair["scale"] == "target" else f" on the {pair['scale']}"
    text = f"Supported{scale} ({q}){', as a triple with ' + _label(data, pair['third']) if pair.get('third') else ''}."
    if "size" in pair:
        text += (
            f"\nIt explains {style.number(100 * pair['size'])}% of the variation, beyond the main effects."
        )
    return text
