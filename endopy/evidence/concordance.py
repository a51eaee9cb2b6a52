"""Harrell's concordance: how often, of two rows whose order is known, the one with the higher risk fails first."""

from typing import NamedTuple

import numpy as np


class Concordance(NamedTuple):
    """The share, with a tie in risk as a half, and each row's influence on it. Its variance is the sum of the squared
    influences of the independent rows or subjects."""

    value: float
    influence: np.ndarray


def concordance(
    times: np.ndarray, events: np.ndarray, risk: np.ndarray, weights: np.ndarray | None = None
) -> Concordance:
    """NaN if no two rows can be ordered. A row that is censored at the time of an event has outlived it."""
    weights = np.ones(len(times)) if weights is None else weights
    failing = weights * (events > 0)
    place = 2 * np.unique(times, return_inverse=True)[1] + (events == 0)
    rank = np.unique(risk, return_inverse=True)[1]
    as_first = _later(place, rank, weights) * failing
    as_second = _later(place.max() - place, rank.max() - rank, failing) * weights
    if not (pairs := as_first[0].sum()):
        return Concordance(np.nan, np.zeros(len(times)))
    value = as_first[1].sum() / pairs
    involved, right = as_first + as_second
    return Concordance(float(value), (right - value * involved) / pairs)


def _later(place: np.ndarray, rank: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, the weight of the rows in later places, and of those among them that have a lower rank."""
    span = int(place.max()) + 1

    def within(sets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        keys = sets * span + place
        order = np.argsort(keys)
        running = np.r_[0, weights[order].cumsum()]
        return (
            running[keys[order].searchsorted((sets + 1) * span)]
            - running[keys[order].searchsorted(keys, "right")]
        )

    lower = within(rank, weights) / 2
    # A lower rank shares its leading bits with a row's own, and then has a 0 where that has a 1.
    for bit in range(int(rank.max()).bit_length()):
        high = rank >> bit & 1
        lower += high * within(rank >> bit + 1, weights * (1 - high))
    return np.array([within(0 * rank, weights), lower])
