"""The network of variables that share rules."""

from __future__ import annotations

from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.typing import ColorType

from endopy._utils.checks import check_range
from endopy._utils.errors import InputError, InputTypeError
from endopy.method.keywords import names_its_options
from endopy.plots import placement, style, subnet
from endopy.plots.graph import Graph, whole_graph
from endopy.plots.layouts import check_layout
from endopy.plots.names import Names
from endopy.plots.sheet import SMALLEST_ZOOM, Sheet
from endopy.plots.style import HIGH, INK, LABEL_LENGTH, LOW, MID, MUTED, TEXT_SIZE
from endopy.plots.subnet import Subnet

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

_KEY_WIDTH, _KEY_ROW, _BAR = 134.0, 20.0, 116.0
# A crowded drawing is better than a partial one, down to this share of the area it should have.
_SQUEEZE = 0.75


@names_its_options
def plot_network(
    de: DecisionEnsemble,
    *,
    path_length: float | None = None,
    layout: str = "stress",
    colour_edge_low: ColorType = LOW,
    colour_edge_mid: ColorType = MID,
    colour_edge_high: ColorType = HIGH,
    colour_node_low: ColorType = LOW,
    colour_node_mid: ColorType = MID,
    colour_node_high: ColorType = HIGH,
    text_size: float = TEXT_SIZE,
    hide_isolated_nodes: bool = False,
    merge_signals: bool = True,
    seed: int = 0,
    mark_supported: bool = True,
    max_nodes: int | None = 30,
    max_edges: int | None = 50,
    label_length: int | None = LABEL_LENGTH,
    title: str | None = None,
    ax: Axes | None = None,
    fig: Figure | SubFigure | None = None,
    fit: bool = False,
) -> Axes:
    """Draw the network: size and width show importance, and colour shows influence.

    An edge is dashed where its variables go in opposite directions, and has a heavy outline where its
    features are among the largest interactions that the data supports.

    Parameters
    ----------
    de
        The result.
    path_length
        Remove weak edges until no shortest path on show has more edges than this.
    layout
        "stress", "kk", "fr", "dh", "drl", "graphopt", "lgl", "mds", "nicely", "tree", "sugiyama", "circle",
        "grid", "star" or "randomly". Nodes are then moved as far as their labels need.
    colour_edge_low, colour_edge_mid, colour_edge_high, colour_node_low, colour_node_mid, colour_node_high
        The colours of negative, zero and positive influence.
    text_size
        The size of the labels, in points.
    hide_isolated_nodes
        Leave out nodes with no edge, unless the result has no edge at all.
    merge_signals
        Draw the features of one `signal` of `de.associations`, such as a genus and its main species, as one node.
    seed
        Fixes the layout.
    mark_supported
        Tell supported interactions from pairs that only share a rule. If false, `de.interactions` is not computed.
    max_nodes, max_edges
        Show at most this many, the most important; None for all. A small `ax` or `fig` may hold fewer.
        The figure says when it leaves some out.
    label_length
        Shorten names of more characters than this; None never does.
    title
        In place of the title, which names what is explained.
    ax, fig
        An Axes, which also makes room for the key, or an empty figure. By default, a new figure.
    fit
        Resize `fig` to suit the content.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import endopy
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> de = endopy.model2de(RandomForestClassifier(5, random_state=0).fit(X, y), "rf", X, y, class_pos=1)
    >>> endopy.plot_network(de, max_nodes=6).get_title()
    'Network that explains target = 1'
    """
    style.check_result(de)
    _check_options(path_length, layout, text_size, seed, max_nodes, max_edges)
    style.check_limits(label_length)
    sheet = Sheet(ax, fig, fit)
    title = f"Network that explains {style.outcome(de)}" if title is None else title
    if de.nodes.empty:
        sheet.advise(
            title, "There is no network to show.", list(map(Names(de._content.table.names).in_note, de.notes))
        )
        return sheet.ax

    graph = whole_graph(de, merge_signals, mark_supported)
    limits = (max_edges or np.inf, hide_isolated_nodes, path_length or np.inf, label_length)
    net = _choose(graph, sheet, text_size, max_nodes or np.inf, limits)
    influences = [*net.nodes["influence"], *net.edges["influence"]]
    node_scale = style.influence_scale(influences, colour_node_low, colour_node_mid, colour_node_high)
    edge_scale = style.influence_scale(influences, colour_edge_low, colour_edge_mid, colour_edge_high)
    same = node_scale.cmap == edge_scale.cmap
    bars = {"Influence": node_scale} if same else {"Node influence": node_scale, "Edge influence": edge_scale}

    key = _key(net)
    key_height = _BAR * len(bars) + _KEY_ROW * len(key) + 8
    spots = placement.place(net, text_size, _canvas(net, sheet, text_size, key_height), layout, seed)
    sheet.open(
        spots.size[0] + _KEY_WIDTH, max(spots.size[1], key_height), title, _note(de, net, graph.tested)
    )
    ax = sheet.panel((0, 0, sheet.width - _KEY_WIDTH, sheet.height))
    spare = (np.array([sheet.width - _KEY_WIDTH, sheet.height]) - spots.size) / 2
    ax.set(xlim=(-spare[0], spots.size[0] + spare[0]), ylim=(-spare[1], spots.size[1] + spare[1]))
    ax.set_axis_off()
    _draw_edges(ax, net, spots.nodes, edge_scale, sheet.zoom)
    _draw_nodes(ax, net, spots, node_scale, text_size)
    for place, (name, scale) in enumerate(bars.items()):
        sheet.colour_bar(sheet.width - _KEY_WIDTH + 12, sheet.height - place * _BAR, scale, name, de.task)
    sheet.close()
    _draw_key(sheet, key, sheet.height - _BAR * len(bars))
    return ax


