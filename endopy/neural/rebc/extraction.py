"""From a network with one hidden layer to a rule list, keeping each stage."""

from typing import NamedTuple

import numpy as np

from endopy.neural.rebc.hidden import HiddenRule, hidden_rules
from endopy.neural.rebc.levels import find_centres, to_levels
from endopy.neural.rebc.perceptron import Network
from endopy.neural.rebc.rulelist import Assembler, RuleList
from endopy.neural.rebc.weights import Description, describe


class Half(NamedTuple):
    """One side of a range of levels: hidden unit number `unit` is at a level `op` (">=" or "<=") `level`."""

    unit: int
    op: str
    level: int


class Extraction(NamedTuple):
    centres: list[np.ndarray]
    hidden_rules: list[HiddenRule]
    descriptions: dict[Half, Description]
    rule_list: RuleList


def halves(rule: HiddenRule, centres: list[np.ndarray]) -> list[Half]:
    """The conditions of a hidden rule. The full range of a unit is no condition."""
    lower = [Half(unit, ">=", level) for unit, level in enumerate(rule.low) if level > 0]
    upper = [
        Half(unit, "<=", level) for unit, level in enumerate(rule.high) if level < len(centres[unit]) - 1
    ]
    return sorted(lower + upper)


def extract(
    network: Network,
    coded: np.ndarray,
    labels: np.ndarray,
    required: float,
    direct_limit: int,
    tolerance: float,
) -> Extraction:
    """Cluster the activations, find the hidden rules, describe their conditions, and join the two layers."""
    activations = network.activations(coded)
    centres = find_centres(network, activations, labels, required)
    levels = to_levels(activations, centres)
    hidden = hidden_rules(network, centres, levels)

    descriptions = {}
    for half in sorted({half for rule in hidden for half in halves(rule, centres)}):
        sign = 1 if half.op == ">=" else -1
        subset = sign * levels[:, half.unit] >= sign * half.level
        weights = sign * network.input_weights[half.unit]
        descriptions[half] = describe(network.inputs, weights, coded, subset, direct_limit, tolerance)

    assembler = Assembler(coded, network.decide(activations))
    rules = []
    for rule in hidden:
        rules += assembler.multiply_out((descriptions[half] for half in halves(rule, centres)), rule.label)
    return Extraction(centres, hidden, descriptions, assembler.assemble(rules))
