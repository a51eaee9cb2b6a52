"""Which features go with the target: alone, after other features, or within a pair."""

from endopy.evidence.associations.cohorts import cohort_effects
from endopy.evidence.associations.confounders import screen_confounders
from endopy.evidence.associations.effects import compare_rates
from endopy.evidence.associations.frame import Associations, find_associations
from endopy.evidence.associations.residuals import residual_targets

__all__ = [
    "Associations",
    "cohort_effects",
    "compare_rates",
    "find_associations",
    "residual_targets",
    "screen_confounders",
]
