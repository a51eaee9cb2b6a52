"""A study's findings in a few lines of text."""

import pandas as pd

from endopy._utils.phrases import counted, listed
from endopy.evidence.interactions.findings import leading
from endopy.plots.outcomes import OutcomeWords, outcome_words
from endopy.plots.style import one_line
from endopy.report.context import Choice, Score
from endopy.report.wording import share
from endopy.study.choosing import NOT_ASKED_FOR
from endopy.study.findings import Findings

_SHOWN = 10
_SHOWN_APART = 3
_LEAST_Q = 1e-200  # Near the end of the floats, a q-value is only a bound, or 0.
_LEFT_TO_THE_REPORT = ("--stacked", "--select")


def summarise(findings: Findings) -> str:
    """The text that `endopy run` prints: how the table was taken, the score, the findings and the warnings.

    Parameters
    ----------
    findings : Findings

    Returns
    -------
    str

    Examples
    --------
    >>> from endopy.study import Study, analyse
    >>> from sklearn.datasets import load_iris
    >>> load_iris(as_frame=True).frame.query("target > 0").to_csv("iris.csv", index=False)
    >>> findings = analyse(Study(table="iris.csv", target="target", trees=20, times=5))
    >>> summarise(findings).splitlines()[2]
    'The target is target = 2 (50 samples), against 1 (50). [--class-pos, --reference]'
    """
    comparisons = findings.comparisons
    common = [choice for choice in findings.choices if all(choice in each.choices for each in comparisons)]
    blocks = [_choices(common)]
    for each in comparisons:
        own = _choices([choice for choice in each.choices if choice not in common])
        blocks.append([*own, *_scores(each), *_standing(each), *_set_apart(each), *_rules(each)])
    if not findings.others and is_blank(findings):
        blocks[0].insert(0, blocks[1].pop(0))
    warnings = dict.fromkeys(warning for each in comparisons for warning in each.warnings)
    left_out = {
        reason: ids for reason, ids in findings.left_out.items() if not reason.endswith(NOT_ASKED_FOR)
    }
    blocks.append(
        [f"Warning: {warning}" for warning in warnings]
        + [f"Samples {reason}: {listed(ids, 5)}" for reason, ids in left_out.items()]
    )
    return "\n\n".join("\n".join(map(one_line, lines)) for lines in blocks if lines)


def is_blank(findings: Findings) -> bool:
    """Whether neither the tests nor the forest found anything."""
    return findings.score.no_better_than_chance and not findings.associations["supported"].any()


def _choices(choices: list[Choice]) -> list[str]:
    return [
        f"{choice.sentence} [{choice.option}]" if choice.option else choice.sentence
        for choice in choices
        if choice.option not in _LEFT_TO_THE_REPORT
    ]


def _with_interval(score: Score) -> str:
    return f"{score.value:z.2f} ({score.low:z.2f} to {score.high:z.2f})"


def _scores(findings: Findings) -> list[str]:
    score = findings.score
    measured = (
        f"{score.metric} {_with_interval(score)} against {score.guessing:.2f} for guessing, by {score.method}"
    )
    if is_blank(findings):
        lines = [f"The model is no better than chance: {measured}."]
    elif score.no_better_than_chance:
        lines = [
            f"The forest predicts {findings.outcome.words} too weakly to tell from guessing: {measured}."
        ]
    else:
        lines = [f"Explained {findings.outcome.words}: {measured}."]
    lines += [f"  {each.name}: {_with_interval(each)}" for each in score.beside]
    if findings.gain is not None:
        lines.append(f"  What the features add beyond {findings.gain.name}: {_with_interval(findings.gain)}")
    if findings.cohorts is not None and findings.cohorts.scores:
        each = ", ".join(f"{score.name} {score.value:.2f}" for score in findings.cohorts.scores)
        lines.append(f"  In each cohort, when it is left out: {each}")
    if (second := findings.validation_score) is not None:
        verdict = ", no better than chance" * second.no_better_than_chance
        lines.append(f"  The model itself in the second cohort: {_with_interval(second)}{verdict}")
    return lines


def _standing(findings: Findings) -> list[str]:
    table = findings.associations
    found, fdr = table[table["standing"]], findings.de.settings["fdr"]
    tested = f"of {counted(len(table), 'feature')}, at a false discovery rate of {fdr * 100:g}%"
    if found.empty:
        return [f"No finding stands, {tested}.", findings.power]
    main, alike = found[found["signal"] == found["feature"]], found["signal"].value_counts() - 1
    signals = f", in {counted(len(main), 'signal')}" if len(main) < len(found) else ""
    lines = [f"Findings: {len(found):,} {tested}{signals}. The strongest evidence:"]
    shown = main.head(_SHOWN)
    width = shown["feature"].str.len().max()
    for _, row in shown.iterrows():
        remarks = [_effect(row, outcome_words(findings.de))]
        if alike[row["feature"]]:
            remarks.append(f"{alike[row['feature']]:,} more with this signal")
        if pd.notna(row["entangled_with"]):
            remarks.append(f"cannot be told from {row['entangled_with']}")
        lines.append(
            f"  {row['feature']:{width}}  {row['direction']:5}  {_q(row['q_value'])}  {'; '.join(remarks)}"
        )
    return lines


def _q(value: float) -> str:
    return f"q = {value:<7.1g}" if value >= _LEAST_Q else f"q < {_LEAST_Q:<7g}"


def _effect(row: pd.Series, words: OutcomeWords) -> str:
    numbers = words.effect_with_interval(*row[["effect", "effect_low", "effect_high"]])
    return (
        f"{words.effect_name.lower()} {numbers}, {row['contrast']}"
        if numbers
        else "no effect can be estimated"
    )


def _set_apart(findings: Findings) -> list[str]:
    explained = findings.associations.dropna(subset="explained_by").groupby("explained_by")["feature"]
    return [
        f"Set apart, as explained by {name}: {listed(features, _SHOWN_APART)}."
        for name, features in sorted(explained, key=lambda each: -len(each[1]))
    ]


def _rules(findings: Findings) -> list[str]:
    de, pairs = findings.de, leading(findings.de.interactions)
    if de.rules.empty and pairs.empty and not findings.associations["standing"].any():
        return []
    lines = [f"Stable rules: {len(de.rules):,}."]
    if findings.validation is not None and len(de.rules):
        count = int(findings.validation["replicates"].sum())
        lines.append(f"Rules that replicate in the second cohort: {count} of {len(de.rules)}.")
    if pairs.empty:
        edges = ": the network's edges only join features that share a rule" * bool(len(de.edges))
        return [*lines, f"The data support no interaction{edges}."]
    shown = pairs.head(_SHOWN)
    names = [" with ".join(filter(None, row)) for row in shown[["x", "y", "third"]].to_numpy()]
    return [
        *lines,
        f"Interactions that the data support ({len(pairs):,}){', the largest' * (len(shown) < len(pairs))}:",
        *(
            f"  {name:{max(map(len, names))}}  {_q(q_value)}  explains {share(size)} of the variation"
            for name, q_value, size in zip(names, shown["q_value"], shown["size"], strict=True)
        ),
    ]
