"""Predictions, validation and the plot of a pair."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import endopy
from tests.evidence.studies import flip, normal


def cohort(seed, classes=True, rows=600):
    rng, X = normal(seed, rows, "abcd")
    gate = (X.a > 0) & (X.b > 0)
    return X, np.where(flip(rng, gate, 0.05), "ill", "well") if classes else 3.0 * gate + rng.standard_normal(
        rows
    )


def explain(X, y, classes=True, **options):
    forest = (RandomForestClassifier if classes else RandomForestRegressor)(10, max_depth=3, random_state=0)
    return endopy.model2de(forest.fit(X, y), "rf", X, y, **options)


def given(conditions, X, y):
    rules = pd.DataFrame({"condition": conditions, "n": 1})
    return endopy.model2de(None, data=X, target=y, rules=rules, prune=False, filter=False)


def test_predictions_hold_on_new_rows():
    X, y = cohort(1)
    de = explain(*cohort(0), class_pos="ill")
    assert (de.predict(X) == y).mean() > 0.9
    np.testing.assert_array_equal(de.predict(X[list("dcba")]) == "ill", de.predict_proba(X) > 0.5)
    X, y = cohort(1, False)
    de = explain(*cohort(0, False), False)
    assert np.mean((de.predict(X) - y) ** 2) < 1.3
    with pytest.raises(ValueError, match="no probabilities"):
        de.predict_proba(X)


def test_rows_that_pass_no_rule():
    X, y = cohort(0, False)
    outside = X.a <= 1
    predicted = given(["X[,1]>1"], X, y).predict(X)
    np.testing.assert_allclose(predicted[outside], (y[outside].sum() + y.mean()) / (outside.sum() + 1))
    np.testing.assert_allclose(predicted[~outside], y[~outside].mean(), rtol=0.1)
    np.testing.assert_allclose(given(["X[,1]>100"], X, y).predict(X), y.mean())


def test_labels_keep_their_type():
    X, _ = cohort(0)
    assert explain(X, 7 * (X.a > 0)).predict(X).dtype.kind == "i"
    assert explain(X, X.a > 0).predict(X).dtype == bool
    assert set(explain(X, np.digitize(X.a, [-0.5, 0.5]), class_pos=2).predict(X)) == {2, "not 2"}


@pytest.mark.parametrize("classes", [False, True])
def test_validation_agrees_with_scipy(classes):
    de, (X, y) = explain(*cohort(0, classes), classes, discretize=True), cohort(1, classes, 200)
    X = X + 0.2
    values = 1.0 * (y == de.class_pos) if classes else y.to_numpy()
    frame = de.validate(X, y)
    assert frame.condition.tolist() == de.rules.condition.tolist()
    assert frame.replicates.any()
    for row, inside in zip(frame.itertuples(), de.matches(X).to_numpy().T, strict=True):
        one, other, side = values[inside], values[~inside], "greater" if row.effect > 0 else "less"
        support = stats.binomtest(len(one), 200).proportion_ci(method="wilson")
        assert (row.support_low, row.support_high) == pytest.approx(support)
        assert row.effect_new == pytest.approx(one.mean() - other.mean())
        if classes:
            table = [[part.sum(), len(part) - part.sum()] for part in (one, other)]
            assert row.p_value == pytest.approx(stats.fisher_exact(table, side).pvalue)
            assert -1 <= row.effect_low < row.effect_new < row.effect_high <= 1
        else:
            assert row.p_value == pytest.approx(
                stats.ttest_ind(one, other, equal_var=False, alternative=side).pvalue
            )
            interval = stats.ttest_ind(one, other, equal_var=False).confidence_interval()
            assert (row.effect_low, row.effect_high) == pytest.approx(interval)


@pytest.mark.filterwarnings("error")
def test_verdicts():
    rng, X = normal(0, 2000, "abcd")
    de = given(["X[,1]>0", "X[,2]>0", "X[,3]>0", "X[,4]>0"], X, X.sum(axis=1))
    frame = de.validate(X.assign(d=-1.0), X.a - X.b + rng.standard_normal(2000))
    verdicts = dict(zip(frame.condition.str[0], frame.verdict, strict=True))
    assert verdicts == {"a": "replicates", "b": "reversed", "c": "weaker", "d": "too few rows"}
    assert set(de.validate(X[:20], 100 * rng.standard_normal(20)).verdict) == {"inconclusive"}
    assert given(["X[,1]>100"], X, X.a).validate(X, X.a).empty


def test_validation_counts_subjects_once():
    de, (X, y) = explain(*cohort(0), discretize=True), cohort(1, rows=80)
    who = np.repeat(np.arange(80), 10)
    once, naive, fair = (
        de.validate(X, y),
        de.validate(X.iloc[who], y[who]),
        de.validate(X.iloc[who], y[who], groups=who),
    )
    widths = [(frame.effect_high - frame.effect_low).median() for frame in (once, naive, fair)]
    assert widths[1] < widths[0] / 2 < widths[2] < 2 * widths[0]
    np.testing.assert_allclose(fair.support_low, once.support_low)


def test_validation_refuses_bad_targets():
    X, y = cohort(0)
    de = explain(X, y)
    for target, message in [(["ill"] * 600, "does not vary"), (y[:5], "5 values"), (["sick"] * 600, "sick")]:
        with pytest.raises(ValueError, match=message):
            de.validate(X, target)


@pytest.mark.parametrize("groups", [None, np.arange(600) // 2])
def test_a_rule_does_not_replicate_through_its_other_tests(groups):
    rules = {"condition": ["X[,1]>0 & X[,2]>0", "X[,1]>0 & X[,2]>0 & X[,3]>0", "X[,1]>0"]}
    de, (X, y) = endopy.get_network(rules, *cohort(0, False)), cohort(1, False)
    checked = de.validate(X, y, groups=groups).set_index("condition")
    assert checked[["replicates", "verdict", "unconfirmed"]].T.to_dict("list") == {
        "a > 0 & b > 0": [True, "replicates", ""],
        "a > 0": [True, "replicates", ""],
        "a > 0 & b > 0 & c > 0": [False, "in part", "c > 0"],
    }
    tests = de.validate(X, y, groups=groups, by="test").set_index(["condition", "test"])
    assert tests.loc["a > 0 & b > 0 & c > 0", "adds"].tolist() == [True, True, False]
    within = X.a > 0
    expected = y[within & (X.b > 0)].mean() - y[within & (X.b <= 0)].mean()
    assert tests.loc[("a > 0 & b > 0", "b > 0"), "effect_new"] == pytest.approx(expected)


@pytest.mark.parametrize("groups", [None, np.arange(600) // 2])
def test_rounding_is_no_effect(groups):
    X, y = cohort(0, False)
    de = endopy.get_network({"condition": ["X[,1]>0 & X[,2]>0"]}, X, y)
    for ceiling in np.linspace(0.1, 9.7, 8):
        checked = de.validate(X, np.where(X.a > 0, ceiling, X.c / 7), groups=groups, by="test")
        assert (checked["effect_new"][1], checked["p_value"][1]) == (0, 0.5)


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("kind", ["number", "class", "count"])
def test_small_rules_do_not_replicate_by_lacking_the_tail_of_a_skewed_target(kind, repeats):
    rng, who = np.random.default_rng(0), np.repeat(np.arange(300), repeats)
    X = pd.DataFrame(rng.random((300, 150)) < 0.04).astype(float).add_prefix("x")
    rules, low = {"condition": [f"X[,{j + 1}]>0.5" for j in range(150)]}, X.sum(axis=1) < 6
    years = {"exposure": rng.uniform(1, 2, 300)} if kind == "count" else {}
    options = {"prune": False, "filter": False, "fdr": None, **years}
    de = endopy.model2de(data=X, target=low if kind == "class" else 2 * low, rules=rules, **options)
    draw = {
        "number": lambda: rng.lognormal(0, 1.5, 300),
        "class": lambda: rng.random(300) < 0.08,
        "count": lambda: rng.negative_binomial(0.3, 0.3 / (0.3 + 2 * years["exposure"])),
    }[kind]
    given = {"groups": who, **{name: own[who] for name, own in years.items()}}
    p_values = [de.validate(X.iloc[who], draw()[who], **given)["p_value"] for _ in range(4)]
    assert np.mean(np.array(p_values) < 0.05) < 0.05
