"""Tables made from other tables: fewer columns, or other codes."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.data.columns import label_codes
from endopy.data.table import Table


def take_columns(table: Table, columns: np.ndarray) -> Table:
    """The given columns of `table`, in the given order."""
    if np.array_equal(columns, np.arange(len(table.names))):
        return table
    old = np.asarray(columns).tolist()
    return replace(
        table,
        names=tuple(table.names[j] for j in old),
        cells=table.values(old).T if isinstance(table.cells, np.ndarray) else table.cells[:, old],
        levels={new: table.levels[j] for new, j in enumerate(old) if j in table.levels},
        text_columns=frozenset(new for new, j in enumerate(old) if j in table.text_columns),
        fill={new: table.fill[j] for new, j in enumerate(old) if j in table.fill},
    )


def as_levels(table: Table, columns: Collection[int]) -> Table:
    """Make those of `columns` that are numeric categorical, with their values as labels."""
    columns = [j for j in columns if j not in table.levels]
    if not columns:
        return table
    dense = isinstance(table.cells, np.ndarray)
    cells, levels = _copied(table.cells), dict(table.levels)
    for j in columns:
        stored = _stored(cells, j)
        present = ~np.isnan(stored)
        values = np.unique(stored[present])
        if not dense:  # An absent entry has the code 0, so that must be the code of the label 0.
            values = np.append(0.0, values[values != 0])
        stored[present] = pd.Index(values).get_indexer(stored[present])
        levels[j] = tuple(int(value) if value.is_integer() else value for value in values.tolist())
    return replace(table, cells=cells, levels=levels)


def as_numbers(table: Table, columns: Collection[int]) -> Table:
    """Make categorical `columns` numeric; their labels must be numbers."""
    return replace(
        table,
        cells=recoded(table, {j: np.append(label_numbers(table, j), np.nan) for j in columns}),
        levels={j: labels for j, labels in table.levels.items() if j not in columns},
        text_columns=table.text_columns.difference(columns),
    )


def label_numbers(table: Table, column: int) -> np.ndarray:
    """The labels of a categorical column that stands where numbers are expected."""
    labels = pd.Series(table.levels[column], dtype=object)
    words = pd.to_numeric(labels, errors="coerce").isna()
    if words.any():
        raise InputError(
            f"Column {table.names[column]!r} holds labels such as {listed(labels[words], 3)}, but "
            "it held numbers in fitting. Encode it as in fitting, or pass the whole fitted Pipeline."
        )
    return labels.to_numpy(np.float64)


def with_level(table: Table, column: int, label: Hashable, rows: np.ndarray) -> Table:
    """Put some `rows` of a dense table's column into a new last level."""
    table = as_levels(table, [column])
    cells = _copied(table.cells)
    cells[rows, column] = len(table.levels[column])
    return replace(table, cells=cells, levels={**table.levels, column: (*table.levels[column], label)})


def with_fill(table: Table, imputed: Mapping[int, Any]) -> Table:
    """Note the number or label that a model imputes in each column, where the column is complete.

    A label that no row has, such as "missing", gets the code of any unseen one.
    """
    fill = {}
    for block in table.blocks(list(imputed)):
        for j in block[~np.isnan(table.values(block)).any(axis=1)].tolist():
            fill[j] = float(
                label_codes([imputed[j]], table.levels[j])[0] if j in table.levels else imputed[j]
            )
    return replace(table, fill=fill)


def filled(cells: Any, fill: Mapping[int, float]) -> Any:
    """`cells` with the missing values of each column `j` replaced by `fill[j]`."""
    if not fill:
        return cells
    cells = _copied(cells)
    for j, value in fill.items():
        stored = _stored(cells, j)
        stored[np.isnan(stored)] = value
    return cells


def held_levels(table: Table, column: int) -> np.ndarray:
    """Which levels of a categorical column hold a row."""
    return np.isin(np.arange(len(table.levels[column])), table.values([column])[0])


def without_empty_levels(table: Table) -> Table:
    """Drop the levels of a dense table that hold no row."""
    if not isinstance(table.cells, np.ndarray):
        return table
    held = {j: held_levels(table, j) for j in table.levels}
    return replace(
        table,
        cells=recoded(table, {j: np.cumsum(kept) - 1 for j, kept in held.items() if not kept.all()}),
        levels={j: tuple(compress(labels, held[j])) for j, labels in table.levels.items()},
    )


def snap_to_sentinel(table: Table) -> Table:
    """Write the sentinel into the numeric cells that the model cannot tell from it."""
    if table.sentinel_range is None:
        return table
    dense, cells = isinstance(table.cells, np.ndarray), _copied(table.cells)
    stored = cells if dense else cells.data
    numeric = ~np.isin(np.arange(len(table.names)), list(table.levels))
    near = (stored >= table.sentinel_range[0]) & (stored <= table.sentinel_range[1])
    stored[near & (numeric if dense else np.repeat(numeric, np.diff(cells.indptr)))] = table.sentinel
    return replace(table, cells=cells)


def recoded(table: Table, values: Mapping[int, np.ndarray]) -> Any:
    """The cells of `table`, with each code of a column `j` replaced by its entry in `values[j]`."""
    if not values:
        return table.cells
    columns = list(values)
    block = table.values(columns)
    for codes, j in zip(block, columns, strict=True):
        present = ~np.isnan(codes)
        codes[present] = values[j][codes[present].astype(np.intp)]
    if isinstance(table.cells, np.ndarray):
        cells = _copied(table.cells)
        cells[:, columns] = block.T
        return cells
    from scipy import sparse

    order = np.arange(len(table.names))
    order[columns] = len(order) + np.arange(len(columns))
    return sparse.hstack([table.cells, sparse.csc_array(block.T)], format="csc")[:, order]


def _stored(cells: Any, j: int) -> np.ndarray:
    """A view of the entries that column `j` stores."""
    return cells[:, j] if isinstance(cells, np.ndarray) else cells.data[cells.indptr[j] : cells.indptr[j + 1]]


def _copied(cells: Any) -> Any:
    return cells.copy(order="F") if isinstance(cells, np.ndarray) else cells.copy()
