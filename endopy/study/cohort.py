"""A table joined to its sample sheet."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.files.delimited import fold
from endopy.files.samples import match_ids, read_samples, refuse_repeats
from endopy.files.sheet import Sheet
from endopy.files.sources import Dialect
from endopy.files.tables import Layout, read_layout
from endopy.study.options import Study
from endopy.study.ranks import has_reads

UNMATCHED = ("are in the table but not in the sample sheet", "are in the sample sheet but not in the table")
_NO_GROUP = ["", "NA", "-"]
_SUBJECTS = {"subject", "hostsubject", "patient", "participant", "individual", "donor", "person", "animal"}
_FEWEST_SUBJECTS = 5


@dataclass(frozen=True, eq=False)
class Cohort:
    """The samples that have both features and a target, in the order of their IDs.

    Attributes
    ----------
    abundances
        The table's taxa, as `read_table` gives them.
    table
        The table's other columns.
    sheet
        The sample sheet; without one, `table`.
    plain_columns
        The columns of `table` that may be features: none if it holds taxa.
    left_out
        The IDs of the other samples, under the reason.
    """

    abundances: pd.DataFrame | None
    table: Sheet
    sheet: Sheet
    plain_columns: list[str]
    target_name: str
    left_out: dict[str, list[str]] = field(default_factory=dict)

    @property
    def ids(self) -> pd.Index:
        return self.table.frame.index

    def owner(self, name: str) -> Sheet:
        """The file that a column comes from: the sample sheet, unless only the table has it."""
        only_in_table = self.sheet.lookup(name) is None and self.table.lookup(name) is not None
        return self.table if only_in_table else self.sheet

    def column(self, name: str) -> pd.Series:
        return self.owner(name).column(self.owner(name).find(name))

    def labels(self, name: str) -> pd.Index:
        """A column as text."""
        return self.owner(name).ids(self.owner(name).find(name))

    def names(self, lists: Iterable[str], taxa: Collection[str] = ()) -> list[str]:
        """The columns or `taxa` in options like `--covariates age,sex`. A name itself may hold a comma."""
        found = []
        for each in lists:
            whole = each in taxa or self.owner(each).lookup(each) is not None
            for part in [each] if whole else each.split(","):
                found.append(part if part in taxa else self.owner(part).find(part))
        return list(dict.fromkeys(found))

    def take(self, rows: np.ndarray) -> "Cohort":
        return replace(
            self,
            abundances=None if self.abundances is None else self.abundances.iloc[rows],
            table=self.table.with_frame(self.table.frame.iloc[rows]),
            sheet=self.sheet.with_frame(self.sheet.frame.iloc[rows]),
        )

    def without(self, unwanted: np.ndarray, reason: str) -> "Cohort":
        """Leave out the samples where `unwanted` is true. `reason` reads after "samples that"."""
        if not unwanted.any():
            return self
        if unwanted.all():
            raise InputError(f"{self.table.name} has only samples that {reason}.")
        left_out = self.left_out | {reason: [str(each) for each in self.ids[unwanted]]}
        return replace(self.take(np.flatnonzero(~unwanted)), left_out=left_out)

    def groups(self, name: str) -> np.ndarray:
        """A number for each sample's group."""
        labels = self.labels(name)
        unknown = np.asarray(labels.isin(_NO_GROUP))
        if unknown.any():
            raise InputError(
                f"Column {name!r} gives no group for {listed(self.ids[unknown].tolist())}. Fill it in."
            )
        if labels.nunique() < 2:
            raise InputError(f"Column {name!r} puts all samples in one group. Name the column of subjects.")
        return pd.factorize(labels)[0]

    def subject_column(self) -> str | None:
        """A column whose header and repeats say that some subjects were sampled more than once."""
        for name in self.sheet.frame.columns.drop(self.target_name, errors="ignore"):
            if fold(name).removesuffix("id") in _SUBJECTS or name == self.ids.name:
                labels = self.labels(name)
                if _FEWEST_SUBJECTS <= labels.nunique() < len(labels) and not labels.isin(_NO_GROUP).any():
                    return name
        return None


def read_cohort(study: Study) -> Cohort:
    """Read `study.table` and `study.metadata`, and match their samples."""
    dialect = Dialect(study.encoding, study.decimal, study.sheet, study.missing or None, study.categorical)
    sheet = None
    if study.metadata is not None:
        sheet = read_samples(study.metadata, replace(dialect, sheet=study.metadata_sheet), study.id_column)
    layout = read_layout(
        study.table,
        dialect,
        taxonomy=study.taxonomy,
        samples=None if sheet is None else sheet.frame.index,
        samples_in=study.samples_in,
        id_column=study.id_column if sheet is None else None,
    )
    cohort = _alone(layout, study.target) if sheet is None else _matched(layout, sheet)
    cohort.names(study.categorical)
    target = cohort.owner(study.target).find(study.target)
    if sheet is not None and target == sheet.frame.index.name:
        raise InputError(f"{target!r} was taken for the sample IDs. Name another target, or --id-column.")
    cohort = replace(cohort.take(np.argsort(cohort.ids.to_numpy(), kind="stable")), target_name=target)
    cohort = cohort.without(cohort.column(target).isna().to_numpy(), f"have no value for {target!r}")
    if cohort.abundances is None or study.as_is:
        return cohort
    return cohort.without(~has_reads(cohort.abundances), "have no read that is assigned to a taxon")


def _plain_columns(layout: Layout) -> list[str]:
    return layout.plain_columns if layout.abundances is None else []


def _alone(layout: Layout, target: str) -> Cohort:
    table = layout.others
    if layout.abundances is not None:
        if table.lookup(target) is None:
            raise InputError(
                f"{table.name} holds taxa, and no column {target!r}. Pass the sample sheet with --metadata."
            )
        refuse_repeats(table.frame.index, table.name)
    return Cohort(layout.abundances, table, table, _plain_columns(layout), target)


def _matched(layout: Layout, sheet: Sheet) -> Cohort:
    table = layout.others
    labels = table.frame.index
    matches = match_ids(labels, sheet.frame.index)
    if not matches:
        raise _no_match(table, sheet)
    if len(labels) == 1:
        raise InputError(f"{table.name} holds one sample. Merge the samples' profiles into one table first.")
    refuse_repeats(labels[labels.isin(list(matches))], table.name)
    rows = np.flatnonzero(labels.isin(list(matches)))
    ids = pd.Index([matches[label] for label in labels[rows]], name=sheet.frame.index.name)
    unmatched = [label for label in labels if label not in matches], list(sheet.frame.index.difference(ids))
    abundances = None
    if layout.abundances is not None:
        abundances = layout.abundances.iloc[rows].set_axis(ids)
    return Cohort(
        abundances,
        table.with_frame(table.frame.iloc[rows].set_axis(ids)),
        sheet.with_frame(sheet.frame.loc[ids]),
        _plain_columns(layout),
        "",
        {reason: each for reason, each in zip(UNMATCHED, unmatched, strict=True) if each},
    )


def _no_match(table: Sheet, sheet: Sheet) -> InputError:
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
