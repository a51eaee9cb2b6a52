"""Studies of random make, in search of any that gives pure noise a tiny p-value or a supported pair.

    python benchmarks/stress.py [first seed] [runs]

Each draws its size, kinds of feature, effects, outcome, covariate, subjects and weights. The effects are often strong,
since a fault in a test then shows most. It prints the worst studies, and fails if too many findings are false.
"""

import sys
import warnings
from dataclasses import dataclass

import lightgbm
import numpy as np
import pandas as pd
import xgboost

import endopy

FDR, ALARM = 0.1, 1e-3
TRUE = ["x0", "x1", "x2", "x3"]


def rare(rng, z):
    return np.exp(z) * (z > np.sort(z)[-rng.integers(4, 16)])


FEATURES = {
    "normal": lambda rng, z: z,
    "skewed": lambda rng, z: np.exp(2.5 * z),
    "sparse": lambda rng, z: np.exp(2 * z) * (z > np.quantile(z, rng.uniform(0.3, 0.9))),
    "binary": lambda rng, z: 1.0 * (z > np.quantile(z, rng.uniform(0.1, 0.9))),
    "count": lambda rng, z: np.floor(np.exp(z.clip(-3, 3))),
    "gappy": lambda rng, z: np.where(rng.random(len(z)) < rng.uniform(0.05, 0.6), np.nan, z),
    "category": lambda rng, z: pd.Categorical(
        rng.permutation(40)[(np.exp(z / 2) * rng.uniform(1, 8)).astype(int).clip(0, 39)]
    ),
    "rare": rare,
    "a few gaps": lambda rng, z: np.where(rng.random(len(z)) < 2 / len(z), np.nan, z),
    "outliers": lambda rng, z: np.where(rng.random(len(z)) < 2 / len(z), 1e6, z.round()),
}
# Each with the directions that no feature may be given.
EFFECTS = {
    "none": (lambda z: 0 * z[0], ""),
    "lines": (lambda z: z[0] - z[1] + z[2] / 2, "down up down"),
    "steps": (lambda z: 2.0 * (z[0] > 1) - 2 * (z[1] > 0) + 2 * (abs(z[2]) > 1), "down up"),
    "gate": (lambda z: 3.0 * (z[0] > 0.5) * (z[1] > 0) + z[2] / 2, "down down down"),
    "product": (lambda z: z[0] + z[1] * z[2], "down"),
    "triple": (lambda z: 4.0 * (z[0] > 0) * (z[1] > 0) * (z[2] > 0) + z[3] / 2, "down down down down"),
    "curve": (lambda z: np.exp(z[0]) + z[1] ** 2, "down"),
}


@dataclass
class Case:
    """Only the features `TRUE` have a part in the target, given the covariate."""

    about: str
    X: pd.DataFrame
    y: object
    model: object
    options: dict
    wrong: dict


