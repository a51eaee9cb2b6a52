"""A model's out-of-fold predictions as a curve."""

import numpy as np

_MOST_POINTS = 200
_MOST_BINS = 10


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
