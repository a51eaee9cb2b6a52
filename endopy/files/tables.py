"""Reading a table of features, whichever way round it lies and wherever its lineages are."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.files.delimited import fold, heads_features
from endopy.files.lineages import (
    Lineages,
    is_lineage,
    lineage_columns,
    lineages_in,
    mostly_lineages,
    read_taxonomy,
)
from endopy.files.samples import match_ids, read_samples, refuse_repeats
from endopy.files.sheet import Sheet, is_text, read_sheet
from endopy.files.sources import Dialect, PathLike

_VARIANT = re.compile(r"[ACGTN]{8,}|(?i:z?otu|asv)[ _.-]?\d+|[0-9a-f]{32}")
_UNASSIGNED = re.compile(r"(?i)(unclassified|unknown|unassigned)([;|.].*)?")
_NUMERAL = r"[-+]?((0|[1-9]\d*)([.,]\d+)*|\.\d+)([eE][-+]?\d+)?"
_NOT_SAMPLES = {"ncbitaxid", "cladetaxid", "additionalspecies", "confidence", "consensus"}


@dataclass(frozen=True, eq=False)
class Layout:
    """A table with its samples in rows.

    Attributes
    ----------
    abundances
        The taxa, if it holds any.
    lineages
        The lineage of each column of `abundances`; empty if none is known.
    others
        Every other column.
    id_column
        The column of `others` that the sample IDs came from.
    """

    abundances: pd.DataFrame | None
    lineages: Lineages
    others: Sheet
    id_column: str | None = None

    @property
    def plain_columns(self) -> list[str]:
        return [name for name in self.others.frame.columns if name not in (self.id_column, "")]


def read_table(
    path: PathLike,
    *,
    taxonomy: PathLike | None = None,
    samples: Iterable[str] | None = None,
    samples_in: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    missing: Collection[str] | None = None,
    categorical: Collection[str] = (),
) -> pd.DataFrame:
    """Read an abundance table, or any plain table, with its samples in rows.

    Parameters
    ----------
    path : str or path
        Delimited text (also gzipped), `.xlsx`, `.parquet`, `.biom` or `.qza`, as written by MetaPhlAn,
        QIIME 2, BIOM, DADA2, phyloseq or a spreadsheet.
    taxonomy : str or path, optional
        The file that gives each feature ID its lineage.
    samples : iterable of str, optional
        The sample IDs, such as the index of `read_metadata`. They settle which way round the table lies.
    samples_in : {"rows", "columns"}, optional
        Says so outright.
    sheet : str, optional
        The worksheet. By default the first that holds a table.
    encoding : str, default "utf-8"
        Of a text file.
    decimal : {".", ","}, optional
        The decimal mark of a text file, where the numbers leave it in doubt.
    missing : collection of str, optional
        The labels that mean "no value", in place of NA, N/A, "-" and the like.
    categorical : collection of str
        Columns to keep as labels, whatever they look like.

    Returns
    -------
    pandas.DataFrame
        One row a sample, with the IDs as text in the index. Values are as in the file. A table of taxa
        gives its taxa only, with each column's lineage in ``attrs["lineages"]``;
        `endopy.study.prepare_taxa` sums them by rank.
    """
    dialect = Dialect(encoding, decimal, sheet, missing, categorical)
    ids = (
        None if samples is None else pd.Index(list(samples), name=getattr(samples, "name", None)).astype(str)
    )
    layout = read_layout(path, dialect, taxonomy=taxonomy, samples=ids, samples_in=samples_in)
    if layout.abundances is None:
        return layout.others.columns(layout.plain_columns)
    return layout.abundances


def read_metadata(
    path: PathLike,
    *,
    id_column: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    missing: Collection[str] | None = None,
    categorical: Collection[str] = (),
) -> pd.DataFrame:
    """Read a sample sheet, such as QIIME 2 metadata.

    Parameters
    ----------
    path : str or path
    id_column : str, optional
        By default the column with a header like `sample-id` or `#SampleID`, or else the first.
    sheet, encoding, decimal, missing, categorical
        As in `read_table`.

    Returns
    -------
    pandas.DataFrame
        One row a sample, with the IDs as text in the index.
    """
    samples = read_samples(path, Dialect(encoding, decimal, sheet, missing, categorical), id_column)
    return samples.columns(
        [name for name in samples.frame.columns if name not in (samples.frame.index.name, "")]
    )


def read_layout(
    path: PathLike,
    dialect: Dialect,
    *,
    taxonomy: PathLike | None = None,
    samples: pd.Index | None = None,
    samples_in: str | None = None,
    id_column: str | None = None,
) -> Layout:
    """Read a table and turn it so that samples are rows. The name of `samples` may head its IDs too."""
    if samples_in not in (None, "rows", "columns"):
        raise InputError(f"samples_in must be 'rows' or 'columns', not {samples_in!r}.")
    hint = id_column or (None if samples is None else samples.name)
    sheet = read_sheet(path, dialect, as_text=[*dialect.categorical, *([str(hint)] if hint else [])])
    known = None if taxonomy is None else read_taxonomy(taxonomy, Dialect(dialect.encoding))
    key = sheet.find(id_column) if id_column else _id_column(sheet, samples)
    if key is not None:
        sheet = sheet.with_frame(sheet.frame.set_axis(sheet.ids(key)))
    if (samples_in or _orientation(sheet, key, known, samples)) == "rows":
        layout = _samples_in_rows(sheet, key, known)
    elif key is None:
        raise InputError(f"{sheet.name} has no column that names its rows. Put their names first.")
    else:
        layout = _samples_in_columns(sheet, key, known, Path(path).stem)
    if layout.abundances is not None:
        _check_abundances(layout.abundances, sheet.name)
        layout.abundances.attrs["lineages"] = layout.lineages
    return layout


def _id_column(sheet: Sheet, samples: pd.Index | None) -> str | None:
    """The column that names the rows, if one does."""
    frame = sheet.frame
    if samples is not None and (namesake := sheet.lookup(str(samples.name))):
        return namesake
    text = list(frame.select_dtypes(exclude="number").columns)
    marked = sheet.id_column()
    if marked:
        return marked
    for name in text:
        if mostly_lineages(frame[name]) and (marked is None or name not in lineage_columns(sheet)):
            return frame.columns[0] if name in lineage_columns(sheet) and frame.columns[0] in text else name
    if samples is not None:
        for name in text:
            if 2 * len(match_ids(sheet.ids(name), samples)) > len(frame):
                return name
    first = frame.columns[0]
    if marked is not None or samples is not None or (lineage_columns(sheet) and frame[first].is_unique):
        return first
    cells = frame[first]
    words = is_text(cells) and 2 * cells.str.fullmatch(_NUMERAL).sum() < len(cells)
    return first if words and len(cells) > 2 and cells.is_unique else None


def _overlap(labels: pd.Index, ids: Collection[str]) -> float:
    shared = len(match_ids(labels, ids))
    return shared / (len(labels) + len(ids) - shared)


def _orientation(sheet: Sheet, key: str | None, known: Lineages | None, samples: pd.Index | None) -> str:
    """Where the samples are: "rows" or "columns"."""
    if key is None:
        return "rows"
    down, across = sheet.frame.index, sheet.frame.columns.drop(key)
    if mostly_lineages(down):
        return "columns"
    if sum(map(is_lineage, across)) > 1:
        return "rows"
    evidence = [_overlap(down, samples) - _overlap(across, samples)] if samples is not None else []
    evidence += [_overlap(across, known) - _overlap(down, known)] if known is not None else []
    if any(evidence):
        return "rows" if sum(evidence) > 0 else "columns"
    annotated = lineage_columns(sheet)
    if (
        (heads_features(key) and not _mostly_variants(across))
        or _mostly_variants(down)
        or len(annotated) == 1
    ):
        return "columns"
    if samples is not None and _overlap(down, samples) and not _mostly_variants(across):
        raise InputError(
            f"Both the rows and the columns of {sheet.name} are named like the samples. "
            "Say which are the samples, with --samples-in rows or --samples-in columns."
        )
    return "rows"


def _mostly_variants(names: pd.Index) -> bool:
    """Whether these are sequences, their hashes, or names like ASV12."""
    return 2 * sum(bool(_VARIANT.fullmatch(name)) for name in names) > len(names)


def _samples_in_rows(sheet: Sheet, key: str | None, known: Lineages | None) -> Layout:
    names = sheet.frame.columns.drop([name for name in {key, ""} if name in sheet.frame])
    lineages = Lineages()
    if sum(map(is_lineage, names)) > 1:
        taxa = [name for name in names if is_lineage(name) or _UNASSIGNED.fullmatch(name)]
        lineages = Lineages(zip(taxa, taxa, strict=True))
    elif known is not None:
        lineages = _joined(names, known, sheet.name)
        taxa = list(lineages)
        # Features that the taxonomy lacks count as unassigned, but metadata columns must not.
        if _mostly_variants(pd.Index(taxa)):
            taxa = [name for name in names if name in lineages or _VARIANT.fullmatch(name)]
    elif _mostly_variants(names):
        taxa = [name for name in names if _VARIANT.fullmatch(name)]
    elif key is not None and heads_features(key) and not _mostly_variants(sheet.frame.index):
        taxa = list(names)
    else:
        return Layout(None, lineages, sheet, key)
    return Layout(sheet.numbers(taxa), lineages, sheet.with_frame(sheet.frame.drop(columns=taxa)), key)


def _samples_in_columns(sheet: Sheet, key: str, known: Lineages | None, stem: str) -> Layout:
    annotated = [name for name in lineage_columns(sheet) if name != key]
    names = [
        name
        for name in sheet.frame.columns
        if name not in (key, "", *annotated) and fold(name) not in _NOT_SAMPLES
    ]
    remarks = [name for name in sheet.frame[names].select_dtypes(object) if _all_words(sheet.frame[name])]
    names = [name for name in names if name not in remarks]
    if not names:
        raise InputError(
            f"{sheet.name} has no column of abundances. Is it the taxonomy, or the sample sheet?"
        )
    if names == ["relative_abundance"]:  # MetaPhlAn's profile of one sample.
        sheet = sheet.with_frame(sheet.frame.rename(columns={names[0]: stem}))
        names = [stem]
    values, features = sheet.numbers(names), sheet.frame.index
    lineages = Lineages()
    if not annotated and mostly_lineages(features):
        if not features.is_unique:
            _check_abundances(values.T, sheet.name)
            values = values.groupby(level=0, sort=False).sum()
        lineages = Lineages(zip(values.index, values.index, strict=True))
    else:
        refuse_repeats(features, sheet.name)
        if known is not None:
            lineages = _joined(features, known, sheet.name)
        elif annotated:
            lineages = Lineages(zip(features, lineages_in(sheet, annotated), strict=True))
    turned = values.T.rename_axis(columns=None)
    if lineages or heads_features(key) or _mostly_variants(features):
        return Layout(turned, lineages, sheet.with_frame(turned.iloc[:, :0]))
    return Layout(None, lineages, sheet.with_frame(turned))


def _all_words(cells: pd.Series) -> bool:
    return bool(cells.dropna().str.contains("[^\\W\\d_eE]").all())


def _joined(features: pd.Index, known: Lineages, source: str) -> Lineages:
    matches = match_ids(features, known)
    if 2 * len(matches) <= len(features) and len(matches) < len(known):
        raise InputError(
            f"The taxonomy has a lineage for only {len(matches):,} of the {len(features):,} features of "
            f"{source}. The table has {listed([name for name in features if name not in matches], 2)}; the "
            f"taxonomy has {listed(known, 2)}. Pass the taxonomy that was made from this table."
        )
    return Lineages({name: known[matches[name]] for name in features if name in matches})


def _check_abundances(table: pd.DataFrame, source: str) -> None:
    unusable = np.argwhere(~np.isfinite(table.to_numpy()))
    if len(unusable):
        sample, taxon = unusable[0]
        raise InputError(
            f"{source} has no finite number for sample {table.index[sample]!r} and taxon "
            f"{table.columns[taxon]!r} ({len(unusable):,} such cells). Write 0 for a taxon that was not "
            "found, and check that the file is whole and has no row of units."
        )
