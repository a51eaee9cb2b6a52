"""The final ordered rules, from inputs to classes."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, reduce
from itertools import accumulate
from operator import and_, or_
from typing import NamedTuple

import numpy as np

from endopy.neural.rebc.weights import Count, Description, count_true
from endopy.neural.rowsets import greedy_cover, row_set

Terms = tuple[Count, ...]

# Past this many partial products of one hidden rule, only those that its rows need are kept.
_MAX_PRODUCTS = 256
# The fidelity that may be given up for a default class that makes the list shorter.
_DEFAULT_SLACK = 0.005


class Rule(NamedTuple):
    """Class number `label` if all `terms` hold."""

    terms: Terms
    label: int


class RuleList(NamedTuple):
    """The first of `rules` that fires decides. If none does, the class is number `default`."""

    rules: list[Rule]
    default: int

    def apply(self, coded: np.ndarray) -> np.ndarray:
        """The position of the rule that decides each row; the default comes last."""
        holds = cache(lambda term: term.holds(coded))
        deciding = np.full(len(coded), len(self.rules))
        for position, rule in reversed(list(enumerate(self.rules))):
            deciding[reduce(and_, map(holds, rule.terms))] = position
        return deciding

    @property
    def labels(self) -> np.ndarray:
        """The class number of each rule, then the default."""
        return np.array([*(rule.label for rule in self.rules), self.default])


class Assembler:
    """Builds a short rule list that agrees with `answers`, the network's class for each coded row."""

    def __init__(self, coded: np.ndarray, answers: np.ndarray) -> None:
        self.coded, self.n_rows = coded, len(coded)
        self.everything = (1 << self.n_rows) - 1
        self.by_class = {label: row_set(answers == label) for label in np.unique(answers).tolist()}
        self.term_rows = cache(lambda term: row_set(term.holds(coded)))

    def rows(self, terms: Terms) -> int:
        return reduce(and_, map(self.term_rows, terms), self.everything)

    def multiply_out(self, descriptions: Iterable[Description], label: int) -> list[Rule]:
        """The rules that say that all `descriptions` hold, if they cover a row of the class."""
        wanted = self.by_class.get(label, 0)
        products: dict[Terms, int] = {(): wanted} if wanted else {}
        for description in descriptions:
            tails = [(tail, self.rows(tail)) for tail in description.conjunctions]
            products = {
                tuple(sorted({*head, *tail})): both
                for head, head_rows in products.items()
                for tail, tail_rows in tails
                if (both := head_rows & tail_rows)
            }
            if len(products) > _MAX_PRODUCTS:
                products = _needed(products)
        return [Rule(terms, label) for terms in products]

    def unordered(self, rules: list[Rule]) -> Iterator[Terms]:
        """Each rule, narrowed by opposite terms until it shares no row with an earlier one of another class."""
        for position, rule in enumerate(rules):
            parts = {rule.terms: self.rows(rule.terms)}
            for earlier in rules[:position]:
                taken = self.rows(earlier.terms) if earlier.label != rule.label else 0
                ways_out = [(term.opposite(), ~self.term_rows(term)) for term in earlier.terms]
                for terms in [terms for terms, rows in parts.items() if rows & taken]:
                    rows = parts.pop(terms)
                    parts |= {(*terms, term): rows & outside for term, outside in ways_out}
                parts = _needed(parts)
            yield from parts

    def assemble(self, rules: Iterable[Rule]) -> RuleList:
        """Order the rules, try each class as the default, and keep the shortest faithful list."""
        ordered = sorted(dict.fromkeys(rules), key=self._merit, reverse=True)
        lists = [self._shorten(RuleList(ordered, default)) for default in self.by_class]
        agreements = [self._agreement(candidate) for candidate in lists]
        floor = max(agreements) - _DEFAULT_SLACK * self.n_rows
        return min(
            (
                (candidate, -agreed)
                for candidate, agreed in zip(lists, agreements, strict=True)
                if agreed >= floor
            ),
            key=lambda pair: (len(pair[0].rules), sum(len(rule.terms) for rule in pair[0].rules), pair[1]),
        )[0]

    def _merit(self, rule: Rule) -> tuple[float, int]:
        rows = self.rows(rule.terms)
        return (rows & self.by_class[rule.label]).bit_count() / rows.bit_count(), rows.bit_count()

    def _agreement(self, candidate: RuleList) -> int:
        agreed = self.by_class[candidate.default]
        for rule in reversed(candidate.rules):
            agreed = self._agreed_with(rule.terms, rule.label, agreed)
        return agreed.bit_count()

    def _agreed_with(self, terms: Terms, label: int, agreed: int) -> int:
        """The rows that are right when a rule goes in front of a list that has `agreed` right."""
        return agreed ^ (self.rows(terms) & (agreed ^ self.by_class[label]))

    def _shorten(self, candidate: RuleList) -> RuleList:
        rules = [rule for rule in candidate.rules if rule.label != candidate.default]
        candidate = RuleList(rules, candidate.default)
        for literals in False, True:
            while (shorter := self._sweep(candidate, literals)) != candidate:
                candidate = shorter
        return candidate

    def _sweep(self, candidate: RuleList, literals: bool) -> RuleList:
        """From the last rule to the first, delete it, or else terms and literals, unless fidelity falls."""
        rules, default = candidate
        taken = list(accumulate((self.rows(rule.terms) for rule in rules), or_, initial=0))
        agreed = self.by_class[default]
        kept: list[Rule] = []
        for (terms, label), earlier in zip(reversed(rules), reversed(taken[:-1]), strict=True):
            reaching = self.everything ^ earlier
            gains = reaching & self.by_class[label] & ~agreed
            losses = reaching & agreed & ~self.by_class[label]
            if _balance(self.rows(terms), gains, losses) <= 0:
                continue
            terms = self._needed_terms(terms, gains, losses)
            if literals:
                terms = self._needed_literals(terms, gains, losses)
            agreed = self._agreed_with(terms, label, agreed)
            if terms:
                kept.append(Rule(terms, label))
            else:
                kept, default = [], label
        return RuleList(kept[::-1], default)

    def _needed_terms(self, terms: Terms, gains: int, losses: int) -> Terms:
        best = _balance(self.rows(terms), gains, losses)
        # The longest terms are tried first, as they are the hardest to read.
        for term in sorted(terms, key=lambda term: -len(term.literals)):
            fewer = tuple(other for other in terms if other != term)
            if (balance := _balance(self.rows(fewer), gains, losses)) >= best:
                terms, best = fewer, balance
        return terms

    def _needed_literals(self, terms: Terms, gains: int, losses: int) -> Terms:
        """Thin each term in turn. This also drops the looser of two bounds on one column."""
        thinned = list(terms)
        for i, term in enumerate(terms):
            others = self.rows((*thinned[:i], *thinned[i + 1 :]))
            thinned[i] = self._thin(term, gains & others, losses & others)
        return split_plain(thinned)

    def _thin(self, term: Count, gains: int, losses: int) -> Count:
        """Delete literals, leaving m as it is or lowering it by one, while the balance does not fall."""
        m, kept = term.m, list(term.literals)
        counts = count_true(self.coded, term.literals)
        best = _balance(self.term_rows(term), gains, losses)
        for literal in term.literals:
            without = counts - (self.coded[:, literal // 2] != bool(literal % 2))
            for need in m, m - 1:
                if (
                    0 < need < len(kept)
                    and (balance := _balance(row_set(without >= need), gains, losses)) >= best
                ):
                    m, counts, best = need, without, balance
                    kept.remove(literal)
                    break
        return Count(m, tuple(kept))


def _needed(conjunctions: dict[Terms, int]) -> dict[Terms, int]:
    """Few of the conjunctions that cover the same rows as all of them."""
    keys, sets = list(conjunctions), list(conjunctions.values())
    chosen = greedy_cover(sets, [len(terms) for terms in keys], reduce(or_, sets, 0))
    return {keys[i]: sets[i] for i in chosen}


def _balance(rows: int, gains: int, losses: int) -> int:
    return (rows & gains).bit_count() - (rows & losses).bit_count()


def split_plain(terms: Sequence[Count]) -> Terms:
    """The same conjunction, with each "n of n" as n terms. Counts come first, then plain literals."""
    counts = [term for term in terms if term.m < len(term.literals)]
    plain = {literal for term in terms if term.m == len(term.literals) for literal in term.literals}
    return (*dict.fromkeys(counts), *(Count(1, (literal,)) for literal in sorted(plain)))
