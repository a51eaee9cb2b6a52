from itertools import combinations, product

import numpy as np
import pytest

from endopy.data.table import Table
from endopy.neural.mofn import Term, expand, holds, merge, passes, positive, term_text
from endopy.rules.literal import Literal


def random_case(seed):
    rng = np.random.default_rng(seed)
    cells = rng.integers(0, 3, (30, 5)).astype(float)
    cells[rng.random(cells.shape) < 0.1] = np.nan
    table = Table(tuple("abcde"), np.asfortranarray(cells), {0: ("x", "y", "z")})
    pool = [Literal(0, "in", frozenset(label)) for label in "xy"] + [Literal(1, "in", frozenset([2.0]))]
    pool += [Literal(column, op, cut) for column in (2, 3, 4) for op in ("<=", ">") for cut in (0.5, 1.5)]
    terms = []
    for n in rng.integers(1, 5, 3):
        literals = tuple(pool[i] for i in rng.choice(len(pool), n, replace=False))
        terms.append(Term(int(rng.integers(1, n + 1)), literals, bool(rng.integers(2))))
    return table, terms


def covered(literals, table):
    return np.all([passes(literal, table) for literal in literals], axis=0)


@pytest.mark.parametrize("seed", range(40))
def test_expansion_matches_plain_multiplication(seed):
    table, terms = random_case(seed)
    subsets = [combinations(term.literals, term.m) for term in (positive(each, table) for each in terms)]
    plain = {merge(sum(parts, ())) for parts in product(*subsets) if covered(sum(parts, ()), table).any()}
    rules = expand(terms, table)
    assert len(rules) == len(plain) and set(rules) == plain
    union = sum((covered(rule, table) for rule in rules), np.zeros(table.n_rows)) > 0
    assert np.array_equal(union, holds(terms, table))


def test_a_huge_expansion_is_refused_at_once():
    table = Table(tuple(map(str, range(60))), np.ones((3, 60), order="F"))
    with pytest.raises(ValueError, match="more than 10,000 plain rules"):
        expand([Term(30, tuple(Literal(column, ">", 0.5) for column in range(60)))], table)


def test_text():
    table = Table(("pain", "age"), np.zeros((1, 2), order="F"), {0: ("dull", "sharp", "none")})
    literals = Literal(0, "in", frozenset(["dull"])), Literal(1, ">", 40.5)
    assert term_text(Term(1, literals), table) == "at least 1 of {pain = dull, age > 40.5}"
    assert term_text(Term(1, literals, negated=True), table) == "pain != dull AND age <= 40.5"
