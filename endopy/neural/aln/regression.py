"""Least squares for one piece."""

import math
from typing import NamedTuple

import numpy as np


class Limits(NamedTuple):
    """The epsilons and slope bounds of the inputs: one row a piece, or one piece's alone."""

    epsilons: np.ndarray
    wmin: np.ndarray
    wmax: np.ndarray

    def of(self, pieces: int | list[int]) -> "Limits":
        return Limits(*(part[pieces] for part in self))

    @property
    def resting(self) -> np.ndarray:
        """The allowed slopes nearest to 0."""
        return np.minimum(np.maximum(self.wmin, 0.0), self.wmax)


class Fit(NamedTuple):
    """A piece, and the variance of its rows along each input."""

    slopes: np.ndarray
    centre: np.ndarray
    height: float
    spreads: np.ndarray


def fit_piece(X: np.ndarray, y: np.ndarray, limits: Limits, price: float | None = None) -> Fit:
    """Minimise the squared errors plus `|epsilons * (slopes - resting)|^2` within the slope bounds.

    In units of epsilon this is a ridge regression. With a `price`, an input keeps its resting slope
    unless it raises twice the log likelihood by more than that.
    """
    # Measured from the first row, a constant column has offsets of exactly 0.
    offsets, rises = X - X[0], y - y[0]
    shift, lift = offsets.sum(axis=0) / len(y), rises.sum() / len(y)
    offsets -= shift
    spreads = np.einsum("ij,ij->j", offsets, offsets) / len(y)
    slopes = limits.resting
    rises -= lift + offsets @ slopes
    scale = np.abs(rises).max()
    if 0 < scale < math.inf:
        offsets /= limits.epsilons
        rises /= scale
        unit = scale / limits.epsilons
        low, high = (limits.wmin - slopes) / unit, (limits.wmax - slopes) / unit
        free = np.flatnonzero((low < high) & (spreads > 0))
        if price is not None:
            free = free[_worthwhile(offsets[:, free], rises, low[free], high[free], price)]
        if len(free):
            slopes[free] += unit[free] * _ridge(offsets[:, free], rises, low[free], high[free])
    return Fit(np.minimum(np.maximum(slopes, limits.wmin), limits.wmax), X[0] + shift, y[0] + lift, spreads)


def _ridge(Z: np.ndarray, y: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Minimise `|Z @ steps - y|^2 + |steps|^2`. Unbounded columns are solved out first, in closed form."""
    bounded = np.isfinite(low) | np.isfinite(high)
    u, s, vt = np.linalg.svd(Z[:, ~bounded], full_matrices=False)
    steps = np.empty(len(low))
    if bounded.any():
        rest = np.column_stack([Z[:, bounded], y])
        rest -= (u * (1 - 1 / np.hypot(s, 1))) @ (u.T @ rest)
        steps[bounded] = _boxed(
            np.vstack([rest, np.eye(bounded.sum(), rest.shape[1])]), low[bounded], high[bounded]
        )
        y = y - Z[:, bounded] @ steps[bounded]
    steps[~bounded] = vt.T @ (u.T @ y * s / (s * s + 1))
    return steps


def _boxed(system: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Bounded least squares for the last column. One bound a column is tried first, being far quicker."""
    matrix, wanted = system[:, :-1], system[:, -1]
    if len(low) == 1:
        return (wanted @ matrix / (matrix**2).sum()).clip(low, high)
    from scipy.optimize import lsq_linear, nnls

    corner, way = np.where(-low <= high, low, high), np.where(-low <= high, 1, -1)
    steps = corner + way * nnls(matrix * way, wanted - matrix @ corner, maxiter=100 * len(low))[0]
    if ((low <= steps) & (steps <= high)).all():
        return steps
    return lsq_linear(matrix, wanted, (low, high), "bvls").x


def _worthwhile(Z: np.ndarray, y: np.ndarray, low: np.ndarray, high: np.ndarray, price: float) -> list[int]:
    """Choose columns one by one, each for what it adds to the earlier ones. `Z` is overwritten."""
    chosen: list[int] = []
    for spare in range(len(y) - 3, 0, -1)[: Z.shape[1]]:
        pulls, sizes = y @ Z, np.einsum("ij,ij->j", Z, Z) + 1
        gains = np.where(np.where(pulls > 0, high, low) != 0, pulls * pulls / sizes, 0)
        gains[chosen] = 0
        best = int(gains.argmax())
        if gains[best] <= -(y @ y) * math.expm1(-price / spare):
            break
        chosen.append(best)
        column = Z[:, best] / math.sqrt(sizes[best])
        y = y - column * (column @ y)
        Z -= np.outer(column, column @ Z)
    return chosen
