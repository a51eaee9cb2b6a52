"""A figure planned in points, then scaled as a whole to the space it is given.

Planning in points is what keeps labels apart: their sizes are known before anything is drawn.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.offsetbox import DrawingArea, PackerBase
from matplotlib.text import Text
from mpl_toolkits.axes_grid1.axes_divider import AxesDivider
from mpl_toolkits.axes_grid1.axes_size import Scaled

from endopy._utils.errors import InputError, InputTypeError
from endopy.plots.outcomes import KINDS
from endopy.plots.style import (
    INK,
    MUTED,
    NOTE_SIZE,
    TITLE_SIZE,
    advise,
    in_points,
    new_figure,
    number,
    plain,
    slant,
    text_size,
    wrap,
)

MARGIN = 8.0
# Rather than shrink text below this share of its size, a figure shows less.
SMALLEST_ZOOM = 0.62
_CAPTIONS = 50.0

Rect = tuple[float, float, float, float]


class Sheet:
    """The space for one figure: a title, a body that holds panels, and a note below.

    Ask for its `room`, `open` it at the size of the content, add panels, and `close` it.
    """

    def __init__(self, ax: Axes | None, fig: Figure | SubFigure | None, fit: bool) -> None:
        if ax is not None and not isinstance(ax, Axes):
            raise InputTypeError(
                f"ax must be one matplotlib Axes, which is split as needed; got {type(ax).__name__}."
            )
        if fig is not None and not isinstance(fig, Figure | SubFigure):
            raise InputTypeError(f"fig must be a matplotlib Figure or SubFigure; got {type(fig).__name__}.")
        if ax is not None and fig is not None and fig not in (ax.figure, ax.figure.figure):
            raise InputError("ax is not in fig. Give only one of them.")
        if fit and (ax is not None or isinstance(fig, SubFigure)):
            raise InputError("fit=True resizes a whole figure. Give a Figure as fig, or leave fit out.")
        if ax is None and fig is not None and any(used.has_data() for used in fig.axes):
            raise InputError("fig already holds a plot. Give an empty figure, or one of its axes as ax.")
        self._given_ax, self._given_fig = ax, fig
        self._points: np.ndarray | None = None
        if ax is not None:
            self._points = in_points(ax.figure) * ax.get_position(original=True).size
        elif fig is not None and not fit:
            self._points = in_points(fig)
        self._panels: list[Axes] = []

    @property
    def room(self) -> tuple[float, float]:
        """The largest body that stays readable, in points; infinite if the figure follows its content."""
        return self.body(SMALLEST_ZOOM)

    def body(self, zoom: float) -> tuple[float, float]:
        """About how large the body is when everything is drawn at `zoom` times its size."""
        if self._points is None:
            return np.inf, np.inf
        width, height = self._points / zoom - 2 * MARGIN
        return width, height - _CAPTIONS

    def open(self, width: float, height: float, title: str, note: str = "") -> None:
        """Make a body of at least this size. Its actual size is then `self.width` by `self.height`."""
        self._title, self._note = wrap(title, width, TITLE_SIZE), wrap(note, width, NOTE_SIZE)
        above = MARGIN + (text_size(self._title, TITLE_SIZE)[1] + 6 if title else 0)
        self._below = MARGIN + (text_size(self._note, NOTE_SIZE)[1] + 6 if note else 0)
        wanted = np.array([width + 2 * MARGIN, height + above + self._below])
        self.zoom = 1.0 if self._points is None else min(1.0, *(self._points / wanted))
        self._size = wanted if self._points is None else self._points / self.zoom
        self.width, self.height = self._size - wanted + (width, height)
        self.ax = self._given_ax or self._fill_figure()

    def _fill_figure(self) -> Axes:
        width, height = self._size / 72
        fig = self._given_fig or new_figure(width, height, layout="none")
        fig.clear()
        if self._points is None and isinstance(fig, Figure):
            fig.set_size_inches(width, height)
        ax = fig.add_subplot()
        ax.set_position((0, 0, 1, 1))
        ax.set_in_layout(True)
        return ax

    def panel(self, rect: Rect) -> Axes:
        """Axes at (left, bottom, width, height) of the body. The first panel is `self.ax` itself."""
        left, bottom, width, height = rect[0] + MARGIN, rect[1] + self._below, rect[2], rect[3]
        if not self._panels:
            ax, self._rect = self.ax, np.array([left, bottom, width, height])
        elif spec := self.ax.get_subplotspec():
            ax = self.ax.figure.add_subplot(spec)
        else:
            ax = self.ax.figure.add_axes(self.ax.get_position(original=True).bounds)
        divider = AxesDivider(self.ax)
        divider.set_horizontal([Scaled(part) for part in (left, width, self._size[0] - left - width)])
        divider.set_vertical([Scaled(part) for part in (bottom, height, self._size[1] - bottom - height)])
        ax.set_axes_locator(divider.new_locator(nx=1, ny=1))
        ax.apply_aspect(ax.get_axes_locator()(ax, None))  # type: ignore[arg-type]
        ax.grid(False)
        self._panels.append(ax)
        return ax

    def at(self, x: float, y: float) -> tuple[float, float]:
        """A point of the body in the axes coordinates of `self.ax`."""
        return tuple((np.array([x + MARGIN, y + self._below]) - self._rect[:2]) / self._rect[2:])

    def write(
        self, x: float, y: float, text: str, size: float, colour: str = INK, bold: bool = False
    ) -> None:
        """Put text with its top left corner at a point of the body."""
        look = {"size": size, "color": colour, "weight": "bold" if bold else "normal"}
        self.ax.text(*self.at(x, y), plain(text), look, transform=self.ax.transAxes, va="top")

    def row_labels(self, ax: Axes, labels: Sequence[str]) -> None:
        """Name the rows 0, 1, ... of a panel, on its left."""
        ax.tick_params(axis="y", length=0, pad=4)
        ticks = ax.set_yticks(range(len(labels)), map(plain, labels))
        for tick in ticks:
            slant(tick.label1)
        # An axis writes its labels anew from these at each draw.
        ax.set_yticklabels([tick.label1.get_text() for tick in ticks])

    def colour_bar(self, x: float, top: float, scale: ScalarMappable, name: str, task: str) -> None:
        """Put the key to the colours, 80 points wide and 100 high, below a point of the body."""
        self.write(x, top, name, NOTE_SIZE, bold=True)
        bar = self.ax.figure.colorbar(scale, cax=self.panel((x + 1, top - 90, 9, 64)))
        limit = scale.get_clim()[1]
        down, up = KINDS[task].directions
        labels = [f"{number(-limit, True)}\n{down}", "0", f"{number(limit, True)}\n{up}"]
        bar.set_ticks([-limit, 0, limit], labels=labels, size=NOTE_SIZE, color=INK)
        bar.ax.tick_params(length=0, pad=3)
        bar.ax.spines["outline"].set(edgecolor=MUTED, linewidth=0.5)

    def close(self) -> Figure:
        """Add the title and the note, and scale the text to the space."""
        x, y = self.at(0, self._size[1] - self._below - MARGIN)
        self.ax.set_title(
            plain(self._title), x=x, y=y, pad=0, ha="left", va="top", size=TITLE_SIZE, color=INK
        )
        if self._note:
            self.write(0, -6, self._note, NOTE_SIZE, MUTED)
        for ax in self._panels:
            for text in ax.texts:
                slant(text)
        scaler = _Scaler(self._panels, self._rect[2:])
        self.ax.add_artist(scaler)
        scaler.rescale()
        return self.ax.figure.figure

    def legend(
        self, x: float, top: float, samples: Sequence[Artist], labels: Iterable[str], **look: Any
    ) -> Legend:
        """Put a legend with its top left corner at a point of the body, once the sheet is closed."""
        look |= {"fontsize": NOTE_SIZE * self.zoom, "frameon": False, "borderpad": 0, "borderaxespad": 0}
        return self.ax.legend(
            samples, list(map(plain, labels)), loc="upper left", bbox_to_anchor=self.at(x, top), **look
        )

    def advise(self, title: str, headline: str, notes: list[str]) -> Figure:
        """Open and close the sheet with advice in place of content."""
        self.open(380, 40 + text_size(wrap("\n\n".join([headline, *notes]), 330))[1], title)
        advise(self.panel((0, 0, self.width, self.height)), headline, notes, points=350)
        return self.close()


class _Scaler(Artist):
    """Before each draw, shrinks text and markers as far as the panels have shrunk from their planned size."""

    zorder = -np.inf

    def __init__(self, panels: list[Axes], planned: np.ndarray) -> None:
        super().__init__()
        self._panels, self._planned, self._zoom = panels, planned, 1.0
        self.set_in_layout(False)

    def rescale(self) -> None:
        zoom = min(1.0, *(in_points(self._panels[0]) / self._planned))
        change = zoom / self._zoom
        if abs(change - 1) < 0.005:
            return
        self._zoom = zoom
        for ax in self._panels:
            for text in ax.findobj(Text):
                text.set_fontsize(float(text.get_fontsize()) * change)
            for dots in ax.findobj(PathCollection):
                dots.set_sizes(dots.get_sizes() * change**2)
        if legend := self._panels[0].get_legend():
            _rescale_legend(legend, change)

    def draw(self, renderer: RendererBase) -> None:
        self.rescale()


def _rescale_legend(legend: Legend, change: float) -> None:
    """A legend's gaps and samples are fixed in points when it is made, and do not follow its text."""
    for packer in legend.findobj(PackerBase):
        packer.sep = (packer.sep or 0) * change
    for area in legend.findobj(DrawingArea):
        area.width, area.height = area.width * change, area.height * change
    for sample in legend.findobj(Line2D):
        sample.set(data=np.array(sample.get_data()) * change, markersize=sample.get_markersize() * change)
