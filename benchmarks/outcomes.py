"""Counts, survival and weights: how many findings are false, whether a planted pair is found, and the time.

    python benchmarks/outcomes.py [--runs 20] [--seed 0] [--rows 800] [--columns 15] [--only WORD]
    python benchmarks/outcomes.py --speed

Four correlated features act on the log of the rate or the hazard. Each design runs without them (no signal), with them
(additive), and with one pair added. Where exposure or follow-up is uneven, it goes with a feature that has no effect.
"""

import argparse

import numpy as np
import pandas as pd
import xgboost
from timing import cpu_seconds

import endopy

ACTIVE, PAIR = {"x0", "x1", "x2", "x3"}, {"x0", "x1"}
DESIGNS = {
    "poisson": {},
    "overdispersed": {"shape": 0.7},
    "excess zeros": {"shape": 2, "zeros": 0.4},
    "rare counts": {"shape": 1, "level": 0.3},
    "exposure": {"shape": 1.5, "exposure": True},
    "counts, weights": {"shape": 1.5, "weights": True},
    "counts, subjects": {"shape": 2, "subjects": 4, "exposure": True},
    "gamma": {"objective": "reg:gamma", "shape": 1.5},
    "tweedie": {"objective": "reg:tweedie", "shape": 2, "level": 1},
    "20% censored": {"censored": 0.2},
    "50% censored": {"censored": 0.5},
    "80% censored": {"censored": 0.8},
    "tied times": {"censored": 0.4, "ties": 8},
    "uneven follow-up": {"censored": 0.5, "exposure": True},
    "survival, weights": {"censored": 0.5, "weights": True},
    "survival, frailty": {"censored": 0.5, "shape": 3},
    "lognormal times": {"censored": 0.4, "lognormal": True},
    "survival, subjects": {"censored": 0.4, "subjects": 4},
}


def simulate(rng, rows, columns, signal, objective="count:poisson", level=3, **design):
    """A fitted model, and the arguments of `model2de`. `signal` is 0 for none, 1 if additive and 2 with the pair."""
    subject = np.arange(rows) // design.get("subjects", 1)
    x = 0.45 * rng.normal(size=(rows, 1)) + 0.89 * rng.normal(size=(rows, columns))
    x[:, 4:] = rng.normal(size=(rows, columns - 4))
    x[:, 3] = x[:, 3] > 0
    x[:, 6::3] = np.maximum(np.exp(x[:, 6::3]) - 2, 0)
    options = {}
    eta = (signal > 0) * (0.5 * x[:, 0] + 0.7 * (x[:, 1] > 0) - 0.4 * x[:, 2] + 0.6 * x[:, 3])
    eta += (signal > 1) * 1.4 * (x[:, 0] > 0) * (x[:, 1] > 0)
    if "subjects" in design:
        x[:, 5::2] = x[subject, 5::2]
        eta += 0.5 * rng.normal(size=rows)[subject]
        options["groups"] = subject
    if design.get("weights"):
        options["sample_weight"] = rng.lognormal(0.3 * x[:, 5], 0.7)
    rate = np.exp(eta - eta.mean())
    if "shape" in design:
        rate *= rng.gamma(design["shape"], 1 / design["shape"], rows)
    span = rng.lognormal(0.7 * x[:, 4], 0.4) if design.get("exposure") else np.ones(rows)
    X = pd.DataFrame(x).add_prefix("x")
    if "censored" in design:
        times, ends = (rng.exponential(size=rows) / rate) ** 0.7, span * rng.uniform(size=rows)
        if design.get("lognormal"):
            times = (rng.lognormal(size=rows) / rate) ** 0.7
        ends *= np.quantile(times / ends, 1 - design["censored"])
        y = pd.DataFrame({"time": np.minimum(times, ends), "event": times <= ends})
        if "ties" in design:
            y["time"] = np.ceil(y["time"] / y["time"].quantile(0.95) * design["ties"])
        objective, label = "survival:cox", np.where(y["event"], y["time"], -y["time"])
    else:
        y = rate if objective == "reg:gamma" else rng.poisson(level * rate * span)
        y = (
            rng.gamma(y, 100)
            if objective == "reg:tweedie"
            else y * (rng.random(rows) >= design.get("zeros", 0))
        )
        label = y / span
        if design.get("exposure"):
            options["exposure"] = span
    return boosted(objective).fit(X, label), {"data": X, "target": y, **options}


def boosted(objective):
    return xgboost.XGBRegressor(objective=objective, n_estimators=40, max_depth=4, n_jobs=1)


def findings(model, arguments, signal):
    de = endopy.model2de(model, **arguments, n_jobs=1)
    features = set(de.associations.query("supported")["feature"])
    false = len(features - (ACTIVE if signal else set())) / max(len(features), 1)
    if not signal:
        return {"null: any feature": false}
    pairs = [{x, y} for x, y in de.interactions.query("supported")[["x", "y"]].to_numpy()]
    if signal == 1:
        found = len(features & ACTIVE) / len(ACTIVE)
        return {"features found": found, "features false": false, "additive: any pair": float(bool(pairs))}
    wrong = sum(pair != PAIR for pair in pairs) / max(len(pairs), 1)
    return {"features false": false, "pair found": float(PAIR in pairs), "pairs false": wrong}


def accuracy(options):
    table = {}
    for number, (name, design) in enumerate(DESIGNS.items()):
        if options.only in name:
            runs = [
                findings(*simulate(rng, options.rows, options.columns, signal, **design), signal)
                for run in range(options.runs)
                for signal in range(3)
                for rng in [np.random.default_rng([options.seed, number, run, signal])]
            ]
            table[name] = pd.DataFrame(runs).mean()
    table = pd.DataFrame(table).T
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(2).to_string())


def speed():
    """CPU time of the rules, associations and interactions, over that for a number on the same table."""

    def seconds(model, arguments):
        def work():
            de = endopy.model2de(model, **arguments, n_jobs=1)
            return de.rules, de.associations, de.interactions

        return cpu_seconds(work)

    for rows, columns in (200, 300), (3000, 20), (30_000, 30):
        _, arguments = simulate(np.random.default_rng(0), rows, columns, 2, "reg:gamma", shape=1.5)
        X, y = arguments["data"], np.log(arguments["target"])
        peer = seconds(boosted("reg:squarederror").fit(X, y), {"data": X, "target": y})
        ratios = {
            name: seconds(*simulate(np.random.default_rng(0), rows, columns, 2, **DESIGNS[name])) / peer
            for name in ("exposure", "gamma", "tweedie", "50% censored", "tied times")
        }
        print(f"{rows:,} x {columns}, {peer:.2f} s:", ", ".join(f"{k} {v:.2f}" for k, v in ratios.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in {"runs": 20, "seed": 0, "rows": 800, "columns": 15, "only": ""}.items():
        parser.add_argument(f"--{flag}", type=type(default), default=default)
    parser.add_argument("--speed", action="store_true")
    given = parser.parse_args()
    speed() if given.speed else accuracy(given)
