"""Sums over the rows of bitsets."""

import numpy as np

from endopy._utils.jit import bare_kernel
from endopy._utils.threads import aside
from endopy.rules.bits import masked_sums, new_bitsets

_ROWS_IN_CACHE = 1024


def add_up(bits: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted sums of three rows of `values` over each bitset, in which bit r stands for column r."""
    sums = np.zeros((3, len(bits)))
    aside(
        _add_up,
        bits,
        values,
        np.require(weights, float, ["C", "W"]),
        new_bitsets(3, _ROWS_IN_CACHE).view(float),
        sums,
    )
    return sums


@bare_kernel
def _add_up(
    bits: np.ndarray, values: np.ndarray, weights: np.ndarray, weighted: np.ndarray, sums: np.ndarray
) -> None:
    for start in range(0, len(weights), _ROWS_IN_CACHE):
        rows = min(_ROWS_IN_CACHE, len(weights) - start)
        for k in range(3):
            for i in range(rows):
                weighted[k, i] = values[k, np.uint64(start + i)] * weights[np.uint64(start + i)]
        # No bitset holds a row past the last, so what is left in `weighted` there does no harm.
        for i in range(len(bits)):
            first, second, third = masked_sums(bits, i, weighted, start, start + (rows + 15) // 16 * 16)
            sums[0, i] += first
            sums[1, i] += second
            sums[2, i] += third
