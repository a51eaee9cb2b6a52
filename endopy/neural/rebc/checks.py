"""Checks of settings, and warnings about a result that should not be trusted."""

import warnings
from typing import Any

from endopy._utils.checks import check_range
from endopy.neural.rebc.report import Report
from endopy.neural.rebc.weights import MAX_DIRECT_LIMIT

_READABLE_LITERALS = 200
_FAITHFUL = 0.9


def check_settings(settings: dict[str, Any]) -> None:
    for name, least in (("n_bins", 2), ("n_init", 1), ("max_rules", 1)):
        check_range(name, settings[name], least)
    for name in ("eps1", "eps2", "beta"):
        check_range(name, settings[name], 0, whole=False)
    for name, most in (("eta2", 0.5), ("max_accuracy_loss", 1), ("cluster_tolerance", 1)):
        check_range(name, settings[name], 0, most, whole=False)
    check_range("direct_limit", settings["direct_limit"], 0, MAX_DIRECT_LIMIT)
    check_range("n_hidden", settings["n_hidden"], 1, optional=True)
    check_range("min_accuracy", settings["min_accuracy"], 0, 1, whole=False, optional=True)


def warn_if_poor(report: Report) -> None:
    """Say so if the rules are too long to read, or do not describe their network."""
    literals = round(report.n_rules * report.literals_per_rule)
    if literals > _READABLE_LITERALS:
        warnings.warn(
            f"The rules hold {literals:,} literals, a sign that the network is large or has fitted noise. "
            "For shorter rules, raise max_accuracy_loss or set min_accuracy to the accuracy that you "
            "expect on new rows.",
            stacklevel=4,
        )
    if report.fidelity < _FAITHFUL:
        warnings.warn(
            f"The rules agree with the network on only {report.fidelity:.1%} of the training rows. "
            "Lower cluster_tolerance, or use Trepan.",
            stacklevel=4,
        )
