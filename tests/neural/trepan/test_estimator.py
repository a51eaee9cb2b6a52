import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import endopy
from endopy.data.containers import as_table
from endopy.neural import Trepan
from endopy.neural.mofn import holds, passes
from endopy.neural.trepan.queries import Sampler
from endopy.neural.trepan.settings import VARIANTS
from tests.neural.trepan.cases import BITS, diagnose, patients, three_of_five

PROBES = 3  # the calls that find the columns that an oracle reads, among 5 to 8


@pytest.fixture(scope="module")
def wine():
    X, y = load_wine(return_X_y=True)
    return X, make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)


@pytest.mark.parametrize("anchor", [0, 0.75])
@pytest.mark.parametrize("seed", range(10))
def test_the_planted_concept_is_one_test(seed, anchor):
    tree = Trepan(three_of_five, anchor=anchor, random_state=seed).fit(BITS)
    tests = [f"3 of {{{', '.join(f'x{i}={value}' for i in range(1, 6))}}}" for value in ("true", "false")]
    assert tree.rules_.condition[0] in tests and tree.n_internal_nodes_ == 1 and tree.fidelity_ == 1


@pytest.mark.parametrize("dtype", [bool, int, float])
def test_the_planted_concept_in_an_array(dtype):
    X = BITS.to_numpy(dtype)
    tree, plain = (Trepan(three_of_five, variant=variant).fit(X) for variant in ("trepan", "lo_mofn"))
    assert (tree.n_internal_nodes_, tree.n_literals_, tree.fidelity(X)) == (1, 5, 1)
    assert (plain.n_internal_nodes_, plain.fidelity(X)) == (19, 1)


def test_the_conjunctive_variant_finds_a_conjunction():
    tree = Trepan(lambda X: X.x1 & X.x2 & ~X.x3, variant="conjunctive_trepan").fit(BITS)
    assert tree.rules_.condition[0] == "3 of {x1=true, x2=true, x3=false}"


@pytest.mark.parametrize("shared", [0, 400])
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_query_satisfies_its_path(variant, shared, monkeypatch):
    anchored, depths = Sampler.anchored, []

    def checked(self, *arguments):
        block = self.accepted(anchored(self, *arguments))
        assert holds(self._path, type(self._table)(self._table.names, block.T, self._table.levels)).all()
        depths.append(len(self._path))
        return block

    monkeypatch.setattr(Sampler, "anchored", checked)
    X = patients()
    X.loc[::7, "age"], X.loc[::9, "pain"] = np.nan, None
    Trepan(diagnose, variant=variant, tree_size_limit=12, min_sample=300, shared_sample=shared).fit(X)
    assert max(depths) >= 3


def test_one_seed_gives_one_tree_in_any_units(wine):
    X, oracle = wine
    units = 2.0 ** np.arange(-30, 35, 5)
    first, again, other = (Trepan(oracle, random_state=seed).fit(X) for seed in (1, 1, 2))
    assert first.export_text() == again.export_text() != other.export_text()
    scaled = Trepan(lambda X: oracle.predict(X / units), random_state=1).fit(X * units)
    assert np.array_equal(scaled.predict_proba(X * units), first.predict_proba(X))


@pytest.mark.parametrize("limit", [0, 1, 3])
def test_the_size_limit_holds_and_the_oracle_is_asked_in_batches(limit):
    calls = []
    tree = Trepan(lambda X: calls.append(len(X)) or diagnose(X), tree_size_limit=limit, shared_sample=0).fit(
        patients()
    )
    assert tree.n_internal_nodes_ <= limit == len(tree.history_) - 1
    assert tree.stop_reason_ == "size limit reached" and len(calls) <= 1 + PROBES + 3 * limit
    assert tree.history_["train fidelity"].iloc[-1] == tree.fidelity_


def test_a_constant_oracle_is_refused():
    with pytest.raises(ValueError, match="one class, 'same', to all 200 training rows"):
        Trepan(lambda X: ["same"] * len(X)).fit(patients())


def test_validation_stop_keeps_the_first_most_faithful_size():
    X, valid = patients(), patients(60, seed=1)
    tree = Trepan(diagnose, variant="lo_mofn", validation_stop=True).fit(X, X_valid=valid)
    curve = tree.history_["valid fidelity"]
    assert tree.fidelity(valid) == curve.max() and tree.n_internal_nodes_ <= curve.idxmax() < len(curve) - 1


