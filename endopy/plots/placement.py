"""Placing nodes and their labels so that none overlaps another. All lengths are in points.

A node with its label below it is one box. Boxes go down one by one, each on the free spot nearest to where
the layout wants it. Then each node in turn moves, and turns its label, to get clear of edges, never onto
another node or label.

This is written by hand because the libraries for labels, such as adjustText, move only the text and do not
promise that none overlaps, while graph layouts know nothing of labels.
"""

from typing import NamedTuple

import numpy as np

from endopy.plots.geometry import crosses, cuts_box, distance_to, overlap
from endopy.plots.layouts import Part, lay_out, tiles
from endopy.plots.style import text_size
from endopy.plots.subnet import Subnet

_PAD, _NODE_GAP = 3.0, 6.0
_ROUNDS, _MOST_STRETCH = 3, 1.5
_MOVES = np.array([(x, y) for x in (0, -14, 14, -32, 32, -64, 64) for y in (0, -10, 10, -24, 24, -48, 48)])
_SIDES = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1)])


class Placement(NamedTuple):
    """The size of the canvas, and for each node its centre, its label's centre and that label's side."""

    size: np.ndarray
    nodes: np.ndarray
    labels: np.ndarray
    sides: np.ndarray


def _measure(net: Subnet, font: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The radii, and half the size of each label and of each box."""
    radii = net.nodes["radius"].to_numpy()
    texts = np.array([text_size(label, font) for label in net.nodes["label"]]) / 2
    return radii, texts, np.column_stack([np.maximum(texts[:, 0], radii), texts[:, 1] + radii + 1]) + _PAD


def _areas(net: Subnet, boxes: np.ndarray) -> np.ndarray:
    """The room that each node should have: its box, and more for each of its edges."""
    degrees = np.bincount(net.ends.ravel(), minlength=len(boxes))
    return 1.7 * (2 * boxes).prod(axis=1) + 1200 * degrees


def area(net: Subnet, font: float) -> float:
    """The area of a canvas on which `net` is easy to read."""
    return float(_areas(net, _measure(net, font)[2]).sum())


def place(net: Subnet, font: float, size: tuple[float, float], layout: str, seed: int) -> Placement:
    """Place `net` on a canvas of `size`, or on a taller one if it does not fit."""
    parts = lay_out(layout, len(net.nodes), net.ends, seed)
    best = _draw(net, font, size, parts)
    # Labels hang below at first, so a layout's mirror image may come out clearer than the layout itself.
    if layout == "stress" and len(net.nodes) <= 40 and best.clutter() > 0:
        mirrored = _draw(net, font, size, [(members, 1 - places) for members, places in parts])
        best = min(best, mirrored, key=lambda drawing: (drawing.canvas[1], drawing.clutter()))
    return Placement(best.canvas, best.nodes, best.labels, _SIDES[best.side])


def _draw(net: Subnet, font: float, size: tuple[float, float], parts: list[Part]) -> "_Drawing":
    radii, texts, boxes = _measure(net, font)
    canvas = np.maximum(size, 2 * boxes.max(axis=0) + 1)
    while (
        centres := _place_greedily(
            wanted := _layout_positions(parts, _areas(net, boxes), boxes, canvas), boxes, canvas
        )
    ) is None:
        canvas = canvas * (1, 1.15)
    drawing = _Drawing(centres + texts * (0, 1) + (0, 1), radii, texts, net.ends, canvas)
    for node in np.tile(np.arange(len(radii)), _ROUNDS if len(radii) <= 100 else 1):
        drawing.improve(node, wanted[node])
    return drawing


def _layout_positions(
    parts: list[Part], areas: np.ndarray, boxes: np.ndarray, canvas: np.ndarray
) -> np.ndarray:
    """Where the layout wants each node, once each part fills its own tile of the canvas."""
    wanted = np.empty_like(boxes)
    # A small part with edges needs more room for each node than a large one, or than a lone node.
    weights = np.array([areas[part].sum() * (1 + (len(part) > 1) / len(part)) for part, _ in parts])
    cells = tiles(weights, np.zeros(2), canvas, boxes.mean(axis=0))
    for (members, places), (corner, extent) in zip(parts, cells, strict=True):
        margin = np.minimum(boxes[members].mean(axis=0) + 4, extent / 2)
        upright = len(members) > 2 and len(parts) > 1 and extent[1] > 1.3 * extent[0]
        span = extent - 2 * margin
        span = np.minimum(span, _MOST_STRETCH * span.min() + 2 * margin * np.sqrt(len(members)))
        wanted[members] = corner + extent / 2 + ((places[:, ::-1] if upright else places) - 0.5) * span
    return wanted


def _place_greedily(wanted: np.ndarray, boxes: np.ndarray, canvas: np.ndarray) -> np.ndarray | None:
    """Put each box on the nearest free spot of a grid; None if one finds no room."""
    centres = np.clip(wanted, boxes, canvas - boxes)
    for node, (start, box) in enumerate(zip(centres, boxes, strict=True)):
        xs, ys = (np.arange(box[k] + (start[k] - box[k]) % 6, canvas[k] - box[k] + 1e-6, 6) for k in (0, 1))
        reach = boxes[:node] + box
        in_x = np.abs(xs[:, None] - centres[:node, 0]) < reach[:, 0]
        in_y = np.abs(ys[:, None] - centres[:node, 1]) < reach[:, 1]
        column, row = np.nonzero(in_x.astype(np.float32) @ in_y.T.astype(np.float32) == 0)
        if not len(column):
            return None
        nearest = np.argmin(np.hypot(xs[column] - start[0], ys[row] - start[1]))
        centres[node] = xs[column[nearest]], ys[row[nearest]]
    return centres


class _Drawing:
    """Nodes and labels that do not overlap, and stay so while they are moved."""

    def __init__(
        self, nodes: np.ndarray, radii: np.ndarray, texts: np.ndarray, ends: np.ndarray, canvas: np.ndarray
    ) -> None:
        self.nodes, self._radii, self._texts, self._ends, self.canvas = nodes, radii, texts, ends, canvas
        outward = _SIDES / np.linalg.norm(_SIDES, axis=1, keepdims=True)
        self._offsets = outward * (radii[:, None, None] + 2) + _SIDES * texts[:, None]
        self.side = np.zeros(len(nodes), int)
        self.labels = nodes + self._offsets[:, 0]

    def improve(self, node: int, wanted: np.ndarray) -> None:
        """Give `node` the best of the spots around it, and its label the best side there."""
        spots = self.nodes[node] + _MOVES
        labels = spots[:, None] + self._offsets[node]
        free = self._is_free(node, spots, np.full(2, self._radii[node]), _NODE_GAP)[:, None]
        free = free & self._is_free(node, labels, self._texts[node], _PAD)
        free[0, self.side[node]] = True
        usable = free.any(axis=1)
        spots, labels, free = spots[usable], labels[usable], free[usable]
        cost = self._clutter(node, spots, labels) + np.linalg.norm(spots - wanted, axis=1)[:, None]
        # Lone nodes stand in rows, where labels on different sides would leave in doubt whose they are.
        turning = np.arange(len(_SIDES)) * (1 if node in self._ends else 40)
        best = np.argmin(np.where(free, cost + turning, np.inf))
        spot, self.side[node] = divmod(best, len(_SIDES))
        self.nodes[node], self.labels[node] = spots[spot], labels[spot, self.side[node]]

    def clutter(self) -> float:
        """How much the edges spoil, over all nodes."""
        here = zip(self.nodes, self.labels, strict=True)
        return sum(
            self._clutter(node, at[None], label[None, None]).item() for node, (at, label) in enumerate(here)
        )

    def _is_free(self, node: int, centres: np.ndarray, half: np.ndarray, gap: float) -> np.ndarray:
        others = np.arange(len(self.nodes)) != node
        taken = np.vstack([self.labels[others], self.nodes[others]])
        halves = np.vstack([self._texts[others], self._radii[others, None].repeat(2, axis=1) + _PAD])
        inside = ((centres > half + 1) & (centres < self.canvas - half - 1)).all(axis=-1)
        return inside & ~overlap(centres[..., None, :], half + gap, taken, halves).any(axis=-1)

    def _clutter(self, node: int, spots: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Spots by sides: what each would spoil, as the distance that it is worth moving to avoid it."""
        mine = (self._ends == node).any(axis=1)
        starts, stops = self.nodes[self._ends[~mine]].transpose(1, 0, 2)
        here, text = spots[:, None], self._texts[node] + 2
        grazes = _graze(distance_to(here, starts, stops) - self._radii[node]).sum(axis=1)
        struck = cuts_box(labels[:, :, None], text, starts, stops).sum(axis=2)
        crossings, short = np.zeros((2, len(spots)))
        for neighbour in self._ends[mine].sum(axis=1) - node:
            there, others = self.nodes[neighbour], np.arange(len(self.nodes)) != node
            struck += cuts_box(labels, text, here, there)
            struck += cuts_box(self.labels[others], self._texts[others] + 2, here, there).sum(axis=1)[:, None]
            crossings += crosses(here, there, starts, stops).sum(axis=1)
            short += np.maximum(0, self._radii[[node, neighbour]].sum() + 34 - np.hypot(*(spots - there).T))
            others[neighbour] = False
            grazes += _graze(distance_to(self.nodes[others], here, there) - self._radii[others]).sum(axis=1)
        return 45 * struck + (120 * grazes + 35 * crossings + 4 * short)[:, None]


def _graze(clearance: np.ndarray) -> np.ndarray:
    """From 0 to 1, how much an edge that passes a node this closely seems to end there."""
    return np.clip((10 - clearance) / 6, 0, 1)
