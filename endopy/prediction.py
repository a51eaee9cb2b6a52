"""Predictions from the rules alone."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from endopy.rules.bits import unpack

if TYPE_CHECKING:
    from endopy.ensemble import DecisionEnsemble

_BLOCK_CELLS = 1 << 21


def predict(de: DecisionEnsemble, X: Any) -> np.ndarray:
    """Combine the rules into a label or a number for each row of `X`.

    A row gets the mean `pred` of the rules that it passes, weighted by `imp * n`. A row that passes none gets
    the mean of the training rows that pass none, with the mean of all training rows counted as one more.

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
    if de.task == "regression":
        return values
    others = [label for label in de.target.classes if label != de.class_pos]
    labels = [others[0] if len(others) == 1 else f"not {de.class_pos}", de.class_pos]
    plain = len({type(label) for label in labels}) == 1 and isinstance(labels[0], int | float)
    return np.array(labels, None if plain else object)[(values > 0.5).astype(int)]


def predict_proba(de: DecisionEnsemble, X: Any) -> np.ndarray:
    """The probability of `class_pos` for each row of `X`, combined as in `predict`."""
    if de.task == "regression":
        raise ValueError("A regression has no probabilities. Use predict.")
    return _combine(de, X)


def match_blocks(bits: np.ndarray, rows: int) -> Iterator[tuple[slice, np.ndarray]]:
    """A few rules at a time: their positions, and 0 or 1 for each of them by rows."""
    step = max(1, _BLOCK_CELLS // max(rows, 1))
    for start in range(0, len(bits), step):
        yield slice(start, start + step), unpack(bits[start : start + step], rows).astype(float)


def _combine(de: DecisionEnsemble, X: Any) -> np.ndarray:
    bits, table = de.rule_bits(X)
    # A rule of no importance still counts where it is the only one.
    weight = np.maximum(de.measures["imp"] * de.measures["n"], 1e-12)
    terms = np.array([weight * de.measures["pred"], weight])
    sums = np.zeros((2, table.n_rows))
    for rules, matches in match_blocks(bits, table.n_rows):
        sums += terms[:, rules] @ matches
    covered = sums[1] > 0
    fallback = 0.0 if covered.all() else _uncovered_mean(de)
    return np.divide(*sums, out=np.full(table.n_rows, fallback), where=covered)


def _uncovered_mean(de: DecisionEnsemble) -> float:
    covered = unpack(np.bitwise_or.reduce(de.rule_bits()[0], axis=0, keepdims=True), len(de.y))[0]
    return float(np.append(de.y[~covered], de.y.mean()).mean())
