"""Features that act within a pair: tests of a shape of one times a shape of another.

Both factors are centred on the covariates, or one is and the other picks rows. So a product has no effect
if a feature has none, whatever its partner does.

That fails where a factor happens not to vary, as a rare taxon that is absent from all the rows picked: the product is
then the other factors' own effect. Each factor has a mean square of 1, and so would a product of unrelated ones.
One that has less is tested with the variance that it should have had.
"""

import itertools
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from endopy._utils.threads import each, pieces, spans
from endopy.evidence.associations.null import Null
from endopy.evidence.associations.setting import Setting
from endopy.evidence.associations.shapes import BOWL, LINE, Ranked, Shapes
from endopy.evidence.associations.tails import p_values, strongest_first, to_cauchy

# The features whose best product gets an exact test; tuned.
_EXACT = 24
# Products of unlike shapes share this much of the search among all pairs, if it has at most so many cells; tuned.
_UNLIKE_SHARE, _UNLIKE_CELLS = 0.3, 2e7
# The shares of the search among all features that go to triples, and to pairs within a context; tuned.
_TRIPLE_SHARE, _WITHIN_SHARE = 0.15, 0.35
# The most features in either of those searches, and its most cells.
_MOST_SEARCHED, _MOST_CELLS = 32, 2e8
# The mean square of a product below which its variance is raised, in its exact and its rough test; tuned.
_LEAST_SQUARE, _LEAST_ROUGH_SQUARE = 0.75, 0.3
# A factor with a smaller root mean square is rounding error.
_FLAT = 1e-7
# The columns and rows whose products a thread sums at a time.
_COLUMNS_A_PIECE, _ROWS_A_PIECE = 512, 8192
# The positions of two shapes among the `Factors`.
_LINE, _MEDIAN = 0, 1
_MONOTONE = [_LINE, _MEDIAN, 3, 4]


class Context(NamedTuple):
    """A feature's step. `columns` holds either side of it, their difference, and the feature's line."""

    feature: int
    step: int
    columns: np.ndarray


class Product(NamedTuple):
    """A feature's best product: its evidence, charged for all that were tried, and each partner with its step."""

    evidence: float
    partners: tuple[tuple[int, int], ...]
    column: np.ndarray


Products = dict[int, Product]


class Factors:
    """The shapes of all features that enter products. `centred` holds them by shape, feature and row.

    Those of `adjusted` features, which are covariates themselves, are centred on their means only.
    """

    def __init__(self, setting: Setting, features: Ranked, shapes: Shapes, adjusted: np.ndarray) -> None:
        self.setting, self.features, self.shapes, self.median = setting, features, shapes, shapes.step(0.5)
        self.which = which = [LINE, self.median, BOWL, shapes.step(0.25), shapes.step(0.75)]
        self.centred = np.empty((len(which), *features.ranks.shape), np.float32)

        def fill(part: slice) -> None:
            own = features.take(part).shapes(shapes, which)
            plain = own[adjusted[part]]
            own = setting.centre(own.reshape(-1, setting.size)).reshape(own.shape)
            own[adjusted[part]] = plain - plain.mean(axis=2, keepdims=True)
            self.centred[:, part] = _scaled(own).round(9).swapaxes(0, 1)

        each(fill, setting.blocks(len(features), len(which)))

    def closeness(self, feature: int) -> np.ndarray:
        """The size of its rank correlation with each feature, given the covariates."""
        lines = self.centred[_LINE]
        return np.abs(lines @ lines[feature] / self.setting.size).round(3)

    def context(self, feature: int, step: int) -> Context:
        holds = self.features.take([feature]).shapes(self.shapes, [step])[0, 0]
        columns = [holds, 1 - holds, self.setting.centre(holds), self.centred[_LINE, feature]]
        return Context(feature, step, np.array(columns, np.float32))


def _scaled(factors: np.ndarray) -> np.ndarray:
    """To a mean square of 1, in place."""
    sizes = np.sqrt(np.einsum("...i,...i->...", factors, factors, dtype=float) / factors.shape[-1])
    factors *= ((sizes > _FLAT) / np.maximum(sizes, _FLAT))[..., None]
    return factors


def evidence_of(products: Products, size: int) -> np.ndarray:
    """For each of `size` features; 0 for those with no product that was worth a test."""
    evidence = np.zeros(size)
    evidence[list(products)] = [product.evidence for product in products.values()]
    return evidence


