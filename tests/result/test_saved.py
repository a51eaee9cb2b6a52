"""Saved results: whole, atomic, and refused clearly when they cannot be read."""

import errno
import json
import os
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from xgboost import XGBClassifier

import endopy
from tests.method.cases import assert_identical, forest, table
from tests.method.recorded import DATA

FORMAT_1 = DATA / "format-1"
FUZZ = int(os.environ.get("ENDOPY_FUZZ", "300"))


def results():
    X, y = table(1, 80, gaps=True)
    X.index = [f"sample {i}" for i in X.index]
    y = y.set_axis(X.index)
    yield endopy.model2de(forest(X, y), "rf", X, y.map({0: "sain", 1: "malade é"}), discretize=True), X
    runs = endopy.model2de_resampling(forest(X, y * 1.5), "rf", X, y * 1.5, groups=np.arange(80) // 2)
    yield endopy.stability_selection(runs, 10), X
    labelled = X.assign(b=pd.Categorical(X["b"].map(dict(enumerate("fedcba"))), list("cabfed")))
    model = XGBClassifier(n_estimators=3, enable_categorical=True, n_jobs=1).fit(labelled, y)
    yield endopy.model2de(model, "xgb", labelled, y, light=True), labelled
    thin = sparse.csr_array(X.fillna(0))
    yield endopy.model2de(XGBClassifier(n_estimators=3, n_jobs=1).fit(thin, y), "xgb", thin, y), thin


def test_a_result_comes_back_whole(tmp_path):
    for de, X in results():
        evidence = de.interactions
        de.save(tmp_path / "result")
        back = endopy.load(tmp_path / "result")
        assert_identical(back, de)
        assert (back.settings, back.notes, repr(back)) == (de.settings, de.notes, repr(de))
        assert back.to_endor().keys() == de.to_endor().keys()
        for name, own in de.to_endor().items():
            pd.testing.assert_frame_equal(back.to_endor()[name], own)
        pd.testing.assert_frame_equal(back.interactions, evidence)
        pd.testing.assert_frame_equal(back.matches(X), de.matches())
        np.testing.assert_array_equal(back.predict(X), de.predict(X))


def rewritten(path, target, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


def test_a_newer_format_is_refused(tmp_path):
    path = rewritten(
        FORMAT_1 / "result.endopy",
        tmp_path / "new",
        lambda _, data: data.replace(b'"format": 1', b'"format": 3'),
    )
    with pytest.raises(ValueError, match=r"format 3.*newer endopy"):
        endopy.load(path)


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-99], lambda data: data[:99] + b"\xff\xfe" + data[101:]]
)
def test_a_damaged_file_is_refused(damage, tmp_path):
    (tmp_path / "bad").write_bytes(damage((FORMAT_1 / "result.endopy").read_bytes()))
    with pytest.raises(ValueError, match="bad is damaged"):
        endopy.load(tmp_path / "bad")


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file(fault, tmp_path, monkeypatch):
    def fail(_):
        raise fault

    (tmp_path / "result").write_bytes(b"earlier")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(fault)):
        endopy.load(FORMAT_1 / "result.endopy").save(tmp_path / "result")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]


def mutate(name, data, rng):
    """Damage that the zip's checksums do not catch: one value of the manifest, or a few bytes of an array."""
    if name != "endopy.json":
        changed = np.frombuffer(data, np.uint8).copy()
        changed[rng.integers(0, len(data) or 1, 2 * bool(data))] = rng.integers(256)
        return changed.tobytes()
    node = manifest = json.loads(data)
    while True:
        key = rng.choice(list(node)) if isinstance(node, dict) else rng.integers(len(node))
        if not (isinstance(node[key], dict | list) and node[key]) or rng.random() < 0.1:
            node[key] = [None, -1, 0, 3, 10**12, 0.5, "", "<i8", [], {}, [1, 2], True][rng.integers(12)]
            return json.dumps(manifest)
        node = node[key]


def test_fuzzed_files_load_or_are_refused(tmp_path):
    rng, refused = np.random.default_rng(0), 0
    next(results())[0].save(tmp_path / "today")
    names = {
        path: zipfile.ZipFile(path).namelist()
        for path in [FORMAT_1 / "result.endopy", FORMAT_1 / "runs.endopy", tmp_path / "today"]
    }
    for trial in range(FUZZ):
        path = list(names)[trial % len(names)]
        victim = "endopy.json" if trial % 4 < 2 else rng.choice(names[path])
        rewritten(
            path,
            tmp_path / "fuzzed",
            lambda name, data, victim=victim: mutate(name, data, rng) if name == victim else data,
        )
        try:
            loaded = endopy.load(tmp_path / "fuzzed")
        except ValueError as error:
            assert "fuzzed" in str(error)
            refused += 1
            continue
        # What loads goes through the kernels, which must stay within their arrays.
        with np.errstate(all="ignore"), suppress(ValueError):
            loaded._content.rule_bits() if isinstance(
                loaded, endopy.DecisionEnsemble
            ) else endopy.evaluate_alpha(loaded, [5])
    assert 0 < refused < FUZZ


def test_fuzzed_notation_is_read_or_refused():
    from endopy.rules.notation import read_rules

    rng, refused = np.random.default_rng(0), 0
    valid = 'X[,1]<=-2.5e-03 & (X[,2]>Inf | is.na(X[,2])) & X[,3] %in% c(\'a & b\',"it\\"s",NA)'
    for _ in range(FUZZ):
        text = list(valid)
        for place in rng.integers(0, len(text), rng.integers(1, 4)):
            text[place] = rng.choice(["", text[place] * 9, *"&'\"\\()[],.e9|\n é"])
        try:
            [(literals, _)] = read_rules({"condition": ["".join(text)]}, 3)
            assert all(0 <= literal.column < 3 for literal in literals)
        except ValueError as error:
            assert "row 1" in str(error)
            refused += 1
    assert 0 < refused < FUZZ


def test_a_checkpoint_tells_weights_that_differ_only_within_subjects(tmp_path):
    X, y = table(0, 80)
    given = {
        "data": X,
        "target": y,
        "rules": {"condition": ["X[,1]>0"]},
        "groups": np.arange(80) // 2,
        "times": 2,
    }
    endopy.model2de_resampling(**given, sample_weight=[1, 3] * 40, checkpoint=tmp_path)
    with pytest.raises(ValueError, match="differs in: sample_weight"):
        endopy.model2de_resampling(**given, sample_weight=[3, 1] * 40, checkpoint=tmp_path)
