"""A BIOM table, in HDF5 or JSON. What is known of its features and samples may stand under any keys."""

import io
import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.optional import require
from endopy.files.cells import FEATURE_IDS, SAMPLE_IDS, Cells, with_row_names
from endopy.files.limits import check_size, damage_named

OPENING = re.compile(rb'(\x89HDF)|(?:\xef\xbb\xbf)?\s*\{\s*"')


def read(content: bytes) -> Cells:
    table = _table(content)
    features, samples = (list(map(str, table.ids(axis))) for axis in ("observation", "sample"))
    counts = pd.DataFrame(table.matrix_data.toarray(), features, samples, copy=False)
    return Cells(
        with_row_names(counts, FEATURE_IDS),
        samples=_metadata(table.metadata(axis="sample"), samples, SAMPLE_IDS),
        taxonomy=_metadata(table.metadata(axis="observation"), features, FEATURE_IDS),
    )


def _table(content: bytes) -> Any:
    biom, h5py = (require(name, "Reading .biom files", "biom-format") for name in ("biom", "h5py"))
    is_hdf5 = content.startswith(b"\x89HDF")
    with damage_named("BIOM table"):
        source = h5py.File(io.BytesIO(content)) if is_hdf5 else json.loads(content)
        n_rows, n_columns = map(int, (source.attrs if is_hdf5 else source)["shape"])
    check_size(n_rows, n_columns)
    with damage_named("BIOM table"):
        table = biom.Table.from_hdf5(source) if is_hdf5 else biom.Table.from_json(_with_keys(source))
    check_size(*table.shape)
    return table


def _with_keys(document: Any) -> Any:
    """R's biomformat writes what is known of a feature or a sample as a list without names. Only a lineage is clear."""
    for feature in document["rows"]:
        if isinstance(feature.get("metadata"), list | str):
            feature["metadata"] = {"taxonomy": feature["metadata"]}
    for sample in document["columns"]:
        if isinstance(sample.get("metadata"), list | str):
            sample["metadata"] = None
    return document


def _metadata(entries: Any, ids: list[str], header: str) -> pd.DataFrame | None:
    rows = [{str(key): _text(value) for key, value in (entry or {}).items()} for entry in entries or ()]
    return with_row_names(pd.DataFrame(rows, ids, dtype=object), header) if any(rows) else None


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{str(rank).lower()}__{_text(name)}" for rank, name in value.items())
    if isinstance(value, list | tuple | np.ndarray):
        return "; ".join(map(_text, value)).rstrip("; ")
    text = value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)
    is_list = text.startswith("['")  # As Python prints one.
    return text[2:-2].replace("', '", "; ") if is_list else text
