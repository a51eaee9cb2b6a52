"""How the rows were sampled: their subjects, and the covariates that every test allows for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError, InputTypeError
from endopy._utils.phrases import counted, listed
from endopy.data.containers import as_table, column_names
from endopy.data.recode import take_columns
from endopy.data.table import Table
from endopy.data.target import Target, per_row

# The fewest rows with every covariate that are worth testing.
_FEWEST_ROWS = 8


@dataclass(frozen=True, eq=False)
class Design:
    """`groups` numbers each row's subject. `adjusted` names the table's own columns that are covariates, and
    `covariates` holds all others."""

    groups: np.ndarray | None = None
    covariates: Table | None = None
    adjusted: tuple[str, ...] = ()


def read_design(table: Table, groups: Any, adjust: Any, target: Target | None = None) -> Design:
    """Check the arguments `groups` and `adjust`.

    Parameters
    ----------
    table
        The user's data.
    groups
        Each row's subject, or None.
    adjust
        Names of columns of `table`; or a frame, Series or array of covariates, aligned like a target; or None.
    target
        If given, a covariate that determines it is refused.

    Returns
    -------
    Design
        A covariate that equals the column of `table` with its name is among the `adjusted`.

    Examples
    --------
    >>> table = as_table(pd.DataFrame({"age": range(20, 30), "taxon": 0.1}))
    >>> read_design(table, None, "age").adjusted
    ('age',)
    """
    codes = None if groups is None else pd.factorize(per_row(groups, table, "groups"))[0].astype(np.int64)
    if codes is not None and codes.max() == 0:
        raise InputError("groups has one value only. It must name each row's subject.")
    if adjust is None or getattr(adjust, "shape", ())[1:] == (0,):
        return Design(codes)
    if _holds_names(adjust, table):
        design = Design(codes, None, _own_columns([adjust] if isinstance(adjust, str) else adjust, table))
    else:
        design = Design(codes, *_split(_aligned(adjust, table), table))
    _check_values(design, table, target)
    return design


def _holds_names(adjust: Any, table: Table) -> bool:
    """Whether `adjust` names columns. A label for each row is a covariate instead."""
    if isinstance(adjust, str | set | frozenset):
        return True
    if not isinstance(adjust, list | tuple | pd.Index | np.ndarray) or getattr(adjust, "ndim", 1) != 1:
        return False
    return all(isinstance(name, str) for name in adjust) and (
        len(adjust) != table.n_rows or set(adjust) <= set(table.names)
    )


def _own_columns(names: Any, table: Table) -> tuple[str, ...]:
    wanted = sorted(set(map(str, names)))
    if absent := [name for name in wanted if name not in table.names]:
        raise InputError(
            f"adjust names {listed(absent)}, which data does not have. For covariates that the model was not "
            "fitted on, pass their values, as in adjust=sheet[['age', 'sex']]."
        )
    return tuple(wanted)


def _aligned(adjust: Any, table: Table) -> Table:
    """The covariates, dense and in the table's order of rows."""
    if np.isscalar(adjust):
        raise InputTypeError(f"adjust must be names of columns, or a frame of covariates; got {adjust!r}.")
    indexed = isinstance(adjust, pd.Series | pd.DataFrame)
    if isinstance(adjust, list | tuple):
        adjust = np.array(adjust, object)
    if not isinstance(adjust, dict) and len(getattr(adjust, "shape", (0, 0))) == 1:
        adjust = pd.Series(adjust).to_frame(getattr(adjust, "name", None) or "covariate")
    try:
        given = as_table(adjust)
    except (InputError, InputTypeError) as error:
        raise type(error)(f"adjust cannot be read. {error}") from error
    places = np.arange(given.n_rows)
    order = per_row(pd.Series(places, given.index) if indexed else places, table, "adjust").to_numpy()
    width = len(given.names)
    names = given.names if column_names(given) else tuple(f"covariate {j + 1}" for j in range(width))
    return replace(given, names=names, cells=given.values(range(width)).take(order, axis=1).T, index=None)


def _split(given: Table, table: Table) -> tuple[Table | None, tuple[str, ...]]:
    """The covariates that are no columns of the table, and the names of those that are."""
    own = [
        name
        for j, name in enumerate(given.names)
        if name in table.names and _labelled(given, j).equals(_labelled(table, table.names.index(name)))
    ]
    others = np.array([j for j, name in enumerate(given.names) if name not in own], int)
    return take_columns(given, others) if len(others) else None, tuple(sorted(own))


def _labelled(table: Table, column: int) -> pd.Series:
    values = pd.Series(table.values([column])[0])
    return values.map(dict(enumerate(table.levels[column]))) if column in table.levels else values


def _check_values(design: Design, table: Table, target: Target | None) -> None:
    columns = [(table, table.names.index(name)) for name in design.adjusted]
    if design.covariates is not None:
        columns += [(design.covariates, j) for j in range(len(design.covariates.names))]
    complete = np.ones(table.n_rows, bool)
    for source, j in columns:
        name, values = source.names[j], source.values([j])[0]
        known = ~np.isnan(values)
        complete &= known
        if complete.sum() < min(_FEWEST_ROWS, table.n_rows):
            raise InputError(
                f"adjust: {name!r} is missing in {counted(int((~known).sum()), 'row')}, which leaves "
                f"{complete.sum()} with every covariate. Fill it in, or leave it out."
            )
        if j in source.levels and len(np.unique(values[known])) > known.sum() / 2:
            raise InputError(
                f"adjust: {name!r} has a different label in most rows. If it holds numbers, convert it to numbers; "
                "if it names subjects, pass it as groups."
            )
        if target is not None and _determines(values[known], target.y[known], j not in source.levels):
            raise InputError(
                f"adjust: {name!r} determines the target, so no feature could add to it. Leave it out."
            )
    if target is not None and np.ptp(target.y) > 0 and np.ptp(target.y[complete]) == 0:
        raise InputError(
            "adjust: the rows that have every covariate all have the same target. Fill in the missing values, "
            "or leave that covariate out."
        )


def _determines(values: np.ndarray, y: np.ndarray, ordered: bool) -> bool:
    """Whether `y` varies, and is a function of a category or a monotone function of a number."""
    order = np.argsort(values, kind="stable")
    changes, tied = np.diff(y[order]), np.diff(values[order]) == 0
    if not changes.any() or changes[tied].any():
        return False
    return bool(not ordered or tied.mean() > 0.5 or changes.min() >= 0 or changes.max() <= 0)
