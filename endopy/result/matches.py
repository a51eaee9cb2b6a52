"""Sums over the rows that pass each rule."""

from collections.abc import Iterator

import numpy as np

from endopy.rules.bits import unpack

_BLOCK_CELLS = 1 << 21


def match_blocks(bits: np.ndarray, rows: int) -> Iterator[tuple[slice, np.ndarray]]:
    """A few rules at a time: their positions, and 0 or 1 for each of them by rows."""
    step = max(1, _BLOCK_CELLS // max(rows, 1))
    for start in range(0, len(bits), step):
        yield slice(start, start + step), unpack(bits[start : start + step], rows).astype(float)


def covered(bits: np.ndarray, rows: int) -> np.ndarray:
    """Whether each row passes at least one of the rules."""
    return unpack(np.bitwise_or.reduce(bits, axis=0, keepdims=True), rows)[0]


def sum_rows(bits: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sum of each row of `values` over the rows of each bitset: values by bitsets."""
    sums = np.empty((len(values), len(bits)))
    for rules, matches in match_blocks(bits, values.shape[1]):
        sums[:, rules] = values @ matches.T
    return sums
