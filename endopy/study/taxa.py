"""Turning an abundance table into features."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import in_words
from endopy.files.lineages import GENUS, LETTERS, RANKS, SPECIES, spell
from endopy.report.context import Choice
from endopy.study.ranks import ASV, Reads, Taxon, own_reads

_RANK_NAMES = (*RANKS, "asv")
_DEPTHS = {name: depth for names in (_RANK_NAMES, LETTERS) for depth, name in enumerate(names)} | {"otu": ASV}
_FAMILY = GENUS - 1
_DIGITS = 10


@dataclass(frozen=True, eq=False)
class PreparedTaxa:
    """Features made from an abundance table.

    Attributes
    ----------
    data : pandas.DataFrame
        Samples by taxa. A sample without any assigned read is left out.
    taxa : pandas.DataFrame
        `Feature`, `f`, `g` and `s`, as `aggregate_taxa` takes them; then `rank`, `lineage`, and `same_as`,
        the dropped taxa that had the same values.
    choices : list of Choice
        What was done, in sentences.
    """

    data: pd.DataFrame
    taxa: pd.DataFrame
    choices: list[Choice]
    _taxa: list[Taxon]
    _shares: bool

    def apply(self, table: pd.DataFrame, *, stacked: bool | None = None) -> pd.DataFrame:
        """The same features from another cohort's table; a taxon that it lacks is 0.

        A taxon is found by its lineage or else, since databases rename higher ranks, by its own name where
        only one taxon of that table has it.
        """
        reads = _reads(table, stacked)
        taxa, data = _abundances(reads, table.index, sorted({t.depth for t in self._taxa}), self._shares)
        exact = {taxon: at for at, taxon in enumerate(taxa)}
        counts = Counter(map(_own_name, taxa)) + Counter(_own_name(t) for t in self._taxa if t not in exact)
        ours = set(self._taxa)
        by_name = {_own_name(t): at for t, at in exact.items() if t not in ours and counts[_own_name(t)] == 2}
        found = [exact.get(taxon, by_name.get(_own_name(taxon), -1)) for taxon in self._taxa]
        values = np.column_stack([data.to_numpy(), np.zeros(len(data))])[:, found]
        return pd.DataFrame(values, data.index, self.data.columns)

    def select(self, names: list[str]) -> "PreparedTaxa":
        """Only the features called `names`."""
        kept = self.data.columns.get_indexer(pd.Index(names))
        taxa = self.taxa.iloc[kept].reset_index(drop=True)
        return replace(self, data=self.data[names], taxa=taxa, _taxa=[self._taxa[at] for at in kept])


def prepare_taxa(
    table: pd.DataFrame,
    *,
    ranks: str | Iterable[str] | None = None,
    stacked: bool | None = None,
    shares: bool = True,
    min_prevalence: float = 0.1,
    keep_unnamed: bool = True,
    keep_duplicates: bool = False,
) -> PreparedTaxa:
    """Sum an abundance table by rank, and give the taxa short, distinct names.

    Parameters
    ----------
    table : pandas.DataFrame
        Samples in rows, as `endopy.read_table` gives it. The columns are lineages, or IDs whose lineages are
        in ``table.attrs["lineages"]``. Without any lineage, each column stays a feature.
    ranks : str or iterable of str, optional
        From kingdom to strain, by name or letter, and "asv" for the table's own features. By default family,
        genus and species, or the deepest rank of a table that has none of those.
    stacked : bool, optional
        Whether a row includes the rows below it, as in MetaPhlAn. By default the numbers decide.
    shares : bool, default True
        Divide by each sample's total of assigned reads.
    min_prevalence : float, default 0.1
        Keep taxa that are found in at least this share of the samples.
    keep_unnamed : bool, default True
        Keep the reads of a taxon that have no name at a lower rank, as in `g_unnamed_Lachnospiraceae`.
    keep_duplicates : bool, default False
        Keep taxa with equal values, such as a genus and its only species. Otherwise the deepest name stays.

    Returns
    -------
    PreparedTaxa
    """
    if not 0 <= min_prevalence <= 1:
        raise InputError(f"min_prevalence is a share from 0 to 1, such as 0.1; got {min_prevalence}.")
    reads = _reads(table, stacked)
    depths = _depths(ranks, reads)
    taxa, data = _abundances(reads, table.index, depths, shares)
    values, names = data.to_numpy(), _distinct_names(taxa)
    choices = [*_summing_choices(reads, depths, len(taxa)), _shares_choice(shares)]

    kept = [at for at, taxon in enumerate(taxa) if keep_unnamed or taxon.is_named]
    if unnamed := sum(not taxon.is_named for taxon in taxa):
        fate = "kept, as one group under each named parent" if keep_unnamed else "left out at that rank"
        choices.append(Choice(f"Reads with no name at a rank were {fate} ({unnamed:,} groups).", "--unnamed"))

    prevalence = (values > 0).mean(axis=0) + 1e-12
    common = [at for at in kept if prevalence[at] >= min_prevalence]
    if not common:
        raise InputError(f"No taxon is found in {min_prevalence:.0%} of the samples. Lower --min-prevalence.")
    if min_prevalence:
        dropped = f"{len(kept) - len(common):,} of {len(kept):,}"
        sentence = f"Taxa found in under {min_prevalence * 100:g}% of the samples were dropped ({dropped})."
        choices.append(Choice(sentence, "--min-prevalence"))

    twins = {at: [] for at in common} if keep_duplicates else _twins(common, taxa, values)
    if not keep_duplicates:
        sentence = (
            "Of taxa with equal values in all samples, such as a genus and its only species, the most "
            f"specific was kept ({len(common) - len(twins):,} dropped, {len(twins):,} left)."
        )
        choices.append(Choice(sentence, "--keep-duplicates"))

    final = sorted(twins)
    rows = [_describe(taxa[at], names, [names[taxa[twin]] for twin in twins[at]]) for at in final]
    described = pd.DataFrame(rows, columns=["Feature", "f", "g", "s", "rank", "lineage", "same_as"])
    frame = pd.DataFrame(values[:, final], data.index, list(described["Feature"]))
    return PreparedTaxa(frame, described, choices, [taxa[at] for at in final], shares)


def _reads(table: pd.DataFrame, stacked: bool | None) -> Reads:
    if len(text := table.select_dtypes(exclude="number").columns):
        raise InputError(f"Column {text[0]!r} holds no abundances. Pass only the columns of taxa.")
    if not (table.to_numpy(float) >= 0).all():
        raise InputError(
            "The abundances include negative or missing values, so they cannot be summed. Pass counts or "
            "shares, or use transformed values unchanged with --as-is."
        )
    reads = own_reads(table, stacked)
    if not reads.own.any():
        raise InputError("The table holds no read that is assigned to a taxon. Check it and its taxonomy.")
    return reads


def _depths(ranks: str | Iterable[str] | None, reads: Reads) -> list[int]:
    available = {depth for taxon in reads.features for depth, name in enumerate(taxon.lineage) if name}
    if ranks is None:
        return sorted(available & {_FAMILY, GENUS, SPECIES}) or [max(available, default=ASV)]
    wanted = [rank.strip().lower() for rank in (ranks.split(",") if isinstance(ranks, str) else ranks)]
    offered = ", ".join(_RANK_NAMES[depth] for depth in [*sorted(available), ASV])
    for rank in wanted or [""]:
        if not available and _DEPTHS.get(rank) != ASV:
            raise InputError(f"The table has no lineages to sum by {rank}. Pass them with --taxonomy.")
        if _DEPTHS.get(rank) not in available | {ASV}:
            raise InputError(f"The table has no rank {rank!r}. Choose from: {offered}.")
    if reads.noise is not None and ASV in map(_DEPTHS.get, wanted):
        raise InputError("A stacked table has no ASVs. Choose ranks by name, such as species or strain.")
    return sorted({_DEPTHS[rank] for rank in wanted})


def _abundances(
    reads: Reads, samples: pd.Index, depths: list[int], shares: bool
) -> tuple[list[Taxon], pd.DataFrame]:
    taxa, sums = reads.sums(depths)
    totals = reads.totals()
    filled = totals > 0
    values = sums[filled] / (totals[filled, None] if shares else 1)
    # Without the last bits, the order of summing and the file's units do not show in the result.
    present = values > 0
    scale = 10.0 ** (_DIGITS - np.ceil(np.log10(np.maximum(values[present], 1e-200))))
    values[present] = np.round(values[present] * scale) / scale
    return taxa, pd.DataFrame(values, samples[filled], copy=False)


def _own_name(taxon: Taxon) -> tuple[int, str]:
    return taxon.depth, taxon.feature or taxon.short_name


def _distinct_names(taxa: list[Taxon]) -> dict[Taxon, str]:
    """Short names for `taxa` and their families and genera. Namesakes get the ancestor that parts them."""
    everyone = {*taxa, *(t.above(depth) for t in taxa for depth in (_FAMILY, GENUS) if depth < t.depth)}
    namesakes = defaultdict(list)
    for taxon in sorted(t for t in everyone if t.lineage or t.depth == ASV):
        is_hash = len(taxon.feature) == 32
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


def _twins(columns: list[int], taxa: list[Taxon], values: np.ndarray) -> dict[int, list[int]]:
    """One column of each set of equal ones, with the others of that set."""

    def vagueness(at: int) -> tuple[bool, bool, int]:
        taxon = taxa[at]
        return not taxon.is_named, taxon.depth == ASV, -taxon.depth if taxon.is_named else taxon.depth

    equal = defaultdict(list)
    for at in sorted(columns, key=vagueness):
        equal[values[:, at].tobytes()].append(at)
    return {first: rest for first, *rest in equal.values()}


def _describe(taxon: Taxon, names: Mapping[Taxon, str], twins: list[str]) -> list[str | None]:
    in_family = taxon.depth <= SPECIES and any(taxon.lineage[_FAMILY : _FAMILY + 1])
    ranks = [
        names[taxon.above(depth)][2:] if in_family and depth <= taxon.depth else None
        for depth in (_FAMILY, GENUS, SPECIES)
    ]
    return [names[taxon], *ranks, _RANK_NAMES[taxon.depth], spell(taxon.lineage), "; ".join(twins)]


def _summing_choices(reads: Reads, depths: list[int], n_taxa: int) -> list[Choice]:
    if depths == [ASV]:
        return [Choice(f"The table's {n_taxa:,} features were not summed by rank.", "--ranks")]
    ranks = in_words([_RANK_NAMES[depth].replace("asv", "ASV") for depth in depths])
    if reads.noise is None:
        how = "Each row of the table holds its own reads only, so a taxon is the sum of the rows under it."
    else:
        how = "The table is stacked: each taxon's row includes those under it, and was not summed again."
    return [
        Choice(f"Abundances were taken at the {ranks} level ({n_taxa:,} taxa).", "--ranks"),
        Choice(how, "--stacked"),
    ]


def _shares_choice(shares: bool) -> Choice:
    if shares:
        return Choice("Abundances were divided by each sample's total of assigned reads.", "--no-shares")
    return Choice("Abundances were left in the table's units.", "--shares")
