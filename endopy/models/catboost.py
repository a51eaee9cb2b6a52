"""CatBoost: models, and their JSON and .cbm files."""

import json
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from endopy._utils.damage import expect
from endopy._utils.errors import InputTypeError
from endopy._utils.optional import require
from endopy.data.recode import as_levels
from endopy.data.table import Table
from endopy.models import cbm
from endopy.models.coding import Coding
from endopy.models.document import ARRAY, entry, labels, member, number, numbers
from endopy.models.nodes import Nodes, fold32, in_table, joined, link, not_fitted, padded
from endopy.models.objectives import (
    GAUSSIAN,
    LOGISTIC,
    MULTINOMIAL,
    SEVERAL_TARGETS,
    Objective,
    look_up,
    most_probable,
    past_threshold,
)
from endopy.models.plain import PlainForest
from endopy.models.scoring import Scoring
from endopy.models.target_statistics import read_statistic
from endopy.models.trees import Trees

_REGRESSIONS = ("RMSE", "MAE", "MAPE", "Quantile", "Expectile", "Huber", "Lq", "LogCosh")
_MULTIPLE = ("MultiRMSE", "MultiRMSEWithMissingValues", "MultiQuantile")
_NO_PREDICTION = {
    "LogLinQuantile": "CatBoost's LogLinQuantile gives a logarithm, not the target. Fit with Quantile.",
    "RMSEWithUncertainty": "CatBoost's RMSEWithUncertainty gives a variance with each mean. Fit with RMSE.",
}
_MULTI_LABEL = ("MultiLogloss", "MultiCrossEntropy")
_OBJECTIVES = {
    **dict.fromkeys((*_REGRESSIONS, *_MULTIPLE, *_NO_PREDICTION), GAUSSIAN),
    **dict.fromkeys(("Logloss", "CrossEntropy", "Focal", "MultiClassOneVsAll", *_MULTI_LABEL), LOGISTIC),
    **dict.fromkeys(("", "PythonUserDefinedPerObject", "PythonUserDefinedMultiTarget"), Objective(None)),
    "MultiClass": MULTINOMIAL,
    "Poisson": Objective("poisson", np.exp),
    "Tweedie": Objective("tweedie", np.exp),
    "Cox": Objective("cox"),
    "SurvivalAft": Objective("aft"),
}
_UNSIGNED = 0xFFFFFFFF


class _Shape(NamedTuple):
    """The sizes of trees; for each node its left child, split and leaf number; and the leaves' values."""

    sizes: list[int]
    left: np.ndarray
    split: np.ndarray
    leaf_id: np.ndarray
    values: np.ndarray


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
    with TemporaryDirectory() as folder:
        model.save_model(str(path := Path(folder, "model.json")), format="json", pool=pool)
        return _stored_hashes(json.loads(path.read_bytes()))


def _stored_hashes(document: dict[str, Any]) -> dict[str, int]:
    stored = member(document, "features_info.cat_features_hash", list, ())
    return {member(item, "value", str): number(item.get("hash"), int) for item in stored}


def from_object(model: Any) -> PlainForest:
    """Read a `CatBoost`, `CatBoostClassifier` or `CatBoostRegressor`."""
    name = type(model).__name__
    if not hasattr(model, "is_fitted"):
        raise InputTypeError(f"A CatBoost {name} is not a model. Pass the fitted model.")
    if not model.is_fitted():
        raise not_fitted(name)
    with TemporaryDirectory() as folder:
        model.save_model(str(path := Path(folder, "model.cbm")))
        return replace(from_cbm(path.read_bytes()), name=name)


def from_cbm(raw: bytes) -> PlainForest:
    """Read CatBoost's binary format."""
    return from_document(cbm.loads(raw))


