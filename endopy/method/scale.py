"""The scale on which a model's effects add up: the number itself, its logarithm, or the log-odds of classes.

Predictions are rows by outputs, as `models.outputs` gives them. So is a margin, which for two classes has one column.
"""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.special import rel_entr, softmax

_LEAST_SHARE = 0.02
"""A probability or a rate counts as at least this share of its mean, since forests give exact zeros. Tuned."""

_PRIOR_VARIANCE = 100.0
"""Of an amount on a log scale. It keeps amounts finite where a rule decides the class."""


class Numbers:
    """The identity link."""

    def margin(self, predictions: np.ndarray) -> np.ndarray:
        return predictions

    def mean(self, margin: np.ndarray) -> np.ndarray:
        """The predictions that a margin stands for."""
        return margin

    def weights(self, predictions: np.ndarray) -> np.ndarray:
        """How much an error in each row's margin matters."""
        return np.ones(len(predictions))

    def dispersion(self, predictions: np.ndarray, weights: np.ndarray) -> float:
        """The noise of one observation, relative to the variation of the predictions. Infinite if unknown."""
        return np.inf

    def fit(self, holds: np.ndarray, predictions: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The baseline, and then the amount of each column of `holds`. `weights` sum to the rows observed."""
        root = np.sqrt(weights)[:, None]
        return np.linalg.lstsq(np.hstack([root, holds * root]), predictions * root)[0]


class Logs(Numbers):
    """The log link, for rates."""

    def margin(self, predictions: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(predictions, _LEAST_SHARE * predictions.mean()))

    def mean(self, margin: np.ndarray) -> np.ndarray:
        return np.exp(margin)

    def weights(self, predictions: np.ndarray) -> np.ndarray:
        # The standard deviation of a count, as for classes.
        return np.sqrt(np.maximum(predictions[:, 0] / predictions.mean(), _LEAST_SHARE))

    def fit(self, holds: np.ndarray, predictions: np.ndarray, weights: np.ndarray) -> np.ndarray:
        from sklearn.linear_model import PoissonRegressor

        mean = np.average(predictions[:, 0], weights=weights)
        if not holds.size:
            return np.log([[mean]])
        fitted = PoissonRegressor(
            alpha=1 / _PRIOR_VARIANCE / weights.sum(), solver="newton-cholesky", tol=1e-7
        )
        fitted.fit(holds.astype(float), predictions[:, 0] / mean, weights)
        return np.r_[fitted.intercept_ + np.log(mean), fitted.coef_][:, None]


class LogOdds(Numbers):
    """The logit link, and for more than two classes the logarithms of the probabilities, less their mean."""

    def margin(self, predictions: np.ndarray) -> np.ndarray:
        logs = np.log(np.maximum(predictions, _LEAST_SHARE * predictions.mean(axis=0).clip(1e-9)))
        return np.diff(logs) if logs.shape[1] == 2 else logs - logs.mean(axis=1, keepdims=True)

    def mean(self, margin: np.ndarray) -> np.ndarray:
        return softmax(np.hstack([0 * margin, margin]) if margin.shape[1] == 1 else margin, axis=1)

    def weights(self, predictions: np.ndarray) -> np.ndarray:
        # The standard deviation. The variance, as in a Newton step, would let the rules be far wrong
        # where the model is sure.
        return np.sqrt(1 - (self.mean(self.margin(predictions)) ** 2).sum(axis=1))

    def dispersion(self, predictions: np.ndarray, weights: np.ndarray) -> float:
        deviance = 2 * rel_entr(predictions, np.average(predictions, 0, weights).clip(1e-300)).sum(axis=1)
        return 1 / max(np.average(deviance, weights=weights), 1e-12)

    def fit(self, holds: np.ndarray, predictions: np.ndarray, weights: np.ndarray) -> np.ndarray:
        from sklearn.linear_model import LogisticRegression

        patterns, pattern = np.unique(np.packbits(holds, axis=1), axis=0, return_inverse=True)
        counts = np.array([np.bincount(pattern, weights * column) for column in predictions.T]).clip(1e-6)
        if not holds.size:
            logs = np.log(counts.T)
            return np.diff(logs) if len(counts) == 2 else logs - logs.mean()
        design = np.tile(np.unpackbits(patterns, axis=1, count=holds.shape[1]), (len(counts), 1))
        fitted = LogisticRegression(C=_PRIOR_VARIANCE, tol=1e-7, max_iter=2000).fit(
            design.astype(float), np.repeat(np.arange(len(counts)), len(patterns)), counts.ravel()
        )
        return np.vstack([fitted.intercept_, fitted.coef_.T])


def scale_of(classes: Sequence[Hashable], power: float | None) -> Numbers:
    """Rates have a variance `power`. A survival model's predictions are logarithms already."""
    return LogOdds() if len(classes) else Logs() if power else Numbers()
