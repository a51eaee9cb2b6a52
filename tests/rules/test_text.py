"""Conditions read as a person would write them, and mean what they say."""

import numpy as np
import pandas as pd
import pytest

import endopy
from endopy.data.containers import as_table
from endopy.rules.build import from_literals
from endopy.rules.literal import Literal
from endopy.rules.text import conditions

PEOPLE = pd.DataFrame(
    {
        "hr": np.arange(24),
        "smoker": np.arange(24) % 2 == 0,
        "site": list("abcde" * 4 + "abcd"),
        "dose": np.r_[np.nan, np.linspace(0.5, 6, 23)],
        "visits": np.arange(24) // 6,
    }
)


def text(X, *literals, **options):
    return conditions(from_literals(as_table(X), [([Literal(*own) for own in literals], 1)]), **options)[0]


@pytest.mark.parametrize(
    ("literals", "expected"),
    [
        ([(0, "<=", 19.5), (0, ">", 15.5)], "16 <= hr < 20"),
        ([(0, "<=", 8.5), (0, ">", 7.5), (1, "<=", 0.5)], "hr = 8 & smoker = no"),
        ([(1, ">", 0.5), (4, "<=", 0.5)], "smoker = yes & visits = 0"),
        ([(2, "in", frozenset("ab"))], "site in {a, b}"),
        ([(2, "in", frozenset("abcd"))], "site != e"),
        ([(2, "in", frozenset("abc"))], "site not in {d, e}"),
        ([(3, "<=", 2.1, True), (3, ">", 1.1, True)], "(1.1 < dose <= 2.1 or missing)"),
        ([(3, "<=", 2.1, True), (3, ">", 1.1)], "1.1 < dose <= 2.1"),
    ],
)
def test_wording(literals, expected):
    assert text(PEOPLE, *literals) == expected


def test_abundances_are_present_or_absent():
    rng = np.random.default_rng(0)
    taxa = pd.DataFrame(
        rng.random((50, 3)) * (rng.random((50, 3)) < 0.5), columns=["Fusobacterium", "Roseburia", "c"]
    )
    assert text(taxa, (0, ">", 0.0), (1, "<=", 0.0)) == "Fusobacterium present & Roseburia absent"
    assert text(taxa, (0, ">", 0.0), plain=True) == "Fusobacterium > 0"
    assert (
        text(taxa, (0, ">", 0.25), name=str.upper, number=lambda _, cut: f"{cut:.0%}")
        == "FUSOBACTERIUM > 25%"
    )


def test_an_excluded_level_lets_a_new_label_pass_but_no_gap():
    rules = {"condition": ["X[,1] %in% c('a','b','c','d')"]}
    de = endopy.get_network(rules, PEOPLE[["site"]], PEOPLE["hr"])
    assert de.matches(pd.DataFrame({"site": ["a", "e", "new", None]}))["site != e"].tolist() == [
        True,
        False,
        True,
        False,
    ]
