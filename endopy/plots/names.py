"""Features' names as a paper writes them: taxa in italics, and long names cut where they say least.

What is returned here carries the marks of `italics`. `style.plain` turns them into what matplotlib draws.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import islice

from endopy.files.lineages import LETTERS, RANKS, is_lineage, named, split
from endopy.plots.italics import italic, unmarked
from endopy.plots.style import LABEL_LENGTH, one_line, shorten

_RANK = dict(zip(LETTERS, RANKS, strict=True))
_PREFIXED = re.compile(rf"([{LETTERS}])(__?)(unnamed_)?([\[A-Z].*?)( \(.+\))?")
# A sequence variant's ID, and then the taxon that it was assigned to, as `prepare_taxa` names it.
_VARIANT = re.compile(r"([0-9a-f]{8}|(?i:asv|z?otu)_?\d+)_([A-Z][a-z]+(?:_.+)?)")
_LATIN = r"[A-Z][a-z]+(?:a|us|um|is|es|as|io|bacter|ix|ex|on)"
_BINOMIAL = re.compile(rf"\[?{_LATIN}\]?(?:_[A-Z])?(?:[_ ](?:[a-z]{{2,}}\b|[a-z]{{2,}}_).*)?")
_TELLTALE = re.compile(
    r"[A-Z][a-z]*(?:bacter|acterium|coccus|bacillus|monas|[a-z]{3}ella|spira|vibrio|myces|oides|stridium)"
    r"[_ ](?:sp|[a-z]+(?:a|us|um|is|i|ae|ns|es))(?:[_ .].*)?"
)
# The endings that the codes of nomenclature give each rank. They tell `f_Lachnospiraceae` from `f_Score`.
_USUAL = {
    "k": r"Bacteria|Archaea|Eukaryota|Fungi|Viruses",
    "p": r"[A-Z][a-z]+(?:ota|etes|cutes|bacteria|microbia)",
    "c": r"[A-Z][a-z]+(?:ia|cilli|etes|cutes)",
    "o": r"[A-Z][a-z]{4,}ales",
    "f": r"[A-Z][a-z]+(?:aceae|idae)",
    "g": _LATIN + r"(?<!tion)(?<!sion)(?<!ies)",
    "s": rf"{_LATIN}[_ ](?:sp|[a-z]+(?:a|us|um|is|i|ae|ns|es|le))(?:[_ .].*)?",
    "t": rf"{_LATIN}[_ ][a-z]+[_ ].+",
}
_UPRIGHT = {"sp", "spp", "subsp", "cf", "str", "var"}
_NO_EPITHET = {
    "bacterium",
    "archaeon",
    "group",
    "clade",
    "unclassified",
    "noname",
    "oral",
    "incertae",
    "sensu",
}
# So many names that can only be taxa make a table one of taxa, whose less usual names are then taxa too.
_ENOUGH_TAXA = 3


class Names:
    """How the features of one table are written.

    Examples
    --------
    >>> names = Names(["s_Clostridium_sp_ASF356", "g_unnamed_Lachnospiraceae", "p_Value"])
    >>> [unmarked(label) for label in names.labels(["s_Clostridium_sp_ASF356", "g_unnamed_Lachnospiraceae"])]
    ['Clostridium sp. ASF356', 'unnamed genus of Lachnospiraceae']
    >>> names.is_taxon("p_Value")
    False
    """

    def __init__(self, features: Iterable[object]) -> None:
        self._features = list(map(str, features))
        sure = (name for name in self._features if _as_taxon(name, False))
        self._of_taxa = len(list(islice(sure, _ENOUGH_TAXA))) == _ENOUGH_TAXA

    def is_taxon(self, name: object) -> bool:
        return _as_taxon(str(name), self._of_taxa) is not None

    def whole(self, name: object) -> str:
        """One name, unshortened."""
        taxon = _as_taxon(str(name), self._of_taxa)
        return taxon if taxon and str(name) not in self._namesakes else one_line(unmarked(str(name)))

    @cached_property
    def _namesakes(self) -> set[str]:
        """The taxa that a paper's way of writing would not tell apart, such as one genus in two lineages."""
        taxa = {name: unmarked(text) for name in self._features if (text := _as_taxon(name, self._of_taxa))}
        copies = Counter(taxa.values())
        return {name for name, text in taxa.items() if copies[text] > 1}

    def labels(self, names: Iterable[object], length: int | None = LABEL_LENGTH) -> list[str]:
        """A label for each name, of about `length` characters at most. They differ wherever the names do."""
        return shorten(map(self.whole, names), length)

    def within(self, text: str, names: Iterable[str]) -> str:
        """`text`, such as a rule's, with each of `names` that it holds written whole."""
        held = sorted((name for name in names if name and name in text), key=len, reverse=True)
        pattern = rf"(?<!\w)(?:{'|'.join(map(re.escape, held))})(?!\w)"
        return re.sub(pattern, lambda found: self.whole(found[0]), text) if held else text


def labels(names: Iterable[object], width: int | None = LABEL_LENGTH) -> list[str]:
    """`Names.labels`, where the names are all that is known of the table."""
    given = list(names)
    return Names(given).labels(given, width)


def written(text: str, names: Iterable[object]) -> str:
    """`Names.within`, where the names are all that is known of the table."""
    known = list(map(str, names))
    return Names(known).within(text, known)


@lru_cache(maxsize=1 << 16)
def _as_taxon(name: str, among_taxa: bool) -> str | None:
    """`name` as a paper writes it, or None if it is not a taxon's."""
    name = one_line(unmarked(name))
    if is_lineage(name) and (lineage := named(split(name))):
        depth = len(split(name)) - 1
        return _at_rank(LETTERS[depth], lineage[-1], unnamed=len(lineage) <= depth)
    if found := _PREFIXED.fullmatch(name):
        letter, underscores, unnamed, own, namesake = found.groups()
        if among_taxa or underscores == "__" or unnamed or re.fullmatch(_USUAL[letter], own):
            return _at_rank(letter, own, bool(unnamed)) + (namesake or "")
    elif found := _VARIANT.fullmatch(name):
        return f"{_italicised(found[2])} ({found[1]})"
    elif _TELLTALE.fullmatch(name) or (among_taxa and re.search("[_ ]", name) and _BINOMIAL.fullmatch(name)):
        return _italicised(name)
    return None


def _at_rank(letter: str, name: str, unnamed: bool) -> str:
    """A reader knows a genus, a binomial and a family by their form. Any other rank is spelt out."""
    text = _italicised(name)
    if unnamed:
        return f"unnamed {_RANK[letter]} of {text}"
    plain_rank = {"g": True, "s": " " in text, "t": " " in text, "f": name.endswith(("aceae", "idae"))}
    return text if plain_rank.get(letter) else f"{text} ({_RANK[letter]})"


def _italicised(name: str) -> str:
    """The genus and the epithet in italics; "sp.", and the codes of strains and clades, upright."""
    words = name.replace("_", " ").split()
    latin = int(bool(re.fullmatch(r"\[?[A-Z][a-z]+\]?([-/][A-Z][a-z]+)*", words[0])))
    if latin and words[1:] and re.fullmatch("[a-z]{3,}", words[1]) and words[1] not in _UPRIGHT | _NO_EPITHET:
        latin = 2
    rest = [f"{word}." if word in _UPRIGHT else word for word in words[latin:]]
    return " ".join([italic(" ".join(words[:latin]))] * bool(latin) + rest)
