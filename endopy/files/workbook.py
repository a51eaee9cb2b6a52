"""An Excel workbook. Its worksheet is written out as text, so that it is read as a CSV file would be."""

import csv
import io
import warnings
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from endopy._utils.errors import InputError
from endopy.files import delimited
from endopy.files.cells import Cells
from endopy.files.limits import check_bytes, check_size, damage_named
from endopy.files.numbers import decimal_mark
from endopy.files.sheet import Dialect

_EXCEL_ROWS = 1 << 20
_ROWS_SEEN = 200


def read(path: Path, dialect: Dialect, is_text: Callable[[str], bool]) -> Cells:
    """The worksheet that `dialect` names, or else the first that holds a table."""
    import openpyxl

    wanted = dialect.sheet
    with path.open("rb") as file, warnings.catch_warnings(action="ignore", category=UserWarning):
        with damage_named("Excel workbook"):
            members = zipfile.ZipFile(file).infolist()
        check_bytes(sum(member.file_size for member in members))
        with damage_named("Excel workbook"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        for sheet in book.worksheets:
            if sheet.title == wanted or (wanted is None and sheet.sheet_state == "visible"):
                rows = _filled_rows(sheet)
                if wanted or sum(len(row) - row.count(None) > 1 for row in rows) > 1:
                    return replace(_cells(rows, dialect.decimal, is_text), worksheet=sheet.title)
    problem = f"it has no sheet {wanted!r}" if wanted else "none of its sheets holds a table"
    raise InputError(f"{problem}. Its sheets are: {', '.join(book.sheetnames)}")


def _filled_rows(sheet: Any) -> list[tuple[Any, ...]]:
    def rows() -> Iterator[tuple[Any, ...]]:
        with damage_named("Excel workbook"):
            yield from sheet.iter_rows(values_only=True)

    sheet.reset_dimensions()  # Some programs write wrong ones.
    kept, width = [], 0
    for count, row in enumerate(rows(), 1):
        check_size(count, width := max(width, len(row)))
        if count > _EXCEL_ROWS:
            raise InputError("it has more rows than Excel allows")
        if row.count(None) < len(row):
            kept.append(row)
    return [(*row, *[None] * (width - len(row))) for row in kept]


def _cells(rows: list[tuple[Any, ...]], decimal: str | None, is_text: Callable[[str], bool]) -> Cells:
    """Only numbers that are stored as text can show the decimal mark. The others are written with that."""
    typed = [cell for row in rows[1:_ROWS_SEEN] for cell in row[1:] if isinstance(cell, str)]
    decimal = decimal or decimal_mark([typed], ";")

    def written(number: float) -> str:
        return str(int(number)) if number.is_integer() else repr(number).replace(".", decimal or ".")

    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows([written(cell) if type(cell) is float else cell for cell in row] for row in rows)
    return replace(delimited.parse(text.getvalue(), decimal or ".", is_text, "\t"), decimal=decimal)
