"""Predictions from the rules alone."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from endopy._utils.errors import InputError
from endopy.data.target import Target
from endopy.evidence.family import SLOPE_VARIANCE, family_of
from endopy.evidence.fit import fit_matrix
from endopy.evidence.sample import Sample
from endopy.evidence.source import thin_rows
from endopy.result.content import Content
from endopy.result.matches import covered, match_blocks, sum_rows
from endopy.rules.bits import unpack

MAX_RULES = 500
# The prior variance of the log of the factor by which one rule multiplies a rate; tuned.
_LOG_FACTOR_VARIANCE = 0.1
_CELLS_AT_ONCE = 1 << 22


class _Sum(NamedTuple):
    """The rules' amounts, the value of a row that passes none, and the range that a sum is kept within."""

    intercept: float
    amounts: np.ndarray
    uncovered: float
    low: float
    high: float


_FITTED: WeakKeyDictionary[Content, _Sum] = WeakKeyDictionary()


def predict(de: Content, X: Any) -> np.ndarray:
    """See `DecisionEnsemble.predict`."""
    values = _combine(de, X)
    if de.target.regression:
        return np.exp(values) if de.target.ratio else values
    others = [label for label in de.target.classes if label != de.target.class_pos]
    labels = [others[0] if len(others) == 1 else f"not {de.target.class_pos}", de.target.class_pos]
    plain = len({type(label) for label in labels}) == 1 and isinstance(labels[0], int | float)
    return np.array(labels, None if plain else object)[(values > 0.5).astype(int)]


def predict_proba(de: Content, X: Any) -> np.ndarray:
    """See `DecisionEnsemble.predict_proba`."""
    if de.target.regression:
        kind = "A regression" if de.target.times is None else "A result on survival"
        raise InputError(f"{kind} has no probabilities. Use predict.")
    return _combine(de, X)


def _combine(de: Content, X: Any) -> np.ndarray:
    leading = de.kept.between(0, MAX_RULES)
    bits, table = de.rule_bits(X, leading)
    if de not in _FITTED:
        _FITTED[de] = (_fit_logs if de.target.ratio else _fit)(de.rule_bits(None, leading)[0], de.target)
    fitted = _FITTED[de]
    values = np.full(table.n_rows, fitted.intercept)
    for rules, matches in match_blocks(bits, table.n_rows):
        values += fitted.amounts[rules] @ matches
    return np.where(covered(bits, table.n_rows), values.clip(fitted.low, fitted.high), fitted.uncovered)


def _fit(bits: np.ndarray, target: Target) -> _Sum:
    """Ridge regression on the rules, with the penalty that generalized cross-validation prefers."""
    y, mean = target.y, target.mean()
    # The weights sum to Kish's effective number of rows.
    weights = target.row_weights / np.mean(target.row_weights**2)
    rows, outside, held = weights.sum(), ~covered(bits, len(y)), y[weights > 0]
    uncovered = float((weights[outside] @ y[outside] + mean) / (weights[outside].sum() + 1))
    if not len(bits):
        return _Sum(uncovered, np.empty(0), uncovered, held.min(), held.max())
    centred = y - mean
    both = _overlaps(bits, None if target.weights is None else weights)
    support = both.diagonal() / rows
    sizes, directions = np.linalg.eigh(both - rows * np.outer(support, support))
    pulls = sum_rows(bits, (weights * centred)[None])[0] @ directions
    penalties = np.geomspace(1, 1e4, 25)[:, None]
    errors = weights @ centred**2 - ((sizes + 2 * penalties) / (sizes + penalties) ** 2) @ pulls**2
    # The rules were chosen on these rows, so each degree of freedom counts double.
    freedom = np.maximum(rows - 1 - 2 * (sizes / (sizes + penalties)).sum(axis=1), 1e-6)
    amounts = directions @ (pulls / (sizes + penalties[np.argmin(errors / freedom**2)]))
    return _Sum(float(mean - amounts @ support), amounts, uncovered, held.min(), held.max())


def _overlaps(bits: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The weight of the rows that each two rules share."""
    if weights is None:
        return np.array([np.bitwise_count(bits & rule).sum(axis=1) for rule in bits], float)
    both, step = np.zeros((len(bits), len(bits))), max(1, _CELLS_AT_ONCE // (64 * len(bits)))
    for word in range(0, -(-len(weights) // 64), step):
        own = weights[64 * word : 64 * (word + step)]
        matches = unpack(np.ascontiguousarray(bits[:, word : word + step]), len(own)) * np.sqrt(own)
        both += matches @ matches.T
    return both


def _fit_logs(bits: np.ndarray, target: Target) -> _Sum:
    """A ridge regression of the target's own family, whose sum is the log of the rate or of the relative hazard."""
    family, rows = family_of(target), np.flatnonzero(target.row_case_weights)
    rows = rows[thin_rows(target.y[rows], family)]
    weights = target.row_case_weights / np.mean(target.row_case_weights**2)
    sample = Sample([], family.standardize(target.observed)[0], family, None, 0, weights).among(rows)
    matches = unpack(bits, len(weights))[:, rows]
    # The family's ridge on columns of this size is the prior that is wanted.
    size = np.sqrt(_LOG_FACTOR_VARIANCE / SLOPE_VARIANCE)
    beta = fit_matrix(sample, np.vstack([np.ones(len(rows)), size * matches])).beta
    amounts = size * beta[1:]
    sums, weights = amounts @ matches, weights[rows]
    if target.times is None:
        intercept = np.log(weights @ target.values[rows] / (weights @ (target.at_risk[rows] * np.exp(sums))))
    else:
        intercept = -np.average(sums, weights=weights)
    return _Sum(intercept, amounts, intercept, intercept + sums.min(), intercept + sums.max())
