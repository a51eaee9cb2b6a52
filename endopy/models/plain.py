"""A single model that reads the user's columns as they are."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from endopy.columns import label_codes, listed, refuse_duplicates
from endopy.containers import align_columns, as_levels, label_numbers
from endopy.models.forest import Forest
from endopy.models.levels import lay_over
from endopy.models.nodes import Nodes, fold32
from endopy.models.trees import Trees
from endopy.table import Table


@dataclass(frozen=True)
class Coding:
    """How a library turns the labels of a categorical column into what its splits test.

    Attributes
    ----------
    labels
        The labels in code order, or None if the model does not store them.
    first
        The code of the first label.
    unseen
        What becomes of another label: a missing value, the next code, or an error.
    takes_codes
        Whether the library reads a numeric column as the codes themselves.
    sorts_text
        Whether a column of plain text was coded in sorted order.
    """

    labels: tuple[Hashable, ...] | None = None
    first: int = 0
    unseen: Literal["missing", "next", "refuse"] = "missing"
    takes_codes: bool = False
    sorts_text: bool = False


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PlainForest(Forest):
    """Nodes, and the library's conventions for the table that they read.

    Attributes
    ----------
    columns, n_columns, alias
        The names of the model's columns, if it has any; their number; how the library rewrites a name.
    codings
        The model's categorical columns.
    needs_values
        The columns in which the library has no route for a missing value.
    finite
        Whether the library rejects infinite values.
    sentinel, sentinel_range, absent_is_missing
        As in `Table`.
    """

    nodes: Nodes
    columns: tuple[str, ...] | None
    n_columns: int
    alias: Callable[[str], str] | None = None
    codings: Mapping[int, Coding] = field(default_factory=dict)
    needs_values: tuple[int, ...] = ()
    finite: bool = False
    sentinel: float | None = None
    sentinel_range: tuple[float, float] | None = None
    absent_is_missing: bool = False

    def __post_init__(self) -> None:
        if self.columns is not None:
            if len(self.columns) != self.n_columns or not all(isinstance(n, str) for n in self.columns):
                raise ValueError("its column names do not fit its columns")
            refuse_duplicates(self.columns, "model")
        if max([self.nodes.column.max(), *self.codings]) >= self.n_columns:
            raise ValueError("a split names a column that the model does not have")
        if not np.isin(self.nodes.column[self.nodes.code_set >= 0], list(self.codings)).all():
            raise ValueError("a categorical split names a numeric column")

    @property
    def n_trees(self) -> int:
        return len(self.nodes.roots)

    def bind(self, data: Any) -> Trees:
        table, source = align_columns(data, self.columns, self.n_columns, self.alias)
        return self.lay_over(table, source)

    def lay_over(self, table: Table, source: np.ndarray) -> Trees:
        """Bind to `table`, in which the model's column `j` is number `source[j]`."""
        self._check_values(table, source)
        coded = {j for j in self.codings if source[j] not in table.levels}
        table = replace(
            as_levels(table, source[sorted(coded)].tolist()),
            sentinel=self.sentinel,
            sentinel_range=self.sentinel_range,
            absent_is_missing=self.absent_is_missing and not isinstance(table.cells, np.ndarray),
        )
        seen = {}
        for j in np.flatnonzero(np.isin(source, list(table.levels))).tolist():
            if j in self.codings:
                values = _codes(self.codings[j], table, int(source[j]), j in coded)
            else:
                values = label_numbers(table, int(source[j]))
            seen[j] = np.append(values, np.nan)
            if self.sentinel_range is not None:
                seen[j][(seen[j] >= self.sentinel_range[0]) & (seen[j] <= self.sentinel_range[1])] = np.nan
        return replace(lay_over(self.nodes, table, source, seen), notes=self.notes)

    def _check_values(self, table: Table, source: np.ndarray) -> None:
        if self.finite and len(infinite := _columns_where(np.isinf, table)):
            raise ValueError(
                f"{self.name} takes no infinite values, but the data has some in "
                f"{listed(table.names[j] for j in infinite)}. Replace them as in fitting."
            )
        if self.needs_values and len(gaps := _columns_where(np.isnan, table)):
            gaps = np.intersect1d(gaps, source[np.intersect1d(self.needs_values, self.nodes.column)])
            if len(gaps):
                raise ValueError(
                    f"{self.name} has no route for the missing values in {listed(table.names[j] for j in gaps)}. "
                    "Impute them as in fitting, or drop those rows."
                )


def float32_range(value: float) -> tuple[float, float]:
    """The least and greatest float64 that round to the same float32 as `value`."""
    rounded = np.array([value], np.float32)
    return float(np.nextafter(fold32(rounded, strict=True)[0], np.inf)), float(fold32(rounded)[0])


def _columns_where(test: np.ufunc, table: Table) -> np.ndarray:
    if isinstance(table.cells, np.ndarray):
        return np.flatnonzero(test(table.cells).any(axis=0))
    return np.unique(np.searchsorted(table.cells.indptr, np.flatnonzero(test(table.cells.data)), "right") - 1)


def _codes(coding: Coding, table: Table, column: int, was_numeric: bool) -> np.ndarray:
    """The model's code for each level of the user's column."""
    labels, name = table.levels[column], table.names[column]
    if coding.labels is None:
        return label_numbers(table, column) if was_numeric else _own_codes(coding, table, column)
    codes = label_codes(labels, coding.labels)
    if was_numeric and coding.takes_codes and (codes < 0).any():
        numbers = label_numbers(table, column)
        if (codes < 0).all() or np.isin(numbers, np.arange(len(coding.labels)) + coding.first).all():
            return numbers
    unseen = (codes < 0) & np.isin(np.arange(len(labels)), table.values([column])[0])
    if unseen.any() and coding.unseen == "refuse":
        raise ValueError(
            f"Column {name!r} has levels that the model never met and cannot route: "
            f"{listed(labels[k] for k in np.flatnonzero(unseen))}. It knows {listed(coding.labels)}. "
            "Use those labels, or drop these rows."
        )
    if unseen.sum() > 1 and (codes < 0).all():
        raise ValueError(
            f"Column {name!r} holds {listed(labels)}, but the model was fitted on the labels "
            f"{listed(coding.labels)}. Pass the column as it was in fitting."
        )
    other = np.nan if coding.unseen == "missing" else len(coding.labels)
    return np.where(codes < 0, other, codes).astype(np.float64) + coding.first


def _own_codes(coding: Coding, table: Table, column: int) -> np.ndarray:
    """Codes for a model that stores no labels, so that the order of the user's levels must be trusted."""
    labels = [str(label) for label in table.levels[column]]
    # R sorts text by locale; trust only an order on which the common locales agree.
    agreed = labels == sorted(labels, key=lambda label: "".join(filter(str.isalnum, label.casefold())))
    if column in table.text_columns and not (coding.sorts_text and agreed):
        raise ValueError(
            f"The model stores codes but no labels for column {table.names[column]!r}, and plain text does not "
            "say which label had which code. Pass it as pandas.Categorical(values, categories=[...]), with "
            "the levels in the order they had in fitting."
        )
    return np.arange(len(labels), dtype=np.float64) + coding.first
