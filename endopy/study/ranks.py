"""Summing a table's reads by rank, whether its rows are stacked or not."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import md5
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from endopy.files.abundances import WHOLES
from endopy.files.lineages import Lineage, Lineages, rank_lineages, trimmed
from endopy.files.names import KINGDOMS, LETTERS, PHYLUM, RANKS, by_species, is_total, is_unassigned
from endopy.files.paths import Step, is_lineage
from endopy.files.ranks import Ranks

ASV = len(RANKS)
"""The rank of a table's own features."""

RANK_NAMES = (*RANKS, "asv")

_SEQUENCE = re.compile(r"[ACGTN]{41,}")
_SAMPLES_SEEN = 100
_BLOCK_CELLS = 1 << 21
_ROUNDED = 1e-3


class Taxon(NamedTuple):
    """A group of reads at rank `depth`. A shorter lineage means those under it that have no name there."""

    depth: int
    lineage: Lineage
    feature: str = ""

    @property
    def is_named(self) -> bool:
        return len(self.lineage) > self.depth or self.depth == ASV

    @property
    def short_name(self) -> str:
        if self.depth == ASV:
            return "_".join([self.feature, *self.lineage[-1:]])
        return f"{LETTERS[self.depth]}_{'' if self.is_named else 'unnamed_'}{self.lineage[-1]}"

    def above(self, depth: int) -> "Taxon":
        return Taxon(depth, trimmed(self.lineage[: depth + 1]))


