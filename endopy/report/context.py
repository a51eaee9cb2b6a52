"""What a report can say beyond the result itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError, InputTypeError

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

_EFFECTS = ("feature", "cohort", "n", "effect", "effect_low", "effect_high")


@dataclass(frozen=True)
class Choice:
    """One step of preparing the data.

    Attributes
    ----------
    sentence
        What was done, as a whole sentence fit for a methods section: "Taxa found in under 10% of the samples
        were dropped (412 of 690)." It names no sample.
    option
        The option that changes it, such as "--min-prevalence".
    in_methods
        False for a step that a paper would not state. The report then only lists it.
    """

    sentence: str
    option: str = ""
    in_methods: bool = True


@dataclass(frozen=True)
class Score:
    """How well the model predicts rows that it has not seen.

    Attributes
    ----------
    metric
        The measure, as it reads within a sentence: "balanced accuracy", "AUC".
    value
        The model's score.
    guessing
        The score of guessing.
    method
        How it was measured, as it reads after "by": "5-fold cross-validation".
    no_better_than_chance
        If true, the report leads with that. Only features that pass their own tests are then findings.
    p_value
        How often guessing would score as well, if that was tested.
    low, high
        The ends of the score's 95% interval.
    observed, predicted
        For the curve, one value a sample: the outcome, as 0 and 1 for a class, and its held-out prediction.
        For the metric "Concordance", the outcome is the time, with a minus sign where it is censored.
        The report shows them only in groups.
    name
        What was scored, where there are several: "random forest", or a cohort's label.
    beside
        Other scores to show with it, each with a `name`.

    Examples
    --------
    >>> Score("AUC", 0.91, 0.5, "5-fold cross-validation", False, low=0.85, high=0.96).value
    0.91
    """

    metric: str
    value: float
    guessing: float
    method: str
    no_better_than_chance: bool
    p_value: float | None = None
    _: KW_ONLY
    low: float | None = None
    high: float | None = None
    observed: Any = field(default=None, compare=False, repr=False)
    predicted: Any = field(default=None, compare=False, repr=False)
    name: str = ""
    beside: Sequence[Score] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "beside", _scores("beside", self.beside))
        if self.observed is None and self.predicted is None:
            return
        for name in ("observed", "predicted"):
            values = np.asarray(getattr(self, name))
            if values.dtype.kind not in "biuf" or values.ndim != 1 or not np.isfinite(values).all():
                raise InputError(f"{name} must hold one number for each sample; give a class as 0 and 1.")
            object.__setattr__(self, name, values.astype(float))
        if not 0 < len(self.observed) == len(self.predicted):
            raise InputError(
                f"observed has {len(self.observed)} values, and predicted {len(self.predicted)}."
            )


@dataclass(frozen=True, eq=False)
class Cohorts:
    """The findings in each cohort of a pooled study.

    Attributes
    ----------
    column
        The name of the column that tells the cohorts apart.
    effects
        `feature`, `cohort`, `n`, `effect`, `effect_low` and `effect_high`, on the scale of `de.associations`.
    heterogeneity
        `feature`, `i2` (from 0 to 1) and the `p_value` of Cochran's Q.
    scores
        For each cohort, under its `name`, the score of a model that was fitted without it.
    """

    column: str
    effects: pd.DataFrame
    heterogeneity: pd.DataFrame
    scores: Sequence[Score] = ()

    def __post_init__(self) -> None:
        needed = {"effects": _EFFECTS, "heterogeneity": ("feature", "i2", "p_value")}
        for name, columns in needed.items():
            if not set(columns) <= set(getattr(getattr(self, name), "columns", ())):
                raise InputError(f"{name} must be a DataFrame with the columns {', '.join(columns)}.")
        object.__setattr__(self, "scores", _scores("scores", self.scores))


@dataclass(frozen=True, eq=False)
class Explained:
    """A result, and all else that is known about its class or target. `write_report` describes the parts.

    `gain` is what the features add to the score of the covariates alone, with the covariates as its `name`.
    """

    de: DecisionEnsemble
    score: Score | None = None
    _: KW_ONLY
    gain: Score | None = None
    associations: pd.DataFrame | None = None
    cohorts: Cohorts | None = None
    validation: pd.DataFrame | None = None
    validation_score: Score | None = None
    rule_model: Any = None
    alphas: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        kinds = {"score": Score, "gain": Score, "validation_score": Score, "cohorts": Cohorts}
        for name, kind in kinds.items():
            if not isinstance(given := getattr(self, name), kind | None):
                raise InputTypeError(
                    f"{name} must be an endopy.report.{kind.__name__}; got {type(given).__name__}."
                )
        if self.rule_model is not None and not hasattr(self.rule_model, "baseline"):
            raise InputTypeError(
                f"rule_model must come from endopy.distill; got {type(self.rule_model).__name__}."
            )


def _scores(name: str, given: object) -> tuple[Score, ...]:
    if not isinstance(given, Sequence) or not all(isinstance(each, Score) for each in given):
        raise InputTypeError(f"{name} must be a list of endopy.report.Score.")
    return tuple(given)
