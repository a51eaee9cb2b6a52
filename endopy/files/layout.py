"""Reading a table of features, whichever way round it lies and wherever its lineages are."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.files import tools
from endopy.files.cells import fold, heads_features
from endopy.files.cleaning import read_sheet
from endopy.files.lineages import Lineages
from endopy.files.names import is_feature, is_total, is_unassigned, is_variant, most
from endopy.files.orientation import Keyed, all_words, key_column, samples_side
from endopy.files.paths import is_lineage, mostly_lineages, some_lineages
from endopy.files.ranks import RANK_WORDS
from endopy.files.samples import match_ids, refuse_repeats
from endopy.files.sheet import Dialect, PathLike, Sheet
from endopy.files.taxonomy import lineage_columns, lineages_in, lineages_of, read_taxonomy

_KINDS_OF_FEATURE = {*RANK_WORDS, "taxon", "taxa", "taxonomy", "pathway", "function", "genefamily"}
_HAS_LINEAGES = "it has lineages"


@dataclass(frozen=True, eq=False)
class Layout:
    """A table with its samples in rows.

    Attributes
    ----------
    abundances
        The taxa or functions, if it holds any, with their lineages in `attrs["lineages"]`.
    others
        Every other column, and the notes on what was left out.
    id_column
        The column of `others` that the sample IDs came from.
    about_samples
        The columns of `others` that came from a sample sheet within the file.
    turned
        Whether the file has its samples in columns.
    evidence
        Why `abundances` are taken for such, as it reads after "because".
    """

    abundances: pd.DataFrame | None
    others: Sheet
    id_column: str | None = None
    about_samples: Collection[str] = ()
    turned: bool = False
    evidence: str = ""

    @property
    def plain_columns(self) -> list[str]:
        skipped = {self.id_column, "", *self.about_samples}
        return [name for name in self.others.frame.columns if name not in skipped]


def read_layout(
    path: PathLike,
    dialect: Dialect,
    *,
    taxonomy: PathLike | None = None,
    samples: pd.Index | None = None,
    samples_in: str | None = None,
    id_column: str | None = None,
    target: str | None = None,
    plain: bool = False,
) -> Layout:
    """Read a table and turn it so that samples are rows.

    The name of `samples` may head its IDs too. A column `target` shows that the rows are samples. If `plain`,
    no column is taken for abundances.
    """
    if samples_in not in (None, "rows", "columns"):
        raise InputError(f"samples_in must be 'rows' or 'columns', not {samples_in!r}.")
    ids = pd.Index([], object) if samples is None else samples
    text = [*dialect.categorical, *tools.ID_HEADERS, str(id_column or ids.name or "")]
    sheet = tools.in_common_form(read_sheet(path, dialect, text, ids, target), Path(path).stem)
    table = _keyed(sheet, taxonomy, samples, id_column)
    has_target = target is not None and sheet.lookup(target) is not None
    if (samples_in or sheet.samples_in or samples_side(table, ids, has_target)) == "columns":
        return _samples_in_columns(table, plain)
    return _samples_in_rows(table, plain)


def _keyed(sheet: Sheet, taxonomy: PathLike | None, samples: pd.Index | None, id_column: str | None) -> Keyed:
    known = None
    if taxonomy is not None:
        known = read_taxonomy(taxonomy, Dialect(sheet.dialect.encoding, progress=sheet.dialect.progress))
    elif sheet.taxonomy is not None:
        known = lineages_of(sheet.taxonomy)
    annotated = lineage_columns(sheet)
    if sheet.samples_in is not None:
        key = sheet.frame.columns[0]
    else:
        key = sheet.find(id_column) if id_column else key_column(sheet, annotated, samples)
    if key is not None:
        sheet = sheet.with_frame(sheet.frame.set_axis(sheet.ids(key)))
    return Keyed(sheet, key, annotated, known)


def _samples_in_rows(table: Keyed, plain: bool) -> Layout:
    sheet = table.sheet
    taxa, lineages, evidence = ([], Lineages(), "") if plain else _taxa_among_columns(table)
    if not evidence:
        return Layout(None, sheet, table.key)
    abundances = as_abundances(sheet.numbers(taxa), lineages, sheet.name)
    return Layout(abundances, sheet.without(taxa), table.key, evidence=evidence)


def _taxa_among_columns(table: Keyed) -> tuple[list[str], Lineages, str]:
    """The columns that are taxa, their lineages, and what shows it, if anything does."""
    sheet = table.sheet
    names = sheet.frame.columns.drop([table.key, ""], errors="ignore")
    if some_lineages(names):
        taxa = [name for name in names if is_lineage(name) or _is_short_taxon(sheet, name)]
        return taxa, Lineages(zip(taxa, taxa, strict=True)), _HAS_LINEAGES
    if table.known is not None:
        lineages = _joined(names, table.known, sheet.name)
        # Variants that the taxonomy lacks count as unassigned, but the columns of a sample sheet must not.
        unknown = set(filter(is_variant, names) if most(is_variant, lineages) else ())
        return [name for name in names if name in lineages or name in unknown], lineages, _HAS_LINEAGES
    if most(is_variant, names):
        taxa = list(filter(is_variant, names))
        return taxa, Lineages(), "its columns are named as sequence variants or OTUs"
    is_otu_table = sheet.samples_in or (heads_features(table.key or "") and not most(is_variant, table.down))
    return list(names), Lineages(), "its header is that of an OTU table" if is_otu_table else ""


def _is_short_taxon(sheet: Sheet, name: str) -> bool:
    """Whether a column beside lineages is a taxon without one, and no column of the sample sheet."""
    return (is_feature(name) or is_unassigned(name)) and sheet.holds_numbers(name)


def _samples_in_columns(table: Keyed, plain: bool) -> Layout:
    samples, notes = _sample_columns(table)
    values, lineages = _features_in_rows(table, samples)
    turned = pd.DataFrame(values.to_numpy().T, values.columns, values.index.rename(None), copy=False)
    about = _about_samples(table.sheet, turned.index, notes)
    own = list(about.frame.columns)
    if plain or not (lineages or _names_features(table)):
        frame = pd.concat([about.frame, turned.drop(columns=own, errors="ignore")], axis=1) if own else turned
        return Layout(None, about.with_frame(frame), about_samples=own, turned=True)
    evidence = _HAS_LINEAGES if lineages else "its rows are named as taxa or functions"
    return Layout(as_abundances(turned, lineages, about.name), about, None, own, True, evidence)


def _names_features(table: Keyed) -> bool:
    key = table.key or ""
    return heads_features(key) or fold(key) in _KINDS_OF_FEATURE or most(is_variant, table.down)


def _sample_columns(table: Keyed) -> tuple[pd.Index, list[str]]:
    """The columns that are samples, and a note on the others."""
    sheet, names = table.sheet, table.across
    if table.key is None and not table.annotated:
        raise InputError(f"{sheet.name} has no column that names its rows. Put their names first.")
    remarks = {name for name in names.intersection(sheet.text_columns) if all_words(sheet, name)}
    skipped = [name for name in names if name in remarks or is_total(name) or fold(name) in tools.NOT_SAMPLES]
    if len(skipped) == len(names):
        raise InputError(
            f"{sheet.name} has no column of abundances. Is it the taxonomy, or the sample sheet?"
        )
    notes = [f"Columns of the table that are no samples were left out: {listed(skipped)}."] if skipped else []
    return names.drop(skipped), notes


def _features_in_rows(table: Keyed, samples: pd.Index) -> tuple[pd.DataFrame, Lineages]:
    """Features by samples, and the features' lineages."""
    sheet, features = table.sheet, table.down
    if table.key is None:
        features = pd.Index(lineages_in(sheet, table.annotated), object)
        return _by_lineage(sheet.with_frame(sheet.frame.set_axis(features)), samples)
    if not table.annotated and table.known is None and mostly_lineages(features):
        return _by_lineage(sheet, samples)
    values, lineages = sheet.numbers(samples), Lineages()
    refuse_repeats(features, sheet.name)
    if table.known is not None:
        lineages = _joined(features, table.known, sheet.name)
    elif table.annotated not in ([], [table.key]):
        lineages = Lineages(zip(features, lineages_in(sheet, table.annotated), strict=True))
    return values, lineages


