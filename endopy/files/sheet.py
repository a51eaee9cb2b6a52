"""A file's columns under their names, each given its type only when it is used."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property

import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy._utils.workers import Progress
from endopy.files.cells import FEATURE_IDS, as_text, fold, heads_ids, tidy
from endopy.files.numbers import (
    INSDC_MISSING,
    NO_LABEL,
    NO_NUMBER,
    Numbers,
    are_measurements,
    is_numeral,
    read_numbers,
)

PathLike = str | os.PathLike[str]
_FEW_COLUMNS = 20


@dataclass(frozen=True)
class Dialect:
    """What a file cannot always say of itself. See `endopy.read_table`."""

    encoding: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    missing: Collection[str] | None = None
    categorical: Collection[str] = ()
    progress: Progress = "auto"

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        try:
            "".encode(self.encoding or "utf_8")
        except (LookupError, ValueError) as error:
            raise InputError(
                f"{self.encoding!r} is not an encoding; try cp1250, mac_roman or gb18030."
            ) from error


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows of a file.

    Attributes
    ----------
    name
        The file, as messages call it.
    frame
        Columns of numbers, or of tidied text with NaN for an empty cell.
    types
        "numeric" or "categorical" for the columns that the file declares, as QIIME 2 and R's factors do.
    samples_in
        "rows" or "columns", if the file says.
    samples, taxonomy
        The sample sheet and the taxonomy that the file holds besides, each with its IDs first.
    notes
        A sentence for each part of the file that was left out.
    """

    name: str
    frame: pd.DataFrame
    dialect: Dialect
    types: Mapping[str, str] = field(default_factory=dict)
    samples_in: str | None = None
    samples: "Sheet | None" = None
    taxonomy: "Sheet | None" = None
    notes: tuple[str, ...] = ()

    @cached_property
    def text_columns(self) -> list[str]:
        return [name for name, kind in self.frame.dtypes.items() if kind.kind not in "iuf"]  # type: ignore[misc]

    def has(self, *names: str) -> bool:
        return all(name in self.frame for name in names)

    def with_frame(self, frame: pd.DataFrame, *notes: str) -> "Sheet":
        return replace(self, frame=frame, notes=self.notes + notes)

    def without(self, names: Collection[str]) -> "Sheet":
        """The other columns, which do not keep these in memory."""
        return self.with_frame(self.frame.loc[:, ~self.frame.columns.isin(names)].copy())

    def of_features(self, key: str, samples: dict[str, str], *notes: str) -> "Sheet":
        """Features in rows under `key`, and only the columns `samples`, under their new names if those differ."""
        if len(set(samples.values()) - {FEATURE_IDS}) < len(samples):
            samples = {name: name for name in samples if name != FEATURE_IDS}
        frame = self.frame[[key, *samples]].set_axis([FEATURE_IDS, *samples.values()], axis=1)
        return replace(self.with_frame(frame, *notes), samples_in="columns")

    def lookup(self, name: str) -> str | None:
        """The column called `name`, in that letter case if there is a choice."""
        if (name := tidy(name)) in self.frame:
            return name
        alike = [each for each in self.frame.columns if _plain(each) == _plain(name)]
        return alike[0] if len(alike) == 1 else None

    def find(self, name: str) -> str:
        """As `lookup`, for a column that must be there."""
        if (found := self.lookup(name)) is not None:
            return found
        columns = list(self.frame.columns)
        close = get_close_matches(name, columns, 1)
        advice = f"Did you mean {close[0]!r}?" if close else f"Its header has {listed(columns, 12)}."
        raise InputError(f"{self.name} has no column {name!r}. {advice}")

    def id_column(self) -> str | None:
        """The column that its header marks as holding IDs."""
        marked = list(filter(heads_ids, self.frame.columns))
        distinct = [name for name in marked if self.frame[name].is_unique]
        return next(iter(distinct + marked), "" if "" in self.frame else None)

    def ids(self, name: str) -> pd.Index:
        """A column as IDs: text, with "" for an empty cell."""
        return pd.Index(list(map(as_text, self.frame[name].tolist())), name=name or None)

    def labels(self, name: str) -> pd.Series:
        """A column as text, with NaN for missing values."""
        labels = pd.Series(self.ids(name), self.frame.index, dtype=object, name=name)
        present = set(labels.tolist()) - {""}
        if self.dialect.missing is not None:
            missing = {word.casefold() for word in self.dialect.missing}
        elif self.types.get(name) == "categorical":
            missing = set()
        else:  # In a column of "+" and "-", or "EU" and "NA", both are labels.
            missing = (
                NO_LABEL if sum(each.casefold() not in NO_LABEL for each in present) > 1 else INSDC_MISSING
            )
        return labels.mask(labels.isin(["", *(label for label in present if label.casefold() in missing)]))

    def column(self, name: str) -> pd.Series:
        """A column as numbers if it holds numbers, else as labels, with NaN for missing values."""
        if name in self._categorical:
            return self.labels(name)
        if self._is_numeric(name):
            return self._as_numbers(name, f", or pass --categorical {name!r} if these are labels")
        labels = self.labels(name)
        for label, usual in _spellings(labels).items():
            if label != usual:  # As two classes, Case and case would give a wrong result.
                raise InputError(
                    f"{self.name}: column {name!r} has both {usual!r} and {label!r}. "
                    f"Spell them alike, or pass --categorical {name!r} if they differ."
                )
        return labels

    def mended_column(self, name: str) -> pd.Series:
        """As `column`, but a word among numbers is missing, and each label gets one spelling."""
        with suppress(InputError):
            return self.column(name)
        if self._is_numeric(name):
            return self.frame[name].map(self._numbers(name).values).astype(float)
        labels = self.labels(name)
        return labels.map(_spellings(labels))

    def columns(self, names: Collection[str]) -> pd.DataFrame:
        """As `column`, for many."""
        typed = self._categorical.union(self.text_columns)
        return with_columns(
            self.frame[list(names)], {name: self.column(name) for name in names if name in typed}
        )

    def numbers(self, names: Collection[str]) -> pd.DataFrame:
        """Columns that must hold numbers, as one block of floats."""
        text = set(self.text_columns)
        read = {name: self._as_numbers(name) for name in names if name in text}
        frame = with_columns(self.frame[list(names)], read)
        return pd.DataFrame(frame.to_numpy(float), frame.index, frame.columns, copy=False)

    def holds_numbers(self, name: str) -> bool:
        """Whether `column` gives numbers."""
        cells = self.frame[name]
        return name not in self._categorical and (
            not is_text(cells) or (cells.notna().any() and not self._numbers(name).strays)
        )

    def unit(self, name: str) -> str:
        """The sign or unit, such as %, that `column` takes off the numbers."""
        return self._numbers(name).unit if is_text(self.frame[name]) else ""

    @cached_property
    def _categorical(self) -> set[str | None]:
        declared = (name for name, kind in self.types.items() if kind == "categorical")
        return {*map(self.lookup, self.dialect.categorical), *declared}

    @cached_property
    def _read(self) -> dict[str, Numbers]:
        return {}

    def _numbers(self, name: str) -> Numbers:
        if name not in self._read:
            missing = NO_NUMBER | {word.casefold() for word in self.dialect.missing or ()}
            cells = [cell for cell in _distinct(self.frame[name]) if cell.casefold() not in missing]
            self._read[name] = read_numbers(cells, self.dialect.decimal)
        return self._read[name]

    def _is_numeric(self, name: str) -> bool:
        """Whether a column is one of numbers, though it may have some bad cells."""
        cells = self.frame[name]
        if not is_text(cells) or self.types.get(name) == "numeric" or not self._numbers(name).strays:
            return True
        numerals = list(filter(is_numeral, _distinct(cells)))
        return are_measurements(numerals) and 2 * cells.isin(numerals).sum() > cells.count()

    def _as_numbers(self, name: str, way_out: str = "") -> pd.Series:
        cells = self.frame[name]
        if not is_text(cells):
            return cells
        values, strays, _ = self._numbers(name)
        if not strays:
            return cells.map(values).astype(float)
        at = cells.tolist().index(strays[0])
        where = f"row {row!r}" if isinstance(row := cells.index[at], str) else f"data row {row + 1}"
        raise InputError(
            f"{self.name}: {strays[0][:80]!r} in column {name!r}, {where}, is not a number. "
            f"{_advice(strays[0], at)}{way_out}."
        )


