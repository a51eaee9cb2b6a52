"""What a generalized linear model needs to know of the outcome: its link, variance, deviance and scale."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import xlogy

from endopy._utils.arrays import positions_by_value
from endopy._utils.lazy import lazy
from endopy.data.risk_sets import RiskSets
from endopy.data.target import Target

# Prior variances of the log odds of a step and of a standardized slope; tuned. They keep a fit finite where a
# cell holds one class only.
JUMP_VARIANCE, SLOPE_VARIANCE = 6.0, 25.0
# The least noise that is assumed, as a share of the target's variance; tuned. Below it, misfit passes for signal.
NOISE_FLOOR = 1e-3
# The prior variance of an effect on a number, in units of the noise; tuned.
_EFFECT_TO_NOISE = 3.0
# A ridge for each row that only makes equal terms harmless.
_JITTER = 1e-9
# The prior variance of the log of a ratio of rates, by which its evidence is weighed; tuned.
_LOG_RATIO_VARIANCE = 2.5
# Beyond these log odds, 1 - p has too few digits. The log of a rate has the same limit.
_LOG_ODDS_LIMIT = 30.0
# Hazards that foretell the order of events lie very far apart, and only their ratios are used.
_LOG_HAZARD_LIMIT = 150.0
# The events expected of a row that left before the first one.
_TINY = 1e-12
# Standardized numbers are clipped and rounded, so that they are the same in any units.
_WILDEST, _DECIMALS = 1e6, 6


class Working(NamedTuple):
    """Each row's score `d log L / d eta`, Fisher information and deviance, at a dispersion and weight of 1."""

    scores: np.ndarray
    information: np.ndarray
    deviances: np.ndarray


