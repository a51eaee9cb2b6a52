"""REBC on its known problems, beside TREPAN and a pruned scikit-learn tree, and at scale.

    python benchmarks/rebc.py [targets] [peers] [speed]

The Wisconsin and splice data are read from the folder `neural` of ENDOPY_DATA.
Times are CPU seconds.
"""

import warnings

import numpy as np
import pandas as pd
from parts import run_parts
from sklearn import datasets
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from timing import cpu_seconds
from trepan import coder, splice, wisconsin

from endopy.neural import Rebc, Trepan


def timed(model, *data):
    return model, cpu_seconds(lambda: model.fit(*data), repeats=1)


def splits(X, y, seeds):
    for seed in seeds:
        yield seed, *train_test_split(X, y, test_size=1 / 3, stratify=y, random_state=seed)


def bundled(name):
    return getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)


def targets():
    for name, (X, y), seeds in [
        ("Wisconsin", wisconsin(), range(10)),
        ("Wisconsin", wisconsin(), range(100, 120)),
        ("iris", bundled("iris"), range(10)),
    ]:
        rows = []
        for seed, X_train, X_test, y_train, y_test in splits(X, y, seeds):
            model = Rebc(random_state=seed).fit(X_train, y_train)
            measures = vars(model.report(X_test, y_test))
            rows.append({"all rows": model.score(X, y), **measures, "links": model.network_.n_input_links})
        table = pd.DataFrame(rows).drop(columns=["n_training_rows", "n_rows", "class_accuracy"])
        print(f"\n{name}, seeds {seeds[0]} to {seeds[-1]}")
        print(table.agg(["mean", "std", "min", "max"]).round(3).to_string())


def explainers(X, y, seed):
    """Each method's name, model, rules, literals and time. The peers imitate REBC's pruned network."""
    rebc, seconds = timed(Rebc(random_state=seed), X, y)
    yield "Rebc", rebc, len(rebc.rules_) + 1, rebc.rules_["literals"].sum(), seconds

    trepan, seconds = timed(Trepan(rebc.predict_network, random_state=seed), X)
    yield "Trepan", trepan, trepan.n_leaves_, trepan.n_literals_, seconds

    search = GridSearchCV(
        DecisionTreeClassifier(random_state=seed), {"ccp_alpha": np.geomspace(0.1, 0.001, 7)}
    )
    tree, seconds = timed(make_pipeline(coder("passthrough"), search), X, rebc.predict_network(X))
    leaves = tree[-1].best_estimator_.get_n_leaves()
    yield "tree", tree, leaves, leaves - 1, seconds


def peers():
    sets = {"Wisconsin": wisconsin(), "splice": splice()}
    sets |= {name: bundled(name) for name in ("breast_cancer", "wine", "iris")}
    rows = []
    for name, (X, y) in sets.items():
        for seed, X_train, X_test, y_train, y_test in splits(X, y, range(100, 105)):
            fitted = list(explainers(X_train, y_train, seed))
            answers = fitted[0][1].predict_network(X_test)
            for method, model, *cost in fitted:
                given = model.predict(X_test)
                rows.append((name, method, np.mean(given == y_test), np.mean(given == answers), *cost))
    columns = ["data", "method", "accuracy", "fidelity", "rules", "literals", "seconds"]
    means = pd.DataFrame(rows, columns=columns).groupby(["data", "method"], sort=False).mean()
    means["time / tree"] = means["seconds"] / means["seconds"].xs("tree", level="method")
    print("\n", means.round(3).to_string())


def speed():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(10_000, 30))
    cases = {
        "Wisconsin, 683 x 9": wisconsin(),
        "planted rule, 10,000 x 30": (X, (X[:, 0] > 0) & (X[:, 1] > 0.5) | (X[:, 2] > 1)),
        "make_classification, 10,000 x 30": datasets.make_classification(
            10_000, 30, n_informative=8, random_state=1
        ),
        "random labels, 10,000 x 30": (X, rng.integers(2, size=len(X))),
        "make_classification, 200 x 2,000": datasets.make_classification(200, 2000, random_state=1),
    }
    Rebc(n_init=1, random_state=0).fit(X[:2000], X[:2000, 0] > 0)
    rows = []
    for name, (X, y) in cases.items():
        model, seconds = timed(Rebc(random_state=0), X, y)
        peer = MLPClassifier((3,), "tanh", solver="lbfgs", max_iter=300, random_state=0)
        _, one_network = timed(peer, model.code_.transform(X).astype(float), y)
        searched = max(each.searched for each in model.descriptions_.values())
        rows.append((name, seconds, seconds / one_network, len(model.rules_), searched))
    columns = ["data", "seconds", "time / one MLPClassifier", "rules", "most counts searched"]
    print("\n", pd.DataFrame(rows, columns=columns).round(2).to_string(index=False))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts({"targets": targets, "peers": peers, "speed": speed})
