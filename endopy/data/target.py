"""The target as numbers, and other arguments that hold one value a row."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError, InputTypeError
from endopy._utils.rounding import significant
from endopy.data.risk_sets import RiskSets
from endopy.data.table import Table

# A residual is rounded, so that its last digits do not follow the order of the rows.
_DECIMALS = 10


@dataclass(frozen=True, eq=False)
class Target:
    """`values` holds each row's number, its class's place in `classes`, or 1 where its time ended in an event.

    `case_weights` are the user's, with the mean 1. A number with a `power` is an amount, such as a count, whose
    variance goes with that power of its mean; each row may then have an `exposure`. Survival has `times`.

    The steps of the method see any target as the working response `y` with its `weights`, and the tests see it
    through `evidence.family`.
    """

    name: str
    values: np.ndarray
    classes: tuple[Hashable, ...] = ()
    class_pos: Hashable | None = None
    case_weights: np.ndarray | None = None
    power: float | None = None
    exposure: np.ndarray | None = None
    times: np.ndarray | None = None

    @property
    def regression(self) -> bool:
        """Whether `y` is a number, and not a class."""
        return not self.classes

    @property
    def task(self) -> str:
        return "survival" if self.times is not None else "regression" if self.regression else "classification"

    @property
    def family(self) -> str:
        if self.power is not None:
            return {1.0: "poisson", 2.0: "gamma"}.get(self.power, "tweedie")
        return "cox" if self.times is not None else "gaussian" if self.regression else "binomial"

    @property
    def ratio(self) -> str | None:
        """The name of an effect, where that is a ratio of rates."""
        return "hazard_ratio" if self.times is not None else None if self.power is None else "rate_ratio"

    @cached_property
    def observed(self) -> np.ndarray:
        """The number or the event itself, or 1 for `class_pos` and 0 for the rest."""
        if self.regression:
            return self.values
        return (self.values == self.classes.index(self.class_pos)).astype(float)

    @cached_property
    def at_risk(self) -> np.ndarray:
        """What a mean of `observed` is taken over: 1 a row, its exposure, or the events that its time would expect."""
        if self.times is not None:
            return RiskSets(self.times, self.values, self.case_weights).cumulative_hazard()
        return np.ones(len(self.values)) if self.exposure is None else self.exposure

    @cached_property
    def y(self) -> np.ndarray:
        """`observed`; with an exposure, its rate; and for survival the martingale residual, the excess of events."""
        if self.times is not None:
            return (self.values - self.at_risk).round(_DECIMALS)
        return self.observed if self.exposure is None else self.values / self.exposure

    @cached_property
    def weights(self) -> np.ndarray | None:
        """Those of `y`, with the mean 1: the case weights times the exposure."""
        if self.exposure is None:
            return self.case_weights
        return _relative(self.exposure * self.row_case_weights)

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    @property
    def row_case_weights(self) -> np.ndarray:
        return np.ones(len(self.values)) if self.case_weights is None else self.case_weights

    def mean(self, rows: np.ndarray | slice = slice(None)) -> float:
        """The weighted share, mean or rate in these rows. For survival, their events over those expected."""
        weights = self.row_case_weights[rows]
        total = float(weights @ self.at_risk[rows])
        return float(weights @ self.observed[rows]) / total if total > 0 else np.nan

    def weights_once_drawn(self, groups: np.ndarray | None) -> np.ndarray | float:
        """Rows are drawn by their case weights, or subjects by their mean one. This is what is left of `weights`."""
        if self.weights is None or (groups is None and self.exposure is None):
            return 1.0
        drawn = self.row_case_weights
        if groups is not None:
            drawn = (np.bincount(groups, drawn) / np.bincount(groups))[groups]
        return self.weights / np.maximum(drawn, 1e-300)

    def of_class(self, label: Hashable) -> "Target":
        return replace(self, class_pos=label)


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
    return _relative(weights.astype(float))


def _relative(weights: np.ndarray) -> np.ndarray | None:
    # Rounding makes the numbers the same at any scale.
    weights = significant(weights / float(weights.max()))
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
