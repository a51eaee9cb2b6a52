"""CatBoost: models, and their JSON and .cbm files."""

import json
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from endopy._utils.damage import DamagedError
from endopy._utils.errors import InputTypeError
from endopy._utils.optional import require
from endopy.data.recode import as_levels
from endopy.data.table import Table
from endopy.models.coding import Coding
from endopy.models.nodes import ModelError, Nodes, fold32, joined, link
from endopy.models.plain import PlainForest
from endopy.models.trees import Trees

_CLASSIFIERS = ("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll", "Focal")
_UNSIGNED = 0xFFFFFFFF
# The sizes of trees, then for each node its children, its entry in the list of splits, and its leaf number.
_Shape = tuple[list[int], np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CatBoostForest(PlainForest):
    """CatBoost stores hashes of labels.

    `tested` has those that each categorical column is compared with, in code order, and `hashes` the labels'
    hashes that the file gives away.
    """

    tested: Mapping[int, tuple[int, ...]]
    hashes: Mapping[str, int]

    def lay_over(self, table: Table, source: np.ndarray) -> Trees:
        table = as_levels(table, source[list(self.tested)].tolist())
        spellings = {j: _spellings(table.levels[source[j]]) for j in self.tested}
        texts = {text for j, spelled in spellings.items() if self.tested[j] for text in spelled}
        hashes = self.hashes
        if not {code for codes in self.tested.values() for code in codes} <= set(hashes.values()):
            hashes = _hashes(sorted(texts))
        codings = {}
        for j, spelled in spellings.items():
            label_of = {hashes.get(text): label for text, label in spelled.items()}
            # Only the labels that are tested are known; all others take one more code.
            known = [label_of.get(code, object()) for code in self.tested[j]]
            codings[j] = Coding(tuple(dict.fromkeys([*known, *table.levels[source[j]]])))
        return PlainForest.lay_over(replace(self, codings=codings), table, source)


def _spellings(labels: tuple[Hashable, ...]) -> dict[str, Hashable]:
    """The text that CatBoost may have hashed for each label. A Boolean column reaches us as 0 and 1."""
    spelled = {label.decode() if isinstance(label, bytes) else str(label): label for label in labels}
    return spelled | ({str(bool(label)): label for label in labels} if set(labels) <= {0, 1} else {})


def _hashes(texts: list[str]) -> dict[str, int]:
    """CatBoost's hash of each text, which it gives away only when it saves a model together with a pool."""
    catboost = require("catboost", "Matching labels to a CatBoost model that was saved without pool=")
    settings = {"iterations": 1, "thread_count": 1, "logging_level": "Silent", "allow_writing_files": False}
    model = catboost.CatBoost(settings).fit([["a"], ["b"]], [0, 1], cat_features=[0])
    pool = catboost.Pool([[text] for text in ("a", *texts)], cat_features=[0], thread_count=1)
    return _stored_hashes(_exported(model, pool))


def _stored_hashes(document: dict[str, Any]) -> dict[str, int]:
    return {
        item["value"]: int(item["hash"]) for item in document["features_info"].get("cat_features_hash", ())
    }


def _exported(model: Any, pool: Any = None) -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json", pool=pool)
        return json.loads(path.read_bytes())


def from_object(model: Any) -> PlainForest:
    """Read a `CatBoost`, `CatBoostClassifier` or `CatBoostRegressor`."""
    name = type(model).__name__
    if not hasattr(model, "is_fitted"):
        raise InputTypeError(f"A CatBoost {name} is not a model. Pass the fitted model.")
    if not model.is_fitted():
        raise ModelError(f"This {name} is not fitted. Call fit first.")
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise ModelError(
            "CatBoost's text and embedding features are not tests on a column. Fit without them."
        )
    forest = replace(from_document(_exported(model)), name=name)
    if len(classes := model.classes_):
        return replace(forest, task="classification", classes=tuple(classes.tolist()))
    return forest


def from_cbm(path: Path) -> PlainForest:
    """Read CatBoost's binary format, through the library."""
    catboost = require("catboost", "Reading a .cbm file")
    try:
        model = catboost.CatBoost().load_model(blob=path.read_bytes())
        return from_object(model)
    except catboost.CatBoostError as error:
        raise DamagedError(str(error)) from error


def from_document(document: dict[str, Any]) -> PlainForest:
    """Read what `save_model(format="json")` wrote."""
    info, about = document["features_info"], document.get("model_info", {})
    numeric, categorical = info.get("float_features", []), info.get("categorical_features", [])
    features = sorted([*numeric, *categorical], key=lambda feature: feature["flat_feature_index"])
    if [feature["flat_feature_index"] for feature in features] != list(range(len(features))):
        raise DamagedError("it does not list all its columns")
    names = tuple(feature.get("feature_id", "") for feature in features)
    splits: list[dict[str, Any]] = []
    symmetric = "oblivious_trees" in document
    shape = (
        _symmetric(document["oblivious_trees"], splits) if symmetric else _nested(document["trees"], splits)
    )
    tested: dict[int, dict[int, int]] = {feature["flat_feature_index"]: {} for feature in categorical}
    nodes = _nodes(shape, [_test(split, numeric, categorical, tested) for split in splits])
    loss = about.get("params", {}).get("loss_function", {}).get("type")
    classes = about.get("class_params", {}).get("class_names")
    return CatBoostForest(
        name="CatBoost",
        types=("catboost", "gbm"),
        task="classification" if classes or loss in _CLASSIFIERS else "regression" if loss else None,
        classes=tuple(classes) if classes else None,
        nodes=nodes,
        columns=names if all(names) else None,
        n_columns=len(names),
        codings=dict.fromkeys(tested, Coding()),
        needs_values=tuple(tested),
        tested={j: tuple(codes) for j, codes in tested.items()},
        hashes=_stored_hashes(document),
    )


def _test(
    split: dict[str, Any], numeric: list[Any], categorical: list[Any], tested: dict[int, dict[int, int]]
) -> tuple[int, float, bool, int]:
    """A split's column, border, whether a missing value goes right, and the code that goes right."""
    if split["split_type"] == "FloatFeature":
        feature = numeric[split["float_feature_index"]]
        return feature["flat_feature_index"], split["border"], feature["nan_value_treatment"] == "AsTrue", -1
    if split["split_type"] == "OneHotFeature":
        column = categorical[split["cat_feature_index"]]["flat_feature_index"]
        return column, 0.0, False, tested[column].setdefault(split["value"] & _UNSIGNED, len(tested[column]))
    raise ModelError(
        f"The model splits on CatBoost's target statistics ({split['split_type']}), which are not tests on a "
        "column. Fit it with one_hot_max_size at least the largest number of levels."
    )


def _nodes(shape: _Shape, tests: list[tuple[int, float, bool, int]]) -> Nodes:
    sizes, left, right, split, leaf_id = shape
    column, border, missing_right, code = np.array([*tests, (0, 0.0, False, -1)], np.float64).T
    return link(
        sizes,
        left,
        right,
        np.where(missing_right[split] > 0, right, left),
        column.astype(np.int32)[split],
        fold32(border.astype(np.float32))[split],
        leaf_id=leaf_id,
        code_set=code.astype(np.int32)[split],
        goes_left=np.not_equal,
    )


def _symmetric(trees: list[dict[str, Any]], splits: list[dict[str, Any]]) -> _Shape:
    """Write out trees with one split a level, in heap order. The first split is the lowest bit of a leaf."""
    patterns: dict[int, np.ndarray] = {}
    parts, firsts = [], []
    for tree in trees:
        depth = len(tree["splits"] or ())
        if len(tree["leaf_values"]) < 2**depth:
            raise DamagedError("a tree lacks leaves")
        if depth not in patterns:
            level = np.repeat(np.arange(depth + 1), 2 ** np.arange(depth + 1))
            node = np.arange(len(level))
            leaf = sum(((node + 1) >> (depth - 1 - d) & 1) << d for d in range(depth)) + 0 * node
            patterns[depth] = np.array([np.where(level < depth, 2 * node + 1, -1), level, leaf], np.int32)
        parts.append(patterns[depth])
        firsts.append(len(splits))
        splits.extend(tree["splits"] or ())
    sizes = [part.shape[1] for part in parts]
    left, level, leaf_id = (joined([part[k] for part in parts], np.int32) for k in range(3))
    return sizes, left, left + 1, np.where(left < 0, -1, level + np.repeat(firsts, sizes)), leaf_id


def _nested(trees: list[dict[str, Any]], splits: list[dict[str, Any]]) -> _Shape:
    """Flatten the trees of the Depthwise and Lossguide policies."""
    sizes = []
    rows: list[list[int]] = []
    for tree in trees:
        queue = [tree]
        first = len(rows)
        for node in queue:
            if "split" in node:
                rows.append([len(queue), len(splits), -1])
                splits.append(node["split"])
                queue += node["left"], node["right"]
            else:
                rows.append([-1, -1, -1])
        _number_leaves(rows[first:])
        sizes.append(len(queue))
    left, split, leaf_id = np.array(rows, np.int32).reshape(-1, 3).T
    return sizes, left, left + 1, split, leaf_id


def _number_leaves(rows: list[list[int]]) -> None:
    """Number leaves depth first, but with a leaf before a sibling that splits, as a loaded model does."""
    stack, count = [0], 0
    while stack:
        row = rows[stack.pop()]
        if (left := row[0]) < 0:
            row[2], count = count, count + 1
        else:
            stack += (left, left + 1) if rows[left][0] >= 0 > rows[left + 1][0] else (left + 1, left)
