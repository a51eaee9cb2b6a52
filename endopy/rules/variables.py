"""The variables of rules: the columns that the data would have with a 0/1 column for each level."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from endopy._utils.arrays import offsets_of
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

    Test t names the variables `named[starts[t]:starts[t + 1]]`, of which `of_test` gives the first: its column, or
    its levels, which it excludes if it is `negated`. `own_features` makes each dummy column a feature of its own.
    """

    def __init__(self, ruleset: RuleSet, own_features: bool = False) -> None:
        self.all = _list_variables(ruleset, own_features)
        self.names = np.array([variable.name for variable in self.all], object)
        if len(set(self.names)) < len(self.names):
            name = Counter(self.names).most_common(1)[0][0]
            raise InputError(f"Two columns or levels would both be called {name!r}. Rename one of them.")
        self._ruleset = ruleset
        keys = np.array([(variable.column << 32) + variable.number for variable in self.all], np.int64)
        self._order = np.argsort(keys)
        self._keys = keys[self._order]
        tests = ruleset.tests
        test, level, self.negated = ruleset.named_levels()
        numeric = np.flatnonzero(tests.op != IN)
        test, level = np.r_[test, numeric], np.r_[level, np.full(len(numeric), -1)]
        self.named = self.find(tests.column[test], level)[np.argsort(test, kind="stable")]
        self.starts = offsets_of(np.bincount(test, minlength=tests.size))
        self.of_test = np.append(self.named, 0)[self.starts[:-1]]

    def find(self, column: np.ndarray, level: np.ndarray) -> np.ndarray:
        """The variable of each level of a column, or of the column itself where `level` is -1."""
        column, level = column.astype(np.int64), level.copy()
        for group, factor in self._ruleset.groups.items():
            own = np.flatnonzero(column == group)
            dummy = np.array([member.column for member in factor.levels])[level[own]]
            own, dummy = own[dummy >= 0], dummy[dummy >= 0]
            column[own], level[own] = dummy, -1
        return self._order[np.searchsorted(self._keys, (column << 32) + level)]


def column_values(ruleset: RuleSet, variable: Variable) -> np.ndarray:
    """As `variable_values`, with NaN where the model sees a missing value."""
    return (
        variable_values(ruleset, variable)
        if variable.level is not None
        else ruleset.table.routed([variable.column])[0]
    )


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
