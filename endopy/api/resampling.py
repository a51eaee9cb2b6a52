"""Step 10, first half: the rules are prepared once, then scored on many resamples."""

import os
from collections.abc import Hashable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.workers import Progress, Workers
from endopy.api.saved import resamples_of
from endopy.method.analysis import Outcome
from endopy.method.compat import choices
from endopy.method.inputs import Given, read_inputs
from endopy.method.keywords import names_its_options
from endopy.method.options import Drawing, Options, Preparing, Running, Scoring
from endopy.method.partitions import count_rows, draw_partitions
from endopy.method.prepare import prepare, pruned_as
from endopy.method.resample import Job, resample_job
from endopy.method.steps.dummies import DummyVar
from endopy.result.checkpoint import Checkpoint
from endopy.result.content import Resamples
from endopy.result.runs import Runs

# On fewer rows, all of a resample but its kernels is short calls. Tuned.
_ROWS_IN_TURN = 100_000


@names_its_options
def model2de_resampling(
    model: Any = None,
    model_type: str | None = None,
    data: Any = None,
    target: Any = None,
    *,
    times: int | None = None,
    p: float | None = None,
    sample_weight: Any = None,
    exposure: Any = None,
    fdr: float | None = Options.fdr,
    adjust: Any = None,
    groups: Any = None,
    seed: int | None = Drawing.seed,
    partitions: Sequence[Sequence[int]] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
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
    filter: bool = Scoring.filter,
    min_imp: float | None = None,
    rules: pd.DataFrame | None = None,
    light: bool = Scoring.light,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    compat: bool = False,
) -> Runs:
    """Score a model's rules on many resamples, for `stability_selection`.

    They are pruned once on all rows or, with `compat`, anew on each resample.
    The arguments that are not listed here are those of `model2de`.

    Parameters
    ----------
    times : int, optional
        The number of resamples: 100, or endoR's 10 with `compat`.
    p : float, optional
        Each resample draws this share of the rows, with replacement: 0.75, or endoR's 0.5 with `compat`.
    sample_weight : array-like, optional
        Rows are drawn in proportion to it: one weight a row, or two, for `class_pos` and the rest.
    groups : array-like, optional
        Each row's subject. Subjects are then drawn in place of rows, each with all its rows.
    seed : int or None
        Fixes the resamples, whatever the number of workers.
    partitions : list of lists of int, optional
        The row positions of each resample, from 0, in place of drawing them.
    checkpoint : path, optional
        A folder that keeps each finished resample. The same call, also with a larger `times`, then continues
        from them.
    min_imp : float, optional
        By default 0.9.
    n_jobs : int, optional
        Workers. They are threads, unless joblib's `parallel_config` chooses another backend.

    Returns
    -------
    Runs

    Examples
    --------
    >>> import endopy
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> forest = RandomForestClassifier(10, random_state=0).fit(X, y)
    >>> runs = endopy.model2de_resampling(forest, "rf", X, y, class_pos=0, times=20)
    >>> len(runs.resamples)
    20
    """
    arguments = dict(locals())
    workers = Running.among(arguments).workers()
    folder = None if checkpoint is None else Checkpoint(checkpoint)
    format_1 = folder is not None and folder.format_1 and not compat
    chosen = choices(compat, format_1)
    if discretize is None and chosen.endor_method:
        arguments["discretize"] = True
    if min_imp is None:
        arguments["min_imp"] = chosen.resampling_min_imp
    if seed is None and folder:
        arguments["seed"] = folder.seed
    return resample(Given.among(arguments), Options.of_call(arguments, format_1), workers, partitions, folder)


def resample(
    given: Given,
    options: Options,
    workers: Workers,
    partitions: Any = None,
    checkpoint: Checkpoint | None = None,
) -> Runs:
    """`model2de_resampling`, for a caller that holds its options already."""
    assert options.scoring
    runs = _plan(given, options, partitions, workers)
    if checkpoint:
        runs.outcomes = checkpoint.open(runs)
    with workers.sharing():
        job = resample_job(runs.prepared, options.scoring)
    todo = [number for number in range(len(runs.copies)) if number not in runs.outcomes]
    try:
        tasks = [(job, runs.copies[number]) for number in todo]
        outcomes = workers.map(_run, tasks, "Resampling", local=False, turns=len(job.y) < _ROWS_IN_TURN)
        for outcome, number in zip(outcomes, todo, strict=True):
            runs.outcomes[number] = outcome
            if checkpoint:
                checkpoint.write(number, outcome)
    finally:
        job.workers.stopped = True
    return Runs(runs)


