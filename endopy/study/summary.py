"""A study's findings in a few lines of text."""

from endopy._utils.phrases import listed
from endopy.plots.style import one_line, outcome
from endopy.study.analysis import Findings

_SHOWN = 8
_FEW_SAMPLES = 40


def summarise(findings: Findings) -> str:
    """The score first, then the leading features, unless the model is no better than chance."""
    score, de = findings.score, findings.de
    measured = (
        f"{score.metric} {score.value:.2f} against {score.guessing:.2f} for guessing, by {score.method}"
    )
    if score.no_better_than_chance:
        lines = [
            f"The model is no better than chance: {measured} (p = {score.p_value:.2g}).",
            "Its rules and network are not findings: shuffled labels give a network too.",
        ]
        if len(findings.data) < _FEW_SAMPLES:
            lines.append(
                f"With {len(findings.data)} samples, only a very strong signal can be told from chance."
            )
    else:
        lines = [f"Explained {outcome(de)}: {measured}.", *_leading(findings), *_pairs(findings)]
    if findings.validation is not None:
        count = int(findings.validation["replicates"].sum())
        lines.append(f"Rules that replicate in the second cohort: {count} of {len(de.rules)}.")
    lines += [f"Warning: {warning}" for warning in findings.warnings]
    lines += [f"Samples {reason}: {listed(ids, 5)}" for reason, ids in findings.left_out.items()]
    return "\n".join(map(one_line, lines))


def _leading(findings: Findings) -> list[str]:
    de = findings.de
    if de.rules.empty:
        return ["No rule is stable. A higher --alpha-error admits more, and more false ones.", *de.notes]
    lines = [f"Stable rules: {len(de.rules):,}. Features in them: {len(de.features):,}. The most important:"]
    strongest = (
        de.nodes.sort_values("importance", ascending=False).drop_duplicates("feature").set_index("feature")
    )
    leading = de.features.set_index("feature")["importance"].nlargest(_SHOWN)
    width = max(map(len, leading.index))
    for name, importance in leading.items():
        node = strongest.loc[name]
        level = node["level"] if isinstance(node["level"], str) else "high"
        if de.task == "regression":
            effect = f"{'higher' if node['influence'] > 0 else 'lower'} {de._content.target.name}"
        else:
            effect = f"{de.class_pos} {'more' if node['influence'] > 0 else 'less'} likely"
        lines.append(f"  {name:{width}}  {importance:<8.3g}  when {level}: {effect}")
    return lines


def _pairs(findings: Findings) -> list[str]:
    interactions = findings.de.interactions
    pairs = interactions[interactions["supported"]]
    if pairs.empty:
        return ["The data support no interaction: the network's edges only join features that share a rule."]
    shown = [f"  {x} with {y}" for x, y in zip(pairs["x"][:_SHOWN], pairs["y"][:_SHOWN], strict=True)]
    return [f"Interactions that the data support ({len(pairs):,}):", *shown]
