"""Lineages as MetaPhlAn, Greengenes, SILVA, GTDB, mothur and DADA2 spell them."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.files.delimited import fold
from endopy.files.sheet import Sheet, is_text, read_sheet
from endopy.files.sources import Dialect, PathLike

RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
LETTERS = "kpcofgst"
GENUS, SPECIES = 5, 6

Lineage = tuple[str, ...]

_DEPTHS = {letter: depth for depth, letter in enumerate(LETTERS)} | {"d": 0, "sk": 0}
_RANK_COLUMNS = {rank: depth for depth, rank in enumerate(RANKS)} | {"domain": 0, "superkingdom": 0}
_RANK_COLUMNS |= {f"rank{depth + 1}": depth for depth in range(7)}
_LINEAGE_COLUMNS = {"taxonomy", "taxon", "consensuslineage", "lineage"}
# R's read.csv turns the separators in a column name into points.
_SEPARATOR = re.compile(r"[;|]|(?<!\.)\.{1,3}(?=[dkpcofgst]__|D_\d+__|__)")
_PREFIX = re.compile(r"(?:(sk|[dkpcofgst])|D_(\d{1,2}))__")
_KINGDOMS = "Bacteria|Archaea|Eukaryota|Fungi|Viruses"
_START = re.compile(
    r"(sk|[dkpcofgst]|D_\d)__.*(;|\||\.[pcofgst]__|\.D_\d__)|(sk|[dk]|D_0)__"
    rf"|(?i:(Root;\s*)?({_KINGDOMS})(\(\d+\))?\s*[;|])"
)
# A spreadsheet's UPPER, PROPER or Replace leaves prefixes in capitals, or with spaces for their underscores.
_LETTER = r"sk|[dkpcofgst]|D[_ ]\d{1,2}"
_RETYPED = re.compile(
    rf"(?!(sk|[dkpcofgst]|D_\d)__)(?i:({_LETTER})(__|  )(({_KINGDOMS})$|.*[;|.]\s*({_LETTER})(__|  )))"
)
_RETYPED_PREFIX = re.compile(rf"(?i)(?<![^;|.])\s*({_LETTER})(__|  |\s*$)")
_CONFIDENCE = re.compile(r"\(\d+(\.\d+)?\)$")
_NO_NAME = re.compile(
    r"_*|NA|(?i:none|other|ambiguous_taxa|incertae_sedis|(\w+_)?metagenome"
    r"|(uncultured|unclassified|unidentified|unassigned|unknown)(_.*)?|.*_unclassified)"
)


class Lineages(dict[str, str]):
    """The lineage of each column of a table, kept in its `attrs`."""

    def __deepcopy__(self, memo: Any) -> "Lineages":
        return self  # pandas deep-copies `attrs` for every column taken from a frame.


def is_lineage(text: str) -> bool:
    return bool(_START.match(text) or _RETYPED.match(text))


def mostly_lineages(cells: Iterable[object]) -> bool:
    found = [is_lineage(str(cell)) for cell in cells if not pd.isna(cell)]
    return 2 * sum(found) > len(found)


def split(text: str) -> Lineage:
    """The name at each rank as written, with "" at a rank that has none."""
    names: dict[int, str] = {}
    depth = -1
    if _RETYPED.match(text):
        text = _RETYPED_PREFIX.sub(_usual_prefix, text)
    for part in _SEPARATOR.split(re.sub("(?i)^Root;", "", text).rstrip("; ")):
        part = _CONFIDENCE.sub("", part.strip())
        depth += 1
        if prefix := _PREFIX.match(part):
            depth = _DEPTHS[prefix[1]] if prefix[1] else int(prefix[2])
            part = part[prefix.end() :]
        names[depth] = "_".join(part.split())
    return tuple(names.get(depth, "") for depth in range(min(max(names) + 1, len(RANKS))))


def _usual_prefix(found: re.Match[str]) -> str:
    letter = found[1]
    return f"D_{letter[2:]}__" if letter[-1].isdigit() else f"{letter.lower()}__"


def named(lineage: Lineage) -> Lineage:
    """Blank the words that stand for "no name", and give an epithet its genus. Unassigned reads give ()."""
    names = ["" if _NO_NAME.fullmatch(name) else name for name in lineage]
    if len(names) > SPECIES and names[GENUS] and names[SPECIES]:
        genus, species = names[GENUS], names[SPECIES]
        if (species[0].islower() or "_" not in species) and not species.startswith(genus):
            names[SPECIES] = f"{genus}_{species}"
    return trimmed(tuple(names))


def trimmed(lineage: Lineage) -> Lineage:
    """A lineage down to its last name."""
    return trimmed(lineage[:-1]) if lineage and not lineage[-1] else lineage


def spell(lineage: Lineage) -> str:
    return ";".join(f"{letter}__{name}" for letter, name in zip(LETTERS, lineage, strict=False))


def lineage_columns(sheet: Sheet) -> list[str]:
    """The one column of whole lineages, or the columns of one rank each; or none."""
    text = [
        name for name in sheet.frame.select_dtypes(exclude="number").columns if is_text(sheet.frame[name])
    ]
    for name in text:
        if fold(name) in _LINEAGE_COLUMNS and mostly_lineages(sheet.frame[name]):
            return [name]
    ranks = [name for name in sheet.frame.columns if fold(name) in _RANK_COLUMNS]
    return ranks if len(set(ranks) & set(text)) > 1 else []


def lineages_in(sheet: Sheet, columns: list[str]) -> list[str]:
    """Each row's lineage from `columns`."""
    if len(columns) == 1 and fold(columns[0]) not in _RANK_COLUMNS:
        return list(sheet.ids(columns[0]))
    columns = sorted(columns, key=lambda name: _RANK_COLUMNS[fold(name)])
    prefixes = [f"{LETTERS[_RANK_COLUMNS[fold(name)]]}__" for name in columns]
    return [
        ";".join(
            prefix + re.sub("[;|]", "_", _PREFIX.sub("", cell, count=1))
            for prefix, cell in zip(prefixes, row, strict=True)
            if cell not in ("", "NA")
        )
        for row in zip(*(sheet.ids(name) for name in columns), strict=True)
    ]


def read_taxonomy(path: PathLike, dialect: Dialect) -> Lineages:
    """Read the lineage of each feature ID from a QIIME 2 taxonomy or a DADA2 or phyloseq matrix."""
    sheet = read_sheet(path, dialect, as_text=True)
    names = list(sheet.frame.columns)
    if is_lineage(names[1]):  # Greengenes and QIIME 1 write no header.
        return Lineages(
            {names[0]: names[1]} | dict(zip(sheet.ids(names[0]), sheet.ids(names[1]), strict=True))
        )
    columns = (
        lineage_columns(sheet)
        or [name for name in names if fold(name) in _LINEAGE_COLUMNS or mostly_lineages(sheet.frame[name])][
            :1
        ]
    )
    key = sheet.id_column()
    key = next((name for name in names if name not in columns), None) if key is None else key
    if not columns or key is None:
        raise InputError(
            f"{sheet.name} is no taxonomy: it needs a column of IDs, and either a column 'Taxon' of lineages "
            f"or a column for each rank (Kingdom, Phylum, ...). Its header has {listed(names)}."
        )
    lineages = Lineages()
    for feature, lineage in zip(sheet.ids(key), lineages_in(sheet, columns), strict=True):
        if lineages.setdefault(feature, lineage) != lineage:
            raise InputError(f"{sheet.name} gives {feature!r} two lineages. Keep one.")
    return lineages
