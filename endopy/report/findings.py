"""The main findings: one for each signal that the data supports, in plain sentences with the counts behind them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from endopy._utils.phrases import counted
from endopy.plots.feature_data import Contrast
from endopy.plots.style import stated
from endopy.report.groups import Group, Part, crossed, heading_of, measured, split_feature
from endopy.report.wording import Wording

MOST_FINDINGS = 10
_MOST_COMPANIONS = 4


class Finding(NamedTuple):
    """One signal.

    Attributes
    ----------
    feature, companions
        Its leading feature, and the others that carry it.
    claim, sentence
        What goes with what, and the counts that show it.
    evidence
        Sentences on its effect and q-value, and on what else a reader must know.
    heading, groups
        The heading of its plot, and the groups of samples in it.
    """

    feature: str
    companions: list[str]
    claim: str
    sentence: str
    evidence: list[str]
    heading: str
    groups: list[Group]


def findings(table: pd.DataFrame, words: Wording) -> list[Finding]:
    """The leading signals of a table of `feature_data.verdicts`."""
    standing = table[table["standing"]]
    return [
        _finding(
            row,
            [name for name in standing["feature"][standing["signal"] == row.signal] if name != row.feature],
            words,
        )
        for row in standing[standing["main"]].head(MOST_FINDINGS).itertuples()
    ]


def _finding(row: Any, companions: list[str], words: Wording) -> Finding:
    name, contrast = words.data.name(row.feature), words.data.contrast(row)
    paired = row.view == "pair" and row.partner in words.data
    parts = split_feature(
        row.feature, words, 2 if paired else 5 if row.direction == "other" else 4, row.cut, row.level
    )
    heading, sentence, evidence = heading_of(row.feature, words), "", []
    if paired:
        partner, halves = words.data.name(row.partner), split_feature(row.partner, words, 2)[:2]
        heading, parts = "Group", crossed((partner, name), halves, parts[:2])
        claim = f"How {name} goes with {words.outcome.short} depends on {partner}."
        if contrast is not None:
            sentence = _within_halves(contrast, partner, halves, words)
        evidence.append(f"Tested within the pair, {stated('q', row.q_value)}.")
    elif contrast is None:
        claim = f"{name} goes with {words.outcome.short}."
        evidence.append(f"{stated('q', row.q_value)}.")
    else:
        claim, sentence = _claim(row, contrast, words), _comparison(contrast, words)
        evidence += _effect(row, contrast, words)
    if companions:
        evidence.append(f"The same signal is in {words.named(companions, _MOST_COMPANIONS)}.")
    if row.entangled_with:
        evidence.append(f"The data cannot tell it from an effect of {row.entangled_with}.")
    return Finding(row.feature, companions, claim, sentence, evidence, heading, measured(parts, words))


def _claim(row: Any, contrast: Contrast, words: Wording) -> str:
    data, name = words.data, words.data.name(row.feature)
    if data.levels(row.feature) is not None or data.is_switch(row.feature) or pd.isna(row.cut):
        subject = f"Having {contrast.phrase}" if pd.isna(row.cut) and not row.level else contrast.phrase
        return f"{subject} goes with {words.outcome.goes_with(row.effect > 0)}."
    if row.direction == "other":
        return f"{name} goes with {words.outcome.short}, though not clearly in one direction."
    more = "More" if data.is_abundance(row.feature) else "Higher"
    return f"{more} {name} goes with {words.outcome.goes_with(row.direction == 'up')}."


def _sides(contrast: Contrast, words: Wording) -> tuple[Group, Group] | None:
    """The two groups, if both are large enough to be shown."""
    inside, outside = measured([("", contrast.inside), ("", contrast.outside)], words)
    return (inside, outside) if all(words.shows(side.mean, side.n) for side in (inside, outside)) else None


def _comparison(contrast: Contrast, words: Wording) -> str:
    if (sides := _sides(contrast, words)) is None:
        few = counted(int(min(contrast.inside.sum(), contrast.outside.sum())), "sample")
        return f"It sets apart {few}, which are of too few subjects for their outcome to be shown."
    inside, outside = sides
    these = f"the {counted(inside.n, 'sample')} with {contrast.phrase}"
    return words.outcome.comparison(these, inside.mean, f"the other {outside.n:,}", outside.mean)


def _within_halves(contrast: Contrast, partner: str, halves: list[Part], words: Wording) -> str:
    sentences = []
    for label, rows in halves:
        within = contrast._replace(inside=contrast.inside & rows, outside=contrast.outside & rows)
        if _sides(within, words) is not None:
            text = _comparison(within, words)
            sentences.append(f"Where {partner} is {label}, {text[:1].lower()}{text[1:]}")
    return " ".join(sentences)


def _effect(row: Any, contrast: Contrast, words: Wording) -> list[str]:
    if (sides := _sides(contrast, words)) is None:
        return [f"{stated('q', row.q_value)}."]
    outcome = words.outcome
    ends = f" (95% CI {outcome.effect(row.effect_low)} to {outcome.effect(row.effect_high)})"
    allowed = [words.data.covariates_in_words(besides=row.feature), "other features" * (row.view == "after")]
    after = f", allowing for {', and for '.join(filter(None, allowed))}" * any(allowed)
    sentences = [
        f"{outcome.effect_name} {outcome.effect(row.effect)}{ends * bool(np.isfinite(row.effect_low))}{after}; "
        f"{stated('q', row.q_value)}."
    ]
    if np.sign(sides[0].mean - sides[1].mean) != np.sign(row.effect):
        sentences.append(
            "The plain counts hide this: it shows only once other differences between the samples are allowed for."
        )
    return sentences
