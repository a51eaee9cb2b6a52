"""Step 10, first half: the rules are prepared once, then pruned and scored on many resamples."""

import os
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.workers import Progress, Workers
from endopy.method.analysis import Outcome, analyse
from endopy.method.compat import Choices, choices
from endopy.method.inputs import Given, Inputs, read_inputs
from endopy.method.keywords import names_its_options
from endopy.method.options import Drawing, Options, Preparing, Running, Scoring
from endopy.method.partitions import count_rows, draw_partitions
from endopy.method.prepare import prepare
from endopy.method.steps.dummies import DummyVar
from endopy.method.steps.measure import measure
from endopy.method.steps.sample import Sample
from endopy.result.content import Resamples
from endopy.result.runs import Runs, resamples_of
from endopy.rules.rows import RowIndex
from endopy.rules.ruleset import Rules


@names_its_options
def model2de_resampling(
    model: Any = None,
    model_type: str | None = None,
    data: Any = None,
    target: Any = None,
    *,
    times: int = Drawing.times,
    p: float = Drawing.p,
    sample_weight: Any = None,
    groups: Any = None,
    seed: int | None = Drawing.seed,
    partitions: Sequence[Sequence[int]] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    ntree: int | str = Preparing.ntree,
    maxdepth: int | None = Preparing.maxdepth,
    class_pos: Hashable | None = None,
    dummy_var: DummyVar | None = None,
    discretize: bool = True,
    k: int = Preparing.k,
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
    """Prune and score a model's rules on many resamples, for `stability_selection`.

    The arguments that are not listed here are those of `model2de`.

    Parameters
    ----------
    times : int
        The number of resamples.
    p : float
        Each resample draws this share of the rows, with replacement.
    sample_weight : array-like, optional
        Rows are drawn in proportion to it: one weight a row, or two, for `class_pos` and the rest.
    groups : array-like, optional
        Each row's subject. Subjects are then drawn in place of rows, each with all its rows.
    seed : int or None
        Fixes the resamples, whatever the number of workers.
    partitions : list of lists of int, optional
        The row positions of each resample, from 0, in place of drawing them.
    checkpoint : path, optional
        A folder that keeps each finished resample. The same call then continues from them.
    min_imp : float, optional
        By default 0.9.
    n_jobs : int, optional
        Workers. They are threads, unless joblib's `parallel_config` chooses another backend.

    Returns
    -------
    Runs
    """
    workers = Running(n_jobs=n_jobs, progress=progress).workers()
    options = Options(
        compat=compat,
        preparing=Preparing(ntree=ntree, maxdepth=maxdepth, discretize=discretize, k=k, mode=mode),
        scoring=Scoring(
            prune=prune,
            max_decay=max_decay,
            type_decay=type_decay,
            filter=filter,
            light=light,
            min_imp=choices(compat).resampling_min_imp if min_imp is None else min_imp,
        ),
        drawing=Drawing(times=times, p=p, seed=seed),
    )
    given = Given(model, model_type, data, target, class_pos, dummy_var, rules, groups)
    runs = _plan(read_inputs(given, options), sample_weight, partitions)
    keep = None
    if checkpoint is not None:
        from endopy.result.checkpoint import Checkpoint

        keep = Checkpoint(checkpoint, runs)
        runs.outcomes = keep.finished()
    job = _Job.of(runs)
    todo = [number for number in range(len(runs.copies)) if number not in runs.outcomes]
    try:
        tasks = [(job, runs.copies[number]) for number in todo]
        for outcome, number in zip(workers.map(_run, tasks, "Resampling", local=False), todo, strict=True):
            runs.outcomes[number] = outcome
            if keep:
                keep.write(number, outcome)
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
    times: int = Drawing.times,
    p: float = Drawing.p,
    sample_weight: Any = None,
    groups: Any = None,
    seed: int | None = Drawing.seed,
    partitions: Sequence[Sequence[int]] | None = None,
    ntree: int | str = Preparing.ntree,
    maxdepth: int | None = Preparing.maxdepth,
    class_pos: Hashable | None = None,
    dummy_var: DummyVar | None = None,
    discretize: bool = False,
    k: int = Preparing.k,
    mode: str = Preparing.mode,
    rules: pd.DataFrame | None = None,
    compat: bool = False,
) -> Runs:
    """Prepare the rules and draw the resamples, for jobs that each call `model2de_cluster`.

    The arguments are those of `model2de_resampling`. As in endoR, `discretize` is off by default here.

    Returns
    -------
    Runs
        The plan, with no resample run. Save it for the jobs to load.
    """
    options = Options(
        compat=compat,
        preparing=Preparing(ntree=ntree, maxdepth=maxdepth, discretize=discretize, k=k, mode=mode),
        drawing=Drawing(times=times, p=p, seed=seed),
    )
    given = Given(model, model_type, data, target, class_pos, dummy_var, rules, groups)
    return Runs(_plan(read_inputs(given, options), sample_weight, partitions))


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
    """
    workers, planned = Running(n_jobs=n_jobs, progress=progress).workers(), resamples_of(plan)
    min_imp = planned.prepared.choices.cluster_min_imp if min_imp is None else min_imp
    scoring = Scoring(
        prune=prune, max_decay=max_decay, type_decay=type_decay, filter=filter, min_imp=min_imp, light=light
    )
    piece, copies = replace(planned, options=replace(planned.options, scoring=scoring)), planned.copies
    if isinstance(partition, Integral):
        numbers = [int(partition)] if 0 <= int(partition) < len(copies) else []
    else:
        numbers = np.flatnonzero((copies == count_rows([partition], copies.shape[1])).all(axis=1)).tolist()
    if not numbers:
        raise InputError(
            f"partition must be a number from 0 to {len(copies) - 1}, or one of plan.partitions."
        )
    outcome = _run(replace(_Job.of(piece), workers=workers), copies[numbers[0]])
    return Runs(replace(piece, outcomes=dict.fromkeys(numbers, outcome)))


def _plan(inputs: Inputs, sample_weight: Any, partitions: Any) -> Resamples:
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
        copies = draw_partitions(inputs, sample_weight, drawing.times, drawing.p, seed)
    return Resamples(prepare(inputs), replace(inputs.options, drawing=drawing), copies)


@dataclass(frozen=True, eq=False)
class _Job:
    """All that a worker needs besides its resample: no table, only the index of its rows."""

    index: RowIndex
    rules: Rules
    y: np.ndarray
    regression: bool
    scoring: Scoring
    choices: Choices
    workers: Workers

    @classmethod
    def of(cls, runs: Resamples) -> "_Job":
        prepared, target, rules = runs.prepared, runs.prepared.target, runs.prepared.ruleset.rules
        held = measure(Sample(prepared.index, target.y, target.regression), rules).rows
        assert runs.options.scoring
        return cls(
            prepared.index,
            rules if held.all() else rules.take(np.flatnonzero(held)),
            target.y,
            target.regression,
            runs.options.scoring,
            prepared.choices,
            Workers(),
        )

    def __sizeof__(self) -> int:
        # Dask sends an argument that is large to each worker once, and a small one with every task.
        return sum(array.nbytes for array in (*self.index, *self.rules, self.y))


def _run(job: _Job, copies: np.ndarray) -> Outcome | None:
    """One resample, or None if its target does not vary."""
    sample = Sample(job.index, job.y, job.regression, copies, job.workers)
    return analyse(sample, job.rules, job.scoring, job.choices)[0] if sample.variance else None
