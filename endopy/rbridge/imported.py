"""A result of endoR as a `DecisionEnsemble`."""

import os
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError, InputTypeError
from endopy._utils.phrases import listed
from endopy.api.stepwise.reading import as_written
from endopy.data.containers import as_table
from endopy.data.design import Design
from endopy.data.table import Table
from endopy.data.target import Target
from endopy.method.analysis import Network
from endopy.method.compat import choices
from endopy.method.options import Options, Selecting
from endopy.method.prepare import Prepared
from endopy.method.steps.dummies import level_columns, with_groups
from endopy.method.task import read_target
from endopy.rbridge.pooled import Spelling
from endopy.rbridge.session import pull
from endopy.result.content import Content
from endopy.result.endor_tables import EDGE_COLUMNS, NODE_COLUMNS, stable_rules
from endopy.result.ensemble import DecisionEnsemble
from endopy.rformat.read import read_rds
from endopy.rules.merge import distinct_tests, merge
from endopy.rules.ruleset import Rules, RuleSet

_MEASURES = ("len", "support", "err", "pred", "gain", "imp", "n", "inN", "imp_sd", "n_sd")
_NAMES = {"condition", "var", "x", "y"}
_NUMBERS = {*_MEASURES, "importance", "influence", "association_sign", "alpha_error", "pi_thr", "q"}
_OF_RULES = ("condition", "support", "err", "pred", "imp", "n")
_NEEDED = {
    **dict.fromkeys(("rules", "rules_filtered", "rules_imp"), _OF_RULES),
    "rules_summary": (*_OF_RULES, "inN"),
    "rules_agg": ("err", "pred"),
    "nodes_agg": ("condition", "var"),
    "nodes": ("var",),
    "edges": ("x", "y"),
    "parameters": ("alpha_error", "pi_thr", "q"),
}
_COLUMN = re.compile(r"X\[,([0-9]{1,6})\]")


@dataclass(eq=False, repr=False, kw_only=True)
class _Imported(Content):
    """endoR's own numbers. Its lists lack the target, and some the data, which `lacking` then names."""

    tables: dict[str, pd.DataFrame]
    lacking: tuple[str, ...]

    @property
    def y(self) -> np.ndarray:
        self.require("target")
        return super().y

    @property
    def associations(self) -> pd.DataFrame:
        """Without the rows, no feature can be tested and the table is empty."""
        if self.lacking:
            return pd.DataFrame(columns=["feature", "p_value", "q_value", "supported", "direction", "signal"])
        return super().associations

    @cached_property
    def interactions(self) -> pd.DataFrame:
        """Without the rows, no pair can be tested and the table is empty."""
        if self.lacking:
            return pd.DataFrame(columns=["x", "y", "strength", "supported", "size", "third"])
        return super().interactions

    def rule_bits(self, X: Any = None, rules: Rules | None = None) -> tuple[np.ndarray, Table]:
        self.require("data")
        return super().rule_bits(X, rules)

    def settings(self) -> dict[str, Any]:
        """endoR's lists keep no other option."""
        known = ("model", "compat", "alpha_error", "q")
        return {name: value for name, value in super().settings().items() if name in known}

    def require(self, what: str) -> None:
        if what in self.lacking:
            raise InputError(f"This needs the {what}, which endoR's list lacks. Give {what}= to from_r.")


class ImportedEnsemble(DecisionEnsemble):
    """A result that endoR computed."""

    _content: _Imported

    def variable_values(self, var: str) -> np.ndarray:
        self._content.require("data")
        return super().variable_values(var)

    def predict(self, X: Any) -> np.ndarray:
        self._content.require("target")
        return super().predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        self._content.require("target")
        return super().predict_proba(X)

    def validate(self, X: Any, y: Any, **options: Any) -> pd.DataFrame:
        self._content.require("target")
        return super().validate(X, y, **options)

    def to_endor(self) -> dict[str, pd.DataFrame]:
        return {name: table.copy() for name, table in self._content.tables.items()}

    def save(self, path: str | os.PathLike[str]) -> None:
        raise InputTypeError("A result of endoR keeps R's format. Write it with endopy.rbridge.write_rds.")

    def _headline(self) -> str:
        sizes = f"{self._content.kept.size:,} rules, {len(self.nodes):,} nodes, {len(self.edges):,} edges"
        return f"DecisionEnsemble from endoR: {sizes}"


