"""The methods paragraph, and what it takes to repeat the analysis."""

from __future__ import annotations

import platform
import sys
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import endopy
from endopy._utils.phrases import counted
from endopy.report.context import Choice, Score
from endopy.report.findings import describe_score
from endopy.report.wording import Wording

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

CITATION = (
    "Ruaud A, Pfister N, Ley RE, Youngblut ND (2022). Interpreting tree ensemble machine learning models "
    "with endoR. PLOS Computational Biology. doi:10.1371/journal.pcbi.1010714"
)
_LIBRARIES = ("numpy", "pandas", "scipy", "numba", "igraph", "sklearn", "xgboost", "lightgbm", "catboost")


def paragraph(
    de: DecisionEnsemble,
    words: Wording,
    model: str | None,
    preparation: Sequence[Choice],
    score: Score | None,
) -> str:
    """The methods of this analysis, as a paper would give them."""
    settings = de.settings
    model = model or (f"a fitted {settings['model']} model" if settings["model"] else "a set of rules")
    sentences = [choice.sentence for choice in preparation]
    sentences.append(
        f"We used endopy {endopy.__version__}, an implementation of the endoR method (Ruaud et al., 2022), "
        f"to interpret {model} predicting {words.outcome} from "
        f"{counted(len(de._content.table.names), 'feature')} in {counted(len(de._content.y), 'sample')}."
    )
    if score:
        sentences.append(describe_score(score).replace(" is ", " was ", 1))
    if score and score.no_better_than_chance:
        sentences.append("As this is no better than chance, the rules and the network are not interpretable.")
    sentences += _rule_steps(settings)
    if words.stable:
        sentences.append(
            f"Rules were scored on {counted(settings['times'], 'resample')}"
            f"{_resampling(de)}. Stability selection (alpha = {settings['alpha_error']:g}) kept the "
            f"{counted(len(de.rules), 'rule')} selected in at least {settings['pi_thr']:.0%} of the resamples."
        )
    if settings.get("aggregate_taxa"):
        sentences.append("Related taxa were aggregated across ranks.")
    sentences.append(
        "The importance and influence of each variable and pair were computed by removing it from its rules."
    )
    if len(de.interactions):
        sentences.append(
            "Pairs of features were tested for interaction by their double difference, on the "
            f"{'log odds' if words.classes else 'target'} scale, aiming at a false discovery rate of 10%."
        )
    if settings.get("compat"):
        sentences.append("The compatibility mode was used, which follows the R package where the two differ.")
    return " ".join(sentences)


def _rule_steps(settings: Mapping[str, Any]) -> list[str]:
    sentences = []
    if isinstance(ntree := settings.get("ntree"), Real):
        sentences.append(f"Rules came from the first {ntree} trees.")
    if maxdepth := settings.get("maxdepth"):
        sentences.append(f"Branches were cut at a depth of {maxdepth}.")
    if settings.get("discretize"):
        cuts = "the model's most frequent thresholds" if settings["mode"] == "model" else "their quantiles"
        sentences.append(f"Numeric features were cut into up to {settings['k']} levels at {cuts}.")
    if settings.get("prune"):
        decay = settings["max_decay"]
        limit = f"{decay * 100:g}%" if settings["type_decay"] == 2 else f"{decay:g}"
        sentences.append(
            f"Each rule was pruned to the fewest tests that raised its error by at most {limit}."
        )
    if settings.get("filter"):
        sentences.append(f"Rules of low importance were filtered out (min_imp = {settings['min_imp']:g}).")
    return sentences


def _resampling(de: DecisionEnsemble) -> str:
    if de.settings["seed"] is None:
        return ", as given beforehand"
    weights = " and with unequal weights" if de.settings.get("weighted") else ""
    drawn = "samples" if de._content.prepared.groups is None else "subjects, with all their samples,"
    share, seed = de.settings["p"], de.settings["seed"]
    return f", each drawing {share:.0%} of the {drawn} with replacement{weights} (seed {seed})"


def shown_settings(de: DecisionEnsemble) -> dict[str, str]:
    """The settings that are one plain value each, and so cannot hold the data."""
    return {
        name: f"{value:.6g}" if isinstance(value, float) else str(value)
        for name, value in de.settings.items()
        if value is None or isinstance(value, str | Real)
    }


def versions() -> dict[str, str]:
    """The versions of Python, endopy and the libraries in use."""
    loaded = {name: sys.modules[name].__version__ for name in _LIBRARIES if sys.modules.get(name)}
    return {"endopy": endopy.__version__, "Python": platform.python_version(), **loaded}
