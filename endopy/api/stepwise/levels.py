"""Numeric columns as levels: where they are cut, and the table that results."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.api.stepwise.reading import RulesLike, as_written, no_rules
from endopy.data.containers import to_frame
from endopy.data.table import Table
from endopy.method.compat import choices
from endopy.method.keywords import names_its_options
from endopy.method.options import LEVELS, checked
from endopy.method.steps.cuts import Cut, cut_columns, level_names
from endopy.rules.ruleset import Factor, Level

Medians = Mapping[str, Mapping[str, float]]


class Splits(NamedTuple):
    """Discretized data. By column name, `split_v` holds the cuts and `split_v_med` each level's median."""

    data_ctg: pd.DataFrame
    split_v: dict[str, list[float]]
    split_v_med: dict[str, dict[str, float]]


@names_its_options
def discretize_data(
    data: Any,
    k: int = LEVELS,
    features: Iterable[Hashable] | None = None,
    knames: Sequence[str] | None = None,
    return_split: bool = False,
    *,
    compat: bool = False,
) -> pd.DataFrame | Splits:
    """Cut the numeric columns that have more than two values at their quantiles.

    Parameters
    ----------
    data : frame or array
    k : int
        The number of levels. Those that hold no row vanish.
    features : list, optional
        The columns to cut, by name or by position from 0. By default, all.
    knames : list of str, optional
        The names of the `k` levels, from the lowest.
    return_split : bool
        Also give the cuts and the medians.
    compat : bool
        As in `model2de`.

    Returns
    -------
    DataFrame, or Splits
        The data with categorical columns; with `return_split`, the tuple `(data_ctg, split_v, split_v_med)`.

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> endopy.discretize_data(pd.DataFrame({"age": [20, 30, 60, 70]}), k=2)["age"].tolist()
    ['Low', 'Low', 'High', 'High']
    """
    options = checked(k=k, compat=compat)
    k, chosen = options["k"], choices(compat)
    ruleset = no_rules(data, chosen)
    cuts = cut_columns(ruleset, k, "data", chosen)
    if features is not None:
        wanted = _numeric_columns(features, ruleset.table)
        cuts = {column: cut for column, cut in cuts.items() if column in wanted}
    if knames is not None:
        cuts = {column: _named(cut, k, knames) for column, cut in cuts.items()}
    splits = _splits(ruleset.table, cuts)
    return splits if return_split else splits.data_ctg


@names_its_options
def discretize_data_model(
    data: Any, conditions: RulesLike, kmax: int = 2, return_split: bool = False, *, compat: bool = False
) -> pd.DataFrame | Splits:
    """Cut the numeric columns that `conditions` test, at the thresholds that `get_thresholds` finds.

    Parameters
    ----------
    data, conditions, kmax, compat
        As in `get_thresholds`.
    return_split : bool
        Also give the cuts and the medians.

    Returns
    -------
    DataFrame, or Splits
        As from `discretize_data`.

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> X = pd.DataFrame({"age": range(100)})
    >>> cut = endopy.discretize_data_model(X, ["X[,1]>29.5", "X[,1]<=29.5"])
    >>> cut["age"].value_counts(sort=False).tolist()
    [30, 70]
    """
    splits = _splits(*_model_cuts(conditions, data, kmax, compat))
    return splits if return_split else splits.data_ctg


@names_its_options
def get_thresholds(
    conditions: RulesLike, data: Any, kmax: int = 2, *, compat: bool = False
) -> dict[str, list[float]]:
    """Find where the thresholds of the rules gather on each numeric column.

    Parameters
    ----------
    conditions : list of str, or DataFrame
        Rules in endoR's notation.
    data : frame or array
    kmax : int
        The most levels that a column may get.
    compat : bool
        As in `model2de`.

    Returns
    -------
    dict
        By column name, the `kmax - 1` highest peaks of the thresholds' density, in rising order.

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> X = pd.DataFrame({"age": range(100)})
    >>> endopy.get_thresholds(["X[,1]>29.5", "X[,1]<=29.5"], X)
    {'age': [29.5]}
    """
    table, cuts = _model_cuts(conditions, data, kmax, compat)
    return {table.names[column]: cut.edges for column, cut in cuts.items()}


