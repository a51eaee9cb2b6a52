"""LEfSe's and MaAsLin's layout: samples in columns, and their sample sheet in the rows above the features."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from endopy.files.bundles import SAMPLE_IDS
from endopy.files.delimited import fold, heads_ids, tidy
from endopy.files.lineages import is_lineage, mostly_lineages
from endopy.files.names import is_about_samples, is_feature, is_unassigned, looks_latin
from endopy.files.numbers import NO_NUMBER, is_numeral

_MOST_ROWS = 500
_CELLS_SEEN = 50


def split(
    frame: pd.DataFrame, suffix: str, samples: Collection[str], target: str | None
) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """The table of features and the sample sheet, if `frame` is laid out so."""
    header = [tidy(name) for name in frame.columns]
    if len(header) < 3 or len(frame) < 2:
        return None
    labels = [tidy(str(cell)) for cell in frame.iloc[:_MOST_ROWS, 0].astype(object).to_numpy(na_value="")]
    classes_first = all(header) and 2 * len(set(header[1:])) < len(header) and not heads_ids(header[0])
    of_features = mostly_lineages(labels) or 2 * sum(map(is_feature, labels)) > len(labels)
    of_samples = 2 * len(set(header).intersection(samples)) > len(header)
    declared = classes_first or suffix.lower() == ".pcl" or (of_features and target in labels)
    if not (declared or of_features or of_samples):
        return None
    n_above = _rows_above(frame, labels, declared)
    if n_above is None or not (n_above or (classes_first and of_features)):
        return None
    rows = {header[0]: header[1:]} | {
        label: [_text(cell) for cell in frame.iloc[at, 1:]] for at, label in enumerate(labels[:n_above])
    }
    distinct = [label for label, cells in rows.items() if all(cells) and len(set(cells)) == len(cells)]
    named = [label for label in distinct if heads_ids(label) or not set(rows[label]).isdisjoint(samples)]
    subjects = [label for label in distinct if fold(label).startswith("subject") or label == header[0]]
    key = next(iter(named + subjects), None)
    if key is None and not classes_first:
        return None
    ids = [str(number) for number in range(1, len(header))] if key is None else rows.pop(key)
    sheet = pd.DataFrame({key or SAMPLE_IDS: ids} | {label: cells for label, cells in rows.items() if label})
    return frame.iloc[n_above:].set_axis(["", *ids], axis=1), sheet.astype(object)


def _rows_above(frame: pd.DataFrame, labels: list[str], declared: bool) -> int | None:
    """How many rows describe the samples; None if no row of features follows them."""
    start = next((at for at, name in enumerate(labels) if is_lineage(name) or is_feature(name)), len(labels))
    if start == 0:
        return 0
    seen = frame.iloc[:start, 1 : _CELLS_SEEN + 1].to_numpy(object)
    about = [
        at
        for at, label in enumerate(labels[:start])
        if label and not label.startswith("#") and (_holds_words(seen[at]) or is_about_samples(label))
    ]
    n_above = max(about, default=-1) + 1
    # Rows of numbers such as a score describe the samples too, if they stand before the first known feature.
    if (about or declared) and 2 * sum(is_lineage(n) or is_feature(n) for n in labels[start:]) > len(
        labels
    ) - start:
        unknown = (at for at in range(start) if not (is_unassigned(labels[at]) or looks_latin(labels[at])))
        n_above = max([n_above, *(at + 1 for at in unknown)])
    return n_above if n_above < len(frame) else None


def _holds_words(row: np.ndarray) -> bool:
    cells = [text for text in map(_text, row) if text and text.casefold() not in NO_NUMBER]
    return 2 * sum(map(is_numeral, cells)) < len(cells) > 1


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return "" if np.isnan(cell) else f"{cell:.15g}"
    return "" if cell is None else tidy(str(cell))
