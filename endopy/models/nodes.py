"""A model's nodes in its own columns and codes, as every reader gives them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from endopy._utils.damage import DamagedError
from endopy._utils.errors import InputError

SetTest = Callable[[np.ndarray, np.ndarray], np.ndarray]


class ModelError(InputError):
    """A model that cannot be read truthfully."""


@dataclass(frozen=True, eq=False)
class Nodes:
    """Flat node arrays as in `Trees`, but in the model's own columns.

    Attributes
    ----------
    code_set : int32
        At a categorical split, the number under which `goes_left` knows it; else -1.
    goes_left
        Given a column of such numbers and a row of category codes from 0, the matrix of which go left.
        A code may be negative or beyond those met in fitting.
    """

    roots: np.ndarray
    left: np.ndarray
    right: np.ndarray
    missing: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    leaf_id: np.ndarray
    code_set: np.ndarray
    goes_left: SetTest | None = None


def link(
    sizes: Sequence[int] | np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    missing: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    *,
    leaf_id: np.ndarray | None = None,
    code_set: np.ndarray | None = None,
    goes_left: SetTest | None = None,
) -> Nodes:
    """Join trees whose nodes are numbered from 0 within each tree, and check that they are trees.

    `left` is negative at a leaf, where the other arrays are ignored. `leaf_id` defaults to that number.
    """
    sizes = np.asarray(sizes, np.int64)
    if not len(sizes):
        raise ModelError("The model has no trees. Fit it with at least one.")
    total = int(sizes.sum())
    if code_set is None:
        code_set = np.full(len(left), -1, np.int32)
    if sizes.min() < 1 or any(
        a.shape != (total,) for a in (left, right, missing, column, threshold, code_set)
    ):
        raise DamagedError("the arrays of its trees differ in length")
    roots = (np.cumsum(sizes) - sizes).astype(np.int32)
    start = np.repeat(roots, sizes)
    inner = np.flatnonzero(left >= 0)
    local = np.array([left[inner], right[inner], missing[inner]], np.int32)
    children = local + start[inner]
    if (local < 1).any() or (local >= np.repeat(sizes, sizes)[inner]).any() or (column[inner] < 0).any():
        raise DamagedError("a node points outside its tree")
    third = children[2][(local[2] != local[0]) & (local[2] != local[1])]
    reached = np.zeros(total, bool)
    reached[children] = True
    if np.count_nonzero(reached) != 2 * len(inner) + len(third):
        raise DamagedError("a node has two parents")
    flat = np.full((5, total), -1, np.int32)
    for row, values in zip(flat, (*children, column[inner], code_set[inner]), strict=True):
        row[inner] = values
    threshold = np.where((flat[0] < 0) | (flat[4] >= 0), 0.0, threshold)
    if np.isnan(threshold).any():
        raise DamagedError("a threshold is not a number")
    ids = np.arange(total, dtype=np.int32) - start if leaf_id is None else leaf_id.astype(np.int32)
    return Nodes(roots, flat[0], flat[1], flat[2], flat[3], threshold, ids, flat[4], goes_left)


def joined(parts: Sequence[Any], dtype: Any) -> np.ndarray:
    """One array from the arrays or lists of all trees."""
    return np.concatenate(parts, dtype=dtype, casting="unsafe") if len(parts) else np.empty(0, dtype)


def numbered(flags: np.ndarray) -> np.ndarray:
    """0, 1, 2, ... where `flags` is set, and -1 elsewhere."""
    return np.where(flags, np.cumsum(flags) - 1, -1)


def bit_is_set(words: np.ndarray, bounds: np.ndarray, sets: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Whether set `s`, the 32-bit `words[bounds[s]:bounds[s + 1]]`, holds each code."""
    at = bounds[sets] + (codes >> 5)
    inside = (codes >= 0) & (at < bounds[sets + 1])
    return inside & (words[np.where(inside, at, 0)] >> (codes & 31) & 1).astype(bool)


def in_table(table: np.ndarray, sets: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Look up sets by codes in a Boolean `table`, whose last column is for the codes that it lacks."""
    return table[sets, np.where((codes >= 0) & (codes < table.shape[1]), codes, -1)]


def padded(rows: Sequence[np.ndarray]) -> np.ndarray:
    """Boolean arrays of any lengths as a table for `in_table`."""
    lengths = np.array([len(row) for row in rows], np.intp)
    filled = np.arange(lengths.max(initial=0) + 1) < lengths[:, None]
    table = np.zeros(filled.shape, bool)
    table[filled] = joined(rows, bool)
    return table


def largest_passing(passes: Callable[[np.ndarray], np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """For tests that hold up to some float64 and fail above it, that float64, by bisection on its bits."""

    def number(rank: np.ndarray) -> np.ndarray:
        return np.copysign(np.abs(rank).view(np.float64), rank)

    infinity = np.array(np.inf).view(np.int64)
    low, high = np.full(shape, -infinity), np.full(shape, infinity)
    with np.errstate(all="ignore"):
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            holds = passes(number(middle))
            low, high = np.where(holds, middle, low), np.where(holds, high, middle)
    return number(np.where(low == infinity - 1, infinity, low))


def fold32(threshold: np.ndarray, strict: bool = False) -> np.ndarray:
    """The float64 `T` for which `x <= T` says what `float32(x) <= threshold` says, or `<` if `strict`."""
    with np.errstate(over="ignore", invalid="ignore"):
        passing = threshold.astype(np.float32)
        fails = passing >= threshold if strict else passing > threshold
        np.nextafter(passing, np.float32(-np.inf), out=passing, where=fails)
        failing = np.nextafter(passing, np.float32(np.inf))
        beyond = 2.0**128
        middle = (np.maximum(passing, -beyond, dtype=float) + np.minimum(failing, beyond, dtype=float)) / 2
        return np.nextafter(middle, -np.inf, out=middle, where=middle.astype(np.float32) != passing)
