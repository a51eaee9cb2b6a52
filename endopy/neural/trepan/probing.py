"""Finding the columns that an oracle reads, by changing one cell at a time."""

from collections.abc import Callable

import numpy as np

# A column that decides 1% of the pairs is missed with a chance of 0.99 ** 1000, or 4 in 100,000.
PAIRS = 1000


def columns_read(
    block: np.ndarray,
    labels: np.ndarray,
    ask: Callable[[np.ndarray], np.ndarray],
    n_pairs: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """A mask of the columns for which two rows were found that differ in it alone, and in their class.

    A row turns into a row of another class cell by cell, in random order, and bisection finds a step at which
    the class changes. That takes log2(columns) calls of the oracle, and never names a column that it ignores.

    Parameters
    ----------
    block, labels
        The training rows as columns by rows, and the oracle's classes for them, of which there are several.
    ask
        Gives the classes of another such block.
    """
    width = len(block)
    order = labels.argsort(kind="stable")
    _, starts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
    # Each class starts as many pairs, so that a column that only a rare class rests on is found too.
    own = rng.integers(len(sizes), size=n_pairs)
    first = order[starts[own] + rng.integers(sizes[own])]
    second = order[(starts[own] + sizes[own] + rng.integers(len(labels) - sizes[own])) % len(labels)]
    turn = rng.permuted(np.tile(np.arange(width, dtype=np.int32)[:, None], n_pairs), axis=0)
    same, changed = np.zeros(n_pairs, int), np.full(n_pairs, width)
    for _ in range((width - 1).bit_length()):
        middle = (same + changed) // 2
        kept = ask(np.where(turn < middle, block[:, second], block[:, first])) == labels[first]
        same, changed = np.where(kept, middle, same), np.where(kept, changed, middle)
    return (turn == same).any(axis=1)
