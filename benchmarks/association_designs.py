"""Simulated studies whose true features are known. Each design takes a random generator.

The method's constants were set on `TUNING` and `NULL`, with seeds below 1000. `HELD_OUT` had no part in that.
"""

import os
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import recovery_designs
from recovery_designs import counts, draw, flip, frame, normal


@dataclass
class Study:
    """`true` gives the direction of each column that the target was made from, by position: 1, -1, or 0 for neither.

    `proxies` go with the target only through those. To report one is neither a success nor a false finding.
    """

    X: pd.DataFrame
    y: np.ndarray
    true: dict[int, int] = field(default_factory=dict)
    proxies: set[int] = field(default_factory=set)
    groups: np.ndarray | None = None
    adjust: pd.DataFrame | None = None
    weights: np.ndarray | None = None
    model: object = None

    @property
    def classes(self):
        return self.y.dtype.kind == "i"


def signs(*values):
    return dict(enumerate(values))


def linear(rng, n=200, p=300, size=0.9):
    x, beta = rng.standard_normal((n, p)), size * np.array([1.3, -1.2, 1.1, -1, 0.9, 0.8])
    return Study(frame(x), draw(rng, x[:, :6] @ beta), signs(*np.sign(beta)))


def small(rng):
    x = rng.standard_normal((60, 40))
    return Study(frame(x), x[:, :3] @ [0.8, -0.7, 0.6] + rng.standard_normal(60), signs(1, -1, 1))


def shapes(rng, n=500, p=60, size=1.0):
    v = rng.standard_normal((p, n))
    eta = (
        1.5 * (v[0] > 0.8)
        - 1.3 * (v[1] > -0.4)
        + 1.4 * (np.abs(v[2]) > 1)
        + 2.2 * ((v[3] > 0) & (v[4] < 0.3))
    )
    eta += 0.9 * (v[0] < 0) * v[5]
    return Study(frame(v.T), draw(rng, size * (eta - eta.mean())), signs(1, -1, 0, 1, -1, 1))


def parity(rng):
    v = rng.random((25, 600)) > 0.5
    eta = 1.6 * (v[0] ^ v[1]) + 1.8 * (v[2] ^ v[3] ^ v[4]) + 1.0 * v[5] - 2.2
    return Study(frame(v.T + rng.random((600, 25)) - 1), draw(rng, eta), signs(0, 0, 0, 0, 0, 1))


def paper(rng, n=1000, noise=0.15):
    """The simulation of the endoR paper, in which each of four groups has a rule of its own."""
    study = recovery_designs.paper(rng, n, noise)
    X = study.X.iloc[:, :12].assign(group=study.X.iloc[:, 12:].idxmax(axis=1).astype("category"))
    return Study(X, study.y, signs(1, 1, 1, 1, 1, 1, -1) | {12: 0})


def blocks(rng, n=300, r=0.7):
    x = np.sqrt(r) * np.repeat(rng.standard_normal((n, 20)), 5, axis=1) + np.sqrt(1 - r) * normal(rng, n, 100)
    true = {0: 1, 5: -1, 10: 1, 15: -1}
    y = x[:, list(true)] @ [0.45, -0.35, 0.28, -0.22] + rng.standard_normal(n)
    return Study(frame(x), y, true, set(range(20)))


def copies(rng, n=200):
    """Beside four causes, ten blocks of twenty near copies that have no effect."""
    x = np.sqrt(0.9) * np.repeat(rng.standard_normal((n, 10)), 20, axis=1) + np.sqrt(0.1) * normal(
        rng, n, 200
    )
    causes = rng.standard_normal((n, 4))
    return Study(frame(np.c_[causes, x]), draw(rng, causes @ [1.1, -1, 0.9, 0.8]), signs(1, -1, 1, 1))


def heavy(rng, n=300, p=100):
    x = np.exp(1.5 * rng.standard_normal((n, p))) * (rng.random((n, p)) < rng.uniform(0.1, 0.7, p))
    y = np.log1p(x[:, :4]) @ [0.8, -0.7, 0.6, 0.5] + 0.9 * (x[:, 4] > 0) - 0.1 * x[:, 5]
    return Study(frame(x), y + rng.standard_t(2.5, n), signs(1, -1, 1, 1, 1, -1))