def with_contexts(null: Null, factors: Factors, which: np.ndarray, contexts: list[Context]) -> Products:
    """The products of the features in `which` with these contexts."""
    if not contexts or not len(which):
        return {}
    others, kinds = (
        _scaled(np.concatenate([context.columns for context in contexts])),
        len(contexts[0].columns),
    )
    shapes, size, rows = factors.centred.shape
    some = (size * np.arange(shapes)[:, None] + which).ravel()
    chi2 = _rough_chi2(null, factors.centred.reshape(-1, rows), others, some=some)
    chi2 = chi2.reshape(-1, len(which), len(contexts), kinds).swapaxes(0, 1)
    chi2 *= np.not_equal.outer(which, [context.feature for context in contexts])[:, None, :, None]
    found = {}
    for i in np.argsort(-chi2.max(axis=(1, 2, 3)), kind="stable")[:_EXACT].tolist():
        shape, other, kind = np.unravel_index(chi2[i].argmax(), chi2[i].shape)
        feature, step, _ = contexts[other]
        if feature != which[i]:
            column = factors.centred[shape, which[i]] * others[other * kinds + kind]
            found[int(which[i])] = Product(1 / chi2[i].size, ((feature, step),), column)
    return _tested(null, found)


def among_all(
    null: Null, factors: Factors, promise: np.ndarray, contexts: list[Context], n_features: int
) -> Products:
    """The products of each two features; and for those with most `promise`, of each three, and of each two on one
    side of a context.

    A feature is charged for every partner among `n_features`, whether or not it was searched.
    """
    if len(factors.features) < 2:
        return {}
    order, within = strongest_first(promise)[:_MOST_SEARCHED], _WITHIN_SHARE * bool(contexts)
    within_groups, found, triples = each(
        lambda search: _tested(null, search()),
        [
            partial(_pairs_within, null, factors, order, contexts, n_features),
            partial(_pairs, null, factors, (1 - _TRIPLE_SHARE - within) / (n_features - 1)),
            partial(_triples, null, factors, order, n_features),
        ],
        factors.setting.size,
    )
    for more in triples, within_groups:
        for feature, product in more.items():
            if feature not in found or product.evidence > found[feature].evidence:
                found[feature] = product
    return found


def _pairs(null: Null, factors: Factors, share: float) -> Products:
    centred, shares = factors.centred, {(_LINE, _LINE): 0.5, (_MEDIAN, _MEDIAN): 0.5}
    if len(factors.features) * centred[0].size <= _UNLIKE_CELLS:
        unlike = [(a, b) for a in range(3) for b in range(3) if (a, b) not in shares]
        shares = dict.fromkeys(shares, (1 - _UNLIKE_SHARE) / 2) | dict.fromkeys(
            unlike, _UNLIKE_SHARE / len(unlike)
        )
    tables: dict[tuple[int, int], np.ndarray] = {}
    for a, b in shares:
        tables[a, b] = tables[b, a].T if (b, a) in tables else _rough_chi2(null, centred[a], centred[b])
        np.fill_diagonal(tables[a, b], -1)
    gains = np.array([table.max(axis=1) + 2 * np.log(shares[kind]) for kind, table in tables.items()])
    found = {}
    for i in np.argsort(-gains.max(axis=0), kind="stable")[:_EXACT].tolist():
        a, b = list(tables)[gains[:, i].argmax()]
        other = int(tables[a, b][i].argmax())
        found[i] = Product(
            share * shares[a, b], ((other, factors.median),), centred[a, i] * centred[b, other]
        )
    return found


