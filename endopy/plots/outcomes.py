"""All the wording that depends on the kind of outcome, for figures and the report. A new kind adds a class."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from endopy.plots.style import number, outcome, percent, shorten, tick_text

if TYPE_CHECKING:
    from endopy.data.target import Target
    from endopy.result.ensemble import DecisionEnsemble

# Labels that mean nothing without the name of their column.
_BARE_LABEL = re.compile(
    r"[-+\d.]+|.|yes|no|true|false|(pos|neg)(itive)?|present|absent|high|medium|low|good|bad|none|other",
    re.IGNORECASE,
)


class OutcomeWords(ABC):
    """How one result's outcome is spoken of.

    Attributes
    ----------
    directions
        What a negative and a positive influence mean.
    measure
        The heading of a column of mean outcomes.
    effect_name
        What `effect` gives.
    effect_meaning
        A sentence that explains it.
    interaction_scale
        The scale of a double difference, as it reads after "in".
    influence_meaning
        What a node's influence is, as it reads after "Influence:".
    curve_meaning, sum_meaning
        Sentences on how to read the plot of the score, and the sum of a short model's amounts.
    """

    directions: ClassVar[tuple[str, str]]
    effect_name: ClassVar[str]
    interaction_scale: ClassVar[str]
    influence_meaning: ClassVar[str]
    curve_meaning: ClassVar[str]
    sum_meaning: ClassVar[str]
    effect_is_ratio: ClassVar[bool] = False
    measure_is_share: ClassVar[bool] = False

    def __init__(self, de: DecisionEnsemble) -> None:
        self._de = de
        self.name = outcome(de)
        self.column = shorten([de._content.target.name])[0]

    @property
    def y(self) -> np.ndarray:
        return self._de._content.y

    @property
    def target(self) -> Target:
        return self._de._content.target

    @property
    def short(self) -> str:
        """The outcome in the fewest words that are still clear."""
        return self.name

    @property
    @abstractmethod
    def measure(self) -> str: ...

    @property
    @abstractmethod
    def effect_meaning(self) -> str: ...

    @abstractmethod
    def overview(self) -> str:
        """A sentence on the outcome in all samples."""

    @abstractmethod
    def mean(self, mean: float) -> str:
        """The mean outcome of a group."""

    @abstractmethod
    def goes_with(self, up: bool) -> str:
        """What follows "goes with" for a feature that raises, or lowers, the outcome."""

    @abstractmethod
    def comparison(self, these: str, mean: float, others: str, other_mean: float) -> str:
        """A sentence that sets the outcome of `these` samples against that of the `others`."""

    @abstractmethod
    def halves(self) -> list[tuple[str, np.ndarray]]:
        """The samples with the higher outcome, then those with the lower: a label and the rows of each."""

    @abstractmethod
    def bar_range(self, means: np.ndarray) -> tuple[float, float, float]:
        """For bars of all these `means`: the least value of the scale, where bars start, and the greatest."""

    def moved(self, up: bool) -> str:
        """What a positive, or a negative, influence says."""
        return f"{self.short} is {self.directions[up]}"

    def effect(self, value: float) -> str:
        """An effect of `de.associations` in the units that a paper gives."""
        if not self.effect_is_ratio:
            return number(value, signed=True)
        ratio = float(np.exp(np.clip(value, -50, 50)))
        return ">1,000" if ratio > 1000 else "<0.001" if ratio < 0.001 else number(ratio)

    def effect_with_interval(self, value: float, low: float, high: float) -> str:
        if np.isnan(value):
            return ""
        ends = "" if np.isnan([low, high]).any() else f" ({self.effect(low)} to {self.effect(high)})"
        return self.effect(value) + ends


class ClassWords(OutcomeWords):
    """One class against the others."""

    directions = ("less likely", "more likely")
    effect_name = "Odds ratio"
    interaction_scale = "log odds"
    influence_meaning = (
        "how far having the level, or a higher value, moves the probability that its rules predict; +0.10 is ten "
        "percentage points more"
    )
    curve_meaning = (
        "The ROC curve shows how many cases the model finds for each rate of false alarms; "
        "the diagonal is guessing."
    )
    sum_meaning = "The sum is the log odds: 0 is a chance of 50%, +2 is 88% and \N{MINUS SIGN}2 is 12%."
    effect_is_ratio = measure_is_share = True

    @cached_property
    def _label(self) -> str:
        return shorten([self._de.class_pos])[0]

    @property
    def short(self) -> str:
        return self.name if _BARE_LABEL.fullmatch(self._label) else self._label

    @property
    def _had(self) -> str:
        return f"had {self.name}" if self.short == self.name else f"were in the {self.short} group"

    @property
    def measure(self) -> str:
        return f"Share with {self.name}" if self.short == self.name else f"Share in the {self.short} group"

    @property
    def effect_meaning(self) -> str:
        return (
            f"An odds ratio is how many times higher the odds of {self.short} are in the first group of "
            "samples than in the second; 1 is no difference."
        )

    def overview(self) -> str:
        others = self.halves()[1][0]
        return (
            f"In {int(self.y.sum()):,} samples ({percent(self.y.mean())}), {self.column} is “{self._label}”; "
            f"they are compared with the other {int((1 - self.y).sum()):,} ({others})."
        ) + f" Weighted, their share is {percent(self.target.mean())}." * (
            self.target.case_weights is not None
        )

    def mean(self, mean: float) -> str:
        return percent(mean)

    def goes_with(self, up: bool) -> str:
        return self.short if up else f"a lower chance of {self.short}"

    def comparison(self, these: str, mean: float, others: str, other_mean: float) -> str:
        return f"{percent(mean)} of {these} {self._had}, against {percent(other_mean)} of {others}."

    def halves(self) -> list[tuple[str, np.ndarray]]:
        rest = shorten(label for label in self._de._content.target.classes if label != self._de.class_pos)
        other = " or ".join(rest) if 0 < len(rest) <= 3 else "all other classes"
        if len(rest) <= 3 and (self.short == self.name or _BARE_LABEL.fullmatch(other)):
            other = f"{self.column} = {other}"
        return [(self.short, self.y == 1), (other, self.y == 0)]

    def bar_range(self, means: np.ndarray) -> tuple[float, float, float]:
        return 0.0, 0.0, 1.0


class NumberWords(OutcomeWords):
    """A measured number."""

    directions = ("lower", "higher")
    effect_name = "Difference"
    interaction_scale = "the units of the outcome"
    influence_meaning = "how far having the level, or a higher value, moves the number that its rules predict"
    curve_meaning = "The plot groups the samples by their prediction; a perfect model lies on the diagonal."
    sum_meaning = "The sum is the prediction."

    @cached_property
    def _spread(self) -> float:
        return float(np.sqrt(np.average((self.y - self.target.mean()) ** 2, weights=self.target.weights)))

    @property
    def measure(self) -> str:
        return f"Mean {self.name}"

    @property
    def effect_meaning(self) -> str:
        return f"A difference is the mean {self.name} in the first group of samples, less that in the second."

    def overview(self) -> str:
        return f"The mean {self.name} is {self.mean(self.target.mean())} (standard deviation {number(self._spread)})."

    def mean(self, mean: float) -> str:
        return number(mean, like=min(abs(mean) or np.inf, self._spread) / 10)

    def goes_with(self, up: bool) -> str:
        return f"{self.directions[up]} {self.name}"

    def comparison(self, these: str, mean: float, others: str, other_mean: float) -> str:
        return f"The mean {self.name} was {self.mean(mean)} in {these}, against {self.mean(other_mean)} in {others}."

    def halves(self) -> list[tuple[str, np.ndarray]]:
        median = np.median(self.y)
        upper = self.y > median if median < self.y.max() else self.y == median
        return [(f"{self.name}, upper half", upper), (f"{self.name}, lower half", ~upper)]

    def bar_range(self, means: np.ndarray) -> tuple[float, float, float]:
        centre = self.target.mean()
        return float(means.min(initial=centre)), centre, float(means.max(initial=centre))


class RateWords(NumberWords):
    """Counts and amounts, with or without an exposure."""

    effect_name = "Rate ratio"
    interaction_scale = "the log of the rate"
    influence_meaning = "how far having the level, or a higher value, moves the rate that its rules predict"
    sum_meaning = "The sum is the log of the prediction: +0.7 doubles it, and \N{MINUS SIGN}0.7 halves it."
    effect_is_ratio = True

    @property
    def _quantity(self) -> str:
        return f"mean {self.name}" if self.target.exposure is None else f"rate of {self.name}"

    @property
    def measure(self) -> str:
        return self._quantity[0].upper() + self._quantity[1:]

    @property
    def effect_meaning(self) -> str:
        return (
            f"A rate ratio is how many times higher the {self._quantity} is in the first group of samples than in "
            "the second; 1 is no difference."
        )

    def overview(self) -> str:
        each = " for each unit of exposure" * (self.target.exposure is not None)
        return f"The {self._quantity} is {self.mean(self.target.mean())}{each}."

    def mean(self, mean: float) -> str:
        return number(mean, like=mean / 10)

    def goes_with(self, up: bool) -> str:
        return f"a {self.directions[up]} {self._quantity}"

    def comparison(self, these: str, mean: float, others: str, other_mean: float) -> str:
        return f"The {self._quantity} was {self.mean(mean)} in {these}, against {self.mean(other_mean)} in {others}."


class HazardWords(NumberWords):
    """The time to an event. A group's mean is its events over those expected if all samples were alike."""

    directions = ("lower hazard", "higher hazard")
    effect_name = "Hazard ratio"
    interaction_scale = "the log of the hazard"
    influence_meaning = (
        "how far having the level, or a higher value, moves the events beyond those expected in its rules; +0.10 is "
        "ten more in a hundred samples"
    )
    curve_meaning = (
        "The plot has a Kaplan-Meier curve for each third of the predicted risk; a good model parts them."
    )
    sum_meaning = (
        "The sum is a risk score on a log scale: the higher it is, the sooner the event is expected."
    )
    effect_is_ratio = True

    @property
    def short(self) -> str:
        return f"the hazard of {self.name}"

    @property
    def measure(self) -> str:
        return "Events, observed / expected"

    @property
    def effect_meaning(self) -> str:
        return (
            f"A hazard ratio is how many times higher the risk of {self.name} is, at any one time, in the first group "
            "of samples than in the second; 1 is no difference."
        )

    def overview(self) -> str:
        events = int(self.target.values.sum())
        return (
            f"The event, {self.name}, was seen in {events:,} samples ({percent(events / len(self.y))}), and the others "
            "are censored. A group's events are set against those expected in its time if all samples were alike."
        )

    def mean(self, mean: float) -> str:
        return f"{mean:.2f}"

    def goes_with(self, up: bool) -> str:
        return f"a {self.directions[up]} of {self.name}"

    def moved(self, up: bool) -> str:
        return f"{self.short} is {NumberWords.directions[up]}"

    def comparison(self, these: str, mean: float, others: str, other_mean: float) -> str:
        return (
            f"There were {self.mean(mean)} times the expected events in {these}, against {self.mean(other_mean)} "
            f"times in {others}."
        )

    def halves(self) -> list[tuple[str, np.ndarray]]:
        times, events = self.target.times, self.target.values > 0
        assert times is not None
        median = float(f"{np.median(times[events]):.2g}")
        when = f"{self.name} by time {tick_text(median)}"
        return [(when, events & (times <= median)), (f"no {when}", times > median)]


KINDS: dict[str, type[OutcomeWords]] = {
    "classification": ClassWords,
    "regression": NumberWords,
    "survival": HazardWords,
}


def outcome_words(de: DecisionEnsemble) -> OutcomeWords:
    return (KINDS[de.task] if de._content.target.power is None else RateWords)(de)
