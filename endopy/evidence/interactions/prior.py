"""The prior odds of each pair of features, in each context.

They depend only on terms that do not involve the pair in question, so a pair cannot vouch for itself. With `m`
features, and `s` each one's share of the interactions (more for those that have an effect, or interact already):

    odds(j, k) = expected * (_UNIFORM * 2 / (m (m - 1)) + (1 - _UNIFORM) * 2 s[j] s[k] / (1 - sum(s^2)))
    odds(j, k | context) = odds(j, k) * _IN_CONTEXT * chance(context) + what the context is known to modify

All the constants were tuned on the designs of `benchmarks/recovery_designs.py`.
"""

from collections import defaultdict
from itertools import permutations

import numpy as np

from endopy.evidence.interactions.grid import Grid
from endopy.evidence.sample import KNOWN, Atom, Term, pairs_of

# How many more interactions are expected in all rows: to begin with, and for each one that is known.
_EXPECTED, _EXPECTED_A_PAIR = 0.4, 0.3
# How many hold only in some context, for each of those.
_IN_CONTEXT = 0.25
# The odds that a known interaction depends on some third feature; and that two features interact in a
# context that modifies both.
_THIRD, _TRIANGLE = 0.3, 0.6
# About as many contexts as one feature can give.
_CONTEXTS_A_FEATURE = 6
# The shares that go to the features with an effect and to those in a known pair, and the fewest that split each.
_ACTIVE_SHARE, _HUB_SHARE, _FEWEST_ACTIVE, _FEWEST_HUBS = 0.4, 0.25, 2, 4
# The share of the odds that is spread evenly over pairs, and that of contexts which goes to the model's own tests.
_UNIFORM, _OWN_TESTS = 0.2, 0.6
# With few features, no pair is likelier to interact than not: a bound on the mean odds.
_MOST_MEAN_ODDS = 0.25


class Prior:
    """Odds that favour the features, cuts and contexts that `terms` have shown to matter.

    `atoms` holds each feature's atoms, `tests` the contexts that they give, and `links` the atoms that each
    context modifies. A curve gives the context of its feature's upper half.
    """

    def __init__(self, grid: Grid, terms: list[Term]) -> None:
        sample = grid.sample
        self.atoms: dict[int, list[Atom]] = defaultdict(list)
        self.links: dict[Atom, dict[int, list[Atom]]] = defaultdict(lambda: defaultdict(list))
        for term in terms:
            atoms = [atom.side(False) for atom in term if atom.kind != KNOWN]
            for atom in atoms:
                if atom not in self.atoms[atom.feature]:
                    self.atoms[atom.feature].append(atom)
            for atom, other in permutations(atoms, 2):
                for test in grid.contexts(atom):
                    if other not in self.links[test][other.feature]:
                        self.links[test][other.feature].append(other)
        self.tests = dict.fromkeys(
            test for own in self.atoms.values() for a in own for test in grid.contexts(a)
        )
        pairs = pairs_of(terms)
        active = np.zeros(len(sample.features))
        active[list(self.atoms)] = 1
        hub = np.bincount(np.array(list(pairs), int).ravel(), minlength=len(active))
        extra = _ACTIVE_SHARE * active / max(active.sum(), _FEWEST_ACTIVE)
        extra += _HUB_SHARE * hub / max(hub.sum(), _FEWEST_HUBS)
        total = sample.n_features
        base = (1 - extra.sum()) / total
        self.share = base + extra
        self.unequal = 1 - self.share @ self.share - (total - len(extra)) * base**2
        self.uniform = 2 / (total * (total - 1))
        self.expected = min(_EXPECTED + _EXPECTED_A_PAIR * len(pairs), _MOST_MEAN_ODDS / self.uniform)

    def odds(self, pairs: np.ndarray, context: Atom | None) -> np.ndarray:
        """The odds of each pair, in all rows or on either side of a test."""
        shares = self.share[pairs]
        favoured = 2 * shares[:, 0] * shares[:, 1] / self.unequal
        odds = self.expected * (_UNIFORM * self.uniform + (1 - _UNIFORM) * favoured)
        if context is None:
            return odds
        atom = context.side(False)
        chance = (1 - _OWN_TESTS) * self.share[atom.feature] / _CONTEXTS_A_FEATURE
        if atom in self.tests:
            chance += _OWN_TESTS / len(self.tests)
        odds *= _IN_CONTEXT * chance
        if modified := list(self.links.get(atom, ())):
            linked = np.zeros(len(self.share), bool)
            linked[modified] = True
            first, second = linked[pairs].T
            odds += _THIRD / 2 * (first * shares[:, 1] + second * shares[:, 0])
            odds += _TRIANGLE / max(len(modified) - 1, 1) * (first & second)
        return odds
