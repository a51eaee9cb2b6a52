"""A tree's leaves as rules: for reading, and as plain conjunctions for the decision steps."""

from collections.abc import Collection, Hashable, Iterator
from typing import cast

import pandas as pd

from endopy.data.table import Table
from endopy.neural import mofn
from endopy.neural.trepan.text import branch_text
from endopy.neural.trepan.tree import Tree, is_boolean
from endopy.rules.literal import Literal


def leaf_rules(tree: Tree) -> pd.DataFrame:
    """One row a leaf, in the order of the printed tree."""
    total = tree.nodes[0].examples.sum()
    return pd.DataFrame(
        {
            "condition": " AND ".join(branch_text(term, tree.columns) for term in leaf.path) or "always",
            "prediction": tree.classes[leaf.label],
            "probability": leaf.proportions[leaf.label],
            "support": leaf.examples.sum() / total,
            "examples": leaf.examples.sum(),
            "queries": int(leaf.queries.sum()),
        }
        for leaf in tree.leaves()
    )


def _expansions(paths: list[tuple[mofn.Term, ...]], table: Table, limit: int) -> list[list[mofn.Conjunction]]:
    """Each path multiplied out or, if that passes `limit`, only as far as it takes to cover its rows."""
    expansions: list[list[mofn.Conjunction]] = []
    try:
        for path in paths:
            expansions.append(mofn.expand(path, table, limit - sum(map(len, expansions))))
    except mofn.TooManyRulesError:
        expansions = [mofn.cover(path, table) for path in paths]
    if sum(map(len, expansions)) > limit:
        raise mofn.TooManyRulesError(
            f"The tree expands into more than {limit:,} plain rules. "
            "Lower tree_size_limit, or raise max_rules."
        )
    return expansions


def conjunctions(
    tree: Tree, table: Table, categorical: Collection[int], limit: int
) -> Iterator[tuple[mofn.Conjunction, float]]:
    """Plain rules and their weights, which are such that each row counts once in all.

    `table` is coded as the tree's columns are. A Boolean column that is not among `categorical` is 0 or 1.
    """

    def plain(literal: Literal) -> Literal:
        if literal.column in categorical or not is_boolean(table.levels.get(literal.column, ())):
            return literal
        return Literal(literal.column, ">" if True in cast(frozenset[Hashable], literal.value) else "<=", 0.5)

    paths = [leaf.path for leaf in tree.leaves() if leaf.path]
    for path, rules in zip(paths, _expansions(paths, table, limit), strict=True):
        if rules:
            weight = mofn.holds(path, table).sum() / sum(mofn.supports(rules, table))
            yield from ((tuple(map(plain, rule)), float(weight)) for rule in rules)
