"""Counts, survival and weights, from a fitted model to every table."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import PoissonRegressor

import endopy
from endopy.study import Study, run

xgboost = pytest.importorskip("xgboost")
ROWS = 700
RULE = {"condition": ["X[,1]>0"]}


def boosted(objective, X, y, trees=20):
    return xgboost.XGBRegressor(objective=objective, n_estimators=trees, max_depth=3, n_jobs=1).fit(X, y)


def study(seed=0, pair=0.0, rows=ROWS):
    """`a` raises the rate and `b` lowers it. `c` only sets the exposure and the follow-up."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcde"))
    rate = np.exp(0.9 * (X.a > 0) - 0.5 * X.b + pair * (X.a > 0) * (X.b < 0))
    span = rng.lognormal(0.7 * X.c, 0.3)
    times = rng.exponential(1 / rate)
    follow_up = pd.DataFrame({"days": np.ceil(30 * np.minimum(times, span)), "relapse": times < span})
    return (
        X,
        pd.Series(rng.poisson(2 * span * rate * rng.gamma(3, 1 / 3, rows)), name="visits"),
        span,
        follow_up,
    )


def signed(y):
    return np.where(y.relapse, y.days, -y.days)


def arguments(kind, seed=0, **design):
    X, counts, span, follow_up = study(seed, **design)
    if kind == "survival":
        return boosted("survival:cox", X, signed(follow_up)), {"data": X, "target": follow_up}
    return boosted("count:poisson", X, counts / span), {"data": X, "target": counts, "exposure": span}


def pairs(de):
    return [{x, y} for x, y in de.interactions.query("supported")[["x", "y"]].to_numpy()]


def influence(de):
    return np.sign(de.nodes.set_index("var")["influence"][["a", "b"]]).tolist()


@pytest.mark.parametrize("kind", ["counts", "survival"])
def test_effects_that_multiply_are_no_pair_and_a_planted_one_is_found(kind):
    model, given = arguments(kind, seed=2)
    de = endopy.model2de(model, **given)
    assert set(de.features["feature"]) == {"a", "b"}
    assert (influence(de), pairs(de)) == ([1, -1], [])
    assert set(de.associations["scale"]) == {"log hazard" if kind == "survival" else "log rate"}
    model, given = arguments(kind, pair=1.6)
    assert pairs(endopy.model2de(model, **given)) == [{"a", "b"}]


def test_rules_have_the_ratios_of_statsmodels():
    sm = pytest.importorskip("statsmodels.api")
    X, counts, span, follow_up = study()
    de = endopy.model2de(boosted("survival:cox", X, signed(follow_up)), data=X, target=follow_up)
    for rule, (_, rows) in zip(de.rules.head(3).itertuples(), de.matches().items(), strict=False):
        fit = sm.PHReg(follow_up.days, rows.astype(float), follow_up.relapse, ties="efron").fit()
        ours = [rule.hazard_ratio, rule.hazard_ratio_low, rule.hazard_ratio_high]
        assert ours == pytest.approx(np.exp([fit.params[0], *fit.conf_int()[0]]), rel=1e-4)
        assert rule.events == follow_up.relapse[rows].sum()
        assert (rule.pred > 1) == (rule.hazard_ratio > 1)
    de = endopy.model2de(rules=RULE, data=X, target=counts, exposure=span)
    rule, rows = de.rules.iloc[0], X.a > 0
    fit = sm.GLM(counts, sm.add_constant(1.0 * rows), sm.families.Poisson(), exposure=span).fit(
        cov_type="HC0"
    )
    ours = rule[["rate_ratio", "rate_ratio_low", "rate_ratio_high"]].tolist()
    assert ours == pytest.approx(np.exp([fit.params["a"], *fit.conf_int().loc["a"]]), rel=0.005)
    assert [rule["pred"], rule["support"]] == pytest.approx(
        [counts[rows].sum() / span[rows].sum(), rows.mean()]
    )
    assert de.predict(X[rows][:1]) == pytest.approx(rule["pred"], rel=0.05)


