"""How much of a feature's test goes to the view after other features, against the view alone.

Features that cause the target show more clearly after each other, and those that merely go with a cause then drop
out. Features that the target causes, as when a disease shifts taxa, each show best alone. The other features of the
study tell which it is.
"""

import numpy as np
from scipy.special import expit

from endopy.evidence.associations.null import Null, gram_of
from endopy.evidence.associations.products import Factors
from endopy.evidence.associations.selection import Term
from endopy.evidence.associations.shapes import LINE
from endopy.evidence.associations.tails import from_cauchy, strongest_first
from endopy.evidence.fit import solve

# All the constants here were tuned.
# Beside the features of the model, those vote that show alone at this false discovery rate, up to so many.
_VOTING_RATE, _MOST_VOTERS = 0.1, 20
# Two effects of the target correlate by the product of their correlations with it, and two causes not at all.
# A pair is neutral at this share of the product.
_NEUTRAL = 0.7
# A voter is a bystander if, given the target, it goes with the model's prediction beyond this deviate.
_BYSTANDER_Z = 1.0
# The most log odds that one vote adds, and the bounds on their sum. What is plain alone must always show.
_MOST_VOTE, _ODDS = 1.0, (-3.0, 1.8)
# A feature whose ranks go this closely with one of the model may be the cause in its place, and is tested alone
# with at least half its weight.
_STAND_IN = 0.45


def trust_after(
    base: Null, factors: Factors, terms: list[Term], alone: np.ndarray, n_features: int
) -> np.ndarray:
    """Each feature's share, from the votes that it has no part in. `terms` are the model's, each of one feature, and
    `alone` is the evidence against `base`."""
    modelled = {term.owners[0]: term.column for term in reversed(terms)}
    top = strongest_first(alone)[:_MOST_VOTERS]
    passed = np.flatnonzero(from_cauchy(alone[top]) * n_features <= _VOTING_RATE * np.arange(1, len(top) + 1))
    others = [i for i in top[: passed.max(initial=-1) + 1].tolist() if i not in modelled]
    odds = np.zeros(len(alone))
    if modelled:
        lines = factors.features.take(others).shapes(factors.shapes, [LINE])[:, 0]
        votes = _votes(base, np.vstack([*modelled.values(), lines]), len(modelled))
        odds += np.triu(votes).sum()
        odds[[*modelled, *others]] -= votes.sum(axis=1)
    for feature in modelled:
        close = factors.closeness(feature) >= _STAND_IN
        close[feature] = False
        odds[close] = np.minimum(odds[close], 0)
    return expit(odds.clip(*_ODDS))


def _votes(base: Null, columns: np.ndarray, n_modelled: int) -> np.ndarray:
    """The log odds for causes from each two of the columns, of which the first are the model's. A bystander votes
    for causes by itself, on the diagonal."""
    left, variances = base.residualize(columns), base.variances[0]
    varies = variances > 0
    gram, size = gram_of(left, variances), np.sum(base.residuals[varies] ** 2 / variances[varies])
    lengths = np.sqrt(gram.diagonal())
    correlations, with_target = gram / np.outer(lengths, lengths), left @ base.residuals / lengths / size**0.5
    model = slice(n_modelled)
    beta = solve(correlations[model, model], with_target[model])
    explained = beta @ with_target[model]
    excess = np.sign(with_target) * (correlations[:, model] @ beta - with_target * explained)
    spread = np.maximum((1 - with_target**2) * explained * (1 - explained) / size, 1e-12) ** 0.5
    bystander = (excess / spread).round(6) > _BYSTANDER_Z
    bystander[model] = False
    products = np.outer(with_target, with_target)
    votes = (size * products * (_NEUTRAL * products - correlations)).clip(-_MOST_VOTE, _MOST_VOTE)
    votes *= np.outer(~bystander, ~bystander)
    np.fill_diagonal(votes, _MOST_VOTE * bystander)
    return votes
