"""What the user gave, read and checked against each other before any long work."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError, InputTypeError
from endopy.data.table import Table
from endopy.data.target import Target, per_row
from endopy.method.options import Options
from endopy.method.sources import read_source
from endopy.method.steps.dummies import DummyVar, find_groups, level_columns
from endopy.method.steps.taxa import read_lineages
from endopy.method.task import read_target
from endopy.rules.ruleset import Factor, RuleSet


class Inputs(NamedTuple):
    """A model, its table and its target, checked against each other. `extract` gives the model's rules."""

    table: Table
    target: Target
    groups: np.ndarray | None
    dummies: list[Factor]
    notes: tuple[str, ...]
    options: Options
    extract: Callable[[], RuleSet]


class Given(NamedTuple):
    """The arguments of `model2de` that are not options, as the user gave them."""

    model: Any
    model_type: str | None
    data: Any
    target: Any
    class_pos: Hashable | None = None
    dummy_var: DummyVar | None = None
    rules: Any = None
    groups: Any = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "Given":
        return cls(*(arguments[name] for name in cls._fields))


def read_inputs(given: Given, options: Options, taxa: pd.DataFrame | None = None) -> Inputs:
    """Read and check all that the user gave, before any long work."""
    model, model_type, data, target, class_pos, dummy_var, rules, groups = given
    if data is None or target is None:
        raise InputTypeError(
            'Give data and target, as in model2de(model, "auto", X, y) or model2de(model, data=X, target=y).'
        )
    if (model is None) == (rules is None):
        raise InputError("Give either a fitted model, or model=None with rules.")
    chosen = options.choices
    source = read_source(model, model_type, data, rules, options)
    if rules is not None:
        options = replace(options, preparing=replace(options.preparing, discretize=False))
    table = source.table
    check_taxa(options.aggregate_taxa, taxa, table)
    if dummy_var is not None:
        dummies = find_groups(table, dummy_var, chosen)
    else:
        dummies = level_columns(table) if rules is not None else []
    return Inputs(
        table=table,
        target=read_target(target, table, class_pos, source.task, source.classes, chosen),
        groups=None if groups is None else pd.factorize(per_row(groups, table, "groups"))[0],
        dummies=dummies,
        notes=source.notes,
        options=replace(options, model=source.name),
        extract=source.extract,
    )


def check_taxa(aggregate: bool | str, taxa: pd.DataFrame | None, table: Table) -> None:
    """Refuse a `taxa` table that aggregation could not use."""
    if aggregate:
        read_lineages(taxa, {*table.names, *(name.rpartition("__")[0] for name in table.names)})