def test_each_form_of_a_survival_target_gives_one_result():
    X, _, _, y = study()
    model = boosted("survival:cox", X, signed(y))
    forms = [
        signed(y),
        y[["relapse", "days"]].sample(frac=1, random_state=0),
        y.to_records(index=False),
        y.to_numpy(float),
        np.column_stack([y.days, np.where(y.relapse, y.days, np.inf)]),
    ]
    expected = endopy.model2de(model, data=X, target=y).rules
    for form in forms:
        pd.testing.assert_frame_equal(endopy.model2de(model, data=X, target=form).rules, expected)


def accelerated(X, y):
    rows = xgboost.DMatrix(X, label_lower_bound=y.days, label_upper_bound=np.where(y.relapse, y.days, np.inf))
    return xgboost.train({"objective": "survival:aft", "max_depth": 3, "nthread": 1}, rows, 20)


def of_scikit_survival(module, name, **options):
    def fit(X, y):
        kind = getattr(pytest.importorskip(f"sksurv.{module}"), name)
        return kind(**options).fit(X, y[["relapse", "days"]].to_records(index=False))

    return fit


@pytest.mark.parametrize(
    "fit",
    [
        accelerated,
        of_scikit_survival("ensemble", "RandomSurvivalForest", n_estimators=10, max_depth=3, random_state=0),
        of_scikit_survival("ensemble", "GradientBoostingSurvivalAnalysis", n_estimators=15),
        of_scikit_survival("linear_model", "CoxPHSurvivalAnalysis"),
    ],
)
def test_a_positive_influence_or_amount_is_a_higher_hazard(fit):
    X, _, _, y = study(rows=400)
    model = fit(X, y)
    de, short = endopy.model2de(model, data=X, target=y), endopy.distill(model, X, y, max_rules=4)
    assert (de.task, de.family, influence(de)) == ("survival", "cox", [1, -1])
    assert min(short.score(X, y), short.fidelity["rules_concordance"]) > 0.6


@pytest.mark.parametrize(
    ("model", "family"),
    [
        (HistGradientBoostingRegressor(loss="gamma", max_iter=10), "gamma"),
        (RandomForestRegressor(5, criterion="poisson", max_depth=4, random_state=0), "poisson"),
        (xgboost.XGBRegressor(objective="reg:tweedie", n_estimators=10, n_jobs=1), "tweedie"),
        (PoissonRegressor(), "poisson"),
    ],
)
def test_the_objective_sets_the_scale(model, family):
    X, counts, _, _ = study(rows=300)
    y = counts + 0.5
    assert endopy.model2de(model.fit(X, y), data=X, target=y).family == family
    short = endopy.distill(model, X, y, max_rules=3)
    assert short.predict(X) == pytest.approx(
        np.exp(short.baseline + short.matches(X).to_numpy() @ short.rules["amount"].to_numpy())
    )
    assert short.predict(X).mean() == pytest.approx(model.predict(X).mean(), rel=0.1)


@pytest.mark.parametrize("kind", ["counts", "survival"])
def test_stable_rules_are_saved_validated_and_reported(kind, tmp_path):
    (model, given), (_, new) = arguments(kind), arguments(kind, seed=1)
    groups, ratio = np.arange(ROWS) // 2, "hazard_ratio" if kind == "survival" else "rate_ratio"
    de = endopy.stability_selection(endopy.model2de_resampling(model, **given, times=8, groups=groups))
    de.save(tmp_path / "result.endopy")
    loaded = endopy.load(tmp_path / "result.endopy")
    pd.testing.assert_frame_equal(loaded.rules, de.rules)
    assert influence(de) == [1, -1]
    verdicts = loaded.validate(new.pop("data"), new.pop("target"), **new)
    assert verdicts[ratio].tolist() == pytest.approx(de.rules[ratio].tolist())
    assert verdicts["replicates"][0]
    assert set(verdicts["verdict"]) <= {"replicates", "in part"}
    de.report(tmp_path / "report.html")
    assert f"{ratio.replace('_', ' ').capitalize()} (95% CI)" in (tmp_path / "report.html").read_text("utf-8")


def test_resamples_weigh_rates_by_their_exposure():
    X, counts, span, _ = study()
    runs = endopy.model2de_resampling(
        rules=RULE, data=X, target=counts, exposure=span, partitions=[range(ROWS)]
    )
    rate = counts[X.a > 0].sum() / span[X.a > 0].sum()
    assert runs.to_endor()["resamp"][0]["rules"]["pred"][0] == pytest.approx(rate)


