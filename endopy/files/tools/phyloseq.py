"""A study saved from R: a phyloseq object, one of its parts, a matrix or a data frame."""

import pandas as pd

from endopy._utils.damage import expect
from endopy._utils.errors import InputError
from endopy.files.cells import FEATURE_IDS, SAMPLE_IDS, Cells, with_row_names
from endopy.files.limits import check_size
from endopy.rformat.value import NA_INTEGER, NULL, RValue

REFUSED = {
    ("OTU", "Sample", "Abundance"): "in the long form of psmelt. Pass the phyloseq object, from saveRDS"
}
_VECTORS = ("double", "integer", "logical", "character")


def read(value: RValue | None) -> Cells:
    classes = (value := value or NULL).strings("class")
    if "phyloseq" in classes:
        return Cells(
            _counts(value.attribute("otu_table")),
            samples_in="columns",
            samples=_slot(value.attribute("sam_data"), SAMPLE_IDS),
            taxonomy=_slot(value.attribute("tax_table"), FEATURE_IDS),
        )
    if "otu_table" in classes:
        return Cells(_counts(value), samples_in="columns")
    frame = _frame(value)
    if value.attribute("row.names").kind == "integer" and frame.iloc[:, 0].is_unique:
        frame = frame.reset_index(drop=True)  # Sorting a frame leaves such numbers, beside its IDs.
    return Cells(with_row_names(frame))


def _counts(value: RValue) -> pd.DataFrame:
    """An `otu_table`, with the taxa in rows."""
    frame = _frame(value)
    return _with_ids(frame if value.attribute("taxa_are_rows").numbers(1)[0] else frame.T, FEATURE_IDS)


def _slot(value: RValue, header: str) -> pd.DataFrame | None:
    return _with_ids(_frame(value), header) if value else None


def _with_ids(frame: pd.DataFrame, header: str) -> pd.DataFrame:
    frame = frame.drop(columns=header, errors="ignore")
    return with_row_names(frame.set_axis(frame.index.astype(str)), header)


def _frame(value: RValue) -> pd.DataFrame:
    if value.kind == "list" and value.attribute("row.names"):
        return _data_frame(value)
    if value.kind in _VECTORS and (names := value.attribute("dimnames")) and names.at(1):
        return _matrix(value, *(list(map(str, names.at(axis).texts())) for axis in (0, 1)))
    kind = next((f"an object of class {name}" for name in value.strings("class")), "no table")
    raise InputError(f"it holds {kind}. Save a phyloseq object, a data frame, or a matrix with column names")


def _data_frame(value: RValue) -> pd.DataFrame:
    """A matrix within it, such as the scores of an ordination, gives a column for each of its own."""
    named = zip(value.strings("names"), value.elements(), strict=False)
    vectors = [(str(name), _column(each)) for name, each in named if each.kind in _VECTORS]
    n_rows, rows = min((len(cells) for _, cells in vectors), default=0), _row_names(value)
    expect(n_rows and not any(len(cells) % n_rows for _, cells in vectors), "a data frame has no whole rows")
    columns = [
        pd.Series(
            cells.array[at : at + n_rows], name=name if len(cells) == n_rows else f"{name}.{at // n_rows + 1}"
        )
        for name, cells in vectors
        for at in range(0, len(cells), n_rows)
    ]
    frame = pd.concat(columns, axis=1)
    return frame.set_axis(rows) if len(rows) == n_rows else frame


def _row_names(value: RValue) -> list[str]:
    """R keeps IDs such as 101 as integers. If the rows are only counted, it keeps NA and their number."""
    names = value.attribute("row.names").labels()
    return [] if NA_INTEGER in names[:1] else list(map(str, names))


def _matrix(value: RValue, rows: list[str], columns: list[str]) -> pd.DataFrame:
    cells = _column(RValue(value.kind, value.value)).to_numpy()
    n_rows = len(rows) or len(cells) // max(len(columns), 1)
    expect(n_rows * len(columns) == len(cells), "a matrix has the wrong shape")
    check_size(n_rows, len(columns))
    return pd.DataFrame(cells.reshape(len(columns), n_rows).T, rows or None, columns, copy=False)


def _column(value: RValue) -> pd.Series:
    cells = pd.Series(RValue(value.kind, value.value).to_python(), copy=False)
    if "factor" in value.strings("class"):
        return cells.map(dict(enumerate(value.strings("levels"), 1))).astype("category")
    return cells.astype(float).map({0: "FALSE", 1: "TRUE"}) if value.kind == "logical" else cells
