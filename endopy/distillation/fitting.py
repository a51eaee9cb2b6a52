"""From a teacher to a card: the rules, their amounts, and their fidelity."""

from collections.abc import Hashable, Iterable
from itertools import compress

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.data.fitting import class_codes
from endopy.data.table import Table
from endopy.data.target import as_numbers
from endopy.distillation.card import Card, holding, templates_of, without_rows
from endopy.distillation.grid import MISSING, Grid, Test, flags
from endopy.distillation.search import select
from endopy.distillation.signal import has_signal
from endopy.distillation.step import Problem
from endopy.evidence.concordance import concordance
from endopy.method.teacher import Lesson, Teacher, leading_columns
from endopy.rules.build import from_literals
from endopy.rules.literal import Literal
from endopy.rules.merge import tidy
from endopy.rules.ruleset import RuleSet

Conjunction = tuple[Literal, ...]

_MOST_COLUMNS = 40  # Tuned, for time.
_LEADS = 3
_ROWS_A_COLUMN = 10  # The usual rule of thumb for a regression.
LEAST_FIDELITY = 0.05
"""Rules that add less R² than this, on the rows that are held out, have only fitted what the model learnt by heart."""
POOR_FIDELITY = 0.5

NO_SIGNAL = (
    "No column predicts y beyond chance, so no rule is given: the model seems to have learnt noise. "
    "To describe the model all the same, leave y out."
)
NO_RULE = "No rule follows the model's predictions notably better than their mean does."
POOR = "The rules follow the model poorly: they give less than half of the variation of its predictions."
SEEN = (
    "The scores against y are no validation: the model has seen those rows if it was fitted on them, and the rules "
    "have learnt from the model. Score both on new rows."
)
WIDE = (
    "With so many columns for the rows, a model learns some by chance, and the rules follow it. For rules on the "
    'features that the data supports, pass features=model2de(...).features["feature"].'
)
UNCALIBRATED = "The model gives no probabilities, so those of the rules are not calibrated."


def fit_card(teacher: Teacher, max_rules: int, features: Iterable[Hashable] | None) -> Card:
    table, scale = teacher.table, teacher.scale
    allowed, y = _allowed_columns(features, table), _encoded_target(teacher)
    lesson = teacher.lesson()
    rules = _rules_on_read_columns(teacher, lesson, allowed, max_rules)
    ruleset = _ruleset(rules, table)
    fitted, everywhere = holding(ruleset, lesson.table), holding(ruleset, table)
    asked, notes = everywhere[teacher.rows], []

    def imitation(first: int) -> tuple[np.ndarray, np.ndarray]:
        """The amounts of the first rules alone, and their predictions for the rows that are held out."""
        amounts = scale.fit(fitted[:, :first], lesson.predictions, lesson.weights)
        return amounts, scale.mean(amounts[0] + asked[teacher.held_out, :first] @ amounts[1:])

    if rules and y is not None:
        rows, lengths = teacher.table_of(teacher.rows), [len(rule) for rule in rules]
        if not has_signal(rows, allowed, y, bool(teacher.classes), asked.T, lengths, teacher.rng):
            rules, notes = [], [NO_SIGNAL]
    fits = [imitation(first) for first in range(len(rules) + 1)]
    curve = pd.DataFrame([teacher.fidelity(predictions) for _, predictions in fits], dtype=float)
    if curve["r2"].iloc[-1] < curve["r2"].iloc[0] + LEAST_FIDELITY:
        rules, notes = [], notes or [NO_RULE]
    amounts, predictions = fits[len(rules)]
    fidelity = curve.iloc[len(rules)].to_dict()
    notes += [POOR] * bool(rules and fidelity["r2"] < POOR_FIDELITY)
    notes += [WIDE] * bool(rules and features is None and len(allowed) * _ROWS_A_COLUMN > table.n_rows)
    scored = teacher.outputs.kind == "labels" or teacher.outputs.method == "decision_function"
    notes += [UNCALIBRATED] * scored
    if y is not None:
        metric = "concordance" if teacher.survival else "auc" if teacher.classes else "r2"
        own = teacher.predictions[teacher.held_out]
        fidelity[f"rules_{metric}"] = _score(teacher, y, predictions)
        fidelity[f"model_{metric}"] = _score(teacher, y, own)
        notes.append(SEEN)
    ruleset = _ruleset(rules, table)
    return Card(
        ruleset=without_rows(ruleset),
        templates=templates_of(ruleset) if rules else (),
        support=teacher.weights @ everywhere[:, : len(rules)] / teacher.weights.sum(),
        amounts=amounts,
        classes=teacher.classes,
        source=teacher.name,
        target="" if teacher.y is None or teacher.y.name is None else str(teacher.y.name),
        fidelity=fidelity,
        curve={name: curve[name].to_numpy()[: len(amounts)] for name in curve.columns.drop("rows")},
        notes=tuple(notes),
        family=teacher.family,
        power=teacher.power,
    )


