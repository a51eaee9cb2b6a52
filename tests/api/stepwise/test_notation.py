"""Conditions are read without being run, and what is written reads back the same."""

import os

import numpy as np
import pandas as pd

from endopy.api.stepwise.reading import merged, written
from endopy.method.compat import choices
from endopy.rules.notation import read_rules

CONDITIONS = [
    "X[,1]>-1.5e-05 & X[,2] %in% c('a & b','it\\'s',NA)",
    "(X[,1]<=2.5 | is.na(X[,1])) & X[,2] %in% c('c\\\\d')",
]


def test_written_conditions_read_back():
    data = pd.DataFrame({"x": [1, 3, np.nan, 0], "y": ["a & b", "it's", "c\\d", None]})
    once = written(merged(CONDITIONS, data, choices(False)))
    assert once["condition"].tolist() == CONDITIONS


def test_mutated_conditions_are_read_or_refused():
    rng, letters = np.random.default_rng(0), [*"X[],()&|'\"\\ 0.e-<>=%cNA\n", "", "é"]
    trials, refused = int(os.environ.get("ENDOPY_FUZZ", 500)), 0
    for trial in range(trials):
        text = list(CONDITIONS[trial % 2])
        for place in rng.integers(len(text), size=rng.integers(1, 4)):
            text[place] = letters[rng.integers(len(letters))]
        try:
            assert all(0 <= test.column < 2 for test in read_rules({"condition": ["".join(text)]}, 2)[0][0])
        except ValueError as error:
            assert str(error).startswith("rules: ")
            refused += 1
    assert 0 < refused < trials
