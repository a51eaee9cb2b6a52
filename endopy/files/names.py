"""What a name alone says: that it is a taxon, of which rank, or that it stands for no taxon at all."""

import re
from collections.abc import Callable, Collection
from functools import lru_cache
from itertools import islice
from typing import Any

RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
LETTERS = "dkpcofgst"
DOMAIN, KINGDOM, PHYLUM, CLASS, ORDER, FAMILY, GENUS, SPECIES, STRAIN = range(len(RANKS))

DOMAINS = "Bacteria|Archaea|Eukaryota|Eukarya|Viruses"
KINGDOMS = f"{DOMAINS}|Fungi|Metazoa|Viridiplantae|Animalia|Plantae|Chromista|Protozoa"
_NAMES_KEPT = 1 << 16
_NAMES_SEEN = 1000

# The endings that the codes of nomenclature prescribe. Subclasses of algae, fungi and bacteria end in -idae too,
# and the Syndiniales are a class in PR2.
_ENDINGS = {
    ORDER: re.compile(r"[A-Z][a-z]{3,}(?<!em)(?<!Syndini)ales"),
    FAMILY: re.compile(r"[A-Z][a-z]{2,}(aceae|(?<!phyc)(?<!mycet)(?<!bacter)(?<!microb)idae)"),
}
# The usual stems of microbial genera, and genera without one that are common in people, soil and water.
_GENUS = re.compile(
    r"[A-Z][a-z]+(bacter|bacterium|bacillus|baculum|coccus|monas|vibrio|spira|spirillum|myces|plasma|virus"
    r"|clostridium|bacteroides|microbium|thrix|cola|filum|ibaca|fractor|(?<!r)(?<!ub)(?<!ric)ella)"
    r"|Acidovorax|Adlercreutzia|Akkermansia|Alistipes|Anaerostipes|Anaerotruncus|Aspergillus|Atopobium|Bacillus"
    r"|Bacteroides|Bilophila|Blastocystis|Blautia|Bradyrhizobium|Burkholderia|Candida|Capnocytophaga"
    r"|Cladosporium|Clostridium|Dialister|Dorea|Escherichia|Finegoldia|Fusarium|Haemophilus|Hafnia|Holdemania"
    r"|Leptotrichia|Leuconostoc|Malassezia|Megasphaera|Neisseria|Penicillium|Peptoniphilus|Proteus|Ralstonia"
    r"|Rhizobium|Romboutsia|Roseburia|Rothia|Serratia|Slackia|Sneathia|Subdoligranulum|Treponema|Vibrio|Yersinia"
)
_BINOMIAL = re.compile(
    r"((?:Candidatus_)?\[?[A-Z][a-z]+\]?(?:_[A-Z]{1,2})?)_"
    r"(?!(?:group|clade|complex|cluster|subdivision|sensu|incertae|unclassified|organisms)(?:_|$))"
    r"(?:[a-z]{3,}|sp\.?_?[A-Z\d])(?!.*(?:group|complex)$).*"
)
_LATIN = re.compile(r"\[?[A-Z][a-z]{3,}(us|um|a|er|es|as|is|io|ix|ax|ns)(?![a-z])")
_FIRST_WORD = re.compile(r"(?:Candidatus[ _.]|X\.|\[)?([A-Za-z]*)")
_VARIANT = re.compile(r"[ACGTN]{8,}|(?i:z?otu|asv)[ _.-]?\d+|[0-9a-f]{32}")
# A rank's prefix, MetaPhlAn's bins, numbered taxa, and the IDs of KEGG, MetaCyc, UniRef, COG, Pfam, GO and EC.
_CODED = re.compile(
    r"[dkpcofgst]__|[FGS]GB\d|(?i:genus|species|taxon|taxa|family|pathway)[ _.-]?\d"
    r"|(K|M|ko|map|PF)\d{5}|([\w+.-]*[.-])?PWY|UniRef\d|COG\d{4}|GO[:.]\d{7}|(EC[:.])?\d\.\d+\.\d+\.\d+"
)
_UNASSIGNED = re.compile(
    r"(?i)(|-1|na|others?|un(classified|known|assigned|identified|annotated)|not?[ _.](assigned|hits?|blast.hit)"
    r"|(reads_)?unmapped|unintegrated|ungrouped|uniref\d+_unknown|__[a-z_]+|cannot be assigned.*)([;|].*|\.[._].*)?"
)
_TOTAL = re.compile(r"(?i)(grand[ _.]?)?totals?([ _.]?(reads|counts?))?|sum|root|cellular[ _.]organisms")
_ABOUT_SAMPLES = re.compile(
    r"(?i)(host[ _.]?|n[ _.]?)?(age|bmi|sex|gender|weight|height|depth|reads|library|(sub)?class|group|label|status"
    r"|target|outcome|diagnosis|disease|treatment|subject|patient|sample|batch|run|site|visit|day|week|month|year"
    r"|time(point)?|ph|temperature|shannon|simpson|chao1|richness)([ _.(].*|id)?"
)
_UNNAMED = "un(cultured|classified|identified|assigned|known|defined|determined)|no_?(rank|name)"
_PLACEHOLDER = re.compile(
    rf"(?i)[_?.-]*|[01](\.\d+)?|n/?a|nan|null|none|others?|ambiguous_taxa|undef|not_(available|assigned|identified)"
    r"|multi-affiliation|(human|mouse)_gut|bacterium_enrichment.*"
    rf"|({_UNNAMED}|environmental)([_.-].*|bacterium)?|.*[_.]({_UNNAMED})|(\w+_)?metagenome"
    r"|(?!.*family_)(.*_)?incertae_sedis|(.*_)?(spp?\.?|(proteo)?bacterium|archaeon)(:\w+)?"
)
# What mothur, PR2, EzBioCloud, microViz and others put before or after the name above, to fill a rank that has none.
_FILLING = rf"X+|[dkpcofg]|ph|cl|or|fam?|gen?|uc|NA|none|other|(?i:{'|'.join(RANKS)})"
_FILLER = re.compile(rf"^(un_)?({_FILLING})_+|[_.-]+\(?({_FILLING})\)?(:\w+)?$")


