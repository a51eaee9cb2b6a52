"""Summing a table's reads by rank, whether its rows are stacked or not."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import md5
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from endopy.files.lineages import LETTERS, RANKS, Lineage, is_lineage, named, split, trimmed

ASV = len(RANKS)
_LONGEST_ID = 40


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
        Samples by features: the reads that were placed no deeper than the feature.
    noise
        For a stacked table, where `own` is only the rounding error of its subtraction.
    features
        The finest taxon of each column. Unassigned reads have no column.
    """

    own: np.ndarray
    noise: np.ndarray | None
    features: list[Taxon]

    def totals(self) -> np.ndarray:
        totals = self.own.sum(axis=1)
        for whole in (1.0, 100.0):
            # Dividing by the sum of rounded shares would only split values that are equal.
            if np.allclose(totals, whole, rtol=1e-3, atol=0):
                return np.full_like(totals, whole)
        return totals

    def sums(self, depths: Sequence[int]) -> tuple[list[Taxon], np.ndarray]:
        """All taxa at `depths`, and samples by taxa."""
        members = [
            (feature if depth == ASV else feature.above(depth), column)
            for depth in depths
            for column, feature in enumerate(self.features)
        ]
        members = [(taxon, column) for taxon, column in members if taxon.lineage or taxon.depth == ASV]
        taxa = sorted({taxon for taxon, _ in members})
        position = {taxon: at for at, taxon in enumerate(taxa)}
        membership = sparse.csr_array(
            (np.ones(len(members)), ([position[t] for t, _ in members], [column for _, column in members])),
            shape=(len(taxa), len(self.features)),
        )
        sums = membership @ self.own.T
        if self.noise is not None:
            unnamed = np.flatnonzero([not taxon.is_named for taxon in taxa])
            sums[unnamed] = membership[unnamed] @ np.where(self.noise, 0, self.own).T
        return taxa, np.maximum(sums, 0, out=sums).T


def _lineages(table: pd.DataFrame) -> Mapping[str, str]:
    return table.attrs.get("lineages") or {name: name for name in table.columns if is_lineage(name)}


def _assigned(table: pd.DataFrame) -> dict[str, Lineage]:
    """The columns that are taxa, with their lineages as written. Without any lineage, all are."""
    lineages = _lineages(table)
    written = {text: split(text) for text in {"", *lineages.values()}}
    assigned = {text for text, path in written.items() if named(path) or not lineages}
    return {name: written[text] for name in table.columns if (text := lineages.get(name, "")) in assigned}


def has_reads(table: pd.DataFrame) -> np.ndarray:
    """For each sample, whether any of its reads belongs to a taxon."""
    return table[list(_assigned(table))].to_numpy().any(axis=1)


def own_reads(table: pd.DataFrame, stacked: bool | None) -> Reads:
    """Take each row's children out of it if the table is `stacked`; None has the numbers decide."""
    lineages, paths = _lineages(table), _assigned(table)
    names = list(paths)
    values = table[names].to_numpy(float)
    known = _one_spelling({path: named(path) for path in set(paths.values())})
    taxa = [Taxon(ASV, known[path], _short_id(name, lineages)) for name, path in paths.items()]
    if stacked is False or (stacked is None and any(lineages.get(name) != name for name in names)):
        return Reads(values, None, taxa)
    parents = _parents(list(paths.values()))
    children = np.flatnonzero(parents >= 0)
    tree = sparse.csr_array((np.ones(len(children)), (parents[children], children)), shape=(len(names),) * 2)
    below = (tree @ values.T).T
    own = values - below
    noise = (np.abs(own) <= _rounding(values, tree.sum(axis=1))) & (below > 0)
    if stacked is None:
        # Kraken's stacked reports leave many reads at inner ranks, so few parents equal their children.
        whole_tree = all(len(paths[name]) == 1 or "|" in name for name in np.array(names)[parents < 0])
        none_smaller = len(children) > 0 and not ((own < 0) & ~noise).any()
        stacked = bool(2 * noise.sum() > (below > 0).sum() or (whole_tree and none_smaller))
    return Reads(own, noise, taxa) if stacked else Reads(values, None, taxa)


def _one_spelling(lineages: dict[Lineage, Lineage]) -> dict[Lineage, Lineage]:
    """Names that differ only in letter case or a last point, as in an edited taxonomy, are one name."""
    counts = Counter(name for lineage in lineages.values() for name in lineage)
    keys = {name: unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in counts}
    usual = {keys[name]: name for name in sorted(counts, key=lambda name: (counts[name], name))}
    return {path: tuple(usual[keys[name]] for name in lineage) for path, lineage in lineages.items()}


def _short_id(name: str, lineages: Mapping[str, str]) -> str:
    """A sequence or a lineage is named by its MD5 hash, as QIIME 2 names sequences."""
    if len(name) > _LONGEST_ID or lineages.get(name) == name:
        return md5(name.encode(), usedforsecurity=False).hexdigest()
    return name


def _parents(paths: list[Lineage]) -> np.ndarray:
    """For each path, the position of its nearest ancestor among them, or -1."""
    position = {path: at for at, path in enumerate(paths)}
    ancestors = ((path[:end] for end in range(len(path) - 1, 0, -1)) for path in paths)
    return np.array([next((position[a] for a in each if a in position), -1) for each in ancestors], int)


def _rounding(values: np.ndarray, n_children: np.ndarray) -> np.ndarray | float:
    """How far a parent may be from the sum of its children through rounding alone."""
    distinct = np.unique(values[:50])
    decimals = next((d for d in range(9) if np.allclose(distinct, distinct.round(d), rtol=1e-12, atol=0)), 12)
    return 0.0 if decimals == 0 else (n_children + 1) * 0.5 * 10.0**-decimals + 1e-5 * values
