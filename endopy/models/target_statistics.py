"""CatBoost's target statistics (CTRs), which it makes of any categorical column with more than a few levels.

A statistic of one column is a number for each level, so a split on it is a set of levels.
"""

from typing import Any, NamedTuple

import numpy as np

from endopy._utils.damage import expect
from endopy.models.document import entry, member, number, numbers
from endopy.models.nodes import NoTreesError

# A table's key is the hash of a label times the square of this odd number, modulo 2**64.
_UNMIXING = np.uint64(pow(0x4906BA494954CB65, -2, 2**64))
NO_KEY = 2**64 - 1
"""Marks an empty slot of a table."""


class Statistic(NamedTuple):
    """The `values` of the labels with these `hashes` in a categorical `feature`, and last that of any other."""

    feature: int
    hashes: np.ndarray
    values: np.ndarray


def read_statistic(described: Any, tables: Any) -> Statistic:
    """An entry of the document's `ctrs`, with its table in `ctr_data`."""
    elements = member(described, "elements", list)
    if len(elements) > 1:
        raise NoTreesError(
            "CatBoost's target statistics of several columns at once are not tests on a column. Fit with "
            "max_ctr_complexity=1; or pass the fitted CatBoostClassifier or CatBoostRegressor to model2de or "
            "distill, which then explain it through its predictions."
        )
    table = tables.get(member(described, "identifier", str))
    stored, stride = member(table, "hash_map", list), member(table, "hash_stride", int)
    expect(1 < stride <= len(stored) and len(stored) % stride == 0, "a target statistic lacks its counts")
    keys = numbers(stored[::stride], np.uint64)
    counts = np.column_stack([numbers(stored[k::stride], np.float64) for k in range(1, stride)])[
        keys != NO_KEY
    ]
    part, whole = _fraction(described, table, np.vstack([counts, np.zeros(stride - 1)]))
    prior, weight, shift, scale = (
        np.float32(number(described.get(key)))
        for key in ("prior_numerator", "prior_denomerator", "shift", "scale")
    )
    values = ((part.astype(np.float32) + prior) / (whole.astype(np.float32) + weight) + shift) * scale
    hashes = (keys[keys != NO_KEY] * _UNMIXING).astype(np.uint32)
    return Statistic(member(entry(elements, 0), "cat_feature_index", int), hashes, values)


def _fraction(described: Any, table: Any, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each level's part and whole. `counts` has its rows in each class of the target, or else as the kind says."""
    kind, border = member(described, "ctr_type", str), member(described, "target_border_idx", int)
    if kind in ("Counter", "FeatureFreq"):
        return counts[:, 0], np.full(len(counts), number(table.get("counter_denominator")))
    if kind in ("BinarizedTargetMeanValue", "FloatTargetMeanValue"):
        return counts[:, 0], counts[:, -1]
    expect(kind in ("Borders", "Buckets"), "a target statistic is of no known kind")
    own = entry(counts.T, border)
    return own if kind == "Buckets" else counts[:, border + 1 :].sum(axis=1), counts.sum(axis=1)
