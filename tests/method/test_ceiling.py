"""A column that is at its maximum in most rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import endopy

X = pd.DataFrame({"score": np.minimum(np.arange(100) + 10, 30)})
Y = X["score"] < 30


@pytest.mark.parametrize("k", [2, 3])
def test_a_score_with_a_ceiling_stays_in_the_rules(k):
    model = DecisionTreeClassifier().fit(X, Y)
    de = endopy.model2de(model, data=X, target=Y, discretize=True, k=k, filter=False)
    assert de.rules.set_index("condition")["pred"].to_dict() == {"score = Low": 1, "score = High": 0}
    assert de.levels["high"].tolist() == [29, np.inf]
    as_in_r = endopy.model2de(model, data=X, target=Y, discretize=True, k=k, compat=True)
    assert "score = High" not in as_in_r.rules["condition"].tolist()
