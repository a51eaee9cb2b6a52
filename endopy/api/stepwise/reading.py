"""From the tables that the step functions take to the pipeline's own forms."""

from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

import pandas as pd

from endopy._utils.errors import InputTypeError
from endopy._utils.workers import Workers
from endopy.data.containers import as_table
from endopy.method.compat import Choices
from endopy.method.steps.extract import intersect_levels
from endopy.method.steps.sample import Sample
from endopy.method.task import read_target
from endopy.rules.build import from_literals
from endopy.rules.merge import tidy
from endopy.rules.notation import read_rules, write_conditions
from endopy.rules.rows import index_rows
from endopy.rules.ruleset import RuleSet

RulesLike: TypeAlias = pd.DataFrame | Iterable[str] | str


def rule_frame(rules: RulesLike) -> pd.DataFrame:
    """A table of rules as it is, or one made of bare conditions."""
    if isinstance(rules, pd.DataFrame | dict):
        return pd.DataFrame(rules).reset_index(drop=True)
    if not isinstance(rules, Iterable):
        raise InputTypeError(
            f"Expected a table with a column `condition`, or a list of conditions; got {type(rules).__name__}."
        )
    return pd.DataFrame(
        {"condition": pd.Series([rules] if isinstance(rules, str) else list(rules), dtype=object)}
    )


def as_written(rules: RulesLike, data: Any, chosen: Choices) -> RuleSet:
    """One rule for each row of `rules`, with its tests as they stand."""
    table = as_table(data)
    return from_literals(table, read_rules(rule_frame(rules), len(table.names)), chosen.missing_fails)


def merged(rules: RulesLike, data: Any, chosen: Choices) -> RuleSet:
    """The rules in normal form."""
    return intersect_levels(tidy(as_written(rules, data, chosen)))


def no_rules(data: Any, chosen: Choices) -> RuleSet:
    """The table alone, for the steps that need no rule."""
    return as_written([], data, chosen)


def sample_of(
    ruleset: RuleSet, target: Any, class_pos: Hashable | None, chosen: Choices, workers: Workers | None = None
) -> Sample:
    """All rows, ready for measuring. The target's type decides the task, unless `class_pos` is given."""
    read = read_target(target, ruleset.table, class_pos, None, None, chosen)
    return Sample(index_rows(ruleset), read.y, read.regression, workers=workers)


def written(ruleset: RuleSet) -> pd.DataFrame:
    """`condition` and `n`."""
    return pd.DataFrame(
        {"condition": pd.Series(write_conditions(ruleset), dtype=object), "n": ruleset.rules.n}
    )
