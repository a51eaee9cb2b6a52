"""The largest interactions, in words and as plots."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from endopy._utils.phrases import counted, in_words
from endopy.evidence.interactions.findings import leading
from endopy.plots.style import stated
from endopy.report.charts import Plot, profile_plots
from endopy.report.wording import Wording, share
from endopy.result.profile import pair_profile

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

_MOST_SHOWN = 3


class Interaction(NamedTuple):
    claim: str
    sentence: str
    plots: list[Plot]


def describe_interactions(de: DecisionEnsemble, words: Wording) -> tuple[str, list[Interaction]]:
    """How many pairs and triples the data supports, and the largest of them."""
    if de.interactions.empty:
        return "No pair of features was tested for interaction.", []
    found = leading(de.interactions)
    if found.empty:
        return "No interaction between features could be shown, which does not rule one out.", []
    shown = [_interaction(de, row, words) for row in found.head(_MOST_SHOWN).itertuples()]
    which = f" These are the {len(shown)} largest." * (len(shown) < len(found))
    return f"The data supports {counted(len(found), 'interaction')}.{which}", shown


def size_sentence(row: Any, words: Wording) -> str:
    """A supported row of `de.interactions`, by its size and its q-value."""
    if pd.isna(row.size):
        return f"It is supported, with {stated('q', row.q_value)}."
    return (
        f"It explains {share(row.size)} of the variation in {words.outcome.short}, beyond what the features "
        f"explain one by one; {stated('q', row.q_value)}."
    )


def _interaction(de: DecisionEnsemble, row: Any, words: Wording) -> Interaction:
    x, *others = (words.data.name(name) for name in (row.x, row.y, row.third) if name)
    claim = f"{in_words([x, *others])} act together."
    hooks: dict[str, Any] = {"name": words.data.name, "number": words.data.amount}
    profile = pair_profile(de._content, de.interactions, row.x, row.y, words.min_group, **hooks)
    return Interaction(claim, size_sentence(row, words), profile_plots(profile, words))
