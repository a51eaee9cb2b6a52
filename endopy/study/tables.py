"""A study's findings as the tables that are written."""

import csv
import re
from pathlib import Path

import pandas as pd

from endopy.result.edge_support import edges_with_support
from endopy.study.findings import Findings

TABLES = (
    *("associations", "confounders", "scores", "predictions", "cohorts", "scorecard"),
    *("rules", "nodes", "edges", "interactions", "alphas", "validation", "prepared", "lineages", "left_out"),
)
_MOST_PAIRS = 1000
_MOST_PREPARED_CELLS = 2_000_000
_LEADING_PREPARED = 100
_DECIMALS = 6
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")  # noqa: RUF001


def tables(findings: Findings) -> dict[str, pd.DataFrame]:
    """By name. With several classes, each class's rows follow one another, under a first column `class`."""
    parts: dict[str, list[pd.DataFrame]] = {}
    for each in findings.comparisons:
        for name, table in _of_one_class(each).items():
            if findings.others:
                table.insert(0, "class", each.outcome.class_pos, allow_duplicates=True)
            parts.setdefault(name, []).append(table)
    found = {name: pd.concat([t for t in each if len(t)] or each[:1]) for name, each in parts.items()}
    if findings.taxa is not None:
        found |= {"prepared": _prepared(findings), "lineages": findings.taxa}
    if left_out := [(each, f"Samples {reason}") for reason, ids in findings.left_out.items() for each in ids]:
        found["left_out"] = pd.DataFrame(left_out, columns=["sample", "reason"])
    return found


def _of_one_class(findings: Findings) -> dict[str, pd.DataFrame]:
    de, cohorts, associations = findings.de, findings.cohorts, findings.associations
    pairs = de.interactions.reset_index(drop=True)
    predictions = (
        findings.predictions.round(_DECIMALS)
        if findings.outcome.classify
        else findings.predictions.astype("float32")
    )
    found = {
        "associations": _rounded(associations),
        "confounders": findings.confounders if len(findings.confounders) else None,
        "scores": _scores(findings),
        "predictions": pd.concat([findings.target.rename("observed"), predictions], axis=1).reset_index(
            names="sample-id"
        ),
        "cohorts": cohorts
        and cohorts.effects.merge(cohorts.heterogeneity.rename(columns={"p_value": "p_heterogeneity"})),
        "scorecard": None if findings.rule_model is None else findings.rule_model.rules,
        "rules": de.rules,
        "nodes": de.nodes,
        "edges": edges_with_support(de),
        "interactions": pairs[pairs["supported"] | (pairs.index < _MOST_PAIRS)],
        "alphas": findings.alphas,
        "validation": findings.validation,
    }
    return {name: table.copy(deep=False) for name, table in found.items() if table is not None}


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    """To six significant digits, but for the cuts. That halves the file."""
    numbers = table.select_dtypes(float).drop(columns="cut")
    return table.assign(**numbers.map(lambda number: float(f"{number:.6g}")))


def _scores(findings: Findings) -> pd.DataFrame:
    named = [
        (each.name, each)
        for each in (findings.score, *findings.score.beside, findings.validation_score)
        if each
    ]
    if findings.gain is not None:
        named.append((f"Gain over {findings.gain.name}", findings.gain))
    if findings.cohorts is not None:
        named += [(f"Left out: {each.name}", each) for each in findings.cohorts.scores]
    rows = [(name, each.metric, each.value, each.low, each.high, each.method) for name, each in named]
    return pd.DataFrame(rows, columns=["model", "metric", "value", "low", "high", "method"])


def _prepared(findings: Findings) -> pd.DataFrame:
    """Of a large table, the features with the least p-values."""
    data = findings.prepared
    if data.size > _MOST_PREPARED_CELLS:
        rows = pd.concat([each.associations for each in findings.comparisons]).sort_values("p_value")
        leading = rows["feature"].unique()[:_LEADING_PREPARED]
        data = data.loc[:, data.columns.isin(leading) | ~data.columns.isin(rows["feature"])]
    return data.reset_index(names="sample-id", allow_duplicates=True)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table that a spreadsheet shows as it is: no text is taken for a formula, or garbled."""
    table = table.copy(deep=False)
    for position, kind in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            table.isetitem(position, table.iloc[:, position].astype(object).map(_inert))
    text = table.rename(columns=_inert).to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    # Excel needs the byte-order mark to read UTF-8; other programs are better off without.
    path.write_bytes(text.encode("utf-8" if text.isascii() else "utf-8-sig"))


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
