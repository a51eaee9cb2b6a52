"""Drawing synthetic rows from a model, given that they follow a path.

M-of-n tests that share no column are each met on their own, and without rejection: the columns are drawn in
turn, each in proportion to the chance that the remaining ones then complete the test. A test that shares a column
with a later one is met by rejection.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from endopy.data.table import Table
from endopy.neural.mofn import Term, holds, passing
from endopy.neural.trepan.marginals import Marginal
from endopy.neural.trepan.tree import Rows


def _draw_atoms(mass: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    possible = mass.nonzero()[0]
    atoms = possible.repeat(rng.multinomial(size, mass[possible] / mass.sum()))
    rng.shuffle(atoms)
    return atoms


class _Quota:
    """The columns of one m-of-n test, drawn so that the test has the outcome that the path takes."""

    def __init__(self, term: Term, marginals: list[Marginal], table: Table) -> None:
        # By column and atom, how many literals are true.
        self.hits: dict[int, np.ndarray] = {}
        for literal in term.literals:
            true = passing(literal, marginals[literal.column].top, table)
            self.hits[literal.column] = self.hits.get(literal.column, 0) + true.astype(np.intp)
        # outlook[s] is in proportion to the chance of the outcome when s literals are true so far.
        outlook = ((np.arange(term.m + 1) >= term.m) != term.negated).astype(float)
        self._m = term.m
        self._cumulative: dict[int, np.ndarray] = {}
        for column, hits in reversed(self.hits.items()):
            chances = np.bincount(hits, marginals[column].mass)
            after = np.minimum(np.arange(len(chances))[:, None] + np.arange(term.m + 1), term.m)
            self._cumulative[column] = cumulative = (chances[:, None] * outlook[after]).cumsum(axis=0)
            outlook = cumulative[-1] / (cumulative[-1].max() or 1)
        self.possible = outlook[0] > 0

    def draw(self, marginals: list[Marginal], size: int, rng: np.random.Generator) -> dict[int, np.ndarray]:
        """The atoms of each column."""
        true = np.zeros(size, np.intp)
        drawn = {}
        for column, hits in self.hits.items():
            cumulative = self._cumulative[column]
            point = (1 - rng.random(size)) * cumulative[-1][true]
            more = sum((point > bound[true] for bound in cumulative[:-1]), np.zeros(size, np.intp))
            drawn[column] = atoms = np.empty(size, np.intp)
            for count in range(len(cumulative)):
                if len(rows := (more == count).nonzero()[0]):
                    atoms[rows] = _draw_atoms(marginals[column].mass * (hits == count), len(rows), rng)
            true = np.minimum(true + more, self._m)
        return drawn


class Sampler:
    """Draws rows from independent `marginals`, on condition that they meet every term of `path`."""

    def __init__(self, marginals: Sequence[Marginal], path: Sequence[Term], table: Table) -> None:
        self._path, self._table = path, table
        self._marginals = narrowed = list(marginals)
        for term in path:
            for literal in term.literals:
                if literal.op != "in":
                    narrowed[literal.column] = narrowed[literal.column].cut(cast(float, literal.value))
        for term in path:
            if len(term.literals) == 1:
                marginal = narrowed[column := term.literals[0].column]
                allowed = passing(term.literals[0], marginal.top, table) != term.negated
                narrowed[column] = marginal._replace(mass=marginal.mass * allowed)
        self._quotas: list[_Quota] = []
        self._overlapping: list[Term] = []
        for term in [term for term in reversed(path) if len(term.literals) > 1]:
            if any(literal.column in quota.hits for quota in self._quotas for literal in term.literals):
                self._overlapping.append(term)
            else:
                self._quotas.insert(0, _Quota(term, narrowed, table))
        self._possible = all(quota.possible for quota in self._quotas) and all(
            narrowed[term.literals[0].column].mass.any() for term in path
        )

    def draw(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Columns by rows; no rows if the path contradicts itself. They may yet fail `accepted`."""
        if size <= 0 or not self._possible:
            return np.empty((len(self._marginals), 0))
        drawn: dict[int, np.ndarray] = {}
        for quota in self._quotas:
            drawn |= quota.draw(self._marginals, size, rng)
        block = np.empty((len(self._marginals), size))
        for column, marginal in enumerate(self._marginals):
            atoms = drawn[column] if column in drawn else _draw_atoms(marginal.mass, size, rng)
            block[column] = marginal.values(atoms, rng)
        return block

    def accepted(self, block: np.ndarray) -> np.ndarray:
        """The rows of `block` that follow the path."""
        if not self._overlapping:
            return block
        return block[:, holds(self._path, replace(self._table, cells=block.T))]

    def anchored(self, block: np.ndarray, rows: Rows, share: float, rng: np.random.Generator) -> np.ndarray:
        """The drawn `block`, where each row has about `share` of its cells from one of the training `rows`."""
        positions, weights = rows
        if not (share and len(positions) and block.size):
            return block
        anchors = self._table.cells.T.take(positions[_draw_atoms(weights, block.shape[1], rng)], axis=1)
        anchors = np.where(np.isnan(anchors), block, anchors)
        mixed = np.where(rng.random(block.shape, np.float32) < share, anchors, block)
        table = replace(self._table, cells=mixed.T)
        # Both sources pass the simple tests. A row that fails an m-of-n test takes that test's cells from
        # its anchor or, if missing cells let the anchor through, from the block.
        for term in self._path:
            for source in (anchors, block) if len(term.literals) > 1 else ():
                cells = np.ix_(np.array([literal.column for literal in term.literals]), ~holds([term], table))
                mixed[cells] = source[cells]
        return mixed
