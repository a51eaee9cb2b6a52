"""Turning an abundance table into features."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha1

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import in_words
from endopy.files.lineages import Lineages
from endopy.files.names import DOMAIN, FAMILY, GENUS, KINGDOM, LETTERS, SPECIES
from endopy.files.ranks import named_ranks
from endopy.report.context import Choice
from endopy.study.matching import counterparts, unit_ratio, whole_of
from endopy.study.ranks import ASV, RANK_NAMES, Reads, Taxon, lineages_of, own_reads
from endopy.study.taxon_names import distinct_names, lineage_row

_DEPTHS = {name: depth for names in (RANK_NAMES, LETTERS) for depth, name in enumerate(names)} | {"otu": ASV}
_DIGITS = 10
_MOST_SHARES = 1.02  # What the shares of one rank may add up to, given that tables are rounded.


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
    _whole: float | None

    def apply(self, table: pd.DataFrame, *, stacked: bool | None = None) -> pd.DataFrame:
        """The same features, in the same units, from another cohort's table; a taxon that it lacks is 0.

        A taxon is found by its lineage or else, since databases rename higher ranks, by its own name where
        only one taxon of that table has it. Prefixes, spaces and underscores make no difference to a name.

        Parameters
        ----------
        table : pandas.DataFrame
        stacked : bool, optional
            As in `prepare_taxa`.

        Returns
        -------
        pandas.DataFrame
            The columns of `data`, for each sample that has an assigned read.

        Examples
        --------
        >>> import endopy, pandas as pd
        >>> first = endopy.study.prepare_taxa(pd.DataFrame({"s__Blautia_obeum": [1, 3], "s__Dorea_x": [3, 1]}))
        >>> first.apply(pd.DataFrame({"Blautia obeum": [40.0], "Dialister invisus": [60.0]})).to_numpy()
        array([[0.4, 0. ]])
        """
        depths = sorted({taxon.depth for taxon in self._taxa})
        lineages = lineages_of(table)
        if not lineages and depths[0] < ASV:
            lineages = Lineages({name: name for name in map(str, table.columns)})
        reads = _reads(table, stacked, lineages)
        by_rank = any(taxon.lineage for taxon in self._taxa)
        members = reads.members(depths if by_rank else [GENUS, SPECIES, ASV])
        theirs = {taxon.depth for taxon in members if taxon.is_named}
        if lacking := sorted({t.depth for t in self._taxa if t.is_named and t.lineage} - theirs):
            raise InputError(
                f"The table names no {RANK_NAMES[lacking[0]]}, so it cannot give the first cohort's features. "
                "Pass its taxonomy, or choose --ranks that both have."
            )
        found = counterparts(self._taxa, members, by_rank)
        totals = reads.totals()
        divisor = totals if self._shares else np.full_like(totals, unit_ratio(whole_of(reads), self._whole))
        values = np.zeros((len(self._taxa), np.count_nonzero(totals > 0)))
        for block, sums in _divided(reads, {taxon: members[taxon] for taxon in found}, divisor):
            values[[found[taxon] for taxon in block]] = _rounded(sums)
        return pd.DataFrame(values.T, table.index[totals > 0], self.data.columns, copy=False)

    def select(self, names: list[str]) -> "PreparedTaxa":
        """Only the features called `names`.

        Parameters
        ----------
        names : list of str

        Returns
        -------
        PreparedTaxa

        Examples
        --------
        >>> import endopy, pandas as pd
        >>> list(endopy.study.prepare_taxa(pd.DataFrame({"a": [1, 3], "b": [3, 1]})).select(["b"]).data)
        ['b']
        """
        kept = self.data.columns.get_indexer(pd.Index(names))
        taxa = self.taxa.iloc[kept].reset_index(drop=True)
        return replace(self, data=self.data[names], taxa=taxa, _taxa=[self._taxa[at] for at in kept])


def prepare_taxa(
    table: pd.DataFrame,
    *,
    ranks: str | Iterable[str] | None = None,
    lineage_ranks: str | Iterable[str] | None = None,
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
        in ``table.attrs["lineages"]``. Without any lineage, each column stays a feature, but
        for those of unassigned reads, such as `UNMAPPED`.
    ranks : str or iterable of str, optional
        From domain to strain, by name or letter, and "asv" for the table's own features. By default family,
        genus and species, or the deepest rank of a table that has none of those.
    lineage_ranks : str or iterable of str, optional
        The rank of each name in a lineage, in their order, such as "domain,phylum,genus"; "-" skips a name. By
        default the prefixes or the names themselves show the ranks.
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

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> counts = pd.DataFrame({"k__Bacteria;g__Blautia": [1, 3], "k__Bacteria;g__Dorea": [3, 1]})
    >>> endopy.study.prepare_taxa(counts).data.to_dict("list")
    {'g_Blautia': [0.25, 0.75], 'g_Dorea': [0.75, 0.25]}
    """
    if not 0 <= min_prevalence <= 1:
        raise InputError(f"min_prevalence is a share from 0 to 1, such as 0.1; got {min_prevalence}.")
    lineages = lineages_of(table, None if lineage_ranks is None else named_ranks(lineage_ranks))
    reads = _reads(table, stacked, lineages)
    depths = _depths(ranks, reads)
    members, totals = reads.members(depths), reads.totals()
    samples = table.index[totals > 0]
    names = distinct_names(members)
    noun = "taxa" if lineages else "features"
    choices = [*_summing_choices(reads, depths, len(members)), _shares_choice(shares)]
    if unnamed := sum(not taxon.is_named for taxon in members):
        fate = "kept, as one group under each named parent" if keep_unnamed else "left out at that rank"
        choices.append(Choice(f"Reads with no name at a rank were {fate} ({unnamed:,} groups).", "--unnamed"))

    # Memory is taken only for the rows that are written.
    values, common = np.empty((len(members), len(samples))), list[Taxon]()
    by_rank = np.zeros((len(RANK_NAMES), len(samples)))
    for block, sums in _divided(reads, members, totals if shares else np.ones_like(totals)):
        of_rank = np.array([taxon.depth for taxon in block])
        for depth in set(of_rank.tolist()):
            by_rank[depth] += (of_rank == depth) @ sums
        kept = (sums > 0).mean(axis=1) + 1e-12 >= min_prevalence
        kept &= [keep_unnamed or taxon.is_named for taxon in block]
        values[len(common) : len(common) + kept.sum()] = _rounded(sums[kept])
        common += [taxon for taxon, keep in zip(block, kept, strict=True) if keep]
    if lineages:
        _check_sums(by_rank / (1 if shares else totals[totals > 0]), samples)
    if not common:
        raise InputError(f"No taxon is found in {min_prevalence:.0%} of the samples. Lower --min-prevalence.")
    if min_prevalence:
        offered = len(members) - (0 if keep_unnamed else unnamed)
        dropped = f"{offered - len(common):,} of {offered:,}"
        sentence = f"found in under {min_prevalence * 100:g}% of the samples were dropped ({dropped})."
        choices.append(Choice(f"{noun.capitalize()} {sentence}", "--min-prevalence"))

    twins = {at: [] for at in range(len(common))} if keep_duplicates else _twins(common, values)
    if len(twins) < len(common):
        which = ", such as a genus and its only species, the most specific" if lineages else ", the first"
        counts = f"{len(common) - len(twins):,} dropped, {len(twins):,} left"
        sentence = f"Of {noun} with equal values in all samples{which} was kept ({counts})."
        choices.append(Choice(sentence, "--keep-duplicates"))

    final = sorted(twins)
    for row, at in enumerate(final):
        values[row] = values[at]
    rows = [lineage_row(common[at], names, [names[common[twin]] for twin in twins[at]]) for at in final]
    described = pd.DataFrame(rows, columns=["Feature", "f", "g", "s", "rank", "lineage", "same_as"])
    frame = pd.DataFrame(values[: len(final)].T, samples, list(described["Feature"]), copy=False)
    return PreparedTaxa(frame, described, choices, [common[at] for at in final], shares, whole_of(reads))


