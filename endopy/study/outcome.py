"""What is to be explained."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.data.columns import find_label
from endopy.files.delimited import tidy
from endopy.files.sheet import is_text
from endopy.report.context import Choice

_FEWEST_IN_CLASS = 3
_FEWEST_SAMPLES = 8


@dataclass(frozen=True)
class Outcome:
    """A number, or the class `class_pos` against `others`."""

    name: str
    class_pos: str | None = None
    others: tuple[str, ...] = ()

    def numbers(self, column: pd.Series) -> np.ndarray:
        """The target as the forest takes it: 1 for `class_pos` and 0 for the rest, or the number."""
        if self.class_pos is not None:
            return (labels(column) == self.class_pos).to_numpy(int)
        if is_text(column) or not np.isfinite(column).all():
            raise InputError(
                f"Column {self.name!r} must hold finite numbers; it has {listed(column.unique().tolist())}."
            )
        return column.to_numpy(float)

    def values(self, column: pd.Series) -> pd.Series:
        """The target in two named classes, or as numbers."""
        if self.class_pos is None:
            return pd.Series(self.numbers(column), column.index, name=self.name)
        rest = self.others[0] if len(self.others) == 1 else f"not {self.class_pos}"
        return pd.Series(np.where(self.numbers(column), self.class_pos, rest), column.index, name=self.name)

    def choice(self, column: pd.Series) -> Choice:
        if self.class_pos is None:
            span = f"from {column.min():g} to {column.max():g}"
            return Choice(
                f"The target, {self.name}, is a number {span} ({len(column):,} samples).", "--target"
            )
        count = int(self.numbers(column).sum())
        others = ", ".join(self.others) if len(self.others) <= 10 else "all other classes"
        return Choice(
            f"The target is {self.name} = {self.class_pos} ({count:,} samples), against "
            f"{others} ({len(column) - count:,}).",
            "--class-pos",
        )


def labels(column: pd.Series) -> pd.Series:
    return column if is_text(column) else column.map("{:.15g}".format)


def settle_outcome(column: pd.Series, class_pos: str | None, classify: bool | None = None) -> Outcome:
    """Text, two distinct numbers or a `class_pos` make a classification, unless a model says otherwise."""
    name = str(column.name)
    counts = labels(column).value_counts().sort_index()
    if len(counts) == 1:
        raise InputError(
            f"Column {name!r} has one value, {counts.index[0]!r}, so there is nothing to explain."
        )
    if classify is None:
        classify = is_text(column) or len(counts) == 2 or class_pos is not None
    if not classify and class_pos is not None:
        raise InputError("The model is a regression, so it has no classes. Leave out --class-pos.")
    if len(column) < _FEWEST_SAMPLES:
        raise InputError(f"Only {len(column)} samples have a target; at least {_FEWEST_SAMPLES} are needed.")
    if not classify:
        return Outcome(name)
    if class_pos is not None:
        positive = _find_class(class_pos, column, list(counts.index))
    else:
        positive = labels(column.sort_values()).iloc[-1] if len(counts) == 2 else counts.idxmax()
    if min(counts[positive], len(column) - counts[positive]) < _FEWEST_IN_CLASS:
        raise InputError(
            f"{counts[positive]} of the {len(column)} samples have {name} = {positive!r}. A class and the "
            f"rest each need at least {_FEWEST_IN_CLASS}. The classes are {listed(counts.index, 10)}."
        )
    return Outcome(name, positive, tuple(counts.index.drop(positive)))


def _find_class(wanted: str, column: pd.Series, classes: list[str]) -> str:
    known = column.drop_duplicates()
    place = find_label(tidy(str(wanted)), known.tolist(), any_case=True)
    if place < 0:
        raise InputError(
            f"Column {column.name!r} has no class {wanted!r}. Give --class-pos one of {listed(classes, 20)}."
        )
    return labels(known).iloc[place]
