"""Rewriting splits as sets of the levels of a user's column."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from endopy._utils.arrays import distinct_rows, positions_by_value
from endopy.data.table import Table
from endopy.models.nodes import Nodes
from endopy.models.trees import Trees


def lay_over(nodes: Nodes, table: Table, source: np.ndarray, seen: Mapping[int, np.ndarray]) -> Trees:
    """Move `nodes` onto `table`.

    Parameters
    ----------
    source
        For each of the model's columns, the column of `table` that it comes from.
    seen
        For each of the model's columns that comes from a categorical one, what the model sees for each
        level, and last for a missing value: a number, a category code, or NaN.
    """
    missing, level_set = nodes.missing, nodes.code_set  # A large forest of numeric splits is not copied.
    if seen:
        missing, level_set = missing.copy(), np.full(len(missing), -1, np.int32)
    in_place = np.array_equal(source, np.arange(len(source)))
    level_sets: list[np.ndarray] = []
    detours = []
    for column, at in splits_by_column(nodes.column, list(seen)):
        goes_left, blank = sides(nodes, at, seen[column]), np.isnan(seen[column])
        goes_left[:, blank] = (nodes.missing[at] == nodes.left[at])[:, None]
        if not blank[-1]:
            missing[at] = np.where(goes_left[:, -1], nodes.left[at], nodes.right[at])
        first, which = distinct_rows(goes_left[:, :-1])
        level_set[at] = len(level_sets) + which
        level_sets.extend(np.ascontiguousarray(goes_left[first, :-1]))
        third = at[(nodes.missing[at] != nodes.left[at]) & (nodes.missing[at] != nodes.right[at])]
        if len(third) and blank[:-1].any():
            detours.append((third, len(level_sets)))
            level_sets.append(blank[:-1])
    trees = Trees(
        table=table,
        roots=nodes.roots,
        left=nodes.left,
        right=nodes.right,
        missing=missing,
        column=nodes.column if in_place else np.append(source, -1).astype(np.int32)[nodes.column],
        threshold=np.where(level_set < 0, nodes.threshold, 0.0) if level_sets else nodes.threshold,
        level_set=level_set,
        level_sets=tuple(level_sets),
        leaf_id=nodes.leaf_id,
        leaves=nodes.leaves,
    )
    for third, blank_levels in detours:
        trees = _divert(trees, third, blank_levels)
    return trees


def splits_by_column(column: np.ndarray, wanted: list[int]) -> Iterator[tuple[int, np.ndarray]]:
    """Each of the `wanted` columns that is split on, with its nodes."""
    at = np.flatnonzero(np.isin(column, wanted)) if wanted else np.empty(0, np.intp)
    return ((found, at[which]) for found, which in positions_by_value(column[at]))


def sides(nodes: Nodes, at: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Nodes by values: which go left. The answer for NaN means nothing."""
    sets = nodes.code_set[at]
    goes_left = np.empty((len(at), len(values)), bool)
    goes_left[sets < 0] = values <= nodes.threshold[at[sets < 0], None]
    if nodes.goes_left is not None and (sets >= 0).any():
        codes = np.clip(np.nan_to_num(values, nan=-1), -1, 2**31 - 1).astype(np.int64)
        goes_left[sets >= 0] = nodes.goes_left(sets[sets >= 0].astype(np.int64), codes)
    return goes_left


def _divert(trees: Trees, at: np.ndarray, blank_levels: int) -> Trees:
    """Put a split before each node that sends the levels the model takes as missing to its third child."""
    names = ("left", "right", "missing", "column", "threshold", "level_set", "leaf_id")
    grown: dict[str, Any] = {
        name: np.append(getattr(trees, name), getattr(trees, name)[at]) for name in names
    }
    moved = np.arange(len(trees.left), len(trees.left) + len(at))
    grown["missing"][moved] = trees.right[at]
    grown["left"][at], grown["right"][at], grown["level_set"][at] = trees.missing[at], moved, blank_levels
    return replace(trees, **grown)
