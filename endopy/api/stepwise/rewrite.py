"""Steps 1 to 4: the rules of a model, rewritten in dummy groups and levels."""

import unicodedata
from collections.abc import Hashable, Iterable
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import pandas as pd

from endopy._utils.errors import InputError
from endopy.api.stepwise.levels import Medians, at_medians
from endopy.api.stepwise.reading import RulesLike, merged, rule_frame, written
from endopy.api.stepwise.scoring import get_decisions_metrics
from endopy.data.containers import as_table
from endopy.method.compat import choices
from endopy.method.keywords import names_its_options
from endopy.method.options import LEVELS, Options, Preparing, checked
from endopy.method.prepare import rewrite
from endopy.method.sources import tree_rules
from endopy.method.steps.discretize import discretize
from endopy.method.steps.dummies import DummyVar, find_groups, group_dummies, with_groups
from endopy.method.steps.spread import spread
from endopy.result.endor_tables import dummy_data, rule_table
from endopy.rules.ruleset import RuleSet


class Dummies(NamedTuple):
    """Rules with one level a test, and the data with a 0/1 column for each level."""

    rules: pd.DataFrame
    data_dummy: pd.DataFrame


class Discretized(NamedTuple):
    """As `Dummies`, with the numeric columns cut into levels."""

    rules_ctg: pd.DataFrame
    data_ctg: pd.DataFrame


@names_its_options
def extract_decisions(
    model: Any,
    model_type: str | None,
    data: Any,
    ntree: int | str = Preparing.ntree,
    maxdepth: int | None = Preparing.maxdepth,
    *,
    compat: bool = False,
) -> pd.DataFrame:
    """List the branches of a tree model.

    Parameters
    ----------
    model, model_type, data, ntree, maxdepth, compat
        As in `model2de`.

    Returns
    -------
    DataFrame
        `condition` and `n`. `X[,j]` is column j of `data`, from 1.

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> X = pd.DataFrame({"age": range(100)})
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor().fit(X, X["age"] > 49)
    >>> endopy.extract_decisions(tree, "tree", X)["n"].tolist()
    [1.0, 1.0]
    """
    options = Options(compat=compat, preparing=Preparing(ntree=ntree, maxdepth=maxdepth))
    source = tree_rules(model, model_type, data, options)
    table, given = source.table, as_table(data)
    same = len(table.names) == len(given.names) and table.levels.keys() == given.levels.keys()
    if not same or table.transform is not None or table.stand_in is not None:
        raise InputError(
            "Conditions must fit data as it is, but the model leaves out, derives or recodes some of its "
            "columns or values. Pass just the columns that the trees split, or use model2de."
        )
    return written(source.extract())


@names_its_options
def change_decisions_dummies(
    rules: RulesLike,
    dummy_var: DummyVar,
    data: Any,
    target: Any = None,
    class_pos: Hashable | None = None,
    *,
    compat: bool = False,
) -> pd.DataFrame:
    """Read each rule's tests on a group of dummy columns as one test on the group's levels.

    With `compat`, "these columns are 0" becomes one rule for each level that is left.

    Parameters
    ----------
    rules : DataFrame
        `condition` in endoR's notation and, optionally, `n`.
    dummy_var, data, class_pos, compat
        As in `model2de`.
    target : array-like, optional
        With it, rules that came with measures are measured again.

    Returns
    -------
    DataFrame
        `condition` and `n`. A reference level that has no column reads "all of the group's columns are 0".

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> X = pd.get_dummies(pd.Series(["gut", "oral", "skin"]), prefix="site", dtype=int)
    >>> rules = pd.DataFrame({"condition": ["X[,1]<=0.5 & X[,2]<=0.5"]})
    >>> endopy.change_decisions_dummies(rules, "site", X)["condition"].tolist()
    ['X[,3]>0.5']
    """
    chosen = choices(**checked(compat=compat))
    ruleset = merged(rules, data, chosen)
    grouped = group_dummies(with_groups(ruleset, find_groups(ruleset.table, dummy_var, chosen)))
    if compat:
        grouped = spread(grouped, only_groups=True)
    return _measured_like(rules, written(grouped), data, target, class_pos, compat)