@names_its_options
def pre_cluster(
    model: Any = None,
    model_type: str | None = None,
    data: Any = None,
    target: Any = None,
    *,
    times: int | None = None,
    p: float | None = None,
    sample_weight: Any = None,
    exposure: Any = None,
    fdr: float | None = Options.fdr,
    adjust: Any = None,
    groups: Any = None,
    seed: int | None = Drawing.seed,
    partitions: Sequence[Sequence[int]] | None = None,
    ntree: int | str = Preparing.ntree,
    maxdepth: int | None = Preparing.maxdepth,
    class_pos: Hashable | None = None,
    dummy_var: DummyVar | None = None,
    discretize: bool | None = Preparing.discretize,
    k: int | None = Preparing.k,
    mode: str = Preparing.mode,
    rules: pd.DataFrame | None = None,
    compat: bool = False,
) -> Runs:
    """Prepare the rules and draw the resamples, for jobs that each call `model2de_cluster`.

    Parameters
    ----------
    times, p, sample_weight, groups, seed, partitions
        As in `model2de_resampling`.
    discretize : bool, optional
        As in `model2de`. With `compat`, it is off by default here, as in endoR.
    model, model_type, data, target, ntree, maxdepth, class_pos, dummy_var, k, mode, rules
        As in `model2de`, and so are `fdr`, `adjust`, `exposure` and `compat`.

    Returns
    -------
    Runs
        The plan, with no resample run. Save it for the jobs to load.

    Examples
    --------
    >>> import endopy
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> forest = RandomForestClassifier(10, random_state=0).fit(X, y)
    >>> plan = endopy.pre_cluster(forest, "rf", X, y, times=4)
    >>> len(plan.partitions), len(plan.resamples)
    (4, 0)
    """
    arguments = dict(locals())
    return Runs(_plan(Given.among(arguments), Options.of_call(arguments), partitions, Running().workers()))


@names_its_options
def model2de_cluster(
    plan: Runs | str | os.PathLike[str],
    partition: int | Sequence[int],
    *,
    prune: bool = Scoring.prune,
    max_decay: float = Scoring.max_decay,
    type_decay: int = Scoring.type_decay,
    filter: bool = Scoring.filter,
    min_imp: float | None = None,
    light: bool = Scoring.light,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> Runs:
    """Run one resample of a plan.

    Parameters
    ----------
    plan : Runs or path
        What `pre_cluster` gave, or the file it was saved to.
    partition : int or list of int
        The resample's number, from 0, or its rows as `plan.partitions` gives them.
    prune, max_decay, type_decay, filter, min_imp, light, n_jobs, progress
        As in `model2de_resampling`.

    Returns
    -------
    Runs
        A piece. `stability_selection` takes a list of pieces, or of the files they were saved to.

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> X = pd.DataFrame({"age": range(100)})
    >>> y = 10.0 * (X["age"] > 49)
    >>> rules = pd.DataFrame({"condition": ["X[,1]>49.5"]})
    >>> plan = endopy.pre_cluster(data=X, target=y, rules=rules, times=2)
    >>> endopy.model2de_cluster(plan, 1).resamples["resample"].tolist()
    [1]
    """
    workers, planned = Running(n_jobs=n_jobs, progress=progress).workers(), resamples_of(plan)
    min_imp = planned.prepared.choices.cluster_min_imp if min_imp is None else min_imp
    scoring = Scoring(
        prune=prune, max_decay=max_decay, type_decay=type_decay, filter=filter, min_imp=min_imp, light=light
    )
    copies = planned.copies
    if isinstance(partition, Integral):
        numbers = [int(partition)] if 0 <= int(partition) < len(copies) else []
    else:
        numbers = np.flatnonzero((copies == count_rows([partition], copies.shape[1])).all(axis=1)).tolist()
    if not numbers:
        raise InputError(
            f"partition must be a number from 0 to {len(copies) - 1}, or one of plan.partitions."
        )
    prepared = pruned_as(planned.prepared, scoring, workers)
    outcome = replace(resample_job(prepared, scoring), workers=workers).run(copies[numbers[0]])
    options = replace(planned.options, scoring=scoring)
    return Runs(Resamples(prepared, options, copies, dict.fromkeys(numbers, outcome)))


def _plan(given: Given, options: Options, partitions: Any, workers: Workers) -> Resamples:
    inputs, sample_weight = read_inputs(given, options, workers=workers), given.sample_weight
    drawing = inputs.options.drawing
    assert drawing
    if partitions is not None:
        if sample_weight is not None:
            raise InputError("sample_weight decides how rows are drawn, so it cannot go with partitions.")
        copies = count_rows(partitions, inputs.table.n_rows)
        drawing = Drawing(times=len(copies), p=min(1.0, float(copies.sum() / copies.size)), seed=None)
    else:
        seed = int(np.random.default_rng().integers(1 << 32)) if drawing.seed is None else drawing.seed
        drawing = replace(drawing, seed=seed, weighted=sample_weight is not None)
        with workers.waiting("Drawing the resamples"):
            copies = draw_partitions(inputs, drawing.times, drawing.p, seed)
    return Resamples(
        prepare(inputs, workers),
        replace(inputs.options, drawing=drawing),
        copies,
        running=Running(n_jobs=workers.n_jobs, progress=workers.progress),
    )


def _run(job: Job, copies: np.ndarray) -> Outcome | None:
    return job.run(copies)
