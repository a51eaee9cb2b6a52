"""The rules, and the stages before them, in the user's words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from endopy.neural.rebc.coding import InputCode
from endopy.neural.rebc.extraction import Half, halves
from endopy.neural.rebc.rulelist import RuleList, split_plain

if TYPE_CHECKING:
    from endopy.neural.rebc.estimator import Rebc


def unit_name(unit: int) -> str:
    return f"h{unit}"


def rule_table(
    rule_list: RuleList, code: InputCode, classes: np.ndarray, coded: np.ndarray, labels: np.ndarray
) -> pd.DataFrame:
    """One row a rule, measured on the rows that it decides."""
    rules, deciding = rule_list.rules, rule_list.apply(coded)
    decided = np.bincount(deciding, minlength=len(rules) + 1)[:-1]
    wrong = np.bincount(deciding, rule_list.labels[deciding] != labels, minlength=len(rules) + 1)[:-1]
    return pd.DataFrame(
        {
            "condition": pd.Series([code.text(rule.terms) for rule in rules], dtype=str),
            "prediction": classes[rule_list.labels[:-1]],
            "conditions": np.array([len(rule.terms) for rule in rules], int),
            "literals": np.array([sum(len(term.literals) for term in rule.terms) for rule in rules], int),
            "support": decided / len(coded),
            "err": wrong / decided,
        }
    )


def rules_text(model: "Rebc") -> str:
    rules = zip(model.rules_["condition"], model.rules_["prediction"], strict=True)
    lines = [f"IF {condition} THEN {label}" for condition, label in rules]
    return "\n".join([*lines, f"ELSE {model.default_class_}"])


def stages_text(model: "Rebc") -> str:
    sections = {
        "Network": _network(model),
        "Levels of the hidden units": (
            f"{unit_name(unit)}: " + ", ".join(f"{level} at {centre:.2f}" for level, centre in enumerate(own))
            for unit, own in enumerate(model.centres_)
        ),
        "From levels to classes": _hidden_rules(model),
        "From inputs to levels": _descriptions(model),
        "Rules": rules_text(model).split("\n"),
    }
    return "\n\n".join("\n  ".join([title, *lines]) for title, lines in sections.items())


def _half(half: Half) -> str:
    return f"{unit_name(half.unit)} {half.op} {half.level}"


def _network(model: "Rebc") -> Iterator[str]:
    first, last = model.pruning_path_.iloc[0], model.pruning_path_.iloc[-1]
    yield f"links: {last.links:.0f} of {first.links:.0f}"
    yield f"hidden units: {last.hidden_units:.0f} of {first.hidden_units:.0f}"
    yield f"inputs: {last.inputs:.0f} of {first.inputs:.0f}"
    yield f"training accuracy: {last.accuracy:.3f} (required: {model.required_accuracy_:.3f})"


def _hidden_rules(model: "Rebc") -> Iterator[str]:
    for rule in model.hidden_rules_:
        condition = " AND ".join(map(_half, halves(rule, model.centres_))) or "always"
        yield f"IF {condition} THEN {model.classes_[rule.label]}" + "  (safe by the weights)" * rule.safe


def _descriptions(model: "Rebc") -> Iterator[str]:
    for half, (conjunctions, groups, searched, disagreements) in model.descriptions_.items():
        search = f"groups: {len(groups)}, counts searched: {searched:,}, rows wrong: {disagreements}"
        yield f"{_half(half)}  ({search})"
        texts = [model.code_.text(split_plain(terms)) or "always" for terms in conjunctions] or ["never"]
        yield from (f"  {'OR' if i else 'IF'} {text}" for i, text in enumerate(texts))
