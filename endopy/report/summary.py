"""Sentences on the study as a whole: its data, its score, its rules, its confounders and its replication."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from endopy._utils.phrases import counted, in_words
from endopy.plots.curves import CONCORDANCE
from endopy.plots.score import score_text
from endopy.plots.style import stated
from endopy.report.context import Explained, Score
from endopy.report.wording import Wording

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

_METRICS = {
    "AUC": "The AUC is how often the model ranks a case above a control: 0.5 is guessing, and 1 is perfect.",
    "R²": "R² is the share of the outcome's variation that the model predicts: 0 is guessing, and 1 is perfect.",
    CONCORDANCE: "The concordance is how often, of two samples, the model gives the higher risk to the one whose "
    "event comes first: 0.5 is guessing, and 1 is perfect.",
}
_MOST_NAMED = 8
_UNCHECKED = "too few rows"


def describe_data(de: DecisionEnsemble, features: int, words: Wording) -> str:
    """The size of the data, and its outcome."""
    groups = de._content.prepared.design.groups
    subjects = "" if groups is None else f" of {counted(len(pd.unique(groups)), 'subject')}"
    size = f"{counted(len(words.y), 'sample')}{subjects}, and {counted(features, 'feature')}."
    return f"{size} {words.outcome.overview()}"


def describe_score(score: Score, tense: str = "is") -> str:
    """The model's score beside that of guessing."""
    tested = "" if score.p_value is None else f" ({stated('p', score.p_value)})"
    return (
        f"The model's {metric_name(score)} {tense} {score_text(score)} by {score.method}, "
        f"against {score.guessing:.2f} for guessing{tested}."
    )


def describe_gain(gain: Score, verb: str = "add") -> str:
    return f"The features {verb} {score_text(gain)} to the {metric_name(gain)} of {gain.name} alone."


def metric_name(score: Score) -> str:
    """As it reads within a sentence."""
    return score.metric.lower() if score.metric == CONCORDANCE else score.metric


def explain_metric(score: Score) -> str:
    return _METRICS.get(score.metric, "")


def describe_support(table: pd.DataFrame, shown: int, level: float) -> str:
    """How many features of `feature_data.verdicts` stand, and what that means."""
    standing, signals = int(table["standing"].sum()), int(table["main"].sum())
    text = f"The data supports {standing:,} of the {counted(len(table), 'feature')}"
    if signals < standing:
        text += f". Some rise and fall together, so they count as {counted(signals, 'signal')}"
    if shown < signals:
        text += f". These are the {shown} with the strongest evidence"
    return f"{text}. Of the features called supported, up to {level * 100:g}% are expected to be false."


def describe_rules(de: DecisionEnsemble, covered: int) -> str:
    """How many rules there are, and how far they can be trusted."""
    options, rules = de._content.options, counted(de._content.kept.size, "rule")
    if not options.resampled:
        text = f"One pass over the data gave {rules}, without stability selection."
    else:
        how = ""
        if options.drawing and options.selecting:
            resamples = counted(options.drawing.times, "resample")
            how = f"chosen in at least {options.selecting.pi_thr:.0%} of {resamples} and "
        text = f"Stability selection kept {rules}, {how}covering {covered:,} of the {len(de._content.y):,} samples."
    untested = " They may hold features that the data does not support, so expect some to be noise."
    return text + untested * (not options.tested)


def describe_confounders(table: pd.DataFrame, screened: Sequence[str], words: Wording) -> list[str]:
    """What each confounder explains, and where the data cannot tell."""
    supported, sentences = table[table["supported"].astype(bool)], []
    for column, rows in supported[~supported["standing"]].groupby("explained_by", sort=False):
        sentences.append(
            f"The column {column} explains {counted(len(rows), 'feature')}, left out of the findings: "
            f"{words.named(list(rows['feature']), _MOST_NAMED)}."
        )
    entangled = supported[supported["standing"] & (supported["entangled_with"] != "")]
    for column, rows in entangled.groupby("entangled_with", sort=False):
        sentences.append(
            f"For {counted(len(rows), 'feature')}, the data cannot tell a link with {words.outcome.short} from "
            f"one with the column {column}. Kept among the findings: "
            f"{words.named(list(rows['feature']), _MOST_NAMED)}."
        )
    if screened and len(supported):
        none = " None explains a finding." * bool(supported["standing"].all())
        sentences.append(f"Columns screened: {in_words(list(map(str, screened)))}.{none}")
    return sentences


class Replication(NamedTuple):
    """What a second cohort says. The `alarm` is a headline if it fails to bear the result out, or else empty."""

    alarm: str
    sentences: list[str]


def describe_replication(explained: Explained) -> Replication | None:
    alarm, sentences = "", []
    if explained.validation is not None and len(verdicts := explained.validation["verdict"].astype(str)):
        sentences.append(_tally(verdicts))
        held = int(verdicts.isin(["replicates", "in part"]).sum())
        if (verdicts == _UNCHECKED).all():
            alarm = "The second cohort is too small to check the rules"
        elif 2 * held < (verdicts != _UNCHECKED).sum():
            alarm = f"{'Most' if held else 'The'} rules did not replicate in the second cohort"
    if score := explained.validation_score:
        chance = ", which is no better than chance" * score.no_better_than_chance
        sentences.append(
            f"On the second cohort, the model's {metric_name(score)} is {score_text(score)}{chance}."
        )
        if score.no_better_than_chance:
            alarm = alarm or "The model does not predict the second cohort"
    return Replication(alarm, sentences) if sentences else None


def _tally(verdicts: pd.Series) -> str:
    failed = verdicts[verdicts != "replicates"].value_counts()
    others = in_words(
        [f"{n:,} {'with ' * (verdict == _UNCHECKED)}{verdict}" for verdict, n in failed.items()]
    )
    count = f"{len(verdicts) - failed.sum():,} of {len(verdicts):,}"
    count += f" (the others: {others})" * bool(others)
    return f"Rules that replicate on the second cohort: {count}."


def describe_fidelity(fidelity: pd.Series) -> str:
    """How closely a `RuleModel` follows the model that it stands in for."""
    agree = f", and pick the same class for {fidelity['agreement']:.0%}" if "agreement" in fidelity else ""
    return (
        f"On {counted(int(fidelity['rows']), 'sample')} that did not choose them, these rules follow "
        f"{max(fidelity['r2'], 0):.0%} of the variation in the full model's predictions{agree}."
    )
