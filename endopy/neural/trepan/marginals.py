"""Models of the rows that reach a node: one marginal distribution a column."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, kolmogorov

from endopy.data.table import Table
from endopy.neural.trepan.settings import Settings
from endopy.neural.trepan.tree import Rows

# A kernel density is held on a grid with this many steps to the kernel's standard deviation.
_STEPS = 8
_KERNEL = np.exp(-0.5 * (np.arange(-5 * _STEPS, 5 * _STEPS + 1) / _STEPS) ** 2)
# Every atom has at least this share, so that a region without examples is drawn uniformly.
_FLOOR = 1e-12
# Two samples of a real column are compared at this many of its quantiles at most.
_QUANTILES = 1024


class Marginal(NamedTuple):
    """Atoms and their masses. An atom is the value `top`, or is uniform above `bottom` and up to `top`."""

    mass: np.ndarray
    top: np.ndarray
    bottom: np.ndarray | None = None

    def cut(self, threshold: float) -> "Marginal":
        """The same distribution, with no atom on both sides of `threshold`."""
        if self.bottom is None:
            return self
        i = int(self.top.searchsorted(threshold))
        if i == len(self.top) or not self.bottom[i] < threshold < self.top[i]:
            return self
        share = (threshold - self.bottom[i]) / (self.top[i] - self.bottom[i])
        twice = np.arange(len(self.top) + 1)
        twice[i + 1 :] -= 1
        mass, top, bottom = self.mass[twice], self.top[twice], self.bottom[twice]
        mass[i : i + 2] *= share, 1 - share
        top[i] = bottom[i + 1] = threshold
        return Marginal(mass, top, bottom)

    def values(self, atoms: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A value from each of `atoms`."""
        if self.bottom is None:
            return self.top[atoms]
        inside = np.nextafter(self.bottom, self.top)
        return inside[atoms] + (self.top - inside)[atoms] * rng.random(len(atoms))


@dataclass(frozen=True)
class Model:
    """The marginals, and the histogram of the examples that they were fitted to."""

    marginals: list[Marginal]
    histogram: np.ndarray


class Modeller:
    """Fits models to subsets of the training rows.

    Parameters
    ----------
    table
        The training rows.
    exact
        The real columns that are drawn only at their training values.
    unit_range
        Whether the range of each real column is widened to hold 0 and 1.
    """

    def __init__(self, table: Table, settings: Settings, exact: Collection[int], unit_range: bool) -> None:
        self._block, self._settings = table.cells.T, settings
        self._discrete = np.array([column in table.levels for column in range(len(table.names))])
        self._supports: dict[int, np.ndarray] = {}
        self._ranges: dict[int, tuple[float, float]] = {}
        grids = []
        for column, cells in enumerate(self._block):
            seen = np.unique(cells[~np.isnan(cells)])
            if column in table.levels and len(seen):
                seen = np.arange(len(table.levels[column]), dtype=float)
            if column in table.levels or column in exact or len(seen) < 2:
                self._supports[column] = seen if len(seen) else np.array([np.nan])
            else:
                self._ranges[column] = (
                    (min(seen[0], 0), max(seen[-1], 1)) if unit_range else (seen[0], seen[-1])
                )
            step = 1 if column in table.levels else len(seen) // _QUANTILES + 1
            grids.append(np.append(seen[::step], np.inf))
        sizes = [len(grid) for grid in grids]
        self._starts = np.cumsum([0, *sizes[:-1]])
        self._owner = np.repeat(np.arange(len(sizes)), sizes)
        self._bins = np.empty(table.cells.shape, np.int32)
        for column, (grid, cells) in enumerate(zip(grids, self._block, strict=True)):
            bins = self._starts[column] + grid.searchsorted(cells)
            self._bins[:, column] = np.where(np.isnan(cells), len(self._owner), bins)
        self._observed = ~np.isnan(self._block).all(axis=1)

    def fit(self, rows: Rows) -> Model:
        block = self._block.take(rows[0], axis=1)
        marginals = [self._marginal(column, cells, rows[1]) for column, cells in enumerate(block)]
        return Model(marginals, self._histogram(rows))

    def choose(self, rows: Rows, inherited: Model, tested: Collection[int]) -> Model:
        """A model of `rows` if they differ from `inherited` in a column that is not `tested`."""
        settings = self._settings
        free = self._observed.copy()
        free[list(tested)] = False
        if (
            settings.distribution_type == "global"
            or settings.estimation_method == "uniform"
            or rows[1].sum() < settings.min_estimation_fraction * len(self._bins)
            or not free.any()
        ):
            return inherited
        histogram = self._histogram(rows)
        if not np.add.reduceat(histogram, self._starts)[self._observed].all():
            return inherited
        p = self._p_values(histogram, inherited.histogram)[free]
        return self.fit(rows) if p.min() <= settings.distribution_alpha / len(p) else inherited

    def _histogram(self, rows: Rows) -> np.ndarray:
        weights = rows[1].repeat(self._bins.shape[1])
        return np.bincount(self._bins[rows[0]].ravel(), weights, len(self._owner) + 1)[:-1]

    def _p_values(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """By column: chi-square's if it is discrete, else Kolmogorov and Smirnov's."""
        starts, owner = self._starts, self._owner
        total_a, total_b = (np.where(self._observed, np.add.reduceat(each, starts), 1) for each in (a, b))
        gaps = a / total_a[owner] - b / total_b[owner]
        seen = a + b > 0
        chi_square = np.add.reduceat(gaps**2 / np.where(seen, a + b, 1), starts) * total_a * total_b
        # Each column's gaps add up to 0, so one running sum serves all columns.
        distance = np.maximum.reduceat(np.abs(gaps.cumsum()), starts)
        root = np.sqrt(total_a * total_b / (total_a + total_b))
        return np.where(
            self._discrete,
            chdtrc(np.add.reduceat(seen, starts, dtype=float), chi_square),
            kolmogorov((root + 0.12 + 0.11 / root) * distance),
        )

    def _marginal(self, column: int, cells: np.ndarray, weights: np.ndarray) -> Marginal:
        known = ~np.isnan(cells)
        cells, flat = cells[known], self._settings.estimation_method == "uniform"
        if column in self._supports:
            support = self._supports[column]
            if flat or not len(cells):
                return Marginal(np.ones(len(support)), support)
            mass = np.bincount(support.searchsorted(cells), weights[known], len(support))
            return Marginal(mass / mass.sum() + _FLOOR, support)
        low, high = self._ranges[column]
        widths = math.sqrt(len(cells)) if self._settings.kernel_width == "sqrt" else math.log(len(cells))
        steps = 1 if flat else max(1, round(_STEPS * widths))
        edges = np.minimum(low + np.arange(steps + 1) * ((high - low) / steps), high)
        counts = np.bincount(
            np.minimum(((cells - low) / (high - low) * steps).astype(int), steps - 1), None, steps
        )
        mass = np.convolve(counts, _KERNEL)[len(_KERNEL) // 2 :][:steps]
        return Marginal(mass / mass.sum() + _FLOOR, edges[1:], edges[:-1])
