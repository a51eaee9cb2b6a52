"""Setting apart the findings that a column of the sample sheet explains.

The questions are metadeconfoundR's (Forslund et al. 2021): does the column still go with the feature given the
target, and does the target given the column? Asked of each finding alone, they let a share of a strong
confounder's hundreds of findings through. So the false discovery rate is then controlled anew.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from endopy._utils.phrases import counted, in_words, listed
from endopy.evidence.associations import Associations
from endopy.files.sheet import is_text
from endopy.report.context import Choice
from endopy.study.design import Design, share_told
from endopy.study.tester import Tester

LEVEL = 0.05
# The rest is tuned, on the designs of benchmarks/confounders.py.
_WEAKENED = 0.8  # The share of an effect that is left, below which the column has a part in it.
_RESTATES = 0.85  # The share of the outcome that a column tells, above which too little is left to compare.
_LOOSE_TIE = 0.3  # The same, below which adjusting for it costs little power.
_UNRELATED = 0.3  # The p-value above which a column that explains most findings has no part in one.
_MOST_FINDINGS, _SOME_FINDINGS = 0.4, 0.1
_MOST_LABELS = 100
_FEWEST_KNOWN = 10
_NO_LABEL = "(missing)"

INSEPARABLE = "cannot be told from the target"
ONE_SIDED = "is known for one outcome only"


@dataclass(frozen=True, eq=False)
class Screened:
    """The `associations` with `explained_by` and `entangled_with`, and a row for each of the `columns`.

    `adjusters` is what the findings that stand are adjusted for, and `tests` is the last round of tests.
    """

    associations: pd.DataFrame
    columns: pd.DataFrame
    adjusters: pd.DataFrame
    tests: Associations


def screen(tester: Tester, design: Design, y: np.ndarray) -> Screened:
    """Test every feature, and then every column of `design.sheet` against the findings.

    A column that explains many findings is adjusted for in all tests, and the others are screened again.
    """
    verdicts = {str(name): _unfit(column, y) for name, column in design.sheet.items()}
    sheet = design.sheet[[name for name, verdict in verdicts.items() if verdict is None]]
    sheet = sheet.fillna({name: _NO_LABEL for name, column in sheet.items() if is_text(column)})
    adjusters = design.adjusters
    table, tests = _tested(tester, adjusters)
    set_apart = []
    links: dict[str, float] = {}
    while True:
        candidates = sheet.drop(columns=adjusters.columns, errors="ignore")
        pairs = tester.against(adjusters, list(table.index[table["supported"]]), candidates)
        links |= pairs.groupby("column")["p_column_target"].first().to_dict()
        pairs = _judged(pairs[pairs["p_column_target"] <= LEVEL], table)
        shares = pairs.groupby("column")["explained"].mean()
        name = _worth_adjusting(shares, pairs, sheet, y)
        if name is None:
            break
        adjusters = pd.concat([adjusters, sheet[name]], axis=1)
        before, (table, tests) = table, _tested(tester, adjusters)
        set_apart.append(_lost(before, table, pairs, name, shares[name] >= _MOST_FINDINGS, tester.fdr))
    table = _one_by_one(table, pairs, tester.fdr)
    for lost in set_apart:
        rows = lost.index[~table.loc[lost.index, "supported"].to_numpy()]
        table.loc[rows] = lost.loc[rows]
    return Screened(table, _columns(table, verdicts, links), adjusters, tests)


def _tested(tester: Tester, adjusters: pd.DataFrame) -> tuple[pd.DataFrame, Associations]:
    found = tester.associations(adjusters)
    return found.table.set_index("feature").assign(explained_by=None, entangled_with=None), found


def _unfit(column: pd.Series, y: np.ndarray) -> str | None:
    """Why a column can explain no finding, or None."""
    known = column.notna().to_numpy()
    if column.nunique() + (is_text(column) and not known.all()) < 2:
        return "does not vary"
    if is_text(column) and column.nunique() > min(_MOST_LABELS, len(column) / 3):
        return "has too many labels"
    if known.sum() < _FEWEST_KNOWN:
        return "has too few values"
    if y[known].min() == y[known].max():
        return ONE_SIDED
    return INSEPARABLE if share_told(column, y) >= _RESTATES else None


def _judged(pairs: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Whether each column `drives` each finding, has `weakened` it, and so has `explained` it."""
    by_column = pairs["p_column"].fillna(1).groupby(pairs["column"])
    q_values = by_column.transform(false_discovery_control)
    acts = q_values.groupby(pairs["column"]).transform("min") * by_column.ngroups <= LEVEL
    drives = acts & (pairs["p_column"] <= LEVEL) & (q_values <= 2 * LEVEL)
    weakened = pairs["kept"] < _WEAKENED
    gone = pairs["p_target"] > min(LEVEL, table.loc[table["supported"], "p_value"].max())
    return pairs.assign(drives=drives, weakened=weakened, explained=drives & weakened & gone)


