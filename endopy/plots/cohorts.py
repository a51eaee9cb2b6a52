"""Each finding's effect in each cohort, as forest plots."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from endopy._utils.errors import InputTypeError
from endopy.method.keywords import names_its_options
from endopy.plots import style
from endopy.plots.feature_data import FeatureData, verdicts
from endopy.plots.profiles import forest_plots
from endopy.plots.rows import draw_estimates, row_panel, write_rows
from endopy.plots.sheet import Sheet
from endopy.plots.style import HIGH, INK, LABEL_LENGTH, MUTED, NOTE_SIZE, TEXT_SIZE

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

_ROW, _ABOVE, _BELOW, _PANEL, _GAP = 12.5, 28.0, 26.0, 100.0, 14.0
_ACROSS = 2


@names_its_options
def plot_cohorts(
    de: DecisionEnsemble,
    cohorts: Any,
    *,
    associations: pd.DataFrame | None = None,
    abundances: Iterable[str] | None = None,
    max_features: int | None = 6,
    label_length: int | None = LABEL_LENGTH,
    title: str | None = None,
    ax: Axes | None = None,
    fig: Figure | SubFigure | None = None,
    fit: bool = False,
) -> Figure:
    """Draw a forest plot for each leading finding: its effect in each cohort and in all, with I².

    Parameters
    ----------
    de
        The result.
    cohorts : endopy.report.Cohorts
        The effects in each cohort.
    associations, abundances, max_features, label_length, title, ax, fig, fit
        As in `plot_associations`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import endopy
    >>> from endopy.report import Cohorts
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> X = pd.DataFrame({"dose": np.arange(80.0)})
    >>> y = X["dose"].rename("gain") % 7 + X["dose"].rename("gain")
    >>> de = endopy.model2de(DecisionTreeRegressor(max_depth=2).fit(X, y), "auto", X, y)
    >>> effects = pd.DataFrame({"feature": "dose", "cohort": ["A", "B"], "n": 40, "effect": [38, 42]})
    >>> effects = effects.assign(effect_low=[30, 34], effect_high=[46, 50])
    >>> spread = pd.DataFrame({"feature": ["dose"], "i2": 0.0, "p_value": 0.49})
    >>> plot_cohorts(de, Cohorts("site", effects, spread)).axes[0].get_title()
    'Effects on gain, by site'
    """
    if not hasattr(cohorts, "heterogeneity"):
        raise InputTypeError(f"cohorts must be an endopy.report.Cohorts; got {type(cohorts).__name__}.")
    style.check_limits(label_length, max_features)
    data, sheet = FeatureData(de, abundances), Sheet(ax, fig, fit)
    title = f"Effects on {data.outcome.name}, by {cohorts.column}" if title is None else title
    table = verdicts(de, associations)
    plots, axis = forest_plots(cohorts, table, data, max_features or np.inf, 1)
    if not plots:
        return sheet.advise(title, "There is no finding to compare between cohorts.", [])

    names = data.names.labels([plot.feature for plot in plots], label_length)
    under = [
        "; ".join(filter(None, (*style.shorten([plot.contrast], label_length), plot.heterogeneity)))
        for plot in plots
    ]
    labels = [
        [
            f"{label} (n = {row[1]})"
            for label, row in zip(
                style.shorten((row[0] for row in plot.rows), label_length), plot.rows, strict=True
            )
        ]
        for plot in plots
    ]
    effects = [[each.text if each else "not estimable" for _, _, each in plot.rows] for plot in plots]
    alike = all(each == labels[0] for each in labels)
    left = max(style.widest(each, NOTE_SIZE) for each in labels) + 6
    texts = max(style.widest(each, NOTE_SIZE) for each in effects)
    block = max(_PANEL + 6 + texts, style.widest(names), style.widest(under, NOTE_SIZE)) + _GAP
    step = block + (0 if alike else left)
    tall = _ABOVE + _ROW * max(len(plot.rows) for plot in plots) + _BELOW
    across, down = min(_ACROSS, len(plots)), -(-len(plots) // _ACROSS)
    standing = int(table["standing"].sum())
    sentences = [
        f"{data.outcome.effect_name}s with 95% confidence intervals.",
        data.adjustment(),
        "I²: the share of the variation between cohorts that is beyond chance; p: Cochran's Q.",
        f"Showing {len(plots)} of {standing:,} findings." * (len(plots) < standing),
    ]
    note = " ".join(filter(None, sentences))
    sheet.open(left + block + (across - 1) * step, down * tall - 8, title, note)
    for place, plot in enumerate(plots):
        band, column = divmod(place, across)
        x, top, height = left + column * step, sheet.height - band * tall - _ABOVE, _ROW * len(plot.rows)
        panel = row_panel(sheet, (x, top - height, _PANEL, height), len(plot.rows), axis.ticks)
        colours = [INK] * (len(plot.rows) - 1) + [HIGH]
        draw_estimates(panel, [each for _, _, each in plot.rows], axis.null, colours, pooled=True)
        sheet.write(x, top + _ABOVE - 3, names[place], TEXT_SIZE)
        sheet.write(x, top + _ABOVE - 16, under[place], NOTE_SIZE, MUTED)
        middles = top - _ROW * (np.arange(len(plot.rows)) + 0.5)
        write_rows(sheet, x + _PANEL + 6, middles, effects[place], NOTE_SIZE, colours)
        if not (alike and column):
            write_rows(sheet, x - 5, middles, labels[place], NOTE_SIZE, colours, "right")
    return sheet.close()
