"""Which task a target sets, on which scale, and which class is explained."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import counted, listed
from endopy.data.columns import label_codes
from endopy.data.survival import has_times, read_follow_up
from endopy.data.table import Table
from endopy.data.target import Target, as_numbers, per_row, read_weights
from endopy.method.compat import Choices

POISSON, GAMMA = 1.0, 2.0
"""The power of the mean that the variance of each goes with."""


class Labels(NamedTuple):
    """The arguments that make the target, as the user gave them."""

    target: Any
    class_pos: Hashable | None
    sample_weight: Any
    exposure: Any
    choices: Choices


def read_target(
    target: Any,
    table: Table,
    class_pos: Hashable | None,
    task: str | None,
    model_classes: Sequence[Hashable] | None,
    choices: Choices,
    power: float | None = None,
    exposure: Any = None,
) -> Target:
    """Check and encode `target`. `task`, `model_classes` and the variance `power` are the model's, where it says."""
    survival = task == "survival" or (task != "classification" and has_times(target))
    if choices.endor_method and (survival or exposure is not None):
        what = "survival" if survival else "exposure"
        raise InputError(f"endoR knows no {what}, so that cannot go with compat=True.")
    if survival:
        if class_pos is not None:
            raise InputError(f"class_pos={class_pos!r} was given, but survival has no classes. Leave it out.")
        return _survival(target, table, exposure)
    values = per_row(target, table, "target")
    name = "target" if values.name is None else str(values.name)
    if task is None or choices.task_from_target:
        numeric = pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)
        task = "regression" if numeric and class_pos is None else "classification"
    if task != "regression":
        _refuse_exposure(exposure, "classes")
        return _classes(name, values, class_pos, model_classes, choices)
    if class_pos is not None:
        raise InputError(f"class_pos={class_pos!r} was given, but the model is a regression. Leave it out.")
    if power is None and exposure is not None:
        power = POISSON
    read = _numbers(name, values, table, None if choices.endor_method else power, exposure)
    low, high = read.y.min(), read.y.max()
    if low == high:
        what = "value" if exposure is None else "rate"
        raise InputError(f"target has the single {what} {low:g}, so there is nothing to explain.")
    if not 1e-140 < high / 2 - low / 2 < 1e140:
        raise InputError(f"target runs from {low:g} to {high:g}, too extreme to square. Rescale it.")
    return read


def read_like(known: Target, target: Any, table: Table, exposure: Any = None) -> Target:
    """The target of other rows, which are those of `table`, as the kind of outcome that `known` is."""
    if known.times is not None:
        return _survival(target, table, exposure)
    values = per_row(target, table, "target")
    if (exposure is None) != (known.exposure is None):
        raise InputError(
            "The rules are of rates, so give the exposure of these rows too."
            if exposure is None
            else "The rules were found without an exposure, so these rows cannot have one."
        )
    if known.regression:
        return _numbers(known.name, values, table, known.power, exposure)
    codes, labels = pd.factorize(values)
    places = label_codes(labels.tolist(), known.classes)
    if (places < 0).any():
        raise InputError(
            f"target holds {listed(labels[places < 0])}, but the classes are {listed(known.classes)}."
        )
    return replace(known, values=places[codes], case_weights=None)


def weighted(target: Target, sample_weight: Any, table: Table) -> Target:
    """`target` with its case weights: one a row, or two, for `class_pos` and the rest."""
    if np.shape(sample_weight) == (2,) and table.n_rows != 2:
        if target.regression:
            raise InputError(
                "Two sample weights are for class_pos and the rest. Without classes, give one a row."
            )
        sample_weight = np.where(target.y == 1, *sample_weight)
    target = replace(target, case_weights=read_weights(sample_weight, table))
    if target.ratio and target.values.any() and not target.values @ target.row_case_weights:
        raise InputError("The rows whose sample_weight is above 0 have no event.")
    return target


def _survival(target: Any, table: Table, exposure: Any) -> Target:
    _refuse_exposure(exposure, "survival, whose times say how long each row was at risk")
    name, times, events = read_follow_up(target, table)
    read = Target(name, events, times=times)
    if not read.y.any():
        raise InputError("The rows at risk all have the event at one time, so there is nothing to explain.")
    return read


def _refuse_exposure(exposure: Any, kind: str) -> None:
    if exposure is not None:
        raise InputError(f"exposure is for counts, but this is a target of {kind}. Leave it out.")


def _numbers(name: str, values: pd.Series, table: Table, power: float | None, exposure: Any) -> Target:
    y = as_numbers(values)
    if power is None:
        return Target(name, y)
    read = Target(name, y, power=power)
    if wrong := int(np.sum(y <= 0 if power >= GAMMA else y < 0)):
        raise InputError(
            f"target is {'0 or ' * (power >= GAMMA)}negative in {counted(wrong, 'row')}, which a {read.family} "
            "model does not allow. Give the counts or amounts that it was fitted on."
        )
    if exposure is None:
        return read
    given = per_row(exposure, table, "exposure").to_numpy()
    if given.dtype.kind not in "iuf" or not (np.isfinite(given).all() and given.min() > 0):
        raise InputError(
            "exposure must hold finite numbers above 0, such as each row's time at risk, and not their logarithm."
        )
    return replace(read, exposure=given.astype(float))


def _classes(
    name: str,
    values: pd.Series,
    class_pos: Hashable | None,
    model_classes: Sequence[Hashable] | None,
    choices: Choices,
) -> Target:
    codes, labels = pd.factorize(values, sort=True)
    classes = tuple(labels.tolist())
    if not choices.most_frequent_class and isinstance(values.dtype, pd.CategoricalDtype):
        codes, labels = pd.factorize(values.astype(object), sort=True)
        classes = tuple(labels.tolist())
    known = [] if model_classes is None else list(model_classes)
    if len(classes) == 1:
        raise InputError(f"target has only one class, {classes[0]!r}. Give rows of at least two.")
    if len(classes) > max(len(known), 2) and any(
        isinstance(c, float) and not c.is_integer() for c in classes
    ):
        raise InputError(
            "target holds continuous numbers, but classes are being explained. Give the class labels."
        )
    if class_pos is None:
        if len(classes) > 2 or choices.most_frequent_class:
            class_pos = classes[np.bincount(codes).argmax()]
        else:
            class_pos = known[1] if len(known) == 2 and known[1] in classes else classes[1]
    if not isinstance(class_pos, Hashable) or class_pos not in classes:
        raise InputError(
            f"class_pos={class_pos!r} is not a class of target. Its classes are {listed(classes, 50)}."
        )
    return Target(name, codes, classes, classes[classes.index(class_pos)])
