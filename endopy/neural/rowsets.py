"""Sets of rows as Python integers, one bit a row."""

import heapq
from collections.abc import Sequence

import numpy as np


def row_set(mask: np.ndarray) -> int:
    """The rows at which `mask` is true."""
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def greedy_cover(sets: Sequence[int], costs: Sequence[int], rows: int) -> list[int]:
    """Positions of sets, each the one that adds most of `rows` (the cheaper on ties), until none adds any."""
    # A set's gain only falls, so one that still tops the heap after a recount is the best.
    heap = [(-(covered & rows).bit_count(), costs[i], i) for i, covered in enumerate(sets)]
    heapq.heapify(heap)
    chosen = []
    while heap and rows:
        promised, cost, i = heapq.heappop(heap)
        gain = (sets[i] & rows).bit_count()
        if gain and gain == -promised:
            chosen.append(i)
            rows &= ~sets[i]
        elif gain:
            heapq.heappush(heap, (-gain, cost, i))
    return chosen
