"""From NumPy, pandas, polars, Arrow and SciPy containers to a `Table`, and back."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError, InputTypeError
from endopy.data.columns import find_columns, label_codes, refuse_duplicates
from endopy.data.recode import (
    as_levels,
    as_numbers,
    filled,
    recoded,
    snap_to_sentinel,
    take_columns,
    with_level,
)
from endopy.data.table import Table

NONE_LABEL = "(None)"
"""The level of the cells that hold None, or a polars or Arrow null, where a model tells those from NaN."""

_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "boolean", "decimal", "empty"}
_LABEL_KINDS = {"string", "bytes", "mixed", "mixed-integer"}


def as_table(data: Any) -> Table:
    """Copy `data` into a `Table`.

    Parameters
    ----------
    data
        A pandas, polars or Arrow frame, a two-dimensional array, or a SciPy sparse matrix, which stays
        sparse. A `Table` is returned as it is.

    Returns
    -------
    Table
        Booleans are 0 and 1, and text is categorical. Columns without names are called x0, x1, ...
    """
    source = _open(data)
    return _convert(source, _names(source))


def align_columns(
    data: Any,
    names: Sequence[str] | None,
    n_features: int,
    alias: Callable[[str], str] | None = None,
) -> tuple[Table, np.ndarray]:
    """Find a model's columns in `data`: by name where both have names, else by position.

    Parameters
    ----------
    data
        Anything that `as_table` takes.
    names, n_features
        The model's column names, or None, and their number.
    alias
        How the model's library rewrites a name.

    Returns
    -------
    table : Table
        The model's columns in the user's order; other columns of a frame are left out.
    positions : ndarray
        For each of the model's columns, its place in `table`. `take_columns(table, positions)` is in the
        model's order.
    """
    source = _open(data)
    own = _names(source)
    if own is None and names is not None and isinstance(source, pd.DataFrame):
        numbers = tuple(map(str, source.columns))
        own = numbers if set(names) <= set(numbers) else None
    if own is None or names is None:
        _check_width(source, n_features, "model" if names is None else "data")
        return _convert(source, own or names), np.arange(n_features)
    kept, positions = np.unique(find_columns(own, names, alias), return_inverse=True)
    if len(kept) < len(own):
        source = take_columns(source, kept) if isinstance(source, Table) else source.iloc[:, kept]
        own = tuple(own[j] for j in kept.tolist())
    return _convert(source, own), positions


def native_copy(data: Any, names: Sequence[str] | None, n_features: int | None) -> Any:
    """A copy of `data` as a fitted scikit-learn step takes it: a frame of `names` in that order, or no frame.

    Unlike a `Table`, it keeps the user's own library, dtypes and kinds of missing value.
    """
    source = _open(data)
    own = _names(source)
    if n_features is not None and (own is None or names is None):
        _check_width(source, n_features, "model" if names is None else "data")
    if isinstance(source, Table):
        bare = not source.levels and (names is None or not isinstance(source.cells, np.ndarray))
        source = source.cells if bare else to_frame(source)
    elif is_other_frame(data) and own is not None:
        import narwhals as nw

        frame = nw.from_native(data, eager_only=True)
        return frame.to_numpy() if names is None else frame[:, find_columns(own, names).tolist()].to_native()
    elif isinstance(data, np.ndarray) and data.dtype == object:
        source = data
    if names is None or hasattr(source, "tocsc"):
        return source.to_numpy(copy=True) if isinstance(source, pd.DataFrame) else source.copy()
    if own is None:
        frame = pd.DataFrame(source, copy=True, dtype=getattr(source, "dtype", None)).set_axis(
            list(names), axis=1
        )
        loose = [
            name for name, column in frame.items() if column.dtype == object and not _nones(column).any()
        ]
        return frame.assign(**{name: frame[name].infer_objects() for name in loose})
    return source.iloc[:, find_columns(own, names)].copy()


def none_as_level(table: Table, data: Any, columns: Iterable[int]) -> Table:
    """In those `columns` of a `table` made from `data`, give the cells that held None the level `NONE_LABEL`."""
    for j in () if isinstance(data, Table) or hasattr(data, "tocsc") else columns:
        if is_other_frame(data):
            import narwhals as nw

            column = nw.from_native(data, eager_only=True)[table.names[j]]
            rows = column.is_null().to_numpy() & (not column.dtype.is_numeric())
        else:
            frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data, dtype=object)
            own = list(map(str, frame.columns))
            rows = _nones(frame.iloc[:, own.index(table.names[j]) if table.names[j] in own else j])
        if rows.any():
            table = with_level(table, j, NONE_LABEL, rows)
    return table


def _nones(column: pd.Series) -> np.ndarray:
    return (
        np.array([cell is None for cell in column.tolist()]) if column.dtype == object else np.zeros(1, bool)
    )


def is_other_frame(data: Any) -> bool:
    """Whether `data` can only be a frame of polars, Arrow or the like."""
    known = Table | pd.DataFrame | pd.Series | np.ndarray | dict | list | tuple
    return not isinstance(data, known) and not hasattr(data, "tocsc")


def column_names(data: Any) -> tuple[str, ...] | None:
    """The user's names for the columns of `data`, if it has any."""
    return _names(_open(data))


