"""The outcomes whose effects are ratios: counts, with or without an exposure, and times to an event."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.data.target import Target
from endopy.evidence.concordance import concordance
from endopy.files.sheet import is_text
from endopy.models.forest import Forest
from endopy.models.plain import PlainForest
from endopy.models.routing import reached_nodes
from endopy.models.scoring import Scoring
from endopy.plots.curves import CONCORDANCE
from endopy.report.context import Choice
from endopy.study.outcome import Measured, Number, Outcome, Ranking, labels

_PRIOR_EVENTS = 1.0
"""A leaf's rate is drawn toward that of all samples, as if it had so many more events at that rate."""


@dataclass(frozen=True)
class _Rates(Outcome):
    """`span` is each sample's exposure or time, by its ID."""

    span: pd.Series | None = field(default=None, compare=False, repr=False, kw_only=True)

    def over(self, span: pd.Series | None) -> Self:
        return replace(self, span=span)

    @abstractmethod
    def tested(self, column: pd.Series) -> Target: ...

    def calibrated(self, forest: PlainForest, data: pd.DataFrame, column: pd.Series) -> PlainForest:
        """The trees were grown on residuals. Each leaf now gets its rate, or its hazard relative to all samples'."""
        target = self.tested(column)
        rate, first = target.mean(), 0
        observed, expected = np.full((2, len(forest.nodes.left)), _PRIOR_EVENTS)
        for leaves in reached_nodes(forest.bind(data)):
            rows = np.tile(np.arange(first, first := first + leaves.shape[1]), len(leaves))
            observed += np.bincount(leaves.ravel(), target.values[rows], len(observed))
            expected += np.bincount(leaves.ravel(), rate * target.at_risk[rows], len(expected))
        return replace(forest, scoring=Scoring((rate * observed / expected / forest.n_trees)[:, None]))

    def _spans(self, column: pd.Series, what: str, least: str) -> np.ndarray:
        assert self.span is not None
        span = self.span.loc[column.index]
        wrong = (
            span[pd.to_numeric(span, errors="coerce").isna()] if is_text(span) else span[~np.isfinite(span)]
        )
        if not is_text(span) and wrong.empty:
            wrong = span[span <= 0 if least == "above 0" else span < 0]
        if is_text(span) or len(wrong):
            raise InputError(
                f"Column {span.name!r} is the {what}, so it must hold numbers {least}; "
                f"it has {listed((wrong if len(wrong) else span).unique().tolist())}."
            )
        return span.to_numpy(float)


@dataclass(frozen=True)
class Counts(_Rates, Number):
    """Amounts whose variance goes with this `power` of their mean."""

    power: float = 1.0

    family = "poisson"

    @property
    def words(self) -> str:
        return self.name if self.span is None else f"the rate of {self.name}"

    def tested(self, column: pd.Series) -> Target:
        counts = Number.numbers(self, column)
        if len(wrong := column[counts <= 0 if self.power >= 2 else counts < 0]):
            raise InputError(
                f"Column {self.name!r} is explained as counts or amounts, so it cannot hold "
                f"{listed(wrong.unique().tolist())}."
            )
        exposure = None if self.span is None else self._spans(column, "exposure", "above 0")
        return Target(self.name, counts, power=self.power, exposure=exposure)

    def numbers(self, column: pd.Series) -> np.ndarray:
        """The rate of all samples, plus what each one's count has beyond it, over the mean exposure.

        The rate itself would be all noise where the exposure is short.
        """
        target = self.tested(column)
        return target.mean() + target.row_weights * (target.y - target.mean())

    def predictions(
        self, forest: Forest, new: pd.DataFrame, known: pd.DataFrame, y: np.ndarray
    ) -> np.ndarray:
        """The `numbers` that the predicted rates stand for."""
        exposure = np.ones(len(new)) if self.span is None else self.span.loc[new.index].to_numpy(float)
        return y.mean() + exposure / exposure.mean() * (forest.predict(new) - y.mean())

    def arguments(self, column: pd.Series) -> dict[str, Any]:
        target = self.tested(column)
        return {"target": pd.Series(target.values, name=self.name), "exposure": target.exposure}

    def choice(self, column: pd.Series) -> Choice:
        each = "" if self.span is None else f" for each unit of {self.span.name}"
        sentence = (
            f"The target, {self.name}, was taken as a rate{each} ({len(column):,} samples), with overdispersion "
            "allowed for. Effects are rate ratios."
        )
        scored = " The score is for the counts less those that their exposure alone would give." * bool(each)
        return Choice(sentence + scored, "--exposure")


@dataclass(frozen=True)
class Survival(_Rates, Ranking):
    """The time until the column has the label `event`. Samples with any other are censored."""

    event: str

    classify = False
    task = "survival"
    family = "cox"
    metric = CONCORDANCE

    @property
    def words(self) -> str:
        return f"the hazard of {self._named}"

    @property
    def _named(self) -> str:
        return self.name if self.event.lower() in ("1", "yes", "true") else f"{self.name} = {self.event}"

    def tested(self, column: pd.Series) -> Target:
        events = (labels(column) == self.event).to_numpy(float)
        if not events.any():
            raise InputError(
                f"No sample has the event, {self.name} = {self.event}, so no hazard can be measured."
            )
        return Target(self._named, events, times=self._spans(column, "time", "of 0 or more"))

    def numbers(self, column: pd.Series) -> np.ndarray:
        return self.tested(column).y

    def truth(self, column: pd.Series) -> np.ndarray:
        """The times, with a minus sign where they are censored."""
        target = self.tested(column)
        assert target.times is not None
        return np.copysign(target.times, target.values - 0.5)

    def in_order(self, truth: np.ndarray) -> np.ndarray:
        return Target(self.name, 1.0 - np.signbit(truth), times=np.abs(truth)).y

    def comparable(self, truth: np.ndarray) -> bool:
        return bool(self.in_order(truth).any())

    def values(self, column: pd.Series) -> pd.Series:
        return pd.Series(self.truth(column), column.index, name=self.name)

    def arguments(self, column: pd.Series) -> dict[str, Any]:
        target = self.tested(column)
        return {
            "target": pd.DataFrame({f"time to {target.name}": target.times, target.name: target.values > 0})
        }

    def choice(self, column: pd.Series) -> Choice:
        assert self.span is not None
        events = int(self.tested(column).values.sum())
        sentence = (
            f"The target is the time, in {self.span.name}, until {self.name} = {self.event} ({events:,} samples); "
            f"the other {len(column) - events:,} are censored. Effects are hazard ratios."
        )
        return Choice(sentence, "--time, --class-pos")

    def measure(self, y: np.ndarray, predicted: np.ndarray) -> Measured:
        return concordance(np.abs(y), ~np.signbit(y), predicted.round(12))

    def predictions(
        self, forest: Forest, new: pd.DataFrame, known: pd.DataFrame, y: np.ndarray
    ) -> np.ndarray:
        return np.asarray(forest.predict(new), float) * (-1 if forest.family == "aft" else 1)
