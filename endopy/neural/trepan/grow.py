"""Best-first growth of a tree that imitates an oracle."""

import heapq
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from endopy._utils.errors import InputError
from endopy._utils.phrases import counted
from endopy.data.table import Table
from endopy.neural.mofn import Term
from endopy.neural.trepan.marginals import Model, Modeller
from endopy.neural.trepan.pool import Pool
from endopy.neural.trepan.probing import PAIRS, columns_read
from endopy.neural.trepan.queries import Sampler
from endopy.neural.trepan.refinement import comparison_price, refine
from endopy.neural.trepan.search import choose_split
from endopy.neural.trepan.settings import Settings
from endopy.neural.trepan.tree import Node, Rows, Tracker, Tree, divide, route, winners

MAX_QUERY_CELLS = 30_000_000
_SHARED_PART = 4  # The shared queries stay in memory, so they get only one part in so many of those cells.
# A leaf with fewer errors than the price of so many comparisons seldom repays a test; tuned.
_LEAST_TO_GAIN = 3
MAX_MAGNITUDE = 1e300
_DRAWS = 20  # the most attempts to make up for rejected queries


class Examples(NamedTuple):
    """Rows, with the position of the oracle's class and, if known, of the true class of each."""

    table: Table
    labels: np.ndarray
    truth: np.ndarray | None = None


@dataclass(frozen=True)
class Problem:
    """What an extraction starts from.

    Attributes
    ----------
    oracle
        Gives the position in `classes` of each row of a table.
    sets
        The examples under the keys "train" and, if there are any, "valid" and "test".
    exact, unit_range
        See `Modeller`.
    read
        A mask of the columns that the oracle reads, if it is known already.
    """

    oracle: Callable[[Table], np.ndarray]
    classes: Sequence[Hashable]
    sets: Mapping[str, Examples]
    exact: Collection[int] = ()
    unit_range: bool = False
    read: np.ndarray | None = None


class Extraction(NamedTuple):
    """The final tree, its size before the last collapse, one record a size, why growth ended, and the columns read."""

    tree: Tree
    grown: tuple[int, int, int]
    history: list[dict[str, Any]]
    reason: str
    read: np.ndarray


class _Region(NamedTuple):
    """What it takes to expand a leaf. `shared` holds the positions of the shared queries that reach it."""

    reach: float
    rows: Rows
    model: Model
    sampler: Sampler
    shared: np.ndarray


def _columns(terms: Sequence[Term]) -> set[int]:
    return {literal.column for term in terms for literal in term.literals}


