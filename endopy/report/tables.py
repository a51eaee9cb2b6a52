"""The report's tables, as text with a key to sort by."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from endopy.report.wording import WITHHELD, Wording, interval, precise
from endopy.result.edge_support import supported_edges

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

MOST_ROWS = 500
_MOST_UNSUPPORTED = 50


class Column(NamedTuple):
    """A heading, each row's text and, in a column of numbers, each row's key (empty where it has none)."""

    heading: str
    texts: list[str]
    keys: list[str] | None = None


class Listing(NamedTuple):
    """One table. `total` counts its rows before any were left out."""

    name: str
    heading: str
    about: str
    columns: list[Column]
    total: int


def _text(heading: str, values: Iterable[object]) -> Column:
    return Column(heading, [str(value) for value in values])


def _numbers(
    heading: str, values: Iterable[float], write: Callable[[Any], str] | list[str] = precise
) -> Column:
    numbers = list(values)
    texts = write if isinstance(write, list) else [write(value) for value in numbers]
    pairs = zip(numbers, texts, strict=True)
    return Column(
        heading, texts, ["" if text in ("", WITHHELD) else f"{value:.10g}" for value, text in pairs]
    )


def _signed(heading: str, values: Iterable[float]) -> Column:
    return _numbers(heading, values, lambda value: precise(value, signed=True))


def _counts(heading: str, values: Iterable[float]) -> Column:
    return _numbers(heading, values, lambda value: f"{value:,.0f}")


def _effects(heading: str, rows: pd.DataFrame, column: str, shown: Iterable[bool]) -> Column:
    spans = rows[[column, "effect_low", "effect_high"]].itertuples(index=False)
    texts = [interval(*span) if show else WITHHELD for span, show in zip(spans, shown, strict=True)]
    return _numbers(heading, rows[column], texts)


def rules_table(rules: pd.DataFrame, words: Wording) -> Listing:
    """`rules` is `de.rules` with each rule's `samples` and `mean` on all the training rows."""
    top = rules.head(MOST_ROWS)
    means = [words.mean(mean, n) for mean, n in zip(top["mean"], top["samples"], strict=True)]
    columns = [
        _text("Rule", top["condition"]),
        _counts("Samples", top["samples"]),
        _numbers(words.heading, top["mean"], means),
        _numbers("Importance", top["imp"]),
        _numbers("Times in the model", top["n"]),
    ]
    if words.stable:
        columns.append(_counts("Resamples", top["inN"]))
    about = (
        "A rule's importance is the share of the error that it removes, times the share of samples it covers."
    )
    return Listing("rules", "Rules", about, columns, len(rules))


def nodes_table(de: DecisionEnsemble, words: Wording) -> Listing:
    """The most important nodes."""
    top = de.nodes.astype({"importance": float}).nlargest(MOST_ROWS, "importance")
    columns = [
        _text("Variable", top["var"].map(words.names)),
        _numbers("Importance", top["importance"]),
        _signed("Influence", top["influence"]),
    ]
    about = "Influence is how far a variable moves the prediction of its rules, on average."
    return Listing("nodes", "Nodes", about, columns, len(de.nodes))


def edges_table(de: DecisionEnsemble, words: Wording) -> Listing:
    """The most important edges."""
    top = de.edges.astype({"importance": float}).nlargest(MOST_ROWS, "importance")
    columns = [
        _text("Variable", top["x"].map(words.names)),
        _text("With", top["y"].map(words.names)),
        _numbers("Importance", top["importance"]),
        _signed("Influence", top["influence"]),
        _text("Directions", np.where(top["association_sign"] < 0, "opposite", "same")),
    ]
    if (marks := supported_edges(de, top)) is not None:
        columns.append(_text("Evidence", np.where(marks, "supported", "co-occurrence")))
    about = "Two variables have an edge if they share a rule. That alone does not show that they interact."
    return Listing("edges", "Edges", about, columns, len(de.edges))


def interactions_table(de: DecisionEnsemble, words: Wording) -> Listing:
    """The supported pairs of features, and the strongest of the others."""
    pairs = de.interactions
    top = pairs.head(min(MOST_ROWS, int(pairs["supported"].sum()) + _MOST_UNSUPPORTED))
    columns = [
        _text("Feature", top["x"]),
        _text("With", top["y"]),
        _text("Supported", np.where(top["supported"], "yes", "no")),
        _numbers("Strength", top["strength"]),
        _numbers("q-value", top["q_value"], lambda q: "" if pd.isna(q) else f"{q:.2g}"),
        _effects("Effect (95% interval)", top, "effect", [True] * len(top)),
        _text("Tests", [f"{x}\n{y}" if x else "" for x, y in zip(top["x_test"], top["y_test"], strict=True)]),
        _text("Within", top["context"]),
    ]
    about = (
        "The effect is how much one test changes the effect of the other, "
        f"{'in log odds' if words.classes else 'in the units of the target'}. "
        "Whether a pair is supported allows for the search among many; about one in ten may still be false."
    )
    return Listing("interactions", "Interactions", about, columns, len(pairs))


def validation_table(validation: pd.DataFrame, words: Wording, n_rows: int) -> Listing:
    """Each rule on the second cohort."""
    top = validation.head(MOST_ROWS)
    means = [words.mean(mean, n) for mean, n in zip(top["pred_new"], top["n_new"], strict=True)]
    trained = np.rint(top["support"] * n_rows) >= words.min_group
    effects = [
        precise(effect, True) if show else WITHHELD
        for effect, show in zip(top["effect"], trained, strict=True)
    ]
    columns = [
        _text("Rule", top["condition"]),
        _text("Verdict", top["verdict"]),
        _counts("New samples", top["n_new"]),
        _numbers(words.heading, top["pred_new"], means),
        _numbers("Effect in training", top["effect"], effects),
        _effects("New effect (95% interval)", top, "effect_new", [mean != WITHHELD for mean in means]),
    ]
    about = "A rule's effect is the mean outcome of the samples that it covers, minus that of the others."
    return Listing("validation", "Rules on the second cohort", about, columns, len(validation))


def alpha_table(alphas: pd.DataFrame) -> Listing:
    """The stable rules and the samples covered, by alpha."""
    columns = [
        _numbers("alpha", alphas["alpha"], lambda alpha: f"{alpha:g}"),
        _counts("Stable rules", alphas["n_dec"]),
        _counts("Samples covered", alphas["n_samp"]),
    ]
    return Listing("alphas", "", "", columns, len(alphas))
