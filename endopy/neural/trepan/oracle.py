"""A Python classifier as an oracle."""

from collections.abc import Hashable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_regressor

from endopy._utils.errors import InputError, InputTypeError
from endopy._utils.phrases import listed
from endopy.data.columns import label_codes
from endopy.data.estimators import random_state_of
from endopy.data.table import Table
from endopy.data.target import per_row
from endopy.neural.trepan.grow import Examples, Extraction, Problem, extract
from endopy.neural.trepan.layout import Layout, own_copy
from endopy.neural.trepan.settings import Settings

MAX_CLASSES = 1000
_CLASSES_HINT = "Make it return one class a row: for scores, `.argmax(1)` or `> 0.5`."


class _NewClassError(Exception):
    """The oracle has answered with a class that it had not shown before, and `classes` has changed."""


class Labelled(NamedTuple):
    """Rows with the oracle's labels and, if given, the true ones."""

    table: Table
    labels: np.ndarray
    truth: np.ndarray | None


class Oracle:
    """Asks a fitted classifier or a function, and checks its answers."""

    def __init__(self, model: Any) -> None:
        if isinstance(model, type) or not callable(ask := getattr(model, "predict", model)):
            raise InputTypeError(
                f"The oracle must be a fitted classifier, a Pipeline or a function from rows to classes, "
                f"not {model!r:.80}."
            )
        if isinstance(model, BaseEstimator) and is_regressor(model):
            raise InputTypeError(
                f"TREPAN imitates classifiers, but {type(model).__name__} predicts numbers. "
                "Cut them into classes: Trepan(lambda X: model.predict(X) > threshold)."
            )
        self._ask = ask
        known = getattr(model, "classes_", None)
        self.classes = None if known is None or np.ndim(known[0]) else np.asarray(known)

    def answer(self, data: Any, n_rows: int, what: str) -> np.ndarray:
        """The labels of `data`, which `what` describes."""
        try:
            labels = np.asarray(self._ask(data))
        except Exception as error:  # The oracle is the user's code, and may raise anything.
            cause = f"{type(error).__name__}: {error}"
            hint = "\nIf a float column holds codes, list it in `discrete`." if what == "queries" else ""
            raise InputError(f"The oracle failed on {n_rows} {what} with {cause}{hint}") from error
        if labels.shape not in ((n_rows,), (n_rows, 1)):
            raise InputError(
                f"The oracle returned shape {labels.shape} for {n_rows} {what}; expected ({n_rows},). {_CLASSES_HINT}"
            )
        labels = labels.ravel()
        if pd.isna(labels).any():
            raise InputError(
                f"The oracle returned a missing value (None or NaN) for some {what}. {_CLASSES_HINT}"
            )
        if labels.dtype.kind == "f" and self.classes is None and (labels != labels.round()).any():
            raise InputError(f"The oracle returned fractions, which are not classes. {_CLASSES_HINT}")
        return labels

    def label(self, data: Any, table: Table, y: Any, what: str) -> Labelled:
        """Ask about the user's `data`, which `table` was made from."""
        truth = None if y is None else per_row(y, table, "y").to_numpy()
        return Labelled(table, self.answer(own_copy(data, table), table.n_rows, what), truth)

    def codes(self, labels: np.ndarray) -> np.ndarray:
        """The position of each of `labels` in `classes`."""
        try:
            codes, seen = pd.factorize(labels)
            known = [] if self.classes is None else self.classes.tolist()
            if all(label in known for label in seen.tolist()):
                return np.array([known.index(label) for label in seen.tolist()], np.intp)[codes]
            classes = sorted({*known, *seen.tolist()})
        except TypeError as error:
            raise InputTypeError(
                f"The oracle's classes must all be numbers or all be strings ({error})."
            ) from error
        if len(classes) > MAX_CLASSES:
            raise InputError(f"The oracle returned more than {MAX_CLASSES} classes. {_CLASSES_HINT}")
        self.classes = np.array(classes)
        raise _NewClassError


def _true_codes(truth: np.ndarray, classes: list[Hashable]) -> np.ndarray:
    codes, seen = pd.factorize(truth)
    known = label_codes(seen.tolist(), classes)
    if (known < 0).all() and len(classes) > 1:
        raise InputError(
            f"The true classes ({listed(seen.tolist())}) are not the oracle's ({listed(classes)}). "
            "Use the same labels, or leave them out."
        )
    return np.append(known, -1)[codes]


def imitate(
    oracle: Oracle, layout: Layout, given: dict[str, Labelled], settings: Settings, seed: Any
) -> Extraction:
    """Run the extraction, afresh whenever the oracle shows a new class."""
    if not isinstance(seed, np.random.Generator):
        seed = random_state_of(seed).randint(2**31, size=4, dtype=np.int64)

    def ask(table: Table) -> np.ndarray:
        return oracle.codes(oracle.answer(layout.rebuild(table), table.n_rows, "queries"))

    while True:
        with suppress(_NewClassError):
            codes = {name: oracle.codes(labels) for name, (_, labels, _) in given.items()}
            classes = np.asarray(oracle.classes).tolist()
            sets = {
                name: Examples(table, codes[name], None if truth is None else _true_codes(truth, classes))
                for name, (table, _, truth) in given.items()
            }
            return extract(Problem(ask, classes, sets, layout.exact), settings, np.random.default_rng(seed))
