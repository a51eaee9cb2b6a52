"""Steps 1 to 4: from a model, or given rules, to rules that are ready to be measured."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from endopy.compat import Choices, choices
from endopy.containers import align_columns, as_table
from endopy.models import read_model
from endopy.recode import take_columns
from endopy.rules.literal import RuleSource
from endopy.rules.merge import renumber, tidy
from endopy.rules.notation import r_order, read_rules
from endopy.rules.rows import RowIndex, index_rows
from endopy.rules.ruleset import Factor, Rules, RuleSet
from endopy.rules.variables import Variables
from endopy.steps.cuts import cut_columns
from endopy.steps.discretize import discretize
from endopy.steps.dummies import DummyVar, find_groups, group_dummies, level_columns, with_groups
from endopy.steps.extract import extract, from_literals, intersect_levels, settle
from endopy.steps.spread import spread
from endopy.table import Table
from endopy.target import Target, per_row, read_target


@dataclass(frozen=True, eq=False)
class Prepared:
    """What every analysis of one model and table starts from.

    `branches` holds the model's own rules after step 2, and `ruleset` the rules after step 4. `groups` numbers
    each row's subject. `settings` are the options so far, under their public names.
    """

    branches: RuleSet
    ruleset: RuleSet
    target: Target
    groups: np.ndarray | None
    settings: Mapping[str, Any]
    notes: tuple[str, ...]

    @cached_property
    def choices(self) -> Choices:
        return choices(self.settings["compat"])

    @cached_property
    def index(self) -> RowIndex:
        return index_rows(self.ruleset)

    @cached_property
    def variables(self) -> Variables:
        return Variables(self.ruleset, self.choices.unchecked_groups)

    def holding(self, rules: Rules) -> RuleSet:
        """Other rules over the same tests."""
        return replace(self.ruleset, rules=rules)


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
        raise TypeError(
            'Give data and target, as in model2de(model, "auto", X, y) or model2de(model, data=X, target=y).'
        )
    if (model is None) == (rules is None):
        raise ValueError("Give either a fitted model, or model=None with rules.")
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


def prepare(inputs: Inputs) -> Prepared:
    """Run steps 1 to 4."""
    settings = inputs.settings
    chosen = choices(settings["compat"])
    ruleset = with_groups(inputs.extract(), inputs.dummies)
    branches = group_dummies(ruleset)
    if settings["model"] is not None:
        ruleset = branches
    if settings["discretize"]:
        per_dummy = chosen.thresholds_per_dummy and settings["mode"] == "model"
        counted = spread(ruleset, only_groups=True) if per_dummy else ruleset
        ruleset = discretize(ruleset, cut_columns(counted, settings["k"], settings["mode"], chosen), chosen)
    ruleset = spread(ruleset)
    if chosen.ties_by_position:
        ruleset = reorder(ruleset, r_order(ruleset.tests, Variables(ruleset).of_test))
    elif settings["model"] is None:
        ruleset = by_feature(ruleset)
    return Prepared(branches, ruleset, inputs.target, inputs.groups, settings, inputs.notes)


def reorder(ruleset: RuleSet, place: np.ndarray) -> RuleSet:
    """Move each test to its `place`. The order of the tests settles ties."""
    return replace(ruleset, tests=ruleset.tests.take(np.argsort(place)), rules=renumber(ruleset.rules, place))


def by_feature(ruleset: RuleSet) -> RuleSet:
    """Order the tests on `Feature__Level` columns by feature, as they were before the levels became columns."""
    groups = ruleset.groups.values()
    feature = {f"{group.name}__{level.label}": group.name for group in groups for level in group.levels}
    names = (*ruleset.table.names, *(group.name for group in groups))
    features = np.array([feature.get(name, name) for name in names], object)[ruleset.tests.column]
    return reorder(ruleset, np.argsort(np.argsort(features, kind="stable")).astype(np.int32))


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
        raise ValueError(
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
        raise ValueError(f"The {name} is not fitted. Call its fit method first.")
    if str(model_type).lower() not in ("none", "auto", name.lower()):
        raise ValueError(f"model_type={model_type!r} contradicts the model, which is {name}. Use 'auto'.")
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
