"""Writing a scikit-learn MLP and its examples as the original's files."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from endopy._utils.atomic import replacing
from endopy._utils.errors import InputError, InputTypeError
from endopy._utils.phrases import listed
from endopy.data.containers import align_columns
from endopy.data.estimators import check_fitted
from endopy.data.fitting import class_codes
from endopy.data.recode import take_columns
from endopy.data.table import Table
from endopy.data.target import per_row
from endopy.neural.trepan.layout import dense


def _scaling(step: Any) -> tuple[Any, Any]:
    """The factor and the offset of a step that only rescales columns."""
    if isinstance(step, MinMaxScaler) and not step.clip:
        return step.scale_, step.min_
    if isinstance(step, MaxAbsScaler) and not getattr(step, "clip", False):
        return 1 / step.scale_, 0
    if isinstance(step, StandardScaler | RobustScaler):
        factor = 1 if step.scale_ is None else 1 / step.scale_
        if isinstance(step, StandardScaler):
            return factor, -step.mean_ * factor if step.with_mean else 0
        return factor, -step.center_ * factor if step.with_centering else 0
    raise InputTypeError(
        f"The files cannot hold the step {step!r}. Write the MLP alone with the transformed rows, "
        "or give the whole Pipeline to endopy.neural.Trepan."
    )


def _layers(model: Any) -> tuple[MLPClassifier, list[np.ndarray], list[np.ndarray]]:
    """The MLP, and its weights and biases with any scalers folded into the first layer."""
    *scalers, mlp = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    if not isinstance(mlp, MLPClassifier):
        raise InputTypeError(f"Only an MLPClassifier can be written, not {type(mlp).__name__}.")
    check_fitted(mlp)
    if len(mlp.classes_) < 2 or (mlp.n_outputs_ > 1 and mlp.out_activation_ != "softmax"):
        raise InputError("The MLP must give each row one of two or more classes.")
    weights, biases = [each.astype(float) for each in mlp.coefs_], list(mlp.intercepts_)
    for step in reversed(scalers):
        if step not in (None, "passthrough"):
            factor, offset = (np.broadcast_to(each, len(weights[0])) for each in _scaling(step))
            weights[0], biases[0] = factor[:, None] * weights[0], biases[0] + offset @ weights[0]
    return mlp, weights, biases


def _words(names: Iterable[object]) -> list[str]:
    """Names as fields: without white space, and distinct in any letter case."""
    words: dict[str, str] = {}
    for name in names:
        word = "_".join(str(name).split()) or "_"
        while word.casefold() in words or word == "?":
            word += "_"
        words[word.casefold()] = word
    return list(words.values())


def _examples(table: Table, boolean: list[bool], classes: list[str]) -> Iterable[str]:
    for i, (row, label) in enumerate(zip(table.cells.tolist(), classes, strict=True)):
        cells = ("ft"[int(cell)] if flag else repr(cell) for cell, flag in zip(row, boolean, strict=True))
        yield " ".join([f"row-{i}", *cells, label])


def _commands(name: str, mlp: MLPClassifier) -> list[str]:
    return [
        f"get attributes {name}.attr",
        f"get training_examples {name}.train.pat",
        f"get network {name}",
        f"set activation_function {mlp.activation.replace('identity', 'linear')} hidden",
        # Softmax keeps the order of the sums, while logistic units could round to a tie.
        f"set activation_function {'logistic' if mlp.n_outputs_ == 1 else 'linear'} output",
        *("classify_using_network", "trepan", "test_fidelity", "print_tree", "quit"),
    ]


def write_mlp(model: Any, X: Any, y: Any, stem: str | os.PathLike[str]) -> Path:
    """Write a fitted MLP and its rows as files for `endopy trepan`.

    Parameters
    ----------
    model : MLPClassifier, or a Pipeline of scalers that ends in one
        Scalers are folded into the weights, so the files are in the units of `X`.
    X, y
        The training rows and their classes. A column of 0 and 1 becomes a Boolean attribute.
    stem
        The files are `STEM.attr`, `STEM.train.pat`, `STEM.net`, `STEM.wgt` and `STEM.cmd`.

    Returns
    -------
    Path
        The command file, which is to be run from its own folder.

    Examples
    --------
    >>> from sklearn.neural_network import MLPClassifier
    >>> X, y = [[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1]
    >>> mlp = MLPClassifier((2,), "logistic", solver="lbfgs", random_state=0).fit(X, y)
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_mlp(mlp, X, y, f"{folder}/dose").name
    'dose.cmd'
    """
    stem = Path(stem)
    if stem.name.split() != [stem.name]:
        raise InputError(
            f"A command file cannot name the stem {stem.name!r}. Choose one without white space."
        )
    mlp, weights, biases = _layers(model)
    table = dense(take_columns(*align_columns(X, getattr(model, "feature_names_in_", None), len(weights[0]))))
    if bad := [
        name
        for j, name in enumerate(table.names)
        if j in table.levels or not np.isfinite(table.cells[:, j]).all()
    ]:
        raise InputError(
            f"An MLP takes only finite numbers, but these columns hold something else: {listed(bad)}."
        )
    codes = class_codes(per_row(y, table, "y").to_numpy(), mlp.classes_.tolist())
    *names, class_name = _words([*table.names, "class"])
    classes, boolean = _words(mlp.classes_), [set(cells) <= {0, 1} for cells in table.cells.T.tolist()]
    attributes = [f"{name} {'B' if flag else 'R'}" for name, flag in zip(names, boolean, strict=True)]
    hidden = " ".join(map(str, [len(biases) - 1, *map(len, biases[:-1])]))
    # Without a hidden layer, the original expects biases for the input units too.
    unused = np.zeros(len(names) if len(biases) == 1 else 0)
    contents = {
        "attr": [*attributes, " ".join([class_name, "N", *classes])],
        "train.pat": _examples(table, boolean, [classes[code] for code in codes]),
        "net": [
            "definitions:",
            f"ninputs {len(names)}",
            f"nhiddenlayers {hidden}",
            f"noutputs {mlp.n_outputs_}",
            "end",
        ],
        "wgt": map(repr, np.concatenate([*(layer.T.ravel() for layer in weights), unused, *biases]).tolist()),
        "cmd": _commands(stem.name, mlp),
    }
    with ExitStack() as stack:
        for suffix, lines in contents.items():
            stack.enter_context(replacing(f"{stem}.{suffix}")).writelines(
                f"{line}\n".encode() for line in lines
            )
    return Path(f"{stem}.cmd")
