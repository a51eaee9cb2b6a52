"""The fit along one input."""

from collections.abc import Mapping
from numbers import Real

import numpy as np
from matplotlib.axes import Axes

from endopy._utils.errors import InputError
from endopy.neural.aln.surface import Network
from endopy.neural.aln.training import Trained
from endopy.plots import style

_POINTS = 2001


def plot_fit(
    trained: Trained,
    position: int,
    X: np.ndarray | None,
    y: np.ndarray | None,
    held: Mapping[int, float],
    ax: Axes | None,
) -> Axes:
    """Draw the function along the input at `position`, with the others fixed."""
    network, variables = trained.network, trained.network.variables
    point = _fixed_point(trained, X, held)
    low, high = variables.box[:, position]
    ax = ax or style.new_figure(6.4, 4.2).add_subplot()
    if X is not None and y is not None:
        low, high = min(low, X[:, position].min()), max(high, X[:, position].max())
        moved = y - network.evaluate(X)[0] + network.evaluate(_along(point, position, X[:, position]))[0]
        faint = float(np.clip(12 / np.sqrt(len(y)), 0.05, 0.5))
        ax.scatter(
            X[:, position], moved, 10, style.MUTED, alpha=faint, linewidths=0, rasterized=len(y) > 5000
        )
    _draw_pieces(ax, network, _along(point, position, np.linspace(low, high, _POINTS)), position)

    width, height = 0.9 * style.in_points(ax)
    name, output = variables.input_names[position], variables.names[variables.output]
    ax.set_xlabel(style.plain(style.clip(name, width)), size=style.TEXT_SIZE, color=style.INK)
    ax.set_ylabel(style.plain(style.clip(output, height)), size=style.TEXT_SIZE, color=style.INK)
    note = style.wrap(_note(network, point, position, y is not None), width, style.NOTE_SIZE)
    ax.set_title(style.plain(note), loc="left", size=style.NOTE_SIZE, color=style.MUTED)
    style.tidy(ax)
    return ax


def _fixed_point(trained: Trained, X: np.ndarray | None, held: Mapping[int, float]) -> np.ndarray:
    if X is None:
        point = np.average(trained.network.pieces.centres, 0, trained.rows if trained.rows.any() else None)
    else:
        point = np.median(X, axis=0)
    for position, value in held.items():
        if not isinstance(value, Real) or not np.isfinite(value):
            raise InputError(f"The values in `at` must be finite numbers; got {value!r}.")
        point[position] = value
    return point


def _along(point: np.ndarray, position: int, values: np.ndarray) -> np.ndarray:
    rows = np.tile(point, (len(values), 1))
    rows[:, position] = values
    return rows


def _draw_pieces(ax: Axes, network: Network, rows: np.ndarray, position: int) -> None:
    """Each piece solid where it is active, and dashed beyond as far as the view goes."""
    x, (values, active) = rows[:, position], network.evaluate(rows)
    shown = list(dict.fromkeys(active.tolist()))
    colours = [style.CATEGORIES[rank % len(style.CATEGORIES)] for rank in range(len(shown))]
    for piece, colour in zip(shown, colours, strict=True):
        own = active == piece
        own[1:] |= own[:-1]
        slope = f"{network.pieces.slopes[piece, position]:.3g}".replace("-", "\N{MINUS SIGN}")
        label = f"piece {piece}, slope {slope}"
        ax.plot(x, np.where(own, values, np.nan), color=colour, linewidth=2.2, zorder=3, label=label)
    ax.set_ylim(ax.get_ylim())
    ends = np.array([network.pieces.at(row) for row in rows[[0, -1]]])
    for piece, colour in zip(shown, colours, strict=True):
        ax.plot(x[[0, -1]], ends[:, piece], color=colour, linewidth=0.8, linestyle=(0, (4, 3)), alpha=0.7)
    if len(shown) <= len(style.CATEGORIES):
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=style.NOTE_SIZE)


def _note(network: Network, point: np.ndarray, position: int, has_points: bool) -> str:
    """Where the other inputs that matter are held."""
    others = [j for j in np.flatnonzero(network.pieces.slopes.any(axis=0)) if j != position]
    if not others:
        return ""
    names = style.shorten((network.variables.input_names[j] for j in others[:3]), 32)
    listed = ", ".join(f"{name} = {point[j]:.3g}" for name, j in zip(names, others, strict=False))
    more = f", with {len(others) - 3} more held fixed" * (len(others) > 3)
    return f"At {listed}{more}." + " Points are adjusted to these values." * has_points
