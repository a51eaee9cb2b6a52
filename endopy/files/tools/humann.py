"""HUMAnN's gene families and pathways."""

import re

from endopy._utils.errors import InputError
from endopy._utils.phrases import counted
from endopy.files.names import by_species
from endopy.files.sheet import Sheet

_HEADER = re.compile(r"# ?(Gene ?Family|Pathway|Reaction)\b.*", re.IGNORECASE)
_UNIT = re.compile(r"(_Abundance([-.]RPKs?)?)?([-.](CPM|RELAB))?$")


def joined_table(sheet: Sheet) -> Sheet:
    """Each function has a row, and one more for each species' part in it. Sample names end in their unit."""
    key, *names = sheet.frame.columns
    if not _HEADER.fullmatch(key) and not all("_Abundance" in name for name in names):
        return sheet
    if all("_Coverage" in name for name in names):
        raise InputError(f"{sheet.name} holds the coverage of pathways. Pass HUMAnN's pathabundance table.")
    features = sheet.ids(key)
    if features.is_unique and (parts := by_species(features)):
        rows = counted(len(parts), "row")
        note = f"The parts of single species were left out, so that no read counts twice ({rows})."
        sheet = sheet.with_frame(sheet.frame[~features.isin(parts)], note)
    return sheet.of_features(key, {name: _UNIT.sub("", name, count=1) or name for name in names})
