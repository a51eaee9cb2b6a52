"""A model of the target without the feature in question, and the score test of any column against it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from endopy._utils.lazy import lazy
from endopy._utils.threads import each
from endopy.evidence.associations.setting import Setting
from endopy.evidence.associations.shapes import ranks_of
from endopy.evidence.associations.sums import power_sums
from endopy.evidence.associations.tails import saddlepoint_chi2, student_chi2
from endopy.evidence.columns import Columns
from endopy.evidence.family import NOISE_FLOOR, Family, LogLinear
from endopy.evidence.fit import fit_matrix, solve
from endopy.evidence.sample import MIN_CELL, Sample

# Residuals of numbers are clipped at this many times their root mean square, as in Huber's method; tuned.
_HUBER = 1.75
# The share of a row's variance that is taken from all rows alike, since a fitted one can be near 0; tuned.
_POOLED = 0.1
# With plain rows, and with subjects' means, the sandwich variance counts only beyond these multiples of the
# model's; tuned.
_SLACK, _SUBJECTS_SLACK = 1.25, 1.1
# The most that the target is taken to correlate within a subject, when rows are weighed; tuned.
_MOST_CORRELATION = 0.9
# A column that keeps less than this share of its squares, given the model's, cannot be tested.
_COLLINEAR = 1e-6
# Bounds on a row's leverage, and on the share of a target that one column explains.
_MOST_LEVERAGE, _MOST_EXPLAINED = 0.9, 1 - 1e-6
# The step in the linear predictor over which a family's cumulants are taken as differences.
_STEP = 0.01
# A sandwich's degrees of freedom, for each unit of Satterthwaite's effective number; tuned.
_DF_A_UNIT = 1.4
# A chi-square up to this size needs no care for its tail.
_BULK = 2.0
# Beyond this one, a test must rest on enough rows.
_NOTABLE = 6.0
# Where this share of the target is tied at one end, as in classes, Student's t may multiply a chi-square by the first
# gain, and by the second more for distinct ranks; tuned.
_TIED_SHARE, _TIED_GAIN, _UNTIED_GAIN = 0.25, 1.15, 0.5


class Scores(NamedTuple):
    """For each column: the normal deviate with its p-value, its score, and the variance and information of that."""

    z: np.ndarray
    score: np.ndarray
    variance: np.ndarray
    information: np.ndarray


@dataclass(frozen=True, eq=False)
class Units:
    """Turns rows into units that are nearly independent.

    Without subjects those are the rows. Else they are the subjects' means, each times its entry of `between`,
    after the rows' differences from those means, if the target varies `within` subjects.
    """

    setting: Setting
    between: np.ndarray | None = None
    within: bool = False

    @classmethod
    def of(cls, setting: Setting, x: np.ndarray, between_only: bool = False) -> "Units":
        """The units of generalized least squares, with one correlation among the residuals of a subject."""
        if setting.subjects is None:
            return cls(setting)
        if between_only or not setting.varies_within:
            return cls(setting, np.ones(setting.n_units))
        y = ranks_of(setting.response)
        residuals = y - solve(gram_of(x, np.ones(len(y))), x @ y) @ x
        means = setting.means(residuals)
        within = np.sum((residuals - means[setting.subjects]) ** 2) / (setting.size - setting.n_units)
        shared = max(float(np.mean(means**2 - within / setting.sizes)), 0.0)
        correlation = min(shared / (shared + within + 1e-12), _MOST_CORRELATION)
        return cls(setting, (correlation / (1 - correlation) + 1 / setting.sizes) ** -0.5, within=True)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self.between is None:
            return values
        means = self.setting.means(values)
        if not self.within:
            return means
        return np.concatenate([values - means[..., self.setting.subjects], means * self.between], axis=-1)

    def to_rows(self, values: np.ndarray) -> np.ndarray:
        """The transpose of this map: `self(h) @ values == h @ self.to_rows(values)`."""
        setting = self.setting
        if self.between is None:
            return values
        means = values[-setting.n_units :] * self.between / setting.sizes
        if not self.within:
            return means[setting.subjects]
        return values[: setting.size] + (means - setting.means(values[: setting.size]))[setting.subjects]

    def by_subject(self, values: np.ndarray) -> np.ndarray:
        """Each subject's sum over its units."""
        size = self.setting.size
        return self.setting.sums(values[..., :size]) + values[..., size:] if self.within else values

    @lazy
    def weights(self) -> np.ndarray:
        rows = np.ones(self.setting.size) if self.setting.weights is None else self.setting.weights
        means = rows if self.between is None else self.setting.means(rows)
        return np.concatenate([rows, means]) if self.within else means