def at_medians(table: Table, medians: Medians) -> tuple[Table, dict[int, Cut]]:
    """Discretized data with each level's median in place of its label, and the cuts that bring the labels back."""
    cells, cuts = table.values(np.arange(len(table.names))).T, {}
    for name, own in medians.items():
        column = table.names.index(name) if name in table.names else -1
        labels = [str(label) for label in table.levels.get(column, ())]
        if not labels or not set(labels) <= {*own, "Missing"}:
            raise InputError(
                f"split_v does not fit column {name!r} of data. Pass the split_v_med and data_ctg of one call "
                "of discretize_data or discretize_data_model."
            )
        values = np.array([*(own.get(label, np.nan) for label in labels), np.nan])
        cells[:, column] = values[np.nan_to_num(cells[:, column], nan=-1).astype(int)]
        order = sorted(own, key=own.__getitem__)
        bounds = [-np.inf, *(own[label] for label in order[:-1]), np.inf]
        levels = [Level(label, column, *bounds[i : i + 2]) for i, label in enumerate(order)]
        if "Missing" in labels and "Missing" not in own:
            levels.append(Level("Missing", column, np.nan, np.nan))
        cuts[column] = Cut(Factor(name, tuple(levels)), [own[label] for label in order], bounds[1:-1])
    others = {column: labels for column, labels in table.levels.items() if column not in cuts}
    return replace(table, cells=cells, levels=others), cuts


def _model_cuts(conditions: RulesLike, data: Any, kmax: int, compat: bool) -> tuple[Table, dict[int, Cut]]:
    k, chosen = checked(k=kmax, compat=compat)["k"], choices(compat)
    ruleset = as_written(conditions, data, chosen)
    return ruleset.table, cut_columns(ruleset, k, "model", chosen)


def _numeric_columns(features: Iterable[Hashable], table: Table) -> set[int]:
    position: dict[Hashable, int] = {name: column for column, name in enumerate(table.names)}
    given = [features] if isinstance(features, str | Integral) else list(features)
    columns = [int(f) if isinstance(f, Integral) else position.get(f, -1) for f in given]
    numeric = set(range(len(table.names))) - set(table.levels)
    if wrong := [f for f, column in zip(given, columns, strict=True) if column not in numeric]:
        raise InputError(
            f"features must be numeric columns of data, by name or from 0; {listed(wrong)} is not."
        )
    return set(columns)


def _named(cut: Cut, k: int, knames: Sequence[str]) -> Cut:
    if isinstance(knames, str) or not len(knames) == len({*map(str, knames)} - {"Missing"}) == k:
        raise InputError(f"knames must be {k} different names, other than 'Missing'; got {knames!r}.")
    new = dict(zip(level_names(k, "data"), map(str, knames), strict=True))
    levels = tuple(level._replace(label=new.get(level.label, level.label)) for level in cut.factor.levels)
    return cut._replace(factor=cut.factor._replace(levels=levels))


def _splits(table: Table, cuts: Mapping[int, Cut]) -> Splits:
    frame = to_frame(table)
    columns, medians = {}, {}
    for column, (factor, middles, _) in cuts.items():
        labels, values = [level.label for level in factor.levels], table.values([column])[0]
        codes = np.searchsorted([level.high for level in factor.levels[: len(middles)]], values)
        columns[factor.name] = pd.Categorical.from_codes(np.where(codes < len(labels), codes, -1), labels)
        medians[factor.name] = dict(zip(labels, middles, strict=False))
    data = pd.DataFrame(
        {name: columns.get(name, values) for name, values in frame.items()}, index=frame.index
    )
    return Splits(data, {cut.factor.name: cut.edges for cut in cuts.values()}, medians)
