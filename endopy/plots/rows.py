"""Parts of the figures that are tables: a row for each item, and a panel or a text for each column."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes

from endopy.plots.profiles import Estimate, Ticks
from endopy.plots.sheet import Rect, Sheet
from endopy.plots.style import GRID, INK, MUTED, NOTE_SIZE, plain


def row_panel(sheet: Sheet, rect: Rect, rows: int, ticks: Ticks) -> Axes:
    """A panel from 0 to 1 across, with the rows 0, 1, ... from the top."""
    ax = sheet.panel(rect)
    ax.set(xlim=(0, 1), ylim=(rows - 0.5, -0.5), yticks=[])
    ax.set_xticks([place for place, _ in ticks], [text for _, text in ticks], size=NOTE_SIZE - 1, color=INK)
    ax.tick_params(length=2, pad=1.5, color=MUTED)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set(color=MUTED, linewidth=0.8, visible=bool(ticks))
    ax.hlines(np.arange(rows) - 0.5, 0, 1, color=GRID, linewidth=0.6, zorder=0)
    return ax


def draw_estimates(
    ax: Axes, estimates: Sequence[Estimate | None], null: float, colours: Sequence[str], pooled: bool = False
) -> None:
    """A square and a line for each effect and its interval. If `pooled`, the last is a diamond."""
    ax.axvline(null, color=MUTED, linewidth=0.7, linestyle=(0, (3, 2)))
    drawn = {row: each for row, each in enumerate(estimates) if each is not None}
    if pooled and (last := drawn.pop(row := len(estimates) - 1, None)):
        ax.fill(
            [last.low, last.place, last.high, last.place],
            [row, row - 0.35, row, row + 0.35],
            color=colours[-1],
        )
    if drawn:
        places, low, high, _ = zip(*drawn.values(), strict=True)
        own = [colours[row] for row in drawn]
        ax.hlines(list(drawn), low, high, colors=own, linewidth=1.1)
        ax.scatter(places, list(drawn), s=16, c=own, marker="s", linewidths=0, zorder=3, clip_on=False)


def write_rows(
    sheet: Sheet,
    x: float,
    middles: Iterable[float],
    texts: Iterable[str],
    size: float,
    colours: Iterable[str],
    align: str = "left",
) -> None:
    """A column of text, at points of the sheet's body."""
    for y, text, colour in zip(middles, texts, colours, strict=True):
        if text:
            place = sheet.at(x, y)
            sheet.ax.text(
                *place,
                plain(text),
                size=size,
                color=colour,
                ha=align,
                va="center",
                transform=sheet.ax.transAxes,
            )
