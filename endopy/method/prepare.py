"""Steps 1 to 4: from a model, or given rules, to rules that are ready to be measured."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from endopy.data.target import Target
from endopy.method.compat import Choices
from endopy.method.inputs import Inputs
from endopy.method.options import Options
from endopy.method.steps.cuts import cut_columns
from endopy.method.steps.discretize import discretize
from endopy.method.steps.dummies import group_dummies, with_groups
from endopy.method.steps.spread import spread
from endopy.rules.merge import renumber
from endopy.rules.notation import r_order
from endopy.rules.rows import RowIndex, index_rows
from endopy.rules.ruleset import Rules, RuleSet
from endopy.rules.variables import Variables


@dataclass(frozen=True, eq=False)
class Prepared:
    """What every analysis of one model and table starts from.

    `branches` holds the model's own rules after step 2, and `ruleset` the rules after step 4. `groups` numbers
    each row's subject. `options` are those of these steps.
    """

    branches: RuleSet
    ruleset: RuleSet
    target: Target
    groups: np.ndarray | None
    options: Options
    notes: tuple[str, ...]

    @cached_property
    def choices(self) -> Choices:
        return self.options.choices

    @cached_property
    def index(self) -> RowIndex:
        return index_rows(self.ruleset)

    @cached_property
    def variables(self) -> Variables:
        return Variables(self.ruleset, self.choices.unchecked_groups)

    def holding(self, rules: Rules) -> RuleSet:
        """Other rules over the same tests."""
        return replace(self.ruleset, rules=rules)


def prepare(inputs: Inputs) -> Prepared:
    """Run steps 1 to 4."""
    options = inputs.options
    chosen, preparing = options.choices, options.preparing
    ruleset = with_groups(inputs.extract(), inputs.dummies)
    branches = group_dummies(ruleset)
    if options.model is not None:
        ruleset = branches
    if preparing.discretize:
        per_dummy = chosen.thresholds_per_dummy and preparing.mode == "model"
        counted = spread(ruleset, only_groups=True) if per_dummy else ruleset
        ruleset = discretize(ruleset, cut_columns(counted, preparing.k, preparing.mode, chosen), chosen)
    ruleset = spread(ruleset)
    if chosen.ties_by_position:
        ruleset = reorder(ruleset, r_order(ruleset.tests, Variables(ruleset).of_test))
    elif options.model is None:
        ruleset = by_feature(ruleset)
    return Prepared(branches, ruleset, inputs.target, inputs.groups, options, inputs.notes)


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
