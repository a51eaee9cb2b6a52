"""What the first release saved opens whole, and an analysis that it began can be finished."""

import shutil

import pandas as pd
import pytest

import endopy
from endopy.api import resampling
from tests.method.cases import assert_identical
from tests.method.recorded import DATA, assert_same, read

SAVED, CASE = DATA / "format-1", DATA / "endor" / "iris-ranger"


def resample(**options):
    X, y = pd.read_csv(CASE / "data.csv"), pd.read_csv(CASE / "target.csv")["target"]
    return endopy.model2de_resampling(
        CASE / "model.rds", "auto", X, y, **{"ntree": 5, "times": 2, "k": 3} | options
    )


def test_a_result_and_its_runs_have_the_tables_that_they_had():
    de, runs = endopy.load(SAVED / "result.endopy"), endopy.load(SAVED / "runs.endopy")
    for own in de, endopy.stability_selection(runs, 10):
        for name in ("rules", "nodes", "edges"):
            assert_same(getattr(own, name), read(SAVED / f"{name}.csv"))
    assert de.class_pos == "virginica"
    assert de.interactions["strength"].notna().all()
    assert de.associations["supported"].any()
    assert de.settings["over_budget"] == 0


def test_saved_pairs_have_todays_columns():
    saved = endopy.load(SAVED / "result.endopy").interactions
    assert list(saved) == list(endopy.load(SAVED / "thresholds.endopy").interactions)
    assert saved["size"].isna().all()
    assert (saved["third"] == "").all()


def test_conditions_keep_their_words_also_when_saved_again(tmp_path):
    endopy.load(SAVED / "thresholds.endopy").save(tmp_path / "again")
    for path in SAVED / "thresholds.endopy", tmp_path / "again":
        assert (
            endopy.load(path).rules["condition"].tolist()
            == read(SAVED / "thresholds.csv")["condition"].tolist()
        )


def test_a_plan_is_finished_with_the_method_that_began_it():
    de = endopy.stability_selection(
        [SAVED / "piece.endopy", endopy.model2de_cluster(SAVED / "plan.endopy", 1)], 10
    )
    assert_same(de.rules, read(SAVED / "resumed.csv"))
    assert "does not test features" in " ".join(de.notes)


@pytest.mark.parametrize("compat", [False, True])
def test_a_checkpoint_goes_on(compat, tmp_path, monkeypatch):
    folder = shutil.copytree(SAVED / f"checkpoint{'-compat' * compat}", tmp_path / "checkpoint")
    (folder / "resample-00001.endopy").unlink()
    ran, run = [], resampling._run
    monkeypatch.setattr(resampling, "_run", lambda *task: ran.append(1) or run(*task))
    de = endopy.stability_selection(resample(checkpoint=folder, compat=compat), 10)
    assert len(ran) == 1
    assert len(resample(checkpoint=folder, compat=compat, times=3).resamples) == 3
    assert len(ran) == 2
    if compat:
        assert_identical(de, endopy.stability_selection(resample(compat=True), 10))
    else:
        assert_same(de.rules, read(SAVED / "resumed.csv"))