def from_document(document: dict[str, Any]) -> PlainForest:
    """Read what `save_model(format="json")` wrote."""
    reader = _Splits(document)
    features = sorted([*reader.numeric, *reader.categorical], key=_column)
    expect(list(map(_column, features)) == list(range(len(features))), "it does not list all its columns")
    names = tuple(member(feature, "feature_id", str, "") for feature in features)
    stored = member(document, "scale_and_bias", list)
    scale, bias = number(entry(stored, 0)), entry(stored, 1)
    intercept = numbers(bias if isinstance(bias, list) else [bias], np.float64)
    expect(len(intercept), "it lacks leaf values")
    splits: list[Any] = []
    if "oblivious_trees" in document:
        shape = _symmetric(member(document, "oblivious_trees", list), splits, len(intercept))
    else:
        shape = _nested(member(document, "trees", list), splits, len(intercept))
    tested: dict[int, dict[int, int]] = {_column(feature): {} for feature in reader.categorical}
    nodes = _nodes(shape, list(map(reader.test, splits)), tested)
    values = np.zeros((len(shape.left), len(intercept)))
    values[shape.left < 0] = scale * shape.values
    return CatBoostForest(
        name="CatBoost",
        types=("catboost", "gbm"),
        **_about(member(document, "model_info", dict, {}), len(intercept)),
        nodes=nodes,
        scoring=Scoring(values, intercept),
        columns=names if all(names) else None,
        n_columns=len(names),
        codings=dict.fromkeys(tested, Coding()),
        needs_values=tuple(tested),
        tested={j: tuple(codes) for j, codes in tested.items()},
        hashes=_stored_hashes(document),
    )


def _about(info: dict[str, Any], outputs: int) -> dict[str, Any]:
    """What the model says of its target."""
    loss = member(info, "params.loss_function.type", str, "")
    objective = look_up(_OBJECTIVES, loss, "CatBoost")
    classes = labels(member(info, "class_params.class_names", list, []))
    if not classes:  # With classes_count, only the classes that were met have an output.
        met = numbers(member(info, "class_params.class_to_label", list, []), np.int64)
        classes = tuple(met.tolist())
    elif member(info, "class_params.class_label_type", str, "") == "Boolean":
        classes = tuple(str(label).lower() in ("true", "1") for label in classes)
    if classes and objective.family is None:
        objective = LOGISTIC if outputs == 1 else MULTINOMIAL
    power = member(info, "params.loss_function.params.variance_power", str, None)
    threshold = info.get("binclass_probability_threshold") if outputs == 1 else None
    return objective.fields() | {
        "classes": classes or None,
        "power": None if power is None else number(power),
        "decide": most_probable if threshold is None else partial(past_threshold, 1, number(threshold)),
        "cannot_predict": SEVERAL_TARGETS if loss in _MULTI_LABEL else _NO_PREDICTION.get(loss),
    }


def _column(feature: Any) -> int:
    return member(feature, "flat_feature_index", int)


class _Test(NamedTuple):
    """A split. On a categorical column, the labels with `hashes` go the other way than all others."""

    column: int
    border: float = 0.0
    missing_right: bool = False
    hashes: tuple[int, ...] | None = None
    others_left: bool = True


class _Splits:
    """Reads the splits of a document. They are numbered through all borders, one-hot values and statistics."""

    def __init__(self, document: dict[str, Any]) -> None:
        self.numeric, self.categorical, self.described = (
            member(document, f"features_info.{key}", list, [])
            for key in ("float_features", "categorical_features", "ctrs")
        )
        self.first = sum(len(member(each, "borders", list, ())) for each in self.numeric)
        self.first += sum(len(member(each, "values", list, ())) for each in self.categorical)
        self.owners = [k for k, each in enumerate(self.described) for _ in member(each, "borders", list)]
        tables = member(document, "ctr_data", dict, {})
        self.statistic = cache(lambda k: read_statistic(self.described[k], tables))
        self.of_statistic = cache(self._of_statistic)

    def test(self, split: Any) -> _Test:
        kind = member(split, "split_type", str)
        if kind == "FloatFeature":
            feature = entry(self.numeric, member(split, "float_feature_index", int))
            return _Test(
                _column(feature), number(split.get("border")), feature.get("nan_value_treatment") == "AsTrue"
            )
        if kind == "OneHotFeature":
            feature = entry(self.categorical, member(split, "cat_feature_index", int))
            return _Test(_column(feature), hashes=(member(split, "value", int) & _UNSIGNED,))
        expect(kind == "OnlineCtr", "a split is of no known kind")
        owner = entry(self.owners, member(split, "split_index", int) - self.first)
        return self.of_statistic(owner, number(split.get("border")))

    def _of_statistic(self, owner: int, border: float) -> _Test:
        feature, hashes, values = self.statistic(owner)
        left = values <= np.float32(border)
        apart = tuple(hashes[left[:-1] != left[-1]].tolist())
        return _Test(_column(entry(self.categorical, feature)), hashes=apart, others_left=bool(left[-1]))


