"""Features as ranks, and the shapes that an effect of one is tested for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from endopy.evidence.sample import MIN_CELL

# The shapes by number. Steps follow from `FIRST_STEP` on, and then the waves.
LINE, BOWL, VALUE, MISSING, FIRST_STEP = range(5)
# The quantiles of the steps; tuned. Far tails and waves are tested only where the rows are many.
_STEPS, _TAILS = (0.1, 0.25, 0.5, 0.75, 0.9), (0.01, 0.04, 0.96, 0.99)
_ROWS_FOR_TAILS, _ROWS_FOR_WAVES = 1000, 300
# Each shape's share of a feature's test, before scaling to a sum of 1; tuned.
_LINE_SHARE, _BOWL_SHARE, _VALUE_SHARE, _STEP_SHARE, _MINOR_SHARE = 0.5, 0.08, 0.16, 0.05, 0.015
# The line is `t (1 + _STRETCH t^4)` of the rank `t` between -1 and 1. That is between Wilcoxon's scores and normal
# scores, and loses under 2% of the efficiency of either.
_STRETCH = 0.5
# The share of a feature's values that is winsorized at either end; tuned.
_WINSORIZED = 0.025


class Shapes(NamedTuple):
    """The shapes that are tested: the quantiles of the `steps`, the number of `waves`, and each shape's weight."""

    steps: np.ndarray
    waves: int
    weights: np.ndarray

    @classmethod
    def for_rows(cls, n_rows: int) -> "Shapes":
        steps = sorted(_STEPS + _TAILS * (n_rows >= _ROWS_FOR_TAILS))
        waves = 2 * (n_rows >= _ROWS_FOR_WAVES)
        weights = [_LINE_SHARE, _BOWL_SHARE, _VALUE_SHARE, _STEP_SHARE]
        weights += [_STEP_SHARE if step in _STEPS else _MINOR_SHARE for step in steps] + [
            _MINOR_SHARE
        ] * waves
        return cls(np.array(steps), waves, np.array(weights) / sum(weights))

    @property
    def size(self) -> int:
        return len(self.weights)

    @property
    def step_shapes(self) -> slice:
        return slice(FIRST_STEP, FIRST_STEP + len(self.steps))

    def step(self, quantile: float) -> int:
        """The number of the step at this quantile."""
        return FIRST_STEP + self.steps.tolist().index(quantile)


