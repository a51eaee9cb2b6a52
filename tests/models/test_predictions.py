"""A forest predicts what its library does."""

import pickle

import numpy as np
import pytest
from sklearn import ensemble as ens
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from endopy.models import read_model
from tests.models.cases import classes, table

X, Y = table()
NEW, _ = table(seed=1)
TARGETS = {
    "number": Y,
    "two numbers": np.c_[Y, X.a],
    "positive": np.exp(Y / 3),
    "share": 1 / (1 + np.exp(-Y)),
    "two": classes(Y),
    "three": classes(Y, 3),
    "words": np.array(["low", "mid", "high"])[classes(Y, 3)],
    "truth": Y > 1,
    "signed times": np.exp(Y / 3) * np.where(X["count"] > 2, -1, 1),
}
CATBOOST = {"iterations": 4, "depth": 3, "verbose": 0, "allow_writing_files": False, "thread_count": 1}


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=2e-7, atol=1e-6)


def assert_predicts(model, family, source=None, adds_up=True):
    forest = pickle.loads(pickle.dumps(read_model(model if source is None else source)))
    assert forest.family == family and forest.cannot_predict is None
    if family == "binomial":
        np.testing.assert_array_equal(forest.predict(NEW), np.ravel(model.predict(NEW)))
        if hasattr(model, "predict_proba"):
            close(forest.predict_proba(NEW), model.predict_proba(NEW))
    else:
        close(forest.predict(NEW), model.predict(NEW))
    if adds_up:
        intercept, trees = forest.leaf_values()
        margin = intercept + sum(
            tree[leaves] for tree, leaves in zip(trees, forest.apply(NEW).T, strict=True)
        )
        np.testing.assert_allclose(np.squeeze(margin), forest.predict_margin(NEW), atol=1e-5)
    return forest


def small(kind, **options):
    return kind(**{"n_estimators": 5, "random_state": 0} | options)


def named(value):
    return value if isinstance(value, str) else type(value).__name__


@pytest.mark.parametrize(
    ("model", "target", "family"),
    [
        (DecisionTreeClassifier(max_depth=4), "words", "binomial"),
        (DecisionTreeRegressor(), "two numbers", "gaussian"),
        (small(ens.RandomForestClassifier, class_weight="balanced"), "words", "binomial"),
        (small(ens.ExtraTreesRegressor), "number", "gaussian"),
        (small(ens.RandomForestRegressor, criterion="poisson"), "positive", "poisson"),
        (small(ens.BaggingClassifier, max_samples=3, max_features=2), "words", "binomial"),
        (small(ens.BaggingRegressor, max_features=2), "number", "gaussian"),
        (small(ens.AdaBoostClassifier), "truth", "binomial"),
        (small(ens.AdaBoostClassifier), "words", "binomial"),
        (small(ens.GradientBoostingClassifier), "words", "binomial"),
        (small(ens.GradientBoostingClassifier, loss="exponential"), "two", "binomial"),
        (small(ens.GradientBoostingClassifier, init="zero"), "two", "binomial"),
        (small(ens.GradientBoostingRegressor, loss="huber"), "number", "gaussian"),
        (ens.HistGradientBoostingClassifier(max_iter=3), "words", "binomial"),
        (ens.HistGradientBoostingClassifier(max_iter=3), "two", "binomial"),
        (ens.HistGradientBoostingRegressor("poisson", max_iter=3), "positive", "poisson"),
        (ens.HistGradientBoostingRegressor("gamma", max_iter=3), "positive", "gamma"),
        (make_pipeline(StandardScaler(), small(ens.GradientBoostingClassifier)), "two", "binomial"),
        (
            TransformedTargetRegressor(DecisionTreeRegressor(), func=np.log, inverse_func=np.exp),
            "positive",
            "gaussian",
        ),
        (
            FixedThresholdClassifier(small(ens.GradientBoostingClassifier), threshold=0.4, pos_label=0),
            "two",
            "binomial",
        ),
        (TunedThresholdClassifierCV(small(ens.GradientBoostingClassifier), cv=2), "truth", "binomial"),
    ],
    ids=named,
)
def test_scikit_learn(model, target, family):
    forest = assert_predicts(model.fit(X, TARGETS[target]), family)
    assert forest.task == ("classification" if is_classifier(model) else "regression")
    if hasattr(model, "decision_function"):
        close(forest.predict_margin(NEW), model.decision_function(NEW))


class Doubled(DecisionTreeRegressor):
    def predict(self, X):
        return 2 * super().predict(X)


