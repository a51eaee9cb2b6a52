"""Telling abundances that come without lineages, such as species names or pathways, from a plain table.

Shares would spoil a plain table, so each sign must be one that measurements of other kinds do not show. The
constants were tuned on public tables of both kinds.
"""

from collections.abc import Collection
from dataclasses import replace
from itertools import filterfalse

import numpy as np

from endopy._utils.errors import InputError
from endopy.files.layout import Layout, as_abundances
from endopy.files.lineages import Lineages
from endopy.files.names import is_about_samples, is_feature, is_total, is_unassigned, looks_latin

WHOLES = (1.0, 100.0, 1e6)
"""What shares add up to, as fractions, in percent and in counts per million."""

_NAMED_SHARE = 0.25  # Of the columns, whose names must be known as taxa or functions.
_MOST_OTHERS = 0.2  # Of the columns, that may be other measurements.
_FEWEST_NAMED = 3
_FEWEST_COLUMNS = 10
_FEWEST_DENSE = 20
_FEWEST_READS = 200
_FEWEST_ZEROS = 0.1
_SAMPLES_SEEN = 200


def with_abundances(layout: Layout, used: Collection[str], insist: bool) -> Layout:
    """`layout`, with its abundances set apart if it holds some. The columns in `used` are none."""
    if layout.abundances is not None:
        return layout
    sheet = layout.others
    spared = set(map(sheet.lookup, [*used, *sheet.dialect.categorical]))
    columns = [name for name in layout.plain_columns if name not in spared]
    words = set(filterfalse(sheet.holds_numbers, set(sheet.text_columns) - spared))
    numeric = list(filterfalse(words.__contains__, columns))
    if insist and not numeric:
        raise InputError(f"{sheet.name} has no column of numbers to take for abundances.")
    names = _without_measurements(numeric, mixed=bool(words) or not layout.turned) or numeric
    if not (evidence := "you said so" if insist else _evidence(layout, names, len(columns))):
        return layout
    table = as_abundances(sheet.numbers(names), Lineages(), sheet.name)
    return replace(layout, abundances=table, others=sheet.without(names), evidence=evidence)


def _without_measurements(names: list[str], mixed: bool) -> list[str]:
    """Without age and its like; and beside those, without anything before the first taxon or after the last."""
    kept = [name for name in names if not is_about_samples(name)]
    known = [
        at for at, name in enumerate(kept) if is_feature(name) or is_unassigned(name) or looks_latin(name)
    ]
    if mixed and len(kept) < len(names) and 2 * len(known) > len(kept):
        return kept[known[0] : known[-1] + 1]
    return kept


def _evidence(layout: Layout, names: list[str], n_columns: int) -> str:
    """Why the columns `names`, out of `n_columns`, are abundances; or "" if nothing shows it."""
    if n_columns - len(names) > max(_MOST_OTHERS * n_columns, 1):
        return ""
    sheet, names = layout.others, list(filterfalse(is_total, names))
    values = (
        sheet.with_frame(sheet.frame.iloc[:: len(sheet.frame) // _SAMPLES_SEEN + 1]).numbers(names).to_numpy()
    )
    if not (np.isfinite(values) & (values >= 0)).all() or np.isin(values, (0, 1)).all():
        return ""
    if _named_as_taxa(names, values):
        return "it has the names of taxa or functions"
    if len(names) < (_FEWEST_NAMED if layout.turned else _FEWEST_COLUMNS):
        return ""
    if (whole := _whole(values)) and np.isclose(values.sum(axis=1), whole, rtol=0.02).mean() > 0.5:
        return f"its samples add up to {whole:,.0f}"
    return "it holds counts like those of sequencing" if _like_reads(values, layout.turned) else ""


def _named_as_taxa(names: list[str], values: np.ndarray) -> bool:
    """A few taxa alone may be markers that were picked from a whole table."""
    is_whole_table = len(names) >= _FEWEST_COLUMNS or bool(_whole(values)) or _are_counts(values)
    return is_whole_table and sum(map(is_feature, names)) >= max(_FEWEST_NAMED, _NAMED_SHARE * len(names))


def _whole(values: np.ndarray) -> float | None:
    """What the samples nearly add up to, and none exceeds."""
    totals = values.sum(axis=1)
    return next(
        (each for each in WHOLES if 0.9 * each < np.median(totals) and totals.max() < 1.01 * each), None
    )


def _are_counts(values: np.ndarray) -> bool:
    return bool((values % 1 == 0).all() and np.median(values.sum(axis=1)) >= _FEWEST_READS)


def _like_reads(values: np.ndarray, turned: bool) -> bool:
    """Counts of reads are skewed and vary far more than by chance. Scores and pixels share a highest value."""
    mean = values.mean(axis=0)
    skewed = (values.var(axis=0) > 2 * mean) & (mean > np.median(values, axis=0))
    capped = (values.max(axis=0) == values.max()).sum() > max(2, 0.05 * len(mean))
    many = turned or len(mean) >= _FEWEST_DENSE or (values == 0).mean() >= _FEWEST_ZEROS
    return bool(_are_counts(values) and many and not capped and 2 * skewed.sum() > (mean > 0).sum())
