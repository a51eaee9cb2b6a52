"""A trained network: its variables, its pieces, and what follows from them."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from endopy._utils.errors import InputError
from endopy.neural.aln import kernels
from endopy.neural.aln.expression import Expression, rebuilt, reduced


def numbered_names(count: int) -> tuple[str, ...]:
    """What variables are called when the user gave no names."""
    return tuple(f"x{j}" for j in range(count))


def unused(name: str, taken: frozenset[str]) -> str:
    """`name`, with as many underscores after it as keep it out of `taken`."""
    while name in taken:
        name += "_"
    return name


@dataclass(frozen=True, eq=False)
class Variables:
    """All N variables, of which number `output` is computed from the others.

    `named` says whether the inputs' names came from the user. `indicators` gives, for each variable that is 1
    where a categorical column has one label, that column and that label.
    """

    names: tuple[str, ...]
    low: np.ndarray
    high: np.ndarray
    output: int
    named: bool = True
    indicators: Mapping[str, tuple[str, str]] = field(default_factory=dict)

    @cached_property
    def inputs(self) -> np.ndarray:
        return np.delete(np.arange(len(self.names)), self.output)

    @cached_property
    def input_names(self) -> tuple[str, ...]:
        return tuple(self.names[j] for j in self.inputs)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The user's columns that the inputs are made from."""
        return tuple(dict.fromkeys(self.indicators.get(name, (name,))[0] for name in self.input_names))

    @property
    def box(self) -> np.ndarray:
        """The inputs' lower ends over their upper ends."""
        return np.array([self.low[self.inputs], self.high[self.inputs]])

    def is_numbered(self, variable: int) -> bool:
        return self.names[variable].rstrip("_") == f"x{variable}"

    def label(self, variable: int) -> str:
        """A variable for a message. Definitions count from 1, and numbered names from 0."""
        name = self.names[variable]
        return f"variable {variable + 1} ({name})" if self.is_numbered(variable) else repr(name)


class Pieces(NamedTuple):
    """Piece k is `heights[k] + slopes[k] @ (x - centres[k])`, where x holds the inputs in their order."""

    slopes: np.ndarray
    centres: np.ndarray
    heights: np.ndarray

    def copy(self) -> "Pieces":
        return Pieces(*(part.copy() for part in self))

    def of(self, kept: list[int]) -> "Pieces":
        return Pieces(*(part[kept] for part in self))

    def at(self, points: np.ndarray) -> np.ndarray:
        """Each piece's value at one point, or at a point of its own."""
        return self.heights + (self.slopes * (points - self.centres)).sum(axis=1)

    def forms(self, output: int) -> tuple[np.ndarray, np.ndarray]:
        """The weights and centroids over all N variables. The output's weight is -1."""
        return np.insert(self.slopes, output, -1.0, 1), np.insert(self.centres, output, self.heights, 1)

    def finite(self) -> bool:
        return all(np.isfinite(part).all() for part in self)

    def formula(self, piece: int, names: tuple[str, ...]) -> str:
        """One piece to six digits, such as `1.5 + 2 * dose`."""
        slopes = self.slopes[piece]
        terms = (f" {'-+'[int(w > 0)]} {abs(w):.6g} * {x}" for w, x in zip(slopes, names, strict=True) if w)
        return f"{self.heights[piece] - slopes @ self.centres[piece]:.6g}{''.join(terms)}"


class Nodes(NamedTuple):
    """A decision tree. A row of `links` is (input, first, second), or (block, 0, 0) at a leaf."""

    links: np.ndarray
    thresholds: np.ndarray


class Layout(NamedTuple):
    """The parts of a DTREE: its leaves name blocks, and its blocks name pieces."""

    variables: Variables
    pieces: Pieces
    blocks: list[Expression]
    nodes: Nodes


ONE_BLOCK = Nodes(np.zeros((1, 3), np.uint32), np.zeros(1))


def evaluated(
    X: np.ndarray, program: kernels.Program, pieces: Pieces, nodes: Nodes = ONE_BLOCK
) -> tuple[np.ndarray, np.ndarray]:
    """The value and the active piece at each row."""
    result, active = np.empty(len(X)), np.empty(len(X), np.intp)
    X = np.require(X, np.float64, ["C", "W"])
    kernels.evaluate(X, *nodes, program, *pieces, *kernels.scratch(program), result, active)
    return result, active


def bounds(tree: Expression, pieces: Pieces, box: np.ndarray) -> tuple[float, float]:
    """Two numbers between which the function stays on the box."""
    least, most = (pieces.at(np.where(pieces.slopes > 0, *ends)) for ends in (box, box[::-1]))
    return reduced(tree, least), reduced(tree, most)


@dataclass(frozen=True, eq=False)
class Network:
    """A tree over pieces. `epsilons` has one entry a variable."""

    variables: Variables
    epsilons: np.ndarray
    tree: Expression
    pieces: Pieces

    @cached_property
    def program(self) -> kernels.Program:
        return kernels.flattened([self.tree])

    def evaluate(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return evaluated(X, self.program, self.pieces)

    def monotonicity(self, position: int) -> str:
        """How the function moves along the input at `position`."""
        slopes = self.pieces.slopes[:, position]
        rises, falls = (slopes > 0).any(), (slopes < 0).any()
        if rises == falls:
            return "free" if rises else "constant"
        return ("" if slopes.all() else "weakly ") + ("increasing" if rises else "decreasing")

    def solved_for(self, variable: int) -> "Network":
        """The same surface with `variable` as its output."""
        old = self.variables
        if variable == old.output:
            return self
        weights, centroids = self.pieces.forms(old.output)
        pivots = self._strict_slopes(variable)
        with np.errstate(over="ignore"):
            slopes = np.delete(weights, variable, axis=1) / -pivots[:, None]
        pieces = Pieces(slopes, np.delete(centroids, variable, axis=1), centroids[:, variable]).copy()
        if not pieces.finite():
            raise InputError(f"Cannot invert on {old.label(variable)}: a slope is too close to 0.")
        tree = rebuilt(self.tree, sign=-1 if pivots[0] > 0 else 1)
        return Network(replace(old, output=variable), self.epsilons, tree, pieces)

    def _strict_slopes(self, variable: int) -> np.ndarray:
        """The slopes along an input, with flat pieces tilted the way of the others."""
        old, label = self.variables, self.variables.label(variable)
        position = variable - (variable > old.output)
        shape, slopes = self.monotonicity(position), self.pieces.slopes[:, position]
        if shape in ("free", "constant"):
            raise InputError(
                f"Cannot invert on {label}: the function is {shape} in it, not monotonic. Set wmin above 0 "
                "or wmax below 0 for it (slope_bounds in Python) and train again."
            )
        tilt = np.sign(slopes.sum()) * self.epsilons[old.output] / (old.high[variable] - old.low[variable])
        if not slopes.all():
            warnings.warn(
                f"The function is only {shape} in {label}; its flat pieces were tilted to a slope of "
                f"{tilt:.3g} to invert it.",
                stacklevel=4,
            )
        return np.where(slopes == 0, tilt, slopes)
