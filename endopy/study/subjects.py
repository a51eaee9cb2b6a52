"""Recognising the subjects that were sampled more than once."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr

from endopy._utils.errors import InputError
from endopy.files.cells import fold
from endopy.study.cohort import Cohort

_NO_LABEL = {"", "na", "n/a", "nan", "none", "null", "-", "?", ".", "unknown", "missing", "not applicable"}
_NO_LABEL |= {"not collected", "not provided"}
_SUBJECT_HEADER = re.compile(
    r"(host|study)?(subject|subj|patient|pat|participant|individual|donor|person|volunteer|infant|baby|child"
    r"|mother|animal|mouse|rat|pig|cow|dog|pair|twinpair|household)(id|no|nr|num|number|code|name)?|[ps]id|hostid"
)
ID_HEADER = re.compile(r"(?i:[\W_]id)$|[a-z]I[dD]$")
_BATCH_HEADER = re.compile(
    r"batch|plate|run|lane|site|cent(er|re)|study|cohort|country|date|day|week|month|year"
)

# All tuned. A column of fewer or larger groups is a batch or a site, and is screened as a confounder.
_FEWEST_SUBJECTS = 5
_FEWEST_UNNAMED_SUBJECTS = 10
_LARGEST_MEAN_SIZE = 40
_LARGEST_SHARE = 0.25
_LEVEL = 1e-3
_CLEAR_RESEMBLANCE = 0.75
_MOSTLY = 0.8
_MOST_SAMPLES = 1500
_MOST_FEATURES = 1000


@dataclass(frozen=True, eq=False)
class Subjects:
    """The `column` that names each sample's subject, the subjects as `codes` from 0, and `why` it was taken.

    A sample without a label is a subject of its own; `unlabelled` counts those.
    """

    column: str
    codes: np.ndarray
    why: str
    unlabelled: int

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1


def named_subjects(cohort: Cohort, name: str) -> Subjects:
    """The subjects of `--groups`."""
    name = cohort.owner(name).find(name)
    if name == cohort.target_name:
        raise InputError(
            f"{name!r} is the target, so it cannot be the --groups. Name the column of subjects."
        )
    codes = _codes(cohort, name)
    if codes.max() < 0:
        raise InputError(f"Column {name!r} is empty. Name the column of subjects.")
    if not codes.any():
        raise InputError(f"Column {name!r} puts all samples in one group. Name the column of subjects.")
    return _subjects(name, codes, "on request")


def find_subjects(cohort: Cohort, taken: set[str]) -> Subjects | None:
    """The column, if any, whose name or whose samples say that it holds subjects.

    Of several, the one whose samples are most alike. The columns `taken` have another use.
    """
    found: list[tuple[bool, float, Subjects]] = []
    profiles = None
    for name in _columns(cohort, taken):
        codes = _codes(cohort, name)
        sizes = np.bincount(codes[codes >= 0])
        by_name = bool(_SUBJECT_HEADER.fullmatch(fold(name))) or name == cohort.ids.name
        if len(sizes) < _FEWEST_SUBJECTS or sizes.max() == 1:
            continue
        if not by_name and (len(sizes) < _FEWEST_UNNAMED_SUBJECTS or sizes.mean() > _LARGEST_MEAN_SIZE):
            continue
        profiles = _profiles(cohort) if profiles is None else profiles
        share, p_value = _resemblance(profiles.drop(columns=name, errors="ignore").to_numpy(), codes)
        why = "its name says so" if by_name else _evidence(cohort, name, codes, share, p_value)
        if why:
            found.append((by_name, share, _subjects(name, codes, why)))
    return max(found, key=lambda each: each[:2])[2] if found else None


def _columns(cohort: Cohort, taken: set[str]) -> list[str]:
    """The columns of text or of whole numbers, in an order that does not hang on the files'."""
    names = set()
    for frame in (cohort.sheet.frame, cohort.table.frame):
        numbers = frame.select_dtypes("number")
        with np.errstate(invalid="ignore"):
            fractional = (numbers.iloc[:_MOST_SAMPLES].to_numpy(float) % 1 > 0).any(axis=0)
        names |= set(frame.columns.difference(numbers.columns[fractional]))
    if len(cohort.plain_columns) > _MOST_FEATURES:
        measured = cohort.table.frame.select_dtypes("number").columns
        names -= {n for n in measured if not (_SUBJECT_HEADER.fullmatch(fold(n)) or ID_HEADER.search(n))}
    return sorted(names - taken - {cohort.target_name})


