"""Whether the columns predict the target at all. A model that was fitted to noise has rules too, and none is true."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import chi2, rankdata

from endopy.data.table import Table
from endopy.method.teacher import coarse_tests

LEVEL = 0.01
"""Of each of the three tests."""

_PERMUTATIONS = 299
_TESTS_A_COLUMN = 60  # About as many as differ in more than a few rows, with both sides of a cut counted.
_MOST_CLASSES = 10


def has_signal(
    table: Table,
    columns: np.ndarray,
    y: np.ndarray,
    classes: bool,
    holds: np.ndarray,
    lengths: Sequence[int],
    rng: np.random.Generator,
) -> bool:
    """Whether one of the rules, the best column, or all columns together go with `y` beyond chance.

    The rules, which `holds` has by rows, were drawn from a model that has seen `y`, so each is charged for all
    rules of its length. The columns are tested by permutation.
    """
    if classes:
        scores = (y[:, None] == np.argsort(-np.bincount(y))[:_MOST_CLASSES]).astype(float)
        scores = scores[:, scores.any(axis=0)]
    else:
        scores = rankdata(y)[:, None]
    scores = (scores - scores.mean(axis=0)) / scores.std(axis=0)
    for rows, length in zip(holds, lengths, strict=True):
        p_value = _likelihood_ratio_p(rows, y) if classes else _rank_p(rows, scores[:, 0])
        if p_value * float(_TESTS_A_COLUMN * len(columns)) ** length < LEVEL:
            return True
    orders = np.array([np.arange(len(y)), *(rng.permutation(len(y)) for _ in range(_PERMUTATIONS))])
    shuffled = scores.astype(np.float32)[orders.T].reshape(len(y), -1)
    best, together = np.zeros((2, len(orders)))
    for _, tests in coarse_tests(table, columns, len(y)):
        statistics = ((tests @ shuffled) ** 2).reshape(len(tests), len(orders), scores.shape[1]).sum(axis=2)
        best = np.maximum(best, statistics.max(axis=0, initial=0))
        together = together + statistics.sum(axis=0)
    return any(np.mean(statistic >= statistic[0]) <= LEVEL for statistic in (best, together))


def _rank_p(rows: np.ndarray, ranks: np.ndarray) -> float:
    return chi2.sf(ranks[rows].sum() ** 2 / max(rows.sum() * (1 - rows.mean()), 1), 1)


def _likelihood_ratio_p(rows: np.ndarray, y: np.ndarray) -> float:
    counts = np.array([np.bincount(y[side], minlength=y.max() + 1) for side in (rows, ~rows)])
    expected, seen = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(y), counts > 0
    deviance = 2 * counts[seen] @ np.log(counts[seen] / expected[seen])
    return chi2.sf(deviance, seen.any(axis=0).sum() - 1)
