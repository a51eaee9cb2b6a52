"""Kaplan-Meier curves of the rows inside and outside each rule."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from endopy._utils.errors import InputError
from endopy.data.target import Target
from endopy.method.keywords import names_its_options
from endopy.plots import style
from endopy.plots.curves import kaplan_meier
from endopy.plots.feature_data import FeatureData
from endopy.plots.sheet import Sheet
from endopy.plots.style import HIGH, INK, MUTED, NOTE_SIZE, TEXT_SIZE, plain
from endopy.rules.bits import unpack
from endopy.rules.text import conditions

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

_WIDTH, _HEIGHT, _LEFT, _RIGHT = 190.0, 130.0, 50.0, 16.0
_BELOW, _LINE = 72.0, 11.0
_SHOWN, _MOST, _ACROSS = 4, 12, 3
_SIDES = (("Rule", HIGH), ("Others", MUTED))


@names_its_options
def plot_survival(
    de: DecisionEnsemble,
    rules: int | str | Iterable[int | str] | None = None,
    *,
    abundances: Iterable[str] | None = None,
    title: str | None = None,
    ax: Axes | None = None,
    fig: Figure | SubFigure | None = None,
    fit: bool = False,
) -> Figure:
    """Draw, for each rule, the Kaplan-Meier curves of its rows and of the others, with the numbers at risk.

    Parameters
    ----------
    de
        A result on survival.
    rules
        Up to 12 rules, each by its position in `de.rules`, from 0, or by its condition. By default the first four.
    abundances
        As in `plot_associations`.
    title, ax, fig, fit
        As in `plot_features`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import endopy, numpy as np, pandas as pd
    >>> X = pd.DataFrame({"dose": np.arange(100)})
    >>> y = pd.DataFrame({"days": 200 - X.dose, "relapse": X.dose % 4 > 0})
    >>> de = endopy.model2de(rules={"condition": ["X[,1]>49"]}, data=X, target=y)
    >>> plot_survival(de).axes[0].get_ylabel()
    'Free of relapse'
    """
    data = FeatureData(de, abundances)
    if de.task != "survival":
        raise InputError(f"Kaplan-Meier curves need a result on survival, and this one is a {de.task}.")
    content, words, table = de._content, data.outcome, de.rules
    sheet, chosen = Sheet(ax, fig, fit), _positions(rules, table["condition"].tolist())
    title = f"Time to {words.name}, by rule" if title is None else title
    if not chosen:
        return sheet.advise(title, "There is no rule to draw.", de.notes)
    kept = content.kept.take(np.array(chosen))
    texts = conditions(
        content.prepared.holding(kept), name=lambda name: data.names.labels([name])[0], number=data.amount
    )
    headings = [style.wrap(style.typeset(text), _LEFT + _WIDTH) for text in texts]
    above = max(style.text_size(heading)[1] for heading in headings) + _LINE + 10
    across = 2 if len(chosen) == _SHOWN else min(len(chosen), _ACROSS)
    cell = _LEFT + _WIDTH + _RIGHT, above + _HEIGHT + _BELOW
    sheet.open(across * cell[0], -(-len(chosen) // across) * cell[1], title, _note(de))
    passing = unpack(content.rule_bits(None, kept)[0], content.table.n_rows)
    for place, (rule, heading, rows) in enumerate(
        zip(table.iloc[chosen].itertuples(), headings, passing, strict=True)
    ):
        left, top = place % across * cell[0], sheet.height - place // across * cell[1]
        panel = sheet.panel((left + _LEFT, top - above - _HEIGHT, _WIDTH, _HEIGHT))
        _draw(panel, content.target, rows.astype(bool))
        panel.set_ylabel(plain(style.clip(f"Free of {words.name}", _HEIGHT)), size=TEXT_SIZE, color=INK)
        sheet.write(left, top, heading, TEXT_SIZE, bold=True)
        sheet.write(left, top - above + _LINE + 7, _ratio(rule, words), NOTE_SIZE)
    return sheet.close()


def _note(de: DecisionEnsemble) -> str:
    note = (
        "Kaplan-Meier curves with 95% intervals, and the numbers at risk. The rules were chosen on these samples, so "
        "expect ratios nearer 1 in new ones."
    )
    if de._content.target.case_weights is not None:
        note += " The curves and ratios are weighted."
    if de._content.prepared.design.groups is not None:
        note += " The ratios' intervals allow for repeated samples; those of the curves do not."
    return note


def _positions(rules: Any, known: list[str]) -> list[int]:
    if rules is None:
        return list(range(min(_SHOWN, len(known))))
    wanted = list(rules) if isinstance(rules, Iterable) and not isinstance(rules, str) else [rules]
    if not 0 < len(wanted) <= _MOST:
        raise InputError(f"rules must name 1 to {_MOST} rules; got {len(wanted)}.")
    for rule in wanted:
        if not (
            rule in known
            if isinstance(rule, str)
            else isinstance(rule, Integral) and 0 <= int(rule) < len(known)
        ):
            raise InputError(
                f"{rule!r} is neither a position in de.rules, which has {len(known)} rows, nor a condition of it."
            )
    return [known.index(rule) if isinstance(rule, str) else int(rule) for rule in wanted]


def _ratio(rule: Any, words: Any) -> str:
    with np.errstate(divide="ignore"):
        text = words.effect_with_interval(
            *np.log([rule.hazard_ratio, rule.hazard_ratio_low, rule.hazard_ratio_high])
        )
    return f"Hazard ratio {text.replace('(', '(95% CI ')}" if text else "No hazard ratio can be estimated"


def _draw(ax: Axes, target: Target, inside: np.ndarray) -> None:
    times, weights = target.times, target.row_case_weights
    assert times is not None
    end = times.max() or 1.0
    ticks = np.asarray(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, end))
    ticks = ticks[ticks <= end]
    for line, ((label, colour), side) in enumerate(zip(_SIDES, (inside, ~inside), strict=True)):
        rows = side & (weights > 0)
        if rows.any():
            curve = kaplan_meier(times[rows], target.values[rows], weights[rows])
            ax.step(curve.times, curve.survival, where="post", color=colour, linewidth=1.4)
            ax.fill_between(
                curve.times, curve.low, curve.high, step="post", color=colour, alpha=0.18, linewidth=0
            )
        look: dict[str, Any] = {
            "size": NOTE_SIZE,
            "color": colour,
            "va": "top",
            "transform": ax.get_xaxis_transform(),
        }
        height = -(34 + _LINE * line) / _HEIGHT
        ax.text(-_LEFT / _WIDTH * end, height, label, **look)
        for tick in ticks:
            ax.text(tick, height, f"{np.count_nonzero(times[rows] >= tick):,}", ha="center", **look)
    style.tidy(ax)
    ax.set(xlim=(0, end), ylim=(0, 1.02), yticks=np.linspace(0, 1, 5))
    ax.set_xticks(ticks, map(style.tick_text, ticks))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("Time", size=TEXT_SIZE, color=INK, labelpad=2)
