"""Sending the rows of a table down its trees."""

from dataclasses import replace

import numpy as np

from endopy._utils.jit import bare_kernel
from endopy.data.recode import take_columns
from endopy.models.trees import Trees

_BLOCK_CELLS = 1 << 21


def leaves(trees: Trees) -> np.ndarray:
    """The library's leaf number for each row and tree. Rows are held dense a block at a time."""
    used = np.zeros(len(trees.table.names) + 1, bool)
    used[trees.column] = True
    table = take_columns(trees.table, np.flatnonzero(used[:-1]))
    column = (np.cumsum(used, dtype=np.int32) - 1)[trees.column]
    flags = np.concatenate([np.zeros(0, bool), *trees.level_sets])
    starts = np.cumsum([0, *map(len, trees.level_sets)])
    set_start = np.where(trees.level_set < 0, -1, starts[trees.level_set])
    children = np.stack([trees.left, trees.right, trees.missing], axis=1)
    step = max(256, _BLOCK_CELLS // max(len(table.names), len(trees.roots)))
    found = np.empty((len(trees.roots), table.n_rows), np.int32)
    for first in range(0, table.n_rows, step):
        block = replace(table, cells=table.cells[first : first + step]).routed(np.arange(len(table.names)))
        reached = np.empty((len(trees.roots), block.shape[1]), np.int32)
        _descend(block, trees.roots, children, column, trees.threshold, set_start, flags, reached)
        found[:, first : first + step] = trees.leaf_id[reached]
    return found.T


@bare_kernel
def _descend(
    block: np.ndarray,
    roots: np.ndarray,
    children: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    set_start: np.ndarray,
    flags: np.ndarray,
    reached: np.ndarray,
) -> None:
    for tree in range(len(roots)):
        for row in range(block.shape[1]):
            node = np.uint32(roots[tree])
            while children[node, 0] >= 0:
                x = block[np.uint32(column[node]), row]
                if x != x:
                    node = np.uint32(children[node, 2])
                elif (
                    x <= threshold[node]
                    if set_start[node] < 0
                    else x >= 0 and flags[set_start[node] + int(x)]
                ):
                    node = np.uint32(children[node, 0])
                else:
                    node = np.uint32(children[node, 1])
            reached[tree, row] = node
