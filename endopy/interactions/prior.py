"""How the allowance for false discoveries is shared among pairs, contexts and cuts.

Each hypothesis gets a weight, and all weights add up to at most 1. They depend only on terms that
do not involve the pair in question, so a pair cannot vouch for itself.
"""

from collections import defaultdict
from itertools import permutations

import numpy as np

from endopy.interactions.sample import KNOWN, Atom, Sample, Term, members

# Shares of the whole: in all rows; in any context; in one that modifies one of the pair; or both.
_PLAIN, _ANY, _ONE, _BOTH = 0.6, 0.15, 0.08, 0.17
# About as many contexts as one feature can give.
_CONTEXTS_A_FEATURE = 6


class Prior:
    """Weights that favour the features, cuts and contexts that `terms` have shown to matter."""

    def __init__(self, sample: Sample, terms: list[Term]) -> None:
        self.sample = sample
        self.atoms: dict[int, list[Atom]] = defaultdict(list)
        self.links: dict[Atom, set[int]] = defaultdict(set)
        active, hub = np.zeros((2, len(sample.features)))
        for term in terms:
            atoms = [atom.side(False) for atom in term if atom.kind != KNOWN]
            for atom in atoms:
                if atom not in self.atoms[atom.feature]:
                    self.atoms[atom.feature].append(atom)
            for atom, other in permutations(atoms, 2):
                self.links[atom].add(other.feature)
            active[members(term)] = 1
            hub[members(term)] += len(atoms) > 1
        total = max(sample.n_features, 2)
        extra = 0.5 * active / max(active.sum(), 2) + 0.25 * np.sqrt(hub) / max(np.sqrt(hub).sum(), 2)
        self.base = (1 - extra.sum()) / total
        self.share = self.base + extra
        self.unequal = 1 - self.share @ self.share - (total - len(extra)) * self.base**2
        self.uniform = 2 / (total * (total - 1))
        self.n_tests = sum(atom.is_test for atoms in self.atoms.values() for atom in atoms)
        sizes = np.array([len(linked) for atom, linked in self.links.items() if atom.is_test])
        self.n_links, self.n_triangles = sizes.sum(), (sizes * (sizes - 1) // 2).sum()

    def weights(self, pairs: np.ndarray, context: Atom | None) -> np.ndarray:
        """The weight of each pair in a context."""
        shares = self.share[pairs]
        weights = 0.2 * self.uniform + 0.8 * 2 * shares[:, 0] * shares[:, 1] / self.unequal
        if context is None:
            return _PLAIN * weights
        atom = context.side(False)
        chance = 0.4 * self.share[atom.feature] / _CONTEXTS_A_FEATURE
        if atom in self.atoms.get(atom.feature, ()):
            chance += 0.6 / self.n_tests
        weights *= _ANY * chance
        if atom in self.links:
            linked = np.zeros(len(self.share), bool)
            linked[list(self.links[atom])] = True
            first, second = linked[pairs].T
            weights += _ONE / self.n_links * (first * shares[:, 1] + second * shares[:, 0])
            weights += _BOTH / max(self.n_triangles, 1) * (first & second)
        return weights
