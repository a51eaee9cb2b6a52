"""The penalised linear model that is scored beside the forest."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from endopy.study.bins import Bins

PENALTIES = np.logspace(0, 4, 9)
_MOST_ROWS = 5000
_MOST_TERMS = 300
_MOST_DEVIATIONS = 5
_LEAST_ERROR = 0.05  # Keeps the probabilities of separated classes from rounding to 0 and 1.


@dataclass(frozen=True, eq=False)
class Linear:
    """Ridge regression. For classes it is a penalised discriminant, with that model's probabilities.

    Abundances enter as logarithms, labels as indicators, and a missing number as the mean.
    """

    bins: Bins
    abundances: Collection[str]
    classify: bool

    def predict(self, y: np.ndarray, train: np.ndarray, test: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Fit on the rows `train`, and predict the rows `test`."""
        train = train[:: -(-len(train) // _MOST_ROWS)]
        known = y[train]
        if known.min() == known.max():
            return np.full(len(test), known[0], float)
        terms = self._terms(np.concatenate([train, test]), len(train), columns)
        strength = np.abs((known - known.mean()) @ terms[: len(train)])
        fitted, new = np.split(terms[:, np.argsort(-strength, kind="stable")[:_MOST_TERMS]], [len(train)])
        mean = known.mean()
        weights, error = ridge(fitted, known - mean)
        if not self.classify:
            return np.asarray(mean + new @ weights)
        return np.asarray(expit(logit(mean) + new @ weights / max(error, _LEAST_ERROR)))

    def _terms(self, rows: np.ndarray, n_train: int, columns: np.ndarray) -> np.ndarray:
        """Rows by terms, scaled as the first `n_train` rows ask."""
        terms = []
        names = self.bins.data.columns[columns].tolist()
        for at, name, values in zip(columns, names, self.bins.values(columns)[:, rows], strict=True):
            if at in self.bins.codings:
                terms += [values == code for code in np.unique(values[:n_train])]
            elif name in self.abundances and values.min() == 0:
                terms.append(np.log(values + np.min(values[:n_train], where=values[:n_train] > 0, initial=1)))
            elif name in self.abundances and values.min() > 0:
                terms.append(np.log(values))
            else:
                terms.append(values)
        stacked = np.array(terms, float)
        seen = ~np.isnan(stacked)
        means = np.nansum(stacked[:, :n_train], axis=1) / np.maximum(seen[:, :n_train].sum(axis=1), 1)
        centred = np.where(seen, stacked - means[:, None], 0)
        spread = centred[:, :n_train].std(axis=1, keepdims=True)
        return (centred / np.where(spread > 0, spread, np.inf)).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS).T


def ridge(terms: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights for centred `terms` and `y`, and their leave-one-out mean squared error, at the best penalty.

    This is scikit-learn's `RidgeCV`, which spends more on its import and its checks than on these small fits.
    """
    variances, axes = np.linalg.eigh(terms.T @ terms)
    components, shrinking = terms @ axes, 1 / (variances[:, None] + PENALTIES)
    weights = (y @ components)[:, None] * shrinking
    leverage = 1 / len(y) + components**2 @ shrinking
    errors = (((y[:, None] - components @ weights) / (1 - leverage)) ** 2).mean(axis=0)
    return axes @ weights[:, errors.argmin()], float(errors.min())
