"""The values in a model's leaves, and the margin that they add up to."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from endopy._utils.damage import expect
from endopy.models.nodes import ModelError, Nodes
from endopy.models.trees import Trees


class LeafValues(NamedTuple):
    """What each leaf adds to the margin.

    Attributes
    ----------
    intercept : ndarray of shape (outputs,)
        The margin before any tree.
    trees : tuple of ndarray of shape (leaves, outputs)
        For each tree, a row for each leaf number that `Forest.apply` gives; NaN for a number that is no leaf.
    """

    intercept: np.ndarray
    trees: tuple[np.ndarray, ...]


@dataclass(frozen=True, eq=False)
class Scoring:
    """How the leaves that a row reaches give its margin.

    Attributes
    ----------
    values
        Nodes by outputs, with learning rate or averaging applied; or a function that makes them, so that a
        large forest pays only when asked. They are added in their own dtype, as the library adds them.
    intercept
        One number for each output.
    output_of_tree
        Where each tree serves one output, as in boosting for several classes: which. `values` has one column.
    median_weights
        Where the trees are joined by a weighted median instead of a sum, their weights.
    """

    values: np.ndarray | Callable[[], np.ndarray]
    intercept: np.ndarray = field(default_factory=lambda: np.zeros(1))
    output_of_tree: np.ndarray | None = None
    median_weights: np.ndarray | None = None

    def check(self, nodes: Nodes) -> None:
        """Raise unless the values read from a file fit its `nodes`."""
        outputs, served = len(self.intercept), self.output_of_tree
        shape = len(nodes.left), outputs if served is None else 1
        expect(outputs and (callable(self.values) or self.values.shape == shape), "it lacks leaf values")
        if served is not None:
            known = len(served) == len(nodes.roots) and served.min() >= 0 and served.max() < outputs
            expect(known, "a tree serves no known class")

    def margin(self, trees: Trees) -> np.ndarray:
        """Rows by outputs, for the table of `trees`."""
        from endopy.models.routing import reached_nodes

        values = self._values()
        return np.concatenate([self._joined(values.take(block, axis=0)) for block in reached_nodes(trees)])

    def by_leaf(self, nodes: Nodes) -> LeafValues:
        """The values under the library's leaf numbers."""
        if self.median_weights is not None:
            raise ModelError("The model takes a weighted median of its trees, so its leaves do not add up.")
        values, tables = self._values(), []
        for tree, (first, last) in enumerate(zip(nodes.roots, [*nodes.roots[1:], None], strict=True)):
            at = first + np.flatnonzero(nodes.left[first:last] < 0)
            table = np.full((nodes.leaf_id[at].max() + 1, len(self.intercept)), np.nan)
            if self.output_of_tree is None:
                table[nodes.leaf_id[at]] = values[at]
            else:
                table[nodes.leaf_id[at]] = values[at] * (
                    np.arange(table.shape[1]) == self.output_of_tree[tree]
                )
            tables.append(table)
        return LeafValues(self.intercept.astype(np.float64), tuple(tables))

    def with_classes_reversed(self) -> "Scoring":
        """For a boosted model that a wrapper fitted with its classes numbered from the last."""
        if len(self.intercept) == 1:
            return replace(self, values=-self._values(), intercept=-self.intercept)
        if self.output_of_tree is None:
            return replace(self, values=self._values()[:, ::-1], intercept=self.intercept[::-1])
        served = len(self.intercept) - 1 - self.output_of_tree
        return replace(self, intercept=self.intercept[::-1], output_of_tree=served)

    def _values(self) -> np.ndarray:
        return self.values() if callable(self.values) else self.values

    def _joined(self, reached: np.ndarray) -> np.ndarray:
        """From trees by rows by columns of `values`, rows by outputs."""
        if self.median_weights is not None:
            order = np.argsort(reached, axis=0)
            weight = np.cumsum(self.median_weights[order], axis=0)
            middle = (weight >= weight[-1] / 2).argmax(axis=0)[None]
            return np.take_along_axis(reached, np.take_along_axis(order, middle, 0), 0)[0]
        if self.output_of_tree is None:
            reached[0] += self.intercept
            return reached.sum(axis=0)
        sums = [
            reached[self.output_of_tree == output].sum(axis=0, initial=start)
            for output, start in enumerate(self.intercept)
        ]
        return np.hstack(sums)


def votes(winner: np.ndarray, n_classes: int, n_trees: int) -> Scoring:
    """Each tree has one vote, for the class that its leaf names. The margin is the share of votes."""
    return Scoring((winner[:, None] == np.arange(n_classes)) / n_trees, np.zeros(n_classes))
