"""A drawing of the pruned network."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from endopy.neural.rebc.perceptron import Network
from endopy.neural.rebc.pruning import saliency
from endopy.neural.rebc.text import unit_name
from endopy.plots import style

if TYPE_CHECKING:
    from endopy.neural.rebc.estimator import Rebc

_MAX_INPUTS = 60
_ROW, _UNIT_ROW, _LINKS_WIDTH = 17.0, 30.0, 290.0  # points
_WIDEST_LINK = 3.5


def plot_network(model: "Rebc", ax: Axes | None) -> Axes:
    """Inputs on the left and outputs on the right. Within a layer, a link's width follows its weight."""
    network = model.network_
    if not network.n_input_links:
        ax = ax or style.new_figure(5, 2).add_subplot()
        style.advise(ax, f"The network has no links: it always gives {model.default_class_}.", [])
        return ax
    shown = _shown_inputs(network)
    inputs = _input_labels(model, network.inputs[shown])
    outputs = style.shorten(model.classes_[-len(network.output_bias) :], 28)
    left, right = (style.text_size("\n".join(labels))[0] + 18 for labels in (inputs, outputs))
    height = max(_ROW * len(inputs), _UNIT_ROW * max(network.n_hidden, len(outputs)), 110)
    if ax is None:
        ax = style.new_figure((left + _LINKS_WIDTH + right) / 72 + 0.2, height / 72 + 0.8).add_subplot()

    layers = [_layer(0, len(inputs)), _layer(0.64, network.n_hidden), _layer(1, len(outputs))]
    _links(ax, layers[0], layers[1], network.input_weights[:, shown])
    _links(ax, layers[1], layers[2], network.output_weights)
    for layer, size, colour in zip(layers, (28, 430, 90), (style.INK, "white", style.INK), strict=True):
        x, y = layer.T
        ax.scatter(x, y, s=size, facecolor=colour, edgecolor=style.INK, linewidth=0.9, clip_on=False)
    _labels(ax, layers[0], inputs, -7, "right")
    _labels(ax, layers[1], [unit_name(unit) for unit in range(network.n_hidden)], 0, "center")
    _labels(ax, layers[2], outputs, 9, "left")
    _key(ax, model, len(shown))
    ax.set(xlim=(-left / _LINKS_WIDTH, 1 + right / _LINKS_WIDTH), ylim=(1, 0))
    ax.set_axis_off()
    return ax


def _shown_inputs(network: Network) -> np.ndarray:
    """The most salient inputs, in column order."""
    return np.sort(np.argsort(-saliency(network).max(axis=0), kind="stable")[:_MAX_INPUTS])


def _input_labels(model: "Rebc", inputs: np.ndarray) -> list[str]:
    names = model.code_.names
    return style.shorten([names[i] for i in inputs], 56)


def _layer(x: float, count: int) -> np.ndarray:
    return np.column_stack([np.full(count, x), (np.arange(count) + 0.5) / count])


def _links(ax: Axes, senders: np.ndarray, receivers: np.ndarray, weights: np.ndarray) -> None:
    to, start = np.nonzero(weights)
    present = weights[to, start]
    lines = LineCollection(
        list(np.stack([senders[start], receivers[to]], axis=1)),
        linewidths=np.maximum(0.4, _WIDEST_LINK * np.abs(present) / np.abs(present).max()),
        colors=[style.HIGH if weight > 0 else style.LOW for weight in present],
        alpha=0.85,
        zorder=0.5,
    )
    ax.add_collection(lines)


def _labels(ax: Axes, points: np.ndarray, texts: list[str], offset: float, align: str) -> None:
    look: dict[str, Any] = {"ha": align, "va": "center_baseline", "size": style.TEXT_SIZE, "color": style.INK}
    for (x, y), text in zip(points, texts, strict=True):
        ax.annotate(style.plain(text), (x, y), (offset, 0), textcoords="offset points", **look)


def _key(ax: Axes, model: "Rebc", n_shown: int) -> None:
    network = model.network_
    title = f"{network.n_links:,} of {model.pruning_path_['links'].iloc[0]:,} links kept"
    if n_shown < len(network.inputs):
        title += f"; the {n_shown} most salient of {len(network.inputs):,} inputs are drawn"
    ax.set_title(title, size=style.TITLE_SIZE, color=style.INK)
    handles = [
        Line2D([], [], color=colour, linewidth=2.5, alpha=0.85, label=f"{sign} weight")
        for colour, sign in ((style.HIGH, "positive"), (style.LOW, "negative"))
    ]
    place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0)}
    ax.legend(handles=handles, ncols=2, frameon=False, fontsize=style.NOTE_SIZE, **place)
