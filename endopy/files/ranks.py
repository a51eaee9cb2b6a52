"""The rank of each name in a table's lineages.

A name gets one of `RANKS`, or none if it lies between them: from the user's list, from its prefix, from a known
scheme that the names agree with, or from the names alone.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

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
    rank_of,
)
from endopy.files.paths import Path

Ranks = tuple[int | None, ...]
"""The rank of each name in a path, or None for one that lies between the ranks."""

RANK_WORDS = {word: rank for words in (RANKS, LETTERS) for rank, word in enumerate(words)}
RANK_WORDS |= {"sk": DOMAIN, "superkingdom": DOMAIN, "division": PHYLUM}
MINOR_RANK = re.compile(rf"(sub|super|infra|parv)({'|'.join(RANKS)}|division|group|tribe)|tribe|clade|realm")

_USUAL: Ranks = tuple(range(KINGDOM, len(RANKS)))
_WITH_DOMAIN: Ranks = (DOMAIN, *_USUAL)  # Also PR2 up to version 4, whose supergroup counts as the kingdom.
_PR2: Ranks = (DOMAIN, KINGDOM, PHYLUM, None, *_USUAL[2:-1])
_NEXT: dict[int | None, int] = {rank: max(rank + 1, PHYLUM) for rank in range(len(RANKS) - 1)}
_MOST_CLASHES = 0.1  # Tuned: every database has a few names whose ending belies their rank.
_FEWEST_CLASHES = 3
_OPTION = "Name the ranks in their order, as in --lineage-ranks domain,phylum,class,order,family,genus"
_BELOW_FAMILY = re.compile(r".*(inae|oideae|eae|ini|_group|_complex|_clade)")


def named_ranks(words: str | Iterable[str]) -> Ranks:
    """The user's list of ranks. A minor rank, or "-", marks a name to pass over."""
    words = [word.strip().lower() for word in (words.split(",") if isinstance(words, str) else words)]
    ranks = tuple(map(_named_rank, words))
    main = [rank for rank in ranks if rank is not None]
    if not main or main != sorted(set(main)):
        raise InputError(f"List each rank once, from the highest down; got {','.join(words)!r}.")
    return ranks


def _named_rank(word: str) -> int | None:
    if word not in RANK_WORDS and word != "-" and not MINOR_RANK.fullmatch(word):
        raise InputError(f"{word!r} is no rank. Choose from {', '.join(RANKS)}, or - for a name to skip.")
    return RANK_WORDS.get(word)


def ranks_of(paths: Collection[Path], listed: Ranks | None) -> tuple[dict[Path, Ranks], list[str]]:
    """The ranks of each path, and a sentence for each assumption. One path alone may not show them."""
    if listed is not None:
        return {path: _listed_ranks(path, listed) for path in paths}, []
    kinds = defaultdict(list)
    for path in paths:
        kinds[_kind(path)].append(path)
    found = {path: _prefixed_ranks(path) for path in kinds.pop("prefixed", [])}
    _check_prefixes(found)
    for path in kinds.pop("lone names", []):
        found[path] = tuple(rank or KINGDOM for rank in _ranks_by_name(path, set()))
    assumptions = []
    for kind, group in kinds.items():
        ranks, sentence = _bare_ranks(group, kind == "eukaryotes", is_most=2 * len(group) > len(paths))
        found |= ranks
        assumptions.append(sentence)
    return found, list(filter(None, assumptions))


def _kind(path: Path) -> str:
    """Eukaryotes have more ranks than bacteria in most databases, so each kind is judged apart."""
    top = path[0][1] if path else ""
    if any(prefix for prefix, _ in path):
        return "prefixed"
    if re.match(r"(?i)eukary", top):
        return "eukaryotes"
    return "others" if len(path) > 1 or re.fullmatch(f"(?i){KINGDOMS}", top) else "lone names"


def _listed_ranks(path: Path, ranks: Ranks) -> Ranks:
    if any(name for _, name in path[len(ranks) :]):
        raise InputError(
            f"--lineage-ranks lists {counted(len(ranks), 'rank')}, but {_quoted(path)} has {len(path)} names."
        )
    return ranks


def _prefixed_ranks(path: Path) -> Ranks:
    """A name without a prefix is of the next rank, unless another name claims that."""
    ranks = [RANK_WORDS.get(prefix) for prefix, _ in path]
    if ranks.count(KINGDOM) > 1 and DOMAIN not in ranks:  # KrakenTools writes k__Eukaryota|k__Fungi.
        ranks[ranks.index(KINGDOM)] = DOMAIN
    for at, (prefix, _) in enumerate(path):
        after = _NEXT.get(ranks[at - 1]) if at else KINGDOM
        if not prefix and after not in ranks:
            ranks[at] = after
        elif ranks[at] == DOMAIN and KINGDOM in ranks[:at]:  # PR2's d: for SINTAX is a supergroup.
            ranks[at] = None
    return tuple(ranks)


