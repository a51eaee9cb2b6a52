"""Step 10, second half: the rules that most resamples rank among their best."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy.api.saved import resamples_of
from endopy.method.analysis import Outcome, build_network
from endopy.method.inputs import check_taxa
from endopy.method.keywords import names_its_options
from endopy.method.options import Selecting, checked
from endopy.method.steps.measure import RowSums, measure_weighted
from endopy.method.steps.score import Scored, ranking
from endopy.method.steps.sums import mean_and_sd
from endopy.method.steps.terms import Samples
from endopy.result.content import Content, Resamples, advice
from endopy.result.ensemble import DecisionEnsemble
from endopy.result.fingerprint import differences, fingerprint
from endopy.result.matches import covered
from endopy.result.runs import Runs
from endopy.rules.chunks import rule_bitsets
from endopy.rules.merge import find_rules, merge_with_places
from endopy.rules.ruleset import Rules

RunsLike = Runs | str | os.PathLike[str] | Iterable[Runs | str | os.PathLike[str]]

_ALPHAS = (1, 5, 10, 15, 20, 30, 50, 75)
_SLACK = 1e-9


@names_its_options
def stability_selection(
    runs: RunsLike,
    alpha_error: float | None = None,
    pi_thr: float = Selecting.pi_thr,
    aggregate_taxa: bool | str = False,
    taxa: pd.DataFrame | None = None,
) -> DecisionEnsemble:
    """Keep the rules that are among the best in most resamples, and build their network.

    Each resample selects its best `q = sqrt((2 * pi_thr - 1) * alpha_error * P)` rules, where `P` is the mean
    number of rules after pruning. It is quick, so try other values freely.

    Parameters
    ----------
    runs : Runs, path, or a list of them
        What `model2de_resampling` gave, or the pieces from `model2de_cluster`.
    alpha_error : float, optional
        The number of false rules that is accepted, on average: 5, or endoR's 1 with `compat`. See `evaluate_alpha`.
    pi_thr : float
        A rule is stable if at least this share of the resamples selects it.
    aggregate_taxa, taxa
        As in `model2de`.

    Returns
    -------
    DecisionEnsemble
        Its tables hold means over resamples, with their spread in the columns that end in `_sd`.

    Examples
    --------
    >>> import endopy
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> forest = RandomForestClassifier(10, random_state=0).fit(X, y)
    >>> runs = endopy.model2de_resampling(forest, "rf", X, y, class_pos=0, times=20)
    >>> de = endopy.stability_selection(runs, alpha_error=5)
    >>> bool((de.rules["inN"] >= 0.7 * 20).all())
    True
    """
    resamples = _gathered(runs)
    selecting = Selecting.given(resamples.options.choices, alpha_error=alpha_error, pi_thr=pi_thr)
    alpha_error = selecting.alpha_error
    prepared, outcomes = resamples.prepared, list(resamples.outcomes.values())
    assert resamples.options.drawing
    drawing = replace(resamples.options.drawing, times=len(outcomes))
    options = replace(resamples.options, aggregate_taxa=aggregate_taxa, drawing=drawing, selecting=selecting)
    check_taxa(aggregate_taxa, taxa, prepared.ruleset.table)
    alphas = sorted({*_ALPHAS, selecting.alpha_error})
    votes = Votes.of(outcomes, pi_thr, alphas[-1])
    selected, summary = votes.summary(alpha_error)
    stable = ranking(selected, summary["imp"] * summary["n"], np.flatnonzero(summary["inN"] >= votes.needed))
    rules, measures = selected.take(stable), {name: values[stable] for name, values in summary.items()}

    with resamples.running.workers().waiting("Building the network"):
        weight = measures["imp"] * measures["n"]
        network = build_network(prepared, rules, weight, _samples(resamples, rules), options, taxa)
    notes = advice(prepared, rules, network, alpha_error if selected.size and not rules.size else None)
    by_votes = np.lexsort([-summary["imp"], -summary["inN"]])
    content = Content(
        prepared=prepared,
        kept=rules,
        measures=measures,
        network=network,
        options=options,
        derived={"q": votes.q(alpha_error)},
        notes=[*prepared.notes, *notes, *_unused_resamples(resamples)],
        running=resamples.running,
        selected=(selected.take(by_votes), {name: values[by_votes] for name, values in summary.items()}),
        alphas=_alpha_table(resamples, votes, alphas),
    )
    return DecisionEnsemble(content)


@names_its_options
def evaluate_alpha(
    runs: RunsLike,
    alphas: Sequence[float] = _ALPHAS,
    pi_thr: float = Selecting.pi_thr,
    aggregate_taxa: bool | str = False,
    taxa: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Count the stable rules, and the rows that they cover, for several values of `alpha_error`.

    A good value is the lowest past which few more rows are covered. `plot_alpha` draws the table.

    Parameters
    ----------
    runs, pi_thr, aggregate_taxa, taxa
        As in `stability_selection`. Aggregating taxa renames nodes, so it changes neither count.
    alphas : list of float
        The values to try.

    Returns
    -------
    DataFrame
        `alpha`, `n_dec` (stable rules) and `n_samp` (rows that pass at least one).

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> X = pd.DataFrame({"age": range(100)})
    >>> y = 10.0 * (X["age"] > 49)
    >>> rules = pd.DataFrame({"condition": ["X[,1]>49.5"]})
    >>> runs = endopy.model2de_resampling(data=X, target=y, rules=rules, times=5)
    >>> endopy.evaluate_alpha(runs, [1, 5])["n_samp"].tolist()
    [50, 50]
    """
    checked(pi_thr=pi_thr, aggregate_taxa=aggregate_taxa)
    alphas = [checked(alpha_error=alpha)["alpha_error"] for alpha in np.ravel(alphas)]
    if not alphas:
        raise InputError("alphas is empty. Give the values of alpha_error to try.")
    resamples = _gathered(runs)
    check_taxa(aggregate_taxa, taxa, resamples.prepared.ruleset.table)
    return _alpha_table(resamples, Votes.of(list(resamples.outcomes.values()), pi_thr, max(alphas)), alphas)


