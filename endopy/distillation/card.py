"""What a fitted rule model holds, and its saved form. It holds no row of the user's table."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from endopy.data.table import Table
from endopy.method.scale import scale_of
from endopy.result.saved_rules import pack_table, require, unpack_labels, unpack_table, vector
from endopy.rules.bits import unpack
from endopy.rules.build import from_literals
from endopy.rules.chunks import rule_bitsets
from endopy.rules.literal import Literal
from endopy.rules.rows import index_rows

Conjunction = tuple[Literal, ...]


class Card(NamedTuple):
    """A baseline and rules with their amounts, and how well they follow the model called `source`.

    `columns` is a table without rows. `amounts` has the baseline and then a line for each rule, with a column for
    each output of the margin. `curve` is the fidelity of the first 0, 1, 2, ... rules. `target` is "" if unnamed.
    """

    columns: Table
    rules: tuple[Conjunction, ...]
    conditions: tuple[str, ...]
    support: np.ndarray
    amounts: np.ndarray
    classes: tuple[Hashable, ...]
    source: str
    target: str
    fidelity: dict[str, float]
    curve: dict[str, np.ndarray]
    notes: tuple[str, ...]

    def margin(self, holds: np.ndarray) -> np.ndarray:
        return self.amounts[0] + holds @ self.amounts[1:]

    def predictions(self, margin: np.ndarray) -> np.ndarray:
        return scale_of(self.classes).mean(margin)


def holding(rules: Sequence[Conjunction], table: Table) -> np.ndarray:
    """Whether each rule holds: rows by rules."""
    if not rules:
        return np.zeros((table.n_rows, 0), bool)
    ruleset = from_literals(table, [(rule, 1) for rule in rules])
    return unpack(rule_bitsets(index_rows(ruleset), ruleset.rules, table.n_rows), table.n_rows).T


def pack_card(card: Card) -> dict[str, Any]:
    def plain(literal: Literal) -> Any:
        """Levels are saved by their codes."""
        if not isinstance(literal.value, frozenset):
            return literal
        labels = card.columns.levels[literal.column]
        return [
            *literal[:2],
            [i for i, label in enumerate(labels) if label in literal.value],
            literal.missing,
        ]

    rules = [list(map(plain, rule)) for rule in card.rules]
    return card._asdict() | {"columns": pack_table(card.columns), "rules": rules}


def unpack_card(item: dict[str, Any]) -> Card:
    columns, classes = unpack_table(item["columns"], lambda rows: rows), unpack_labels(item["classes"])

    def literal(column: int, op: str, value: Any, missing: bool) -> Literal:
        fits = column in range(len(columns.names)) and op in (
            ("in",) if column in columns.levels else ("<=", ">")
        )
        require(fits, "its tests do not fit its table")
        value = frozenset(columns.levels[column][code] for code in value) if op == "in" else float(value)
        return Literal(int(column), op, value, bool(missing))

    rules = tuple(tuple(literal(*each) for each in rule) for rule in item["rules"])
    amounts, outputs = item["amounts"], len(classes) if len(classes) > 2 else 1
    fits = amounts.shape == (len(rules) + 1, outputs) and len(item["conditions"]) == len(rules) and all(rules)
    require(fits and np.isfinite(amounts).all(), "its amounts do not fit its rules")
    return Card(
        columns=columns,
        rules=rules,
        conditions=tuple(map(str, item["conditions"])),
        support=vector(item["support"], float, len(rules)),
        amounts=amounts,
        classes=classes,
        source=str(item["source"]),
        target=str(item["target"]),
        fidelity={name: float(value) for name, value in item["fidelity"].items()},
        curve={name: vector(values, float, len(amounts)) for name, values in item["curve"].items()},
        notes=tuple(map(str, item["notes"])),
    )
