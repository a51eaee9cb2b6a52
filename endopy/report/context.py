"""What a report can say beyond the result itself."""

from dataclasses import dataclass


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
    """

    sentence: str
    option: str = ""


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
        If true, the report leads with that and presents nothing as a finding.
    p_value
        How often guessing would score as well, if that was tested.
    """

    metric: str
    value: float
    guessing: float
    method: str
    no_better_than_chance: bool
    p_value: float | None = None
