"""A tree, and its fidelity against its size, in matplotlib."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import FancyBboxPatch
from matplotlib.ticker import MaxNLocator

from endopy._utils.checks import check_range
from endopy._utils.phrases import counted
from endopy.neural.mofn import rounded
from endopy.neural.trepan.text import edge_texts, is_binary, label_text
from endopy.neural.trepan.tree import Node, Tree
from endopy.plots import style
from endopy.rules.text import literal_text

# Lengths are in points.
_PAD, _GAP, _DROP = 5.0, 12.0, 34.0
_MAX_INCHES = 60


def _test_text(tree: Tree, node: Node) -> str:
    term = tree.children(node)[0].path[-1]
    if not is_binary(tree, node):
        return tree.columns.names[term.literals[0].column]
    lines = [style.one_line(literal_text(rounded(each, 4), tree.columns)) for each in term.literals]
    if len(lines) > 1:
        lines.insert(0, "all of" if term.m == len(lines) else f"at least {term.m} of")
    return "\n".join(lines).replace(" <= ", " ≤ ")


def _leaf_text(tree: Tree, node: Node) -> str:
    rows = round(node.examples.sum())
    more = "\nmore below" if node.children else ""
    return f"{tree.classes[node.label]}\n{node.proportions.max():.0%}, {counted(rows, 'row')}{more}"


def _centres(children: dict[Node, list[Node]], widths: dict[Node, float]) -> dict[Node, float]:
    """Each node's x, with subtrees as close as their outlines allow. `children` lists parents first."""
    offsets: dict[Node, float] = {}
    outlines: dict[Node, list[tuple[float, float]]] = {}
    for node in reversed(children):
        below: list[tuple[float, float]] = []
        for child in children[node]:
            own = outlines.pop(child)
            shift = max((a[1] + _GAP - b[0] for a, b in zip(below, own, strict=False)), default=0)
            offsets[child] = shift
            own = [(left + shift, right + shift) for left, right in own]
            shared = [(a[0], b[1]) for a, b in zip(below, own, strict=False)]
            below = shared + below[len(shared) :] + own[len(shared) :]
        middle = offsets[children[node][-1]] / 2 if children[node] else 0
        for child in children[node]:
            offsets[child] -= middle
        outlines[node] = [
            (-widths[node] / 2, widths[node] / 2),
            *((a - middle, b - middle) for a, b in below),
        ]
    centres = {next(iter(children)): 0.0}
    for node, own_children in children.items():
        centres |= {child: centres[node] + offsets[child] for child in own_children}
    return centres


def _canvas(ax: Axes | None, left: float, width: float, height: float) -> tuple[Axes, float]:
    """Axes whose units are the layout's points, with y downwards, and the scale at which they are drawn."""
    if ax is None:
        inches = np.array([width, height]) / 72
        inches *= min(1, _MAX_INCHES / inches.max())
        ax = style.new_figure(inches[0], inches[1], "none").add_axes((0, 0, 1, 1))
    room = style.in_points(ax)
    scale = min(1.5, room[0] / width, room[1] / height)
    spare = (room[0] / scale - width) / 2
    ax.set(xlim=(left - spare, left + width + spare), ylim=(room[1] / scale - _GAP, -_GAP))
    ax.set_axis_off()
    return ax, scale


def plot_tree(tree: Tree, max_depth: int | None, ax: Axes | None) -> Axes:
    """Tests in white boxes. A leaf has its class's colour, that class's share, and its training rows."""
    check_range("max_depth", max_depth, 0, optional=True)
    columns = replace(tree.columns, names=tuple(style.shorten(tree.columns.names)))
    tree = Tree(tree.nodes, columns, style.shorten(map(label_text, tree.classes), 30))
    limit = len(tree.nodes) if max_depth is None else max_depth
    children = {
        n: tree.children(n) if len(n.path) < limit else [] for n in tree.walk() if len(n.path) <= limit
    }
    texts = {node: (_test_text if own else _leaf_text)(tree, node) for node, own in children.items()}
    sizes = {node: np.array(style.text_size(text)) + 2 * _PAD for node, text in texts.items()}
    answers = {
        child: text
        for node, own in children.items()
        if own
        for child, text in zip(own, style.shorten(edge_texts(tree, node), 30), strict=True)
    }
    widths = {node: max(size[0], style.text_size(answers.get(node, ""))[0]) for node, size in sizes.items()}
    x = _centres(children, widths)
    heights = np.zeros(max(len(node.path) for node in children) + 1)
    np.maximum.at(heights, [len(node.path) for node in sizes], [size[1] for size in sizes.values()])
    tops = np.append(0, (heights + _DROP).cumsum())
    left = min(x[node] - widths[node] / 2 for node in x) - _GAP
    right = max(x[node] + widths[node] / 2 for node in x) + _GAP
    ax, scale = _canvas(ax, left, right - left, tops[-1] - _DROP + 2 * _GAP)
    for node, own in children.items():
        (width, height), top, next_top = sizes[node], *tops[len(node.path) :][:2]
        edge = style.MUTED if own else style.CATEGORIES[node.label % len(style.CATEGORIES)]
        face = "white" if own else tuple(0.75 + 0.25 * np.array(to_rgb(edge)))
        corner = x[node] - width / 2, top
        ax.add_patch(
            FancyBboxPatch(corner, width, height, "round,pad=0,rounding_size=3", ec=edge, fc=face, lw=scale)
        )
        _write(ax, x[node], top + height / 2, texts[node], style.TEXT_SIZE * scale, style.INK)
        for child in own:
            fork = next_top - 0.75 * _DROP
            path = [x[node], x[node], x[child], x[child]], [top + height, fork, fork, next_top]
            ax.plot(*path, color=style.MUTED, linewidth=0.8 * scale, zorder=0)
            _write(
                ax,
                x[child],
                next_top - 0.38 * _DROP,
                answers[child],
                style.NOTE_SIZE * scale,
                style.MUTED,
                "white",
            )
    return ax


def _write(ax: Axes, x: float, y: float, text: str, size: float, colour: str, ground: str = "none") -> None:
    box = {"facecolor": ground, "edgecolor": "none", "pad": size / 8}
    ax.text(x, y, style.plain(text), size=size, color=colour, ha="center", va="center", bbox=box)


def plot_fidelity(history: pd.DataFrame, kept: int, ax: Axes | None) -> Axes:
    """One line for each measure of `history`, and a mark at the `kept` size if the tree was cut back."""
    if ax is None:
        ax = style.new_figure(5, 3.4).add_subplot()
    sizes = history["internal_nodes"]
    for key, name, colour in (("train", "training", style.HIGH), ("valid", "validation", style.LOW)):
        for measure, dashes in (("fidelity", "-"), ("accuracy", "--")):
            if (column := f"{key} {measure}") in history:
                marker = "o" if len(history) <= 30 and measure == "fidelity" else ""
                label = f"{measure.capitalize()}, {name} rows"
                ax.plot(
                    sizes, history[column], dashes, color=colour, marker=marker, ms=3.5, lw=1.4, label=label
                )
    if kept < sizes.max():
        ax.axvline(kept, color=style.MUTED, linestyle=":", linewidth=1, label="Size kept")
    ax.set_xlabel("Internal nodes, before pruning", size=style.TEXT_SIZE)
    ax.set_ylabel("Share of rows", size=style.TEXT_SIZE)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_ylim(top=1.005)
    ax.grid(axis="y", color=style.GRID)
    ax.legend(loc="lower right", fontsize=style.NOTE_SIZE, edgecolor="none")
    style.tidy(ax)
    return ax