def case(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.choice([60, 150, 400, 1500, 5000], p=[0.2, 0.25, 0.3, 0.2, 0.05]), rng.choice([8, 30, 100])
    effect, size = rng.choice(list(EFFECTS)), rng.choice([0.5, 1, 3])
    outcome = rng.choice(["class", "rare class", "number", "skewed", "heavy", "count", "survival"])
    design = rng.choice(["plain", "plain", "sites", "age", "subjects", "weights"])
    z, noise, options, eta = rng.standard_normal((p, n)), rng.logistic(size=n), {}, np.zeros(n)
    shared = rng.choice([0, 0, 0.3, 0.7])
    z[len(TRUE) :] = np.sqrt(1 - shared) * z[len(TRUE) :] + np.sqrt(shared) * rng.standard_normal(n)
    if design == "subjects":
        options["groups"] = groups = np.arange(n) // rng.choice([2, 5])
        z = 0.6 * z + 0.8 * rng.standard_normal((p, n))[:, groups]
        eta += rng.standard_normal(n)[groups]
    elif design == "weights":
        options["sample_weight"] = rng.lognormal(0, 0.7, n)
    eta += size * EFFECTS[effect][0](z)
    if design in ("sites", "age"):
        level = rng.integers(rng.choice([2, 5]), size=n) if design == "sites" else rng.uniform(0, 4, n)
        options["adjust"] = pd.Series(level.astype(str) if design == "sites" else level, name=design)
        share = level / level.max()
        eta = eta * (1 + rng.choice([0, 1.5]) * (share - 0.5)) + 2 * share
        z += rng.choice([0.5, 2]) * rng.standard_normal((p, 1)) * share
    kinds = rng.choice(list(FEATURES), rng.integers(1, 4), replace=False)
    makers = [
        *rng.choice([*(kind for kind in kinds if kind != "rare"), "normal"], len(TRUE)),
        *rng.choice(kinds, p - len(TRUE)),
    ]
    X = pd.DataFrame({f"x{i}": FEATURES[kind](rng, z[i]) for i, kind in enumerate(makers)})
    y, model = fitted(rng, X, outcome, eta - np.median(eta), noise, options)
    about = f"{n} x {p} {'/'.join(kinds)}, {size} {effect}, {outcome}, {design}"
    return Case(about, X, y, model, options, dict(zip(TRUE, EFFECTS[effect][1].split(), strict=False)))


def fitted(rng, X, outcome, eta, noise, options):
    """The target, and a small model of it."""
    settings = {"n_estimators": 30, "max_depth": 4, "min_child_samples": 3, "n_jobs": 1, "verbose": -1}
    if outcome.endswith("class"):
        y = (eta + noise > np.quantile(eta + noise, 0.5 if outcome == "class" else 0.9)).astype(int)
        return y, lightgbm.LGBMClassifier(**settings).fit(X, y)
    rate = np.exp(eta.clip(-8, 8) / 2)
    if outcome == "survival":
        times, ends = rng.exponential(1 / rate), rng.exponential(2, len(X))
        y = pd.DataFrame({"time": np.minimum(times, ends), "event": times < ends})
        model = xgboost.XGBRegressor(
            objective="survival:cox", n_estimators=30, max_depth=4, n_jobs=1, enable_categorical=True
        )
        return y, model.fit(X, np.where(y.event, y.time, -y.time))
    y = {
        "number": eta + noise / 2,
        "skewed": rate * np.exp(noise / 2),
        "heavy": eta + rng.standard_t(2, len(X)),
        "count": rng.poisson(rate * rng.gamma(3, 1 / 3, len(X))),
    }[outcome]
    return y, lightgbm.LGBMRegressor(objective="poisson" if outcome == "count" else "l2", **settings).fit(
        X, y
    )


def findings(study):
    """The findings and the false ones, of features and of pairs; and the least p-value and q-value among the false."""
    with warnings.catch_warnings(action="ignore"):
        de = endopy.model2de(study.model, "auto", study.X, study.y, n_jobs=1, **study.options)
        features, pairs = de.associations.query("supported"), de.interactions.query("supported")
    false = features[~features["feature"].isin(TRUE)]
    false_pairs = pairs[~(pairs["x"].isin(TRUE) & pairs["y"].isin(TRUE))]
    return {
        "features": len(features),
        "false": len(false),
        "p": false["p_value"].min() * study.X.shape[1],
        "view": "/".join(false["view"].unique()),
        "wrong way": int((features["feature"].map(study.wrong) == features["direction"]).sum()),
        "pairs": len(pairs),
        "false pairs": len(false_pairs),
        "q": false_pairs["q_value"].min(),
    }


def main(first=0, runs=1000):
    studies = ((seed, case(seed)) for seed in range(first, first + runs))
    table = pd.DataFrame([{"seed": seed, "about": one.about} | findings(one) for seed, one in studies])
    print(
        table[
            (table["p"] < ALARM) | (table["q"] < ALARM) | (table["false"] > 3) | (table["wrong way"] > 0)
        ].to_string(index=False)
    )
    features, false, wrong, pairs, false_pairs = table[
        ["features", "false", "wrong way", "pairs", "false pairs"]
    ].sum()
    print(
        f"Of {features:,} features, {false / features:.1%} are false, and {wrong / features:.1%} go the wrong way."
    )
    print(f"Of {pairs:,} pairs, {false_pairs / pairs:.1%} are false.")
    return bool(max((false + wrong) / features, false_pairs / pairs) > FDR)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
