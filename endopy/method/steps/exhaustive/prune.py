"""Step 6: each rule becomes the smallest subset of its tests that predicts nearly as well."""

import numpy as np

from endopy.method.compat import Choices
from endopy.method.steps.exhaustive import short_rules
from endopy.method.steps.exhaustive.decay import Search
from endopy.method.steps.exhaustive.subsets import search_subsets
from endopy.method.steps.sample import Sample
from endopy.rules.merge import merge
from endopy.rules.ruleset import Rules

_ERROR_FLOOR = 1e-6


def prune_exhaustively(
    sample: Sample, rules: Rules, max_decay: float, type_decay: int, choices: Choices
) -> Rules:
    """The pruned rules that hold a row."""
    scaled = sample.regression and not choices.absolute_tolerances
    search = Search(
        split=sample.split,
        max_decay=float(max_decay),
        relative=type_decay == 2,
        floor=_ERROR_FLOOR * (sample.variance if scaled else 1.0),
        by_support=not choices.ties_by_position,
    )
    small = not sample.regression and sample.bitsets.words <= short_rules.MOST_WORDS

    def run(bits: np.ndarray, local: np.ndarray, part: Rules) -> Rules:
        kept = part.ids.copy()
        if small:
            short_rules.try_every_subset(bits, local, part, search, kept)
        rest = np.flatnonzero(part.lengths > (short_rules.LONGEST if small else 0))
        if len(rest):
            search_subsets(bits, local, part, rest, sample, search, kept)
        return part._replace(ids=kept)

    typical = min(len(rules.ids) / max(rules.size, 1), 30)
    cost = 16 + 2**typical / (1 if sample.regression else 4)
    return merge(Rules.join(sample.map(run, rules, cost, "Pruning")))
