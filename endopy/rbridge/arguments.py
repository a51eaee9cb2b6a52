"""The arguments of a call from R, under endopy's names and in its types."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from endopy.data.columns import find_label
from endopy.method.keywords import R_NAMES
from endopy.models import Forest
from endopy.models.r import from_value
from endopy.rformat.names import syntactic_name
from endopy.rformat.value import RValue

# R has no scalars. These stay vectors when they hold one value.
_VECTORS = {"target", "alphas", "features", "knames", "conditions", "dummy_var", "x"}


def python_arguments(arguments: RValue) -> dict[str, Any]:
    """Convert R's named list. An argument that is NULL is left out."""
    given = {
        R_NAMES.get(name, name): value
        for name, value in zip(arguments.strings("names"), arguments.value, strict=True)
        if value is not None
    }
    model = given.pop("model", None)
    options = {name: _value(name, value) for name, value in given.items()}
    forest = None if model is None else replace(from_value(model), alias=syntactic_name)
    if forest is not None:
        options["model"] = forest
        if isinstance(options["ntree"], float | int):
            options["ntree"] = min(options["ntree"], forest.n_trees)
    if "partitions" in options:
        options["partitions"] = [rows - 1 for rows in options["partitions"]]
    if "class_pos" in options and "target" in options:
        label = _class_pos(options.pop("class_pos"), options["target"], forest, options["compat"])
        options |= {} if label is None else {"class_pos": label}
    return options


def _value(name: str, value: RValue) -> Any:
    plain = value.to_python()
    if isinstance(plain, np.ndarray | pd.Categorical) and plain.shape == (1,) and name not in _VECTORS:
        return plain.tolist()[0]
    return plain


def _class_pos(label: Any, target: Any, forest: Forest | None, compat: bool) -> Any:
    """`label` as a value of `target`, since R compares across types. In a regression endoR ignores it."""
    if isinstance(target, np.ndarray) and target.dtype.kind in "iuf":
        task = None if forest is None else forest.task
        if compat or task == "regression" or (task is None and len(np.unique(target)) > 2):
            return None
    known = pd.unique(np.asarray(target, object)).tolist()
    return known[place] if (place := find_label(label, known)) >= 0 else label
