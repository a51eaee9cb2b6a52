"""From a study's files to its stable rules."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import endopy
from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.files.joined import UNMATCHED
from endopy.models import read_model
from endopy.models.forest import Forest
from endopy.report.context import Choice, Score
from endopy.study.cohort import Cohort, read_cohort
from endopy.study.features import Features, check_units, choose_features, features_for_model
from endopy.study.forest import Ranks, Recipe, fit_forest
from endopy.study.leaks import leak_warnings
from endopy.study.options import Study
from endopy.study.outcome import Outcome, settle_outcome
from endopy.study.replication import SecondCohort, read_second_cohort
from endopy.study.score import cross_validate

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

_ALPHAS = (1, 2, 3, 5, 10, 15, 20, 30)


@dataclass(frozen=True, eq=False)
class Findings:
    """What `analyse` found.

    Attributes
    ----------
    de : DecisionEnsemble
        The stable rules and their network.
    score : Score
        The cross-validated score. If `score.no_better_than_chance`, `de` is not a finding.
    model : str
        The model, in words.
    data, target : pandas.DataFrame, pandas.Series
        What the model was explained on.
    taxa : pandas.DataFrame or None
        The lineage behind each feature.
    choices : list of Choice
        How the data was prepared.
    warnings : list of str
        They name no sample.
    left_out : dict
        The IDs of the samples that were not used, under the reason.
    alphas, validation : pandas.DataFrame
        From `evaluate_alpha`; and from `de.validate`, or None without a second cohort.
    """

    de: "DecisionEnsemble"
    score: Score
    model: str
    data: pd.DataFrame
    target: pd.Series
    taxa: pd.DataFrame | None
    choices: list[Choice]
    warnings: list[str]
    left_out: dict[str, list[str]]
    alphas: pd.DataFrame
    validation: pd.DataFrame | None


@dataclass(frozen=True, eq=False)
class _Inputs:
    """Everything read and checked, before the long work."""

    cohort: Cohort
    outcome: Outcome
    features: Features
    data: pd.DataFrame
    subjects: str | None
    forest: Forest | None
    second: SecondCohort | None


def analyse(study: Study, progress: Callable[[str], None] | None = None) -> Findings:
    """Read a study, fit and score a model, and find its stable rules.

    Parameters
    ----------
    study : Study
    progress : callable, optional
        Is given a line of text as each stage starts. With it, long stages also show a bar on a terminal.

    Returns
    -------
    Findings
    """
    say = progress or (lambda line: None)
    inputs = _read(study)
    cohort, outcome, data = inputs.cohort, inputs.outcome, inputs.data
    column = cohort.column(cohort.target_name)
    y, target = outcome.numbers(column), outcome.values(column)
    groups = None if inputs.subjects is None else cohort.groups(inputs.subjects)
    say(f"Fitting and cross-validating a forest on {len(data):,} samples and {data.shape[1]:,} features")
    forest, model, score, selection = _model(study, inputs, y, groups)

    say(f"Finding the rules that are stable over {study.times:,} resamples")
    runs = endopy.model2de_resampling(
        forest,
        data=data.reset_index(drop=True),
        target=target.reset_index(drop=True),
        class_pos=outcome.class_pos,
        groups=groups if study.groups else None,
        times=study.times,
        p=study.p,
        k=study.k,
        seed=study.seed,
        n_jobs=study.n_jobs,
        progress="auto" if progress and sys.stderr.isatty() else False,
    )
    taxa = None if inputs.features.taxa is None else inputs.features.taxa.taxa
    de = endopy.stability_selection(
        runs,
        alpha_error=study.alpha_error,
        pi_thr=study.pi_thr,
        aggregate_taxa=study.aggregate_taxa,
        taxa=taxa if study.aggregate_taxa else None,
    )
    alphas = endopy.evaluate_alpha(runs, alphas=sorted({*_ALPHAS, study.alpha_error}), pi_thr=study.pi_thr)

    second, validation = inputs.second, None
    if second is not None:
        say(f"Checking the rules on {len(second.data):,} samples of the second cohort")
        rows, truth = second.data.reset_index(drop=True), second.target.reset_index(drop=True)
        validation = de.validate(rows, truth, groups=second.groups)
    choices = [outcome.choice(column), *inputs.features.choices, *selection, *_model_choices(study, inputs)]
    warnings = [
        *leak_warnings(data, y, outcome.class_pos is not None, inputs.features.abundance_names),
        *_warnings(study, inputs, de),
    ]
    return Findings(
        de, score, model, data, target, taxa, choices, warnings, _left_out(study, inputs), alphas, validation
    )


def _read(study: Study) -> _Inputs:
    forest = None if study.model is None else read_model(study.model)
    cohort = read_cohort(study)
    classify = None if forest is None or forest.task is None else forest.task == "classification"
    outcome = settle_outcome(cohort.column(cohort.target_name), study.class_pos, classify)
    subjects = cohort.owner(study.groups).find(study.groups) if study.groups else cohort.subject_column()
    if forest is None:
        features = choose_features(study, cohort, subjects)
        data = features.data(cohort).sort_index(axis=1)
    else:
        forest, features = features_for_model(forest, study, cohort, subjects)
        data = features.data(cohort)
        trees = forest.bind(data)
        if not study.as_is:
            check_units(trees)
    if study.aggregate_taxa and (features.taxa is None or features.taxa.taxa["f"].isna().all()):
        raise InputError("--aggregate-taxa needs families, genera or species that were made from lineages.")
    second = read_second_cohort(study, features, data, outcome)
    return _Inputs(cohort, outcome, features, data, subjects, forest, second)


def _model(
    study: Study, inputs: _Inputs, y: np.ndarray, groups: np.ndarray | None
) -> tuple[Forest, str, Score, list[Choice]]:
    """The model, the words for it, its score, and how its features were selected."""
    ranks = Ranks.of(inputs.data)
    covariates = np.flatnonzero(inputs.data.columns.isin(inputs.cohort.names(study.covariates))).tolist()
    recipe = Recipe(inputs.outcome.class_pos is not None, study.select, study.seed, study.n_jobs, covariates)
    score = cross_validate(recipe, ranks, y, groups, study.trees)
    if (supplied := inputs.forest) is not None:
        method = f"{score.method} of a new random forest on the supplied model's features"
        words = f"a supplied {supplied.name} model of {supplied.n_trees:,} trees"
        return supplied, words, replace(score, method=method), []
    sentence = (
        f"A first forest picked the {study.select:,} most important of the {len(ranks.names):,} features"
        f"{', to which the covariates were added' if covariates else ''}. "
        "For the score, that was done again inside each fold."
    )
    selection = [Choice(sentence, "--select")] if recipe.selects(len(ranks.names)) else []
    return (
        fit_forest(recipe, ranks, y, study.trees),
        f"a random forest of {study.trees:,} trees",
        score,
        selection,
    )


def _model_choices(study: Study, inputs: _Inputs) -> list[Choice]:
    choices = []
    if study.groups:
        count = len(np.unique(inputs.cohort.groups(study.groups)))
        sentence = (
            f"Samples of one {inputs.subjects} ({count:,} in all) stayed together in folds and resamples."
        )
        choices.append(Choice(sentence, "--groups"))
    if study.aggregate_taxa:
        choices.append(Choice("In the network, weak taxa joined their genus or family.", "--aggregate-taxa"))
    if inputs.second is not None:
        sentence = (
            f"A second cohort of {len(inputs.second.data):,} samples was given the same features and cuts."
        )
        choices.append(Choice(sentence, "--validate"))
    return choices


def _left_out(study: Study, inputs: _Inputs) -> dict[str, list[str]]:
    """The samples of either cohort that were not used. One table, or one sample sheet, may serve both."""
    cohorts = {"": inputs.cohort} | ({"of the second cohort ": inputs.second.cohort} if inputs.second else {})
    one_file = (study.validate == study.table, study.validate_metadata in (None, study.metadata))
    shared = dict(zip(UNMATCHED, one_file, strict=True))
    used = {each for cohort in cohorts.values() for each in cohort.ids}
    return {
        f"{whose}that {reason}": unused
        for whose, cohort in cohorts.items()
        for reason, ids in cohort.left_out.items()
        if (unused := [each for each in ids if not (shared.get(reason) and each in used)])
    }


def _warnings(study: Study, inputs: _Inputs, de: "DecisionEnsemble") -> list[str]:
    warnings = [
        f"Samples {reason} were left out ({len(ids):,})." for reason, ids in _left_out(study, inputs).items()
    ]
    if inputs.subjects and not study.groups:
        warnings.append(
            f"Some samples share a {inputs.subjects}, so each {inputs.subjects} was kept in one fold for the "
            f"score. Pass --groups {inputs.subjects!r} to keep them together in the resamples too."
        )
    if len(inputs.outcome.others) > 1 and study.class_pos is None:
        warnings.append(
            f"{inputs.outcome.name} has {len(inputs.outcome.others) + 1} classes, and only the most "
            f"frequent, {inputs.outcome.class_pos!r}, is explained. Choose another with --class-pos."
        )
    if inputs.forest is not None:
        warnings.append(
            "The supplied model may have been fitted on these samples, so it is not scored itself. The score "
            "is that of a new forest on its features, and is too high if they were selected on these samples."
        )
    if inputs.second is not None:
        used = set(de.nodes["feature"]).intersection(inputs.features.abundance_names)
        if absent := sorted(name for name in used if not inputs.second.data[name].any()):
            warnings.append(f"The second cohort has no read of {listed(absent)}, which the rules use.")
        if shared := _shared_subjects(inputs.cohort, inputs.second.cohort, inputs.subjects):
            warnings.append(
                f"{shared:,} values of {inputs.subjects} occur in both cohorts. If they are the same subjects, "
                "the second cohort is no independent check."
            )
    return warnings


def _shared_subjects(first: Cohort, second: Cohort, name: str | None) -> int:
    if name is None or second.owner(name).lookup(name) is None:
        return 0
    return len(first.labels(name).intersection(second.labels(name)))
