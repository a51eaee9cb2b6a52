"""Small problems, and a reader of printed rules that shares no code with the package."""

import operator
import re

import numpy as np
import pandas as pd

BOOLEANS = pd.DataFrame(np.indices([2] * 8).reshape(8, -1).T, columns=[f"x{i}" for i in range(1, 9)])
THREE_OF_FIVE = (BOOLEANS.iloc[:, :5].sum(axis=1) >= 3).to_numpy()
XOR = (BOOLEANS["x1"] ^ BOOLEANS["x2"]).to_numpy()

_LIT = ["abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg"]
SEGMENTS = pd.DataFrame({segment: [segment in lit for lit in _LIT] for segment in "abcdefg"})
PARITY = np.array(["even", "odd"] * 5)

_OPERATORS = {">": operator.gt, "<=": operator.le, "=": operator.eq, "!=": operator.ne}


def patients(n, seed):
    """A frame with every kind of column, and three classes that depend on it."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age (years)": rng.integers(20, 80, n),
            "Prevotella copri": rng.lognormal(-9, 2, n),
            "smoker": rng.random(n) < 0.4,
            "site": rng.choice(["gut", "skin", "mouth"], n),
            "sex": pd.Categorical(rng.choice(["f", "m"], n)),
        }
    )
    risk = (X["age (years)"] > 50).astype(int) + X["smoker"] + (X["Prevotella copri"] > np.exp(-9))
    return X, np.select([(X["site"] != "gut") & (X["sex"] == "f"), risk >= 2], ["other", "ill"], "well")


def read_literally(text, X):
    """The class, as text, that the printed rules give to each row of the frame `X`."""

    def literal(words):
        name, sign, value = re.fullmatch(r"(.+) (>|<=|=|!=) (.+)", words).groups()
        if sign in ("=", "!="):
            return _OPERATORS[sign](X[name].astype(str), value).to_numpy()
        return _OPERATORS[sign](X[name].astype(float), float(value)).to_numpy()

    def term(words):
        if count := re.fullmatch(r"at least (\d+) of \{(.+)\}", words):
            return sum(literal(each) for each in count[2].split(", ")) >= int(count[1])
        return literal(words)

    *lines, last = text.split("\n")
    answers = np.full(len(X), last.removeprefix("ELSE "), object)
    for line in reversed(lines):
        condition, label = line.removeprefix("IF ").split(" THEN ")
        answers[np.all([term(each) for each in condition.split(" AND ")], axis=0)] = label
    return answers
