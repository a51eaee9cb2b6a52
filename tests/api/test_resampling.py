"""Resamples, the ways to run them, and selection."""

import os
import subprocess
import sys
import time

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import endopy
from endopy.api import resampling
from tests.method.cases import assert_identical, forest, table
from tests.method.recorded import DATA, assert_same, read

X, Y = table(4, 200)
MODEL = forest(X, Y, trees=20)
OPTIONS = {"times": 12, "p": 0.75, "k": 3}


def resample(model=MODEL, data=X, target=Y, **options):
    return endopy.model2de_resampling(model, "rf", data, target, **OPTIONS | options)


def select(runs):
    return endopy.stability_selection(runs, alpha_error=10)


@pytest.fixture(scope="module")
def stable():
    de = select(resample(n_jobs=1))
    assert len(de.edges)
    return de


@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_workers_change_nothing(stable, backend):
    with joblib.parallel_config(backend, n_jobs=2):
        assert_identical(select(resample()), stable)


def test_dask_gets_the_rules_once(stable, monkeypatch):
    distributed = pytest.importorskip("distributed")
    sent = []
    monkeypatch.setattr(
        resampling.Job, "__getstate__", lambda job: sent.append(1) or vars(job), raising=False
    )
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client, joblib.parallel_config(backend="dask"):
        runs = resample()
        tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(tasks.values()) > 2
    assert 1 <= len(sent) <= 2
    assert_identical(select(runs), stable)


def test_cluster_pieces(stable, tmp_path):
    plan = endopy.pre_cluster(MODEL, "rf", X, Y, discretize=True, **OPTIONS)
    plan.save(tmp_path / "plan")
    for number, rows in enumerate(plan.partitions):
        endopy.model2de_cluster(tmp_path / "plan", rows if number % 2 else number).save(
            tmp_path / f"piece{number}"
        )
    assert_identical(select(tmp_path.glob("piece*")), stable)
    some = [endopy.load(tmp_path / f"piece{number}") for number in (0, 1, 1)]
    assert "10 of 12 resamples were not among the pieces" in " ".join(select(some).notes)
    with pytest.raises(ValueError, match=r"differ in: max_decay \(0.05, now 0.1\)"):
        select([*some, endopy.model2de_cluster(plan, 2, max_decay=0.1)])
    with pytest.raises(ValueError, match="from 0 to 11"):
        endopy.model2de_cluster(plan, 12)


def test_a_killed_run_goes_on(stable, tmp_path, monkeypatch):
    code = f"""
import time
from endopy.result.checkpoint import Checkpoint
from tests.api.test_resampling import resample
write = Checkpoint.write
Checkpoint.write = lambda self, number, outcome: write(self, number, outcome) if number < 6 else time.sleep(600)
resample(checkpoint={str(tmp_path)!r})
"""
    with subprocess.Popen([sys.executable, "-c", code], cwd=DATA.parents[1]) as process:
        while len(list(tmp_path.glob("*.endopy"))) < 6:
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    ran, run = [], resampling._run
    monkeypatch.setattr(resampling, "_run", lambda *task: ran.append(1) or run(*task))
    assert_identical(select(resample(checkpoint=tmp_path)), stable)
    assert len(ran) == 6


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"data": X + 1e-9}, "data"),
        ({"target": Y[::-1].to_numpy()}, "target"),
        ({"model": forest(X, Y, seed=1)}, "model"),
        ({"k": 2}, r"k \(3, now 2\)"),
        ({"seed": 1}, "seed"),
        ({"class_pos": 0}, "class_pos"),
        ({"sample_weight": [2, 1]}, "weighted"),
        ({"groups": X.index // 2}, "partitions"),
    ],
)
def test_a_checkpoint_of_something_else_is_refused(change, named, tmp_path):
    resample(checkpoint=tmp_path, times=2)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(ValueError, match=f"differs in: {named}"):
        resample(checkpoint=tmp_path, times=2, **change)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_checkpoint_goes_on_with_more_resamples_and_its_own_seed(tmp_path, monkeypatch):
    seed = resample(checkpoint=tmp_path, times=5, seed=None).settings["seed"]
    expected = select(resample(seed=seed))
    (tmp_path / f".{'a' * 32}.part").touch()
    ran, run = [], resampling._run
    monkeypatch.setattr(resampling, "_run", lambda *task: ran.append(1) or run(*task))
    assert_identical(select(resample(checkpoint=tmp_path, seed=None)), expected)
    assert len(resample(checkpoint=tmp_path, seed=None, times=3).resamples) == 3
    assert len(ran) == 7
    assert len(list(tmp_path.iterdir())) == 12