def _triples(null: Null, factors: Factors, order: np.ndarray, n_features: int) -> Products:
    """Of the median steps, for features that act only three together, as in a parity."""
    which = np.sort(order[: int((_MOST_CELLS / factors.setting.size) ** (1 / 3))])
    steps, size, found = factors.centred[_MEDIAN, which], len(which), {}
    if size < 3:
        return {}
    chi2 = np.full((size,) * 3, -1, np.float32)
    for i in range(1, size - 1):
        chi2[:i, i, i + 1 :] = _rough_chi2(null, steps[:i], steps[i + 1 :] * steps[i])
    chi2 = np.maximum(np.maximum(chi2, chi2.transpose(1, 0, 2)), chi2.transpose(2, 0, 1))
    share = _TRIPLE_SHARE * 2 / ((n_features - 1) * (n_features - 2))
    for i in np.argsort(-chi2.max(axis=(1, 2)), kind="stable")[: _EXACT // 2].tolist():
        others = list(divmod(int(chi2[i].argmax()), size))
        partners = tuple((other, factors.median) for other in which[others].tolist())
        found[int(which[i])] = Product(share, partners, _of_three(factors.setting, steps[[i, *others]]))
    return found


def _pairs_within(
    null: Null, factors: Factors, order: np.ndarray, contexts: list[Context], n_features: int
) -> Products:
    """For features that act together in one group of rows only."""
    kinds, rows = len(_MONOTONE), factors.setting.size
    which = np.sort(order[: int(np.sqrt(_MOST_CELLS / max(len(contexts), 1) / rows) / kinds)])
    if not contexts or len(which) < 2:
        return {}
    columns = factors.centred[np.array(_MONOTONE)[:, None], which].reshape(-1, rows)
    sides = [(context, side) for context in contexts for side in context.columns[:2]]

    def table(context: Context, side: np.ndarray) -> np.ndarray:
        part = columns.take(inside := np.flatnonzero(side > 0.5), axis=1)
        other = which != context.feature
        allowed = np.outer(other, other) & ~np.eye(len(which), dtype=bool)
        return _rough_chi2(null, part, part, inside).reshape(kinds, len(which), kinds, -1) * allowed[:, None]

    chi2, found = np.moveaxis(np.array(each(lambda side: table(*side), sides, rows)), 2, 0), {}
    best, share = chi2.max(axis=(1, 2, 3, 4)), _WITHIN_SHARE / (len(sides) * kinds**2 * (n_features - 1))
    for i in np.argsort(-best, kind="stable")[: min(_EXACT // 2, np.count_nonzero(best))].tolist():
        where, own, kind, other = np.unravel_index(chi2[i].argmax(), chi2[i].shape)
        (feature, step, _), side = sides[where]
        both = columns[[own * len(which) + i, kind * len(which) + other]]
        column = _of_three(factors.setting, np.vstack([both, _scaled((side > 0.5).astype(float))]))
        partner = int(which[other]), factors.which[max(_MONOTONE[kind], _MEDIAN)]
        found[int(which[i])] = Product(share, (partner, (feature, step)), column)
    return found


def _of_three(setting: Setting, three: np.ndarray) -> np.ndarray:
    """The product of three factors, less each one times what the covariates expect of the other two's.

    Two that correlate have a product with a mean, which would pick up the third's own effect.
    """
    twos = np.roll(three, 1, axis=0) * np.roll(three, 2, axis=0)
    return three.prod(axis=0) - (three * (twos - setting.centre(twos))).sum(axis=0)


def _rough_chi2(
    null: Null,
    first: np.ndarray,
    second: np.ndarray,
    rows: np.ndarray | slice = slice(None),
    some: np.ndarray | None = None,
) -> np.ndarray:
    """A score statistic for each two columns, good enough to choose among them. Its variance is halfway between
    the pooled one and the sandwich, so that no single row can lead.

    The columns hold these `rows`, and only `some` of the `first` are taken.
    """
    residuals = null.row_residuals[rows].astype(np.float32)
    squares = residuals**2 + residuals @ residuals / max(len(residuals), 1)
    some = np.arange(len(first)) if some is None else some

    def summed(piece: tuple[slice, slice]) -> np.ndarray:
        one, other = first[some[piece[0]], piece[1]], second[:, piece[1]]
        scores, spread = one.dot((other * residuals[piece[1]]).T), np.square(other)
        spread *= squares[piece[1]]
        return np.array([scores, np.square(one, out=one).dot(spread.T)])

    runs, parts = spans(len(some), _COLUMNS_A_PIECE), spans(len(residuals), _ROWS_A_PIECE)
    sums = each(summed, itertools.product(runs, parts))
    whole = [reduce(np.add, sums[start : start + len(parts)]) for start in range(0, len(sums), len(parts))]
    scores, variance = np.concatenate(whole, axis=1)
    return (2 * scores**2 / np.maximum(variance, _LEAST_ROUGH_SQUARE * squares.sum() + 1e-12)).round(2)


def _tested(null: Null, found: Products) -> Products:
    """Multiply each product's `evidence`, so far its share of the search, by that of its exact test."""
    if not found:
        return found
    columns = [product.column for product in found.values()]
    runs = pieces(len(columns), len(columns[0]) // 2)
    z = np.concatenate(each(lambda span: null.test(np.array(columns[span], float), strict=True).z, runs))
    z *= np.sqrt(np.minimum([column @ column / len(column) / _LEAST_SQUARE for column in columns], 1))
    evidence = np.maximum(to_cauchy(p_values(z)), 0).tolist()
    return {
        i: one._replace(evidence=one.evidence * e)
        for (i, one), e in zip(found.items(), evidence, strict=True)
    }
