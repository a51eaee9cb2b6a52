"""Time endopy beside its peers: R endoR, woodelf, XGBoost's own SHAP, and fitting the model.

Usage: python benchmarks/speed.py [recorded] [cirrhosis] [boosting] [forest] [threads] [start]

It needs the extra `benchmarks`. The cirrhosis study is read from ENDOPY_DATA. R is timed in the same run if
`Rscript` on the PATH has endoR.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from parts import run_parts, show_table
from threadpoolctl import threadpool_limits
from timing import cost, cpu_seconds
from workloads import cirrhosis_folder, cirrhosis_inputs, explain, recipe, simulate, stabilise, warm_up

ROOT = Path(__file__).parents[1]
Rows = Iterator[dict[str, Any]]


def row(work: str, call: Any, peer: str, peer_seconds: float, repeats: int = 1) -> dict[str, Any]:
    ours = cost(call, warm_up, repeats)
    memory = {"peak MB": round(ours.peak), "added MB": round(ours.added)}
    return {
        "work": work,
        "endopy s": ours.seconds,
        "peer": peer,
        "peer s": peer_seconds,
        "ratio": peer_seconds / ours.seconds,
        **memory,
    }


def recorded() -> Rows:
    """The recorded cases, beside the time that R took when it recorded them."""
    warm_up()
    for folder in sorted((ROOT / "tests/data/endor").iterdir()):
        case = json.loads((folder / "case.json").read_text())
        options = {
            {"classPos": "class_pos", "K": "k"}.get(name, name): value for name, value in case["args"].items()
        }
        X, y = pd.read_csv(folder / "data.csv"), pd.read_csv(folder / "target.csv")["target"]
        seconds = cpu_seconds(
            partial(explain, folder / case["model"], "auto", X, y, compat=True, **options), 5
        )
        yield {
            "work": folder.name,
            "endopy s": seconds,
            "R s": case["r_cpu_seconds"],
            "ratio": case["r_cpu_seconds"] / seconds,
        }


def cirrhosis() -> Rows:
    """The paper's analysis. R's time is its preparation, and two resamples scaled to a hundred."""
    folder = cirrhosis_folder()
    if folder is None:
        return
    peer, preparing, resample = "R, recorded", 17.0, 90.0
    if shutil.which("Rscript"):
        printed = subprocess.check_output(["Rscript", ROOT / "R/tools/time_endor.R", folder], text=True)
        peer, (preparing, resample) = "R", map(float, printed.split()[-2:])
    inputs, whole = cirrhosis_inputs(folder), preparing + 100 * resample
    yield row("one run", partial(explain, *inputs, k=3), peer, preparing + resample, 5)
    yield row("100 resamples", partial(recipe, inputs[0], *inputs[2:], interactions=False), peer, whole, 5)
    yield row("100 resamples, with interactions", partial(recipe, inputs[0], *inputs[2:]), peer, whole, 5)
    yield row("100 resamples, compat", partial(stabilise, *inputs, compat=True), peer, whole, 5)


def boosting() -> Rows:
    """`model2de` and `de.interactions`, beside SHAP interaction values for all rows."""
    import xgboost
    from woodelf import WoodelfExplainer

    for trees, rows, columns in (200, 1000, 16), (300, 100_000, 50):
        for kind in xgboost.XGBClassifier, xgboost.XGBRegressor:
            X, y = simulate(rows, columns, kind is xgboost.XGBRegressor)
            model, repeats = (
                kind(n_estimators=trees, max_depth=6, n_jobs=1).fit(X, y),
                3 if rows <= 1000 else 1,
            )
            woodelf = cpu_seconds(
                lambda model=model, X=X: WoodelfExplainer(model).shap_interaction_values(
                    X,
                    include_interaction_with_itself=False,
                    as_df=True,
                    exclude_zero_contribution_features=True,
                    verbose=False,
                ),
                repeats,
            )
            own = cpu_seconds(
                partial(model.get_booster().predict, xgboost.DMatrix(X[:20]), pred_interactions=True), 1
            )
            name, call = (
                f"{kind.__name__}, {rows:,} x {columns}",
                partial(explain, model, "xgb", X, y, interactions=True),
            )
            yield row(name, call, "woodelf", woodelf, repeats) | {"XGBoost's SHAP s, scaled": own * rows / 20}


def forest() -> Rows:
    """`model2de` with its defaults on scikit-learn's default forests, beside fitting them."""
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    for kind in RandomForestClassifier, RandomForestRegressor:
        X, y = simulate(10_000, 30, kind is RandomForestRegressor)
        model = kind(random_state=0)
        fitting = cpu_seconds(partial(model.fit, X, y), 1)
        yield row(f"{kind.__name__}, 10,000 x 30", partial(explain, model, "rf", X, y), "fitting", fitting)


def long_calls() -> dict[str, Any]:
    """Analyses that take over a second."""
    from lightgbm import LGBMRegressor
    from xgboost import XGBClassifier

    X, y = simulate(200_000, 20, regression=True)
    calls = {"the recipe, LightGBM, 200,000 x 20": partial(recipe, LGBMRegressor(verbose=-1).fit(X, y), X, y)}
    for trees, rows, columns in (300, 100_000, 50), (100, 1_000_000, 20):
        X, y = simulate(rows, columns)
        model = XGBClassifier(n_estimators=trees, max_depth=6).fit(X, y)
        name = f"model2de and interactions, XGBoost, {rows:,} x {columns}"
        calls[name] = partial(explain, model, "xgb", X, y, interactions=True)
    if folder := cirrhosis_folder():
        calls["cirrhosis, compat, 1,000 resamples"] = partial(
            stabilise, *cirrhosis_inputs(folder), times=1000, compat=True
        )
    return calls


def threads() -> Rows:
    """Wall time on one thread and on two, which take turns so that a busy moment of the machine hits both."""
    warm_up()
    for name, call in long_calls().items():
        rounds = [
            [cpu_seconds(partial(call, n_jobs=jobs), 1, time.perf_counter) for jobs in (1, 2)]
            for _ in range(3)
        ]
        one, two = map(min, zip(*rounds, strict=True))
        yield {"work": name, "one thread s": one, "two threads s": two, "ratio": one / two}


def start() -> Rows:
    """Wall time of fresh processes. The first demo compiles the kernels."""
    with TemporaryDirectory() as scratch:
        command, environment = (
            "from endopy.cli import main; main()",
            os.environ | {"NUMBA_CACHE_DIR": scratch},
        )
        calls = {
            "python alone": ["pass"],
            "import endopy": ["import endopy"],
            "endopy --help": [command, "--help"],
            "first endopy demo": [command, "demo", "--out", f"{scratch}/first"],
            "second endopy demo": [command, "demo", "--out", f"{scratch}/second"],
        }
        for name, arguments in calls.items():
            call = partial(
                subprocess.run,
                [sys.executable, "-c", *arguments],
                env=environment,
                capture_output=True,
                check=True,
            )
            yield {"work": name, "s": cpu_seconds(call, 1 if "demo" in name else 3, time.perf_counter)}


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    threadpool_limits(1)
    run_parts(
        {
            part.__name__: partial(show_table, part)
            for part in (recorded, cirrhosis, boosting, forest, threads, start)
        }
    )