def from_r(
    result: Any, data: Any = None, target: Any = None, class_pos: Hashable | None = None
) -> DecisionEnsemble:
    """Read what endoR's `model2DE` or `stabilitySelection` gave. Its numbers are kept as they are.

    Parameters
    ----------
    result : path, or rpy2 list
        An `.rds` file needs neither rpy2 nor R.
    data : frame, optional
        The columns that the conditions count, such as `$data` of `model2DE_resampling`, if the list lacks them.
    target : array-like, optional
        The tables and both plots need neither `data` nor `target`. Predictions and reports need both.
    class_pos : label, optional
        The class that endoR explained. By default the most frequent, as there.

    Returns
    -------
    DecisionEnsemble

    Examples
    --------
    >>> import endopy
    >>> from tempfile import TemporaryDirectory
    >>> data, target = {"age": range(40)}, [0.0] * 20 + [1.0] * 20
    >>> de = endopy.get_network(["X[,1]>19"], pd.DataFrame(data), target)
    >>> with TemporaryDirectory() as folder:
    ...     endopy.rbridge.write_rds(de, f"{folder}/de.rds")
    ...     from_r(f"{folder}/de.rds").nodes["var"].tolist()
    ['age']
    """
    is_path = isinstance(result, str | os.PathLike)
    if not (is_path or type(result).__module__.startswith("rpy2.")):
        raise InputTypeError(
            f"Expected the path of an .rds file or an rpy2 list, not a {type(result).__name__}."
        )
    value = read_rds(result) if is_path else pull(result)
    return _ensemble(_tables(value), *_carried_names(value), data, target, class_pos)


def _ensemble(
    tables: dict[str, pd.DataFrame],
    columns: tuple[str, ...],
    spelling: Spelling,
    data: Any,
    target: Any,
    class_pos: Hashable | None,
) -> DecisionEnsemble:
    rules = _final_rules(tables)
    data = tables.get("data") if data is None else data
    lacking = tuple(name for name, given in (("data", data), ("target", target)) if given is None)
    if lacking == ("data",):
        raise InputError("This list does not hold the rows that target belongs to. Give data= too.")
    chosen = choices(True)
    ruleset = _ruleset(rules, _columns_only(tables, columns) if data is None else as_table(data))
    if target is None:
        read = _unknown_target(tables.get("rules_agg", rules), class_pos)
    else:
        read = read_target(target, ruleset.table, class_pos, None, None, chosen)
    selecting, derived = None, {}
    if "parameters" in tables:
        alpha_error, derived["q"] = tables["parameters"].iloc[0][["alpha_error", "q"]]
        selecting = Selecting(alpha_error=alpha_error)
    options = Options(compat=True, selecting=selecting)
    content = _Imported(
        prepared=Prepared(ruleset, ruleset, read, Design(), options, ()),
        kept=ruleset.rules,
        measures={
            name: rules[name].to_numpy(int if name in ("len", "inN") else float)
            for name in _MEASURES
            if name in rules
        },
        network=_network(tables, spelling, ruleset if data is not None else None),
        options=options,
        derived=derived,
        notes=[] if len(rules) else ["endoR found no stable rule."],
        tables=tables,
        lacking=lacking,
    )
    return ImportedEnsemble(content)


def _tables(value: Any) -> dict[str, pd.DataFrame]:
    names = value.strings("names") if value is not None and value.kind == "list" else []
    tables = {
        name: value[name].to_python() for name in names if "data.frame" in value.part(name).strings("class")
    }
    if "parameters" in names:
        tables["parameters"] = pd.DataFrame([value["parameters"].by_name()])
    for name, table in tables.items():
        _expect(isinstance(table, pd.DataFrame), f"its table {name} is damaged")
        if name in _NEEDED:
            _check_columns(name, table)
    if not ({"nodes", "rules_summary"} & tables.keys()):
        advice = (
            "Run stabilitySelection on it first."
            if "resamp" in names
            else "endoR may have stopped early (R7)."
        )
        raise InputError(
            f"This is no whole result of model2DE, getNetwork or stabilitySelection: it has no nodes. {advice}"
        )
    return tables


def _expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise InputError(f"The list is not as endoR gives it: {otherwise}.")


def _check_columns(name: str, table: pd.DataFrame) -> None:
    """A table that is used has its columns, with names and numbers where endoR has them."""
    _expect(table.columns.is_unique, f"{name} has a column twice")
    absent = [column for column in _NEEDED[name] if column not in table]
    _expect(not absent or (table.empty and name in ("nodes", "edges")), f"{name} lacks {listed(absent)}")
    for column, cells in table.items() if len(table) else ():
        if column in _NAMES:
            _expect(all(isinstance(cell, str) for cell in cells.tolist()), f"{name}${column} lacks a name")
        elif column in _NUMBERS:
            _expect(cells.dtype.kind in "biuf", f"{name}${column} holds no numbers")


