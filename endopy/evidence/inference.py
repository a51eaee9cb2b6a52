"""The test of one more term in a model."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr

from endopy.evidence.family import NOISE_FLOOR, Binomial
from endopy.evidence.fit import Fit, solve

# The rows' worth of trust in equal noise, when a small cell's own noise is estimated; tuned.
_POOLED_ROWS = 4
# The most that one row can add to a squared deviate; tuned.
_ROW_LIMIT = 2.5
# The same for a number beyond this skewness, where a small cell of low values seems surer than it is; tuned.
_SKEWED_ROW_LIMIT, _SKEWED = 1.0, 2.0
# Bounds on the share of the degrees of freedom that the terms use up, and on one row's leverage; tuned.
_MOST_SPENT, _MOST_LEVERAGE = 0.5, 0.9
# The least p-value that is told from 0, and its squared normal deviate.
_LEAST_P = 1e-300
_MOST_CHI2 = float(ndtri(_LEAST_P) ** 2)


class TermTest(NamedTuple):
    """What one more term adds. `chi2` is the square of the normal deviate with the same p-value.

    `error` is the standard error of `effect`, on `df` degrees of freedom.
    """

    chi2: float
    effect: float
    error: float
    df: float


def added_term_test(null: Fit, full: Fit) -> TermTest:
    """Test the last term of `full`, which `null` lacks.

    The statistic is the likelihood ratio `G = (deviance of null - deviance of full) / noise`. Only for plain rows of
    classes is the model's variance trusted: hazards, for one, need not be proportional. Else it becomes
    `G * model variance / sandwich variance` (Rao and Scott's correction), read as the square of Student's t. Without
    subjects, it must then also pass with equal noise, and as a robust score test.
    """
    last = solve(full.gram, np.eye(1, len(full.beta), len(full.beta) - 1)[0])
    sample, effect, variance = full.sample, full.beta[-1], last[-1]
    chi2, estimated = max(0.0, null.deviance - full.deviance) / full.noise, sample.family.least_squares
    if isinstance(sample.family, Binomial) and sample.groups is None and sample.case_weights is None:
        return TermTest(chi2, effect, np.sqrt(variance), np.inf)
    influence = full.columns.combine(last)
    own, df = _sandwich(full, influence)
    pooled = variance * full.noise * full.weighting_effect
    chi2 /= full.weighting_effect
    if sample.groups is None:
        own = (df * own + _POOLED_ROWS * pooled) / (df + _POOLED_ROWS)
        df = min(df + _POOLED_ROWS, full.df)
    own = max(own, variance * NOISE_FLOOR * (sample.groups is not None) if estimated else pooled)
    robust = _student(chi2 * pooled / own, df)
    if sample.groups is None:
        # An effect that a handful of rows carry may be their own noise, however large it is.
        before = (
            full.residuals + full.weights * influence * (effect / variance) if estimated else null.residuals
        )
        scores = influence * before
        limit = _SKEWED_ROW_LIMIT if estimated and abs(_skewness(sample.y)) > _SKEWED else _ROW_LIMIT
        carried = limit * scores.sum() ** 2 / max(scores @ scores, 1e-300)
        robust = min(robust, _student(chi2, full.df), carried)
    return TermTest(robust, effect, np.sqrt(own), df)


def _skewness(y: np.ndarray) -> float:
    centred = y - y.mean()
    return round(float(centred**2 @ centred / len(y) / (centred.std() ** 3 + 1e-300)), 6)


def _sandwich(full: Fit, influence: np.ndarray) -> tuple[float, float]:
    """The cluster-robust variance of the last coefficient, and Satterthwaite's degrees of freedom.

    With `u` each subject's sum of `influence * residuals`, and `h` its share of the model's variance, they are
    `sum(u^2 / (1 - h))`, raised for the terms fitted, and `1 / sum(h^2) - 1`.
    """
    sample = full.sample
    scores, shares = influence * full.residuals, influence**2 * full.weights
    if sample.case_weights is not None:
        shares *= sample.case_weights
    if (groups := sample.groups) is not None:
        scores, shares = np.bincount(groups, scores), np.bincount(groups, shares)
    shares /= shares.sum() or 1.0
    spent = min(_MOST_SPENT, 1 - full.df / sample.size if groups is None else len(full.terms) / len(shares))
    variance = (scores**2 / (1 - shares.clip(max=_MOST_LEVERAGE))).sum() / (1 - spent)
    return variance, max(1.0, 1 / max(shares @ shares, 1e-12) - 1)


def _student(t2: float, df: float) -> float:
    """The square of the normal deviate that is as rare as this square of Student's t."""
    p = stdtr(df, -np.sqrt(t2))
    return float(ndtri(p) ** 2 if p > _LEAST_P else max(_MOST_CHI2, df * np.log1p(t2 / df)))
