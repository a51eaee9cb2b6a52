"""Step 4: a rule that allows several levels becomes one rule for each combination that holds a row."""

from dataclasses import replace

import numpy as np

from endopy._utils import limits
from endopy._utils.arrays import offsets_of, ranges
from endopy._utils.errors import InputError
from endopy._utils.jit import bare_kernel, inline
from endopy.rules.bits import and_into, new_bitsets
from endopy.rules.chunks import Bitsets
from endopy.rules.merge import distinct_tests, merge
from endopy.rules.rows import Layout, RowIndex, index_rows
from endopy.rules.ruleset import GT, IN, Rules, RuleSet, Tests

_ROWS_A_CALL = 1 << 22


def spread(ruleset: RuleSet, only_groups: bool = False) -> RuleSet:
    """Give each `IN` test a single level. A level of a dummy group becomes a test on its own column.

    `only_groups` leaves the other level sets whole and keeps every combination, since discretizing may yet
    give it rows.
    """
    if not (ruleset.tests.op == IN).any():
        return ruleset
    rules = ruleset.rules
    tests, options, starts = _options(ruleset, only_groups)
    widths = np.diff(starts)[rules.ids]
    if widths.sum() > 4 * limits.TESTS:
        raise _too_many()
    with np.errstate(over="ignore"):
        combinations = np.multiply.reduceat(widths.astype(float), rules.offsets[:-1])

    # A rule is laid out as all the options of its tests, those with the fewest first.
    order = np.argsort(rules.owner * (widths.max() + 1) + widths, kind="stable")
    widths = widths[order]
    positions = offsets_of(widths)
    laid_out = Rules(options[ranges(starts[rules.ids[order]], widths)], positions[rules.offsets], rules.n)
    closes = np.zeros(positions[-1], bool)
    closes[positions[1:][widths > 0] - 1] = True

    result = replace(ruleset, tests=tests)
    index = _everyone_passes(tests) if only_groups else index_rows(result)
    bitsets = Bitsets(index, Layout.plain(ruleset.table.n_rows))
    lengths = np.where(combinations > 0, rules.lengths, 0)
    ids, found = _all_combinations(bitsets, laid_out, closes, lengths, ruleset.table.n_rows)
    n = rules.n / np.maximum(combinations, 1)
    return replace(result, rules=merge(Rules.of_lengths(ids, np.repeat(lengths, found), np.repeat(n, found))))


