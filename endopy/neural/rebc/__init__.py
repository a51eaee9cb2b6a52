"""REBC: short rules from a pruned network, by clustering its activations and weights."""

from endopy.neural.rebc.estimator import Rebc
from endopy.neural.rebc.report import Report

__all__ = ["Rebc", "Report"]
