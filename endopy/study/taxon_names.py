"""The short names of prepared taxa, and their rows in the table of lineages."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping

from endopy.files.lineages import spell
from endopy.files.names import FAMILY, GENUS, RANKS, SPECIES
from endopy.study.ranks import ASV, RANK_NAMES, Taxon

_HASH = re.compile(r"[0-9a-f]{32}")


def distinct_names(taxa: Collection[Taxon]) -> dict[Taxon, str]:
    """Short names for `taxa` and their families and genera. Namesakes get the ancestor that parts them."""
    everyone = {*taxa, *(t.above(depth) for t in taxa for depth in (FAMILY, GENUS) if depth < t.depth)}
    namesakes = defaultdict(list)
    for taxon in sorted(t for t in everyone if t.lineage or t.depth == ASV):
        is_hash = _HASH.fullmatch(taxon.feature)
        namesakes[taxon._replace(feature=taxon.feature[: 8 if is_hash else None]).short_name].append(taxon)
    names: dict[Taxon, str] = {}
    for name, group in namesakes.items():
        marks = [""] if len(group) == 1 else _marks(group)
        names |= {
            taxon: f"{name} ({mark})" if mark else name for taxon, mark in zip(group, marks, strict=True)
        }
    return names


def _marks(namesakes: list[Taxon]) -> list[str]:
    for depth in reversed(range(len(RANKS))):
        marks = ["".join(t.lineage[depth : depth + 1]) or f"no {RANKS[depth]}" for t in namesakes]
        if len(set(marks)) == len(marks):
            return marks
    return [str(number + 1) for number in range(len(namesakes))]


def lineage_row(taxon: Taxon, names: Mapping[Taxon, str], twins: list[str]) -> list[str | None]:
    """A row of `PreparedTaxa.taxa`."""
    in_family = taxon.depth <= SPECIES and any(taxon.lineage[FAMILY : FAMILY + 1])
    ranks = [
        names[taxon.above(depth)][2:] if in_family and depth <= taxon.depth else None
        for depth in (FAMILY, GENUS, SPECIES)
    ]
    return [names[taxon], *ranks, RANK_NAMES[taxon.depth], spell(taxon.lineage), "; ".join(twins)]
