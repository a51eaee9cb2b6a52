"""The figures of a rule model: its rules, one row's explanation, and fidelity against the number of rules."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from endopy._utils.phrases import counted
from endopy.distillation.card import Card
from endopy.distillation.scorecard import unit
from endopy.plots.names import Names
from endopy.plots.sheet import Sheet
from endopy.plots.style import (
    GRID,
    HIGH,
    INK,
    LOW,
    MUTED,
    NOTE_SIZE,
    TEXT_SIZE,
    influence_scale,
    number,
    plain,
    shorten,
    text_size,
    tidy,
    wrap,
)

# In points.
_LABELS, _BARS, _CELL, _SHARES, _AXIS, _GAP = 300.0, 220.0, 44.0, 40.0, 34.0, 8.0
_BAR = 11.0


def plot_rules(card: Card, ax: Axes | None) -> Figure:
    sheet, title = Sheet(ax, None, False), f"{counted(card.n_rules, 'rule')} in place of the model"
    if not card.n_rules:
        return sheet.advise(title, "There is no rule.", list(card.notes[:1]))
    amounts, like = card.amounts[1:], np.abs(card.amounts[1:]).max() / 10
    several = amounts.shape[1] > 1
    baseline = "" if several else f" of {number(card.amounts[0, 0], like=like)}"
    note = (
        f"Each rule that holds adds its amount to the baseline{baseline}. {_fidelity(card)}: "
        f"R² = {card.fidelity['r2']:.2f}."
    )
    labels = _labels(card, card.conditions())
    if several:
        classes = shorten(card.classes, 24)
        cell = max(_CELL, *(text_size(label, NOTE_SIZE)[0] + 2 for label in classes))
        panel, places = _rows(sheet, ["baseline", *labels], title, note, cell * len(classes), _SHARES)
        _draw_cells(panel, places, card, like)
        panel.set_xticks(range(len(classes)), map(plain, classes), size=NOTE_SIZE)
    else:
        panel, places = _rows(sheet, labels, title, note, _BARS, _SHARES)
        _draw_bars(panel, places, np.zeros(len(amounts)), amounts[:, 0], like)
        panel.axvline(0, color=MUTED, linewidth=0.8)
        panel.set_xlabel(plain(wrap(f"Added to the {unit(card)}", _BARS)), size=TEXT_SIZE)
    shares = [
        ("Rows", 0.0),
        *((f"{s:.{int(s < 0.01)}%}", y) for s, y in zip(card.support, places[several:], strict=True)),
    ]
    for text, y in shares:
        panel.annotate(
            text,
            (1, y),
            (_SHARES, 0),
            xycoords=panel.get_yaxis_transform(),
            textcoords="offset points",
            ha="right",
            va="center" if y else "bottom",
            size=NOTE_SIZE,
            color=MUTED,
        )
    return sheet.close()


def plot_explanation(card: Card, lines: pd.DataFrame, ax: Axes | None) -> Figure:
    """`lines` is the explanation of one row."""
    sheet, last, totals = Sheet(ax, None, False), lines.iloc[-1], lines["total"].to_numpy()
    like = (np.abs(lines["amount"].iloc[1:].to_numpy()).max(initial=0) or abs(totals[0])) / 10
    if card.classes:
        label = shorten([last.get("class", card.classes[1])])[0]
        which = f"{card.target} = {label}" if card.target else f"class {label}"
        verdict = f"probability of {which} is {last['probability']:.2f}"
    else:
        verdict = f"{unit(card)} is {number(totals[-1], like=like)}"
    labels = ["baseline", *_labels(card, lines["condition"].iloc[1:]), "total"]
    note = f"Rules that hold: {len(lines) - 1} of {card.n_rules}. The others add nothing."
    title = f"Row {shorten([last['row']])[0]}: by the rules, the {verdict}"
    panel, places = _rows(sheet, labels, title, note, 1.2 * _BARS, 0)
    panel.vlines(totals, places[:-1], places[1:], color=MUTED, linewidth=0.6, zorder=1)
    panel.plot(totals[[0, -1]], places[[0, -1]], "o", color=INK, markersize=5)
    for total, y in zip(totals[[0, -1]], places[[0, -1]], strict=True):
        _write_beside(panel, number(total, like=like), total, y, 1)
    _draw_bars(panel, places[1:-1], totals[:-1], np.diff(totals), like)
    axis = f"score of {label}" if len(card.classes) > 2 else unit(card)
    panel.set_xlabel(plain(wrap(f"Running total: {axis}", _BARS)), size=TEXT_SIZE)
    return sheet.close()


def plot_fidelity(card: Card, ax: Axes | None) -> Figure:
    sheet = Sheet(ax, None, False)
    sheet.open(330, 220, "Fidelity against the number of rules", f"{_fidelity(card)}.")
    panel = sheet.panel((42, _AXIS, sheet.width - 48, sheet.height - _AXIS - 4))
    names = {
        "r2": f"R² of its {'probabilities' if card.classes else 'predictions'}",
        "agreement": "Same class",
    }
    for (key, values), colour, marker in zip(card.curve.items(), (HIGH, LOW), "os", strict=False):
        panel.plot(values, color=colour, marker=marker, markersize=4, label=names[key], clip_on=False)
    panel.set(
        xlim=(-0.3, max(card.n_rules, 1) + 0.3), ylim=(min(0, np.nan_to_num(card.curve["r2"]).min()), 1)
    )
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.set_xlabel("Rules", size=TEXT_SIZE)
    panel.set_ylabel("Fidelity to the model", size=TEXT_SIZE)
    panel.grid(axis="y", color=GRID)
    panel.legend(loc="lower right", frameon=False, fontsize=TEXT_SIZE)
    tidy(panel)
    return sheet.close()


def _fidelity(card: Card) -> str:
    return f"Fidelity on {card.fidelity['rows']:,.0f} rows that the selection did not see"


def _labels(card: Card, conditions: Iterable[str]) -> list[str]:
    """Each condition whole. One that is too long has a line for each test."""
    names = Names(card.columns.names)
    texts = (names.within(condition, card.columns.names) for condition in conditions)
    return [
        wrap(text.replace(" & ", "\n& "), _LABELS) if text_size(text)[0] > _LABELS else text for text in texts
    ]


def _rows(
    sheet: Sheet, labels: Sequence[str], title: str, note: str, width: float, right: float
) -> tuple[Axes, np.ndarray]:
    """A panel with a line for each label, and the middle of each line, in points from the top."""
    widths, heights = np.array([text_size(label) for label in labels]).T
    left, heights = widths.max() + _GAP, heights + _GAP
    sheet.open(max(left + width + right, 330), heights.sum() + _AXIS + _BAR, title, note)
    panel = sheet.panel((left, _AXIS, sheet.width - left - right, sheet.height - _AXIS - _BAR))
    places = heights.cumsum() - heights / 2
    tidy(panel)
    panel.set_yticks(places, map(plain, labels))
    panel.set_ylim(heights.sum(), 0)
    panel.tick_params(axis="y", length=0)
    panel.spines["left"].set_visible(False)
    panel.grid(axis="y", color=GRID, linewidth=0.6)
    return panel, places


def _draw_bars(panel: Axes, places: np.ndarray, starts: np.ndarray, amounts: np.ndarray, like: float) -> None:
    panel.barh(places, amounts, _BAR, starts, color=[HIGH if amount > 0 else LOW for amount in amounts])
    for y, start, amount in zip(places, starts, amounts, strict=True):
        _write_beside(panel, number(amount, True, like), start + amount, y, np.sign(amount))
    panel.use_sticky_edges = False
    panel.margins(x=0.25)
    panel.xaxis.set_major_locator(MaxNLocator(5))


def _write_beside(panel: Axes, text: str, x: float, y: float, side: float) -> None:
    align = "left" if side > 0 else "right"
    blank = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
    panel.annotate(
        text,
        (x, y),
        (5 * side, 0),
        textcoords="offset points",
        ha=align,
        va="center",
        size=NOTE_SIZE,
        bbox=blank,
    )


def _draw_cells(panel: Axes, places: np.ndarray, card: Card, like: float) -> None:
    """The amount of each rule for each class, as a coloured table."""
    colours = influence_scale(1.6 * card.amounts.ravel())
    for y, amounts in zip(places, card.amounts, strict=True):
        panel.barh(y, 0.96, 1.5 * _BAR, np.arange(len(amounts)) - 0.48, color=colours.to_rgba(amounts))
        for x, amount in enumerate(amounts):
            panel.text(x, y, number(amount, True, like), ha="center", va="center", size=NOTE_SIZE)
    panel.set_xlim(-0.5, len(card.classes) - 0.5)
    panel.tick_params(axis="x", length=0)
    panel.spines["bottom"].set_visible(False)
    panel.grid(False)
