"""A file's columns under their names, each given its type only when it is used."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.files import pcl
from endopy.files.delimited import fold, heads_ids, tidy
from endopy.files.numbers import (
    FEW_LEVELS,
    INSDC_MISSING,
    NO_LABEL,
    NO_NUMBER,
    NUMBER,
    Numbers,
    is_numeral,
    read_numbers,
)
from endopy.files.sources import Dialect, PathLike, open_cells

_TOTALS = {"total", "totals", "sum", "grandtotal"}
_CELLS_SEEN = 20
_MOST_HEADERS = 1000
_FEW_COLUMNS = 20
_COMMENT = ("#", "```")
_RULED = re.compile(r"[-\u2013\u2014=_*:|+ ]*[-\u2013\u2014=_][-\u2013\u2014=_*:|+ ]*")


def is_text(column: pd.Series) -> bool:
    return not is_numeric_dtype(column.dtype)


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows of a file.

    Attributes
    ----------
    name
        The file, as messages call it.
    frame
        Columns of numbers, or of tidied text with NaN for an empty cell.
    types, missing_schemes
        What QIIME 2's `#q2:types` and `#q2:missing` rows, or R's factors, declare of each column.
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
    missing_schemes: Mapping[str, str] = field(default_factory=dict)
    samples_in: str | None = None
    samples: "Sheet | None" = None
    taxonomy: "Sheet | None" = None
    notes: tuple[str, ...] = ()

    @cached_property
    def text_columns(self) -> list[str]:
        return _columns_without(self.frame, "iufb")

    def with_frame(self, frame: pd.DataFrame, *notes: str) -> "Sheet":
        return replace(self, frame=frame, notes=self.notes + notes)

    def lookup(self, name: str) -> str | None:
        """The column called `name`, in that letter case if there is a choice."""
        name = tidy(name)
        if name in self.frame:
            return name
        alike = [
            column
            for column in self.frame.columns
            if column.lstrip("# ").casefold() == name.lstrip("# ").casefold()
        ]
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
        names = list(self.frame.columns)
        marked = [name for name in names if heads_ids(name)]
        distinct = [name for name in marked if self.frame[name].is_unique]
        return next(iter(distinct + marked), "" if "" in names else None)

    def ids(self, name: str) -> pd.Index:
        """A column as IDs: text, with "" for an empty cell."""
        column = self.frame[name]
        cells = column if is_text(column) else column.map("{:.15g}".format, na_action="ignore")
        return pd.Index([cell if isinstance(cell, str) else "" for cell in cells.tolist()], name=name or None)

    def column(self, name: str) -> pd.Series:
        """A column as numbers if it holds numbers, else as labels, with NaN for missing values."""
        cells = self.frame[name]
        if name in self._categorical:
            return self.labels(name)
        if not is_text(cells):
            return cells
        if self.types.get(name) == "categorical":
            return self.labels(name)
        numbers = self._numbers(cells)
        if not numbers.strays:
            return cells.map(numbers.values).astype(float)
        if self.types.get(name) == "numeric" or _meant_as_numbers(cells, numbers):
            raise self._not_a_number(name, numbers, f", or pass --categorical {name!r} if these are labels")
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
        cells = self.frame[name]
        numbers = self._numbers(cells)
        if self.types.get(name) == "numeric" or _meant_as_numbers(cells, numbers):
            return cells.map(numbers.values).astype(float)
        labels = self.labels(name)
        return labels.map(_spellings(labels))

    def columns(self, names: Collection[str]) -> pd.DataFrame:
        """As `column`, for many."""
        frame = self.frame[list(names)]
        typed = self._categorical.union(self.text_columns)
        return with_columns(frame, {name: self.column(name) for name in frame.columns if name in typed})

    def holds_numbers(self, name: str) -> bool:
        """Whether `column` gives numbers."""
        cells = self.frame[name]
        if name in self._categorical or self.types.get(name) == "categorical":
            return False
        if not is_text(cells):
            return True
        return cells.notna().any() and not self._starts_with_words(cells) and not self._numbers(cells).strays

    def _starts_with_words(self, cells: pd.Series) -> bool:
        """A quick way to see that a long column is no column of numbers."""
        return not all(map(is_numeral, self._numbers(cells.iloc[:_CELLS_SEEN]).strays))

    def unit(self, name: str) -> str:
        """The sign or unit, such as %, that `column` takes off the numbers."""
        cells = self.frame[name]
        if not is_text(cells) or all(map(NUMBER.fullmatch, cells.dropna()[:_CELLS_SEEN])):
            return ""
        if self._starts_with_words(cells):
            return ""
        return self._numbers(cells).unit

    def numbers(self, names: Collection[str]) -> pd.DataFrame:
        """Columns that must hold numbers, as one block of floats."""
        frame = self.frame[list(names)]
        converted = {}
        for name in _columns_without(frame, "iufb"):
            if (numbers := self._numbers(frame[name])).strays:
                raise self._not_a_number(name, numbers, "")
            converted[name] = frame[name].map(numbers.values).astype(float)
        frame = with_columns(frame, converted)
        is_plain = all(isinstance(kind, np.dtype) for kind in set(frame.dtypes))
        block = frame.to_numpy(float) if is_plain else frame.to_numpy(float, na_value=np.nan)
        return pd.DataFrame(block, index=frame.index, columns=frame.columns, copy=False)

    @cached_property
    def _categorical(self) -> set[str | None]:
        return {self.lookup(name) for name in self.dialect.categorical}

    def _numbers(self, cells: pd.Series) -> Numbers:
        missing = NO_NUMBER | {word.casefold() for word in self.dialect.missing or ()}
        return read_numbers(_distinct(cells), self.dialect.decimal, missing)

    def _not_a_number(self, name: str, numbers: Numbers, way_out: str) -> InputError:
        cell = numbers.strays[0]
        at = self.frame[name].tolist().index(cell)
        row = self.frame.index[at]
        where = f"row {row!r}" if isinstance(row, str) else f"data row {row + 1}"
        if cell in numbers.near:
            advice = (
                "Write each number in one unit and without < or >. If a comma or a point may mark decimals "
                "or thousands, name the decimal mark with --decimal"
            )
        elif at == 0:
            advice = "Correct that cell, or remove a row of units below the header"
        else:
            advice = "Correct or empty that cell"
        return InputError(
            f"{self.name}: {cell[:80]!r} in column {name!r}, {where}, is not a number. {advice}{way_out}."
        )

    def labels(self, name: str) -> pd.Series:
        """A column as text, with NaN for missing values."""
        labels = pd.Series(self.ids(name), self.frame.index, dtype=object, name=name)
        labels = labels.mask(labels == "")
        present = labels.dropna().unique()
        if self.dialect.missing is not None:
            missing = {word.casefold() for word in self.dialect.missing}
        elif self.types.get(name) == "categorical":
            missing = INSDC_MISSING if self.missing_schemes.get(name) == "insdc:missing" else set()
        else:  # In a column of "+" and "-", or "EU" and "NA", both are labels.
            missing = (
                NO_LABEL if sum(label.casefold() not in NO_LABEL for label in present) > 1 else INSDC_MISSING
            )
        return labels.mask(labels.isin([label for label in present if label.casefold() in missing]))


def _distinct(cells: pd.Series) -> list[str]:
    return [cell for cell in dict.fromkeys(cells.tolist()) if isinstance(cell, str)]


def _meant_as_numbers(cells: pd.Series, numbers: Numbers) -> bool:
    """Whether these are measurements with some bad cells, and not labels like 1, 2, 3+."""
    values = set(numbers.values.values())
    measured = numbers.near or len(values) > FEW_LEVELS or any(value % 1 > 0 for value in values)
    return bool(measured) and 2 * cells.isin([*numbers.values, *numbers.near]).sum() > cells.count()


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


def read_sheet(
    path: PathLike,
    dialect: Dialect,
    as_text: bool | Collection[str] = (),
    samples: Collection[str] = (),
    target: str | None = None,
) -> Sheet:
    """Read a file's table, without its empty rows, comments and row of totals.

    The IDs of `samples` and the name of the `target` may show that rows above the features are a sample sheet.
    """
    path = Path(path)
    if dialect.decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {dialect.decimal!r}.")
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    name = path.name
    try:
        cells = open_cells(path, dialect, as_text)
        name += f" (sheet {cells.worksheet!r})" if cells.worksheet else ""
        dialect = replace(dialect, decimal=cells.decimal)
        if cells.samples is None and (parts := pcl.split(cells.frame, path.suffix, samples, target)):
            cells = replace(cells, frame=parts[0], samples=parts[1], samples_in="columns")
        besides = [
            None if frame is None or frame.shape[1] < 2 else _sheet(name, frame, dialect, False)
            for frame in (cells.samples, cells.taxonomy)
        ]
        sheet = _sheet(name, cells.frame, dialect, all_comments=as_text is True)
    except InputError as error:
        raise InputError(f"Cannot read {name}: {str(error).rstrip('.')}.") from error
    return replace(sheet, samples_in=cells.samples_in, samples=besides[0], taxonomy=besides[1])


def _sheet(name: str, frame: pd.DataFrame, dialect: Dialect, all_comments: bool) -> Sheet:
    frame = _named_columns(frame)
    untidy = _columns_without(frame, "iuf")
    types = {each: "categorical" for each in untidy if isinstance(frame[each].dtype, pd.CategoricalDtype)}
    frame = with_columns(frame, {each: _tidied(frame[each]) for each in untidy})
    types, schemes = types | _directive(frame, "#q2:types"), _directive(frame, "#q2:missing")
    frame = _data_rows(frame, all_comments)
    notes: tuple[str, ...] = ()
    if len(frame) > 1 and _ends_in_totals(frame):
        frame, notes = frame.iloc[:-1], ("The table's last row holds totals, and was left out.",)
    return Sheet(name, frame.reset_index(drop=True), dialect, types, schemes, notes=notes)


def with_columns(frame: pd.DataFrame, columns: Mapping[str, pd.Series]) -> pd.DataFrame:
    """`frame` with some columns replaced, without a copy of the others."""
    if len(columns) > _FEW_COLUMNS:  # Assigning them one by one is slow on a wide table.
        return pd.concat([frame.drop(columns=list(columns)), pd.DataFrame(columns)], axis=1)[frame.columns]
    frame = frame.copy(deep=False)
    for name, cells in columns.items():
        frame.isetitem(frame.columns.get_loc(name), cells.set_axis(frame.index))  # type: ignore[arg-type]
    return frame


def _columns_without(frame: pd.DataFrame, kinds: str) -> list[str]:
    """The columns whose type is of none of NumPy's `kinds`."""
    return [name for name, kind in zip(frame.columns, frame.dtypes, strict=True) if kind.kind not in kinds]


