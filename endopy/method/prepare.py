"""From a model, or given rules, to rules that are ready to be scored: steps 1 to 4 and, by default, pruning."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from endopy._utils.workers import Workers
from endopy.data.design import Design
from endopy.data.target import Target
from endopy.evidence.associations import Associations, find_associations, residual_targets
from endopy.method.candidates import find_candidates
from endopy.method.compat import Choices
from endopy.method.inputs import Inputs
from endopy.method.options import Options, Scoring
from endopy.method.steps.cuts import cut_columns
from endopy.method.steps.discretize import discretize
from endopy.method.steps.dummies import group_dummies, with_groups
from endopy.method.steps.measure import measure
from endopy.method.steps.sample import Sample
from endopy.method.steps.spread import spread
from endopy.rules.merge import renumber
from endopy.rules.notation import r_order
from endopy.rules.rows import RowIndex, index_rows
from endopy.rules.ruleset import Rules, RuleSet
from endopy.rules.variables import Variables


@dataclass(frozen=True, eq=False)
class Prepared:
    """What every analysis of one model and table starts from.

    `branches` holds the model's own rules after step 2. `ruleset` holds the rules that are scored: by default the
    short ones that pruning on all rows left, and in endoR's method those after step 4. `tested` holds the
    associations if they were needed or given, and `merged` counts the pruned rules that others stand for.
    """

    branches: RuleSet
    ruleset: RuleSet
    target: Target
    design: Design
    options: Options
    notes: tuple[str, ...]
    tested: Associations | None = None
    merged: int = 0

    @cached_property
    def associations(self) -> Associations:
        return self.tested or find_associations(self.branches, self.target, self.design, self.options.level)

    @property
    def supported(self) -> list[str]:
        """The supported features, in the order of their evidence."""
        table = self.associations.table
        return table["feature"].to_numpy()[table["supported"].to_numpy(bool)].tolist()

    @cached_property
    def unpruned(self) -> RuleSet:
        """The rules after step 4."""
        return self.ruleset if self.choices.endor_method else rewrite(self.branches, self.options)

    @cached_property
    def weights_once_drawn(self) -> np.ndarray | float:
        return self.target.weights_once_drawn(self.design.groups)

    @cached_property
    def choices(self) -> Choices:
        return self.options.choices

    @cached_property
    def index(self) -> RowIndex:
        return index_rows(self.ruleset)

    @cached_property
    def variables(self) -> Variables:
        return Variables(self.ruleset, self.choices.unchecked_groups)

    def holding(self, rules: Rules) -> RuleSet:
        """Other rules over the same tests."""
        return replace(self.ruleset, rules=rules)


def prepare(inputs: Inputs, workers: Workers | None = None) -> Prepared:
    """Run the steps that come before any resampling."""
    options, tested, workers = inputs.options, inputs.associations, workers or Workers()
    with workers.waiting("Reading the branches"):
        given = with_groups(inputs.extract(), inputs.dummies)
        branches = group_dummies(given)
    if options.tested and tested is None:
        features = inputs.origin.branches if inputs.origin else branches
        with workers.waiting("Testing the features"):
            tested = find_associations(features, inputs.target, inputs.design, options.level)
    prepared = Prepared(branches, branches, inputs.target, inputs.design, options, inputs.notes, tested)
    with workers.waiting("Preparing the rules"):
        if options.choices.endor_method:
            return replace(prepared, ruleset=rewrite(given if options.model is None else branches, options))
        return _pruned(prepared, workers)


def pruned_as(prepared: Prepared, scoring: Scoring, workers: Workers) -> Prepared:
    """`prepared`, with its rules pruned anew if `scoring` asks for other pruning than they had."""
    had = prepared.options.scoring or Scoring()
    same = all(getattr(had, name) == getattr(scoring, name) for name in ("prune", "max_decay", "type_decay"))
    if same or prepared.choices.endor_method:
        return prepared
    with workers.waiting("Preparing the rules"):
        return _pruned(replace(prepared, options=replace(prepared.options, scoring=scoring)), workers)


def _pruned(prepared: Prepared, workers: Workers) -> Prepared:
    options, supported, design_effect = prepared.options, None, float(np.mean(prepared.target.row_weights**2))
    if options.tested:
        supported, design_effect = prepared.supported, prepared.associations.design_effect
    ruleset = prepared.unpruned
    if options.preparing.discretize or options.model is None:
        # Step 5. A model's own branches were grown on rows, so only levels can leave them without one.
        sample = Sample(
            index_rows(ruleset), np.zeros(ruleset.table.n_rows), regression=False, workers=workers
        )
        ruleset = replace(
            ruleset, rules=ruleset.rules.take(np.flatnonzero(measure(sample, ruleset.rules).rows))
        )
    scoring = options.scoring or Scoring()
    residuals = residual_targets(prepared.branches, prepared.target, prepared.design, set(supported or ()))
    ruleset, merged = find_candidates(ruleset, prepared.target, scoring, supported, design_effect, residuals)
    return replace(prepared, ruleset=ruleset, merged=merged)


def rewrite(ruleset: RuleSet, options: Options) -> RuleSet:
    """Steps 3 and 4. By default a set of levels stays one test, and is spread over its levels only in the network."""
    chosen, preparing = options.choices, options.preparing
    if preparing.discretize:
        assert preparing.k
        per_dummy = chosen.thresholds_per_dummy and preparing.mode == "model"
        counted = spread(ruleset, only_groups=True) if per_dummy else ruleset
        ruleset = discretize(ruleset, cut_columns(counted, preparing.k, preparing.mode, chosen), chosen)
    if not chosen.endor_method:
        return ruleset
    ruleset = spread(ruleset)
    if chosen.ties_by_position:
        return reorder(ruleset, r_order(ruleset.tests, Variables(ruleset).of_test))
    return by_feature(ruleset) if options.model is None else ruleset


def reorder(ruleset: RuleSet, place: np.ndarray) -> RuleSet:
    """Move each test to its `place`. The order of the tests settles ties."""
    return replace(ruleset, tests=ruleset.tests.take(np.argsort(place)), rules=renumber(ruleset.rules, place))


def by_feature(ruleset: RuleSet) -> RuleSet:
    """Order the tests on `Feature__Level` columns by feature, as they were before the levels became columns."""
    groups = ruleset.groups.values()
    feature = {f"{group.name}__{level.label}": group.name for group in groups for level in group.levels}
    names = (*ruleset.table.names, *(group.name for group in groups))
    features = np.array([feature.get(name, name) for name in names], object)[ruleset.tests.column]
    return reorder(ruleset, np.argsort(np.argsort(features, kind="stable")).astype(np.int32))