@dataclass(frozen=True, eq=False)
class Reads:
    """A table in which no read is counted twice.

    Attributes
    ----------
    own
        Columns by samples: the reads that were placed no deeper than the column.
    features
        The finest taxon of each column, by its position. Unassigned reads have none.
    counted
        For each column, whether it is part of a sample's reads, and no sum or part of other columns.
    noise
        For a stacked table, where `own` is only the rounding error of its subtraction.
    assumptions
        Sentences on how the ranks were told.
    """

    own: np.ndarray
    features: dict[int, Taxon]
    counted: np.ndarray
    noise: np.ndarray | None = None
    assumptions: list[str] = field(default_factory=list)

    def are_counts(self) -> bool:
        """Whether the values are whole numbers, and no rounded percentages or the like."""
        if (self.own[:, :: self.own.shape[1] // _SAMPLES_SEEN + 1] % 1).any():
            return False
        depths = self.depths()
        return not any(np.allclose(depths, whole, rtol=0.01) for whole in WHOLES)

    def depths(self) -> np.ndarray:
        """Each sample's reads, assigned or not."""
        return self.counted.astype(float) @ self.own

    def totals(self) -> np.ndarray:
        """Each sample's assigned reads."""
        assigned = np.zeros(len(self.own))
        assigned[list(self.features)] = 1
        totals = (assigned * self.counted) @ self.own
        for whole in (1.0, 100.0):
            # Dividing by the sum of rounded shares would only split values that are equal.
            if np.allclose(totals, whole, rtol=_ROUNDED, atol=0):
                return np.full_like(totals, whole)
        return totals

    def members(self, depths: Sequence[int]) -> dict[Taxon, list[int]]:
        """All taxa at `depths`, in order, with their columns. A feature without a lineage stands for itself."""
        members = defaultdict(list)
        for column, feature in self.features.items():
            for depth in depths if feature.lineage else [ASV]:
                taxon = feature if depth == ASV else feature.above(depth)
                if taxon.lineage or depth == ASV:
                    members[taxon].append(column)
        return dict(sorted(members.items()))

    def sums(self, members: dict[Taxon, list[int]]) -> Iterator[tuple[list[Taxon], np.ndarray]]:
        """A few taxa at a time, and their reads, taxa by samples."""
        taxa, own = list(members), np.ascontiguousarray(self.own)
        step = max(_BLOCK_CELLS // own.shape[1], 1)
        for block in (taxa[start : start + step] for start in range(0, len(taxa), step)):
            columns = np.array([column for taxon in block for column in members[taxon]], int)
            ends = np.cumsum([0, *(len(members[taxon]) for taxon in block)])
            membership = sparse.csr_array((np.ones(len(columns)), columns, ends), (len(block), len(own)))
            sums = membership @ own
            if self.noise is not None:
                for at in (at for at, taxon in enumerate(block) if not taxon.is_named):
                    rows = members[block[at]]
                    sums[at] = np.where(self.noise[rows], 0, own[rows]).sum(axis=0)
            yield block, np.maximum(sums, 0, out=sums)


def lineages_of(table: pd.DataFrame, ranks: Ranks | None = None) -> Lineages:
    """The lineage of each column that has one. Beside columns that are lineages, any other is its own."""
    given = table.attrs.get("lineages")
    names = list(map(str, table.columns))
    lineages = Lineages(given or (zip(names, names, strict=True) if any(map(is_lineage, names)) else ()))
    lineages.ranks = ranks or getattr(given, "ranks", None)
    return lineages


def own_reads(table: pd.DataFrame, stacked: bool | None, lineages: Lineages) -> Reads:
    """Take each row's children out of it if the table is `stacked`; None has the numbers decide."""
    names, values = list(map(str, table.columns)), table.to_numpy(float).T
    seen = values[:, :: values.shape[1] // _SAMPLES_SEEN + 1]
    if not lineages:
        return _without_lineages(names, values, seen, stacked)
    texts = [lineages.get(name, "") for name in names]
    ranked = rank_lineages(tuple(dict.fromkeys(texts)), lineages.ranks)
    counted = np.array([not is_total(name) for name in names])
    features = {}
    for at, (name, text) in enumerate(zip(names, texts, strict=True)):
        lineage, path = ranked.lineages[text], ranked.paths[text]
        if name == text and _is_lone(path, lineage):
            features[at] = Taxon(ASV, (), name)
        elif lineage:
            features[at] = Taxon(ASV, lineage, _hash(name) if name == text else _short_id(name))
    features = {at: taxon for at, taxon in features.items() if counted[at]}
    paths = [ranked.paths[text] if at in features else () for at, text in enumerate(texts)]
    tree = _tree(paths)
    if stacked is None:
        stacked = _is_stacked(seen, tree, paths, texts, by_lineage=names == texts)
    if not stacked:
        return Reads(values, features, counted, None, ranked.assumptions)
    own, noise = _less_children(values, tree)
    return Reads(own, features, counted, noise, ranked.assumptions)


def _is_lone(path: tuple[Step, ...], lineage: Lineage) -> bool:
    """Whether a row has one name, which is no kingdom and shows no other rank."""
    if len(path) != 1 or path[0][0] or not 0 < len(lineage) <= PHYLUM:
        return False
    return not re.fullmatch(f"(?i){KINGDOMS}", path[0][1])


def _without_lineages(names: list[str], values: np.ndarray, seen: np.ndarray, stacked: bool | None) -> Reads:
    parts = by_species(names)
    counted = np.array([name not in parts and not is_total(name) for name in names], bool)
    kept = [at for at, name in enumerate(names) if counted[at] and not is_unassigned(name)]
    features = {at: Taxon(ASV, (), _short_id(names[at])) for at in kept}
    # MetaPhlAn's names without their lineages: g__Blautia beside s__Blautia_obeum.
    ranks = [[at for at in kept if names[at].startswith(f"{letter}__")] for letter in LETTERS]
    ranks = [columns for columns in ranks if columns]
    if len(ranks) < 2 or stacked is False:
        return Reads(values, features, counted)
    sums = np.array([seen[columns].sum(axis=0) for columns in ranks])
    if not (
        stacked or ((sums[1:] <= sums[:-1] * (1 + _ROUNDED)).all() and 2 * sums[1].sum() > sums[0].sum())
    ):
        return Reads(values, features, counted)
    counted[[column for columns in ranks[1:] for column in columns]] = False
    return Reads(
        values, features, counted, None, ["The table holds each read once at each of several ranks."]
    )


def _hash(name: str) -> str:
    return md5(name.encode(errors="replace"), usedforsecurity=False).hexdigest()


def _short_id(name: str) -> str:
    """A sequence is named by its MD5 hash, as in QIIME 2."""
    return _hash(name) if _SEQUENCE.fullmatch(name) else name


def _tree(paths: list[tuple[Step, ...]]) -> sparse.csr_array:
    """Rows by rows: 1 where the second is a child of the first, its nearest ancestor in the table."""
    position = {path: at for at, path in enumerate(paths)}
    ancestors = ((path[:end] for end in range(len(path) - 1, 0, -1)) for path in paths)
    parents = np.array([next((position[a] for a in each if a in position), -1) for each in ancestors], int)
    children = np.flatnonzero(parents >= 0)
    return sparse.csr_array((np.ones(len(children)), (parents[children], children)), shape=(len(paths),) * 2)


def _less_children(values: np.ndarray, tree: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each row without its children's reads, and where what is left is rounding alone."""
    own, noise = np.array(values, order="C"), np.zeros(values.shape, bool)
    n_children = np.diff(tree.indptr)
    parents = np.flatnonzero(n_children)
    below = tree[parents] @ own
    distinct = np.unique(values[:, :_SAMPLES_SEEN])
    decimals = next((d for d in range(9) if np.allclose(distinct, distinct.round(d), rtol=1e-12, atol=0)), 12)
    rounding = (n_children[parents, None] + 1) * 0.5 * 10.0**-decimals + 1e-5 * below if decimals else 0.0
    own[parents] -= below
    noise[parents] = (np.abs(own[parents]) <= rounding) & (below > 0)
    return own, noise


def _is_stacked(
    values: np.ndarray,
    tree: sparse.csr_array,
    paths: list[tuple[Step, ...]],
    texts: list[str],
    by_lineage: bool,
) -> bool:
    assigned = [path for path in paths if path]
    if not tree.nnz or not (by_lineage or len(set(assigned)) == len(assigned)):
        return False
    own, noise = _less_children(values, tree)
    if 2 * noise.sum() > (tree @ values > 0).sum():
        return True
    # Kraken's stacked reports leave many reads at inner ranks, so few parents equal their children.
    roots = np.flatnonzero(tree.sum(axis=0) == 0)
    whole_tree = all(len(paths[at]) <= 1 or "|" in texts[at] for at in roots)
    if any(path[0][0] == "sk" for path in assigned):  # MGnify's rows hold their own reads.
        return False
    is_telling = by_lineage or (tree.sum(axis=1) > 0).sum() > len(RANKS)
    return bool(whole_tree and is_telling and not ((own < 0) & ~noise).any())
