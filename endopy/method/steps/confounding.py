"""Step 6 with covariates: a test must also add to its rule, the same way, in what they leave of the target.

A rule's numbers are plain means. Without this, a batch that lowers a taxon and holds most of the patients would give
the rule "less of it, more disease", though within each batch it rises with the disease.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from endopy.data.target import Target
from endopy.method.steps.cells import Cells
from endopy.method.steps.prune import CHANCE_CHI2, Limits, prune, signed_chi2
from endopy.rules.merge import merge
from endopy.rules.rows import RowIndex
from endopy.rules.ruleset import Rules, RuleSet

Residuals = Iterable[tuple[set[str], Target]]
"""Sets of features, each with what its covariates leave of the target."""


def prune_given(
    residuals: Residuals, ruleset: RuleSet, index: RowIndex, bits: np.ndarray, cells: Cells, limits: Limits
) -> Rules:
    """As `prune`, and then without the confounded tests. What is left of their rules is pruned anew."""
    rules = prune(ruleset, bits, cells, limits)
    names = [ruleset.feature_name(column) for column in ruleset.tests.column.tolist()]
    checks = []
    for features, target in residuals:
        if (tests := np.array([name in features for name in names], bool)).any():
            adjusted = Cells.of(target)
            checks.append((tests, adjusted.bitsets(index, len(names)), adjusted))
    while checks and rules.size:
        direction, holds = np.sign(signed_chi2(rules, bits, cells)), np.ones(len(rules.ids), bool)
        for tests, own_bits, adjusted in checks:
            chi2 = direction * signed_chi2(rules, own_bits, adjusted) / limits.design_effect
            holds &= ~tests[rules.ids] | (chi2 > CHANCE_CHI2)
        if holds.all():
            break
        rules = prune(replace(ruleset, rules=merge(rules.keep_tests(holds))), bits, cells, limits)
    return rules
