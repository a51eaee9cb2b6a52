"""Where rules come from: the trees of a model or of its surrogate, an estimator that gives its own, or the user."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from endopy._utils.errors import EndopyError, InputError, InputTypeError
from endopy.data.containers import align_columns, as_table
from endopy.data.recode import take_columns
from endopy.data.table import Table
from endopy.method.compat import Choices
from endopy.method.options import Options
from endopy.method.steps.extract import extract, intersect_levels, settle, tree_parts
from endopy.method.task import Labels
from endopy.models import Forest, Trees, read_crowns, read_model
from endopy.models.nodes import not_fitted
from endopy.models.objectives import SURVIVAL, variance_power
from endopy.models.predictor import Predictor
from endopy.rules.build import from_literals
from endopy.rules.literal import RuleSource
from endopy.rules.merge import tidy
from endopy.rules.notation import read_rules
from endopy.rules.ruleset import RuleSet


class Source(NamedTuple):
    """The table in the columns that the rules test, and what the model says of itself. `extract` gives the rules."""

    table: Table
    extract: Callable[[], RuleSet]
    name: str | None = None
    task: str | None = None
    classes: Any = None
    notes: tuple[str, ...] = ()
    power: float | None = None


def read_source(
    model: Any, model_type: str | None, data: Any, rules: Any, options: Options, labels: Labels
) -> Source:
    """Read the model, or else the given `rules`, against `data`. Only a surrogate needs the `labels`."""
    if rules is not None:
        return _given_rules(rules, data, options.choices)
    if isinstance(best := getattr(model, "best_estimator_", model), RuleSource):
        return _own_rules(best, model_type, data, options.choices)
    if (forest := _trees_of(model, options)) is None:
        return _surrogate_rules(model, model_type, data, labels, options)
    return tree_rules(forest, model_type, data, options)


def tree_rules(model: Any, model_type: str | None, data: Any, options: Options) -> Source:
    forest = _read(model, options)
    forest.check_type(model_type)
    _check_ntree(options, forest.n_trees)
    source = _branches(forest.bind(data), forest.name, forest.task, forest.classes, options)
    return source._replace(power=variance_power(forest.family, forest.power))


def _read(model: Any, options: Options) -> Forest:
    """As much of the model as `extract` needs."""
    if options.choices.endor_method or options.preparing.maxdepth:
        return read_model(model)
    return read_crowns(model, lambda n_trees: tree_parts(options.preparing.trees or n_trees))


def _trees_of(model: Any, options: Options) -> Forest | None:
    """None for a predictor that is not made of trees."""
    try:
        return _read(model, options)
    except TypeError as error:
        if not isinstance(error, EndopyError) or isinstance(model, str | os.PathLike):
            raise
        return None


def _surrogate_rules(
    model: Any, model_type: str | None, data: Any, labels: Labels, options: Options
) -> Source:
    from endopy.method.surrogate import fit_surrogate

    _check_own_type(model_type, Predictor(model).name)
    trees, name, classes, family, power = fit_surrogate(model, data, labels)
    _check_ntree(options, len(trees.roots))
    return _branches(trees, name, _task(classes, family), classes or None, options)._replace(power=power)


def _task(classes: Any, family: str | None) -> str:
    return "classification" if classes else "survival" if family in SURVIVAL else "regression"


def _branches(trees: Trees, name: str, task: str | None, classes: Any, options: Options) -> Source:
    ntree, maxdepth = options.preparing.trees, options.preparing.maxdepth
    return Source(
        trees.table,
        lambda: extract(trees, options.choices, ntree, maxdepth),
        name,
        task,
        classes,
        trees.notes,
    )


def _check_ntree(options: Options, n_trees: int) -> None:
    if ((ntree := options.preparing.trees) or 0) > n_trees:
        raise InputError(f'ntree is {ntree}, but the model has {n_trees} trees. Lower it, or use "all".')


def _check_own_type(model_type: str | None, name: str) -> None:
    if not isinstance(model_type, str | None):
        raise InputTypeError(
            f"model_type must be 'auto', not a {type(model_type).__name__}. "
            "To leave it out, pass data= and target= by name."
        )
    # "catboost" names a CatBoostClassifier.
    if (given := (model_type or "auto").lower()) != "auto" and not name.lower().startswith(given):
        raise InputError(f"model_type={model_type!r} contradicts the model, which is {name}. Use 'auto'.")


def _own_rules(model: Any, model_type: str | None, data: Any, chosen: Choices) -> Source:
    name = type(model).__name__
    if not hasattr(model, "n_features_in_"):
        raise not_fitted(name)
    _check_own_type(model_type, name)
    names = list(map(str, model.feature_names_in_)) if hasattr(model, "feature_names_in_") else None
    table = take_columns(*align_columns(data, names, model.n_features_in_))
    classes = np.asarray(model.classes_).tolist() if hasattr(model, "classes_") else None
    return Source(
        table,
        lambda: settle(from_literals(table, model.conjunctions(table), chosen.missing_fails), chosen),
        name,
        _task(classes, getattr(model, "family_", None)),
        classes,
        power=getattr(model, "variance_power_", None),
    )


def _given_rules(rules: Any, data: Any, chosen: Choices) -> Source:
    table = as_table(data)
    ruleset = from_literals(table, read_rules(rules, len(table.names)), chosen.missing_fails)
    return Source(table, lambda: intersect_levels(tidy(ruleset)))
