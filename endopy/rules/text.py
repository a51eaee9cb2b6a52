"""Rules as people read them: "16 <= hour < 20 & smoker = yes & Fusobacterium present"."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from endopy._utils.arrays import positions_by_value
from endopy._utils.decimals import MOST_DIGITS, decimal_text, is_whole
from endopy._utils.threads import each
from endopy.data.table import Table
from endopy.rules.literal import Literal
from endopy.rules.ruleset import IN, LE, Rules, RuleSet, Tests

# Most libraries compare in float32, so a threshold's digits past this precision say nothing.
_PRECISION = 1.3e-7
# A table holds abundances if most of its numeric columns have no negative value, and zeros in this share of the rows.
_ABSENT_SHARE, _COLUMNS_LOOKED_AT = 0.05, 200

Name = Callable[[str], str]
Number = Callable[[str, float], str]


def conditions(
    ruleset: RuleSet, *, plain: bool = False, name: Name = str, number: Number | None = None
) -> list[str]:
    """Each rule's text. Read literally, it selects the rule's rows.

    `plain` writes one comparison a test, as endoR does, with no range, "yes" or "present". `name` and `number`
    may write a feature's name, and a cut on that feature, in another way.
    """
    rules = ruleset.rules
    phrases = _Writer(ruleset, plain, name, number).phrases(np.flatnonzero(np.bincount(rules.ids)))
    if plain:
        return join_tests(rules, _texts(phrases, ruleset.tests.size))
    own = [phrases[test] for test in rules.ids.tolist()]
    return [" & ".join(_with_ranges(own[start:stop])) for start, stop in pairwise(rules.offsets.tolist())]


def describe_tests(
    ruleset: RuleSet, used: np.ndarray, *, name: Name = str, number: Number | None = None
) -> np.ndarray:
    """An array with an entry for each test of `ruleset`, which holds the text of those that are `used`."""
    return _texts(_Writer(ruleset, False, name, number).phrases(used), ruleset.tests.size)


def literal_text(literal: Literal, table: Table) -> str:
    """One comparison, with its threshold exact. `table` gives names and labels, and needs no rows."""
    name = table.names[literal.column]
    if not isinstance(literal.value, frozenset):
        return f"{name} {literal.op} {decimal_text(literal.value)}"
    labels = table.levels[literal.column]
    inside = [str(label) for label in labels if label in literal.value]
    outside = [str(label) for label in labels if label not in literal.value]
    negated = 0 < len(outside) < len(inside)
    return _levels_text(name, outside if negated else inside, negated)


def join_tests(rules: Rules, text: np.ndarray) -> list[str]:
    """Each rule's text from that of its tests."""
    parts: Sequence[str] = text[rules.ids].tolist()
    return [" & ".join(parts[start:stop]) for start, stop in pairwise(rules.offsets.tolist())]


class _Bound(NamedTuple):
    """A comparison that can be one end of a range. `cut` reads "x < cut" if `strict`, and else "x <= cut"."""

    column: int
    name: str
    upper: bool
    cut: str
    strict: bool
    missing: bool
    whole: int | None


class _Phrase(NamedTuple):
    text: str
    bound: _Bound | None = None


def _texts(phrases: dict[int, _Phrase], size: int) -> np.ndarray:
    text = np.empty(size, object)
    text[list(phrases)] = [phrase.text for phrase in phrases.values()]
    return text


def _with_ranges(phrases: list[_Phrase]) -> list[str]:
    """The texts, with a lower and an upper bound that stand side by side as one range."""
    texts: list[str] = []
    last = None
    for text, bound in phrases:
        if bound and last and bound.column == last.column and bound.upper != last.upper:
            texts[-1], last = _range_text(*sorted([bound, last], key=lambda end: end.upper)), None
        else:
            texts.append(text)
            last = bound
    return texts


def _range_text(low: _Bound, high: _Bound) -> str:
    text = f"{low.cut} {'<=' if low.strict else '<'} {low.name} {'<' if high.strict else '<='} {high.cut}"
    if low.whole is not None and high.whole == low.whole + 1:
        text = f"{low.name} = {low.whole}"
    return f"({text} or missing)" if low.missing and high.missing else text


def _levels_text(name: str, labels: Sequence[str], negated: bool) -> str:
    if len(labels) == 1:
        return f"{name} {'!=' if negated else '='} {labels[0]}"
    return f"{name} {'not in' if negated else 'in'} {{{', '.join(labels)}}}"


