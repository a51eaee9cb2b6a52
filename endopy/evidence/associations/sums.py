"""All the sums that a score test takes of its columns, in one pass. NumPy would make twenty."""

import numpy as np

from endopy._utils.jit import summing_kernel

POWERS = (1, 2, 2, 2, 3, 3, 4, 4)
# The rows whose weights stay in the processor's cache while all columns pass.
_BLOCK = 2048


def power_sums(h: np.ndarray, slopes: np.ndarray, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Subtract `slopes @ x` from `h` in place, and give `h ** POWERS[m] @ weights[m]` for each m."""
    if len(x) > 1:
        h -= slopes[:, 1:].dot(x[1:])
    sums = np.zeros((len(POWERS), len(h)))
    _power_sums(h, slopes[:, 0].copy(), np.ascontiguousarray(x[0]), weights, sums)
    return sums


@summing_kernel
def _power_sums(h: np.ndarray, slopes: np.ndarray, x: np.ndarray, w: np.ndarray, sums: np.ndarray) -> None:
    for block in range((len(x) + _BLOCK - 1) // _BLOCK):
        stop = (block + 1) * _BLOCK if (block + 1) * _BLOCK < len(x) else len(x)
        for j in range(len(h)):
            slope, s0, s1, s2, s3, s4, s5, s6, s7 = slopes[j], 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
            # Unsigned positions need no check for negative ones, so the loop becomes vector instructions.
            for i in range(np.uint64(block * _BLOCK), np.uint64(stop)):
                h[j, i] = value = h[j, i] - slope * x[i]
                square = value * value
                s0 += value * w[0, i]
                s1 += square * w[1, i]
                s2 += square * w[2, i]
                s3 += square * w[3, i]
                s4 += square * value * w[4, i]
                s5 += square * value * w[5, i]
                s6 += square * square * w[6, i]
                s7 += square * square * w[7, i]
            totals = s0, s1, s2, s3, s4, s5, s6, s7
            for m in range(len(totals)):
                sums[m, j] += totals[m]
