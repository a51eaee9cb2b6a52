"""True and false findings of `de.associations`, against a rank test with Benjamini-Hochberg and against Boruta.

    python benchmarks/associations.py [tuning] [null] [held_out] [bystanders] [boruta] [speed]

`RUNS` (100), `SEED` (1000) and `ONLY` (a pattern in a design's name) in the environment change the runs. Each run
explains a forest or a boosted model, in turn. `boruta` needs the package `Boruta`, and makes `BORUTA_RUNS` (2).
"""

import os
import re
import time
import warnings
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
from association_designs import HELD_OUT, NULL, TUNING, taxa
from parts import run_parts
from scipy import sparse, stats
from timing import cpu_seconds

import endopy
from endopy.data.containers import as_table
from endopy.data.design import read_design
from endopy.data.target import Target
from endopy.evidence.associations import find_associations
from endopy.rules.build import from_literals

FDR = 0.1
RUNS, SEED = int(os.environ.get("RUNS", 100)), int(os.environ.get("SEED", 1000))
SIGNS = {"up": 1, "down": -1, "other": 0}


def associations(X, y):
    table = as_table(X)
    target = Target("y", y, (0, 1), 1)
    return find_associations(from_literals(table, []), target, read_design(table, None, None, target), FDR)


def trees(study, forest, **options):
    """LightGBM's boosting or its random forest, which is faster than scikit-learn's and takes categories."""
    if forest:
        share = (2 * study.X.shape[1]) ** -0.5 if study.classes else 1 / 3
        options |= {
            "boosting_type": "rf",
            "subsample": 0.632,
            "subsample_freq": 1,
            "feature_fraction_bynode": share,
        }
    kind = lightgbm.LGBMClassifier if study.classes else lightgbm.LGBMRegressor
    return kind(max_depth=5, min_child_samples=3, max_bin=31, n_jobs=1, verbose=-1, **options)


def endopy_finds(study):
    """The direction of each feature that is supported or in a rule, by position."""
    with warnings.catch_warnings(action="ignore"):
        de = endopy.model2de(
            study.model, data=study.X, target=study.y, class_pos=1 if study.classes else None,
            groups=study.groups, adjust=study.adjust, sample_weight=study.weights, n_jobs=1,
        )  # fmt: skip
    table = de.associations[de.associations.supported | de.associations.feature.isin(de.features.feature)]
    return dict(zip(study.X.columns.get_indexer(table.feature), table.direction.map(SIGNS), strict=True))


def rank_test_finds(study):
    """Spearman's test, which for two classes is Wilcoxon's; Kruskal and Wallis's for a category. Pairs get the
    signed-rank test, and other subjects their means. Covariates are taken out of the ranks by cubic polynomials."""
    X, y, adjust = study.X, pd.Series(study.y), study.adjust
    if study.groups is not None:
        if y.groupby(study.groups).mean().nunique() == 1:
            changes = X[y == 1].to_numpy() - X[y == 0].to_numpy()
            with np.errstate(invalid="ignore"):
                return _discoveries(np.nan_to_num(stats.wilcoxon(changes, method="asymptotic").pvalue, nan=1))
        X, y = X.rank().groupby(study.groups).mean(), y.groupby(study.groups).mean()
        adjust = None if adjust is None else adjust.groupby(study.groups).first()
    y, p, ranks = y.rank(), pd.Series(1.0, X.columns), X.select_dtypes("number").rank()
    if adjust is not None:
        z = pd.get_dummies(adjust).rank(pct=True).to_numpy()
        z = np.column_stack([np.ones(len(z)), z, z**2, z**3])
        y, ranks = (part - z @ np.linalg.lstsq(z, part, rcond=1e-9)[0] for part in (y, ranks))
    ranks = ranks.loc[:, ranks.std() > 0]
    x, known = (ranks - ranks.mean()).fillna(0).to_numpy(), ranks.notna().to_numpy()
    df, centred = known.sum(axis=0) - 2, y.to_numpy() - y.mean()
    r2 = (centred @ x) ** 2 / ((x * x).sum(axis=0) * (centred**2 @ known))
    p[ranks.columns] = 2 * stats.t.sf(np.sqrt(df * r2 / (1 - r2)), df)
    for name in study.X.select_dtypes("category"):
        levels = (y - y.mean()).groupby(study.X[name], observed=True)
        p[name] = stats.chi2.sf((levels.sum() ** 2 / levels.size()).sum() / y.var(), levels.ngroups - 1)
    return _discoveries(p)


def _discoveries(p):
    return dict.fromkeys(np.flatnonzero(stats.false_discovery_control(p) <= FDR), 0)


