"""A Python classifier as an oracle."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor

from endopy._utils.errors import InputError, InputTypeError
from endopy._utils.phrases import listed
from endopy._utils.workers import Workers
from endopy.data.columns import label_codes
from endopy.data.fitting import input_errors, target_classes
from endopy.data.table import Table
from endopy.data.target import per_row
from endopy.models.predictor import Predictor, is_unfitted
from endopy.neural.trepan.grow import Examples, Extraction, Problem, extract
from endopy.neural.trepan.layout import Layout, own_copy
from endopy.neural.trepan.settings import Settings
from endopy.neural.trepan.tree import Tree, take_rows

MAX_CLASSES = 1000
# Further trees only have to show which columns lead, so they are small. These sizes were tuned.
_SMALL_TESTS, _SMALL_ROWS = 5, 1000
_SMALL: dict[str, Any] = {"shared_sample": 3000, "min_sample": 0, "max_thresholds": 32}
_CLASSES_HINT = "Make it return one class a row: for scores, `.argmax(1)` or `> 0.5`."
_REGRESSOR = (
    "TREPAN imitates classifiers, but {} predicts numbers. "
    "Cut them into classes: Trepan(lambda X: model.predict(X) > threshold)."
)


class _NewClassError(Exception):
    """The oracle has answered with a class that it had not shown before, and `classes` has changed."""


class Labelled(NamedTuple):
    """Rows with the oracle's labels and, if given, the true ones."""

    table: Table
    labels: np.ndarray
    truth: np.ndarray | None


class Oracle:
    """Asks a fitted classifier, a PyTorch module or a function for classes.

    `X` is the user's training table. If it is a tensor, a function gets tensors like it.
    """

    def __init__(self, model: Any, X: Any) -> None:
        if isinstance(model, type) or not callable(getattr(model, "predict", model)):
            raise InputTypeError(
                "The oracle must be a fitted classifier, a Pipeline, a PyTorch module or a function from rows "
                f"to classes, not {model!r:.80}."
            )
        self._predictor = predictor = Predictor(model)
        if predictor.task == "regression":
            raise InputTypeError(_REGRESSOR.format(predictor.name))
        self.classes = (
            None if predictor.classes is None else np.asarray(getattr(model, "classes_", predictor.classes))
        )
        self._tensor = X.new_empty(0) if hasattr(type(X), "new_empty") and not predictor.is_module else None
        self._threshold: float | None = None

    def answer(self, data: Any, n_rows: int, what: str) -> np.ndarray:
        """The labels of `data`, which `what` describes."""
        try:
            labels = self._predictor.answer(
                data if self._tensor is None else self._tensor.new_tensor(data), n_rows, what
            )
        except InputError as error:
            if what != "queries" or error.__cause__ is None:
                raise
            raise InputError(f"{error}\nIf a float column holds codes, list it in `discrete`.") from error
        if self._predictor.is_module:
            return self._decided(labels)
        if labels.ndim > 1:
            raise InputError(
                f"The oracle returned shape {labels.shape} for {n_rows} {what}; expected ({n_rows},). {_CLASSES_HINT}"
            )
        if labels.dtype.kind == "f" and self.classes is None and (labels != labels.round()).any():
            raise InputError(f"The oracle returned fractions, which are not classes. {_CLASSES_HINT}")
        return labels

    def _decided(self, outputs: np.ndarray) -> np.ndarray:
        """A module's classes. One output is a logit, or a probability if it is within 0 and 1 on the training rows."""
        if outputs.ndim > 1:
            return outputs.argmax(axis=1)
        if outputs.dtype.kind != "f":
            return outputs
        if self._threshold is None:
            self._threshold = 0.5 if outputs.min() >= 0 and outputs.max() <= 1 else 0.0
        return (outputs > self._threshold).astype(int)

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


def fitted_oracle(model: Any, X: Any, y: Any, table: Table) -> tuple[Any, Any]:
    """`model` and `y` as they are or, if `model` is an unfitted classifier, a fitted copy and the checked `y`."""
    if isinstance(model, type) or not is_unfitted(model):
        return model, y
    if is_regressor(model):
        raise InputTypeError(_REGRESSOR.format(type(model).__name__))
    if y is None:
        raise InputError(
            "The oracle is not fitted, so Trepan requires y to be passed, but the target y is None."
        )
    labels = target_classes(y, table)
    with input_errors():
        return clone(model).fit(own_copy(X, table), labels), labels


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
    oracle: Oracle,
    layout: Layout,
    given: dict[str, Labelled],
    settings: Settings,
    rng: np.random.Generator,
    read: np.ndarray | None = None,
) -> Extraction:
    """Run the extraction, afresh whenever the oracle shows a new class."""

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
            return extract(Problem(ask, classes, sets, layout.exact, read=read), settings, rng)


class Regrower(NamedTuple):
    """What it takes to grow more trees for one oracle."""

    oracle: Oracle
    layout: Layout
    labels: np.ndarray
    settings: Settings
    read: np.ndarray
    seed: int

    def trees(self, count: int) -> Iterator[Tree]:
        """Small trees, each on queries and a sample of the training rows of its own."""
        tasks = [(rng,) for rng in np.random.default_rng(self.seed).spawn(count)]
        return Workers(progress="auto").map(self._tree, tasks, "Growing trees")

    def _tree(self, rng: np.random.Generator) -> Tree:
        table, size = self.layout.table, min(self.settings.tree_size_limit, _SMALL_TESTS)
        one_of_each = np.unique(pd.factorize(self.labels)[0], return_index=True)[1]
        half = rng.permutation(table.n_rows)[: min(_SMALL_ROWS, table.n_rows // 2)]
        rows = np.union1d(half, one_of_each)
        given = Labelled(take_rows(table, rows), self.labels[rows], None)
        settings = replace(self.settings, tree_size_limit=size, **_SMALL)
        # An oracle notes any new class that it meets, which must not change the fitted tree's.
        return imitate(copy(self.oracle), self.layout, {"train": given}, settings, rng, self.read).tree


class Regrown(NamedTuple):
    """Stands in for a `Regrower` in a pickle, which must not hold the training rows."""

    oracle: Oracle
    grown: list[Tree]

    def trees(self, count: int) -> Iterator[Tree]:
        if count > len(self.grown):
            raise InputError(
                f"A pickled Trepan has no training rows to grow more trees on. Set n_rule_trees to at most "
                f"{len(self.grown) + 1}, or fit it again."
            )
        return iter(self.grown[:count])
