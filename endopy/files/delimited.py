"""Finding the table in delimited text: its separator, its header and its decimal mark."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from itertools import pairwise, zip_longest

import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.workers import Progress, Workers
from endopy.files import body
from endopy.files.limits import MAX_OPENING, check_size
from endopy.files.numbers import NO_NUMBER, NUMBER, decimal_mark, is_numeral

_HEAD_LINES = 200
_HEAD_COLUMNS = 500
_HEAD_CHARACTERS = 1 << 21
_THREE_LINES = re.compile(r"(?:.*\n?){3}")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]+")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff")) | {0xA0: " ", 0x202F: " "}
_SAMPLE_HEADERS = {"id", "sampleid", "sample", "samplename", "samples"}
_FEATURE_HEADERS = {"otuid", "otu", "featureid", "asv", "asvid", "cladename"}
_NO_HEADER = "it has no header. Put the column names in a row above the data"


def tidy(text: str) -> str:
    """A cell without outer spaces or control characters, and with each accent spelled one way."""
    if text.isascii() and text.isprintable():
        return text.strip()
    return unicodedata.normalize("NFC", _CONTROLS.sub(" ", text.translate(_INVISIBLE)).strip())


def fold(text: str) -> str:
    """A name without case, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def heads_features(name: str) -> bool:
    """Whether a column of this name holds the IDs of taxa."""
    return fold(name) in _FEATURE_HEADERS


def heads_ids(name: str) -> bool:
    """Whether a column of this name holds the IDs of samples or taxa."""
    return fold(name) in _SAMPLE_HEADERS or heads_features(name)


def parse(
    text: str,
    *,
    decimal: str | None,
    as_text: bool | Collection[str],
    separator: str | None = None,
    progress: Progress = False,
) -> tuple[pd.DataFrame, str | None]:
    """Read a table, and say which decimal mark it uses, if it shows one.

    The first column, ID columns and those in `as_text` stay text. Other columns of plain numbers become
    numbers. An empty cell is NaN, and an unnamed column is named "".
    """
    if "\0" in text:
        raise InputError("it holds NUL characters, so it is not plain text. Save it as CSV in UTF-8")
    end = _THREE_LINES.match(text, _HEAD_CHARACTERS).end()  # type: ignore[union-attr]
    if end > MAX_OPENING:
        raise InputError(f"its first lines hold over {MAX_OPENING:,} characters. Drop the rare features")
    separator = separator or _separator(text[:end])
    head = _head(text[:end], separator)
    at = _header_position([row for row, _ in head])
    names, start = head[at]
    rows = [row for row, _ in head[at + 1 :] if any(row) and not row[0].startswith("#") and row != names]
    # R's write.table gives the column of row names no header cell.
    if names[0] and rows and all(len(row) == len(names) + 1 for row in rows) and any(r[-1] for r in rows):
        names = ["", *names]
    check_size(text.count("\n"), len(names))
    columns = list(zip_longest(*rows, fillvalue=""))
    if _is_like_data(names, columns):
        raise InputError(_NO_HEADER)
    if decimal is None:
        measured = zip(names[:_HEAD_COLUMNS], columns, strict=False)
        decimal = decimal_mark((cells for name, cells in measured if name and not heads_ids(name)), separator)
    first = next(position for position, name in enumerate([*names, "end"]) if name)
    wanted = set(names if as_text is True else as_text or ())
    kept = {0, max(first - 1, 0), *(at for at, name in enumerate(names) if heads_ids(name) or name in wanted)}
    frame = None
    if len(text) > body.BLOCK_CHARACTERS and len(columns) == len(names):
        numeric = [at not in kept and _plain_numbers(cells, decimal) for at, cells in enumerate(columns)]
        frame = body.read_regular_rows(text, start, separator, decimal or ".", numeric, progress)
    if frame is None:
        with Workers(1, progress).waiting("Reading"):
            frame = body.read_rows(text[start:], separator, decimal or ".", len(names), kept)
    return frame.set_axis(names, axis=1), decimal


def _plain_numbers(cells: Collection[str], decimal: str | None) -> bool:
    found = {cell for cell in set(cells) if cell and cell.casefold() not in NO_NUMBER}
    if decimal == ",":
        found = {cell.replace(".", "?").replace(",", ".") for cell in found}
    return bool(found) and all(map(NUMBER.fullmatch, found))


def _head(text: str, separator: str) -> list[tuple[list[str], int]]:
    """The first rows, each with the offset at which it ends."""
    stream = io.StringIO(text)
    head = []
    try:
        for row in csv.reader(stream, delimiter=separator, skipinitialspace=True):
            check_size(1, len(row) // 8)  # A wrong separator may split each lineage of a header.
            head.append(([cell.strip() for cell in row], stream.tell()))
            if len(head) == _HEAD_LINES:
                break
    except csv.Error:  # A wrong separator makes one cell of a whole line, too long for the reader.
        pass
    return head


def _separator(text: str) -> str:
    """The mark that gives most lines one width. Lineages hold semicolons, which misleads `csv.Sniffer`."""

    def agreement(separator: str) -> int:
        widths = Counter(len(row) for row, _ in _head(text, separator) if len(row) > 1)
        return max(widths.values(), default=0)

    agreements = {separator: agreement(separator) for separator in "\t;,"}
    best = max(agreements, key=agreements.__getitem__)
    return best if agreements[best] else " "


def _header_position(rows: list[list[str]]) -> int:
    """The first row that is about as wide as the table. One that starts with # is a comment or the header."""
    filled = [sum(map(bool, row)) for row in rows]
    counts = sorted(count for count in filled if count > 1)
    if not counts:
        raise InputError(
            "it holds no table of two or more columns. Separate the columns with commas, tabs or semicolons"
        )
    width = counts[3 * len(counts) // 4]
    wide = [
        at
        for at, row in enumerate(rows)
        if 2 * filled[at] > width or (width == len(row) == 2 and row[1] and not row[0])
    ]
    first = next((at for at in wide if not rows[at][0].startswith("#")), len(rows))
    marked = [at for at in wide if at < first]
    if not marked:
        return first
    if first == len(rows):
        return marked[0]
    if of_ids := [at for at in marked if heads_ids(rows[at][0])]:
        return of_ids[-1]
    row, comment = rows[first], rows[marked[-1]]
    if not row[0] or heads_ids(row[0]) or len(comment) < filled[first] - 1:
        return first
    below = zip_longest(*(rows[at] for at in wide if at > first), fillvalue="")
    is_data = any(map(is_numeral, row)) or any(map(_recurs, row[:_HEAD_COLUMNS], below))
    return marked[-1] if is_data or comment[0][1:2] not in (" ", "#") else first


def _shape(cell: str) -> str:
    """What cells of one column have in common: 0 for a number, ; for a lineage, S0 for S12."""
    if NUMBER.fullmatch(cell.replace(",", ".")):
        return "0"
    return ";" if "__" in cell or cell.count(";") > 1 else re.sub(r"\d+", "0", cell)


def _recurs(cell: str, below: Collection[str]) -> bool:
    return bool(cell) and _shape(cell) in map(_shape, below)


def _is_like_data(names: list[str], columns: list[tuple[str, ...]]) -> bool:
    """Whether the supposed header is just another row. A taxonomy may lack its header, and numbers may count up."""
    if len(columns) != len(names) or _shape(names[1]) == ";":
        return False
    if all(map(NUMBER.fullmatch, names)) and all(float(a) < float(b) for a, b in pairwise(names)):
        return False
    return all(map(_recurs, names[:_HEAD_COLUMNS], columns))
