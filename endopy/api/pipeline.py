"""One run of the whole method, on all rows."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import pandas as pd

from endopy._utils.errors import InputError, InputTypeError
from endopy._utils.workers import Progress, Workers
from endopy.method.analysis import alone, analyse, build_network
from endopy.method.inputs import Given, read_inputs
from endopy.method.keywords import arguments_of, names_its_options
from endopy.method.options import Options, Preparing, Running, Scoring
from endopy.method.prepare import Prepared, prepare
from endopy.method.steps.dummies import DummyVar
from endopy.method.steps.sample import Sample
from endopy.result.content import Content, advice
from endopy.result.ensemble import ClassEnsembles, DecisionEnsemble


@names_its_options
def model2de(
    model: Any = None,
    model_type: str | None = None,
    data: Any = None,
    target: Any = None,
    *,
    ntree: int | str = Preparing.ntree,
    maxdepth: int | None = Preparing.maxdepth,
    class_pos: Hashable | None = None,
    dummy_var: DummyVar | None = None,
    discretize: bool = Preparing.discretize,
    k: int = Preparing.k,
    mode: str = Preparing.mode,
    prune: bool = Scoring.prune,
    max_decay: float = Scoring.max_decay,
    type_decay: int = Scoring.type_decay,
    aggregate_taxa: bool | str = False,
    taxa: pd.DataFrame | None = None,
    filter: bool = Scoring.filter,
    min_imp: float = Scoring.min_imp,
    rules: pd.DataFrame | None = None,
    groups: Any = None,
    light: bool = Scoring.light,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    compat: bool = False,
) -> DecisionEnsemble:
    """Turn a fitted model into short rules and a network of the features that act together.

    The model only proposes rules; every number comes from `data` and `target`. One run overfits: for a
    result to publish, use `model2de_resampling` and `stability_selection`.

    Parameters
    ----------
    model : fitted model, Forest, path or None
        A tree model, or a fitted estimator of `endopy.neural`. None with `rules`.
    model_type : str, optional
        "auto", or the model's kind, such as "rf", "xgb", "ranger" or "gbm". It must not contradict the model.
    data : frame, array or sparse matrix
        Columns are matched to the model by name where both have names, else by position.
    target : array-like
        One value a row. A Series is aligned with the index of a pandas `data`.
    ntree : int or "all"
        Use the first `ntree` trees.
    maxdepth : int, optional
        Cut each branch at this many tests.
    class_pos : label, optional
        The class to explain, against the rest. By default the model's second class if there are two, and else
        the most frequent.
    dummy_var : str, list of str or dict, optional
        Groups of one-hot columns: the start of their names, or a mapping from a name to its columns.
    discretize : bool
        Cut numeric columns into `k` levels.
    k : int
        The number of levels.
    mode : {"data", "model"}
        Cut at the column's quantiles, or where the model's thresholds are densest.
    prune : bool
        Shorten each rule to the smallest subset of its tests whose error is at most `max_decay` higher.
    max_decay : float
        The rise in error that pruning allows.
    type_decay : {1, 2}
        Whether that rise is absolute (1) or relative (2).
    aggregate_taxa : bool or {"coarse", "fine", "both"}
        Join taxa across ranks in the network; see `aggregate_taxa`. True means "coarse".
    taxa : DataFrame, optional
        The columns `Feature`, `f`, `g` and `s`, for `aggregate_taxa`.
    filter : bool
        Drop the rules of low importance.
    min_imp : float
        Rules with at least this share of the highest importance are always kept.
    rules : DataFrame, optional
        Rules to use in place of a model's: `condition` in endoR's notation, and `n`. They are not discretized.
    groups : array-like, optional
        Each row's subject, where subjects have several rows, so that `interactions` does not count them as
        independent.
    light : bool
        Keep only the final tables for `to_endor`.
    n_jobs : int, optional
        Threads. By default, as joblib's `parallel_config` says, or else all cores. It never changes the result.
    progress : bool or "auto"
        Show progress bars. "auto" shows them in a terminal or notebook, once a step has taken two seconds.
    compat : bool
        Reproduce the numbers of R endoR, its known faults of method included.

    Returns
    -------
    DecisionEnsemble

    Examples
    --------
    >>> import endopy
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> forest = RandomForestClassifier(random_state=0).fit(X, y)
    >>> de = endopy.model2de(forest, "rf", X, y, class_pos=0, discretize=True, k=3)
    >>> de.features["feature"].iloc[0]
    'flavanoids'
    """
    options = Options(
        compat=compat,
        aggregate_taxa=aggregate_taxa,
        preparing=Preparing(ntree=ntree, maxdepth=maxdepth, discretize=discretize, k=k, mode=mode),
        scoring=Scoring(
            prune=prune,
            max_decay=max_decay,
            type_decay=type_decay,
            filter=filter,
            min_imp=min_imp,
            light=light,
        ),
    )
    workers = Running(n_jobs=n_jobs, progress=progress).workers()
    given = Given(model, model_type, data, target, class_pos, dummy_var, rules, groups)
    return explain(prepare(read_inputs(given, options, taxa)), taxa, workers)


def model2de_classes(
    model: Any = None, model_type: str | None = None, data: Any = None, target: Any = None, **options: Any
) -> ClassEnsembles:
    """Explain every class against the rest, extracting the rules once.

    It takes the arguments of `model2de`, except `class_pos`.

    Returns
    -------
    ClassEnsembles
        A `DecisionEnsemble` for each label. Its `plot_features` sets the classes side by side.
    """
    if options.get("class_pos") is not None:
        raise InputTypeError("model2de_classes explains every class. For one class_pos, use model2de.")
    arguments = arguments_of(model2de, model, model_type, data, target, **options)
    workers, taxa = Running.among(arguments).workers(), arguments["taxa"]
    inputs = read_inputs(Given.among(arguments), Options.of_settings(arguments | {"model": None}), taxa)
    if inputs.target.regression:
        raise InputError("This is a regression, which has no classes. Use model2de.")
    prepared = prepare(inputs)
    return ClassEnsembles(
        (label, explain(replace(prepared, target=inputs.target.of_class(label)), taxa, workers))
        for label in inputs.target.classes
    )


def explain(prepared: Prepared, taxa: pd.DataFrame | None, workers: Workers) -> DecisionEnsemble:
    """Steps 5 to 9 on all rows."""
    options = prepared.options
    assert options.scoring
    sample = Sample(prepared.index, prepared.target.y, prepared.target.regression, workers=workers)
    outcome, pruned = analyse(sample, prepared.ruleset.rules, options.scoring, prepared.choices)
    scored = outcome.scored
    samples = alone(sample, scored.rules)
    network = build_network(prepared, scored.rules, scored.imp * scored.rules.n, samples, options, taxa)
    content = Content(
        prepared=prepared,
        kept=scored.rules,
        measures=scored.columns(),
        network=network,
        options=options,
        over_budget=outcome.over_budget,
        notes=[*prepared.notes, *advice(prepared, scored.rules, network, outcome.over_budget)],
        pruned=None if options.light else pruned,
    )
    return DecisionEnsemble(content)
