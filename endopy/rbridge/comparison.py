"""The outcome of a check against endoR."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from endopy._utils.phrases import listed
from endopy.method.steps.extract import fifteen_digits
from endopy.rbridge.stages import AGREEING, Stage, keyed
from endopy.result.ensemble import DecisionEnsemble
from endopy.rules.notation import write_over_variables

_OTHER_DEFAULTS = ("discretize", "times", "p", "min_imp", "alpha_error")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """endoR beside endopy with `compat=True`, and that beside endopy's default.

    Attributes
    ----------
    stages : DataFrame
        For each `stage`: the rows that `endor` and `endopy` have, how many `agree` to 1e-6, the
        `largest_difference` (relative) on the rows that both have, and the `verdict`: "equal", "tie",
        "differs" or "absent in R".
    differences : DataFrame
        The rows of the first stage that differs, with each side's numbers.
    notes : list of str
        How the model reached R, and the ties and faults of R that the run met.
    r_seconds, endopy_seconds : float
        CPU time of the analysis on each side.
    r_version : str
    compat, default : DecisionEnsemble
        endopy's results. `default` is None if the default refuses these options.
    changes : DataFrame
        For rules, nodes, edges and features: how many `compat` and `default` have, how many are in `both`, and how many
        of those have an influence of the `opposite_sign`.
    """

    stages: pd.DataFrame
    differences: pd.DataFrame
    notes: list[str]
    r_seconds: float
    endopy_seconds: float
    r_version: str
    compat: DecisionEnsemble
    default: DecisionEnsemble | None
    changes: pd.DataFrame

    @property
    def ok(self) -> bool:
        """Whether every stage is equal, or differs only by a tie after which all else is equal."""
        return self.first_difference is None

    @property
    def first_difference(self) -> str | None:
        """The first stage that is neither equal nor a tie."""
        return next(iter(self.stages["stage"][~self.stages["verdict"].isin(AGREEING)]), None)

    def __repr__(self) -> str:
        verdict = "matches" if self.ok else f"first differs at the stage {self.first_difference} from"
        parts = [
            f"endopy with compat=True {verdict} {self.r_version}.",
            self.stages.to_string(index=False, float_format="{:.1e}".format, na_rep="-"),
            f"CPU seconds: endoR {self.r_seconds:.2f}, endopy {self.endopy_seconds:.3f}.",
            "\n".join(self.notes),
        ]
        if len(self.differences):
            parts.append(self.differences.head(6).to_string(float_format="{:.7g}".format))
        if self.default is not None:
            leading = (
                f"Leading features with {mode}: {', '.join(de.features['feature'].head(5)) or 'none'}."
                for mode, de in (("compat=True", self.compat), ("the default", self.default))
            )
            table = self.changes.to_string(index=False, na_rep="-", float_format="{:.0f}".format)
            parts.append(
                "\n".join(
                    [
                        "What the corrected default changes:",
                        table,
                        *leading,
                        *_reasons(self.compat, self.default),
                    ]
                )
            )
        return "\n\n".join(filter(None, parts))


def first_differing(stages: list[Stage]) -> Stage | None:
    return next((stage for stage in stages if stage.verdict not in AGREEING), None)


def changes_between(compat: DecisionEnsemble, default: DecisionEnsemble | None) -> pd.DataFrame:
    """See `Comparison.changes`."""
    rows = []
    for name in ("rules", "nodes", "edges", "features") if default is not None else ():
        old, new = (_by_name(de, name) for de in (compat, default))
        both = old.index.intersection(new.index)
        signed = "influence" in old
        flips = (old["influence"][both] * new["influence"][both] < -1e-18).sum() if signed else np.nan
        rows.append((name, len(old), len(new), len(both), flips))
    return pd.DataFrame(rows, columns=["table", "compat", "default", "both", "opposite_sign"])


def _by_name(de: DecisionEnsemble | None, name: str) -> pd.DataFrame:
    assert de is not None
    if name == "features":
        return de.features.set_index("feature")
    if name != "rules":
        return keyed(getattr(de, name), ())
    # Thresholds are compared as compat=True rounds them.
    prepared = de._content.prepared
    tests = prepared.ruleset.tests._replace(threshold=fifteen_digits(prepared.ruleset.tests.threshold))
    rounded = replace(prepared.holding(de._content.kept), tests=tests)
    conditions = pd.Series(write_over_variables(rounded, prepared.variables), dtype=object)
    return keyed(conditions.to_frame("condition"), prepared.variables.names.tolist())


def _reasons(compat: DecisionEnsemble, default: DecisionEnsemble) -> list[str]:
    """Why the default's result is another."""
    old, new, reasons = compat.settings, default.settings, []
    if default._content.options.tested:
        tests = default.associations
        unsupported = set(tests["feature"][~tests["supported"]])
        if dropped := [name for name in compat.features["feature"] if name in unsupported]:
            reasons.append(
                f"In endoR's rules, but not supported at a false discovery rate of {new['fdr']:.0%}: {listed(dropped)}."
            )
    if new["prune"]:
        reasons.append("The default keeps only the tests that add to a rule, and merges like rules (C17).")
    if other := [name for name in _OTHER_DEFAULTS if old.get(name) != new.get(name)]:
        values = ", ".join(f"{name}={new[name]} (endoR: {old[name]})" for name in other)
        reasons.append(f"It ran with its own defaults: {values}.")
    return reasons
