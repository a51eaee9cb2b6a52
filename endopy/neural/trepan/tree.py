"""A tree of m-of-n tests: how rows go through it, and how it is cut back."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from endopy.data.table import Table
from endopy.neural.mofn import Term, holds

# The positions of some rows, and the share of each that is meant.
Rows = tuple[np.ndarray, np.ndarray]


@dataclass(eq=False)
class Node:
    """A leaf, or a test whose outcomes are the last terms of its children's paths.

    Attributes
    ----------
    path
        The terms that a row meets on its way here.
    examples, queries
        The weight of the training rows and the count of the synthetic rows, by the oracle's class.
    proportions
        The class shares that the node predicts as a leaf.
    probability
        The share of the parent's pool that took this branch.
    children
        Positions in `Tree.nodes`.
    """

    path: tuple[Term, ...]
    examples: np.ndarray
    queries: np.ndarray
    proportions: np.ndarray
    probability: float = 1.0
    children: list[int] = field(default_factory=list)

    @property
    def label(self) -> int:
        """The position of the node's class."""
        return int(winners(self.proportions))


def winners(proportions: np.ndarray) -> np.ndarray:
    """The largest class of each row, the first on ties."""
    return proportions.argmax(axis=-1)


def is_boolean(levels: Sequence[Hashable]) -> bool:
    """Whether a column with these labels is a Boolean attribute."""
    return len(levels) > 0 and all(isinstance(label, bool) for label in levels)


def take_rows(table: Table, positions: np.ndarray) -> Table:
    return replace(table, cells=table.cells.T.take(positions, axis=1).T)


def route(branches: Sequence[Term], table: Table) -> list[np.ndarray]:
    """For each branch, the rows that are known to take it."""
    return [holds([term], table) for term in branches]


def divide(rows: Rows, taken: Sequence[np.ndarray], probabilities: Sequence[float]) -> list[Rows]:
    """Share `rows` among branches. A row that takes none goes down each, by the branch's probability."""
    positions, weights = rows
    unknown = ~np.logical_or.reduce(taken)
    shares = [weights * (known + unknown * p) for known, p in zip(taken, probabilities, strict=True)]
    return [(positions[share > 0], share[share > 0]) for share in shares]


@dataclass(eq=False)
class Tree:
    """The nodes, root first, with the names that are needed to show them."""

    nodes: list[Node]
    columns: Table
    classes: Sequence[Hashable]

    def children(self, node: Node) -> list[Node]:
        return [self.nodes[child] for child in node.children]

    def walk(self) -> Iterator[Node]:
        """Every node, before its children and in the order of the branches."""
        stack = [self.nodes[0]]
        while stack:
            yield (node := stack.pop())
            stack.extend(reversed(self.children(node)))

    def leaves(self) -> list[Node]:
        return [node for node in self.walk() if not node.children]

    def size(self) -> tuple[int, int, int]:
        """The numbers of internal nodes, of leaves, and of literals in all tests."""
        tests = [self.nodes[node.children[0]].path[-1] for node in self.walk() if node.children]
        return len(tests), len(self.leaves()), sum(len(test.literals) for test in tests)

    def proportions(self, table: Table) -> np.ndarray:
        """Rows by classes: the predicted shares."""
        tracker = Tracker(self, table)
        for node in self.walk():
            if node.children:
                tracker.expand(node)
        return tracker.proportions

    def collapsed(self) -> "Tree":
        """The tree without the tests whose leaves all have the class of the node itself."""
        nodes = [replace(node) for node in self.nodes]
        for node in reversed(nodes):
            if all(not nodes[i].children and nodes[i].label == node.label for i in node.children):
                node.children = []
        kept = list(replace(self, nodes=nodes).walk())
        position = {node: i for i, node in enumerate(kept)}
        for node in kept:
            node.children = [position[nodes[i]] for i in node.children]
        return replace(self, nodes=kept)


class Tracker:
    """The predictions for a table, kept up to date as leaves become tests."""

    def __init__(self, tree: Tree, table: Table) -> None:
        self._tree, self._table = tree, table
        self.rows = {tree.nodes[0]: (np.arange(table.n_rows), np.ones(table.n_rows))}
        self._sums = np.tile(tree.nodes[0].proportions, (table.n_rows, 1))

    @property
    def proportions(self) -> np.ndarray:
        # Rounding removes what is left of the shares that were added and taken away again.
        return np.abs(self._sums.round(12))

    def expand(self, node: Node) -> None:
        positions, weights = rows = self.rows.pop(node)
        children = self._tree.children(node)
        here = take_rows(self._table, positions)
        taken = route([child.path[-1] for child in children], here)
        self._sums[positions] -= np.outer(weights, node.proportions)
        for child, part in zip(children, divide(rows, taken, [c.probability for c in children]), strict=True):
            self.rows[child] = part
            self._sums[part[0]] += np.outer(part[1], child.proportions)
