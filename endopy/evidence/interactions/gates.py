"""The odds that two weak effects are really one: a gate, which acts only where two tests both hold.

The test of a double difference grants both features their own effects, and so spends most of a gate's
signal on them. Here one gate competes with those effects as the simpler account of the same rows:

    odds = prior odds of a gate * mean Bayes factor of one cell / Bayes factor of the features' own effects
"""

from itertools import combinations

import numpy as np

from endopy.evidence.additive import backward_eliminate, forward_select, move_cuts
from endopy.evidence.fit import Fit, null_fit
from endopy.evidence.interactions.grid import Grid
from endopy.evidence.sample import MIN_CELL, members

# All the constants here were tuned. How many features are tried, and the gain that those in the model are granted.
_FEATURES, _IN_MODEL_GAIN = 16, 10
# How many gates, and how many effects of single features at the least, are expected.
_GATES, _EFFECTS = 1.5, 1
# The prior variance of a fitted curve, as a multiple of a step's.
_CURVE_VARIANCE = 10
# The tests of a model that `rebuild` makes gates of.
_REBUILT_TESTS = 10
# What a model's description costs, in deviance: each term, and each feature of each term.
_TERM_COST, _FEATURE_COST = 2, 7


def rebuild(fit: Fit) -> Fit:
    """Start afresh from the gates of the model's tests, and keep that model if it is the simpler account.

    Single effects enter first, so where one gate or another decides, they lead the search to crossed pairs.
    """
    tests = list(dict.fromkeys(atom.side(False) for term in fit.terms for atom in term if atom.is_test))
    sides = sorted(test.side(flip) for test in tests[:_REBUILT_TESTS] for flip in (False, True))
    gates = [(one, other) for one, other in combinations(sides, 2) if one.feature != other.feature]
    pool = list(dict.fromkeys([*(term for term in fit.terms if 0 < len(term) <= 2), *gates]))
    fresh = null_fit(fit.sample)
    for _ in fit.terms:
        if not (chosen := forward_select(fresh, [term for term in pool if term not in fresh.terms], 1)):
            break
        fresh = fresh.plus(chosen)
    return min(fit, backward_eliminate(move_cuts(fresh)), key=_description_length)


def _description_length(fit: Fit) -> float:
    charges = sum(_TERM_COST + _FEATURE_COST * len(members(term)) for term in fit.terms)
    return round(fit.deviance / fit.dispersion + charges, 6)


def likeliest(grid: Grid, fit: Fit) -> list[int]:
    """The features with the clearest effects, in the model or out of it. A gate gives both its features one."""
    gains = np.zeros(len(grid.bins))
    for index, (bins, (size, tests, _)) in enumerate(zip(grid.bins, grid.sizes, strict=True)):
        sums = np.array([np.bincount(bins, values, size)[:size] for values in (fit.residuals, fit.weights)])
        score, weight = sums @ grid.basis[index, :size, 1 : tests + 1]
        gains[index] = np.max(score**2 / (weight * (1 - weight / sums[1].sum()) + 1e-9), initial=0)
    gains[[index for term in fit.terms for index in members(term)]] += _IN_MODEL_GAIN * fit.dispersion
    best = np.argsort(-(gains / fit.dispersion).round(6), kind="stable")[:_FEATURES]
    return sorted(index for index in best.tolist() if grid.tests[index])


def gate_odds(grid: Grid, fit: Fit, features: list[int]) -> np.ndarray:
    """The log odds of a gate, for each two of these features. `fit` has no term that joins them."""
    sample, w, total = fit.sample, fit.weights, fit.weights.sum()
    sizes = grid.sizes[features, 1]
    owner, starts = np.repeat(np.arange(len(features)), sizes), np.cumsum(sizes) - sizes
    tests = sample.matrix([(test,) for index in features for test in grid.tests[index]])
    alone_terms = np.array([[members(term) == (index,) for term in fit.terms] for index in features])
    effects = fit.columns.combine(alone_terms * fit.beta)
    effects -= (effects @ w / total)[:, None]

    def factor(score: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """The log Bayes factor of a shift in rows of this total weight."""
        information = np.maximum(weight * (1 - weight / total), 0) / fit.dispersion + 1 / fit.effect_variance
        return ((score / fit.dispersion) ** 2 / information - np.log(fit.effect_variance * information)) / 2

    # Scores are those of a model without the two features' own effects.
    weight, alone = tests @ w, tests @ fit.residuals
    rooted, single = tests * np.sqrt(w), tests.astype(np.float32)
    given = tests @ (effects * w).T
    own = given[np.arange(len(tests)), owner]
    score = (alone + own)[:, None] + given[:, owner]
    half = (tests * (fit.residuals / 2 + effects * w)[owner]) @ tests.T
    both, overlap, count = half + half.T, rooted @ rooted.T, single @ single.T
    scores = _corners(both, score, 0.0)
    weights, counts = (
        _corners(overlap, weight[:, None], total),
        _corners(count, count.diagonal()[:, None], len(w)),
    )
    share = -np.log(sizes)[owner]
    # Each two tests come twice, so the second and third cells mirror each other.
    both, only, neither = factor(scores, weights)
    top = np.maximum(np.maximum(both, neither), np.maximum(only, only.T))
    gate = top + np.log(sum(np.exp(cell - top) for cell in (both, only, only.T, neither)))
    fewest = counts.min(axis=0)
    gate[np.minimum(fewest, fewest.T) < MIN_CELL] = -np.inf

    others = len({term[0].feature for term in fit.terms if len(term) == 1}) - 2
    chance = np.log(min(1.0, max(others, _EFFECTS) / sample.n_features))
    steps = np.logaddexp.reduceat(factor(alone + own, weight) + share, starts)
    modelled = (
        effects**2 @ w / fit.dispersion / 2
        - np.log(_CURVE_VARIANCE * fit.effect_variance * total / fit.dispersion) / 2
    )
    apart = np.logaddexp(0, chance + np.logaddexp(steps, modelled))[owner]
    # Correlated effects of opposite sign explain more together than apart.
    slope = (overlap - np.outer(weight, weight) / total) / (weight * (1 - weight / total) + 1e-9)[:, None]
    rest = weight * (1 - weight / total) - slope**2 * (weight * (1 - weight / total))[:, None]
    second = (
        (score.T - slope * score) ** 2
        / (np.abs(rest) + fit.dispersion / fit.effect_variance)
        / fit.dispersion
        / 2
    )
    together = factor(score, weight[:, None]) + second + factor(0 * weight, weight) + 2 * chance
    cuts = share[:, None] + share
    odds = gate + cuts - np.maximum(apart[:, None] + apart, together + cuts)
    odds = np.logaddexp.reduceat(np.logaddexp.reduceat(odds, starts, axis=0), starts, axis=1)
    return odds + np.log(_GATES / 4 / max(3, sample.n_features * (sample.n_features - 1) / 2))


def _corners(both: np.ndarray, first: np.ndarray, whole: float) -> np.ndarray:
    """A sum over the rows that pass both of two tests, the first only, and neither."""
    return np.array([both, first - both, whole - first - first.T + both])
