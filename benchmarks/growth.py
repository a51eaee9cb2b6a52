"""How time and memory grow with the rows, features, trees and resamples, one at a time.

Usage: python benchmarks/growth.py [FIGURE]
"""

import os
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from timing import cost
from workloads import explain, simulate, simulate_sparse, stabilise, warm_up
from xgboost import XGBClassifier

from endopy.plots.style import HIGH, LOW


def boosted(rows: int = 10_000, trees: int = 100) -> tuple[Any, ...]:
    X, y = simulate(rows, 20)
    return XGBClassifier(n_estimators=trees, max_depth=6).fit(X, y), "xgb", X, y


def calls() -> Iterator[tuple[str, int, Any]]:
    for rows in 10_000, 100_000, 1_000_000:
        yield "Rows", rows, partial(explain, *boosted(rows=rows))
    for rows in 500, 5000, 50_000:
        X, y = simulate(rows, 20, regression=True)
        model = ExtraTreesRegressor(max_features="sqrt", random_state=0, n_jobs=-1).fit(X, y)
        yield "Rows, deep forest", rows, partial(explain, model, "auto", X, y)
    for columns in 200, 2000, 20_000:
        X, y = simulate_sparse(500, columns)
        model = RandomForestRegressor(max_features="sqrt", random_state=0, n_jobs=-1).fit(X, y)
        yield "Features", columns, partial(explain, model, "rf", X, y)
    for trees in 20, 200, 2000:
        yield "Trees", trees, partial(explain, *boosted(trees=trees))
    for times in 10, 100, 1000:
        yield "Resamples", times, partial(stabilise, *boosted(rows=1000), times=times)


def draw(table: pd.DataFrame, path: str) -> None:
    figure = Figure((11, 4.2), layout="constrained")
    axes = figure.subplots(2, 5, sharex="col", sharey="row")
    for pair, (name, own) in zip(axes.T, table.groupby("grows", sort=False), strict=True):
        for ax, measure, colour in zip(pair, ("CPU seconds", "added MB"), (HIGH, LOW), strict=True):
            last = own.iloc[-1]
            ax.loglog(
                own["size"],
                last[measure] * own["size"] / last["size"],
                ":",
                color="grey",
                label="proportional",
            )
            ax.loglog(own["size"], own[measure].clip(lower=1 if "MB" in measure else 0), "o-", color=colour)
            ax.spines[["top", "right"]].set_visible(False)
            ax.minorticks_off()
            ax.yaxis.set_major_formatter("{x:,g}")
        pair[1].set_xticks(own["size"], [f"{size:,}" for size in own["size"]], fontsize=8)
        pair[1].set_xlabel(name)
    axes[0, 0].set_ylabel("CPU seconds")
    axes[1, 0].set_ylabel("Memory added (MB)")
    axes[0, 0].legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=150)


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    rows = []
    for grows, size, call in calls():
        ours = cost(call, warm_up)
        rows.append(
            {
                "grows": grows,
                "size": size,
                "CPU seconds": ours.seconds,
                "added MB": ours.added,
                "peak MB": ours.peak,
            }
        )
    table = pd.DataFrame(rows)
    print(table.round(2).to_string(index=False))
    if len(sys.argv) > 1:
        draw(table, sys.argv[1])
