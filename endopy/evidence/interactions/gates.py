"""The odds that two weak effects are really one: a gate, which acts only where two tests both hold.

The test of a double difference grants both features their own effects, and so spends most of a gate's
signal on them. Here one gate competes with those effects as the simpler account of the same rows.
"""

import numpy as np
from scipy.special import logsumexp

from endopy.evidence.fit import Fit
from endopy.evidence.interactions.grid import Grid
from endopy.evidence.sample import MIN_CELL, members

_FEATURES = 16
# How many gates, and how many effects of single features at the least, are expected.
_GATES, _EFFECTS = 1.5, 1


def likeliest(grid: Grid, fit: Fit) -> list[int]:
    """The features with the clearest effects, in the model or out of it. A gate gives both its features one."""
    gains = np.zeros(len(grid.bins))
    for index, (bins, (size, tests, _)) in enumerate(zip(grid.bins, grid.sizes, strict=True)):
        sums = np.array([np.bincount(bins, values, size)[:size] for values in (fit.residuals, fit.weights)])
        score, weight = sums @ grid.basis[index, :size, 1 : tests + 1]
        gains[index] = np.max(score**2 / (weight * (1 - weight / sums[1].sum()) + 1e-9), initial=0)
    gains[[index for term in fit.terms for index in members(term)]] += 10 * fit.dispersion
    best = np.argsort(-(gains / fit.dispersion).round(6), kind="stable")[:_FEATURES]
    return sorted(index for index in best.tolist() if grid.tests[index])


def gate_odds(grid: Grid, fit: Fit, features: list[int]) -> np.ndarray:
    """The log odds of a gate, for each two of these features. `fit` has no term that joins them."""
    sample, w, total = fit.sample, fit.weights, fit.weights.sum()
    sizes = grid.sizes[features, 1]
    owner, starts = np.repeat(np.arange(len(features)), sizes), np.cumsum(sizes) - sizes
    tests = sample.matrix([(test,) for index in features for test in grid.tests[index]])
    effects = (
        np.array([[members(term) == [index] for term in fit.terms] for index in features]) * fit.beta @ fit.x
    )
    effects -= (effects @ w / total)[:, None]

    def factor(score: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """The log Bayes factor of a shift in rows of this total weight."""
        information = np.maximum(weight * (1 - weight / total), 0) / fit.dispersion + 1 / fit.effect_variance
        return ((score / fit.dispersion) ** 2 / information - np.log(fit.effect_variance * information)) / 2

    # Scores are those of a model without the two features' own effects.
    weight, alone = tests @ w, tests @ fit.residuals
    given = (tests * w) @ effects.T
    own, shared = given[np.arange(len(tests)), owner], (tests * (w * effects[owner])) @ tests.T
    score = (alone + own)[:, None] + given[:, owner]
    both = (tests * fit.residuals) @ tests.T + shared + shared.T
    overlap, count, single = (tests * w) @ tests.T, tests @ tests.T, tests.sum(axis=1)
    scores = _corners(both, score, 0.0)
    weights, counts = _corners(overlap, weight[:, None], total), _corners(count, single[:, None], len(w))
    share = -np.log(sizes)[owner]
    gate = np.where(counts.min(axis=0) >= MIN_CELL, logsumexp(factor(scores, weights), axis=0), -np.inf)

    others = len({term[0].feature for term in fit.terms if len(term) == 1}) - 2
    chance = np.log(min(1.0, max(others, _EFFECTS) / sample.n_features))
    steps = np.logaddexp.reduceat(factor(alone + own, weight) + share, starts)
    modelled = effects**2 @ w / fit.dispersion / 2 - np.log(10 * fit.effect_variance * total / fit.dispersion) / 2
    apart = np.logaddexp(0, chance + np.logaddexp(steps, modelled))[owner]
    # Correlated effects of opposite sign explain more together than apart.
    slope = (overlap - np.outer(weight, weight) / total) / (weight * (1 - weight / total) + 1e-9)[:, None]
    rest = weight * (1 - weight / total) - slope**2 * (weight * (1 - weight / total))[:, None]
    second = (
        (score.T - slope * score) ** 2 / (np.abs(rest) + fit.dispersion / fit.effect_variance) / fit.dispersion / 2
    )
    together = factor(score, weight[:, None]) + second + factor(0 * weight, weight) + 2 * chance
    cuts = share[:, None] + share
    odds = gate + cuts - np.maximum(apart[:, None] + apart, together + cuts)
    odds = np.logaddexp.reduceat(np.logaddexp.reduceat(odds, starts, axis=0), starts, axis=1)
    return odds + np.log(_GATES / 4 / max(3, sample.n_features * (sample.n_features - 1) / 2))


def _corners(both: np.ndarray, first: np.ndarray, whole: float) -> np.ndarray:
    """A sum over each of the four cells of two tests, from its part in both, in the first, and in all rows."""
    return np.array([both, first - both, first.T - both, whole - first - first.T + both])
