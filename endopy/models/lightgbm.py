"""LightGBM: wrappers, boosters and their text files."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from endopy._utils.damage import expect
from endopy._utils.errors import InputTypeError
from endopy.data.table import Table
from endopy.models.coding import Coding
from endopy.models.document import labels, member, number, numbers, parse_json, same_length
from endopy.models.label_lists import assign_label_lists
from endopy.models.nodes import ModelError, Nodes, bit_is_set, fold32, link, not_fitted
from endopy.models.objectives import GAUSSIAN, LOGISTIC, MULTINOMIAL, Objective, chained, logistic, look_up
from endopy.models.plain import PlainForest
from endopy.models.scoring import Scoring
from endopy.models.trees import Trees

_ZERO = float(np.float32(1e-35))  # LightGBM reads anything this near to 0 as 0.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NO_MISSING, _ZERO_MISSING, _NAN_MISSING = 0, 1, 2
_CUSTOM = Objective(None)
_OBJECTIVES = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile", "mape"), GAUSSIAN),
    **{family: Objective(family, np.exp) for family in ("poisson", "gamma", "tweedie")},
    "binary": LOGISTIC,
    "multiclassova": LOGISTIC,
    "multiclass": MULTINOMIAL,
    "cross_entropy": Objective(None, logistic),
    "cross_entropy_lambda": Objective(None, partial(np.logaddexp, 0)),
    "custom": _CUSTOM,
    "": _CUSTOM,
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LightGBMForest(PlainForest):
    """LightGBM stores the labels of each pandas category column, in `label_lists`, but not which is whose.

    `spans` has the least and greatest number that each numeric column showed the model, where that is stored.
    """

    label_lists: tuple[tuple[Hashable, ...], ...]
    spans: dict[int, tuple[float, float]]

    def bind(self, data: Any) -> Trees:
        if isinstance(data, np.ndarray) and data.dtype.kind in "iu":  # LightGBM casts these to float32.
            rounding = replace(self, nodes=replace(self.nodes, threshold=fold32(self.nodes.threshold)))
            return PlainForest.bind(rounding, data)
        return super().bind(data)

    def lay_over(self, table: Table, source: np.ndarray) -> Trees:
        owners = assign_label_lists(self.label_lists, table, source, self.codings.keys(), self.spans)
        codings = {
            j: Coding(known, takes_codes=True, sentinel_meets="none" if j in self.codings else "model")
            for j, known in owners.items()
        }
        return PlainForest.lay_over(replace(self, codings={**self.codings, **codings}), table, source)


def from_object(model: Any, task: str | None = None) -> PlainForest:
    """Read a `Booster`, or a scikit-learn wrapper round one."""
    if hasattr(model, "fit"):
        if not model.__sklearn_is_fitted__():
            raise not_fitted(type(model).__name__)
        classes = tuple(model.classes_.tolist()) if hasattr(model, "classes_") else None
        forest = from_object(model.booster_, "classification" if classes else "regression")
        return replace(forest, name=type(model).__name__, classes=classes)
    if not hasattr(model, "num_trees") or hasattr(model, "boosters"):
        raise InputTypeError(f"A LightGBM {type(model).__name__} is not one model. Pass a fitted Booster.")
    with TemporaryDirectory() as folder:  # model_to_string writes a large model twice, to learn its size.
        model.save_model(path := Path(folder, "model.txt"))
        return from_text(path.read_bytes().decode(), task)


def from_text(text: str, task: str | None = None) -> PlainForest:
    """Read the text that `model_to_string` and `save_model` write. A wrapper may know the model's `task`."""
    body, _, tail = text.partition("\nend of trees")
    whole = "\nend of parameters" in tail or (
        "\nparameters:" not in tail and "\nfeature_importances:" in tail
    )
    expect(whole, "it ends early")
    header, *trees = (
        dict(line.rstrip(" ").partition("=")[::2] for line in block.split("\n"))
        for block in body.split("\nTree=")
    )
    names = tuple(member(header, "feature_names", str).split(" "))
    infos = dict(enumerate(member(header, "feature_infos", str).split(" ")))
    nodes, zero_is_missing = _nodes(trees)
    scoring = _scoring(trees, nodes, number(member(header, "num_tree_per_iteration", str), int))
    objective = _objective(header, len(trees) // len(scoring.intercept))
    power = re.search(r"\[tweedie_variance_power: ([^]]*)]", tail) if objective.family == "tweedie" else None
    linear = any(tree.get("is_linear") == "1" for tree in trees)
    cannot_predict = None
    if linear:
        cannot_predict = "The model's leaves hold linear models, not values. Fit it without linear_tree."
    elif objective is _CUSTOM and task == "classification":
        cannot_predict = "The model has an objective of your own, so its scores are not probabilities."
    return LightGBMForest(
        name="LightGBM",
        types=("lightgbm", "gbm", *(("rf",) if "average_output" in header else ())),
        **objective.within(task).fields(),
        power=number(power[1]) if power else None,
        cannot_predict=cannot_predict,
        notes=("The model's leaves hold linear models. The rules come from its splits alone.",) * linear,
        nodes=nodes,
        scoring=scoring,
        columns=None if names == tuple(f"Column_{j}" for j in range(len(names))) else names,
        n_columns=number(member(header, "max_feature_idx", str), int) + 1,
        alias=_underscored,
        codings={
            j: Coding(sentinel_meets="none", on_numbers=True)
            for j, info in infos.items()
            if not info.startswith(("[", "none"))
        },
        sentinel=0.0 if zero_is_missing else None,
        sentinel_range=(-_ZERO, _ZERO) if zero_is_missing else None,
        label_lists=_label_lists(tail),
        spans={
            j: (number(info[1:].partition(":")[0]), number(info[:-1].partition(":")[2]))
            for j, info in infos.items()
            if info.startswith("[")
        },
    )


def _objective(header: dict[str, str], rounds: int) -> Objective:
    """The line is a name and its settings, such as "binary sigmoid:1" or "regression sqrt"."""
    name, *words = header.get("objective", "").split(" ")
    objective, settings = (
        look_up(_OBJECTIVES, name, "LightGBM"),
        dict(word.partition(":")[::2] for word in words),
    )
    if "sigmoid" in settings:
        objective = objective._replace(inverse_link=partial(logistic, slope=number(settings["sigmoid"])))
    elif "sqrt" in settings:
        objective = objective._replace(inverse_link=_signed_square)
    if "average_output" in header:  # The raw score of a random forest is the sum of its trees.
        mean = partial(np.multiply, 1 / rounds)
        objective = objective._replace(inverse_link=partial(chained, mean, objective.inverse_link))
    return objective


def _signed_square(margin: np.ndarray) -> np.ndarray:
    return margin * abs(margin)


def _underscored(name: str) -> str:
    return name.replace(" ", "_")


def _label_lists(tail: str) -> tuple[tuple[Hashable, ...], ...]:
    _, found, text = tail.rpartition("\npandas_categorical:")
    lists = (parse_json(text) if found else None) or []
    expect(isinstance(lists, list), "its categories are not lists")
    return tuple(map(labels, lists))


def _field(trees: list[dict[str, str]], key: str, dtype: type) -> np.ndarray:
    return numbers(" ".join(tree.get(key, "") for tree in trees).split(), dtype)


def _scoring(trees: list[dict[str, str]], nodes: Nodes, outputs: int) -> Scoring:
    leaf, stored = nodes.leaf_id >= 0, _field(trees, "leaf_value", np.float64)
    expect(len(stored) == leaf.sum() and 0 < outputs <= len(trees), "it lacks leaf values")
    values = np.zeros((len(leaf), 1))
    values[leaf, 0] = stored
    return Scoring(values, np.zeros(outputs), np.arange(len(trees)) % outputs if outputs > 1 else None)


def _nodes(trees: list[dict[str, str]]) -> tuple[Nodes, bool]:
    """Each tree's splits come first and its leaves after them."""
    splits, n_sets = (_field(trees, key, np.int32).astype(np.int64) for key in ("num_leaves", "num_cat"))
    splits -= 1
    kind, column = _field(trees, "decision_type", np.int32), _field(trees, "split_feature", np.int32)
    left, right = (_field(trees, key, np.int32) for key in ("left_child", "right_child"))
    threshold = _field(trees, "threshold", np.float64)
    same_length(trees, splits, n_sets)
    same_length(kind, column, left, right, threshold)
    expect(splits.min(initial=0) >= 0 and splits.sum() == len(kind), "its trees differ from their sizes")
    by_level, missing_type = kind & _CATEGORICAL > 0, kind >> 2 & 3
    if {_ZERO_MISSING, _NAN_MISSING} <= set(np.unique(missing_type[~by_level]).tolist()):
        raise ModelError(
            "The model was trained both with and without zero_as_missing. Train it with one setting."
        )
    left, right = (np.where(child < 0, np.repeat(splits, splits) + ~child, child) for child in (left, right))
    missing_left = ~by_level & np.where(missing_type == _NO_MISSING, threshold >= 0, kind & _DEFAULT_LEFT > 0)
    code_set = np.where(by_level, threshold + np.repeat(np.cumsum(n_sets) - n_sets, splits), -1)
    steps = np.diff(
        _field(trees, "cat_boundaries", np.int32).astype(np.int64)
    )  # Each tree counts from 0 again.
    bounds, words = np.append(0, np.cumsum(steps[steps > 0])), _field(trees, "cat_threshold", np.uint32)
    sound = code_set.max(initial=-1) < len(bounds) - 1 and bounds[-1] == len(words)
    expect(sound, "a split names a set of levels that is not there")
    near_zero = np.where(threshold < 0, np.nextafter(-_ZERO, -np.inf), _ZERO)
    threshold = np.where(abs(threshold) <= _ZERO, near_zero, threshold)
    sizes = 2 * splits + 1
    leaf_id = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes + splits, sizes)

    def spread(values: np.ndarray) -> np.ndarray:
        full = np.full(len(leaf_id), -1, values.dtype)
        full[leaf_id < 0] = values
        return full

    nodes = link(
        sizes,
        *map(spread, (left, right, np.where(missing_left, left, right), column, threshold)),
        leaf_id=leaf_id,
        code_set=spread(code_set.astype(np.int32)),
        goes_left=partial(bit_is_set, words, bounds),
    )
    return nodes, bool((missing_type[~by_level] == _ZERO_MISSING).any())
