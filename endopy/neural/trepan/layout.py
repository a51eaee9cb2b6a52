"""The user's table in the form that the extraction reads, and queries in the form of the user's table."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.data.containers import conform, names_to_find
from endopy.data.fitting import training_table
from endopy.data.mixing import with_dtypes
from endopy.data.recode import as_levels
from endopy.data.table import Table

MAX_SPARSE_CELLS = 100_000_000


def dense(table: Table) -> Table:
    if isinstance(table.cells, np.ndarray):
        return table
    if table.n_rows * len(table.names) > MAX_SPARSE_CELLS:
        raise InputError(
            f"TREPAN holds a sparse matrix dense, and this one spans over {MAX_SPARSE_CELLS:,} cells. "
            "Pass fewer rows at a time."
        )
    return replace(table, cells=table.cells.toarray(order="F"))


def _native(data: Any) -> Any:
    """`data` in a container that has dtypes."""
    if hasattr(data, "tocsc"):
        return data
    data = with_dtypes(data)
    return data if hasattr(data, "columns") else np.asanyarray(data)


class Layout:
    """The user's training table, and how to make more rows that look like it.

    Attributes
    ----------
    table
        The rows, where each discrete column has as levels the labels that occur.
    exact
        The real columns that are drawn only at their training values: those of integers, or with two values.
    """

    def __init__(self, data: Any, discrete: Iterable[Hashable] | None) -> None:
        table = dense(training_table(data))
        # More trees are grown later, when the user may have changed the table.
        self._data = own_copy(data, table)
        kinds = self._kinds(len(table.names))
        table = as_levels(table, _positions(discrete, table))
        levels = {j: _seen(table, j) or labels for j, labels in table.levels.items() if labels}
        levels |= {j: (False, True) for j, kind in enumerate(kinds) if kind == "b"}
        self.table = conform(table, replace(table, levels=dict(sorted(levels.items()))))
        self.exact = set()
        # By column that is only drawn at its training values: those values, and a row that holds each.
        self._holders: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        for j, cells in enumerate(self.table.cells.T):
            values, rows = np.unique(cells, return_index=True)
            if j not in levels and (kinds[j] in "iu" or np.count_nonzero(~np.isnan(values)) <= 2):
                self.exact.add(j)
            if j in levels or j in self.exact:
                self._holders[j] = values, rows

    def _kinds(self, width: int) -> list[str]:
        """NumPy's letter for the type of each column."""
        data = self._data
        if isinstance(data, np.ndarray) and data.dtype.kind not in "biuf":
            data = pd.DataFrame(data)
        if isinstance(data, pd.DataFrame):
            inferred = {"boolean": "b", "integer": "i"}
            return [
                inferred.get(pd.api.types.infer_dtype(data.iloc[:, j]), "O")
                if dtype == np.dtype("O")
                else dtype.kind
                for j, dtype in enumerate(data.dtypes)
            ]
        if hasattr(data, "dtype"):
            return [data.dtype.kind] * width
        import narwhals as nw

        dtypes = nw.from_native(data).schema.dtypes()
        return ["b" if dtype == nw.Boolean else "i" if dtype.is_integer() else "f" for dtype in dtypes]

    def rebuild(self, table: Table) -> Any:
        """The rows of `table` in the container, columns and dtypes of the user's table."""
        data, block = self._data, table.cells.T
        if hasattr(data, "tocsc"):
            return type(data)(table.cells.astype(data.dtype))
        if isinstance(data, np.ndarray) and data.dtype.kind in "biuf" and not table.levels:
            return np.array(table.cells, data.dtype, order="C")
        rows = {j: at[values.searchsorted(block[j]) % len(at)] for j, (values, at) in self._holders.items()}
        if isinstance(data, np.ndarray):
            columns = [data[rows[j], j] if j in rows else cells for j, cells in enumerate(block)]
            return np.array(columns, data.dtype).T
        if isinstance(data, pd.DataFrame):
            return self._frame(block, rows)
        import narwhals as nw

        frame = nw.from_native(data, eager_only=True)
        series = {
            name: frame[name][rows[j]]
            if j in rows
            else nw.new_series(name, block[j], backend=frame.implementation).cast(dtype)
            for j, (name, dtype) in enumerate(frame.schema.items())
        }
        return nw.from_dict(series, backend=frame.implementation).to_native()

    def _frame(self, block: np.ndarray, rows: dict[int, np.ndarray]) -> pd.DataFrame:
        data = self._data
        dtypes = data.dtypes.tolist()
        if (
            len(set(dtypes)) == 1
            and isinstance(dtypes[0], np.dtype)
            and dtypes[0].kind in "iuf"
            and not self.table.levels
        ):
            return pd.DataFrame(block.T.astype(dtypes[0]), columns=data.columns, copy=False)
        columns = {
            j: pd.Series(column.array.take(rows[j]) if j in rows else block[j], dtype=column.dtype)
            for j, (_, column) in enumerate(data.items())
        }
        return pd.DataFrame(columns).set_axis(data.columns, axis=1)


def _seen(table: Table, column: int) -> tuple[Hashable, ...]:
    """The labels that occur: the oracle may not know a category that is only declared."""
    codes = table.cells[:, column]
    return tuple(table.levels[column][int(code)] for code in np.unique(codes[codes >= 0]))


def _positions(discrete: Iterable[Hashable] | None, table: Table) -> list[int]:
    if discrete is None:
        return []
    wanted = [discrete] if isinstance(discrete, str | Integral) else list(discrete)
    if len(wanted) == len(table.names) and all(isinstance(each, bool | np.bool_) for each in wanted):
        return [j for j, chosen in enumerate(wanted) if chosen]
    place: dict[Hashable, int] = {key: j for j, name in enumerate(table.names) for key in (j, name)}
    if unknown := [each for each in wanted if each not in place or isinstance(each, bool | np.bool_)]:
        raise InputError(
            f"discrete lists {listed(unknown)}, which are not names or positions of columns of X."
        )
    return sorted({place[each] for each in wanted})


def own_copy(data: Any, like: Table) -> Any:
    """`data` for an oracle, which may change it. A pandas frame has its columns as `like` does."""
    data = _native(data)
    if isinstance(data, pd.DataFrame) and (names := names_to_find(like, data)):
        own = {str(name): name for name in data.columns}
        if own.keys() >= set(names):
            data = data[[own[name] for name in names]]
    return data.copy() if hasattr(data, "copy") else data
