"""Best-first growth of a tree that imitates an oracle."""

import heapq
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from endopy.neural.mofn import Term
from endopy.neural.trepan.marginals import Model, Modeller
from endopy.neural.trepan.pool import Pool
from endopy.neural.trepan.queries import Sampler
from endopy.neural.trepan.search import choose_split
from endopy.neural.trepan.settings import Settings
from endopy.neural.trepan.tree import Node, Rows, Tracker, Tree, divide, route, winners
from endopy.table import Table

MAX_QUERY_CELLS = 30_000_000
MAX_MAGNITUDE = 1e300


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
    """

    oracle: Callable[[Table], np.ndarray]
    classes: Sequence[Hashable]
    sets: Mapping[str, Examples]
    exact: Collection[int] = ()
    unit_range: bool = False


class Extraction(NamedTuple):
    """The final tree, its size before the last collapse, one record a size, and why growth ended."""

    tree: Tree
    grown: tuple[int, int, int]
    history: list[dict[str, Any]]
    reason: str


class _Leaf(NamedTuple):
    """A leaf that waits in the queue. Tuples order by priority, then by age."""

    urgency: float
    position: int
    reach: float
    rows: Rows
    model: Model
    sampler: Sampler


def _columns(terms: Sequence[Term]) -> set[int]:
    return {literal.column for term in terms for literal in term.literals}


class _Grower:
    def __init__(self, problem: Problem, settings: Settings, rng: np.random.Generator) -> None:
        self.problem, self.settings, self.rng = problem, settings, rng
        self.table, self.labels, _ = problem.sets["train"]
        self.modeller = Modeller(self.table, settings, problem.exact, problem.unit_range)
        rows = np.arange(self.table.n_rows), np.ones(self.table.n_rows)
        counts = self.count(self.labels)
        root = Node((), counts, np.zeros_like(counts), counts / counts.sum())
        columns = Table(self.table.names, np.empty((0, len(self.table.names))), self.table.levels)
        self.tree = Tree([root], columns, problem.classes)
        model = self.modeller.fit(rows)
        self.queue = [_Leaf(0, 0, 1, rows, model, Sampler(model.marginals, (), self.table))]

    def count(self, labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(labels, weights, len(self.problem.classes)).astype(float)

    def query(self, sampler: Sampler, wanted: float, held: float) -> tuple[np.ndarray, np.ndarray]:
        """The queries that bring a weight of `held` up to `wanted`, as columns by rows, and their labels."""
        block = sampler.draw(int(wanted) - int(held + 1e-9), self.rng)
        if not block.size:
            return block, np.empty(0, np.intp)
        return block, self.problem.oracle(replace(self.table, cells=block.T))

    def expand(self, leaf: _Leaf) -> float | None:
        """Give `leaf` a test and children, if there is a test, and return its score."""
        node, (positions, weights) = self.tree.nodes[leaf.position], leaf.rows
        block, labels = self.query(leaf.sampler, self.settings.min_sample, weights.sum())
        pool = Pool(
            replace(self.table, cells=np.hstack([self.table.cells.T.take(positions, 1), block]).T),
            np.append(self.labels[positions], labels),
            np.append(weights, np.ones(len(labels))),
            len(positions),
            len(self.problem.classes),
        )
        locked = _columns([term for term in node.path if len(term.literals) > 1])
        if (split := choose_split(pool, locked, self.settings)) is None:
            return None
        taken = route(split.branches, pool.table)
        sizes = np.array([pool.weights[rows].sum() for rows in taken])
        probabilities = (sizes / sizes.sum()).tolist()
        parts = divide(leaf.rows, [rows[: len(positions)] for rows in taken], probabilities)
        for term, rows, probability in zip(split.branches, parts, probabilities, strict=True):
            self.add_child(leaf, term, rows, probability)
        return split.score

    def add_child(self, leaf: _Leaf, term: Term, rows: Rows, probability: float) -> None:
        nodes, settings = self.tree.nodes, self.settings
        parent = nodes[leaf.position]
        path = (*parent.path, term)
        model = self.modeller.choose(rows, leaf.model, _columns(path))
        sampler = Sampler(model.marginals, path, self.table)
        examples = self.count(self.labels[rows[0]], rows[1])
        queries = self.count(self.query(sampler, settings.min_sample, examples.sum())[1])
        if np.count_nonzero(pool := examples + queries) == 1:
            more = self.query(sampler, settings.purity_rows, pool.sum())[1]
            dissent = (more != pool.argmax()).nonzero()[0]
            queries += self.count(more[: dissent[0] + 1] if len(dissent) else more)
        pool = examples + queries
        proportions = pool / pool.sum() if pool.any() else parent.proportions
        parent.children.append(len(nodes))
        nodes.append(Node(path, examples, queries, proportions, probability))
        reach = leaf.reach * probability
        priority = reach * (1 - proportions.max())
        # A test needs `min_objects` examples on two branches, so a leaf with fewer is not worth its queries.
        if priority > 0 and pool.any() and examples.sum() >= 2 * settings.min_objects - 1e-9:
            heapq.heappush(self.queue, _Leaf(-priority, len(nodes) - 1, reach, rows, model, sampler))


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
        raise ValueError(
            f"A node would need more than {MAX_QUERY_CELLS:,} cells of queries ({len(table.names)} columns). "
            f"{'Lower min_sample' if rows == settings.min_sample else 'Raise stop_epsilon or lower stop_z'}."
        )
    if (huge := (np.abs(table.cells) > MAX_MAGNITUDE).any(axis=0)).any():
        raise ValueError(
            f"Column {table.names[huge.argmax()]!r} holds an infinite or huge value, around which no queries "
            "can be drawn. Replace it with a finite or missing value."
        )


def extract(problem: Problem, settings: Settings, rng: np.random.Generator) -> Extraction:
    """Grow a tree, the leaf with the most to gain first, and prune it."""
    check_size(problem.sets["train"].table, settings)
    grower = _Grower(problem, settings, rng)
    tree, history = grower.tree, _History(grower.tree, problem.sets)
    expanded: list[Node] = []
    reason = "queue empty"
    while grower.queue:
        if len(expanded) >= settings.tree_size_limit:
            reason = "size limit reached"
            break
        leaf = heapq.heappop(grower.queue)
        if (score := grower.expand(leaf)) is None:
            continue
        expanded.append(node := tree.nodes[leaf.position])
        history.tracker.expand(node)
        history.record(
            {"last gain": score, "changed": any(c.label != node.label for c in tree.children(node))}
        )
        if history.out_of_patience(settings):
            reason = "patience reached"
            break
    if settings.validation_stop:
        for node in expanded[history.best_size() :]:
            node.children = []
    return Extraction(tree.collapsed(), tree.size(), history.records, reason)
