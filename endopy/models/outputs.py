"""What a predictor's outputs mean: numbers, or probabilities, scores or labels of classes."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from endopy._utils.errors import InputError
from endopy._utils.phrases import counted, listed
from endopy.data.columns import label_codes
from endopy.models.forest import Forest
from endopy.models.objectives import SURVIVAL
from endopy.models.predictor import Predictor

MOST_CLASSES = 50
"""Whole numbers that take more values than this are read as numbers, not as labels."""

_ROUNDING = 1e-3  # How far probabilities in half precision may sum from 1.


class Outputs(NamedTuple):
    """Reads a predictor's `method`, whose answers are of one `kind`: numbers, probabilities, scores or labels.

    A survival model's are risks, which are read as the log of a hazard, or as minus the log of a time. Before the log
    is taken they are raised to `floor`.
    """

    predictor: Predictor
    method: str
    kind: str
    classes: tuple[Hashable, ...] = ()
    floor: float = 0.0

    def __call__(self, data: Any, n_rows: int, what: str) -> np.ndarray:
        """One column of numbers, or a column of probabilities for each class."""
        return self.read(self.predictor.answer(data, n_rows, what, self.method))

    def read(self, answers: np.ndarray) -> np.ndarray:
        name, classes = self.predictor.name, self.classes
        if self.kind == "labels":
            codes, seen = pd.factorize(answers)
            # A class that no row of the table gets can still turn up on other rows. It is none of `classes`.
            return (label_codes(seen.tolist(), classes)[codes, None] == np.arange(len(classes))).astype(float)
        values = answers.astype(float).reshape(len(answers), -1)
        if not np.isfinite(values).all():
            raise InputError(f"{name} returned infinite values. Its predictions must be finite.")
        if len(classes) == 2 and values.shape[1] == 1:
            values = np.hstack([1 - values if self.kind == "probabilities" else 0 * values, values])
        if values.shape[1] != max(len(classes), 1):
            expected = f"there are {len(classes)} classes, {listed(classes)}" if classes else "one is needed"
            raise InputError(
                f"{name} gave a wrong number of outputs: {counted(values.shape[1], 'output')} a row, but "
                f"{expected}. Pass a function that returns one number a row, or one score for each class."
            )
        if self.kind == "risks":
            family, _, logged = self.predictor.meaning
            logs = values if logged else np.log(np.maximum(values, self.floor))
            return -logs if family == "aft" else logs
        return softmax(values, axis=1) if self.kind == "scores" else values


def first_outputs(
    predictor: Predictor, data: Any, n_rows: int, y: pd.Series | None
) -> tuple[Outputs, np.ndarray]:
    """How to read `predictor`, and what it predicts for `data`. The target `y` settles what it leaves open."""
    method = _richest_method(predictor)
    answers = predictor.answer(data, n_rows, "rows", method)
    if predictor.meaning.family in SURVIVAL:
        outputs = Outputs(predictor, method, "risks", floor=answers[answers > 0].min(initial=1.0) / 2)
    elif predictor.task == "regression" or predictor.meaning.power:
        outputs = Outputs(predictor, method, "numbers")
    elif predictor.task == "classification":
        kind = {"predict_proba": "probabilities", "decision_function": "scores", "predict": "labels"}[method]
        if kind == "labels" and answers.ndim > 1:
            raise InputError(
                f"{predictor.name} gave a wrong number of outputs: it predicts {answers.shape[1]} targets. "
                "Pass a function that returns one of them."
            )
        classes = predictor.classes or _classes_for(answers, y)
        outputs = Outputs(predictor, method, kind, classes)
    else:
        outputs = Outputs(predictor, method, *_guess(predictor, answers, y))
    return outputs, outputs.read(answers)


def _richest_method(predictor: Predictor) -> str:
    model = predictor.model
    if isinstance(model, Forest):
        return "predict_proba" if model.task == "classification" else "predict"
    if predictor.task == "classification" and predictor.classes is None:
        return "predict"
    if hasattr(model, "predict_proba"):
        return "predict_proba"
    final = model.steps[-1][1] if hasattr(model, "steps") else getattr(model, "best_estimator_", model)
    by_pairs = getattr(final, "decision_function_shape", None) == "ovo" and len(predictor.classes or ()) > 2
    scored = predictor.classes and hasattr(model, "decision_function") and not by_pairs
    return "decision_function" if scored else "predict"


def _distinct(values: Any) -> tuple[Hashable, ...]:
    return tuple(pd.factorize(np.asarray(values), sort=True)[1].tolist())


def _whole(values: np.ndarray) -> bool:
    return values.dtype.kind in "iu" or bool((values == values.round()).all())


def _classes_for(answers: np.ndarray, y: pd.Series | None) -> tuple[Hashable, ...]:
    """The classes of columns of scores that bear no labels: those of `y`, in sorted order, or 0, 1, ..."""
    return tuple(range(2 if answers.ndim == 1 else answers.shape[1])) if y is None else _distinct(y)


def _guess(
    predictor: Predictor, answers: np.ndarray, y: pd.Series | None
) -> tuple[str, tuple[Hashable, ...]]:
    """The kind and the classes of a function or a module."""
    truth = () if y is None else _distinct(y)
    named = y is not None and np.asarray(y).dtype.kind not in "iuf"
    if answers.dtype == object:
        answers = pd.DataFrame(answers).infer_objects().to_numpy().reshape(answers.shape)
    numeric = answers.dtype.kind in "iuf"
    if answers.ndim == 2:
        if not numeric or not (
            y is None or named or (len(truth) <= MOST_CLASSES and _whole(np.array(truth)))
        ):
            return "numbers", ()
        if (answers >= 0).all() and np.allclose(answers.sum(axis=1), 1, atol=_ROUNDING):
            return "probabilities", _classes_for(answers, y)
        if y is None and not predictor.is_module:
            raise InputError(
                f"{predictor.name} gave a wrong number of outputs: {answers.shape[1]} a row, which do not sum "
                "to 1. Return one number a row, or give y if they are the scores of its classes."
            )
        return "scores", _classes_for(answers, y)
    seen = _distinct(answers)
    if not numeric:
        return "labels", truth if set(seen) <= set(truth) else seen
    if len(truth) <= MOST_CLASSES and set(seen) <= set(truth) and _whole(answers):
        return "labels", truth
    if named or len(truth) == 2:
        return "probabilities" if answers.min() >= 0 and answers.max() <= 1 else "scores", truth
    if y is None and answers.dtype.kind in "iu" and set(seen) == {0, 1}:
        return "labels", seen
    return "numbers", ()
