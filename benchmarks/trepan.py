"""TREPAN against the original program's figures and against scikit-learn's tree.

    python benchmarks/trepan.py [original] [development] [untouched] [seeds] [speed] [scaling]

The heart, Wisconsin and splice data are read from the folder `neural` of ENDOPY_DATA, and the other
tables from its folder `tables`. The defaults were tuned on the tables of the part `development` only.
The exit status is 1 if a mean of the part `original` misses its bound.
"""

import os
import sys
import tracemalloc
import warnings
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from parts import run_parts
from sklearn import datasets
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from timing import cpu_seconds

import endopy
from endopy.neural import Trepan
from endopy.neural.trepan.commands import Interpreter

HEART = """get attributes heart.attr
get training_examples heart.train.pat
get test_examples heart.test.pat
get network heart
"""


def data_folder(name="neural"):
    if "ENDOPY_DATA" not in os.environ:
        sys.exit("Set ENDOPY_DATA to the folder of reference data.")
    return Path(os.environ["ENDOPY_DATA"], name).resolve()


def heart(variant="trepan", min_sample=1000, seed=100, limit=10):
    """Training fidelity, test fidelity, internal nodes and CPU seconds of a whole command file."""
    printed = []
    with TemporaryDirectory() as folder, chdir(data_folder()):
        settings = f"set seed {seed}\nset min_sample {min_sample}\nset tree_size_limit {limit}\n"
        (path := Path(folder, "run.cmd")).write_text(
            f"{HEART}{settings}{variant}\ntest_fidelity\nprint_tree\n"
        )
        interpreter = Interpreter(printed.append)
        seconds = cpu_seconds(lambda: interpreter.run(path), repeats=1)
    train, test = (float(text.split()[-1]) for text in printed if "Set Fidelity" in text)
    return train, test, interpreter.tree.size()[0], seconds


def splits(X, y):
    for seed, (train, test) in enumerate(
        StratifiedShuffleSplit(5, test_size=1 / 3, random_state=0).split(X, y)
    ):
        yield seed, X.iloc[train], y.iloc[train], X.iloc[test]


def coder(numbers):
    labels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer((numbers, make_column_selector(dtype_include="number")), remainder=labels)


def wisconsin():
    frame = pd.read_csv(data_folder() / "breast_cancer_wisconsin.csv").dropna()
    return frame.drop(columns=["id", "class"]) / 10, frame["class"]


def splice():
    frame = pd.read_csv(data_folder() / "splice_junction.csv")
    bases = frame.drop(columns=["name", "class"])
    pure = bases.isin(list("ACGT")).all(axis=1)
    return bases[pure], frame["class"][pure]


def logistic_runs(X, y, hidden):
    for seed, train, labels, test in splits(X, y):
        network = MLPClassifier((hidden,), activation="logistic", solver="lbfgs", alpha=1, random_state=seed)
        oracle = make_pipeline(coder("passthrough"), network).fit(train, labels)
        tree = Trepan(oracle, tree_size_limit=10, random_state=seed).fit(train)
        yield tree.fidelity_, tree.fidelity(test), tree.n_internal_nodes_, tree.export_text()


def original():
    def seeds(*args):
        return [heart(*args, seed=seed) for seed in range(1, 11)]

    splice_runs = list(logistic_runs(*splice(), 10))
    rows = [
        ("heart, trepan", seeds("trepan", 1000), 0.915, 0.90, 10),
        ("heart, min_sample 10000", seeds("trepan", 10_000), 0.915, 0.92, 10),
        ("heart, disjunctive_trepan", seeds("disjunctive_trepan", 1000), 0.875, 0.88, 10),
        ("heart, lo_mofn", seeds("lo_mofn", 1000), 0.87, 0.88, 10),
        ("Wisconsin", list(logistic_runs(*wisconsin(), 5)), 0, 0.965, 5),
        ("splice", splice_runs, 0, 0.90, 10),
    ]
    missed = False
    for name, runs, least_train, least_test, most_nodes in rows:
        train, test, nodes = np.mean([run[:3] for run in runs], axis=0)
        met = train >= least_train and test >= least_test and nodes <= most_nodes
        print(f"{name:28} fidelity {train:.3f} / {test:.3f}  nodes {nodes:.1f}  {'ok' if met else 'MISSED'}")
        missed |= not met
    for base in ("p1=G", "p2=T", "m2=A", "m1=G"):
        used = sum(base in run[3].replace(" = ", "=") for run in splice_runs)
        print(f"splice trees that test {base}: {used} of {len(splice_runs)}")
        missed |= not used
    return missed