def rare_taxa(rng, n=600, p=80):
    """Most features are present in a few rows only, and two common ones form a strong gate."""
    x = rng.lognormal(size=(n, p)) * (rng.random((n, p)) < np.geomspace(0.005, 0.1, p))
    x[:, :3] = rng.standard_normal((n, 3))
    return Study(frame(x), draw(rng, 4 * (x[:, 0] > 0.6) * (x[:, 1] > 0) + 0.7 * x[:, 2] - 1), signs(1, 1, 1))


@cache
def _species():
    """The species of the colorectal cancer studies, by sample; made-up ones without `ENDOPY_DATA`."""
    if "ENDOPY_DATA" not in os.environ:
        return counts(np.random.default_rng(0), 551, 480)
    table = pd.read_csv(Path(os.environ["ENDOPY_DATA"]) / "studies/crc/species.csv.gz", index_col=0)
    return table.to_numpy().T if table.shape[1] == 551 else table.to_numpy()


def taxa(rng, n=130, planted=4, whole=False):
    """Real taxa. Those whose ranks correlate at 0.3 with a planted one are proxies. Nearly all others do so weakly,
    so they are taken from other samples, unless `whole`: their weak but real associations then count as false."""
    every = _species()
    ranks = pd.DataFrame(every).rank().to_numpy()
    ranks = (ranks - ranks.mean(axis=0)) / (ranks.std(axis=0) + 1e-9)
    true = rng.choice(np.flatnonzero((every > 0).mean(axis=0) > 0.3), planted, replace=False)
    sign = rng.choice([-1, 1], planted)
    rows, eta = rng.choice(len(every), n, replace=False), 1.3 * ranks[:, true] @ sign
    close = (np.abs(ranks.T @ ranks[:, true]) / len(ranks)).max(axis=1, initial=0) > 0.3
    true = dict(zip(true.tolist(), sign.tolist(), strict=True))
    x = np.where(close | whole, every[rows], every[rng.choice(len(every), n, replace=False)])
    return Study(frame(x), draw(rng, eta[rows]), true, set(np.flatnonzero(close).tolist()))


def shifted(rng, n=120, p=200):
    """Differential abundance: the class moves ten taxa, and a rank test of each alone is all but the best test."""
    y, sign = rng.permutation(np.arange(n) % 2), np.resize([1, -1], 10)
    latent = rng.standard_normal((n, p))
    latent[:, :10] += np.outer(y - 0.5, sign * np.linspace(0.5, 1.1, 10))
    floor = np.r_[rng.uniform(-1.5, 0.3, 10), rng.uniform(-1.5, 1.8, p - 10)]
    return Study(frame(np.exp(2 * latent) * (latent > floor)), y, signs(*sign))


def rare(rng, n=2000, p=60):
    x = rng.standard_normal((n, p))
    x[:, 3:] = np.exp(x[:, 3:]) * (rng.random((n, p - 3)) < np.r_[0.1, np.geomspace(0.005, 0.5, p - 4)])
    eta = -4.4 + x[:, :2] @ [0.7, -0.55] + 1.4 * (x[:, 2] > 1) + 1.4 * (x[:, 3] > 0)
    return Study(frame(x), draw(rng, eta), signs(1, -1, 1, 1))


def categories(rng, n=1000, classes=True):
    sizes = [4, 12, 50, 2, 3, 5, 8, 12, 20, 30, 50, 100, 200, 400]
    codes = [rng.choice(size, n, p=rng.dirichlet(np.full(size, 2.0))) for size in sizes]
    x = rng.standard_normal((n, 10))
    eta = sum(
        rng.permutation(np.linspace(-s, s, k))[c]
        for s, k, c in zip([0.5, 0.7, 1], sizes, codes, strict=False)
    )
    eta += 0.35 * x[:, 0]
    X = frame(np.column_stack([*codes, x]))
    X[X.columns[: len(sizes)]] = X.iloc[:, : len(sizes)].astype(int).astype("category")
    y = draw(rng, eta - 1) if classes else np.exp(0.4 * eta + rng.standard_normal(n))
    return Study(X, y, signs(0, 0, 0) | {len(sizes): 1})


def missing(rng, n=400, p=50):
    x = rng.standard_normal((n, p))
    gaps = rng.random((n, p)) < rng.uniform(0.05, 0.5, p)
    eta = x[:, :4] @ [0.9, -0.8, 0.7, -0.6] + 1.3 * (gaps[:, 4] - 0.3)
    return Study(frame(np.where(gaps, np.nan, x)), draw(rng, eta), signs(1, -1, 1, -1, 0))


