"""Finding lineages in a table's columns, or in a file of their own."""

import re

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.files.cells import fold
from endopy.files.cleaning import read_sheet
from endopy.files.lineages import Lineages
from endopy.files.names import LETTERS
from endopy.files.paths import is_lineage, mostly_lineages
from endopy.files.ranks import MINOR_RANK, RANK_WORDS
from endopy.files.sheet import Dialect, PathLike, Sheet
from endopy.files.tools import usearch

_WHOLE = re.compile(r"(consensus|full|gtdb|ncbi|silva)?(taxonomy|taxon|taxa|lineage|classification)")
_NUMBERED = re.compile(r"(?:rank|level|taxonomy|ta)(\d\d?)")
_PREFIX = re.compile(r"(?:[a-z]{1,2}|D_\d+)__|[a-z]:")


def _rank(header: str) -> int | None:
    """The rank that a column holds. One letter is no header of a rank: F and S are samples as often."""
    word = fold(header).removeprefix("taxonomy")
    return RANK_WORDS.get(word) if len(word) > 2 else None


def lineage_columns(sheet: Sheet) -> list[str]:
    """The one column of whole lineages, or the columns of one rank each; or none."""
    text = sheet.text_columns
    for name in text:
        if _WHOLE.fullmatch(fold(name)) and any(map(_lists_names, sheet.frame[name].dropna().unique())):
            return [name]
    if len(text) < 2:
        return []
    headers = [name for name in sheet.frame.columns if _is_rank_header(name)]
    # A rank without any name is read as a column of numbers.
    ranks = [name for name in headers if name in text or sheet.frame[name].isna().all()]
    return ranks if len(set(ranks) & set(text)) > 1 else []


def _lists_names(cell: str) -> bool:
    """Under a header that says so, a lineage may be of a database that `is_lineage` does not know."""
    return is_lineage(cell) or cell.count(";") > 1


def _is_rank_header(name: str) -> bool:
    return _rank(name) is not None or bool(
        _NUMBERED.fullmatch(fold(name)) or MINOR_RANK.fullmatch(fold(name))
    )


def lineages_in(sheet: Sheet, columns: list[str]) -> list[str]:
    """Each row's lineage from `columns`."""
    if len(columns) == 1 and _rank(columns[0]) is None:
        return list(sheet.ids(columns[0]))
    prefixes = _prefixes(columns)
    steps = [[_step(prefix, cell) for cell in sheet.ids(name)] for name, prefix in prefixes.items()]
    # Without prefixes, an empty step keeps the later names in their places.
    rows = (filter(None, row) if any(prefixes.values()) else row for row in zip(*steps, strict=True))
    return [";".join(row).rstrip(";") for row in rows] or [""] * len(sheet.frame)


def _prefixes(columns: list[str]) -> dict[str, str]:
    """The columns of ranks in their order, each with its prefix; or else the numbered ones, with none."""
    # Of two columns for one rank the first counts, but a phylum goes before a division.
    ranks = {_rank(name): name for name in sorted(columns, key=lambda name: fold(name) == "division")[::-1]}
    named = {ranks[rank]: f"{letter}__" for rank, letter in enumerate(LETTERS) if rank in ranks}
    numbers = {name: int(found[1]) for name in columns if (found := _NUMBERED.fullmatch(fold(name)))}
    return named or dict.fromkeys(sorted(numbers, key=numbers.__getitem__), "")


def _step(prefix: str, cell: str) -> str:
    if cell in ("", "NA"):
        return ""
    own = _PREFIX.match(cell) if prefix else None
    return prefix + re.sub("[;|]", "_", cell[own.end() if own else 0 :])


def lineages_of(sheet: Sheet) -> Lineages | None:
    """The lineage of each ID in a table that holds no abundances; None if it holds no lineages either."""
    if headless := usearch.headless_taxonomy(sheet):
        return headless
    columns = lineage_columns(sheet) or _unmarked_lineages(sheet)[:1]
    if (key := sheet.id_column()) is None:
        key = next(iter(sheet.frame.columns.drop(columns)), None)
    if not columns or key is None:
        return None
    lineages = Lineages()
    for feature, lineage in zip(sheet.ids(key), lineages_in(sheet, columns), strict=True):
        if lineages.setdefault(feature, lineage) != lineage:
            raise InputError(f"{sheet.name} gives {feature!r} two lineages. Keep one.")
    return lineages


def _unmarked_lineages(sheet: Sheet) -> list[str]:
    """The columns that only their cells show to hold lineages, and then those that only their header does."""
    first, *others = sheet.frame.columns
    by_cells = [name for name in [*sheet.text_columns[1:], first] if mostly_lineages(sheet.frame[name])]
    return by_cells + [name for name in others if _WHOLE.fullmatch(fold(name)) or _rank(name)]


def read_taxonomy(path: PathLike, dialect: Dialect) -> Lineages:
    """Read the lineage of each feature ID from a QIIME 2 taxonomy or a DADA2 or phyloseq matrix."""
    sheet = read_sheet(path, dialect)
    sheet = sheet.taxonomy or sheet
    if (lineages := lineages_of(sheet)) is None:
        raise InputError(
            f"{sheet.name} is no taxonomy: it needs a column of IDs, and either a column 'Taxon' of lineages "
            f"or a column for each rank (Kingdom, Phylum, ...). Its header has {listed(sheet.frame.columns)}."
        )
    return lineages
