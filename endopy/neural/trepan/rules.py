"""A tree's leaves as rules: for reading, and as plain conjunctions for the decision steps."""

from collections.abc import Collection, Hashable, Iterator, Sequence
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


def conjunctions(
    trees: Sequence[Tree], table: Table, categorical: Collection[int], limit: int
) -> Iterator[tuple[mofn.Conjunction, float]]:
    """Plain rules and their weights, which are such that each row counts once in all.

    `table` is coded as the tree's columns are. A Boolean column that is not among `categorical` is 0 or 1.
    """

    def plain(literal: Literal) -> Literal:
        if literal.column in categorical or not is_boolean(table.levels.get(literal.column, ())):
            return literal
        return Literal(literal.column, ">" if True in cast(frozenset[Hashable], literal.value) else "<=", 0.5)

    paths = [leaf.path for tree in trees for leaf in tree.leaves() if leaf.path]
    for path, rules in zip(
        paths, mofn.plain_rules(paths, table, limit, "Lower tree_size_limit or n_rule_trees"), strict=True
    ):
        if rules:
            weight = mofn.holds(path, table).sum() / sum(mofn.supports(rules, table)) / len(trees)
            yield from ((tuple(map(plain, rule)), float(weight)) for rule in rules)
