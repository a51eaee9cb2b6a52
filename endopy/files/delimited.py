"""Delimited text, whose first lines show the separator, the header and the decimal mark; a library reads the rest."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import groupby, islice
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy.files.cells import Cells, heads_ids, tidy
from endopy.files.header import Column, find_header
from endopy.files.limits import MAX_OPENING, check_size
from endopy.files.numbers import NO_NUMBER, NUMBER, decimal_mark

_HEAD_LINES = 200
_HEAD_COLUMNS = 500
_HEAD_CHARACTERS = 1 << 21
_THREE_LINES = re.compile(r"(?:.*\n?){3}")
_MANY_COLUMNS = 200
# From 3.1, pandas reads every float exactly, and deprecates the option that asks for it.
_PANDAS = tuple(int(part) for part in pd.__version__.split(".")[:2])
_EXACT_FLOATS = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


def parse(
    text: str, decimal: str | None, is_text: Callable[[str], bool], separator: str | None = None
) -> Cells:
    """Columns of plain numbers become numbers, but for the first and those whose header `is_text` accepts."""
    if "\0" in text:
        raise InputError("it holds NUL characters, so it is not plain text. Save it as CSV in UTF-8")
    opening = text[: _THREE_LINES.match(text, _HEAD_CHARACTERS).end()]  # type: ignore[union-attr]
    if len(opening) > MAX_OPENING:
        raise InputError(f"its first lines hold over {MAX_OPENING:,} characters. Drop the rare features")
    separator = separator or _separator(opening)
    rows, ends = _head(opening, separator)
    position, columns = find_header(rows)
    check_size(text.count("\n"), len(columns))
    measured = [cells for name, cells in columns[:_HEAD_COLUMNS] if name and not heads_ids(name)]
    decimal = decimal or decimal_mark(measured, separator)
    frame = _body(
        text[ends[position] :].encode(errors="replace"), columns, separator, decimal or ".", is_text
    )
    return Cells(frame.set_axis([name for name, _ in columns], axis=1), decimal)


def _head(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the offsets at which they end."""
    stream = io.StringIO(text)
    rows, ends = [], []
    with suppress(csv.Error):  # A wrong separator makes one cell of a whole line, too long for the reader.
        for row in islice(csv.reader(stream, delimiter=separator, skipinitialspace=True), _HEAD_LINES):
            check_size(1, len(row) // 8)  # A wrong separator may split each lineage of a header.
            rows.append(list(map(str.strip, row)))
            ends.append(stream.tell())
    return rows, ends


def _separator(text: str) -> str:
    """The mark that gives most lines one width. Lineages hold semicolons, which misleads `csv.Sniffer`."""

    def agreement(separator: str) -> int:
        widths = Counter(len(row) for row in _head(text, separator)[0] if len(row) > 1)
        return max(widths.values(), default=0)

    agreements = {separator: agreement(separator) for separator in "\t;,"}
    best = max(agreements, key=agreements.__getitem__)
    return best if agreements[best] else " "


def _body(
    body: bytes, columns: list[Column], separator: str, decimal: str, is_text: Callable[[str], bool]
) -> pd.DataFrame:
    first = next((at for at, (name, _) in enumerate(columns) if name), 0)
    text = {0, max(first - 1, 0), *(at for at, (name, _) in enumerate(columns) if is_text(tidy(name)))}
    numeric, gaps = _numeric(columns, text)
    whole = [kind and gaps.isdisjoint(cells) for kind, (_, cells) in zip(numeric, columns, strict=True)]
    if whole.count(False) < _MANY_COLUMNS < whole.count(True) and decimal == "." and _has_plain_quotes(body):
        with suppress(ValueError):
            return _whole_rows(body, separator, whole)
    empty = {at: gaps if is_numeric else {""} for at, is_numeric in enumerate([*numeric, False])}
    dtype = dict.fromkeys(text, object)
    return _any_rows(body, len(columns), sep=separator, decimal=decimal, dtype=dtype, na_values=empty)


def _numeric(columns: list[Column], text: set[int]) -> tuple[list[bool], set[str]]:
    """Which columns start with numbers, and the words for a gap among those, which elsewhere may be labels."""
    seen = set().union(*(cells for _, cells in columns))
    gaps = {cell for cell in seen if cell.casefold() in NO_NUMBER} | {"", "NA"}
    plain = gaps | {cell for cell in seen if NUMBER.fullmatch(cell.replace(",", "."))}
    return [
        at not in text and plain.issuperset(cells) and not gaps.issuperset(cells)
        for at, (_, cells) in enumerate(columns)
    ], gaps


def _has_plain_quotes(body: bytes) -> bool:
    """NumPy neither refuses a quote that is never closed, nor knows one after a space."""
    return body.count(b'"') % 2 == 0 and b' "' not in body


def _whole_rows(body: bytes, separator: str, numeric: list[bool]) -> pd.DataFrame:
    """Rows without a gap among their numbers, as abundances are. On so many, pandas takes twice the time and memory."""
    fields = np.dtype([("", float if kind else object, (len(list(run)),)) for kind, run in groupby(numeric)])
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of a table without rows.
        rows = np.loadtxt(io.BytesIO(body), fields, None, separator, ndmin=1, encoding="utf-8", quotechar='"')
    runs = (rows[name] for name in fields.names or ())
    runs = (np.where(run == "", np.nan, run) if run.dtype == object else run for run in runs)
    return pd.concat([pd.DataFrame(run, dtype=run.dtype, copy=False) for run in runs], axis=1)


def _any_rows(body: bytes, width: int, **options: Any) -> pd.DataFrame:
    too_wide = (
        f"a row has more cells than the {width} of the header. "
        "Check the header, and put quotes around cells that hold the separator"
    )
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            frame = pd.read_csv(
                io.BytesIO(body),
                names=range(width + 1),
                index_col=False,
                keep_default_na=False,
                skipinitialspace=True,
                low_memory=False,
                **options | _EXACT_FLOATS,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        unclosed = "EOF inside string" in str(error)
        raise InputError("a quote is opened and never closed" if unclosed else too_wide) from error
    except OverflowError as error:
        raise InputError("it holds a whole number too large for any measurement") from error
    if (spare := frame.pop(width).notna()).any():
        raise InputError(f"{too_wide} (the row starts with {frame[0][spare].iloc[0]!r})")
    return frame.copy()  # One block of memory for each type, not for each column: far faster when wide.
