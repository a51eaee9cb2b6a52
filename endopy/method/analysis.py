"""Steps 5 to 9 and 11: from prepared rules and rows to scored rules and a network."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from endopy.method.compat import Choices
from endopy.method.options import Options, Scoring
from endopy.method.prepare import Prepared
from endopy.method.steps.measure import measure
from endopy.method.steps.prune import prune
from endopy.method.steps.sample import Sample
from endopy.method.steps.score import Scored, important, ranking, score
from endopy.method.steps.sums import sum_terms
from endopy.method.steps.taxa import aggregate_taxa
from endopy.method.steps.terms import NodeTerms, Samples, node_terms
from endopy.rules.ruleset import Rules
from endopy.rules.variables import Variable


class Outcome(NamedTuple):
    """The rules that one sample keeps, best first; how many it had after pruning; how many met the work budget."""

    scored: Scored
    pruned: int
    over_budget: int


class Network(NamedTuple):
    """Nodes and edges, the terms that they sum, and which taxa were aggregated."""

    nodes: pd.DataFrame
    edges: pd.DataFrame
    terms: NodeTerms | None
    new_features: pd.DataFrame | None


def analyse(sample: Sample, rules: Rules, scoring: Scoring, choices: Choices) -> tuple[Outcome, Rules]:
    """Steps 5 to 8 on one sample. Also gives the rules as they were after pruning."""
    over_budget = 0
    if scoring.prune:
        rules, over_budget = prune(sample, rules, scoring.max_decay, scoring.type_decay, choices)
    scored = score(sample, rules)
    imp, n = scored.imp, scored.rules.n
    kept = important(imp, n, scoring.min_imp) if scoring.filter else None
    return Outcome(scored.take(ranking(scored.rules, imp * n, kept)), len(n), over_budget), scored.rules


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
    terms = node_terms(samples, prepared.holding(rules), variables.of_test, prepared.choices)
    return sum_network(terms, weight, variables.all, options, taxa)


def alone(sample: Sample, rules: Rules) -> Samples:
    """One sample, on which all `rules` count."""
    holds = np.ones((1, rules.size), bool)
    return Samples(sample.copies[None], holds, sample.regression, lambda own: measure(sample, own).take(None))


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
