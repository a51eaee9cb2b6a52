"""What a result says, in the user's own names."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier

import endopy
from tests.method.cases import assert_identical, forest, table
from tests.method.recorded import assert_same


def read_literally(condition, X):
    """The rows that a condition on plainly named columns selects, by pandas."""
    condition = condition.replace("= yes", "= 1").replace("= no", "= 0")
    condition = re.sub(r"\(([-.\d]+ <=? )(\w+)([^()]*) or missing\)", r"(\1\2\3 or \2 != \2)", condition)
    condition = re.sub(r"(\w+) is not missing", r"\1 == \1", condition)
    condition = re.sub(r"(\w+) is missing", r"\1 != \1", condition)
    condition = re.sub(r"\((\w+)([^()]*) or missing\)", r"(\1\2 or \1 != \1)", condition)
    return X.eval(condition.replace(" & ", " and ").replace(" = ", " == "))


@pytest.mark.parametrize("kind", ["forest", "xgboost", "sparse"])
def test_conditions_read_literally(kind):
    X, y = table(1, 300, gaps=kind != "sparse")
    X = X.set_axis([f"x{j}" for j in range(5)], axis=1)
    data = sparse.csr_array(X) if kind == "sparse" else X
    model = (
        forest(X, y, trees=2) if kind == "forest" else XGBClassifier(n_estimators=4, n_jobs=1).fit(data, y)
    )
    de = endopy.model2de(model, "auto", data, y, prune=False, filter=False, fdr=None)
    assert de.rules.eval("support * n").sum() == pytest.approx(2 if kind == "forest" else 4)
    for condition, rows in de.matches().items():
        np.testing.assert_array_equal(read_literally(condition, X), rows, condition)


def test_thresholds_are_short_and_true():
    X = pd.DataFrame({"Age": [30, 35, 40, 45] * 10, "share": [1.1e-5, 1.3e-5] * 20})
    options = {"prune": False, "filter": False}
    boosted = XGBClassifier(n_estimators=1, n_jobs=1).fit(X, X["Age"] > 37)
    assert set(endopy.model2de(boosted, "xgb", X, X["Age"] > 37, **options).rules["condition"]) == {
        "Age < 40",
        "Age >= 40",
    }
    tree = DecisionTreeClassifier().fit(X, [0, 1] * 20)
    assert set(endopy.model2de(tree, "auto", X, [0, 1] * 20, **options).rules["condition"]) == {
        "share <= 1.2e-05",
        "share > 1.2e-05",
    }


@pytest.mark.parametrize("discretize", [False, True])
def test_names_come_out_unchanged(discretize):
    X, y = table(0, 300)
    names = ["g__[Ruminococcus]", "a & b", 'say "it\'s" <b>', "x <= 1", "$\\frac$, km"]
    de = endopy.model2de(
        forest(X.to_numpy(), y), "rf", X.set_axis(names, axis=1), y, discretize=discretize, filter=False
    )
    assert set(de.features["feature"]) == set(names)
    assert all(de.rules["condition"].str.contains(name, regex=False).any() for name in names)
    assert "<b>" not in de._repr_html_().partition("</b>")[2]
    assert de.graph.vs["name"] == de.nodes["var"].tolist()
    assert [sorted(de.graph.vs[edge.tuple]["name"]) for edge in de.graph.es] == de.edges[
        ["x", "y"]
    ].to_numpy().tolist()


def test_levels_come_out_unchanged():
    labels = ["a & b", "<none>", "it's [x]", "Missing"]
    X = pd.DataFrame({"site": [*labels, None] * 20, "dose": np.arange(100.0)})
    rules = {
        "condition": ["X[,1] %in% c('a & b','it\\'s [x]') & X[,2]>9.5", "X[,1] %in% c('<none>','Missing',NA)"]
    }
    de = endopy.get_network(rules, X, X.index % 5 < 2)
    assert set(de.nodes["level"].dropna()) == {"a & b", "it's [x]"}
    assert dict(zip(de.rules["condition"], de.rules["support"], strict=True)) == {
        "dose >= 10 & site in {a & b, it's [x]}": 0.36,
        "site not in {a & b, it's [x]}": 0.6,
    }
    assert de.levels["level"].tolist() == [*sorted(labels), "(Missing)"]


@pytest.mark.parametrize(("depth", "advice"), [(0, "No rule was found"), (1, "no edge")])
@pytest.mark.parametrize("discretize", [False, True])
def test_empty_results(depth, advice, discretize, tmp_path):
    X, y = table(0)
    model = DecisionTreeClassifier(max_depth=1, min_samples_split=2 if depth else 1000).fit(X, y)
    runs = endopy.model2de_resampling(model, "auto", X, y, discretize=discretize)
    for de in (
        endopy.model2de(model, "auto", X, y, discretize=discretize),
        endopy.stability_selection(runs, 20),
    ):
        assert de.edges.empty
        assert de.rules.empty == de.nodes.empty == (not depth)
        assert de.edges.columns[:5].tolist() == ["x", "y", "importance", "influence", "association_sign"]
        assert de.rules.columns[:8].tolist() == [
            "condition",
            "len",
            "support",
            "err",
            "pred",
            "gain",
            "imp",
            "n",
        ]
        assert advice in repr(de)
        assert de.graph.ecount() == len(de.to_endor()["edges_agg"]) == 0
        assert de.plot_features().axes
        assert de.plot_network().figure
        de.save(tmp_path / "empty.endopy")
        assert_identical(endopy.load(tmp_path / "empty.endopy"), de)


@pytest.mark.parametrize("options", [{}, {"discretize": True, "k": 3}])
def test_the_endor_tables_can_be_fed_back(options):
    X, y = table(1, gaps=True)
    de = endopy.model2de(forest(X, y), "rf", X, y, **options)
    tables = de.to_endor()
    again = endopy.model2de(data=tables["data"], target=y, rules=tables["exec"], class_pos=1)
    assert_same(again.edges, de.edges)
    assert_same(again.features, de.features)


def test_rows_that_lack_a_covariate_are_counted_in_the_notes():
    X, y = table(0, 300)
    age = pd.Series(np.arange(300) % 50, name="age")
    whole, gaps = (endopy.model2de(forest(X, y), "rf", X, y, adjust=own) for own in (age, age.mask(age < 5)))
    assert "leave out 30 of the 300 rows" in repr(gaps) and "leave out" not in repr(whole)


def test_light_keeps_the_final_tables():
    X, y = table(0)
    assert set(endopy.model2de(forest(X, y), "rf", X, y, light=True).to_endor()) == {
        "data",
        "rules_filtered",
        "nodes",
        "edges",
    }


def test_which_class_and_task():
    X, y = table(0)
    y = (X["e"] > 1).astype(int)
    model, words = forest(X, y), y.map({0: "well", 1: "ill"})
    assert endopy.model2de(model, "rf", X, y).class_pos == 1
    assert endopy.model2de(model, "rf", X, words).class_pos == "well"
    assert endopy.model2de(model, "rf", X, y > 0, compat=True).class_pos is False
    assert endopy.model2de(model, "rf", X, y, compat=True).task == "regression"
    assert endopy.model2de(DecisionTreeRegressor().fit(X, y), "auto", X, y).task == "regression"


def test_several_classes():
    X, y = load_iris(return_X_y=True, as_frame=True)
    y = y.map(dict(enumerate("cab")))
    model = forest(X, y.astype(object))
    results = endopy.model2de_classes(model, "rf", X, y, discretize=True, k=3)
    assert list(results) == ["a", "b", "c"]
    for label, de in results.items():
        assert_identical(de, endopy.model2de(model, "rf", X, y, class_pos=label, discretize=True, k=3))
    assert results["c"].nodes.set_index("var").filter(regex="petal.*Low", axis=0)["influence"].min() > 0.3
    assert len(results.plot_features().axes) >= 3


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("form", ["start", "mapping"])
def test_dummy_groups(drop_first, form):
    site = pd.Series(list("abcd") * 25)
    X, y = pd.get_dummies(site, prefix="site", drop_first=drop_first).assign(sit=np.arange(100)), site == "d"
    model = XGBClassifier(n_estimators=1, n_jobs=1).fit(X, y)
    dummy_var = "site" if form == "start" else {"site": X.columns[:-1]}
    de = endopy.model2de(model, "xgb", X, y, dummy_var=dummy_var, filter=False)
    assert de.rules[["condition", "support", "n"]].to_numpy().tolist() == [
        ["site != d", 0.75, 1],
        ["site = d", 0.25, 1],
    ]
    assert de.nodes["var"].tolist() == ["site_d"]
    assert de.levels["level"].tolist() == (["b", "c", "d", "(reference)"] if drop_first else list("abcd"))
    assert de.features["feature"].tolist() == ["site"]
    np.testing.assert_array_equal(de.matches(X[:4]).sum(axis=1), 1)


def test_zeros_count_in_the_lowest_median():
    X = pd.DataFrame({"taxon": [0, 0, 0, 0, 3, 4, 5, 6, 7, 8.0]})
    y = X["taxon"] > 0
    arguments = DecisionTreeClassifier().fit(X, y), "auto", X, y
    ours, theirs = (
        endopy.model2de(*arguments, discretize=True, filter=False, fdr=None, compat=c).rules
        for c in (False, True)
    )
    assert dict(zip(ours["condition"], ours["n"], strict=True)) == {"taxon = Low": 1, "taxon = High": 1}
    assert theirs["n"].tolist() == [0.5, 0.5]


def test_new_rows_always_find_a_level():
    X = pd.DataFrame({"x": [0, 1, 2, 3, 3, 3, 3, 3, 3.0]})
    y = X["x"] > 2
    de = endopy.model2de(DecisionTreeClassifier().fit(X, y), "auto", X, y, k=3, fdr=None, filter=False)
    assert de.levels["level"].tolist() == ["Low", "Medium"]
    assert de.matches(pd.DataFrame({"x": [-99, 2.5, 99]})).sum(axis=1).tolist() == [1, 1, 1]


def test_import_is_light():
    code = "import sys, endopy.cli; print({'numpy', 'pandas', 'numba', 'xgboost', 'rpy2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_public_name_loads():
    assert all(getattr(endopy, name) is not None for name in endopy.__all__)