def same_columns(table: pd.DataFrame, first: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The columns `names` of the abundances `first`, from another cohort's `table` and in the first's units."""
    ours, theirs = ([Taxon(ASV, (), str(name)) for name in each] for each in (names, table.columns))
    found = counterparts(ours, theirs, by_rank=False)
    values = table[[taxon.feature for taxon in found]].set_axis([names[at] for at in found.values()], axis=1)
    if (ratio := unit_ratio(_whole_of_table(table), _whole_of_table(first))) != 1:
        values = pd.DataFrame(_rounded(values.to_numpy(float) / ratio), values.index, values.columns)
    return values.reindex(columns=list(names), fill_value=0.0)


def _reads(table: pd.DataFrame, stacked: bool | None, lineages: Lineages) -> Reads:
    if text := [name for name, kind in table.dtypes.items() if kind.kind not in "iuf"]:
        raise InputError(f"Column {text[0]!r} holds no abundances. Pass only the columns of taxa.")
    values = table.to_numpy(float)
    if values.size and not (values.min() >= 0 and np.isfinite(values.max())):
        raise InputError(
            "The abundances include negative or missing values, so they cannot be summed. Pass counts or "
            "shares, or use transformed values unchanged with --as-is."
        )
    reads = own_reads(table, stacked, lineages) if values.size else None
    if reads is None or not (reads.totals() > 0).any():
        raise InputError("The table holds no read that is assigned to a taxon. Check it and its taxonomy.")
    return reads


def _depths(ranks: str | Iterable[str] | None, reads: Reads) -> list[int]:
    lineages = {taxon.lineage for taxon in reads.features.values()}
    available = {depth for lineage in lineages for depth, name in enumerate(lineage) if name}
    if ranks is None:
        return sorted(available & {FAMILY, GENUS, SPECIES}) or [max(available, default=ASV)]
    wanted = [rank.strip().lower() for rank in (ranks.split(",") if isinstance(ranks, str) else ranks)]
    offered = ", ".join(RANK_NAMES[depth] for depth in [*sorted(available), ASV])
    depths = _DEPTHS if DOMAIN in available else _DEPTHS | {"domain": KINGDOM, "d": KINGDOM}
    for rank in wanted or [""]:
        if not available and depths.get(rank) != ASV:
            raise InputError(f"The table has no lineages to sum by {rank}. Pass them with --taxonomy.")
        if depths.get(rank) not in available | {ASV}:
            raise InputError(f"The table has no rank {rank!r}. Choose from: {offered}.")
    if reads.noise is not None and ASV in map(depths.get, wanted):
        raise InputError("A stacked table has no ASVs. Choose ranks by name, such as species or strain.")
    return sorted({depths[rank] for rank in wanted})


def _divided(
    reads: Reads, members: dict[Taxon, list[int]], divisor: np.ndarray
) -> Iterator[tuple[list[Taxon], np.ndarray]]:
    """As `reads.sums`, for the samples that have an assigned read, each divided by its `divisor`."""
    filled = reads.totals() > 0
    for block, sums in reads.sums(members):
        yield block, (sums if filled.all() else sums[:, filled]) / divisor[filled]


def _rounded(values: np.ndarray) -> np.ndarray:
    """Without the last bits, the order of summing and the file's units do not show in the result."""
    present = values > 0
    found = values[present]
    scale = 10.0 ** (_DIGITS - np.ceil(np.log10(np.maximum(found, 1e-200))))
    values[present] = np.round(found * scale) / scale
    return values


def _check_sums(by_rank: np.ndarray, samples: pd.Index) -> None:
    """No read may count twice, so the shares of no rank add up to more than 1."""
    depth, sample = np.unravel_index(by_rank.argmax(), by_rank.shape)
    if by_rank[depth, sample] > _MOST_SHARES:
        raise InputError(
            f"In sample {samples[sample]!r}, the shares at the rank {RANK_NAMES[depth]} add up to "
            f"{by_rank[depth, sample]:.2f}: some rows hold fewer reads than those under them. If each row holds "
            "its own reads only, pass --unstacked; else check that the table is whole."
        )


def _whole_of_table(table: pd.DataFrame) -> float | None:
    try:
        return whole_of(_reads(table, None, lineages_of(table)))
    except InputError:  # Transformed values have no unit.
        return None


def _twins(taxa: list[Taxon], values: np.ndarray) -> dict[int, list[int]]:
    """One row of each set of equal ones, with the others of that set."""

    def vagueness(at: int) -> tuple[bool, bool, int]:
        taxon = taxa[at]
        return not taxon.is_named, taxon.depth == ASV, -taxon.depth if taxon.is_named else taxon.depth

    equal = defaultdict(list)
    for at in sorted(range(len(taxa)), key=vagueness):
        equal[sha1(values[at].data, usedforsecurity=False).digest()].append(at)
    return {first: rest for first, *rest in equal.values()}


def assumptions(reads: Reads) -> list[Choice]:
    """What was assumed of the table's ranks."""
    has_lineages = any(taxon.lineage for taxon in reads.features.values())
    return [Choice(each, "--lineage-ranks" if has_lineages else "--unstacked") for each in reads.assumptions]


def _summing_choices(reads: Reads, depths: list[int], n_taxa: int) -> list[Choice]:
    assumed = assumptions(reads)
    if depths == [ASV]:
        sentence = f"The table's {n_taxa:,} features were not summed by rank."
        return [*assumed, Choice(sentence, "--ranks", in_methods=False)]
    ranks = in_words([RANK_NAMES[depth].replace("asv", "ASV") for depth in depths])
    if reads.noise is None:
        how = "Each row of the table holds its own reads only, so a taxon is the sum of the rows under it."
    else:
        how = "The table is stacked: each taxon's row includes those under it, and was not summed again."
    return [
        *assumed,
        Choice(f"Abundances were taken at the {ranks} level ({n_taxa:,} taxa).", "--ranks"),
        Choice(how, "--stacked", in_methods=False),
    ]


def _shares_choice(shares: bool) -> Choice:
    if shares:
        return Choice("Abundances were divided by each sample's total of assigned reads.", "--no-shares")
    return Choice("Abundances were left in the table's units.", "--shares")
