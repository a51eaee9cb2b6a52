"""Features' names as a paper writes them: taxa in italics, and long names cut where they say least.

What is returned here carries the marks of `italics`. `style.plain` turns them into what matplotlib draws.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import islice

from endopy._utils.errors import InputError
from endopy.files.lineages import rank_lineages
from endopy.files.names import LETTERS, RANKS, is_feature, is_variant
from endopy.files.paths import is_lineage
from endopy.plots.italics import italic, unmarked
from endopy.plots.style import LABEL_LENGTH, one_line, shorten

_RANK = dict(zip(LETTERS, RANKS, strict=True))
_PREFIXED = re.compile(rf"([{LETTERS}])(__?)(unnamed_)?([\[A-Z].*?)( \(.+\))?")
_LATIN = r"\[?[A-Z][a-z]+(?:a|us|um|is|es|as|io|bacter|ix|ex)\]?(?<!ies)"
_EPITHET = r"(?:sp|[a-z]+(?:a|us|um|is|i|ae|ns|es|le))(?:[_ .].*)?"
# The forms that tell `g_Phocea` from `g_Force`, where no stem of a well-known genus does.
_USUAL = {"p": r"[A-Z][a-z]+(?:ota|etes|cutes|bacteria)", "g": _LATIN, "s": rf"{_LATIN}[_ ]{_EPITHET}"}
_WORD_OR_BINOMIAL = re.compile(rf"[A-Z][a-z]+(?:[_ ]{_EPITHET})?")
_LOOSE_BINOMIAL = re.compile(rf"{_LATIN}(?:_[A-Z])?[_ ](?:[a-z]{{2,}}|[FGS]GB\d+)(?:[_ .].*)?")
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

    def in_note(self, note: str) -> str:
        """A result's note, with the names that it quotes written whole."""
        for name in self._features:
            if name in note:
                note = note.replace(repr(name), self.whole(name))
        return note

    def within(self, text: str, names: Iterable[str]) -> str:
        """`text`, such as a rule's, with each of `names` that it holds written whole."""
        held = sorted((name for name in names if name and name in text), key=len, reverse=True)
        pattern = rf"(?<!\w)(?:{'|'.join(map(re.escape, held))})(?!\w)"
        return re.sub(pattern, lambda found: self.whole(found[0]), text) if held else text


@lru_cache(maxsize=1 << 16)
def _as_taxon(name: str, among_taxa: bool) -> str | None:
    """`name` as a paper writes it, or None if it is not a taxon's."""
    name = one_line(unmarked(name))
    if is_lineage(name):
        return _last_of_lineage(name)
    if found := _PREFIXED.fullmatch(name):
        letter, underscores, unnamed, own, namesake = found.groups()
        usual = is_feature(own) or (letter in _USUAL and re.fullmatch(_USUAL[letter], own))
        sure = among_taxa or underscores == "__" or unnamed or usual
        return _at_rank(letter, own, bool(unnamed)) + (namesake or "") if sure else None
    # `prepare_taxa` names a sequence variant by its ID, or the start of its hash, and then its taxon.
    variant, _, taxon = name.partition("_")
    if (is_variant(variant) or re.fullmatch("[0-9a-f]{8}", variant)) and re.match("[A-Z][a-z]", taxon):
        return f"{_italicised(taxon)} ({variant})"
    sure = _WORD_OR_BINOMIAL.fullmatch(name) and is_feature(name)
    return _italicised(name) if sure or (among_taxa and _LOOSE_BINOMIAL.fullmatch(name)) else None


def _last_of_lineage(text: str) -> str | None:
    try:
        ranked = rank_lineages((text,))
    except InputError:  # Its ranks cannot be told.
        return None
    if not (lineage := ranked.lineages[text]) or lineage[-1].islower():
        return None
    last = ranked.paths[text][-1][1]
    if last and lineage[-1].endswith(last):
        return _at_rank(LETTERS[len(lineage) - 1], lineage[-1], False)
    return f"unnamed member of {_italicised(lineage[-1])}"


def _at_rank(letter: str, name: str, unnamed: bool) -> str:
    """A reader knows a genus, a binomial and a family by their form. Any other rank is spelt out."""
    text = _italicised(name)
    if unnamed:
        return f"unnamed {_RANK[letter]} of {text}"
    plain_rank = {"g": True, "s": " " in text, "t": " " in text, "f": name.endswith(("aceae", "idae"))}
    return text if plain_rank.get(letter) else f"{text} ({_RANK[letter]})"


def _italicised(name: str) -> str:
    """The genus and the epithet in italics; "sp.", and the codes of strains and clades, upright."""
    words = re.sub(r"(?<!\d)_|_(?!\d)", " ", name).split()
    if words[-1] == "virus":
        return italic(" ".join(words))
    latin = int(bool(re.fullmatch(r"\[?[A-Z][a-z]+\]?([-/][A-Z][a-z]+)*", words[0])))
    if latin and words[1:] and re.fullmatch("[a-z]{3,}", words[1]) and words[1] not in _UPRIGHT | _NO_EPITHET:
        latin = 2
    rest = [f"{word}." if word in _UPRIGHT else word for word in words[latin:]]
    return " ".join([italic(" ".join(words[:latin]))] * bool(latin) + rest)