def conform(data: Any, like: Table) -> Table:
    """Bring new rows into the columns, level codes and missing-value convention of `like`.

    A label that `like` does not have gets the code -1. Missing values are imputed as `like.fill` says.
    """
    if data is like:
        return like
    if like.transform is not None and not (isinstance(data, Table) and data.transform is not None):
        data = like.transform(data)
    table, positions = align_columns(data, names_to_find(like, data), len(like.names))
    table = none_as_level(table, data, [positions[j] for j, own in like.levels.items() if NONE_LABEL in own])
    table = take_columns(table, positions)
    table = as_levels(as_numbers(table, set(table.levels) - set(like.levels)), list(like.levels))
    differing = {j: labels for j, labels in like.levels.items() if table.levels[j] != labels}
    codes = {j: np.append(label_codes(table.levels[j], labels), -1) for j, labels in differing.items()}
    cells = filled(recoded(table, codes), like.fill)
    if like.absent_is_missing and isinstance(cells, np.ndarray):
        cells = _sparse(cells)
    return snap_to_sentinel(replace(like, cells=cells, index=table.index))


def to_frame(table: Table) -> pd.DataFrame:
    """A pandas frame of `table`, with its categorical columns as categories. A sparse table stays sparse."""
    if isinstance(table.cells, np.ndarray):
        frame = pd.DataFrame(table.cells, columns=list(table.names), copy=True)
    else:
        blocks = map(table.values, table.blocks(np.arange(len(table.names))))
        parts = (pd.arrays.SparseArray(column, fill_value=0.0) for block in blocks for column in block)
        frame = pd.DataFrame(dict(zip(table.names, parts, strict=True)))
    for j, labels in table.levels.items():
        codes = np.nan_to_num(table.values([j])[0], nan=-1).astype(np.intp)
        frame[table.names[j]] = pd.Categorical.from_codes(codes, pd.Index(labels, tupleize_cols=False))
    if table.index is not None:
        frame.index = table.index
    return frame


def _sparse(matrix: Any) -> Any:
    from scipy import sparse

    cells = sparse.csc_array(matrix, dtype=np.float64, copy=True)
    cells.sum_duplicates()
    return cells


def _open(data: Any) -> Any:
    """`data` as a Table, a pandas frame, or a numeric matrix, dense or sparse."""
    if isinstance(data, Table | pd.DataFrame):
        return data
    kind = type(data).__name__
    if kind.endswith("DMatrix") or (kind in {"Pool", "Dataset"} and hasattr(data, "get_label")):
        raise InputTypeError(
            f"A {kind} does not give back the table it was made from. Pass that frame, array or sparse "
            "matrix instead, and the labels as the target."
        )
    if isinstance(data, dict) and not hasattr(data, "tocsc"):
        return pd.DataFrame(data)
    if isinstance(data, list | tuple):
        data = np.array(data, dtype=object)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame(data)
    if is_other_frame(data):
        return as_pandas(data)
    if data.ndim != 2:
        raise InputError(
            f"The data must have rows and columns, but its shape is {data.shape}. "
            "For a single column, pass a one-column frame or reshape(-1, 1)."
        )
    if data.dtype == object and pd.api.types.infer_dtype(data.ravel()) in _NUMBER_KINDS:
        return np.where(pd.isna(data), np.nan, data).astype(np.float64)
    if isinstance(data, np.ma.MaskedArray) or data.dtype.kind not in "biuf":
        return pd.DataFrame(data)
    return data


