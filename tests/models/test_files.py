"""Damaged, foreign and oversized files end in a clear error. ENDOPY_FUZZ sets the number of mutations."""

import gzip
import json
import lzma
import os
import pickle
import re
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from endopy import EndopyError
from endopy.models import read_model
from endopy.rformat import read as rds
from tests.models.cases import DATA, r_case, table

MUTATIONS = int(os.environ.get("ENDOPY_FUZZ", "50"))
R_CASES = ["randomforest-class", "ranger-partition", "gbm-factor-na", "caret-rf-formula", "xgboost-factor"]
WRAPPED = ["ranger-shares", "caret-imputed", "workflow-dummies", "workflow-factors", "mlr3-graph"]
CATBOOST = ["Depthwise.json", "SymmetricTree.json", "Depthwise.cbm", "SymmetricTree.cbm"]
SAMPLES = [*R_CASES, *WRAPPED, "xgboost.json", "xgboost.ubj", "lightgbm.txt", *CATBOOST]
RDS_HEADER = b"X\n" + struct.pack(">3i", 2, 0, 0)


def sample(name, folder):
    """The bytes of a small model file, unpacked, and rows for it."""
    if name in R_CASES:
        path, rows, _ = r_case(name)
        return gzip.decompress(path.read_bytes()), rows[:30]
    if name in WRAPPED:
        path = Path(__file__).parent / "data/wrapped" / name
        return lzma.decompress(path.with_suffix(".rds").read_bytes()), pd.read_csv(path.with_suffix(".csv"))[
            :30
        ]
    X, y = table(labels=True)
    path = folder / name
    if name.startswith("xgboost"):
        model = pytest.importorskip("xgboost").XGBRegressor(
            n_estimators=2, max_depth=3, enable_categorical=True
        )
        model.fit(X, y).save_model(path)
    elif name.startswith("lightgbm"):
        model = pytest.importorskip("lightgbm").LGBMRegressor(
            n_estimators=2, min_data_per_group=5, verbose=-1
        )
        model.fit(X, y).booster_.save_model(path)
    else:
        catboost = pytest.importorskip("catboost")
        pool = catboost.Pool(X, y, cat_features=["size", "colour"])
        options = {"one_hot_max_size": 3, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
        model = catboost.CatBoostRegressor(iterations=2, depth=3, grow_policy=path.stem, **options).fit(pool)
        if path.suffix == ".cbm":
            model.get_metadata()["params"] = '{"loss_function": {"type": "RMSE"}}'
            for key in set(model.get_metadata()) - {"params"}:
                del model.get_metadata()[key]
            model.save_model(str(path))
            return path.read_bytes(), X[:30]
        model.save_model(str(path), format="json", pool=pool)
        return json.dumps(json.loads(path.read_bytes()) | {"model_info": {}}).encode(), X[:30]
    return path.read_bytes(), X[:30]


def mutated(data, numbers, rng):
    data = bytearray(data)
    for _ in range(rng.integers(1, 3)):
        at, kind = rng.integers(len(data)), rng.integers(5)
        if kind == 0:
            del data[at : at + rng.integers(1, 9)]
        elif kind == 1:
            data[at] = rng.integers(256)
        elif kind == 2 or data[:2] in (b"X\n", b"{L", b"CB"):
            data[at] ^= 1 << rng.integers(8)
        else:
            choices = [
                b"-1",
                b"0",
                b"1",
                b"7",
                b"99999999999",
                b"1e400",
                b"NaN",
                b"null",
                b"[]",
                b'"a"',
                b"0.5",
            ]
            data[slice(*numbers[rng.integers(len(numbers))])] = choices[rng.integers(len(choices))]
    return data


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_mutated_file_gives_leaves_or_a_clear_error(name, tmp_path, monkeypatch):
    data, rows = sample(name, tmp_path)
    monkeypatch.setattr("endopy.models.catboost._hashes", lambda texts: {})
    numbers = [found.span() for found in re.finditer(rb"-?\d[\d.]*", data)]
    rng, path, routed = np.random.default_rng(0), tmp_path / "mutated", 0
    for _ in range(MUTATIONS):
        path.write_bytes(mutated(data, numbers, rng))
        try:
            forest = read_model(path)
            assert forest.apply(rows).shape == (len(rows), forest.n_trees)
            routed += 1
            assert len(forest.predict(rows)) == len(rows)
        except EndopyError as error:
            assert re.search("Cannot read|olumn|no route|classes|caret trims", str(error))
    assert 0 < routed < MUTATIONS


@pytest.mark.parametrize("name", SAMPLES)
def test_a_truncated_file_is_refused(name, tmp_path):
    data, _ = sample(name, tmp_path)
    for length in [*np.linspace(20, len(data) - 3, 25, dtype=int)]:
        (tmp_path / "cut").write_bytes(data[:length])
        with pytest.raises(ValueError, match="truncated"):
            read_model(tmp_path / "cut")


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_pickle_is_never_loaded(tmp_path):
    (tmp_path / "model.json").write_bytes(pickle.dumps(Touch(tmp_path / "ran")))
    with pytest.raises(ValueError, match="pickle"):
        read_model(tmp_path / "model.json")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a model file"),
        (b"a,b\n1,2\n", "not a model file"),
        (b"tree,height\noak,12\n", "not a model file"),
        (b'{"a": 1}', "not a model file"),
        (b"binf\0\0\0?", "old binary format"),
        (gzip.compress(b"a,b\n1,2\n"), "not a binary .rds file"),
        (gzip.compress(b"RDX3\nX\n"), "workspace"),
        ((DATA / "r-models/rrf-class.rds").read_bytes()[:-99], "truncated"),
        (b'{"learner":' + b"[" * 100_000, "damaged"),
        (b"{L" + struct.pack(">q", 1) + b"a" + b"[" * 100_000, "damaged"),
        (RDS_HEADER + struct.pack(">2i", 19, 1) * 1000, "250 levels of nesting"),
        (RDS_HEADER + struct.pack(">2i", 14, 2**31 - 1), "truncated"),
    ],
    ids=range(12),
)
def test_foreign_files(content, message, tmp_path):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_model(tmp_path / "model")