def _by_lineage(sheet: Sheet, samples: pd.Index) -> tuple[pd.DataFrame, Lineages]:
    """Rows that are named by their lineages. Those with the same one are summed."""
    values = sheet.numbers(samples)
    if not values.index.is_unique:
        values = as_abundances(values.T, Lineages(), sheet.name).T.groupby(level=0, sort=False).sum()
    return values, Lineages(zip(values.index, values.index, strict=True))


def _about_samples(sheet: Sheet, ids: pd.Index, notes: list[str]) -> Sheet:
    """The sample sheet within a file, or none with no columns, in the order of `ids`."""
    if (inner := sheet.samples) is None:
        return sheet.with_frame(pd.DataFrame(index=ids, columns=pd.Index([], object)), *notes)
    key = inner.frame.columns[0]
    refuse_repeats(inner.ids(key), sheet.name)
    frame = inner.frame.set_axis(inner.ids(key)).drop(columns=key).reindex(ids)
    note = f"The table brings a sample sheet, whose columns are no features: {listed(frame.columns)}."
    return inner.with_frame(frame, *sheet.notes, *notes, note)


def _joined(features: pd.Index, known: Lineages, source: str) -> Lineages:
    matches = match_ids(features, known)
    if 2 * len(matches) <= len(features) and len(matches) < len(known):
        raise InputError(
            f"The taxonomy has a lineage for only {len(matches):,} of the {len(features):,} features of "
            f"{source}. The table has {listed([name for name in features if name not in matches], 2)}; the "
            f"taxonomy has {listed(known, 2)}. Pass the taxonomy that was made from this table."
        )
    return Lineages({name: known[matches[name]] for name in features if name in matches})


def as_abundances(table: pd.DataFrame, lineages: Lineages, source: str) -> pd.DataFrame:
    """`table` with its lineages, if each of its cells has a number."""
    if not (finite := np.isfinite(table.to_numpy())).all():
        sample, taxon = np.unravel_index(finite.argmin(), finite.shape)
        raise InputError(
            f"{source} has no finite number for sample {table.index[sample]!r} and taxon "
            f"{table.columns[taxon]!r} ({(~finite).sum():,} such cells). Write 0 for a taxon that was not "
            "found, and check that the file is whole and has no row of units."
        )
    table.attrs["lineages"] = lineages
    return table
