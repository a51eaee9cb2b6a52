"""One run of the whole method, on all rows."""

from collections.abc import Hashable, Mapping
from functools import cache
from typing import Any

import pandas as pd

from endopy._utils.errors import InputError, InputTypeError
from endopy._utils.workers import Progress, Workers
from endopy.method.analysis import alone, build_network, filtered, score_all_rows
from endopy.method.inputs import Given, Inputs, read_inputs
from endopy.method.keywords import arguments_of, names_its_options
from endopy.method.options import Options, Preparing, Running, Scoring
from endopy.method.prepare import Prepared, prepare
from endopy.method.steps.dummies import DummyVar
from endopy.method.steps.exhaustive.prune import prune_exhaustively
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
    discretize: bool | None = Preparing.discretize,
    k: int | None = Preparing.k,
    mode: str = Preparing.mode,
    prune: bool = Scoring.prune,
    max_decay: float = Scoring.max_decay,
    type_decay: int = Scoring.type_decay,
    aggregate_taxa: bool | str = False,
    taxa: pd.DataFrame | None = None,
    filter: bool = Scoring.filter,
    min_imp: float = Scoring.min_imp,
    rules: pd.DataFrame | None = None,
    fdr: float | None = Options.fdr,
    adjust: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    exposure: Any = None,
    light: bool = Scoring.light,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    compat: bool = False,
) -> DecisionEnsemble:
    """Turn a fitted model into short rules and a network of the features that act together.

    The model only proposes rules; every number comes from `data` and `target`. Each feature is tested on those
    rows, and only the supported ones enter rules. To keep just the rules that survive resampling, use
    `model2de_resampling` and `stability_selection`.

    Parameters
    ----------
    model : fitted model, Forest, path or None
        A tree model, a `RuleModel`, or a fitted estimator of `endopy.neural`. Any other predictor, such as an SVM, a
        network or a function, is imitated by trees, whose fidelity the notes give. None with `rules`.
    model_type : str, optional
        "auto", or the model's kind, such as "rf", "xgb", "ranger" or "gbm". It must not contradict the model.
    data : frame, array or sparse matrix
        Columns are matched to the model by name where both have names, else by position.
    target : array-like
        One value a row. A Series is aligned with the index of a pandas `data`. For survival: scikit-survival's
        array, a frame of the time and the event (1, or 0 if censored), or XGBoost's signed times.
    ntree : int or "all"
        Use the first `ntree` trees.
    maxdepth : int, optional
        Cut each branch at this many tests.
    class_pos : label, optional
        The class to explain, against the rest. By default the model's second class if there are two, and else
        the most frequent.
    dummy_var : str, list of str or dict, optional
        Groups of one-hot columns: the start of their names, or a mapping from a name to its columns.
    discretize : bool, optional
        Cut numeric columns into `k` levels. By default they are cut if `k` is given or `mode` is "model", and
        otherwise rules keep the model's thresholds.
    k : int, optional
        The number of levels; 2 if only `discretize` is given.
    mode : {"data", "model"}
        Cut at the column's quantiles, or where the model's thresholds are densest.
    prune : bool
        Keep only the tests that add to a rule's effect, and merge rules that hold nearly the same rows.
    max_decay : float
        A test goes if dropping it raises the squared error on the rule's rows by no more than this.
    type_decay : {1, 2}
        Whether that rise is absolute (1), or a share of what the whole rule gains (2).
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
    fdr : float or None
        The false discovery rate at which features and pairs are supported. None lets every feature that the
        model uses enter rules, noise included.
    adjust : frame or list of str, optional
        Covariates that every test is adjusted for: a frame with a row for each row of `data`, or names of
        columns of `data`.
    groups : array-like, optional
        Each row's subject, where subjects have several rows, so that no test counts them as independent.
    sample_weight : array-like, optional
        One weight a row, for every table and prediction. Only their ratios matter.
    exposure : array-like, optional
        For counts: what each was counted over, such as the years at risk. `target` holds the counts, and the
        results are of their rate.
    light : bool
        Keep only the final tables for `to_endor`.
    n_jobs : int, optional
        Threads. By default, as joblib's `parallel_config` says, or else all cores. It never changes the result.
    progress : bool or "auto"
        Show progress bars. "auto" shows them in a terminal or notebook, once a step has taken a second.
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
    >>> de = endopy.model2de(forest, "rf", X, y, class_pos=0)
    >>> de.associations["feature"].iloc[0]
    'proline'
    """
    inputs, workers = _read(locals())
    return explain(prepare(inputs, workers), taxa, workers)


def model2de_classes(
    model: Any = None, model_type: str | None = None, data: Any = None, target: Any = None, **options: Any
) -> ClassEnsembles:
    """Explain every class against the rest, extracting the rules once.

    Parameters
    ----------
    model, model_type, data, target
        As in `model2de`.
    **options
        Any other argument of `model2de`, except `class_pos`.

    Returns
    -------
    ClassEnsembles
        A `DecisionEnsemble` for each label. Its `plot_features` sets the classes side by side.

    Examples
    --------
    >>> import endopy
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> forest = RandomForestClassifier(10, random_state=0).fit(X, y)
    >>> results = endopy.model2de_classes(forest, "rf", X, y)
    >>> len(results)
    3
    """
    if options.get("class_pos") is not None:
        raise InputTypeError("model2de_classes explains every class. For one class_pos, use model2de.")
    inputs, workers = _read(arguments_of(model2de, model, model_type, data, target, **options))
    if inputs.target.regression:
        raise InputError(f"This is a {inputs.target.task} model, which has no classes. Use model2de.")
    inputs = inputs._replace(extract=cache(inputs.extract))
    prepared = (
        prepare(inputs._replace(target=inputs.target.of_class(label)), workers)
        for label in inputs.target.classes
    )
    results = (explain(own, options.get("taxa"), workers) for own in prepared)
    return ClassEnsembles(zip(inputs.target.classes, results, strict=True))


def _read(arguments: Mapping[str, Any]) -> tuple[Inputs, Workers]:
    """The arguments of `model2de`, checked."""
    options, workers = Options.of_call(arguments), Running.among(arguments).workers()
    return read_inputs(Given.among(arguments), options, arguments["taxa"], workers), workers


def explain(prepared: Prepared, taxa: pd.DataFrame | None, workers: Workers) -> DecisionEnsemble:
    """Steps 5 to 9 on all rows."""
    options, target, rules = prepared.options, prepared.target, prepared.ruleset.rules
    scoring, chosen = options.scoring, prepared.choices
    assert scoring
    if scoring.prune and chosen.endor_method:
        sample = Sample(prepared.index, target.y, target.regression, workers=workers)
        rules = prune_exhaustively(sample, rules, scoring.max_decay, scoring.type_decay, chosen)
    with workers.waiting("Scoring the rules"):
        pruned, measurer = score_all_rows(prepared, prepared.holding(rules), workers)
        scored = filtered(pruned, scoring, chosen).scored
        samples = alone(target.row_weights, scored.rules, target.regression, measurer)
        network = build_network(prepared, scored.rules, scored.imp * scored.rules.n, samples, options, taxa)
    content = Content(
        prepared=prepared,
        options=options,
        kept=scored.rules,
        measures=scored.columns(),
        network=network,
        notes=[*prepared.notes, *advice(prepared, scored.rules, network)],
        running=Running(n_jobs=workers.n_jobs, progress=workers.progress),
        pruned=None if options.light else pruned.rules,
    )
    return DecisionEnsemble(content)
