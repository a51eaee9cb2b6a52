"""Moving trees from a pipeline's output back to its raw table, checked on every row."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from endopy.data.recode import as_levels, snap_to_sentinel, with_fill, without_empty_levels
from endopy.data.table import Table
from endopy.models.derivation import Derivation, NotInvertibleError, invert
from endopy.models.levels import lay_over, splits_by_column
from endopy.models.nodes import Nodes, in_table, padded, without_rounding_error
from endopy.models.trees import Trees


def pull_back(trees: Trees, derivations: list[Derivation], raw: Table) -> Trees:
    """Restate `trees`, whose columns are `derivations`, on the table `raw` that their rows came from.

    Raises
    ------
    NotInvertibleError
        If some row would take another way than it does in `trees`.
    """
    made = trees.table
    labelled = {
        derivation.raw
        for j, derivation in enumerate(derivations)
        if derivation.encoded or (j in made.levels and not derivation.steps)
    }
    raw = without_empty_levels(as_levels(raw, sorted(labelled)))
    splits = dict(splits_by_column(trees.column, list(range(len(derivations)))))
    seen = {
        j: _by_level(raw, derivations[j].raw, made, j) for j in splits if derivations[j].raw in raw.levels
    }
    numeric = {j: at for j, at in splits.items() if j not in seen}
    *first, last = _conventions(raw, made, any(derivations[j].steps for j in numeric))
    for table in (*first, last):
        try:
            threshold, missing = _raw_tests(trees, derivations, table, numeric)
            break
        except NotInvertibleError:
            if table is last:
                raise
    table = with_fill(table, _imputed([derivations[j] for j in splits], table))
    goes_left = partial(in_table, padded(trees.level_sets))
    children = trees.left, trees.right, missing
    nodes = Nodes(trees.roots, *children, trees.column, threshold, trees.leaf_id, trees.level_set, goes_left)
    source = np.array([derivation.raw for derivation in derivations])
    return replace(lay_over(nodes, table, source, seen), notes=trees.notes, leaves=trees.leaves)


def _imputed(derivations: list[Derivation], raw: Table) -> dict[int, Any]:
    """What a missing value stands for in each raw column that is imputed."""
    found: dict[int, Any] = {}
    for derivation in derivations:
        if derivation.imputation is None:
            continue
        (value, after, marker), column = derivation.imputation, derivation.raw
        if not pd.isna(marker):
            # Rows that hold the marker are checked like all others; without one, new rows would go astray.
            if column not in raw.levels and not (raw.values([column]) == marker).any():
                raise NotInvertibleError(f"the imputing of {marker!r} in {raw.names[column]!r}")
            continue
        for step, place in reversed(derivation.steps[:after]):
            value = without_rounding_error(
                invert(step, np.array([place]), np.array([float(value)]), np.float64)
            )[0]
        if found.setdefault(column, value) != value:
            raise NotInvertibleError(f"two ways of imputing {raw.names[column]!r}")
    return found


def _conventions(raw: Table, made: Table, rescaled: bool) -> list[Table]:
    """`raw` under each reading of missing values that may fit, the likelier first."""
    if made.stand_in is None:
        return [raw]
    alike = replace(raw, sentinel=made.sentinel, sentinel_range=made.sentinel_range)
    if made.absent_is_missing:
        dense = isinstance(raw.cells, np.ndarray)
        alike = replace(alike, sentinel=made.stand_in) if dense else replace(alike, absent_is_missing=True)
    alike = snap_to_sentinel(alike)
    return [raw, alike] if rescaled else [alike, raw]


def _by_level(raw: Table, column: int, made: Table, j: int) -> np.ndarray:
    """What the model sees in column `j` for each level of a raw column, and last for a missing value."""
    codes = np.nan_to_num(raw.values([column])[0], nan=-1).astype(np.intp)
    values = made.routed([j])[0]
    seen = np.full(len(raw.levels[column]) + 1, np.nan)
    seen[codes] = values
    if not np.array_equal(seen[codes], values, equal_nan=True):
        raise NotInvertibleError(f"what it does to {raw.names[column]!r}")
    return seen


def _raw_tests(
    trees: Trees, derivations: list[Derivation], raw: Table, splits: dict[int, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The raw thresholds and missing children of the nodes on numeric columns."""
    threshold, missing = trees.threshold.copy(), trees.missing.copy()
    chains = defaultdict(list)
    for j in splits:
        chains[tuple(id(step) for step, _ in derivations[j].steps)].append(j)
    for columns in chains.values():
        for dtype in (np.float64, np.float32):  # Steps keep float32 input in float32.
            at = np.concatenate([splits[j] for j in columns])
            threshold[at] = trees.threshold[at]
            for depth, (step, _) in reversed(list(enumerate(derivations[columns[0]].steps))):
                places = np.repeat(
                    [derivations[j].steps[depth][1] for j in columns], [len(splits[j]) for j in columns]
                )
                threshold[at] = invert(step, places, threshold[at], dtype)
            columns = _disagreeing(
                trees, derivations, raw, {j: splits[j] for j in columns}, threshold, missing
            )
            if not columns:
                break
        else:
            raise NotInvertibleError(f"what it does to {raw.names[derivations[columns[0]].raw]!r}")
    return threshold, missing


def _disagreeing(
    trees: Trees,
    derivations: list[Derivation],
    raw: Table,
    splits: dict[int, np.ndarray],
    threshold: np.ndarray,
    missing: np.ndarray,
) -> list[int]:
    """The columns on which a row goes astray. Sets `missing` to where each column's missing values went."""
    astray = []
    for block in raw.blocks(list(splits)):
        columns = block.tolist()
        before, after = raw.routed([derivations[j].raw for j in columns]), trees.table.routed(block)
        for j, x, z in zip(columns, before, after, strict=True):
            at = splits[j]
            order = np.argsort(x)
            present = len(x) - np.count_nonzero(np.isnan(x))
            x, z, filled = x[order[:present]], z[order[:present]], z[order[present:]]
            filled = np.unique(filled) if len(filled) else filled
            passing = np.searchsorted(x, threshold[at], "right")
            # The rows that pass in raw units come first: their highest must pass, the lowest other fail.
            highest = np.append(-np.inf, np.maximum.accumulate(z))[passing]
            lowest = np.minimum.accumulate(z[::-1])[::-1][np.minimum(passing, present - 1)] if present else 0
            agree = (highest <= trees.threshold[at]) & ((passing == present) | (lowest > trees.threshold[at]))
            if len(filled) > 1 or not agree.all() or j in trees.table.levels:
                astray.append(j)
            elif len(filled) and not np.isnan(filled[0]):
                missing[at] = np.where(filled[0] <= trees.threshold[at], trees.left[at], trees.right[at])
    return astray
