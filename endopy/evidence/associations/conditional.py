"""The views of a feature that take the others into account: after those that were found, and within a pair."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from endopy.evidence.associations.levels import level_test
from endopy.evidence.associations.null import Null
from endopy.evidence.associations.products import (
    Context,
    Factors,
    Products,
    among_all,
    among_triples,
    with_contexts,
)
from endopy.evidence.associations.shapes import Ranked, Shapes
from endopy.evidence.associations.single import examine, many_levels
from endopy.evidence.associations.tails import from_cauchy

# Rounds of forward selection; the features, and shapes of each, that a round considers; and the contexts; tuned.
_ROUNDS, _FEATURES_A_ROUND, _SHAPES_A_FEATURE, _MOST_CONTEXTS = 3, 20, 4, 8
# A term enters at about this false discovery rate; tuned.
_ENTRY = 0.15
# The units that each term needs, and the most terms; tuned.
_UNITS_A_TERM, _MOST_TERMS = 10, 40
# Below this p-value times the number of features, a feature is sure, and further views of it are spared.
_SURE = 1e-4
# The share of a feature's evidence for entry that is given to its products; tuned.
_PRODUCT_SHARE = 0.2
# The share of the search among all features that goes to triples; tuned.
_TRIPLE_SHARE = 0.2


class Term(NamedTuple):
    """A column of the model of found features, and the features that it is made of, the entering one first."""

    owners: tuple[int, ...]
    column: np.ndarray


class Conditional(NamedTuple):
    """For each feature: its evidence `after` the others that were found, its products with them (`gated`), and
    its products with any feature (`paired`). Where nothing else was found, the first two are NaN."""

    after: np.ndarray
    gated: Products
    paired: Products
    terms: list[Term]


def columns_without(base: Null, terms: list[Term], feature: int | None = None) -> np.ndarray:
    """The covariates' basis, and the terms that do not involve this feature."""
    return np.vstack([base.columns, *(term.column for term in terms if feature not in term.owners)])


def search(
    base: Null, features: Ranked, shapes: Shapes, alone: np.ndarray, z: np.ndarray, n_features: int
) -> Conditional:
    """Grow a model of the features that matter, and test each feature against the model without it.

    `alone` and `z` are the evidence and the shapes' deviates against `base`, the model of the covariates. A feature
    without any effect is independent of the model that it is tested against, so choosing that model costs nothing.
    """
    size, factors = len(features), Factors(base, features, shapes)
    null, after, gated, z = base, alone.copy(), Products.none(size), z.copy()
    sure = from_cauchy(alone) * n_features < _SURE
    terms: list[Term] = []
    contexts: dict[int, Context] = {}
    for _ in range(_ROUNDS):
        new = _select(null, factors, after, z, gated, terms, n_features)
        if not new:
            break
        sure |= from_cauchy(np.maximum(after, _PRODUCT_SHARE * gated.evidence)) * n_features < _SURE
        for feature in [term.owners[0] for term in new if len(term.owners) == 1 or sure[term.owners[0]]]:
            steps = np.arange(shapes.size)[shapes.step_shapes if features.ordered[feature] else slice(None)]
            contexts.setdefault(
                feature, Context(feature, int(steps[np.abs(z[feature, steps]).round(6).argmax()]))
            )
        terms += new
        null = Null(base.setting, columns_without(base, terms))
        after, (z, *_) = examine(null, features, shapes)
        gated = with_contexts(null, factors, np.arange(size), list(contexts.values())[:_MOST_CONTEXTS])
    if not terms:
        after[:] = gated.evidence[:] = np.nan
    for feature in sorted({owner for term in terms for owner in term.owners}):
        others = [context for context in contexts.values() if context.feature != feature][:_MOST_CONTEXTS]
        after[feature] = gated.evidence[feature] = np.nan
        if from_cauchy(alone[feature]) * n_features >= _SURE and others:
            own = Null(base.setting, columns_without(base, terms, feature))
            after[feature] = examine(own, features.take([feature]), shapes).evidence[0]
            products = with_contexts(own, factors, np.array([feature]), others)
            for whole, part in zip(gated[:-1], products[:-1], strict=True):
                whole[feature] = part[feature]
    mains = [term for term in terms if len(term.owners) == 1]
    additive = null if len(mains) == len(terms) else Null(base.setting, columns_without(base, mains))
    triples = among_triples(additive, factors, alone, n_features)
    return Conditional(
        after, gated, among_all(additive, factors, n_features).joined(triples, _TRIPLE_SHARE), terms
    )


