"""The sample sheet, and matching its IDs to a table's."""

from collections import Counter
from collections.abc import Collection, Iterable

import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.files.sheet import Sheet, read_sheet
from endopy.files.sources import Dialect, PathLike
from endopy.rformat.names import syntactic_name


def read_samples(path: PathLike, dialect: Dialect, id_column: str | None = None) -> Sheet:
    """Read a sample sheet, with the sample IDs as the index of its frame."""
    sheet = read_sheet(path, dialect, as_text=True)
    key = sheet.find(id_column) if id_column else sheet.id_column()
    ids = sheet.ids(sheet.frame.columns[0] if key is None else key)
    frame = sheet.frame.set_axis(ids)[ids != ""]
    frame = frame[~frame.duplicated()]
    refuse_repeats(frame.index, sheet.name, ", or name the column of sample IDs with --id-column")
    return sheet.with_frame(frame)


def refuse_repeats(ids: pd.Index, source: str, way_out: str = "") -> None:
    if not ids.is_unique:
        where = f" in column {ids.name!r}" if ids.name else ""
        raise InputError(
            f"{source} has {listed(ids[ids.duplicated()].unique())} more than once{where}. "
            f"Give each its own ID{way_out}."
        )


def match_ids(labels: Iterable[str], ids: Collection[str]) -> dict[str, str]:
    """The ID that each of a table's `labels` stands for, where there is one.

    IDs match as text. Failing that, a label matches the one ID that R's `make.names` or MetaPhlAn's
    `_profile` would have turned into it.
    """
    known = set(ids)
    labels = list(labels)
    matches = {label: label for label in labels if label in known}
    spellings = [(spelling, each) for each in known - set(matches) for spelling in _respellings(each)]
    counts = Counter(spelling for spelling, _ in spellings)
    respelled = {spelling: each for spelling, each in spellings if counts[spelling] == 1}
    for label in labels:
        if label not in matches and label in respelled and respelled[label] in known:
            matches[label] = respelled[label]
            known.remove(respelled[label])
    return matches


def _respellings(name: str) -> set[str]:
    return {syntactic_name(name), f"{name}_profile"}
