"""The main findings, in plain sentences."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from endopy._utils.phrases import counted, in_words
from endopy.report.context import Score
from endopy.report.groups import Groups
from endopy.report.wording import Wording
from endopy.result.edge_support import supported_edges

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

_LEADING_FEATURES, _LEADING_PAIRS = 5, 5
_ONLY = "only that two variables share a rule."


def describe_score(score: Score) -> str:
    """The model's score beside that of guessing."""
    tested = "" if score.p_value is None else f" (p = {score.p_value:.2g})"
    return (
        f"The model's {score.metric} is {score.value:.2f} by {score.method}, "
        f"against {score.guessing:.2f} for guessing{tested}."
    )


def describe_data(de: DecisionEnsemble, words: Wording) -> str:
    """The size of the data, and its outcome."""
    y = de._content.y
    n = len(y)
    size = f"{counted(n, 'sample')} and {counted(len(de._content.table.names), 'feature')}."
    if words.classes:
        return f"{size} In {int(y.sum()):,} samples ({y.mean():.0%}), {de._content.target.name} is {de.class_pos}."
    return f"{size} The mean of {words.outcome} is {words.mean(de._content.y.mean(), n)}."


def leading_features(de: DecisionEnsemble, words: Wording, groups: Groups) -> list[tuple[str, str]]:
    """For the strongest node of each leading feature: a claim, and the counts behind it."""
    strongest = (
        de.nodes[de.nodes["importance"] > 0].drop_duplicates("feature").set_index("feature", drop=False)
    )
    leading = [
        feature for feature in de.features["feature"][:_LEADING_FEATURES] if feature in strongest.index
    ]
    return [_finding(de, node, words, groups) for node in strongest.loc[leading].itertuples()]


def _finding(de: DecisionEnsemble, node: Any, words: Wording, groups: Groups) -> tuple[str, str]:
    low, high, *_ = groups.of_node(node.var, parts=2)
    if not (words.shows(low.mean, low.n) and words.shows(high.mean, high.n)):
        few = counted(min(low.n, high.n), "sample")
        return f"{words.names[node.var]} takes part in the rules.", f"It sets apart only {few}."

    is_level = groups.is_level(node.var)
    standard_error = de._content.y.std() * np.sqrt(1 / high.n + 1 / low.n)
    if np.sign(node.influence) * (high.mean - low.mean) > 2 * standard_error:
        up, down = (
            (f"more often {de.class_pos}", f"less often {de.class_pos}")
            if words.classes
            else ("higher", "lower")
        )
        where = f"{node.feature} is {node.level if is_level else 'higher'}"
        claim = f"Where {where}, {de._content.target.name} is {up if node.influence > 0 else down}."
    else:
        claim = f"{words.names[node.var]} matters within its rules, but shows no clear direction on its own."
    these, others = (f"these {high.n:,} samples", f"the other {low.n:,}")
    if not is_level:
        these, others = f"the {high.n:,} samples with {high.label}", f"the {low.n:,} with {low.label}"
    return claim, (
        f"The {'share' if words.classes else 'mean'} is {words.mean(high.mean, high.n)} in {these}, "
        f"against {words.mean(low.mean, low.n)} in {others}."
    )


def describe_rules(de: DecisionEnsemble, words: Wording, covered: int | None) -> str:
    """How many rules there are, and how far they can be trusted."""
    options = de._content.options
    if options.drawing is None or options.selecting is None:
        return (
            f"One pass over the data gave {counted(len(de.rules), 'rule')}. Without stability "
            "selection, expect many of the weaker ones to be noise."
        )
    times, share = options.drawing.times, options.selecting.pi_thr
    return (
        f"Stability selection kept {counted(len(de.rules), 'rule')}, chosen in at least {share:.0%} of "
        f"{counted(times, 'resample')} and covering {covered:,} of the {len(de._content.y):,} samples."
    )


def describe_interactions(de: DecisionEnsemble) -> str:
    """Which features act together, and how many edges that bears out."""
    if de.interactions.empty:
        return f"No pair of features was tested for interaction. An edge says {_ONLY}"
    called = de.interactions[de.interactions["supported"]]
    if called.empty:
        edges = f" Every edge says {_ONLY}" if len(de.edges) else ""
        return f"No interaction between features could be shown, which does not rule one out.{edges}"
    leading = called.head(_LEADING_PAIRS)
    pairs = [f"{x} with {y}" for x, y in zip(leading["x"], leading["y"], strict=True)]
    lead_in = ", the strongest being " if len(called) > len(pairs) else ": "
    text = f"The data supports {counted(len(called), 'interaction')} between features{lead_in}{'; '.join(pairs)}."
    if (marks := supported_edges(de, de.edges)) is None:
        return text
    rest = "" if np.all(marks) else f" The others say {_ONLY}"
    return f"{text} Edges that join such a pair: {marks.sum():,} of {len(marks):,}.{rest}"


def describe_validation(validation: pd.DataFrame) -> str:
    """How the rules fare on new data."""
    failed = validation.loc[~validation["replicates"].astype(bool), "verdict"].value_counts()
    others = in_words([f"{n:,} {verdict}" for verdict, n in failed.items() if n])
    replicated = len(validation) - failed.sum()
    return f"Rules that replicate on the second cohort: {replicated:,} of {len(validation):,}" + (
        f" (the others: {others})." if others else "."
    )
