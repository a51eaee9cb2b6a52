"""The saved form of what results and runs share: the table, the target and the prepared rules."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy.data.design import Design
from endopy.data.table import Table
from endopy.data.target import Target
from endopy.evidence.associations import Associations
from endopy.method.options import Options
from endopy.method.prepare import Prepared
from endopy.rules.ruleset import IN, Factor, Level, Rules, RuleSet, Tests


def require(holds: Any, problem: str) -> None:
    if not holds:
        raise InputError(problem)


def array(values: Any) -> np.ndarray:
    require(isinstance(values, np.ndarray), "an array is missing")
    return values


def mapping(item: Any) -> dict[str, Any]:
    require(isinstance(item, dict), "a table is missing")
    return item


def vector(values: Any, dtype: Any = None, length: int | None = None) -> np.ndarray:
    """`values`, once it is known to be one-dimensional, and of this type and length if they are given."""
    typed = array(values).dtype == (dtype or values.dtype)
    require(typed and values.ndim == 1 and length in (None, len(values)), "an array has the wrong shape")
    return values


def pack_rules(rules: Rules) -> dict[str, Any]:
    return {"ids": rules.ids, "offsets": rules.offsets, "n": rules.n}


def unpack_rules(item: dict[str, Any], tests: int) -> Rules:
    n = vector(item["n"], float)
    rules = Rules(vector(item["ids"], np.int32), vector(item["offsets"], np.int64, len(n) + 1), n)
    ordered = (
        rules.offsets[0] == 0
        and rules.offsets[-1] == len(rules.ids)
        and (rules.offsets[1:] > rules.offsets[:-1]).all()
    )
    require(ordered and ((rules.ids >= 0) & (rules.ids < tests)).all(), "its rules do not fit its tests")
    return rules


def pack_prepared(prepared: Prepared) -> dict[str, Any]:
    target, design = prepared.target, prepared.design
    found = vars(prepared).get("associations", prepared.tested)
    return {
        "table": pack_table(prepared.ruleset.table),
        "branches": pack_ruleset(prepared.branches),
        "ruleset": None if prepared.ruleset is prepared.branches else pack_ruleset(prepared.ruleset),
        "target": {
            "name": target.name,
            "values": target.values,
            "classes": target.classes,
            "class_pos": target.class_pos,
            "weights": target.case_weights,
            "power": target.power,
            "exposure": target.exposure,
            "times": target.times,
        },
        "groups": design.groups,
        "covariates": design.covariates and pack_table(design.covariates),
        "merged": prepared.merged,
        "adjusted": design.adjusted,
        "associations": found and found._replace(table=pack_frame(found.table))._asdict(),
        "settings": prepared.options.settings(),
        "notes": prepared.notes,
    }


def unpack_prepared(item: dict[str, Any], transform: Callable[[Any], Any] | None) -> Prepared:
    table, own = unpack_table(item["table"], transform or _absent_steps), item["target"]
    branches = unpack_ruleset(item["branches"], table)
    values = vector(own["values"], np.int64 if own["classes"] else float, table.n_rows)
    weights, exposure, times = (
        None if own[key] is None else vector(own[key], float, table.n_rows)
        for key in ("weights", "exposure", "times")
    )
    target = Target(
        str(own["name"]),
        values,
        unpack_labels(own["classes"]),
        unpack_labels([own["class_pos"]])[0],
        weights,
        None if own["power"] is None else float(own["power"]),
        exposure,
        times,
    )
    require(np.isfinite(target.y).all(), "its target is not finite")
    groups = None if item["groups"] is None else vector(item["groups"], np.int64, table.n_rows)
    covariates = item["covariates"] and unpack_table(item["covariates"], _absent_steps)
    found = item["associations"]
    require(not covariates or covariates.n_rows == table.n_rows, "its covariates do not fit its rows")
    return Prepared(
        branches=branches,
        ruleset=branches if item["ruleset"] is None else unpack_ruleset(item["ruleset"], table),
        target=target,
        design=Design(groups, covariates, tuple(item["adjusted"])),
        merged=int(item["merged"]),
        tested=found and Associations(**found | {"table": unpack_frame(found["table"])}),
        options=Options.of_settings(item["settings"]),
        notes=tuple(item["notes"]),
    )


def pack_ruleset(ruleset: RuleSet) -> dict[str, Any]:
    factors = [[column, factor.name, factor.levels] for column, factor in ruleset.factors.items()]
    return {"factors": factors, "tests": ruleset.tests._asdict(), "rules": pack_rules(ruleset.rules)}


def unpack_ruleset(item: dict[str, Any], table: Table) -> RuleSet:
    factors = {
        int(column): Factor(
            str(name), tuple(Level(str(a), int(b), float(c), float(d)) for a, b, c, d in levels)
        )
        for column, name, levels in item["factors"]
    }
    tests, columns = Tests(**item["tests"]), len(table.names)
    for values, dtype in zip(tests, (np.int32, np.int8, float, bool), strict=False):
        vector(values, dtype, tests.size)
    require(
        array(tests.levels).dtype == np.uint8 and tests.levels.shape[:-1] == (tests.size,),
        "an array has the wrong shape",
    )
    test, level = tests.allowed()
    known = np.where(
        tests.op == IN, np.isin(tests.column, list(factors)), (tests.column >= 0) & (tests.column < columns)
    )
    sizes = [len(factors[column].levels) for column in tests.column[test].tolist()]
    inside = all(-1 <= level.column < columns for factor in factors.values() for level in factor.levels)
    require(known.all() and (level < sizes).all() and inside, "its tests do not fit its table")
    return RuleSet(table, factors, tests, unpack_rules(item["rules"], tests.size))


def pack_table(table: Table) -> dict[str, Any]:
    cells, index = table.cells, table.index
    return {
        "names": table.names,
        "rows": table.n_rows,
        "cells": cells.T if isinstance(cells, np.ndarray) else [cells.data, cells.indices, cells.indptr],
        "levels": list(table.levels.items()),
        "index": None if index is None else {"labels": index.tolist(), "names": list(index.names)},
        "sentinel": table.sentinel,
        "sentinel_range": table.sentinel_range,
        "absent_is_missing": table.absent_is_missing,
        "transformed": table.transform is not None,
        "fill": list(table.fill.items()),
        "named": table.named,
        "text_columns": sorted(table.text_columns),
    }


def unpack_table(item: dict[str, Any], transform: Callable[[Any], Any]) -> Table:
    names, cells, index = tuple(map(str, item["names"])), item["cells"], item["index"]
    if isinstance(cells, np.ndarray):
        cells = cells.T
    else:
        from scipy.sparse import csc_array

        cells = csc_array(tuple(cells), (item["rows"], len(names)))
        cells.check_format()
    require(
        cells.dtype == float and cells.shape == (item["rows"], len(names)), "its table has the wrong shape"
    )
    require(not (item["absent_is_missing"] and isinstance(cells, np.ndarray)), "its table is not sparse")
    sentinel, span = item["sentinel"], item["sentinel_range"]
    return Table(
        names=names,
        cells=cells,
        levels={int(column): unpack_labels(labels) for column, labels in item["levels"]},
        index=index and _index(unpack_labels(index["labels"]), unpack_labels(index["names"])),
        sentinel=None if sentinel is None else float(sentinel),
        sentinel_range=None if span is None else (float(span[0]), float(span[1])),
        absent_is_missing=bool(item["absent_is_missing"]),
        transform=transform if item["transformed"] else None,
        fill={int(column): float(value) for column, value in item["fill"]},
        named=bool(item["named"]),
        text_columns=frozenset(item["text_columns"]),
    )


def pack_frame(frame: pd.DataFrame) -> dict[str, Any]:
    columns = [
        [name, str(own.dtype), own.to_numpy() if own.dtype.kind in "biuf" else own.tolist()]
        for name, own in frame.items()
    ]
    return {"columns": columns, "attrs": frame.attrs}


def unpack_frame(item: dict[str, Any]) -> pd.DataFrame:
    frame = pd.DataFrame({name: pd.Series(values, dtype=dtype) for name, dtype, values in item["columns"]})
    frame.attrs = item["attrs"]
    return frame


def unpack_labels(labels: list[Any]) -> tuple[Any, ...]:
    return tuple(unpack_labels(label) if isinstance(label, list) else label for label in labels)


def _index(labels: tuple[Any, ...], names: tuple[Any, ...]) -> pd.Index:
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(labels, names=names)
    return pd.Index(list(labels)).set_names(list(names))


def _absent_steps(data: Any) -> Any:
    """Stands in for a pipeline's steps. It takes no rows, as raw columns may bear the names of transformed ones."""
    raise InputError(
        "These rules are on the columns that a pipeline makes, and a saved result does not hold the pipeline. "
        "For new rows, load it with endopy.load(path, transform=pipeline[:-1].transform)."
    )
