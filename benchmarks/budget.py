"""How much the work budget of pruning changes the network, against the same run with no budget.

Usage: python benchmarks/budget.py
"""

from unittest.mock import patch

import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from workloads import simulate

import endopy
from endopy.method.steps import prune


def compare(model: object, X: pd.DataFrame, y: object) -> dict[str, float]:
    """The budget is held at its least, which is what forests of full size get."""
    with patch.object(prune, "_MOST_BUDGET", prune._LEAST_BUDGET):
        ours = endopy.model2de(model, "rf", X, y)
    with patch.object(prune, "_LEAST_BUDGET", 1 << 60), patch.object(prune, "_MOST_BUDGET", 1 << 60):
        exact = endopy.model2de(model, "rf", X, y)
    found = {"rules over budget": ours.settings["over_budget"] / ours._content.prepared.ruleset.rules.size}
    for name, key in ("nodes", "var"), ("edges", ["x", "y"]):
        a, b = (getattr(de, name).set_index(key)["importance"] for de in (ours, exact))
        found[f"{name}: importance moved"] = a.sub(b, fill_value=0).abs().sum() / b.sum()
        found[f"{name}: top 20 kept"] = a.index[:20].isin(b.index[:20]).mean()
    return found


if __name__ == "__main__":
    results = {}
    for model in RandomForestClassifier(30, random_state=0), RandomForestRegressor(3, random_state=0):
        X, y = simulate(10_000, 30, isinstance(model, RandomForestRegressor))
        results[repr(model)] = compare(model.fit(X, y), X, y)
    print(pd.DataFrame(results).to_string(float_format="{:.2%}".format))
