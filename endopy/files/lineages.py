"""Lineages as databases and classifiers spell them, and the rank of each name in them.

A lineage is written as a path of names. The path alone says which row of a table lies under which. Each name
then gets one of `RANKS`, or none if it lies between them: from its prefix, from the user's list, from a known
scheme that the names agree with, or from the names alone.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import counted, quoted
from endopy.files.names import (
    DOMAIN,
    DOMAINS,
    FAMILY,
    GENUS,
    KINGDOM,
    KINGDOMS,
    LETTERS,
    PHYLUM,
    RANKS,
    SPECIES,
    genus_of,
    is_placeholder,
    is_unassigned,
    rank_of,
)

Lineage = tuple[str, ...]
"""The name at each of `RANKS` down to the last that has one, with "" at a rank that has none."""

Ranks = tuple[int | None, ...]
"""The rank of each name in a path, or None for one that lies between the ranks."""

RANK_WORDS = {word: rank for words in (RANKS, LETTERS) for rank, word in enumerate(words)}
RANK_WORDS |= {"sk": DOMAIN, "superkingdom": DOMAIN, "division": PHYLUM}
MINOR_RANK = re.compile(rf"(sub|super|infra|parv)({'|'.join(RANKS)}|division|group|tribe)|tribe|clade|realm")

_USUAL: Ranks = tuple(range(KINGDOM, len(RANKS)))
_WITH_DOMAIN: Ranks = (DOMAIN, *_USUAL)  # Also PR2 up to version 4, whose supergroup counts as the kingdom.
_PR2: Ranks = (DOMAIN, KINGDOM, PHYLUM, None, *_USUAL[2:-1])
_MOST_CLASHES = 0.1  # Tuned: every database has a few names whose ending belies their rank.
_FEWEST_CLASHES = 3
_OPTION = "Name the ranks in their order, as in --lineage-ranks domain,phylum,class,order,family,genus"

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
_BELOW_FAMILY = re.compile(r".*(inae|oideae|eae|ini|_group|_complex|_clade)")

Step = tuple[str, str]
"""A name in a path: its prefix without the underscores, and the name itself."""


class Lineages(dict[str, str]):
    """The lineage of each column of a table, kept in its `attrs`; and the user's ranks for them, if any."""

    ranks: Ranks | None = None

    def __deepcopy__(self, memo: Any) -> "Lineages":
        return self  # pandas deep-copies `attrs` for every column taken from a frame.


@dataclass(frozen=True)
class Ranked:
    """The lineages of one table, by their text, and a sentence for each assumption about their ranks."""

    paths: dict[str, tuple[Step, ...]]
    lineages: dict[str, Lineage]
    assumptions: list[str]


def is_lineage(text: str) -> bool:
    return bool(_START.match(text) or _RETYPED.match(text))


