"""How a library turns the labels of a categorical column into the codes that its splits test."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.data.columns import label_codes
from endopy.data.recode import held_levels, label_numbers
from endopy.data.table import Table


@dataclass(frozen=True)
class Coding:
    """The coding of one of a model's columns.

    Attributes
    ----------
    labels
        The labels in code order, or None if the model does not store them. A None among them is R's `addNA`
        level, which missing values take.
    first
        The code of the first label.
    unseen
        What becomes of another label: a missing value, the next code, or an error.
    takes_codes
        Whether the library reads a numeric column as the codes themselves.
    sorts_text
        Whether a column of plain text was coded in sorted order.
    sentinel_meets
        The codes that are missing values if they equal the model's sentinel: the model's, none, or those in
        the given table, before the library recodes it.
    on_numbers
        Whether the column is known to have held the codes themselves in fitting, so that labels are codes.
    """

    labels: tuple[Hashable, ...] | None = None
    first: int = 0
    unseen: Literal["missing", "next", "refuse"] = "missing"
    takes_codes: bool = False
    sorts_text: bool = False
    sentinel_meets: Literal["model", "none", "given"] = "model"
    on_numbers: bool = False

    @property
    def missing_code(self) -> float:
        """The code that a missing value takes, or NaN if it stays one."""
        return self.labels.index(None) + self.first if self.labels and None in self.labels else np.nan

    def codes(self, table: Table, column: int, was_numeric: bool) -> np.ndarray:
        """The model's code, or NaN, for each level of the user's column."""
        if self.labels is None:
            if self.on_numbers or (was_numeric and self.takes_codes):
                return label_numbers(table, column)
            return self._own_codes(table, column, was_numeric)
        labels, name = table.levels[column], table.names[column]
        codes = label_codes(labels, self.labels)
        if (codes >= 0).all():
            return codes + float(self.first)
        if was_numeric and self.takes_codes:
            numbers = label_numbers(table, column)
            if (codes < 0).all() or np.isin(numbers - self.first, np.arange(len(self.labels))).all():
                return numbers
        unseen = (codes < 0) & held_levels(table, column)
        if unseen.any() and (self.unseen == "refuse" or (unseen.sum() > 1 and (codes < 0).all())):
            raise InputError(
                f"Column {name!r} has levels that the model never met: "
                f"{listed(labels[k] for k in np.flatnonzero(unseen))}. It knows {listed(self.labels)}. "
                "Use the labels of fitting, or drop these rows."
            )
        other = np.nan if self.unseen == "missing" else len(self.labels)
        return np.where(codes < 0, other, codes) + float(self.first)

    def _own_codes(self, table: Table, column: int, was_numeric: bool) -> np.ndarray:
        """Codes for a model that stores no labels, so that the order of the user's levels must be trusted."""
        labels = [str(label) for label in table.levels[column]]
        # R sorts text by locale; trust only an order on which the common locales agree.
        agreed = labels == sorted(labels, key=lambda label: "".join(filter(str.isalnum, label.casefold())))
        codes = np.arange(len(labels), dtype=np.float64) + self.first
        if was_numeric:
            ordered = table.levels[column] == tuple(codes.tolist())
        else:
            ordered = column not in table.text_columns or (self.sorts_text and agreed)
        if not ordered:
            raise InputError(
                f"The model stores codes but no labels for column {table.names[column]!r}, and plain values "
                "do not say which label had which code. Pass it as pandas.Categorical(values, "
                "categories=[...]), with the levels in the order they had in fitting."
            )
        return codes
