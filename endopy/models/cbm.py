"""CatBoost's binary format, decoded into the document that its JSON format holds.

It is read by hand because the library's loader follows the offsets in a file unchecked, and a damaged one can
crash the process. The format is a FlatBuffer; the numbers of the fields are those of CatBoost's `.fbs` files.
"""

import struct
from typing import Any

import numpy as np

from endopy._utils.damage import DamagedError, expect
from endopy.models.document import decode, entry, parse_json, same_length
from endopy.models.nodes import ModelError
from endopy.models.target_statistics import NO_KEY

_HEADER = 8  # "CBM1" and the size of the buffer.
_TREES, _INFO = 1, 2
_OUTPUTS, _SPLITS, _SIZES, _STARTS, _CATEGORICAL, _NUMERIC, _ONE_HOT, _STATISTICS, _VALUES = range(9)
_STEPS, _VALUE_OF_NODE, _TEXTS, _ESTIMATED, _SCALE, _BIAS, _BIASES = range(10, 17)
_EMBEDDINGS = 18
_ABOUT = ("params", "class_params", "binclass_probability_threshold")
_NAN_TREATMENTS = ("AsIs", "AsFalse", "AsTrue")
_STATISTIC_KINDS = (
    "Borders",
    "Buckets",
    "BinarizedTargetMeanValue",
    "FloatTargetMeanValue",
    "Counter",
    "FeatureFreq",
)
_SLOT = np.dtype([("key", "<u8"), ("row", "<u4")])


class _Record:
    """A FlatBuffers table, whose fields are known by their numbers."""

    def __init__(self, data: memoryview, pointer: int) -> None:
        self.data = data
        self.at = pointer + self._read("I", pointer)
        self.index = self.at - self._read("i", self.at)
        self.n_fields = self._read("H", self.index) // 2 - 2

    def _read(self, code: str, at: int) -> Any:
        if not 0 <= at <= len(self.data) - struct.calcsize(code):
            raise DamagedError("it points outside itself")
        return struct.unpack_from(f"<{code}", self.data, at)[0]

    def _place(self, field: int) -> int | None:
        offset = self._read("H", self.index + 4 + 2 * field) if field < self.n_fields else 0
        return self.at + offset if offset else None

    def _vector(self, field: int, size: int) -> range:
        if (at := self._place(field)) is None:
            return range(0)
        at += self._read("I", at)
        end = at + 4 + size * self._read("I", at)
        expect(end <= len(self.data), "it points outside itself")
        return range(at + 4, end, size)

    def scalar(self, field: int, code: str, default: float) -> Any:
        return default if (at := self._place(field)) is None else self._read(code, at)

    def array(self, field: int, dtype: str) -> np.ndarray:
        places = self._vector(field, np.dtype(dtype).itemsize)
        return np.frombuffer(self.data, dtype, len(places), places.start)

    def text(self, field: int) -> str:
        return decode(self.array(field, "u1").tobytes())

    def record(self, field: int) -> "_Record":
        if (at := self._place(field)) is None:
            raise DamagedError("it lacks its trees")
        return _Record(self.data, at)

    def records(self, field: int) -> list["_Record"]:
        return [_Record(self.data, at) for at in self._vector(field, 4)]


def loads(raw: bytes) -> dict[str, Any]:
    """The parts of CatBoost's JSON document that say how the model predicts."""
    size = int.from_bytes(raw[4:_HEADER], "little")
    expect(_HEADER + size <= len(raw), "it ends early")
    core = _Record(memoryview(raw)[_HEADER : _HEADER + size], 0)
    model = core.record(_TREES)
    if any(len(model.array(field, "<u4")) for field in (_TEXTS, _ESTIMATED, _EMBEDDINGS)):
        raise ModelError(
            "CatBoost's text and embedding features are not tests on a column. Fit without them."
        )
    about = {key: pair.text(1) for pair in core.records(_INFO) if (key := pair.text(0)) in _ABOUT}
    outputs, numeric = model.scalar(_OUTPUTS, "i", 0), model.records(_NUMERIC)
    values = model.array(_VALUES, "<f8")
    expect(0 < outputs <= len(values), "it lacks leaf values")
    statistics = list(map(_statistic, model.records(_STATISTICS)))
    splits = _splits(model, numeric, statistics)
    starts, sizes = model.array(_STARTS, "<i4").tolist(), model.array(_SIZES, "<i4").tolist()
    same_length(starts, sizes)
    expect(min(sizes, default=0) >= 0 and sum(sizes) == len(splits), "its trees differ from their sizes")
    if len(model.array(_STEPS, "<u4")):
        trees = {"trees": _nested(model, splits, starts, values, outputs)}
    else:
        trees = {"oblivious_trees": _symmetric(splits, sizes, values, outputs)}
    return trees | {
        "model_info": {key: parse_json(text) for key, text in about.items()},
        "ctr_data": _tables(memoryview(raw)[_HEADER + size :]) if statistics else {},
        "features_info": {
            "ctrs": statistics,
            "float_features": [
                {
                    "flat_feature_index": feature.scalar(2, "i", -1),
                    "feature_id": feature.text(4),
                    "nan_value_treatment": entry(_NAN_TREATMENTS, feature.scalar(5, "b", 0)),
                }
                for feature in numeric
            ],
            "categorical_features": [
                {"flat_feature_index": feature.scalar(1, "i", -1), "feature_id": feature.text(2)}
                for feature in model.records(_CATEGORICAL)
            ],
        },
        "scale_and_bias": [
            model.scalar(_SCALE, "d", 1.0),
            model.array(_BIASES, "<f8").tolist() or [model.scalar(_BIAS, "d", 0.0)] * outputs,
        ],
    }


