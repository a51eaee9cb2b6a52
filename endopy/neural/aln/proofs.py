"""Dropping from an expression the pieces that provably cannot matter on a box."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from endopy._utils.jit import bare_kernel, inline
from endopy.neural.aln.expression import MAX, MIN, Expression, Gate
from endopy.neural.aln.surface import Pieces

_DROPPED = -1


class Outline(NamedTuple):
    """An expression's nodes, children first. Node i heads the nodes from `firsts[i]` to i.

    A piece has the sign 0. The root's parent is the number of nodes.
    """

    signs: np.ndarray
    firsts: np.ndarray
    parents: np.ndarray
    pieces: np.ndarray

    @classmethod
    def of(cls, tree: Expression) -> "Outline":
        rows: list[list[int]] = []

        def add(node: Expression) -> int:
            first = len(rows)
            sign, children, piece = (*node, 0) if isinstance(node, Gate) else (0, (), node)
            for child in [add(child) for child in children]:
                rows[child][2] = len(rows)
            rows.append([sign, first, len(rows) + 1, piece])
            return len(rows) - 1

        add(tree)
        return cls(*np.array(rows, np.int64).T.copy())

    def simplified(self, pieces: Pieces, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each box, the nodes' parents after simplifying and the number of pieces that are left."""
        size = len(self.signs)
        parents = np.tile(self.parents, (len(boxes), 1))
        _simplify(self, *pieces, np.ascontiguousarray(boxes), np.empty((size, size), np.bool_), parents)
        return parents, (parents[:, self.signs == 0] != _DROPPED).sum(axis=1)

    def expression(self, parents: np.ndarray) -> Expression:
        """The expression for one row of parents."""
        children: dict[int, list[Expression]] = defaultdict(list)
        nodes = zip(self.signs.tolist(), parents.tolist(), self.pieces.tolist(), strict=True)
        for node, (sign, parent, piece) in enumerate(nodes):
            children[parent].append(Gate(sign, tuple(children[node])) if sign else piece)
        return children[len(parents)][0]


@inline
def _follows(outline: Outline, above: np.ndarray, a: int, b: int) -> bool:
    """Whether a >= b follows from what is proved of their children."""
    signs, firsts, _, _ = outline
    needs_all = signs[a] == MIN or signs[b] == MAX
    if signs[a] == MIN or not needs_all:
        child = a - 1
        while child >= firsts[a]:
            if above[child, b] != needs_all:
                return not needs_all
            child = firsts[child] - 1
    if signs[a] != MIN:
        child = b - 1
        while child >= firsts[b]:
            if above[a, child] != needs_all:
                return not needs_all
            child = firsts[child] - 1
    return needs_all


@inline
def _trim(outline: Outline, above: np.ndarray, parents: np.ndarray, gate: int) -> None:
    """Simplify a gate whose children are simplified. Of two equal children, the first stays."""
    signs, firsts, _, _ = outline
    first = firsts[gate]
    for node in range(first, gate):
        parent = parents[node]
        if first <= parent < gate and parents[parent] == gate and signs[parent] == signs[gate]:
            parents[node] = gate
    left, last = 0, 0
    for child in range(gate - 1, first - 1, -1):
        if parents[child] == gate and signs[child] == signs[gate]:
            parents[child] = _DROPPED
    for child in range(gate - 1, first - 1, -1):
        if parents[child] != gate:
            continue
        for other in range(first, gate):
            beaten = above[child, other] if signs[gate] == MIN else above[other, child]
            if beaten and other != child and parents[other] == gate:
                for node in range(firsts[child], child + 1):
                    parents[node] = _DROPPED
                break
        else:
            left, last = left + 1, child
    if left == 1:
        parents[last], parents[gate] = parents[gate], _DROPPED


@bare_kernel
def _simplify(
    outline: Outline,
    slopes: np.ndarray,
    centres: np.ndarray,
    heights: np.ndarray,
    boxes: np.ndarray,
    above: np.ndarray,
    parents: np.ndarray,
) -> None:
    """Simplifying changes no node's value on the box, so one table of proofs serves all gates."""
    signs, _, _, pieces = outline
    for box in range(len(boxes)):
        for a in range(len(signs)):
            for b in range(len(signs)):
                if signs[a] or signs[b]:
                    above[a, b] = _follows(outline, above, a, b)
                    continue
                p, q = pieces[a], pieces[b]
                gap = heights[p] - heights[q]
                for j in range(slopes.shape[1]):
                    x = boxes[box, 0, j] if slopes[p, j] > slopes[q, j] else boxes[box, 1, j]
                    gap += slopes[p, j] * (x - centres[p, j]) - slopes[q, j] * (x - centres[q, j])
                above[a, b] = gap >= 0
        for gate in range(len(signs)):
            if signs[gate]:
                _trim(outline, above, parents[box], gate)
