"""Operations on flat arrays that NumPy lacks."""

from collections.abc import Iterator

import numpy as np


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each of consecutive runs starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, end to end."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def positions_by_value(values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each distinct integer of `values`, with the positions where it stands."""
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)


def distinct_rows(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first position of each distinct Boolean row, and which each row equals. `np.unique` is far slower."""
    # The spare column gives a matrix with no columns a key too.
    packed = np.ascontiguousarray(np.packbits(np.pad(bits, ((0, 0), (0, 1))), axis=1))
    keys = packed.view(f"S{packed.shape[1]}")[:, 0]
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def bins_by_rank(values: np.ndarray, order: np.ndarray, most: int) -> np.ndarray:
    """A number below `most` for each value that `order` sorts, and 0 for the others. Equal values share a bin."""
    rising, bins = values[order], np.zeros(len(values), int)
    edges = np.flatnonzero(np.r_[True, rising[1:] != rising[:-1], True])
    few = len(edges) <= most + 1
    groups = np.arange(len(edges) - 1) if few else (edges[:-1] + edges[1:]) * most // (2 * len(order))
    bins[order] = np.repeat(groups, np.diff(edges))
    return bins
