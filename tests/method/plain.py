"""endoR's method with its faults corrected, written as plainly as it can be. The kernels are checked against it.

A test is `(variable, op, threshold, missing)`, a rule a sorted tuple of tests, and a rule set a Counter of `n`.
"""

from collections import Counter, defaultdict
from itertools import combinations, product
from math import isclose, prod, sqrt

import numpy as np
import pandas as pd

NAMES = {2: ["Low", "High"], 3: ["Low", "Medium", "High"], 4: ["veryLow", "Low", "High", "veryHigh"]}


def passes(rule, X):
    rows = np.ones(len(next(iter(X.values()))), bool)
    for name, op, threshold, missing in rule:
        x = X[name]
        rows &= np.where(np.isnan(x), missing, x <= threshold if op == "<=" else x > threshold)
    return rows


def extract(trees, X, maxdepth=None):
    rules = Counter()

    def walk(node, path):
        if trees.left[node] < 0 or len(path) == maxdepth:
            rules[tuple(sorted(set(path)))] += 1
            return
        name, threshold = trees.table.names[trees.column[node]], trees.threshold[node]
        gaps = np.isnan(X[name]).any()
        if set(X[name][~np.isnan(X[name])]) <= {0, 1} and 0 <= threshold < 1:
            threshold = 0.5
        for child, op in ((trees.left[node], "<="), (trees.right[node], ">")):
            walk(child, [*path, (name, op, threshold, bool(gaps and trees.missing[node] == child))])

    for root in trees.roots:
        walk(root, [])
    del rules[()]
    return rules


def discretize(rules, X, k):
    """Steps 3 and 4: the rules over 0/1 level columns, and the data with those columns."""
    levels, wide = {}, dict(X)
    for name, x in X.items():
        if len(set(x[~np.isnan(x)])) > 2:
            cuts = [-np.inf, *np.nanquantile(x, np.arange(1, k) / k, method="closest_observation"), np.inf]
            if cuts[1] == np.nanmax(x):
                cuts[1:-1] = [x[x < cuts[1]].max()] * (k - 1)
            rows = {label: (x > cuts[i]) & (x <= cuts[i + 1]) for i, label in enumerate(NAMES[k])}
            levels[name] = {
                label: own for label, own in (rows | {"Missing": np.isnan(x)}).items() if own.any()
            }
            wide |= {f"{name}__{label}": own.astype(float) for label, own in levels[name].items()}

    def fits(test, x):
        _, op, threshold, missing = test
        return (
            missing
            if np.isnan(x[0])
            else np.median(x) <= threshold
            if op == "<="
            else np.median(x) >= threshold
        )

    spread = Counter()
    for rule, n in rules.items():
        options = [[test] for test in rule if test[0] not in levels]
        for name in {test[0] for test in rule} & set(levels):
            tests = [test for test in rule if test[0] == name]
            fitting = [
                label for label, own in levels[name].items() if all(fits(t, X[name][own]) for t in tests)
            ]
            held = {label: (own & passes(tests, X)).sum() for label, own in levels[name].items()}
            if not fitting and max(held.values()):
                fitting = [max(held, key=held.get)]
            options.append([(f"{name}__{label}", ">", 0.5, False) for label in fitting])
        for combination in product(*options):
            spread[tuple(sorted(combination))] += n / prod(map(len, options))
    return spread, wide


def error(y, prediction, regression):
    if regression:
        return 0.0 if (y == y[0]).all() and isclose(prediction, y[0]) else np.mean((y - prediction) ** 2)
    return 0.0 if prediction in (0, 1) else 1 - prediction ** y.mean() * (1 - prediction) ** (1 - y.mean())


def own_error(rule, X, y, regression):
    held = y[passes(rule, X)]
    return error(held, held.mean(), regression)


def allowed_error(err, y, regression, max_decay, type_decay):
    floor = 1e-6 * (y.var() if regression else 1)
    return (err + max_decay * (max(err, floor) if type_decay == 2 else 1)) * (1 + 1e-12)


def prune(rule, X, y, regression, max_decay=0.05, type_decay=2):
    most = allowed_error(own_error(rule, X, y, regression), y, regression, max_decay, type_decay)
    for size in range(1, len(rule)):
        errors = {subset: own_error(subset, X, y, regression) for subset in combinations(rule, size)}
        lowest = min(errors.values())
        if lowest <= most:
            tied = [subset for subset, err in errors.items() if isclose(err, lowest, rel_tol=1e-12)]
            return min(tied, key=lambda subset: (-passes(subset, X).sum(), subset))
    return rule


