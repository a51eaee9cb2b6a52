from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from endopy.data.table import Table
from endopy.neural.mofn import Term, holds
from endopy.neural.trepan.marginals import Modeller
from endopy.neural.trepan.queries import Sampler
from endopy.neural.trepan.settings import Settings
from endopy.rules.literal import Literal
from tests.neural.trepan.cases import mixed_table

SHARP, SMOKER = Literal(2, "in", frozenset(["sharp"])), Literal(3, "in", frozenset([True]))
PATHS = [
    (Term(2, (Literal(0, ">", 0.33), Literal(0, "<=", 0.71), SHARP, SMOKER)),),
    (
        Term(1, (Literal(0, "<=", 0.2),), True),
        Term(2, (Literal(0, ">", 0.5), Literal(1, "<=", 0.45), SHARP), True),
    ),
    (
        Term(1, (Literal(0, ">", 0.8), SMOKER)),
        Term(2, (Literal(1, ">", 0.3), SHARP)),
        Term(1, (SMOKER,), True),
    ),
]


def everything(table):
    return np.arange(table.n_rows), np.ones(table.n_rows)


def marginals(table, **settings):
    return Modeller(table, Settings(**settings), (), False).fit(everything(table)).marginals


@pytest.mark.parametrize("path", PATHS)
def test_draws_match_plain_rejection(path):
    table, rng = mixed_table(0), np.random.default_rng(0)
    direct = Sampler(marginals(table), path, table).draw(20_000, rng)
    free = Sampler(marginals(table), (), table).draw(300_000, rng)
    kept = free[:, holds(path, replace(table, cells=free.T))]
    assert holds(path, replace(table, cells=direct.T)).all()
    for mix in (*np.eye(4), np.array([3, -2, 1, 1])):
        assert stats.ks_2samp(mix @ direct, mix @ kept, method="asymp").pvalue > 1e-3


@pytest.mark.parametrize("path", PATHS)
def test_anchored_queries_follow_the_path_even_from_rows_with_missing_cells(path):
    table, rng = mixed_table(1, 200, missing=0.2), np.random.default_rng(0)
    ruled_out = [holds([term._replace(negated=not term.negated)], table) for term in path]
    rows = np.flatnonzero(~np.any(ruled_out, axis=0))
    sampler = Sampler(marginals(table), path, table)
    block = sampler.anchored(sampler.draw(5000, rng), (rows, np.ones(len(rows))), 0.75, rng)
    assert holds(path, replace(table, cells=block.T)).all() and not np.isnan(block).any()
    assert 0.5 < np.isin(block[1], table.cells[:, 1]).mean() < 0.9


@pytest.mark.parametrize(("width", "sd"), [("sqrt", 1 / 10), ("log", 1 / np.log(100))])
def test_the_marginal_is_a_gaussian_kernel_density_within_the_range(width, sd):
    rng = np.random.default_rng(0)
    x = 1000 + 50 * rng.beta(0.5, 2, 100)
    table = Table(("x",), x[:, None])
    plain = rng.choice(x, 30_000) + rng.normal(0, sd * np.ptp(x), 30_000)
    (drawn,) = Sampler(marginals(table, kernel_width=width), (), table).draw(20_000, rng)
    assert x.min() <= drawn.min() and drawn.max() <= x.max()
    assert (
        stats.ks_2samp(drawn, plain[(plain >= x.min()) & (plain <= x.max())], method="asymp").statistic < 0.02
    )


def test_a_region_without_examples_is_drawn_uniformly_and_a_contradiction_not_at_all():
    table, rng = Table(("x",), np.repeat([0.0, 1.0], 500)[:, None]), np.random.default_rng(0)
    gap = Term(2, (Literal(0, ">", 0.4), Literal(0, "<=", 0.6)))
    (drawn,) = Sampler(marginals(table), [gap], table).draw(2000, rng)
    assert stats.kstest(drawn, "uniform", (0.4, 0.2)).pvalue > 1e-3
    assert Sampler(marginals(table), [gap, Term(1, (Literal(0, "<=", 0.1),))], table).draw(9, rng).shape == (
        1,
        0,
    )


@pytest.mark.parametrize("column", [0, 2])
def test_a_child_gets_its_own_model_at_the_plain_p_value(column):
    table = mixed_table(3, 300)
    cells = table.cells[:, column]
    rows = np.flatnonzero((cells > np.median(cells)) | (np.arange(300) % 3 == 0))
    if column in table.levels:
        a, b = np.bincount(cells[rows].astype(int)), np.bincount(cells.astype(int))
        ratio = np.sqrt(b.sum() / a.sum())
        p = stats.chi2.sf(((a * ratio - b / ratio) ** 2 / (a + b)).sum(), 3)
    else:
        root = np.sqrt(len(rows) * 300 / (len(rows) + 300))
        p = stats.kstwobign.sf((root + 0.12 + 0.11 / root) * stats.ks_2samp(cells[rows], cells).statistic)

    def inherits(**settings):
        modeller = Modeller(table, Settings(**settings), (), False)
        model = modeller.fit(everything(table))
        return modeller.choose((rows, np.ones(len(rows))), model, {0, 1, 2, 3} - {column}) is model

    assert inherits(distribution_alpha=0.99 * p) and not inherits(distribution_alpha=1.01 * p)
    assert inherits(distribution_type="global") and inherits(min_estimation_fraction=0.9)