def table(name):
    """A table's columns and classes. A numeric target is cut at its median."""
    if name in ("splice", "wisconsin"):
        return {"splice": splice, "wisconsin": wisconsin}[name]()
    if hasattr(datasets, f"load_{name}"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        X = X.astype(int) if name == "digits" else X
    else:
        frame = pd.read_csv(data_folder("tables") / f"{name}.csv.gz").dropna()
        X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    return X, y > y.median() if y.nunique() > 10 else y


def network_for(X, y, seed):
    network = MLPClassifier((20,), solver="lbfgs", alpha=1, random_state=seed)
    return make_pipeline(coder(StandardScaler()), network).fit(X, y)


def asking(oracle, train, **options):
    """A fitted tree, and each batch of rows that it asked about."""
    batches = []
    tree = Trepan(lambda rows: batches.append(rows) or oracle.predict(rows), **options).fit(train)
    return tree, batches


def against_peers(oracle, train, test, seed, **options):
    """The held-out fidelity of Trepan and of two scikit-learn trees, and the size and queries that all three have."""
    tree, batches = asking(oracle, train, random_state=seed, **options)
    same = pd.concat(batches)
    shared = asking(oracle, train, random_state=seed, tree_size_limit=0, shared_sample=len(same))[1][-1]
    fidelities, answers = [tree.fidelity(test)], oracle.predict(test)
    for rows in (same, pd.concat([train, shared])):
        peer = DecisionTreeClassifier(max_leaf_nodes=tree.n_literals_ + 1, random_state=seed)
        fidelities.append(
            make_pipeline(coder("passthrough"), peer).fit(rows, oracle.predict(rows)).score(test, answers)
        )
    return *fidelities, tree.n_literals_, len(same)


def held_out(*names):
    print(
        "Held-out fidelity, means of five 2:1 splits. The peers have as many comparisons and queries: the very rows"
    )
    print(
        "that Trepan asked about, or rows drawn as at its root. The lead is over the better, with its standard error."
    )
    print(f"{'':14}Trepan  same rows  root rows    lead          comparisons  queries")
    for name in names:
        runs = np.array(
            [
                against_peers(network_for(train, labels, seed), train, test, seed)
                for seed, train, labels, test in splits(*table(name))
            ]
        )
        ours, same, root, size, queries = runs.mean(axis=0)
        lead = runs[:, 0] - runs[:, 1 + (root > same)]
        error = lead.std(ddof=1) / len(lead) ** 0.5
        print(
            f"{name:14}{ours:6.3f}{same:11.3f}{root:11.3f}{lead.mean():+8.3f} ({error:.3f}){size:14.1f}{queries:9,.0f}",
            flush=True,
        )


def leading_features():
    print("The three leading features that model2de gives for one network, by TREPAN's seed")
    for name, width in (("breast_cancer", 30), ("breast_cancer", 15), ("wine", 13), ("concrete", 8)):
        X, y = table(name)
        read = X.columns[:width]
        network = network_for(X[read], y, 0)
        print(f"{name}, of whose {X.shape[1]} columns the network reads {width}")
        for seed in range(5):
            tree = Trepan(
                lambda rows, network=network, read=read: network.predict(rows[read]), random_state=seed
            )
            importance = endopy.model2de(tree.fit(X), data=X, target=y).features.set_index("feature")[
                "importance"
            ]
            shares = (importance / importance.sum()).sort_values(ascending=False)
            first = ", ".join(f"{feature} {share:.0%}" for feature, share in shares.head(3).items())
            print(f"  {first}; unread columns {shares.drop(read, errors='ignore').sum():.0%}")


def speed():
    for limit in (10, 100):
        for min_sample, published in ((1000, 0.3), (10_000, 5)):
            seconds = np.median([heart("trepan", min_sample, seed, limit)[3] for seed in range(1, 6)])
            against = f"; the original's best, {published} s, is {published / seconds:.1f} times that"
            print(
                f"heart, limit {limit}, min_sample {min_sample}: {seconds:.3f} CPU s{against * (limit == 10)}"
            )


def scaling():
    weights = np.linspace(1, 3, 20)
    for rows in (2000, 20_000, 200_000):
        X = np.random.default_rng(0).normal(size=(rows, 20))
        estimator = Trepan(lambda X: X @ weights > 0, tree_size_limit=10)
        seconds = cpu_seconds(partial(estimator.fit, X), repeats=1)
        tracemalloc.start()
        estimator.fit(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{rows:7} rows of 20 columns: {seconds:.2f} CPU s, peak {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    run_parts(
        {
            "original": original,
            "development": partial(
                held_out, "iris", "wine", "breast_cancer", "diabetes", "concrete", "credit"
            ),
            "untouched": partial(
                held_out, "digits", "wisconsin", "german", "titanic", "churn", "adult", "bike"
            ),
            "seeds": leading_features,
            "speed": speed,
            "scaling": scaling,
        }
    )
