"""A file's cells as they were read, and the plain spelling of a cell or a header."""

import re
import unicodedata
from dataclasses import dataclass

import pandas as pd

FEATURE_IDS = "#OTU ID"
SAMPLE_IDS = "#SampleID"

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]+")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff")) | {0xA0: " ", 0x202F: " "}
_SAMPLE_HEADERS = {"id", "sampleid", "sample", "samplename", "samples"}
_FEATURE_HEADERS = {"otuid", "otu", "featureid", "asv", "asvid", "cladename"}


@dataclass(frozen=True)
class Cells:
    """A file's table. An empty cell is NaN, and an unnamed column is named "".

    `samples` and `taxonomy` are the tables that it holds besides, each with its IDs first. The other fields are
    None unless the file shows them.
    """

    frame: pd.DataFrame
    decimal: str | None = None
    worksheet: str | None = None
    samples_in: str | None = None
    samples: pd.DataFrame | None = None
    taxonomy: pd.DataFrame | None = None


def with_row_names(frame: pd.DataFrame, header: str = "") -> pd.DataFrame:
    """`frame` with its index as the first column, unless that only counts the rows."""
    if frame.index.nlevels > 1:
        frame = frame.reset_index(allow_duplicates=True)
    if frame.index.name is not None or not pd.api.types.is_numeric_dtype(frame.index):
        frame.insert(0, frame.index.name or header, frame.index.astype(str), allow_duplicates=True)
    return frame.reset_index(drop=True).rename(columns=str)


def tidy(text: str) -> str:
    """A cell without outer spaces or control characters, and with each accent spelled one way."""
    if text.isascii() and text.isprintable():
        return text.strip()
    return unicodedata.normalize("NFC", _CONTROLS.sub(" ", text.translate(_INVISIBLE)).strip())


def as_text(cell: object) -> str:
    """Any cell as text, with "" for an empty one."""
    if isinstance(cell, str):
        return cell
    return "" if pd.isna(cell) else f"{cell:.15g}" if isinstance(cell, float) else str(cell)  # type: ignore[call-overload]


def fold(text: str) -> str:
    """A name without case, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def heads_features(name: str) -> bool:
    """Whether a column of this name holds the IDs of taxa."""
    return fold(name) in _FEATURE_HEADERS


def heads_ids(name: str) -> bool:
    """Whether a column of this name holds the IDs of samples or taxa."""
    return fold(name) in _SAMPLE_HEADERS or heads_features(name)