def _check_options(
    path_length: object, layout: object, text_size: object, seed: object, max_nodes: object, max_edges: object
) -> None:
    check_layout(layout)
    check_range("max_nodes", max_nodes, 2, optional=True)
    check_range("max_edges", max_edges, 1, optional=True)
    if path_length is not None and not (isinstance(path_length, Real) and float(path_length) >= 1):
        raise InputError(f"path_length must be 1 or more, or None for no limit; got {path_length!r}.")
    if not (isinstance(text_size, Real) and 1 <= float(text_size) <= 72):
        raise InputError(f"text_size must be from 1 to 72 points; got {text_size!r}.")
    if not isinstance(seed, Integral):
        raise InputTypeError(f"seed must be a whole number; got {seed!r}.")


def _choose(
    graph: Graph, sheet: Sheet, font: float, max_nodes: float, limits: tuple[float, bool, float, int | None]
) -> Subnet:
    """As much of the network as the limits allow and the sheet can hold."""
    room = max(1.0, sheet.room[0] - _KEY_WIDTH) * max(1.0, sheet.room[1])
    while True:
        net = subnet.choose(graph, max_nodes, *limits)
        if len(net.nodes) <= 2 or _SQUEEZE * placement.area(net, font) <= room:
            return net
        max_nodes = max(2, int(0.9 * len(net.nodes)))


def _canvas(net: Subnet, sheet: Sheet, font: float, key_height: float) -> tuple[float, float]:
    """The size to lay the network out on: of a pleasing shape, or of the shape of the space given."""
    area = placement.area(net, font)
    if np.isinf(sheet.room[0]):
        height = max(key_height, np.sqrt(area / 1.2))
        return max(290.0, area / height), height
    for zoom in np.geomspace(1, 0.01, 200):
        width, height = sheet.body(zoom)
        needed = area * (_SQUEEZE if zoom < SMALLEST_ZOOM else 1)
        if width > _KEY_WIDTH and height >= key_height and (width - _KEY_WIDTH) * height >= needed:
            break
    return width - _KEY_WIDTH, height


def _note(de: DecisionEnsemble, net: Subnet, tested: bool) -> str:
    sentences = [net.note]
    if de.edges.empty:
        sentences.append("No two variables share a rule, so there is no edge.")
    if tested and len(net.edges) and not net.edges["outlined"].any():
        sentences.append("The edges join features that share a rule; none is a supported interaction.")
    return " ".join(sentences).strip()


