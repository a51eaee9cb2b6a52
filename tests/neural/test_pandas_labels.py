"""Row labels and numbered columns of pandas inputs."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from endopy.data.containers import as_table
from endopy.neural import ALN, Rebc, Trepan

X = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (60, 3)))
Y = X[0] > 0


def test_rebc_refuses_a_target_in_another_order():
    with pytest.raises(ValueError, match="index of y differs"):
        Rebc().fit(X, Y[::-1])
    with pytest.raises(ValueError, match="index of y differs"):
        Rebc(random_state=0).fit(X, Y).report(X, Y[::-1])


def test_trepan_scores_a_target_by_its_row_labels():
    assert Trepan(DecisionTreeClassifier().fit(X, Y)).fit(X).score(X, Y[::-1]) == 1


@pytest.mark.parametrize(
    "model", [Trepan(DecisionTreeClassifier()), Rebc(n_init=1, random_state=0), ALN("AND(1)", random_state=0)]
)
def test_scores_pair_weights_with_rows_by_their_labels(model):
    right = pd.Series(X.index < 30)
    score = model.fit(X, X[0]).score(X, X[0].where(right, 1 - X[0]), right[::-1])
    assert score == pytest.approx(1, abs=0.01)


def test_classifiers_realign_numbered_columns():
    trepan = Trepan(DecisionTreeClassifier().fit(X, Y)).fit(X)
    for model in (Rebc(random_state=0).fit(X, Y), trepan):
        assert (model.predict(X[[2, 1, 0]]) == Y).all()
    assert trepan.fidelity(X[[2, 1, 0]]) == 1


def test_an_aln_realigns_numbered_columns():
    model = ALN(random_state=0).fit(X, X[0])
    assert model.predict(X) == pytest.approx(X[0].to_numpy(), abs=0.05)
    assert (model.predict(X[[2, 1, 0]]) == model.predict(X)).all()


def test_trepan_keeps_its_own_copy_of_the_rows():
    data = X.astype(bool).add_prefix("x")
    tree = Trepan(lambda rows: rows["x0"] & rows["x1"], shared_sample=500, n_rule_trees=3).fit(data)
    table = as_table(data)
    before = list(tree.conjunctions(table))
    data.sort_values("x2", inplace=True)
    assert list(tree.conjunctions(table)) == before
