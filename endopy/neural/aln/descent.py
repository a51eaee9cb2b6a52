"""Online training: starting the pieces, running the epochs, and restarting."""

import copy
import math
import warnings
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from endopy._utils.checks import check_range
from endopy._utils.errors import InputError
from endopy.neural.aln import kernels
from endopy.neural.aln.definition import Definition
from endopy.neural.aln.regression import Limits, fit_piece
from endopy.neural.aln.surface import Pieces, Variables, evaluated

LARGEST = 1e100
_IDLE_CHECK = 10
# Training has settled if so many last epochs, two rounds of restarting idle pieces, took less than this share
# off the error. The share was tuned: it is about the standard error of an RMS over 1,000 rows.
_LAST_EPOCHS, _TOLERANCE = 2 * _IDLE_CHECK, 0.02


@dataclass(frozen=True)
class Controls:
    """How long and how fast to train. No `target_rms` means half of the output's epsilon."""

    max_epochs: int
    target_rms: float | None
    learning_rate: float
    n_init: int = 3
    simplify: bool = False

    def __post_init__(self) -> None:
        check_range("max_epochs", self.max_epochs, 1)
        check_range("n_init", self.n_init, 1)
        target, rate = self.target_rms, self.learning_rate
        if target is not None and not (isinstance(target, Real) and target >= 0):
            raise InputError(f"The target RMS error must be a number of at least 0, not {target!r}.")
        if not (isinstance(rate, Real) and 0 < rate <= 1):
            raise InputError(f"The learning rate must be above 0 and at most 1, not {rate!r}.")


class State(NamedTuple):
    """Weights, and the spread of each piece's rows along each input."""

    pieces: Pieces
    spreads: np.ndarray
    rms: float = math.inf
    epochs: int = 0
    settled: bool = False


