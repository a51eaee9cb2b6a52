"""The columns by which a null model allows for covariates."""

from itertools import combinations

import numpy as np
from scipy.linalg import qr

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
        for _ in range(_MOST_STEPS):
            if (step := _best_step(covariates[name].values, target, basis)) is None:
                break
            step -= (basis @ step) @ basis
            basis = np.vstack([basis, step / np.linalg.norm(step)])
    return basis * np.sqrt(size)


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
    """An orthonormal basis of these rows."""
    columns = columns / np.maximum(np.linalg.norm(columns, axis=1, keepdims=True), 1e-300)
    q, r, _ = qr(columns.T, mode="economic", pivoting=True, check_finite=False)
    return np.ascontiguousarray(q.T[np.abs(r.diagonal()) > _COLLINEAR])


def _best_step(values: np.ndarray, y: np.ndarray, basis: np.ndarray) -> np.ndarray | None:
    """The step of `values` that explains most of `y` beyond an orthonormal basis, if it explains enough."""
    order = np.argsort(values, kind="stable")
    residuals = y - (basis @ y) @ basis
    below = np.arange(1, len(y))
    left = below - (np.cumsum(basis[:, order[:-1]], axis=1) ** 2).sum(axis=0)
    usable = (np.diff(values[order]) > 0) & (np.minimum(below, len(y) - below) >= MIN_CELL) & (left > 0.1)
    gains = np.where(usable, np.cumsum(residuals[order[:-1]]) ** 2 / np.maximum(left, 0.1), 0)
    noise = max(residuals @ residuals / max(len(y) - len(basis), 1), 1e-9)
    best = int((gains / noise).round(6).argmax())
    return (values > values[order[best]]).astype(float) if gains[best] > _STEP_CHI2 * noise else None
