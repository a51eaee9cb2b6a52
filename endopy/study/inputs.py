"""Everything that is read and checked before the long work."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy.files.joined import UNMATCHED
from endopy.models import read_model
from endopy.models.forest import Forest
from endopy.report.context import Choice
from endopy.study.choosing import NOT_ASKED_FOR, compared_samples, pick_samples, settle_outcomes
from endopy.study.cohort import Cohort, read_cohort
from endopy.study.design import Design, design_choices, read_design
from endopy.study.features import Features, check_units, choose_features, features_for_model
from endopy.study.options import Study
from endopy.study.outcome import Outcome
from endopy.study.replication import SecondCohort, read_second_cohort


@dataclass(frozen=True, eq=False)
class Inputs:
    """`column` is the target as the file has it, `depth` counts the assigned reads, and `forest` is the user's."""

    column: pd.Series
    outcomes: list[Outcome]
    features: Features
    data: pd.DataFrame
    depth: np.ndarray | None
    design: Design
    forest: Forest | None
    second: SecondCohort | None
    choices: list[Choice]
    warnings: list[str]
    left_out: dict[str, list[str]]


def read_inputs(study: Study) -> Inputs:
    forest = None if study.model is None else read_model(study.model)
    if forest is not None and forest.task == "survival" and study.time is None:
        raise InputError(
            "The model is one of survival. Name the event with --target, and its time with --time."
        )
    cohort, picked = pick_samples(read_cohort(study), list(study.where))
    outcomes, warnings = settle_outcomes(cohort.column(cohort.target_name), study, forest, cohort.span)
    cohort = compared_samples(cohort, outcomes)
    column = cohort.column(cohort.target_name)
    for outcome in outcomes:
        outcome.numbers(column)
    design = read_design(study, cohort, outcomes, set(getattr(forest, "columns", None) or ()))
    if forest is None:
        features = choose_features(study, cohort, design.columns)
        data = features.data(cohort)
    else:
        forest, features = features_for_model(forest, study, cohort, design.columns)
        data = features.data(cohort)
        trees = forest.bind(data)
        if not study.as_is:
            check_units(trees)
    if study.aggregate_taxa and (features.taxa is None or features.taxa.taxa["f"].isna().all()):
        raise InputError("--aggregate-taxa needs families, genera or species that were made from lineages.")
    second = read_second_cohort(study, features, cohort, data, outcomes, design)

    choices = list(
        dict.fromkeys([*cohort.choices, *picked, *features.choices, *design_choices(design, column)])
    )
    left_out = _left_out(study, cohort, second)
    warnings = [
        f"Samples {reason} were left out ({len(ids):,})."
        for reason, ids in left_out.items()
        if not reason.endswith(NOT_ASKED_FOR)
    ] + warnings
    if second is not None:
        choices, warnings = choices + second.choices, warnings + second.warnings
    return Inputs(
        column, outcomes, features, data, cohort.assigned, design, forest, second, choices, warnings, left_out
    )


def _left_out(study: Study, first: Cohort, second: SecondCohort | None) -> dict[str, list[str]]:
    """The samples of either cohort that were not used. One table, or one sample sheet, may serve both."""
    cohorts = {"": first} | ({"of the second cohort ": second.cohort} if second else {})
    one_file = (study.validate == study.table, study.validate_metadata in (None, study.metadata))
    shared = dict(zip(UNMATCHED, one_file, strict=True))
    used = {each for cohort in cohorts.values() for each in cohort.ids}
    return {
        f"{whose}that {reason}": unused
        for whose, cohort in cohorts.items()
        for reason, ids in cohort.left_out.items()
        if (unused := [each for each in ids if not (shared.get(reason) and each in used)])
    }
