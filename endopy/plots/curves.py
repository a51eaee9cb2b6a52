"""A model's out-of-fold predictions, or times to an event, as a curve."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

_MOST_POINTS = 200
_MOST_BINS = 10
_THIRDS = ("Lowest third of predicted risk", "Middle third", "Highest third")

CONCORDANCE = "Concordance"
"""The metric of a score whose `observed` are times, with a minus sign where they are censored."""


class Survival(NamedTuple):
    """The share without an event from each of `times` on, and its 95% interval."""

    times: np.ndarray
    survival: np.ndarray
    low: np.ndarray
    high: np.ndarray


def kaplan_meier(times: np.ndarray, events: np.ndarray, weights: np.ndarray) -> Survival:
    """From time 0 to the last row's. The interval is Greenwood's on the log(-log) scale, for Kish's effective
    number at risk."""
    distinct, at = np.unique(times, return_inverse=True)
    at_risk, squares = (np.bincount(at, weights**power)[::-1].cumsum()[::-1] for power in (1, 2))
    hazard = np.minimum(np.bincount(at, weights * events) / at_risk, 1)
    survival = np.cumprod(1 - hazard)
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = np.sqrt(np.cumsum(hazard / (1 - hazard) * squares / at_risk**2)) / -np.log(survival)
    power = np.exp(ndtri(0.975) * np.nan_to_num(spread).clip(0, 300))
    steps = (hazard > 0) | (distinct == distinct[-1])
    curves = (np.r_[1, each[steps]] for each in (survival, survival**power, survival ** (1 / power)))
    return Survival(np.r_[0, distinct[steps]], *curves)


def by_predicted_risk(
    observed: np.ndarray, predicted: np.ndarray
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The times and events of each third of the samples, under its label."""
    parts = zip(_THIRDS, np.array_split(np.argsort(predicted, kind="stable"), len(_THIRDS)), strict=True)
    return {
        label: (np.abs(observed[rows]), ~np.signbit(observed[rows])) for label, rows in parts if len(rows)
    }


def is_classes(observed: np.ndarray) -> bool:
    return bool(np.isin(observed, (0, 1)).all())


def roc_curve(observed: np.ndarray, predicted: np.ndarray, least: int = 1) -> np.ndarray:
    """Points of (1 - specificity, sensitivity), with at least `least` samples from each to the next."""
    order = np.argsort(-predicted, kind="stable")
    hits = np.r_[0, np.cumsum(observed[order])]
    step, taken = max(least, len(order) // _MOST_POINTS), [0]
    for count in (np.flatnonzero(np.diff(predicted[order])) + 1).tolist():
        if taken[-1] + step <= count <= len(order) - step:
            taken.append(count)
    counts = np.array([*taken, len(order)])
    misses = counts - hits[counts]
    return np.column_stack([misses / (misses[-1] or 1), hits[counts] / (hits[-1] or 1)])


def calibration(observed: np.ndarray, predicted: np.ndarray, least: int) -> np.ndarray:
    """For groups of at least `least` samples by rising prediction: its mean, and the mean and standard
    deviation of what was observed."""
    bins = min(_MOST_BINS, len(observed) // max(least, 2))
    parts = np.array_split(np.argsort(predicted, kind="stable"), bins) if bins else []
    rows = [(predicted[part].mean(), observed[part].mean(), observed[part].std(ddof=1)) for part in parts]
    return np.array(rows).reshape(-1, 3)
