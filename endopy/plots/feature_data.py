"""A result's features as a reader meets them: their values, their units, and the groups that a test compares."""

from __future__ import annotations

from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from endopy._utils.decimals import decimal_text
from endopy._utils.errors import InputTypeError
from endopy._utils.phrases import counted, in_words
from endopy.evidence.source import feature_columns, read_feature
from endopy.plots.names import Names
from endopy.plots.outcomes import outcome_words
from endopy.plots.style import check_result, check_table, one_line, shorten
from endopy.result.content import left_out

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

_ASSOCIATIONS = (
    "feature",
    "q_value",
    "supported",
    "direction",
    "effect",
    "effect_low",
    "effect_high",
    "signal",
)
# With fewer taxa, a table in percent might have no value above 1 and pass for shares.
_TAXA_TO_TELL_UNITS = 10
_MOST_NAMED = 5


class Contrast(NamedTuple):
    """The two groups of rows that an effect compares.

    `phrase` follows "samples with", and names the feature. `label` stands beside the feature's name, and says
    what else the effect rests on.
    """

    inside: np.ndarray
    outside: np.ndarray
    phrase: str
    label: str


class FeatureData:
    """Reads the features and the `outcome` of `de`.

    The features in `abundances` are shares of 1; with None, the taxa's values decide.
    """

    def __init__(self, de: DecisionEnsemble, abundances: Iterable[str] | None = None) -> None:
        check_result(de)
        if isinstance(abundances, str) or not isinstance(abundances, Iterable | None):
            raise InputTypeError(f"abundances must be a list of features' names; got {abundances!r}.")
        # A result that came from R without its rows says so here.
        self.y = de._content.y
        self.outcome = outcome_words(de)
        self._branches, design = de._content.branches, de._content.prepared.design
        self.covariates = [*design.adjusted, *(() if design.covariates is None else design.covariates.names)]
        self.left_out = left_out(de._content.prepared)
        self._columns = feature_columns(self._branches)
        self._given = None if abundances is None else frozenset(abundances)
        self.names = Names(self._columns)

    def __contains__(self, feature: object) -> bool:
        return feature in self._columns

    @cached_property
    def shares(self) -> frozenset[str]:
        """The features that are relative abundances, on a scale of 1."""
        if self._given is not None:
            return self._given
        taxa = [name for name in self._columns if self.names.is_taxon(name) and self.levels(name) is None]
        if len(taxa) < _TAXA_TO_TELL_UNITS:
            return frozenset()
        table, greatest = self._branches.table, []
        for columns in table.blocks([self._columns[name] for name in taxa]):
            block = np.nan_to_num(table.values(columns))
            greatest.append(np.where(block.min(axis=1) < 0, np.inf, block.max(axis=1)))
        # Columns that were scaled one by one, or that hold only 0 and 1, all reach 1.
        top = np.concatenate(greatest)
        return frozenset(taxa if top.max() <= 1 and np.median(top) < 1 else ())

    def adjustment(self) -> str:
        """Sentences on what the tests and effects allow for, and on the samples that this leaves out."""
        adjusted = [f"Tests and effects are adjusted for {self.covariates_in_words()}."] * bool(
            self.covariates
        )
        return " ".join(adjusted + self.left_out)

    def covariates_in_words(self, besides: str | None = None) -> str:
        names = shorten(name for name in self.covariates if name != besides)
        return in_words(names) if len(names) <= _MOST_NAMED else counted(len(names), "covariate")

    def name(self, feature: str) -> str:
        return self.names.whole(feature)

    def values(self, feature: str) -> np.ndarray:
        """The numbers, or the places in `levels`, with NaN where the feature is missing."""
        return read_feature(self._branches, self._columns[feature])

    def levels(self, feature: str) -> list[str] | None:
        """The labels of a category; None for a number."""
        factor = self._branches.factors.get(self._columns[feature])
        return None if factor is None else [level.label for level in factor.levels]

    def is_abundance(self, feature: str) -> bool:
        """Whether 0 means that the feature is absent."""
        known = feature in self.shares or (self.names.is_taxon(feature) and self.levels(feature) is None)
        return known and not (self.values(feature) < 0).any()

    def is_switch(self, feature: str) -> bool:
        """Whether the feature is a number that is only ever 0 or 1."""
        values = self.values(feature)
        return self.levels(feature) is None and bool(np.isin(values[~np.isnan(values)], (0, 1)).all())

    def amount(self, feature: str, value: float) -> str:
        """One value of a feature, with all its digits. A share is written as a percentage."""
        text = decimal_text(value)
        return f"{(Decimal(text) * 100).normalize():f}%" if feature in self.shares else text

    def contrast(self, row: Any) -> Contrast | None:
        """The groups behind a row of `de.associations`; None if it has no effect."""
        if row.feature not in self or pd.isna(row.effect):
            return None
        groups = self._groups(row)
        given = {"after": ", given other features", "pair": f", at some values of {self.name(row.partner)}"}
        return groups._replace(label=groups.label + given.get(row.view, ""))

    def _groups(self, row: Any) -> Contrast:
        name, values, levels = self.name(row.feature), self.values(row.feature), self.levels(row.feature)
        known = ~np.isnan(values)
        if levels is not None and row.level in levels:
            inside, level = values == levels.index(row.level), one_line(row.level)
            rest = one_line(levels[1 - levels.index(row.level)]) if len(levels) == 2 else "the rest"
            return Contrast(inside, known & ~inside, f"{name} = {level}", f"{level} vs {rest}")
        if pd.isna(row.cut):
            return Contrast(~known, known, f"no value for {name}", "missing vs known")
        amount = self.amount(row.feature, row.cut)
        phrase, label = f"{name} over {amount}", f"> {amount} vs ≤ {amount}"
        if self.is_abundance(row.feature) and not ((values > 0) & (values <= row.cut)).any():
            phrase, label = name, "present vs absent"
        elif self.is_switch(row.feature):
            phrase, label = f"{name} = yes", "yes vs no"
        elif row.feature in self.shares:
            phrase = f"over {amount} {name}"
        return Contrast(values > row.cut, values <= row.cut, phrase, label)


def verdicts(de: DecisionEnsemble, associations: pd.DataFrame | None) -> pd.DataFrame:
    """`associations`, by default those of `de`, with text in every optional column and two more columns.

    `standing` says that a feature is supported and that no confounder explains it. `main` picks one standing
    feature of each signal: its leader, or else its first.
    """
    table = de.associations if associations is None else associations
    check_table("associations", table, (*_ASSOCIATIONS, "cut", "level", "view", "partner"), "de.associations")
    optional = table.reindex(columns=["explained_by", "entangled_with"]).astype(object)
    table = table.assign(**optional.where(optional.notna(), "").astype(str)).reset_index(drop=True)
    standing = table["supported"].astype(bool) & (table["explained_by"] == "")
    leaders_first = table[standing].iloc[
        np.argsort((table["signal"] != table["feature"])[standing], kind="stable")
    ]
    return table.assign(
        standing=standing, main=table.index.isin(leaders_first.drop_duplicates("signal").index)
    )
