"""What the user gave, read and checked against each other before any long work."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError, InputTypeError
from endopy.data.containers import align_columns, as_table
from endopy.data.recode import take_columns
from endopy.data.table import Table
from endopy.data.target import Target, per_row
from endopy.method.compat import Choices, choices
from endopy.method.steps.dummies import DummyVar, find_groups, level_columns
from endopy.method.steps.extract import extract, from_literals, intersect_levels, settle
from endopy.method.task import read_target
from endopy.models import read_model
from endopy.rules.literal import RuleSource
from endopy.rules.merge import tidy
from endopy.rules.notation import read_rules
from endopy.rules.ruleset import Factor, RuleSet


class Inputs(NamedTuple):
    """A model, its table and its target, checked against each other. `extract` gives the model's rules."""

    table: Table
    target: Target
    groups: np.ndarray | None
    dummies: list[Factor]
    notes: tuple[str, ...]
    settings: Mapping[str, Any]
    extract: Callable[[], RuleSet]


def read_inputs(
    model: Any,
    model_type: str | None,
    data: Any,
    target: Any,
    settings: Mapping[str, Any],
    *,
    class_pos: Hashable | None,
    dummy_var: DummyVar | None,
    rules: Any,
    groups: Any = None,
) -> Inputs:
    """Read and check all that the user gave, before any long work."""
    if data is None or target is None:
        raise InputTypeError(
            'Give data and target, as in model2de(model, "auto", X, y) or model2de(model, data=X, target=y).'
        )
    if (model is None) == (rules is None):
        raise InputError("Give either a fitted model, or model=None with rules.")
    chosen = choices(settings["compat"])
    if rules is not None:
        source = _given_rules(rules, data, chosen)
        settings = {**settings, "discretize": False}
    elif isinstance(best := getattr(model, "best_estimator_", model), RuleSource):
        source = _own_rules(best, model_type, data, chosen)
    else:
        source = tree_rules(model, model_type, data, settings, chosen)
    table = source.table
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
        settings={"model": source.name, **settings},
        extract=source.extract,
    )


class _Source(NamedTuple):
    table: Table
    extract: Callable[[], RuleSet]
    name: str | None = None
    task: str | None = None
    classes: Any = None
    notes: tuple[str, ...] = ()


def tree_rules(
    model: Any, model_type: str | None, data: Any, settings: Mapping[str, Any], chosen: Choices
) -> _Source:
    forest = read_model(model)
    forest.check_type(model_type)
    ntree = None if settings["ntree"] == "all" else settings["ntree"]
    if (ntree or 0) > forest.n_trees:
        raise InputError(
            f'ntree is {ntree}, but the model has {forest.n_trees} trees. Lower it, or use "all".'
        )
    trees = forest.bind(data)
    return _Source(
        trees.table,
        lambda: extract(trees, chosen, ntree, settings["maxdepth"]),
        forest.name,
        forest.task,
        forest.classes,
        trees.notes,
    )


def _own_rules(model: Any, model_type: str | None, data: Any, chosen: Choices) -> _Source:
    name = type(model).__name__
    if not hasattr(model, "n_features_in_"):
        raise InputError(f"This {name} is not fitted. Call fit first.")
    if str(model_type).lower() not in ("none", "auto", name.lower()):
        raise InputError(f"model_type={model_type!r} contradicts the model, which is {name}. Use 'auto'.")
    names = list(map(str, model.feature_names_in_)) if hasattr(model, "feature_names_in_") else None
    table = take_columns(*align_columns(data, names, model.n_features_in_))
    classes = np.asarray(model.classes_).tolist() if hasattr(model, "classes_") else None
    return _Source(
        table,
        lambda: settle(from_literals(table, model.conjunctions(table), chosen), chosen),
        name,
        "regression" if classes is None else "classification",
        classes,
    )


def _given_rules(rules: Any, data: Any, chosen: Choices) -> _Source:
    table = as_table(data)
    ruleset = from_literals(table, read_rules(rules, len(table.names)), chosen)
    return _Source(table, lambda: intersect_levels(tidy(ruleset)))
