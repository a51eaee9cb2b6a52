"""A second cohort, prepared with the first one's taxa and names."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.study.cohort import Cohort, read_cohort
from endopy.study.features import Features
from endopy.study.options import Study
from endopy.study.outcome import Outcome, labels

_MOSTLY = 0.98


@dataclass(frozen=True, eq=False)
class SecondCohort:
    cohort: Cohort
    data: pd.DataFrame
    target: pd.Series
    groups: np.ndarray | None


def read_second_cohort(
    study: Study, features: Features, training: pd.DataFrame, outcome: Outcome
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
    )
    try:
        cohort = read_cohort(second)
        data = _same_features(features, cohort, study.stacked)[training.columns]
        seen = _seen_before(data, training)
        cohort = cohort.without(seen, "are also in the first cohort")
        target = cohort.column(cohort.target_name)
        _check_classes(target, outcome)
        subjects = cohort.subject_column()
        if study.groups is not None and cohort.owner(study.groups).lookup(study.groups) is not None:
            subjects = study.groups
        groups = None if subjects is None else cohort.groups(subjects)
        return SecondCohort(cohort, data[~seen], outcome.values(target), groups)
    except InputError as error:
        hint = (
            ""
            if study.validate_metadata or not study.metadata
            else " Its sample sheet is --validate-metadata."
        )
        raise InputError(f"In the second cohort: {error}{hint}") from error


def _same_features(features: Features, cohort: Cohort, stacked: bool | None) -> pd.DataFrame:
    others = [cohort.column(name).rename(name) for name in features.others]
    if not features.abundance_names:
        return pd.concat(others, axis=1)
    if cohort.abundances is None:
        raise InputError(f"{cohort.table.name} holds no taxa. Pass its lineages with --validate-taxonomy.")
    if features.taxa is None:
        abundances = cohort.abundances.reindex(columns=features.unchanged, fill_value=0.0)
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
    if outcome.class_pos is None:
        return
    classes = [outcome.class_pos, *outcome.others]
    if unknown := sorted(set(labels(target)).difference(classes)):
        raise InputError(
            f"Column {target.name!r} has {listed(unknown)}, but the first cohort has {listed(classes)}. "
            "Name the classes alike, or empty the target of other samples."
        )
    if len(set(outcome.numbers(target))) < 2:
        raise InputError(f"It needs both samples that are {outcome.class_pos!r} and samples that are not.")
