"""Which task a target sets, and which class is explained."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.data.table import Table
from endopy.data.target import Target, as_numbers, per_row
from endopy.method.compat import Choices


def read_target(
    target: Any,
    table: Table,
    class_pos: Hashable | None,
    task: str | None,
    model_classes: Sequence[Hashable] | None,
    choices: Choices,
) -> Target:
    """Check and encode `target`. `task` and `model_classes` are the model's, where it says."""
    values = per_row(target, table, "target")
    name = "target" if values.name is None else str(values.name)
    if task == "survival":
        raise InputError("This is a model of survival, whose target endopy cannot test.")
    if task is None or choices.task_from_target:
        numeric = pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)
        task = "regression" if numeric and class_pos is None else "classification"
    if task == "regression":
        if class_pos is not None:
            raise InputError(
                f"class_pos={class_pos!r} was given, but the model is a regression. Leave it out."
            )
        y = as_numbers(values)
        if y.min() == y.max():
            raise InputError(f"target has the single value {y[0]:g}, so there is nothing to explain.")
        if not 1e-140 < y.max() / 2 - y.min() / 2 < 1e140:
            raise InputError(
                f"target runs from {y.min():g} to {y.max():g}, too extreme to square. Rescale it."
            )
        return Target(name, y)

    codes, labels = pd.factorize(values, sort=True)
    classes = tuple(labels.tolist())
    if not choices.most_frequent_class and isinstance(values.dtype, pd.CategoricalDtype):
        codes, labels = pd.factorize(values.astype(object), sort=True)
        classes = tuple(labels.tolist())
    known = [] if model_classes is None else list(model_classes)
    if len(classes) == 1:
        raise InputError(f"target has only one class, {classes[0]!r}. Give rows of at least two.")
    if len(classes) > max(len(known), 2) and any(
        isinstance(c, float) and not c.is_integer() for c in classes
    ):
        raise InputError(
            "target holds continuous numbers, but classes are being explained. Give the class labels."
        )
    if class_pos is None:
        if len(classes) > 2 or choices.most_frequent_class:
            class_pos = classes[np.bincount(codes).argmax()]
        else:
            class_pos = known[1] if len(known) == 2 and known[1] in classes else classes[1]
    if not isinstance(class_pos, Hashable) or class_pos not in classes:
        raise InputError(
            f"class_pos={class_pos!r} is not a class of target. Its classes are {listed(classes, 50)}."
        )
    return Target(name, codes, classes, classes[classes.index(class_pos)])
