"""Taking out of a trained network the pieces and slopes that the rows do not pay for."""

import math
from typing import NamedTuple

import numpy as np

from endopy.neural.aln import kernels
from endopy.neural.aln.descent import Controls, State, Trainer
from endopy.neural.aln.expression import Expression, branches, leaves, restricted
from endopy.neural.aln.regression import fit_piece
from endopy.neural.aln.surface import Pieces, evaluated

_ROUNDS = 4
_AMPLE_ROWS = 20  # for each slope of the whole tree


class _Candidate(NamedTuple):
    """A part of the tree. Pieces keep their numbers, so `pieces` also holds those that were dropped."""

    tree: Expression
    program: kernels.Program
    pieces: Pieces
    rms: float
    active: np.ndarray


def simplified(
    tree: Expression, trained: State, trainer: Trainer, controls: Controls, target: float, restart: bool
) -> tuple[Expression, State]:
    """The best part of a trained tree, and its weights. A target that the user set and training met is kept.

    With few rows for so many inputs, training finds no bends, but the inputs that matter still stand out.
    If `restart` allows, the whole tree is then trained again on those alone.
    """
    allowed = target if controls.target_rms is not None and trained.rms <= target else math.inf
    n, d = trainer.X.shape
    price = math.log(n) / 2 + math.log(d)
    wide = _Simplifier(trainer, price, target, allowed)
    best = wide.simplest(tree, trained.pieces)
    used = best.pieces.slopes[list(leaves(best.tree))].any(axis=0) | trainer.limits.resting.any(axis=0)
    if restart and 0 < used.sum() <= d / 2 and n < _AMPLE_ROWS * trained.spreads.size:
        narrow = trainer.on_inputs(np.flatnonzero(used))
        found = _Simplifier(narrow, price, target, allowed).simplest(
            tree, narrow.search(controls, target, None).pieces
        )
        pieces = Pieces(np.zeros_like(best.pieces.slopes), best.pieces.centres.copy(), found.pieces.heights)
        pieces.slopes[:, used], pieces.centres[:, used] = found.pieces.slopes, found.pieces.centres
        best = min(best, wide.simplest(found.tree, pieces), key=wide.score)
    spreads = trained.spreads.copy()
    for k in np.unique(best.active):
        spreads[k] = np.maximum(trainer.X[best.active == k].var(axis=0), trainer.floors[k])
    return best.tree, State(best.pieces, spreads, best.rms, trained.epochs)


class _Simplifier:
    """Drops one branch at a time, refits the rest by least squares, and keeps the best score on the way."""

    def __init__(self, trainer: Trainer, price: float, target: float, allowed: float) -> None:
        self.X, self.y, self.limits = trainer.X, trainer.y, trainer.limits
        self.price, self.target, self.allowed = price, target, allowed

    def simplest(self, tree: Expression, pieces: Pieces) -> _Candidate:
        best = current = self._measured(tree, kernels.flattened([tree]), pieces)
        while True:
            current = self._refitted(current)
            for rival in (current, self._thinned(current)):
                if rival.rms <= self.allowed and self.score(rival) <= self.score(best):
                    best = rival
            whole, *parts = dict.fromkeys(branches(current.tree))
            if not parts:
                return best
            smaller = (restricted(current.tree, whole - part) for part in parts)
            trials = (self._measured(tree, kernels.flattened([tree]), current.pieces) for tree in smaller)
            current = min(trials, key=lambda trial: trial.rms)

    def score(self, candidate: _Candidate) -> float:
        """An information criterion. Terms cost more with more inputs to choose from, and as rows run out."""
        kept = list(leaves(candidate.tree))
        terms = len(kept) + np.count_nonzero(candidate.pieces.slopes[kept] != self.limits.resting[kept])
        n = len(self.y)
        if terms >= n or candidate.rms > self.allowed:
            return math.inf
        noise = math.hypot(candidate.rms, self.target / 10, np.finfo(float).tiny)
        return 2 * math.log(noise) + self.price * terms / (n - terms)

    def _measured(self, tree: Expression, program: kernels.Program, pieces: Pieces) -> _Candidate:
        values, active = evaluated(self.X, program, pieces)
        values -= self.y
        return _Candidate(tree, program, pieces, math.sqrt(values @ values / len(values)), active)

    def _solved(self, candidate: _Candidate, price: float | None) -> Pieces:
        """Each piece fitted to the rows where it is active."""
        pieces = candidate.pieces.copy()
        for k in leaves(candidate.tree):
            if len(rows := np.flatnonzero(candidate.active == k)):
                fit = fit_piece(self.X.take(rows, axis=0), self.y[rows], self.limits.of(k), price)
                pieces.slopes[k], pieces.centres[k], pieces.heights[k], _ = fit
        return pieces

    def _refitted(self, current: _Candidate) -> _Candidate:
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

    def _thinned(self, current: _Candidate) -> _Candidate:
        """The same tree, each piece with only the inputs that are worth their price."""
        best = None
        for _ in range(_ROUNDS):
            current = self._measured(current.tree, current.program, self._solved(current, self.price))
            if best and self.score(current) >= self.score(best):
                break
            best = current
        return best or current
