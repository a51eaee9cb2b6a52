"""The report's tables, as text with a key to sort by, and with the meaning of each column."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from endopy.evidence.interactions.cells import describe
from endopy.plots.score import score_text
from endopy.plots.style import p_text, percent, shares, typeset
from endopy.report.context import Score
from endopy.report.wording import WITHHELD, Wording, interval, precise, share
from endopy.result.edge_support import edges_with_support

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

MOST_UNSUPPORTED = 10
_Q_VALUE = "the share of false findings to expect among those this strong or stronger"


class Column(NamedTuple):
    """A heading, each row's text and, in a column of numbers, each row's key (empty where it has none)."""

    heading: str
    texts: list[str]
    keys: list[str] | None = None
    meaning: str = ""


class Listing(NamedTuple):
    """One table. `total` counts its rows before any were left out."""

    name: str
    heading: str
    about: str
    columns: list[Column]
    total: int


def _text(heading: str, values: Iterable[object], meaning: str = "") -> Column:
    return Column(heading, [str(value) for value in values], None, meaning)


def _numbers(
    heading: str, values: Iterable[float], write: Callable[[Any], str] | list[str], meaning: str = ""
) -> Column:
    numbers = list(values)
    texts = write if isinstance(write, list) else [write(value) for value in numbers]
    keys = [
        "" if text in ("", WITHHELD) else f"{value:.6g}" for value, text in zip(numbers, texts, strict=True)
    ]
    return Column(heading, texts, keys, meaning)


def _signed(heading: str, values: Iterable[float], meaning: str = "") -> Column:
    return _numbers(heading, values, lambda value: precise(value, signed=True), meaning)


def _counts(heading: str, values: Iterable[float], meaning: str = "") -> Column:
    return _numbers(heading, values, lambda value: f"{value:,.0f}", meaning)


def _means(words: Wording, means: Iterable[float], counts: Iterable[int]) -> Column:
    """Sorted by rank, since exact means of groups that differ in one sample would give that sample away."""
    texts = [words.mean(mean, n) for mean, n in zip(means, counts, strict=True)]
    return _numbers(words.outcome.measure, pd.Series(list(means), dtype=float).rank(method="dense"), texts)


def _effects(
    heading: str,
    rows: pd.DataFrame,
    column: str,
    shown: Iterable[bool],
    meaning: str = "",
    write: Callable[..., str] = interval,
) -> Column:
    spans = rows[[column, "effect_low", "effect_high"]].itertuples(index=False)
    texts = [write(*span) if show else WITHHELD for span, show in zip(spans, shown, strict=True)]
    return _numbers(heading, rows[column], texts, meaning)


def associations_table(table: pd.DataFrame, words: Wording, most: int) -> Listing:
    """The supported features of `feature_data.verdicts`, and the strongest of the others."""
    supported = table["supported"].astype(bool)
    top = pd.concat([table[supported], table[~supported].head(MOST_UNSUPPORTED)]).head(most)
    contrasts, effects = [], []
    for row in top.itertuples():
        contrast = words.data.contrast(row)
        contrasts.append("" if contrast is None else contrast.label)
        if contrast is None:
            effects.append("")
            continue
        few = min(contrast.inside.sum(), contrast.outside.sum()) < words.min_group
        effects.append(
            WITHHELD
            if few
            else words.outcome.effect_with_interval(row.effect, row.effect_low, row.effect_high)
        )
    verdict = np.select(
        [top["standing"], top["supported"].astype(bool)], ["yes", "explained by " + top["explained_by"]], "no"
    )
    leaders = ["" if row.signal == row.feature else words.data.name(row.signal) for row in top.itertuples()]
    columns = [
        _text("Feature", map(words.data.name, top["feature"])),
        _text(
            "Supported",
            verdict,
            "whether it goes with the outcome beyond chance, allowing for the number of features tested",
        ),
        _text("Groups compared", contrasts),
        _numbers(f"{words.outcome.effect_name} (95% CI)", top["effect"], effects),
        _numbers("q-value", top["q_value"], p_text, _Q_VALUE),
    ]
    if any(leaders):
        columns.append(_text("Same signal as", leaders, "a stronger feature that rises and falls with it"))
    return Listing("associations", "Features tested", words.outcome.effect_meaning, columns, len(table))


def rules_table(rules: pd.DataFrame, total: int, words: Wording) -> Listing:
    """`rules` are the leading ones, with each one's `samples`, `mean` and `share` of the importance."""
    columns = [
        _text("Rule", rules["condition"]),
        _counts("Samples", rules["samples"], "those that meet all its conditions"),
        _means(words, rules["mean"], rules["samples"]),
        _numbers(
            "Importance",
            rules["share"],
            share,
            "its part of all the rules' importance, which grows with how much better it predicts than the "
            "average, how many samples it covers and how often the model uses it",
        ),
    ]
    if ratio := words.outcome.target.ratio:
        with np.errstate(divide="ignore"):
            logs = np.log(rules[[ratio, f"{ratio}_low", f"{ratio}_high"]].to_numpy(float))
        texts = [
            words.outcome.effect_with_interval(*own) if words.shows(mean, n) else WITHHELD
            for own, mean, n in zip(logs, rules["mean"], rules["samples"], strict=True)
        ]
        meaning = "against all other samples, and not adjusted; expect it to be nearer 1 in new samples"
        columns.insert(
            3, _numbers(f"{words.outcome.effect_name} (95% CI)", logs[:, 0].round(2), texts, meaning)
        )
    if words.stable:
        columns.append(_counts("Resamples", rules["inN"], "how many random draws of the samples chose it"))
    overall = words.outcome.mean(words.outcome.target.mean())
    about = f"A rule describes a group of samples whose outcome differs from that of all ({overall})."
    return Listing("rules", "Rules", about, columns, total)


