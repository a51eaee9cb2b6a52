"""Finding the table in delimited text: its separator, its header and its decimal mark."""

import csv
import io
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection
from itertools import zip_longest

import pandas as pd

from endopy._utils.errors import InputError

# From 3.1, pandas reads every float exactly, and deprecates the option that asks for it.
_PANDAS = tuple(int(part) for part in pd.__version__.split(".")[:2])
_EXACT_FLOATS = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
MAX_CELLS = 100_000_000
MAX_COLUMNS = 250_000
_HEAD_LINES = 200
_HEAD_COLUMNS = 500
_HEAD_CHARACTERS = 1 << 21
_LONGEST_OPENING = 30_000_000
_THREE_LINES = re.compile(r"(?:.*\n?){3}")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]+")
_MARKED_NUMBER = re.compile(r"[-+]?\d*([.,])\d+([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SMALL_COUNT = re.compile(r"[1-9]\d{0,2}")
_SAMPLE_HEADERS = {"id", "sampleid", "sample", "samplename", "samples"}
_FEATURE_HEADERS = {"otuid", "otu", "featureid", "asv", "asvid", "cladename"}


class TooLargeError(InputError):
    """A file past one of the stated limits."""


def check_size(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MAX_CELLS or n_columns > MAX_COLUMNS:
        raise TooLargeError(
            f"it spans over {MAX_CELLS:,} cells or {MAX_COLUMNS:,} columns. "
            "Drop the rare features or stray cells first"
        )


def tidy(text: str) -> str:
    """A cell without outer spaces or control characters, and with each accent spelled one way."""
    return unicodedata.normalize("NFC", _CONTROLS.sub(" ", text).strip())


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
    text: str, *, decimal: str | None, as_text: bool | Collection[str], separator: str | None = None
) -> tuple[pd.DataFrame, str]:
    """Read a table, and say which decimal mark it uses.

    The first column, ID columns and those in `as_text` stay text. Other columns of plain numbers become
    numbers. An empty cell is NaN, and an unnamed column is named "".
    """
    if "\0" in text:
        raise InputError("it holds NUL characters, so it is not plain text. Save it as CSV in UTF-8")
    opening = text[: _THREE_LINES.match(text, _HEAD_CHARACTERS).end()]  # type: ignore[union-attr]
    if len(opening) > _LONGEST_OPENING:
        raise TooLargeError(
            f"its first lines hold over {_LONGEST_OPENING:,} characters. Drop the rare features"
        )
    separator = separator or _separator(opening)
    head = _head(opening, separator)
    at = _header_position([row for row, _ in head])
    names, start = head[at]
    rows = [row for row, _ in head[at + 1 :] if any(row) and not row[0].startswith("#")]
    # R's write.table gives the column of row names no header cell.
    if names[0] and rows and all(len(row) == len(names) + 1 for row in rows) and any(r[-1] for r in rows):
        names = ["", *names]
    check_size(text.count("\n"), len(names))
    decimal = decimal or _decimal_mark(rows, names, separator)
    first = next(position for position, name in enumerate([*names, "end"]) if name)
    wanted = set(names if as_text is True else as_text or ())
    kept = {0, max(first - 1, 0), *(at for at, name in enumerate(names) if heads_ids(name) or name in wanted)}
    frame = _body(text[start:], separator, decimal, len(names), kept)
    return frame.set_axis(names, axis=1), decimal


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
    """The first row that is about as wide as the table, and is no comment."""
    filled = [sum(map(bool, row)) for row in rows]
    wide = sorted(count for count in filled if count > 1)
    if not wide:
        raise InputError(
            "it holds no table of two or more columns. Separate the columns with commas, tabs or semicolons"
        )
    width = wide[3 * len(wide) // 4]
    for at, row in enumerate(rows):
        if width == 2 and len(row) == 2 and row[1] and not row[0]:
            return at
        if 2 * filled[at] <= width:
            continue
        comment = row[0].startswith("#") and row[0][1:2] in ("", " ", "#") and not heads_ids(row[0])
        if not comment and not any(later[:1] == ["#clade_name"] for later in rows[at + 1 :]):
            return at
    raise InputError("it has no header. Put the column names in a row above the data")


def _decimal_mark(rows: list[list[str]], names: list[str], separator: str) -> str:
    certain: Counter[str] = Counter()
    suspect = None
    for name, cells in zip(names[:_HEAD_COLUMNS], zip_longest(*rows, fillvalue=""), strict=False):
        numbers = (
            [] if not name or heads_ids(name) else list(filter(None, map(_MARKED_NUMBER.fullmatch, cells)))
        )
        doubtful = [number[0] for number in numbers if _MAYBE_THOUSANDS.fullmatch(number[0])]
        certain.update(number[1] for number in numbers if not _MAYBE_THOUSANDS.fullmatch(number[0]))
        if separator == ";" or (separator != "," and any(map(_SMALL_COUNT.fullmatch, cells))):
            suspect = suspect or next((cell for cell in doubtful if "." in cell), None)
    if suspect and not certain:
        raise InputError(
            f"the point in {suspect} may mark decimals or thousands. "
            "Pass --decimal . for decimals, or save the numbers without thousands separators"
        )
    return "," if certain[","] > certain["."] else "."


def _body(text: str, separator: str, decimal: str, width: int, as_text: set[int]) -> pd.DataFrame:
    too_wide = (
        f"a row has more cells than the {width} of the header. "
        "Check the header, and put quotes around cells that hold the separator"
    )
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            frame = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=separator,
                decimal=decimal,
                names=range(width + 1),
                index_col=False,
                dtype=dict.fromkeys(as_text, object),
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                low_memory=False,
                **_EXACT_FLOATS,
            )
    except pd.errors.ParserWarning as error:
        raise InputError(too_wide) from error
    except pd.errors.ParserError as error:
        unclosed = "EOF inside string" in str(error)
        raise InputError("a quote is opened and never closed" if unclosed else too_wide) from error
    frame = frame.copy()  # One block of memory for each type, not for each column: far faster when wide.
    spare = frame.pop(width).notna()
    if spare.any():
        raise InputError(f"{too_wide} (the row starts with {frame[0][spare].iloc[0]!r})")
    return frame
