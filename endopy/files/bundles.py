"""Objects that hold a whole study: its counts, its taxonomy and its sample sheet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy.files.limits import check_size
from endopy.rformat.value import RValue

FEATURE_IDS = "#OTU ID"
SAMPLE_IDS = "#SampleID"
_NUMBERS = ("double", "integer", "logical")


@dataclass(frozen=True)
class Cells:
    """A file's header and cells.

    Attributes
    ----------
    decimal
        Its decimal mark, if it shows one.
    samples_in
        "rows" or "columns", if the file says.
    samples, taxonomy
        The sample sheet and the taxonomy that it holds besides, each with its IDs first.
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


def biom_cells(table: Any) -> Cells:
    """A `biom.Table`. What is known of its features and samples may stand under any keys."""
    features, samples = ([str(name) for name in table.ids(axis)] for axis in ("observation", "sample"))
    counts = pd.DataFrame(table.matrix_data.toarray(), features, samples, copy=False)
    return Cells(
        with_row_names(counts, FEATURE_IDS),
        samples=_biom_metadata(table.metadata(axis="sample"), samples, SAMPLE_IDS),
        taxonomy=_biom_metadata(table.metadata(axis="observation"), features, FEATURE_IDS),
    )


def _biom_metadata(entries: Sequence[Any] | None, ids: list[str], header: str) -> pd.DataFrame | None:
    rows = [{str(key): _biom_text(value) for key, value in (entry or {}).items()} for entry in entries or ()]
    return with_row_names(pd.DataFrame(rows, ids, dtype=object), header) if any(rows) else None


def _biom_text(value: Any) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{str(rank).lower()}__{_biom_text(name)}" for rank, name in value.items())
    if isinstance(value, list | tuple | np.ndarray):
        return "; ".join(map(_biom_text, value)).rstrip("; ")
    return value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)


def r_cells(value: RValue | None) -> Cells:
    """A phyloseq object, one of its parts, a matrix or a data frame."""
    classes = [] if value is None else value.strings("class")
    if value is not None and "phyloseq" in classes:
        counts = _r_counts(value.attributes.get("otu_table"))
        samples, taxonomy = (_r_frame(value.attributes.get(slot)) for slot in ("sam_data", "tax_table"))
        return Cells(
            counts,
            samples_in="columns",
            samples=None if samples is None else _r_named(samples, SAMPLE_IDS),
            taxonomy=None if taxonomy is None else _r_named(taxonomy, FEATURE_IDS),
        )
    if "otu_table" in classes:
        return Cells(_r_counts(value), samples_in="columns")
    if (frame := _r_frame(value)) is None:
        kind = f"an object of class {classes[0]}" if classes else "no table"
        raise InputError(
            f"it holds {kind}. Save a phyloseq object, a data frame, or a matrix with column names"
        )
    return Cells(with_row_names(frame))


def _r_named(frame: pd.DataFrame, header: str) -> pd.DataFrame:
    frame = frame.drop(columns=header, errors="ignore")
    return with_row_names(frame.set_axis(frame.index.astype(str)), header)


def _r_counts(value: RValue | None) -> pd.DataFrame:
    """phyloseq's `otu_table`, with the taxa in rows."""
    frame = _r_frame(value)
    in_rows = None if value is None else value.attributes.get("taxa_are_rows")
    if frame is None or in_rows is None or in_rows.kind != "logical" or len(in_rows.value) != 1:
        raise InputError("its phyloseq object has no whole otu_table. Save it again with saveRDS")
    return _r_named(frame if in_rows.value[0] else frame.T, FEATURE_IDS)


def _r_frame(value: RValue | None) -> pd.DataFrame | None:
    """A matrix with column names, or a data frame; None for anything else, such as an empty slot."""
    if value is None:
        return None
    if value.kind == "list" and "row.names" in value.attributes:
        named = zip(value.strings("names"), map(_r_column, value.value), strict=False)
        columns = [cells.rename(str(name)) for name, cells in named if cells is not None]
        if len({len(cells) for cells in columns}) != 1:
            return None
        frame, rows = pd.concat(columns, axis=1), value.strings("row.names")
        return frame.set_axis(list(map(str, rows))) if len(rows) == len(frame) else frame
    shape, names = value.attributes.get("dim"), value.attributes.get("dimnames")
    if shape is None or names is None or shape.kind != "integer" or names.kind != "list":
        return None
    labels = [list(map(str, each.value)) if each and each.kind == "character" else [] for each in names.value]
    cells = _r_column(RValue(value.kind, value.value))
    if cells is None or len(labels) != 2 or len(shape.value) != 2 or not labels[1]:
        return None
    n_rows, n_columns = shape.value.tolist()
    if len(cells) != n_rows * n_columns or len(labels[1]) != n_columns or len(labels[0]) not in (0, n_rows):
        return None
    check_size(n_rows, n_columns)
    return pd.DataFrame(
        cells.to_numpy().reshape(n_columns, n_rows).T, labels[0] or None, labels[1], copy=False
    )


def _r_column(value: RValue | None) -> pd.Series | None:
    """A vector. A list or a matrix within a data frame is no column."""
    if value is None or value.kind not in (*_NUMBERS, "character") or "dim" in value.attributes:
        return None
    cells = pd.Series(RValue(value.kind, value.value).to_python(), copy=False)
    if "factor" in value.strings("class"):
        return cells.map(dict(enumerate(value.strings("levels"), 1))).astype("category")
    return cells.astype(float).map({0: "FALSE", 1: "TRUE"}) if value.kind == "logical" else cells
