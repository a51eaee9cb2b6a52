"""Forward selection of the terms that other features are tested after."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from endopy._utils.threads import each, spans
from endopy.evidence.associations.levels import level_test
from endopy.evidence.associations.null import Null
from endopy.evidence.associations.products import Factors, Products, evidence_of
from endopy.evidence.associations.single import many_levels
from endopy.evidence.associations.tails import from_cauchy, strongest_first

# The features, and the shapes of each, that one round considers; tuned.
_FEATURES_A_ROUND, _SHAPES_A_FEATURE = 16, 3
# A term enters at about this false discovery rate; tuned.
_ENTRY = 0.08
# The units that each term needs, and the most terms; tuned.
_UNITS_A_TERM, _MOST_TERMS = 10, 40
# The share of a feature's evidence for entry that is given to its products; tuned.
_PRODUCT_SHARE = 0.2
# The terms that a thread weighs at a time.
_TERMS_A_PIECE = 16


class Term(NamedTuple):
    """A column of the model of found features, and the features that it is made of, the entering one first."""

    owners: tuple[int, ...]
    column: np.ndarray


def promise_of(evidence: np.ndarray, products: Products) -> np.ndarray:
    """Each feature's evidence for entry."""
    return np.maximum(evidence, _PRODUCT_SHARE * evidence_of(products, len(evidence)))


def select(
    null: Null,
    factors: Factors,
    evidence: np.ndarray,
    z: np.ndarray,
    products: Products,
    terms: list[Term],
    n_features: int,
) -> list[Term]:
    """New terms, from the features' `evidence`, shapes' deviates and products against the model of `terms`.

    Each loses the share of its statistic that those chosen before it explain, and must keep enough to pass the
    bar of Benjamini and Hochberg.
    """
    found = {term.owners[0] for term in terms}
    level = _ENTRY * min(1, (len(found) + _FEATURES_A_ROUND) / n_features)
    pool, chi2, shares = _candidates(null, factors, promise_of(evidence, products), z, products, level)
    room = min(_MOST_TERMS, int(null.df) // _UNITS_A_TERM) - len(terms)
    if not pool or room <= 0:
        return []
    left, (scores, information) = np.empty((len(pool), len(null.weights))), np.empty((2, len(pool)))

    def weigh(span: slice) -> None:
        left[span] = own = null.residualize(np.array([term.column for term in pool[span]]))
        scores[span], information[span] = own.dot(null.residuals), (own * own).dot(null.weights) + 1e-12

    each(weigh, spans(len(pool), _TERMS_A_PIECE), len(null.weights))
    scale, whole = chi2 * information / np.maximum(scores**2, 1e-12), information.copy()
    chosen: list[Term] = []
    factor = np.empty((0, len(pool)))
    while len(chosen) < room:
        bar = ndtri(_ENTRY * min((len(found) + 1) / n_features, 1) * shares / 2) ** 2
        gains = np.where(information > 1e-3 * whole, scale * scores**2 / np.maximum(information, 1e-12), 0)
        net = (gains - bar).round(6)
        best = int(net.argmax())
        if net[best] <= 0:
            break
        column = (left @ (left[best] * null.weights) - factor[:, best] @ factor) / np.sqrt(information[best])
        scores = scores - column * scores[best] / np.sqrt(information[best])
        information, factor = information - column**2, np.vstack([factor, column])
        owners, values = pool[best]
        chosen.append(Term(owners, (values - values.mean()) / values.std()))
        found.add(owners[0])
    return chosen


def _candidates(
    null: Null, factors: Factors, promise: np.ndarray, z: np.ndarray, products: Products, level: float
) -> tuple[list[Term], np.ndarray, np.ndarray]:
    """The terms of the features with a p-value below `level`, with their statistics and their shares of a test."""
    features, shapes = factors.features, factors.shapes
    shares, by_levels, top = (
        shapes.weights / shapes.weights.max(),
        many_levels(features),
        strongest_first(promise),
    )
    pool, tests = [], []
    for i in top[from_cauchy(promise[top]) <= level][:_FEATURES_A_ROUND].tolist():
        best = np.argsort(-(z[i] ** 2 + 2 * np.log(shares)).round(6), kind="stable")[:_SHAPES_A_FEATURE]
        pool += [Term((i,), column) for column in features.take(slice(i, i + 1)).shapes(shapes, best)[0]]
        tests += [(z[i, shape] ** 2, shares[shape]) for shape in best]
        if by_levels[i]:
            levels = level_test(null, features.ranks[i])
            pool.append(Term((i,), levels.column))
            tests.append((ndtri(levels.p / 2) ** 2, 1.0))
        if i in products and products[i].evidence > 1:
            evidence, partners, column = products[i]
            pool.append(Term((i, partners[0][0]), column.astype(float)))
            tests.append((ndtri(from_cauchy(evidence) / 2) ** 2, _PRODUCT_SHARE))
    return pool, *np.array(tests).reshape(-1, 2).T  # type: ignore[return-value]
