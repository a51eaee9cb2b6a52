"""The methods paragraph, and what it takes to repeat the analysis."""

from __future__ import annotations

import platform
import sys
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING

import endopy
from endopy._utils.phrases import counted, in_words
from endopy.method.options import Drawing, Options
from endopy.plots.score import score_text
from endopy.report.chapter import Chapter
from endopy.report.context import Choice, Explained
from endopy.report.summary import describe_gain, describe_score
from endopy.result.validation import FALSE_DISCOVERY_RATE

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

CITATION = (
    "Ruaud A, Pfister N, Ley RE, Youngblut ND (2022). Interpreting tree ensemble machine learning models "
    "with endoR. PLOS Computational Biology. doi:10.1371/journal.pcbi.1010714"
)
_LIBRARIES = ("numpy", "pandas", "scipy", "numba", "igraph", "sklearn", "xgboost", "lightgbm", "catboost")


def paragraph(chapters: Sequence[Chapter], model: str | None, preparation: Sequence[Choice]) -> str:
    """The methods of this analysis, as a paper would give them. Several classes were all treated alike."""
    first = chapters[0]
    de, options = first.de, first.de._content.options
    model = model or (f"a fitted {options.model} model" if options.model else "a set of rules")
    what = in_words([chapter.outcome.name for chapter in chapters]) + ", each in turn," * (len(chapters) > 1)
    sizes = sorted({len(chapter.words.y) for chapter in chapters})
    samples = f"{sizes[0]:,} to " * (len(sizes) > 1) + counted(sizes[-1], "sample")
    sentences = [choice.sentence for choice in preparation if choice.in_methods]
    sentences.append(
        f"We used endopy {endopy.__version__}, which builds on the endoR method (Ruaud et al., 2022), "
        f"to interpret {model} predicting {what} in {samples}."
    )
    sentences += _scores(chapters)
    sentences += _tests(first)
    sentences += _rule_steps(options)
    if selecting := options.selecting:
        kept = f"the {counted(de._content.kept.size, 'rule')}" if len(chapters) == 1 else "the rules"
        if drawing := options.drawing:
            sentences.append(
                f"Rules were scored on {counted(drawing.times, 'resample')}{_resampling(de, drawing)}."
            )
            kept += f" selected in at least {selecting.pi_thr:.0%} of the resamples"
        sentences.append(f"Stability selection (alpha = {selecting.alpha_error:g}) kept {kept}.")
    if options.aggregate_taxa:
        sentences.append("Related taxa were aggregated across ranks.")
    sentences.append(
        "The importance and influence of each variable and pair were computed by removing it from its rules."
    )
    if any(len(chapter.de.interactions) for chapter in chapters):
        sentences.append(
            f"Pairs of features were tested for interaction beyond their main effects, in "
            f"{first.outcome.interaction_scale}, aiming at a false discovery rate of {options.level * 100:g}%."
        )
    sentences += _later_steps([chapter.explained for chapter in chapters])
    if options.compat:
        sentences.append("The compatibility mode was used, which follows the R package where the two differ.")
    return " ".join(sentences)


def _scores(chapters: Sequence[Chapter]) -> list[str]:
    sentences = []
    for chapter in chapters:
        if score := chapter.score:
            text = describe_score(score, "was")
            sentences.append(text if len(chapters) == 1 else f"For {chapter.outcome.short}, t{text[1:]}")
            if others := [f"{each.name}, {score_text(each)}" for each in score.beside]:
                sentences.append(f"For comparison: {'; '.join(others)}.")
            if gain := chapter.explained.gain:
                sentences.append(describe_gain(gain, "added"))
            if chapter.doubted:
                sentences.append(
                    "As this is no better than chance, the rules and the network are not interpretable."
                )
    return sentences


