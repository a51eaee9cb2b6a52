"""How well a model predicts samples that it has not seen."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import PercentFormatter

from endopy._utils.errors import InputError
from endopy.method.keywords import names_its_options
from endopy.plots import curves, style
from endopy.plots.sheet import Sheet
from endopy.plots.style import CATEGORIES, HIGH, INK, MUTED, NOTE_SIZE, RISKS, TEXT_SIZE

_SIDE, _LEFT, _BELOW, _KEY_ROW = 220.0, 52.0, 36.0, 13.0
_MOST_DOTS, _LONGEST_NAME = 3000, 70
_DASHES = ("-", "--", "-.", ":")


def score_text(score: Any) -> str:
    """A score with its interval."""
    ends = "" if score.low is None or score.high is None else f" (95% CI {score.low:.2f} to {score.high:.2f})"
    return f"{score.value:.2f}{ends}".replace("-", "\N{MINUS SIGN}")


@names_its_options
def plot_score(
    score: Any,
    *,
    outcome: str = "",
    title: str | None = None,
    ax: Axes | None = None,
    fig: Figure | SubFigure | None = None,
    fit: bool = False,
) -> Figure:
    """Draw the ROC curves of a model and those beside it or, for a number, observed against predicted.

    For a concordance, it draws the Kaplan-Meier curve of each third of the predicted risk.

    Parameters
    ----------
    score : endopy.report.Score
        With `observed` and `predicted`.
    outcome
        What is predicted, for the title.
    title, ax, fig, fit
        As in `plot_features`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from endopy.report import Score
    >>> score = Score("AUC", 0.75, 0.5, "a test set", False, observed=[0, 0, 1, 1], predicted=[1, 3, 2, 4])
    >>> plot_score(score).axes[0].get_ylabel()
    'Sensitivity'
    """
    if getattr(score, "observed", None) is None:
        raise InputError("score must be an endopy.report.Score with observed and predicted.")
    sheet, scores = Sheet(ax, fig, fit), [score, *score.beside]
    names = style.shorten((each.name or "Model" for each in scores), _LONGEST_NAME)
    key = [f"{name}: {each.metric} {score_text(each)}" for name, each in zip(names, scores, strict=True)]
    width = max(_SIDE + _LEFT + 14, *(style.text_size(line, NOTE_SIZE)[0] + 30 for line in key))
    below = _BELOW + _KEY_ROW * len(key) + 4
    if title is None:
        title = f"Predicting {outcome}" if outcome else "Predicting unseen samples"
    sheet.open(width, _SIDE + below + 6, title, f"By {score.method}.")
    panel = sheet.panel((_LEFT, sheet.height - _SIDE - 6, _SIDE, _SIDE))
    style.tidy(panel)
    draw = _draw_roc if curves.is_classes(score.observed) else _draw_fit
    samples = (_draw_survival if score.metric == curves.CONCORDANCE else draw)(panel, scores)
    figure = sheet.close()
    sheet.legend(0, sheet.height - _SIDE - 6 - _BELOW, samples, key)
    return figure


def _draw_roc(ax: Axes, scores: list[Any]) -> list[Any]:
    ax.plot([0, 1], [0, 1], color=MUTED, linewidth=0.6)
    lines = []
    for place, score in enumerate(scores):
        points = (
            np.empty((0, 2)) if score.observed is None else curves.roc_curve(score.observed, score.predicted)
        )
        dashes = _DASHES[place % len(_DASHES)] if len(points) else ""
        lines += ax.plot(
            *points.T, color=CATEGORIES[place % len(CATEGORIES)], ls=dashes, clip_on=False, zorder=9 - place
        )
    ticks = np.linspace(0, 1, 6)
    ax.set(xlim=(0, 1), ylim=(0, 1), xticks=ticks, yticks=ticks)
    ax.set_xlabel("1 \N{MINUS SIGN} specificity", size=TEXT_SIZE, color=INK)
    ax.set_ylabel("Sensitivity", size=TEXT_SIZE, color=INK)
    return lines


def _draw_survival(ax: Axes, scores: list[Any]) -> list[Any]:
    thirds = curves.by_predicted_risk(scores[0].observed, scores[0].predicted)
    for place, (label, (times, events)) in enumerate(thirds.items()):
        curve, colour = curves.kaplan_meier(times, events, np.ones(len(times))), RISKS[place]
        ax.step(curve.times, curve.survival, where="post", color=colour, ls=_DASHES[place])
        ax.text(0.03, 0.15 - 0.055 * place, label, size=NOTE_SIZE, color=colour, transform=ax.transAxes)
    ax.set(xlim=(0, None), ylim=(0, 1.02))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.locator_params(nbins=5)
    ax.set_xlabel("Time", size=TEXT_SIZE, color=INK)
    ax.set_ylabel("Samples without the event", size=TEXT_SIZE, color=INK)
    return [ax.plot([], [], ls="")[0] for _ in scores]


def _draw_fit(ax: Axes, scores: list[Any]) -> list[Any]:
    observed, predicted = scores[0].observed, scores[0].predicted
    rows = np.lexsort((observed, predicted))[:: -(-len(observed) // _MOST_DOTS)]
    dots = ax.plot(predicted[rows], observed[rows], "o", ms=3, mew=0, color=HIGH, alpha=0.5)
    limits = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.plot(limits, limits, color=MUTED, linewidth=0.6)
    ax.set(xlim=limits, ylim=limits)
    ax.locator_params(nbins=5)
    ax.set_xlabel("Predicted", size=TEXT_SIZE, color=INK)
    thinned = f" ({len(rows):,} of {len(observed):,} samples)" * (len(rows) < len(observed))
    ax.set_ylabel(f"Observed{thinned}", size=TEXT_SIZE, color=INK)
    return dots + [ax.plot([], [], ls="")[0] for _ in scores[1:]]
