"""The user's data in the one form that the rest of endopy reads."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

_BLOCK_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class Table:
    """A private copy of a table: numbers, with categories as codes and NaN for missing values.

    Attributes
    ----------
    names
        The user's column names, all distinct.
    cells
        Rows by columns in float64: an array in Fortran order, or a SciPy `csc_array`.
    levels
        For each categorical column, its labels in code order. Code -1 is a label that is not among them.
    index
        The row labels of a pandas frame.
    sentinel
        A value that the model routes as missing, though it is shown and discretized as itself.
    absent_is_missing
        Whether the model routes the absent entries of a sparse table as missing.
    transform
        Makes these columns from the user's raw table, where a pipeline step could not be undone.
    sentinel_range
        The least and greatest float64 that the model cannot tell from `sentinel`; cells between them hold it.
    named
        False when the data had no column names, so that `names` are made up.
    text_columns
        The categorical columns that came as plain labels: their levels are sorted, not the user's order.
    fill
        For columns that the model imputes and that are complete here, the cell that a new row's missing value
        becomes. The rules cannot say where such a value goes, since they met none.
    """

    names: tuple[str, ...]
    cells: Any
    levels: Mapping[int, tuple[Hashable, ...]] = field(default_factory=dict)
    index: pd.Index | None = None
    sentinel: float | None = None
    absent_is_missing: bool = False
    transform: Callable[[Any], Any] | None = None
    sentinel_range: tuple[float, float] | None = None
    named: bool = True
    text_columns: frozenset[int] = frozenset()
    fill: Mapping[int, float] = field(default_factory=dict)

    @property
    def n_rows(self) -> int:
        return self.cells.shape[0]

    @property
    def stand_in(self) -> float | None:
        """The value shown for cells that are routed as missing without being NaN."""
        return 0.0 if self.absent_is_missing else self.sentinel

    def header(self) -> "Table":
        """The columns without any row. An empty slice of a `MultiIndex` would still hold every label."""
        index = None if self.index is None else pd.RangeIndex(0)
        return replace(self, cells=np.empty((0, len(self.names)), order="F"), index=index)

    def values(self, columns: Sequence[int] | np.ndarray) -> np.ndarray:
        """A fresh array of columns by rows."""
        if isinstance(self.cells, np.ndarray):
            return np.ascontiguousarray(self.cells.T[np.asarray(columns, np.intp)])
        return self.cells[:, np.asarray(columns, np.intp)].T.toarray(order="C")

    def routed(self, columns: Sequence[int] | np.ndarray) -> np.ndarray:
        """As `values`, with NaN wherever the model sees a missing value."""
        if self.absent_is_missing:
            stored = self.cells[:, np.asarray(columns, np.intp)].tocoo()
            block = np.full((len(columns), self.n_rows), np.nan)
            block[stored.col, stored.row] = stored.data
        else:
            block = self.values(columns)
        if self.sentinel is not None:
            blank = block == self.sentinel
            blank[np.isin(columns, list(self.levels))] = False
            block[blank] = np.nan
        return block

    def blocks(self, columns: Sequence[int] | np.ndarray) -> Iterator[np.ndarray]:
        """Split `columns` into runs that are small enough to hold dense."""
        step = max(1, _BLOCK_CELLS // max(1, self.n_rows))
        for start in range(0, len(columns), step):
            yield np.asarray(columns[start : start + step], np.intp)
