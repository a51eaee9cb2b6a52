"""From a study's files to its findings, its score and its stable rules."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import endopy
from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy._utils.workers import Workers
from endopy.api.resampling import resample
from endopy.method.compat import choices
from endopy.method.inputs import Given
from endopy.method.options import Drawing, Options, Preparing, Scoring
from endopy.models.forest import Forest
from endopy.report.context import Choice, Cohorts, Score
from endopy.report.tables import MOST_UNSUPPORTED
from endopy.study.bins import Bins
from endopy.study.comparison import Comparison
from endopy.study.confounders import Screened, screen_choices, screen_warnings
from endopy.study.design import design_warnings
from endopy.study.features import also_reading
from endopy.study.findings import Findings
from endopy.study.forest import Recipe
from endopy.study.inputs import read_inputs
from endopy.study.leaks import leak_warnings
from endopy.study.options import Study
from endopy.study.score import Scorer, scored
from endopy.study.tester import Tester

if TYPE_CHECKING:
    from endopy.distillation.model import RuleModel
    from endopy.result.ensemble import DecisionEnsemble

Say = Callable[[str], None]

_ALPHAS = (1, 2, 3, 5, 10, 15, 20, 30)
_ROWS_FOR_LEAKS, _LEADING_FOR_LEAKS = 5000, 50
_STAND_IN_TREES, _STAND_IN_FEATURES = 100, 50


def analyse(study: Study, progress: Say | bool | None = None) -> Findings:
    """Read a study, test its features, screen them for confounders, and fit, score and explain a forest.

    Parameters
    ----------
    study : Study
    progress : callable or False, optional
        Is given a line of text as each stage starts. Unless it is False, a wait of over two seconds shows a bar
        in a terminal or notebook.

    Returns
    -------
    Findings
        If several classes are explained, the first one's; `comparisons` has them all.

    Examples
    --------
    >>> import numpy as np, pandas as pd, tempfile
    >>> table = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 3)), columns=["a", "b", "c"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     table.assign(y=table.a + table.c / 9).drop(columns="c").to_csv(f"{folder}/table.csv", index=False)
    ...     findings = analyse(Study(table=f"{folder}/table.csv", target="y", trees=20, times=5))
    >>> list(findings.associations.query("standing")["feature"])
    ['a']
    """
    say = progress if callable(progress) else lambda line: None
    workers = workers_for(study, progress)
    with workers.waiting("Reading and preparing"):
        inputs = read_inputs(study)
    first, *others = (
        _findings(Comparison.of(study, inputs, outcome, workers), say) for outcome in inputs.outcomes
    )
    return replace(first, others=tuple(others))


def workers_for(study: Study, progress: Say | bool | None) -> Workers:
    return Workers(study.n_jobs, False if progress is False else "auto")


def _findings(this: Comparison, say: Say) -> Findings:
    study, inputs, outcome, data, design = this.study, this.inputs, this.outcome, this.data, this.design
    say(
        f"Testing {len(this.tester.features.table.names):,} features of {len(data):,} samples for {outcome.words}"
    )
    screened = this.screened()
    associations = screened.associations
    found = list(associations.loc[associations["standing"], "feature"])

    say("Cross-validating a forest and a linear model")
    with this.workers.waiting("Ranking the features"):
        bins, abundances = Bins.of(data), inputs.features.abundance_names
    recipe = Recipe(
        outcome, study.trees, study.select, study.seed, this.places(design.covariates.columns).tolist()
    )
    scorer = Scorer(recipe, bins, this.y, outcome.truth(this.column), design, this.workers, set(abundances))
    validated = scorer.cross_validate(screened.adjusters)
    cohorts = _cohorts(this.tester, screened, found, scorer, say)

    say(f"Finding the rules that are stable over {study.times:,} resamples")
    forest = inputs.forest or _own_forest(this, recipe, bins, associations)
    de, alphas = _stable_rules(this, forest, screened)
    validation, validation_score, absent = _validate(this, de, forest, found, say)
    score = validated.score
    if inputs.forest is not None:
        score = replace(score, method=f"{score.method} of a new random forest")
    return Findings(
        associations=associations,
        confounders=screened.columns,
        power=screened.tests.power,
        de=de,
        rule_model=_rule_model(this, recipe, bins, screened),
        score=score,
        gain=validated.gain,
        predictions=validated.predictions,
        cohorts=cohorts,
        validation=validation,
        validation_score=validation_score,
        alphas=alphas,
        outcome=outcome,
        model=f"a supplied {forest.name} model of {forest.n_trees:,} trees"
        if inputs.forest
        else f"a random forest of {study.trees:,} trees",
        data=data,
        target=this.target,
        prepared=pd.concat([inputs.column, inputs.data], axis=1),
        shares=abundances if inputs.features.taxa is not None and study.shares else [],
        taxa=None if inputs.features.taxa is None else inputs.features.taxa.taxa,
        choices=[
            *inputs.choices,
            *this.choices,
            *screen_choices(screened, design),
            *_model_choices(this, recipe),
        ],
        warnings=[
            *_leaks(this, associations),
            *inputs.warnings,
            *design_warnings(design, screened.adjusters),
            *screen_warnings(screened),
            *absent,
        ],
        left_out=inputs.left_out,
    )


def _leaks(this: Comparison, associations: pd.DataFrame) -> list[str]:
    """A number that gives the outcome away is among the leading ones, and shows in a few thousand rows."""
    data, abundances = this.data, this.inputs.features.abundance_names
    rows = np.sort(np.random.default_rng(0).permutation(len(data))[:_ROWS_FOR_LEAKS])
    others = this.inputs.features.others.iloc[rows]
    odd = others.columns[others.isna().any() | ~others.columns.isin(others.select_dtypes("number").columns)]
    names = [*associations.nsmallest(_LEADING_FOR_LEAKS, "p_value")["feature"], *odd]
    return leak_warnings(
        data.iloc[:, this.places(names)].iloc[rows], this.y[rows], this.outcome.classify, abundances
    )


def _cohorts(
    tester: Tester, screened: Screened, found: list[str], scorer: Scorer, say: Say
) -> Cohorts | None:
    cohorts = scorer.design.cohorts
    if cohorts is None:
        return None
    say(f"Comparing the {cohorts.nunique():,} cohorts, and leaving out each in turn")
    effects = tester.by_cohort(screened.adjusters, found, cohorts)
    heterogeneity = effects.drop_duplicates("feature").rename(
        columns={"i_squared": "i2", "heterogeneity_p": "p_value"}
    )
    return Cohorts(
        str(cohorts.name),
        effects.drop(columns=["i_squared", "heterogeneity_p"]),
        heterogeneity[["feature", "i2", "p_value"]].reset_index(drop=True),
        scorer.without_each_cohort(),
    )


def _own_forest(this: Comparison, recipe: Recipe, bins: Bins, associations: pd.DataFrame) -> Forest:
    """A forest that is offered every finding, and nothing that a confounder explains."""
    found, explained = (
        this.places(associations.loc[rows, "feature"])
        for rows in (associations["standing"], associations["explained_by"].notna())
    )
    every = np.arange(len(bins.cells))
    offered = np.setdiff1d(every, explained) if len(explained) < len(every) else every
    return _fitted(this, replace(recipe, always=[*recipe.always, *found]), bins, offered)


def _fitted(this: Comparison, recipe: Recipe, bins: Bins, columns: np.ndarray) -> Forest:
    return this.outcome.calibrated(recipe.fit(bins, this.y, columns, this.workers), this.data, this.column)


def _stable_rules(
    this: Comparison, forest: Forest, screened: Screened
) -> tuple["DecisionEnsemble", pd.DataFrame]:
    study, taxa = this.study, this.inputs.features.taxa
    table, adjusters = screened.associations, screened.adjusters
    reported = table["supported"] | ((~table["supported"]).cumsum() <= MOST_UNSUPPORTED)
    given = Given(
        also_reading(forest, list(table.loc[reported, "feature"])),
        None,
        this.data.reset_index(drop=True),
        **this.outcome.arguments(this.column),
        class_pos=this.outcome.class_pos,
        groups=this.design.groups,
        adjust=adjusters.reset_index(drop=True) if len(adjusters.columns) else None,
        associations=screened.tests._replace(table=table.assign(supported=table["standing"])),
    )
    options = Options(
        fdr=study.fdr,
        preparing=Preparing(k=study.k),
        scoring=Scoring(min_imp=choices(False).resampling_min_imp),
        drawing=Drawing(times=study.times, p=study.p, seed=study.seed),
    )
    runs = resample(given, options, this.workers)
    de = endopy.stability_selection(
        runs,
        alpha_error=study.alpha_error,
        pi_thr=study.pi_thr,
        aggregate_taxa=study.aggregate_taxa,
        taxa=taxa.taxa if study.aggregate_taxa and taxa else None,
    )
    return de, endopy.evaluate_alpha(runs, alphas=sorted({*_ALPHAS, study.alpha_error}), pi_thr=study.pi_thr)


def _rule_model(this: Comparison, recipe: Recipe, bins: Bins, screened: Screened) -> "RuleModel | None":
    """Ten rules on the findings and the covariates: of the user's model, or of a forest of the main findings."""
    found, supplied = screened.associations.query("standing"), this.inputs.forest
    if supplied is None:
        found = found[found["signal"] == found["feature"]].head(_STAND_IN_FEATURES)
        if not screened.adjusters.columns.isin(this.design.covariates.columns).all():
            found = found[~_reversed(this, found)]
    if found.empty or (supplied is not None and supplied.cannot_predict):
        return None
    names = {*found["feature"], *this.design.covariates}
    small = replace(recipe, trees=min(recipe.trees, _STAND_IN_TREES))
    forest = supplied or _fitted(this, small, bins, this.places(names))
    data = this.data[list(forest.bind(this.data).table.names)]
    with this.workers.waiting("Choosing ten rules"):
        try:
            short = endopy.distill(
                forest,
                data,
                features=[name for name in data if name in names],
                random_state=this.study.seed,
            )
        except InputError:  # The model gives one value for every row.
            return None
    return this.outcome.facing(short, forest, data, this.y)


def _reversed(this: Comparison, found: pd.DataFrame) -> np.ndarray:
    """Which findings go the other way unless they are adjusted. A model that lacks the cohort would say so of them."""
    signs = found["direction"].map({"up": 1, "down": -1}).astype(float).set_axis(found["feature"]).dropna()
    plain = this.data[signs.index].corrwith(pd.Series(this.y, this.data.index), method="spearman")
    return found["feature"].isin(signs.index[plain * signs < 0]).to_numpy()


def _validate(
    this: Comparison, de: "DecisionEnsemble", forest: Forest, found: list[str], say: Say
) -> tuple[pd.DataFrame | None, Score | None, list[str]]:
    """The rules' verdicts and the model's score in the second cohort, with warnings."""
    second, outcome = this.inputs.second, this.outcome
    if second is None:
        return None, None, []
    outcome = outcome.over(second.cohort.span)
    if (compared := second.compared(outcome)) is None:
        return None, None, [f"The second cohort lacks one side of the comparison for {outcome.words}."]
    data, column, groups = compared
    given = outcome.arguments(column)
    say(f"Checking the rules on {len(data):,} samples of the second cohort")
    verdicts = de.validate(data.reset_index(drop=True), given.pop("target"), groups=groups, **given)
    warnings, abundances = [], set(this.inputs.features.abundance_names)
    if absent := [name for name in found if name in abundances and not data[name].any()]:
        warnings.append(f"The second cohort has no read of {listed(absent)}, which are among the findings.")
    if forest.cannot_predict:
        return (
            verdicts,
            None,
            [*warnings, f"The model has no score in the second cohort. {forest.cannot_predict}"],
        )
    predicted = outcome.predictions(forest, data, this.data, this.y)
    method = "the model's predictions in the second cohort"
    return (
        verdicts,
        scored(outcome, outcome.truth(column), predicted, groups, "Second cohort", method),
        warnings,
    )


def _model_choices(this: Comparison, recipe: Recipe) -> list[Choice]:
    made, width = [], this.data.shape[1]
    if this.inputs.forest is not None:
        sentence = (
            "The supplied model may have been fitted on these samples, so it is not scored itself. The "
            "cross-validated score is that of a new random forest."
        )
        made.append(Choice(sentence, "--validate"))
    elif recipe.selects(width):
        sentence = (
            f"For the forest, a first one picked the {recipe.select:,} most important of the {width:,} features, "
            "anew in each fold. The forest of the rules was given every finding too."
        )
        made.append(Choice(sentence, "--select"))
    if this.study.aggregate_taxa:
        made.append(Choice("In the network, weak taxa joined their genus or family.", "--aggregate-taxa"))
    return made
