"""From p-values to q-values: the procedure of Benjamini and Hochberg, with a margin."""

import numpy as np

# Plain BH lets through `fdr` on average, and so more than that in half of all batches of studies. Its thresholds
# `fdr k / m` become `_MARGIN fdr (k - _FIRST) / m`; tuned.
_MARGIN, _FIRST = 0.5, 0.4
# Many sure features must not carry a doubtful one: each needs a p-value of this share of `fdr`; tuned.
_OWN = 0.3


def q_values(p: np.ndarray, testable: np.ndarray) -> np.ndarray:
    """The least rate at which each feature is supported. Only those that are `testable` are charged for.

    The margin shrinks as the share of supported features grows, since fewer can then be false, but no q-value is
    below that of plain BH.
    """
    q, tested = np.ones(len(p)), np.flatnonzero(testable)
    order, m = tested[np.argsort(p[tested], kind="stable")], len(tested)
    rank = np.arange(1, m + 1)
    charge = np.maximum((m - rank + 1) / (_MARGIN * (rank - _FIRST)), m / rank).clip(min=1 / _OWN)
    q[order] = np.minimum(np.minimum.accumulate((p[order] * charge)[::-1])[::-1], 1)
    return q


def threshold_of_first(n_features: int, fdr: float) -> float:
    """The p-value at which a feature is supported if no other is."""
    return fdr * min(_MARGIN * (1 - _FIRST) / n_features, _OWN)
