"""Step 2: the one-hot columns of one variable are treated as that variable's levels."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from endopy._utils.errors import InputError
from endopy.data.table import Table
from endopy.method.compat import Choices
from endopy.method.steps.extract import intersect_levels
from endopy.rules.merge import tidy
from endopy.rules.ruleset import GT, IN, Factor, Level, RuleSet, Tests

DummyVar = str | Iterable[str] | Mapping[str, Iterable[Hashable]]


def find_groups(table: Table, dummy_var: DummyVar, choices: Choices) -> list[Factor]:
    """The groups that `dummy_var` names, by the start of their columns' names or column by column."""
    if isinstance(dummy_var, Mapping):
        named = {str(name): [str(column) for column in columns] for name, columns in dummy_var.items()}
    else:
        starts = [dummy_var] if isinstance(dummy_var, str) else [str(start) for start in dummy_var]
        named = {start: [name for name in table.names if name.startswith(start)] for start in starts}
    position = {name: column for column, name in enumerate(table.names)}
    owner: dict[str, str] = {}
    groups = []
    for name, members in named.items():
        if not members:
            raise InputError(
                f"dummy_var: no column of data belongs to {name!r}. Give the start of the columns' names."
            )
        for member in members:
            if member not in position:
                raise InputError(f"dummy_var: data has no column {member!r}, which is listed under {name!r}.")
            if owner.setdefault(member, name) != name:
                raise InputError(
                    f"dummy_var: column {member!r} is in both {owner[member]!r} and {name!r}. "
                    "List each group's columns: dummy_var={name: [columns]}."
                )
        groups.append(_group(table, name, sorted(set(members)), position, choices))
    return groups


def level_columns(table: Table) -> list[Factor]:
    """The groups of columns named `Feature__Level` in which every row has exactly one 1."""
    candidates: dict[str, list[Level]] = {}
    for column, name in enumerate(table.names):
        feature, _, label = name.rpartition("__")
        if feature and label and column not in table.levels:
            candidates.setdefault(feature, []).append(Level(label, column, 0.5, np.inf))
    groups = []
    for feature, levels in candidates.items():
        ones = _ones_per_row(table, [level.column for level in levels])
        if feature not in table.names and ones is not None and (ones == 1).all():
            groups.append(Factor(feature, tuple(sorted(levels))))
    return groups


def with_groups(ruleset: RuleSet, groups: list[Factor]) -> RuleSet:
    """The same rules, with `groups` among their factors."""
    return replace(ruleset, factors={**ruleset.factors, **dict(enumerate(groups, len(ruleset.table.names)))})


def group_dummies(ruleset: RuleSet) -> RuleSet:
    """Turn each rule's tests on the columns of a dummy group into one test on the group's levels."""
    groups, tests = ruleset.groups, ruleset.tests
    if not groups:
        return ruleset
    group_of, level_of = np.full((2, len(ruleset.table.names)), -1)
    exists = np.zeros((len(groups), max(len(factor.levels) for factor in groups.values())), bool)
    for group, factor in enumerate(groups.values()):
        exists[group, : len(factor.levels)] = True
        for place, level in enumerate(factor.levels):
            if level.column >= 0:
                group_of[level.column], level_of[level.column] = group, place
    which = np.flatnonzero((group_of[tests.column] >= 0) & (tests.op != IN) & (tests.threshold == 0.5))
    group, own = group_of[tests.column[which]], level_of[tests.column[which]]
    allowed = exists[group] & (
        (np.arange(exists.shape[1]) == own[:, None]) == (tests.op[which] == GT)[:, None]
    )
    number = np.arange(tests.size, dtype=np.int32)
    number[which] = tests.size + np.arange(len(which))
    tests = Tests.join(tests, Tests.of_levels(np.array(list(groups))[group], allowed))
    rules = ruleset.rules._replace(ids=number[ruleset.rules.ids])
    return intersect_levels(tidy(replace(ruleset, tests=tests, rules=rules)))


def _group(table: Table, name: str, members: list[str], position: dict[str, int], choices: Choices) -> Factor:
    labels = [member.removeprefix(name).lstrip("_.=: ") or member for member in members]
    labels = labels if len(set(labels)) == len(labels) else members
    levels = [
        Level(label, position[member], 0.5, np.inf) for label, member in zip(labels, members, strict=True)
    ]
    if not choices.unchecked_groups:
        ones = _ones_per_row(table, [level.column for level in levels])
        if ones is None or ones.max() > 1:
            cause = (
                "hold values other than 0 and 1"
                if ones is None
                else f"are 1 together in {(ones > 1).sum()} rows"
            )
            raise InputError(
                f"dummy_var: the columns of {name!r} are not one-hot: {', '.join(members[:8])} {cause}. "
                "List the right ones with dummy_var={name: [columns]}."
            )
        if ones.min() == 0:
            levels.append(Level("(reference)", -1, np.nan, np.nan))
    taken = name in position and name not in members
    return Factor(f"{name} (dummies)" if taken else name.rstrip("_.=: ") or name, tuple(levels))


def _ones_per_row(table: Table, columns: list[int]) -> np.ndarray | None:
    """How many of `columns` are 1 in each row, or None if they hold anything but 0 and 1."""
    ones = np.zeros(table.n_rows)
    for block in table.blocks(columns):
        values = table.values(block)
        if not ((values == 0) | (values == 1)).all() or any(column in table.levels for column in block):
            return None
        ones += values.sum(axis=0)
    return ones
