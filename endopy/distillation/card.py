"""What a fitted rule model holds, and its saved form. It holds no row of the user's table."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from endopy._utils.decimals import decimal_text
from endopy.data.table import Table
from endopy.method.scale import scale_of
from endopy.result.saved_rules import (
    array,
    mapping,
    pack_ruleset,
    pack_table,
    require,
    unpack_labels,
    unpack_ruleset,
    unpack_table,
    vector,
)
from endopy.rules.bits import unpack
from endopy.rules.build import level_codes
from endopy.rules.chunks import rule_bitsets
from endopy.rules.literal import Literal
from endopy.rules.rows import index_rows
from endopy.rules.ruleset import IN, LE, RuleSet
from endopy.rules.text import Name, Number, conditions

_SLOT = re.compile(r"\x00(\d+)(?: (\S+?))?\x00")


class Card(NamedTuple):
    """A baseline and rules with their amounts, and how well they follow the model called `source`.

    The table of `ruleset` has no rows. `amounts` has the baseline and then a line for each rule, with a column for
    each output of the margin. `curve` is the fidelity of the first 0, 1, 2, ... rules. `target` is "" if unnamed.
    `family` and `power` are those of the model's `Meaning`.
    """

    ruleset: RuleSet
    templates: tuple[str, ...]
    support: np.ndarray
    amounts: np.ndarray
    classes: tuple[Hashable, ...]
    source: str
    target: str
    fidelity: dict[str, float]
    curve: dict[str, np.ndarray]
    notes: tuple[str, ...]
    family: str | None = None
    power: float | None = None

    @property
    def columns(self) -> Table:
        return self.ruleset.table

    @property
    def n_rules(self) -> int:
        return self.ruleset.rules.size

    def conditions(self, name: Name = str, number: Number | None = None) -> list[str]:
        def filled(slot: re.Match[str]) -> str:
            feature = self.columns.names[int(slot[1])]
            if slot[2] is None:
                return name(feature)
            return number(feature, float(slot[2])) if number else decimal_text(float(slot[2]))

        return [_SLOT.sub(filled, template) for template in self.templates]

    def literals(self) -> Iterator[list[Literal]]:
        tests, rules, (test, level) = self.ruleset.tests, self.ruleset.rules, self.ruleset.tests.allowed()

        def literal(i: int) -> Literal:
            column = int(tests.column[i])
            if tests.op[i] != IN:
                op = "<=" if tests.op[i] == LE else ">"
                return Literal(column, op, float(tests.threshold[i]), bool(tests.missing[i]))
            codes = level_codes(self.ruleset.factors[column])[level[test == i]].tolist()
            labels = frozenset(self.columns.levels[column][code] for code in codes if code >= 0)
            return Literal(column, "in", labels, -1 in codes)

        return (list(map(literal, rules.between(i, i + 1).ids.tolist())) for i in range(rules.size))

    def margin(self, holds: np.ndarray) -> np.ndarray:
        return self.amounts[0] + holds @ self.amounts[1:]

    def predictions(self, margin: np.ndarray) -> np.ndarray:
        return scale_of(self.classes, self.power).mean(margin)


def templates_of(ruleset: RuleSet) -> tuple[str, ...]:
    """Each rule's text, with slots for its names and cuts. The wording depends on the rows, which are not kept."""
    place = {name: j for j, name in enumerate(ruleset.table.names)}
    return tuple(
        conditions(
            ruleset,
            name=lambda feature: f"\0{place[feature]}\0",
            number=lambda feature, cut: f"\0{place[feature]} {float(cut)!r}\0",
        )
    )


def without_rows(ruleset: RuleSet) -> RuleSet:
    """Without the table's cells, or the labels of the columns that no rule tests, which may be the rows' names."""
    tested, table = set(ruleset.tests.column.tolist()), ruleset.table
    levels = {column: labels if column in tested else () for column, labels in table.levels.items()}
    factors = {column: factor for column, factor in ruleset.factors.items() if column in tested}
    return replace(ruleset, table=replace(table.header(), levels=levels), factors=factors)


def holding(ruleset: RuleSet, table: Table) -> np.ndarray:
    """Whether each rule holds on each row of `table`: rows by rules."""
    if not ruleset.rules.size:
        return np.zeros((table.n_rows, 0), bool)
    bitsets = rule_bitsets(index_rows(replace(ruleset, table=table)), ruleset.rules, table.n_rows)
    return unpack(bitsets, table.n_rows).T


def pack_card(card: Card) -> dict[str, Any]:
    return card._asdict() | {"columns": pack_table(card.columns), "ruleset": pack_ruleset(card.ruleset)}


def unpack_card(item: dict[str, Any]) -> Card:
    ruleset = unpack_ruleset(item["ruleset"], unpack_table(item["columns"], lambda rows: rows))
    classes, amounts, size = unpack_labels(item["classes"]), array(item["amounts"]), ruleset.rules.size
    fits = amounts.shape == (size + 1, len(classes) if len(classes) > 2 else 1)
    require(fits and np.isfinite(amounts).all(), "its amounts do not fit its rules")
    card = Card(
        ruleset=ruleset,
        templates=tuple(map(str, item["templates"])),
        support=vector(item["support"], float, size),
        amounts=amounts,
        classes=classes,
        source=str(item["source"]),
        target=str(item["target"]),
        fidelity={name: float(value) for name, value in mapping(item["fidelity"]).items()},
        curve={name: vector(values, float, size + 1) for name, values in mapping(item["curve"]).items()},
        notes=tuple(map(str, item["notes"])),
        family=item["family"] and str(item["family"]),
        power=item["power"] and float(item["power"]),
    )
    require(len(card.conditions()) == size, "its texts do not fit its rules")
    return card
