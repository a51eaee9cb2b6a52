"""Taking out of a trained network the pieces and slopes that the rows do not pay for."""

import math
from typing import NamedTuple

import numpy as np

from endopy.neural.aln import kernels
from endopy.neural.aln.expression import Expression, branches, leaves, restricted
from endopy.neural.aln.network import Pieces, evaluated
from endopy.neural.aln.regression import Limits, fit_piece

_ROUNDS = 4


class Candidate(NamedTuple):
    """A part of the tree. Pieces keep their numbers, so `pieces` also holds those that were dropped."""

    tree: Expression
    program: kernels.Program
    pieces: Pieces
    rms: float
    active: np.ndarray


class Simplifier:
    """Drops one branch at a time, refits the rest by least squares, and keeps the best score on the way."""

    def __init__(self, X: np.ndarray, y: np.ndarray, limits: Limits, target: float) -> None:
        self.X, self.y, self.limits, self.target = X, y, limits, target
        self.price = math.log(len(y)) / 2 + math.log(X.shape[1])

    def simplest(self, tree: Expression, pieces: Pieces, allowed: float) -> Candidate:
        """The best part of the tree among those whose RMS error is at most `allowed`."""
        best = current = self._measured(tree, kernels.flattened([tree]), pieces)
        while True:
            current = self._refitted(current)
            for rival in (current, self._thinned(current)):
                if rival.rms <= allowed and self._score(rival) <= self._score(best):
                    best = rival
            whole, *parts = dict.fromkeys(branches(current.tree))
            if not parts:
                return best
            smaller = (restricted(current.tree, whole - part) for part in parts)
            trials = (self._measured(tree, kernels.flattened([tree]), current.pieces) for tree in smaller)
            current = min(trials, key=lambda trial: trial.rms)

    def _score(self, candidate: Candidate) -> float:
        """An information criterion. Terms cost more with more inputs to choose from, and as rows run out."""
        kept = list(leaves(candidate.tree))
        terms = len(kept) + np.count_nonzero(candidate.pieces.slopes[kept] != self.limits.resting[kept])
        n = len(self.y)
        if terms >= n:
            return math.inf
        noise = math.hypot(candidate.rms, self.target / 10, np.finfo(float).tiny)
        return 2 * math.log(noise) + self.price * terms / (n - terms)

    def _measured(self, tree: Expression, program: kernels.Program, pieces: Pieces) -> Candidate:
        values, active = evaluated(self.X, program, pieces)
        values -= self.y
        return Candidate(tree, program, pieces, math.sqrt(values @ values / len(values)), active)

    def _solved(self, candidate: Candidate, price: float | None) -> Pieces:
        """Each piece fitted to the rows where it is active."""
        pieces = candidate.pieces.copy()
        for k in leaves(candidate.tree):
            if len(rows := np.flatnonzero(candidate.active == k)):
                fit = fit_piece(self.X.take(rows, axis=0), self.y[rows], self.limits.of(k), price)
                pieces.slopes[k], pieces.centres[k], pieces.heights[k], _ = fit
        return pieces

    def _refitted(self, current: Candidate) -> Candidate:
        """Gauss-Newton steps, shortened where rows that change hands would undo the gain."""
        for _ in range(_ROUNDS):
            old, new = current.pieces, self._solved(current, None)
            heights = old.at(new.centres)
            for share in (1, 1 / 2, 1 / 8):
                slopes = (new.slopes + (1 - share) * (old.slopes - new.slopes)).clip(*self.limits[1:])
                pieces = Pieces(slopes, new.centres, new.heights + (1 - share) * (heights - new.heights))
                trial = self._measured(current.tree, current.program, pieces)
                if trial.rms < current.rms:
                    break
            else:
                break
            settled = (trial.rms / current.rms) ** (2 * len(self.y)) > 1 / 2
            current = trial
            if settled:
                break
        return current

    def _thinned(self, current: Candidate) -> Candidate:
        """The same tree, each piece with only the inputs that are worth their price."""
        best = None
        for _ in range(_ROUNDS):
            current = self._measured(current.tree, current.program, self._solved(current, self.price))
            if best and self._score(current) >= self._score(best):
                break
            best = current
        return best or current