def test_kaplan_meier_curves_show_each_side_of_a_rule():
    X, counts, _, y = study()
    de = endopy.model2de(rules=RULE, data=X, target=y)
    ax = de.plot_survival(de.rules["condition"][0]).axes[0]
    inside, outside = (line.get_ydata() for line in ax.lines)
    first = (y.days == 1) & y.relapse
    assert [inside[1], outside[1]] == pytest.approx([1 - first[X.a > 0].mean(), 1 - first[X.a <= 0].mean()])
    assert f"{(X.a > 0).sum()}" in [text.get_text() for text in ax.texts]
    with pytest.raises(ValueError, match="neither a position"):
        de.plot_survival(5)
    with pytest.raises(ValueError, match="need a result on survival"):
        endopy.model2de(rules=RULE, data=X, target=counts).plot_survival()


@pytest.mark.parametrize("kind", ["counts", "survival"])
def test_the_scale_of_weights_changes_nothing_and_a_weight_of_zero_drops_a_row(kind):
    model, given = arguments(kind)
    weights = np.random.default_rng(0).lognormal(size=ROWS) * (np.arange(ROWS) >= 100)
    one, other = (endopy.model2de(model, **given, sample_weight=scale * weights) for scale in (1, 1e6))
    for table in "rules", "associations", "interactions":
        pd.testing.assert_frame_equal(getattr(one, table), getattr(other, table))
    assert one.predict(given["data"]) == pytest.approx(other.predict(given["data"]))
    whole = endopy.model2de(rules=RULE, **given, sample_weight=weights)
    rest = endopy.model2de(rules=RULE, **{k: v[100:] for k, v in given.items()}, sample_weight=weights[100:])
    pd.testing.assert_frame_equal(whole.rules, rest.rules)


def test_weights_mean_the_same_in_rules_predictions_and_validation():
    X, *_ = study()
    y = pd.Series(np.random.default_rng(1).random(ROWS) < np.where(X.a > 0, 0.4, 0.05))
    weights, rows = np.where(y, 4.0, 1.0), X.a > 0
    inside, outside = (np.average(y[side], weights=weights[side]) for side in (rows, ~rows))
    de = endopy.model2de(rules=RULE, data=X, target=y, sample_weight=weights)
    assert de.rules["pred"][0] == pytest.approx(inside)
    assert de.predict_proba(X) == pytest.approx(np.where(rows, inside, outside), abs=0.01)
    checked = de.validate(X, y, sample_weight=[8, 2]).iloc[0]
    assert checked[["effect", "effect_new"]].tolist() == pytest.approx([inside - outside] * 2)
    assert checked[["support", "support_new"]].tolist() == pytest.approx([de.rules["support"][0]] * 2)
    assert de.validate(X, y)["pred_new"][0] == pytest.approx(y[rows].mean())
    runs = endopy.model2de_resampling(rules=RULE, data=X, target=y, sample_weight=[4, 1], times=20)
    stable = endopy.stability_selection(runs)
    assert [stable.rules["pred"][0], *stable.predict_proba(X[rows][:1])] == pytest.approx(
        [inside] * 2, abs=0.02
    )


def test_what_cannot_be_explained_is_refused():
    X, counts, span, y = study(rows=60)
    cox, poisson = boosted("survival:cox", X, signed(y), 2), boosted("count:poisson", X, counts, 2)
    ranker = xgboost.XGBRanker(n_estimators=2, n_jobs=1).fit(X, counts > 2, qid=np.zeros(60))
    classifier = RandomForestClassifier(2).fit(X, counts > 2)
    for model, given, message in [
        (cox, {"target": y.assign(relapse=False)}, "no event"),
        (cox, {"target": -y.days}, "no event"),
        (cox, {"target": y, "sample_weight": ~y.relapse}, "no event"),
        (cox, {"target": y.relapse}, "no times"),
        (cox, {"target": y.assign(days=y.days - 5)}, "negative"),
        (cox, {"target": y.assign(relapse=y.relapse + 1)}, "cannot be told from the time"),
        (cox, {"target": y.rename(columns={"relapse": "censored"})}, "without the event"),
        (cox, {"target": y, "compat": True}, "compat"),
        (cox, {"target": y, "exposure": span}, "exposure is for counts"),
        (classifier, {"target": counts > 2, "exposure": span}, "exposure is for counts"),
        (poisson, {"target": counts - 1}, "negative"),
        (poisson, {"target": 0 * counts}, "single value"),
        (poisson, {"target": counts, "exposure": np.log(span)}, "above 0"),
        (poisson, {"target": counts, "sample_weight": X.a}, "0 or more"),
        (ranker, {"target": counts}, "rank:ndcg"),
    ]:
        with pytest.raises(endopy.EndopyError, match=message):
            endopy.model2de(model, data=X, **given)
    with pytest.raises(endopy.EndopyError, match="rank:ndcg"):
        endopy.distill(ranker, X)
    with pytest.raises(endopy.EndopyError, match="give the exposure"):
        endopy.model2de(poisson, data=X, target=counts, exposure=span).validate(X, counts)


