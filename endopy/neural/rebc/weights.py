"""A threshold on one hidden unit, described by counts over groups of inputs with similar weights."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from endopy.neural.rowsets import greedy_cover, row_set

MAX_COUNT_VECTORS = 100_000
MAX_DIRECT_LIMIT = int(math.log2(MAX_COUNT_VECTORS))


class Count(NamedTuple):
    """At least `m` of `literals` hold. Literal 2i says that input i is 1, and 2i + 1 that it is 0."""

    m: int
    literals: tuple[int, ...]

    def holds(self, coded: np.ndarray) -> np.ndarray:
        return count_true(coded, self.literals) >= self.m

    def opposite(self) -> "Count":
        """The count that holds exactly where this one fails."""
        return Count(len(self.literals) - self.m + 1, tuple(literal ^ 1 for literal in self.literals))


class Description(NamedTuple):
    """An OR of conjunctions of counts, and how it was found.

    `searched` is the number of count vectors over the `groups` of literals, and `disagreements` the number
    of training rows on which the description differs from what it describes.
    """

    conjunctions: list[tuple[Count, ...]]
    groups: list[tuple[int, ...]]
    searched: int
    disagreements: int


class _Grouping(NamedTuple):
    disagreements: int
    groups: list[tuple[int, ...]]
    strengths: np.ndarray
    threshold: float


def count_true(coded: np.ndarray, literals: tuple[int, ...]) -> np.ndarray:
    inputs, negated = np.divmod(np.array(literals, np.intp), 2)
    return (coded[:, inputs] != negated.astype(bool)).sum(axis=1)


def describe(
    inputs: np.ndarray,
    weights: np.ndarray,
    coded: np.ndarray,
    subset: np.ndarray,
    direct_limit: int,
    tolerance: float,
) -> Description:
    """Describe `subset`, the rows on which the sum of `weights` over the `inputs` that are 1 is high."""
    order = np.flatnonzero(weights)
    order = order[np.argsort(np.abs(weights[order]), kind="stable")]
    strengths, literals = np.abs(weights[order]), 2 * inputs[order] + (weights[order] < 0)
    splits = [np.arange(len(order) + 1)] if len(order) <= direct_limit else least_squares_splits(strengths)
    allowed = tolerance * min(subset.sum(), (~subset).sum())
    tried: list[_Grouping] = []
    for bounds in splits:
        if tried and math.prod((np.diff(bounds) + 1).tolist()) > MAX_COUNT_VECTORS:
            break
        groups = [tuple(sorted(run.tolist())) for run in np.split(literals, bounds[1:-1])]
        means = np.add.reduceat(strengths, bounds[:-1]) / np.diff(bounds)
        scores = sum(mean * count_true(coded, group) for mean, group in zip(means, groups, strict=True))
        disagreements, threshold = best_threshold(np.round(scores, 9), subset)
        tried.append(_Grouping(disagreements, groups, means, threshold))
        if disagreements <= allowed:
            break
    return _cover(min(tried, key=lambda grouping: grouping.disagreements), coded, subset)


def least_squares_splits(values: np.ndarray) -> Iterator[np.ndarray]:
    """For k = 1, 2, ..., the bounds of the k runs of sorted `values` with the least sum of squares within."""
    n = len(values)
    sums = np.concatenate([[0.0], np.cumsum(values - values.mean())])
    # The squares within runs are least where the squares between them are greatest.
    between = np.concatenate([[-np.inf], sums[1:] ** 2 / np.arange(1, n + 1)])
    starts = {end: [0] for end in range(1, n + 1)}
    for k in range(1, n + 1):
        yield np.array([*starts[n], n])
        for end in range(n, k, -1):
            gains = between[k:end] + (sums[end] - sums[k:end]) ** 2 / np.arange(end - k, 0, -1)
            last = k + int(gains.argmax())
            between[end], starts[end] = gains.max(), [*starts[last], last]


def best_threshold(scores: np.ndarray, subset: np.ndarray) -> tuple[int, float]:
    """The fewest rows on which `scores > threshold` can differ from `subset`, and that threshold."""
    distinct, which = np.unique(scores, return_inverse=True)
    change = np.bincount(which, np.where(subset, 1, -1))
    disagreements = (~subset).sum() + np.concatenate([[0], np.cumsum(change)])
    thresholds = np.concatenate([[distinct[0] - 1], (distinct[:-1] + distinct[1:]) / 2, [distinct[-1] + 1]])
    return int(disagreements.min()), float(thresholds[disagreements.argmin()])


def minimal_vectors(sizes: list[int], strengths: np.ndarray, threshold: float) -> np.ndarray:
    """The counts, one a group, that score above `threshold` and no longer do if any is lowered."""
    counts = np.ix_(*(np.arange(size + 1) for size in sizes))
    above = np.asarray(sum(s * count for s, count in zip(strengths, counts, strict=True))) > threshold
    minimal = above.copy()
    for axis in range(len(sizes)):
        minimal.swapaxes(0, axis)[1:] &= ~above.swapaxes(0, axis)[:-1]
    return np.argwhere(minimal)


def _cover(grouping: _Grouping, coded: np.ndarray, subset: np.ndarray) -> Description:
    """Choose the minimal count vectors that the rows of `subset` need."""
    groups = grouping.groups
    sizes = [len(group) for group in groups]
    vectors = minimal_vectors(sizes, grouping.strengths, grouping.threshold)
    covered = [-1] * len(vectors)
    for group, needs in zip(groups, vectors.T.tolist(), strict=True):
        counts = count_true(coded, group)
        at_least = {m: row_set(counts >= m) for m in set(needs)}
        covered = [rows & at_least[m] for rows, m in zip(covered, needs, strict=True)]
    chosen = greedy_cover(covered, np.count_nonzero(vectors, axis=1).tolist(), row_set(subset))
    conjunctions = [
        tuple(Count(m, group) for m, group in zip(vectors[i].tolist(), groups, strict=True) if m)
        for i in chosen
    ]
    described = 0
    for i in chosen:
        described |= covered[i]
    disagreements = (described ^ row_set(subset)).bit_count()
    return Description(conjunctions, groups, math.prod(size + 1 for size in sizes), disagreements)
