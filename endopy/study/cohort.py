"""A table joined to its sample sheet."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.files.abundances import with_abundances
from endopy.files.joined import join
from endopy.files.layout import Layout, read_layout
from endopy.files.ranks import named_ranks
from endopy.files.samples import read_samples
from endopy.files.sheet import Dialect, Sheet
from endopy.report.context import Choice
from endopy.study.depth import READ_DEPTH
from endopy.study.options import Study
from endopy.study.ranks import Reads, lineages_of, own_reads
from endopy.study.taxa import assumptions

_TAXA_AT_ONCE = 256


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
    choices
        How the table was read. The first says whether it was taken for abundances.
    depth, assigned
        Each sample's reads, and those that a taxon has, if the table holds counts and the samples differ in them.
    span_name
        The column of times or exposures, which is a part of the target.
    """

    abundances: pd.DataFrame | None
    table: Sheet
    sheet: Sheet
    plain_columns: list[str]
    target_name: str
    left_out: dict[str, list[str]] = field(default_factory=dict)
    choices: list[Choice] = field(default_factory=list)
    depth: pd.Series | None = None
    assigned: np.ndarray | None = None
    span_name: str | None = None

    @property
    def ids(self) -> pd.Index:
        return self.table.frame.index

    @property
    def span(self) -> pd.Series | None:
        return None if self.span_name is None else self.column(self.span_name)

    def owner(self, name: str) -> Sheet:
        """The file that a column comes from: the sample sheet, unless only the table has it."""
        only_in_table = self.sheet.lookup(name) is None and self.table.lookup(name) is not None
        return self.table if only_in_table else self.sheet

    def column(self, name: str) -> pd.Series:
        return self.owner(name).column(self.owner(name).find(name))

    def usable_columns(self) -> pd.DataFrame:
        """The sample sheet but for its IDs and the target, with untidy cells mended or missing."""
        names = self.sheet.frame.columns.difference(
            [self.target_name, self.span_name or "", self.ids.name or "", ""], sort=False
        )
        return pd.DataFrame({name: self.sheet.mended_column(name) for name in names}, self.ids)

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
        table = self.table.with_frame(self.table.frame.iloc[rows])
        return replace(
            self,
            abundances=None if self.abundances is None else self.abundances.iloc[rows],
            table=table,
            sheet=table if self.sheet is self.table else self.sheet.with_frame(self.sheet.frame.iloc[rows]),
            depth=None if self.depth is None else self.depth.iloc[rows],
            assigned=None if self.assigned is None else self.assigned[rows],
        )

    def without(self, unwanted: np.ndarray, reason: str) -> "Cohort":
        """Leave out the samples where `unwanted` is true. `reason` reads after "samples that"."""
        if not unwanted.any():
            return self
        if unwanted.all():
            raise InputError(f"{self.table.name} has only samples that {reason}.")
        left_out = self.left_out | {reason: [str(each) for each in self.ids[unwanted]]}
        return replace(self.take(np.flatnonzero(~unwanted)), left_out=left_out)


def read_cohort(study: Study) -> Cohort:
    """Read `study.table` and `study.metadata`, and match their samples."""
    cohort = _joined(study)
    cohort.names(study.categorical)
    target = cohort.owner(study.target).find(study.target)
    if study.metadata is not None and target == cohort.ids.name:
        raise InputError(f"{target!r} was taken for the sample IDs. Name another target, or --id-column.")
    cohort = replace(cohort, target_name=target)
    cohort = cohort.without(cohort.column(target).isna().to_numpy(), f"have no value for {target!r}")
    if (wanted := study.time or study.exposure) is not None:
        span = cohort.owner(wanted).find(wanted)
        if span in (target, *cohort.names(study.covariates)):
            raise InputError(
                f"{span!r} is the time or the exposure, so it cannot be the target or a covariate too."
            )
        cohort = replace(
            cohort, span_name=span, plain_columns=[name for name in cohort.plain_columns if name != span]
        )
        cohort = cohort.without(cohort.column(span).isna().to_numpy(), f"have no value for {span!r}")
    if (reads := _reads(cohort.abundances, study)) is None:
        return cohort
    depths, assigned = reads.depths(), reads.totals()
    if reads.are_counts() and not np.allclose(depths, depths[0], rtol=0.01):
        cohort = replace(cohort, depth=pd.Series(depths, cohort.ids, name=READ_DEPTH), assigned=assigned)
    if study.as_is:
        return cohort
    cohort = replace(cohort, choices=cohort.choices + assumptions(reads))
    del reads
    return cohort.without(assigned <= 0, "have no read that is assigned to a taxon")


