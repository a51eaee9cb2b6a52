"""Neural estimators inside scikit-learn's wrappers."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import endopy
from endopy.neural import Rebc

X = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (60, 2)), columns=["a", "b"])
Y = X["a"] > 0


def test_a_search_gives_its_best_estimator():
    search = GridSearchCV(Rebc(n_init=1, random_state=0), {"n_bins": [3]}, cv=2).fit(X, Y)
    assert endopy.model2de(search, data=X, target=Y).rules["condition"].tolist() == ["a = yes"]


def test_a_pipeline_is_explained_in_the_users_columns():
    pipeline = make_pipeline(StandardScaler(), Rebc(n_init=1, random_state=0)).fit(X, Y)
    assert endopy.model2de(pipeline, data=X, target=Y).features["feature"].iloc[0] == "a"
