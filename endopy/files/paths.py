"""Lineages as databases and classifiers spell them, each read as a path of names.

The path alone says which row of a table lies under which.
"""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import islice

from endopy.files.names import KINGDOMS, RANKS, is_unassigned, most, some_of

Step = tuple[str, str]
"""A name in a path: its prefix without the underscores, and the name itself."""
Path = tuple[Step, ...]

# R's read.csv turns the separators in a column name into points. SINTAX writes d:Bacteria,p:Bacillota.
_SEPARATOR = re.compile(r"[;|]|,(?=[a-z]:)|(?<!\.)\.{1,3}(?=[dkpcofgstx]__|D_\d+__|__)")
_DOTTED = re.compile(rf"({KINGDOMS})\.[A-Z][^;|]*")
_PREFIX = re.compile(rf"D_\d\d?__|([a-z]+)__|([a-z]|{'|'.join(RANKS)}):|([dkpcofgstx-])_(?!_)")
_ROOT = re.compile(r"(?i)root|cellular_organisms")
_START = re.compile(
    r"(sk|[dkpcofgstxr]|D_\d|domain|kingdom)__.*(;|\||\.[kpcofgstx]__|\.D_\d__)|(sk|[dk]|D_0)__"
    r"|[dk]:.*[,;]\s*[a-z]:|[dk-]_.*[;|]\s*[kpcofgs]_|(?i:(root|cellular.organisms)\s*[;|])"
    rf"|(?i:({KINGDOMS})(:\w+)?(\([\d.]+\))?\s*[;|])|({KINGDOMS})\.[A-Z]"
    r"|([\w ()-]+[;|]\s*)*[A-Z][a-z]{3,}(aceae|ales)(\([\d.]+\))?[;|]\s*[A-Z]"
)
# A spreadsheet's UPPER, PROPER or Replace leaves prefixes in capitals, or with spaces for their underscores.
_LETTER = r"sk|[dkpcofgst]|D[_ ]\d{1,2}"
_RETYPED = re.compile(
    rf"(?!(sk|[dkpcofgst]|D_\d)__)(?i:({_LETTER})(__|  )(({KINGDOMS})$|.*[;|.]\s*({_LETTER})(__|  )))"
)
_RETYPED_PREFIX = re.compile(rf"(?i)(?<![^;|.])\s*({_LETTER})(__|  |\s*$)")
_CONFIDENCE = re.compile(r"\s*\(\d+(\.\d+)?%?\)$")


def is_lineage(text: str) -> bool:
    return bool(_START.match(text) or _RETYPED.match(text))


def mostly_lineages(cells: Collection[object]) -> bool:
    """Whether most cells are lineages, leaving aside the empty and the unassigned ones."""
    return most(
        is_lineage, [cell for cell in some_of(cells) if isinstance(cell, str) and not is_unassigned(cell)]
    )


def some_lineages(names: Iterable[str]) -> bool:
    """Whether at least two are lineages."""
    return len(list(islice(filter(is_lineage, names), 2))) > 1


def path_of(text: str) -> Path:
    """The names of a lineage, from the first below the root."""
    if _RETYPED.match(text):
        text = _RETYPED_PREFIX.sub(_usual_prefix, text)
    parts = re.split(r"\.(?=[A-Z])", text) if _DOTTED.fullmatch(text) else _SEPARATOR.split(text.rstrip("; "))
    path = tuple(map(_step, parts))
    start = next((at for at, (_, name) in enumerate(path) if not _ROOT.fullmatch(name)), len(path))
    return path[start:]


def _usual_prefix(found: re.Match[str]) -> str:
    letter = found[1]
    return f"D_{letter[2:]}__" if letter[-1].isdigit() else f"{letter.lower()}__"


@lru_cache(maxsize=1 << 16)
def _step(part: str) -> Step:
    part = _CONFIDENCE.sub("", part.strip())
    found = _PREFIX.match(part)
    prefix = "".join(filter(None, found.groups())) if found else ""
    return prefix, "_".join(part[found.end() if found else 0 :].strip('"').split())