def test_the_command_explains_survival_and_counts(tmp_path):
    X, counts, span, y = study(rows=300)
    status = np.where(y.relapse, "dead", "alive")
    X.assign(status=status, days=y.days.mask(X.index == 7)).to_csv(tmp_path / "times.csv", index=False)
    X.assign(visits=counts, years=span).to_csv(tmp_path / "counts.csv", index=False)
    quick = {"trees": 20, "times": 5, "n_jobs": 1}
    found = run(Study(table=tmp_path / "times.csv", target="status", time="days", **quick), tmp_path / "out")
    assert (found.score.metric, len(found.data), influence(found.de)) == ("Concordance", 299, [1, -1])
    assert found.score.low > 0.55
    assert "days" not in found.data
    assert "hazard ratio" in (tmp_path / "out" / "summary.txt").read_text("utf-8")
    assert (tmp_path / "out" / "survival.svg").exists()
    found = endopy.study.analyse(
        Study(table=tmp_path / "counts.csv", target="visits", exposure="years", **quick)
    )
    assert set(found.de.features["feature"]) == {"a", "b"}
    for options, message in [
        ({"target": "visits", "exposure": "a"}, "above 0"),
        ({"target": "a", "exposure": "years"}, "counts or amounts"),
        ({"target": "visits", "time": "years"}, "--class-pos"),
        ({"target": "visits", "time": "years", "where": "visits=0"}, "no event"),
    ]:
        with pytest.raises(endopy.EndopyError, match=message):
            endopy.study.analyse(Study(table=tmp_path / "counts.csv", **options))


def test_nodes_size_and_grade_raise_the_hazard_in_rotterdam(shared):
    table = pd.read_csv(shared / "tables" / "rotterdam.csv.gz")
    table["size"] = table["size"].map({"<=20": 1, "20-50": 2, ">50": 3})
    X, y = table.drop(columns=["dtime", "death"]), np.where(table.death, table.dtime, -table.dtime)
    de = endopy.model2de(boosted("survival:cox", X, y, 50), data=X, target=y)
    names = ["nodes", "size", "grade"]
    assert (de.associations.set_index("feature")["direction"][names] == "up").all()
    assert (de.nodes.set_index("var")["influence"][names] > 0).all()


def test_a_taxon_keeps_its_name_in_feature_importance():
    X, counts, _, _ = study()
    X = X.rename(columns={"a": "g__Blautia", "b": "g__Dorea"})
    de = endopy.model2de(boosted("count:poisson", X, counts), data=X, target=counts)
    summed = endopy.feature_importance(de.to_endor()["nodes_agg"])
    assert summed["feature"].tolist() == de.features["feature"].tolist()


def test_times_that_follow_the_features_exactly_show_no_pair():
    """Cox's model then has no maximum, and a fit that stops short of it gains from any term."""
    X, *_ = study(rows=300)
    y = pd.DataFrame({"days": np.exp(X.b - X.a), "relapse": True})
    assert pairs(endopy.model2de(boosted("survival:cox", X, signed(y)), data=X, target=y)) == []


def test_a_catboost_regressor_is_distilled():
    X, _, _, y = study(rows=200)
    model = pytest.importorskip("catboost").CatBoostRegressor(10, loss_function="Cox", thread_count=1)
    model.set_params(verbose=0, allow_writing_files=False)
    assert endopy.distill(model.fit(X, signed(y)), X, y, max_rules=2).score(X, y) > 0.6
