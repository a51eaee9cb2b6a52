"""Step 6: each rule becomes the smallest subset of its tests that predicts nearly as well."""

import numpy as np

from endopy.method.compat import Choices
from endopy.method.steps import short_rules
from endopy.method.steps.decay import Search
from endopy.method.steps.sample import Sample
from endopy.method.steps.subsets import ALWAYS_EXACT, search_subsets
from endopy.rules.merge import merge
from endopy.rules.ruleset import Rules

_ERROR_FLOOR = 1e-6

# The subsets that may be tried for one long rule: an equal share of the total, within these bounds.
_TOTAL_BUDGET, _LEAST_BUDGET, _MOST_BUDGET = 1 << 26, 1 << 11, 1 << 18


def prune(
    sample: Sample, rules: Rules, max_decay: float, type_decay: int, choices: Choices
) -> tuple[Rules, int]:
    """The pruned rules that hold a row, and how many rules used up the work budget of the search."""
    scaled = sample.regression and not choices.absolute_tolerances
    share = _TOTAL_BUDGET // max(int((rules.lengths > ALWAYS_EXACT).sum()), 1)
    budget = min(max(share, _LEAST_BUDGET), _MOST_BUDGET)
    search = Search(
        split=sample.split,
        max_decay=float(max_decay),
        relative=type_decay == 2,
        floor=_ERROR_FLOOR * (sample.variance if scaled else 1.0),
        by_support=not choices.ties_by_position,
        budget=1 << 62 if choices.unlimited_search else budget,
    )
    small = not sample.regression and sample.bitsets.words <= short_rules.MOST_WORDS

    def run(bits: np.ndarray, local: np.ndarray, part: Rules) -> tuple[Rules, int]:
        kept = part.ids.copy()
        if small:
            short_rules.try_every_subset(bits, local, part, search, kept)
        rest = np.flatnonzero(part.lengths > (short_rules.LONGEST if small else 0))
        over = search_subsets(bits, local, part, rest, sample, search, kept) if len(rest) else 0
        return part._replace(ids=kept), over

    typical = min(len(rules.ids) / max(rules.size, 1), 30)
    cost = 16 + min(2**typical, search.budget) / (1 if sample.regression else 4)
    parts, over = zip(*sample.map(run, rules, cost, "Pruning"), strict=True)
    return merge(Rules.join(list(parts))), sum(over)
