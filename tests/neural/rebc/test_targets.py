"""What the method must reach on known problems, with its defaults."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

from endopy.neural import Rebc
from tests.neural.rebc.problems import BOOLEANS, PARITY, SEGMENTS, THREE_OF_FIVE, XOR

pytestmark = pytest.mark.filterwarnings("ignore:With its activations clustered")
SEEDS = range(10)


def held_out(X, y):
    for seed in SEEDS:
        X_train, X_test, y_train, y_test = train_test_split(
            X, y, test_size=1 / 3, stratify=y, random_state=seed
        )
        model = Rebc(random_state=seed).fit(X_train, y_train)
        yield model, model.report(X_test, y_test)


@pytest.mark.parametrize("seed", SEEDS)
def test_seven_segment_digits(seed):
    model = Rebc(random_state=seed).fit(SEGMENTS, PARITY)
    assert model.score(SEGMENTS, PARITY) == 1
    assert len(model.rules_) <= 4


@pytest.mark.parametrize("seed", SEEDS)
def test_three_of_five_is_one_rule(seed):
    model = Rebc(random_state=seed).fit(BOOLEANS, THREE_OF_FIVE)
    assert model.export_text() == (
        "IF at least 3 of {x1 > 0.5, x2 > 0.5, x3 > 0.5, x4 > 0.5, x5 > 0.5} THEN True\nELSE False"
    )
    assert model.features_used_ == ["x1", "x2", "x3", "x4", "x5"]


@pytest.mark.parametrize("seed", SEEDS)
def test_xor(seed):
    model = Rebc(random_state=seed).fit(BOOLEANS, XOR)
    assert model.score(BOOLEANS, XOR) == 1
    assert model.features_used_ == ["x1", "x2"]


def test_iris():
    assert np.mean([report.accuracy for _, report in held_out(*load_iris(return_X_y=True))]) >= 0.9


def test_wisconsin(shared):
    data = pd.read_csv(shared / "neural" / "breast_cancer_wisconsin.csv").dropna()
    X, y = data.drop(columns=["id", "class"]), data["class"]
    models, reports = zip(*held_out(X, y), strict=True)
    assert min(model.score(X, y) for model in models) > 0.95
    assert np.mean([report.accuracy for report in reports]) >= 0.94
    assert np.mean([report.fidelity for report in reports]) >= 0.98
    assert np.mean([report.n_rules for report in reports]) <= 7
