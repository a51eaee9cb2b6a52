"""Steps 5 to 9: measuring, pruning, scoring and filtering rules, and their network."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError, InputTypeError
from endopy._utils.rounding import significant
from endopy._utils.workers import Progress
from endopy.api.pipeline import model2de
from endopy.api.stepwise.reading import RulesLike, as_written, merged, rule_frame, sample_of, written
from endopy.method.analysis import score_all_rows
from endopy.method.compat import choices
from endopy.method.inputs import Given, read_inputs
from endopy.method.keywords import names_its_options
from endopy.method.options import Options, Running, Scoring, checked
from endopy.method.prepare import prepare, reorder
from endopy.method.steps.dummies import DummyVar
from endopy.method.steps.exhaustive.prune import prune_exhaustively
from endopy.method.steps.score import important, score
from endopy.method.steps.sums import sum_features
from endopy.result.endor_tables import FEATURES
from endopy.result.ensemble import DecisionEnsemble
from endopy.rules.notation import r_order, written_lengths

_SCORES = ["gain", "imp"]


@names_its_options
def get_decisions_metrics(
    rule_exec: RulesLike,
    data: Any,
    target: Any,
    class_pos: Hashable | None = None,
    importances: bool = True,
    *,
    n_jobs: int | None = None,
    compat: bool = False,
) -> pd.DataFrame:
    """Measure each rule, and drop those that hold no row.

    Parameters
    ----------
    rule_exec : DataFrame, or list of str
        `condition` in endoR's notation. Its text and order, and any other columns, are kept.
    data, target, class_pos, n_jobs, compat
        As in `model2de`. A numeric target is a regression, unless `class_pos` is given.
    importances : bool
        Also give `gain` and `imp`.

    Returns
    -------
    DataFrame
        The rules with `len`, `support`, `err` and `pred`.

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> X = pd.DataFrame({"age": range(100)})
    >>> y = 10.0 * (X["age"] > 49)
    >>> endopy.get_decisions_metrics(["X[,1]>49.5"], X, y)[["support", "pred"]]
       support  pred
    0      0.5  10.0
    """
    chosen, frame = choices(**checked(compat=compat)), rule_frame(rule_exec)
    ruleset = as_written(frame, data, chosen)
    sample = sample_of(ruleset, target, class_pos, chosen, Running(n_jobs=n_jobs, progress=False).workers())
    # `n` carries each rule's row of the table through the step.
    measures = score(sample, ruleset.rules._replace(n=np.arange(len(frame), dtype=float))).columns()
    measured = frame.iloc[measures.pop("n").astype(int)].reset_index(drop=True).assign(**measures)
    return measured if importances else measured.drop(columns=_SCORES)


@names_its_options
def prune_decisions(
    rules: RulesLike,
    data: Any,
    target: Any,
    class_pos: Hashable | None = None,
    max_decay: float = 0,
    type_decay: int = 1,
    *,
    fdr: float | None = Options.fdr,
    adjust: Any = None,
    groups: Any = None,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    compat: bool = False,
) -> pd.DataFrame:
    """Keep the tests on supported features that add to each rule, and merge rules that are alike.

    Parameters
    ----------
    rules : DataFrame
        `condition` in endoR's notation and, optionally, `n`.
    data, target, class_pos, max_decay, type_decay, fdr, adjust, groups, n_jobs, progress, compat
        As in `model2de`. As in endoR, `max_decay` and `type_decay` have other defaults here.

    Returns
    -------
    DataFrame
        `condition`, `len`, `support`, `err`, `pred` and `n`, with equal rules merged.

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> X = pd.DataFrame({"age": range(100)})
    >>> y = 10.0 * (X["age"] > 49)
    >>> X["sex"] = X["age"] % 2
    >>> endopy.prune_decisions(["X[,1]>49.5 & X[,2]>0.5"], X, y)["len"].tolist()
    [1]
    """
    scoring = Scoring(max_decay=max_decay, type_decay=type_decay)
    options = Options(compat=compat, fdr=fdr, scoring=scoring)
    workers = Running(n_jobs=n_jobs, progress=progress).workers()
    if compat:
        ruleset = merged(rules, data, options.choices)
        ruleset = reorder(ruleset, r_order(ruleset.tests, ruleset.tests.column))
        sample = sample_of(ruleset, target, class_pos, options.choices, workers)
        scored = score(
            sample, prune_exhaustively(sample, ruleset.rules, max_decay, type_decay, options.choices)
        )
    else:
        given = Given(
            None, None, data, target, class_pos, rules=rule_frame(rules), groups=groups, adjust=adjust
        )
        prepared = prepare(read_inputs(given, options), workers)
        ruleset, scored = prepared.ruleset, score_all_rows(prepared, prepared.ruleset, workers)[0]
    conditions = written(replace(ruleset, rules=scored.rules))[["condition"]]
    columns = scored.columns() | {"len": written_lengths(replace(ruleset, rules=scored.rules))}
    return conditions.assign(**columns).drop(columns=_SCORES)


@names_its_options
def decision_importance(
    rules: RulesLike,
    data: Any,
    target: Any,
    class_pos: Hashable | None = None,
    *,
    n_jobs: int | None = None,
    compat: bool = False,
) -> pd.DataFrame:
    """Measure and score each rule, and put the most important first.

    Parameters
    ----------
    rules : DataFrame
        `condition` in endoR's notation and, optionally, `n`.
    data, target, class_pos, n_jobs, compat
        As in `model2de`.

    Returns
    -------
    DataFrame
        As from `get_decisions_metrics`, with `gain` and `imp`, by falling `imp * n`.

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> X = pd.DataFrame({"age": range(100)})
    >>> y = 10.0 * (X["age"] > 49)
    >>> endopy.decision_importance(["X[,1]>20", "X[,1]>49.5"], X, y)["condition"].tolist()
    ['X[,1]>49.5', 'X[,1]>20']
    """
    measured = get_decisions_metrics(rules, data, target, class_pos, n_jobs=n_jobs, compat=compat)
    imp, n = _numbers(measured, ["imp", "n"], "rules")
    return measured.iloc[np.argsort(-significant(imp * n), kind="stable")].reset_index(drop=True)


@names_its_options
def filter_decisions_importances(
    rules: pd.DataFrame, min_imp: float = Scoring.min_imp, *, compat: bool = False
) -> pd.DataFrame:
    """Drop the many rules that carry little importance.

    Parameters
    ----------
    rules : DataFrame
        With `imp` and, optionally, `n`, as `decision_importance` gives them.
    min_imp : float
        Rules with at least this share of the highest importance are always kept.
    compat : bool
        Thin a list of up to 500 rules too, as endoR does. By default it loses only negligible rules.

    Returns
    -------
    DataFrame
        The rows that are kept.

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> endopy.filter_decisions_importances(pd.DataFrame({"imp": [0.4, 0.3, 1e-6]}))["imp"].tolist()
    [0.4, 0.3]
    """
    min_imp = checked(min_imp=min_imp, compat=compat)["min_imp"]
    imp, n = _numbers(rules, ["imp", "n"], "rules")
    return rules.iloc[important(imp, n, min_imp, choices(compat))].reset_index(drop=True)


@names_its_options
def get_network(
    rules: RulesLike,
    data: Any,
    target: Any,
    class_pos: Hashable | None = None,
    aggregate_taxa: bool | str = False,
    taxa: pd.DataFrame | None = None,
    *,
    dummy_var: DummyVar | None = None,
    n_jobs: int | None = None,
    compat: bool = False,
) -> DecisionEnsemble:
    """Build the network of the rules as they are. Their measures are taken from `data` and `target`.

    Parameters
    ----------
    rules : DataFrame
        `condition` in endoR's notation and, optionally, `n`.
    data, target, class_pos, aggregate_taxa, taxa, dummy_var, n_jobs, compat
        As in `model2de`.

    Returns
    -------
    DecisionEnsemble
        With `nodes`, `edges` and the plots. Its `to_endor` also gives `nodes_agg` and `edges_agg`.

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> X = pd.DataFrame({"age": range(100)})
    >>> y = 10.0 * (X["age"] > 49)
    >>> endopy.get_network(["X[,1]>49.5"], X, y).nodes["var"].tolist()
    ['age']
    """
    return model2de(
        data=data,
        target=target,
        rules=rule_frame(rules),
        class_pos=class_pos,
        dummy_var=dummy_var,
        prune=False,
        filter=False,
        fdr=None,
        aggregate_taxa=aggregate_taxa,
        taxa=taxa,
        n_jobs=n_jobs,
        compat=compat,
    )


@names_its_options
def feature_importance(nodes_agg: pd.DataFrame | DecisionEnsemble, *, compat: bool = False) -> pd.DataFrame:
    """Sum the importance of each feature over its levels and rules.

    Parameters
    ----------
    nodes_agg : DataFrame or DecisionEnsemble
        `var`, `importance`, `imp` and `n`. A table from `to_endor` knows the features. In any other,
        the feature is what comes before the last `__` in `var`.
    compat : bool
        This step is the same in both modes.

    Returns
    -------
    DataFrame
        `feature` and `importance`, from the most important.

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> nodes = pd.DataFrame({"var": ["age__Low", "age__High"], "importance": [1, 2], "imp": 1})
    >>> endopy.feature_importance(nodes)
      feature  importance
    0     age         3.0
    """
    checked(compat=compat)
    if isinstance(nodes_agg, DecisionEnsemble):
        return nodes_agg.features
    importance, imp, n = _numbers(nodes_agg, ["importance", "imp", "n"], "nodes_agg")
    if "var" not in nodes_agg:
        raise InputError("nodes_agg lacks the column var. Take it from get_network(...).to_endor().")
    known = nodes_agg.attrs.get(FEATURES, {})
    features = pd.Series(
        [known.get(var) or var.rpartition("__")[0] or var for var in map(str, nodes_agg["var"])], dtype=object
    )
    return sum_features(pd.DataFrame({"feature": features, "importance": importance * imp * n}))


def _numbers(table: pd.DataFrame, names: list[str], argument: str) -> list[np.ndarray]:
    """These columns of an earlier step's table. `n` is 1 where there is none."""
    if not isinstance(table, pd.DataFrame):
        raise InputTypeError(f"{argument} must be a DataFrame, not a {type(table).__name__}.")
    full = table if "n" in table else table.assign(n=1)
    columns = full.reindex(columns=names).apply(pd.to_numeric, errors="coerce").to_numpy(float).T
    if wrong := [name for name, own in zip(names, columns, strict=True) if not np.isfinite(own).all()]:
        source = "decision_importance" if argument == "rules" else "get_network(...).to_endor()"
        raise InputError(
            f"{argument} needs a number in every row of {', '.join(wrong)}. Take it from {source}."
        )
    return list(columns)