VOTERS = [("a", small(ens.RandomForestClassifier)), ("b", small(ens.GradientBoostingClassifier))]


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (small(ens.AdaBoostRegressor), "number"),
        (ens.VotingClassifier(VOTERS, voting="soft", weights=[1, 2]), "words"),
        (ens.VotingClassifier(VOTERS), "words"),
        (
            ens.VotingRegressor([("a", small(ens.ExtraTreesRegressor)), ("b", DecisionTreeRegressor())]),
            "number",
        ),
        (OneVsRestClassifier(small(ens.GradientBoostingClassifier)), "words"),
        (small(ens.BaggingClassifier, estimator=small(ens.AdaBoostClassifier), max_features=3), "words"),
    ],
    ids=named,
)
def test_models_whose_leaves_do_not_add_up(model, target):
    family = "binomial" if is_classifier(model) else "gaussian"
    forest = assert_predicts(model.fit(X, TARGETS[target]), family, adds_up=False)
    with pytest.raises(ValueError, match="do not add up"):
        forest.leaf_values()


@pytest.mark.parametrize(
    ("model", "target", "reason"),
    [
        (CalibratedClassifierCV(DecisionTreeClassifier(), cv=2), TARGETS["two"], "calibrates"),
        (
            CalibratedClassifierCV(DecisionTreeClassifier(), cv=2, ensemble=False),
            TARGETS["two"],
            "calibrates",
        ),
        (small(ens.GradientBoostingRegressor, init=LinearRegression()), Y, "starts from a LinearRegression"),
        (DecisionTreeClassifier(), np.c_[Y > 0, Y > 1], "several targets"),
        (Doubled(), Y, "its own way"),
    ],
    ids=named,
)
def test_what_does_not_follow_from_the_trees_is_refused(model, target, reason):
    forest = read_model(model.fit(X, target))
    assert reason in forest.cannot_predict and forest.apply(X).shape == (len(X), forest.n_trees)
    for method in (forest.predict, forest.predict_margin):
        with pytest.raises(ValueError, match=reason):
            method(X)


@pytest.mark.parametrize(
    ("options", "target", "family"),
    [
        ({}, "number", "gaussian"),
        ({"n_estimators": 200, "max_depth": 2}, "number", "gaussian"),
        ({"booster": "dart", "rate_drop": 0.5}, "number", "gaussian"),
        ({"objective": "reg:quantileerror", "quantile_alpha": [0.2, 0.8]}, "number", "gaussian"),
        ({"multi_strategy": "multi_output_tree"}, "two numbers", "gaussian"),
        ({}, "two numbers", "gaussian"),
        ({"objective": "reg:logistic"}, "share", "gaussian"),
        ({"objective": "count:poisson"}, "positive", "poisson"),
        ({"objective": "reg:gamma"}, "positive", "gamma"),
        ({"objective": "reg:tweedie", "tweedie_variance_power": 1.3}, "positive", "tweedie"),
        ({"objective": "survival:cox"}, "signed times", "cox"),
        ({"base_score": 0.2}, "two", "binomial"),
        ({"objective": "binary:hinge"}, "two", "binomial"),
        ({"num_parallel_tree": 2, "subsample": 0.7}, "three", "binomial"),
        ({"objective": "multi:softmax"}, "three", "binomial"),
        ({"multi_strategy": "multi_output_tree"}, "three", "binomial"),
    ],
    ids=str,
)
def test_xgboost(options, target, family, tmp_path):
    xgb = pytest.importorskip("xgboost")
    kind = xgb.XGBClassifier if family == "binomial" else xgb.XGBRegressor
    model = small(kind, n_jobs=1, **options).fit(X, TARGETS[target])
    model.save_model(tmp_path / "model.json")
    for source in (model, tmp_path / "model.json"):
        forest = assert_predicts(model, family, source)
        close(forest.predict_margin(NEW), model.predict(NEW, output_margin=True))
        assert forest.power == options.get("tweedie_variance_power")


def test_xgboost_accelerated_failure_time():
    xgb = pytest.importorskip("xgboost")
    times = TARGETS["positive"]
    rows = xgb.DMatrix(X, label_lower_bound=times, label_upper_bound=np.where(X.a > 1, np.inf, times))
    booster = xgb.train({"objective": "survival:aft", "nthread": 1}, rows, 5)
    forest = read_model(booster)
    assert (forest.task, forest.family) == ("survival", "aft")
    close(forest.predict(NEW), booster.predict(xgb.DMatrix(NEW)))