class Family(ABC):
    """An outcome's likelihood. `scale` names the units of the linear predictor `eta`.

    A fit by `least_squares` takes one step. The noise of a `dispersed` family is estimated. A family may hold
    numbers for each row, such as its time, so it goes with the rows through `among`.
    """

    scale: ClassVar[str]
    least_squares: ClassVar[bool] = False
    dispersed: ClassVar[bool] = False
    overstates_information: ClassVar[bool] = False

    @abstractmethod
    def working(self, y: np.ndarray, eta: np.ndarray) -> Working:
        """What iteratively reweighted least squares needs."""

    @abstractmethod
    def ridge(self, smooth: np.ndarray, n_rows: int) -> np.ndarray:
        """The penalty on each squared coefficient. Curves and the intercept are `smooth`; steps are not."""

    @abstractmethod
    def effect_variance(self, noise: float) -> float:
        """The prior variance of a step or a double difference, by which its evidence is weighed."""

    def scores(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return self.working(y, eta).scores

    def deviances(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return self.working(y, eta).deviances

    def among(self, rows: np.ndarray, case_weights: np.ndarray | None) -> "Family":
        """The family of these rows alone, which have these weights."""
        return self

    def near(self, eta: np.ndarray) -> "Family":
        """The family in which each row's deviance follows its own `eta` alone, as it does near this one."""
        return self

    def response(self, y: np.ndarray) -> np.ndarray:
        """A number that says how high each row's outcome is."""
        return y

    def standardize(self, y: np.ndarray) -> tuple[np.ndarray, float]:
        """The target as the model sees it, and the size on `scale` of one unit of `eta`."""
        return y, 1.0

    def strata(self, y: np.ndarray) -> np.ndarray:
        """Whether each row is a case, if cases and controls may be thinned apart. Else all false."""
        return np.zeros(len(y), bool)


@dataclass(frozen=True)
class Gaussian(Family):
    """Numbers, with the identity link: `E y = eta`, and the deviance is `(y - eta)^2`."""

    scale = "target"
    least_squares = dispersed = True

    def working(self, y: np.ndarray, eta: np.ndarray) -> Working:
        residuals = y - eta
        return Working(residuals, np.ones(len(y)), residuals**2)

    def scores(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return y - eta

    def deviances(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return (y - eta) ** 2

    def ridge(self, smooth: np.ndarray, n_rows: int) -> np.ndarray:
        return np.full(len(smooth), _JITTER * n_rows)

    def effect_variance(self, noise: float) -> float:
        return _EFFECT_TO_NOISE * noise

    def standardize(self, y: np.ndarray) -> tuple[np.ndarray, float]:
        """`y` less its median, over its standard deviation with the `sqrt(n) / 2` wildest values winsorized."""
        centred = y - np.median(y)
        sizes = np.sort(np.abs(centred))
        limit = sizes[-1 - int(np.sqrt(len(y)) / 2)] or sizes[-1]
        unit = float(limit * (centred / (limit or 1)).clip(-1, 1).std())
        return (centred / (unit or 1)).clip(-_WILDEST, _WILDEST).round(_DECIMALS), unit


@dataclass(frozen=True)
class Binomial(Family):
    """Classes, with the logit link: `P(y = 1) = low + (1 - low - high) expit(eta)`.

    `label_noise` is `(low, high)`: the chances that a true 0 is labelled 1, and a true 1 labelled 0.
    """

    label_noise: tuple[float, float] = (0.0, 0.0)
    scale = "log odds"

    def working(self, y: np.ndarray, eta: np.ndarray) -> Working:
        low, high = self.label_noise
        chance = np.negative(eta)
        np.minimum(np.maximum(chance, -_LOG_ODDS_LIMIT, out=chance), _LOG_ODDS_LIMIT, out=chance)
        np.divide(1.0, np.add(np.exp(chance, out=chance), 1.0, out=chance), out=chance)
        p = low + (1 - low - high) * chance if low or high else chance
        scores, information = y - p, 1.0 - p
        information *= p
        deviances = np.abs(scores)
        np.log(np.subtract(1.0, deviances, out=deviances), out=deviances)
        deviances *= -2.0
        if low or high:
            slope = (1 - low - high) * chance * (1 - chance) / information
            scores, information = scores * slope, information * slope**2
        return Working(scores, information, deviances)

    def ridge(self, smooth: np.ndarray, n_rows: int) -> np.ndarray:
        return np.where(smooth, 1 / SLOPE_VARIANCE, 1 / JUMP_VARIANCE)

    def effect_variance(self, noise: float) -> float:
        return JUMP_VARIANCE

    def strata(self, y: np.ndarray) -> np.ndarray:
        """Thinning one class shifts the log odds by a constant."""
        return y > 0


class LogLinear(Family):
    """An outcome whose effects are ratios of rates. `eta` may have leading axes, for several models at once."""

    def ridge(self, smooth: np.ndarray, n_rows: int) -> np.ndarray:
        return np.where(smooth, 1 / SLOPE_VARIANCE, 1 / JUMP_VARIANCE)

    def effect_variance(self, noise: float) -> float:
        return _LOG_RATIO_VARIANCE

    def response(self, y: np.ndarray) -> np.ndarray:
        """What each row has beyond its share of all events."""
        scores, information, _ = self.working(y, np.zeros(len(y)))
        return (scores - information * scores.sum() / (information.sum() or 1)).round(_DECIMALS)

    def absorbed(self, z: np.ndarray, eta: np.ndarray) -> np.ndarray | float:
        """The information on the columns `z` (models by columns by rows) that estimating a baseline uses up."""
        return 0.0

    def baseline_scores(self, h: np.ndarray, eta: np.ndarray) -> np.ndarray | float:
        """What each row takes from the score of the column `h` (models by rows) by moving that baseline."""
        return 0.0


@dataclass(frozen=True, eq=False)
class Rate(LogLinear):
    """Counts and amounts, by quasi-likelihood: `E y = exposure exp(eta)`, with the variance `(E y)^power / precision`.

    `y` is in multiples of `unit`.
    """

    exposure: np.ndarray
    power: float = 1.0
    precision: float = 1.0
    unit: float = 1.0
    scale = "log rate"
    dispersed = True

    @classmethod
    def of(cls, target: Target) -> "Rate":
        """In such units that all rows together have an `eta` of 0 and a dispersion near 1."""
        assert target.power
        weights = target.row_case_weights
        unit = float(np.average(target.values, weights=weights)) or 1.0
        rate = cls(target.at_risk / np.average(target.at_risk, weights=weights), target.power, unit=unit)
        scores, information, _ = rate.working(target.values / unit, np.zeros(len(weights)))
        return replace(rate, precision=float(weights @ information / (weights @ scores**2 or 1.0)))

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return self.exposure * _exp(eta)

    def working(self, y: np.ndarray, eta: np.ndarray) -> Working:
        mean, p = self.mean(eta), self.power
        if p == 1:
            slope, deviances = self.precision, xlogy(y, y / np.maximum(mean, _TINY)) - y + mean
        elif p == 2:
            slope, deviances = self.precision / mean, y / mean - 1 - np.log(y / mean)
        else:
            slope = mean ** (1 - p)
            deviances = y ** (2 - p) / ((1 - p) * (2 - p)) - slope * (y / (1 - p) - mean / (2 - p))
            slope *= self.precision
        return Working(slope * (y - mean), slope * mean, 2 * self.precision * deviances)

    def among(self, rows: np.ndarray, case_weights: np.ndarray | None) -> "Rate":
        return replace(self, exposure=self.exposure[rows])

    def standardize(self, y: np.ndarray) -> tuple[np.ndarray, float]:
        return y / self.unit, 1.0


@dataclass(frozen=True, eq=False)
class Cox(LogLinear):
    """Times to an event, by Cox's partial likelihood: the hazard is `exp(eta)` times a baseline of any shape.

    `y` is 1 for an event. Each row works as a Poisson count whose exposure is the baseline hazard that it has
    accrued, estimated anew for each `eta`. That gives the exact score and likelihood ratio. It overstates the
    information by what is `absorbed`, which a fit must make up for, and which makes a score test cautious.
    """

    times: np.ndarray
    events: np.ndarray
    case_weights: np.ndarray | None = None
    scale = "log hazard"
    overstates_information = True

    @lazy
    def _sets(self) -> RiskSets:
        return RiskSets(self.times, self.events, self.case_weights)

    @lazy
    def _constant(self) -> np.ndarray:
        """What makes the deviances at an `eta` of 0 those of Therneau's deviance residuals."""
        sets, expected = self._sets, self._sets.cumulative_hazard()
        constant = expected - self.events - xlogy(self.events, np.maximum(expected, _TINY))
        constant[sets.events] -= sets.tie_means(np.log(sets.sums(sets.weights)))
        return constant

    def working(self, y: np.ndarray, eta: np.ndarray) -> Working:
        sets, risk = self._sets, _exp(eta, _LOG_HAZARD_LIMIT)
        totals = sets.sums(sets.weights * risk)
        expected = risk * sets.accrued(sets.event_weights / totals)
        deviances = self._constant - y * eta.clip(-_LOG_HAZARD_LIMIT, _LOG_HAZARD_LIMIT)
        deviances[..., sets.events] += sets.tie_means(np.log(totals))
        return Working(y - expected, np.maximum(expected, _TINY), 2 * deviances)

    def among(self, rows: np.ndarray, case_weights: np.ndarray | None) -> "Cox":
        return Cox(self.times[rows], self.events[rows], case_weights)

    def near(self, eta: np.ndarray) -> Rate:
        return Rate(self.working(self.events, eta).information / _exp(eta))

    def absorbed(self, z: np.ndarray, eta: np.ndarray) -> np.ndarray:
        sets = self._sets
        risk = (sets.weights * _exp(eta, _LOG_HAZARD_LIMIT))[:, None]
        means = sets.sums(risk * z) / sets.sums(risk)
        return (means * sets.event_weights) @ means.swapaxes(1, 2)

    def baseline_scores(self, h: np.ndarray, eta: np.ndarray) -> np.ndarray:
        """With these, the scores are Lin and Wei's."""
        sets = self._sets
        risk = sets.weights * _exp(eta, _LOG_HAZARD_LIMIT)
        totals = sets.sums(risk)
        means = sets.sums(risk * h) / totals
        scores = -risk * sets.accrued(means * sets.event_weights / totals)
        scores[:, sets.events] += sets.weights[sets.events] * sets.tie_means(means)
        return scores


@dataclass(frozen=True, eq=False)
class Stratified(LogLinear):
    """The partial likelihood of `cox`, with risk sets of their own for the rows of each `stratum`."""

    cox: Family
    stratum: np.ndarray
    case_weights: np.ndarray | None
    scale = "log hazard"
    overstates_information = True

    @lazy
    def _parts(self) -> list[tuple[np.ndarray, Family]]:
        cases = self.case_weights
        return [
            (rows, self.cox.among(rows, None if cases is None else cases[rows]))
            for _, rows in positions_by_value(self.stratum)
        ]

    def working(self, y: np.ndarray, eta: np.ndarray) -> Working:
        whole = np.empty((len(Working._fields), len(y)))
        for rows, family in self._parts:
            whole[:, rows] = family.working(y[rows], eta[rows])
        return Working(*whole)

    def among(self, rows: np.ndarray, case_weights: np.ndarray | None) -> "Stratified":
        return Stratified(self.cox.among(rows, case_weights), self.stratum[rows], case_weights)


def _exp(eta: np.ndarray, limit: float = _LOG_ODDS_LIMIT) -> np.ndarray:
    return np.exp(np.minimum(np.maximum(eta, -limit), limit))


def family_of(target: Target) -> Family:
    """The family of all rows, whose `y` is `target.observed` once it is standardized."""
    if target.times is not None:
        return Cox(target.times, target.values, target.case_weights)
    if target.power is not None:
        return Rate.of(target)
    return Gaussian() if target.regression else Binomial()