def _worth_adjusting(
    shares: pd.Series, pairs: pd.DataFrame, sheet: pd.DataFrame, y: np.ndarray
) -> str | None:
    """Of the columns that explain many findings, the nearest to the target: the others may only follow it."""
    worth = [
        name
        for name, share in shares.items()
        if share >= (_SOME_FINDINGS if share_told(sheet[name], y) < _LOOSE_TIE else _MOST_FINDINGS)
    ]
    close = [name for name in worth if shares[name] >= shares[worth].max() / 2]
    return min(close, key=pairs.groupby("column")["p_column_target"].first().__getitem__, default=None)


def _lost(
    before: pd.DataFrame, after: pd.DataFrame, pairs: pd.DataFrame, name: str, explains_most: bool, fdr: float
) -> pd.DataFrame:
    """The findings that adjusting for a column took away, as they were.

    If it explains most, the marginal ones passed only in their company, and are its doing too. One that is plain
    on its own, and that no column goes with, is kept.
    """
    drivers = pairs[pairs["drives"]].sort_values("p_column").groupby("feature")["column"].first()
    own = pairs[pairs["column"] == name].set_index("feature")
    own = own[~after.loc[own.index, "supported"].to_numpy()]
    lost, driven = before.loc[own.index], own.index.isin(drivers.index)
    unrelated = ~driven & (own["p_column"] > (_UNRELATED if explains_most else LEVEL))
    plain = (lost["p_value"] * len(before) <= fdr * LEVEL) & unrelated & (own["p_target"] <= LEVEL)
    lost.loc[plain, "entangled_with"] = name
    lost.loc[~plain, "explained_by"] = drivers.reindex(own.index).mask(own["drives"] | explains_most, name)
    return lost[plain | driven | explains_most]


def _one_by_one(table: pd.DataFrame, pairs: pd.DataFrame, fdr: float) -> pd.DataFrame:
    """Give each finding its p-value beside the columns that drive it, and see which still pass."""
    table = table.copy()
    driven = pairs[pairs["drives"] & pairs["weakened"]]
    driven = driven.sort_values("p_target", ascending=False).drop_duplicates("feature").set_index("feature")
    if len(driven):
        p_values = np.fmax(table["p_value"], driven["p_target"].reindex(table.index)).fillna(1)
        q_values = pd.Series(false_discovery_control(p_values), table.index)
        failing = table["supported"] & (q_values > fdr)
        table["explained_by"] = driven["column"].reindex(table.index).astype(object).where(failing, None)
        rest = table["explained_by"].isna()
        table.loc[rest, "q_value"] = np.fmax(q_values, table["q_value"])
        table.loc[rest & failing, "supported"] = False
    open_ = pairs[pairs["weakened"] & ~pairs["drives"] & (pairs["p_target"] > LEVEL)]
    open_ = open_.sort_values("p_target", ascending=False).drop_duplicates("feature").set_index("feature")
    table["entangled_with"] = open_["column"].reindex(table.index).astype(object).where(standing(table), None)
    return table


def standing(associations: pd.DataFrame) -> pd.Series:
    """Which features are findings: supported, and explained by no column."""
    return associations["supported"] & associations["explained_by"].isna()


def _columns(table: pd.DataFrame, verdicts: dict[str, str | None], links: dict[str, float]) -> pd.DataFrame:
    rows = []
    for name, unfit in verdicts.items():
        explains, entangled = (
            int((table[each] == name).sum()) for each in ("explained_by", "entangled_with")
        )
        p_value = links.get(name, np.nan)
        idle = "does not go with the target" if p_value > LEVEL else "explains no finding"
        rows.append((name, p_value, explains, entangled, unfit or ("confounds" if explains else idle)))
    return pd.DataFrame(rows, columns=["column", "p_value", "explains", "entangled", "verdict"])


def screened_names(columns: pd.DataFrame) -> list[str]:
    """The columns that could have explained a finding."""
    return list(columns.loc[columns["p_value"].notna(), "column"])


def screen_choices(screened: Screened, design: Design) -> list[Choice]:
    columns, choices = screened.columns, []
    if names := screened_names(columns):
        were = "were screened as confounders" if names[1:] else "was screened as a confounder"
        choices.append(Choice(f"{counted(len(names), 'column')} {were}: {listed(names, 12)}.", "--exclude"))
    if added := [name for name in screened.adjusters if name not in design.adjusters]:
        sentence = f"Since many findings went with {in_words(added)}, every test was then adjusted for that."
        choices.append(Choice(sentence, "--exclude"))
    if names := list(columns.loc[columns["verdict"] == ONE_SIDED, "column"]):
        sentence = f"Columns that are known for one outcome only could not be screened: {listed(names, 12)}."
        choices.append(Choice(sentence, "--where"))
    return choices


def screen_warnings(screened: Screened) -> list[str]:
    names = list(screened.columns.loc[screened.columns["verdict"] == INSEPARABLE, "column"])
    if not (names and standing(screened.associations).any()):
        return []
    return [
        f"The data cannot tell the target from {listed(names)}, so the findings are kept. If that is a batch or "
        "a treatment, and no part of the outcome, they may be its doing."
    ]