def _line(width: float, opposite: bool = False, heavy: bool = False, zoom: float = 1.0) -> dict[str, Any]:
    """The style of an edge. Every edge has an outline, so that a pale one never fades into the page."""
    outer = width + (3.0 if heavy else 0.9)
    return {
        "linewidth": width * zoom,
        "linestyle": (0, (5 / width, (outer + 2.5) / width)) if opposite else "-",
        "snap": False,
        "dash_capstyle": "round",
        "solid_capstyle": "round",
        "path_effects": [withStroke(linewidth=outer * zoom, foreground="black" if heavy else MUTED)],
    }


def _draw_edges(ax: Axes, net: Subnet, dots: np.ndarray, scale: ScalarMappable, zoom: float) -> None:
    colours = scale.to_rgba(net.edges["influence"].to_numpy(float))
    for edge, row in reversed(list(enumerate(net.edges.itertuples()))):
        heavy = bool(row.outlined)
        look = _line(row.width, row.association_sign < 0, heavy, zoom)
        line = Line2D(*dots[net.ends[edge]].T, color=colours[edge], zorder=1 + heavy, **look)
        line.set_gid(f"{'supported' if heavy else 'edge'}-{edge}")
        ax.add_line(line)


def _draw_nodes(
    ax: Axes, net: Subnet, spots: placement.Placement, scale: ScalarMappable, font: float
) -> None:
    colours = scale.to_rgba(net.nodes["influence"].to_numpy(float))
    ax.scatter(
        spots.nodes[:, 0],
        spots.nodes[:, 1],
        s=(2 * net.nodes["radius"]) ** 2,
        c=colours,
        edgecolors=INK,
        linewidths=0.7,
        zorder=3,
    )
    backing = {"boxstyle": "round,pad=0.08", "facecolor": "white", "edgecolor": "none", "alpha": 0.82}
    for label, (x, y), side in zip(net.nodes["label"], spots.labels, spots.sides[:, 0], strict=True):
        # Anchored on the side of its node, since the text may be narrower than the room kept for it.
        align = ("right", "center", "left")[side + 1]
        x -= side * (style.text_size(label, font)[0] / 2 - 1)
        ax.text(x, y, style.plain(label), size=font, color=INK, ha=align, va="center", bbox=backing, zorder=4)


def _key(net: Subnet) -> list[tuple[str, dict[str, Any]]]:
    """The rows of the legend: a label, and how to draw its sample. A heading has no sample."""
    rows: list[tuple[str, dict[str, Any]]] = [("Node importance", {})]
    rows += [
        (text, {"diameter": 2 * subnet.radius(size)}) for text, size in _samples(net.nodes["share"].max())
    ]
    if net.edges.empty:
        return rows
    rows.append(("Edge importance", {}))
    rows += [(text, {"width": subnet.line_width(size)}) for text, size in _samples(net.edges["share"].max())]
    rows.append(("Share a rule", {"width": 2}))
    if (net.edges["association_sign"] < 0).any():
        rows.append(("Opposite directions", {"width": 2, "opposite": True}))
    if net.edges["outlined"].any():
        rows.append(("Supported interaction", {"width": 2, "heavy": True}))
    return rows


def _samples(largest: float) -> list[tuple[str, float]]:
    """A small share and the `largest`, each as text and as a part of the largest."""
    if not largest > 0:
        return [("0%", 0.0)]
    small = float(f"{largest / 8:.1g}")
    return [(f"{100 * share:.3g}%", share / largest) for share in (small, float(f"{largest:.2g}"))]


def _draw_key(sheet: Sheet, key: list[tuple[str, dict[str, Any]]], top: float) -> None:
    samples = []
    for _, look in key:
        if "width" in look:
            samples.append(Line2D([], [], color=MID, **_line(**look, zoom=sheet.zoom)))
        else:
            size = look.get("diameter", 0) * sheet.zoom
            samples.append(Line2D([], [], ls="", marker="o", ms=size, mfc="white", mec=INK, mew=0.7))
    labels, x = [label for label, _ in key], sheet.width - _KEY_WIDTH + 12
    legend = sheet.legend(x, top, samples, labels, labelcolor=INK, handlelength=3, labelspacing=1.55)
    for text, (_, look) in zip(legend.get_texts(), key, strict=True):
        text.set_fontweight("normal" if look else "bold")