def as_pandas(data: Any) -> pd.DataFrame:
    """A frame of polars, Arrow or the like in pandas, where a null is NaN."""
    import narwhals as nw

    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise InputTypeError(
            f"The data must be a pandas, polars or Arrow frame, an array or a sparse matrix, not "
            f"{type(data).__name__}. Collect a lazy frame first; read a file with endopy.read_table."
        )
    refuse_duplicates(frame.columns)
    if frame.implementation.is_pyarrow():
        return data.to_pandas()
    schema = frame.schema
    plain = [name for name, dtype in schema.items() if dtype.is_float() or dtype.is_integer()]
    parts = [pd.DataFrame(frame[:, plain].to_numpy(), columns=plain)] if plain else []
    for name in schema.keys() - plain:
        values, dtype = frame[name].to_list(), schema[name]
        ordered = isinstance(dtype, nw.Enum) and pd.CategoricalDtype(dtype.categories)
        parts.append(pd.Series(values, name=name, dtype=ordered or None).to_frame())
    return pd.concat(parts, axis=1)[frame.columns] if parts else pd.DataFrame()


def _names(source: Any) -> tuple[str, ...] | None:
    """The user's own column names. The numbers that pandas gives to unnamed columns are not names."""
    if isinstance(source, Table):
        return source.names if source.named else None
    if not isinstance(source, pd.DataFrame):
        return None
    columns = source.columns
    if columns.dtype.kind == "i" and np.array_equal(columns, np.arange(len(columns))):
        return None
    names = tuple(map(str, columns.tolist()))
    refuse_duplicates(names)
    return names


def names_to_find(like: Table, data: Any) -> Sequence[str] | None:
    """The names of `like`. If it came from a frame with numbered columns, those numbers, where `data` has them."""
    if like.named:
        return like.names
    width = len(like.names)
    numbered = like.index is not None and isinstance(data, pd.DataFrame) and set(data) == set(range(width))
    return tuple(map(str, range(width))) if numbered else None


def _check_width(source: Any, n_features: int, nameless: str) -> None:
    width = len(source.names) if isinstance(source, Table) else source.shape[1]
    if width != n_features:
        raise InputError(
            f"The data has {width} columns but the model was fitted on {n_features}, and they must be "
            f"matched by position because the {nameless} has no column names. Pass exactly the columns "
            "used in fitting, in that order."
        )


def _convert(source: Any, names: Sequence[str] | None) -> Table:
    if isinstance(source, Table):
        return source if source.named or names is None else replace(source, names=tuple(names), named=True)
    rows, width = source.shape
    if not rows or not width:
        raise InputError(f"The data is empty: it has {rows} rows and {width} columns.")
    shown = tuple(names) if names is not None else tuple(f"x{j}" for j in range(width))
    if isinstance(source, pd.DataFrame):
        return replace(_from_pandas(source, shown), named=names is not None)
    cells = np.array(source, np.float64, order="F") if isinstance(source, np.ndarray) else _sparse(source)
    return Table(shown, cells, named=names is not None)


def _from_pandas(frame: pd.DataFrame, names: tuple[str, ...]) -> Table:
    numeric = np.array([dtype.kind in "biuf" for dtype in frame.dtypes.tolist()])
    if numeric.all():
        cells = np.asfortranarray(frame.to_numpy(np.float64, copy=True, na_value=np.nan))
        return Table(names, cells, index=frame.index)
    cells = np.empty(frame.shape, order="F")
    cells[:, numeric] = frame.iloc[:, numeric].to_numpy(np.float64, na_value=np.nan)
    levels, text = {}, set()
    for j in np.flatnonzero(~numeric).tolist():
        column = _without_arrow(frame.iloc[:, j])
        cells[:, j], labels = _read_column(column, names[j])
        if labels is not None:
            levels[j] = labels
            if not isinstance(column.dtype, pd.CategoricalDtype):
                text.add(j)
    return Table(names, cells, levels, frame.index, text_columns=frozenset(text))


def _without_arrow(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.ArrowDtype):
        return column.array.__arrow_array__().to_pandas()
    return column


def _read_column(column: pd.Series, name: str) -> tuple[np.ndarray, tuple[Hashable, ...] | None]:
    """The numbers of a column, or its codes and labels."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        present = column.notna().to_numpy()
        kind = pd.api.types.infer_dtype(column[present].to_numpy(object))
        if kind in _NUMBER_KINDS:
            return np.where(present, column.to_numpy(object), np.nan).astype(np.float64), None
        if kind not in _LABEL_KINDS or not (kind == "string" or column.map(pd.api.types.is_scalar).all()):
            raise InputTypeError(
                f"Column {name!r} holds {kind} values ({column.dtype}), which are neither numbers nor "
                "labels. Convert it as in fitting, or drop it."
            )
        column = column.astype(pd.CategoricalDtype(sorted(column[present].unique(), key=str)))
    codes = column.cat.codes.to_numpy()
    return np.where(codes < 0, np.nan, codes), tuple(column.cat.categories.tolist())