def _codes(cohort: Cohort, name: str) -> np.ndarray:
    """Each label's place in sort order, or -1 for none."""
    cells = cohort.owner(name).frame[name]
    codes, distinct = pd.factorize(cells, sort=True)
    if cells.dtype.kind in "fiu":
        return codes
    distinct = pd.Series(distinct, dtype=object)
    distinct = distinct.mask(distinct.str.casefold().isin(_NO_LABEL))
    numbers = pd.to_numeric(distinct, errors="coerce")
    as_numbers = numbers.nunique() == distinct.nunique()
    return np.append(pd.factorize(numbers if as_numbers else distinct, sort=True)[0], -1)[codes]


def _subjects(name: str, codes: np.ndarray, why: str) -> Subjects:
    whole = np.where(codes >= 0, codes, -1 - np.arange(len(codes)))
    return Subjects(name, pd.factorize(whole)[0], why, int((codes < 0).sum()))


def _evidence(cohort: Cohort, name: str, codes: np.ndarray, share: float, p_value: float) -> str | None:
    """Why a column holds subjects although its name does not say so, or None."""
    first_cells = cohort.owner(name).frame[name].dropna().iloc[:_MOST_SAMPLES]
    numbers = pd.to_numeric(first_cells, errors="coerce")
    if (numbers % 1 > 0).any():
        return None
    known = pd.DataFrame({"code": codes, "target": cohort.column(cohort.target_name).to_numpy()})[codes >= 0]
    sizes, kinds = known.groupby("code")["target"].agg(["size", "nunique"]).to_numpy().T
    n_classes = known["target"].nunique()
    if n_classes < _FEWEST_SUBJECTS and sizes[(sizes == kinds) & (sizes > 1)].sum() >= _MOSTLY * len(codes):
        return "each has one sample of each class"
    if n_classes == 1 or sizes.max() > _LARGEST_SHARE * len(codes):
        return None
    one_outcome = (kinds == 1).all()
    if _BATCH_HEADER.search(fold(name)) and not one_outcome:
        return None
    measured = numbers.notna().mean() > _MOSTLY and not ID_HEADER.search(name)
    if not measured and one_outcome and (sizes - 1).sum() >= _FEWEST_UNNAMED_SUBJECTS:
        return "its samples always share their outcome"
    if measured and name in cohort.plain_columns:
        # It would no longer be a feature, so it must also look like a running number.
        counts_up = numbers.max() - numbers.min() < len(sizes) / _MOSTLY
        if not (counts_up and (one_outcome or share >= _CLEAR_RESEMBLANCE)):
            return None
    feature = name in cohort.plain_columns and not ID_HEADER.search(name)
    if p_value <= _LEVEL and (share >= _CLEAR_RESEMBLANCE or not (measured or feature) or one_outcome):
        return "its samples resemble each other"
    return None


def _profiles(cohort: Cohort) -> pd.DataFrame:
    """The samples' numbers as ranks. Of a wide table, the columns that are most often not 0."""
    frame = cohort.abundances
    if frame is None:
        frame = cohort.table.frame[cohort.plain_columns].drop(columns=cohort.target_name, errors="ignore")
        frame = frame.select_dtypes("number")
    filled = (frame.iloc[:_MOST_SAMPLES].to_numpy() != 0).sum(axis=0)
    chosen = frame.iloc[:, np.lexsort([frame.columns.argsort().argsort(), -filled])[:_MOST_FEATURES]]
    if cohort.abundances is not None:
        chosen = chosen.div(chosen.abs().sum(axis=1), axis=0)
    return chosen.rank(pct=True).fillna(0.5)


def _resemblance(profiles: np.ndarray, codes: np.ndarray) -> tuple[float, float]:
    """How often a sample is nearer to one with its own label than to one with the next label, and a p-value.

    The next label keeps an age or a week from passing for a subject: a near value is almost as alike.
    """
    rows = np.flatnonzero(codes >= 0)
    rows = rows[np.lexsort([np.random.default_rng(0).random(len(rows)), codes[rows]])]
    members = np.split(rows, np.flatnonzero(np.diff(codes[rows])) + 1)
    shares, seen = [], 0
    for place, own in enumerate(members):
        if len(own) < 2 or seen > _MOST_SAMPLES:
            continue
        own, seen = own[:_LARGEST_MEAN_SIZE], seen + len(own)
        to_own = np.abs(profiles[own] - profiles[np.roll(own, 1)]).sum(axis=1)
        wins = []
        for other in (members[place - 1], members[(place + 1) % len(members)]):
            to_other = np.abs(profiles[own] - profiles[np.resize(other, len(own))]).sum(axis=1)
            wins.append((1 + np.sign(to_other - to_own)).mean() / 2)
        shares.append(np.mean(wins))
    share = float(np.mean(shares))
    if len(shares) < _FEWEST_SUBJECTS:
        return share, 1.0
    error = max(float(np.std(shares, ddof=1)), 0.5 / np.sqrt(2 * seen / len(shares))) / np.sqrt(len(shares))
    return share, float(stdtr(len(shares) - 1, (0.5 - share) / error))
