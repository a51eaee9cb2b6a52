"""How much each pair of a model explains, and which three features act only together.

    size = (deviance where the pair adds up - deviance with its terms - terms * noise) / deviance of the intercept

For numbers this is a share of the variance. Where pairs overlap, as hour by working day and hour by weekday do, the
larger one gets what they share.
"""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import chdtri

from endopy.evidence.fit import Fit, fit_terms
from endopy.evidence.inference import added_term_test
from endopy.evidence.interactions.judge import Pair, drop_pair, joint_terms
from endopy.evidence.sample import Term, members, pairs_of

Triple = tuple[int, int, int]

# The evidence that the product of three needs beyond all its pairs, which must be supported too; tuned.
_TRIPLE_CHI2 = chdtri(1, 0.001)
# The least share of each pair's gain that the product must hold, if the pair has other terms too. A gate of
# three halves gives it one half, and `a b (1 + c)` for a 0/1 column `c`, where the pair also acts alone, one tenth.
_TRIPLE_SHARE = 0.4


def total_deviance(fit: Fit) -> float:
    return fit_terms(replace(fit.sample, offset=0.0), [()]).deviance


def sizes(fit: Fit, gains: dict[Pair, float], case_weights: np.ndarray | None) -> dict[Pair, float]:
    """The size of each pair in the model, with noisy rows at their full weight.

    It is the larger of its gain in the whole model, and its gain once the smaller pairs have been dropped.
    """
    if fit.sample.precision is not None or case_weights is not fit.sample.case_weights:
        fit = fit.to(replace(fit.sample, precision=None, case_weights=case_weights))
        gains = {pair: drop_pair(fit, pair).gain for pair in gains}
    total, found = total_deviance(fit), dict(gains)
    uses = Counter(index for pair in gains for index in pair)
    overlapping = [pair for pair in gains if uses[pair[0]] + uses[pair[1]] > 2]
    for pair in sorted(overlapping, key=lambda pair: round(gains[pair] / total, 8)):
        fit, gain = drop_pair(fit, pair)
        found[pair] = max(gain, gains[pair])
    return {pair: gain / total for pair, gain in found.items()}


def triples(fit: Fit, gains: dict[Pair, float], supported: set[Pair]) -> list[Triple]:
    """The sets of three features whose pairs interact only through their product, the largest first."""
    found = {}
    for triple in sorted(
        {(a, b, c) for term in fit.terms if len(own := members(term)) == 3 for a, b, c in [own]}
    ):
        products = [term for term in fit.terms if members(term) == triple]
        pairs = sorted(pairs_of(products))
        if not supported.issuperset(pairs):
            continue
        alone = all(joint_terms(fit, pair) == products for pair in pairs)
        full = fit.plus([lower for term in products for lower in _lower_order(fit, term)])
        null = full.swap(products, [])
        gain = null.deviance - full.deviance - len(products) * full.dispersion
        if not alone and gain < _TRIPLE_SHARE * max(gains[pair] for pair in pairs):
            continue
        if max(added_term_test(null, null.plus([term])).chi2 for term in products) >= _TRIPLE_CHI2:
            found[triple] = round(gain / fit.dispersion, 6)
    return sorted(found, key=lambda triple: -found[triple])


def _lower_order(fit: Fit, term: Term) -> list[Term]:
    """The products of one or two of a term's three features."""
    return [margin for pair in combinations(members(term), 2) for margin in fit.sample.margins(term, *pair)]
