"""Step 1: each branch of each tree becomes a rule."""

from dataclasses import replace

import numpy as np

from endopy._utils import limits
from endopy._utils.arrays import offsets_of
from endopy._utils.errors import InputError
from endopy._utils.jit import bare_kernel
from endopy._utils.threads import each, pieces
from endopy.method.compat import Choices
from endopy.models.trees import Trees
from endopy.rules.build import categorical_factors, level_codes
from endopy.rules.merge import tidy
from endopy.rules.ruleset import GT, IN, LE, Factor, Rules, RuleSet, Tests

TREE_PARTS, FOREST_PARTS = 64, 12_800
"""A twig is a subtree with at most one part of its tree's leaves. A tree has this many parts, or its share of the
forest's if that is more. So the work follows the number of trees and not their size, and no depth is out of reach:
only groups too small to matter are left undivided."""


def tree_parts(n_trees: int) -> int:
    """The parts of each tree, when so many are used."""
    return max(TREE_PARTS, FOREST_PARTS // max(n_trees, 1))


def extract(trees: Trees, choices: Choices, ntree: int | None = None, maxdepth: int | None = None) -> RuleSet:
    """The branches of the first `ntree` trees, cut at `maxdepth` tests.

    By default a branch of a large tree ends where a twig begins, and counts once for each of the twig's leaves.
    """
    size, roots = len(trees.left), trees.roots[:ntree]
    parts = 2 * size if choices.endor_method else tree_parts(len(roots))
    parent, depth = np.full(size, -1, np.int32), np.zeros(size, np.int32)
    leaves = np.ones(size, np.int32) if trees.leaves is None else trees.leaves.copy()
    queue, ends = np.empty((2, size), np.int32)
    arrays = [
        np.require(a, np.int32, ["C", "W"]) for a in (roots, trees.left, trees.right, _in_use(trees, choices))
    ]
    ends = ends[: _walk(*arrays, min(maxdepth or size, size), parts, queue, parent, depth, leaves, ends)]
    lengths = depth[ends]
    if lengths.max(initial=0) > limits.TREE_DEPTH or lengths.sum() > limits.TESTS:
        raise InputError(
            f"The model's branches hold {lengths.sum():,} tests, up to {lengths.max():,} each. The limits are "
            f"{limits.TESTS:,} and {limits.TREE_DEPTH:,}. Use less of it with maxdepth or ntree."
        )
    factors = categorical_factors(trees.table, choices.missing_fails)
    tests, test_of_node = _tests_into(trees, np.flatnonzero(parent >= 0), parent, factors)
    rules = Rules(np.empty(lengths.sum(), np.int32), offsets_of(lengths), leaves[ends].astype(float))
    _climb(ends, parent, test_of_node, rules.offsets, rules.ids)
    return settle(RuleSet(trees.table, factors, tests, rules), choices)


def _in_use(trees: Trees, choices: Choices) -> np.ndarray:
    """`trees.missing`, without the third children that no row can reach. Their tests would count as thresholds."""
    third = np.flatnonzero((trees.left >= 0) & (trees.missing != trees.left) & (trees.missing != trees.right))
    gaps = np.zeros(len(trees.table.names), bool)
    for block in () if choices.missing_fails else trees.table.blocks(np.unique(trees.column[third])):
        gaps[block] = np.isnan(trees.table.routed(block)).any(axis=1)
    missing, unused = trees.missing.copy(), third[~gaps[trees.column[third]]]
    missing[unused] = trees.left[unused]
    return missing


def settle(ruleset: RuleSet, choices: Choices) -> RuleSet:
    """Write tests that mean the same in the same way, and merge."""
    table, tests = ruleset.table, ruleset.tests
    if choices.missing_fails:
        table = replace(table, sentinel=None, absent_is_missing=False)
    binary, gaps = np.zeros((2, len(table.names)), bool)
    numeric = tests.op != IN
    tested = np.flatnonzero(np.bincount(tests.column[numeric]))

    def look_at(span: slice) -> None:
        values = table.values(block := tested[span])
        binary[block] = ((values == 0) | (values == 1) | np.isnan(values)).all(axis=1)
        gaps[block] = np.isnan(values if table.stand_in is None else table.routed(block)).any(axis=1)

    each(look_at, pieces(len(tested), table.n_rows))
    op, threshold = tests.op.copy(), tests.threshold.copy()
    missing = tests.missing & gaps[tests.column] & (not choices.missing_fails)
    binary = binary[tests.column] & numeric
    if table.stand_in == 0:
        # Zeros go the way of missing values, so the threshold alone does not say what is tested.
        one = (threshold >= 1) == (op == LE)
        telling = binary & gaps[tests.column] & (one != missing)
        op[telling], threshold[telling] = np.where(one, GT, LE)[telling], 0.5
    threshold[binary & (threshold >= 0) & (threshold < 1)] = 0.5
    if choices.rounded_thresholds:
        threshold = fifteen_digits(threshold)
    tests = tests._replace(op=op, threshold=threshold, missing=missing)
    return intersect_levels(tidy(replace(ruleset, table=table, tests=tests)))


def fifteen_digits(threshold: np.ndarray) -> np.ndarray:
    """Thresholds as R writes them."""
    values, position = np.unique(threshold, return_inverse=True)
    # The bound of a float32 comparison lies halfway between two float32 values, or one step below that.
    above = np.nextafter(values, np.inf)
    values = np.where((above.view(np.int64) % (1 << 29) == 1 << 28), above, values)
    return np.array([float(f"{value:.15g}") for value in values.tolist()])[position]


def intersect_levels(ruleset: RuleSet) -> RuleSet:
    """Make one test of each rule's level sets on one column. `ruleset` is in normal form."""
    tests, rules = ruleset.tests, ruleset.rules
    if not (tests.op == IN).any():
        return ruleset
    starts = rules.run_starts(np.where(tests.op == IN, tests.column, -1 - np.arange(tests.size)))
    lengths = np.diff(starts, append=len(rules.ids))
    several, ids = lengths > 1, rules.ids[starts]
    if not several.any():
        return ruleset
    sets = tests.levels[rules.ids[np.repeat(several, lengths)]]
    common = np.bitwise_and.reduceat(sets, offsets_of(lengths[several])[:-1])
    joined = Tests.join(tests, tests.take(ids[several])._replace(levels=common))
    ids[several] = np.arange(tests.size, joined.size)
    return tidy(replace(ruleset, tests=joined, rules=rules.of_runs(starts, ids)))


def _tests_into(
    trees: Trees, nodes: np.ndarray, parent: np.ndarray, factors: dict[int, Factor]
) -> tuple[Tests, np.ndarray]:
    """The tests that lead into `nodes` from their parents, and each node's test."""
    by_level = trees.level_set[parent[nodes]] >= 0
    parts, numbered = [], []
    column_of = trees.column[parent[nodes]]
    for column in [-1, *np.unique(column_of[by_level]).tolist()]:
        child = nodes[~by_level] if column < 0 else nodes[by_level & (column_of == column)]
        split = parent[child]
        left, right, missing = (side[split] == child for side in (trees.left, trees.right, trees.missing))
        if column < 0:
            threshold = np.where(left | right, trees.threshold[split], np.inf)
            parts.append(Tests.numeric(trees.column[split], np.where(left, LE, GT), threshold, missing))
        else:
            codes = level_codes(factors[column])
            sets, which = np.unique(trees.level_set[split], return_inverse=True)
            goes_left = np.array([trees.level_sets[i] for i in sets], bool)
            goes_left = np.pad(goes_left, ((0, 0), (0, 1)))[:, codes][which]
            allowed = np.where(goes_left, left[:, None], right[:, None])
            allowed[:, codes < 0] = missing[:, None]
            parts.append(Tests.of_levels(trees.column[split], allowed))
        numbered.append(child)
    test_of_node = np.zeros(len(parent), np.int32)
    test_of_node[np.concatenate(numbered)] = np.arange(len(nodes))
    return Tests.join(*parts), test_of_node


@bare_kernel
def _walk(
    roots: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    missing: np.ndarray,
    maxdepth: int,
    parts: int,
    queue: np.ndarray,
    parent: np.ndarray,
    depth: np.ndarray,
    leaves: np.ndarray,
    ends: np.ndarray,
) -> int:
    """List the nodes where a branch ends, and fill in the parent, depth and leaves of each node on a branch."""
    found = 0
    for root in roots:
        queue[0], reached, i = root, 1, 0
        while i < reached:
            node = queue[i]
            i += 1
            leaves[node] *= left[node] < 0 or depth[node] >= maxdepth
            for side in range(0 if leaves[node] else 3):
                child = right[node] if side == 0 else left[node] if side == 1 else missing[node]
                if parent[child] < 0:
                    parent[child], depth[child], queue[reached] = node, depth[node] + 1, child
                    reached += 1
        for i in range(reached - 1, 0, -1):
            leaves[parent[queue[i]]] += leaves[queue[i]]
        twig = max(leaves[root] // parts, 1)
        for i in range(1, reached):
            if leaves[parent[queue[i]]] <= twig:
                parent[queue[i]] = -1
        # Depth first, so that the branches come in the order of the leaves.
        queue[0], top = root, 1
        while top:
            top -= 1
            node = queue[top]
            if leaves[node] > twig:
                for side in range(3):
                    child = right[node] if side == 0 else left[node] if side == 1 else missing[node]
                    if side < 2 or (child != left[node] and child != right[node]):
                        queue[top] = child
                        top += 1
            elif node != root:
                ends[found] = node
                found += 1
    return found


@bare_kernel
def _climb(
    ends: np.ndarray, parent: np.ndarray, test: np.ndarray, offsets: np.ndarray, ids: np.ndarray
) -> None:
    for rule in range(len(ends)):
        node = ends[rule]
        for entry in range(offsets[rule], offsets[rule + 1]):
            ids[entry] = test[node]
            node = parent[node]
