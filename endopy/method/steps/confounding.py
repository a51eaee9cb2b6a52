"""Step 6 with covariates: a test must also add to its rule, the same way, in what they leave of the target.

A rule's numbers are plain means. Without this, a batch that lowers a taxon and holds most of the patients would give
the rule "less of it, more disease", though within each batch it rises with the disease. The scores are summed
over strata, as Mantel and Haenszel's are. Else the taxon would still stand for the batch beside an effect that is
larger there.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from endopy.data.target import Target
from endopy.method.steps.cells import Cells
from endopy.method.steps.prune import CHANCE_CHI2, Limits, added_scores, prune
from endopy.rules.merge import merge
from endopy.rules.rows import RowIndex
from endopy.rules.ruleset import Rules, RuleSet

Residuals = Iterable[tuple[set[str], list[Target]]]
"""Sets of features, each with what its covariates leave of the target, stratum by stratum."""


def prune_given(
    residuals: Residuals, ruleset: RuleSet, index: RowIndex, bits: np.ndarray, cells: Cells, limits: Limits
) -> Rules:
    """As `prune`, and then without the confounded tests. What is left of their rules is pruned anew."""
    rules = prune(ruleset, bits, cells, limits)
    names = [ruleset.feature_name(column) for column in ruleset.tests.column.tolist()]
    checks = []
    for features, strata in residuals:
        if (tests := np.array([name in features for name in names], bool)).any():
            checks.append((tests, [(own.bitsets(index, len(names)), own) for own in map(Cells.of, strata)]))
    while checks and rules.size:
        direction, holds = np.sign(added_scores(rules, bits, cells)[0]), np.ones(len(rules.ids), bool)
        for tests, laid_out in checks:
            score, variance = np.sum([added_scores(rules, *stratum) for stratum in laid_out], axis=0)
            chance = np.sqrt(CHANCE_CHI2 * limits.design_effect * variance.clip(min=1e-9))
            holds &= ~tests[rules.ids] | (direction * score > chance)
        if holds.all():
            break
        rules = prune(replace(ruleset, rules=merge(rules.keep_tests(holds))), bits, cells, limits)
    return rules
