"""Steps 5 to 9 and 11: from prepared rules and rows to scored rules and a network."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from endopy._utils.workers import Workers
from endopy.method.compat import Choices
from endopy.method.options import Options, Scoring
from endopy.method.prepare import Prepared
from endopy.method.steps.exhaustive.prune import prune_exhaustively
from endopy.method.steps.measure import RowSums, measure, measure_weighted
from endopy.method.steps.sample import Sample
from endopy.method.steps.score import Scored, important, ranking, score, scored_by
from endopy.method.steps.sums import sum_terms
from endopy.method.steps.taxa import aggregate_taxa
from endopy.method.steps.terms import Measurer, NodeTerms, Samples, node_terms
from endopy.rules.rows import index_rows
from endopy.rules.ruleset import NO_TEST, Rules, RuleSet
from endopy.rules.variables import Variable


class Outcome(NamedTuple):
    """The rules that one sample keeps, best first, and how many it had after pruning."""

    scored: Scored
    pruned: int


class Network(NamedTuple):
    """Nodes and edges, the terms that they sum, and which taxa were aggregated."""

    nodes: pd.DataFrame
    edges: pd.DataFrame
    terms: NodeTerms | None
    new_features: pd.DataFrame | None


def analyse(sample: Sample, rules: Rules, scoring: Scoring, choices: Choices) -> tuple[Outcome, Rules]:
    """Steps 5 to 8 on one sample. Also gives the rules as they were after pruning."""
    if scoring.prune and choices.endor_method:
        rules = prune_exhaustively(sample, rules, scoring.max_decay, scoring.type_decay, choices)
    scored = score(sample, rules)
    return filtered(scored, scoring, choices), scored.rules


def filtered(scored: Scored, scoring: Scoring, choices: Choices) -> Outcome:
    """Step 8, and the order of the rules."""
    imp, n = scored.imp, scored.rules.n
    kept = important(imp, n, scoring.min_imp, choices) if scoring.filter else None
    return Outcome(scored.take(ranking(scored.rules, imp * n, kept)), len(n))


def score_all_rows(
    prepared: Prepared, ruleset: RuleSet, workers: Workers | None = None
) -> tuple[Scored, Measurer]:
    """The rules that hold a row, scored on all rows, and what measures other rules over the same tests."""
    target, rules = prepared.target, ruleset.rules
    index = prepared.index if ruleset.tests is prepared.ruleset.tests else index_rows(ruleset)
    if target.weights is None:
        sample = Sample(index, target.y, target.regression, workers=workers)
        return score(sample, rules), lambda own: measure(sample, own).take(None)
    sums = RowSums.of(target)
    measurer = partial(measure_weighted, index, sums, target.weights[None])
    measures = measurer(rules).take(0)
    scored = scored_by(rules, measures, measurer(NO_TEST).take((0, 0)), sums.centre, target.regression)
    return scored.take(np.flatnonzero(measures.rows)), measurer


def build_network(
    prepared: Prepared,
    rules: Rules,
    weight: np.ndarray,
    samples: Samples,
    options: Options,
    taxa: pd.DataFrame | None,
) -> Network:
    """Step 9 for `rules`, with their taxa aggregated if `options` ask for it."""
    variables = prepared.variables
    terms = node_terms(samples, prepared.holding(rules), variables, prepared.choices)
    return sum_network(terms, weight, variables.all, options, taxa)


def alone(weights: np.ndarray, rules: Rules, regression: bool, measurer: Measurer) -> Samples:
    """One sample, on which all `rules` count."""
    return Samples(weights[None], np.ones((1, rules.size), bool), regression, measurer)


def sum_network(
    terms: NodeTerms,
    weight: np.ndarray,
    variables: list[Variable],
    options: Options,
    taxa: pd.DataFrame | None,
) -> Network:
    """The network that `terms` add up to."""
    new_features = None
    if kind := options.aggregate_taxa:
        used, place = np.unique(terms.variable, return_inverse=True)
        features = [variables[i].feature for i in used.tolist()]
        weights = (
            pd.Series(np.bincount(place, terms.importance), dtype=float)
            .groupby(np.array(features, object))
            .sum()
        )
        every = {variable.feature for variable in variables}
        new_features = aggregate_taxa(taxa, every, weights, type="coarse" if kind is True else kind)
    nodes, edges = sum_terms(
        terms, weight, variables, renaming(new_features), options.choices, options.resampled
    )
    return Network(nodes, edges, None if options.light else terms, new_features)


def renaming(new_features: pd.DataFrame | None) -> dict[str, str]:
    """What each taxon is called after aggregation."""
    return (
        {}
        if new_features is None
        else dict(zip(new_features["Feature"], new_features["newFeature"], strict=True))
    )
