"""A survival target, in the forms that the libraries take, as times and events."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import counted
from endopy.data.table import Table
from endopy.data.target import per_row

_FORMS = (
    "Give scikit-survival's array, a frame of two columns (the time, and the event as 0 or 1), or XGBoost's times "
    "with a minus sign where they are censored."
)
# Such a column is 1 where there was no event, or else is named for the opposite of what it holds.
_CENSORED = re.compile(r"(is.?)?(censored|alive)", re.IGNORECASE)


class FollowUp(NamedTuple):
    """The event's name, each row's time, and 1 where that ended in the event or 0 where it was censored."""

    name: str
    times: np.ndarray
    events: np.ndarray


def has_times(target: Any) -> bool:
    """Whether `target` has the two fields or columns of a survival target."""
    fields = getattr(getattr(target, "dtype", None), "names", None) or ()
    return len(fields) == 2 or tuple(getattr(target, "shape", ()))[1:] == (2,)


def read_follow_up(target: Any, table: Table) -> FollowUp:
    """Check a survival target, and align it with `table`."""
    if isinstance(target, list | tuple) and np.ndim(target[:1]) > 1:
        raise InputError(f"The survival target is a {type(target).__name__} of sequences. {_FORMS}")
    if (shape := tuple(getattr(target, "shape", ())))[1:] > (2,):
        raise InputError(f"The survival target has the shape {shape}. {_FORMS}")
    found = _of_columns(*_columns(target, table)) if has_times(target) else _of_signs(target, table)
    if not np.isfinite(found.times).all() or found.times.min() < 0:
        raise InputError("The survival target has negative or infinite times. Drop or correct those rows.")
    if not found.events.any():
        raise InputError(
            f"The survival target has no event: all {table.n_rows:,} rows are censored, so no hazard can be measured."
        )
    return found


def _columns(target: Any, table: Table) -> list[pd.Series]:
    if isinstance(target, np.ndarray):
        named = target.dtype.names
        columns = [(name, target[name]) for name in named] if named else [("event", own) for own in target.T]
    elif isinstance(target, pd.DataFrame):
        columns = list(target.items())
    else:
        columns = [(name, target[name]) for name in getattr(target, "column_names", None) or target.columns]
    return [per_row(own, table, "target").rename(str(name)) for name, own in columns]


def _numbers(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "m":
        return (column / pd.Timedelta(days=1)).to_numpy(float)
    if column.dtype.kind not in "biuf":
        raise InputError(f"The survival target holds {column.iloc[0]!r}, which is no number. {_FORMS}")
    return column.to_numpy(float)


def _of_columns(*columns: pd.Series) -> FollowUp:
    values = [_numbers(column) for column in columns]
    switches = [i for i in (0, 1) if columns[i].dtype.kind == "b"] or [
        i for i in (0, 1) if np.isin(values[i], (0, 1)).all()
    ]
    if len(switches) == 1:
        name = str(columns[switches[0]].name)
        if _CENSORED.fullmatch(name):
            raise InputError(
                f"The survival target's column {name!r} seems to mark the rows without the event. Give a column "
                "that is 1 where the event happened, under the event's name."
            )
        return FollowUp(name, values[1 - switches[0]], values[switches[0]])
    lower, upper = values
    if not switches and ((lower == upper) | (upper == np.inf)).all():
        return FollowUp("event", lower, (lower == upper).astype(float))
    raise InputError(
        f"{'Both' if switches else 'Neither'} of the target's two columns {'hold' if switches else 'holds'} only 0 "
        f"and 1, so the event cannot be told from the time. {_FORMS} Only right-censoring is covered."
    )


def _of_signs(target: Any, table: Table) -> FollowUp:
    signed = _numbers(per_row(target, table, "target"))
    if (distinct := len(np.unique(np.abs(signed)))) <= 2:
        raise InputError(
            f"The model is one of survival, but target holds {counted(distinct, 'value')}, and so no times. {_FORMS}"
        )
    return FollowUp("event", np.abs(signed), (signed > 0).astype(float))
