"""Simulated studies whose true pairs are known. Each design takes a random generator.

The method's constants were set on `TUNING` and variants of it, with seeds below 1000.
`HELD_OUT` had no part in that.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit


@dataclass
class Study:
    """`pairs` holds pairs of column names, as in "V1-V2". The columns that start with "group" are one feature."""

    X: pd.DataFrame
    y: np.ndarray
    pairs: str = ""
    groups: np.ndarray | None = None

    @property
    def truth(self):
        return {frozenset(pair.split("-")) for pair in self.pairs.split()}

    @property
    def classes(self):
        return self.y.dtype.kind == "i"


def frame(x):
    return pd.DataFrame(x, columns=[f"V{i + 1}" for i in range(x.shape[1])])


def normal(rng, n, p, r=0.0):
    """Standard normal columns, with correlation `r` between neighbours."""
    lag = np.abs(np.subtract.outer(np.arange(p), np.arange(p)))
    return rng.standard_normal((n, p)) @ np.linalg.cholesky(r**lag).T


def counts(rng, n, p, common=8):
    """Shares of reads, mostly zero. The first taxa are present in about half of the samples."""
    prevalence = np.r_[np.full(common, 0.55), rng.beta(0.6, 3, p - common)]
    abundance = np.exp(1.5 * normal(rng, n, p, 0.3) + np.r_[np.ones(common), rng.normal(0, 1, p - common)])
    abundance *= rng.random((n, p)) < prevalence
    reads = rng.multinomial(20_000, abundance / abundance.sum(axis=1, keepdims=True))
    return reads / 20_000


def draw(rng, log_odds):
    return (rng.random(len(log_odds)) < expit(log_odds)).astype(int)


def flip(rng, label, rate):
    return (label ^ (rng.random(len(label)) < rate)).astype(int)


def paper(rng, n, noise):
    x, group = rng.normal(0.5, 1, (n, 12)), rng.integers(4, size=n)
    v = x.T > 0
    label = np.choose(group, [v[0] == v[1], v[2], v[3] & v[4], v[5] & ~v[6]])
    X = frame(x).assign(**{f"group{name}": 1.0 * (group == i) for i, name in enumerate("abcd")})
    pairs = "V1-V2 V4-V5 V6-V7 " + " ".join(f"group-V{i}" for i in range(1, 8))
    return Study(X, flip(rng, label, noise), pairs)


def friedman(rng):
    v = rng.random((10, 500))
    y = 10 * np.sin(np.pi * v[0] * v[1]) + 20 * (v[2] - 0.5) ** 2 + 10 * v[3] + 5 * v[4]
    return Study(frame(v.T), y + rng.standard_normal(500), "V1-V2")


def correlated(rng, n=1000, r=0.7, strength=1.0, noise=1.0):
    v = normal(rng, n, 15, r).T
    y = 3 * v[0] + 2 * v[1] ** 2 + 3 * np.sin(2 * v[2]) + 3 * (v[3] > 0.3) - 2 * v[6] + np.exp(v[7])
    y += strength * (0.5 * v[4] * v[9] + 1.5 * (v[10] > 0) * (v[13] > 0) + 0.8 * v[0] * (v[12] > 0.5))
    pairs = "V5-V10 V11-V14 V1-V13" if strength else ""
    return Study(frame(v.T), y + noise * rng.standard_normal(n), pairs)


def logistic(rng, n=1000, strength=1.0):
    v = normal(rng, n, 12, 0.5).T
    odds = 2 * v[0] - 1.5 * v[1] + 2.5 * (v[2] > 0) + 2.5 * (v[5] > 0) + v[3] ** 2 - 4.5
    odds += strength * (1.2 * v[6] * v[9] + 1.5 * v[0] * np.sign(v[11]))
    return Study(frame(v.T), draw(rng, odds), "V7-V10 V1-V12" if strength else "")


def taxa(rng, strength=1.0):
    x = counts(rng, 200, 400)
    has = x.T > 0
    if not strength:
        return Study(frame(x), draw(rng, 2.5 * has[0] + 2.5 * has[1] - 2.0 * has[2] - 1.5))
    return Study(frame(x), flip(rng, (has[0] & has[1]) | (has[2] & ~has[3]), 0.05), "V1-V2 V3-V4")


def gate(rng, noise):
    v = normal(rng, 400, 10).T
    return Study(frame(v.T), flip(rng, (v[0] > 0) & (v[1] > 0.3), noise), "V1-V2")


def weak_gates(rng):
    x = normal(rng, 300, 20)
    v = x.T > 0
    return Study(frame(x), draw(rng, 2.0 * (v[0] & v[1]) + 2.0 * (v[2] & v[3]) - 1), "V1-V2 V3-V4")


def uneven_noise(rng):
    v = normal(rng, 800, 10, 0.4).T
    noise = np.exp(0.6 * v[0] + 0.6 * v[4]) * (rng.lognormal(0, 0.8, 800) - np.exp(0.32))
    return Study(frame(v.T), v[0] + 2 * v[1] + np.abs(v[4]) + noise)


def flipped_sum(rng):
    v = normal(rng, 1000, 10).T
    return Study(frame(v.T), flip(rng, v[0] + v[1] - v[2] > 0.5, 0.07))


def added_risks(rng):
    v = rng.random((10, 2000))
    risk = 0.03 + 0.4 * (v[0] > 0.5) + 0.3 * (v[1] > 0.6) + 0.24 * v[2]
    return Study(frame(v.T), (rng.random(2000) < risk).astype(int))


def subjects(rng, strength=0.0):
    who = np.repeat(np.arange(80), 6)
    v = (normal(rng, 80, 10)[who] + 0.3 * normal(rng, 480, 10)).T
    y = v[0] + strength * v[1] * v[2] + rng.standard_normal(80)[who] + 0.4 * rng.standard_normal(480)
    return Study(frame(v.T), y, "V2-V3" if strength else "", who)


def no_signal(rng, classes=True):
    y = rng.standard_normal(400)
    return Study(frame(normal(rng, 400, 20, 0.3)), (y > 0).astype(int) if classes else y)


TUNING = {
    "paper, 1,000 rows, 5%": partial(paper, n=1000, noise=0.05),
    "paper, 1,000 rows, 15%": partial(paper, n=1000, noise=0.15),
    "paper, 400 rows, 5%": partial(paper, n=400, noise=0.05),
    "paper, 400 rows, 15%": partial(paper, n=400, noise=0.15),
    "weak gates, 300 rows": weak_gates,
    "Friedman 1": friedman,
    "correlated": correlated,
    "logistic": logistic,
    "400 taxa, 200 rows": taxa,
    "gate": partial(gate, noise=0.1),
    "gate, no noise": partial(gate, noise=0),
    "subjects": partial(subjects, strength=1.0),
    "additive, correlated": partial(correlated, strength=0, r=0.85),
    "additive, no noise": partial(correlated, strength=0, noise=0),
    "additive, logistic": partial(logistic, strength=0),
    "additive, taxa": partial(taxa, strength=0),
    "additive, uneven noise": uneven_noise,
    "additive, flipped labels": flipped_sum,
    "additive, risks": added_risks,
    "additive, subjects": subjects,
    "no signal, classes": no_signal,
    "no signal, numbers": partial(no_signal, classes=False),
}


def survey(rng, strength=1.0):
    """Skewed, whole-number and yes-or-no columns, with heavy-tailed noise."""
    z = normal(rng, 700, 14, 0.4).T
    v = np.vstack([np.exp(0.7 * z[:4]), (2 * z[4:8]).round(), z[8:11] > 0.4, z[11:]])
    y = 2 * np.sqrt(v[0]) + 0.5 * v[1] + 0.4 * v[4] + 1.5 * v[8] + np.cos(2 * v[11])
    y += strength * (0.6 * v[5] * v[9] + 1.2 * v[12] * (v[2] > 1) + 0.7 * np.abs(v[13]) * v[4])
    return Study(frame(v.T), y + rng.standard_t(3, 700), "V6-V10 V13-V3 V14-V5" if strength else "")


def blocks(rng, strength=1.0):
    """Five blocks of four features, with a correlation of 0.75 inside each."""
    v = np.sqrt(0.75) * np.repeat(rng.standard_normal((5, 1500)), 4, 0) + 0.5 * rng.standard_normal(
        (20, 1500)
    )
    odds = 1.5 * v[0] + 2 * np.tanh(v[1]) - 1.5 * np.abs(v[4]) + 2 * (v[8] > 0.5) + v[9]
    odds += strength * (1.3 * v[12] * v[16] + 3.5 * (v[5] > 0) * (v[18] < 0) - 1)
    return Study(frame(v.T), draw(rng, odds), "V13-V17 V6-V19" if strength else "")


def community(rng, strength=1.0):
    """A measurement that follows the log shares of a few among 250 taxa."""
    x = counts(rng, 180, 250)
    level, has = np.log10(x.T + 1e-4) + 3, x.T > 0
    y = (
        level[0]
        - 0.7 * level[1]
        + 1.2 * has[2]
        + strength * (1.5 * has[3] * level[4] + 3.0 * (has[5] & has[6]))
    )
    return Study(frame(x), y + 0.8 * rng.standard_normal(180), "V4-V5 V6-V7" if strength else "")


def rare_class(rng, strength=1.0):
    """About one row in fifteen is a case."""
    v = normal(rng, 3000, 12, 0.3).T
    odds = -4 + v[0] + 0.8 * v[1] + 1.0 * (v[2] > 0) + strength * 2.5 * (v[4] > 0.5) * (v[8] > 0.5)
    return Study(frame(v.T), draw(rng, odds), "V5-V9" if strength else "")


def gaps(rng, strength=1.0):
    study = survey(rng, strength)
    study.X = study.X.mask(rng.random(study.X.shape) < 0.15)
    return study


def visits(rng):
    """Sixty subjects with five visits each, and one class for all visits of a subject."""
    who, traits = np.repeat(np.arange(60), 5), normal(rng, 60, 12)
    return Study(frame(traits[who] + 0.4 * normal(rng, 300, 12)), draw(rng, 1.5 * traits[:, 0])[who], "", who)


def noise_in_taxa(rng):
    return Study(frame(counts(rng, 150, 250)), draw(rng, np.zeros(150)))


HELD_OUT = {
    "survey, regression": survey,
    "survey, 15% missing": gaps,
    "correlated blocks, classes": blocks,
    "250 taxa, 180 rows": community,
    "rare class": rare_class,
    "additive, survey": partial(survey, strength=0),
    "additive, blocks": partial(blocks, strength=0),
    "additive, 250 taxa": partial(community, strength=0),
    "additive, rare class": partial(rare_class, strength=0),
    "additive, repeated visits": visits,
    "no signal, 250 taxa": noise_in_taxa,
}
