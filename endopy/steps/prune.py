"""Step 6: each rule becomes the smallest subset of its tests that predicts nearly as well."""

import numpy as np

from endopy.compat import Choices
from endopy.rules.bits import new_bitsets
from endopy.rules.merge import merge
from endopy.rules.ruleset import Rules
from endopy.steps.sample import Sample
from endopy.steps.subsets import ALWAYS_EXACT, BUDGET, Search, shorten

_ERROR_FLOOR = 1e-6


def prune(
    sample: Sample, rules: Rules, max_decay: float, type_decay: int, choices: Choices
) -> tuple[Rules, int]:
    """The pruned rules that hold a row, and how many rules used up the work budget of the search."""
    scaled = sample.regression and not choices.absolute_tolerances
    search = Search(
        split=sample.split,
        max_decay=float(max_decay),
        relative=type_decay == 2,
        floor=_ERROR_FLOOR * (sample.variance if scaled else 1.0),
        by_support=not choices.ties_by_position,
        budget=np.iinfo(np.int64).max if choices.unlimited_search else BUDGET,
    )

    def run(bits: np.ndarray, local: np.ndarray, part: Rules) -> tuple[Rules, int]:
        longest = int(part.lengths.max(initial=0)) + 1
        ids, offsets = np.empty_like(part.ids), np.zeros_like(part.offsets)
        stacks = [new_bitsets(longest + 1, bits.shape[1]) for _ in range(2)]
        work = (*stacks, np.zeros((7, longest), np.int64), np.zeros((2, longest)), np.full(len(bits), -1.0))
        over = shorten(
            bits, local, part.ids, part.offsets, sample.values, sample.bins, search, *work, ids, offsets
        )
        return Rules(ids[: offsets[-1]], offsets, part.n), over

    length = min(len(rules.ids) / max(rules.size, 1), ALWAYS_EXACT)
    parts, over = zip(
        *sample.map(run, rules, 16 + 2**length / (1 if sample.regression else 2), "Pruning"), strict=True
    )
    return merge(Rules.join(list(parts))), sum(over)
