"""Results to and from R. Only the tests that take `r` need it."""

import os
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier

import endopy
from endopy.rbridge import from_r, to_r, write_rds
from endopy.rbridge.pooled import Pool
from endopy.rformat.read import read_rds
from endopy.rformat.value import RValue
from endopy.rformat.write import as_r, dumps, loads, named
from tests.method.recorded import assert_same
from tests.rbridge.configurations import fit, table

RECORDED = Path(__file__).with_name("data")
NAMES = ["it's", "g__Blautia & co", 'q("é")', "X[,1]"]


@pytest.fixture(scope="module")
def flowers():
    X, y = load_iris(return_X_y=True, as_frame=True)
    X = X.set_axis(NAMES, axis=1)
    return RandomForestClassifier(10, random_state=0).fit(X, y), "rf", X, y


@pytest.fixture(scope="module")
def de(flowers):
    return endopy.model2de(*flowers, class_pos=1, discretize=True, k=3, filter=False)


def test_values_survive_serialization():
    frame = pd.DataFrame(
        {
            "x": [0.1, np.nan, -np.inf],
            "é": ["a", None, "ü"],
            "f": pd.Categorical(["b", None, "a"], ["b", "a"]),
        }
    )
    back = loads(
        dumps({"frame": frame, "matrix": np.arange(6).reshape(2, 3), "rest": [None, True]})
    ).to_python()
    pd.testing.assert_frame_equal(back["frame"], frame, check_exact=True)
    assert back["matrix"].tolist() == [[0, 1, 2], [3, 4, 5]]
    assert back["rest"] == [None, True]


def test_a_scaled_column_is_a_column_and_a_wider_matrix_is_refused():
    frame = as_r(pd.DataFrame({"x": [1.0, 2.0]}))
    frame.value[0] = as_r(np.array([[1.0], [2.0]]))
    assert frame.to_python()["x"].tolist() == [1, 2]
    frame.value[0] = as_r(np.eye(2))
    with pytest.raises(endopy.EndopyError, match="'x' of a data frame is no vector"):
        frame.to_python()


def test_a_result_comes_back_from_a_file(de, flowers, tmp_path):
    write_rds(de, tmp_path / "de.rds")
    back = from_r(tmp_path / "de.rds", target=flowers[3], class_pos=1)
    pd.testing.assert_frame_equal(back.nodes, de.nodes, check_dtype=False)
    assert_same(back.edges, de.edges)
    assert np.array_equal(back.matches(), de.matches())
    assert np.array_equal(back._content.y, de._content.y)


def test_endor_s_result_of_one_run(tmp_path):
    back = from_r(RECORDED / "once.rds")
    theirs = read_rds(RECORDED / "once.rds").to_python()
    assert back.task == "classification"
    assert back.rules["imp"].tolist() == theirs["rules_imp"]["imp"].tolist()
    np.testing.assert_allclose(back.matches().mean(), back.rules["support"])
    assert set(back.nodes["level"]) <= {"Low", "Medium", "High"}
    assert_same(back.edges, theirs["edges"])
    assert back.plot_network().collections and back.plot_features().axes
    for needs_target in (
        lambda: back.predict(theirs["data"]),
        lambda: back.predict_proba(theirs["data"]),
        lambda: back.validate(theirs["data"], ["rest"] * 150),
        lambda: back.report(tmp_path / "report.html"),
    ):
        with pytest.raises(ValueError, match="target="):
            needs_target()


def test_endor_s_selection_needs_no_data():
    back = from_r(RECORDED / "stable.rds")
    X = load_iris(as_frame=True).data
    whole = from_r(
        RECORDED / "stable.rds", X.iloc[:, [0, 2]].set_axis(["Sepal.Length", "Petal.Length"], axis=1)
    )
    assert back.task == "regression"
    assert back.rules["inN"].min() >= 2
    assert back.rule_variables == whole.rule_variables
    assert back.plot_network().collections
    with pytest.raises(ValueError, match="data="):
        back.matches()


def test_twin_terms_are_averaged_in_selection_from_endor_s_resamples():
    ours = Pool.of(read_rds(RECORDED / "resamples.rds").to_python()["resamp"]).select(30, 0.6, compat=True)
    theirs = read_rds(RECORDED / "stable.rds").to_python()
    assert (theirs["edges"]["x"] == theirs["edges"]["y"]).any()
    for name in ("rules_summary", "nodes", "edges"):
        assert_same(ours[name], theirs[name])


@pytest.mark.parametrize("compat", [False, True])
@pytest.mark.parametrize("discretize", [False, True])
def test_selection_from_tables_equals_selection_from_runs(flowers, compat, discretize):
    options = {
        "class_pos": 1,
        "prune": discretize,
        "filter": discretize,
        "discretize": discretize,
        "compat": compat,
    }
    runs = endopy.model2de_resampling(*flowers, times=5, **options)
    taxa = pd.DataFrame({"Feature": NAMES, "f": "F", "g": [*"AABB"], "s": ["a", None, "b", None]})
    expected = endopy.stability_selection(runs, 40, 0.6, True, taxa).to_endor()
    ours = Pool.of(runs.to_endor()["resamp"]).select(40, 0.6, True, taxa, compat)
    for name in ("rules_summary", "nodes", "edges"):
        assert_same(expected[name], ours[name])