def _select(
    null: Null,
    factors: Factors,
    after: np.ndarray,
    z: np.ndarray,
    gated: Products,
    terms: list[Term],
    n_features: int,
) -> list[Term]:
    """Forward selection among the best shapes and products. Each loses the share of its statistic that those
    chosen before it explain, and must keep enough to pass the bar of Benjamini and Hochberg."""
    found = {term.owners[0] for term in terms}
    level = _ENTRY * (len(found) + _FEATURES_A_ROUND) / n_features
    pool, chi2, shares = _candidates(null, factors, after, z, gated, min(level, _ENTRY))
    room = min(_MOST_TERMS, int(null.df) // _UNITS_A_TERM) - len(terms)
    if not pool or room <= 0:
        return []
    left = null.residualize(np.array([term.column for term in pool]))
    scores, information = left @ null.residuals, (left * left) @ null.weights + 1e-12
    scale, whole = chi2 * information / np.maximum(scores**2, 1e-12), information.copy()
    chosen: list[Term] = []
    factor = np.empty((0, len(pool)))
    while len(chosen) < room:
        bar = ndtri(min(_ENTRY * (len(found) + 1) / n_features, _ENTRY) * shares / 2) ** 2
        gains = np.where(information > 1e-3 * whole, scale * scores**2 / np.maximum(information, 1e-12), 0)
        net = (gains - bar).round(6)
        best = int(net.argmax())
        if net[best] <= 0:
            break
        column = (left @ (left[best] * null.weights) - factor[:, best] @ factor) / np.sqrt(information[best])
        scores = scores - column * scores[best] / np.sqrt(information[best])
        information, factor = information - column**2, np.vstack([factor, column])
        chosen.append(pool[best])
        found.add(pool[best].owners[0])
    return chosen


def _candidates(
    null: Null, factors: Factors, after: np.ndarray, z: np.ndarray, gated: Products, level: float
) -> tuple[list[Term], np.ndarray, np.ndarray]:
    """The terms of the features with a p-value below `level`, with their statistics and their shares of a test."""
    features, shapes = factors.features, factors.shapes
    p = from_cauchy(np.maximum(after, _PRODUCT_SHARE * gated.evidence))
    pool, tests = [], []
    for i in np.argsort(np.log(p).round(6), kind="stable")[:_FEATURES_A_ROUND].tolist():
        if p[i] > level:
            break
        one = features.take([i])
        best = np.argsort(-(z[i] ** 2 + 2 * np.log(shapes.weights)).round(6), kind="stable")[
            :_SHAPES_A_FEATURE
        ]
        pool += [Term((i,), _standardized(column)) for column in one.shapes(shapes, best)[0]]
        tests += [(z[i, shape] ** 2, shapes.weights[shape] / shapes.weights.max()) for shape in best]
        if many_levels(one)[0]:
            levels = level_test(null, one.ranks[0])
            pool.append(Term((i,), levels.column))
            tests.append((ndtri(levels.p / 2) ** 2, 1.0))
        if gated.evidence[i] > 1 and gated.partner[i] != i:
            pool.append(Term((i, int(gated.partner[i])), _standardized(gated.columns[i])))
            charged = from_cauchy(gated.evidence[i])
            tests.append((ndtri(charged / 2) ** 2, _PRODUCT_SHARE))
    chi2, shares = np.array(tests).reshape(-1, 2).T
    return pool, chi2, shares


def _standardized(column: np.ndarray) -> np.ndarray:
    return (column - column.mean()) / (column.std() or 1)
