"""Reading a table of features, whichever way round it lies and wherever its lineages are."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.files import tools
from endopy.files.delimited import fold, heads_features
from endopy.files.lineages import RANK_WORDS, Lineages, is_lineage, mostly_lineages
from endopy.files.names import is_feature, is_unassigned, is_variant
from endopy.files.numbers import NO_NUMBER, is_numeral
from endopy.files.samples import match_ids, refuse_repeats
from endopy.files.sheet import Sheet, is_text, read_sheet
from endopy.files.sources import Dialect, PathLike
from endopy.files.taxonomy import lineage_columns, lineages_in, lineages_of, read_taxonomy

_NOT_SAMPLES = {"ncbitaxid", "cladetaxid", "taxid", "taxonomyid", "idlineage", "confidence", "consensus"}
_KINDS_OF_FEATURE = {*RANK_WORDS, "taxon", "taxa", "taxonomy", "pathway", "function", "genefamily"}
_HEADS_NUMBERS = re.compile(r".*id|(z?otu|asv|feature|cluster)s?(no|nr|number|name)?|no|nr|index")
_NAMES_SEEN = 1000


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
    hint = id_column or (None if samples is None else samples.name)
    as_text = [*dialect.categorical, *tools.ID_HEADERS, *([str(hint)] if hint else [])]
    sheet = read_sheet(path, dialect, as_text, () if samples is None else samples, target)
    sheet = tools.in_common_form(sheet, Path(path).stem)
    known = None if sheet.taxonomy is None else lineages_of(sheet.taxonomy)
    if taxonomy is not None:
        known = read_taxonomy(taxonomy, Dialect(dialect.encoding, progress=dialect.progress))
    annotated = lineage_columns(sheet)
    if sheet.samples_in is not None:
        key: str | None = sheet.frame.columns[0]
    else:
        key = sheet.find(id_column) if id_column else _id_column(sheet, annotated, samples)
    if key is not None:
        sheet = sheet.with_frame(sheet.frame.set_axis(sheet.ids(key)))
    has_target = target is not None and sheet.lookup(target) is not None
    side = samples_in or sheet.samples_in or _orientation(sheet, key, annotated, known, samples, has_target)
    if side == "rows":
        return Layout(None, sheet, key) if plain else _samples_in_rows(sheet, key, known)
    return _samples_in_columns(sheet, key, annotated, known, plain)


def _id_column(sheet: Sheet, annotated: list[str], samples: pd.Index | None) -> str | None:
    """The column that names the rows, if one does."""
    frame = sheet.frame
    first = frame.columns[0]
    if samples is not None and (namesake := sheet.lookup(str(samples.name))):
        return namesake
    if marked := sheet.id_column():
        return marked
    text = [name for name in sheet.text_columns if name not in annotated]
    if lineages := next((name for name in text if mostly_lineages(frame[name])), None):
        return lineages
    if samples is not None:
        for name in text:
            if 2 * len(match_ids(sheet.ids(name), samples)) > len(frame):
                return name
    if marked is not None:
        return marked
    cells = frame[first].dropna() if is_text(frame[first]) else pd.Series(dtype=object)
    # 007 is no count, so it is a name.
    words = 2 * sum(
        not is_numeral(c) or (c[0] == "0" and c.isdigit() and c != "0") for c in cells[:_NAMES_SEEN]
    )
    is_named = words > min(len(frame), _NAMES_SEEN)
    if annotated:
        return (
            first if first not in annotated and (is_named or _HEADS_NUMBERS.fullmatch(fold(first))) else None
        )
    if samples is not None:
        if is_named or first not in match_ids(frame.columns, samples):
            return first
        return next((name for name in text[1:] if frame[name].is_unique and _all_words(frame[name])), None)
    return first if is_named and len(frame) > 2 and frame[first].is_unique else None


def _overlap(labels: pd.Index, ids: Collection[str]) -> float:
    shared = len(match_ids(labels, ids))
    return shared / (len(labels) + len(ids) - shared)


def _most(test: Callable[[str], bool], names: Collection[str], share: float = 0.5) -> bool:
    seen = list(names)[:: len(names) // _NAMES_SEEN + 1]
    return sum(map(test, seen)) > share * len(seen)


def _orientation(
    sheet: Sheet,
    key: str | None,
    annotated: list[str],
    known: Lineages | None,
    samples: pd.Index | None,
    has_target: bool,
) -> str:
    """Where the samples are: "rows" or "columns"."""
    down = pd.Index([], object) if key is None else sheet.frame.index
    across = sheet.frame.columns.drop([name for name in {key, *annotated} if name is not None])
    if mostly_lineages(down):
        return "columns"
    if _has_lineages(across):
        return "rows"
    evidence = (
        [_overlap(down, samples) - _overlap(across, samples)] if samples is not None and len(samples) else []
    )
    evidence += [_overlap(across, known) - _overlap(down, known)] if known else []
    if any(evidence):
        return "rows" if sum(evidence) > 0 else "columns"
    if _most(is_variant, across):
        return "rows"
    if heads_features(key or "") or _most(is_variant, down) or len(annotated) == 1:
        return "columns"
    if samples is not None and len(down) and _overlap(down, samples):
        raise InputError(
            f"Both the rows and the columns of {sheet.name} are named like the samples. "
            "Say which are the samples, with --samples-in rows or --samples-in columns."
        )
    of_taxa = _most(is_feature, down) or any(_most(is_feature, sheet.ids(name), 0.25) for name in annotated)
    return "columns" if of_taxa and not has_target and _are_amounts(sheet, across) else "rows"


def _has_lineages(names: pd.Index) -> bool:
    return len(list(islice(filter(is_lineage, names), 2))) > 1


def _are_amounts(sheet: Sheet, names: pd.Index) -> bool:
    """Whether these columns could be samples: all of counts, or all with one sum."""
    if not len(names) or not all(map(sheet.holds_numbers, names.intersection(sheet.text_columns))):
        return False
    values = sheet.numbers(names[:_NAMES_SEEN]).to_numpy()
    if not (np.isfinite(values) & (values >= 0)).all():
        return False
    return bool(
        (values % 1 == 0).all() or np.allclose(values.sum(axis=0), values.sum(axis=0).max(), rtol=0.5)
    )


def _samples_in_rows(sheet: Sheet, key: str | None, known: Lineages | None) -> Layout:
    names = sheet.frame.columns.drop([name for name in {key, ""} if name in sheet.frame])
    lineages = Lineages()
    evidence = "its columns are named as sequence variants or OTUs"
    if _has_lineages(names):
        text = set(sheet.text_columns)
        short = [name for name in names if not is_lineage(name)]
        others = {name for name in short if not (is_feature(name) or is_unassigned(name))}
        others |= {name for name in short if name in text and not sheet.holds_numbers(name)}
        taxa = [name for name in names if name not in others]
        lineages = Lineages(zip(taxa, taxa, strict=True))
    elif known is not None:
        lineages = _joined(names, known, sheet.name)
        taxa = list(lineages)
        # Features that the taxonomy lacks count as unassigned, but metadata columns must not.
        if _most(is_variant, taxa):
            taxa = [name for name in names if name in lineages or is_variant(name)]
    elif _most(is_variant, names):
        taxa = list(filter(is_variant, names))
    elif sheet.samples_in or (key and heads_features(key) and not _most(is_variant, sheet.frame.index)):
        taxa, evidence = list(names), "its header is that of an OTU table"
    else:
        return Layout(None, sheet, key)
    rest = sheet.with_frame(sheet.frame.loc[:, ~sheet.frame.columns.isin(taxa)].copy())
    table = as_abundances(sheet.numbers(taxa), lineages, sheet.name)
    return Layout(table, rest, key, evidence="it has lineages" if lineages else evidence)


def _samples_in_columns(
    sheet: Sheet, key: str | None, annotated: list[str], known: Lineages | None, plain: bool
) -> Layout:
    if key is None and not annotated:
        raise InputError(f"{sheet.name} has no column that names its rows. Put their names first.")
    names = [name for name in sheet.frame.columns if name not in (key, "", *annotated)]
    remarks = {
        name for name in sheet.text_columns if name not in (key, *annotated) and _all_words(sheet.frame[name])
    }
    skipped = [name for name in names if name in remarks or fold(name) in _NOT_SAMPLES]
    if len(skipped) == len(names):
        raise InputError(
            f"{sheet.name} has no column of abundances. Is it the taxonomy, or the sample sheet?"
        )
    notes = [f"Columns of the table that are no samples were left out: {listed(skipped)}."] if skipped else []
    if key is None:
        sheet = sheet.with_frame(sheet.frame.set_axis(pd.Index(lineages_in(sheet, annotated), object)))
    values, features = sheet.numbers([name for name in names if name not in skipped]), sheet.frame.index
    lineages = Lineages()
    if key is None or (not annotated and known is None and mostly_lineages(features)):
        if not features.is_unique:
            as_abundances(values.T, lineages, sheet.name)
            values = values.groupby(level=0, sort=False).sum()
        lineages = Lineages(zip(values.index, values.index, strict=True))
    else:
        refuse_repeats(features, sheet.name)
        if known is not None:
            lineages = _joined(features, known, sheet.name)
        elif annotated and annotated != [key]:
            lineages = Lineages(zip(features, lineages_in(sheet, annotated), strict=True))
    table = pd.DataFrame(values.to_numpy().T, values.columns, values.index.rename(None), copy=False)
    about = _about_samples(sheet, table.index, notes)
    own = list(about.frame.columns)
    named = heads_features(key or "") or fold(key or "") in _KINDS_OF_FEATURE or _most(is_variant, features)
    if plain or not (lineages or named):
        frame = pd.concat([about.frame, table.drop(columns=own, errors="ignore")], axis=1) if own else table
        return Layout(None, about.with_frame(frame), about_samples=own, turned=True)
    evidence = "it has lineages" if lineages else "its rows are named as taxa or functions"
    return Layout(as_abundances(table, lineages, sheet.name), about, None, own, True, evidence)


def _about_samples(sheet: Sheet, ids: pd.Index, notes: list[str]) -> Sheet:
    """The sample sheet within a file, or none with no columns, in the order of `ids`."""
    if (inner := sheet.samples) is None:
        return sheet.with_frame(pd.DataFrame(index=ids, columns=pd.Index([], object)), *notes)
    key = inner.frame.columns[0]
    refuse_repeats(inner.ids(key), sheet.name)
    frame = inner.frame.set_axis(inner.ids(key)).drop(columns=key).reindex(ids)
    note = f"The table brings a sample sheet, whose columns are no features: {listed(frame.columns)}."
    return inner.with_frame(frame, *sheet.notes, *notes, note)


def _all_words(cells: pd.Series) -> bool:
    return not any(is_numeral(cell) for cell in cells.dropna() if cell.casefold() not in NO_NUMBER)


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
