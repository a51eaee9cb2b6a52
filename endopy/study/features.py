"""Choosing a cohort's features, for a forest still to be fitted or for the user's model."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.files.cells import fold
from endopy.models.forest import Forest
from endopy.models.plain import PlainForest
from endopy.models.trees import Trees
from endopy.report.context import Choice
from endopy.study.cohort import Cohort
from endopy.study.depth import READ_DEPTH
from endopy.study.options import Study
from endopy.study.subjects import ID_HEADER
from endopy.study.taxa import PreparedTaxa, prepare_taxa

_ID_OR_ROW_HEADER = re.compile(rf"{ID_HEADER.pattern}|(?i:^(index|row|unnamed: \d+))$")
_MOST_LEVELS = 50
_OTHER_UNITS = 20


@dataclass(frozen=True, eq=False)
class Features:
    """Which columns a model reads, and where a cohort has them.

    Attributes
    ----------
    taxa
        Abundances that were summed and filtered.
    unchanged
        Abundances that are used as they are.
    others
        Columns of a plain table, and covariates.
    """

    taxa: PreparedTaxa | None
    unchanged: list[str]
    others: pd.DataFrame
    choices: list[Choice]

    @property
    def abundance_names(self) -> list[str]:
        return self.unchanged if self.taxa is None else list(self.taxa.data.columns)

    @property
    def names(self) -> list[str]:
        return [*self.abundance_names, *self.others.columns]

    def data(self, cohort: Cohort) -> pd.DataFrame:
        """The features of the cohort that they were made from."""
        if cohort.abundances is None:
            return self.others
        abundances = cohort.abundances[self.unchanged] if self.taxa is None else self.taxa.data
        return pd.concat([abundances, self.others], axis=1)

    def only(self, names: set[str]) -> "Features":
        kept = [name for name in self.abundance_names if name in names]
        return replace(
            self,
            taxa=self.taxa and self.taxa.select(kept),
            unchanged=[] if self.taxa else kept,
            others=self.others.loc[:, self.others.columns.isin(list(names))],
        )


def choose_features(study: Study, cohort: Cohort, design: Collection[str]) -> Features:
    """Prepare the taxa, or take the plain columns, and add the covariates.

    The columns of the `design`, which name subjects and cohorts, are no features.
    """
    taxa, unchanged, choices = None, [], []
    if cohort.abundances is not None and study.as_is:
        unchanged = list(cohort.abundances.columns)
        choices = [Choice(f"The table's {len(unchanged):,} taxa were used as they are.", "--as-is")]
    elif cohort.abundances is not None:
        taxa = prepare_taxa(
            cohort.abundances,
            ranks=study.ranks,
            stacked=study.stacked,
            shares=study.shares,
            min_prevalence=study.min_prevalence,
            keep_unnamed=study.unnamed == "keep",
            keep_duplicates=study.keep_duplicates,
        )
        choices = list(taxa.choices)
    elif study.ranks is not None:
        raise InputError(f"{cohort.table.name} holds no lineages for --ranks. Pass them with --taxonomy.")
    abundances = set(unchanged if taxa is None else taxa.data.columns)
    excluded = set(cohort.names(study.exclude, abundances | {READ_DEPTH}))
    others, more = _other_columns(study, cohort, excluded, design)
    if clashing := abundances.intersection(others.columns):
        raise InputError(f"{listed(clashing)} names both a taxon and a covariate. Rename the covariate.")
    features = Features(taxa, unchanged, others, choices + more)
    features = features.only(set(features.names) - excluded) if excluded else features
    if not features.names:
        raise InputError(f"{cohort.table.name} has no column left to explain {cohort.target_name!r} with.")
    return features


def _other_columns(
    study: Study, cohort: Cohort, excluded: set[str], design: Collection[str]
) -> tuple[pd.DataFrame, list[Choice]]:
    covariates = cohort.names(study.covariates)
    taken = {cohort.table.lookup(name) for name in (cohort.target_name, *design, *covariates)} | excluded
    plain = cohort.table.columns([name for name in cohort.plain_columns if name not in taken])
    choices = []
    if study.model is None and (useless := _identifiers(plain)):
        plain = plain.drop(columns=useless)
        choices.append(_without_identifiers(useless))
    if cohort.plain_columns:
        choices.insert(
            0, Choice(f"{plain.shape[1]:,} columns of the table were used as they are.", "--exclude")
        )
    if cohort.plain_columns and cohort.ids.name:
        choices.append(
            Choice(f"Column {cohort.ids.name!r} names the samples, and is no feature.", "--id-column")
        )
    if excluded:
        choices.append(Choice(f"Left out on request: {listed(sorted(excluded))}.", "--exclude"))
    covariates = [name for name in covariates if name not in excluded]
    others = pd.concat([plain, *map(cohort.column, covariates)], axis=1) if covariates else plain
    numbers = others.select_dtypes("number")
    if len(infinite := numbers.columns[np.isinf(numbers.to_numpy(float)).any(axis=0)]):
        raise InputError(
            f"There are infinite values in {listed(infinite)}. Empty those cells, or use --exclude."
        )
    return others, choices


def _without_identifiers(names: list[str]) -> Choice:
    sentence = f"Columns that are empty, or hold IDs or too many labels, were left out: {listed(names, 20)}."
    return Choice(sentence, "--covariates")


def _identifiers(table: pd.DataFrame) -> list[str]:
    """Empty columns, and IDs, dates or remarks: a forest could only learn them by heart."""
    most = min(_MOST_LEVELS, len(table) // 2)
    text = table.select_dtypes(exclude="number")
    useless = {*table.columns[table.isna().all()], *text.columns[text.nunique() > most]}
    numbered = filter(_ID_OR_ROW_HEADER.search, table.columns.difference(text.columns))
    useless |= {name for name in numbered if table[name].is_unique and (table[name] % 1 == 0).all()}
    return [name for name in table.columns if name in useless]


def features_for_model(
    forest: Forest, study: Study, cohort: Cohort, design: Collection[str]
) -> tuple[Forest, Features]:
    """The features in the form that the user's model was fitted on: the table's own columns, or prepared taxa.

    They include those that the model does not read, since it may have been given the best of them. Names are
    compared without punctuation, which XGBoost, LightGBM and R make users change. The model comes back with the
    user's names.
    """
    own_columns = replace(study, as_is=True)
    if not isinstance(forest, PlainForest):
        features = choose_features(own_columns, cohort, design)
        return forest, features.only(set(forest.bind(features.data(cohort)).table.names))
    every_taxon = replace(study, min_prevalence=0, keep_duplicates=True)
    studies = [own_columns]
    if cohort.abundances is not None and not study.as_is and (cohort.abundances >= 0).all(axis=None):
        studies += [study] if forest.columns is None else [every_taxon]
    tried = []
    for each in studies:
        features = choose_features(each, cohort, design)
        if forest.columns is None:
            if len(features.names) == forest.n_columns:
                return replace(forest, columns=tuple(features.names), alias=None), features
            tried.append(features.names)
            continue
        names = _counterparts(forest.columns, features.names)
        absent = [theirs for theirs, ours in zip(forest.columns, names, strict=True) if ours is None]
        if not absent:
            found = tuple(filter(None, names))
            usual = choose_features(study, cohort, design) if each is every_taxon else features
            return replace(forest, columns=found, alias=None), _with_those_read(usual, features, set(found))
        tried.append(absent)
    raise _not_its_columns(forest, tried, cohort)


def _with_those_read(usual: Features, every: Features, read: set[str]) -> Features:
    useless = [name for name in _identifiers(usual.others) if name not in read]
    features = every.only(read.union(usual.names).difference(useless))
    sentence = f"The model reads {len(read):,} features, and {len(features.names):,} were tested."
    choices = [
        *usual.choices,
        *([_without_identifiers(useless)] if useless else []),
        Choice(sentence, "--model"),
    ]
    return replace(features, choices=choices)


def also_reading(forest: Forest, names: Collection[str]) -> Forest:
    """The same trees, with more columns on which none splits. A result keeps the values of its model's columns."""
    if not isinstance(forest, PlainForest) or forest.columns is None:
        return forest
    columns = tuple(dict.fromkeys([*forest.columns, *names]))
    return replace(forest, columns=columns, n_columns=len(columns))


