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

    def descend(first: int) -> np.ndarray:
        block = replace(table, cells=table.cells[first : first + step]).routed(columns)
        reached = np.empty((len(trees.roots), block.shape[1]), np.int32)
        _descend(
            block, place, trees.roots, *nodes, starts, flags, np.empty(_ROWS_ABREAST, np.uint32), reached
        )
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
    for tree in range(len(roots)):
        at = reached[tree]
        for first in range(0, len(at), len(under_way)):
            count = min(len(under_way), len(at) - first)
            for k in range(count):
                under_way[k], at[first + k] = first + k, roots[tree]
            count *= left[roots[tree]] >= 0
            while count:
                kept = 0
                for k in range(count):
                    row = under_way[k]
                    node = np.uint32(at[row])
                    x = block[np.uint32(place[np.uint32(column[node])]), row]
                    goes_left = x <= threshold[node]
                    if level_set[node] >= 0:
                        goes_left = x >= 0 and flags[starts[level_set[node]] + int(x)]
                    child = right[node] ^ ((left[node] ^ right[node]) & -np.int32(goes_left))
                    if x != x:
                        child = missing[node]
                    at[row], under_way[np.uint32(kept)] = child, row
                    kept += left[np.uint32(child)] >= 0
                count = kept
