"""Improving a grown tree as a whole, by tree alternating optimisation (Carreira-Perpiñán and Tavallali, 2018).

Growth chooses a test before the subtrees below it exist. With those fixed, the test matters only to the rows that
one subtree gets right and the other wrong, and it is refitted to send them the right way. Each step lowers

    rows on which tree and oracle differ + price * comparisons in the tree.
"""

from collections.abc import Iterator

import numpy as np

from endopy.neural.mofn import Term, passes, passing
from endopy.neural.trepan.pool import Candidates, Pool
from endopy.neural.trepan.settings import RAISES, Settings
from endopy.neural.trepan.tree import Node, Tree, take_rows
from endopy.rules.literal import Literal

# These were tuned on the development tables of benchmarks/trepan.py.
_PRICE = 0.002  # of a comparison, as a share of the mean size of the classes other than the commonest
_RAREST = 0.1  # the most that it may be as a share of the rarest class, which would else be pruned away
_PASSES = 3
_THRESHOLDS = 64


def _even_steps(cuts: np.ndarray) -> np.ndarray:
    return cuts[np.unique(np.linspace(0, len(cuts) - 1, min(len(cuts), _THRESHOLDS)).round().astype(int))]


def comparison_price(examples: np.ndarray, queries: np.ndarray) -> float:
    """The rows that a comparison must put right, given the counts by class of the pool's examples and queries."""
    counts = examples + queries
    rarest = counts[(examples if examples.any() else counts) > 0].min()
    others = max(1, np.count_nonzero(examples if examples.any() else counts) - 1)
    return min(_PRICE * (counts.sum() - counts.max()) / others, _RAREST * rarest)


class _Refiner:
    def __init__(self, tree: Tree, pool: Pool, price: float, settings: Settings) -> None:
        self.tree, self.pool, self.settings = tree, pool, settings
        self.thresholds = {column: _even_steps(cuts) for column, cuts in pool.thresholds().items()}
        self.price = price
        self.tests = {node: tree.children(node)[0].path[-1] for node in tree.walk() if node.children}
        self.labels = {node: node.label for node in tree.walk()}

    def branches(self, node: Node, rows: np.ndarray) -> Iterator[tuple[Node, np.ndarray]]:
        """Each child, and a mask of the `rows` that go to it."""
        m, literals, _ = self.tests[node]
        block = self.pool.table.cells.T
        true = np.sum([passing(each, block[each.column][rows], self.pool.table) for each in literals], 0) >= m
        return zip(self.tree.children(node), (true, ~true), strict=True)

    def right(self, node: Node, rows: np.ndarray) -> np.ndarray:
        """Which of `rows` the subtree at `node` gives the oracle's class."""
        if not node.children or not len(rows):
            return self.pool.labels[rows] == self.labels[node]
        right = np.empty(len(rows), bool)
        for child, taken in self.branches(node, rows):
            right[taken] = self.right(child, rows[taken])
        return right

    def improve(self, node: Node, rows: np.ndarray) -> None:
        """Refit each test from `node` down."""
        if not node.children:
            return
        first, second = (self.right(child, rows) for child in self.tree.children(node))
        if len(care := rows[first != second]):
            wanted = first[first != second].astype(np.intp)
            pool = Pool(take_rows(self.pool.table, care), wanted, self.pool.weights[care], 0, 2)
            self.tests[node] = self.refitted(self.tests[node], Candidates(pool, self.thresholds))
        for child, taken in self.branches(node, rows):
            self.improve(child, rows[taken])

    def refitted(self, test: Term, candidates: Candidates) -> Term:
        """The test after changes of one comparison, for as long as one helps. Rows of class 1 should pass it."""
        while True:
            (now, _), *others = self.neighbours(test, candidates)
            value, best = max(others, key=lambda other: other[0], default=(now, test))
            if value <= now:
                return test
            test = best

    def neighbours(self, test: Term, candidates: Candidates) -> Iterator[tuple[float, Term]]:
        """With their worth: the test, and the best tests that drop, replace or add one comparison."""
        gains = 2 * candidates.pool.labels - 1
        true = np.array([passes(literal, candidates.pool.table) for literal in test.literals])
        count = true.sum(axis=0)

        def as_it_is(m: int, literals: tuple[Literal, ...], held: np.ndarray) -> tuple[float, Term]:
            return int(gains @ (held >= m)) - self.price * len(literals), Term(m, literals)

        def extended(m: int, literals: tuple[Literal, ...], held: np.ndarray) -> Iterator[tuple[float, Term]]:
            if (addable := candidates.addable(literals)).any():
                # The new comparison decides only the rows that are one short of m.
                against, towards = candidates.weigh_literals(held == m - 1)[0][:2]
                gain = np.where(addable, towards - against, -np.inf)
                longer = (*literals, candidates.literal(int(gain.argmax())))
                yield int(gains @ (held >= m) + gain.max()) - self.price * len(longer), Term(m, longer)

        yield as_it_is(test.m, test.literals, count)
        for i, own in enumerate(true):
            rest = test.literals[:i] + test.literals[i + 1 :]
            yield from (as_it_is(m, rest, count - own) for m in (test.m, test.m - 1) if 0 < m <= len(rest))
            yield from extended(test.m, rest, count - own)
        if len(true) < (self.settings.max_test_size or np.inf):
            for step in RAISES[self.settings.variant]:
                yield from extended(test.m + step, test.literals, count)

    def prune(self, node: Node, rows: np.ndarray) -> float:
        """Give each node its commonest class, cut what does not pay its price, and return the subtree's cost."""
        counts = np.bincount(self.pool.labels[rows], minlength=self.pool.n_classes)
        self.labels[node] = int(counts.argmax())
        as_leaf = counts.sum() - counts.max()
        if not node.children:
            return as_leaf
        branches = list(self.branches(node, rows))
        for child, taken in branches:
            if taken.all():
                node.children = child.children
                if child.children:
                    self.tests[node] = self.tests[child]
                return self.prune(node, rows)
        cost = self.price * len(self.tests[node].literals)
        cost += sum(self.prune(child, rows[taken]) for child, taken in branches)
        if cost >= as_leaf:
            node.children = []
        return min(cost, as_leaf)

    def rewrite(self, node: Node, rows: np.ndarray) -> None:
        """Bring the paths and counts below `node` into line with the new tests."""
        if not node.children:
            return
        m, literals, _ = self.tests[node]
        test = Term(m, tuple(sorted(literals, key=lambda each: (each.column, each.op))))
        for negated, (child, taken) in enumerate(self.branches(node, rows)):
            own = rows[taken]
            child.path = (*node.path, test._replace(negated=bool(negated)))
            child.probability = len(own) / len(rows)
            labels = self.pool.labels[own]
            counts = np.bincount(labels, minlength=self.pool.n_classes)
            child.proportions = counts / counts.sum()
            child.queries = np.bincount(labels[own >= self.pool.n_examples], None, len(counts)).astype(float)
            self.rewrite(child, own)


def refine(tree: Tree, pool: Pool, price: float, settings: Settings) -> None:
    """Change the binary tests of `tree` in place to suit `pool`, whose rows have weights of 1 and no missing cell."""
    refiner, root, rows = _Refiner(tree, pool, price, settings), tree.nodes[0], np.arange(len(pool.labels))
    for _ in range(_PASSES):
        refiner.improve(root, rows)
        refiner.prune(root, rows)
    if not root.children:
        root.queries = np.bincount(pool.labels[pool.n_examples :], None, pool.n_classes).astype(float)
        root.proportions = np.bincount(pool.labels, None, pool.n_classes) / len(rows)
    refiner.rewrite(root, rows)