def nodes_table(de: DecisionEnsemble, words: Wording, most: int) -> Listing:
    """The most important nodes."""
    nodes = de.nodes
    top = nodes.assign(share=shares(nodes["importance"])).nlargest(most, "share")
    columns = [
        _text("Variable", map(words.variable, top["feature"], top["level"]), "a feature, or one level of it"),
        _numbers(
            "Importance",
            top["share"],
            share,
            "its part of the accuracy that the rules lose when variables are taken out",
        ),
        _signed("Influence", top["influence"], words.outcome.influence_meaning),
    ]
    return Listing("nodes", "Nodes", "The variables of the rules, each by itself.", columns, len(nodes))


def edges_table(de: DecisionEnsemble, words: Wording, most: int) -> Listing:
    """The most important edges."""
    edges, nodes = edges_with_support(de), de.nodes.set_index("var")
    top = edges.assign(share=shares(edges["importance"])).nlargest(most, "share")
    ends = [map(words.variable, nodes["feature"][top[side]], nodes["level"][top[side]]) for side in "xy"]
    directions = np.where(top["association_sign"] < 0, "opposite", "same")
    columns = [
        _text("Variable", ends[0]),
        _text("With", ends[1]),
        _numbers("Importance", top["share"], share, "its part of the importance of all edges"),
        _signed("Influence", top["influence"], "how far the two together move the prediction of their rules"),
        _text("Directions", directions, "opposite where the rules need more of one and less of the other"),
        _text("Evidence", np.where(top["supported"], "interaction", "share a rule")),
    ]
    about = "Two variables have an edge if they share a rule. That alone does not show that they interact."
    return Listing("edges", "Edges", about, columns, len(edges))


def interactions_table(de: DecisionEnsemble, words: Wording, most: int) -> Listing:
    """The supported pairs of features by size, and the strongest of the others."""
    pairs = de.interactions
    pairs = pairs.assign(
        **{name: empty for name, empty in (("size", np.nan), ("third", "")) if name not in pairs}
    )
    called = pairs["supported"].astype(bool)
    by_size = pairs[called].sort_values("size", ascending=False, kind="stable")
    top = pd.concat([by_size, pairs[~called].head(MOST_UNSUPPORTED)]).head(most)
    name, tests = words.data.name, _pair_conditions(de, top, words)
    enough = top[["n_00", "n_01", "n_10", "n_11"]].min(axis=1).ge(words.min_group) | top["effect"].isna()
    columns = [
        _text(
            "Features",
            ["\n".join(name(each) for each in (row.x, row.y, row.third) if each) for row in top.itertuples()],
        ),
        _text(
            "Supported",
            np.where(top["supported"], "yes", "no"),
            "whether it is beyond chance, allowing for the search among all pairs",
        ),
        _numbers(
            "Size",
            top["size"],
            share,
            "the share of the outcome's variation that it explains beyond the features one by one",
        ),
        _numbers("q-value", top["q_value"], p_text, _Q_VALUE),
        _text("Conditions", tests, "where the interaction shows most clearly"),
        _effects(
            "Effect (95% CI)",
            top,
            "effect",
            enough,
            f"how much one condition changes the effect of the other, in {words.outcome.interaction_scale}",
        ),
    ]
    about = "Features interact when the effect of one depends on another."
    return Listing("interactions", "Interactions", about, columns, len(pairs))


