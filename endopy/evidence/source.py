"""What the search takes from a model's branches and their table: features, pairs and rows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from endopy._utils.threads import each, pieces, spans
from endopy.evidence.family import Family
from endopy.rules.ruleset import RuleSet

T = TypeVar("T")

# Limits on the work: the rows that are searched, and the features up to which every pair is.
MAX_ROWS, FEW_FEATURES = 32_000, 100
# The rules that are counted, and the rows that a thread hashes, at a time.
_CHUNK, _ROWS_A_PIECE = 20_000, 1 << 16
# Equal rows are copies if at most this share of their runs differ in the target, and fewer than this many such
# rows are expected by chance; tuned.
_MIXED_RUNS, _BY_CHANCE = 0.02, 0.01
# Where this share of at least so many unusual rows are copies, the table was resampled, and the common rows that
# repeat are copies too; tuned.
_RESAMPLED, _FEWEST_UNUSUAL = 1 / 3, 10
_GOLDEN, _SHIFT = np.uint64(0x9E3779B97F4A7C15), np.uint64(31)


class Held(NamedTuple):
    """The features in order of name, and the pairs of positions that share a branch.

    `use` counts each feature's tests in the branches. `pair_use` counts a pair's branches, but in full only
    beyond `FEW_FEATURES`, up to which all pairs are searched.
    """

    columns: np.ndarray
    use: np.ndarray
    pairs: np.ndarray
    pair_use: np.ndarray


def feature_columns(branches: RuleSet) -> dict[str, int]:
    """Each feature's column, in order of name. A dummy group stands in for its columns."""
    groups = branches.groups
    grouped = {level.column for factor in groups.values() for level in factor.levels}
    grouped -= set(np.flatnonzero(np.bincount(branches.tests.column)).tolist())
    columns = [*(c for c in range(len(branches.table.names)) if c not in grouped), *groups]
    return dict(sorted((branches.feature_name(column), column) for column in columns))


def held_pairs(branches: RuleSet) -> Held:
    """Count the features and pairs of features in the branches."""
    columns = np.array(list(feature_columns(branches).values()), int)
    size, rules = len(columns), branches.rules
    position = np.zeros(columns.max(initial=0) + 1, np.int32)
    position[columns] = np.arange(size)
    feature = position[branches.tests.column]
    use = np.bincount(feature, np.bincount(rules.ids, minlength=len(feature)), size)
    counts = sparse.csr_array((size, size))
    for start in range(0, rules.size, _CHUNK):
        part = rules.between(start, start + _CHUNK)
        entries = (np.ones(len(part.ids)), feature[part.ids], part.offsets.copy())
        holds = sparse.csr_array(entries, shape=(part.size, size))
        holds.sum_duplicates()
        holds.data[:] = 1
        counts += holds.T @ holds
        if size <= FEW_FEATURES and counts.nnz == np.count_nonzero(use) ** 2:
            break
    upper = sparse.triu(counts, 1, format="csr")
    upper.sort_indices()
    pairs = np.column_stack([np.repeat(np.arange(size), np.diff(upper.indptr)), upper.indices])
    return Held(columns, use, pairs, upper.data)


def read_features(branches: RuleSet, columns: np.ndarray) -> np.ndarray:
    """Features by rows, as `read_feature` gives them, with one read of the table for the plain columns."""
    table, plain = (
        branches.table,
        np.array([column not in branches.factors for column in columns.tolist()], bool),
    )
    # A zero is a measurement even where the model routes it as missing; a code such as -999 is not.
    numbers = (table.routed if table.stand_in else table.values)(columns[plain])
    if plain.all():
        return numbers
    result = np.empty((len(columns), table.n_rows))
    result[plain] = numbers
    for i in np.flatnonzero(~plain):
        result[i] = read_feature(branches, int(columns[i]))
    return result


def map_features(function: Callable[[int, np.ndarray], T], branches: RuleSet, columns: np.ndarray) -> list[T]:
    """`function(column, values)` for each of the `columns`, side by side if they are long."""
    rows = branches.table.n_rows

    def piece(span: slice) -> list[T]:
        return list(map(function, columns[span].tolist(), read_features(branches, columns[span])))

    return [own for part in each(piece, pieces(len(columns), rows), rows) for own in part]