class _Writer:
    def __init__(self, ruleset: RuleSet, plain: bool, name: Name, number: Number | None) -> None:
        self.ruleset, self.table, self.plain, self.name = ruleset, ruleset.table, plain, name
        self.number = number or (lambda _, cut: decimal_text(cut))

    def phrases(self, used: np.ndarray) -> dict[int, _Phrase]:
        tests = self.ruleset.tests

        def written(kind: tuple[int, np.ndarray]) -> Iterable[tuple[int, _Phrase]]:
            (column, by_level), own = divmod(kind[0], 2), used[kind[1]]
            write = self._levels if by_level else self._comparisons
            return zip(own.tolist(), write(column, tests.take(own)), strict=True)

        kinds = positions_by_value(tests.column[used] * 2 + (tests.op[used] == IN))
        return dict(chain.from_iterable(each(written, kinds, self.table.n_rows // 4)))

    @cached_property
    def _abundances(self) -> bool:
        table = self.table
        numeric = sorted(set(range(len(table.names))) - table.levels.keys(), key=table.names.__getitem__)
        columns = [table.values([j])[0] for j in numeric[:: 1 + len(numeric) // _COLUMNS_LOOKED_AT]]
        amounts = [own for own in columns if ((own != 0) & (own != 1) & ~np.isnan(own)).any()]
        sparse = sum(not (own < 0).any() and (own == 0).mean() >= _ABSENT_SHARE for own in amounts)
        return sparse > max(len(amounts) / 2, 1)

    def _levels(self, column: int, tests: Tests) -> list[_Phrase]:
        factor = self.ruleset.factors[column]
        test, level, negated = RuleSet(
            self.table, self.ruleset.factors, tests, self.ruleset.rules
        ).named_levels()
        labels: list[list[str]] = [[] for _ in negated]
        for i, own in zip(test.tolist(), level.tolist(), strict=True):
            labels[i].append(factor.levels[own].label)
        name = self.name(factor.name)
        return [_Phrase(_levels_text(name, *own)) for own in zip(labels, negated.tolist(), strict=True)]

    def _comparisons(self, column: int, tests: Tests) -> list[_Phrase]:
        table, feature = self.table, self.table.names[column]
        name, values = self.name(feature), np.unique(table.values([column]))
        gaps, values = bool(np.isnan(values[-1])), values[~np.isnan(values)]
        whole = not self.plain and is_whole(values) and bool((np.abs(values) < 1e15).all())
        distinct, place = np.unique(tests.threshold, return_inverse=True)
        cuts, phrases = _short_cuts(distinct, values, whole), []
        for upper, i, passes in zip(
            (tests.op == LE).tolist(), place.tolist(), tests.missing.tolist(), strict=True
        ):
            cut, strict = cuts[i]
            if cut == np.inf and upper != passes:
                gap = "missing" if table.stand_in is None else f"{table.stand_in:g} or missing"
                phrases.append(_Phrase(f"{name} is {'not ' * upper}{gap}"))
                continue
            number = self.number(feature, cut)
            sign = ("<" if strict else "<=") if upper else (">=" if strict else ">")
            text = bare = f"{name} {self._in_words(values, distinct[i], upper) or f'{sign} {number}'}"
            stand_in = table.stand_in
            if stand_in is not None and stand_in in values and ((stand_in <= distinct[i]) == upper) != passes:
                text += f" or {name} = {stand_in:g}" if passes else f" and {name} != {stand_in:g}"
            first_above = int(cut) + (not strict) if whole and np.isfinite(cut) else None
            bound = (
                _Bound(column, name, upper, number, strict, passes and gaps, first_above)
                if text == bare
                else None
            )
            text += " or missing" * (passes and gaps)
            phrases.append(_Phrase(text if text == bare else f"({text})", bound))
        return phrases

    def _in_words(self, values: np.ndarray, threshold: float, upper: bool) -> str | None:
        """What a cut between zero and the rest says, where words say it better."""
        if self.plain or len(values) < 2 or not values[0] == 0 <= threshold < values[1]:
            return None
        if len(values) == 2 and values[1] == 1:
            return "= no" if upper else "= yes"
        if self._abundances:
            return "absent" if upper else "present"
        return ("= 0" if upper else "> 0") if threshold == 0 or is_whole(values) else None


def _short_cuts(thresholds: np.ndarray, values: np.ndarray, whole: bool) -> list[tuple[float, bool]]:
    """For each distinct threshold t, a short number that splits `values` as `x <= t` does, and if it needs `<`."""
    padded, above = np.r_[-np.inf, values, np.inf], np.searchsorted(values, thresholds, "right")
    cuts: list[tuple[float, bool]] = []
    taken = set()
    for t, lower, upper in zip(
        thresholds.tolist(), padded[above].tolist(), padded[above + 1].tolist(), strict=True
    ):
        if whole and upper - lower == 1:
            cuts.append((upper, True))
            continue
        # XGBoost's `x < 0` and LightGBM's `x <= 1e-35` both mean a split at zero.
        for number in (
            0.0 if digits == 5 else float(f"{t:.{digits}g}") for digits in range(5, MOST_DIGITS + 1)
        ):
            cut = number, number == upper and number > t
            near = number == t or abs(number - t) <= _PRECISION * abs(t) or abs(t) < 1.1e-35
            if near and lower <= number <= upper and cut not in taken:
                break
        cuts.append(cut)
        taken.add(cut)
    return cuts