def _pair_conditions(de: DecisionEnsemble, pairs: pd.DataFrame, words: Wording) -> list[str]:
    """Each pair's two tests and its context. A table from format 1 keeps its own text."""
    texts = [[row.x_test, row.y_test, row.context] for row in pairs.itertuples()]
    if "size" in de.interactions:
        cells = [de._content.pairs.cells.get(pair, ()) for pair in zip(pairs["x"], pairs["y"], strict=True)]
        if cuts := [cut for own in cells for cut in own if cut is not None]:
            written = iter(
                describe(de._content.branches, cuts, name=words.data.name, number=words.data.amount)
            )
            texts = [["" if cut is None else next(written) for cut in own or [None] * 3] for own in cells]
    return [typeset("\n".join(filter(None, (x, y, where and f"where {where}")))) for x, y, where in texts]


def validation_table(validation: pd.DataFrame, texts: dict[str, str], words: Wording, most: int) -> Listing:
    """Each rule on the second cohort. `texts` has the page's way of writing the conditions."""
    top = validation.head(most)
    trained = np.rint(top["support"] * len(words.y)).astype(int)
    ratios = words.outcome if words.outcome.target.ratio else None
    effects = [
        (ratios.effect_with_interval(effect, np.nan, np.nan) if ratios else precise(effect, True))
        if words.shows(0, n)
        else WITHHELD
        for effect, n in zip(top["effect"], trained, strict=True)
    ]
    enough = (top["n_new"] >= words.min_group) | (top["n_new"] == 0)
    columns = [
        _text("Rule", [texts.get(text, text) for text in top["condition"]]),
        _text(
            "Verdict",
            top["verdict"],
            "“replicates” if the effect is there again beyond chance, “in part” if one of its conditions then adds "
            "nothing clear, “reversed” if it goes the other way, “weaker” if it is clearly smaller, and else "
            "“inconclusive”",
        ),
        _counts("New samples", top["n_new"], "those of the second cohort that meet its conditions"),
        _numbers("First effect", top["effect"], effects),
        _effects(
            "New effect (95% CI)",
            top,
            "effect_new",
            enough,
            write=ratios.effect_with_interval if ratios else interval,
        ),
    ]
    about = "A rule's effect is the mean outcome of its samples (for a class, its share), less that of the others."
    if ratios:
        about = f"A rule's effect is the {ratios.effect_name.lower()} of its samples against the others."
    return Listing("validation", "Rules on the second cohort", about, columns, len(validation))


def scores_table(name: str, heading: str, scores: Sequence[Score]) -> Listing:
    """Named scores of one metric."""
    columns = [
        _text(heading, [each.name or "the model" for each in scores]),
        _numbers(scores[0].metric, [each.value for each in scores], [score_text(each) for each in scores]),
    ]
    return Listing(name, "", "", columns, len(scores))


def scorecard_table(model: Any, words: Wording) -> Listing:
    """The rules of a `RuleModel`, after its baseline."""
    rules = model.rules
    texts = map(typeset, model.conditions(name=words.data.name, number=words.data.amount))
    if np.ndim(model.baseline):
        starts = zip(model.classes_, model.baseline, strict=True)
        amounts = [_signed(f"Add to {label}", [start, *rules[f"amount_{label}"]]) for label, start in starts]
    else:
        amounts = [
            _signed("Add", [model.baseline, *rules["amount"]], "its amount, for a sample that meets it")
        ]
    columns = [
        _text("If", ["(every sample starts here)", *texts]),
        *amounts,
        _numbers("Samples", [1.0, *rules["support"]], percent, "the share that meets the condition"),
    ]
    return Listing("scorecard", "", "", columns, len(rules) + 1)


def alpha_table(alphas: pd.DataFrame) -> Listing:
    """The stable rules and the samples covered, by alpha."""
    columns = [
        _numbers("Alpha", alphas["alpha"], lambda alpha: f"{alpha:g}"),
        _counts("Stable rules", alphas["n_dec"]),
        _counts("Samples covered", alphas["n_samp"]),
    ]
    return Listing("alphas", "", "", columns, len(alphas))
