"""A single model that reads the user's columns as they are."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from endopy._utils.damage import DamagedError
from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.data.columns import refuse_duplicates
from endopy.data.containers import NONE_LABEL, align_columns, none_as_level
from endopy.data.recode import as_levels, as_numbers, snap_to_sentinel, with_fill
from endopy.data.table import Table
from endopy.models.coding import Coding
from endopy.models.forest import Forest
from endopy.models.levels import lay_over
from endopy.models.nodes import Nodes, fold32
from endopy.models.scoring import LeafValues, Scoring
from endopy.models.trees import Trees


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PlainForest(Forest):
    """Nodes, and the library's conventions for the table that they read.

    Attributes
    ----------
    scoring
        The values of the leaves, without which it cannot predict.
    columns, n_columns, alias
        The names of the model's columns, if it has any; their number; how the library rewrites a name.
    codings
        The model's categorical columns.
    codes_silently
        Whether the library turns text into codes from 1 without recording that it did.
    needs_values
        The columns in which the library has no route for a missing value.
    fill
        The number or label that is imputed in a column before the trees see it; `nodes` already route it so.
    finite
        Whether the library rejects infinite values.
    sentinel, sentinel_range, absent_is_missing
        As in `Table`.
    """

    nodes: Nodes
    scoring: Scoring | None = None
    columns: tuple[str, ...] | None
    n_columns: int
    alias: Callable[[str], str] | None = None
    codings: Mapping[int, Coding] = field(default_factory=dict)
    codes_silently: bool = False
    needs_values: tuple[int, ...] = ()
    fill: Mapping[int, Any] = field(default_factory=dict)
    finite: bool = False
    sentinel: float | None = None
    sentinel_range: tuple[float, float] | None = None
    absent_is_missing: bool = False

    def __post_init__(self) -> None:
        if self.scoring is not None:
            self.scoring.check(self.nodes)
        elif self.cannot_predict is None:
            object.__setattr__(self, "cannot_predict", f"This {self.name} holds no leaf values.")
        if self.columns is not None:
            if len(self.columns) != self.n_columns or not all(isinstance(n, str) for n in self.columns):
                raise DamagedError("its column names do not fit its columns")
            refuse_duplicates(self.columns, "model")
        if max([self.nodes.column.max(), *self.codings]) >= self.n_columns:
            raise DamagedError("a split names a column that the model does not have")
        if not np.isin(self.nodes.column[self.nodes.code_set >= 0], list(self.codings)).all():
            raise DamagedError("a categorical split names a numeric column")

    @property
    def n_trees(self) -> int:
        return len(self.nodes.roots)

    def bind(self, data: Any) -> Trees:
        table, source = align_columns(data, self.columns, self.n_columns, self.alias)
        knows_none = [source[j] for j, coding in self.codings.items() if NONE_LABEL in (coding.labels or ())]
        return self.lay_over(none_as_level(table, data, map(int, knows_none)), source)

    def _margin(self, X: Any) -> np.ndarray:
        assert self.scoring is not None
        return self.scoring.margin(self.bind(X))

    def _leaf_values(self) -> LeafValues:
        assert self.scoring is not None
        return self.scoring.by_leaf(self.nodes)

    def lay_over(self, table: Table, source: np.ndarray) -> Trees:
        """Bind to `table`, in which the model's column `j` is number `source[j]`."""
        was_numeric = {j for j in self.codings if source[j] not in table.levels}
        labelled = np.flatnonzero(np.isin(source, list(table.levels))).tolist()
        codings = {
            j: self.codings.get(j) or self._implied_coding(j, table.levels[source[j]]) for j in labelled
        }
        table = as_numbers(table, {int(source[j]) for j in labelled if codings[j] is None})
        self._check_values(table, source)
        table = replace(
            as_levels(table, source[sorted(was_numeric)].tolist()),
            sentinel=self.sentinel,
            sentinel_range=self.sentinel_range,
            absent_is_missing=self.absent_is_missing and not isinstance(table.cells, np.ndarray),
        )
        seen, trusted = {}, []
        for j, coding in {**codings, **self.codings}.items():
            if coding is None:
                continue
            seen[j] = np.append(coding.codes(table, int(source[j]), j in was_numeric), coding.missing_code)
            if self.sentinel_range is not None and coding.sentinel_meets != "none":
                has_codes = j not in was_numeric and source[j] not in table.text_columns
                met = np.arange(len(seen[j])) if coding.sentinel_meets == "given" and has_codes else seen[j]
                seen[j][(met >= self.sentinel_range[0]) & (met <= self.sentinel_range[1])] = np.nan
            if coding.labels is None and not (j in was_numeric or coding.on_numbers):
                trusted.append(table.names[source[j]])
        table = with_fill(table, {int(source[j]): value for j, value in self.fill.items()})
        trees = lay_over(self.nodes, snap_to_sentinel(table), source, seen)
        note = (
            f"The model does not store the labels of {listed(trusted)}, so their levels are taken to be in "
            "the order they had in fitting."
        )
        return replace(trees, notes=(*self.notes, note) if trusted else self.notes)

    def _implied_coding(self, j: int, labels: tuple[Hashable, ...]) -> Coding | None:
        """The coding of a column of labels that R coded without a record, if the splits on it fit one."""
        cuts = self.nodes.threshold[self.nodes.column == j] if self.codes_silently else None
        if cuts is None or not all(isinstance(label, str) for label in labels):
            return None
        fits = (cuts >= 1) & (cuts < len(labels)) & (cuts * 2 % 1 == 0)
        return Coding(first=1, sorts_text=True) if fits.all() else None

    def _check_values(self, table: Table, source: np.ndarray) -> None:
        if self.finite and len(infinite := _columns_where(np.isinf, table)):
            raise InputError(
                f"{self.name} takes no infinite values, but the data has some in "
                f"{listed(table.names[j] for j in infinite)}. Replace them as in fitting."
            )
        if self.needs_values and len(gaps := _columns_where(np.isnan, table)):
            routed = [j for j, coding in self.codings.items() if not np.isnan(coding.missing_code)]
            needed = np.intersect1d(np.setdiff1d(self.needs_values, routed), self.nodes.column)
            gaps = np.intersect1d(gaps, source[needed])
            if len(gaps):
                raise InputError(
                    f"{self.name} has no route for the missing values in "
                    f"{listed(table.names[j] for j in gaps)}. Impute them as in fitting, or drop those rows."
                )


def float32_range(value: float) -> tuple[float, float]:
    """The least and greatest float64 that round to the same float32 as `value`."""
    rounded = np.array([value], np.float32)
    return float(np.nextafter(fold32(rounded, strict=True)[0], np.inf)), float(fold32(rounded)[0])


def _columns_where(test: np.ufunc, table: Table) -> np.ndarray:
    if isinstance(table.cells, np.ndarray):
        return np.flatnonzero(test(table.cells).any(axis=0))
    return np.unique(np.searchsorted(table.cells.indptr, np.flatnonzero(test(table.cells.data)), "right") - 1)
