"""What the user asks for before training: a tree, sub-ALNs, and settings for the variables."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from endopy._utils.phrases import quoted
from endopy.neural.aln.expression import MAX, Expression, Gate, compacted
from endopy.neural.aln.surface import Network
from endopy.neural.aln.syntax import MAX_CELLS, MAX_NESTING, Fault

MAX_PIECES = 4096
MAX_VARIABLES = 100_000
MAX_EXPANDED = 500_000


class Settings(NamedTuple):
    """One variable's settings. The defaults mean that nothing was declared."""

    min: float = -math.inf
    max: float = math.inf
    epsilon: float = math.nan
    wmin: float = -math.inf
    wmax: float = math.inf

    def within(self, parent: "Settings") -> "Settings":
        return Settings(
            max(self.min, parent.min),
            min(self.max, parent.max),
            parent.epsilon if math.isnan(self.epsilon) else self.epsilon,
            max(self.wmin, parent.wmin),
            min(self.wmax, parent.wmax),
        )

    def contradiction(self) -> str | None:
        if self.min >= self.max:
            return f"min ({self.min:g}) must be below max ({self.max:g})"
        if self.wmin > self.wmax:
            return f"wmin ({self.wmin:g}) must not be above wmax ({self.wmax:g})"
        return f"epsilon ({self.epsilon:g}) must be above 0" if self.epsilon <= 0 else None


Scope: TypeAlias = Mapping[int, Settings]


class Declared(NamedTuple):
    """A variable's settings where they were written. `label` is how the user called the variable."""

    settings: Settings
    label: str
    line: int | None


class Use(NamedTuple):
    """A count of new pieces, or the name of a sub-ALN."""

    what: int | str
    line: int | None


class Branch(NamedTuple):
    """A gate as it was written."""

    sign: int
    items: tuple["Branch | Use", ...]


class Body(NamedTuple):
    """An ALN or a sub-ALN as it was written. Variables are counted from 0."""

    name: str
    tree: Branch
    declared: dict[int, Declared]
    line: int | None


@dataclass(frozen=True, eq=False)
class Definition:
    """An ALN with its sub-ALNs put in place.

    Each piece has a scope, the sub-ALN that owns it, and its number in the tree as it was written.
    """

    n_variables: int
    output: int
    tree: Expression
    scope: Scope
    scopes: list[Scope]
    owners: list[str]
    numbers: list[int]
    bodies: list[Body]

    def settings(self, scope: Scope) -> np.ndarray:
        """The five settings by the N variables."""
        table = np.repeat(np.array(Settings())[:, None], self.n_variables, axis=1)
        for variable, settings in scope.items():
            table[:, variable] = settings
        return table

    def reduced_to(self, tree: Expression) -> tuple["Definition", list[int]]:
        """The definition of a part of the tree, and the numbers that its pieces have here."""
        tree, kept = compacted(tree)
        scopes, owners = [self.scopes[k] for k in kept], [self.owners[k] for k in kept]
        numbers = [self.numbers[k] for k in kept]
        return replace(self, tree=tree, scopes=scopes, owners=owners, numbers=numbers), kept

    def as_adl(self) -> str:
        """This ALN alone, in the definition language."""
        heads = [f"ALN {self.bodies[0].name}({self.n_variables}, {self.output + 1})"]
        heads += [f"subALN {body.name}" for body in self.bodies[1:]]
        return "\n".join(f"{head} {_body_text(body)}" for head, body in zip(heads, self.bodies, strict=True))


def unbounded(network: Network) -> Definition:
    """The definition of a network's tree, ranges and epsilons, with no sub-ALNs and no slope bounds."""

    def written(node: Any) -> Branch:
        return Branch(
            node.sign, tuple(written(c) if isinstance(c, Gate) else Use(1, 0) for c in node.children)
        )

    variables, tree = network.variables, written(network.tree)
    rows = np.column_stack([variables.low, variables.high, network.epsilons]).tolist()
    declared = {j: Declared(Settings(*row), variables.label(j), 0) for j, row in enumerate(rows)}
    body = Body("inverse", tree, declared, 0)
    return Library({}).define(body, len(rows), variables.output)


def _body_text(body: Body) -> str:
    parts = []
    for variable, declared in body.declared.items():
        given = (f"{k} = {v!r}; " for k, v in declared.settings._asdict().items() if math.isfinite(v))
        parts.append(f"var {variable + 1} {{ {''.join(given)}}} ")
    return f"{{ {''.join(parts)}tree = {_tree_text(body.tree)}; }}"


