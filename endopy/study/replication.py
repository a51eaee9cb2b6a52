"""A second cohort, prepared with the first one's taxa and names."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.report.context import Choice
from endopy.study.choosing import compared_samples, pick_samples
from endopy.study.cohort import Cohort, read_cohort
from endopy.study.design import Design
from endopy.study.features import Features
from endopy.study.options import Study
from endopy.study.outcome import Classes, Outcome, labels
from endopy.study.subjects import find_subjects, named_subjects
from endopy.study.taxa import same_columns

_MOSTLY = 0.98


@dataclass(frozen=True, eq=False)
class SecondCohort:
    cohort: Cohort
    data: pd.DataFrame
    groups: np.ndarray | None
    choices: list[Choice]
    warnings: list[str]

    def compared(self, outcome: Outcome) -> tuple[pd.DataFrame, pd.Series, np.ndarray | None] | None:
        """The features, target column and subjects of one comparison, or None if it lacks a side here."""
        column = self.cohort.column(self.cohort.target_name)
        rows = outcome.rows(column)
        if len(np.unique(outcome.numbers(column.iloc[rows]))) < 2:
            return None
        groups = None if self.groups is None else pd.factorize(self.groups[rows])[0]
        return self.data.iloc[rows], column.iloc[rows], groups


def read_second_cohort(
    study: Study,
    features: Features,
    first: Cohort,
    training: pd.DataFrame,
    outcomes: list[Outcome],
    design: Design,
) -> SecondCohort | None:
    """Read `study.validate`, and leave out any sample that is also in `training`."""
    if study.validate is None:
        if study.validate_metadata or study.validate_taxonomy:
            raise InputError("--validate-metadata and --validate-taxonomy need --validate, the second table.")
        return None
    labelled = {*study.categorical, *features.others.select_dtypes(exclude="number").columns}
    second = replace(
        study,
        table=study.validate,
        metadata=study.validate_metadata or study.metadata,
        taxonomy=study.validate_taxonomy or study.taxonomy,
        sheet=None,
        metadata_sheet=None if study.validate_metadata else study.metadata_sheet,
        categorical=[name for name in (*features.others, study.target) if name in labelled],
        as_is=features.taxa is None,
        abundances=first.abundances is not None,
    )
    try:
        cohort, picked = pick_samples(read_cohort(second), list(study.where), strict=False)
        cohort = compared_samples(cohort, outcomes)
        data = _same_features(features, first, cohort, study.stacked)[training.columns]
        seen = _seen_before(data, training)
        cohort = cohort.without(seen, "are also in the first cohort")
        _check_classes(cohort.column(cohort.target_name), outcomes[0].over(cohort.span))
        name = design.subjects and cohort.owner(design.subjects.column).lookup(design.subjects.column)
        subjects = named_subjects(cohort, name) if name else None
        if subjects is None and not study.independent:
            subjects = find_subjects(cohort, set(features.others))
    except InputError as error:
        own_sheet = study.validate_metadata or not study.metadata
        hint = (
            ""
            if own_sheet or "--validate" in str(error)
            else " It was read with the first one's sample sheet; --validate-metadata gives its own."
        )
        raise InputError(f"In the second cohort: {error}{hint}") from error
    sentence = f"A second cohort of {len(cohort.ids):,} samples was given the same features and cuts"
    choices = [Choice(f"{sentence}{', and picked in the same way' * bool(picked)}.", "--validate")]
    warnings = []
    if (
        design.subjects
        and name
        and (shared := len({*first.labels(design.subjects.column)} & {*cohort.labels(name)} - {""}))
    ):
        warnings.append(
            f"{shared:,} values of {name} occur in both cohorts. If they are the same subjects, the second cohort "
            "is no independent check."
        )
    return SecondCohort(cohort, data[~seen], subjects.codes if subjects else None, choices, warnings)


def _same_features(features: Features, first: Cohort, cohort: Cohort, stacked: bool | None) -> pd.DataFrame:
    others = [cohort.column(name).rename(name) for name in features.others]
    if first.abundances is None or not features.abundance_names:
        return pd.concat(others, axis=1)
    if cohort.abundances is None:
        raise InputError(f"{cohort.table.name} holds no taxa. Pass its lineages with --validate-taxonomy.")
    if features.taxa is None:
        abundances = same_columns(cohort.abundances, first.abundances, features.unchanged)
    else:
        abundances = features.taxa.apply(cohort.abundances, stacked=stacked)
    if not abundances.any(axis=None):
        raise InputError(f"{cohort.table.name} has none of the first cohort's taxa. Classify both alike.")
    return pd.concat([abundances, *others], axis=1)


def _seen_before(data: pd.DataFrame, training: pd.DataFrame) -> np.ndarray:
    """The rows with the values of a training row, and its ID if there are IDs: each cohort may have an S1."""
    by_id = not any(pd.api.types.is_numeric_dtype(each.index) for each in (data, training))
    seen = _fingerprints(data, by_id).isin(_fingerprints(training, by_id)).to_numpy()
    rows_are_telling = _fingerprints(training, False).nunique() > _MOSTLY * len(training)
    same_table = _fingerprints(data, True).equals(_fingerprints(training, True))
    return seen & (rows_are_telling or same_table)


def _fingerprints(data: pd.DataFrame, with_id: bool) -> pd.Series:
    numbers = data.select_dtypes("number").astype(np.float32)
    rows = pd.concat([numbers, data.select_dtypes(exclude="number")], axis=1)
    return pd.util.hash_pandas_object(rows, index=with_id)


def _check_classes(target: pd.Series, outcome: Outcome) -> None:
    if isinstance(outcome, Classes):
        classes = [outcome.case, *outcome.others, *outcome.unused]
        if unknown := sorted(set(labels(target)).difference(classes)):
            raise InputError(
                f"Column {target.name!r} has {listed(unknown)}, but the first cohort has {listed(classes)}. "
                "Name the classes alike, or empty the target of other samples."
            )
    outcome.numbers(target)
    if (target if outcome.classify else outcome.values(target)).nunique() < 2:
        raise InputError(
            f"All its samples have {target.name} = {labels(target).iloc[0]}, so nothing can be compared."
        )
