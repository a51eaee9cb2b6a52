"""Interactions that are spread over the levels of a category, so that no single level shows them."""

from typing import NamedTuple

import numpy as np

from endopy.evidence.fit import Fit
from endopy.evidence.interactions.grid import Grid
from endopy.evidence.interactions.scan import TEST_VARIANCE
from endopy.evidence.sample import AMONG, CURVE, KNOWN, LINEAR, MIN_CELL, MOST_LEVELS, Atom

# The levels that a category needs to be split; tuned.
_FEWEST = 4


class Split(NamedTuple):
    """The levels in which `partner` has more effect than in the others, and the score statistic of that.

    `allowance` is the log Bayes factor less half the statistic: it pays for the choice among all splits. For `k`
    levels it is `-(k - 1) log 2 - log(partners tried) - log(1 + v I) / 2`, with `v` and `I` as in the scan.
    """

    levels: Atom
    partner: Atom
    chi2: float
    allowance: float


def can_split(grid: Grid, index: int) -> bool:
    feature = grid.sample.features[index]
    return not feature.ordered and _FEWEST <= feature.size <= MOST_LEVELS


def best_split(grid: Grid, fit: Fit, index: int, other: int) -> Split | None:
    """The best way to put a category's levels in two sets, by the effect of another feature in each."""
    partners = [Atom(other, CURVE, LINEAR)] * bool(fit.sample.features[other].n_curves) + grid.middle[other]
    splits = [split for partner in partners if (split := _split(fit, index, partner, len(partners)))]
    return max(splits, key=lambda split: round(split.chi2 / 2 + split.allowance, 6), default=None)


def _split(fit: Fit, index: int, partner: Atom, choices: int) -> Split | None:
    feature, values = fit.sample.features[index], fit.sample.atom(partner).astype(float)
    known = fit.sample.atom(Atom(partner.feature, KNOWN))

    def by_level(weights: np.ndarray) -> np.ndarray:
        return np.bincount(feature.codes, weights * known, feature.size + 1)

    values -= (by_level(fit.weights * values) / (by_level(fit.weights) + 1e-12))[feature.codes]
    scores, information = by_level(fit.residuals * values)[:-1], by_level(fit.weights * values**2)[:-1]
    usable = np.flatnonzero((by_level(np.ones(len(values)))[:-1] >= 2 * MIN_CELL) & (information > 1e-6))
    if len(usable) < _FEWEST:
        return None
    order = usable[np.argsort(-(scores[usable] / information[usable]).round(6), kind="stable")]
    score, weight = np.cumsum(scores[order]), np.cumsum(information[order])
    share = weight[:-1] / weight[-1]
    contrast = weight[:-1] * (1 - share) / fit.dispersion
    chi2 = ((score[:-1] - share * score[-1]) / fit.dispersion) ** 2 / contrast
    last = int(chi2.round(6).argmax())
    chosen = order[: last + 1] if order[: last + 1].min() == order.min() else order[last + 1 :]
    occam = np.log1p(fit.effect_variance * contrast[last] * (1 if partner.is_test else TEST_VARIANCE)) / 2
    allowance = -np.log(choices) - (len(usable) - 1) * np.log(2) - occam
    return Split(
        Atom(index, AMONG, sum(1 << level for level in chosen.tolist())), partner, chi2[last], allowance
    )
