"""What may be an oracle, and which of its columns a tree may rest on."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import endopy
from endopy.neural import Trepan
from endopy.neural.trepan.probing import columns_read

ROWS = np.random.default_rng(0).normal(size=(200, 3))
QUICK = {"shared_sample": 600, "min_sample": 100}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [Trepan(LogisticRegression(), tree_size_limit=3, n_rule_trees=2, **QUICK)],
    expected_failed_checks=lambda _: {
        "check_estimators_nan_inf": "A tree predicts rows with gaps, even if its oracle cannot."
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_an_unfitted_oracle_is_fitted_as_a_copy():
    tree = Trepan(LogisticRegression(), **QUICK).fit(ROWS, ROWS[:, 0] > 0)
    assert hasattr(tree.oracle_, "coef_") and not hasattr(tree.oracle, "coef_")
    assert clone(tree).oracle is not tree.oracle and tree.fidelity(ROWS) > 0.95


@pytest.mark.parametrize("kind", ["logit", "probability", "logits"])
def test_a_pytorch_module(kind):
    torch = pytest.importorskip("torch")
    layer = torch.nn.Linear(3, 3 if kind == "logits" else 1, bias=False)
    layer.weight.data = torch.eye(3)[: layer.out_features]
    last = torch.nn.Sigmoid() if kind == "probability" else torch.nn.Identity()
    module = torch.nn.Sequential(torch.nn.Dropout(0.5), layer, last)
    wanted = ROWS.argmax(axis=1) if kind == "logits" else (ROWS[:, 0] > 0).astype(int)
    rows = torch.tensor(ROWS, dtype=torch.float32, requires_grad=True)
    tree = Trepan(module, **QUICK).fit(rows, torch.tensor(wanted), X_valid=rows)
    assert tree.fidelity(rows) == tree.score(ROWS, wanted) > 0.9 and module.training
    assert tree.fidelity(np.array([[0.3, -2, -2]])) == 1
    assert Trepan(lambda rows: torch.relu(rows[:, 0]) > 0, **QUICK).fit(rows).fidelity(rows) > 0.98
    if kind == "logit":
        with pytest.raises(ValueError, match="argmax of a single output"):
            Trepan(lambda rows: module(rows).argmax(1)).fit(rows)


@pytest.mark.parametrize("width", [1, 2, 5, 64])
def test_probing_finds_just_the_columns_that_are_read(width):
    rng = np.random.default_rng(width)
    block, read = rng.normal(size=(width, 300)) + 3 * rng.normal(size=300), np.arange(width) % 3 == 0

    def ask(block):
        return np.digitize(block[read].mean(axis=0), [0, 4])

    assert np.array_equal(columns_read(block, ask(block), ask, 1000, rng), read)


def test_features_are_read_by_the_oracle_and_agree_between_seeds():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    read = X.columns[:8]
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[read].to_numpy(), y)
    leaders = []
    for seed in range(2):
        tree = Trepan(lambda rows: model.predict(rows[read].to_numpy()), random_state=seed).fit(X)
        assert all(each.column < 8 for leaf in tree.tree_.leaves() for t in leaf.path for each in t.literals)
        features = endopy.model2de(tree, data=X, target=y).features.query("importance > 0")
        assert set(features["feature"]) <= set(read)
        leaders.append(set(features.nlargest(2, "importance")["feature"]))
    assert leaders[0] == leaders[1]
