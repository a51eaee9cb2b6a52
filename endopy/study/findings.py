"""What the analysis of a study gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from endopy.distillation.model import RuleModel
    from endopy.report.context import Choice, Cohorts, Score
    from endopy.result.ensemble import DecisionEnsemble
    from endopy.study.outcome import Outcome


@dataclass(frozen=True, eq=False, kw_only=True)
class Findings:
    """What `analyse` found for one class or number.

    Attributes
    ----------
    associations : pandas.DataFrame
        A row for each feature, as in `associations.csv`. The findings are those where `standing` is true.
    confounders : pandas.DataFrame
        A row for each column of the sample sheet, with the findings that it `explains`.
    power : str
        What was tested, and how large an effect the study could have shown.
    de : DecisionEnsemble
        The stable rules of the standing findings, and their network.
    rule_model : RuleModel or None
        Up to ten rules that stand in for a forest of the standing findings, or for the supplied model.
    score : Score
        The forest's cross-validated score. `score.beside` has the linear model's and the covariates'.
    gain : Score or None
        What the features add to the score of the covariates, cohorts and confounders alone.
    predictions : pandas.DataFrame
        Each sample's out-of-fold predictions.
    cohorts : Cohorts or None
        Each finding's effect in each cohort, and the score with each cohort left out.
    validation, validation_score : pandas.DataFrame, Score
        The rules' verdicts and the model's own score in a second cohort, or None.
    alphas : pandas.DataFrame
        From `evaluate_alpha`.
    outcome : Outcome
        What was explained.
    model : str
        The model, in words.
    data, target : pandas.DataFrame, pandas.Series
        What was tested.
    prepared : pandas.DataFrame
        The target and the features of all samples, before any rarefying or choice of classes.
    shares : list of str
        The features that are shares of 1.
    taxa : pandas.DataFrame or None
        The lineage behind each feature.
    choices : list of Choice
        How the data was read, prepared and tested.
    warnings : list of str
        They name no sample.
    left_out : dict
        The IDs of the samples that were not used, under the reason.
    others : tuple of Findings
        Those of the other classes, when several are explained.
    """

    associations: pd.DataFrame
    confounders: pd.DataFrame
    power: str
    de: DecisionEnsemble
    rule_model: RuleModel | None
    score: Score
    gain: Score | None
    predictions: pd.DataFrame
    cohorts: Cohorts | None
    validation: pd.DataFrame | None
    validation_score: Score | None
    alphas: pd.DataFrame
    outcome: Outcome
    model: str
    data: pd.DataFrame
    target: pd.Series
    prepared: pd.DataFrame
    shares: list[str]
    taxa: pd.DataFrame | None
    choices: list[Choice]
    warnings: list[str]
    left_out: dict[str, list[str]]
    others: tuple[Findings, ...] = ()

    @property
    def comparisons(self) -> tuple[Findings, ...]:
        """These findings, and then those of the other classes."""
        return (self, *self.others)
