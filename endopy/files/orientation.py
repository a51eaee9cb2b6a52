"""Which column of a table names its rows, and whether its samples are the rows or the columns."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy.files.cells import fold, heads_features
from endopy.files.lineages import Lineages
from endopy.files.names import is_feature, is_variant, most
from endopy.files.numbers import NO_NUMBER, is_numeral
from endopy.files.paths import mostly_lineages, some_lineages
from endopy.files.samples import match_ids
from endopy.files.sheet import Sheet

_HEADS_NUMBERS = re.compile(r".*id|(z?otu|asv|feature|cluster)s?(no|nr|number|name)?|no|nr|index")
_COLUMNS_SEEN = 1000


@dataclass(frozen=True, eq=False)
class Keyed:
    """A table as it lies in its file, indexed by the column `key` if one names its rows.

    `annotated` are its columns of lineages, and `known` the lineages that a taxonomy gives.
    """

    sheet: Sheet
    key: str | None
    annotated: list[str]
    known: Lineages | None

    @property
    def down(self) -> pd.Index:
        return pd.Index([], object) if self.key is None else self.sheet.frame.index

    @cached_property
    def across(self) -> pd.Index:
        return self.sheet.frame.columns.drop([self.key, "", *self.annotated], errors="ignore")


def key_column(sheet: Sheet, annotated: list[str], samples: pd.Index | None) -> str | None:
    """The column that names the rows, if one does: the first that one of these signs points to."""
    text = [name for name in sheet.text_columns if name not in annotated]

    def candidates() -> Iterator[str | None]:
        yield None if samples is None else sheet.lookup(str(samples.name))
        yield sheet.id_column() or None
        yield from (name for name in text if mostly_lineages(sheet.frame[name]))
        if samples is not None:
            yield from (
                name for name in text if 2 * len(match_ids(sheet.ids(name), samples)) > len(sheet.frame)
            )
        yield sheet.id_column()
        yield sheet.frame.columns[0] if _first_is_key(sheet, annotated, samples) else None
        if samples is not None and not annotated:
            yield from (name for name in text[1:] if sheet.frame[name].is_unique and all_words(sheet, name))

    return next((name for name in candidates() if name is not None), None)


def _first_is_key(sheet: Sheet, annotated: list[str], samples: pd.Index | None) -> bool:
    """A first column of numbers may be IDs, a sample or a measurement. 007 is no count, so it is a name."""
    first = sheet.frame.columns[0]
    cells = sheet.ids(first)
    is_named = most(lambda cell: bool(cell and (not is_numeral(cell) or re.fullmatch(r"0\d+", cell))), cells)
    if annotated:
        return first not in annotated and (is_named or bool(_HEADS_NUMBERS.fullmatch(fold(first))))
    if samples is not None:
        return is_named or first not in match_ids(sheet.frame.columns, samples)
    return is_named and len(cells) > 2 and cells.is_unique


def all_words(sheet: Sheet, name: str) -> bool:
    """Whether a column of text has no number."""
    return not any(
        is_numeral(cell) for cell in sheet.frame[name].dropna() if cell.casefold() not in NO_NUMBER
    )


def samples_side(table: Keyed, samples: Collection[str], has_target: bool) -> str:
    """Where the samples are, "rows" or "columns": by the lineages, else by the IDs, else by the names."""
    down, across, known = table.down, table.across, table.known or ()
    if mostly_lineages(down):
        return "columns"
    if some_lineages(across):
        return "rows"
    for_rows = _overlap(down, samples) + _overlap(across, known)
    for_columns = _overlap(across, samples) + _overlap(down, known)
    if for_rows != for_columns:
        return "rows" if for_rows > for_columns else "columns"
    if most(is_variant, across):
        return "rows"
    if _lists_variants(table):
        return "columns"
    if _overlap(down, samples):
        raise InputError(
            f"Both the rows and the columns of {table.sheet.name} are named like the samples. "
            "Say which are the samples, with --samples-in rows or --samples-in columns."
        )
    return (
        "columns" if not has_target and _lists_taxa(table) and _are_amounts(table.sheet, across) else "rows"
    )


def _overlap(labels: pd.Index, ids: Collection[str]) -> float:
    shared = len(match_ids(labels, ids))
    return shared and shared / (len(labels) + len(ids) - shared)


def _lists_variants(table: Keyed) -> bool:
    return heads_features(table.key or "") or most(is_variant, table.down) or len(table.annotated) == 1


def _lists_taxa(table: Keyed) -> bool:
    ranks = (most(is_feature, table.sheet.ids(name), 0.25) for name in table.annotated)
    return most(is_feature, table.down) or any(ranks)


def _are_amounts(sheet: Sheet, names: pd.Index) -> bool:
    """Whether these columns could be samples, and are no traits of species: all of counts, or of one sum."""
    if not len(names) or not all(map(sheet.holds_numbers, names.intersection(sheet.text_columns))):
        return False
    values = sheet.numbers(names[:_COLUMNS_SEEN]).to_numpy()
    if not (np.isfinite(values) & (values >= 0)).all():
        return False
    sums = values.sum(axis=0)
    return bool((values % 1 == 0).all() or np.allclose(sums, sums.max(), rtol=0.5))
