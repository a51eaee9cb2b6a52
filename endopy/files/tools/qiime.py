"""QIIME 2's artifacts, and the directives of its sample sheets."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path

from endopy._utils.errors import InputError
from endopy.files.limits import damage_named, read_whole
from endopy.files.numbers import INSDC_MISSING
from endopy.files.sheet import Sheet, with_columns

NOT_SAMPLES = {"confidence", "consensus"}
_DATA = re.compile(r"[^/]+/data/(feature-table\.biom|taxonomy\.tsv)")


def unpack(path: Path) -> bytes:
    """The feature table or the taxonomy inside an artifact."""
    with path.open("rb") as file:
        with damage_named("QIIME 2 artifact"):
            archive = zipfile.ZipFile(file)
            members = [archive.open(name) for name in filter(_DATA.fullmatch, archive.namelist())]
        if not members:
            raise InputError("this QIIME 2 artifact holds neither a feature table nor a taxonomy")
        return read_whole(members[0], "QIIME 2 artifact")


def with_directives(sheet: Sheet) -> Sheet:
    """Follow the rows `#q2:types` and `#q2:missing`, which are then skipped as comments."""
    types, schemes = _directive(sheet, "#q2:types"), _directive(sheet, "#q2:missing")
    columns = {name: sheet.frame[name] for name, scheme in schemes.items() if scheme == "insdc:missing"}
    emptied = {name: cells.mask(cells.str.casefold().isin(INSDC_MISSING)) for name, cells in columns.items()}
    frame = with_columns(sheet.frame, emptied) if emptied else sheet.frame
    return replace(sheet, frame=frame, types={**sheet.types, **types})


def _directive(sheet: Sheet, name: str) -> dict[str, str]:
    first = list(map(str, sheet.frame[sheet.frame.columns[0]].tolist()))
    row = sheet.frame.iloc[first.index(name)].items() if name in first else ()
    return {str(column): str(cell).lower() for column, cell in row}