@pytest.mark.parametrize(("limit", "message"), [("MAX_BYTES", "unpacked"), ("MAX_OBJECTS", "objects")])
def test_limits_of_an_rds_file(limit, message, monkeypatch):
    monkeypatch.setattr(rds, limit, 50)
    with pytest.raises(ValueError, match=f"past the limit.*{message}"):
        read_model(DATA / "r-models/rrf-class.rds")


def test_a_path_without_a_file(tmp_path):
    with pytest.raises(ValueError, match="no model file"):
        read_model(tmp_path / "absent.rds")


@pytest.mark.parametrize("name", ["xgboost.json", "lightgbm.txt"])
def test_text_saved_again_on_windows(name, tmp_path):
    data, rows = sample(name, tmp_path)
    (tmp_path / "windows").write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b" \r\n") + b"\r\n")
    np.testing.assert_array_equal(
        read_model(tmp_path / "windows").apply(rows), read_model(tmp_path / name).apply(rows)
    )


@pytest.mark.parametrize("bug", [AttributeError, KeyError, TypeError, ValueError])
@pytest.mark.parametrize(
    ("name", "reader"), [("randomforest-class", "randomforest"), ("xgboost-factor", "xgboost")]
)
def test_a_bug_in_a_reader_is_not_blamed_on_the_file(bug, name, reader, monkeypatch):
    def broken(*args, **kwargs):
        raise bug

    monkeypatch.setattr(f"endopy.models.{reader}.link", broken)
    with pytest.raises(bug) as raised:
        read_model(r_case(name)[0])
    assert raised.type is bug
