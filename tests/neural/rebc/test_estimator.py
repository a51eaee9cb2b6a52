import io
import os
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.neural_network import MLPClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from endopy import model2de
from endopy.data.containers import as_table
from endopy.neural import Rebc, mofn
from tests.neural.rebc.problems import BOOLEANS, THREE_OF_FIVE, XOR, patients, read_literally

pytestmark = pytest.mark.filterwarnings(
    "ignore:With its activations clustered", "ignore::sklearn.exceptions.ConvergenceWarning"
)


@pytest.fixture(scope="module")
def fitted():
    return Rebc(random_state=0).fit(*patients(400, 0))


def mlp(y=THREE_OF_FIVE, X=BOOLEANS, hidden=(4,), activation="tanh", max_iter=200):
    options = {"solver": "lbfgs", "alpha": 0.05, "max_iter": max_iter, "random_state": 0}
    return MLPClassifier(hidden, activation, **options).fit(X, y)


@pytest.mark.filterwarnings("ignore:The rules")
@parametrize_with_checks([Rebc(n_init=1)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_printed_rules_give_predict_even_on_unseen_labels(fitted):
    X, _ = patients(2000, 1)
    X["sex"] = X["sex"].cat.add_categories("unknown").mask(X.index % 7 == 0, "unknown")
    X["site"] = X["site"].mask(X.index % 5 == 0, "nose")
    assert set(fitted.features_used_) == set(X.columns)
    assert np.array_equal(read_literally(fitted.export_text(), X), fitted.predict(X))


@pytest.mark.parametrize("seed", range(3))
def test_printed_cuts_are_exact(seed):
    X, y = load_wine(return_X_y=True, as_frame=True)
    X = X / 7 + 1e6
    model = Rebc(random_state=seed).fit(X, y)
    rng = np.random.default_rng(seed)
    on_cuts = X.sample(500, replace=True, random_state=seed)
    for column, name in enumerate(X):
        own = np.array([each.value for each in model.code_.literals if each.column == column])
        on_cuts[name] = rng.choice(np.append(own, np.nextafter(own, np.inf)), 500)
    assert np.array_equal(read_literally(model.export_text(), on_cuts), model.predict(on_cuts).astype(str))


def test_measures(fitted):
    X, y = patients(400, 0)
    report, given, deciding = fitted.report(), fitted.predict(X), fitted.apply(X)
    assert report == fitted.report(X, y)
    assert report.accuracy == np.mean(given == y)
    assert report.class_accuracy["ill"] == np.mean(given[y == "ill"] == "ill")
    assert report.fidelity == fitted.fidelity(X) == np.mean(given == fitted.predict_network(X))
    assert report.n_rules == fitted.export_text().count("IF ")
    assert report.conditions_per_rule == pytest.approx(
        1 + fitted.export_text().count(" AND ") / report.n_rules
    )
    assert f"{report.accuracy:.3f}" in str(report)
    for position, rule in fitted.rules_.iterrows():
        assert rule["support"] == np.mean(deciding == position)
        assert rule["err"] == np.mean(y[deciding == position] != rule["prediction"])
    new = fitted.report(*patients(50, 1))
    assert (new.n_training_rows, new.n_rows) == (400, 50)


def test_the_pruned_network_keeps_the_required_accuracy(fitted):
    X, y = patients(400, 0)
    path = fitted.pruning_path_
    assert np.mean(fitted.predict_network(X) == y) == path["accuracy"].iloc[-1] >= fitted.required_accuracy_
    assert (path["links"].diff().dropna() < 0).all()
    assert path["links"].iloc[-1] == fitted.network_.n_links < path["links"].iloc[0] / 3
    looser = Rebc(min_accuracy=0.7, random_state=0).fit(X, y)
    assert looser.required_accuracy_ == 0.7
    assert looser.network_.n_links < fitted.network_.n_links


def test_one_seed_gives_one_result_and_it_pickles(fitted):
    again = pickle.loads(pickle.dumps(Rebc(random_state=0).fit(*patients(400, 0))))
    assert again.export_text(stages=True) == fitted.export_text(stages=True)
    assert np.array_equal(again.network_.input_weights, fitted.network_.input_weights)


def test_stages_are_printed():
    text = Rebc(random_state=0).fit(BOOLEANS, THREE_OF_FIVE).export_text(stages=True)
    assert "links: 6 of 27" in text
    assert "THEN True  (safe by the weights)" in text
    assert "(groups: 1, counts searched: 6, rows wrong: 0)" in text


def test_a_class_rarer_than_the_allowed_loss_survives():
    X = pd.concat([BOOLEANS] * 4)
    y = X.iloc[:, :6].all(axis=1)
    assert Rebc(random_state=0).fit(X, y).report().class_accuracy == {False: 1, True: 1}


def test_many_classes_get_enough_hidden_units():
    y = BOOLEANS.iloc[:, :3] @ [1, 2, 4]
    model = Rebc(n_init=1, random_state=0).fit(BOOLEANS, y)
    assert model.pruning_path_["hidden_units"].iloc[0] == 8
    assert model.score(BOOLEANS, y) == 1


def test_large_tables():
    X = np.random.default_rng(0).integers(10, size=(4000, 10))
    y = (X[:, 0] > 4) & (X[:, 1] <= 2)
    assert Rebc(n_init=1, random_state=0).fit(X, y).features_used_ == ["x0", "x1"]


@pytest.mark.parametrize(
    ("X", "y", "default"), [(BOOLEANS, ["a"] * 256, "a"), (np.ones((5, 2)), list("abbcb"), "b")]
)
def test_nothing_to_learn_leaves_the_default(X, y, default):
    model = Rebc().fit(X, y)
    assert model.export_text() == f"ELSE {default}"
    assert set(model.predict(X)) == set(model.predict_network(X)) == {default}
    assert (model.report().n_rules, model.report().conditions_per_rule, model.features_used_) == (0, 0, [])
    assert default in model.plot_network().texts[0].get_text()
    plt.close()


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, lambda X: X.to_numpy().tolist()])
def test_containers_without_names(container):
    model = Rebc(random_state=0).fit(BOOLEANS, XOR).fit(container(BOOLEANS), XOR)
    assert model.features_used_ == ["x0", "x1"]
    assert not hasattr(model, "feature_names_in_")
    assert np.array_equal(model.predict(container(BOOLEANS)), XOR)