def _carried_names(value: Any) -> tuple[tuple[str, ...], Spelling]:
    """The names of the columns, and how to read them, which a selection from endopy's R package carries."""
    columns, plain, labels = (
        value.attribute("endopy").part(name).texts() for name in ("columns", "plain", "labels")
    )
    _expect(None not in (*columns, *labels) and len(set(columns)) == len(columns), "its names are damaged")
    return tuple(columns), Spelling(set(plain), labels)


def _final_rules(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    if {"rules_summary", "parameters"} & tables.keys():
        _expect(
            {"rules_summary", "parameters"} <= tables.keys(),
            "it has only one of rules_summary and parameters",
        )
        rules = stable_rules(tables)
    elif found := [name for name in ("rules", "rules_filtered", "rules_imp") if name in tables]:
        rules = tables[found[0]]
    else:
        _expect(set(_OF_RULES) <= set(tables.get("nodes_agg", ())), "it has no whole table of rules")
        rules = tables["nodes_agg"].drop_duplicates("condition")
        rules = rules.assign(len=rules["condition"].str.count("&") + 1, gain=rules["imp"] / rules["support"])
    return rules.iloc[np.argsort(-(rules["imp"] * rules["n"]).to_numpy(float), kind="stable")]


def _columns_only(tables: Mapping[str, pd.DataFrame], carried: tuple[str, ...]) -> Table:
    """A table of the right names: those `carried`, or from `nodes_agg`, which follows the order of a rule's text."""
    if carried:
        return Table(carried, np.zeros((1, len(carried))))
    if "nodes_agg" not in tables:
        if "nodes" in tables:
            raise InputError("This list does not say which column each X[,j] is. Give data= too.")
        return Table(("X1",), np.zeros((1, 1)))
    terms = tables["nodes_agg"].drop_duplicates(["condition", "var"]).astype({"condition": object})
    names: dict[int, str] = {}
    for condition, own in terms.groupby("condition")["var"].agg(list).items():
        names |= zip(dict.fromkeys(map(int, _COLUMN.findall(str(condition)))), own, strict=False)
    width = max((int(j) for text in terms["condition"].unique() for j in _COLUMN.findall(text)), default=1)
    columns = tuple(names.get(j, f"X[,{j}]") for j in range(1, width + 1))
    if len(set(columns)) < width:
        raise InputError("Aggregating taxa has hidden which column each X[,j] is. Give data= too.")
    return Table(columns, np.zeros((1, width)))


def _ruleset(rules: pd.DataFrame, table: Table) -> RuleSet:
    ruleset = as_written(rules, table, choices(True))
    tests, number = distinct_tests(ruleset, ruleset.tests)
    kept = merge(ruleset.rules._replace(ids=number[ruleset.rules.ids]))
    _expect(kept.size == len(rules), "it holds one rule twice")
    return with_groups(replace(ruleset, tests=tests, rules=kept), level_columns(table))


def _unknown_target(rules: pd.DataFrame, class_pos: Hashable | None) -> Target:
    """The task shows in the rules: in a classification, the error follows from the prediction."""
    pred = rules["pred"].to_numpy(float)
    share = pred.clip(0, 1)
    classes = (pred == share).all() and np.allclose(
        rules["err"], 1 - share**share * (1 - share) ** (1 - share)
    )
    label = "classPos" if class_pos is None else class_pos
    return Target("target", np.zeros(0), ("rest", label), label) if classes else Target("target", np.zeros(0))


def _network(tables: Mapping[str, pd.DataFrame], spelling: Spelling, ruleset: RuleSet | None) -> Network:
    nodes = tables.get("nodes", pd.DataFrame()).reindex(columns=NODE_COLUMNS)
    edges = tables.get("edges", pd.DataFrame()).reindex(columns=EDGE_COLUMNS)
    if ruleset is not None and not spelling.labels:
        levels = {level.column for group in ruleset.groups.values() for level in group.levels}
        spelling = Spelling({name for j, name in enumerate(ruleset.table.names) if j not in levels})
    variables = [spelling.variable(name) for name in nodes["var"]]
    nodes.insert(1, "feature", pd.Series([variable.feature for variable in variables], dtype=object))
    nodes.insert(2, "level", pd.Series([variable.level for variable in variables], dtype=object))
    nodes, edges = (
        table.fillna({"importance": 0, "influence": 0}).sort_values(
            "importance", ascending=False, ignore_index=True
        )
        for table in (nodes, edges)
    )
    return Network(nodes, edges, None, tables.get("newFeatures"))
