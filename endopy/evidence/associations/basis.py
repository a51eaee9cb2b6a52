"""The columns by which a null model allows for covariates."""

from itertools import combinations

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from endopy._utils.errors import InputError
from endopy.evidence.associations.shapes import VALUE, Ranked, Shapes, ranks_of
from endopy.evidence.covariates import Covariate
from endopy.evidence.sample import MIN_CELL

# A number gets a spline of `_KNOTS_A_ROOT * n ** (1 / 3)` pieces, within these bounds; tuned.
_KNOTS_A_ROOT, _FEWEST_KNOTS, _MOST_KNOTS = 1.2, 2, 24
# The rows that each column of the splines, and of the products of covariates, needs; tuned.
_ROWS_A_SPLINE_COLUMN, _ROWS_A_PRODUCT, _MOST_PRODUCTS = 5, 20, 40
# A step of a covariate joins the basis if it gains this chi-square, up to so many a covariate; tuned.
_STEP_CHI2, _MOST_STEPS = 10.0, 3
# A column that keeps less of its length than this, given the others, is left out.
_COLLINEAR = 1e-5
# The most cells in a basis: 400 MB.
_MOST_CELLS = 50_000_000


def covariate_basis(covariates: dict[str, Covariate], y: np.ndarray, n_units: int) -> np.ndarray:
    """Orthogonal columns by rows, each of mean square 1, that span the intercept and the covariates' effects.

    A category gets a column for each level. A number gets its values, a quadratic spline of its ranks, and steps
    where `y` jumps. If the rows suffice, each two covariates get their product. `n_units` counts independent rows.
    """
    size = len(y)
    curved = [name for name, one in covariates.items() if one.ordered and len(np.unique(one.values)) > 2]
    pieces = min(
        _KNOTS_A_ROOT * n_units ** (1 / 3), n_units / _ROWS_A_SPLINE_COLUMN / max(len(curved), 1) - 2
    )
    pieces = int(np.clip(pieces, _FEWEST_KNOTS, _MOST_KNOTS))
    columns, lines = [np.ones((1, size))], []
    for name, (values, _) in covariates.items():
        levels = np.unique(values)
        if name in curved:
            ranked = Ranked.of(values[None], np.ones(1, bool))
            lines.append(ranked.shapes(Shapes.for_rows(size), [VALUE])[0])
            few = len(levels) <= pieces + 3
            columns.append(values == levels[1:, None] if few else _spline(values, ranked.ranks[0], pieces))
        elif len(levels) * size > _MOST_CELLS:
            raise InputError(
                f"adjust: {name!r} has {len(levels):,} levels, too many to allow for in {size:,} rows. "
                "Merge its levels, or pass it as groups."
            )
        else:
            lines.append(values == levels[1:, None])
        columns.append(lines[-1])
    room = min(n_units // _ROWS_A_PRODUCT, _MOST_PRODUCTS)
    for first, second in sorted(combinations(lines, 2), key=lambda pair: len(pair[0]) * len(pair[1])):
        if (room := room - len(first) * len(second)) >= 0:
            columns.append((first[:, None] * second).reshape(-1, size))
    basis, target = orthonormal(np.concatenate(columns)), ranks_of(y)
    for name in curved:
        if len(steps := _steps(covariates[name].values, target, basis)):
            basis = np.vstack([basis, steps])
    basis *= np.sqrt(size)
    return basis


def _spline(values: np.ndarray, ranks: np.ndarray, pieces: int) -> np.ndarray:
    """Truncated squares of the ranks; the values with their square, for the tails; and the least, if it is tied."""
    finite = values[np.isfinite(values)]
    raw = values.clip(finite.min(), finite.max()) / (np.abs(finite).max() or 1)
    raw -= raw.mean()
    floor = values == values.min()
    knots = np.linspace(floor.mean() * (floor.sum() >= MIN_CELL), 1, pieces + 1)[:-1, None]
    extra = [ranks, raw, raw * raw] + [floor] * int(floor.sum() >= MIN_CELL)
    return np.vstack([np.maximum(ranks - knots, 0) ** 2, *extra])


def orthonormal(columns: np.ndarray) -> np.ndarray:
    """An orthonormal basis of these rows, by CholeskyQR2 with pivots. Householder's QR takes three times as long."""
    for _ in range(2):
        gram = columns @ columns.T
        lengths = np.sqrt(gram.diagonal()).clip(1e-150)
        factor, pivots, rank, _ = dpstrf(gram / np.outer(lengths, lengths), tol=_COLLINEAR**2, lower=True)
        if not rank:
            return columns[:0]
        kept, mix = pivots[:rank] - 1, np.zeros((rank, len(gram)))
        mix[:, kept] = solve_triangular(factor[:rank, :rank], np.diag(1 / lengths[kept]), lower=True)
        columns = mix @ columns
    return columns


def _steps(values: np.ndarray, y: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The steps of `values` that explain enough of `y`, each the best beyond an orthonormal basis and those before
    it. They come as further rows of that basis."""
    order, below = np.argsort(values), np.arange(1, len(y))
    cuts = (np.diff(values[order]) > 0) & (np.minimum(below, len(y) - below) >= MIN_CELL)
    residuals, steps = y - (basis @ y) @ basis, np.empty((0, len(y)))
    left = below - _squares_below(basis, order[:-1])
    for _ in range(_MOST_STEPS):
        gains = np.where(
            cuts & (left > 0.1), np.cumsum(residuals[order[:-1]]) ** 2 / np.maximum(left, 0.1), 0
        )
        noise = max(residuals @ residuals / max(len(y) - len(basis) - len(steps), 1), 1e-9)
        best = int((gains / noise).round(6).argmax())
        if gains[best] <= _STEP_CHI2 * noise:
            break
        step = (values > values[order[best]]).astype(float)
        step -= (basis @ step) @ basis + (steps @ step) @ steps
        step /= np.linalg.norm(step)
        steps, residuals = np.vstack([steps, step]), residuals - (step @ residuals) * step
        left -= _squares_below(step[None], order[:-1])
    return steps


def _squares_below(basis: np.ndarray, order: np.ndarray) -> np.ndarray:
    """For each place in `order`, the squares that `basis` explains of the indicator of the rows up to it."""
    squares, sums = np.zeros((2, len(order)))
    for column in basis:
        np.cumsum(column.take(order), out=sums)
        squares += np.square(sums, out=sums)
    return squares
