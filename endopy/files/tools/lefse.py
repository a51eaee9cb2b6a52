"""LEfSe's and MaAsLin's layout: samples in columns, and their sample sheet in the rows above the features."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from endopy.files.cells import SAMPLE_IDS, Cells, as_text, fold, heads_ids, tidy
from endopy.files.names import is_about_samples, is_feature, is_unassigned, looks_latin, most
from endopy.files.numbers import NO_NUMBER, is_numeral
from endopy.files.paths import is_lineage, mostly_lineages

_MOST_ROWS = 500
_CELLS_SEEN = 50


def split(cells: Cells, suffix: str, samples: Collection[str], target: str | None) -> Cells:
    """`cells` with those rows as its sample sheet, if it is laid out so."""
    frame = cells.frame
    if cells.samples is not None or frame.shape[1] < 3 or len(frame) < 2:
        return cells
    header, labels = list(map(tidy, frame.columns)), _texts(frame.iloc[:_MOST_ROWS, 0])
    of_features = mostly_lineages(labels) or most(is_feature, labels)
    declared = _holds_classes(header) or suffix.lower() == ".pcl" or (of_features and target in labels)
    if not (declared or of_features or most(set(samples).__contains__, header)):
        return cells
    n_above = _rows_above(frame, labels, declared)
    if n_above == len(frame) or not (n_above or (of_features and _holds_classes(header))):
        return cells
    rows = {labels[at]: _texts(frame.iloc[at, 1:]) for at in range(n_above)}
    if (sheet := _sample_sheet(header, rows, samples)) is None:
        return cells
    table = frame.iloc[n_above:].set_axis(["", *sheet.iloc[:, 0]], axis=1).reset_index(drop=True)
    return replace(cells, frame=table, samples=sheet, samples_in="columns")


def _holds_classes(header: list[str]) -> bool:
    """LEfSe's first row may be the samples' classes, which repeat as no names would."""
    return all(header) and 2 * len(set(header[1:])) < len(header) and not heads_ids(header[0])


def _rows_above(frame: pd.DataFrame, labels: list[str], declared: bool) -> int:
    """How many rows describe the samples: all down to the last that shows it, before the first known feature."""
    start = next((at for at, name in enumerate(labels) if _is_known(name)), len(labels))
    seen = frame.iloc[:start, 1 : _CELLS_SEEN + 1].to_numpy(object)
    about = [at for at in range(start) if _describes_samples(labels[at], _texts(seen[at]))]
    # Where most features are known by name, a row of numbers with an unknown name, such as a score, is none.
    if (about or declared) and most(_is_known, labels[start:]):
        about += [at for at in range(start) if not (is_unassigned(labels[at]) or looks_latin(labels[at]))]
    return max(about, default=-1) + 1


def _is_known(name: str) -> bool:
    return is_lineage(name) or is_feature(name)


def _describes_samples(label: str, row: list[str]) -> bool:
    filled = [cell for cell in row if cell and cell.casefold() not in NO_NUMBER]
    holds_words = 2 * sum(map(is_numeral, filled)) < len(filled) > 1
    return label[:1] not in ("", "#") and (holds_words or is_about_samples(label))


def _sample_sheet(
    header: list[str], above: dict[str, list[str]], samples: Collection[str]
) -> pd.DataFrame | None:
    """The rows as columns, with the IDs first. A file of LEfSe may have none, and its samples are numbered."""
    rows = {header[0]: header[1:]} | above
    key = _id_row(rows, samples)
    if key is None and not _holds_classes(header):
        return None
    ids = list(map(str, range(1, len(header)))) if key is None else rows.pop(key)
    rows.pop("", None)
    return pd.DataFrame({key or SAMPLE_IDS: ids} | rows, dtype=object)


def _id_row(rows: dict[str, list[str]], samples: Collection[str]) -> str | None:
    distinct = [label for label, cells in rows.items() if len(set(cells) - {""}) == len(cells)]
    named = [label for label in distinct if heads_ids(label) or not set(rows[label]).isdisjoint(samples)]
    subjects = [label for label in distinct if fold(label).startswith("subject") or label == next(iter(rows))]
    return next(iter(named + subjects), None)


def _texts(cells: Collection[object]) -> list[str]:
    return [tidy(as_text(cell)) for cell in cells]
