"""Which of endoR's own faults a run has met. The labels are those of the table in the docs."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from endopy.compat import choices
from endopy.rbridge.stages import Stage
from endopy.rules.notation import r_number
from endopy.rules.ruleset import IN, RuleSet
from endopy.steps.cuts import cut_columns

_KEPT_WHOLE = re.compile(r"-?[0-9](\.[0-9]*|[0-9]*)")


def faults_met(
    first: Stage, theirs: Mapping[str, Any], errors: list[str], branches: RuleSet, settings: Mapping[str, Any]
) -> Iterator[str]:
    """Sentences on what R did wrong, given the first stage that differs."""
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
    if first.name in ("nodes", "edges") and settings["aggregate_taxa"]:
        yield from _taxa_faults(first)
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


def _taxa_faults(first: Stage) -> Iterator[str]:
    if first.theirs is not None and first.theirs.index.has_duplicates:
        yield "R12: after aggregating taxa, endoR lists a pair twice, once in each order."
