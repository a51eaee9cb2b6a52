"""Features in a few bins each, for scanning."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from endopy._utils.lazy import lazy
from endopy._utils.threads import each
from endopy.evidence.sample import ABOVE, CURVE, LEVEL, LINEAR, MIN_CELL, QUADRATIC, Atom, Feature, Sample

# A feature's functions of its bins lie in lanes: 1, then its tests, then two curves and their squares.
LANES, TESTS = 16, 11
FIRST_CURVE = TESTS + 1
_MISSING = LANES - 1
# The constants below were tuned. The quantiles of the cuts, and those from `_MANY_ROWS` on.
_FEW, _MANY, _MANY_ROWS = np.arange(1, 8) / 8, np.r_[0.04, np.arange(1, 8) / 8, 0.96], 2000
# How many of a fit's cuts a feature takes, and the share of the rows within which one replaces a quantile.
_MOST_FOUND, _NEAR = 4, 1 / 24
# The share of the rows from which one value gets a bin of its own.
_COMMON = 1 / 8
# The prior shares of a feature's tests together, its line and its parabola.
_TESTS_SHARE, _LINEAR_SHARE, _QUADRATIC_SHARE = 0.7, 0.25, 0.05
# What is left of the share of a cut that was moved to fit, and the share that goes to a model's own atoms.
_MOVED_CUT, _FAVOURED = 0.2, 0.5
# The rank correlation from which features can stand in for each other, how many do, and the rows it is taken on.
_ALIKE, _MOST_ALIKE, _CORRELATION_ROWS = 0.5, 6, 2000


class Grid:
    """Each feature in a few bins, whose edges include the cuts that a fit has found.

    `basis` holds each feature's lanes by bin; `sizes` its numbers of bins, tests and curves; and `flat` each
    lane's share of the feature's prior odds. Only the `named` features, by default all, give contexts.
    """

    def __init__(self, sample: Sample, named: set[int] | None = None) -> None:
        size = len(sample.features)
        self.sample, self.named = sample, set(range(size)) if named is None else named
        self.bins = np.empty((size, len(sample.y)), np.uint8)
        self.basis = np.zeros((size, LANES, LANES))
        self.sizes = np.zeros((size, 3), np.int64)
        self.flat = np.zeros((size, LANES))
        self.tests: list[list[Atom]] = [[] for _ in range(size)]
        self.found: dict[int, list[int]] = {}
        self._rows: dict[Atom | None, np.ndarray] = {None: np.arange(len(sample.y), dtype=np.uint32)}
        each(lambda index: self._lay(index, []), range(size), len(sample.y))
        self.middle = [self._middle(index) for index in range(size)]

    def follow(self, atoms: Mapping[int, list[Atom]]) -> None:
        """Move the edges to the cuts and levels among these atoms."""
        for index in {*self.found, *atoms}:
            found = [atom.at for atom in atoms.get(index, ()) if atom.is_test][:_MOST_FOUND]
            if found != self.found.get(index, []):
                self.found[index] = found
                self._lay(index, found)

    def atom(self, feature: int, lane: int) -> Atom:
        return self.tests[feature][lane - 1] if lane <= TESTS else Atom(feature, CURVE, lane - FIRST_CURVE)

    def rows(self, context: Atom | None) -> np.ndarray:
        if context is not None and context not in self._rows:
            self._rows[context] = np.flatnonzero(self.sample.atom(context)).astype(np.uint32)
        return self._rows[context]

    def closeness(self, index: int) -> np.ndarray:
        """The size of a feature's rank correlation with each feature."""
        return np.abs(self._ranks @ self._ranks[index]).round(4)

    def alike(self, index: int) -> list[int]:
        """A feature and those whose ranks go closely with it."""
        closeness = self.closeness(index)
        nearest = np.argsort(-closeness, kind="stable")[:_MOST_ALIKE]
        return [index, *nearest[closeness[nearest] > _ALIKE].tolist()]

    @lazy
    def _ranks(self) -> np.ndarray:
        """The bins of some rows, centred and of length 1."""
        bins = self.bins[:, :: 1 + len(self.sample.y) // _CORRELATION_ROWS]
        known = bins != _MISSING
        means = (bins * known).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
        centred = (bins - means[:, None]) * known
        return centred / np.maximum(np.linalg.norm(centred, axis=1), 1e-9)[:, None]

    def contexts(self, atom: Atom) -> list[Atom]:
        return [atom] if atom.is_test else self.middle[atom.feature]

    def favour(self, weights: np.ndarray, atoms: Mapping[int, list[Atom]], among: set[int]) -> np.ndarray:
        """Each lane's share of its feature's odds, with part of `weights` moved to the atoms of some features."""
        weights = weights.copy()
        for index in atoms.keys() & among:
            own = atoms[index]
            tests = self.tests[index]
            lanes = [1 + tests.index(atom) for atom in own if atom in tests]
            lanes += list({FIRST_CURVE + (atom.at == QUADRATIC) for atom in own if atom.kind == CURVE})
            if lanes:
                weights[index] *= 1 - _FAVOURED
                weights[index, lanes] += _FAVOURED / len(lanes)
        return weights

    def _middle(self, index: int) -> list[Atom]:
        """The contexts that a feature gives when nothing is known of it."""
        feature, tests = self.sample.features[index], self.tests[index]
        if not feature.ordered or not tests:
            return tests
        below = feature.below
        return [min(tests, key=lambda atom: abs(2 * below[atom.at] - below[-1]))]

    def _lay(self, index: int, found: list[int]) -> None:
        feature, basis, flat = self.sample.features[index], self.basis[index], self.flat[index]
        points, bins = (_cuts if feature.ordered else _levels)(feature, found)
        count, curves = len(points), min(2, feature.n_curves)
        self.tests[index] = [Atom(index, ABOVE if feature.ordered else LEVEL, at) for at in points]
        self.bins[index] = bins.take(feature.codes)
        self.sizes[index] = count + 1, count, curves
        basis[:], flat[:] = 0, 0
        basis[:, 0] = 1
        basis[:, 1 : count + 1] = (np.tri if feature.ordered else np.eye)(LANES, count, -1)
        flat[1 : count + 1] = _TESTS_SHARE / max(count, 1)
        starts = [0, *(at + 1 for at in points)]
        for shape, weight in [(LINEAR, _LINEAR_SHARE), (QUADRATIC, _QUADRATIC_SHARE)][:curves]:
            sums = np.add.reduceat(feature.counts * feature.simple_curves[shape, :-1], starts)
            means = sums / np.add.reduceat(feature.counts, starts)
            basis[: count + 1, FIRST_CURVE + shape], basis[: count + 1, FIRST_CURVE + 2 + shape] = (
                means,
                means**2,
            )
            flat[FIRST_CURVE + shape] = weight
        flat /= flat.sum() or 1
        if feature.ordered and feature.size > len(_FEW) + 1:
            # A cut that was moved to fit is the best of many, and stands for a narrow range.
            flat[[1 + points.index(at) for at in found]] *= _MOVED_CUT


def _cuts(feature: Feature, found: list[int]) -> tuple[list[int], np.ndarray]:
    """Cuts at quantiles, each found one in place of its neighbour, and the bin of each code."""
    below, total = feature.below, feature.counts.sum()
    grid = np.arange(feature.size - 1)
    if len(grid) > len(_FEW):
        spots = np.searchsorted(below, total * (_FEW if total < _MANY_ROWS else _MANY))
        # A value that many rows share, as 0 is in counts, gets a bin of its own.
        mode = feature.counts.argmax()
        around = [mode - 1, mode] if feature.counts[mode] > total * _COMMON else []
        grid = np.unique(np.append(spots, around).astype(int).clip(0, feature.size - 2))
    grid = grid[(below[grid] >= 2 * MIN_CELL) & (below[grid] <= total - 2 * MIN_CELL)]
    rows = below.take
    far = [cut for cut in grid.tolist() if all(abs(rows(cut) - rows(at)) > total * _NEAR for at in found)]
    cuts = sorted((found + far)[:TESTS])
    bins = np.full(feature.size + 1, _MISSING, np.uint8)
    for number, (after, up_to) in enumerate(pairwise([-1, *cuts, feature.size - 1])):
        bins[after + 1 : up_to + 1] = number
    return cuts, bins


def _levels(feature: Feature, found: list[int]) -> tuple[list[int], np.ndarray]:
    """The found and the most frequent levels, and the bin of each code. The others share bin 0."""
    frequent = np.argsort(-feature.counts, kind="stable")[:TESTS]
    frequent = frequent[feature.counts[frequent] >= 2 * MIN_CELL]
    levels = list(dict.fromkeys(found + frequent.tolist()))[:TESTS]
    bins = np.zeros(feature.size + 1, np.uint8)
    bins[levels], bins[-1] = np.arange(1, len(levels) + 1), _MISSING
    return levels, bins
