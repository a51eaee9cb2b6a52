"""The mean target along one feature, at each level of another: the numbers behind `plot_interaction`."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from endopy._utils.decimals import decimal_text, shortest_between
from endopy._utils.errors import InputError
from endopy.evidence.interactions.cells import Cut, describe
from endopy.evidence.source import feature_columns, read_feature
from endopy.result.content import Content
from endopy.result.contrasts import UPPER, wilson
from endopy.rules.ruleset import RuleSet
from endopy.rules.text import Name, Number

# What a figure can show: the values of a number that get a point each (the days of a month), the bins of any
# other, and the levels that get a line each.
_MOST_VALUES, _MOST_BINS, _MOST_LINES = 31, 12, 7
# The mean rows of a point, when each value has one and when values are put in bins.
_ROWS_A_VALUE, _ROWS_A_BIN = 10, 20
_COLUMNS = ["panel", "line", "bin", "place", "n", "mean", "low", "high"]


class Profile(NamedTuple):
    """The target by bins of `x`, a line for each level of `y`, on each side of a test of `third` if there is one.

    `pair` is the row of `interactions`. `table` has a row for each cell, in order: the texts `panel` (the side
    where the pair shows comes first), `line` and `bin`; `place`, which is the mean of an `ordered` `x` in the bin,
    or the position of its level; and `n`, `mean`, `low` and `high`. It is empty if the pair could not be tested.
    The lines are `graded` if `y` is a number.
    """

    x: str
    y: str
    third: str
    ordered: bool
    graded: bool
    pair: pd.Series
    table: pd.DataFrame


class _Grouping(NamedTuple):
    """Each row's group, or -1, and each group's text."""

    codes: np.ndarray
    labels: list[str]


class _Wording(NamedTuple):
    name: Name
    number: Number


def pair_profile(
    content: Content,
    pairs: pd.DataFrame,
    x: object,
    y: object,
    min_group: int = 1,
    *,
    name: Name = str,
    number: Number | None = None,
) -> Profile:
    """The profile of two features, or of two nodes' features, which have a row in the table `pairs`.

    Cells with fewer than `min_group` rows, or subjects, are left out. The means are not adjusted for anything.
    `name` and `number` may write a feature's name, and a value of it, in another way.
    """
    branches, columns = content.branches, feature_columns(content.branches)
    x, y = _feature(columns, x), _feature(columns, y)
    pair, ordered = _row(pairs, x, y), columns[x] not in branches.factors
    (cuts, context), graded = _cuts(content, x, y), columns[y] not in branches.factors
    if not cuts:
        return Profile(x, y, "", ordered, graded, pair, pd.DataFrame(columns=_COLUMNS))
    if (third := pair["third"]) and (not context or context.column != columns[third]):
        context = _cuts(content, x, third)[0].get(third)
    values = read_feature(branches, columns[x])
    words = _Wording(name, number or (lambda _, at: decimal_text(at)))
    panels = (
        _sides(branches, [context, context.opposite()], words)
        if context
        else _Grouping(np.zeros(len(values), int), [""])
    )
    known = ~np.isnan(values) & (panels.codes >= 0)
    lines = _lines(
        branches, cuts[y], 2 if context else min(_MOST_LINES, known.sum() // (2 * _ROWS_A_BIN)), words
    )
    known &= (lines.codes >= 0) & (content.target.row_weights > 0)
    rows = np.flatnonzero(known)
    share = np.mean(panels.codes[rows] == 0) / len(lines.labels)
    bins = (
        _bins(values[rows], cuts[x], share, partial(words.number, x))
        if ordered
        else _levels(branches, values[rows], cuts[x])
    )
    places = _places(values[rows], bins.codes) if ordered else np.arange(len(bins.labels))
    cells = pd.DataFrame({"panel": panels.codes[rows], "line": lines.codes[rows], "bin": bins.codes})
    table = []
    for (panel, line, at), own in sorted(cells.groupby(["panel", "line", "bin"]).indices.items()):
        subjects, *numbers = _mean(content, rows[own])
        if subjects >= min_group:
            table.append(
                (panels.labels[panel], lines.labels[line], bins.labels[at], places[at], len(own), *numbers)
            )
    frame = pd.DataFrame(table, columns=_COLUMNS)
    return Profile(
        x, y, branches.feature_name(context.column) if context else "", ordered, graded, pair, frame
    )


def _feature(columns: dict[str, int], name: object) -> str:
    """The feature of this name, or of the node of this name."""
    text = str(name)
    feature = text if text in columns else text.rpartition("__")[0]
    if feature not in columns:
        close = get_close_matches(text, columns, 1)
        hint = f"Did you mean {close[0]!r}?" if close else "Take x and y from a row of de.interactions."
        raise InputError(f"{name!r} is no feature of this result. {hint}")
    return feature


def _row(pairs: pd.DataFrame, x: str, y: str) -> pd.Series:
    if x == y:
        raise InputError(f"x and y are both {x!r}. Give two different features.")
    found = pairs[pairs["x"].isin([x, y]) & pairs["y"].isin([x, y])]
    if found.empty:
        raise InputError(f"No branch of the model holds both {x!r} and {y!r}. Take a row of de.interactions.")
    return found.iloc[0]


def _cuts(content: Content, x: str, y: str) -> tuple[dict[str, Cut], Cut | None]:
    """The tests of two features by name, if their pair was tested, and its context."""
    for names in (x, y), (y, x):
        if cells := content.pairs.cells.get(names):
            return dict(zip(names, (cells.x, cells.y), strict=True)), cells.context
    return {}, None


def _sides(branches: RuleSet, cuts: list[Cut], words: _Wording) -> _Grouping:
    """The groups of tests on one feature that no value passes twice."""
    values = read_feature(branches, cuts[0].column)
    codes = np.select([cut.holds(values) & ~np.isnan(values) for cut in cuts], range(len(cuts)), -1)
    return _Grouping(codes, describe(branches, cuts, name=words.name, number=words.number))


def _lines(branches: RuleSet, cut: Cut, most: int, words: _Wording) -> _Grouping:
    """Each value of a feature that has few, or else the two sides of its test."""
    values = read_feature(branches, cut.column)
    distinct = np.unique(values[~np.isnan(values)])
    if not 2 < len(distinct) <= most:
        return _sides(branches, [cut.opposite(), cut], words)
    if cut.levels is not None:
        return _sides(branches, [Cut(cut.column, levels=(int(level),)) for level in distinct], words)
    feature = branches.feature_name(cut.column)
    labels = [f"{words.name(feature)} = {words.number(feature, value)}" for value in distinct.tolist()]
    return _Grouping(np.where(np.isnan(values), -1, np.searchsorted(distinct, values)), labels)


def _bins(values: np.ndarray, cut: Cut, share: float, text: Callable[[float], str]) -> _Grouping:
    """Each value, or bins of about equal size, with an edge at the cut. A line has this share of the rows."""
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if distinct.tolist() == [0, 1]:
        return _Grouping(codes, ["no", "yes"])
    below, room = np.cumsum(counts) / len(values), share * len(values)
    if len(distinct) <= min(_MOST_VALUES, room / _ROWS_A_VALUE):
        wanted, least = distinct.tolist(), _ROWS_A_VALUE / room
    else:
        count = int(np.clip(room // _ROWS_A_BIN, 2, _MOST_BINS))
        middles, least = np.arange(1, count) / count, 0.5 / count
        # An edge is the shortest number near its quantile.
        lows, highs = (
            distinct[np.searchsorted(below, middles + side * least / 3)].tolist() for side in (-1, 1)
        )
        wanted = [shortest_between(low, high) for low, high in zip(lows, highs, strict=True)]
    edges: dict[int, float] = {}
    for edge in [cut.threshold, *wanted]:
        end = int(np.searchsorted(distinct, edge, "right")) - 1
        apart = all(abs(below[end] - other) >= least for other in [0, 1, *below[list(edges)]])
        if 0 <= end < len(distinct) - 1 and (apart or not edges):
            edges[end] = edge
    ends = sorted(edges)
    texts = [text(edges[end]) for end in ends]
    labels = []
    for i, (start, end) in enumerate(zip([0, *np.add(ends, 1)], [*ends, len(distinct) - 1], strict=True)):
        if start == end:
            labels.append(text(float(distinct[end])))
        elif i == 0:
            labels.append(f"≤ {texts[0]}")
        elif i == len(ends):
            labels.append(f"> {texts[-1]}")
        else:
            labels.append(f"{texts[i - 1]} to {texts[i]}")
    return _Grouping(np.searchsorted(ends, codes), labels)


def _places(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The mean of each bin. An infinite value counts as the nearest finite one."""
    finite = values[np.isfinite(values)]
    clipped = values.clip(finite.min(), finite.max()) if len(finite) else codes
    return np.bincount(codes, clipped / np.bincount(codes)[codes])


