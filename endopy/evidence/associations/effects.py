"""The size of a contrast on the family's scale, with its interval."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from endopy.data.target import Target
from endopy.evidence.associations.null import Units, gram_of, sandwich
from endopy.evidence.associations.ratios import log_ratios
from endopy.evidence.associations.setting import Setting
from endopy.evidence.family import LogLinear, family_of
from endopy.evidence.fit import Fit, fit_matrix, solve
from endopy.evidence.sample import Sample

# A contrast that keeps less than this share of its squares, given the other columns, has no estimate.
_COLLINEAR = 1e-6
# Beyond this change in the linear predictor, one step of Newton's method is not exact enough; tuned.
_ONE_STEP = 0.25
_MOST_STEPS = 50


class Effects(NamedTuple):
    """Estimates with their standard errors and degrees of freedom. `inflation` is the variance over what it
    would be in independent rows of equal weight."""

    effect: np.ndarray
    error: np.ndarray
    df: np.ndarray
    inflation: np.ndarray

    @property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """At 95%."""
        margin = self.error * stdtrit(self.df, 0.975)
        return self.effect - margin, self.effect + margin


def compare_rates(target: Target, subjects: np.ndarray | None, sides: np.ndarray) -> Effects:
    """The log of the rate or hazard ratio of each contrast in `sides`, which is NaN in the rows that it leaves out."""
    family = family_of(target)
    y = family.standardize(target.observed)[0]
    sample = Sample([], y, family, subjects, 0, target.case_weights)
    rows = np.flatnonzero(target.row_case_weights)
    return Effects(*log_ratios(sample.among(rows), sides[:, rows]))


class Estimator:
    """Estimates the coefficient of one more column in the model of the columns `x`.

    Rows count as they are, and subjects only widen the interval, unless a number varies within subjects:
    it is then fitted by generalized least squares.
    """

    def __init__(self, setting: Setting, x: np.ndarray) -> None:
        self.setting, self.x = setting, x
        whiten = setting.family.least_squares and setting.varies_within
        self.units = Units.of(setting, x) if whiten else Units(setting)
        cases = None if setting.weights is None else self.units.weights
        self.sample = Sample([], self.units(setting.y), setting.family, None, 0, cases)
        self.fit = fit_matrix(self.sample, self.units(x))

    def __call__(self, sides: np.ndarray, refit: np.ndarray | None = None) -> Effects:
        """The effects of these contrasts, which are NaN in the rows that they leave out.

        Each is one Newton step from the model without it, which is exact for numbers and for small effects.
        Larger ones are fitted in full, if `refit` is None or true for them.
        """
        if isinstance(self.setting.family, LogLinear):
            return Effects(
                *log_ratios(replace(self.sample, groups=self.setting.subjects), sides, self.fit, refit)
            )
        if len(self.x) == 1 and not self.units.within and not self.setting.family.least_squares:
            return self._of_two_cells(sides)
        absent = np.isnan(sides)
        filled = np.where(absent, 0, sides)
        means = filled.sum(axis=1) / np.maximum(absent.shape[1] - np.count_nonzero(absent, axis=1), 1)
        filled += absent * means[:, None]
        found = np.array(self._step(self.fit, self.fit.x, self.units(filled)))
        rough = absent.any(axis=1) & (len(self.x) > 1)
        if not self.setting.family.least_squares:
            rough |= np.abs(found[0]) > _ONE_STEP
        for i in np.flatnonzero(rough & ~np.isnan(found[0]) & (True if refit is None else refit)):
            found[:, i] = self._refitted(filled[i], absent[i], found[0, i])
        found[:2] *= self.setting.unit
        return Effects(*found)

    def _of_two_cells(self, sides: np.ndarray) -> Effects:
        """Without other columns, each side's mean gives its linear predictor. Where a side has one outcome only,
        both get half a row of either extreme, as in Haldane's correction."""
        setting, y, weights = self.setting, self.setting.y, self.sample.weights
        cells = np.array([sides == 0, sides == 1], float)
        counts, sums = (cells.reshape(-1, len(y)).dot(own).reshape(2, -1) for own in (weights, weights * y))
        pure = (np.minimum(sums - counts * y.min(), counts * y.max() - sums) < 1e-9).any(axis=0)
        means = (sums + pure * (y.min() + y.max()) / 2) / (counts + pure)
        eta = np.full(means.size, self.fit.beta[0] * self.x[0, 0])
        for _ in range(_MOST_STEPS):
            scores, information, _ = setting.family.working(means.ravel(), eta)
            eta += (step := (scores / information).clip(-1, 1))
            if np.abs(step).max() < 1e-9:
                break
        information = information.reshape(means.shape) * (counts + pure)
        effect = np.where((counts > 0).all(axis=0), np.diff(eta.reshape(means.shape), axis=0)[0], np.nan)
        plain = (1 / information).sum(axis=0)
        if setting.subjects is None and setting.weights is None:
            return Effects(effect, np.sqrt(plain), np.full(len(effect), np.inf), np.ones(len(effect)))
        scaled = cells * weights / information[:, :, None]
        scores = scaled[1] * (y - means[1, :, None]) - scaled[0] * (y - means[0, :, None])
        variance, df = sandwich(
            setting.sums(scores),
            setting.sums(scaled.sum(axis=0) / scaled.sum(axis=(0, 2))[:, None].clip(1e-300)),
        )
        variance = np.maximum(variance, plain * (pure | (not setting.varies_within)))
        return Effects(effect, np.sqrt(variance), df, variance / plain)

    def _refitted(self, sides: np.ndarray, absent: np.ndarray, start: float) -> np.ndarray:
        """The family's ridge keeps the estimate finite where one side has one outcome only. Elsewhere a last step
        takes it to the maximum of the likelihood."""
        x = self.units(np.vstack([self.x, *[absent] * bool(absent.any()), sides - sides.mean()]))
        beta = np.r_[self.fit.beta, np.zeros(len(x) - len(self.x) - 1), np.clip(start, -2, 2)]
        fit = fit_matrix(self.sample, x, beta)
        step, *rest = np.ravel(self._step(fit, x[:-1], x[-1:], shift=0))
        y = self.setting.y
        if not self.setting.family.least_squares and min(np.ptp(y[sides == 0]), np.ptp(y[sides == 1])) == 0:
            step, rest[0] = (
                0.0,
                max(rest[0] * (self.setting.subjects is not None), fit.inverse[-1, -1] ** 0.5),
            )
        return np.array([fit.beta[-1] + step, *rest])

    def _step(self, fit: Fit, x: np.ndarray, h: np.ndarray, shift: float = 1) -> Effects:
        """Newton's step for each row of `h` from `fit`, with `x` projected out, and its variance."""
        setting, sample = self.setting, self.sample
        weights = sample.weights * sample.family.working(sample.y, fit.eta).information
        whole = (h * h).dot(weights)
        h = h - solve(gram_of(x, weights), (x * weights).dot(h.T)).T.dot(x)
        shares = h * h * weights
        information = shares.sum(axis=1)
        usable = information > _COLLINEAR * whole
        information = np.where(usable, information, np.nan)
        step = h.dot(fit.residuals) / information
        free = max(setting.size - len(x) - 1, 1)
        plain = fit.noise / information
        if not sample.family.least_squares and setting.subjects is None and setting.weights is None:
            return Effects(step, np.sqrt(plain), np.full(len(h), np.inf), np.ones(len(h)))
        scores = h * fit.residuals - shift * step[:, None] * shares
        subjects = self.units.by_subject if self.units.within else setting.sums
        variance, df = sandwich(subjects(scores), subjects(shares) / information[:, None])
        variance *= setting.size / free / information**2
        if not sample.family.least_squares:
            variance = np.maximum(variance, plain * (not setting.varies_within))
        inflation = np.ones(len(h))
        if setting.subjects is not None or setting.weights is not None:
            inflation = variance * information**2 / ((scores**2) @ (1 / self.units.weights) + 1e-300)
        return Effects(step, np.sqrt(variance), df, inflation)
