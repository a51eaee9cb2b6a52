"""Which of endoR's own faults a run has met. The labels are those of the table in the docs."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from endopy.method.compat import choices
from endopy.method.steps.cuts import cut_columns
from endopy.rbridge.comparison import first_differing
from endopy.rbridge.stages import Stage, keyed
from endopy.result.ensemble import DecisionEnsemble
from endopy.rules.notation import r_number
from endopy.rules.ruleset import IN, RuleSet

_TIES = {
    "data": "a column's thresholds have two peaks of one height, and R's last digit chose between them",
    "rules_pruned": "subsets of a rule have the same error, and R's last digit chose among them",
    "rules_filtered": "a rule's importance lies exactly on a cut of the filter",
    "resamples": "R's last digit chose among equals in pruning or filtering",
    "rules_summary": "rules weigh the same at the cut of a resample, and R takes the one it met first",
}
_KEPT_WHOLE = re.compile(r"-?[0-9](\.[0-9]*|[0-9]*)")


def findings(
    stages: list[Stage], theirs: Mapping[str, Any], answer: Mapping[str, Any], de: DecisionEnsemble
) -> Iterator[str]:
    """Sentences on the ties of a comparison, and on what R did wrong."""
    for stage in stages:
        if stage.tie:
            yield f"Tie at {stage.name}: {_TIES[stage.name]}. endopy went on from R's choice."
    if answer["stepped_around"][0]:
        yield (
            "R12: without discretizing, endoR counts a rule twice if both a branch on one level and a branch on "
            "several lead to it. The check took the cause out of R's rules; endoR on its own may give other numbers."
        )
    if "pairs_joined" in theirs:
        yield "R13: after aggregating taxa, endoR lists a pair twice, once in each order. The check joined the two."
    if first := first_differing(stages):
        yield from _faults(first, theirs, list(answer["errors"]), de._content.branches, de.settings)
        if not answer["collates"][0]:
            yield "C2: this R lacks ICU, so it sorts tests, and breaks ties, in another order."


def join_pairs(theirs: dict[str, Any]) -> dict[str, Any]:
    """R's tables with one edge for each pair that it lists in both orders."""
    edges, terms = theirs.get("edges"), theirs.get("edges_agg")
    if edges is None or terms is None or not keyed(edges, ()).index.has_duplicates:
        return theirs
    weights = (terms["imp"] * terms["n"]).groupby([terms["x"], terms["y"]]).sum()
    weight, pair = weights[list(zip(edges["x"], edges["y"], strict=True))].to_numpy(), keyed(edges, ()).index
    means = edges[["influence", "association_sign"]].mul(weight, axis=0).groupby(pair).sum()
    joined = edges.groupby(pair).agg({"x": "first", "y": "first", "importance": "sum"})
    joined = joined.join(means.div(pd.Series(weight).groupby(pair).sum(), axis=0))
    return theirs | {"edges": joined, "pairs_joined": True}


def _faults(
    first: Stage, theirs: Mapping[str, Any], errors: list[str], branches: RuleSet, settings: Mapping[str, Any]
) -> Iterator[str]:
    """The faults that can explain the first stage that differs."""
    by_model = settings["discretize"] and settings["mode"] == "model"
    unprepared = theirs.get("exec") is None
    tests = branches.tests
    if unprepared and by_model and settings["k"] > 2:
        yield 'R5: endoR fails with mode="model" and k above 2. Compare with k=2.'
    elif (
        unprepared
        and by_model
        and any(
            len(branches.factors[j].levels) > 2
            for j in tests.column[(tests.op == IN) & (tests.column < len(branches.table.names))]
        )
    ):
        yield 'R11: endoR fails with mode="model" when a rule tests a factor of more than two levels.'
    elif first.name in ("data", "exec") and by_model and any("e" in r_number(t) for t in tests.threshold):
        yield 'R11: with mode="model", endoR takes the exponent of a threshold such as 1e-05 for the threshold.'
    if first.name in ("data", "exec") and (example := _cut_short(branches, settings)):
        yield (
            f"R4: when endoR spreads a rule over levels, it cuts the rule's other thresholds short, such as "
            f"{example}."
        )
    if not unprepared and theirs["exec"]["condition"].str.contains("__").any():
        yield "R10: a branch allows only levels that no row has, and endoR writes a rule that it cannot read."
    for error in errors:
        yield f"R7: endoR met an error and gave a partial result. {error.strip()}"


def _cut_short(branches: RuleSet, settings: Mapping[str, Any]) -> str | None:
    """A threshold that R would shorten, and what it would become."""
    tests, rules = branches.tests, branches.rules
    several = np.bitwise_count(tests.levels).sum(axis=1) > 1
    is_group = tests.column >= len(branches.table.names)

    def beside(spread: np.ndarray) -> np.ndarray:
        holds = np.bincount(rules.owner, spread[rules.ids], rules.size) > 0
        return (np.bincount(rules.ids[holds[rules.owner]], minlength=tests.size) > 0) & (tests.op != IN)

    # Dummy groups are spread before discretizing, and levels after it, when the cut columns have no thresholds.
    if settings["discretize"]:
        cut = np.isin(tests.column, list(cut_columns(branches, 2, "data", choices(True))))
        at_risk = beside(several & is_group) | (beside(several | (cut & (settings["k"] > 2))) & ~cut)
    else:
        at_risk = beside(several)
    for text in map(r_number, tests.threshold[at_risk]):
        if (kept := _KEPT_WHOLE.match(text)) and kept[0] != text:
            return f"{text} to {kept[0]}"
    return None