def _joined(study: Study) -> Cohort:
    missing = study.missing or None
    dialect = Dialect(study.encoding, study.decimal, study.sheet, missing, study.categorical, progress=False)
    ranks = None if study.lineage_ranks is None else named_ranks(study.lineage_ranks)
    sheet = None
    if study.metadata is not None:
        sheet = read_samples(study.metadata, replace(dialect, sheet=study.metadata_sheet), study.id_column)
    layout = _layout(study, dialect, sheet)
    joined = join(layout, sheet, study.target)
    order = np.argsort(joined.ids.to_numpy(), kind="stable")
    rows, ids = joined.rows[order], joined.ids[order]
    table = layout.others.with_frame(_rows(layout.others.frame, rows, ids))
    abundances = None
    if layout.abundances is not None:
        values = _taken(layout.abundances.to_numpy(), rows)
        abundances = pd.DataFrame(values, ids, layout.abundances.columns, copy=False)
        abundances.attrs["lineages"] = lineages_of(layout.abundances, ranks)
    return Cohort(
        abundances,
        table,
        table if sheet is None else sheet.with_frame(sheet.frame.loc[ids]),
        layout.plain_columns if abundances is None else [],
        "",
        joined.left_out,
        _choices(study, layout),
    )


def _layout(study: Study, dialect: Dialect, sheet: Sheet | None) -> Layout:
    layout = read_layout(
        study.table,
        dialect,
        taxonomy=study.taxonomy,
        samples=None if sheet is None else sheet.frame.index,
        samples_in=study.samples_in,
        id_column=study.id_column if sheet is None else None,
        target=study.target,
        plain=study.abundances is False,
    )
    if study.abundances is False:
        return layout
    found = with_abundances(layout, _named(study), insist=bool(study.abundances))
    # A supplied model may read the other columns too.
    if study.model is not None and not study.abundances and _unused(study, found):
        return layout
    return found


def _rows(frame: pd.DataFrame, rows: np.ndarray, ids: pd.Index) -> pd.DataFrame:
    if np.array_equal(rows, np.arange(len(frame))):
        return frame.set_axis(ids)
    return frame.iloc[rows].set_axis(ids)


def _taken(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`values[rows]` with each taxon's values together in memory, as summing by rank needs them."""
    taken = np.empty((len(rows), values.shape[1]), order="F")
    for start in range(0, values.shape[1], _TAXA_AT_ONCE):
        taken[:, start : start + _TAXA_AT_ONCE] = values[rows, start : start + _TAXA_AT_ONCE]
    return taken


def _named(study: Study) -> list[str]:
    """The columns that options give another part than that of an abundance."""
    picking = (each.partition("=")[0].removesuffix("!") for each in study.where)
    options = (
        study.target,
        study.time or study.exposure or "",
        study.groups or "",
        study.cohort or "",
        *picking,
        *study.covariates,
    )
    return [part for each in options for part in (each, *each.split(","))]


def _reads(abundances: pd.DataFrame | None, study: Study) -> Reads | None:
    """None for transformed values, which `prepare_taxa` refuses unless they are used as they are."""
    if abundances is None or not abundances.size or abundances.to_numpy().min() < 0:
        return None
    with suppress(*[InputError] * study.as_is):
        return own_reads(abundances, study.stacked, lineages_of(abundances))
    return None


def _unused(study: Study, layout: Layout) -> list[str]:
    """The table's columns that are neither abundances nor named in an option."""
    if layout.abundances is None:
        return []
    used = set(map(layout.others.lookup, _named(study)))
    return [name for name in layout.plain_columns if name not in used]


def _choices(study: Study, layout: Layout) -> list[Choice]:
    table = layout.others
    if layout.abundances is None:
        sentence = "The table was taken for a plain table, so its values were not turned into shares."
        choices = [Choice(sentence, "--abundances", in_methods=False)]
    else:
        sentence = f"The table was taken for abundances, because {layout.evidence}."
        choices = [Choice(sentence, "--plain", in_methods=False)]
    if unused := _unused(study, layout):
        choices.append(Choice(f"Its other columns are no features: {listed(unused)}.", "--covariates"))
    units = {name: table.unit(name) for name in table.text_columns if name != layout.id_column}
    if marked := [f"{name} ({unit})" for name, unit in units.items() if unit and table.holds_numbers(name)]:
        choices.append(Choice(f"Numbers were read without their unit in {listed(marked)}.", "--categorical"))
    return choices + [Choice(note) for note in table.notes]
