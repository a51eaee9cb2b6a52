"""All that the page shows of one class or target."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.phrases import counted, in_words
from endopy.plots.feature_data import verdicts
from endopy.plots.graph import whole_graph
from endopy.plots.profiles import forest_plots, profiles
from endopy.plots.score import score_text
from endopy.plots.style import check_table, influence_scale, number, shares, typeset
from endopy.report import charts, summary, tables
from endopy.report.context import Explained
from endopy.report.explorer import colour, network_data
from endopy.report.findings import MOST_FINDINGS, findings
from endopy.report.pairs import describe_interactions
from endopy.report.wording import Wording, share
from endopy.rules.bits import unpack
from endopy.rules.text import conditions

_VALIDATION = ("condition", "support", "effect", "n_new", "pred_new", "effect_new", "replicates", "verdict")
_MOST_PROFILES, _MOST_FORESTS, _MOST_FEATURES, _MOST_LEVELS = 15, 6, 20, 6
_NAMED_IN_OVERVIEW = 3
# What the classes share among them, so that the page stays under 2 MB.
_MOST_ROWS, _FEWEST_ROWS, _FULL_NETWORKS = 300, 10, 3


class Chapter:
    """The template reads these attributes. The page has this many `chapters`, which share its size."""

    def __init__(
        self,
        explained: Explained,
        screened: Sequence[str],
        abundances: Iterable[str] | None,
        min_group: int,
        chapters: int,
    ) -> None:
        self.de = de = explained.de
        self.words = words = Wording(de, min_group, abundances)
        self.explained, self.score, self.screened = explained, explained.score, screened
        self._most_rows = max(_FEWEST_ROWS, _MOST_ROWS // chapters)
        self._room = min(1.0, _FULL_NETWORKS / chapters)
        self.alphas = de.alphas if explained.alphas is None else explained.alphas
        if self.alphas is not None:
            check_table("alphas", self.alphas, ("alpha", "n_dec", "n_samp"), "evaluate_alpha")
        if explained.validation is not None:
            check_table("validation", explained.validation, _VALIDATION, "de.validate")
        self.outcome, self.table = words.outcome, verdicts(de, explained.associations)
        self.data = summary.describe_data(de, len(self.table), words)
        self.notes = [words.data.names.in_note(note) for note in de.notes if note not in words.data.left_out]
        self.findings = findings(self.table, words)
        self.bars = charts.Bars((group for finding in self.findings for group in finding.groups), words)
        self.support = summary.describe_support(self.table, MOST_FINDINGS, de._content.options.level)
        self.confounders = summary.describe_confounders(self.table, screened, words)
        self.replication = summary.describe_replication(explained)
        self.guessing = self.score is not None and self.score.no_better_than_chance
        # Rules that were not held to the tests of their features come out of any model, even of shuffled labels.
        self.doubted = self.guessing and not (self.findings and de._content.options.tested)

    def overview(self) -> str:
        """The chapter in one line, for a report on several classes."""
        names = [self.words.data.name(finding.feature) for finding in self.findings[:_NAMED_IN_OVERVIEW]]
        count = int(self.table["standing"].sum())
        found = f"{counted(count, 'finding')}{', led by' if count > len(names) else ':'} {in_words(names)}."
        scored = f" {self.score.metric} {score_text(self.score)}." if self.score else ""
        return (found if count else "no finding.") + scored

    @cached_property
    def interactions(self) -> tuple[str, list[Any]]:
        return describe_interactions(self.de, self.words)

    @cached_property
    def profiles(self) -> Any:
        # The quantiles of a box lie between samples, but of very few they would come close to each one's value.
        return profiles(self.table, self.words.data, _MOST_PROFILES, 2 * self.words.min_group)

    def scoring(self) -> dict[str, Any] | None:
        if (score := self.score) is None:
            return None
        return {
            "sentence": summary.describe_score(score),
            "gain": summary.describe_gain(gain) if (gain := self.explained.gain) else "",
            "meaning": summary.explain_metric(score),
            "plot": charts.score_plot(score, self.words),
            "table": tables.scores_table("scores", "Model", [score, *score.beside]) if score.beside else None,
        }

    def cohorts(self) -> dict[str, Any] | None:
        if (cohorts := self.explained.cohorts) is None:
            return None
        words = self.words
        plots, axis = forest_plots(cohorts, self.table, words.data, _MOST_FORESTS, words.min_group)
        scores = tables.scores_table("cohorts", "Cohort left out", cohorts.scores) if cohorts.scores else None
        return {"column": cohorts.column, "plots": plots, "axis": axis, "table": scores}

    def scorecard(self) -> dict[str, Any] | None:
        if (model := self.explained.rule_model) is None or model.rules.empty:
            return None
        several = np.ndim(model.baseline) > 0
        if self.de.class_pos is not None and not several:
            model = model.toward(self.de.class_pos)
        return {
            "meaning": "The class with the largest sum is predicted."
            if several
            else self.outcome.sum_meaning,
            "table": tables.scorecard_table(model, self.words),
            "fidelity": summary.describe_fidelity(model.fidelity),
            "notes": model.notes,
        }

    @cached_property
    def _rules(self) -> tuple[pd.DataFrame, int]:
        """The leading rules with their `samples` and `mean` on all rows, and how many rows they cover."""
        content, data, y = self.de._content, self.words.data, self.words.y
        most = content.kept.size if self.words.stable else min(content.kept.size, self._most_rows)
        rules, leading = content.leading_rules(most), content.kept.between(0, most)
        texts = conditions(content.prepared.holding(leading), name=data.name, number=data.amount)
        importance = shares(pd.Series(content.measures["imp"] * content.measures["n"]))[:most]
        rules = rules.assign(typed=rules["condition"], condition=list(map(typeset, texts)), share=importance)
        # A rule's own support and prediction may be weighted, or be means over resamples.
        samples, means, covered = [], [], np.zeros(len(y), bool)
        for bits in content.rule_bits(rules=leading)[0] if most else ():
            rows = unpack(bits[None], len(y))[0].astype(bool)
            samples.append(int(rows.sum()))
            means.append(self.words.mean_of(rows))
            covered |= rows
        return rules.assign(samples=samples, mean=means), int(covered.sum())

    def rules(self) -> str:
        return summary.describe_rules(self.de, self._rules[1])

    @cached_property
    def network(self) -> dict[str, Any] | None:
        return (
            None
            if self.de.nodes.empty
            else network_data(self.de, whole_graph(self.de), self._rules[0], self.words, self._room)
        )

    def features(self) -> dict[str, Any]:
        """Each leading feature's share of the importance, and the influence of its levels."""
        features, nodes = self.de.features, self.de.nodes
        top = features.assign(share=shares(features["importance"])).nlargest(_MOST_FEATURES, "share")
        top = top[top["feature"].isin(nodes["feature"])]
        nodes = nodes[nodes["feature"].isin(top["feature"])]
        scale, rows = influence_scale(nodes["influence"]), []
        for feature, part in zip(top["feature"], top["share"], strict=True):
            own = nodes[nodes["feature"] == feature].head(_MOST_LEVELS).sort_values("influence")
            levels = [
                (
                    "higher values" if pd.isna(level) else level,
                    number(value, True, scale.get_clim()[1]),
                    colour(scale, value),
                )
                for level, value in zip(own["level"], own["influence"], strict=True)
            ]
            rows.append(
                (self.words.data.name(feature), share(part), part / (top["share"].max() or 1), levels)
            )
        return {"rows": rows, "total": self.de.nodes["feature"].nunique()}

    def listings(self) -> list[tables.Listing]:
        de, words, most, rules = self.de, self.words, self._most_rows, self._rules[0]
        listings = [
            tables.associations_table(self.table, words, most),
            tables.rules_table(rules.head(most), de._content.kept.size, words),
        ]
        if (validation := self.explained.validation) is not None:
            texts = dict(zip(rules["typed"], rules["condition"], strict=True))
            listings.append(tables.validation_table(validation, texts, words, most))
        listings += [tables.nodes_table(de, words, most), tables.edges_table(de, words, most)]
        if len(de.interactions):
            listings.append(tables.interactions_table(de, words, most))
        return [listing for listing in listings if listing.total]

    def alpha(self) -> dict[str, Any] | None:
        if self.alphas is None or not self.alphas["n_dec"].any():
            return None
        selecting = self.de._content.options.selecting
        return {
            "chosen": selecting.alpha_error if selecting else None,
            "plot": charts.alpha_plot(self.alphas, len(self.words.y)),
            "table": tables.alpha_table(self.alphas),
        }
