"""Trees that stand in for a predictor that has none, so that they can propose its rules."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from endopy._utils.errors import InputError
from endopy.data.columns import label_codes
from endopy.data.recode import take_columns
from endopy.data.table import Table
from endopy.method.task import Labels, read_target, weighted
from endopy.method.teacher import Teacher, leading_columns
from endopy.models import Forest, Trees, read_model
from endopy.models.joined import join

# Tuned for fidelity against time. The depth leaves room for a rule of three tests and a step of noise.
_TREES, _DEPTH, _RATE = 100, 4, 0.15
_MOST_COLUMNS = 100
_MOST_LEVELS = 255  # scikit-learn's limit


class Surrogate(NamedTuple):
    """Trees over the user's table, whose notes give their fidelity, and what the predictor is."""

    trees: Trees
    name: str
    classes: tuple[Hashable, ...]
    family: str | None
    power: float | None


def fit_surrogate(model: Any, data: Any, labels: Labels) -> Surrogate:
    """Boost trees on the model's margin, over the columns that it reads, with the weights of the rows."""
    teacher = _teacher(model, data, labels)
    lesson, table = teacher.lesson(), teacher.table
    # A mixed copy weighs as much as the row that it was made from.
    weights = np.resize(teacher.weights[teacher.rows[~teacher.held_out]], lesson.table.n_rows)
    columns = leading_columns(lesson, np.arange(len(table.names)), _MOST_COLUMNS)
    columns = columns[teacher.reads(columns)]
    if not len(columns):
        raise InputError(f"The predictions of {teacher.name} do not change with any column of the data.")
    rows, held_out = (_frame(each, columns, table) for each in (lesson.table, teacher.table_of(teacher.rows)))
    centre, spread = lesson.margin.mean(axis=0), lesson.margin.std(axis=0).max() or 1.0
    # The number of threads must not change the trees.
    with threadpool_limits(1, "openmp"):
        boosters = [
            HistGradientBoostingRegressor(
                learning_rate=_RATE,
                max_iter=max(_TREES // lesson.margin.shape[1], _TREES // 4),
                max_depth=_DEPTH,
                min_samples_leaf=min(20, len(rows) // 50),
                early_stopping=False,
                random_state=0,
            ).fit(rows, margin, weights * teacher.scale.weights(lesson.predictions))
            for margin in ((lesson.margin - centre) / spread).T
        ]
        margin = np.column_stack([booster.predict(held_out[teacher.held_out]) for booster in boosters])
    fidelity = teacher.fidelity(teacher.scale.mean(centre + spread * margin))
    forest = join([read_model(booster) for booster in boosters], teacher.name, _side_by_side)
    trees = forest.bind(take_columns(table, columns))
    trees = replace(_over(table, trees, columns), notes=(_note(teacher, fidelity),))
    return Surrogate(trees, teacher.name, teacher.classes, teacher.family, teacher.power)


def _teacher(model: Any, data: Any, labels: Labels) -> Teacher:
    def taught(weights: Any) -> Teacher:
        return Teacher(model, data, labels.target, weights, np.random.default_rng(0), labels.exposure)

    if np.shape(labels.sample_weight) != (2,):
        return taught(labels.sample_weight)
    # Two weights are for class_pos and the rest, and only the model's answers tell its classes.
    plain = taught(None)
    task = "classification" if plain.classes else "regression"
    target = read_target(labels.target, plain.table, labels.class_pos, task, plain.classes, labels.choices)
    return taught(weighted(target, labels.sample_weight, plain.table).case_weights)


def _side_by_side(parts: Sequence[Forest], data: Any) -> np.ndarray:
    return np.column_stack([part.predict_margin(data) for part in parts])


def _over(table: Table, trees: Trees, columns: np.ndarray) -> Trees:
    """`trees`, which split only these `columns`, in the columns and levels of the whole `table`."""
    level_sets = list(trees.level_sets)
    for node in np.flatnonzero(trees.level_set >= 0).tolist():
        own, k = trees.column[node], trees.level_set[node]
        places = label_codes(table.levels[columns[own]], trees.table.levels[own])
        level_sets[k] = np.append(trees.level_sets[k], False)[places]
    column = np.where(trees.column < 0, trees.column, columns[trees.column]).astype(np.int32)
    return replace(trees, table=table, column=column, level_sets=tuple(level_sets))


def _frame(rows: Table, columns: np.ndarray, table: Table) -> pd.DataFrame:
    """These columns of `rows`, where levels past the commonest in `table` are missing."""
    frame = {}
    for column, values in zip(columns.tolist(), rows.values(columns), strict=True):
        if column in table.levels:
            common = pd.Series(table.values([column])[0]).value_counts().index[:_MOST_LEVELS]
            codes = np.where(np.isin(values, common), values, -1).astype(int)
            values = pd.Categorical.from_codes(codes, pd.Index(table.levels[column], tupleize_cols=False))
        frame[table.names[column]] = values
    return pd.DataFrame(frame)


def _note(teacher: Teacher, fidelity: dict[str, float]) -> str:
    agreement = f", and {fidelity['agreement']:.0%} get the same class" if teacher.classes else ""
    return (
        f"{teacher.name} has no trees that can be read, so surrogate trees fitted to its predictions proposed the "
        f"rules. Their fidelity on {fidelity['rows']:,} rows that they did not see is "
        f"R² = {fidelity['r2']:.2f}{agreement}."
    )
