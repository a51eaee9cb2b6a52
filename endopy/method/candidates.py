"""From a model's branches to the short, distinct rules that are scored: the default's step 6, on all rows."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from endopy.data.target import Target
from endopy.method.options import Scoring
from endopy.method.steps.cells import Cells
from endopy.method.steps.confounding import Residuals, prune_given
from endopy.method.steps.duplicates import merge_duplicates
from endopy.method.steps.prune import Limits
from endopy.method.steps.thresholds import snap_thresholds
from endopy.rules.merge import renumber, tidy
from endopy.rules.rows import index_rows
from endopy.rules.ruleset import RuleSet


def find_candidates(
    ruleset: RuleSet,
    target: Target,
    scoring: Scoring,
    supported: Sequence[str] | None,
    design_effect: float,
    residuals: Residuals,
) -> tuple[RuleSet, int]:
    """Drop the tests on features that are not `supported`, unless that is None; then prune and merge.

    `supported` comes in the order of the evidence. Also gives how many pruned rules were merged away.
    """
    if supported is not None:
        ruleset = _on_features(ruleset, set(supported))
    if not (scoring.prune and ruleset.rules.size):
        return ruleset, 0
    cells = Cells.of(target)
    ruleset = snap_thresholds(ruleset, cells.residuals, cells.weights, len(target.y) / design_effect)
    index = index_rows(ruleset)
    bits = cells.bitsets(index, ruleset.tests.size)
    limits = Limits.of(scoring, cells.spread, design_effect, keep_last=supported is None)
    rules = prune_given(residuals, ruleset, index, bits, cells, limits)
    place = {name: i for i, name in enumerate(supported or ())}
    rank = np.array([place.get(ruleset.feature_name(j), 0) for j in range(ruleset.tests.column.max() + 1)])
    distinct = merge_duplicates(replace(ruleset, rules=rules), bits, cells, design_effect, rank)
    return tidy(replace(ruleset, rules=distinct)), rules.size - distinct.size


def _on_features(ruleset: RuleSet, features: Collection[str]) -> RuleSet:
    tests = ruleset.tests
    columns = [
        column for column in np.unique(tests.column).tolist() if ruleset.feature_name(column) in features
    ]
    stays = np.isin(tests.column, columns)
    number = np.where(stays, stays.cumsum() - 1, -1).astype(np.int32)
    return replace(ruleset, tests=tests.take(stays), rules=renumber(ruleset.rules, number))
