"""Resamples as a matrix of how often each holds each row."""

from typing import Any

import numpy as np

from endopy._utils.errors import InputError
from endopy._utils.rounding import TIE
from endopy._utils.threads import each
from endopy.method.inputs import Inputs


def draw_partitions(inputs: Inputs, times: int, p: float, seed: int) -> np.ndarray:
    """Draw rows, or whole groups, with replacement. Each resample has a random stream of its own."""
    rows = inputs.table.n_rows
    group = np.arange(rows) if inputs.design.groups is None else inputs.design.groups
    sizes = np.bincount(group)
    draws = int(p * len(sizes) * (1 + TIE))
    if draws < 2:
        unit = "rows" if inputs.design.groups is None else "groups"
        raise InputError(
            f"p={p} of {len(sizes)} {unit} leaves {draws} in a resample. Raise p, or give more {unit}."
        )
    chances = None
    if inputs.target.case_weights is not None:
        chances = np.bincount(group, inputs.target.case_weights) / sizes
        chances /= chances.sum()

    def draw(number: int) -> np.ndarray:
        drawn = np.random.default_rng([seed, number]).choice(len(sizes), draws, p=chances)
        counts = _compact(np.bincount(drawn, minlength=len(sizes)))
        return counts if inputs.design.groups is None else counts[group]

    return np.array(each(draw, range(times), len(sizes)))


def count_rows(partitions: Any, rows: int) -> np.ndarray:
    """Check the user's own lists of row positions, and count them."""
    counted = []
    for number, partition in enumerate(
        partitions.to_numpy() if hasattr(partitions, "to_numpy") else partitions
    ):
        positions = np.asarray(partition)
        if (
            positions.ndim != 1
            or positions.dtype.kind not in "iuf"
            or not positions.size
            or (positions % 1).any()
        ):
            raise InputError(
                f"partitions must be lists of row positions; number {number} is not, or is empty."
            )
        if positions.min() < 0 or positions.max() >= rows:
            raise InputError(
                f"Partition {number} holds positions from {positions.min()} to {positions.max()}, but the rows "
                f"go from 0 to {rows - 1}. R counts from 1: subtract 1 from its partitions."
            )
        counted.append(_compact(np.bincount(positions.astype(int), minlength=rows)))
    if not counted:
        raise InputError("partitions is empty. Give one list of row positions for each resample.")
    return np.array(counted)


def _compact(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(counts.max()))
