"""Opening a file of any supported kind as a frame of cells."""

import csv
import gzip
import io
import os
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.optional import require
from endopy.files import delimited
from endopy.files.delimited import TooLargeError, check_size

MAX_UNPACKED_BYTES = 500_000_000
_EXCEL_ROWS = 1 << 20
_ARTIFACT_DATA = re.compile(r"[^/]+/data/(feature-table\.biom|taxonomy\.tsv)")

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Dialect:
    """What a file cannot always say of itself. See `endopy.read_table`."""

    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None
    missing: Collection[str] | None = None
    categorical: Collection[str] = ()


@dataclass(frozen=True)
class Cells:
    """A file's header and cells, its decimal mark, and the worksheet that they came from."""

    frame: pd.DataFrame
    decimal: str = "."
    worksheet: str | None = None


def open_cells(path: Path, dialect: Dialect, as_text: bool | Collection[str]) -> Cells:
    """Read `path` by its suffix. Anything unknown is taken for delimited text."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers", ".rds", ".rdata", ".qzv"):
        raise InputError(f"{suffix} files are not read. Save the table as CSV or .xlsx")
    if suffix in (".xlsx", ".xlsm"):
        text, worksheet = _worksheet(path, dialect.sheet)
        return Cells(*delimited.parse(text, decimal=".", as_text=as_text, separator="\t"), worksheet)
    if suffix in (".parquet", ".pq"):
        return Cells(_parquet(path))
    if suffix == ".biom":
        return Cells(_biom(path))
    if suffix == ".qza":
        return _artifact(path, dialect, as_text)
    return Cells(*delimited.parse(_text(path, dialect.encoding), decimal=dialect.decimal, as_text=as_text))


@contextmanager
def _damage_named(kind: str) -> Iterator[None]:
    """Put this around a library's call alone: none has one error for a damaged file, so all are caught."""
    try:
        yield
    except (MemoryError, PermissionError):
        raise
    except Exception as error:
        raise InputError(
            f"it is not a whole {kind} ({delimited.tidy(str(error))[:200]}). Save it again"
        ) from error


def _text(path: Path, encoding: str) -> str:
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            content = _unpack(file, "gzip file")
    else:
        content = path.read_bytes()
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding=encoding).read().removeprefix("\ufeff")
    except UnicodeError as error:
        raise InputError(
            f"it is not {encoding} text. Save it as UTF-8, or name its encoding: --encoding cp1252 for "
            "Excel's plain CSV, --encoding utf-16 for its Unicode text"
        ) from error
    except LookupError as error:
        raise InputError(f"{encoding!r} is not an encoding; try utf-8, utf-16 or cp1252") from error


def _unpack(file: IO[bytes] | gzip.GzipFile, kind: str) -> bytes:
    with _damage_named(kind):
        content = file.read(MAX_UNPACKED_BYTES + 1)
    _check_unpacked(len(content))
    return content


def _check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise TooLargeError(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB. Pass it as plain text")


def _worksheet(path: Path, wanted: str | None) -> tuple[str, str]:
    """The named worksheet, or else the first that holds a table, as tab-separated text; and its name."""
    import openpyxl

    quiet = warnings.catch_warnings(action="ignore", category=UserWarning)
    with path.open("rb") as file, quiet:
        with _damage_named("Excel workbook"):
            members = zipfile.ZipFile(file).infolist()
        _check_unpacked(sum(member.file_size for member in members))
        with _damage_named("Excel workbook"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        for sheet in book.worksheets:
            if sheet.title == wanted or (wanted is None and sheet.sheet_state == "visible"):
                sheet.reset_dimensions()
                text, wide_rows = _as_text(_rows(sheet))
                if wanted or wide_rows > 1:
                    return text, sheet.title
    problem = f"it has no sheet {wanted!r}" if wanted else "none of its sheets holds a table"
    raise InputError(f"{problem}. Its sheets are: {', '.join(book.sheetnames)}")


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    with _damage_named("Excel workbook"):
        yield from sheet.iter_rows(values_only=True)


def _as_text(rows: Iterable[tuple[Any, ...]]) -> tuple[str, int]:
    kept = []
    width = 0
    for count, row in enumerate(rows, 1):
        width = max(width, len(row))
        check_size(count, width)
        if count > _EXCEL_ROWS:
            raise InputError("it has more rows than Excel allows")
        if row.count(None) < len(row):
            kept.append([int(cell) if type(cell) is float and cell.is_integer() else cell for cell in row])
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(row + [None] * (width - len(row)) for row in kept)
    return text.getvalue(), sum(len(row) - row.count(None) > 1 for row in kept)


def _parquet(path: Path) -> pd.DataFrame:
    parquet = require("pyarrow.parquet", "Reading Parquet", "pyarrow")
    with path.open("rb") as file:
        with _damage_named("Parquet file"):
            source = parquet.ParquetFile(file)
        check_size(source.metadata.num_rows, source.metadata.num_columns)
        with _damage_named("Parquet file"):
            frame = source.read().to_pandas()
    if frame.index.name is not None or not pd.api.types.is_numeric_dtype(frame.index):
        frame.insert(0, frame.index.name or "", frame.index.astype(str), allow_duplicates=True)
    return frame.reset_index(drop=True).rename(columns=str)


def _biom(path: Path) -> pd.DataFrame:
    biom = require("biom", "Reading .biom files", "biom-format")
    with _damage_named("BIOM table"):
        table = biom.load_table(str(path))
    check_size(*table.shape)
    frame = pd.DataFrame(table.matrix_data.toarray(), columns=[str(name) for name in table.ids()])
    frame.insert(0, "#OTU ID", [str(name) for name in table.ids("observation")])
    lineages = [(entry or {}).get("taxonomy") or "" for entry in table.metadata(axis="observation") or ()]
    if any(lineages):
        frame["taxonomy"] = [each if isinstance(each, str) else "; ".join(each) for each in lineages]
    return frame


def _artifact(path: Path, dialect: Dialect, as_text: bool | Collection[str]) -> Cells:
    """The feature table or taxonomy inside a QIIME 2 artifact."""
    with TemporaryDirectory() as folder:
        with _damage_named("QIIME 2 artifact"):
            archive = zipfile.ZipFile(path)
        with archive:
            found = next(filter(None, map(_ARTIFACT_DATA.fullmatch, archive.namelist())), None)
            if not found:
                raise InputError("this QIIME 2 artifact holds neither a feature table nor a taxonomy")
            with _damage_named("QIIME 2 artifact"):
                file = archive.open(found[0])
            Path(folder, found[1]).write_bytes(_unpack(file, "QIIME 2 artifact"))
        return open_cells(Path(folder, found[1]), dialect, as_text)
