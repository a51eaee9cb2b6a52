"""From a network to a decision tree that equals it on the box of input ranges."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from endopy._utils.checks import check_range
from endopy.neural.aln.expression import Expression, leaves, merged, rebuilt
from endopy.neural.aln.proofs import Outline
from endopy.neural.aln.surface import Layout, Network, Nodes, Pieces

MAX_DEPTH = 30
MAX_BLOCKS = 1 << 14
_FEWEST_ROWS = 5
# The most central first, so that they win ties.
_EIGHTHS = np.array([4, 3, 5, 2, 6, 1, 7]) / 8


class _Cell(NamedTuple):
    """A box with its simplified expression, the depth that is left, and the guiding rows inside it."""

    box: np.ndarray
    tree: Expression
    depth: int
    rows: np.ndarray


class _Cuts(NamedTuple):
    positions: np.ndarray
    thresholds: np.ndarray


def convert(network: Network, depth: int, X: np.ndarray | None = None) -> Layout:
    """Cut where the fewest pieces remain or, given rows, where their values differ most.

    Any cuts give an exact result. They are made level by level, so the tree is balanced if it has to stop
    at `MAX_BLOCKS`.
    """
    check_range("depth", depth, 1, MAX_DEPTH)
    pieces, box = network.pieces, network.variables.box
    outline = Outline.of(merged(network.tree))
    root = outline.expression(outline.simplified(pieces, box[None])[0][0])
    guide = None if X is None else _Guide(X, network.evaluate(X)[0])
    queue = deque([_Cell(box, root, int(depth), np.arange(0 if X is None else len(X)))])
    links: list[tuple[int, int, int]] = []
    thresholds: list[float] = []
    blocks: list[Expression] = []
    while queue:
        cell = queue.popleft()
        has_room = cell.depth > 1 and len(blocks) + len(queue) + 2 <= MAX_BLOCKS
        position, threshold, halves = _split(cell, pieces, guide) if has_room else (0, 0.0, [])
        first = len(links) + len(queue) + 1
        links.append((position, first, first + 1) if halves else (len(blocks), 0, 0))
        thresholds.append(threshold)
        queue += halves
        if not halves:
            blocks.append(cell.tree)
    used = sorted({piece for block in blocks for piece in leaves(block)})
    number = {old: new for new, old in enumerate(used)}.__getitem__
    nodes = Nodes(np.array(links, np.uint32), np.array(thresholds))
    return Layout(network.variables, pieces.of(used), [rebuilt(block, number) for block in blocks], nodes)


class _Guide(NamedTuple):
    """Rows, and the network's value at each."""

    X: np.ndarray
    values: np.ndarray

    def cut(self, cell: _Cell, slopes: np.ndarray) -> _Cuts | None:
        """The cut between two rows that explains most of the variance of the values in the cell."""
        if len(cell.rows) < 2 * _FEWEST_ROWS:
            return None
        offers = list(self._offers(cell, np.flatnonzero(slopes.any(axis=0))))
        gain, position, threshold = max(offers, key=lambda offer: offer[0], default=(0.0, 0, 0.0))
        return _Cuts(np.array([position]), np.array([threshold])) if gain > 0 else None

    def _offers(self, cell: _Cell, positions: np.ndarray) -> Iterator[tuple[float, int, float]]:
        values = self.values[cell.rows] - self.values[cell.rows[0]]
        values -= values.mean()
        below = np.arange(_FEWEST_ROWS, len(values) - _FEWEST_ROWS + 1)
        for position in positions:
            column = self.X[cell.rows, position].clip(*cell.box[:, position])
            order = column.argsort(kind="stable")
            lower, upper = column[order[below - 1]], column[order[below]]
            middles = (lower + upper) / 2
            gains = values[order].cumsum()[below - 1] ** 2 / (below * (len(values) - below))
            gains[middles >= upper] = 0
            yield gains.max(), position, middles[gains.argmax()]


def _even_cuts(cell: _Cell, slopes: np.ndarray) -> _Cuts | None:
    """Seven cuts on each input along which the pieces differ; no other cut can drop a piece."""
    positions = np.flatnonzero((slopes != slopes[0]).any(axis=0))
    if len(slopes) <= slopes.shape[1] + 1 or not len(positions):
        return None
    low, high = cell.box[:, positions]
    thresholds = (low + _EIGHTHS[:, None] * (high - low)).clip(low, high)
    return _Cuts(np.tile(positions, len(_EIGHTHS)), thresholds.ravel())


def _split(cell: _Cell, pieces: Pieces, guide: _Guide | None) -> tuple[int, float, list[_Cell]]:
    """The input and threshold to cut at, and the two halves; or no halves for a leaf."""
    slopes = pieces.slopes[list(leaves(cell.tree))]
    cuts = guide.cut(cell, slopes) if guide else _even_cuts(cell, slopes)
    if cuts is None:
        return 0, 0.0, []
    each = np.arange(len(cuts.positions))
    boxes = np.tile(cell.box, (len(each), 2, 1, 1))
    boxes[each, 0, 1, cuts.positions] = boxes[each, 1, 0, cuts.positions] = cuts.thresholds
    outline = Outline.of(cell.tree)
    parents, counts = outline.simplified(pieces, boxes.reshape(-1, *cell.box.shape))
    counts = counts.reshape(-1, 2)
    best = np.lexsort((counts.sum(axis=1), counts.max(axis=1)))[0]
    if not guide and counts[best].min() == len(slopes):
        return 0, 0.0, []
    position, threshold = int(cuts.positions[best]), float(cuts.thresholds[best])
    holds = guide.X[cell.rows, position] <= threshold if guide else np.empty(0, bool)
    halves = [
        _Cell(boxes[best, side].copy(), outline.expression(parents[2 * best + side]), cell.depth - 1, rows)
        for side, rows in enumerate((cell.rows[holds], cell.rows[~holds]))
    ]
    return position, threshold, halves