def is_text(column: pd.Series) -> bool:
    return not pd.api.types.is_numeric_dtype(column.dtype)


def with_columns(frame: pd.DataFrame, columns: Mapping[str, pd.Series]) -> pd.DataFrame:
    """`frame` with some columns replaced, without a copy of the others."""
    if len(columns) > _FEW_COLUMNS:  # Assigning them one by one is slow on a wide table.
        return pd.concat([frame.drop(columns=list(columns)), pd.DataFrame(columns)], axis=1)[frame.columns]
    frame = frame.copy(deep=False)
    for name, cells in columns.items():
        frame.isetitem(frame.columns.get_loc(name), cells.set_axis(frame.index))  # type: ignore[arg-type]
    return frame


def _plain(name: str) -> str:
    return name.lstrip("# ").casefold()


def _distinct(cells: pd.Series) -> list[str]:
    return [cell for cell in dict.fromkeys(cells.tolist()) if isinstance(cell, str)]


def _advice(cell: str, position: int) -> str:
    if is_numeral(cell):
        return (
            "Write each number in one unit, with any minus sign in front, and without <, > or brackets. If a comma "
            "or a point may mark decimals or thousands, name the decimal mark with --decimal"
        )
    return (
        "Correct or empty that cell"
        if position
        else "Correct that cell, or remove a row of units below the header"
    )


def _spellings(labels: pd.Series) -> dict[str, str]:
    """Each label with the first that differs from it only in case, spaces or a last point."""
    first: dict[str, str] = {}
    spellings = {}
    for label in _distinct(labels):
        word = label.rstrip(".")
        # Short labels that differ in case, such as the genotypes Aa and aa, are meant to.
        is_word = len(word) > 2 and word.replace(" ", "").isalpha()
        spellings[label] = first.setdefault(fold(word), label) if is_word else label
    return spellings
