"""A model's nodes in its own columns and codes, as every reader gives them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from endopy._utils.arrays import ranges
from endopy._utils.damage import DamagedError, expect
from endopy._utils.errors import InputError

SetTest = Callable[[np.ndarray, np.ndarray], np.ndarray]


class ModelError(InputError):
    """A model that cannot be read truthfully."""


class NoTreesError(ModelError, TypeError):
    """A model that is not made of trees on single columns. It may still be explained through its predictions."""


def not_fitted(name: str, way_out: str = "Call fit first") -> ModelError:
    return ModelError(f"This {name} is not fitted. {way_out}.")


@dataclass(frozen=True, eq=False)
class Nodes:
    """Flat node arrays as in `Trees`, but in the model's own columns.

    Attributes
    ----------
    code_set : int32
        At a categorical split, the number under which `goes_left` knows it; else -1.
    goes_left
        Given some such numbers and some category codes, the matrix of which codes go left in each.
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
    leaves: np.ndarray | None = None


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
    start, size = np.repeat(roots, sizes), np.repeat(sizes.astype(np.int32), sizes)
    leaf = left < 0
    reached, children = np.zeros(total + 1, bool), []
    for child in (left, right, missing):
        expect((leaf | ((child >= 1) & (child < size))).all(), "a node points outside its tree")
        children.append(np.where(leaf, np.int32(-1), child.astype(np.int32) + start))
        reached[children[-1]] = True
    thirds = np.count_nonzero((children[2] != children[0]) & (children[2] != children[1]))
    expect(np.count_nonzero(reached[:-1]) == 2 * np.count_nonzero(~leaf) + thirds, "a node has two parents")
    column, code_set = (np.where(leaf, np.int32(-1), part.astype(np.int32)) for part in (column, code_set))
    expect((leaf | (column >= 0)).all(), "a split names no column")
    threshold = np.where(leaf | (code_set >= 0), 0.0, threshold.astype(np.float64, copy=False))
    expect(not np.isnan(threshold).any(), "a threshold is not a number")
    ids = np.arange(total, dtype=np.int32) - start if leaf_id is None else leaf_id.astype(np.int32)
    return Nodes(roots, children[0], children[1], children[2], column, threshold, ids, code_set, goes_left)


def joined(parts: Sequence[Any], dtype: Any) -> np.ndarray:
    """One array from the arrays or lists of all trees."""
    return np.concatenate(parts, dtype=dtype, casting="unsafe") if len(parts) else np.empty(0, dtype)


def numbered(flags: np.ndarray) -> np.ndarray:
    """0, 1, 2, ... where `flags` is set, and -1 elsewhere."""
    return np.where(flags, np.cumsum(flags) - 1, -1)


def bit_is_set(words: np.ndarray, bounds: np.ndarray, sets: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Whether set `s`, the 32-bit `words[bounds[s]:bounds[s + 1]]`, holds each code."""
    lengths = bounds[sets + 1] - bounds[sets]
    filled = np.arange(lengths.max(initial=0) + 1) < lengths[:, None]
    packed = np.zeros(filled.shape, "<u4")
    packed[filled] = words[ranges(bounds[sets], lengths)]
    bits = np.unpackbits(packed.view(np.uint8), axis=1, bitorder="little").view(bool)
    return in_table(bits, slice(None), codes)


def in_table(table: np.ndarray, sets: np.ndarray | slice, codes: np.ndarray) -> np.ndarray:
    """Look up sets by codes in a Boolean `table`, whose last column is for the codes that it lacks."""
    return table[sets].take(np.where((codes >= 0) & (codes < table.shape[1]), codes, -1), axis=1)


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


def without_rounding_error(values: np.ndarray) -> np.ndarray:
    """Inverted values, such as medians, without the last digits that scaling and unscaling gave them."""
    return np.array([float(f"{value:.13g}") for value in values.tolist()])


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
