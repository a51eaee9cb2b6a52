"""Noise that is uneven or has wild values, in regression."""

from dataclasses import replace

import numpy as np

from endopy.evidence.additive import add_effects
from endopy.evidence.fit import Fit, fit_terms, solve
from endopy.evidence.sample import Sample

# The deviance that a model of the noise must explain, and the most weight that it may give a row.
_PRICE, _MOST_WEIGHT = 30.0, 4.0
# In units of the target's spread, a residual this small is neither wild nor worth telling from 0.
_SMALL = 0.03


def tame(fit: Fit, sample: Sample) -> Fit:
    """Refit to `sample` with noisy rows weighed down and the wildest residuals clipped, as in Huber's method.

    The share of clipped rows falls as the rows grow in number, so the model stays one of the mean.
    """
    if sample.classes:
        return fit
    y, eta, x = sample.y, fit.eta, fit.x
    precision = _precision(sample, y - eta) if len(fit.terms) > 1 else np.ones(len(y))
    fit = fit.to(replace(sample, precision=precision))
    root, ranks = np.sqrt(precision), [len(y) // 2, len(y) - int(np.sqrt(len(y)) / 2) - 1]
    for attempt in range(5):
        sizes = np.abs(y - eta) * root
        middle, high = np.partition(sizes, ranks)[ranks]
        limit = max(5 * middle, high, _SMALL)
        if attempt == 4:
            break
        rows = np.flatnonzero(sizes > limit)
        spare = x[:, rows] * (precision[rows] * (1 - limit / sizes[rows]))
        eta = solve(fit.gram - spare @ x[:, rows].T, x @ (precision * y) - spare @ y[rows]) @ x
    return fit.to(replace(fit.sample, y=eta + (y - eta).clip(-limit / root, limit / root)))


def _precision(sample: Sample, residuals: np.ndarray) -> np.ndarray:
    """Each row's weight, from an additive model of the log sizes of the residuals."""
    sizes = np.abs(residuals)
    even = fit_terms(replace(sample, y=np.log(sizes + 0.1 * np.median(sizes) + _SMALL / 10)), [()])
    uneven = add_effects(even, passes=1)
    if even.deviance - uneven.deviance < (_PRICE + 6 * len(uneven.terms)) * uneven.dispersion:
        return np.ones(len(sizes))
    return np.exp(2 * (np.median(uneven.eta) - uneven.eta)).clip(1e-4, _MOST_WEIGHT)
