"""What the user gave, read and checked against each other before any long work."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError, InputTypeError
from endopy._utils.workers import Workers
from endopy.data.design import Design, read_design
from endopy.data.table import Table
from endopy.data.target import Target
from endopy.evidence.associations import Associations
from endopy.method.options import Options
from endopy.method.origin import Origin, origin_of
from endopy.method.sources import read_source
from endopy.method.steps.dummies import DummyVar, find_groups, level_columns
from endopy.method.steps.taxa import read_lineages
from endopy.method.task import Labels, read_target, weighted
from endopy.rules.ruleset import Factor, RuleSet


class Inputs(NamedTuple):
    """A model, its table and its target, checked against each other. `extract` gives the model's rules."""

    table: Table
    target: Target
    design: Design
    dummies: list[Factor]
    notes: tuple[str, ...]
    options: Options
    extract: Callable[[], RuleSet]
    origin: Origin | None = None
    associations: Associations | None = None


class Given(NamedTuple):
    """The arguments of `model2de` that are not options, as the user gave them.

    A caller that has tested the features itself hands in its `associations`, and they are not tested again.
    """

    model: Any
    model_type: str | None
    data: Any
    target: Any
    class_pos: Hashable | None = None
    dummy_var: DummyVar | None = None
    rules: Any = None
    groups: Any = None
    adjust: Any = None
    sample_weight: Any = None
    exposure: Any = None
    associations: Associations | None = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "Given":
        return cls(**{name: arguments[name] for name in cls._fields if name in arguments})


def read_inputs(
    given: Given, options: Options, taxa: pd.DataFrame | None = None, workers: Workers | None = None
) -> Inputs:
    """Read and check all that the user gave, before any long work."""
    model, model_type, data, target, class_pos, dummy_var, rules, *_ = given
    if data is None or target is None:
        raise InputTypeError(
            'Give data and target, as in model2de(model, "auto", X, y) or model2de(model, data=X, target=y).'
        )
    if (model is None) == (rules is None):
        raise InputError("Give either a fitted model, or model=None with rules.")
    chosen = options.choices
    with (workers or Workers()).waiting("Reading the model"):
        labels = Labels(target, class_pos, given.sample_weight, given.exposure, chosen)
        source = read_source(model, model_type, data, rules, options, labels)
    if rules is not None:
        options = replace(options, preparing=replace(options.preparing, discretize=False))
    table = source.table
    check_taxa(options.aggregate_taxa, taxa, table)
    origin = None if rules is None or chosen.endor_method else origin_of(data, table)
    if dummy_var is not None and origin is None:
        dummies = find_groups(table, dummy_var, chosen)
    else:
        dummies = origin.groups() if origin else level_columns(table) if rules is not None else []
    read = read_target(
        target, table, class_pos, source.task, source.classes, chosen, source.power, given.exposure
    )
    read = _weighted(read, given.sample_weight, table, options)
    return Inputs(
        table=table,
        target=read,
        design=read_design(table, given.groups, given.adjust, read),
        dummies=dummies,
        notes=source.notes,
        options=replace(options, model=source.name),
        extract=source.extract,
        origin=origin,
        associations=given.associations,
    )


def _weighted(target: Target, sample_weight: Any, table: Table, options: Options) -> Target:
    if sample_weight is not None and options.compat and options.drawing is None:
        raise InputError("endoR's model2DE has no weights, so sample_weight cannot go with compat=True here.")
    target = weighted(target, sample_weight, table)
    if np.ptp(target.y[target.row_weights > 0]) == 0 and options.drawing is None:
        raise InputError("The target does not vary in the rows whose sample_weight is above 0.")
    return target


def check_taxa(aggregate: bool | str, taxa: pd.DataFrame | None, table: Table) -> None:
    """Refuse a `taxa` table that aggregation could not use."""
    if aggregate:
        read_lineages(taxa, {*table.names, *(name.rpartition("__")[0] for name in table.names)})
