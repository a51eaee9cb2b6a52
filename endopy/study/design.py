"""What a study's samples share besides their outcome: subjects, cohorts, covariates and the sample sheet."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from endopy._utils.errors import InputError
from endopy._utils.phrases import counted, in_words, listed
from endopy.files.sheet import is_text
from endopy.report.context import Choice
from endopy.study.cohort import Cohort
from endopy.study.depth import READ_DEPTH
from endopy.study.options import Study
from endopy.study.outcome import Outcome, labels, rank_agreement
from endopy.study.subjects import Subjects, find_subjects, named_subjects

# Tuned. Tests that count each group as one piece of evidence need more groups than this.
_MOST_GROUPS_AS_COHORTS = 15
_FEWEST_IN_COHORT = 10
_MOST_COHORTS = 50
_ALL_OF_IT = 0.99
_BANDS = 10


@dataclass(frozen=True, eq=False)
class Design:
    """One value a sample of each.

    Attributes
    ----------
    cohorts
        The labels that stratify the tests.
    whole_cohorts
        Whether each cohort stays in one fold.
    covariates
        What the user asked to adjust for.
    sheet
        The columns that are screened as confounders.
    """

    subjects: Subjects | None
    cohorts: pd.Series | None
    whole_cohorts: bool
    covariates: pd.DataFrame
    sheet: pd.DataFrame

    @property
    def groups(self) -> np.ndarray | None:
        return None if self.subjects is None else self.subjects.codes

    @property
    def strata(self) -> np.ndarray:
        """Each sample's cohort as a number."""
        return (
            np.zeros(len(self.sheet), int)
            if self.cohorts is None
            else pd.factorize(self.cohorts, sort=True)[0]
        )

    @property
    def adjusters(self) -> pd.DataFrame:
        """What every test is adjusted for."""
        return self.covariates if self.cohorts is None else pd.concat([self.covariates, self.cohorts], axis=1)

    @property
    def untested_cohorts(self) -> list[str]:
        """The cohorts in which no sample has every covariate."""
        if self.cohorts is None:
            return []
        return sorted(set(self.cohorts) - set(self.cohorts[self.covariates.notna().all(axis=1)]))

    @property
    def columns(self) -> list[str]:
        """The columns that name subjects and cohorts."""
        names = (self.subjects and self.subjects.column, None if self.cohorts is None else self.cohorts.name)
        return [str(name) for name in names if name is not None]

    def take(self, rows: np.ndarray) -> "Design":
        subjects = self.subjects and replace(self.subjects, codes=pd.factorize(self.subjects.codes[rows])[0])
        cohorts = None if self.cohorts is None else self.cohorts.iloc[rows]
        return Design(
            subjects, cohorts, self.whole_cohorts, self.covariates.iloc[rows], self.sheet.iloc[rows]
        )


def read_design(study: Study, cohort: Cohort, outcomes: list[Outcome], features: set[str]) -> Design:
    """Find the design, and refuse one that leaves nothing to compare. `features` are not taken for subjects."""
    target, excluded = cohort.column(cohort.target_name), _excluded(study, cohort)
    names = [name for name in cohort.names(study.covariates) if name not in excluded]
    if cohort.target_name in cohort.names(study.covariates):
        raise InputError(f"{cohort.target_name!r} is the target, so it cannot be among the --covariates.")
    subjects = None if study.groups is None else named_subjects(cohort, study.groups)
    stratifier = None if study.cohort is None else cohort.owner(study.cohort).find(study.cohort)
    whole = subjects is not None and (
        subjects.column == stratifier or (not stratifier and _like_cohorts(subjects, target))
    )
    if whole and subjects is not None:
        stratifier, subjects = subjects.column, None
    if subjects is None and not study.independent:
        subjects = find_subjects(cohort, {*names, *features, stratifier or ""})
    cohorts = None if stratifier is None else _cohorts(cohort, stratifier, outcomes)

    covariates = pd.DataFrame({name: cohort.column(name) for name in names if name != stratifier}, cohort.ids)
    for outcome in outcomes:
        rows = outcome.rows(target)
        for name, column in covariates.iloc[rows].items():
            _check_covariate(str(name), column, outcome.numbers(target.iloc[rows]), outcome)
    design = Design(subjects, cohorts, whole, covariates, pd.DataFrame(index=cohort.ids))
    if cohort.plain_columns and study.metadata is None:
        return design
    sheet = cohort.usable_columns()
    if cohort.depth is not None and READ_DEPTH not in sheet:
        sheet = pd.concat([sheet, cohort.depth], axis=1)
    taken = {*names, *design.columns, *excluded, *cohort.plain_columns}
    return replace(design, sheet=sheet[sorted(sheet.columns.difference(list(taken)))])


def _excluded(study: Study, cohort: Cohort) -> set[str]:
    parts = [part for each in study.exclude for part in (each, *each.split(","))]
    return {cohort.owner(part).lookup(part) or part for part in parts}


def _like_cohorts(groups: Subjects, target: pd.Series) -> bool:
    """Whether groups are few and large, with different outcomes in each."""
    if groups.count > _MOST_GROUPS_AS_COHORTS or np.bincount(groups.codes).min() < _FEWEST_IN_COHORT:
        return False
    return bool((target.groupby(groups.codes).nunique() > 1).all())


