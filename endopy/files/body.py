"""Reading the rows of delimited text, once its separator and header are known."""

import io
import warnings
from collections.abc import Collection
from contextlib import suppress
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.workers import Progress, Workers
from endopy.files.numbers import NO_NUMBER

# From 3.1, pandas reads every float exactly, and deprecates the option that asks for it.
_PANDAS = tuple(int(part) for part in pd.__version__.split(".")[:2])
_EXACT_FLOATS = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
BLOCK_CHARACTERS = 1 << 21


def read_rows(text: str, separator: str, decimal: str, width: int, as_text: Collection[int]) -> pd.DataFrame:
    """Any rows. Columns of plain numbers become numbers, but for those in `as_text`."""
    too_wide = (
        f"a row has more cells than the {width} of the header. "
        "Check the header, and put quotes around cells that hold the separator"
    )
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            frame = pd.read_csv(
                io.BytesIO(text.encode(errors="replace")),
                sep=separator,
                decimal=decimal,
                names=range(width + 1),
                index_col=False,
                dtype=dict.fromkeys(as_text, object),
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                low_memory=False,
                **_EXACT_FLOATS,
            )
    except pd.errors.ParserWarning as error:
        raise InputError(too_wide) from error
    except pd.errors.ParserError as error:
        unclosed = "EOF inside string" in str(error)
        raise InputError("a quote is opened and never closed" if unclosed else too_wide) from error
    except OverflowError as error:
        raise InputError("it holds a whole number too large for any measurement") from error
    spare = frame.pop(width).notna()
    if spare.any():
        raise InputError(f"{too_wide} (the row starts with {frame[0][spare].iloc[0]!r})")
    return frame.copy()  # One block of memory for each type, not for each column: far faster when wide.


def read_regular_rows(
    text: str, start: int, separator: str, decimal: str, numeric: list[bool], progress: Progress
) -> pd.DataFrame | None:
    """The rows from `start`, if all are whole and their `numeric` columns hold numbers; or else None.

    pandas keeps 16 bytes for each cell besides its value, and pays for each column of each block, so a large
    table goes through NumPy's reader into one array.
    """
    runs = [(is_number, len(list(run))) for is_number, run in groupby(numeric)]
    fields = np.dtype([(f"f{at}", float if kind else object, (n,)) for at, (kind, n) in enumerate(runs)])
    numbers = np.empty((text.count("\n", start) + 1, sum(numeric)))
    words = np.empty((len(numbers), numeric.count(False)), object)
    ends = [start]
    while ends[-1] < len(text):
        ends.append(text.find("\n", ends[-1] + BLOCK_CHARACTERS) + 1 or len(text))

    def number(cell: str) -> float:
        try:
            return float(cell if decimal == "." else cell.replace(".", "?").replace(",", "."))
        except ValueError:
            if cell and cell.strip().casefold() not in NO_NUMBER:
                raise
            return np.nan

    # NumPy's own conversion knows neither a missing value nor a decimal comma, but is several times as fast.
    everywhere: dict[int, Any] = {at: number for at, kind in enumerate(numeric) if kind}
    gappy: dict[int, Any] = {} if decimal == "." else dict(everywhere)

    def block(begin: int, end: int) -> np.ndarray | None:
        lines = text[begin:end]
        if '"' in lines and (lines.count('"') % 2 or f'{separator} "' in lines):
            return None
        for converters in (gappy, everywhere):
            with suppress(ValueError):
                stream = io.StringIO(lines)
                return np.loadtxt(stream, fields, None, separator, converters, ndmin=1, quotechar='"')  # type: ignore[call-overload]
        return None

    filled, positions = 0, np.arange(len(numeric))
    spans = list(pairwise(ends))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of a block of empty lines.
        for rows in Workers(1, progress).map(block, spans, "Reading"):
            if rows is None:
                return None
            for array, kind in ((numbers, True), (words, False)):
                if parts := [rows[f"f{at}"] for at, run in enumerate(runs) if run[0] == kind]:
                    np.concatenate(parts, axis=1, out=array[filled : filled + len(rows)])
            gaps = np.isnan(numbers[filled : filled + len(rows)]).any(axis=0)
            gappy |= dict.fromkeys(positions[numeric][gaps].tolist(), number)
            filled += len(rows)
    frame = pd.DataFrame(numbers[:filled], columns=positions[numeric], copy=False)
    with warnings.catch_warnings(action="ignore", category=pd.errors.PerformanceWarning):
        for at, cells in zip(positions[np.logical_not(numeric)].tolist(), words[:filled].T, strict=True):
            frame.insert(at, at, pd.Series(np.where(cells == "", np.nan, cells), dtype=object))
    return frame
