"""LightGBM: wrappers, boosters and their text files."""

import json
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from endopy._utils.damage import DamagedError
from endopy._utils.errors import InputError, InputTypeError
from endopy._utils.phrases import listed
from endopy.data.table import Table
from endopy.models.coding import Coding
from endopy.models.nodes import ModelError, Nodes, bit_is_set, fold32, link
from endopy.models.plain import PlainForest
from endopy.models.trees import Trees

_ZERO = float(np.float32(1e-35))  # LightGBM reads anything this near to 0 as 0.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NO_MISSING, _ZERO_MISSING, _NAN_MISSING = 0, 1, 2
_CLASSIFIERS = ("binary", "multiclass", "multiclassova")
_UNTOLD = ("", "custom", "cross_entropy", "cross_entropy_lambda", "lambdarank", "rank_xendcg")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LightGBMForest(PlainForest):
    """`label_lists` has the labels of each pandas category column, without saying which is whose."""

    label_lists: tuple[tuple[Hashable, ...], ...]

    def bind(self, data: Any) -> Trees:
        if isinstance(data, np.ndarray) and data.dtype.kind in "iu":  # LightGBM casts these to float32.
            rounding = replace(self, nodes=replace(self.nodes, threshold=fold32(self.nodes.threshold)))
            return PlainForest.bind(rounding, data)
        return super().bind(data)

    def lay_over(self, table: Table, source: np.ndarray) -> Trees:
        owners = np.flatnonzero(np.isin(source, list(table.levels))).tolist()
        if len(owners) != len(self.label_lists):
            if len(self.codings) == len(self.label_lists):
                owners = sorted(self.codings)
            elif owners and self.label_lists:
                raise InputError(
                    f"The model was fitted on {len(self.label_lists)} columns of dtype category, but the "
                    f"data has {len(owners)}: {listed(table.names[source[j]] for j in owners)}. "
                    "Use the dtypes of fitting."
                )
            else:
                owners = []
        codings = {
            j: Coding(labels, takes_codes=True, meets_sentinel=j not in self.codings)
            for j, labels in zip(owners, self.label_lists, strict=False)
        }
        return PlainForest.lay_over(replace(self, codings={**self.codings, **codings}), table, source)


def from_object(model: Any) -> PlainForest:
    """Read a `Booster`, or a scikit-learn wrapper round one."""
    if hasattr(model, "fit"):
        if not model.__sklearn_is_fitted__():
            raise ModelError(f"This {type(model).__name__} is not fitted. Call fit first.")
        classes = tuple(model.classes_.tolist()) if hasattr(model, "classes_") else None
        task = "classification" if classes else "regression"
        return replace(from_object(model.booster_), name=type(model).__name__, task=task, classes=classes)
    if not hasattr(model, "num_trees") or hasattr(model, "boosters"):
        raise InputTypeError(f"A LightGBM {type(model).__name__} is not one model. Pass a fitted Booster.")
    with TemporaryDirectory() as folder:  # model_to_string writes a large model twice, to learn its size.
        model.save_model(path := Path(folder, "model.txt"))
        return from_text(path.read_bytes().decode())


