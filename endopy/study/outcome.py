"""What is explained. All that depends on the kind of outcome is a method of its class, here or in `rates`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import rankdata

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.data.columns import find_label
from endopy.data.target import Target
from endopy.files.sheet import is_text
from endopy.models.forest import Forest
from endopy.models.plain import PlainForest
from endopy.report.context import Choice

if TYPE_CHECKING:
    from endopy.distillation.model import RuleModel

_BANDS = 4

Measured = tuple[float, np.ndarray]


def labels(column: pd.Series) -> pd.Series:
    return column if is_text(column) else column.map("{:.15g}".format, na_action="ignore")


def rank_agreement(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each column's rank correlation with `y`, unsigned, as a share of the most that the ties of `y` allow."""
    truth = rankdata(y) - (len(y) + 1) / 2
    best = np.sort(truth) @ np.arange(len(y))
    return np.abs(truth @ rankdata(values, axis=0)) / (best if best > 0 else np.inf)


@dataclass(frozen=True)
class Outcome(ABC):
    """The target column `name`, as one analysis explains it."""

    name: str

    classify: ClassVar[bool]
    task: ClassVar[str] = "regression"
    family: ClassVar[str]
    metric: ClassVar[str]
    guessing: ClassVar[float]

    @property
    def classes(self) -> tuple[str, str] | None:
        """The labels of 0 and 1."""
        return None

    @property
    def class_pos(self) -> str | None:
        return self.classes and self.classes[1]

    @property
    def words(self) -> str:
        return self.name

    def rows(self, column: pd.Series) -> np.ndarray:
        """The places of the samples that take part."""
        return np.arange(len(column))

    def outputs(self, means: np.ndarray) -> np.ndarray:
        """What a forest's nodes predict, as nodes by outputs, given their means of `numbers`."""
        return means[:, None]

    def facing(self, short: "RuleModel", forest: Forest, known: pd.DataFrame, y: np.ndarray) -> "RuleModel":
        """The rules that stand in for `forest`, with amounts that speak of this outcome."""
        return short

    @abstractmethod
    def numbers(self, column: pd.Series) -> np.ndarray:
        """The target as the forest takes it."""

    @abstractmethod
    def values(self, column: pd.Series) -> pd.Series:
        """The target as a user reads it."""

    def over(self, span: pd.Series | None) -> Self:
        """The same outcome in samples with these times or exposures."""
        return self

    def tested(self, column: pd.Series) -> Target:
        """The target as the tests take it."""
        return Target(self.name, self.numbers(column), self.classes or (), self.class_pos)

    def arguments(self, column: pd.Series) -> dict[str, Any]:
        """The target as `model2de` takes it, by keyword."""
        return {"target": self.values(column).reset_index(drop=True)}

    def truth(self, column: pd.Series) -> np.ndarray:
        """The target as `measure` takes it."""
        return self.numbers(column)

    def in_order(self, truth: np.ndarray) -> np.ndarray:
        """Numbers that rank the samples as good predictions would."""
        return truth

    def comparable(self, truth: np.ndarray) -> bool:
        """Whether these samples can be scored."""
        return bool(np.ptp(truth))

    def calibrated(self, forest: PlainForest, data: pd.DataFrame, column: pd.Series) -> PlainForest:
        """A forest that was grown on `numbers`, with leaves that predict this outcome."""
        return forest

    @abstractmethod
    def choice(self, column: pd.Series) -> Choice: ...

    def bands(self, y: np.ndarray) -> np.ndarray:
        """A few groups of samples with a like outcome, numbered from 0."""
        return np.unique((rankdata(y) - 1) * _BANDS // len(y), return_inverse=True)[1]

    @abstractmethod
    def measure(self, y: np.ndarray, predicted: np.ndarray) -> Measured:
        """The score, and each sample's term in its error: the influence function over the number of samples."""

    def measure_folds(
        self, y: np.ndarray, pooled: np.ndarray, folds: list[tuple[np.ndarray, np.ndarray]]
    ) -> Measured:
        """As `measure`, for a model of few values. `folds` has the rows and the predictions of each."""
        return self.measure(y, pooled)

    @abstractmethod
    def interval(self, value: float, margin: float) -> tuple[float, float]:
        """The score plus and minus `margin`, within the scores that are possible."""

    def describe(self, abundances: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        """Each taxon's prevalence and typical abundance."""
        return _typical(abundances)

    @abstractmethod
    def predictions(
        self, forest: Forest, new: pd.DataFrame, known: pd.DataFrame, y: np.ndarray
    ) -> np.ndarray:
        """What `forest` predicts for the rows `new`. It was fitted on `known`, whose outcome is `y`."""


@dataclass(frozen=True)
class Number(Outcome):
    classify = False
    family = "gaussian"
    metric = "R²"
    guessing = 0.0

    def numbers(self, column: pd.Series) -> np.ndarray:
        if is_text(column) or not np.isfinite(column).all():
            raise InputError(
                f"Column {self.name!r} must hold finite numbers; it has {listed(column.unique().tolist())}."
            )
        return column.to_numpy(float)

    def values(self, column: pd.Series) -> pd.Series:
        return pd.Series(self.numbers(column), column.index, name=self.name)

    def choice(self, column: pd.Series) -> Choice:
        span = f"from {column.min():g} to {column.max():g}"
        return Choice(f"The target, {self.name}, is a number {span} ({len(column):,} samples).", "--target")

    def measure(self, y: np.ndarray, predicted: np.ndarray) -> Measured:
        errors, spread = (y - predicted) ** 2, (y - y.mean()) ** 2
        unexplained = errors.sum() / spread.sum()
        return float(1 - unexplained), (unexplained * spread - errors) / spread.sum()

    def interval(self, value: float, margin: float) -> tuple[float, float]:
        return value - margin, min(1.0, value + margin)

    def predictions(
        self, forest: Forest, new: pd.DataFrame, known: pd.DataFrame, y: np.ndarray
    ) -> np.ndarray:
        return np.asarray(forest.predict(new), float)


@dataclass(frozen=True)
class Ranking(Outcome):
    """An outcome whose score is the share of pairs of samples that are put in the right order."""

    guessing = 0.5

    def measure_folds(
        self, y: np.ndarray, pooled: np.ndarray, folds: list[tuple[np.ndarray, np.ndarray]]
    ) -> Measured:
        """The mean over the folds. Pooling would break ties the wrong way, since a fold with more cases leaves
        fewer to learn from (Forman and Scholz 2010)."""
        mixed = [(rows, predicted) for rows, predicted in folds if self.comparable(y[rows])]
        area, terms, total = 0.0, np.zeros(len(y)), sum(len(rows) for rows, _ in mixed)
        for rows, predicted in mixed:
            own, own_terms = self.measure(y[rows], predicted)
            area += own * len(rows) / total
            terms[rows] += own_terms * len(rows) / total
        return (area, terms) if mixed else self.measure(y, pooled)

    def interval(self, value: float, margin: float) -> tuple[float, float]:
        if not 0 < value < 1:
            return value, value
        low, high = expit(logit(value) + np.array([-margin, margin]) / (value * (1 - value)))
        return float(low), float(high)


@dataclass(frozen=True)
class Classes(Ranking):
    """The class `case` against `others`. Samples of the classes `unused` take no part."""

    case: str
    others: tuple[str, ...]
    unused: tuple[str, ...] = ()

    classify = True
    task = "classification"
    family = "binomial"
    metric = "AUC"

    @property
    def classes(self) -> tuple[str, str]:
        return self.others[0] if len(self.others) == 1 else f"not {self.case}", self.case

    @property
    def words(self) -> str:
        return f"{self.name} = {self.case}"

    def rows(self, column: pd.Series) -> np.ndarray:
        return np.flatnonzero(~labels(column).isin(self.unused))

    def outputs(self, means: np.ndarray) -> np.ndarray:
        return np.column_stack([1 - means, means]).clip(0, 1)

    def numbers(self, column: pd.Series) -> np.ndarray:
        return (labels(column) == self.case).to_numpy(int)

    def values(self, column: pd.Series) -> pd.Series:
        return pd.Series(np.array(self.classes, object)[self.numbers(column)], column.index, name=self.name)

    def choice(self, column: pd.Series) -> Choice:
        count = int(self.numbers(column).sum())
        others = ", ".join(self.others) if len(self.others) <= 10 else "all other classes"
        return Choice(
            f"The target is {self.words} ({count:,} samples), against {others} ({len(column) - count:,}).",
            "--class-pos, --reference",
        )

    def bands(self, y: np.ndarray) -> np.ndarray:
        return y

    def measure(self, y: np.ndarray, predicted: np.ndarray) -> Measured:
        """By the placement values of DeLong, DeLong and Clarke-Pearson (1988)."""
        cases, pooled = y == 1, rankdata(predicted.round(12))
        beaten = (pooled[cases] - rankdata(pooled[cases])) / (~cases).sum()
        beating = 1 - (pooled[~cases] - rankdata(pooled[~cases])) / cases.sum()
        area, terms = float(beaten.mean()), np.zeros(len(y))
        terms[cases], terms[~cases] = (beaten - area) / len(beaten), (beating - area) / len(beating)
        return area, terms

    def describe(self, abundances: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        cases, controls = _typical(abundances[y == 1]), _typical(abundances[y == 0])
        sides = {"case": cases, "control": controls}
        return pd.DataFrame({f"{name}_{side}": sides[side][name] for name in cases for side in sides})

    def predictions(
        self, forest: Forest, new: pd.DataFrame, known: pd.DataFrame, y: np.ndarray
    ) -> np.ndarray:
        """A model that does not name the class has it in the output that tells it best in `known`."""
        if forest.task is None:
            direct = self.measure(y, forest.predict(known))[0] >= self.guessing
            return np.asarray(forest.predict(new) if direct else -forest.predict(new))
        return np.asarray(forest.predict_proba(new)[:, self._output(forest, known, y)])

    def facing(self, short: "RuleModel", forest: Forest, known: pd.DataFrame, y: np.ndarray) -> "RuleModel":
        if forest.task is None or len(short.classes_) != 2:
            return short
        return short.toward((forest.classes or short.classes_)[self._output(forest, known, y)])

    def _output(self, forest: Forest, known: pd.DataFrame, y: np.ndarray) -> int:
        if (place := find_label(self.case, forest.classes or ())) >= 0:
            return place
        return int(np.argmax([self.measure(y, output)[0] for output in forest.predict_proba(known).T]))


def _typical(abundances: pd.DataFrame) -> pd.DataFrame:
    values = np.sort(np.ascontiguousarray(abundances.to_numpy(float).T))
    middle = [(len(abundances) - 1) // 2, len(abundances) // 2]
    columns = {
        "prevalence": (values > 0).mean(axis=1),
        "median": values[:, middle].mean(axis=1),
        "mean": values.mean(axis=1),
    }
    return pd.DataFrame(columns, abundances.columns)
