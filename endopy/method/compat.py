"""Every place where the default departs from R endoR. The steps are handed one `Choices`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Choices:
    """R's behaviour, one switch a difference. The labels are those of the table in the docs."""

    drop_unfit_rules: bool  # C1: discretizing drops a rule with two tests on a column, or one no level fits
    ties_by_position: bool  # C2: equal subsets are told apart by column number, not by support and name
    summed_squares: bool  # C3: in regression, a variable's loss is a sum of squares
    direction_twice: bool  # C4: selection multiplies each influence by its direction again
    median_without_minimum: bool  # C5: the lowest level's median leaves out the column's minimum
    edges_between_tests: bool  # C6: edges join tests, not variables, and only a column's first two count
    unchecked_groups: bool  # C7: a dummy group is whatever starts with its name, tested at 0.5
    missing_fails: bool  # C8: a missing value fails every test
    resampling_min_imp: float  # C9: `min_imp` of `model2de_resampling`, when it is not given
    cluster_min_imp: float  # C9: the same for `model2de_cluster`
    most_frequent_class: bool  # C10: `class_pos` defaults to the most frequent class
    rounded_thresholds: bool  # C11: thresholds keep 15 significant digits
    task_from_target: bool  # C12: the target's type, not the model, decides the task
    absolute_tolerances: bool  # C13: in regression, the error floor and rounding are in the target's units
    thresholds_per_dummy: bool  # C14: `mode="model"` counts thresholds after dummy groups are spread
    twin_terms_averaged: bool  # C15: selection averages, and does not add, a rule's terms on one node or edge
    cut_at_maximum: bool  # C16: a column whose every quantile is its maximum has one level
    endor_method: (
        bool  # C17: no feature is tested; rules are spread over levels, and pruned by their own errors
    )


def choices(compat: bool, format_1: bool = False) -> Choices:
    """R's choices if `compat`, else the corrected ones. What was saved in `format_1` has all corrected but C17."""
    switches = {name: compat for name, kind in Choices.__annotations__.items() if kind is bool}
    switches["endor_method"] = compat or format_1
    return Choices(
        **switches, resampling_min_imp=0.7 if compat else 0.9, cluster_min_imp=1.0 if compat else 0.9
    )