def test_arrays_of_text():
    X = np.where(BOOLEANS, "yes", "no")
    assert np.array_equal(Rebc(random_state=0).fit(X, XOR).predict(X), XOR)


def test_frames_are_matched_by_name(fitted):
    X, _ = patients(100, 2)
    assert np.array_equal(fitted.predict(X.iloc[:, ::-1].assign(extra=np.nan)), fitted.predict(X))
    polars = pytest.importorskip("polars")
    assert np.array_equal(fitted.predict(polars.DataFrame(X.to_dict("list"))), fitted.predict(X))


@pytest.mark.parametrize(
    ("column", "gap"), [("site", None), ("Prevotella copri", np.nan), ("Prevotella copri", np.inf)]
)
def test_gaps_name_their_column(fitted, column, gap):
    X, y = patients(50, 0)
    X.loc[3, column] = gap
    for call in (lambda: Rebc().fit(X, y), lambda: fitted.predict(X)):
        with pytest.raises(ValueError, match=f"'{column}'.*SimpleImputer"):
            call()


def test_bad_rows_and_labels(fitted):
    with pytest.raises(ValueError, match="256 rows but y has 255"):
        Rebc().fit(BOOLEANS, XOR[1:])
    with pytest.raises(ValueError, match=r"y is missing .* 1 of 256 rows"):
        Rebc().fit(BOOLEANS, pd.Series([None, *["a"] * 255]))
    with pytest.raises(ValueError, match="'sample' has 1,200 different labels"):
        Rebc().fit(pd.DataFrame({"sample": [f"s{i}" for i in range(1200)]}), np.arange(1200) % 2)
    with pytest.raises(ValueError, match="y holds 'sick'"):
        fitted.report(patients(2, 0)[0], ["ill", "sick"])
    with pytest.raises(ValueError, match="both X and y"):
        fitted.report(BOOLEANS)


def test_an_accuracy_out_of_reach():
    with pytest.raises(ValueError, match=r"best training accuracy was 0\.7500\. Lower min_accuracy"):
        Rebc(min_accuracy=0.9, random_state=0).fit([[0], [0], [1], [1]], [0, 1, 1, 1])


@pytest.mark.parametrize(
    "setting",
    [{"n_hidden": 0}, {"n_bins": 2.5}, {"min_accuracy": 95}, {"direct_limit": 17}, {"eps1": np.nan}],
)
def test_bad_settings(setting):
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(setting))} must be"):
        Rebc(**setting).fit(BOOLEANS, XOR)


def test_rules_fitted_to_noise_warn():
    rng = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="raise max_accuracy_loss"):
        Rebc(n_init=1, random_state=0).fit(rng.normal(size=(400, 12)), rng.integers(2, size=400))


@pytest.mark.parametrize("activation", ["tanh", "logistic"])
@pytest.mark.parametrize("y", [THREE_OF_FIVE, np.array(["a", "b", "c"])[BOOLEANS["x1"] + BOOLEANS["x2"]]])
def test_a_fitted_mlp(activation, y):
    network = mlp(y, activation=activation)
    model = Rebc.from_mlp(network, BOOLEANS.iloc[:, ::-1], y)
    assert np.array_equal(model.predict_network(BOOLEANS), network.predict(BOOLEANS))
    assert np.array_equal(read_literally(model.export_text(), BOOLEANS), y.astype(str))
    assert len(model.rules_) <= 2


def test_an_mlp_of_one_class():
    assert Rebc.from_mlp(mlp(["a"] * 256, max_iter=1), BOOLEANS).export_text() == "ELSE a"


