"""From a file's cells to a `Sheet`: columns that have names, and rows that hold data."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy._utils.workers import Workers
from endopy.files.cells import as_text, fold, heads_ids, tidy
from endopy.files.numbers import NUMBER
from endopy.files.sheet import Dialect, PathLike, Sheet, with_columns
from endopy.files.sources import open_cells
from endopy.files.tools import lefse, qiime

_TOTALS = {"total", "totals", "sum", "grandtotal"}
_COMMENT = re.compile(r"```|#(?!(N/A|[A-Z/0]+[!?]|[0-9A-Fa-f]{6})$)")  # But not Excel's errors, or a colour.
_RULED = re.compile(r"[-\u2013\u2014=_*:|+ ]*[-\u2013\u2014=_][-\u2013\u2014=_*:|+ ]*|")


def read_sheet(
    path: PathLike,
    dialect: Dialect,
    text: Collection[str] | None = None,
    samples: Collection[str] = (),
    target: str | None = None,
) -> Sheet:
    """Read a file's table, without its empty rows, comments and row of totals.

    IDs and the columns `text` are kept as text; by default all are, as in a sample sheet. The IDs of `samples` and
    the name of the `target` may show that rows above the features are a sample sheet.
    """
    if not (path := Path(path)).exists():
        raise FileNotFoundError(f"There is no file {path}.")
    name, kept = path.name, set(map(fold, text or ()))
    try:
        with Workers(1, dialect.progress).waiting("Reading"):
            cells = open_cells(
                path, dialect, lambda each: text is None or heads_ids(each) or fold(each) in kept
            )
        name += f" (sheet {cells.worksheet!r})" if cells.worksheet else ""
        dialect = replace(dialect, decimal=cells.decimal)
        cells = lefse.split(cells, path.suffix, samples, target)
        sheet = _cleaned(Sheet(name, cells.frame, dialect, samples_in=cells.samples_in), text is None)
        own, taxonomy = (
            None if frame is None or frame.shape[1] < 2 else _cleaned(Sheet(name, frame, dialect), False)
            for frame in (cells.samples, cells.taxonomy)
        )
    except InputError as error:
        raise InputError(f"Cannot read {name}: {str(error).rstrip('.')}.") from error
    return replace(sheet, samples=own, taxonomy=taxonomy)


def _cleaned(sheet: Sheet, is_sample_sheet: bool) -> Sheet:
    sheet = sheet.with_frame(_named_columns(sheet.frame))
    columns = {name: sheet.frame[name] for name in sheet.text_columns}
    factors = {name: "categorical" for name, cells in columns.items() if cells.dtype == "category"}
    frame = with_columns(sheet.frame, {name: _tidied(cells) for name, cells in columns.items()})
    if codes := list(map(float, filter(NUMBER.fullmatch, sheet.dialect.missing or ()))):
        frame = frame.mask(frame.isin(codes))
    sheet = qiime.with_directives(replace(sheet, frame=frame, types=factors))
    frame = _data_rows(sheet.frame, is_sample_sheet)
    if len(frame) > 1 and _ends_in_totals(frame):
        return sheet.with_frame(frame.iloc[:-1], "The table's last row holds totals, and was left out.")
    return sheet.with_frame(frame)


def _named_columns(frame: pd.DataFrame) -> pd.DataFrame:
    names = list(map(tidy, frame.columns))
    used = [at for at, name in enumerate(names) if name or frame.iloc[:, at].notna().any()]
    frame = frame.set_axis(pd.Index(names, object), axis=1)
    frame = frame.iloc[:, used] if len(used) < len(names) else frame
    if frame.shape[1] < 2:
        raise InputError("it holds no table of two or more columns")
    if "" in frame.columns[1:]:
        raise InputError(
            f"column {list(frame.columns).index('', 1) + 1} has values but no name. The header must be one "
            f"row that names every column; the one found has {listed(filter(None, frame.columns), 3)}"
        )
    if repeated := [name for name, count in Counter(frame.columns).items() if count > 1]:
        raise InputError(f"its header has {listed(repeated)} more than once. Give each column its own name")
    return frame


def _tidied(column: pd.Series) -> pd.Series:
    filled = column.notna().to_numpy()
    codes, distinct = pd.factorize(np.array(list(map(str, column.to_numpy(object)[filled])), object))
    cells = np.full(len(column), np.nan, object)
    cells[filled] = np.array([tidy(cell) or np.nan for cell in distinct], object)[codes]
    return pd.Series(cells, column.index, dtype=object, copy=False)


def _data_rows(frame: pd.DataFrame, is_sample_sheet: bool) -> pd.DataFrame:
    """Without empty rows, rows of dashes, comments and repeats of the header, which all show in their first cell."""
    first, header = list(map(as_text, frame.iloc[:, 0].tolist())), list(frame.columns)
    odd = [at for at, cell in enumerate(first) if cell == header[0] or _starts_oddly(cell)]
    # As in QIIME 2, any row of a sample sheet may be commented out, unless all IDs are like #1.
    any_comment = is_sample_sheet and not all(cell.startswith("#") for cell in first if cell)
    has_labels = 2 * len(set(first)) <= len(first)

    def is_data(row: np.ndarray) -> bool:
        start = as_text(row[0])
        if start and [start, row[1]] == header[:2]:
            return False
        if _COMMENT.match(start):
            return not any_comment and any(map(NUMBER.fullmatch, map(as_text, row)))
        return (has_labels and len(start) == 1) or not all(map(_RULED.fullmatch, map(as_text, row)))

    skipped = [at for at, row in zip(odd, frame.iloc[odd].to_numpy(object), strict=True) if not is_data(row)]
    if len(skipped) == len(frame):
        raise InputError("it has a header but no rows of data")
    return frame.drop(index=frame.index[skipped]).reset_index(drop=True) if skipped else frame


def _starts_oddly(cell: str) -> bool:
    return bool(_COMMENT.match(cell) or _RULED.fullmatch(cell))


def _ends_in_totals(frame: pd.DataFrame) -> bool:
    """Whether the last row starts with "Total", and that is not just a label that other rows have too."""
    for _, column in frame.items():
        if cell := as_text(column.iloc[-1]):
            return fold(cell) in _TOTALS and (column == cell).sum() == 1
    return False
