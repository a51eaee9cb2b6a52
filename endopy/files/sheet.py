"""A file's columns under their names, each given its type only when it is used."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.files.delimited import fold, heads_ids, tidy
from endopy.files.sources import Dialect, PathLike, open_cells

_INSDC = {"not applicable", "missing", "not collected", "not provided", "restricted access"}
_NO_LABEL = {"na", "n/a", "#n/a", "<na>", "nan", "null", "-"} | _INSDC
_NO_NUMBER = _NO_LABEL | {"none", "nd", "n.d.", "n.a.", "unknown", ".", "?", "--"}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?inf(inity)?", re.ASCII | re.IGNORECASE)
_MARKED = re.compile(r"[-+]?\d+(([.,]\d+)|([.,'\s]\d{3})+([.,]\d+)?)")
_TOTALS = {"total", "totals", "sum", "grandtotal"}
_FEW_LEVELS = 5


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
        What QIIME 2's `#q2:types` and `#q2:missing` rows declare of each column.
    """

    name: str
    frame: pd.DataFrame
    dialect: Dialect
    types: Mapping[str, str]
    missing_schemes: Mapping[str, str]

    def with_frame(self, frame: pd.DataFrame) -> "Sheet":
        return replace(self, frame=frame)

    def lookup(self, name: str) -> str | None:
        """The column called `name`, in that letter case if there is a choice."""
        name = tidy(name)
        if name in self.frame:
            return name
        alike = [column for column in self.frame.columns if column.casefold() == name.casefold()]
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
        return pd.Index(["" if pd.isna(cell) else str(cell) for cell in cells], name=name or None)

    def column(self, name: str) -> pd.Series:
        """A column as numbers if it holds numbers, else as labels, with NaN for missing values."""
        cells = self.frame[name]
        if name in {self.lookup(wanted) for wanted in self.dialect.categorical}:
            return self._labels(name)
        if not is_text(cells):
            return cells
        if self.types.get(name) == "categorical":
            return self._labels(name)
        values, strays = self._numbers(cells)
        if not len(strays):
            return values
        if self.types.get(name) == "numeric" or self._meant_as_numbers(cells, values, strays):
            raise self._not_a_number(name, strays, f", or pass --categorical {name!r} if these are labels")
        return self._one_spelling(name, self._labels(name))

    def columns(self, names: Collection[str]) -> pd.DataFrame:
        """As `column`, for many."""
        frame = self.frame[list(names)]
        wanted = {self.lookup(name) for name in self.dialect.categorical}
        typed = [name for name, kind in frame.dtypes.items() if not is_numeric_dtype(kind) or name in wanted]
        return with_columns(frame, {name: self.column(name) for name in typed})

    def numbers(self, names: Collection[str]) -> pd.DataFrame:
        """Columns that must hold numbers, as one block of floats."""
        frame = self.frame[list(names)]
        converted = {}
        for name in frame.select_dtypes(exclude=["number", "bool"]).columns:
            converted[name], strays = self._numbers(frame[name])
            if len(strays):
                raise self._not_a_number(name, strays, "")
        block = with_columns(frame, converted).to_numpy(float, na_value=np.nan)
        return pd.DataFrame(block, index=frame.index, columns=frame.columns, copy=False)

    def _numbers(self, cells: pd.Series) -> tuple[pd.Series, pd.Series]:
        """The numbers among cells of text, and the cells that are neither a number nor missing."""
        marks = str.maketrans(",.", ".,") if self.dialect.decimal == "," else {}
        missing = _NO_NUMBER | {word.casefold() for word in self.dialect.missing or ()}
        numbers, strays = {}, []
        for cell in cells.dropna().unique():
            if cell.casefold() in missing:
                continue
            if _NUMBER.fullmatch(text := cell.translate(marks)):
                numbers[cell] = float(text)
            else:
                strays.append(cell)
        return cells.map(numbers).astype(float), cells[cells.isin(strays)]

    @staticmethod
    def _meant_as_numbers(cells: pd.Series, values: pd.Series, strays: pd.Series) -> bool:
        """Whether these are measurements with some bad cells, and not labels like 1, 2, 3+."""
        marked = sum(bool(_MARKED.fullmatch(cell)) for cell in strays)
        measured = marked or values.nunique() > _FEW_LEVELS or (values.dropna() % 1 > 0).any()
        return bool(measured) and 2 * (values.count() + marked) > cells.count()

    def _not_a_number(self, name: str, strays: pd.Series, way_out: str) -> InputError:
        cell, row = strays.iloc[0], strays.index[0]
        where = f"row {row!r}" if isinstance(row, str) else f"data row {row + 1}"
        if _MARKED.fullmatch(cell):
            advice = "Use one decimal mark (--decimal names it) and no thousands separators"
        elif row == self.frame.index[0]:
            advice = "Correct that cell, or remove a row of units below the header"
        else:
            advice = "Correct or empty that cell"
        return InputError(
            f"{self.name}: {cell[:80]!r} in column {name!r}, {where}, is not a number. {advice}{way_out}."
        )

    def _labels(self, name: str) -> pd.Series:
        labels = pd.Series(self.ids(name), self.frame.index, dtype=object, name=name)
        labels = labels.mask(labels == "")
        present = labels.dropna().unique()
        if self.dialect.missing is not None:
            missing = {word.casefold() for word in self.dialect.missing}
        elif self.types.get(name) == "categorical":
            missing = _INSDC if self.missing_schemes.get(name) == "insdc:missing" else set()
        else:  # In a column of "+" and "-", or "EU" and "NA", both are labels.
            missing = _NO_LABEL if sum(label.casefold() not in _NO_LABEL for label in present) > 1 else _INSDC
        return labels.mask(labels.isin([label for label in present if label.casefold() in missing]))

    def _one_spelling(self, name: str, labels: pd.Series) -> pd.Series:
        """Refuse "Case" beside "case": as two classes they would give a wrong result."""
        seen: dict[str, str] = {}
        for label in labels.dropna().unique():
            word = label.rstrip(".")
            # Short labels that differ in case, such as the genotypes Aa and aa, are meant to.
            if (
                len(word) > 2
                and word.replace(" ", "").isalpha()
                and seen.setdefault(fold(word), label) != label
            ):
                raise InputError(
                    f"{self.name}: column {name!r} has both {seen[fold(word)]!r} and {label!r}. "
                    f"Spell them alike, or pass --categorical {name!r} if they differ."
                )
        return labels