@dataclass(frozen=True, eq=False)
class Ranked:
    """Features by rows.

    `ranks` are mid-ranks among the known values, between 0 and 1, and NaN where a value is missing. For a
    category they number its levels instead, the most frequent first. `ends` are each feature's least and greatest
    rank, and `bounds` the values at which it is winsorized. `varied` counts its rows off the most frequent value.
    """

    values: np.ndarray
    ranks: np.ndarray
    ordered: np.ndarray
    ends: np.ndarray
    bounds: np.ndarray
    varied: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, ordered: np.ndarray) -> "Ranked":
        ranks, rising, runs = mid_ranks(values)
        known = np.count_nonzero(~np.isnan(values), axis=1)
        last = np.maximum(known - 1, 0)
        cut = (_WINSORIZED * known).astype(int)
        bounds = np.take_along_axis(rising, np.column_stack([cut, last - cut]), axis=1)
        for i in np.flatnonzero(~ordered):
            rows = ~np.isnan(values[i])
            codes = values[i, rows].astype(int)
            ranks[i, rows] = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes]
        ends = np.column_stack([np.fmin.reduce(ranks, axis=1), np.fmax.reduce(ranks, axis=1)])
        varied = values.shape[1] - np.maximum(runs, values.shape[1] - known)
        return cls(values, ranks, ordered, np.nan_to_num(ends), bounds, varied)

    @classmethod
    def join(cls, parts: list["Ranked"]) -> "Ranked":
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, fields))

    def __len__(self) -> int:
        return len(self.ranks)

    @property
    def testable(self) -> np.ndarray:
        return self.varied >= MIN_CELL

    def take(self, which: np.ndarray | slice | list[int]) -> "Ranked":
        if isinstance(which, np.ndarray) and np.array_equal(which, np.arange(len(self))):
            return self
        return Ranked(*(array[which] for array in vars(self).values()))

    def thresholds(self, shapes: Shapes) -> np.ndarray:
        """For each feature and step, the rank that a row must exceed. Ties move a step to where it splits the rows."""
        low, high = self.ends.T[:, :, None]
        return np.maximum(np.minimum(shapes.steps, np.nextafter(high, 0)), low)

    def shapes(self, shapes: Shapes, which: np.ndarray | list[int]) -> np.ndarray:
        """Features by these shapes by rows. Where a value is missing, a shape has its mean over the other rows.

        The shapes of a category are its most frequent levels. A feature with no missing value has `LINE` in place
        of `MISSING`.
        """
        out = np.empty((len(self), len(which), self.ranks.shape[1]))
        thresholds, steps = self.thresholds(shapes), shapes.step_shapes
        if not all(steps.start <= shape < steps.stop for shape in which):
            centred = 2 * self.ranks
            centred -= 1
            square = centred * centred
        for place, shape in enumerate(which):
            lane = out[:, place]
            if shape in (LINE, MISSING):
                np.multiply(_STRETCH, square, out=lane)
                lane *= square
                lane += 1
                lane *= centred
            elif shape == BOWL:
                lane[:] = square
            elif shape == VALUE:
                self._winsorize(centred, lane)
            elif shape < steps.stop:
                np.greater(self.ranks, thresholds[:, shape - FIRST_STEP, None], out=lane)
            elif shape == steps.stop:
                np.multiply(5 * square - 3, centred, out=lane)
            else:
                np.multiply(7 * square - 6, square, out=lane)
        for i in np.flatnonzero(~self.ordered):
            out[i] = self.ranks[i] == self.level_of(int(i), np.asarray(which))[:, None]
        for i in np.flatnonzero(np.isnan(self.ranks.sum(axis=1))):
            absent = np.isnan(self.ranks[i])
            out[i][:, absent] = 0
            out[i][:, absent] = out[i].sum(axis=1, keepdims=True) / max(1, np.count_nonzero(~absent))
            out[i, np.equal(which, MISSING)] = absent
        return out

    def level_of(self, feature: int, shape: np.ndarray) -> np.ndarray:
        """The level of a category that each shape stands for."""
        return (shape - (shape > MISSING)) % (int(self.ends[feature, 1]) + 1)

    def _winsorize(self, centred: np.ndarray, out: np.ndarray) -> None:
        """The values scaled to lie between their bounds, or the ranks if those are equal or infinite."""
        low, high = self.bounds.T[:, :, None] / 2
        usable = (low < high) & np.isfinite(low) & np.isfinite(high)
        low, high = np.where(usable, low, 0), np.where(usable, high, 1)
        np.minimum(np.maximum(self.values / 2, low, out=out), high, out=out)
        out -= low
        out /= high - low
        out[~usable[:, 0]] = centred[~usable[:, 0]]


def mid_ranks(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row of `values`: its mid-ranks over the number of known values, it sorted, and its longest tie.

    SciPy's `rankdata` would cost half a second to import, and sorts stably, which is several times slower.
    """
    count, size = values.shape
    order, rising = np.argsort(values, axis=1), np.sort(values, axis=1).ravel()
    order += size * np.arange(count)[:, None]
    first = np.ones(len(rising), bool)
    np.not_equal(rising[1:], rising[:-1], out=first[1:])
    first[::size] = True
    starts = np.flatnonzero(first)
    lengths = np.diff(starts, append=len(first))
    ranks = np.empty(values.shape)
    # np.repeat would keep Python's lock.
    middles = starts + lengths / 2
    ranks.ravel()[order.ravel()] = middles if len(starts) == len(first) else middles.take(first.cumsum() - 1)
    absent = np.isnan(values)
    ranks -= size * np.arange(count)[:, None]
    ranks /= np.maximum(size - np.count_nonzero(absent, axis=1), 1)[:, None]
    ranks[absent] = np.nan
    longest = np.maximum.reduceat(lengths, np.searchsorted(starts, size * np.arange(count)))
    return ranks, rising.reshape(count, size), longest


def ranks_of(values: np.ndarray) -> np.ndarray:
    """The mid-ranks of one vector, between 0 and 1."""
    return mid_ranks(values[None])[0][0]