def test_a_run_that_starts_on_a_checkpoint_does_not_stop_one_that_is_writing_there(tmp_path, monkeypatch):
    sync, others = os.fsync, []

    def another_run_starts(descriptor):
        monkeypatch.setattr(os, "fsync", sync)
        others.append(resample(checkpoint=tmp_path, times=2))

    monkeypatch.setattr(os, "fsync", another_run_starts)
    assert_identical(select(resample(checkpoint=tmp_path)), select(resample()))
    assert (len(others), len(list(tmp_path.iterdir()))) == (1, 12)


def test_a_piece_prunes_as_it_is_told():
    plan = endopy.pre_cluster(MODEL, "rf", X, Y, **OPTIONS)
    pieces = [endopy.model2de_cluster(plan, number, max_decay=0.3) for number in range(12)]
    assert_identical(select(pieces), select(resample(max_decay=0.3)))


@pytest.mark.parametrize(
    ("compat", "expected"),
    [(False, (100, 0.75, False, 5)), (True, (10, 0.5, True, 1))],
    ids=["paper", "endoR"],
)
def test_defaults(compat, expected):
    settings = endopy.stability_selection(
        endopy.model2de_resampling(MODEL, "rf", X, Y, compat=compat)
    ).settings
    assert tuple(settings[name] for name in ("times", "p", "discretize", "alpha_error")) == expected


def test_a_checkpoint_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(ValueError, match="must be a folder"):
        resample(checkpoint=tmp_path / "taken")


def test_draws():
    first, other = resample(), resample(seed=1)
    assert {len(rows) for rows in first.partitions} == {150}
    assert len({tuple(rows) for rows in first.partitions + other.partitions}) == 24
    assert_identical(select(resample(partitions=other.partitions)), select(other))
    fresh = resample(seed=None)
    assert_identical(select(resample(seed=fresh.settings["seed"])), select(fresh))
    weighted = np.concatenate(resample(sample_weight=[3, 1]).partitions)
    assert Y.to_numpy()[weighted].mean() == pytest.approx(0.75, abs=0.04)
    assert np.concatenate(resample(sample_weight=X.index < 50).partitions).max() == 49


def test_a_subject_is_drawn_with_all_its_rows():
    copies = resample(groups=[f"subject {row // 4}" for row in range(200)])._content.copies.reshape(12, 50, 4)
    assert (copies == copies[:, :, :1]).all()
    assert (copies[:, :, 0].sum(axis=1) == 37).all()


def test_a_resample_of_one_class_is_counted():
    runs = resample(partitions=[np.flatnonzero(Y == 1), *[range(200)] * 3])
    de = select(runs)
    assert runs.resamples["one_class"].tolist() == [True, False, False, False]
    assert "1 of 4 resamples held only one class" in " ".join(de.notes)
    assert (de.rules["inN"] == 3).all()
    assert de.rules["imp_sd"].max() == pytest.approx(0) == de.nodes["influence_sd"].max()
    assert select(resample(partitions=[np.flatnonzero(Y == 1)])).rules.empty


def test_nothing_stable_points_to_evaluate_alpha():
    de = endopy.stability_selection(resample(p=0.1), alpha_error=1e-3, pi_thr=1)
    assert de.rules.empty
    assert "evaluate_alpha" in de.notes[0]


def test_nothing_stable_still_counts_the_rows_that_lack_a_covariate():
    age = np.r_[np.full(20, np.nan), np.random.default_rng(0).normal(size=180)]
    runs = resample(p=0.1, adjust=pd.DataFrame({"age": age}, X.index))
    notes = endopy.stability_selection(runs, alpha_error=1e-3, pi_thr=1).notes
    assert "The tests leave out 20 of the 200 rows, for lack of a covariate." in notes
    assert [note.split(" at ")[0] for note in notes if note.startswith("No rule")] == ["No rule is stable"]


def test_evaluate_alpha_counts_what_selection_gives():
    runs = resample()
    for alpha, rules, rows in endopy.evaluate_alpha(runs, [1, 5, 40]).itertuples(index=False):
        de = endopy.stability_selection(runs, alpha)
        assert (len(de.rules), de.matches().any(axis=1).sum()) == (rules, rows)


