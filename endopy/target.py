"""The target: which task it sets, which class is explained, and its values as numbers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from endopy.columns import label_codes, listed
from endopy.compat import Choices
from endopy.table import Table


@dataclass(frozen=True, eq=False)
class Target:
    """`values` holds each row's number, or its class's place in `classes`."""

    name: str
    values: np.ndarray
    classes: tuple[Hashable, ...] = ()
    class_pos: Hashable | None = None

    @property
    def regression(self) -> bool:
        return not self.classes

    @cached_property
    def y(self) -> np.ndarray:
        """The number itself, or 1 for `class_pos` and 0 for the rest."""
        return (
            self.values
            if self.regression
            else (self.values == self.classes.index(self.class_pos)).astype(float)
        )

    def of_class(self, label: Hashable) -> "Target":
        return replace(self, class_pos=label)

    def encode(self, target: Any, table: Table) -> np.ndarray:
        """The `y` of other rows, which are those of `table`."""
        values = per_row(target, table, "target")
        if self.regression:
            return _numbers(values)
        codes, labels = pd.factorize(values)
        places = label_codes(labels.tolist(), self.classes)
        if (places < 0).any():
            raise ValueError(
                f"target holds {listed(labels[places < 0])}, but the classes are {listed(self.classes)}."
            )
        return (places[codes] == self.classes.index(self.class_pos)).astype(float)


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
    if task is None or choices.task_from_target:
        numeric = pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)
        task = "regression" if numeric and class_pos is None else "classification"
    if task == "regression":
        if class_pos is not None:
            raise ValueError(
                f"class_pos={class_pos!r} was given, but the model is a regression. Leave it out."
            )
        y = _numbers(values)
        if y.min() == y.max():
            raise ValueError(f"target has the single value {y[0]:g}, so there is nothing to explain.")
        if not 1e-140 < y.max() / 2 - y.min() / 2 < 1e140:
            raise ValueError(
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
        raise ValueError(f"target has only one class, {classes[0]!r}. Give rows of at least two.")
    if len(classes) > max(len(known), 2) and any(
        isinstance(c, float) and not c.is_integer() for c in classes
    ):
        raise ValueError(
            "target holds continuous numbers, but classes are being explained. Give the class labels."
        )
    if class_pos is None:
        if len(classes) > 2 or choices.most_frequent_class:
            class_pos = classes[np.bincount(codes).argmax()]
        else:
            class_pos = known[1] if len(known) == 2 and known[1] in classes else classes[1]
    if not isinstance(class_pos, Hashable) or class_pos not in classes:
        raise ValueError(
            f"class_pos={class_pos!r} is not a class of target. Its classes are {listed(classes, 50)}."
        )
    return Target(name, codes, classes, classes[classes.index(class_pos)])


def per_row(values: Any, table: Table, argument: str) -> pd.Series:
    """One value for each row of `table`, none missing. A Series is aligned by its index where the table has one."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if values is None or isinstance(values, str):
        raise TypeError(f"{argument} must hold one value for each row of data; got {values!r}.")
    indexed = isinstance(values, pd.Series)
    if not indexed:
        values = _series(values, argument)
    if len(values) != table.n_rows:
        raise ValueError(f"{argument} has {len(values)} values, but data has {table.n_rows} rows.")
    if indexed and table.index is not None and not values.index.equals(table.index):
        if not (values.index.is_unique and table.index.is_unique and table.index.isin(values.index).all()):
            raise ValueError(
                f"The index of {argument} cannot be aligned with the index of data: their labels differ or repeat. "
                f"Give them the same index, or pass {argument}.to_numpy() to match rows by position."
            )
        values = values.reindex(table.index)
    if values.isna().any():
        raise ValueError(
            f"{argument} has {values.isna().sum()} missing values. Drop those rows or fill them in."
        )
    return values.infer_objects()


def _series(values: Any, argument: str) -> pd.Series:
    if isinstance(values, pd.Categorical):
        return pd.Series(values)
    if np.ma.is_masked(values):
        values = np.where(values.mask, None, values.data)
    array = np.array(values, object) if isinstance(values, list | tuple) else np.asarray(values)
    if array.ndim == 0 or array.size != len(array):
        raise ValueError(
            f"{argument} must hold one value for each row of data; it has the shape {array.shape}."
        )
    return pd.Series(array.ravel(), name=getattr(values, "name", None) or None)


def _numbers(values: pd.Series) -> np.ndarray:
    try:
        y = np.array(values, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The model is a regression, so target must hold numbers: {error}.") from error
    if not np.isfinite(y).all():
        raise ValueError("target has infinite values. Drop those rows.")
    return y