def _ruleset(rules: list[Conjunction], table: Table) -> RuleSet:
    ruleset = from_literals(table, [(rule, 1) for rule in rules])
    return tidy(ruleset) if rules else ruleset


def _rules_on_read_columns(
    teacher: Teacher, lesson: Lesson, allowed: np.ndarray, max_rules: int
) -> list[Conjunction]:
    """Probing a column costs predictions, so all are probed only if a rule tests one that the model ignores."""
    columns = leading_columns(lesson, allowed, _MOST_COLUMNS)
    rules = _rules(teacher, lesson, columns, max_rules)
    if teacher.reads(np.unique([test.column for rule in rules for test in rule]).astype(int)).all():
        return rules
    return _rules(teacher, lesson, columns[teacher.reads(columns)], max_rules)


def _rules(teacher: Teacher, lesson: Lesson, columns: np.ndarray, max_rules: int) -> list[Conjunction]:
    if not len(columns):
        return []
    table, scale = lesson.table, teacher.scale
    n_levels = {
        j: len(table.levels[column]) for j, column in enumerate(columns.tolist()) if column in table.levels
    }
    grid = Grid(table.values(columns), n_levels, lesson.real)
    # Columns that act only together gain nothing alone, but the margin is sensitive to them.
    leads = [
        grid.halves(j) for j in np.argsort(-lesson.sensitivity[columns], kind="stable")[:_LEADS].tolist()
    ]
    problem = Problem(
        grid,
        lesson.margin,
        lesson.weights * scale.weights(lesson.predictions),
        lesson.weights.sum(),
        scale.dispersion(lesson.predictions, lesson.weights),
        leads,
    )
    return [
        tuple(_literal(test, grid, int(columns[test.column]), teacher.table) for test in sorted(rule))
        for rule in select(problem, max_rules, teacher.rng)
    ]


def _literal(test: Test, grid: Grid, column: int, table: Table) -> Literal:
    missing = bool(test.bins >> MISSING)
    if test.column in grid.levels:
        passing = flags(test)[grid.levels[test.column]]
        return Literal(column, "in", frozenset(compress(table.levels[column], passing)), missing)
    cuts = grid.cuts[test.column]
    threshold = float(cuts[test.cut]) if test.cut < len(cuts) else np.inf
    values = table.values([column])[0]
    values = values[np.isfinite(values)]
    if threshold < np.inf and np.isin(values, (0, 1)).all():
        threshold = 0.5
    elif (values % 1 == 0).all() and np.isin(np.floor(threshold) + np.arange(2), values).all():
        # Between whole numbers that are neighbours the text says "x < 16", which must hold for 15.7 too.
        threshold = float(np.nextafter(np.floor(threshold) + 1, -np.inf))
    return Literal(column, "<=" if test.bins & 1 else ">", threshold, missing)


def _allowed_columns(features: Iterable[Hashable] | None, table: Table) -> np.ndarray:
    if features is None:
        return np.arange(len(table.names))
    several = isinstance(features, Iterable) and not isinstance(features, str)
    wanted = list(map(str, features if several else [features]))
    if unknown := sorted(set(wanted) - set(table.names)):
        raise InputError(
            f"features lists {listed(unknown)}, but the model's columns are {listed(table.names)}."
        )
    return np.flatnonzero(np.isin(table.names, wanted))


def _encoded_target(teacher: Teacher) -> np.ndarray | None:
    """For each row that the model was asked about, its number, or its class's place among the model's."""
    if teacher.y is None:
        return None
    values = teacher.y.iloc[teacher.rows]
    if values.nunique() == 1:
        raise InputError(
            f"y has the single value {values.tolist()[0]!r}. Give rows that differ, or leave y out."
        )
    return class_codes(values.to_numpy(), teacher.classes) if teacher.classes else as_numbers(values)


def _score(teacher: Teacher, y: np.ndarray, predictions: np.ndarray) -> float:
    """R², the concordance, or the mean AUC of each class against the rest, on the rows that are held out."""
    y, weights = y[teacher.held_out], teacher.weights[teacher.rows[teacher.held_out]]
    if not np.ptp(y):
        return np.nan
    if teacher.survival and teacher.survival.times is not None:
        rows = teacher.rows[teacher.held_out]
        return concordance(
            teacher.survival.times[rows], teacher.survival.values[rows], predictions[:, 0], weights
        ).value
    if not teacher.classes:
        return float(r2_score(y, predictions[:, 0], sample_weight=weights))
    return float(
        np.mean([roc_auc_score(y == c, predictions[:, c], sample_weight=weights) for c in np.unique(y)])
    )
