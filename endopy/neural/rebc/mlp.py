"""A fitted scikit-learn `MLPClassifier` as a `Network`."""

from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier

from endopy._utils.errors import InputError, InputTypeError
from endopy._utils.phrases import listed
from endopy.data.estimators import check_fitted
from endopy.data.table import Table
from endopy.neural.rebc.perceptron import Network

_WAY_OUT = "endopy.neural.Trepan(model).fit(X) explains any classifier, and Rebc().fit(X, y) trains its own."


def read_mlp(mlp: Any) -> Network:
    """The network of tanh units that gives the same outputs as `mlp`."""
    if not isinstance(mlp, MLPClassifier):
        raise InputTypeError(f"from_mlp needs a fitted MLPClassifier, not {type(mlp).__name__}. {_WAY_OUT}")
    check_fitted(mlp)
    if len(mlp.coefs_) != 2:
        raise InputError(
            f"REBC needs one hidden layer, but this network has {len(mlp.coefs_) - 1}. {_WAY_OUT}"
        )
    if mlp.activation not in ("tanh", "logistic"):
        raise InputError(f"REBC needs 'tanh' or 'logistic' hidden units, not {mlp.activation!r}. {_WAY_OUT}")
    if mlp.n_outputs_ > 1 and mlp.out_activation_ != "softmax":
        raise InputError(
            "REBC needs one class a row, but this network is multilabel. Fit one network a label."
        )
    if len(mlp.classes_) == 1:
        return Network.constant(0, 1)
    w, v = (np.array(weights.T, np.float64) for weights in mlp.coefs_)
    b, c = (np.array(bias, np.float64) for bias in mlp.intercepts_)
    if mlp.activation == "logistic":  # logistic(z) = (1 + tanh(z / 2)) / 2
        w, b, v, c = w / 2, b / 2, v / 2, c + v.sum(axis=1) / 2
    return Network(np.arange(w.shape[1]), w, b, v, c)


def refuse_non_binary(table: Table) -> None:
    """Raise an error that names the columns with values other than 0 and 1, if there are any."""
    bad = [
        name
        for column, name in enumerate(table.names)
        if column in table.levels or not np.isin(table.values([column]), (0, 1)).all()
    ]
    if bad:
        raise InputError(f"REBC needs inputs of 0 and 1, but finds other values in {listed(bad)}. {_WAY_OUT}")
