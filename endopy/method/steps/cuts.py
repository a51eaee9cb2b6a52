"""Step 3, first half: where numeric columns are cut, and what each level stands for."""

from typing import NamedTuple

import numpy as np

from endopy._utils.rounding import significant
from endopy._utils.threads import each, pieces
from endopy.method.compat import Choices
from endopy.rules.ruleset import IN, Factor, Level, RuleSet

_NAMES = {
    2: ("Low", "High"),
    3: ("Low", "Medium", "High"),
    4: ("veryLow", "Low", "High", "veryHigh"),
    5: ("veryLow", "Low", "Medium", "High", "veryHigh"),
}
_GRID = 512


class Cut(NamedTuple):
    """A discretized column, the median of each of its levels but `Missing`, and where it was cut."""

    factor: Factor
    medians: list[float]
    edges: list[float]


def cut_columns(ruleset: RuleSet, k: int, mode: str, choices: Choices) -> dict[int, Cut]:
    """Cut the numeric columns that have more than two values: all of them, or those in rules if `mode` is "model"."""
    table, tests = ruleset.table, ruleset.tests
    columns = np.unique(tests.column[tests.op != IN]) if mode == "model" else np.arange(len(table.names))
    uses = np.bincount(ruleset.rules.ids, minlength=tests.size) if mode == "model" else np.empty(0)
    columns = np.setdiff1d(columns, list(ruleset.factors)).astype(int)

    def cut_block(block: np.ndarray) -> dict[int, Cut]:
        values, cuts = np.sort(table.values(block), axis=1), {}
        varied = (values[:, 1:] > values[:, :-1]).sum(axis=1) >= 2
        block, values = block[varied], values[varied]
        present = (~np.isnan(values)).sum(axis=1)
        if mode == "data":
            edges = _quantiles(values, present, k)
            if not choices.cut_at_maximum:
                edges = _below_maximum(edges, values, present)
        else:
            edges = np.full((len(block), k - 1), np.inf)
            for i, column in enumerate(block):
                own = (tests.column == column) & (tests.op != IN)
                found = _peaks(
                    np.repeat(tests.threshold[own], uses[own]), values[i, 0], values[i, present[i] - 1], k
                )
                if not choices.endor_method:
                    found = _nearest(tests.threshold[own], found, values[i, 0], values[i, present[i] - 1])
                edges[i, : len(found)] = found
        stops = np.column_stack([*((values <= edge[:, None]).sum(axis=1) for edge in edges.T), present])
        medians = _medians(values, stops, mode == "data" and choices.median_without_minimum)
        gaps = (present < table.n_rows) & (not choices.missing_fails)
        for column, own, ends, middles, gap in zip(
            *(a.tolist() for a in (block, edges, stops, medians, gaps)), strict=True
        ):
            count = k if mode == "data" else 1 + int(np.isfinite(own).sum())
            cuts[column] = _cut(
                table.names[column], column, level_names(count, mode), own, ends, middles, gap
            )
        return cuts

    blocks = [columns[span] for span in pieces(len(columns), table.n_rows)]
    return {column: cut for cuts in each(cut_block, blocks, table.n_rows) for column, cut in cuts.items()}


def _quantiles(values: np.ndarray, present: np.ndarray, k: int) -> np.ndarray:
    """The nearest order statistics, and the even one at a tie: type 3 in R."""
    ranks = np.rint(present[:, None] * (np.arange(1, k) * (1 / k))).astype(int)
    return np.take_along_axis(values, np.maximum(ranks - 1, 0), axis=1)


