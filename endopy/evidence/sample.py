"""The rows under study as ranks, and the terms that models of them are made of."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from endopy._utils.lazy import lazy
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
# The frequencies of the cosines of the rank among the curves, and the quantiles of the hinges that follow them.
_FREQUENCIES = (np.pi * np.arange(1, 9)[:, None]).astype(np.float32)
_KNOTS = np.array([0.1, 0.9, 0.02, 0.98], np.float32)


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

    @lazy
    def has_missing(self) -> bool:
        return bool(self.counts.sum() < len(self.codes))

    @lazy
    def n_curves(self) -> int:
        """How many curves the feature's values can bear."""
        if not self.ordered or self.size <= 2:
            return 0
        return int(min(CURVES, self.size - 1, (self.counts.sum() - self.counts.max()) // _ROWS_A_CURVE))

    @lazy
    def below(self) -> np.ndarray:
        """The rows up to each code."""
        return self.counts.cumsum()

    @lazy
    def simple_curves(self) -> np.ndarray:
        """`LINEAR` and `QUADRATIC` by codes, as far as the feature bears them."""
        return self._curves(min(2, self.n_curves))

    @lazy
    def curves(self) -> np.ndarray:
        """All its curves by rows."""
        return self._curves(self.n_curves).take(self.codes, axis=1)

    def _curves(self, count: int) -> np.ndarray:
        """Standardized smooth functions of the codes. `LINEAR` and `QUADRATIC` go by rank if the tails are long."""
        curves = np.zeros((count, self.size + 1), np.float32)
        if not count:
            return curves
        share, rank, raw, score = self._scores
        line, other = (raw, score) if share @ (raw * raw) ** 2 < _LONG_TAILED else (score, raw)
        shapes = [line, line * line]
        if count > len(shapes):
            waves = np.cos(_FREQUENCIES * rank)
            knots = raw[np.minimum(np.searchsorted(rank, _KNOTS), self.size - 1), None]
            hinges = np.maximum((raw - knots) * np.sign(_KNOTS - 0.5)[:, None], 0)
            shapes += [other, *waves[:3], other * other, *waves[3:], *hinges]
        curves[:, :-1] = _standardize(np.array(shapes[:count]), share)
        return curves

    @lazy
    def _scores(self) -> np.ndarray:
        """Each value's share of the rows and mid-rank, and the standardized value and normal score."""
        share = self.counts / self.below[-1]
        rank = self.below / self.below[-1] - share / 2
        finite = self.values[np.isfinite(self.values)]
        raw = self.values.clip(finite[0], finite[-1]) / (max(-finite[0], finite[-1]) or 1)
        return np.array([share, rank, *_standardize(np.array([raw, ndtri(rank)]), share)], np.float32)


def _standardize(shapes: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Give each row a mean of 0 and a variance of 1 in place, or all 0 if it does not vary beyond rounding."""
    shapes -= shapes.dot(share)[:, None]
    spread, least = np.sqrt((shapes * shapes).dot(share)), 100 * np.finfo(shapes.dtype).eps
    shapes *= ((spread > least) / np.maximum(spread, least))[:, None]
    return shapes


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

    @lazy
    def weights(self) -> np.ndarray:
        """Case weights times precision."""
        weights = np.ones(self.size) if self.precision is None else self.precision
        return weights if self.case_weights is None else weights * self.case_weights

    def weigh(self, values: np.ndarray) -> np.ndarray:
        """`values` times `weights`."""
        return values if self.precision is None and self.case_weights is None else self.weights * values

    @lazy
    def less_offset(self) -> np.ndarray:
        return self.y - self.offset

    @lazy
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
        """The atom's value in each row. It must not be written to."""
        feature = self.features[atom.feature]
        if atom.kind == CURVE:
            return feature.curves[atom.at] if self.rows is None else feature.curves[atom.at].take(self.rows)
        codes = feature.codes if self.rows is None else feature.codes[self.rows]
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
