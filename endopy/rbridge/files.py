"""The table and target of `endopy compare`."""

from pathlib import Path
from typing import Any

import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.files.tables import read_metadata, read_table


def read_rows(
    table: Path, target: str, metadata: Path | None, **dialect: Any
) -> tuple[pd.DataFrame, pd.Series]:
    """The table without its target, and the target. A sample sheet is joined by sample ID."""
    sheet = None if metadata is None else read_metadata(metadata, **dialect)
    data = read_table(table, samples=None if sheet is None else sheet.index, **dialect)
    holder = data if sheet is None else sheet
    if target not in holder:
        raise InputError(
            f"{metadata or table} has no column {target!r}. Its columns are {listed(holder.columns)}."
        )
    if len(absent := data.index.difference(holder.index)):
        raise InputError(f"{metadata} lacks the samples {listed(absent)} of {table}.")
    y = data[target] if sheet is None else sheet[target].reindex(data.index)
    return data.drop(columns=target, errors="ignore"), y
