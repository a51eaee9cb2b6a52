"""Steps 5 to 8 on one resample. A job holds all that a worker needs besides the resample itself, and no table."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from endopy._utils.arrays import offsets_of
from endopy._utils.workers import Workers
from endopy.method.analysis import Outcome, analyse, filtered
from endopy.method.compat import Choices
from endopy.method.options import Scoring
from endopy.method.prepare import Prepared
from endopy.method.steps.measure import RowSums, measure
from endopy.method.steps.prune import adds_enough
from endopy.method.steps.sample import Sample
from endopy.method.steps.score import scored_by
from endopy.method.steps.terms import without_each
from endopy.rules.chunks import rule_bitsets
from endopy.rules.merge import merge_with_places
from endopy.rules.rows import RowIndex
from endopy.rules.ruleset import NO_TEST, Rules


@dataclass(frozen=True, eq=False, kw_only=True)
class Job:
    """Runs the steps on the resample, laid out anew."""

    index: RowIndex
    rules: Rules
    y: np.ndarray
    regression: bool
    scoring: Scoring
    choices: Choices
    workers: Workers = field(default_factory=Workers)

    def run(self, copies: np.ndarray) -> Outcome | None:
        """The outcome of the resample that holds row r `copies[r]` times, or None if its target does not vary."""
        sample = Sample(self.index, self.y, self.regression, copies, self.workers)
        return analyse(sample, self.rules, self.scoring, self.choices)[0] if sample.variance else None

    def __sizeof__(self) -> int:
        # Dask sends an argument that is large to each worker once, and a small one with every task.
        return sum(array.nbytes for array in (*self.index, *self.rules, self.y))


@dataclass(frozen=True, eq=False, kw_only=True)
class _Retrial(Job):
    """Scores rules that were pruned on all rows. One with a test that adds too little in a resample sits it out.

    `bits` holds the rows of the rules, then of the rules less one test, and last all rows. `without` gives the
    one that goes with each entry of `rules.ids`. A row that is drawn counts `row_weights` times. The rules that
    were `merged` into these count among those after pruning, since the selection chose among them too.
    """

    bits: np.ndarray
    without: np.ndarray
    sums: RowSums
    row_weights: np.ndarray | float
    merged: int

    def run(self, copies: np.ndarray) -> Outcome | None:
        weights, rules, scoring = copies * self.row_weights, self.rules, self.scoring
        drawn = weights > 0
        if not (drawn & (self.y != self.y[drawn.argmax()])).any():
            return None
        measures = self.sums.measure(self.bits, weights)
        own, everyone = measures.take(np.s_[: rules.size]), measures.take(-1)
        mean = np.repeat(own.mean, rules.lengths)
        adds = adds_enough(
            mean - everyone.mean,
            mean - measures.mean[self.without],
            scoring.max_decay,
            scoring.type_decay == 2,
        )
        passed = np.diff(offsets_of(adds)[rules.offsets]) == rules.lengths
        passed |= not scoring.prune
        scored = scored_by(rules, own, everyone, self.sums.centre, self.regression)
        outcome = filtered(scored.take(np.flatnonzero(passed & (own.rows > 0))), scoring, self.choices)
        return outcome._replace(pruned=outcome.pruned and outcome.pruned + self.merged)

    def __sizeof__(self) -> int:
        return super().__sizeof__() + self.bits.nbytes


def resample_job(prepared: Prepared, scoring: Scoring) -> Job:
    """What runs the resamples of `prepared`."""
    target, rules, index = prepared.target, prepared.ruleset.rules, prepared.index
    shared: dict[str, Any] = {
        "index": index,
        "y": target.y,
        "regression": target.regression,
        "choices": prepared.choices,
    }
    if prepared.choices.endor_method or not (scoring.prune or np.ndim(prepared.weights_once_drawn)):
        held = measure(Sample(index, target.y, target.regression), rules).rows
        return Job(rules=rules if held.all() else rules.take(np.flatnonzero(held)), scoring=scoring, **shared)
    entries = np.arange(len(rules.ids))
    shorter = without_each(rules, rules.owner, entries, np.ones_like(entries))
    distinct, place = merge_with_places(Rules.join([rules, *shorter]))
    return _Retrial(
        rules=rules,
        scoring=scoring,
        bits=rule_bitsets(index, Rules.join([distinct, NO_TEST]), len(target.y)),
        without=place[rules.size :],
        sums=RowSums.of(target),
        merged=prepared.merged,
        row_weights=prepared.weights_once_drawn,
        **shared,
    )
