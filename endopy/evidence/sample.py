"""The rows under study as ranks, and the terms that models of them are made of."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, combinations, islice
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from endopy.evidence.family import Family

ABOVE, LEVEL, CURVE, KNOWN, AMONG = range(5)
LINEAR, QUADRATIC, CURVES = 0, 1, 16
# The fewest rows in a cell that is compared with another; tuned, as are those below.
MIN_CELL = 4
# The most levels of a category that get a term each.
MOST_LEVELS = 100
# The rows off its commonest value that a feature needs for each curve.
_ROWS_A_CURVE = 10
# The kurtosis from which a feature has long tails. A normal one has 3.
_LONG_TAILED = 5
# The cosines of the rank among the curves, and the quantiles of the hinges that follow them.
_WAVES, _KNOTS = 8, (0.1, 0.9, 0.02, 0.98)


class Atom(NamedTuple):
    """A basis function of one feature that is 0 where the feature is missing.

    `ABOVE` and `LEVEL` test whether its code is above or equal to `at`, or the opposite if `flip`.
    `CURVE` is row `at` of the feature's curves, `KNOWN` is 1, and `AMONG` tests for the levels whose bits
    are set in `at`.
    """

    feature: int
    kind: int
    at: int = 0
    flip: bool = False

    @property
    def is_test(self) -> bool:
        return self.kind <= LEVEL

    def side(self, flip: bool) -> "Atom":
        if flip == self.flip or self.kind > LEVEL:
            return self
        return Atom(self.feature, self.kind, self.at, flip)


Term = tuple[Atom, ...]
"""A product of atoms of different features, in rising order. The empty one is the intercept."""


@lru_cache(maxsize=1 << 14)
def members(term: Term) -> tuple[int, ...]:
    """The features whose values matter to a term."""
    return tuple(atom.feature for atom in term if atom.kind != KNOWN)


def pairs_of(terms: list[Term]) -> set[tuple[int, int]]:
    """The pairs of features that interact in some term."""
    return {pair for term in terms for pair in combinations(members(term), 2)}


@dataclass(frozen=True, eq=False)
class Feature:
    """`codes` point into the rising `values`, or just past them where the feature is missing."""

    codes: np.ndarray
    values: np.ndarray
    counts: np.ndarray
    ordered: bool

    @classmethod
    def of(cls, values: np.ndarray, ordered: bool) -> "Feature":
        distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        size = len(distinct) - np.isnan(distinct[-1])
        return cls(codes.astype(np.uint16), distinct[:size], counts[:size], ordered or size <= 2)

    @property
    def size(self) -> int:
        return len(self.values)

    @cached_property
    def has_missing(self) -> bool:
        return bool(self.counts.sum() < len(self.codes))

    @cached_property
    def n_curves(self) -> int:
        """How many curves the feature's values can bear."""
        if not self.ordered or self.size <= 2:
            return 0
        return int(min(CURVES, self.size - 1, (self.counts.sum() - self.counts.max()) // _ROWS_A_CURVE))

    @cached_property
    def simple_curves(self) -> np.ndarray:
        """`LINEAR` and `QUADRATIC` by codes, as far as the feature bears them."""
        return self._curves(min(2, self.n_curves))

    @cached_property
    def curves(self) -> np.ndarray:
        """All its curves by codes."""
        return self._curves(self.n_curves)

    def _curves(self, count: int) -> np.ndarray:
        """Standardized smooth functions. `LINEAR` and `QUADRATIC` go by rank if the values have long tails."""
        curves = np.zeros((count, self.size + 1), np.float32)
        if not count:
            return curves
        share, rank, raw, score = self._scores()
        line, other = (raw, score) if share @ (raw * raw) ** 2 < _LONG_TAILED else (score, raw)

        def shapes() -> Iterator[np.ndarray]:
            waves = (np.cos(np.float32(np.pi * k) * rank) for k in range(1, _WAVES + 1))
            yield from chain([line, line * line, other], islice(waves, 3), [other * other], waves)
            for knot in _KNOTS:
                beyond = raw - raw[min(np.searchsorted(rank, np.float32(knot)), self.size - 1)]
                yield np.maximum(beyond if knot > 0.5 else -beyond, 0)

        for row, shape in zip(curves, shapes(), strict=False):
            row[:-1] = _standardize(shape, share)
        return curves

    def _scores(self) -> np.ndarray:
        """Each value's share of the rows and mid-rank, and the standardized value and normal score."""
        share = self.counts / self.counts.sum()
        rank = np.cumsum(share) - share / 2
        finite = self.values[np.isfinite(self.values)]
        raw = self.values.clip(finite[0], finite[-1]) / (max(-finite[0], finite[-1]) or 1)
        return np.array([share, rank, _standardize(raw, share), _standardize(ndtri(rank), share)], np.float32)


def _standardize(shape: np.ndarray, share: np.ndarray) -> np.ndarray:
    """With a mean of 0 and a variance of 1, or all 0 if it does not vary beyond rounding."""
    centred = shape - shape @ share
    spread = np.sqrt((centred * centred) @ share)
    centred *= 1 / spread if spread > 100 * np.finfo(shape.dtype).eps else 0
    return centred


@dataclass(frozen=True, eq=False)
class Sample:
    """Features with their target.

    `n_features` also counts those that were left out of the search. `groups` numbers each row's subject.
    `case_weights` are the user's, with a mean of 1, and `precision` weighs noisy rows down. The `fixed` terms,
    of covariates, stay in every model. `offset` is added to the linear predictor, and used up `offset_df`
    degrees of freedom. `rows` are those of the features that the other arrays belong to, if not all.
    """

    features: list[Feature]
    y: np.ndarray
    family: Family
    groups: np.ndarray | None
    n_features: int
    case_weights: np.ndarray | None = None
    fixed: tuple[Term, ...] = ()
    offset: np.ndarray | float = 0.0
    offset_df: float = 0.0
    precision: np.ndarray | None = None
    rows: np.ndarray | None = None

    @property
    def size(self) -> int:
        return len(self.y)

    @cached_property
    def weights(self) -> np.ndarray:
        """Case weights times precision."""
        weights = np.ones(self.size) if self.precision is None else self.precision
        return weights if self.case_weights is None else weights * self.case_weights

    @cached_property
    def less_offset(self) -> np.ndarray:
        return self.y - self.offset

    @cached_property
    def sum_of_squares(self) -> float:
        return float(self.weights @ self.less_offset**2)

    def among(self, rows: np.ndarray) -> "Sample":
        """These rows alone."""
        cases = None if self.case_weights is None else self.case_weights[rows]
        return replace(
            self,
            y=self.y[rows],
            family=self.family.among(rows, cases),
            groups=None if self.groups is None else np.unique(self.groups[rows], return_inverse=True)[1],
            case_weights=cases,
            offset=np.broadcast_to(self.offset, self.size)[rows],
            offset_df=self.offset_df * len(rows) / self.size,
            precision=None if self.precision is None else self.precision[rows],
            rows=rows if self.rows is None else self.rows[rows],
        )

    def atom(self, atom: Atom) -> np.ndarray:
        """The atom's value in each row."""
        feature = self.features[atom.feature]
        codes = feature.codes if self.rows is None else feature.codes[self.rows]
        if atom.kind == CURVE:
            return (feature.simple_curves if atom.at <= QUADRATIC else feature.curves)[atom.at].take(codes)
        if atom.kind == AMONG:
            return np.array([atom.at >> code & 1 for code in range(feature.size + 1)], bool).take(codes)
        if atom.kind == KNOWN:
            return codes < feature.size
        holds = codes > atom.at if atom.kind == ABOVE else codes == atom.at
        holds = ~holds if atom.flip else holds
        return holds & (codes < feature.size) if feature.has_missing else holds

    def matrix(self, terms: list[Term], dtype: type = float) -> np.ndarray:
        """Terms by rows."""
        matrix: np.ndarray = np.empty((len(terms), len(self.y)), dtype)
        for row, term in zip(matrix, terms, strict=True):
            row[:] = self.atom(term[0]) if term else 1
            for atom in term[1:]:
                row *= self.atom(atom)
        return matrix

    def without(self, term: Term, feature: int) -> Term:
        """The term with no regard to a feature's value, on the same rows."""
        if self.features[feature].has_missing:
            return tuple(Atom(feature, KNOWN) if atom.feature == feature else atom for atom in term)
        rest = tuple(atom for atom in term if atom.feature != feature)
        return (
            (rest[0].side(False),)
            if len(rest) == 1 and not self.features[rest[0].feature].has_missing
            else rest
        )

    def margins(self, term: Term, first: int, second: int) -> list[Term]:
        """The terms by which two of a term's features would merely add up."""
        one = self.without(term, first)
        return [self.without(one, second), one, self.without(term, second)]
