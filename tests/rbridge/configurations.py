"""Random small models, tables and options, for checks against the real endoR."""

import subprocess

import numpy as np
import pandas as pd
from sklearn import ensemble
from xgboost import XGBClassifier, XGBRegressor

from endopy.rformat.write import dumps

KINDS = ("xgb", "forest", "boosting", "randomForest")

_FIT_IN_R = """
job <- readRDS(commandArgs(TRUE))
set.seed(job$seed)
saveRDS(file = commandArgs(TRUE), switch(job$kind,
  randomForest = randomForest::randomForest(job$X, job$y, ntree = 6, maxnodes = 7),
  ranger = ranger::ranger(x = job$X, y = job$y, num.trees = 6, max.depth = 3, num.threads = 1),
  gbm = gbm::gbm.fit(job$X, job$y, distribution = "gaussian", n.trees = 6, interaction.depth = 3,
                     n.minobsinnode = 3, shrinkage = 0.3, verbose = FALSE)))
"""


def table(rng, factor, dummies):
    """Awkward names, zeros as in abundances, a 0/1 column, and numbers that endoR does not cut short (R4)."""
    rows = int(rng.integers(60, 110))
    names = ["age (y)", "g__Blautia", "a & b", "q()", "it's", "x10", "x1", "z", "Z", "q"][
        : rng.integers(4, 11)
    ]
    X = pd.DataFrame(rng.uniform(1, 9, (rows, len(names))).round(rng.integers(1, 4)), columns=names)
    X[names[1]] *= rng.random(rows) < 0.6
    X["smoker"] = rng.integers(2, size=rows)
    signal = (X[names[0]] > 5) * (X[names[2]] - 5) + X[names[1]] / 3 + 2 * X["smoker"]
    site = pd.Categorical(rng.choice(["north's", "South", "east, far", "West"], rows))
    if factor or dummies:
        signal += 3 * (site == "South") - 2 * (site == "West")
        X = X.join(pd.get_dummies(site, prefix="site", dtype=float)) if dummies else X.assign(site=site)
    return X, signal + rng.normal(size=rows)


def fit(kind, X, y, classes, seed, folder):
    small = {"n_estimators": 6, "max_depth": 3, "random_state": seed}
    if kind == "xgb":
        return (XGBClassifier if classes else XGBRegressor)(**small, enable_categorical=True, n_jobs=1).fit(
            X, y
        )
    if kind in ("forest", "boosting"):
        name = ("RandomForest" if kind == "forest" else "GradientBoosting") + (
            "Classifier" if classes else "Regressor"
        )
        return getattr(ensemble, name)(**small, max_features=0.5).fit(X, y)
    path = folder / "model.rds"
    job = {"kind": kind, "X": X, "y": pd.Categorical(y) if classes else y, "seed": seed}
    path.write_bytes(dumps(job))
    subprocess.run(["Rscript", "-", path], input=_FIT_IN_R, text=True, check=True, capture_output=True)
    return path


def configuration(seed, folder, kind=None):
    """Seeds 0 to 31 give each kind of model in each task, with and without discretizing and resampling."""
    rng = np.random.default_rng(seed)
    kind = kind or KINDS[seed % 4]
    classes, discretize, resampling = (bool(seed >> bit & 1) for bit in (2, 3, 4))
    classes &= kind != "gbm"
    dummies = rng.random() < 0.3
    factor = not dummies and kind not in ("forest", "boosting") and rng.random() < 0.5
    X, signal = table(rng, factor, dummies)
    y = pd.qcut(signal, rng.choice([2, 2, 3]), labels=False) if classes else signal
    options = {
        "discretize": discretize,
        "k": int(rng.choice([2, 3, 4])),
        "filter": bool(rng.random() < 0.6),
        "min_imp": float(rng.choice([0.5, 0.7, 1])),
        "max_decay": float(rng.choice([0.01, 0.05, 0.2])),
        "type_decay": int(rng.choice([1, 2, 2])),
        "prune": bool(rng.random() < 0.85),
        "maxdepth": [None, None, 2][rng.integers(3)],
        "dummy_var": "site" if dummies else None,
    }
    if not factor and rng.random() < 0.35:
        options |= {"mode": "model", "k": 2}
    if resampling:
        options |= {
            "times": 3,
            "p": 0.8,
            "alpha_error": float(rng.choice([2, 8])),
            "pi_thr": 0.6,
            "seed": seed,
        }
    return (fit(kind, X, y, classes, seed, folder), "auto", X, y), options