def read_feature(branches: RuleSet, column: int) -> np.ndarray:
    """A feature's values, or the positions of its levels, with NaN where it is missing."""
    table = branches.table
    if column not in branches.factors:
        return read_features(branches, np.array([column]))[0]
    source, low, high = np.array([level[1:] for level in branches.factors[column].levels]).reshape(-1, 3).T
    result = np.full(table.n_rows, source.argmin() if (source < 0).any() else np.nan, float)
    for member in np.unique(source[(source >= 0) & ~np.isnan(high)]):
        values = table.values([int(member)])[0]
        levels = np.flatnonzero((source == member) & ~np.isnan(high))
        levels = levels[np.argsort(high[levels])]
        level = levels[np.searchsorted(high[levels], values).clip(max=len(levels) - 1)]
        result = np.where((low[level] < values) & (values <= high[level]), level, result)
    return result


def distinct_rows(branches: RuleSet, columns: np.ndarray, y: np.ndarray, *ties: np.ndarray) -> np.ndarray:
    """The rows without their copies, in an order that follows from their content alone.

    Rows that are equal in these columns are in the order of `y`, and then of `ties`.
    """
    key = np.zeros(len(y), np.uint64)

    def bits(_: int, values: np.ndarray) -> np.ndarray:
        values += 0.0
        values[np.isnan(values)] = -np.pi
        return values.view(np.uint64)

    def mix(block: list[np.ndarray], span: slice) -> None:
        """Fibonacci hashing."""
        own = key[span]
        for words in block:
            own ^= words[span]
            own *= _GOLDEN
            own ^= own >> _SHIFT

    for some in branches.table.blocks(columns):
        each(partial(mix, map_features(bits, branches, some)), spans(len(y), _ROWS_A_PIECE))
    rows = np.argsort(key)
    rising = key.take(rows)
    same = rising[1:] == rising[:-1]
    if same.any():
        rows = np.lexsort((*ties, y, key))
        rows = rows[~_copies(branches, columns, rows, same, y[rows[1:]] == y[rows[:-1]])]
    return rows


def thin_rows(y: np.ndarray, family: Family, most: int | None = None) -> np.ndarray:
    """At most `most` evenly spaced positions in `y`, or `MAX_ROWS`. A rare class keeps all its rows."""
    most, cases = most or MAX_ROWS, family.strata(y)
    rare, common = sorted((np.flatnonzero(~cases), np.flatnonzero(cases)), key=len)
    rare = _thin(rare, most // 2)
    return np.r_[rare, _thin(common, most - len(rare))]


def _thin(rows: np.ndarray, size: int) -> np.ndarray:
    return rows if len(rows) <= size else rows[np.arange(size) * len(rows) // size]


def _copies(
    branches: RuleSet, columns: np.ndarray, rows: np.ndarray, same_x: np.ndarray, same_y: np.ndarray
) -> np.ndarray:
    """Which of `rows` repeat the one before, as after oversampling, and are too unusual to do so by chance.

    In a table of a few yes-or-no columns, equal rows are separate subjects, and their targets often differ.
    """
    run = np.cumsum(~same_x)
    mixed = np.unique(run[same_x & ~same_y])
    if len(mixed) > _MIXED_RUNS * len(np.unique(run[same_x])) + 1:
        return np.zeros(len(rows), bool)

    def log_shares(_: int, values: np.ndarray) -> np.ndarray:
        codes, counts = np.unique(values, return_inverse=True, return_counts=True)[1:]
        return np.log(counts / len(rows))[codes[rows]]

    expected = np.full(len(rows), np.log(len(rows)))
    for some in branches.table.blocks(columns):
        expected = sum(map_features(log_shares, branches, some), expected)
    repeats, unusual = np.r_[False, same_x & ~np.isin(run, mixed)], expected < np.log(_BY_CHANCE)
    resampled = unusual.sum() >= _FEWEST_UNUSUAL and repeats[unusual].mean() >= _RESAMPLED
    return repeats & (unusual | resampled)