def _tidied(column: pd.Series) -> pd.Series:
    cells = column.to_numpy(object, copy=True)
    filled = ~pd.isna(cells)
    codes, distinct = pd.factorize(np.array(list(map(str, cells[filled])), object))
    cells[filled] = np.array([tidy(cell) or np.nan for cell in distinct], object)[codes]
    cells[~filled] = np.nan
    return pd.Series(cells, column.index, dtype=object, copy=False)


def _named_columns(frame: pd.DataFrame) -> pd.DataFrame:
    names = [tidy(name) for name in frame.columns]
    used = [at for at, name in enumerate(names) if name or frame.iloc[:, at].notna().any()]
    frame = frame.set_axis(pd.Index(names, object), axis=1)
    frame = frame.iloc[:, used] if len(used) < len(names) else frame
    if frame.shape[1] < 2:
        raise InputError("it holds no table of two or more columns")
    if "" in frame.columns[1:]:
        raise InputError(
            f"column {list(frame.columns).index('', 1) + 1} has values but no name. The header must be one "
            f"row that names every column; the one found has {listed(filter(None, frame.columns), 3)}"
        )
    if repeated := [name for name, count in Counter(frame.columns).items() if count > 1]:
        raise InputError(f"its header has {listed(repeated)} more than once. Give each column its own name")
    return frame


