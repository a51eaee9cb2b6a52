"""Emu's combined table, of long reads."""

from endopy.files.sheet import Sheet

_LAST_RANKS = ["order", "class", "phylum", "superkingdom"]


def combined_table(sheet: Sheet) -> Sheet:
    """The ranks come first, from the lowest up. A taxon that a sample lacks has an empty cell, not a zero."""
    names = list(sheet.frame.columns)
    end = names.index("superkingdom") + 1 if sheet.has("superkingdom") else 0
    if names[:end][-len(_LAST_RANKS) :] != _LAST_RANKS:
        return sheet
    return sheet.with_frame(sheet.frame.fillna(dict.fromkeys(set(names[end:]) - set(sheet.text_columns), 0)))