def _tree_text(item: Branch | Use) -> str:
    if isinstance(item, Use):
        return str(item.what)
    return f"{'OR' if item.sign == MAX else 'AND'}({', '.join(map(_tree_text, item.items))})"


def _uses(item: Branch | Use, depth: int = 0) -> Iterator[tuple[Use, int]]:
    """Each count and name in a tree, with the number of gates above it."""
    if isinstance(item, Use):
        yield item, depth
    else:
        for child in item.items:
            yield from _uses(child, depth + 1)


@dataclass
class Library:
    """The sub-ALNs of one file. All are checked, used or not, and sized before any is put in place."""

    subalns: Mapping[str, Body]
    _sizes: dict[str, tuple[int, int]] = field(default_factory=dict)
    _expanded: int = 0

    def __post_init__(self) -> None:
        for name, body in self.subalns.items():
            self._sizes[name] = self._size(body, (name,))

    def define(self, body: Body, n_variables: int, output: int) -> Definition:
        if self._size(body, ())[0] * n_variables > MAX_CELLS:
            raise Fault(body.line, f"pieces times variables must not exceed {MAX_CELLS:,}.")
        scopes: list[Scope] = []
        owners: list[str] = []
        used = {body.name: body}

        def expand(item: Branch | Use, scope: Scope, owner: str) -> list[Expression]:
            self._spend(1, body)
            if isinstance(item, Branch):
                children = [child for part in item.items for child in expand(part, scope, owner)]
                return [Gate(item.sign, tuple(children))]
            if isinstance(item.what, str):
                sub = used[item.what] = self.subalns[item.what]
                self._spend(len(scope) + len(sub.declared), body)
                return expand(sub.tree, _narrowed(scope, sub, n_variables, output), sub.name)
            self._spend(item.what, body)
            scopes.extend([scope] * item.what)
            owners.extend([owner] * item.what)
            return list(range(len(scopes) - item.what, len(scopes)))

        top = _narrowed({}, body, n_variables, output)
        (tree,) = expand(body.tree, top, "")
        numbers = list(range(len(scopes)))
        return Definition(n_variables, output, tree, top, scopes, owners, numbers, list(used.values()))

    def _spend(self, amount: int, body: Body) -> None:
        self._expanded += amount
        if self._expanded > MAX_EXPANDED:
            raise Fault(body.line, f"this expands to more than {MAX_EXPANDED:,} gates, pieces and settings.")

    def _size(self, body: Body, path: tuple[str, ...]) -> tuple[int, int]:
        """The pieces and the depth of a body that is reached through the sub-ALNs in `path`."""
        pieces = depth = 0
        for use, above in _uses(body.tree):
            count, below = (use.what, 0) if isinstance(use.what, int) else self._named(use, path)
            pieces, depth = pieces + count, max(depth, above + below)
            if pieces > MAX_PIECES:
                raise Fault(use.line, f"a network may have at most {MAX_PIECES} pieces.")
            if depth > MAX_NESTING:
                raise Fault(use.line, f"gates are nested more than {MAX_NESTING} deep.")
        return pieces, depth

    def _named(self, use: Use, path: tuple[str, ...]) -> tuple[int, int]:
        name = str(use.what)
        if name not in self.subalns:
            raise Fault(use.line, f"unknown name {quoted(name)}: no sub-ALN is called that.")
        if name in path:
            cycle = " -> ".join([*path[path.index(name) :], name])
            raise Fault(use.line, f"the sub-ALNs form a cycle: {cycle}.")
        if len(path) > MAX_NESTING:
            raise Fault(use.line, f"sub-ALNs are nested more than {MAX_NESTING} deep.")
        if name not in self._sizes:
            self._sizes[name] = self._size(self.subalns[name], (*path, name))
        return self._sizes[name]


def _narrowed(parent: Scope, body: Body, n_variables: int, output: int) -> Scope:
    """The settings that hold inside `body`."""
    scope = dict(parent)
    for variable, (settings, label, line) in body.declared.items():
        if variable >= n_variables:
            raise Fault(line, f"{label} is outside 1...{n_variables}, the variables of this ALN.")
        if variable == output and (math.isfinite(settings.wmin) or math.isfinite(settings.wmax)):
            raise Fault(line, f"{label} is the output, which cannot have a slope bound (wmin or wmax).")
        scope[variable] = settings.within(parent.get(variable, Settings()))
        if cause := scope[variable].contradiction():
            raise Fault(line, f"for {label}, {body.name} and its parent leave an empty range: {cause}.")
    return scope
