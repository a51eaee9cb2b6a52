"""The methods paragraph, and what it takes to repeat the analysis."""

from __future__ import annotations

import platform
import sys
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING

import endopy
from endopy._utils.phrases import counted
from endopy.method.options import Drawing, Options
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
    options = de._content.options
    model = model or (f"a fitted {options.model} model" if options.model else "a set of rules")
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
    sentences += _rule_steps(options)
    if (drawing := options.drawing) and (selecting := options.selecting):
        sentences.append(
            f"Rules were scored on {counted(drawing.times, 'resample')}"
            f"{_resampling(de, drawing)}. Stability selection (alpha = {selecting.alpha_error:g}) kept the "
            f"{counted(len(de.rules), 'rule')} selected in at least {selecting.pi_thr:.0%} of the resamples."
        )
    if options.aggregate_taxa:
        sentences.append("Related taxa were aggregated across ranks.")
    sentences.append(
        "The importance and influence of each variable and pair were computed by removing it from its rules."
    )
    if len(de.interactions):
        sentences.append(
            "Pairs of features were tested for interaction by their double difference, on the "
            f"{'log odds' if words.classes else 'target'} scale, aiming at a false discovery rate of 10%."
        )
    if options.compat:
        sentences.append("The compatibility mode was used, which follows the R package where the two differ.")
    return " ".join(sentences)


def _rule_steps(options: Options) -> list[str]:
    preparing, scoring = options.preparing, options.scoring
    sentences = []
    if ntree := preparing.trees:
        sentences.append(f"Rules came from the first {ntree} trees.")
    if maxdepth := preparing.maxdepth:
        sentences.append(f"Branches were cut at a depth of {maxdepth}.")
    if preparing.discretize:
        cuts = "the model's most frequent thresholds" if preparing.mode == "model" else "their quantiles"
        sentences.append(f"Numeric features were cut into up to {preparing.k} levels at {cuts}.")
    if scoring and scoring.prune:
        decay = scoring.max_decay
        limit = f"{decay * 100:g}%" if scoring.type_decay == 2 else f"{decay:g}"
        sentences.append(
            f"Each rule was pruned to the fewest tests that raised its error by at most {limit}."
        )
    if scoring and scoring.filter:
        sentences.append(f"Rules of low importance were filtered out (min_imp = {scoring.min_imp:g}).")
    return sentences


def _resampling(de: DecisionEnsemble, drawing: Drawing) -> str:
    if drawing.seed is None:
        return ", as given beforehand"
    weights = " and with unequal weights" if drawing.weighted else ""
    drawn = "samples" if de._content.prepared.design.groups is None else "subjects, with all their samples,"
    share, seed = drawing.p, drawing.seed
    return f", each drawing {share:.0%} of the {drawn} with replacement{weights} (seed {seed})"


def shown_settings(de: DecisionEnsemble) -> dict[str, str]:
    """The entries of `de.settings` that are one plain value each, and so cannot hold the data."""
    return {
        name: f"{value:.6g}" if isinstance(value, float) else str(value)
        for name, value in de.settings.items()
        if value is None or isinstance(value, str | Real)
    }


def versions() -> dict[str, str]:
    """The versions of Python, endopy and the libraries in use."""
    loaded = {name: sys.modules[name].__version__ for name in _LIBRARIES if sys.modules.get(name)}
    return {"endopy": endopy.__version__, "Python": platform.python_version(), **loaded}