def read_sheet(path: PathLike, dialect: Dialect, as_text: bool | Collection[str] = ()) -> Sheet:
    """Read a file's table, without its empty rows, comments and row of totals."""
    path = Path(path)
    if dialect.decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {dialect.decimal!r}.")
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    name = path.name
    try:
        cells = open_cells(path, dialect, as_text)
        name += f" (sheet {cells.worksheet!r})" if cells.worksheet else ""
        frame = _named_columns(cells.frame)
        frame = with_columns(frame, {each: _tidied(frame[each]) for each in _untidy(frame)})
        types, schemes = _directive(frame, "#q2:types"), _directive(frame, "#q2:missing")
        frame = _data_rows(frame, all_comments=as_text is True)
    except InputError as error:
        raise InputError(f"Cannot read {name}: {str(error).rstrip('.')}.") from error
    return Sheet(name, frame, replace(dialect, decimal=cells.decimal), types, schemes)


def with_columns(frame: pd.DataFrame, columns: Mapping[str, pd.Series]) -> pd.DataFrame:
    """`frame` with some columns replaced. Assigning them one by one is slow on a wide table."""
    if not columns:
        return frame
    return pd.concat([frame.drop(columns=list(columns)), pd.DataFrame(columns)], axis=1)[frame.columns]


def _untidy(frame: pd.DataFrame) -> list[str]:
    return [name for name, kind in frame.dtypes.items() if is_bool_dtype(kind) or not is_numeric_dtype(kind)]


def _tidied(column: pd.Series) -> pd.Series:
    codes, cells = pd.factorize(column.astype(object).map(str, na_action="ignore"))
    tidied = np.array([*(tidy(cell) or np.nan for cell in cells), np.nan], dtype=object)
    return pd.Series(tidied[codes], column.index, dtype=object)


def _named_columns(frame: pd.DataFrame) -> pd.DataFrame:
    names = np.array([tidy(name) for name in frame.columns], dtype=object)
    used = (names != "") | frame.notna().any().to_numpy()
    frame = frame.set_axis(names, axis=1).loc[:, used]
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
    rows = frame[frame.iloc[:, 0] == name]
    return {column: str(cell).lower() for column, cell in rows.iloc[0].items()} if len(rows) else {}


def _data_rows(frame: pd.DataFrame, all_comments: bool) -> pd.DataFrame:
    frame = frame.dropna(how="all")
    first = frame.iloc[:, 0].astype(str)
    marked = first.str.match("#|```", na=False).to_numpy(bool, copy=True)
    if marked.all() or not all_comments:
        # "#1" may be an ID; a row of text that starts with "#" is not.
        marked[marked] = [
            not any(_NUMBER.fullmatch(str(cell)) for cell in row.dropna())
            for _, row in frame[marked].iterrows()
        ]
    frame = frame[~marked]
    if len(frame) > 1 and fold(str(frame.iloc[-1].dropna().iloc[0])) in _TOTALS and _lone_total(frame):
        frame = frame.iloc[:-1]
    if frame.empty:
        raise InputError("it has a header but no rows of data")
    return frame.reset_index(drop=True)


def _lone_total(frame: pd.DataFrame) -> bool:
    """Whether the last row's "Total" is not just a label that other rows have too."""
    column = frame[frame.iloc[-1].first_valid_index()]
    return (column == column.iloc[-1]).sum() == 1
