"""The variables of spread rules: the columns that the data would have with a 0/1 column for each level."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from endopy._utils.errors import InputError
from endopy.rformat.names import alphabetical
from endopy.rules.ruleset import IN, RuleSet


class Variable(NamedTuple):
    """`column` is the table's. For a level it is the factor's, and `number` is its place there; else that is -1."""

    name: str
    feature: str
    level: str | None
    column: int
    number: int


class Variables:
    """All variables in R's order: as the table's columns, with a feature's levels in alphabetical order.

    `of_test` gives each test's variable. `own_features` makes each dummy column a feature of its own.
    """

    def __init__(self, ruleset: RuleSet, own_features: bool = False) -> None:
        self.all = _list_variables(ruleset, own_features)
        self.names = np.array([variable.name for variable in self.all], object)
        if len(set(self.names)) < len(self.names):
            name = Counter(self.names).most_common(1)[0][0]
            raise InputError(f"Two columns or levels would both be called {name!r}. Rename one of them.")
        tests = ruleset.tests
        number = np.full(tests.size, -1, np.int64)
        number[tests.op == IN] = tests.allowed()[1]
        keys = np.array([(variable.column << 32) + variable.number for variable in self.all], np.int64)
        order = np.argsort(keys)
        self.of_test = order[np.searchsorted(keys[order], (tests.column.astype(np.int64) << 32) + number)]


def variable_values(ruleset: RuleSet, variable: Variable) -> np.ndarray:
    """A variable's value on each row: 0 or 1 for a level."""
    table = ruleset.table
    if variable.number < 0:
        return table.values([variable.column])[0]
    levels = ruleset.factors[variable.column].levels
    level = levels[variable.number]
    if level.column < 0:
        return 1 - table.values([other.column for other in levels if other.column >= 0]).sum(axis=0)
    values = table.values([level.column])[0]
    if np.isnan(level.low):
        return np.isnan(values).astype(float)
    return (((values > level.low) | (level.low == -np.inf)) & (values <= level.high)).astype(float)


def _list_variables(ruleset: RuleSet, own_features: bool) -> list[Variable]:
    dummies: dict[int, tuple[str, str | None]] = {}
    references = []
    for column, factor in ruleset.groups.items():
        for number, level in enumerate(factor.levels):
            if level.column < 0:
                references.append(
                    Variable(f"{factor.name}__{level.label}", factor.name, level.label, column, number)
                )
            elif not own_features or ruleset.table.names[level.column] == f"{factor.name}__{level.label}":
                dummies[level.column] = (factor.name, level.label)
    variables = []
    for column, name in enumerate(ruleset.table.names):
        if column in ruleset.factors:
            labels = [
                (alphabetical(level.label), level.label, i)
                for i, level in enumerate(ruleset.factors[column].levels)
            ]
            variables += [
                Variable(f"{name}__{label}", name, label, column, i) for _, label, i in sorted(labels)
            ]
        else:
            feature, label = dummies.get(column, (name, None))
            variables.append(Variable(name, feature, label, column, -1))
    return variables + references