def test_patience_counts_only_expansions_that_change_a_class():
    tree = Trepan(diagnose, variant="lo_mofn", patience_threshold=1, patience_counter=3).fit(patients())
    assert tree.stop_reason_ == "patience reached" and tree.history_.changed.sum() == 3


def test_purity_rests_on_532_rows():
    tree = Trepan(lambda X: X.x1, min_sample=0, shared_sample=0).fit(BITS)
    assert list(tree.rules_.examples + tree.rules_.queries) == [532, 532]


def test_an_undecided_row_follows_every_branch():
    tree = Trepan(three_of_five).fit(BITS)
    rows = pd.DataFrame([[1, 1, 1, None, None], [0, 0, 0, None, 1], [1, 1, 0, 0, None]]).reindex(
        columns=range(8)
    )
    true = next(node.probability for node in tree.tree_.leaves() if node.label == 1)
    assert tree.predict_proba(rows)[:, 1] == pytest.approx([1, 0, true]) and 0.4 < true < 0.6


def test_queries_look_like_the_table():
    X = patients().assign(
        count=pd.array([1, None, 3, 2**60 + 1] * 50), fixed=2.5, empty=np.nan, codes=[3.0, 6, 7, 7] * 50
    )
    X.columns = [*X.columns[:-2], 7, "codes"]
    seen = []
    Trepan(lambda rows: seen.append(rows) or diagnose(rows), discrete=["codes"], tree_size_limit=4).fit(X)
    assert all(rows.dtypes.equals(X.dtypes) for rows in seen)
    queries = pd.concat(seen[1 + 4 :])
    for name in ("visits", "pain", "site", "smoker", "count", "fixed", "codes"):
        assert set(queries[name]) == set(X[name].dropna())
    assert queries.age.between(X.age.min(), X.age.max()).all() and not queries.age.isin(X.age).all()


@pytest.mark.parametrize("declared", [[], ["q"]])
def test_a_category_without_values_stays_missing(declared):
    X = BITS.assign(blank=pd.Categorical([None] * 256, declared))
    assert Trepan(lambda rows: rows.x1 & rows.blank.isna()).fit(X).rules_.probability.tolist() == [1, 1]


def test_other_containers_reach_the_oracle_as_they_came():
    pl, pa = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    X = patients().drop(columns="site")
    expected = Trepan(diagnose, tree_size_limit=2).fit(X).predict_proba(X)
    for data in (pl.from_pandas(X), pa.Table.from_pandas(X), X.to_numpy()):

        def oracle(rows, data=data):
            assert type(rows) is type(data)
            return diagnose(
                rows.to_pandas() if hasattr(rows, "schema") else pd.DataFrame(rows, columns=X.columns)
            )

        assert np.array_equal(Trepan(oracle, tree_size_limit=2).fit(data).predict_proba(data), expected)
    bits = sparse.csr_matrix(BITS.to_numpy(float))
    assert Trepan(lambda rows: three_of_five(rows.toarray())).fit(bits).fidelity(bits) == 1


def test_a_pipeline_with_an_encoder_survives_cloning_and_pickling():
    X = patients()
    coder = make_column_transformer((OneHotEncoder(), ["pain", "site", "visits"]), remainder=StandardScaler())
    oracle = make_pipeline(coder, LogisticRegression()).fit(X, diagnose(X))
    tree = pickle.loads(
        pickle.dumps(clone(Trepan(oracle, tree_size_limit=4, n_rule_trees=2)).fit(X, diagnose(X)))
    )
    new = patients(seed=5)
    assert tree.fidelity(new.iloc[:, ::-1].assign(extra=1)) == tree.score(new, oracle.predict(new)) > 0.85
    assert tree.history_["train accuracy"].iloc[-1] == tree.score(X, diagnose(X))
    assert tree.predict_proba(new.assign(pain="new")).sum(axis=1) == pytest.approx(1)


def test_a_pickle_holds_no_row_and_gives_the_same_rules():
    X = patients()
    tree = Trepan(diagnose, shared_sample=500, n_rule_trees=3).fit(X)
    saved, table = pickle.dumps(tree), as_table(X)
    assert not any(age.tobytes() in saved for age in X["age"].to_numpy())
    assert list(pickle.loads(saved).conjunctions(table)) == list(tree.conjunctions(table))
    with pytest.raises(ValueError, match="n_rule_trees to at most 3"):
        pickle.loads(saved).set_params(n_rule_trees=4).conjunctions(table)


