"""Features that act within a pair: tests of a shape of one times a shape of another.

Both factors are centred on the covariates, or one is and the other picks rows. So a product has no effect
if a feature has none, whatever its partner does.
"""

from typing import NamedTuple

import numpy as np

from endopy.evidence.associations.null import Null
from endopy.evidence.associations.shapes import BOWL, LINE, Ranked, Shapes
from endopy.evidence.associations.tails import p_values, to_cauchy

# The features whose best product gets an exact test; tuned.
_EXACT = 24
# Products of unlike shapes share this much of the search among all pairs, if it has at most so many cells; tuned.
_UNLIKE_SHARE, _UNLIKE_CELLS = 0.3, 1e8
# The most features among which triples are searched, and the most cells of that search.
_MOST_IN_TRIPLES, _TRIPLE_CELLS = 30, 5e8


class Context(NamedTuple):
    """A feature that is known to matter, and the step that suits it best."""

    feature: int
    step: int


class Products(NamedTuple):
    """For each feature: the evidence of its best product, charged for all that were tried; that product's normal
    deviate; and its partner, with the partner's step. `columns` holds the products that were tested exactly."""

    evidence: np.ndarray
    z: np.ndarray
    partner: np.ndarray
    step: np.ndarray
    columns: dict[int, np.ndarray]

    def joined(self, other: "Products", share: float) -> "Products":
        """The evidence of both searches, with this `share` for the other, and the better product of each feature."""
        own, theirs = (1 - share) * self.evidence, share * other.evidence
        best = (np.where(theirs > own, *pair) for pair in zip(other[1:-1], self[1:-1], strict=True))
        return Products(own + theirs, *best, columns={})  # type: ignore[misc]

    @classmethod
    def none(cls, size: int) -> "Products":
        return cls(np.zeros(size), np.zeros(size), np.full(size, -1), np.zeros(size, int), {})


class Factors:
    """The shapes of all features that enter products, by shape, feature and row."""

    def __init__(self, null: Null, features: Ranked, shapes: Shapes) -> None:
        self.features, self.shapes, self.setting = features, shapes, null.setting
        self.which = [LINE, shapes.step(0.5), BOWL, shapes.step(0.25), shapes.step(0.75)]
        self.rough = np.empty((len(self.which), *features.ranks.shape), np.float32)
        for part in self.setting.blocks(len(features), len(self.which)):
            own = self.setting.centre(features.take(part).shapes(shapes, self.which))
            self.rough[:, part] = np.where(np.abs(own) > 1e-9, own, 0).swapaxes(0, 1)

    def exact(self, feature: int, shape: int) -> np.ndarray:
        return self.setting.centre(self.features.take([feature]).shapes(self.shapes, [shape])[0, 0])

    def of_context(self, context: Context) -> np.ndarray:
        """Either side of its step, their difference, and its line."""
        step, line = self.features.take([context.feature]).shapes(self.shapes, [context.step, LINE])[0]
        return np.array([step, 1 - step, self.setting.centre(step), self.setting.centre(line)])


