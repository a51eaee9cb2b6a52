"""Opening a file of any supported kind as a frame of cells."""

import csv
import gzip
import io
import math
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

import charset_normalizer
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.optional import require
from endopy._utils.workers import Progress, Workers
from endopy.files import bundles, delimited
from endopy.files.bundles import Cells
from endopy.files.limits import check_bytes, check_size
from endopy.rformat.read import read_rds

_EXCEL_ROWS = 1 << 20
_PIECE_BYTES = 1 << 22
_ARTIFACT_DATA = re.compile(r"[^/]+/data/(feature-table\.biom|taxonomy\.tsv)")
_BIOM_SHAPE = re.compile(rb'"shape"\s*:\s*\[\s*(\d{1,15})\s*,\s*(\d{1,15})')

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Dialect:
    """What a file cannot always say of itself. See `endopy.read_table`."""

    encoding: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    missing: Collection[str] | None = None
    categorical: Collection[str] = ()
    progress: Progress = "auto"


def open_cells(path: Path, dialect: Dialect, as_text: bool | Collection[str]) -> Cells:
    """Read `path` by its suffix. Anything unknown is taken for delimited text."""
    suffix = path.suffix.lower()
    if suffix in (".rdata", ".rda"):
        raise InputError("R's workspaces are not read. Save the one object with saveRDS")
    if suffix in (".xls", ".ods", ".numbers", ".qzv", ".zip", ".bz2", ".xz"):
        raise InputError(f"{suffix} files are not read. Save the table as CSV or .xlsx")
    if suffix in (".xlsx", ".xlsm"):
        text, worksheet = _worksheet(path, dialect)
        frame, _ = delimited.parse(text, decimal=dialect.decimal or ".", as_text=as_text, separator="\t")
        return Cells(frame, dialect.decimal, worksheet)
    if path.name.lower().endswith((".parquet", ".pq", ".biom", ".biom.gz", ".rds")):
        with Workers(1, dialect.progress).waiting("Reading"):
            if suffix == ".rds":
                return bundles.r_cells(read_rds(path))
            return Cells(_parquet(path)) if suffix in (".parquet", ".pq") else _biom(path)
    if suffix == ".qza":
        return _artifact(path, dialect, as_text)
    text = _text(path, dialect.encoding)
    return Cells(*delimited.parse(text, decimal=dialect.decimal, as_text=as_text, progress=dialect.progress))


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


def _text(path: Path, encoding: str | None) -> str:
    text = _decoded(_content(path), encoding).removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decoded(content: bytearray, encoding: str | None) -> str:
    """`encoding` takes the place of cp1252 alone, since a study's other files may well be in UTF-8."""
    try:
        "".encode(encoding or "utf_8")
    except (LookupError, ValueError) as error:
        raise InputError(f"{encoding!r} is not an encoding; try cp1250, mac_roman or gb18030") from error
    offered = ["utf_8", "utf_16", encoding or "cp1252"]
    readings = charset_normalizer.from_bytes(content, cp_isolation=offered, threshold=math.inf)
    # The library ranks readings by how much they look like prose, and would have 5 € in UTF-8 for cp1252.
    found = min(readings, key=lambda reading: not reading.encoding.startswith("utf"), default=None)
    if found is None:
        raise InputError(
            f"it is not text in UTF-8, UTF-16 or {encoding or 'cp1252'}. "
            "Save it as UTF-8, or name its encoding with --encoding"
        )
    return str(found)


def _content(path: Path) -> bytearray:
    check_bytes(path.stat().st_size)
    packed = path.suffix.lower() == ".gz"
    with gzip.open(path) if packed else path.open("rb") as file:
        return _unpack(file, "gzip file" if packed else "file")


def _unpack(file: IO[bytes] | gzip.GzipFile, kind: str) -> bytearray:
    content = bytearray()
    while True:
        with _damage_named(kind):
            piece = file.read(_PIECE_BYTES)
        if not piece:
            return content
        content += piece
        check_bytes(len(content))


def _worksheet(path: Path, dialect: Dialect) -> tuple[str, str]:
    """The named worksheet, or else the first that holds a table, as tab-separated text; and its name."""
    import openpyxl

    wanted = dialect.sheet
    quiet = warnings.catch_warnings(action="ignore", category=UserWarning)
    with path.open("rb") as file, quiet:
        with _damage_named("Excel workbook"):
            members = zipfile.ZipFile(file).infolist()
        check_bytes(sum(member.file_size for member in members))
        with _damage_named("Excel workbook"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        for sheet in book.worksheets:
            if sheet.title == wanted or (wanted is None and sheet.sheet_state == "visible"):
                rows = Workers(1, dialect.progress).shown(_rows(sheet), sheet.max_row, "Reading")
                sheet.reset_dimensions()
                text, wide_rows = _as_text(rows, dialect.decimal or ".")
                if wanted or wide_rows > 1:
                    return text, sheet.title
    problem = f"it has no sheet {wanted!r}" if wanted else "none of its sheets holds a table"
    raise InputError(f"{problem}. Its sheets are: {', '.join(book.sheetnames)}")


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    with _damage_named("Excel workbook"):
        yield from sheet.iter_rows(values_only=True)


def _as_text(rows: Iterable[tuple[Any, ...]], decimal: str) -> tuple[str, int]:
    kept = []
    width = 0
    for count, row in enumerate(rows, 1):
        width = max(width, len(row))
        check_size(count, width)
        if count > _EXCEL_ROWS:
            raise InputError("it has more rows than Excel allows")
        if row.count(None) < len(row):
            kept.append([_written(cell, decimal) if type(cell) is float else cell for cell in row])
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(row + [None] * (width - len(row)) for row in kept)
    return text.getvalue(), sum(len(row) - row.count(None) > 1 for row in kept)


def _written(number: float, decimal: str) -> str:
    return str(int(number)) if number.is_integer() else repr(number).replace(".", decimal)


def _parquet(path: Path) -> pd.DataFrame:
    parquet = require("pyarrow.parquet", "Reading Parquet", "pyarrow")
    with path.open("rb") as file:
        with _damage_named("Parquet file"):
            source = parquet.ParquetFile(file)
        check_size(source.metadata.num_rows, source.metadata.num_columns)
        with _damage_named("Parquet file"):
            frame = source.read().to_pandas()
    return bundles.with_row_names(frame)


def _biom(path: Path) -> Cells:
    biom = require("biom", "Reading .biom files", "biom-format")
    content = _content(path)
    if content.startswith(b"\x89HDF"):
        h5py = require("h5py", "Reading .biom files")
        with _damage_named("BIOM table"), h5py.File(io.BytesIO(content)) as file:
            n_rows, n_columns = map(int, file.attrs["shape"])
        check_size(n_rows, n_columns)
    elif shape := _BIOM_SHAPE.search(content):
        check_size(*map(int, shape.groups()))
    del content
    with _damage_named("BIOM table"):
        table = biom.load_table(str(path))
    check_size(*table.shape)
    return bundles.biom_cells(table)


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
