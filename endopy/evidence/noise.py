"""Noise that is not the family's own: uneven or wild in numbers and counts, and wrong labels in classes."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from endopy.evidence.additive import add_main_effects
from endopy.evidence.family import NOISE_FLOOR, Binomial, Rate
from endopy.evidence.fit import Fit, fit_terms, solve
from endopy.evidence.sample import Sample

# All the constants here were tuned.
# The deviance that a model of the noise must explain, at the least and for each term.
_UNEVEN_GAIN, _UNEVEN_GAIN_A_TERM = 30.0, 6.0
_LEAST_WEIGHT, _MOST_WEIGHT = 1e-4, 4.0
# In units of the target's spread, a residual this small is neither wild nor worth telling from 0.
_SMALL = 0.03
# This share of the median residual is added to each before the log is taken.
_LOG_SHIFT = 0.1
# A wild residual is at least this many times the median one.
_WILD, _HUBER_STEPS = 5, 4
# The deviance that wrong labels must explain, and their share at the start and at the most.
_LABEL_NOISE_GAIN, _FIRST_LABEL_NOISE, _MOST_LABEL_NOISE = 6.0, 0.05, 0.4
# The values of `b / a` that are tried for counts, in a row of average mean.
_OVERDISPERSIONS = np.r_[0, np.geomspace(1 / 16, 256, 13)]
_REFITS, _EM_STEPS = 3, 10


def robust_refit(fit: Fit, sample: Sample) -> Fit:
    """Refit to the target of `sample` by Huber's method: noisy rows weigh less, and wild residuals are clipped.

    At most `sqrt(n) / 2` rows are clipped. That share falls as the rows grow in number, so the model stays one
    of the mean. Counts only get weights, and other fits are returned as they are.
    """
    if isinstance(sample.family, Rate):
        return fit.to(replace(fit.sample, precision=_count_precision(fit, sample.family)))
    if not sample.family.least_squares:
        return fit
    y, eta = sample.y, fit.eta
    precision = _precision(sample, y - eta) if len(fit.terms) > 1 else np.ones(len(y))
    fit = fit.to(replace(fit.sample, y=y, precision=precision))
    root, ranks = np.sqrt(precision), [len(y) // 2, len(y) - int(np.sqrt(len(y)) / 2) - 1]
    for left in reversed(range(_HUBER_STEPS + 1)):
        sizes = np.abs(y - eta) * root
        middle, high = np.partition(sizes, ranks)[ranks]
        limit = max(_WILD * middle, high, _SMALL)
        rows = np.flatnonzero(sizes > limit)
        if not left:
            break
        x = fit.columns.among(rows)
        spare = x * (fit.weights[rows] * (1 - limit / sizes[rows]))
        beta = solve(fit.gram - spare @ x.T, fit.moments - spare @ fit.sample.less_offset[rows])
        eta = fit.columns.combine(beta) + fit.sample.offset
    return fit.to(replace(fit.sample, y=eta + (y - eta).clip(-limit / root, limit / root)))


def _precision(sample: Sample, residuals: np.ndarray) -> np.ndarray:
    """Each row's weight `exp(-2 s)`, where `s` is an additive model of the log sizes of the residuals."""
    sizes = np.abs(residuals)
    logs = np.log(sizes + _LOG_SHIFT * (np.median(sizes) + _SMALL))
    even = fit_terms(replace(sample, y=logs, offset=0.0, fixed=(), case_weights=None), [()])
    uneven = add_main_effects(even, passes=1)
    needed = _UNEVEN_GAIN + _UNEVEN_GAIN_A_TERM * len(uneven.terms)
    if even.deviance - uneven.deviance < needed * uneven.dispersion:
        return np.ones(len(sizes))
    return np.exp(2 * (np.median(uneven.eta) - uneven.eta)).clip(_LEAST_WEIGHT, _MOST_WEIGHT)


def _count_precision(fit: Fit, family: Rate) -> np.ndarray:
    """The weights that turn the family's variance into `a m + b m^2`, where `m` is a row's mean.

    That is the negative binomial's variance, which also holds for excess zeros and for sums of amounts. `b / a` is
    the likeliest of a few, if the residuals were normal.
    """
    sample, mean = fit.sample, family.mean(fit.eta)
    shapes = mean * (1 + _OVERDISPERSIONS[:, None] * mean / mean.mean())
    sizes = np.average((sample.y - mean) ** 2 / shapes, 1, sample.case_weights)
    sizes = np.maximum(sizes, NOISE_FLOOR / family.precision / (1 + _OVERDISPERSIONS))
    best = (np.log(sizes) + np.average(np.log(shapes), 1, sample.case_weights)).round(9).argmin()
    return mean**family.power / (family.precision * sizes[best] * shapes[best])


def estimate_label_noise(fit: Fit) -> Binomial | None:
    """The family with the shares of wrong labels, if a logistic model fits clearly better with some.

    Wrong labels level the chances off short of 0 and 1, and on the log odds that would look like interaction.
    """
    sample, noisy, rates = fit.sample, fit, (_FIRST_LABEL_NOISE, _FIRST_LABEL_NOISE)
    for _ in range(_REFITS):
        noisy = noisy.to(replace(sample, family=Binomial(rates)))
        chance = expit(noisy.eta)
        for _ in range(_EM_STEPS):
            # Expectation and maximization, with the true class of each row as what is hidden.
            one = chance * np.abs(sample.y - rates[1])
            one /= one + (1 - chance) * np.abs(1 - sample.y - rates[0])
            one, zero = sample.weights * one, sample.weights * (1 - one)
            low, high = zero @ sample.y / zero.sum(), one @ (1 - sample.y) / one.sum()
            rates = (min(float(low), _MOST_LABEL_NOISE), min(float(high), _MOST_LABEL_NOISE))
    return Binomial(rates) if fit.deviance - noisy.deviance > _LABEL_NOISE_GAIN * fit.dispersion else None
