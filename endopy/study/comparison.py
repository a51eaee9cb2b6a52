"""The samples of one outcome, and the tests of their features."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from endopy._utils.workers import Workers
from endopy.report.context import Choice
from endopy.study.confounders import Screened, screen, standing
from endopy.study.depth import READ_DEPTH, matched_depth, rarefy
from endopy.study.design import Design
from endopy.study.inputs import Inputs
from endopy.study.options import Study
from endopy.study.outcome import Outcome
from endopy.study.tester import Tester

_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Comparison:
    """`target` is the outcome with its labels, and `y` the same in numbers."""

    study: Study
    inputs: Inputs
    outcome: Outcome
    data: pd.DataFrame
    target: pd.Series
    y: np.ndarray
    design: Design
    choices: list[Choice]
    workers: Workers

    @classmethod
    def of(cls, study: Study, inputs: Inputs, outcome: Outcome, workers: Workers) -> "Comparison":
        rows = outcome.rows(inputs.column)
        column, design = inputs.column.iloc[rows], inputs.design.take(rows)
        data = inputs.data if len(rows) == len(inputs.data) else inputs.data.iloc[rows]
        y, choices = outcome.numbers(column), [outcome.choice(column)]
        if inputs.depth is not None and READ_DEPTH in design.sheet and inputs.features.taxa is not None:
            depth, names = inputs.depth[rows], sorted(inputs.features.abundance_names)
            if (lower := matched_depth(depth, outcome.bands(y), design.strata)) is not None:
                rarefied = rarefy(data[names], depth, lower, study.shares)
                data = pd.concat([rarefied, data.drop(columns=names)], axis=1)[data.columns]
                design = replace(design, sheet=design.sheet.assign(**{READ_DEPTH: lower}))
                sentence = (
                    f"The read depth goes with {outcome.words}, so deeper samples were rarefied until it no longer "
                    f"did, which kept {lower.sum() / depth.sum():.0%} of the reads."
                )
                choices.append(Choice(sentence, f"--exclude {READ_DEPTH!r}"))
        return cls(study, inputs, outcome, data, outcome.values(column), y, design, choices, workers)

    @cached_property
    def column(self) -> pd.Series:
        """The target of these samples, as the file has it."""
        return self.inputs.column.iloc[self.outcome.rows(self.inputs.column)]

    def places(self, names: Iterable[str]) -> np.ndarray:
        return np.flatnonzero(self.data.columns.isin(list(names)))

    @cached_property
    def tester(self) -> Tester:
        covariates = self.data.columns.intersection(self.design.adjusters.columns)
        features = self.data.drop(columns=covariates) if len(covariates) else self.data
        return Tester.of(
            features, self.outcome.tested(self.column), self.design.groups, self.study.fdr, self.workers
        )

    def screened(self) -> Screened:
        """Test every feature and screen the findings. No seed has a part in that."""
        found = screen(self.tester, self.design, self.y)
        return replace(found, associations=_described(found.associations, self))


def _described(table: pd.DataFrame, this: Comparison) -> pd.DataFrame:
    """The findings first, each signal led by one that stands, with the taxa's typical abundances."""
    table = table.assign(standing=standing(table))
    table = table.sort_values(["standing", "supported"], ascending=False, kind="stable")
    leads = table["standing"] & (table["signal"] == table.index)
    orphans = table["standing"] & ~table["signal"].isin(table.index[leads])
    names = table.index.to_series()
    table["signal"] = table["signal"].mask(
        orphans, names[orphans].groupby(table["signal"]).transform("first")
    )
    table["signal"] = table["signal"].where(table["standing"], names)
    if abundances := this.inputs.features.abundance_names:
        blocks = np.array_split(this.places(abundances), 1 + this.data.size // _CELLS_AT_ONCE)
        table = table.join(pd.concat(this.outcome.describe(this.data.iloc[:, at], this.y) for at in blocks))
    return table.reset_index(names="feature")
