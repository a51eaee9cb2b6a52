"""What a model's objective says of its target, and the inverse links that turn margins into predictions."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from endopy.models.nodes import ModelError

Link = Callable[[np.ndarray], np.ndarray]
"""A function of an array of rows by outputs."""

SURVIVAL = ("cox", "aft")
"""The families of a hazard, and of a time to an event."""

_TASKS = {None: None, "binomial": "classification", "cox": "survival", "aft": "survival"}


class ObjectiveError(ModelError):
    """A model whose objective is not covered."""


def identity(margin: np.ndarray) -> np.ndarray:
    return margin


def logistic(margin: np.ndarray, slope: float = 1.0) -> np.ndarray:
    return 1 / (1 + np.exp(-slope * margin))


def softmax(margin: np.ndarray, slope: float = 1.0) -> np.ndarray:
    odds = np.exp(slope * (margin - margin.max(axis=1, keepdims=True)))
    return odds / odds.sum(axis=1, keepdims=True)


def chained(first: Link, second: Link, margin: np.ndarray) -> np.ndarray:
    """One link after another; unlike a lambda, a `partial` of this can be pickled."""
    return second(first(margin))


def most_probable(probabilities: np.ndarray) -> np.ndarray:
    return probabilities.argmax(axis=1)


def past_threshold(positive: int, threshold: float, probabilities: np.ndarray) -> np.ndarray:
    """Of two classes, `positive` wherever its probability reaches `threshold`."""
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)


class Objective(NamedTuple):
    """The family of a target, and how a margin becomes a prediction."""

    family: str | None
    inverse_link: Link = identity

    def fields(self) -> dict[str, Any]:
        """The arguments of a `Forest` that follow from it."""
        return {"task": _TASKS.get(self.family, "regression"), **self._asdict()}

    def within(self, task: str | None) -> "Objective":
        """As used by a wrapper that calls itself a classifier or a regressor."""
        if task == "classification":
            return self._replace(family="binomial")
        if task == "regression" and self.family in (None, "binomial"):
            return self._replace(family="gaussian")
        return self


GAUSSIAN = Objective("gaussian")
LOGISTIC = Objective("binomial", logistic)
MULTINOMIAL = Objective("binomial", softmax)
VOTES = Objective("binomial")
SEVERAL_TARGETS = "The model gives classes for several targets at once. Fit one model for each target."


def variance_power(family: str | None, power: float | None = None) -> float | None:
    """The power of the mean that the variance goes with, for the families whose effects multiply a mean.

    A Tweedie model that does not state its `power` has the libraries' default.
    """
    return {"poisson": 1.0, "gamma": 2.0, "tweedie": max(power or 1.5, 1.0)}.get(family or "")


def look_up(objectives: Mapping[str, Objective], name: str, library: str) -> Objective:
    """The entry for `name` in a library's table of objectives, or a refusal that names it."""
    if name not in objectives:
        raise ObjectiveError(
            f"{library}'s objective {name!r} is not covered. endopy explains models of classes, numbers, "
            "counts and survival times; fit one of those."
        )
    return objectives[name]