def mostly_lineages(cells: Iterable[object], most_seen: int = 500) -> bool:
    """Whether most cells are lineages, leaving aside the empty and the unassigned ones."""
    column = pd.Series(cells, dtype=object).dropna()
    texts = map(str, column.iloc[:: len(column) // most_seen + 1])
    found = [is_lineage(text) for text in texts if not is_unassigned(text)]
    return 2 * sum(found) > len(found)


def named_ranks(words: str | Iterable[str]) -> Ranks:
    """The user's list of ranks. A minor rank, or "-", marks a name to pass over."""
    words = [word.strip().lower() for word in (words.split(",") if isinstance(words, str) else words)]
    for word in words:
        if word not in RANK_WORDS and word != "-" and not MINOR_RANK.fullmatch(word):
            raise InputError(f"{word!r} is no rank. Choose from {', '.join(RANKS)}, or - for a name to skip.")
    ranks = tuple(RANK_WORDS.get(word) for word in words)
    main = [rank for rank in ranks if rank is not None]
    if not main or main != sorted(set(main)):
        raise InputError(f"List each rank once, from the highest down; got {','.join(words)!r}.")
    return ranks


def trimmed(lineage: Lineage) -> Lineage:
    """A lineage down to its last name."""
    return trimmed(lineage[:-1]) if lineage and not lineage[-1] else lineage


def spell(lineage: Lineage) -> str:
    steps = enumerate(lineage)
    return ";".join(f"{LETTERS[rank]}__{name}" for rank, name in steps if name or rank > KINGDOM)


@lru_cache(maxsize=2)
def rank_lineages(texts: tuple[str, ...], ranks: Ranks | None = None) -> Ranked:
    """Read the lineages of one table together, since one alone may not show its ranks."""
    paths = {text: _path(text) for text in texts}
    assumptions: list[str] = []
    if ranks is not None:
        found = {path: _listed_ranks(path, ranks) for path in paths.values()}
    else:
        found = {path: _prefixed_ranks(path) for path in paths.values() if any(prefix for prefix, _ in path)}
        _check_prefixes(found)
        kinds = defaultdict(list)
        for path in dict.fromkeys(paths.values()):
            if path not in found:
                kinds[_kind(path)].append(path)
        for kind, group in kinds.items():
            found |= _bare_ranks(group, kind, 2 * len(group) > len(paths), assumptions)
    lineages = _one_spelling(_one_top({path: _lineage(path, each) for path, each in found.items()}))
    return Ranked(paths, {text: lineages[path] for text, path in paths.items()}, assumptions)


def _path(text: str) -> tuple[Step, ...]:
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


def _listed_ranks(path: Sequence[Step], ranks: Ranks) -> Ranks:
    if any(name for _, name in path[len(ranks) :]):
        raise InputError(
            f"--lineage-ranks lists {counted(len(ranks), 'rank')}, but {_quoted(path)} has {len(path)} names."
        )
    return ranks


def _prefixed_ranks(path: Sequence[Step]) -> Ranks:
    """A name without a prefix is of the next rank, unless another name claims that."""
    ranks = [RANK_WORDS.get(prefix) for prefix, _ in path]
    if ranks.count(KINGDOM) > 1 and DOMAIN not in ranks:  # KrakenTools writes k__Eukaryota|k__Fungi.
        ranks[ranks.index(KINGDOM)] = DOMAIN
    for at, (prefix, _) in enumerate(path):
        before = ranks[at - 1] if at else DOMAIN
        if not prefix and before is not None and (after := max(before + 1, PHYLUM if at else 0)) < len(RANKS):
            ranks[at] = None if after in ranks else after
    return tuple(ranks)


def _shown_ranks(path: Sequence[Step]) -> Iterable[tuple[int, int]]:
    """The position and rank of each name that shows its rank, but for repeats of the name above."""
    names = [name for _, name in path]
    for at, (above, name) in enumerate(zip(["", *names], names, strict=False)):
        if name != above and (rank := rank_of(name)):
            yield at, rank
        elif above and name.startswith(f"{above}_") and genus_of(name) == above and rank_of(above) != FAMILY:
            yield at, SPECIES


def _clashes(found: dict[tuple[Step, ...], Ranks]) -> tuple[dict[str, tuple[int, int | None]], int]:
    """The names whose ending belies the rank given, with both ranks; and how many names show a rank at all."""
    shown = {
        path[at][1]: (rank, ranks[at] if at < len(ranks) else None)
        for path, ranks in found.items()
        for at, rank in _shown_ranks(path)
    }
    return {name: both for name, both in shown.items() if both[0] != both[1]}, len(shown)


def _check_prefixes(found: dict[tuple[Step, ...], Ranks]) -> None:
    """DADA2 calls PR2's first seven ranks kingdom to species, unless it is told their names."""
    clashes, n_shown = _clashes(found)
    labelled = [(name, shown, given) for name, (shown, given) in clashes.items() if given is not None]
    if len(labelled) >= _FEWEST_CLASHES and 2 * len(labelled) > n_shown:
        name, shown, given = labelled[0]
        raise InputError(
            f"The lineages' ranks seem shifted: {name!r} is labelled as {RANKS[given]}, but by its name it is "
            f"of the rank {RANKS[shown]}. {_OPTION}."
        )


def _kind(path: Sequence[Step]) -> str:
    """Eukaryotes have more ranks than bacteria in most databases, so each kind is judged apart."""
    top = path[0][1] if path else ""
    if re.match(r"(?i)eukary", top):
        return "eukaryotes"
    return "others" if len(path) > 1 or re.fullmatch(f"(?i){KINGDOMS}", top) else "lone names"


def _bare_ranks(
    paths: list[tuple[Step, ...]], kind: str, is_most: bool, assumptions: list[str]
) -> dict[tuple[Step, ...], Ranks]:
    """Ranks for lineages without prefixes."""
    if kind == "lone names":
        return {path: tuple(r or KINGDOM for r in _ranks_by_name(path, set())) for path in paths}
    deepest = max(paths, key=_named_length)
    length = _named_length(deepest)
    whose = "of eukaryotes " if kind == "eukaryotes" else ""
    # Where no name shows its rank, only the number of names can speak for a scheme.
    if kind == "eukaryotes":
        likely = _PR2 if max(map(len, paths)) == len(_PR2) else _USUAL if length == 1 else None
    else:
        likely = _USUAL if length < len(_USUAL) else None
    for scheme in (_USUAL, _WITH_DOMAIN, _PR2):
        clashes, n_shown = _clashes(dict.fromkeys(paths, scheme))
        if length <= len(scheme) and (
            len(clashes) <= _MOST_CLASHES * n_shown if n_shown else scheme == likely
        ):
            words = ", ".join("a minor rank" if rank is None else RANKS[rank] for rank in scheme[:length])
            assumptions += [f"Lineages {whose}have no prefixes, and were read as {words}."] * (length > 1)
            return dict.fromkeys(paths, scheme)
    genera = {genus for path in paths for _, name in path if (genus := genus_of(name))}
    found = {path: _ranks_by_name(path, genera) for path in paths}
    long = [ranks for path, ranks in found.items() if 2 * _named_length(path) > length]
    if is_most and 2 * sum(not {FAMILY, GENUS, SPECIES}.isdisjoint(ranks) for ranks in long) <= len(long):
        raise InputError(f"The ranks of lineages such as {_quoted(deepest)} cannot be told. {_OPTION}.")
    assumptions.append(
        f"Lineages {whose}follow no fixed list of ranks, so only names that show their rank were used."
    )
    return found


def _named_length(path: Sequence[Step]) -> int:
    ends = (at + 1 for at, (_, name) in enumerate(path) if not is_placeholder(name, DOMAIN, ""))
    return max(ends, default=0)


def _ranks_by_name(path: Sequence[Step], genera: set[str]) -> Ranks:
    """For NCBI's full lineages and their like, in which any number of clades lie between the ranks."""
    ranks: list[int | None] = []
    last = -1
    for _, name in path:
        if re.fullmatch(KINGDOMS, name):
            rank: int | None = DOMAIN if re.fullmatch(DOMAINS, name) else KINGDOM
        elif genus_of(name) and (last >= FAMILY or len(path) == 1 or rank_of(genus_of(name)) == GENUS):
            rank = SPECIES
        elif not (rank := rank_of(name)):
            follows_family = last == FAMILY and not _BELOW_FAMILY.fullmatch(name)
            is_genus = follows_family or (name in genera and name != path[0][1])
            rank = GENUS if is_genus else PHYLUM if name.endswith("ota") else None
        ranks.append(rank if rank is not None and rank > last else None)
        last = max(last, -1 if rank is None else rank)
    return tuple(ranks)


def _lineage(path: Sequence[Step], ranks: Ranks) -> Lineage:
    """Put the names in their ranks, without placeholders, and give an epithet its genus."""
    names = [""] * len(RANKS)
    above = ""
    for (_, name), rank in zip(path, ranks, strict=False):
        if not is_placeholder(name, DOMAIN if rank is None else rank, above):
            above = name
            if rank is not None and not names[rank]:
                names[rank] = name
    genus, species = names[GENUS], names[SPECIES]
    if genus and species and (species[0].islower() or "_" not in species) and not species.startswith(genus):
        names[SPECIES] = f"{genus}_{species}"
    if species and not any(names[:SPECIES]):
        names[GENUS] = genus_of(species) or ""
    return trimmed(tuple(names))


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


def _quoted(path: Sequence[Step]) -> str:
    return quoted(";".join(name for _, name in path))
