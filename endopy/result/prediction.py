"""Predictions from the rules alone."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from endopy._utils.errors import InputError
from endopy.result.content import Content
from endopy.rules.bits import unpack

MAX_RULES = 500
_BLOCK_CELLS = 1 << 21


class _Sum(NamedTuple):
    intercept: float
    amounts: np.ndarray
    uncovered: float


_FITTED: WeakKeyDictionary[Content, _Sum] = WeakKeyDictionary()


def predict(de: Content, X: Any) -> np.ndarray:
    """Combine the rules into a label or a number for each row of `X`.

    Each of the leading 500 rules adds an amount to the rows that pass it. The amounts come from a ridge
    regression on the training rows, and the sum is kept within the range of the target. A row that passes none
    of these rules gets the mean of the training rows that pass none, with the overall mean as one more row.

    Parameters
    ----------
    de
        The result whose rules are used.
    X
        New rows with the training columns.

    Returns
    -------
    numpy.ndarray
        Numbers for a regression. Otherwise `class_pos` where its probability is above a half, and elsewhere
        the other class, or `"not <class_pos>"` if there are several.
    """
    values = _combine(de, X)
    if de.target.regression:
        return values
    others = [label for label in de.target.classes if label != de.target.class_pos]
    labels = [others[0] if len(others) == 1 else f"not {de.target.class_pos}", de.target.class_pos]
    plain = len({type(label) for label in labels}) == 1 and isinstance(labels[0], int | float)
    return np.array(labels, None if plain else object)[(values > 0.5).astype(int)]


def predict_proba(de: Content, X: Any) -> np.ndarray:
    """The probability of `class_pos` for each row of `X`, combined as in `predict`."""
    if de.target.regression:
        raise InputError("A regression has no probabilities. Use predict.")
    return _combine(de, X)


def match_blocks(bits: np.ndarray, rows: int) -> Iterator[tuple[slice, np.ndarray]]:
    """A few rules at a time: their positions, and 0 or 1 for each of them by rows."""
    step = max(1, _BLOCK_CELLS // max(rows, 1))
    for start in range(0, len(bits), step):
        yield slice(start, start + step), unpack(bits[start : start + step], rows).astype(float)


def _combine(de: Content, X: Any) -> np.ndarray:
    bits, table = de.rule_bits(X)
    bits = bits[:MAX_RULES]
    if de not in _FITTED:
        _FITTED[de] = _fit(de.rule_bits()[0][:MAX_RULES], de.y)
    fitted = _FITTED[de]
    values = np.full(table.n_rows, fitted.intercept)
    for rules, matches in match_blocks(bits, table.n_rows):
        values += fitted.amounts[rules] @ matches
    return np.where(_covered(bits, table.n_rows), values.clip(de.y.min(), de.y.max()), fitted.uncovered)


def _covered(bits: np.ndarray, rows: int) -> np.ndarray:
    return unpack(np.bitwise_or.reduce(bits, axis=0, keepdims=True), rows)[0]


def _fit(bits: np.ndarray, y: np.ndarray) -> _Sum:
    """Ridge regression on the rules, with the penalty that generalized cross-validation prefers."""
    uncovered = float(np.append(y[~_covered(bits, len(y))], y.mean()).mean())
    if not len(bits):
        return _Sum(uncovered, np.empty(0), uncovered)
    centred = y - y.mean()
    both = np.array([np.bitwise_count(bits & rule).sum(axis=1) for rule in bits], float)
    support = both.diagonal() / len(y)
    sizes, directions = np.linalg.eigh(both - len(y) * np.outer(support, support))
    pulls = np.concatenate([matches @ centred for _, matches in match_blocks(bits, len(y))]) @ directions
    penalties = np.geomspace(1, 1e4, 25)[:, None]
    errors = centred @ centred - ((sizes + 2 * penalties) / (sizes + penalties) ** 2) @ pulls**2
    # The rules were chosen on these rows, so each degree of freedom counts double.
    freedom = np.maximum(len(y) - 1 - 2 * (sizes / (sizes + penalties)).sum(axis=1), 1e-6)
    amounts = directions @ (pulls / (sizes + penalties[np.argmin(errors / freedom**2)]))
    return _Sum(float(y.mean() - amounts @ support), amounts, uncovered)
