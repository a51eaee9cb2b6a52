"""The penalised linear model that is scored beside the forest."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeCV

from endopy.study.bins import Bins

_PENALTIES = np.logspace(0, 4, 9)
_MOST_ROWS = 5000
_MOST_TERMS = 300
_MOST_DEVIATIONS = 5


@dataclass(frozen=True, eq=False)
class Linear:
    """Ridge regression, logistic for classes, with the penalty that leave-one-out least squares prefers.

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
        ridge = RidgeCV(_PENALTIES).fit(fitted, known)
        if not self.classify:
            return np.asarray(ridge.predict(new))
        logistic = LogisticRegression(C=1 / (ridge.alpha_ * known.var()), solver="newton-cholesky", tol=1e-3)
        return np.asarray(logistic.fit(fitted, known).predict_proba(new)[:, 1])

    def _terms(self, rows: np.ndarray, n_train: int, columns: np.ndarray) -> np.ndarray:
        """Rows by terms, scaled as the first `n_train` rows ask."""
        terms = []
        for at, values in zip(columns, self.bins.values(columns)[:, rows], strict=True):
            if at in self.bins.codings:
                terms += [values == code for code in np.unique(values[:n_train])]
            elif self.bins.data.columns[at] in self.abundances and values.min() == 0:
                terms.append(np.log(values + np.min(values[:n_train], where=values[:n_train] > 0, initial=1)))
            elif self.bins.data.columns[at] in self.abundances and values.min() > 0:
                terms.append(np.log(values))
            else:
                terms.append(values)
        stacked = np.array(terms, float)
        seen = ~np.isnan(stacked)
        means = np.nansum(stacked[:, :n_train], axis=1) / np.maximum(seen[:, :n_train].sum(axis=1), 1)
        centred = np.where(seen, stacked - means[:, None], 0)
        spread = centred[:, :n_train].std(axis=1, keepdims=True)
        return (centred / np.where(spread > 0, spread, np.inf)).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS).T
