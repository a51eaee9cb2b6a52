"""A saved result whose rules are in a pipeline's transformed columns."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.tree import DecisionTreeClassifier

import endopy


@pytest.mark.parametrize("step", [Normalizer(norm="l1"), PCA(2)])
def test_new_rows_need_the_pipelines_steps(tmp_path, step):
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 100, (80, 3)), columns=list("abc"))
    y = X["a"] / X.sum(axis=1) > 0.3
    pipeline = make_pipeline(step, DecisionTreeClassifier(max_depth=2, random_state=0)).fit(X, y)
    de = endopy.model2de(pipeline, data=X, target=y)
    de.save(tmp_path / "result")
    with pytest.raises(ValueError, match="transform=pipeline"):
        endopy.load(tmp_path / "result").predict(X)
    loaded = endopy.load(tmp_path / "result", transform=pipeline[:-1].transform)
    assert np.asarray(loaded.matches(X)).mean(axis=0) == pytest.approx(de.rules["support"].to_numpy())