def _splits(model: _Record, numeric: list[_Record], statistics: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Splits are numbered through all borders, then all one-hot values, then the target statistics."""
    tests = [
        {"split_type": "FloatFeature", "float_feature_index": k, "border": border}
        for k, feature in enumerate(numeric)
        for border in feature.array(3, "<f4").tolist()
    ]
    tests += [
        {"split_type": "OneHotFeature", "cat_feature_index": feature.scalar(0, "i", -1), "value": value}
        for feature in model.records(_ONE_HOT)
        for value in feature.array(1, "<i4").tolist()
    ]
    borders = [border for each in statistics for border in each["borders"]]
    tests += [
        {"split_type": "OnlineCtr", "split_index": k, "border": border} for k, border in enumerate(borders)
    ]
    return [entry(tests or [{}], number) for number in model.array(_SPLITS, "<i4").tolist()]


def _statistic(feature: _Record) -> dict[str, Any]:
    own = feature.record(0)
    settings = (("prior_numerator", 0.0), ("prior_denomerator", 1.0), ("shift", 0.0), ("scale", 1.0))
    return (
        _base(own.record(0))
        | {key: own.scalar(field, "f", default) for field, (key, default) in enumerate(settings, 2)}
        | {"target_border_idx": own.scalar(1, "i", 0), "borders": feature.array(1, "<f4").tolist()}
    )


def _base(base: _Record) -> dict[str, Any]:
    """What a statistic counts: its kind, and its columns. Tests on other columns may be among those."""
    combined, kind = base.record(0), entry(_STATISTIC_KINDS, base.scalar(1, "b", 0))
    features, n_tests = (
        combined.array(0, "<i4").tolist(),
        sum(len(combined.array(field, "<u8")) for field in (1, 2)),
    )
    return {
        "ctr_type": kind,
        "elements": [{"cat_feature_index": feature} for feature in features] + [{}] * n_tests,
        "identifier": f"{kind} {features} {n_tests} {base.scalar(2, 'i', 0)}",
    }


def _tables(rest: memoryview) -> dict[str, Any]:
    """After the model come the number of the statistics' tables, and each with its size. Only some are of use."""
    tables, at = {}, 4
    for _ in range(int.from_bytes(rest[:4], "little")):
        end = at + 4 + int.from_bytes(rest[at : at + 4], "little")
        expect(end <= len(rest), "it ends early")
        table, at = _Record(rest[at + 4 : end], 0), end
        if len((base := _base(table.record(0)))["elements"]) == 1:
            tables[base["identifier"]] = _table(table, "Mean" in base["ctr_type"])
    return tables


def _table(table: _Record, of_means: bool) -> dict[str, Any]:
    """Slots of a key and a row number, and the rows: of counts, or of a sum and a count."""
    slots, cells = table.array(1, "u1"), table.array(2, "u1")
    width = 2 if of_means else max(table.scalar(4, "i", 0), 1)
    expect(
        len(slots) % _SLOT.itemsize == 0 == len(cells) % (4 * width), "a target statistic lacks its counts"
    )
    rows = cells.view("<i4").reshape(-1, width).astype(np.float64)
    if of_means:
        rows[:, 0] = cells.view("<f4")[::2]
    held = [(key, at) for key, at in slots.view(_SLOT).tolist() if key != NO_KEY]
    return {
        "hash_map": [cell for key, at in held for cell in (key, *entry(rows, at))],
        "hash_stride": 1 + width,
        "counter_denominator": table.scalar(3, "i", 0),
    }


def _symmetric(splits: list[Any], depths: list[int], values: np.ndarray, outputs: int) -> list[Any]:
    trees, split, value = [], 0, 0
    for depth in depths:
        end = value + (outputs << depth)
        trees.append({"splits": splits[split : split + depth], "leaf_values": values[value:end]})
        split, value = split + depth, end
    return trees


def _nested(
    model: _Record, splits: list[Any], roots: list[int], values: np.ndarray, outputs: int
) -> list[Any]:
    """A node holds the steps forward to its children. A step of 0 ends at the node's own value."""
    steps, places = model.array(_STEPS, "<u4").tolist(), model.array(_VALUE_OF_NODE, "<u4").tolist()
    same_length(steps, places, splits)
    unclaimed: dict[int, Any] = {}

    def claim(node: int) -> Any:
        expect(node in unclaimed, "a node has two parents")
        return unclaimed.pop(node)

    for node in reversed(range(len(steps))):
        leaf = {"value": values[places[node] : places[node] + outputs]}
        left, right = (
            claim(node + step) if step else leaf for step in (steps[node] & 0xFFFF, steps[node] >> 16)
        )
        unclaimed[node] = {"split": splits[node], "left": left, "right": right} if steps[node] else leaf
    return [claim(root) for root in roots]