def test_spread_of_a_node():
    rule = {"condition": ["X[,4]>0.5"]}
    runs = endopy.model2de_resampling(data=X, target=Y > 0, rules=rule, times=5, fdr=None, prune=False)
    lifts = [Y.iloc[rows][X["a"].iloc[rows] > 0.5].mean() - Y.iloc[rows].mean() for rows in runs.partitions]
    node = endopy.stability_selection(runs).nodes.iloc[0]
    assert [node["influence"], node["influence_sd"]] == pytest.approx([np.mean(lifts), np.std(lifts, ddof=1)])


@pytest.mark.parametrize("kind", [True, "fine", "both"])
@pytest.mark.parametrize("resampled", [False, True])
def test_taxa_in_the_network(kind, resampled):
    taxa = pd.DataFrame(
        {"Feature": list("ecbd"), "f": list("FFGG"), "g": list("ppqq"), "s": [None, "1", "2", None]}
    )
    if resampled:
        runs = resample()
        whole, joined = (endopy.stability_selection(runs, 100, 0.6, own, taxa) for own in (False, kind))
    else:
        whole, joined = (
            endopy.model2de(MODEL, "rf", X, Y, discretize=True, aggregate_taxa=own, taxa=taxa)
            for own in (False, kind)
        )
    new = dict(joined.new_features[["Feature", "newFeature"]].to_numpy().tolist())
    assert len(set(new.values())) < 4
    assert_same(joined.features, whole.features.replace(new).groupby("feature", as_index=False).sum())
    assert (joined.edges["x"] != joined.edges["y"]).all()
    assert {var for own in joined.rule_variables for var in own} == set(joined.nodes["var"])


def test_both_kinds_of_aggregation():
    taxa = read(DATA / "taxa/features.csv")
    both = endopy.aggregate_taxa(taxa, type="both").set_index("Feature")
    assert both.loc["s_a1_2"].tolist() == ["f_A", "Downgraded"]
    assert both.loc["f_B"].tolist() == ["s_b1_1", "Upgraded"]
    weights = {"s1": 1, "s2": 9, "g": 5}
    small = pd.DataFrame({"Feature": list(weights), "f": "F", "g": "G", "s": ["1", "2", None]})
    changed = endopy.aggregate_taxa(small, weights=weights, type="both")
    assert changed["newFeature"].tolist() == ["s2"] * 3
    assert changed["changed"].tolist() == ["Down&Upgraded", "Recipient", "Upgraded"]


@pytest.mark.parametrize("regression", [False, True])
def test_the_smallest_pieces_on_many_threads_change_nothing(regression, monkeypatch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(700, 6)).round(2)).add_prefix("x")
    y = X.x0 + X.x1 * (X.x2 > 0) + abs(X.x3) + rng.normal(size=700) / 2
    X["x4"], X["x5"] = X.x4.where(X.x4 < 1), pd.qcut(X.x0 + X.x5, 5, labels=list("abcde"))
    y = y if regression else y > 1
    model = (HistGradientBoostingRegressor if regression else HistGradientBoostingClassifier)(
        max_iter=10
    ).fit(X, y)

    def tables(n_jobs):
        de = endopy.stability_selection(
            endopy.model2de_resampling(model, "auto", X, y, times=6, n_jobs=n_jobs)
        )
        return [de.rules, de.edges, de.associations, de.interactions]

    whole = tables(1)
    for name, value in {
        "_utils.threads.LEAST_LENGTH": 0,
        "_utils.threads._CELLS_A_PIECE": 1,
        "rules.rows._ROWS_A_PIECE": 100,
        "method.steps.prune._WORDS_A_TASK": 1,
        "method.steps.duplicates._WORDS_A_TASK": 1,
        "evidence.source._ROWS_A_PIECE": 100,
        "evidence.columns._CHUNK": 300,
        "evidence.associations.single._CHUNK_CELLS": 3000,
        "evidence.associations.products._COLUMNS_A_PIECE": 8,
        "evidence.interactions.cells._WORDS_A_PIECE": 1,
    }.items():
        monkeypatch.setattr(f"endopy.{name}", value)
    for expected, one, many in zip(whole, tables(1), tables(3), strict=True):
        pd.testing.assert_frame_equal(one, expected)
        pd.testing.assert_frame_equal(one, many, check_exact=True)