class Trainer:
    """The rows and each piece's limits, as the kernels take them."""

    def __init__(
        self,
        definition: Definition,
        variables: Variables,
        epsilons: np.ndarray,
        X: np.ndarray,
        y: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.X = np.require(X, np.float64, ["C", "W"])
        self.y = np.require(y, np.float64, ["C", "W"])
        self.rng = rng
        self.program = kernels.flattened([definition.tree])
        self.spans = np.diff(variables.box, axis=0)[0]
        scopes = {id(scope): scope for scope in definition.scopes}
        tables = {key: definition.settings(scope) for key, scope in scopes.items()}
        own = np.stack([tables[id(scope)][2:].take(variables.inputs, 1) for scope in definition.scopes], 1)
        own[0] = np.where(np.isnan(own[0]), epsilons[variables.inputs], own[0]).clip(1 / LARGEST, LARGEST)
        self.limits, self.floors = Limits(*own), own[0] ** 2
        self.homes: list[np.ndarray] = []
        found: dict[bytes, np.ndarray] = {}
        for scope, owner in zip(definition.scopes, definition.owners, strict=True):
            ranges = tables[id(scope)][:2]
            if ranges.tobytes() not in found:
                found[ranges.tobytes()] = self._rows_inside(ranges, variables, owner)
            self.homes.append(found[ranges.tobytes()])

    def _rows_inside(self, ranges: np.ndarray, variables: Variables, owner: str) -> np.ndarray:
        (low, high), (bottom, top) = ranges[:, variables.inputs], ranges[:, variables.output]
        inside = ((low <= self.X) & (high >= self.X)).all(axis=1) & (bottom <= self.y) & (self.y <= top)
        if inside.any():
            return np.flatnonzero(inside)
        message = f"No row lies inside the ranges of {owner or 'the ALN'}, so its pieces start at any row."
        warnings.warn(message, stacklevel=5)
        return np.arange(len(self.y))

    def on_inputs(self, inputs: np.ndarray) -> "Trainer":
        """The same problem with some of the inputs only."""
        narrow = copy.copy(self)
        narrow.X, narrow.floors = self.X.take(inputs, axis=1), self.floors.take(inputs, axis=1)
        narrow.limits = Limits(*(part.take(inputs, axis=1) for part in self.limits))
        narrow.spans = self.spans[inputs]
        return narrow

    def search(self, controls: Controls, target: float, previous: State | None) -> State:
        """The best weights of all starts."""
        results = []
        with np.errstate(over="ignore", invalid="ignore"):
            for _ in range(1 if previous else controls.n_init):
                state = previous or self._fresh()
                results.append(self._run(state, controls, target))
                if results[-1].rms <= target:
                    break
        best = min(results, key=lambda state: state.rms)
        if not math.isfinite(best.rms):
            raise InputError("The errors are too large to compute. Rescale the data or the slope bounds.")
        return best

    def _fresh(self) -> State:
        shape = self.floors.shape
        state = State(Pieces(np.empty(shape), np.empty(shape), np.empty(shape[0])), np.empty(shape))
        for piece, home in enumerate(self.homes):
            self._start(state, piece, home[self.rng.integers(len(home))])
        return state

    def _start(self, state: State, piece: int, row: int) -> None:
        """Fit a piece to the rows around `row`."""
        home = self.homes[piece]
        count = min(len(home), max(self.X.shape[1] + 1, len(home) // (2 * len(self.homes))))
        offsets = self.X.take(home, axis=0)
        offsets -= self.X[row]
        offsets /= self.spans
        near = home[np.argpartition(np.einsum("ij,ij->i", offsets, offsets), count - 1)[:count]]
        slopes, centres, heights = state.pieces
        fit = fit_piece(self.X[near], self.y[near], self.limits.of(piece))
        slopes[piece], centres[piece], heights[piece], variances = fit
        state.spreads[piece] = np.maximum(variances, self.floors[piece])

    def _errors(self, pieces: Pieces) -> tuple[float, np.ndarray, np.ndarray]:
        """The RMS error, and each row's squared error and active piece."""
        values, active = evaluated(self.X, self.program, pieces)
        squares = (self.y - values) ** 2
        rms = math.sqrt(squares.sum() / len(squares))
        return (rms if math.isfinite(rms) and pieces.finite() else math.inf), squares, active

    def _run(self, start: State, controls: Controls, target: float) -> State:
        """The best weights of one start."""
        best = start._replace(rms=self._errors(start.pieces)[0])
        pieces, spreads, *_ = state = State(start.pieces.copy(), start.spreads.copy())
        gain = float(controls.learning_rate) / (2 * self.X.shape[1] + 1)
        limits = self.floors, self.limits.wmin, self.limits.wmax, *kernels.scratch(self.program)
        errors = []
        for epoch in range(1, controls.max_epochs + 1):
            order = self.rng.permutation(len(self.y))
            X, y = self.X.take(order, axis=0), self.y.take(order)
            kernels.learn(X, y, gain, self.program, *pieces, spreads, *limits)
            rms, squares, active = self._errors(pieces)
            if rms < best.rms:
                best = State(pieces.copy(), spreads.copy(), rms)
            errors.append(best.rms)
            if best.rms <= target or rms == math.inf:
                break
            if epoch % _IDLE_CHECK == 0:
                self._revive(state, squares, active)
        settled = epoch > _LAST_EPOCHS and best.rms >= (1 - _TOLERANCE) * errors[-1 - _LAST_EPOCHS]
        return best._replace(epochs=epoch, settled=settled)

    def _revive(self, state: State, squares: np.ndarray, active: np.ndarray) -> None:
        """Start one idle piece afresh, where the errors are large."""
        idle = np.flatnonzero(np.bincount(active, minlength=len(self.homes)) <= self.X.shape[1])
        if len(idle):
            piece = self.rng.choice(idle)
            weights = squares[self.homes[piece]]
            chances = weights / weights.sum() if weights.any() else None
            self._start(state, piece, self.rng.choice(self.homes[piece], p=chances))