def _shown_ranks(path: Path) -> Iterable[tuple[int, int]]:
    """The position and rank of each name that shows its rank, but for repeats of the name above."""
    names = [name for _, name in path]
    for at, (above, name) in enumerate(zip(["", *names], names, strict=False)):
        if name != above and (rank := rank_of(name)):
            yield at, rank
        elif above and name.startswith(f"{above}_") and genus_of(name) == above and rank_of(above) != FAMILY:
            yield at, SPECIES


def _clashes(found: dict[Path, Ranks]) -> tuple[dict[str, tuple[int, int | None]], int]:
    """The names whose ending belies the rank given, with both ranks; and how many names show a rank at all."""
    shown = {
        path[at][1]: (rank, ranks[at] if at < len(ranks) else None)
        for path, ranks in found.items()
        for at, rank in _shown_ranks(path)
    }
    return {name: both for name, both in shown.items() if both[0] != both[1]}, len(shown)


def _check_prefixes(found: dict[Path, Ranks]) -> None:
    """DADA2 calls PR2's first seven ranks kingdom to species, unless it is told their names."""
    clashes, n_shown = _clashes(found)
    labelled = [(name, shown, given) for name, (shown, given) in clashes.items() if given is not None]
    if len(labelled) >= _FEWEST_CLASHES and 2 * len(labelled) > n_shown:
        name, shown, given = labelled[0]
        raise InputError(
            f"The lineages' ranks seem shifted: {name!r} is labelled as {RANKS[given]}, but by its name it is "
            f"of the rank {RANKS[shown]}. {_OPTION}."
        )


def _bare_ranks(paths: list[Path], eukaryotes: bool, is_most: bool) -> tuple[dict[Path, Ranks], str]:
    """Ranks for lineages without prefixes, and what was assumed."""
    deepest = max(paths, key=_named_length)
    length = _named_length(deepest)
    whose = "Lineages of eukaryotes" if eukaryotes else "Lineages"
    if scheme := _scheme(paths, length, eukaryotes):
        words = ", ".join("a minor rank" if rank is None else RANKS[rank] for rank in scheme[:length])
        return dict.fromkeys(paths, scheme), f"{whose} have no prefixes, and were read as {words}." * (
            length > 1
        )
    genera = set(filter(None, (genus_of(name) for path in paths for _, name in path)))
    found = {path: _ranks_by_name(path, genera) for path in paths}
    if is_most and not _reach_families(found, length):
        raise InputError(f"The ranks of lineages such as {_quoted(deepest)} cannot be told. {_OPTION}.")
    return found, f"{whose} follow no fixed list of ranks, so only names that show their rank were used."


def _scheme(paths: list[Path], length: int, eukaryotes: bool) -> Ranks | None:
    """The first scheme that the names agree with. If none shows its rank, only their number can speak for one."""
    if eukaryotes:
        likely = _PR2 if max(map(len, paths)) == len(_PR2) else _USUAL if length == 1 else None
    else:
        likely = _USUAL if length < len(_USUAL) else None
    for scheme in (_USUAL, _WITH_DOMAIN, _PR2):
        clashes, n_shown = _clashes(dict.fromkeys(paths, scheme))
        agrees = len(clashes) <= _MOST_CLASHES * n_shown if n_shown else scheme == likely
        if agrees and length <= len(scheme):
            return scheme
    return None


def _reach_families(found: dict[Path, Ranks], length: int) -> bool:
    """Whether most of the long lineages have a name that shows itself to be a family, or lower."""
    long = [ranks for path, ranks in found.items() if 2 * _named_length(path) > length]
    return 2 * sum(not {FAMILY, GENUS, SPECIES}.isdisjoint(ranks) for ranks in long) > len(long)


def _named_length(path: Path) -> int:
    ends = (at + 1 for at, (_, name) in enumerate(path) if not is_placeholder(name, DOMAIN, ""))
    return max(ends, default=0)


def _ranks_by_name(path: Path, genera: set[str]) -> Ranks:
    """For NCBI's full lineages and their like, in which any number of clades lie between the ranks."""
    ranks: list[int | None] = []
    last = FAMILY if len(path) == 1 and genus_of(path[0][1]) else -1
    for at, (_, name) in enumerate(path):
        rank = _rank_by_name(name, last, known_genus=at > 0 and name in genera)
        if rank is not None and rank > last:
            ranks.append(last := rank)
        else:
            ranks.append(None)
    return tuple(ranks)


def _rank_by_name(name: str, last: int, known_genus: bool) -> int | None:
    """`last` is the lowest rank above the name."""
    if re.fullmatch(KINGDOMS, name):
        return DOMAIN if re.fullmatch(DOMAINS, name) else KINGDOM
    if (genus := genus_of(name)) and (last >= FAMILY or rank_of(genus) == GENUS):
        return SPECIES
    if rank := rank_of(name):
        return rank
    if known_genus or (last == FAMILY and not _BELOW_FAMILY.fullmatch(name)):
        return GENUS
    return PHYLUM if name.endswith("ota") else None


def _quoted(path: Path) -> str:
    return quoted(";".join(name for _, name in path))
