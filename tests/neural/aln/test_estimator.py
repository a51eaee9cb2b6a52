"""The estimator as a user meets it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

import endopy
from endopy.neural import ALN
from endopy.neural.aln import DTree
from tests.neural.aln.cases import PROFIT_ADL, profit_rows


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((300, 3)), columns=["fibre", "B. fragilis $a_$", "output"])
    y = np.minimum(3 * X["fibre"], 1 + X["fibre"] / 2) - X.iloc[:, 1] + rng.normal(0, 0.03, 300)
    return X, y.rename("butyrate")


@pytest.fixture(scope="module")
def model(study):
    return ALN(slope_bounds={"fibre": (0.01, None)}, random_state=0).fit(*study)


@parametrize_with_checks([ALN("OR(AND(2), 1)", max_epochs=5, n_init=1, simplify=True)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_table_of_pieces_gives_the_predictions(model, study):
    X, pieces = study[0], model.pieces()
    active = pieces.loc[model.active_piece(X)]
    slopes = active[[f"slope {name}" for name in X]].to_numpy()
    np.testing.assert_allclose(active["intercept"] + (slopes * X.to_numpy()).sum(axis=1), model.predict(X))
    assert pieces["rows"].tolist() == np.bincount(model.active_piece(X)).tolist()
    assert pieces["formula"].str.contains(r" \+ [\d.]+ \* fibre - [\d.]+ \* B\. fragilis").all()


def test_the_inverse_takes_the_users_names(model, study, tmp_path):
    X = study[0]
    model.inverse("fibre").save(tmp_path / "inverse.aln")
    inverse = ALN.load(tmp_path / "inverse.aln")
    given = X.drop(columns="fibre").assign(butyrate=model.predict(X))
    np.testing.assert_allclose(inverse.predict(given), X["fibre"], atol=1e-9)
    np.testing.assert_allclose(inverse.inverse("butyrate").predict(X), model.predict(X))
    with pytest.raises(ValueError, match="is the output"):
        model.inverse("butyrate")


def test_a_dtree_matches_frames_by_name(model, study):
    X, tree = study[0], model.to_dtree()
    np.testing.assert_array_equal(tree.predict(X.iloc[:, ::-1].assign(other="text")), model.predict(X))
    with pytest.raises(ValueError, match=r"lacks the columns \['fibre'\]"):
        tree.predict(X.rename(columns={"fibre": "fat"}))
    read = DTree.from_text(tree.to_text())
    assert (read.input_names, read.output_name) == (tuple(X), "butyrate")
    np.testing.assert_array_equal(read.predict(X.iloc[:, [0, 2, 1]]), model.predict(X))


def test_a_dtr_file_keeps_names_that_are_no_identifiers(study):
    X = study[0].set_axis(['say "é"', "a\\b\n", "body mass"], axis=1)
    tree = ALN("AND(1)", random_state=0).fit(X, study[1]).to_dtree()
    read = DTree.from_text(tree.to_text().replace("\n", "\r\n"))
    np.testing.assert_array_equal(read.predict(X.iloc[:, ::-1]), tree.predict(X))


def test_a_declared_output_range_clips_the_dtree_only(study):
    with pytest.warns(UserWarning, match="outside the declared range of 'butyrate'"):
        model = ALN("AND(2)", ranges={"butyrate": (0, 1)}, random_state=0).fit(*study)
    values = model.predict(study[0])
    assert values.min() < 0 < 1 < values.max()
    np.testing.assert_array_equal(model.to_dtree().predict(study[0]), values.clip(0, 1))


def test_options_and_adl_define_the_same_network():
    subalns = {
        "aLowExp": {"tree": "AND(2)", "ranges": {0: (None, 3.5)}, "slope_bounds": {0: (0, None)}},
        "aHighExp": {"tree": "AND(2)", "ranges": {0: (2.5, np.inf)}, "slope_bounds": {0: (None, 0)}},
    }
    options = {"ranges": {0: (0, 5), "y": (-5000, 5000)}, "epsilons": {"x0": 0.1, 1: 10}, "subalns": subalns}
    models = ALN("AND(aLowExp, aHighExp)", **options), ALN.from_adl(PROFIT_ADL)
    tables = [model.set_params(random_state=0).fit(*profit_rows(0)).pieces() for model in models]
    pd.testing.assert_frame_equal(*tables)


def test_saving_keeps_the_weights_and_the_guarantees(model, study, tmp_path):
    X, y = study
    model.save(tmp_path / "a.aln")
    for copy in (ALN.load(tmp_path / "a.aln"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(X), model.predict(X))
        copy.save(tmp_path / "b.aln")
        assert (tmp_path / "b.aln").read_text() == (tmp_path / "a.aln").read_text()
        assert clone(copy).set_params(max_epochs=5).fit(X, -y).monotonicity_["fibre"] == "increasing"
        assert copy.set_params(warm_start=True, max_epochs=5).fit(X, y).n_pieces_ == model.n_pieces_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tree": "AND(0)"}, "count of pieces must be a whole number of at least 1"),
        ({"tree": "AND(2"}, "found the end of the text"),
        ({"tree": "AND(low)"}, "unknown name 'low'"),
        ({"tree": 4}, "tree must be text"),
        ({"slope_bounds": {"fiber": (0, None)}}, "'fiber' is neither one of"),
        ({"slope_bounds": {"fibre": 1}}, "must be a pair"),
        ({"slope_bounds": {"fibre": (np.nan, 1)}}, "must be a pair"),
        ({"slope_bounds": {"fibre": (1, 0)}}, "wmin .* must not be above wmax"),
        ({"slope_bounds": {"butyrate": (0, 1)}}, "is the output"),
        ({"slope_bounds": [(0, 1)]}, "must be a dict"),
        ({"ranges": {"fibre": (0, 1), 0: (0, 2)}}, "twice"),
        ({"ranges": {0: (-1e308, 1e308)}}, "range of 'fibre' exceed"),
        ({"epsilons": {0: 0}}, "must be above 0"),
        ({"tree": "OR(a)", "subalns": {"a": {"tree": "OR(a)"}}}, "cycle: a -> a"),
        ({"subalns": {"a": {"tree": "OR(1)", "wmin": 0}}}, "may have"),
        ({"adl": PROFIT_ADL}, "X has 3 columns, but the ALN has 1"),
        ({"adl": PROFIT_ADL, "epsilons": {0: 1}}, "adl holds the tree"),
        ({"max_epochs": 0}, "max_epochs"),
        ({"learning_rate": 2}, "learning rate"),
        ({"target_rms": -1}, "target RMS"),
        ({"simplify": "yes"}, "simplify"),
    ],
)
def test_bad_options(study, options, message):
    model = ALN(**options)
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(*study)
    with pytest.raises(NotFittedError):
        model.predict(study[0])


def test_bad_data(study):
    X, y = study
    for data, target, message in [
        (X.assign(sample=X.index.astype(str)), y, "'sample' has 300 different labels"),
        (X.assign(fibre=X["fibre"].shift()), y, r"'fibre'.*missing"),
        (X.assign(fibre=np.inf), y, "infinity"),
        (X.assign(fibre=X["fibre"] * 1e200), y, "'fibre'.*Rescale"),
        (X, y[::-1], "index of y"),
        (X, y[:10], "300 rows but y has 10"),
    ]:
        with pytest.raises(ValueError, match=message):
            ALN().fit(data, target)


def test_the_leaves_of_a_dtree_are_the_rules_of_model2de(model, study):
    X, y = study
    leaves = model.to_dtree(6, X=X).rules()
    whole = endopy.model2de(model, data=X.iloc[:, ::-1], target=y, prune=False, filter=False)
    assert len(whole.rules) == len(leaves) > 8
    assert whole.rules["support"].sum() == pytest.approx(1)
    de = endopy.model2de(model, data=X, target=y)
    assert de.task == "regression"
    assert set(de.features.query("importance > 0")["feature"]) == set(X.columns[:2])


def test_model2de_takes_a_dtree_arrays_and_indicator_columns():
    X, y = profit_rows(0)
    tree = ALN.from_adl(PROFIT_ADL, random_state=0).fit(X, y).to_dtree()
    de = endopy.model2de(tree, data=X, target=y, prune=False, filter=False)
    assert len(de.rules) == tree.n_blocks > 1
    frame = pd.DataFrame({"spending": X[:, 0], "export": np.arange(200) % 2 == 0})
    y = y + 3000 * frame["export"]
    nodes = endopy.model2de(ALN(random_state=0).fit(frame, y), data=frame, target=y).nodes
    assert set(nodes["feature"]) == {"spending", "export"}


def test_the_plot_shows_the_function_and_its_pieces(model, study):
    X, y = study
    ax = model.plot("fibre", X, y, at={1: 0.25}, ax=Figure().add_subplot())
    ax.figure.draw_without_rendering()
    solid = [line for line in ax.lines if line.get_linestyle() == "-"]
    assert len(solid) == len(ax.lines) / 2 == len(ax.get_legend().texts) == 2
    slice_ = pd.DataFrame(dict(zip(X, [solid[0].get_xdata(), 0.25, X["output"].median()], strict=True)))
    np.testing.assert_allclose(np.fmax(*(line.get_ydata() for line in solid)), model.predict(slice_))
    x, moved = ax.collections[0].get_offsets().T
    np.testing.assert_allclose(moved, np.minimum(3 * x, 1 + x / 2) - 0.25, atol=0.15)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("fibre", "butyrate")


@pytest.fixture(scope="module")
def sites():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"site": rng.choice(["gut", "skin", "mouth"], 300), "dose": rng.random(300)})
    return X, (2 * X["dose"] + 3 * (X["site"] == "gut") + rng.normal(0, 0.05, 300)).rename("level")


def test_a_categorical_column_is_taken_by_every_method(sites, tmp_path):
    X, y = sites
    model = ALN(slope_bounds={1: (0.1, None)}, random_state=0).fit(X, y)
    assert list(model.feature_names_in_) == ["site", "dose"] and model.score(X, y) > 0.99
    assert model.monotonicity_[["site = gut", "dose"]].tolist() == ["increasing"] * 2
    model.save(tmp_path / "a.aln")
    other = X.iloc[:, ::-1].astype({"site": pd.CategoricalDtype(["skin", "never", "gut", "mouth"])})
    for copy in (model, ALN.load(tmp_path / "a.aln"), model.to_dtree(X=X)):
        np.testing.assert_allclose(copy.predict(other), model.predict(X))
    needed = model.inverse("dose").predict(X[["site"]].assign(level=model.predict(X)))
    np.testing.assert_allclose(needed, X["dose"], atol=1e-9)
    assert "site = gut" in model.to_dtree(2, X=X).rules()["condition"].tolist()
    assert set(endopy.model2de(model, data=X, target=y).features["feature"]) == {"site", "dose"}
    assert model.plot("dose", X, y).get_xlabel() == "dose"
    with pytest.raises(ValueError, match="'site' is categorical"):
        ALN(slope_bounds={0: (0, None)}).fit(X, y)


def test_convergence_means_that_the_error_stopped_falling(study):
    X, y = study[0], study[1] + np.random.default_rng(1).normal(0, 0.2, 300)
    assert ALN(random_state=0).fit(X, y).converged_
    assert not ALN(max_epochs=3, random_state=0).fit(X, y).converged_
    assert not ALN(learning_rate=1e-3, max_epochs=30, random_state=0).fit(X, y).converged_
    assert not ALN(target_rms=0.01, random_state=0).fit(X, y).converged_