def _below_maximum(edges: np.ndarray, values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Where even the first cut is the maximum, cut just below it, or the column would have one level."""
    highest = np.take_along_axis(values, present[:, None] - 1, axis=1)
    below = np.take_along_axis(values, (values < highest).sum(axis=1, keepdims=True) - 1, axis=1)
    return np.where(edges[:, :1] == highest, below, edges)


def _medians(values: np.ndarray, stops: np.ndarray, without_minimum: bool) -> np.ndarray:
    starts = np.pad(stops[:, :-1], ((0, 0), (1, 0)))
    if without_minimum:
        starts[:, 0] = np.minimum((values == values[:, :1]).sum(axis=1), stops[:, 0] - 1)
    last = values.shape[1] - 1
    below, above = (
        np.take_along_axis(values, np.clip((starts + stops - i) // 2, 0, last), 1) for i in (1, 0)
    )
    return below / 2 + above / 2


def level_names(count: int, mode: str) -> tuple[str, ...]:
    """The names of `count` levels, from the lowest."""
    names = _NAMES.get(count) or tuple(f"L{i + 1}" for i in range(count))
    return tuple(name.replace("very", "Very_") for name in names) if mode == "model" else names


def _cut(
    name: str, column: int, labels: tuple[str, ...], edges: list, stops: list, medians: list, gap: bool
) -> Cut:
    """Levels with no row vanish. The others still cover every number, so that new rows find one."""
    levels, kept, low, start = [], [], -np.inf, 0
    for i, label in enumerate(labels):
        if stops[i] > start:
            high = edges[i] if stops[i] < stops[-1] else np.inf
            levels.append(Level(label, column, low, high))
            kept.append(medians[i])
            low, start = high, stops[i]
    if gap:
        levels.append(Level("Missing", column, np.nan, np.nan))
    return Cut(Factor(name, tuple(levels)), kept, edges[: len(labels) - 1])


def _peaks(thresholds: np.ndarray, lowest: float, highest: float, k: int) -> np.ndarray:
    """The k - 1 highest peaks of the thresholds' density inside the column's range."""
    thresholds = np.sort(np.clip(thresholds, lowest, highest))
    thresholds = thresholds[np.isfinite(thresholds)]
    if len(thresholds) > 1:
        grid, height = density(thresholds)
        peaks = 1 + np.flatnonzero((height[1:-1] > height[:-2]) & (height[1:-1] >= height[2:]))
        peaks = peaks[(lowest <= grid[peaks]) & (grid[peaks] <= highest)]
        thresholds = np.sort(grid[peaks[np.argsort(-height[peaks], kind="stable")[: k - 1]]])
    return thresholds if len(thresholds) else np.array([lowest])


def _nearest(thresholds: np.ndarray, peaks: np.ndarray, lowest: float, highest: float) -> np.ndarray:
    """The model's own threshold next to each peak. A peak lies on a grid, which is coarse if thresholds are few."""
    inside = np.unique(thresholds[(lowest <= thresholds) & (thresholds < highest)])
    return np.unique(inside[np.abs(inside - peaks[:, None]).argmin(axis=1)]) if len(inside) else peaks


def density(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian kernel density with Silverman's bandwidth, binned on the same grid as R's `density`."""
    sd = sample.std(ddof=1) if sample[0] < sample[-1] else 0.0
    quartiles = np.quantile(sample, [0.25, 0.75])
    width = 0.9 * (min(sd, np.diff(quartiles)[0] / 1.34) or sd or abs(sample[0]) or 1.0) * len(sample) ** -0.2
    bins, step = np.linspace(sample[0] - 7 * width, sample[-1] + 7 * width, _GRID, retstep=True)
    share, cell = np.modf((sample - bins[0]) / step)
    cell = cell.astype(int)
    mass = (np.bincount(cell, 1 - share, _GRID + 1) + np.bincount(cell + 1, share, _GRID + 1))[:_GRID]
    bell = np.exp(-0.5 * (np.arange(1 - _GRID, _GRID) * step / width) ** 2)
    grid = np.linspace(sample[0] - 3 * width, sample[-1] + 3 * width, _GRID)
    return grid, significant(np.interp(grid, bins, np.convolve(mass, bell, "valid")))