def _all_combinations(
    bitsets: Bitsets, laid_out: Rules, closes: np.ndarray, lengths: np.ndarray, rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """The tests of every combination, and how many each rule has. They are all counted before any is written."""
    chunks = bitsets.chunks(laid_out, max(1, _ROWS_A_CALL // rows))
    depth = lengths.max() + 1
    work = (
        new_bitsets(depth, bitsets.words),
        np.zeros((depth, bitsets.words + 1), np.uint32),
        np.empty(depth, np.int64),
    )

    def visit(out: np.ndarray) -> np.ndarray:
        found, room = np.zeros(laid_out.size, np.int64), np.array([limits.RULES, limits.TESTS])
        for start, stop in chunks:
            part, own = laid_out.between(start, stop), slice(start, stop)
            options = *bitsets.of(part), part.ids, part.offsets, closes[laid_out.offsets[start] :]
            _combine(*options, lengths[own], *work, found[own], out[limits.TESTS - room[1] :], room)
            if room.min() < 0:
                raise _too_many()
        return found

    ids = np.empty(visit(np.empty(0, np.int32)) @ lengths, np.int32)
    return ids, visit(ids)


def _everyone_passes(tests: Tests) -> RowIndex:
    no_runs = np.empty((0, 2), np.int64), np.zeros(tests.size + 1, np.int64)
    return RowIndex(np.empty(0, np.int32), np.empty(0, np.int64), *no_runs, np.ones(tests.size, bool))


def _too_many() -> InputError:
    return InputError(
        f"Spreading the rules over levels passes the limit of {limits.RULES:,} rules or {limits.TESTS:,} tests. "
        "Shorten the branches with maxdepth (try 6), use fewer trees with ntree, or lower k."
    )


def _options(ruleset: RuleSet, only_groups: bool) -> tuple[Tests, np.ndarray, np.ndarray]:
    """The single tests, and those that each present test stands for: `options[starts[t]:starts[t + 1]]`."""
    tests = ruleset.tests
    whole = (tests.op != IN) | (only_groups & (tests.column < len(ruleset.table.names)))
    plain = np.flatnonzero(whole)
    test, level = tests.allowed()
    test, level = test[~whole[test]], level[~whole[test]]
    width = 8 * tests.levels.shape[1]
    pairs, pair = np.unique(tests.column[test].astype(np.int64) * width + level, return_inverse=True)
    column, level = np.divmod(pairs, max(width, 1))
    singles = Tests.of_levels(column, level[:, None] == np.arange(width))
    for i in np.flatnonzero(column >= len(ruleset.table.names)):
        dummy = ruleset.factors[column[i]].levels[level[i]].column
        if dummy >= 0:
            singles.column[i], singles.op[i], singles.threshold[i], singles.levels[i] = dummy, GT, 0.5, 0
    distinct, number = distinct_tests(ruleset, Tests.join(tests.take(plain), singles))
    owner = np.r_[plain, test]
    options = np.r_[number[: len(plain)], number[len(plain) + pair]][np.argsort(owner, kind="stable")]
    return distinct, options, offsets_of(np.bincount(owner, minlength=tests.size))


@inline
def _narrow(rows: np.ndarray, live: np.ndarray, depth: int, bits: np.ndarray, test: int) -> int:
    """Take the rows at `depth` that pass `test` one level down. Returns 0 if there is none.

    Once few are left, only the words that hold one are kept up. `live[depth]` lists them, and ends with their
    number, which is 0 before that.
    """
    words, listed = rows.shape[1], 0
    if live[depth, words]:
        for i in range(live[depth, words]):
            word = live[depth + 1, listed] = live[depth, i]
            rows[depth + 1, word] = both = rows[depth, word] & bits[test, word]
            listed += both != 0
        live[depth + 1, words] = listed
        return listed
    count = and_into(rows, depth, bits, test, 0, rows, depth + 1)[1]
    for word in range(words if 0 < count < words // 8 else 0):
        live[depth + 1, listed] = word
        listed += rows[depth + 1, word] != 0
    live[depth + 1, words] = listed
    return count


@bare_kernel
def _combine(
    bits: np.ndarray,
    local: np.ndarray,
    ids: np.ndarray,
    offsets: np.ndarray,
    closes: np.ndarray,
    lengths: np.ndarray,
    rows: np.ndarray,
    live: np.ndarray,
    chosen: np.ndarray,
    found: np.ndarray,
    out: np.ndarray,
    room: np.ndarray,
) -> None:
    """Count each rule's combinations that hold a row, and write them to `out` unless it is empty.

    `closes` marks the last option of each test. The search stops when `room`, in rules and tests, is used up.
    """
    written, everyone = 0, len(bits) - 1
    and_into(bits, everyone, bits, everyone, 0, rows, 0)
    for rule in range(len(lengths)):
        depth, option = 0 if lengths[rule] else -1, offsets[rule]
        while depth >= 0:
            chosen[depth] = option
            if _narrow(rows, live, depth, bits, local[option]):
                if depth + 1 < lengths[rule]:
                    while not closes[option]:
                        option += 1
                    option += 1
                    depth += 1
                    continue
                found[rule] += 1
                room[0] -= 1
                room[1] -= depth + 1
                if room[0] < 0 or room[1] < 0:
                    return
                for i in range(depth + 1 if len(out) else 0):
                    out[written] = ids[chosen[i]]
                    written += 1
            while depth >= 0 and closes[chosen[depth]]:
                depth -= 1
            option = chosen[max(depth, 0)] + 1