def boruta_finds(study):
    """BorutaPy with its 100 iterations, on the forest of `trees`. Covariates are further columns, and subjects
    with one outcome get their means."""
    from boruta import BorutaPy

    x, y = pd.concat([study.X, study.adjust], axis=1), pd.Series(study.y)
    x = x.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    if study.groups is not None and y.groupby(study.groups).nunique().max() == 1:
        x, y = x.rank().groupby(study.groups).mean(), y.groupby(study.groups).first()
    forest = trees(study, forest=True, importance_type="gain")
    chosen = BorutaPy(forest, n_estimators=100, random_state=0).fit(
        x.fillna(x.min() - 1).to_numpy(float), y.to_numpy()
    )
    return dict.fromkeys(np.flatnonzero(chosen.support_[: study.X.shape[1]]), 0)


def measure(design, methods, runs):
    """For each method: the share of true features found, the share of reports that are false, the share of runs with
    a false report, the share of directions that are wrong, and CPU seconds a run, without the model's fit."""
    sums = np.zeros((len(methods), 7))
    for seed in range(SEED, SEED + runs):
        study = design(np.random.default_rng(seed))
        study.model = trees(study, forest=seed % 2, n_estimators=20).fit(study.X, study.y, study.weights)
        for row, method in zip(sums, methods, strict=True):
            start = time.process_time()
            found = method(study)
            hits, false = found.keys() & study.true, found.keys() - study.true - study.proxies
            wrong = sum(found[i] not in (0, study.true[i]) for i in hits)
            row += (
                len(hits),
                len(study.true),
                len(false),
                len(found),
                bool(false),
                wrong,
                time.process_time() - start,
            )
    hits, true, false, reported, any_false, wrong, seconds = sums.T
    shares = (
        hits / true.clip(1),
        false / reported.clip(1),
        any_false / runs,
        wrong / hits.clip(1),
        seconds / runs,
    )
    return pd.DataFrame(dict(zip(["found", "false", "any", "wrong", "seconds"], shares, strict=True)))


def chosen(designs):
    return {name: design for name, design in designs.items() if re.search(os.environ.get("ONLY", ""), name)}


def compare(designs, rival=rank_test_finds, runs=RUNS):
    print(
        f"{f'{runs} runs':34}found  false  wrong way  seconds | {rival.__name__[:-6]}: found  false  seconds"
    )
    missed = False
    for name, design in chosen(designs).items():
        own, other = measure(design, [endopy_finds, rival], runs).itertuples()
        print(
            f"{name:34}{own.found:5.2f}{own.false:7.1%}{own.wrong:11.1%}{own.seconds:9.3f} |"
            f"{other.found:{len(rival.__name__) + 2}.2f}{other.false:7.1%}{other.seconds:9.3f}",
            flush=True,
        )
        missed |= own.false > FDR and runs >= 100
    return missed


def null():
    print(f"{f'{RUNS} runs that report something':34}endopy  rank test")
    missed = False
    for name, design in chosen(NULL).items():
        own, other = measure(design, [endopy_finds, rank_test_finds], RUNS)["any"]
        print(f"{name:34}{own:6.1%}{other:11.1%}", flush=True)
        missed |= own > FDR
    return missed


def bystanders():
    """Taxa that only go with a planted one count as false here, which the false discovery rate does not cover."""
    compare({"real taxa, all left in place": partial(taxa, whole=True)})


def boruta():
    designs = {name: design for name, design in (TUNING | HELD_OUT).items() if "100,000" not in name}
    compare(designs, boruta_finds, int(os.environ.get("BORUTA_RUNS", 2)))


def speed():
    """Against sorting each column once, which any rank test must."""
    rng = np.random.default_rng(SEED)
    for n, p, density in [
        (130, 85, 1),
        (20_000, 20, 1),
        (200_000, 30, 1),
        (10_000, 2000, 1),
        (1300, 25_000, 0.1),
    ]:
        x = rng.standard_normal((n, p))
        y = (x[:, :6].sum(axis=1) / 2 + (x[:, 6] > 0) * x[:, 7] + rng.logistic(size=n) > 0).astype(int)
        if density < 1:
            x = np.exp(x) * (x > stats.norm.isf(density))
        repeats = 3 if n * p < 1e6 else 1
        own = cpu_seconds(partial(associations, sparse.csc_array(x) if density < 1 else x, y), repeats)
        peer = cpu_seconds(partial(stats.rankdata, x, axis=0), repeats)
        print(f"{n:>7,} x {p:<7,}{own:7.3f} s, {own / peer:5.1f} times scipy's rankdata", flush=True)


if __name__ == "__main__":
    parts = {"tuning": partial(compare, TUNING), "null": null, "held_out": partial(compare, HELD_OUT)}
    run_parts(parts | {"bystanders": bystanders, "boruta": boruta, "speed": speed})