def _tests(chapter: Chapter) -> list[str]:
    content = chapter.de._content
    design, options = content.prepared.design, content.options
    sentences = [
        f"We tested {counted(len(chapter.table), 'feature')} for association with the outcome: alone, after the "
        "other features found, and within pairs. Each feature's score tests, of several shapes of effect, were joined "
        "by the Cauchy combination test (Liu and Xie, 2020). A weighted Benjamini-Hochberg procedure with a margin "
        f"aimed at a false discovery rate of {options.level * 100:g}%."
    ]
    if covariates := chapter.words.data.covariates:
        sentences += [f"The tests were adjusted for {in_words(covariates)}.", *chapter.words.data.left_out]
    if design.groups is not None:
        sentences.append("The tests and intervals allowed for repeated samples of one subject.")
    sentences.append(
        "Each effect compares two groups of samples by the feature's value; its interval does not allow for the "
        "choice of the feature or of the groups."
    )
    if chapter.de.task == "classification":
        sentences.append("Odds ratios are from logistic regression.")
    elif content.target.times is not None:
        sentences.append("Hazard ratios are from Cox models, with Efron's method for tied times.")
    elif content.target.ratio:
        offset = ", with the exposure as an offset" * (content.target.exposure is not None)
        sentences.append(
            f"Rate ratios are from log-linear models of the {content.target.family.capitalize()} family{offset}, "
            "with robust (sandwich) intervals that allow for overdispersion."
        )
    if content.target.case_weights is not None:
        sentences.append(
            "Samples were weighted in the tests, the rules and all means; the counts shown are not weighted."
        )
    if chapter.screened:
        sentences.append(
            "Following metadeconfoundR (Forslund et al., 2021), a finding was set apart if a screened column still "
            "went with the feature given the outcome, while the outcome no longer did given the column."
        )
    if options.tested:
        sentences.append("Only supported features entered the rules.")
    return sentences


def _rule_steps(options: Options) -> list[str]:
    if options.scoring is None:
        return []
    preparing, scoring, sentences = options.preparing, options.scoring, []
    if ntree := preparing.trees:
        sentences.append(f"Rules came from the first {ntree} trees.")
    if maxdepth := preparing.maxdepth:
        sentences.append(f"Branches were cut at a depth of {maxdepth}.")
    if preparing.discretize:
        cuts = "the model's most frequent thresholds" if preparing.mode == "model" else "their quantiles"
        sentences.append(f"Numeric features were cut into up to {preparing.k} levels at {cuts}.")
    if scoring.prune:
        relative = scoring.type_decay == 2
        limit = f"{scoring.max_decay * 100:g}%" if relative else f"{scoring.max_decay:g}"
        cost = (
            f"cost over {limit} of the rule's gain"
            if relative
            else f"raised the rule's error by over {limit}"
        )
        sentences.append(
            f"Each rule was pruned to the fewest conditions that raised its error by at most {limit}."
            if options.choices.endor_method
            else "A condition stayed in a rule only if the samples that it excluded differed beyond chance, and "
            f"dropping it {cost}. Rules that held nearly the same samples were merged."
        )
    if scoring.filter:
        sentences.append(f"Rules of low importance were filtered out (min_imp = {scoring.min_imp:g}).")
    return sentences


def _later_steps(results: Sequence[Explained]) -> list[str]:
    sentences = []
    if cohorts := next((each.cohorts for each in results if each.cohorts), None):
        scored = " The model was also scored with each cohort left out." * bool(cohorts.scores)
        sentences.append(
            f"Effects were estimated within each cohort ({cohorts.column}), and their heterogeneity was measured "
            f"by I² and Cochran's Q.{scored}"
        )
    if any(each.rule_model is not None for each in results):
        sentences.append(
            "A short additive model of rules was fitted to the model's predictions, and its fidelity was measured "
            "on samples that did not choose the rules."
        )
    if any(each.validation is not None and len(each.validation) for each in results):
        sentences.append(
            "Each rule's effect was tested again in a second cohort, one-sided, at a false discovery rate of "
            f"{FALSE_DISCOVERY_RATE:.0%}."
        )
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