def _levels(branches: RuleSet, values: np.ndarray, cut: Cut) -> _Grouping:
    """The tested and the most frequent levels, and the others together."""
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    tested = np.isin(distinct, cut.levels or ()) & (len(cut.levels or ()) == 1)
    shown = np.sort(np.lexsort((-counts, ~tested))[: _MOST_BINS if len(distinct) > _MOST_BINS + 1 else None])
    number = np.full(len(distinct), len(shown))
    number[shown] = np.arange(len(shown))
    labels = [branches.factors[cut.column].levels[int(level)].label for level in distinct[shown]]
    return _Grouping(
        number[codes], labels + [f"{len(distinct) - len(shown):,} others"] * (len(shown) < len(distinct))
    )


def _mean(content: Content, rows: np.ndarray) -> tuple[int, float, float, float]:
    """A cell's subjects, its `Target.mean`, and the ends of its interval. Rows of one subject count as one.

    The interval of a rate is even on the log scale.
    """
    target, groups = content.target, content.prepared.design.groups
    subjects = np.arange(len(rows)) if groups is None else np.unique(groups[rows], return_inverse=True)[1]
    shares = target.row_case_weights[rows] / target.row_case_weights[rows].sum()
    mean, count = target.mean(rows), int(subjects.max()) + 1
    # Kish's effective number of subjects.
    effective = 1 / (np.bincount(subjects, shares) ** 2).sum()
    if not target.regression:
        low, high = wilson(np.clip(mean, 0, 1), effective)
        return count, mean, min(mean, float(low)), max(mean, float(high))
    if count < 2:
        return count, mean, np.nan, np.nan
    at_risk, df = target.at_risk[rows], max(effective - 1, 1)
    if target.ratio and not mean > 0:
        # Without an event, the exact limit of a Poisson count.
        return count, mean, 0.0, -np.log(1 - UPPER) / (effective * shares @ at_risk) if mean == 0 else np.nan
    sums = np.bincount(subjects, shares * (target.observed[rows] - mean * at_risk))
    margin = stdtrit(df, UPPER) * np.sqrt(sums @ sums * (1 + 1 / df)) / (shares @ at_risk)
    if target.ratio:
        return count, mean, mean * np.exp(-margin / mean), mean * np.exp(margin / mean)
    return count, mean, mean - margin, mean + margin
