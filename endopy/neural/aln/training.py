"""Fitting the pieces of a definition to rows."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from endopy._utils.errors import InputError
from endopy.neural.aln.definition import Definition
from endopy.neural.aln.descent import LARGEST, Controls, State, Trainer
from endopy.neural.aln.simplification import simplified
from endopy.neural.aln.surface import Network, Variables, bounds


class Names(NamedTuple):
    """What all N variables are called, whether the user gave the inputs' names, and which stand for labels."""

    of_variables: tuple[str, ...]
    given: bool
    indicators: Mapping[str, tuple[str, str]] = MappingProxyType({})


class Trained(NamedTuple):
    """A network with what it takes to train it further. `spreads` and `rows` have one entry a piece."""

    definition: Definition
    network: Network
    spreads: np.ndarray
    rows: np.ndarray
    rms: float
    epochs: int

    @property
    def names(self) -> Names:
        variables = self.network.variables
        return Names(variables.names, variables.named, variables.indicators)


def train(
    definition: Definition,
    names: Names,
    X: np.ndarray,
    y: np.ndarray,
    controls: Controls,
    rng: np.random.Generator,
    previous: Trained | None = None,
) -> tuple[Trained, float, bool]:
    """Train from fresh starts, or on from `previous`.

    Returns the result, the target that it aimed at, and whether the error had stopped falling at the last epoch.
    """
    seen = _seen(definition, names, X, y, previous)
    declared = definition.settings(definition.scope)
    hundredths = seen.high / 100 - seen.low / 100
    epsilons = np.where(np.isnan(declared[2]), np.where(hundredths > 0, hundredths, 1.0), declared[2])
    epsilons = previous.network.epsilons if previous else epsilons
    variables = _ranges(seen, declared, epsilons)
    _check_scales(seen, variables, epsilons)
    _warn_outside(seen, declared, X, y)
    target = epsilons[definition.output] / 2 if controls.target_rms is None else controls.target_rms
    trainer = Trainer(definition, variables, epsilons, X, y, rng)
    best = trainer.search(
        controls, target, State(previous.network.pieces, previous.spreads) if previous else None
    )
    settled = best.settled
    if controls.simplify:
        tree, state = simplified(definition.tree, best, trainer, controls, target, restart=not previous)
        definition, kept = definition.reduced_to(tree)
        best = state._replace(pieces=state.pieces.of(kept), spreads=state.spreads[kept])

    low, high = variables.low.copy(), variables.high.copy()
    low[seen.output], high[seen.output] = bounds(definition.tree, best.pieces, variables.box)
    variables = _ranges(replace(seen, low=low, high=high), declared, epsilons)
    network = Network(variables, epsilons, definition.tree, best.pieces)
    rows = np.bincount(network.evaluate(trainer.X)[1], minlength=len(definition.scopes))
    return Trained(definition, network, best.spreads, rows, best.rms, best.epochs), float(target), settled


def _seen(
    definition: Definition, names: Names, X: np.ndarray, y: np.ndarray, previous: Trained | None
) -> Variables:
    """The ranges of the training rows, earlier ones included."""
    low = np.insert(X.min(axis=0), definition.output, y.min())
    high = np.insert(X.max(axis=0), definition.output, y.max())
    if previous:
        old = previous.network.variables
        low[old.inputs] = np.minimum(low[old.inputs], old.box[0])
        high[old.inputs] = np.maximum(high[old.inputs], old.box[1])
    return Variables(names.of_variables, low, high, definition.output, names.given, dict(names.indicators))


def _check_scales(seen: Variables, variables: Variables, epsilons: np.ndarray) -> None:
    """Squares of values and of epsilons must neither overflow nor vanish."""
    sizes = np.abs([seen.low, seen.high, variables.low, variables.high]).max(axis=0)
    for j in np.flatnonzero(sizes > LARGEST).tolist():
        raise InputError(f"The values or the range of {seen.label(j)} exceed {LARGEST:g}. Rescale them.")
    for j in np.flatnonzero((epsilons < 1 / LARGEST) | (epsilons > LARGEST)).tolist():
        raise InputError(f"The epsilon of {variables.label(j)}, {epsilons[j]:g}, is too extreme. Rescale it.")


def _warn_outside(variables: Variables, declared: np.ndarray, X: np.ndarray, y: np.ndarray) -> None:
    for j in np.flatnonzero((variables.low < declared[0]) | (variables.high > declared[1])).tolist():
        values = y if j == variables.output else X[:, j - (j > variables.output)]
        if count := np.count_nonzero((values < declared[0, j]) | (values > declared[1, j])):
            warnings.warn(
                f"{count} of {len(y)} rows lie outside the declared range of {variables.label(j)}. "
                "They are used all the same.",
                stacklevel=4,
            )


def _ranges(seen: Variables, declared: np.ndarray, epsilons: np.ndarray) -> Variables:
    """Declared ends where there are any. An open end of an empty range moves out by an epsilon."""
    has_low, has_high = np.isfinite(declared[:2])
    low, high = np.where(has_low, declared[0], seen.low), np.where(has_high, declared[1], seen.high)
    empty = low >= high
    margin = np.maximum(epsilons, np.spacing(np.maximum(abs(low), abs(high))))
    low, high = (
        np.where(empty & ~has_low, high - margin, low),
        np.where(empty & ~has_high, low + margin, high),
    )
    return replace(seen, low=low, high=high)
