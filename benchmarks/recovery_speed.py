"""What `de.interactions` costs, beside the fit of a boosted model to the same rows.

    python benchmarks/recovery_speed.py [part of a table's name ...]

The tables have many true effects, which is the costly case. `bike` needs the folder `ENDOPY_DATA`.
"""

import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from timing import cpu_seconds
from workloads import QUIET, simulate

import endopy


def many_effects(rows, columns, classes=False):
    """Fourteen effects of single features, four pairs and a triple."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(columns, rows))
    y = x[:10].sum(axis=0) / 2 + np.sin(2 * x[10]) + x[11] ** 2 / 2 + np.abs(x[12]) + (x[13] > 0.5)
    y += x[0] * x[1] + x[2] * (x[3] > 0) + x[14] * x[15] / 2 + np.tanh(x[16]) * x[17]
    y += 2 * (x[4:7] > 0).all(axis=0) + rng.normal(size=rows)
    return pd.DataFrame(x.T).add_prefix("v"), y > np.median(y) if classes else y


def many_levels():
    X, y = simulate(20_000, 10, regression=True)
    rng = np.random.default_rng(0)
    codes = rng.integers(1000, size=(2, len(y)))
    return X.assign(a=pd.Categorical(codes[0]), b=pd.Categorical(codes[1])), y + rng.normal(size=1000)[
        codes
    ].sum(axis=0)


def bike():
    table = pd.read_csv(Path(os.environ["ENDOPY_DATA"], "tables", "bike.csv.gz"))
    return table.iloc[:, :-1], table.iloc[:, -1].to_numpy(float)


TABLES = {
    "2,000 x 20": partial(many_effects, 2000, 20),
    "2,000 x 200": partial(many_effects, 2000, 200),
    "20,000 x 20": partial(many_effects, 20_000, 20),
    "20,000 x 20, classes": partial(many_effects, 20_000, 20, classes=True),
    "200,000 x 20": partial(many_effects, 200_000, 20),
    "two categories of 1,000 levels": many_levels,
} | ({"bike": bike} if "ENDOPY_DATA" in os.environ else {})


def measure(X, y):
    """The seconds of the fit and of the search, and the pairs that are supported."""
    if X.select_dtypes("category").shape[1]:
        from lightgbm import LGBMRegressor

        model = LGBMRegressor(n_jobs=1, verbose=-1)
    else:
        model = (HistGradientBoostingClassifier if y.dtype == bool else HistGradientBoostingRegressor)(
            random_state=0
        )
    fitting = cpu_seconds(partial(model.fit, X, y), 1)
    de = endopy.model2de(model, "auto", X, y, **QUIET)
    return fitting, cpu_seconds(partial(getattr, de, "interactions"), 1), de.interactions["supported"].sum()


def main():
    measure(*many_effects(300, 20))
    print("| Table | Fit, CPU s | `interactions` | Ratio | Supported |\n|---|---|---|---|---|")
    for name, table in TABLES.items():
        if any(part in name for part in sys.argv[1:] or [""]):
            fitting, search, supported = measure(*table())
            print(
                f"| {name} | {fitting:.2f} | {search:.2f} | {search / fitting:.1f} | {supported} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