def _directive(frame: pd.DataFrame, name: str) -> dict[str, str]:
    rows = np.flatnonzero(frame.iloc[:, 0].to_numpy(object, na_value=None) == name)
    return {column: str(cell).lower() for column, cell in frame.iloc[rows[0]].items()} if len(rows) else {}


def _data_rows(frame: pd.DataFrame, all_comments: bool) -> pd.DataFrame:
    """Without empty rows, rows of dashes, comments and repeats of the header, which all show in their first cell."""
    first = list(map(str, frame.iloc[:, 0].astype(object).to_numpy(na_value="")))
    odd = [at for at, cell in enumerate(first) if cell.startswith(_COMMENT) or _RULED.fullmatch(cell or "-")]
    # "#1" may be an ID, if all are like it or its row has numbers. And "-" may be a label beside "+".
    all_comments = all_comments and not all(cell.startswith("#") for cell in first if cell)
    has_labels = 2 * len(set(first)) <= len(first)
    skipped = []
    for at, row in zip(odd, frame.iloc[odd].to_numpy(object) if odd else (), strict=True):
        cells = (str(cell) for cell, empty in zip(row, pd.isna(row), strict=True) if not empty)
        if first[at].startswith(_COMMENT):
            skipped += [at] * (all_comments or not any(map(NUMBER.fullmatch, cells)))
        elif not (has_labels and len(first[at]) == 1):
            skipped += [at] * all(map(_RULED.fullmatch, cells))
    again = [at for at, cell in enumerate(first) if cell and cell == frame.columns[0]]
    skipped += [
        at for at in again[:_MOST_HEADERS] if frame.iloc[at, 1] == frame.columns[1] and at not in skipped
    ]
    if len(skipped) == len(frame):
        raise InputError("it has a header but no rows of data")
    return frame.iloc[np.delete(np.arange(len(frame)), skipped)] if skipped else frame


def _ends_in_totals(frame: pd.DataFrame) -> bool:
    """Whether the last row starts with "Total", and that is not just a label that other rows have too."""
    for at in range(frame.shape[1]):
        column = frame.iloc[:, at]
        if not pd.isna(cell := column.iloc[-1]):
            return fold(str(cell)) in _TOTALS and (column == cell).sum() == 1
    return False