def _nodes(shape: _Shape, tests: list[_Test], tested: dict[int, dict[int, int]]) -> Nodes:
    """Gives each hash that is tested its code in `tested`."""
    sets = {
        test: k for k, test in enumerate(dict.fromkeys(test for test in tests if test.hashes is not None))
    }
    codes = [
        [tested[test.column].setdefault(each, len(tested[test.column])) for each in test.hashes or ()]
        for test in sets
    ]
    rows = [np.bincount(np.array(own, np.intp)) > 0 for own in codes]
    by_split = [(*test[:3], sets.get(test, -1)) for test in (*tests, _Test(0))]
    column, border, missing_right, code_set = np.array(by_split, np.float64).T
    return link(
        shape.sizes,
        shape.left,
        shape.left + 1,
        shape.left + missing_right.astype(np.int32)[shape.split],
        column.astype(np.int32)[shape.split],
        fold32(border.astype(np.float32))[shape.split],
        leaf_id=shape.leaf_id,
        code_set=code_set.astype(np.int32)[shape.split],
        goes_left=partial(_goes_left, padded(rows), np.array([test.others_left for test in sets], bool)),
    )


def _goes_left(apart: np.ndarray, others_left: np.ndarray, sets: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return in_table(apart, sets, codes) ^ others_left[sets, None]


def _symmetric(trees: list[Any], splits: list[Any], outputs: int) -> _Shape:
    """Write out trees with one split a level, in heap order. The first split is the lowest bit of a leaf."""
    patterns: dict[int, np.ndarray] = {}
    parts, firsts, values = [], [], [np.empty((0, outputs))]
    for tree in trees:
        own, stored = member(tree, "splits", list, []), numbers(tree.get("leaf_values"), np.float64)
        depth = len(own)
        expect(len(stored) == outputs << depth, "a tree lacks leaves")
        if depth not in patterns:
            level = np.repeat(np.arange(depth + 1), 2 ** np.arange(depth + 1))
            node = np.arange(len(level))
            leaf = sum(((node + 1) >> (depth - 1 - d) & 1) << d for d in range(depth)) + 0 * node
            patterns[depth] = np.array([np.where(level < depth, 2 * node + 1, -1), level, leaf], np.int32)
        parts.append(patterns[depth])
        values.append(stored.reshape(-1, outputs)[patterns[depth][2, -(1 << depth) :]])
        firsts.append(len(splits))
        splits.extend(own)
    sizes = [part.shape[1] for part in parts]
    left, level, leaf_id = (joined([part[k] for part in parts], np.int32) for k in range(3))
    split = np.where(left < 0, -1, level + np.repeat(np.array(firsts, np.int32), sizes))
    return _Shape(sizes, left, split, leaf_id, np.concatenate(values))


def _nested(trees: list[Any], splits: list[Any], outputs: int) -> _Shape:
    """Flatten the trees of the Depthwise and Lossguide policies."""
    sizes = []
    values: list[Any] = []
    rows: list[list[int]] = []
    for tree in trees:
        queue = [tree]
        first = len(rows)
        for node in queue:
            if (split := member(node, "split", dict, None)) is not None:
                rows.append([len(queue), len(splits), -1])
                splits.append(split)
                queue += node.get("left"), node.get("right")
            else:
                rows.append([-1, -1, -1])
                value = node.get("value")
                values.extend(value if isinstance(value, ARRAY) else [value])
        _number_leaves(rows[first:])
        sizes.append(len(queue))
    left, split, leaf_id = np.array(rows, np.int32).reshape(-1, 3).T
    expect(len(values) == outputs * np.count_nonzero(left < 0), "it lacks leaf values")
    return _Shape(sizes, left, split, leaf_id, numbers(values, np.float64).reshape(-1, outputs))


def _number_leaves(rows: list[list[int]]) -> None:
    """Number leaves depth first, but with a leaf before a sibling that splits, as a loaded model does."""
    stack, count = [0], 0
    while stack:
        row = rows[stack.pop()]
        if (left := row[0]) < 0:
            row[2], count = count, count + 1
        else:
            stack += (left, left + 1) if rows[left][0] >= 0 > rows[left + 1][0] else (left + 1, left)
