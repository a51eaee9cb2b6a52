"""Going through the stages of both results. After a tie, endopy goes on from R's table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from endopy.api.pipeline import model2de
from endopy.api.stepwise.scoring import get_decisions_metrics
from endopy.rbridge.pooled import Pool, stacked
from endopy.rbridge.stages import AGREEING, Stage, column_checksums, keyed
from endopy.rbridge.ties import filter_tie, pruning_tie, selection_tie

Tables = Mapping[str, Any]

_ONE_RUN = ("rules_ori", "rules_pruned", "rules_imp", "rules_filtered", "nodes", "edges")


@dataclass(frozen=True)
class Matcher:
    """Both sides' tables, the target, and the options of steps 5 to 10."""

    theirs: Tables
    ours: Tables
    y: np.ndarray
    class_pos: int | None
    settings: Mapping[str, Any]
    taxa: pd.DataFrame | None

    def stages(self) -> list[Stage]:
        data = self.theirs.get("data")
        stages = [
            Stage(
                "data", None if data is None else column_checksums(data), column_checksums(self.ours["data"])
            )
        ]
        stages.append(self._stage("exec", self._with_rows(self.theirs), self._with_rows(self.ours)))
        comparable = stages[0].verdict == "equal"
        if "resamp" in self.ours:
            return [*stages, *self._resampled(comparable)]
        return [*stages, *self._one_run(self.theirs, self.ours, slice(None), comparable)]

    def _stage(self, name: str, theirs: pd.DataFrame | None, ours: pd.DataFrame) -> Stage:
        columns = self.theirs.get("data", self.ours["data"]).columns
        return Stage(
            name, None if theirs is None else keyed(theirs, columns), keyed(ours, self.ours["data"].columns)
        )

    def _with_rows(self, tables: Tables) -> Any:
        """The prepared rules that hold a row. R also builds the others."""
        rules = tables.get("exec")
        if rules is None or "data" not in tables:
            return rules
        readable = ~rules["condition"].str.contains("__").astype(bool)
        return get_decisions_metrics(rules[readable], tables["data"], self.y, self.class_pos)[
            ["condition", "n"]
        ]

    def _rerun(self, rules: pd.DataFrame, rows: np.ndarray | slice, **changes: Any) -> Tables:
        names = ("prune", "max_decay", "type_decay", "filter", "min_imp", "aggregate_taxa", "compat")
        options = {name: self.settings[name] for name in names} | changes
        data, y = self.ours["data"].iloc[rows], self.y[rows]
        return model2de(
            None, None, data, y, class_pos=self.class_pos, rules=rules, taxa=self.taxa, **options
        ).to_endor()

    def _one_run(
        self, theirs: Tables, ours: Tables, rows: np.ndarray | slice, comparable: bool
    ) -> Iterator[Stage]:
        for name in [name for name in _ONE_RUN if name in ours]:
            stage = self._stage(name, theirs.get(name), ours[name])
            if comparable and stage.verdict == "differs":
                if name == "rules_pruned" and pruning_tie(stage):
                    stage, ours = stage.as_tie(), self._rerun(theirs[name], rows, prune=False)
                elif name == "rules_filtered" and filter_tie(stage, self.settings["min_imp"]):
                    stage, ours = stage.as_tie(), self._rerun(theirs[name], rows, prune=False, filter=False)
            comparable &= stage.verdict in AGREEING
            yield stage

    def _resampled(self, comparable: bool) -> Iterator[Stage]:
        theirs, ours = self.theirs.get("resamp"), self.ours["resamp"]
        if not theirs or any(own["rules"] is None for own in theirs):
            yield self._stage("resamples", None, stacked(ours, "rules"))
            return
        stage = self._stage("resamples", _all_rules(theirs), _all_rules(ours))
        if comparable and stage.verdict == "differs":
            numbers = {int(key.partition(":")[0]) for key in stage.differing}
            stage = stage.as_tie() if all(map(self._only_ties, sorted(numbers))) else stage
        yield stage

        final = self._selected_from(theirs) if stage.tie else self.ours
        summary = self._stage("rules_summary", self.theirs.get("rules_summary"), final["rules_summary"])
        if stage.verdict == "equal" and summary.verdict == "differs":
            resamples = [keyed(own["rules"], self.ours["data"].columns) for own in ours]
            if selection_tie(summary, resamples, self.settings["q"]):
                final = self._selected_from(theirs)
                again = self._stage("rules_summary", self.theirs["rules_summary"], final["rules_summary"])
                summary = summary.as_tie() if again.verdict == "equal" else summary
        yield summary
        for name in ("nodes", "edges"):
            yield self._stage(name, self.theirs.get(name), final[name])

    def _only_ties(self, number: int) -> bool:
        """Whether one resample, run on its own, gives endopy's rules and differs from R by ties alone."""
        rows, theirs = self.ours["partitions"][number], self.theirs["resamp"][number]
        last = "rules_filtered" if self.settings["filter"] else "rules_imp"
        alone = self._rerun(self.ours["exec"], rows, aggregate_taxa=False)
        if self._stage(last, alone[last], self.ours["resamp"][number]["rules"]).verdict != "equal":
            return False
        wanted = {name: alone[name] for name in ("rules_pruned", last) if name in alone}
        verdicts = {
            stage.verdict for stage in self._one_run({**theirs, last: theirs["rules"]}, wanted, rows, True)
        }
        return "tie" in verdicts and verdicts.issubset(AGREEING)

    def _selected_from(self, resamp: list[Tables]) -> Tables:
        """endopy's selection from R's resamples. Where R made no terms, endopy's empty tables stand in."""
        blank = {name: self.ours["resamp"][0][name].iloc[:0] for name in ("nodes_agg", "edges_agg")}
        pool = Pool.of(
            [blank | {name: table for name, table in own.items() if table is not None} for own in resamp]
        )
        options = {
            name: self.settings[name] for name in ("alpha_error", "pi_thr", "aggregate_taxa", "compat")
        }
        return pool.select(**options, taxa=self.taxa)


def _all_rules(resamp: list[Tables]) -> pd.DataFrame:
    rules = stacked(resamp, "rules")
    return rules.assign(pdecisions=np.hstack([own["pdecisions"] for own in resamp])[rules["resample"]])
