"""From p-values to q-values: the weighted procedure of Benjamini and Hochberg, with a margin."""

import numpy as np

# Over many studies, plain BH lets through more than `fdr` of all findings, since those with few findings add more
# than their share. Its thresholds `fdr k / m` become `_MARGIN fdr (k - 1) / m`, and the first `_FIRST fdr / m`; tuned.
_MARGIN, _FIRST = 0.72, 0.3
# A long list is mostly features that go with each other, so its thresholds rise as `_LONG k + _HEAD`; tuned.
_LONG, _HEAD = 0.45, 1.5
# Many sure features must not carry a doubtful one: each needs a p-value of this share of `fdr`; tuned.
_OWN = 0.3
# A feature with this many informative rows has half the weight of one with many; and the least weight. Tuned.
_HALF_WEIGHT_ROWS, _LEAST_WEIGHT = 20, 0.08
# Weight is handed back until it costs the others one feature and this share, so a few rare features lose none; tuned.
_HANDED_BACK = 0.1


def feature_weights(varied: np.ndarray, rows: float) -> np.ndarray:
    """Each feature's weight, up to 1, from the share of its rows that are `varied` and the study's effective `rows`.

    A rare taxon seldom reaches a small p-value, with or without an effect. It is held to a stricter one, and in
    return the others are charged less for it. The variance of its ranks is about `1 - (1 - varied)^3` of the most.
    """
    informative = rows * (1 - (1 - varied) ** 3) / 3
    weights = informative**2 / (informative**2 + _HALF_WEIGHT_ROWS**2)
    weights /= weights.max()
    lost = np.sum(1 - weights)
    return weights + (1 - weights) * np.clip(
        (1 + _HANDED_BACK * weights.sum()) / (lost or 1), _LEAST_WEIGHT, 1
    )


def q_values(p: np.ndarray, weights: np.ndarray, novelty: np.ndarray) -> np.ndarray:
    """The least rate at which each feature is supported. A p-value is below `t` by chance in `weights * t` of the
    studies, and a feature without weight is not tested.

    Findings are counted by their `novelty`, so that near copies cannot carry each other past the threshold. The
    margin shrinks as the share of supported features grows, since fewer can then be false, but no q-value is below
    that of weighted BH.
    """
    q, tested = np.ones(len(p)), np.flatnonzero(weights)
    order = tested[np.argsort(p[tested], kind="stable")]
    rank, rest = np.arange(1, len(order) + 1), np.cumsum(weights[order[::-1]])[::-1]
    count = np.cumsum(novelty[order])
    allowed = np.minimum(_MARGIN * (count - 1), _LONG * count + _HEAD).clip(min=_FIRST)
    charge = np.maximum(rest / allowed, weights.sum() / rank).clip(min=1 / _OWN)
    q[order] = np.minimum(np.minimum.accumulate((p[order] * charge)[::-1])[::-1], 1)
    return q


def threshold_of_first(weights: np.ndarray, fdr: float) -> float:
    """The p-value at which a feature is supported if no other is."""
    return fdr * min(_FIRST / float(weights.sum()), _OWN)
