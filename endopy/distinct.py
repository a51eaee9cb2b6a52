"""The distinct rows of a Boolean matrix, far faster than `np.unique(..., axis=0)` finds them."""

import numpy as np


def distinct_rows(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first position of each distinct row, and which of them each row equals."""
    # The spare column gives a matrix with no columns a key too.
    packed = np.ascontiguousarray(np.packbits(np.pad(bits, ((0, 0), (0, 1))), axis=1))
    keys = packed.view(f"S{packed.shape[1]}")[:, 0]
    return np.unique(keys, return_index=True, return_inverse=True)[1:]
