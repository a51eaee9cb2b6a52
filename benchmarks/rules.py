"""What the default's rules are worth: whether a planted group leads them, and how much of the model they keep.

Usage: python benchmarks/rules.py [planted] [tables]

`tables` reads ENDOPY_DATA. The limits of pruning were tuned on other planted groups than these, and on the tables
but `german` and `rotterdam`.
"""

import os
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from parts import run_parts, show_table
from scipy.special import expit, logit
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import train_test_split
from workloads import QUIET
from xgboost import XGBClassifier, XGBRegressor

import endopy

GROUPS = {
    "two tests": lambda X: (X["male"] == 1) & (X["chronic"] >= 2),
    "three tests": lambda X: (X["age"] >= 45) & (X["dose"] > 0.6) & (X["male"] == 0),
    "a range": lambda X: X["age"].between(35, 59) & (X["marker"] > 0),
    "levels": lambda X: X["site"].isin(list("bcf")) & (X["marker"] < 0.5),
}
RISKS = {
    "high risk, base 2%": (0.006, 0.08),
    "high risk, base 11%": (0.05, 0.4),
    "high risk, base 50%": (0.42, 0.78),
    "low risk, base 10%": (0.13, 0.01),
    "low risk, base 50%": (0.58, 0.2),
    "high mean": None,
}
SEEDS, ROWS, FIRST, JACCARD, ALIKE = 3, 4000, 5, 0.8, 0.8


def fitted(forest: bool, X: pd.DataFrame, y: Any) -> tuple[Any, Any]:
    """A default model, and what turns a table into its columns."""
    classes = len(np.unique(y)) == 2
    if not forest:
        return (XGBClassifier if classes else XGBRegressor)(enable_categorical=True, n_jobs=1).fit(
            X, y
        ), lambda X: X
    kind = RandomForestClassifier if classes else RandomForestRegressor
    return kind(random_state=0, max_features="sqrt" if classes else 0.5).fit(
        pd.get_dummies(X), y
    ), pd.get_dummies


def stable(*inputs: Any, **options: Any) -> endopy.DecisionEnsemble:
    return endopy.stability_selection(endopy.model2de_resampling(*inputs, **QUIET | options))


def planted() -> Iterator[dict[str, Any]]:
    """The share of runs in which one of the first five rules is the planted group. `weight` has an effect too."""
    for name, risks in RISKS.items():
        found = []
        for seed, (number, group) in product(range(SEEDS), enumerate(GROUPS.values())):
            rng = np.random.default_rng([seed, number])
            X = pd.DataFrame(rng.normal(size=(ROWS, 8)), columns=["marker", "weight", *"uvwxyz"])
            X = X.assign(
                male=rng.integers(2, size=ROWS),
                chronic=rng.poisson(1.5, ROWS),
                dose=rng.exponential(size=ROWS),
            )
            X = X.assign(
                age=rng.integers(20, 80, ROWS), site=pd.Categorical(rng.choice(list("abcdefg"), ROWS))
            )
            inside, other = group(X).to_numpy(), X["weight"].to_numpy() / 5
            y = inside + other + rng.normal(size=ROWS)
            if risks:
                y = (rng.random(ROWS) < expit(logit(np.take(risks, inside)) + other)).astype(int)
            model, columns = fitted(seed == 0, X, y)
            inputs, options = (model, "auto", columns(X), y), {"dummy_var": "site_" if seed == 0 else None}
            results = endopy.model2de(*inputs, **QUIET | options), stable(*inputs, **options)
            rows = (de.matches().to_numpy().T[:FIRST] for de in results)
            found.append(
                [((own & inside).sum(axis=1) >= JACCARD * (own | inside).sum(axis=1)).any() for own in rows]
            )
        yield {
            "group": name,
            "runs": len(found),
            **dict(zip(["one run", "stable"], np.mean(found, axis=0), strict=True)),
        }


def tables() -> Iterator[dict[str, Any]]:
    """Held-out R², or AUC above 0.5, of the model and of its stable rules; and repeats among the first 20 rules."""
    for path, forest in product(
        sorted(Path(os.environ["ENDOPY_DATA"], "tables").glob("*.csv*")), (False, True)
    ):
        X = pd.read_csv(path).drop(columns="dtime", errors="ignore")
        y = X.pop(X.columns[-1])
        X = X.astype({name: "category" for name in X if X[name].dtype.kind not in "biuf"})
        y = (y == y.value_counts().idxmin()).astype(int) if y.nunique() == 2 else y
        X, X_new, y, y_new = train_test_split(X, y, test_size=0.3, random_state=1)
        model, columns = fitted(forest, X, y)
        de, new = stable(model, "auto", columns(X), y), columns(X_new)
        if de.task == "regression":
            theirs, ours = (r2_score(y_new, own.predict(new)) for own in (model, de))
        else:
            theirs, ours = (
                roc_auc_score(y_new, p) - 0.5 for p in (model.predict_proba(new)[:, 1], de.predict_proba(new))
            )
        correlation = np.triu(de.matches().iloc[:, :20].corr(), 1)
        yield {
            "table": path.name.partition(".")[0],
            "model": "forest" if forest else "XGBoost",
            "score": "R²" if de.task == "regression" else "AUC - 0.5",
            "of the model": theirs,
            "of the rules": ours,
            "kept": min(ours / theirs, 1) if theirs > 0 else np.nan,
            "rules": len(de.rules),
            "repeats": (correlation.max(axis=0) >= ALIKE).sum(),
            "opposites": (correlation.min(axis=0) <= -ALIKE).sum(),
        }


if __name__ == "__main__":
    run_parts({part.__name__: partial(show_table, part) for part in (planted, tables)})