@pytest.mark.parametrize("k", [None, 3])
def test_selection_from_tables_keeps_sets_of_levels(k):
    X, y = table(np.random.default_rng(3), factor=True, dummies=False)
    y += 4 * X["site"].isin(["South", "north's"])
    runs = endopy.model2de_resampling(fit("xgb", X, y, False, 0, None), "xgb", X, y, times=6, k=k, fdr=None)
    expected = endopy.stability_selection(runs, 40).to_endor()
    ours = Pool.of(runs.to_endor()["resamp"]).select(40, 0.7)
    assert expected["nodes"]["var"].str.startswith("site").sum() > 1
    for name in ("rules_summary", "nodes", "edges"):
        assert_same(expected[name], ours[name])


def test_what_is_no_result(tmp_path):
    with pytest.raises(ValueError, match="stabilitySelection on it first"):
        from_r(RECORDED / "resamples.rds")
    with pytest.raises(TypeError, match="rds"):
        from_r({"nodes": []})
    (tmp_path / "empty.rds").write_bytes(dumps([]))
    with pytest.raises(ValueError, match="R7"):
        from_r(tmp_path / "empty.rds")


def small_results():
    """endoR's results cut down to two rules, so that each damaged copy is quick to read."""
    once, stable = (read_rds(RECORDED / name).to_python() for name in ("once.rds", "stable.rds"))
    rules = once["rules_imp"][:2].assign(condition=["X[,1]>0.5", "X[,1]<=0.5 & X[,2]>0.5"])
    chosen = stable["rules_summary"].nlargest(2, "inN")
    terms = stable["nodes_agg"][["var", "condition", "support", "err", "pred", "imp", "n"]]
    terms = terms[terms["condition"].isin(chosen["condition"])].drop_duplicates(["var", "condition"])
    parameters = named(read_rds(RECORDED / "stable.rds")["parameters"].by_name())
    return [
        dumps(parts | {"nodes": whole["nodes"][:2], "edges": whole["edges"][:1]})
        for whole, parts in (
            (once, {"data": once["data"].iloc[::40, :2], "rules_imp": rules}),
            (stable, {"parameters": parameters, "rules_summary": chosen, "nodes_agg": terms}),
        )
    ]


def with_other_bytes(content, rng):
    damaged = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        damaged[rng.randrange(len(damaged))] = rng.choice((0, 1, 13, 14, 16, 19, 254, rng.randrange(256)))
    return damaged


def with_another_part(content, rng):
    """A sound file, in which an element or an attribute is absent, or something else."""
    whole, places = loads(content), []
    values = [whole]
    for value in values:
        own = [(value.attributes, name) for name in value.attributes]
        own += [(value.value, at) for at in range(len(value.value))] if value.kind == "list" else []
        places += own
        values += [holder[key] for holder, key in own]
    holder, key = rng.choice(places)
    old = holder[key]
    odd = rng.choice([np.nan, -1, np.inf, 1e300, True, None, "", "X[,0]>1", "factor"])
    other = (None, odd, np.full(len(old.value), odd), RValue(old.kind, old.value[1:]), [old, old])
    holder[key] = as_r(rng.choice((*other, loads(dumps(rng.choice(values))))))
    return dumps(whole)


@pytest.mark.filterwarnings("ignore")
def test_damaged_files_give_a_result_or_a_clear_error(tmp_path):
    rng, path = random.Random(0), tmp_path / "damaged.rds"
    originals, n_inputs, n_read = small_results(), int(os.environ.get("ENDOPY_FUZZ", 100)), 0
    for _ in range(n_inputs):
        damage = with_another_part if rng.random() < 0.15 else with_other_bytes
        path.write_bytes(damage(rng.choice(originals), rng))
        with suppress(endopy.EndopyError):
            assert len(from_r(path).rules) <= 2
            n_read += 1
    assert 0.1 * n_inputs < n_read < 0.9 * n_inputs


@pytest.mark.parametrize("damage", ["unnamed node", "short column", "table of numbers", "short names"])
def test_a_list_of_the_wrong_shape_is_refused(damage, tmp_path):
    value = read_rds(RECORDED / "stable.rds")
    if damage == "unnamed node":
        value["nodes"]["var"].value[0] = None
    elif damage == "short column":
        value["nodes"]["var"].value.pop()
    elif damage == "table of numbers":
        value["rules_summary"].kind, value["rules_summary"].value = "double", np.zeros(3)
    else:
        value["parameters"].attribute("names").value.pop()
    (tmp_path / "damaged.rds").write_bytes(dumps(value))
    with pytest.raises(endopy.EndopyError, match=r"not as endoR gives it|differ in length"):
        from_r(tmp_path / "damaged.rds")


def test_live_list(r, de):
    live = to_r(de)
    assert list(live.rx2("nodes").rx2("var")) == de.nodes["var"].tolist()
    assert r("function(de) is.data.frame(de$edges) && is.character(de$edges$d_assoc)")(live)[0]
    support = r(
        "function(de) sapply(de$rules_imp$condition, function(c) mean(eval(str2lang(c), list(X = de$data))))"
    )
    np.testing.assert_allclose(list(support(live)), de.rules["support"])
    assert_same(from_r(live).edges, de.edges)


def test_r_reads_the_file(r, flowers, tmp_path):
    runs = endopy.model2de_resampling(*flowers, class_pos=1, partitions=[[0, 60, 61, 149]])
    write_rds(runs, tmp_path / "runs.rds")
    assert list(r["readRDS"](str(tmp_path / "runs.rds")).rx2("partitions")[0]) == [1, 61, 62, 150]


def test_live_result_of_endor(r):
    live = r["readRDS"](str(RECORDED / "stable.rds"))
    pd.testing.assert_frame_equal(from_r(live).rules, from_r(RECORDED / "stable.rds").rules)
