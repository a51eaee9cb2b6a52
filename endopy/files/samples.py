"""The sample sheet, and matching its IDs to a table's."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.files.cleaning import read_sheet
from endopy.files.sheet import Dialect, PathLike, Sheet
from endopy.files.tools import metaphlan
from endopy.rformat.names import syntactic_name

_ENDING = re.compile(r"[_.-](?=.*[A-Za-z]{3})")


def read_samples(path: PathLike, dialect: Dialect, id_column: str | None = None) -> Sheet:
    """Read a sample sheet, with the sample IDs as the index of its frame."""
    sheet = read_sheet(path, dialect)
    sheet = sheet.samples or sheet
    key = sheet.find(id_column) if id_column else sheet.id_column()
    ids = sheet.ids(sheet.frame.columns[0] if key is None else key)
    frame = sheet.frame.set_axis(ids)[ids != ""]
    frame = frame if frame.index.is_unique else frame[~frame.duplicated()]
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

    IDs match as text. Failing that, a label matches the one ID that R's `make.names` would have turned into it,
    and names match without an ending that one side has throughout, as tools take over from file names.
    """
    labels, ids = set(labels), set(ids)
    exact = _themselves(labels & ids)
    labels, ids = labels - exact.keys(), ids - exact.keys()
    if not labels or not ids:
        return exact
    respelled = _respellings(ids)
    found = {label: respelled[label] for label in labels & respelled.keys()}
    if not exact and not found:
        found = _without_ending(labels, respelled | _themselves(ids))
        found = found or _inverted(_without_ending(ids, _themselves(labels)))
    return exact | _inverted(_inverted(found))


def _themselves(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}


def _inverted(matches: dict[str, str]) -> dict[str, str]:
    """The other way round, without the names that two others match."""
    counts = Counter(matches.values())
    return {other: name for name, other in matches.items() if counts[other] == 1}


def _respellings(ids: Collection[str]) -> dict[str, str]:
    """The ID that each other spelling stands for."""
    in_r = _inverted({name: syntactic_name(name) for name in ids})
    return in_r | {name + metaphlan.SAMPLE_ENDING: name for name in ids}


def _without_ending(names: Iterable[str], stems: dict[str, str]) -> dict[str, str]:
    """What `stems` has for each of `names` without its ending. Two endings, as _T1 and _T2, are no match."""
    by_ending: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        for cut in _ENDING.finditer(name):
            if (stem := name[: cut.start()]) in stems:
                by_ending[name[cut.start() :]][name] = stems[stem]
    return next(iter(by_ending.values())) if len(by_ending) == 1 else {}
