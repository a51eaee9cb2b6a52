"""Any predictor as a teacher: its answers on the user's rows and on mixed copies of them.

In a copy, some cells come from other rows. That shows what the model does between the rows that it has learnt by
heart, and it parts a column that the model reads from one that only goes with it.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy.data.columns import find_columns
from endopy.data.containers import as_table, column_names, conform, native_copy
from endopy.data.mixing import mix, with_dtypes
from endopy.data.survival import has_times
from endopy.data.table import Table
from endopy.data.target import Target, per_row, read_weights
from endopy.method.compat import choices
from endopy.method.scale import scale_of
from endopy.method.task import read_target
from endopy.models.forest import Forest
from endopy.models.objectives import SURVIVAL
from endopy.models.outputs import first_outputs
from endopy.models.predictor import Predictor

FEWEST_ROWS = 10
HELD_OUT = 5
"""One row in so many is kept from the fit, to measure fidelity."""

# These were tuned on benchmarks/distill.py, for accuracy against time.
_MOST_ROWS = 10_000
_MOST_CELLS = 10_000_000
_ROWS_HOWEVER_WIDE = 500
_LESSON_ROWS = 5_000
_MOST_COPIES = 20
_MIXED_CELLS = 0.15
_REAL_SHARE = 0.35
"""The real rows have at least this share of the weight."""
_PROBES = 128
_LEAST_EFFECT = 0.002
"""A column counts as ignored if changing it moves the margin by less than this share of what another does."""


class Lesson(NamedTuple):
    """Rows to fit to, of which the first `real` are the user's, with the model's answers and the rows' weights.

    The weights sum to the effective number of real rows. `sensitivity` is high for the columns whose change
    in a copy changes the margin.
    """

    table: Table
    predictions: np.ndarray
    margin: np.ndarray
    weights: np.ndarray
    real: int
    sensitivity: np.ndarray


class Teacher:
    """A predictor with the user's table, checked against each other.

    Attributes
    ----------
    table, y, weights
        The model's columns, and the target and the weight of each row. With an exposure, `y` is the rate.
    survival
        For survival, each row's time and event as a `Target`, of which `y` is the working response.
    family, power
        As in `Meaning`.
    rows, predictions
        The rows that the model was asked about, and its answers.
    held_out
        Which of `rows` stay out of the lesson.
    """

    def __init__(
        self, model: Any, X: Any, y: Any, sample_weight: Any, rng: np.random.Generator, exposure: Any = None
    ) -> None:
        predictor = Predictor(model)
        self.name, self.rng = predictor.name, rng
        self._data, self.table, self._columns = _read_data(predictor.model, X)
        self.family, self.power, _ = predictor.meaning
        self.y, self.survival = _read_y(y, self.table, predictor, exposure)
        weights = read_weights(sample_weight, self.table)
        self.weights = np.ones(self.table.n_rows) if weights is None else weights
        rows = np.flatnonzero(self.weights)
        if len(rows) < FEWEST_ROWS:
            raise InputError(
                f"Imitating a model takes at least {FEWEST_ROWS} rows; the data has {len(rows)}."
            )
        self._most_rows = max(_MOST_CELLS // self._data.shape[1], _ROWS_HOWEVER_WIDE)
        self.rows = np.sort(rng.permutation(rows)[: min(_MOST_ROWS, self._most_rows)])
        given = mix(self._data, self._whole(self.rows))
        # Rates are no classes, however few values they take.
        labels = self.y if exposure is None else None
        self.outputs, self.predictions = first_outputs(predictor, given, len(self.rows), labels)
        if np.ptp(self.predictions, axis=0).max() <= 1e-12 * np.abs(self.predictions).max():
            raise InputError(
                f"{self.name} gives one value for every row: its predictions are constant, so there is nothing "
                "to explain. Check that it was fitted, and on columns in these units."
            )
        self.classes = self.outputs.classes
        self.scale = scale_of(self.classes, self.power)
        # Rows are held out evenly along the predictions, so that a few of them still span every class.
        order = np.lexsort([rng.random(len(self.rows)), self.predictions.max(1), self.predictions.argmax(1)])
        self.held_out = np.isin(np.arange(len(order)), order[HELD_OUT // 2 :: HELD_OUT])

    def table_of(self, rows: np.ndarray) -> Table:
        return self._as_table(mix(self._data, self._whole(rows)))

    def lesson(self) -> Lesson:
        """Ask the model about mixed copies of the rows that are not held out."""
        rows, rng = self.rows[~self.held_out], self.rng
        real, weights = len(rows), self.weights[rows]
        total = max(2 * real, min(_LESSON_ROWS, _MOST_COPIES * real, self._most_rows))
        origin = np.resize(np.arange(real), total)
        sources = self._whole(rows[origin])
        mixed = rng.random((total - real, sources.shape[1]), np.float32) < _MIXED_CELLS
        plain = np.flatnonzero(~mixed.any(axis=1))
        mixed[plain, rng.integers(sources.shape[1], size=len(plain))] = True
        sources[real:][mixed] = rng.choice(rows, mixed.sum(), p=weights / weights.sum())
        table = self._as_table(mix(self._data, sources))
        predictions = np.vstack([self.predictions[~self.held_out], self._ask(sources[real:])])
        margin = self.scale.margin(predictions)
        moved = ((margin - margin[origin])[real:] ** 2).sum(axis=1)
        sensitivity = np.einsum("i,ij->j", moved - moved.mean(), mixed)[self._columns]
        effective = weights.sum() ** 2 / (weights**2).sum()
        weights = weights[origin]
        weights[:real] *= max(1, _REAL_SHARE / (1 - _REAL_SHARE) * (total - real) / real)
        weights *= effective / weights.sum()
        return Lesson(table, predictions, margin, weights, real, sensitivity)

    def reads(self, columns: np.ndarray) -> np.ndarray:
        """Whether the model's answers change with each of these columns, when nothing else does."""
        known, margin = self.rows, self.scale.margin(self.predictions)
        unusual = ((margin - margin.mean(axis=0)) ** 2).sum(axis=1)
        # A column may matter only in a small group, whose predictions then stand out.
        probed = self.rng.choice(len(known), _PROBES, p=(unusual / unusual.sum() + 1 / len(known)) / 2)
        effects = []
        for block in np.array_split(columns, -(-len(columns) * _PROBES // self._most_rows) or 1):
            sources = self._whole(np.tile(known[probed], len(block)))
            for i, (column, values) in enumerate(zip(block, self.table.values(block)[:, known], strict=True)):
                donors = self.rng.choice(known[np.unique(values, return_index=True)[1]], _PROBES)
                sources[i * _PROBES : (i + 1) * _PROBES, self._columns[column]] = donors
            if len(block):
                both = self.scale.margin(np.vstack([self.predictions, self._ask(sources)]))
                change = both[len(known) :].reshape(len(block), _PROBES, -1) - both[probed]
                effects += (change**2).sum(axis=2).mean(axis=1).tolist()
        return np.array(effects) > max(_LEAST_EFFECT * max(effects, default=0), 1e-8 * unusual.mean())

    def fidelity(self, imitation: np.ndarray) -> dict[str, float]:
        """How well `imitation` follows the model's predictions on the rows that are held out."""
        own, weights = self.predictions[self.held_out], self.weights[self.rows[self.held_out]]
        error, spread = (
            weights @ ((own - other) ** 2).sum(1) for other in (imitation, np.average(own, 0, weights))
        )
        measures = {"r2": 1 - error / spread if np.ptp(own, axis=0).any() else np.nan}
        if self.classes:
            measures["agreement"] = np.average(own.argmax(1) == imitation.argmax(1), weights=weights)
        return measures | {"rows": len(own)}

    def _whole(self, rows: np.ndarray) -> np.ndarray:
        return np.repeat(rows.astype(np.int32)[:, None], self._data.shape[1], axis=1)

    def _ask(self, sources: np.ndarray) -> np.ndarray:
        return self.outputs(mix(self._data, sources), len(sources), "rows that mix the cells of other rows")

    def _as_table(self, data: Any) -> Table:
        return conform(data.iloc[:, self._columns] if isinstance(data, pd.DataFrame) else data, self.table)


def leading_columns(lesson: Lesson, among: np.ndarray, most: int) -> np.ndarray:
    """The `most` columns `among` these that go best with the margin, or whose change moves it most."""
    if len(among) <= most:
        return among
    centred, strength = lesson.margin - lesson.margin.mean(axis=0), np.zeros(len(lesson.table.names))
    for columns, tests in coarse_tests(lesson.table, among, lesson.real):
        np.maximum.at(strength, columns, ((tests @ centred.astype(np.float32)) ** 2).sum(axis=1))
    ranks = [np.argsort(np.argsort(-each[among], kind="stable")) for each in (strength, lesson.sensitivity)]
    return np.sort(among[np.argsort(np.minimum(ranks[0], 2 * ranks[1]), kind="stable")[:most]])


def coarse_tests(table: Table, among: np.ndarray, real: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A few tests on each column, in blocks: their columns, and tests by rows, centred and of length 1.

    They are cuts at quantiles of the first `real` rows, being missing, and the commonest levels.
    """

    def standardized(columns: np.ndarray, passes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        share = passes.mean(axis=1, dtype=np.float32)
        kept = (share > 0) & (share < 1)
        share = share[kept, None]
        return columns[kept], (passes[kept] - share) / np.sqrt(share * (1 - share) * table.n_rows)

    for block in table.blocks(among):
        values = table.values(block)
        yield standardized(block, np.isnan(values))
        categorical = np.isin(block, list(table.levels))
        for column, codes in zip(block[categorical], values[categorical], strict=True):
            common = pd.Series(codes).value_counts().index.to_numpy()[:20]
            yield standardized(np.full(len(common), column), codes == common[:, None])
        block, values = block[~categorical], values[~categorical]
        ordered = np.sort(values[:, :real], axis=1)
        last = np.maximum((ordered == ordered).sum(axis=1, keepdims=True) - 1, 0)
        for quantile in (0.15, 0.5, 0.85):
            cut = np.take_along_axis(ordered, (quantile * last).astype(int), axis=1)
            at_top = cut == np.take_along_axis(ordered, last, axis=1)
            yield standardized(block, (values > cut) | (at_top & (values == cut)))


def _read_y(
    y: Any, table: Table, predictor: Predictor, exposure: Any
) -> tuple[pd.Series | None, Target | None]:
    family, power, _ = predictor.meaning
    if y is None:
        if exposure is not None:
            raise InputError("exposure belongs to the counts in y. Give both, or neither.")
        return None, None
    if not (has_times(y) or family in SURVIVAL or power or exposure is not None):
        return per_row(y, table, "y"), None
    task = "survival" if family in SURVIVAL else predictor.task or "regression"
    target = read_target(y, table, None, task, None, choices(compat=False), power, exposure)
    name = None if target.name == "target" else target.name
    return pd.Series(target.y, name=name), None if target.times is None else target


def _read_data(model: Any, X: Any) -> tuple[Any, Table, np.ndarray]:
    """The data as the model takes it, the table of the columns that rules can test, and their places in the data."""
    data = with_dtypes(X)
    own, names = column_names(data), getattr(model, "feature_names_in_", None)
    if names is not None and not isinstance(model, Forest):
        names = tuple(map(str, names))
        if own is None and isinstance(data, pd.DataFrame) and set(names) <= set(map(str, data.columns)):
            data = data.iloc[:, find_columns(list(map(str, data.columns)), names)]
        elif own != names:
            data = native_copy(data, names, len(names))
    if not isinstance(data, pd.DataFrame):
        table = as_table(data)
        return data, table, np.arange(len(table.names))
    # A pipeline may read dates, which no rule can test.
    columns = np.flatnonzero([dtype.kind not in "mM" for dtype in data.dtypes.tolist()])
    return data, as_table(data.iloc[:, columns]), columns