class Null:
    """The fit of the target to the columns `x`, which include the covariates' basis.

    Numbers are fitted robustly, by least squares; so is every family if the target varies within subjects.
    All arrays follow the `units`, and `residuals` are weighted: a column's score is its product with them.
    """

    def __init__(self, setting: Setting, x: np.ndarray, between_only: bool = False) -> None:
        self.setting, self.columns = setting, x
        self.units = units = Units.of(setting, x, between_only)
        self.x, self.weights, family = units(x), units.weights, setting.family
        self.linear = family.least_squares or setting.varies_within
        if self.linear:
            self.residuals = self._robust_residuals()
        else:
            cases = None if setting.weights is None else units.weights
            if setting.subjects is not None:
                family = family.among(setting.starts, cases)
            fit = fit_matrix(Sample([], units(setting.y), family, None, 0, cases), self.x)
            self.eta, self.weights = (
                fit.eta,
                units.weights * family.working(fit.sample.y, fit.eta).information,
            )
            self.residuals = fit.residuals - self.weights * ((self._dual_scores @ fit.residuals) @ self.x)
        leverage = np.einsum("ij,ij->j", self.x, self._dual)
        self._kept = 1 - np.minimum(leverage, _MOST_LEVERAGE)
        self.df = (setting.size if units.within else len(leverage)) - leverage.sum()
        if isinstance(family, LogLinear) and not self.linear:
            cumulants = self._rate_cumulants()
        elif self.linear or setting.weights is not None:
            cumulants = self._pooled_cumulants()
        else:
            cumulants = self._cumulants(family)
        self.variances, self.third, self.fourth = cumulants

    @lazy
    def gram(self) -> np.ndarray:
        return gram_of(self.x, self.weights)

    @lazy
    def _dual_scores(self) -> np.ndarray:
        return solve(self.gram, np.eye(len(self.x))) @ self.x

    @lazy
    def _dual(self) -> np.ndarray:
        """Its product with a column is that column's coefficients on `x`."""
        return self._dual_scores * self.weights

    @lazy
    def row_residuals(self) -> np.ndarray:
        return self.units.to_rows(self.residuals)

    def residualize(self, columns: np.ndarray) -> np.ndarray:
        """What `x` leaves of these columns, on the units."""
        return self._left(self.units(columns))

    def _left(self, values: np.ndarray) -> np.ndarray:
        return values - values.dot(self._dual.T).dot(self.x)

    def _robust_residuals(self) -> np.ndarray:
        """Of the target's normal scores, or of the target itself if its fit ranks the rows better.

        Rates are first fitted on their own scale, since exposure and covariates multiply them.
        """
        setting = self.setting
        if isinstance(setting.family, LogLinear):
            fit = fit_matrix(Sample([], setting.y, setting.family, None, 0, setting.weights), self.columns)
            return self.weights * self._huber(setting.family.scores(setting.y, fit.eta))[1]
        ranks, scores = setting.ranked_target
        if len(self.x) <= 2 or not setting.family.least_squares:
            return self.weights * self._huber(scores)[1]

        def fitted(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            beta, residuals = self._huber(y)
            return ranks_of(beta.dot(self.columns).round(9)), residuals

        (first, own), (second, other) = each(fitted, (scores, setting.y), self._dual.shape[1])
        return self.weights * (other if round((second - first) @ ranks, 6) > 0 else own)

    def _huber(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients and residuals after two rounds of clipping, in units of the spread of `y`."""
        y = self.units((y - y.mean()) / (y.std() or 1))
        beta = self._dual.dot(y)
        for _ in range(2):
            residuals = y - beta @ self.x
            if self.setting.family.least_squares:
                for part in self._parts:
                    limit = _HUBER * np.sqrt(np.mean(residuals[part] ** 2))
                    residuals[part] = residuals[part].clip(-limit, limit)
            beta = beta + self._dual.dot(residuals)
        return beta, self._left(residuals)

    @lazy
    def _parts(self) -> list[np.ndarray | slice]:
        """The kinds of unit, each with a spread of its own."""
        setting = self.setting
        if not self.units.within:
            return [slice(None)]
        return [np.flatnonzero(setting.sizes[setting.subjects] > 1), slice(setting.size, None)]

    def _cumulants(self, family: Family) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each residual's second to fourth cumulant: its information and the derivatives of that, scaled to the
        residuals' own squares."""
        y = self.units(self.setting.y)
        low, high = (family.working(y, self.eta + step).information for step in (-_STEP, _STEP))
        own = (1 - _POOLED * (len(self.x) > 1)) * self.weights + _POOLED * (
            len(self.x) > 1
        ) * self.weights.mean()
        scale = max(float(np.sum(self.residuals**2 / self._kept) / own.sum()), NOISE_FLOOR)
        variance, jump = own * scale, max(scale, 1.0)
        third = variance * jump * (high - low) / (2 * _STEP * self.weights)
        fourth = variance * jump**2 * (high + low - 2 * self.weights) / (_STEP**2 * self.weights)
        return variance[None], third, fourth

    def _rate_cumulants(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The same for events that come singly or, if the family is dispersed, in clumps of the size that the
        residuals show. Its variance then has a second account, which grows with the square of the mean."""
        residuals, cases, information = self.residuals, self.units.weights, self.weights / self.units.weights
        own = cases**2 * (information + _POOLED * (len(self.x) > 1) * (information.mean() - information))
        total = max(float(np.sum(residuals**2 / self._kept)), NOISE_FLOOR * own.sum())
        variance = own * total / own.sum()
        if not self.setting.family.dispersed:
            variance = np.maximum(variance, own)
            return variance[None], variance * cases, variance * cases**2
        jump = max(residuals**2 @ residuals / (variance @ cases), 0)
        square = max(np.sum(residuals**4 - 3 * variance**2) / (variance @ cases**2), jump**2)
        accounts = np.array([variance, own * information * total / (own @ information)])
        return accounts, variance * cases * jump, variance * cases**2 * square

    def _pooled_cumulants(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The same from the residuals' moments. Where weights or covariates may bear on the variance, there is a
        row of variances for each account of it, and a test takes the one that is least in its favour."""
        setting, residuals = self.setting, self.residuals
        squares = residuals**2 / self._kept
        variance, third, fourth = np.zeros((3, len(squares)))
        for number, part in enumerate(self._parts):
            rows = np.count_nonzero(np.ones(len(squares))[part])
            free = setting.size - setting.n_units if self.units.within and number == 0 else rows
            own = residuals[part]
            plain = own @ own / rows
            variance[part] = max(squares[part].sum() / free, NOISE_FLOOR * self.weights.mean() ** 2)
            third[part] = own**2 @ own / rows * (variance[part] / (plain or 1)) ** 1.5
            fourth[part] = (own**2 @ own**2 / rows / (plain**2 or 1) - 3) * variance[part] ** 2
        accounts = [variance]
        if setting.weights is not None:
            accounts.append(
                variance * self.units.weights * (self.units.weights if self.linear else self.weights)
            )
        if setting.covariates and not self.units.within:
            fitted = (self._dual @ squares) @ self.x
            accounts.append(np.maximum(fitted, 0) + _POOLED * variance)
        return np.array([one * variance.sum() / one.sum() for one in accounts]), third, fourth

    @lazy
    def _slack(self) -> float | None:
        """By how much the sandwich variance may exceed the model's before it counts; None if it never does."""
        setting = self.setting
        if setting.subjects is not None or setting.weights is not None:
            return 1.0 if setting.weights is not None else _SUBJECTS_SLACK
        if not setting.family.dispersed:
            return None
        skewness = self.third.mean() / self.variances[0].mean() ** 1.5
        return (1.0 if setting.covariates else _SLACK) + float(skewness**2)

    @lazy
    def _tied(self) -> bool:
        y = self.setting.y
        return bool(max(np.mean(y == y.min()), np.mean(y == y.max())) >= _TIED_SHARE)

    @lazy
    def _normal_kurtosis(self) -> float:
        """That of the score of a column of normal numbers."""
        return 3 * self.fourth.sum() / self.variances[0].sum() ** 2

    @lazy
    def _moments(self) -> np.ndarray:
        """What the `POWERS` of a column are summed against."""
        residuals, weights, kept = self.residuals, self.weights, self._kept
        squares = [weights, residuals**2 / kept, self.variances[0]]
        return np.array(
            [residuals, *squares, self.third, residuals * weights / kept, self.fourth, weights**2 / kept]
        )

    def test(self, columns: np.ndarray, strict: bool = False, untied: np.ndarray | float = 0.0) -> Scores:
        """The score test of each column, which is a row of `columns`. They may be overwritten.

        A `strict` test must pass with the sandwich variance too, whatever the rows and the family. `untied` is 1
        for a column of distinct ranks, and 0 for one with as many ties as a step.
        """
        h = np.ascontiguousarray(self.units(columns), float)
        slopes = h.dot(self._dual.T)
        score, information, spread, variance, third, cross, fourth, own = power_sums(
            h, slopes, self.x, self._moments
        )
        for account in self.variances[1:]:
            variance = np.maximum(variance, np.einsum("ij,ij,j->i", h, h, account))
        usable = information > _COLLINEAR * np.einsum("ij,ij->i", slopes @ self.gram, slopes) + 1e-12
        usable &= self.df > 2
        score, df = score * usable, max(self.df, 2)
        information, variance = np.where(usable, information, 1), np.where(usable, variance, 1)
        explained = np.minimum(score**2 / variance / df, _MOST_EXPLAINED)
        chi2 = student_chi2((df - 1) * explained / (1 - explained), df - 1)
        if isinstance(self.setting.family, LogLinear) and not self.linear:
            # A row's residual can be any multiple of its variance here, so `explained` is no share.
            chi2 = np.minimum(chi2, score**2 / variance)
        elif self._tied:
            # Student's t takes a perfect fit for impossible, but in a small study a step can match two classes.
            chi2 = np.minimum(chi2, (_TIED_GAIN + _UNTIED_GAIN * untied) * score**2 / variance)
        if len(far := np.flatnonzero(chi2 > _BULK)):
            # The lesser of the saddlepoint statistic and Wald's with the sandwich variance, where that counts.
            z, slope = np.sign(score) * np.sqrt(chi2), score / information
            kurtosis = fourth / variance**2 - self._normal_kurtosis
            chi2[far] = saddlepoint_chi2(z[far], (third / variance**1.5)[far], kurtosis[far])
            if self.units.within:
                chi2[far] = np.minimum(chi2[far], self._cluster_chi2(h[far], slope[far], information[far]))
            elif (slack := 1.0 if strict else self._slack) is not None:
                # `spread` is `sum(h^2 r^2)`. This is that sum with the column's own effect taken out of `r`.
                robust = np.maximum(spread - 2 * slope * cross + slope**2 * own, 1e-12)
                chi2[far] = np.minimum(chi2, student_chi2(score**2 * slack / robust * (df - 1) / df, df - 1))[
                    far
                ]
            chi2[[i for i in np.flatnonzero(chi2 > _NOTABLE).tolist() if _rests_on_few(h[i])]] = _BULK
        return Scores(np.sign(score) * np.sqrt(chi2), score, variance, information)

    def _cluster_chi2(self, h: np.ndarray, slope: np.ndarray, information: np.ndarray) -> np.ndarray:
        """Wald's test with the subjects' sandwich variance."""
        shares = self.units.by_subject(h * h * self.weights)
        scores = self.units.by_subject(h * self.residuals) - slope[:, None] * shares
        variance, df = sandwich(scores, shares / information[:, None])
        variance *= self.setting.size / max(self.df, 1)
        return student_chi2((slope * information) ** 2 / np.maximum(variance, 1e-12), df)


def _rests_on_few(column: np.ndarray) -> bool:
    """Whether a centred column sets apart fewer than `MIN_CELL` units, as that of a value that is missing once."""
    squares = column * column
    return bool(squares.sum() ** 2 < (MIN_CELL - 0.5) * (squares @ squares))


def sandwich(scores: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variance of each row's sum of `scores`, and its degrees of freedom, from the units' `shares` of the
    information."""
    variance = (scores**2 / (1 - np.minimum(shares, _MOST_LEVERAGE))).sum(axis=1)
    df = np.minimum(_DF_A_UNIT / np.maximum((shares**2).sum(axis=1), 1e-12), shares.shape[1]) - 1.5
    return variance, np.maximum(df, 1)


def gram_of(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """With a ridge that only makes equal columns harmless."""
    gram = Columns.of(x).gram(weights)
    return gram + np.eye(len(x)) * 1e-10 * gram.diagonal().max()
