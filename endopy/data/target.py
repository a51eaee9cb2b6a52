"""The target as numbers, and other arguments that hold one value a row."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError, InputTypeError
from endopy._utils.phrases import listed
from endopy._utils.rounding import significant
from endopy.data.columns import label_codes
from endopy.data.table import Table


@dataclass(frozen=True, eq=False)
class Target:
    """`values` holds each row's number, or its class's place in `classes`. `weights` have the mean 1."""

    name: str
    values: np.ndarray
    classes: tuple[Hashable, ...] = ()
    class_pos: Hashable | None = None
    weights: np.ndarray | None = None

    @property
    def regression(self) -> bool:
        return not self.classes

    @property
    def task(self) -> str:
        return "regression" if self.regression else "classification"

    @cached_property
    def y(self) -> np.ndarray:
        """The number itself, or 1 for `class_pos` and 0 for the rest."""
        return (
            self.values
            if self.regression
            else (self.values == self.classes.index(self.class_pos)).astype(float)
        )

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    def of_class(self, label: Hashable) -> "Target":
        return replace(self, class_pos=label)

    def encode(self, target: Any, table: Table) -> np.ndarray:
        """The `y` of other rows, which are those of `table`."""
        values = per_row(target, table, "target")
        if self.regression:
            return as_numbers(values)
        codes, labels = pd.factorize(values)
        places = label_codes(labels.tolist(), self.classes)
        if (places < 0).any():
            raise InputError(
                f"target holds {listed(labels[places < 0])}, but the classes are {listed(self.classes)}."
            )
        return (places[codes] == self.classes.index(self.class_pos)).astype(float)


def per_row(values: Any, table: Table, argument: str) -> pd.Series:
    """One value for each row of `table`, none missing. A Series is aligned by its index where the table has one."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if values is None or isinstance(values, str):
        raise InputTypeError(f"{argument} must hold one value for each row of data; got {values!r}.")
    indexed = isinstance(values, pd.Series)
    if not indexed:
        values = _series(values, argument)
    if len(values) != table.n_rows:
        raise InputError(f"{argument} has {len(values)} values, but data has {table.n_rows} rows.")
    if indexed and table.index is not None and not values.index.equals(table.index):
        if not (values.index.is_unique and table.index.is_unique and table.index.isin(values.index).all()):
            raise InputError(
                f"The index of {argument} cannot be aligned with the index of data: their labels differ or repeat. "
                f"Give them the same index, or pass {argument}.to_numpy() to match rows by position."
            )
        values = values.reindex(table.index)
    if values.isna().any():
        raise InputError(
            f"{argument} has {values.isna().sum()} missing values. Drop those rows or fill them in."
        )
    return values.infer_objects()


def read_weights(sample_weight: Any, table: Table) -> np.ndarray | None:
    """One weight for each row of `table`, scaled to the mean 1; None if they are all equal."""
    if sample_weight is None:
        return None
    weights = per_row(sample_weight, table, "sample_weight").to_numpy()
    if weights.dtype.kind not in "biuf" or not (
        np.isfinite(weights).all() and weights.min() >= 0 and weights.any()
    ):
        raise InputError("sample_weight must hold finite numbers of 0 or more, not all 0.")
    # Rounding makes the numbers the same at any scale.
    weights = significant(weights.astype(float) / float(weights.max()))
    return None if weights.min() == 1 else weights / np.sort(weights).mean()


def _series(values: Any, argument: str) -> pd.Series:
    if isinstance(values, pd.Categorical):
        return pd.Series(values)
    if np.ma.is_masked(values):
        values = np.where(values.mask, None, values.data)
    array = np.array(values, object) if isinstance(values, list | tuple) else np.asarray(values)
    if array.ndim == 0 or array.size != len(array):
        raise InputError(
            f"{argument} must hold one value for each row of data; it has the shape {array.shape}."
        )
    return pd.Series(array.ravel(), name=getattr(values, "name", None) or None)


def as_numbers(values: pd.Series) -> np.ndarray:
    try:
        y = np.array(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The model is a regression, so target must hold numbers: {error}.") from error
    if not np.isfinite(y).all():
        raise InputError("target has infinite values. Drop those rows.")
    return y
