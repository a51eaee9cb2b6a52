"""A table's lineages, with each name in its rank. `paths` reads their spelling, and `ranks` tells the ranks."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from endopy.files.names import (
    DOMAIN,
    DOMAINS,
    GENUS,
    KINGDOM,
    LETTERS,
    PHYLUM,
    RANKS,
    SPECIES,
    genus_of,
    is_placeholder,
)
from endopy.files.paths import Path, path_of
from endopy.files.ranks import Ranks, ranks_of

Lineage = tuple[str, ...]
"""The name at each of `RANKS` down to the last that has one, with "" at a rank that has none."""


class Lineages(dict[str, str]):
    """The lineage of each column of a table, kept in its `attrs`; and the user's ranks for them, if any."""

    ranks: Ranks | None = None

    def __deepcopy__(self, memo: Any) -> "Lineages":
        return self  # pandas deep-copies `attrs` for every column taken from a frame.


@dataclass(frozen=True)
class Ranked:
    """The lineages of one table, by their text, and a sentence for each assumption about their ranks."""

    paths: dict[str, Path]
    lineages: dict[str, Lineage]
    assumptions: list[str]


def trimmed(lineage: Lineage) -> Lineage:
    """A lineage down to its last name."""
    return trimmed(lineage[:-1]) if lineage and not lineage[-1] else lineage


def spell(lineage: Lineage) -> str:
    steps = enumerate(lineage)
    return ";".join(f"{LETTERS[rank]}__{name}" for rank, name in steps if name or rank > KINGDOM)


@lru_cache(maxsize=2)
def rank_lineages(texts: tuple[str, ...], ranks: Ranks | None = None) -> Ranked:
    """Read the lineages of one table together, since one alone may not show its ranks."""
    paths = {text: path_of(text) for text in texts}
    found, assumptions = ranks_of(dict.fromkeys(paths.values()), ranks)
    lineages = _one_spelling(_one_top({path: _lineage(path, each) for path, each in found.items()}))
    return Ranked(paths, {text: lineages[path] for text, path in paths.items()}, assumptions)


def _lineage(path: Path, ranks: Ranks) -> Lineage:
    """Put the names in their ranks, without placeholders."""
    names = [""] * len(RANKS)
    above = ""
    for (_, name), rank in zip(path, ranks, strict=False):
        if not is_placeholder(name, DOMAIN if rank is None else rank, above):
            above = name
            if rank is not None and not names[rank]:
                names[rank] = name
    if not any(names[:SPECIES]):
        names[GENUS] = genus_of(names[SPECIES]) or ""
    names[SPECIES] = _with_genus(names[SPECIES], names[GENUS])
    return trimmed(tuple(names))


def _with_genus(species: str, genus: str) -> str:
    """Some databases give the epithet alone."""
    is_epithet = species and (species[0].islower() or "_" not in species)
    return f"{genus}_{species}" if is_epithet and not species.startswith(genus) else species


def _one_top(lineages: dict[Any, Lineage]) -> dict[Any, Lineage]:
    """Bacteria are a domain in some databases and a kingdom in others. A table tells them apart only if it must."""
    has_both = any(all(lineage[:PHYLUM]) and len(lineage) > KINGDOM for lineage in lineages.values())

    def moved(lineage: Lineage) -> Lineage:
        tops = [name for name in lineage[:PHYLUM] if name]
        if len(tops) != 1:
            return lineage
        is_domain = has_both and (lineage[DOMAIN] or re.fullmatch(f"(?i){DOMAINS}", tops[0]))
        return trimmed((*((tops[0], "") if is_domain else ("", tops[0])), *lineage[PHYLUM:]))

    return {path: moved(lineage) for path, lineage in lineages.items()}


def _one_spelling(lineages: dict[Any, Lineage]) -> dict[Any, Lineage]:
    """Names that differ only in letter case or a last point, as in an edited taxonomy, are one name."""
    counts = Counter(name for lineage in lineages.values() for name in lineage)
    keys = {name: unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in counts}
    usual = {keys[name]: name for name in sorted(counts, key=lambda name: (counts[name], name)) if name}
    return {path: tuple(name and usual[keys[name]] for name in lineage) for path, lineage in lineages.items()}
