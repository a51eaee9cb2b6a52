"""How well `de.interactions`, SHAP and endoR's edges find the true pairs of simulated studies.

    python benchmarks/recovery.py [--runs 30] [--ranked 10] [--forest] [--tuning] [part of a design's name ...]

All three explain the same model: XGBoost with 100 trees of depth 4, or a forest of 100 trees of depth 8.
The exit status is 1 if a design misses a target.
"""

import argparse
import sys
import time
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import shap
import xgboost
from recovery_designs import HELD_OUT, TUNING
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import average_precision_score

import endopy

FIRST_SEED = 1000
SHOWN = ("paper", "weak")


def fit(study, forest):
    if forest:
        kind = RandomForestClassifier if study.classes else RandomForestRegressor
        model = kind(100, max_depth=8, max_features="sqrt", random_state=0)
    else:
        kind = xgboost.XGBClassifier if study.classes else xgboost.XGBRegressor
        model = kind(n_estimators=100, max_depth=4, learning_rate=0.1, n_jobs=1)
    return model.fit(study.X, study.y)


def feature(column):
    return "group" if column.startswith("group") else column


def by_pair(first, second, values):
    """The sum of `values` for each pair of features."""
    sums = Counter()
    for x, y, value in zip(first, second, values, strict=True):
        sums[frozenset((feature(x), feature(y)))] += value
    return sums


def shap_scores(model, X):
    """Mean absolute interaction values, on as many rows as is bearable."""
    rows = X[: 200 if isinstance(model, xgboost.XGBModel) and X.shape[1] < 100 else 60]
    values = shap.TreeExplainer(model).shap_interaction_values(rows)
    sizes = np.abs(values[..., 1] if values.ndim == 4 else values).mean(axis=0)
    first, second = np.nonzero(np.triu(sizes, 1))
    return by_pair(X.columns[first], X.columns[second], sizes[first, second])


def edge_scores(de):
    names = dict(zip(de.nodes["var"], de.nodes["feature"], strict=True))
    return by_pair(de.edges["x"].map(names), de.edges["y"].map(names), de.edges["importance"])


def precision(scores, study):
    """Average precision over all pairs of features. A pair without a score comes last."""
    pairs = [frozenset(pair) for pair in combinations(sorted({*map(feature, study.X)}), 2)]
    truth = study.truth
    return average_precision_score(
        [pair in truth for pair in pairs], [scores.get(pair, -1) for pair in pairs]
    )


def run(design, seed, forest, ranked):
    study = design(np.random.default_rng(seed))
    model, ranked = fit(study, forest), ranked and bool(study.pairs)
    dummies = "group" if "groupa" in study.X else None
    options = {"discretize": ranked, "prune": ranked, "dummy_var": dummies, "progress": False}
    de = endopy.model2de(model, "auto", study.X, study.y, groups=study.groups, **options)
    start = time.process_time()
    pairs = de.interactions
    result = {"seconds": time.process_time() - start}
    called = by_pair(*pairs.loc[pairs["supported"], ["x", "y", "strength"]].to_numpy().T).keys()
    result |= {"pairs": len(study.truth), "found": len(called & study.truth)}
    result["false share"] = len(called - study.truth) / max(len(called), 1)
    if ranked:
        scores = {"endopy": by_pair(pairs["x"], pairs["y"], pairs["strength"])}
        scores |= {"SHAP": shap_scores(model, study.X), "endoR": edge_scores(de)}
        result |= {name: precision(score, study) for name, score in scores.items()}
    return result


def misses(name, row):
    """The targets that a design's means miss."""
    least = {"paper, 1,000 rows, 5%": 9, "paper, 1,000 rows, 15%": 8}.get(name, 0)
    peer = row.get("SHAP", np.nan)
    needed = (1 + peer) / 2 if peer < 0.95 else peer - 0.01
    checks = {
        "ranking": row.get("endopy", 1) < needed,
        "false share": row["false share"] > 0.1,
        "found": row["found"] < least,
    }
    return ", ".join(target for target, missed in checks.items() if missed)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--runs", type=int, default=30, help="simulations of each design")
    parser.add_argument("--ranked", type=int, default=10, help="how many of them also get the peers")
    parser.add_argument("--forest", action="store_true", help="explain a forest")
    parser.add_argument("--tuning", action="store_true", help="run all the tuning designs too")
    options = parser.parse_args()
    designs = {
        name: design for name, design in TUNING.items() if options.tuning or name.startswith(SHOWN)
    } | HELD_OUT
    columns, missed = ["endopy", "SHAP", "endoR", "found", "pairs", "false share", "seconds"], False
    print(f"{'design':28}", *(f"{column:>11}" for column in columns), " missed")
    for name, design in designs.items():
        if any(part in name for part in options.names):
            runs = [
                run(design, FIRST_SEED + i, options.forest, i < options.ranked) for i in range(options.runs)
            ]
            row = pd.DataFrame(runs).mean()
            missed |= bool(misses(name, row))
            print(
                f"{name:28}",
                *(f"{row.get(c, np.nan):11.3f}" for c in columns),
                "",
                misses(name, row),
                flush=True,
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