def analyse(rules, X, y, regression, max_decay=0.05, type_decay=2, min_imp=0.7):
    """Steps 5 to 8: the rules that pass the filter, best first, and how many there were before it."""
    pruned = Counter()
    for rule, n in rules.items():
        if passes(rule, X).any():
            pruned[prune(rule, X, y, regression, max_decay, type_decay)] += n
    rows = []
    for rule, n in pruned.items():
        held = y[passes(rule, X)]
        err = error(held, held.mean(), regression)
        gain = (
            max(1 - err / (error(held, y.mean(), regression) or np.nan), 0) if held.mean() != y.mean() else 0
        )
        support = len(held) / len(y)
        rows.append((rule, len(rule), support, err, held.mean(), gain, gain * support, n))
    table = pd.DataFrame(rows, columns=["rule", "len", "support", "err", "pred", "gain", "imp", "n"])
    imp, weight = table["imp"].to_numpy(), (table["imp"] * table["n"]).to_numpy()
    cut = max(
        np.linspace(0, min_imp * imp.max(), 501), key=lambda c: (weight[imp >= c].sum() * (imp < c).sum(), c)
    )
    order = sorted(np.flatnonzero(imp >= cut), key=lambda i: (-float(f"{weight[i]:.11e}"), table["rule"][i]))
    return table.iloc[order], len(table)


def terms(rule, X, y, regression):
    """A rule's node terms and edge terms: importance, influence and, for edges, the sign."""
    rows = passes(rule, X)
    s, pred, err = rows.mean(), y[rows].mean(), own_error(rule, X, y, regression)
    facts = {}
    for name in {test[0] for test in rule}:
        own = [test for test in rule if test[0] == name]
        rest, inside, known = passes(set(rule) - set(own), X), passes(own, X), ~np.isnan(X[name])
        higher = own[0][1] == ">"
        if len({test[1] for test in own}) == 2:
            higher = (inside & known).any() and X[name][inside & known].mean() > X[name][known].mean() + 1e-9
        loss = max(error(y[rows], y[rest].mean(), regression) - err, 0)
        facts[name] = (
            loss if not isclose(y[rest].mean(), pred) else 0,
            y[rest].mean(),
            rest.mean(),
            1 if higher else -1,
        )
    nodes = {name: (loss, d * (pred - mean)) for name, (loss, mean, _, d) in facts.items()}
    edges = {}
    for v, w in combinations(sorted(facts), 2):
        (loss_v, pred_v, s_v, d_v), (loss_w, pred_w, s_w, d_w) = facts[v], facts[w]
        either = (pred_v * s_v + pred_w * s_w - pred * s) / (s_v + s_w - s)
        edges[v, w] = (sqrt(loss_v * loss_w), (pred - either) * (d_v + d_w) / 2, d_v * d_w)
    return nodes, edges


def network(weighted_terms):
    """Nodes and edges from pairs of a weight and the terms of a rule."""
    sums = defaultdict(lambda: np.zeros(4)), defaultdict(lambda: np.zeros(4))
    for weight, both in weighted_terms:
        for total, own in zip(sums, both, strict=True):
            for key, values in own.items():
                total[key][: len(values) + 1] += weight * np.array([1, *values])
    nodes = [(name, s[1], s[2] / (s[0] or 1)) for name, s in sums[0].items()]
    edges = [(*pair, s[1], *(s[2:] / (s[0] or 1))) for pair, s in sums[1].items()]
    return (
        pd.DataFrame(nodes, columns=["var", "importance", "influence"]),
        pd.DataFrame(edges, columns=["x", "y", "importance", "influence", "association_sign"]),
    )


def select(rules, X, y, regression, partitions, alpha, pi_thr, min_imp=0.9):
    """Step 10: the stable rules with their votes, and their nodes and edges."""
    samples = [({name: x[rows] for name, x in X.items()}, y[rows]) for rows in partitions]
    runs = [analyse(rules, *sample, regression, min_imp=min_imp) for sample in samples]
    q = max(1, sqrt((2 * pi_thr - 1) * alpha * np.mean([count for _, count in runs])))
    votes = pd.concat([table.head(int(q)) for table, _ in runs]).groupby("rule")
    summary = votes.mean().assign(inN=votes.size(), imp_sd=votes["imp"].std().fillna(0))
    stable = summary[summary["inN"] >= pi_thr * len(partitions)].reset_index()
    weighted = []
    for rule, weight in zip(stable["rule"], stable["imp"] * stable["n"], strict=True):
        holding = [
            sample for sample, (table, _) in zip(samples, runs, strict=True) if rule in set(table["rule"])
        ]
        weighted += [(weight / len(holding), terms(rule, *sample, regression)) for sample in holding]
    return stable, *network(weighted)
