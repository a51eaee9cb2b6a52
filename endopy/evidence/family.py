"""What a generalized linear model needs to know of the outcome: its link, variance, deviance and scale."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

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
# Beyond these log odds, 1 - p has too few digits.
_LOG_ODDS_LIMIT = 30.0
# Standardized numbers are clipped and rounded, so that they are the same in any units.
_WILDEST, _DECIMALS = 1e6, 6


class Working(NamedTuple):
    """Each row's score `d log L / d eta`, Fisher information and deviance, at a dispersion and weight of 1."""

    scores: np.ndarray
    information: np.ndarray
    deviances: np.ndarray


class Family(ABC):
    """An outcome's likelihood. `scale` names the units of the linear predictor `eta`.

    A fit by `least_squares` takes one step, and estimates the noise.
    """

    scale: ClassVar[str]
    least_squares: ClassVar[bool] = False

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

    def noise(self, deviance: float, df: float) -> float:
        """The dispersion parameter of independent rows."""
        return 1.0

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
    least_squares = True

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

    def noise(self, deviance: float, df: float) -> float:
        return max(deviance / df, NOISE_FLOOR)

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
        chance = 1 / (1 + np.exp(np.minimum(np.maximum(-eta, -_LOG_ODDS_LIMIT), _LOG_ODDS_LIMIT)))
        p = low + (1 - low - high) * chance if low or high else chance
        scores, information = y - p, p * (1 - p)
        deviances = -2 * np.log(1 - np.abs(scores))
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


def family_of(target: Target) -> Family:
    return Gaussian() if target.regression else Binomial()