def from_text(text: str) -> PlainForest:
    """Read the text that `model_to_string` and `save_model` write."""
    body, _, tail = text.partition("\nend of trees")
    if "\nend of parameters" not in tail and (
        "\nparameters:" in tail or "\nfeature_importances:" not in tail
    ):
        raise DamagedError("it ends early")
    header, *trees = (
        dict(line.rstrip(" ").partition("=")[::2] for line in block.split("\n"))
        for block in body.split("\nTree=")
    )
    names = tuple(header["feature_names"].split(" "))
    objective = header.get("objective", "").partition(" ")[0]
    nodes, zero_is_missing = _nodes(trees)
    categorical = {
        j for j, info in enumerate(header["feature_infos"].split(" ")) if info[0] != "[" and info != "none"
    }
    linear = any(tree.get("is_linear") == "1" for tree in trees)
    return LightGBMForest(
        name="LightGBM",
        types=("lightgbm", "gbm", *(("rf",) if "average_output" in header else ())),
        task="classification"
        if objective in _CLASSIFIERS
        else None
        if objective in _UNTOLD
        else "regression",
        notes=("The model's leaves hold linear models. The rules come from its splits alone.",)
        if linear
        else (),
        nodes=nodes,
        columns=None if names == tuple(f"Column_{j}" for j in range(len(names))) else names,
        n_columns=int(header["max_feature_idx"]) + 1,
        alias=_underscored,
        codings=dict.fromkeys(categorical, Coding(meets_sentinel=False, on_numbers=True)),
        sentinel=0.0 if zero_is_missing else None,
        sentinel_range=(-_ZERO, _ZERO) if zero_is_missing else None,
        label_lists=_label_lists(tail),
    )


def _underscored(name: str) -> str:
    return name.replace(" ", "_")


def _label_lists(tail: str) -> tuple[tuple[Hashable, ...], ...]:
    _, found, lists = tail.rpartition("\npandas_categorical:")
    labels = tuple(map(tuple, (json.loads(lists) if found else None) or ()))
    hash(labels)  # Labels are looked up by hash, so a list among them is damage.
    return labels


def _field(trees: list[dict[str, str]], key: str, dtype: type) -> np.ndarray:
    return np.array(" ".join(tree.get(key, "") for tree in trees).split(), dtype)


def _nodes(trees: list[dict[str, str]]) -> tuple[Nodes, bool]:
    """Each tree's splits come first and its leaves after them."""
    splits = _field(trees, "num_leaves", np.int64) - 1
    kind, threshold = _field(trees, "decision_type", np.int32), _field(trees, "threshold", np.float64)
    if splits.sum() != len(kind):
        raise DamagedError("the arrays of its trees differ in length")
    by_level, missing_type = kind & _CATEGORICAL > 0, kind >> 2 & 3
    if {_ZERO_MISSING, _NAN_MISSING} <= set(np.unique(missing_type[~by_level]).tolist()):
        raise ModelError(
            "The model was trained both with and without zero_as_missing. Train it with one setting."
        )
    left, right = (_field(trees, key, np.int64) for key in ("left_child", "right_child"))
    left, right = (np.where(child < 0, np.repeat(splits, splits) + ~child, child) for child in (left, right))
    missing_left = ~by_level & np.where(missing_type == _NO_MISSING, threshold >= 0, kind & _DEFAULT_LEFT > 0)
    n_sets = _field(trees, "num_cat", np.int64)
    code_set = np.where(by_level, threshold + np.repeat(np.cumsum(n_sets) - n_sets, splits), -1)
    steps = np.diff(_field(trees, "cat_boundaries", np.int64))  # Each tree counts from 0 again.
    bounds, words = np.append(0, np.cumsum(steps[steps > 0])), _field(trees, "cat_threshold", np.uint32)
    if code_set.max(initial=-1) >= len(bounds) - 1 or bounds[-1] != len(words):
        raise DamagedError("a split names a set of levels that is not there")
    near_zero = np.where(threshold < 0, np.nextafter(-_ZERO, -np.inf), _ZERO)
    threshold = np.where(abs(threshold) <= _ZERO, near_zero, threshold)
    sizes = 2 * splits + 1
    leaf_id = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes + splits, sizes)

    def spread(values: np.ndarray) -> np.ndarray:
        full = np.full(len(leaf_id), -1, values.dtype)
        full[leaf_id < 0] = values
        return full

    column = _field(trees, "split_feature", np.int32)
    nodes = link(
        sizes,
        *map(spread, (left, right, np.where(missing_left, left, right), column, threshold)),
        leaf_id=leaf_id,
        code_set=spread(code_set.astype(np.int32)),
        goes_left=partial(bit_is_set, words, bounds),
    )
    return nodes, bool((missing_type[~by_level] == _ZERO_MISSING).any())
