"""The arguments of a call from R, under endopy's names and in its types."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy.api.stepwise.rewrite import compatible_names
from endopy.data.columns import find_label
from endopy.method.keywords import R_NAMES
from endopy.models import Forest
from endopy.models.r import from_value
from endopy.rformat.names import syntactic_name
from endopy.rformat.value import RValue
from endopy.rformat.write import dumps, loads

# R has no scalars. These stay vectors when they hold one value.
_VECTORS = {"target", "alphas", "features", "knames", "conditions", "dummy_var", "x", "plain", "labels"}


def python_arguments(arguments: RValue, predict: Callable[[Any], Any] | None = None) -> dict[str, Any]:
    """Convert R's named list. An argument that is NULL is left out, but for `fdr`, where it means None.

    `predict` is the model, if that is a function in R. It takes and gives serialized values.
    """
    given = {
        R_NAMES.get(name, name): value
        for name, value in zip(arguments.strings("names"), arguments.value, strict=True)
        if value is not None or name == "fdr"
    }
    model, selection = given.pop("model", None), given.pop("selection", None)
    options = {name: value and _value(name, value) for name, value in given.items()}
    forest = None
    if model is not None:
        forest = from_value(model)
        options["model"] = forest = replace(forest, alias=_alias(forest.columns or ()))
        if isinstance(options.get("ntree"), float | int):
            options["ntree"] = min(options["ntree"], forest.n_trees)
    elif predict is not None:
        options["model"] = _predictor(predict)
    if selection is not None:
        options["selection"] = python_arguments(selection)
    if "partitions" in options:
        options["partitions"] = [rows - 1 for rows in options["partitions"]]
    if "class_pos" in options and "target" in options:
        label = _class_pos(options.pop("class_pos"), options["target"], forest, options.get("compat", False))
        options |= {} if label is None else {"class_pos": label}
    _align(options)
    return options


def _value(name: str, value: RValue) -> Any:
    plain = value.to_python()
    if "Surv" in value.strings("class"):
        if value.strings("type") != ["right"]:
            raise InputError("Only right-censored times can be explained, as in Surv(time, event).")
        return pd.DataFrame(plain, columns=["time", "event"])
    if isinstance(plain, np.ndarray | pd.Categorical) and plain.shape == (1,) and name not in _VECTORS:
        return plain.tolist()[0]
    return bytes(plain) if value.kind == "raw" else plain


def _alias(columns: Sequence[str]) -> Callable[[str], str]:
    """From a name in the data to the model's, after `make.names` on one side or `compatibleNames` on either."""

    def spellings(name: str) -> list[Any]:
        return [compatible_names(name), compatible_names(syntactic_name(name))]

    known, pairs = set(columns), [(own, column) for column in columns for own in set(spellings(column))]
    counts = Counter(own for own, _ in pairs)
    alike = {own: column for own, column in pairs if counts[own] == 1}

    def alias(name: str) -> str:
        if (syntactic := syntactic_name(name)) in known:
            return syntactic
        return next((alike[own] for own in spellings(name) if own in alike), syntactic)

    return alias


def _predictor(predict: Callable[[Any], Any]) -> Callable[[pd.DataFrame], Any]:
    def function(rows: pd.DataFrame) -> Any:
        answer = loads(predict(bytearray(dumps(rows)))).to_python()
        if "error" in answer:
            raise InputError(f"The model failed on {len(rows):,} rows: {answer['error'][0]}")
        return answer["value"]

    function.__name__ = "The function"
    return function


def _class_pos(label: Any, target: Any, forest: Forest | None, compat: bool) -> Any:
    """`label` as a value of `target`, since R compares across types. In a regression endoR ignores it."""
    if isinstance(target, np.ndarray) and target.dtype.kind in "iuf":
        task = None if forest is None else forest.task
        if compat or task == "regression" or (task is None and len(np.unique(target)) > 2):
            return None
    known = pd.unique(np.asarray(target, object).ravel()).tolist()
    return known[place] if (place := find_label(label, known)) >= 0 else label


def _align(options: dict[str, Any]) -> None:
    """Name the target. Frames go by position, as in R, unless both they and the data have row names."""
    name, data = options.pop("target_name", None), options.get("data")
    target = options.get("target")
    if data is None:
        return
    if name and getattr(target, "shape", None) == (len(data),):
        options["target"] = pd.Series(target, data.index, name=name)
    for argument in ("target", "adjust"):
        if isinstance(frame := options.get(argument), pd.DataFrame) and len(frame) == len(data):
            unnamed = any(isinstance(own.index, pd.RangeIndex) for own in (data, frame))
            options[argument] = frame.set_axis(data.index) if unnamed else frame