@pytest.mark.parametrize(
    ("options", "target", "family"),
    [
        ({"objective": "huber"}, "number", "gaussian"),
        ({"reg_sqrt": True}, "number", "gaussian"),
        ({"boosting_type": "dart"}, "number", "gaussian"),
        ({"min_child_samples": 1000}, "number", "gaussian"),
        ({"objective": "poisson"}, "positive", "poisson"),
        ({"objective": "gamma"}, "positive", "gamma"),
        ({"objective": "tweedie", "tweedie_variance_power": 1.3}, "positive", "tweedie"),
        ({"objective": "cross_entropy_lambda"}, "share", "gaussian"),
        ({"sigmoid": 0.7}, "truth", "binomial"),
        ({}, "words", "binomial"),
        ({"objective": "multiclassova"}, "words", "binomial"),
        ({"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}, "words", "binomial"),
    ],
    ids=str,
)
def test_lightgbm(options, target, family):
    lgb = pytest.importorskip("lightgbm")
    kind = lgb.LGBMClassifier if family == "binomial" else lgb.LGBMRegressor
    model = small(kind, n_jobs=1, verbose=-1, **options).fit(X, TARGETS[target])
    forest = assert_predicts(model, family)
    close(forest.predict_margin(NEW), model.predict(NEW, raw_score=True))
    assert forest.power == options.get("tweedie_variance_power")


@pytest.mark.parametrize(
    ("options", "target", "family"),
    [
        ({}, "number", "gaussian"),
        ({"grow_policy": "Lossguide", "loss_function": "MAE"}, "number", "gaussian"),
        ({"loss_function": "MultiRMSE"}, "two numbers", "gaussian"),
        ({"loss_function": "Poisson"}, "positive", "poisson"),
        ({"loss_function": "Tweedie:variance_power=1.3"}, "positive", "tweedie"),
        ({"loss_function": "Cox"}, "signed times", "cox"),
        ({}, "truth", "binomial"),
        ({"loss_function": "CrossEntropy"}, "share", "binomial"),
        ({"grow_policy": "Depthwise"}, "words", "binomial"),
        ({"loss_function": "MultiClassOneVsAll"}, "three", "binomial"),
    ],
    ids=str,
)
def test_catboost(options, target, family, tmp_path):
    catboost = pytest.importorskip("catboost")
    kind = catboost.CatBoostClassifier if family == "binomial" else catboost.CatBoostRegressor
    model = kind(**CATBOOST, **options).fit(X, TARGETS[target])
    model.set_scale_and_bias(0.9, model.get_scale_and_bias()[1])
    model.save_model(str(tmp_path / "model.json"), format="json")
    for source in (model, tmp_path / "model.json"):
        forest = assert_predicts(model, family, source)
        close(forest.predict_margin(NEW), model.predict(NEW, prediction_type="RawFormulaVal"))
        assert forest.power == (1.3 if family == "tweedie" else None)
        assert list(map(str, forest.classes or ())) == list(map(str, model.classes_))


def test_ranking_is_refused_by_name():
    xgb, lgb, catboost = map(pytest.importorskip, ("xgboost", "lightgbm", "catboost"))
    grades, query = TARGETS["three"], np.arange(len(X)) // 24
    models = {
        "rank:ndcg": small(xgb.XGBRanker, n_jobs=1).fit(X, grades, qid=query),
        "lambdarank": small(lgb.LGBMRanker, n_jobs=1, verbose=-1).fit(X, grades, group=[24] * 10),
        "YetiRank": catboost.CatBoostRanker(**CATBOOST).fit(X, grades, group_id=query),
    }
    for name, model in models.items():
        with pytest.raises(ValueError, match=f"objective '{name}' is not covered"):
            read_model(model)


@pytest.mark.parametrize(
    ("kind", "options", "family"),
    [
        ("RandomSurvivalForest", {}, "cox"),
        ("ExtraSurvivalTrees", {"low_memory": True}, "cox"),
        ("GradientBoostingSurvivalAnalysis", {}, "cox"),
        ("GradientBoostingSurvivalAnalysis", {"dropout_rate": 0.3}, "cox"),
        ("GradientBoostingSurvivalAnalysis", {"loss": "ipcwls"}, "aft"),
    ],
    ids=str,
)
def test_scikit_survival(kind, options, family):
    outcome = np.rec.fromarrays([X["count"] < 3, 1 + TARGETS["positive"]], names="event,time")
    model = small(getattr(pytest.importorskip("sksurv.ensemble"), kind), **options).fit(
        X, np.asarray(outcome)
    )
    assert assert_predicts(model, family).task == "survival"


@pytest.mark.parametrize(
    "kind",
    [
        "BalancedBaggingClassifier",
        "BalancedRandomForestClassifier",
        "EasyEnsembleClassifier",
        "RUSBoostClassifier",
    ],
)
def test_imbalanced_learn(kind):
    model = small(getattr(pytest.importorskip("imblearn.ensemble"), kind), n_estimators=3)
    assert_predicts(model.fit(X, np.where(Y > 2, "ill", "well")), "binomial", adds_up="Easy" not in kind)