@pytest.mark.filterwarnings("ignore:The rules")
def test_random_tables_and_settings():
    for seed in range(max(15, int(os.environ.get("ENDOPY_FUZZ", 0)) // 100)):
        rng = np.random.default_rng(seed)
        X, y = patients(int(rng.integers(1, 60)), seed)
        y = np.where(rng.random(len(y)) < rng.random(), rng.choice(list("abc"), len(y)), y)
        choices = {
            "n_hidden": [1, 2, 5],
            "n_bins": [2, 10],
            "eps1": [0, 0.1, 50],
            "eps2": [0, 0.01, 50],
            "eta2": [0, 0.1, 0.5],
            "min_accuracy": [None, 0],
            "direct_limit": [0, 3, 16],
            "cluster_tolerance": [0, 0.01, 1],
        }
        settings = {name: values[rng.integers(len(values))] for name, values in choices.items()}
        model = Rebc(n_init=1, random_state=seed, **settings).fit(X, y)
        new, _ = patients(100, seed + 1)
        assert np.array_equal(read_literally(model.export_text(), new), model.predict(new))
        assert model.export_text(stages=True).endswith(f"ELSE {model.default_class_}")
        assert (model.rules_["support"] > 0).all()


def test_logistic_units_convert_exactly():
    network = mlp(activation="logistic", max_iter=3)
    model = Rebc.from_mlp(network, BOOLEANS)
    own = model.network_
    output = own.activations(model.code_.transform(BOOLEANS)) @ own.output_weights[0] + own.output_bias
    assert np.allclose(1 / (1 + np.exp(-output)), network.predict_proba(BOOLEANS)[:, 1])


def test_unsuitable_networks():
    with pytest.raises(ValueError, match=r"one hidden layer, but this network has 2.*Trepan"):
        Rebc.from_mlp(mlp(hidden=(3, 3), max_iter=1), BOOLEANS)
    with pytest.raises(ValueError, match=r"'relu'.*Trepan"):
        Rebc.from_mlp(mlp(activation="relu", max_iter=1), BOOLEANS)
    with pytest.raises(ValueError, match=r"other values in 'x3'.*Trepan"):
        Rebc.from_mlp(mlp(max_iter=1), BOOLEANS.assign(x3=0.3))
    with pytest.raises(ValueError, match="multilabel"):
        Rebc.from_mlp(mlp(np.column_stack([XOR, THREE_OF_FIVE]), max_iter=1), BOOLEANS)
    with pytest.raises(TypeError, match=r"not str.*Trepan"):
        Rebc.from_mlp("model", BOOLEANS)
    with pytest.raises(NotFittedError):
        Rebc.from_mlp(MLPClassifier(), BOOLEANS)


def test_each_conjunction_implies_one_class_and_they_cover_all_rows(fitted):
    X, _ = patients(400, 0)
    table, given = as_table(X), fitted.predict(X)
    covers = [mofn.holds([mofn.Term(len(each), each)], table) for each, _ in fitted.conjunctions(table)]
    assert {len(set(given[rows])) for rows in covers} == {1}
    assert np.any(covers, axis=0).all()


def test_model2de_gets_the_expanded_rules():
    de = model2de(
        Rebc(random_state=0).fit(BOOLEANS, THREE_OF_FIVE),
        data=BOOLEANS,
        target=THREE_OF_FIVE,
        fdr=None,
        prune=False,
    )
    assert de.rules[["len", "err", "pred"]].to_numpy().tolist() == [[3, 0, 1]] * 10
    assert sorted(de.features["feature"]) == ["x1", "x2", "x3", "x4", "x5"]


@pytest.mark.parametrize("label", ["ill", "other", "well"])
def test_model2de_explains_any_class(fitted, label):
    X, y = patients(400, 0)
    de = model2de(fitted, data=X.iloc[:, ::-1], target=y, class_pos=label, filter=False)
    assert (de.rules["pred"] > 0.9).any()
    assert ("site" if label == "other" else "smoker") in set(de.features["feature"])


def test_a_start_on_a_plateau_is_trained_past_it():
    assert Rebc(random_state=49).fit(BOOLEANS, XOR).score(BOOLEANS, XOR) == 1


def test_too_many_conjunctions():
    for y, limit in (THREE_OF_FIVE, 9), (XOR, 1):
        model = Rebc(max_rules=limit, random_state=0).fit(BOOLEANS, y)
        with pytest.raises(ValueError, match="raise max_rules"):
            model.conjunctions(as_table(BOOLEANS))


def test_the_drawing_shows_every_link_and_name():
    model = Rebc(random_state=0).fit(BOOLEANS.rename(columns={"x1": r"$\bad{$"}), XOR)
    ax = model.plot_network()
    ax.figure.savefig(io.BytesIO())
    assert sum(len(lines.get_segments()) for lines in ax.collections[:2]) == model.network_.n_links
    assert "x2 > 0.5" in [text.get_text() for text in ax.texts]
    given = plt.figure().add_subplot()
    assert model.plot_network(given) is given


def test_too_many_conjunctions_give_way_to_those_that_cover_the_rows():
    model = Rebc(max_rules=4, random_state=0).fit(BOOLEANS, THREE_OF_FIVE)
    ones = as_table(BOOLEANS[BOOLEANS.iloc[:, :5].all(axis=1)])
    ((literals, _),) = model.conjunctions(ones)
    assert mofn.holds([mofn.Term(3, literals)], ones).all()