def gather(pieces: RunsLike) -> Runs:
    """Join the pieces that `model2de_cluster` made from one plan.

    Parameters
    ----------
    pieces : list of Runs or paths
        The pieces, or the files that they were saved to.

    Returns
    -------
    Runs
        All their resamples.

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> X = pd.DataFrame({"age": range(100)})
    >>> y = 10.0 * (X["age"] > 49)
    >>> rules = pd.DataFrame({"condition": ["X[,1]>49.5"]})
    >>> plan = endopy.pre_cluster(data=X, target=y, rules=rules, times=2)
    >>> len(endopy.gather(endopy.model2de_cluster(plan, job) for job in range(2)).resamples)
    2
    """
    return Runs(_gathered(pieces))


def _gathered(pieces: RunsLike) -> Resamples:
    several = isinstance(pieces, Iterable) and not isinstance(pieces, str)
    whole, expected = None, {}
    for piece in map(resamples_of, pieces if several else [pieces]):  # type: ignore[arg-type]
        if whole is None:
            whole = replace(piece, outcomes={})
            expected = fingerprint(piece) if several else {}
        elif different := differences(expected, fingerprint(piece)):
            raise InputError(f"These pieces are not of one analysis. They differ in: {different}.")
        whole.outcomes |= piece.outcomes
    if whole is None or not whole.outcomes:
        raise InputError("No resample has been run. Pass what model2de_resampling or model2de_cluster gives.")
    return replace(whole, outcomes=dict(sorted(whole.outcomes.items())))


