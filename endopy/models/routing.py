"""Sending the rows of a table down its trees."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from endopy._utils.jit import bare_kernel
from endopy._utils.workers import Workers
from endopy.models.trees import Trees

_BLOCK_CELLS = 1 << 20
_ROWS_ABREAST = 256  # Tuned: enough rows to hide the wait for memory, and few enough to stay in the cache.


def leaves(trees: Trees) -> np.ndarray:
    """The library's leaf number for each row and tree."""
    found, first = np.empty((len(trees.roots), trees.table.n_rows), np.int32), 0
    for block in reached_nodes(trees):
        found[:, first : first + block.shape[1]] = trees.leaf_id[block]
        first += block.shape[1]
    return found.T


def reached_nodes(trees: Trees) -> Iterator[np.ndarray]:
    """The node at which each row ends, as trees by rows. Rows are held dense a block at a time."""
    table = trees.table
    used = np.zeros(len(table.names) + 1, bool)
    used[trees.column] = True
    columns, place = np.flatnonzero(used[:-1]), np.cumsum(used, dtype=np.int32) - 1
    flags = np.concatenate([np.zeros(0, bool), *trees.level_sets])
    starts = np.cumsum([0, *map(len, trees.level_sets)])
    nodes = trees.left, trees.right, trees.missing, trees.column, trees.threshold, trees.level_set
    step = max(_ROWS_ABREAST, _BLOCK_CELLS // max(len(columns), len(trees.roots)))

    under_way = np.empty((2, _ROWS_ABREAST), np.uint32)

    def descend(first: int) -> np.ndarray:
        block = replace(table, cells=table.cells[first : first + step]).routed(columns)
        reached = np.empty((len(trees.roots), block.shape[1]), np.int32)
        _descend(block, place, trees.roots, *nodes, starts, flags, under_way, reached)
        return reached

    return Workers(1, "auto").map(
        descend, [(first,) for first in range(0, table.n_rows, step)], "Routing rows"
    )


@bare_kernel
def _descend(
    block: np.ndarray,
    place: np.ndarray,
    roots: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    missing: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    level_set: np.ndarray,
    starts: np.ndarray,
    flags: np.ndarray,
    under_way: np.ndarray,
    reached: np.ndarray,
) -> None:
    """Rows descend abreast, a level at a time, so that no jump hangs on the outcome of a numeric test."""
    rows, nodes = under_way[0], under_way[1]
    for tree in range(len(roots)):
        for first in range(0, block.shape[1], len(rows)):
            count = min(len(rows), block.shape[1] - first)
            for k in range(count):
                rows[k], nodes[k] = first + k, roots[tree]
            some_ended = left[roots[tree]] < 0
            while count:
                while not some_ended:
                    for k in range(count):
                        node = nodes[k]
                        x = block[np.uint32(place[np.uint32(column[node])]), rows[k]]
                        goes_left = x <= threshold[node]
                        if len(flags) and level_set[node] >= 0:
                            goes_left = x >= 0 and flags[starts[level_set[node]] + int(x)]
                        child = right[node] + (left[node] - right[node]) * goes_left
                        nodes[k] = child if x == x else missing[node]
                        some_ended |= left[nodes[k]] < 0
                kept, some_ended = 0, False
                for k in range(count):
                    row, node = rows[k], nodes[k]
                    reached[tree, row], rows[np.uint32(kept)], nodes[np.uint32(kept)] = node, row, node
                    kept += left[node] >= 0
                count = kept