def _counterparts(theirs: tuple[str, ...], ours: list[str]) -> list[str | None]:
    known = set(ours)
    spare = known.difference(theirs)
    counts = Counter(map(fold, spare)) + Counter(fold(name) for name in theirs if name not in known)
    alike = {fold(name): name for name in spare if counts[fold(name)] == 2}
    return [name if name in known else alike.get(fold(name)) for name in theirs]


def _not_its_columns(forest: PlainForest, tried: list[list[str]], cohort: Cohort) -> InputError:
    if forest.columns is None:
        counts = " columns, or ".join(f"{len(names):,}" for names in tried)
        return InputError(
            f"The model has {forest.n_columns:,} unnamed columns, but {cohort.table.name} gives {counts} "
            f"{'prepared taxa' if tried[1:] else 'columns'}. Pass the table it was fitted on, in that order."
        )
    absent = min(tried, key=len)
    if cohort.target_name in absent:
        return InputError(
            f"The model was fitted with the target, {cohort.target_name!r}, among its features."
        )
    in_sheet = [name for name in absent if name in cohort.sheet.frame]
    advice = (
        f"Add --covariates {','.join(in_sheet)}" if in_sheet == absent else "Pass the table it was fitted on"
    )
    return InputError(f"The model reads columns that {cohort.table.name} lacks: {listed(absent)}. {advice}.")


def check_units(trees: Trees) -> None:
    """Refuse a model whose splits do not suit the table, as when it was fitted on shares of these counts."""
    splits = (trees.left >= 0) & (trees.level_set < 0) & np.isfinite(trees.threshold)
    columns, at = np.unique(trees.column[splits], return_inverse=True)
    if not len(columns):
        return
    cuts, values = trees.threshold[splits], pd.DataFrame(trees.table.values(columns).T)
    outside = (cuts < values.min().to_numpy()[at]) | (cuts > values.max().to_numpy()[at])
    typical = values.abs().mask(values == 0).median().to_numpy()[at]
    sized = (np.abs(cuts) > 1e-30) & (typical > 0)  # LightGBM splits zero off at 1e-35.
    ratio = np.median(np.abs(cuts[sized]) / typical[sized]) if sized.any() else 1.0
    if outside.mean() > 0.5 or not 1 / _OTHER_UNITS < ratio < _OTHER_UNITS:
        raise InputError(
            f"The model seems fitted on other units: its thresholds are about {ratio:.2g} times the table's "
            f"values, and {outside.mean():.0%} lie outside their range. Pass the table as it was in fitting "
            "(counts, shares or percent), or --as-is if this is it."
        )