class Votes(NamedTuple):
    """The leading rules of every resample: which of the distinct `rules` each is, and its rank there from 0."""

    rules: Rules
    rule: np.ndarray
    rank: np.ndarray
    columns: dict[str, np.ndarray]
    scale: float
    needed: float

    @classmethod
    def of(cls, resamples: Sequence[Outcome | None], pi_thr: float, highest_alpha: float) -> "Votes":
        outcomes = [outcome for outcome in resamples if outcome]
        scale = (2 * pi_thr - 1) * sum(outcome.pruned for outcome in outcomes) / max(len(outcomes), 1)
        most = int(_q(scale, highest_alpha) + _SLACK)
        leading = [outcome.scored.head(most) for outcome in outcomes]
        scored = Scored.join(leading)
        rules, rule = merge_with_places(scored.rules)
        rank = np.concatenate([np.arange(0), *(np.arange(part.rules.size) for part in leading)])
        return cls(rules, rule, rank, scored.columns(), scale, pi_thr * len(resamples) - _SLACK)

    def q(self, alpha: float) -> float:
        return _q(self.scale, alpha)

    def cast(self, alpha: float) -> np.ndarray:
        return self.rank < int(self.q(alpha) + _SLACK)

    def stable(self, alpha: float) -> np.ndarray:
        return np.bincount(self.rule[self.cast(alpha)], minlength=self.rules.size) >= self.needed

    def summary(self, alpha: float) -> tuple[Rules, dict[str, np.ndarray]]:
        """The rules that some resample selects, with the mean and spread of their measures where selected."""
        cast = self.cast(alpha)
        chosen, rule, votes = np.unique(self.rule[cast], return_inverse=True, return_counts=True)
        spreads = {
            name: mean_and_sd(rule, values[cast], len(chosen))
            for name, values in self.columns.items()
            if name != "len"
        }
        rules = self.rules.take(chosen)._replace(n=spreads["n"][0])
        means = {name: mean for name, (mean, _) in spreads.items()}
        return rules, {
            "len": rules.lengths,
            **means,
            "inN": votes,
            **{f"{name}_sd": sd for name, (_, sd) in spreads.items()},
        }


def _q(scale: float, alpha: float) -> float:
    return max(1.0, float(np.sqrt(scale * alpha)))


def _alpha_table(runs: Resamples, votes: Votes, alphas: Sequence[float]) -> pd.DataFrame:
    rows = runs.copies.shape[1]
    stable = np.array([votes.stable(alpha) for alpha in alphas])
    ever = np.flatnonzero(stable.any(axis=0))
    bits = rule_bitsets(runs.prepared.index, votes.rules.take(ever), rows)
    rows_covered = [covered(bits[own[ever]], rows).sum() for own in stable]
    table = pd.DataFrame({"alpha": alphas, "n_dec": stable.sum(axis=1), "n_samp": rows_covered})
    table.attrs["n_rows"] = rows
    return table


def _samples(runs: Resamples, stable: Rules) -> Samples:
    """The resamples, each with the stable rules that passed its filter."""
    holds = np.zeros((len(runs.outcomes), stable.size), bool)
    outcomes = runs.outcomes.values()
    holds[[bool(own) for own in outcomes]] = find_rules(stable, [own.scored.rules for own in outcomes if own])
    prepared = runs.prepared
    weights = runs.copies[list(runs.outcomes)]
    if np.ndim(prepared.weights_once_drawn):
        weights = weights * prepared.weights_once_drawn
    measurer = partial(measure_weighted, prepared.index, RowSums.of(prepared.target), weights)
    return Samples(weights, holds, prepared.target.regression, measurer)


def _unused_resamples(runs: Resamples) -> list[str]:
    outcomes = list(runs.outcomes.values())
    kind = "value" if runs.prepared.target.regression else "class"
    counts = {
        "were not among the pieces, and are left out": len(runs.copies) - len(outcomes),
        f"held only one {kind}, and select no rule": outcomes.count(None),
    }
    if runs.prepared.ruleset.rules.size:
        counts["yielded no rule"] = sum(not outcome.pruned for outcome in outcomes if outcome)
    return [f"{count:,} of {len(runs.copies):,} resamples {what}." for what, count in counts.items() if count]
