"""Sending the rows of a table down its trees."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from endopy._jit import kernel
from endopy.containers import take_columns
from endopy.models.trees import Trees

_BLOCK_CELLS = 1 << 21


def leaves(trees: Trees) -> np.ndarray:
    """The library's leaf number for each row and tree."""
    return np.concatenate(list(leaf_blocks(trees, len(trees.table.names))), axis=1).T


def leaf_blocks(trees: Trees, width: int) -> Iterator[np.ndarray]:
    """Trees by rows, for as many rows at a time as can be held dense in `width` columns."""
    used = np.zeros(len(trees.table.names) + 1, bool)
    used[trees.column] = True
    table = take_columns(trees.table, np.flatnonzero(used[:-1]))
    column = (np.cumsum(used, dtype=np.int32) - 1)[trees.column]
    flags = np.concatenate([np.zeros(0, bool), *trees.level_sets])
    starts = np.cumsum([0, *map(len, trees.level_sets)])
    set_start = np.where(trees.level_set < 0, -1, starts[trees.level_set])
    step = max(256, _BLOCK_CELLS // max(width, len(trees.roots)))
    for first in range(0, table.n_rows, step):
        block = replace(table, cells=table.cells[first : first + step]).routed(np.arange(len(table.names)))
        reached = np.empty((len(trees.roots), block.shape[1]), np.int32)
        children = trees.left, trees.right, trees.missing
        _descend(block, trees.roots, *children, column, trees.threshold, set_start, flags, reached)
        yield trees.leaf_id[reached]


@kernel
def _descend(
    block: np.ndarray,
    roots: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    missing: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    set_start: np.ndarray,
    flags: np.ndarray,
    reached: np.ndarray,
) -> None:
    for tree in range(len(roots)):
        for row in range(block.shape[1]):
            node = roots[tree]
            while left[node] >= 0:
                x = block[column[node], row]
                if x != x:
                    node = missing[node]
                elif set_start[node] < 0:
                    node = left[node] if x <= threshold[node] else right[node]
                else:
                    node = left[node] if x >= 0 and flags[set_start[node] + int(x)] else right[node]
            reached[tree, row] = node
