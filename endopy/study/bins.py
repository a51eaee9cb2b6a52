"""A table in one byte a cell, as the forest is grown on it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from endopy.models.coding import Coding

MISSING = 63
"""The bin of a missing value. Values fall in the bins below it."""

_CELLS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class Bins:
    """Each value's bin. A column's bins hold equally many of its distinct values, and its least has its own.

    Attributes
    ----------
    cells
        Columns by rows.
    codings
        The labels of the columns of text, whose values are their places in sort order.
    """

    data: pd.DataFrame
    cells: np.ndarray
    codings: dict[int, Coding]

    @classmethod
    def of(cls, data: pd.DataFrame) -> "Bins":
        codings = {
            at: Coding(tuple(pd.factorize(data.iloc[:, at].to_numpy(), sort=True)[1]))
            for at, kind in enumerate(data.dtypes)
            if kind.kind not in "fiub"
        }
        bins = cls(data, np.empty(data.shape[::-1], np.uint8), codings)
        step = max(1, _CELLS_AT_ONCE // len(data))
        for start in range(0, data.shape[1], step):
            columns = np.arange(start, min(start + step, data.shape[1]))
            bins.cells[columns] = _binned(bins.values(columns))
        return bins

    def by_name(self, columns: np.ndarray) -> np.ndarray:
        """`columns` in an order that does not hang on the file's."""
        return np.asarray(columns[np.argsort(self._places_by_name[columns])])

    @cached_property
    def _places_by_name(self) -> np.ndarray:
        return np.argsort(self.data.columns.argsort())

    def values(self, columns: np.ndarray) -> np.ndarray:
        """Those columns as rows of numbers."""
        frame = self.data.iloc[:, columns]
        for place in np.flatnonzero(np.isin(columns, list(self.codings))).tolist():
            codes = pd.factorize(frame.iloc[:, place].to_numpy(), sort=True)[0]
            frame.isetitem(place, np.where(codes < 0, np.nan, codes))
        return np.ascontiguousarray(frame.to_numpy(float, na_value=np.nan).T)

    def thresholds(self, columns: np.ndarray, last_bins: np.ndarray) -> np.ndarray:
        """The cuts above `last_bins`, in the columns' own units.

        Each lies a quarter of the way between two neighbours. Halfway is where a level's median can lie, and
        the rules would then hang on the last bit of the numbers.
        """
        used, places = np.unique(columns, return_inverse=True)
        cuts = np.full((len(used), MISSING), np.inf)
        for row, values, cells in zip(cuts, self.values(used), self.cells[used], strict=True):
            ordered, ends = np.sort(values), np.cumsum(np.bincount(cells[cells != MISSING]))[:-1]
            row[: len(ends)] = 0.75 * ordered[ends - 1] + 0.25 * ordered[ends]
        return cuts[places, last_bins]


def _binned(values: np.ndarray) -> np.ndarray:
    order = np.argsort(values, axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    places = np.zeros(values.shape, np.int32)
    np.cumsum(ordered[:, 1:] > ordered[:, :-1], axis=1, out=places[:, 1:])
    last = MISSING - 1
    cells = np.empty(values.shape, np.uint8)
    np.put_along_axis(cells, order, -(-places * last // np.maximum(places[:, -1:], last)), axis=1)
    cells[np.isnan(values)] = MISSING
    return cells
