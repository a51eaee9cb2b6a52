"""The loops over rows: evaluation, and one epoch of online training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from endopy._utils.jit import bare_kernel, inline
from endopy.neural.aln.expression import MIN, Expression, Gate

_BATCH = 16


class Program(NamedTuple):
    """Blocks as flat arrays. Indices are unsigned, which spares the kernels a test at each look-up.

    Block b is the gates from `blocks[b]` up to `blocks[b + 1]`, children first. Gate g has the children from
    `members[starts[g]]` up to `members[starts[g + 1]]`: gates where `nested` says so, otherwise pieces.
    """

    blocks: np.ndarray
    signs: np.ndarray
    starts: np.ndarray
    members: np.ndarray
    nested: np.ndarray


def flattened(trees: Sequence[Expression]) -> Program:
    """Lay out one block for each tree."""
    blocks, starts = [0], [0]
    signs: list[int] = []
    members: list[int] = []
    nested: list[bool] = []

    def add(gate: Gate) -> int:
        members.extend([add(child) if isinstance(child, Gate) else child for child in gate.children])
        nested.extend(isinstance(child, Gate) for child in gate.children)
        starts.append(len(members))
        signs.append(gate.sign)
        return len(signs) - 1

    for tree in trees:
        blocks.append(add(tree if isinstance(tree, Gate) else Gate(MIN, (tree,))) + 1)
    return Program(
        np.array(blocks, np.uint32),
        np.array(signs, np.float64),
        np.array(starts, np.uint32),
        np.array(members, np.uint32),
        np.array(nested, np.bool_),
    )


@inline
def _block_value(
    X: np.ndarray,
    row: int,
    block: int,
    program: Program,
    slopes: np.ndarray,
    centres: np.ndarray,
    heights: np.ndarray,
    values: np.ndarray,
    winners: np.ndarray,
) -> tuple[float, int]:
    """A block's value and active piece at one row. `values` and `winners` are scratch, one cell a gate."""
    blocks, signs, starts, members, nested = program
    best, winner = 0.0, members[0]
    for gate in range(blocks[block], blocks[block + 1]):
        sign, best = signs[gate], -np.inf
        winner = np.uint32(0)
        for member in range(starts[gate], starts[np.uint32(gate + 1)]):
            piece = members[member]
            if nested[member]:
                value, piece = values[piece], winners[piece]
            else:
                value = heights[piece]
                for j in range(X.shape[1]):
                    value += slopes[piece, j] * (X[row, j] - centres[piece, j])
            value *= sign
            winner = piece if value > best else winner
            best = value if value > best else best
        best *= sign
        values[gate], winners[gate] = best, winner
    return best, winner


@bare_kernel
def evaluate(
    X: np.ndarray,
    links: np.ndarray,
    thresholds: np.ndarray,
    program: Program,
    slopes: np.ndarray,
    centres: np.ndarray,
    heights: np.ndarray,
    values: np.ndarray,
    winners: np.ndarray,
    result: np.ndarray,
    active: np.ndarray,
) -> None:
    """Fill `result` and `active`. A row of `links` is (input, first, second), or (block, 0, 0) at a leaf."""
    for start in range(0, X.shape[0], _BATCH):
        rows = range(np.uint64(start), np.uint64(min(start + _BATCH, X.shape[0])))
        for row in rows:
            active[row] = 0
        # A batch descends level by level, so that the processor overlaps the rows and guesses no branch.
        moving = links[0, 1]
        while moving:
            moving = np.uint32(0)
            for row in rows:
                node = np.uint32(active[row])
                inner = links[node, 1] != 0
                child = links[node, 1 + (X[row, np.uint32(links[node, 0] * inner)] > thresholds[node])]
                active[row] = max(child, node)
                moving |= child
        for row in rows:
            block = links[np.uint32(active[row]), 0]
            result[row], active[row] = _block_value(
                X, row, block, program, slopes, centres, heights, values, winners
            )


@bare_kernel
def learn(
    X: np.ndarray,
    y: np.ndarray,
    gain: float,
    program: Program,
    slopes: np.ndarray,
    centres: np.ndarray,
    heights: np.ndarray,
    spreads: np.ndarray,
    floors: np.ndarray,
    wmin: np.ndarray,
    wmax: np.ndarray,
    values: np.ndarray,
    winners: np.ndarray,
) -> None:
    """Let the active piece learn from each row in turn, in place."""
    for row in range(X.shape[0]):
        value, k = _block_value(X, row, np.uint32(0), program, slopes, centres, heights, values, winners)
        step = gain * (y[row] - value)
        heights[k] += gain * (y[row] - heights[k])
        for j in range(X.shape[1]):
            offset = X[row, j] - centres[k, j]
            spread = spreads[k, j] + gain * (offset * offset - spreads[k, j])
            spreads[k, j] = spread if spread > floors[k, j] else floors[k, j]
            centres[k, j] += gain * offset
            slope = slopes[k, j] + step * (X[row, j] - centres[k, j]) / spreads[k, j]
            slope = wmin[k, j] if slope < wmin[k, j] else slope
            slopes[k, j] = wmax[k, j] if slope > wmax[k, j] else slope


def scratch(program: Program) -> tuple[np.ndarray, np.ndarray]:
    """The `values` and `winners` that the kernels work in."""
    return np.empty(len(program.signs)), np.empty(len(program.signs), np.uint32)
