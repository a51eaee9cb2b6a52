"""With compat=True, the tables that R endoR recorded."""

import numpy as np
import pandas as pd
import pytest

import endopy
from tests.method.recorded import DATA, assert_same, keyed, load_case, read, read_partitions, with_rows


@pytest.mark.parametrize("folder", sorted((DATA / "endor").iterdir()), ids=lambda folder: folder.name)
def test_every_stage(folder):
    _, arguments, options = load_case(folder)
    de = endopy.model2de(*arguments, **options, compat=True)
    tables = de.to_endor() | {"features": de.features}
    expected = {path.stem: read(path) for path in (folder / "expected").iterdir()}
    assert tables["data"].columns.tolist() == expected.pop("columns")["column"].tolist()
    assert_same(with_rows(tables["exec"], tables["data"]), with_rows(expected.pop("exec"), tables["data"]))
    assert {name for name in tables if name.startswith("rules")} == {
        name for name in expected if name.startswith("rules")
    }
    for name, table in expected.items():
        assert_same(tables[name], table)


def test_titanic_stability(shared):
    folder = shared / "endor" / "titanic-stable"
    case, arguments, options = load_case(folder)
    partitions = read_partitions(folder / "partitions.csv")
    runs = endopy.model2de_resampling(*arguments, **options, partitions=partitions, compat=True)
    de = endopy.stability_selection(runs, **case["stability"])
    tables = de.to_endor()
    assert de.settings["q"] == pytest.approx(case["q"])
    assert (
        runs.resamples["pdecisions"].tolist()
        == read(folder / "expected/pdecisions.csv")["pdecisions"].tolist()
    )
    assert_same(tables["exec"], with_rows(read(folder / "expected/exec.csv"), tables["data"]))
    for name in ("rules_summary", "nodes", "edges"):
        assert_same(tables[name], read(folder / f"expected/{name}.csv"))
    pd.testing.assert_frame_equal(
        endopy.evaluate_alpha(runs, case["alphas"]), read(folder / "expected/alphas.csv")
    )


def test_published_cirrhosis_network(shared):
    folder = shared / "cirrhosis" / "published"
    runs = endopy.model2de_resampling(
        data=read(folder / "data.csv"),
        target=read(folder.parent / "target.csv")["target"],
        rules=read(folder / "exec.csv.gz"),
        partitions=read_partitions(folder / "partitions.csv"),
        class_pos="Cirrhosis",
        min_imp=1,
        compat=True,
    )
    de = endopy.stability_selection(runs, alpha_error=5)
    assert de.settings["q"] == pytest.approx(111.8087, abs=1e-4)
    assert (len(de.rules), len(de.nodes), len(de.edges)) == (25, 23, 13)
    for name in ("nodes", "edges"):
        ours, theirs = keyed(getattr(de, name)), keyed(read(folder / f"{name}.csv"))
        assert ours.index.tolist() == theirs.index.tolist()
        np.testing.assert_allclose(ours[theirs.columns], theirs, 0.04)


def test_cirrhosis_from_the_model(shared):
    folder = shared / "cirrhosis"
    X, y = read(folder / "data.csv"), read(folder / "target.csv")["target"]
    first = read_partitions(folder / "published/partitions.csv")[0]
    options = {"class_pos": "Cirrhosis", "min_imp": 1, "compat": True}
    runs = endopy.model2de_resampling(folder / "model.rds", "rf", X, y, k=3, partitions=[first], **options)
    tables = runs.to_endor()
    assert tables["data"].columns.tolist() == read(folder / "expected/columns.csv")["column"].tolist()
    assert_same(tables["exec"], with_rows(read(folder / "expected/exec.csv.gz"), tables["data"]))
    assert tables["resamp"][0]["pdecisions"] == 6614
    assert_same(tables["resamp"][0]["rules"], read(folder / "expected/first_resample_rules.csv"))
    once = endopy.model2de(
        data=tables["data"].iloc[first], target=y.iloc[first], rules=tables["exec"], **options
    )
    for name in ("nodes", "edges"):
        assert_same(once.to_endor()[name], read(folder / f"expected/first_resample_{name}.csv"))


@pytest.mark.parametrize("kind", ["coarse", "fine"])
def test_taxa(kind):
    features = read(DATA / "taxa/features.csv")
    ours = endopy.aggregate_taxa(
        features.drop(columns="weight"), weights=features[["Feature", "weight"]], type=kind
    )
    assert sorted(ours.to_numpy().tolist()) == sorted(read(DATA / f"taxa/{kind}.csv").to_numpy().tolist())