def _cohorts(cohort: Cohort, name: str, outcomes: list[Outcome]) -> pd.Series:
    if name == cohort.target_name:
        raise InputError(f"{name!r} is the target, so it cannot be the --cohort.")
    cohorts, target = labels(cohort.column(name)), cohort.column(cohort.target_name)
    if cohorts.isna().any():
        raise InputError(
            f"Column {name!r} gives no cohort for {listed(cohort.ids[cohorts.isna()])}. Fill it in."
        )
    if not 2 <= cohorts.nunique() <= _MOST_COHORTS:
        raise InputError(
            f"Column {name!r} names {counted(cohorts.nunique(), 'cohort')}, and --cohort takes 2 to "
            f"{_MOST_COHORTS}. Subjects go in --groups."
        )
    compared = target if outcomes[1:] else outcomes[0].values(target)
    if len(plain := compared.groupby(cohorts).nunique().loc[lambda kinds: kinds == 1].index):
        first = compared[cohorts == plain[0]].iloc[0]
        raise InputError(
            f"All samples of the cohort {plain[0]!r} have {target.name} = {first}, so nothing can be compared "
            f"within it. Leave it out with --where {f'{name}!=' + ','.join(plain)!r}."
        )
    return cohorts


def _check_covariate(name: str, column: pd.Series, y: np.ndarray, outcome: Outcome) -> None:
    known = column.notna().to_numpy()
    if len(np.unique(y[known])) < 2:
        raise InputError(
            f"The covariate {name!r} is {'known for one outcome only' if known.any() else 'empty'}, so the tests "
            "cannot be adjusted for it. Take it out of --covariates."
        )
    if share_told(column[known], y[known]) >= _ALL_OF_IT:
        raise InputError(
            f"The covariate {name!r} tells {outcome.words} by itself, so adjusting for it leaves nothing to "
            "explain. Take it out of --covariates."
        )


def share_told(column: pd.Series, y: np.ndarray) -> float:
    """How much of the outcome a column tells, from 0 to 1: by its labels or bands, or by its order.

    The first is the share of the variance between groups, adjusted for their number. The second is the square
    of `rank_agreement`, which is 1 for separated classes.
    """
    known, in_order = column.notna().to_numpy(), 0.0
    codes = pd.factorize(column)[0]
    if not is_text(column) and known.any():
        order = rankdata(column.to_numpy(float)[known])
        if codes.max() >= _BANDS:
            codes[known] = (order - 1) * _BANDS // len(order)
        in_order = float(rank_agreement(order, y[known])) ** 2
    within, freedom = y - pd.Series(y).groupby(codes).transform("mean"), len(y) - len(np.unique(codes))
    return max(in_order, 1 - (within @ within) / freedom / y.var(ddof=1) if freedom else 1.0)


def design_warnings(design: Design, adjusters: pd.DataFrame) -> list[str]:
    """Which samples and cohorts take no part in the tests, for lack of which `adjusters`.

    Those are the covariates, and the confounders that the screen added to them.
    """
    gaps = adjusters.isna()
    if not (lacking := int(gaps.any(axis=1).sum())):
        return []
    lack = f"Samples that lack a covariate take no part in the tests ({lacking:,} of {len(gaps):,})."
    missing = in_words([f"{name} in {count:,}" for name, count in gaps.sum().items() if count])
    warning = f"{lack} Missing: {missing}."
    if lost := replace(design, covariates=adjusters).untested_cohorts:
        warning += f" That leaves out all of {in_words(lost)}."
    asked_for = gaps.columns[gaps.any()].isin(design.covariates.columns).all()
    way = "adjust for fewer --covariates" if asked_for else "fill those in, or --exclude the column"
    return [f"{warning} To test them too, {way}."]


def design_choices(design: Design, target: pd.Series) -> list[Choice]:
    choices = []
    if (subjects := design.subjects) is not None:
        varies = (target.groupby(subjects.codes).nunique() > 1).mean() > 0.5
        sentence = (
            f"Column {subjects.column!r} was taken for the subjects ({subjects.why}): {len(target):,} samples of "
            f"{subjects.count:,}. Folds, resamples and tests heed them"
            f"{', and compare samples within a subject' * bool(varies)}."
        )
        if subjects.unlabelled:
            sentence += f" Samples without a label ({subjects.unlabelled:,}) count as a subject each."
        choices.append(Choice(sentence, "--groups, --independent"))
    if design.cohorts is not None:
        count, lost = design.cohorts.nunique(), design.untested_cohorts
        tested = (
            f"{count - len(lost):,} of {count:,} cohorts: {in_words(lost)} could not be tested"
            if lost
            else f"{count:,} cohorts"
        )
        sentence = (
            f"Tests were stratified by {design.cohorts.name} ({tested})"
            f"{', and each cohort stayed in one fold' * design.whole_cohorts}."
        )
        choices.append(Choice(sentence, "--groups" if design.whole_cohorts else "--cohort"))
    if len(design.covariates.columns):
        sentence = f"Every test was adjusted for {in_words(list(design.covariates))}."
        choices.append(Choice(sentence, "--covariates", in_methods=False))
    return choices