def repeated(rng, subjects=60, most=20, p=80, kind="constant", size=1.0):
    """From 2 to `most` samples a subject. The target is constant within subjects, or a class or number that varies."""
    groups = np.repeat(np.arange(subjects), rng.integers(2, most + 1, subjects))
    own, share = (
        rng.standard_normal((subjects, p)),
        np.r_[np.full(4, 0.6), rng.uniform(0.1, 1.1, p - 4).clip(max=1)],
    )
    x = np.sqrt(share) * own[groups] + np.sqrt(1 - share) * rng.standard_normal((len(groups), p))
    beta = size * np.array([1.0, -0.9, 0.8, -0.7])
    if kind == "constant":
        y = draw(rng, 2 * own[:, :4] @ beta)[groups]
    else:
        drift = rng.standard_normal((2, subjects))[:, groups]
        time = np.arange(len(groups)) - np.searchsorted(groups, groups)
        x[:, 4::3] += 0.1 * time[:, None] * rng.standard_normal((subjects, p))[groups, 4::3]
        eta = x[:, :4] @ beta * 0.5 + drift[0] + 0.1 * time * drift[1]
        y = draw(rng, 2 * eta) if kind == "class" else eta + 1.5 * rng.standard_normal(len(groups))
    x[:, 1::2] = np.exp(x[:, 1::2]) * (x[:, 1::2] > np.linspace(-1, 1.5, p // 2))
    return Study(frame(x), y, signs(*np.sign(beta)) if size else {}, groups=groups)


def paired(rng, pairs=40, p=150, size=1.0):
    groups, y = np.repeat(np.arange(pairs), 2), np.arange(2 * pairs) % 2
    x = 1.5 * rng.standard_normal((pairs, p))[groups] + rng.standard_normal((2 * pairs, p))
    x[:, :5] += size * np.outer(y - 0.5, [1.5, -1.3, 1.2, -1.1, 1])
    x = np.exp(x) * (x > np.r_[np.full(5, -1), rng.uniform(-2, 3, p - 5)])
    return Study(frame(x), y, signs(1, -1, 1, -1, 1) if size else {}, groups=groups)


def confounded(rng, n=400, p=80, classes=True, size=1.0):
    """Age, through a wave and a step, and the batch drive the target and half of the features."""
    age, batch = rng.uniform(20, 80, n), rng.integers(5, size=n)
    drivers = np.column_stack(
        [np.sin(age / 7), age > 57, (age - 50) / 17, np.array([-1, 1, 0, 0.5, -1.5])[batch]]
    )
    x = rng.standard_normal((n, p))
    eta = size * x[:, :3] @ [0.9, -0.7, 0.6] + drivers @ [1.2, 1.5, 0.3, 1] - 0.5
    x[:, ::2] += drivers @ rng.standard_normal((4, p // 2))
    x[:, ::4] = np.exp(x[:, ::4]) * (x[:, ::4] > np.linspace(-2, 2, p // 4))
    y = draw(rng, eta) if classes else eta + (1 + 2 * (batch == 1)) * rng.standard_normal(n)
    adjust = pd.DataFrame({"age": age, "batch": pd.Categorical(batch)})
    return Study(frame(x), y, signs(1, -1, 1) if size else {}, adjust=adjust)


def large(rng, n=100_000, p=12):
    v = rng.standard_normal((p, n))
    eta = v[0] - 0.5 * (v[1] > 1) + 0.035 * v[2] + 0.03 * v[3] ** 2 + 0.12 * (v[4] > 0) * (v[0] > 0)
    return Study(frame(v.T), draw(rng, eta - 1), signs(1, -1, 1, 0, 1))


def oversampled(study, rng):
    rows = np.r_[
        np.arange(len(study.y)), rng.choice(np.flatnonzero(study.y), len(study.y) - 2 * study.y.sum())
    ]
    return replace(study, X=study.X.iloc[rows].reset_index(drop=True), y=study.y[rows])


def noise(rng, n, p, target, sparse=False):
    x = counts(rng, n, p) if sparse else normal(rng, n, p, 0.5)
    y = {
        "class": lambda: rng.permutation(np.arange(n) % 2),
        "rare": lambda: rng.permutation(np.arange(n) < n // 20).astype(int),
        "skewed": lambda: np.exp(2 * rng.standard_normal(n)),
        "zeros": lambda: rng.exponential(size=n) * (rng.random(n) < 0.1),
    }[target]()
    return Study(frame(x), y)


def weighted(rng, target="rare"):
    study = noise(rng, 400, 60, target, sparse=True)
    balanced = np.where(study.y == 1, 19.0, 1.0)
    return replace(
        study, weights=balanced if target == "rare" else np.exp(study.X["V1"].rank(pct=True) * 3).to_numpy()
    )


def friedman(rng):
    v = rng.random((50, 150))
    y = 10 * np.sin(np.pi * v[0] * v[1]) + 20 * (v[2] - 0.5) ** 2 + 10 * v[3] + 5 * v[4]
    return Study(frame(v.T), y + 2 * rng.standard_normal(150), signs(1, 1, 0, 1, 1))


def rule_list(rng):
    """A tree of depth three over yes-or-no columns and scores, with wrong labels."""
    x = np.column_stack([rng.random((800, 20)) < rng.uniform(0.3, 0.6, 20), rng.integers(1, 6, (800, 20))])
    label = np.where(
        x[:, 0], (x[:, 20] > 2) & (x[:, 1] == 0), (x[:, 21] == 3) | ((x[:, 2] == 1) & (x[:, 22] > 3))
    )
    return Study(frame(x * 1.0), flip(rng, label, 0.2), {0: 0, 1: -1, 2: 1, 20: 1, 21: 0, 22: 1})


def visits(rng):
    """Overdispersed counts, mostly zero."""
    x = np.column_stack([rng.gamma(1.5, size=(1500, 20)), rng.poisson(0.3, (1500, 20))])
    mean = np.exp(
        -1.2 + 0.2 * x[:, 0] - 0.5 * (x[:, 1] > 1) + 0.35 * x[:, 20] + 0.5 * (np.abs(x[:, 2] - 1.5) > 1)
    )
    return Study(frame(x), rng.poisson(mean * rng.gamma(1, size=1500)) * 1.0, {0: 1, 1: -1, 2: 0, 20: 1})


def cohorts(rng):
    """Repeated samples from three cohorts, with shares of reads and different rates of disease."""
    groups = np.repeat(np.arange(150), rng.integers(1, 6, 150))
    cohort = rng.integers(3, size=150)
    own = rng.standard_normal((150, 100))
    y = draw(rng, own[:, :4] @ [1.4, -1.2, 1.1, 1] + np.array([-2, 0, 1.5])[cohort])
    latent = (own + rng.standard_normal((3, 100))[cohort])[groups] + 0.7 * rng.standard_normal(
        (len(groups), 100)
    )
    x = np.exp(latent) * (latent > np.r_[np.full(4, -1), rng.uniform(-2, 2, 96)])
    adjust = pd.DataFrame({"cohort": pd.Categorical(cohort[groups])})
    return Study(frame(x), y[groups], signs(1, -1, 1, 1), groups=groups, adjust=adjust)


def reads(rng, n=160, p=250):
    """Shares of multinomial reads at uneven depths. The class changes eight minor taxa from 2.5 to 5 times."""
    y, sign = rng.permutation(np.arange(n) < 0.4 * n).astype(int), np.resize([1, -1], 8)
    level = np.r_[rng.uniform(-1.5, 0.5, 8), rng.normal(-1, 2.5, p - 8)]
    logs = level + rng.standard_normal((n, p)) * np.r_[np.full(8, 1.8), rng.uniform(1, 2.5, p - 8)]
    logs[:, :8] += np.outer(y - 0.5, sign * np.log(np.linspace(2.5, 5, 8)))
    shares = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
    x = rng.multinomial(rng.integers(2000, 20_000, n), shares)
    return Study(frame(x / x.sum(axis=1, keepdims=True)), y, signs(*sign))


def clinic(rng, n=700):
    """Skewed measurements with gaps, scores, rare diagnoses and categories."""
    numbers, scores = rng.gamma(2, size=(n, 15)), rng.binomial(4, 0.4, (n, 10))
    flags, codes = rng.random((n, 15)) < np.geomspace(0.3, 0.01, 15), rng.integers(6, size=(n, 5))
    eta = 0.5 * np.log(numbers[:, 0]) - 0.9 * (numbers[:, 1] > 3) + 0.35 * scores[:, 0] + 0.7 * flags[:, 0]
    eta += 1.2 * flags[:, 6] + 0.9 * (codes[:, 0] == 2)
    numbers[rng.random(numbers.shape) < 0.1] = np.nan
    X = frame(np.column_stack([numbers, scores, flags, codes]))
    X[X.columns[40:]] = X.iloc[:, 40:].astype(int).astype("category")
    return Study(X, draw(rng, eta - 2), {0: 1, 1: -1, 15: 1, 25: 1, 31: 1, 40: 0})


def windows(rng, n=350, p=80):
    """A number made of a window, a U, a step in a tail and a gate."""
    v = rng.random((p, n))
    y = 0.7 * (np.abs(v[0] - 0.6) < 0.2) + 3.5 * (v[1] - 0.45) ** 2 + 0.9 * (v[2] > 0.85)
    y += 1.1 * ((v[3] > 0.5) & (v[4] > 0.6))
    return Study(frame(v.T), y + rng.standard_normal(n), signs(0, 0, 1, 1, 1))


def polygenic(rng, n=1500, p=400):
    """Twenty small effects of genotypes."""
    share = rng.uniform(0.05, 0.5, p)
    x, sign = rng.binomial(2, share, (n, p)), np.resize([1, -1], 20)
    y = x[:, :20] @ (sign * np.linspace(0.1, 0.25, 20)) + rng.standard_normal(n)
    return Study(frame(x * 1.0), y, signs(*sign))


def single(rng, n=150, p=30):
    """One true feature, so that each false finding weighs most."""
    x = rng.lognormal(size=(n, p))
    return Study(frame(x), draw(rng, 0.8 * np.log(x[:, 0])), signs(1))


TUNING = {
    "linear, 200 x 300": linear,
    "linear number, 60 x 40": small,
    "steps, U, gates, 500 x 60": shapes,
    "parities, 600 x 25": parity,
    "endoR's paper, 1,000 x 13": paper,
    "endoR's paper, 400 x 13": partial(paper, n=400, noise=0.05),
    "correlated blocks, 300 x 100": blocks,
    "blocks of copies, 200 x 204": copies,
    "sparse, heavy-tailed, 300 x 100": heavy,
    "rare taxa and a gate, 600 x 80": rare_taxa,
    "real taxa, 130 rows": taxa,
    "shifted taxa, 120 x 200": shifted,
    "rare class, 2,000 x 60": rare,
    "many levels, 1,000 x 24": categories,
    "missing values, 400 x 50": missing,
    "repeats, constant class": repeated,
    "repeats, varying number": partial(repeated, subjects=30, kind="number"),
    "repeats, varying class": partial(repeated, subjects=30, kind="class"),
    "paired, 80 x 150": paired,
    "confounded class": confounded,
    "confounded number": partial(confounded, classes=False),
    "Friedman, 150 x 50": friedman,
    "rule list, 800 x 40": rule_list,
    "counts, 1,500 x 40": visits,
    "cohorts with repeats": cohorts,
    "many levels, skewed number": partial(categories, n=600, classes=False),
    "weak shapes, 100,000 x 12": large,
}
NULL = {
    "null: classes, 60 x 200": partial(noise, n=60, p=200, target="class"),
    "null: classes, 12 x 300": partial(noise, n=12, p=300, target="class"),
    "null: 5 features": partial(noise, n=100, p=5, target="class"),
    "null: real taxa": partial(taxa, planted=0),
    "null: rare class, rare taxa": partial(noise, n=300, p=100, target="rare", sparse=True),
    "null: skewed number, taxa": partial(noise, n=100, p=100, target="skewed", sparse=True),
    "null: mostly zeros, taxa": partial(noise, n=200, p=60, target="zeros", sparse=True),
    "null: oversampled": lambda rng: oversampled(noise(rng, 200, 40, "rare"), rng),
    "null: class weights": weighted,
    "null: survey weights": partial(weighted, target="skewed"),
    "null: 16 subjects, constant": partial(repeated, subjects=16, size=0),
    "null: 8 subjects, number": partial(repeated, subjects=8, kind="number", size=0),
    "null: 25 subjects, class": partial(repeated, subjects=25, kind="class", size=0),
    "null: 12 pairs": partial(paired, pairs=12, size=0),
    "null: confounded class": partial(confounded, size=0),
    "null: confounded number": partial(confounded, classes=False, size=0),
}
HELD_OUT = {
    "shares of reads, 160 x 250": reads,
    "a clinic's table, 700 x 45": clinic,
    "windows and gates, 350 x 80": windows,
    "small effects, 1,500 x 400": polygenic,
    "one effect, 150 x 30": single,
}
