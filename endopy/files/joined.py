"""A table and its sample sheet, joined by sample ID."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.files.layout import Layout, read_layout
from endopy.files.samples import match_ids, read_samples, refuse_repeats
from endopy.files.sheet import Dialect, PathLike, Sheet

UNMATCHED = ("are in the table but not in the sample sheet", "are in the sample sheet but not in the table")


@dataclass(frozen=True, eq=False)
class Join:
    """The positions of the table's samples that the sheet has too, their IDs there, and the IDs left out."""

    rows: np.ndarray
    ids: pd.Index
    left_out: dict[str, list[str]]


def join(layout: Layout, sheet: Sheet | None, target: str) -> Join:
    """Match the samples. Without a sample sheet, the table must hold `target` itself."""
    table = layout.others
    labels = table.frame.index
    if sheet is None:
        return _alone(layout, target)
    matches = match_ids(map(str, labels), sheet.frame.index) if labels.dtype.kind not in "iu" else {}
    if not matches:
        raise _no_match(table, sheet)
    if len(labels) == 1:
        raise InputError(f"{table.name} holds one sample. Merge the samples' profiles into one table first.")
    rows = np.flatnonzero(labels.isin(list(matches)))
    refuse_repeats(labels[rows], table.name)
    ids = pd.Index([matches[label] for label in labels[rows]], name=sheet.frame.index.name)
    unmatched = [label for label in labels if label not in matches], list(sheet.frame.index.difference(ids))
    return Join(rows, ids, {reason: each for reason, each in zip(UNMATCHED, unmatched, strict=True) if each})


def _alone(layout: Layout, target: str) -> Join:
    table = layout.others
    if layout.abundances is not None:
        if table.lookup(target) is None and not (layout.plain_columns or layout.about_samples):
            raise InputError(
                f"{table.name} holds taxa, and no column {target!r}. Pass the sample sheet with --metadata."
            )
        refuse_repeats(table.frame.index, table.name)
    return Join(np.arange(len(table.frame)), table.frame.index, {})


def _no_match(table: Sheet, sheet: Sheet) -> InputError:
    if table.frame.index.dtype.kind in "iu":
        return InputError(
            f"{table.name} has no column of sample IDs, so it cannot be joined to {sheet.name}."
        )
    labels: Sequence[str] = [*table.frame.index, *table.frame.columns]
    overlaps = {name: len(match_ids(labels, sheet.ids(name))) for name in sheet.frame.columns}
    best = max(overlaps, key=overlaps.__getitem__)
    advice = "IDs are matched as text, so 001 is not 1 and s1 is not S1"
    if overlaps[best] > 1 and best != sheet.frame.index.name:
        advice = f"If its IDs are in column {best!r}, pass --id-column {best!r}"
    return InputError(
        f"No sample is in both files: {table.name} has {listed(table.frame.index, 3)}, and {sheet.name} has "
        f"{listed(sheet.frame.index, 3)}. {advice}."
    )


def read_rows(
    table: PathLike,
    target: str,
    metadata: PathLike | None = None,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
) -> tuple[pd.DataFrame, pd.Series, dict[str, list[str]]]:
    """A table's values without its target, the target, and the IDs that were left out under the reason."""
    dialect = Dialect(encoding, decimal)
    sheet = None if metadata is None else read_samples(metadata, dialect)
    layout = read_layout(table, dialect, samples=None if sheet is None else sheet.frame.index, target=target)
    joined = join(layout, sheet, target)
    holder = layout.others.with_frame(layout.others.frame.iloc[joined.rows].set_axis(joined.ids))
    data = layout.abundances
    if data is None:
        data = layout.others.columns([name for name in layout.plain_columns if name != holder.lookup(target)])
    if sheet is not None and (sheet.lookup(target) is not None or holder.lookup(target) is None):
        holder = sheet.with_frame(sheet.frame.loc[joined.ids])
    y = holder.column(holder.find(target))
    known = y.notna().to_numpy()
    absent = (
        {f"have no value for {y.name!r}": [str(each) for each in y.index[~known]]} if not known.all() else {}
    )
    return data.iloc[joined.rows[known]].set_axis(joined.ids[known]), y[known], joined.left_out | absent
