"""Opening a file of any supported format as `Cells`."""

import bz2
import gzip
import lzma
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import charset_normalizer

from endopy._utils.errors import InputError
from endopy._utils.optional import require
from endopy.files import delimited, workbook
from endopy.files.cells import Cells, with_row_names
from endopy.files.limits import check_bytes, check_size, damage_named, read_whole
from endopy.files.sheet import Dialect
from endopy.files.tools import biom, phyloseq, qiime
from endopy.rformat.read import read_rds

_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def open_cells(path: Path, dialect: Dialect, is_text: Callable[[str], bool]) -> Cells:
    """Read `path` by its suffix, and anything unknown as text. `is_text` tells the headers of IDs and labels."""
    suffix = path.suffix.lower()
    if suffix in (".rdata", ".rda"):
        raise InputError("R's workspaces are not read. Save the one object with saveRDS")
    if suffix in (".xls", ".ods", ".numbers", ".qzv", ".zip"):
        raise InputError(f"{suffix} files are not read. Save the table as CSV or .xlsx")
    if suffix in (".xlsx", ".xlsm"):
        return workbook.read(path, dialect, is_text)
    if suffix in (".parquet", ".pq"):
        return _parquet(path)
    if suffix == ".rds":
        return phyloseq.read(read_rds(path))
    content = qiime.unpack(path) if suffix == ".qza" else _unpacked(path)
    if biom.OPENING.match(content):
        return biom.read(content)
    text = _decoded(content, dialect.encoding or "cp1252")
    del content
    return delimited.parse(text, dialect.decimal, is_text)


def _unpacked(path: Path) -> bytes:
    check_bytes(path.stat().st_size)
    with _UNPACKERS.get(path.suffix.lower(), open)(path, "rb") as file:
        return read_whole(file, f"{path.suffix} file")


def _decoded(content: bytes, encoding: str) -> str:
    """`encoding` takes the place of cp1252 alone, since a study's other files may well be in UTF-8."""
    readings = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", encoding], threshold=math.inf
    )
    # The library's `best` goes by likeness to prose, and takes a no-break space in UTF-8 for cp1252.
    found = min(readings, key=lambda reading: not reading.encoding.startswith("utf"), default=None)
    if found is None:
        raise InputError(
            f"it is not text in UTF-8, UTF-16 or {encoding}. Save it as UTF-8, or name its encoding with --encoding"
        )
    return str(found).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _parquet(path: Path) -> Cells:
    parquet = require("pyarrow.parquet", "Reading Parquet", "pyarrow")
    with path.open("rb") as file:
        with damage_named("Parquet file"):
            source = parquet.ParquetFile(file)
        check_size(source.metadata.num_rows, source.metadata.num_columns)
        with damage_named("Parquet file"):
            frame = source.read().to_pandas()
    return Cells(with_row_names(frame))