class _Grower:
    def __init__(self, problem: Problem, settings: Settings, rng: np.random.Generator) -> None:
        self.problem, self.settings, self.rng = problem, settings, rng
        self.table, self.labels, _ = problem.sets["train"]
        self.modeller = Modeller(self.table, settings, problem.exact, problem.unit_range)
        rows = np.arange(self.table.n_rows), np.ones(self.table.n_rows)
        counts = self.count(self.labels)
        if np.count_nonzero(counts) == 1:
            raise InputError(
                f"The oracle gives one class, {problem.classes[int(counts.argmax())]!r}, to all "
                f"{counted(self.table.n_rows, 'training row')}, so there is nothing to imitate. If it takes "
                "the argmax of a single output, compare that output with a threshold instead."
            )
        root = Node((), counts, np.zeros_like(counts), counts / counts.sum())
        columns = Table(self.table.names, np.empty((0, len(self.table.names))), self.table.levels)
        self.tree = Tree([root], columns, problem.classes)
        model = self.modeller.fit(rows)
        most = max(1, MAX_QUERY_CELLS // len(self.table.names))
        self.read = (
            problem.read
            if problem.read is not None
            else columns_read(
                self.table.cells.T,
                self.labels,
                lambda block: self.ask(block)[0],
                min(PAIRS, most),
                rng.spawn(1)[0],
            )
        )
        self.complete = np.flatnonzero(~np.isnan(self.table.cells[:, self.read]).any(axis=1))
        region = _Region(1, rows, model, Sampler(model.marginals, (), self.table), np.empty(0, np.intp))
        # The root's queries are handed down the tree, so that a test that decides many rows rests on many.
        self.shared = self.draw(region, min(settings.shared_sample, most // _SHARED_PART), len(self.complete))
        (self.shared_labels,) = self.ask(self.shared)
        self.refines = settings.shared_sample > 0 and settings.variant != "lo_mofn"
        examples, queries = self.count(self.labels[self.complete]), self.count(self.shared_labels)
        self.price = comparison_price(examples, queries) if self.refines else 0
        # A heap of leaves, by falling priority and then by age.
        self.queue = [(0.0, 0, region._replace(shared=np.arange(len(self.shared_labels))))]

    def count(self, labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(labels, weights, len(self.problem.classes)).astype(float)

    def draw(self, region: _Region, wanted: float, held: float) -> np.ndarray:
        """The queries that bring a weight of `held` up to `wanted`, as columns by rows."""
        sampler, blocks, short = region.sampler, [], int(wanted) - int(held + 1e-9)
        for _ in range(_DRAWS):
            block = sampler.draw(short, self.rng)
            if self.settings.estimation_method != "uniform":
                block = sampler.anchored(block, region.rows, self.settings.anchor, self.rng)
            blocks.append(sampler.accepted(block))
            if (short := short - blocks[-1].shape[1]) <= 0:
                break
        return np.hstack(blocks)

    def ask(self, *blocks: np.ndarray) -> list[np.ndarray]:
        """The labels of each block, from one call of the oracle."""
        joined = np.hstack(blocks)
        labels = (
            self.problem.oracle(replace(self.table, cells=joined.T)) if joined.size else np.empty(0, np.intp)
        )
        return np.split(labels, np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=int))

    def pool(self, rows: Rows, queries: np.ndarray, labels: np.ndarray) -> Pool:
        """Training rows and queries. A column that the oracle ignores is made constant, so it gives no test."""
        positions, weights = rows
        block = np.hstack([self.table.cells.T.take(positions, 1), queries])
        block[~self.read] = 0
        return Pool(
            replace(self.table, cells=block.T),
            np.append(self.labels[positions], labels),
            np.append(weights, np.ones(len(labels))),
            len(positions),
            len(self.problem.classes),
        )

    def expand(self, node: Node, region: _Region) -> float | None:
        """Give a leaf a test and children, if there is a test, and return its score."""
        (positions, weights), shared = region.rows, region.shared
        block = self.draw(region, self.settings.min_sample, weights.sum() + len(shared))
        pool = self.pool(
            region.rows,
            np.hstack([self.shared.take(shared, 1), block]),
            np.append(self.shared_labels[shared], self.ask(block)[0]),
        )
        # The original never counts a column in two tests of a path, since it could not draw queries for that.
        counting = [term for term in node.path if len(term.literals) > 1]
        locked = () if self.settings.shared_sample else _columns(counting)
        if (split := choose_split(pool, locked, self.settings)) is None:
            return None
        taken = route(split.branches, pool.table)
        sizes = np.array([pool.weights[rows].sum() for rows in taken])
        probabilities = (sizes / sizes.sum()).tolist()
        parts = divide(region.rows, [rows[: len(positions)] for rows in taken], probabilities)
        handed = [shared[rows[len(positions) :][: len(shared)]] for rows in taken]
        branches = list(zip(split.branches, parts, handed, probabilities, strict=True))
        # Two children share a call of the oracle. More would only cost memory.
        for start in range(0, len(branches), 2):
            children = [self.child(node, region, *branch) for branch in branches[start : start + 2]]
            # Refining labels each leaf by the shared queries, so others are only drawn once a test needs them.
            wanted = 0 if self.refines else self.settings.min_sample
            blocks = [
                self.draw(own, wanted, child.examples.sum() + len(own.shared)) for child, own in children
            ]
            for (child, own), labels in zip(children, self.ask(*blocks), strict=True):
                node.children.append(len(self.tree.nodes))
                self.settle(child, own, labels)
        return split.score

    def child(
        self, parent: Node, region: _Region, term: Term, rows: Rows, shared: np.ndarray, probability: float
    ) -> tuple[Node, _Region]:
        """A leaf that has its examples and shared queries, but no queries of its own yet."""
        path = (*parent.path, term)
        model = self.modeller.choose(rows, region.model, _columns(path))
        examples = self.count(self.labels[rows[0]], rows[1])
        node = Node(path, examples, self.count(self.shared_labels[shared]), parent.proportions, probability)
        return node, _Region(
            region.reach * probability, rows, model, Sampler(model.marginals, path, self.table), shared
        )

    def settle(self, node: Node, region: _Region, labels: np.ndarray) -> None:
        """Give a new leaf its queries' labels and its class, and queue it unless it is pure."""
        node.queries += self.count(labels)
        if np.count_nonzero(pool := node.examples + node.queries) == 1 and not self.refines:
            (more,) = self.ask(self.draw(region, self.settings.purity_rows, pool.sum()))
            dissent = (more != pool.argmax()).nonzero()[0]
            node.queries += self.count(more[: dissent[0] + 1] if len(dissent) else more)
        self.tree.nodes.append(node)
        if not (pool := node.examples + node.queries).any():
            return
        node.proportions = pool / pool.sum()
        priority = region.reach * (1 - node.proportions.max())
        wanting = node.examples + self.count(self.shared_labels[region.shared])
        if wanting.sum() - wanting.max() < _LEAST_TO_GAIN * self.price:
            return
        # A test needs `min_objects` examples on two branches, so a leaf with fewer is not worth more queries.
        if priority > 0 and node.examples.sum() >= 2 * self.settings.min_objects - 1e-9:
            heapq.heappush(self.queue, (-priority, len(self.tree.nodes) - 1, region))

    def refine(self) -> None:
        """Refit the tests to the shared queries and the complete training rows, and count the rows anew."""
        pool = self.pool((self.complete, np.ones(len(self.complete))), self.shared, self.shared_labels)
        refine(self.tree, pool, self.price, self.settings)
        tracker = Tracker(self.tree, self.table)
        for node in self.tree.walk():
            positions, weights = tracker.rows[node]
            node.examples = self.count(self.labels[positions], weights)
            if node.children:
                tracker.expand(node)


class _History:
    """Fidelity and accuracy on every set, at each size."""

    def __init__(self, tree: Tree, sets: Mapping[str, Examples]) -> None:
        self.sets = sets
        block = np.hstack([examples.table.cells.T for examples in sets.values()])
        self.tracker = Tracker(tree, replace(tree.columns, cells=block.T))
        self.records: list[dict[str, Any]] = []
        self.record({})

    def record(self, extra: dict[str, Any]) -> None:
        record: dict[str, Any] = {"internal_nodes": len(self.records)}
        rest = winners(self.tracker.proportions)
        for name, (table, labels, truth) in self.sets.items():
            predicted, rest = rest[: table.n_rows], rest[table.n_rows :]
            record[f"{name} fidelity"] = np.count_nonzero(predicted == labels) / table.n_rows
            if truth is not None:
                record[f"{name} accuracy"] = np.count_nonzero(predicted == truth) / table.n_rows
        self.records.append(record | extra)

    def expanded(self, node: Node, children: Sequence[Node], score: float) -> None:
        self.tracker.expand(node)
        self.record({"last gain": score, "changed": any(child.label != node.label for child in children)})

    def out_of_patience(self, settings: Settings) -> bool:
        """Whether the last `patience_counter` expansions that changed a class all gained too little."""
        if not settings.patience_threshold:
            return False
        fidelity = [record["train fidelity"] for record in self.records]
        gains = [
            fidelity[i] - fidelity[i - 1] for i, record in enumerate(self.records) if record.get("changed")
        ]
        last = gains[-settings.patience_counter :]
        return len(last) == settings.patience_counter and max(last) < settings.patience_threshold

    def best_size(self) -> int:
        name = "valid fidelity" if "valid" in self.sets else "train fidelity"
        return int(np.argmax([record[name] for record in self.records]))


def check_size(table: Table, settings: Settings) -> None:
    """Refuse what is too large to draw queries for."""
    rows = max(settings.min_sample, settings.purity_rows)
    if rows * len(table.names) > MAX_QUERY_CELLS:
        raise InputError(
            f"A node would need more than {MAX_QUERY_CELLS:,} cells of queries ({len(table.names)} columns). "
            f"{'Lower min_sample' if rows == settings.min_sample else 'Raise stop_epsilon or lower stop_z'}."
        )
    if (huge := (np.abs(table.cells) > MAX_MAGNITUDE).any(axis=0)).any():
        raise InputError(
            f"Column {table.names[huge.argmax()]!r} holds an infinite or huge value, around which no queries "
            "can be drawn. Replace it with a finite or missing value."
        )


def extract(problem: Problem, settings: Settings, rng: np.random.Generator) -> Extraction:
    """Grow a tree, the leaf with the most to gain first, then refine and prune it."""
    check_size(problem.sets["train"].table, settings)
    grower = _Grower(problem, settings, rng)
    tree, history = grower.tree, _History(grower.tree, problem.sets)
    expanded: dict[Node, float] = {}
    reason = "queue empty"
    while grower.queue:
        if len(expanded) >= settings.tree_size_limit:
            reason = "size limit reached"
            break
        _, position, region = heapq.heappop(grower.queue)
        if (score := grower.expand(node := tree.nodes[position], region)) is None:
            continue
        expanded[node] = score
        history.expanded(node, tree.children(node), score)
        if history.out_of_patience(settings):
            reason = "patience reached"
            break
    if grower.refines:
        grower.refine()
        kept, history = set(tree.walk()), _History(tree, problem.sets)
        expanded = {node: score for node, score in expanded.items() if node in kept and node.children}
        for node, score in expanded.items():
            history.expanded(node, tree.children(node), score)
    if settings.validation_stop:
        for node in list(expanded)[history.best_size() :]:
            node.children = []
    return Extraction(tree.collapsed(), tree.size(), history.records, reason, grower.read)