def some_of(names: Collection[Any]) -> list[Any]:
    """Enough to judge by, from all over a list."""
    return list(islice(names, 0, None, len(names) // _NAMES_SEEN + 1))


def most(test: Callable[[str], bool], names: Collection[str], share: float = 0.5) -> bool:
    """Whether over a `share` of the `names` pass the `test`."""
    seen = some_of(names)
    return sum(map(test, seen)) > share * len(seen)


@lru_cache(_NAMES_KEPT)
def rank_of(name: str) -> int | None:
    """The rank that a name's ending or stem shows, if it shows one."""
    for rank, ending in _ENDINGS.items():
        if ending.fullmatch(name):
            return rank
    return GENUS if _GENUS.fullmatch(name) else None


def genus_of(name: str) -> str | None:
    """The first part of a name that reads as a species, such as Veillonella_parvula."""
    found = _BINOMIAL.fullmatch(name)
    return found[1] if found else None


def is_variant(name: str) -> bool:
    """Whether this is a sequence, its hash, or a name like ASV12."""
    return bool(_VARIANT.fullmatch(name))


def is_feature(name: str) -> bool:
    """Whether this is surely the name of a taxon, a gene family or a pathway."""
    word = _FIRST_WORD.match(name)[1]  # type: ignore[index]
    return bool(_CODED.match(name) or is_variant(name) or re.fullmatch(KINGDOMS, name) or rank_of(word))


def looks_latin(name: str) -> bool:
    """Whether this may well be a genus or species that `is_feature` does not know."""
    return bool(_LATIN.match(name))


def is_unassigned(name: str) -> bool:
    """Whether a row of this name holds the reads that belong to no feature."""
    return bool(_UNASSIGNED.fullmatch(name))


def is_total(name: str) -> bool:
    return bool(_TOTAL.fullmatch(name))


def is_about_samples(name: str) -> bool:
    """Whether this is a usual heading of a sample sheet, such as age."""
    return bool(_ABOUT_SAMPLES.fullmatch(name)) and not is_unassigned(name)


def by_species(names: Collection[str]) -> set[str]:
    """HUMAnN's rows of one taxon's part in a function, where the function has its own row too."""
    known = set(names)
    parts = (name.partition("|") for name in names)
    return {"".join(p) for p in parts if p[0] in known and re.match(r"[kpcofgs]__|unclassified$", p[2])}


@lru_cache(_NAMES_KEPT)
def is_placeholder(name: str, rank: int, above: str) -> bool:
    """Whether `name` only says that there is none at this rank. `above` is the last real name before it."""
    if _PLACEHOLDER.fullmatch(name):
        return True
    if (filled := _FILLER.sub("", name)) != name:
        # GTDB's Clostridium_X is a genus of its own, but it does not lie under a Clostridium.
        return filled == above.partition(":")[0] or rank_of(filled) in (ORDER, FAMILY)
    # SILVA for QIIME 2 repeats a name at the ranks below. A class may rightly be called as its phylum is.
    return name == above and (rank >= SPECIES or rank > (rank_of(name) or STRAIN))