@names_its_options
def discretize_decisions(
    rules: RulesLike,
    data: Any,
    target: Any = None,
    mode: str = Preparing.mode,
    k: int = LEVELS,
    split_v: Medians | None = None,
    class_pos: Hashable | None = None,
    *,
    dummy_var: DummyVar | None = None,
    compat: bool = False,
) -> Discretized:
    """Cut the numeric columns into levels, and rewrite the rules with one level a test.

    A set of levels says that each other level is 0. With `compat` it becomes one rule for each of its levels.

    Parameters
    ----------
    rules, target
        As in `change_decisions_dummies`.
    data, mode, k, class_pos, dummy_var, compat
        As in `model2de`.
    split_v : dict, optional
        The `split_v_med` of `discretize_data` or `discretize_data_model`, whose `data_ctg` is then `data`.
        The numbers are gone by then, so a rule whose tests hold no level's median is dropped.

    Returns
    -------
    Discretized
        The tuple `(rules_ctg, data_ctg)`. The data has a 0/1 column `Feature__Level` for each level.

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> X = pd.DataFrame({"age": range(100)})
    >>> rules = pd.DataFrame({"condition": ["X[,1]>49.5"]})
    >>> rules, data = endopy.discretize_decisions(rules, X, k=2)
    >>> list(data), rules["condition"].tolist()
    (['age__High', 'age__Low'], ['X[,1]>0.5'])
    """
    options = Options(compat=compat, preparing=Preparing(discretize=split_v is None, k=k, mode=mode))
    chosen = options.choices
    if split_v is None:
        ruleset = merged(rules, data, chosen)
    else:
        table, cuts = at_medians(as_table(data), split_v)
        ruleset = discretize(merged(rules, table, chosen), cuts, chosen)
    new, columns = _one_level_a_test(ruleset, dummy_var, options)
    return Discretized(_measured_like(rules, new, columns, target, class_pos, compat), columns)


@names_its_options
def decisions2full_dummy(
    rules: RulesLike, data: Any, *, dummy_var: DummyVar | None = None, compat: bool = False
) -> Dummies:
    """Give each level of a categorical column its own 0/1 column, and each rule one level a test.

    Sets of levels are written as in `discretize_decisions`.

    Parameters
    ----------
    rules : DataFrame
        `condition` in endoR's notation and, optionally, `n`.
    data, dummy_var, compat
        As in `model2de`.

    Returns
    -------
    Dummies
        The tuple `(rules, data_dummy)`.

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> X = pd.DataFrame({"site": ["gut", "skin"]})
    >>> rules = pd.DataFrame({"condition": ["X[,1] %in% c('gut')"]})
    >>> list(endopy.decisions2full_dummy(rules, X).data_dummy)
    ['site__gut', 'site__skin']
    """
    options = Options(compat=compat)
    return _one_level_a_test(merged(rules, data, options.choices), dummy_var, options)


def compatible_names(x: str | Iterable[str]) -> str | list[str]:
    """Replace each run of punctuation and spaces by one underscore, and drop one at the end.

    endoR needs such names. endopy takes any name as it is.

    Parameters
    ----------
    x : str or list of str
        The names.

    Returns
    -------
    str or list of str
        The new names.

    Examples
    --------
    >>> compatible_names(["Bacteroides sp. (2-1)", "age"])
    ['Bacteroides_sp_2_1', 'age']
    """
    if not isinstance(x, str):
        return [str(compatible_names(str(name))) for name in x]
    runs = groupby(x, lambda letter: letter == " " or unicodedata.category(letter).startswith("P"))
    return "".join("_" if replaced else "".join(letters) for replaced, letters in runs).removesuffix("_")


def _one_level_a_test(ruleset: RuleSet, dummy_var: DummyVar | None, options: Options) -> Dummies:
    table = ruleset.table
    dummies = [] if dummy_var is None else find_groups(table, dummy_var, options.choices)
    branches = group_dummies(with_groups(ruleset, dummies))
    levelled = rewrite(branches, replace(options, model="rules"))
    return Dummies(rule_table(levelled), dummy_data(branches, levelled))


def _measured_like(
    old: RulesLike, new: pd.DataFrame, data: Any, target: Any, class_pos: Hashable | None, compat: bool
) -> pd.DataFrame:
    had = rule_frame(old).columns
    if target is None or "err" not in had:
        return new
    return get_decisions_metrics(new, data, target, class_pos, "imp" in had, compat=compat)