def with_contexts(null: Null, factors: Factors, which: np.ndarray, contexts: list[Context]) -> Products:
    """The products of the features in `which` with these contexts."""
    found = Products.none(len(factors.features))
    if not contexts or not len(which):
        return found
    others = np.concatenate([factors.of_context(context) for context in contexts])
    rough = others.astype(np.float32)
    chi2 = np.stack([_rough_chi2(null, own[which], rough) for own in factors.rough], axis=1)
    best = chi2.reshape(len(which), -1).argmax(axis=1)
    top = np.argsort(-chi2.max(axis=(1, 2)), kind="stable")[:_EXACT]
    for i in top.tolist():
        shape, other = divmod(int(best[i]), len(others))
        found.columns[int(which[i])] = factors.exact(which[i], factors.which[shape]) * others[other]
        found.partner[which[i]], found.step[which[i]] = contexts[other * len(contexts) // len(others)]
    return _tested(null, found, np.full(len(top), 1 / chi2[0].size))


def among_all(null: Null, factors: Factors, n_features: int) -> Products:
    """The products of each two features. Each is charged for `n_features - 1` partners."""
    size = len(factors.features)
    found = Products.none(size)
    if size < 2:
        return found
    shares = {(0, 0): 0.5, (1, 1): 0.5}
    if size * factors.rough[0].size <= _UNLIKE_CELLS:
        unlike = [(a, b) for a in range(3) for b in range(3) if (a, b) not in shares]
        shares = dict.fromkeys(shares, (1 - _UNLIKE_SHARE) / 2) | dict.fromkeys(
            unlike, _UNLIKE_SHARE / len(unlike)
        )
    kinds, gains, partners = list(shares), [], []
    tables: dict[tuple[int, int], np.ndarray] = {}
    for a, b in kinds:
        chi2 = tables[b, a].T if (b, a) in tables else _rough_chi2(null, factors.rough[a], factors.rough[b])
        np.fill_diagonal(chi2, -1)
        tables[a, b] = chi2
        gains.append(chi2.max(axis=1) + 2 * np.log(shares[a, b]))
        partners.append(chi2.argmax(axis=1))
    best = np.argmax(gains, axis=0)
    top = np.argsort(-np.max(gains, axis=0), kind="stable")[:_EXACT].tolist()
    for i in top:
        (a, b), other = kinds[best[i]], partners[best[i]][i]
        found.columns[i] = factors.exact(i, factors.which[a]) * factors.exact(other, factors.which[b])
        found.partner[i], found.step[i] = other, factors.which[1]
    return _tested(null, found, np.array([shares[kinds[best[i]]] for i in top]) / (n_features - 1))


def among_triples(null: Null, factors: Factors, promise: np.ndarray, n_features: int) -> Products:
    """The products of the median steps of each three features, for those that act only together, as in a parity.

    Only the features with most `promise` are searched, but each is charged for all pairs of the others.
    """
    found, steps = Products.none(len(promise)), factors.rough[1]
    most = min(_MOST_IN_TRIPLES, int((_TRIPLE_CELLS / steps.shape[1]) ** (1 / 3)))
    which = np.sort(np.argsort(-np.arcsinh(promise).round(6), kind="stable")[:most])
    if len(which) < 3:
        return found
    steps, size = steps[which], len(which)
    chi2 = np.zeros((size,) * 3, np.float32)
    for i in range(1, size - 1):
        chi2[:i, i, i + 1 :] = _rough_chi2(null, steps[:i], steps[i + 1 :] * steps[i])
    chi2 = np.maximum(np.maximum(chi2, chi2.transpose(1, 0, 2)), chi2.transpose(2, 0, 1))
    top = np.argsort(-chi2.max(axis=(1, 2)), kind="stable")[: _EXACT // 4].tolist()
    for i in top:
        three = which[[i, *divmod(int(chi2[i].argmax()), size)]].tolist()
        found.columns[three[0]] = np.prod([factors.exact(one, factors.which[1]) for one in three], axis=0)
        found.partner[three[0]], found.step[three[0]] = three[1], factors.which[1]
    return _tested(null, found, np.full(len(top), 2 / ((n_features - 1) * (n_features - 2))))


def _rough_chi2(null: Null, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A score statistic for each two columns, good enough to choose among them. Its variance is halfway between
    the pooled one and the sandwich, so that no single row can lead."""
    residuals = null.row_residuals.astype(np.float32)
    squares = residuals**2 + np.mean(residuals**2)
    scores = first @ (second * residuals).T
    return (2 * scores**2 / ((first * first) @ (second * second * squares).T + 1e-12)).round(2)


def _tested(null: Null, found: Products, shares: np.ndarray) -> Products:
    which = list(found.columns)
    found.z[which] = null.test(np.array(list(found.columns.values())), strict=True).z
    found.evidence[which] = shares * np.maximum(to_cauchy(p_values(found.z[which])), 0)
    return found