def test_a_class_that_only_queries_show():
    X = np.r_[0:0.4:50j, 0.6:1:50j][:, None]
    tree = Trepan(lambda X: np.array(["low", "gap", "high"])[np.digitize(X[:, 0], [0.42, 0.58])]).fit(X)
    assert list(tree.classes_) == ["gap", "high", "low"] and tree.fidelity_ == 1


def test_an_oracle_that_changes_its_argument_harms_nothing():
    def oracle(rows):
        rows -= 10
        return rows[:, 0] > -9.5

    X = np.linspace(0, 1, 40)[:, None]
    assert Trepan(oracle).fit(X).rules_.condition[0] == "x0 <= 0.500000" and X.min() == 0


@pytest.mark.parametrize(
    ("oracle", "message"),
    [
        (lambda X: 1 / 0, "failed on 256 training rows with ZeroDivisionError"),
        (lambda X: np.arange(256) > 9, r"shape \(256,\) for 1,000 queries"),
        (lambda X: np.ones((len(X), 2)), r"shape \(256, 2\).*argmax"),
        (lambda X: None, r"shape \(\)"),
        (lambda X: np.full(len(X), np.nan), "missing value"),
        (lambda X: np.full(len(X), 0.3), "fractions"),
        (LogisticRegression(), "not fitted"),
        (LinearRegression(), "imitates classifiers"),
        ("model.pkl", "must be a fitted classifier"),
    ],
)
def test_a_bad_oracle(oracle, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Trepan(oracle).fit(BITS)


@pytest.mark.parametrize(
    "setting",
    [
        {"variant": "c45"},
        {"min_sample": -1},
        {"min_sample": 10**9},
        {"beam_width": 0},
        {"tree_size_limit": 2.5},
        {"stop_epsilon": 0.5},
        {"stop_epsilon": 1e-320},
        {"anchor": np.nan},
        {"max_rules": 0},
        {"discrete": ["x9"]},
    ],
)
def test_a_bad_setting_is_named_before_the_oracle_is_asked(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        Trepan(lambda X: pytest.fail("asked"), **setting).fit(BITS)


def test_bad_data():
    with pytest.raises(ValueError, match="spans over 100,000,000 cells"):
        Trepan(diagnose).fit(sparse.eye(20_000))
    with pytest.raises(ValueError, match="'age' holds an infinite"):
        Trepan(diagnose).fit(patients().assign(age=np.inf))
    with pytest.raises(ValueError, match="3 values, but data has 256 rows"):
        Trepan(three_of_five).fit(BITS, [0, 1, 0])
    with pytest.raises(ValueError, match="are not the oracle's"):
        Trepan(three_of_five).fit(BITS, ["a", "b"] * 128)


@pytest.mark.parametrize("max_rules", [10_000, 12])
def test_plain_rules_count_each_row_once(max_rules):
    X = patients()
    tree, table = Trepan(diagnose, tree_size_limit=3, n_rule_trees=1).fit(X), as_table(X)
    if max_rules < 10_000:
        max_rules = len(list(tree.conjunctions(table))) - 1
    rules = list(tree.set_params(max_rules=max_rules).conjunctions(table))
    covered = [np.all([passes(literal, table) for literal in literals], axis=0) for literals, _ in rules]
    assert len(rules) <= max_rules and np.any(covered, axis=0).all()
    assert all(len(set(tree.predict(X[rows]))) == 1 for rows in covered)
    assert sum(rows.sum() * n for rows, (_, n) in zip(covered, rules, strict=True)) == pytest.approx(len(X))
    with pytest.raises(ValueError, match="more than 2 plain rules"):
        list(tree.set_params(max_rules=2).conjunctions(table))


def test_the_tree_goes_through_the_decision_steps(tmp_path):
    y = three_of_five(BITS)
    de = endopy.model2de(
        Trepan(three_of_five).fit(BITS),
        data=BITS.iloc[:, ::-1],
        target=y,
        class_pos=True,
        fdr=None,
        prune=False,
    )
    assert set(de.features.feature) == {"x1", "x2", "x3", "x4", "x5"}
    assert len(de.rules) == 20 and (de.rules.len == 3).all() and (de.rules.err == 0).all()
    de.report(tmp_path / "report.html")
    assert "x5" in (tmp_path / "report.html").read_text(encoding="utf-8")
