"""What makes two sets of resamples parts of one analysis."""

import hashlib
import json
from typing import Any

import numpy as np

from endopy.result.content import Resamples


def fingerprint(runs: Resamples) -> dict[str, Any]:
    """The settings, and digests of the data, the target, the model's rules and the partitions."""
    prepared = runs.prepared
    table, target = prepared.ruleset.table, prepared.target
    cells = (
        [table.cells.T]
        if isinstance(table.cells, np.ndarray)
        else [table.cells.data, table.cells.indices, table.cells.indptr]
    )
    # As in a saved file, so that a piece is the same before and after loading.
    labels = json.dumps([table.names, sorted(table.levels.items())], default=str)
    settings = {
        name: value
        for name, value in runs.options.settings().items()
        if name not in ("model", "light", "aggregate_taxa")
    }
    if not runs.options.tested:
        del settings["fdr"]
    # Weights that differ within a subject do not show in the partitions. Format 1 took no note of them.
    if (
        prepared.design.groups is not None
        and target.case_weights is not None
        and not prepared.choices.endor_method
    ):
        settings["weights"] = digest(target.case_weights)
    return settings | {
        "class_pos": str(target.class_pos),
        "dummy_var": [factor.name for factor in prepared.ruleset.groups.values()],
        "data": digest(*cells, np.frombuffer(labels.encode(), np.uint8)),
        "target": digest(target.values, *(own for own in (target.exposure, target.times) if own is not None)),
        "model": digest(*prepared.branches.tests, *prepared.branches.rules),
        "rules": digest(*prepared.ruleset.tests, *prepared.ruleset.rules),
        "partitions": digest(runs.copies),
    }


def differences(first: dict[str, Any], second: dict[str, Any]) -> str:
    """What differs between two fingerprints, or "" if nothing does."""
    names = [name for name in first | second if first.get(name, False) != second.get(name, False)]
    # The prepared rules follow from the rest, and the partitions from these settings.
    if len(names) > 1:
        follows = {"rules", "partitions"} if {"seed", "times", "p", "weighted"} & set(names) else {"rules"}
        names = [name for name in names if name not in follows]
    told = {
        "data": "data",
        "target": "target",
        "model": "model",
        "rules": "prepared rules",
        "weights": "sample_weight",
    }
    told["partitions"] = "partitions (the rows drawn, which sample_weight and groups affect)"
    return ", ".join(
        told.get(name) or f"{name} ({first.get(name)!r}, now {second.get(name)!r})" for name in names
    )


def digest(*arrays: np.ndarray) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).ravel().data)
    return digest.hexdigest()
