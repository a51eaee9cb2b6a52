"""Trees of minima and maxima over numbered pieces."""

from collections.abc import Callable, Iterator, Set
from typing import NamedTuple, TypeAlias

import numpy as np

MIN, MAX = -1, 1


class Gate(NamedTuple):
    """An AND (`sign` is `MIN`) or an OR (`MAX`). A child that is a number is a piece."""

    sign: int
    children: tuple["Expression", ...]


Expression: TypeAlias = Gate | int


def leaves(tree: Expression) -> Iterator[int]:
    """The pieces from left to right."""
    if isinstance(tree, Gate):
        for child in tree.children:
            yield from leaves(child)
    else:
        yield tree


def rebuilt(tree: Expression, piece: Callable[[int], int] = int, sign: int = 1) -> Expression:
    """A copy with each leaf passed through `piece`. A `sign` of -1 exchanges minima and maxima."""
    if isinstance(tree, Gate):
        return Gate(sign * tree.sign, tuple(rebuilt(child, piece, sign) for child in tree.children))
    return piece(tree)


def merged(tree: Expression) -> Expression:
    """The same function, with no gate that has one child or a parent of its own kind."""
    if not isinstance(tree, Gate):
        return tree
    children: list[Expression] = []
    for child in map(merged, tree.children):
        children += child.children if isinstance(child, Gate) and child.sign == tree.sign else [child]
    return Gate(tree.sign, tuple(children)) if len(children) > 1 else children[0]


def reduced(tree: Expression, values: np.ndarray) -> float:
    """The tree's value, given a value for each piece."""
    if isinstance(tree, Gate):
        return (max if tree.sign == MAX else min)(reduced(child, values) for child in tree.children)
    return float(values[tree])


def spelled(tree: Expression, piece: Callable[[int], str] = str) -> str:
    """The tree as text, such as `MIN(0, MAX(1, 2))`."""
    if isinstance(tree, Gate):
        children = ", ".join(spelled(child, piece) for child in tree.children)
        return f"{'MAX' if tree.sign == MAX else 'MIN'}({children})"
    return piece(tree)


def branches(tree: Expression) -> Iterator[frozenset[int]]:
    """The pieces under each node, the root first."""
    yield frozenset(leaves(tree))
    if isinstance(tree, Gate):
        for child in tree.children:
            yield from branches(child)


def restricted(tree: Expression, kept: Set[int]) -> Expression:
    """The tree with the `kept` pieces alone, of which it must have at least one."""
    if not isinstance(tree, Gate):
        return tree
    children = (restricted(child, kept) for child in tree.children if not kept.isdisjoint(leaves(child)))
    return Gate(tree.sign, tuple(children))


def compacted(tree: Expression) -> tuple[Expression, list[int]]:
    """The tree with its pieces numbered from 0 again, and the numbers they had."""
    kept = list(leaves(tree))
    return rebuilt(tree, {old: new for new, old in enumerate(kept)}.__getitem__), kept
