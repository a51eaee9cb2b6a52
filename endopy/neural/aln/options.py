"""The definition that an estimator's options describe."""

import math
import re
from collections.abc import Hashable, Mapping
from numbers import Integral, Real
from typing import Any

from endopy._utils.errors import InputError, InputTypeError
from endopy.neural.aln.adl import parse_adl, parse_tree
from endopy.neural.aln.definition import Body, Declared, Definition, Library, Settings
from endopy.neural.aln.syntax import reading

DEFAULT_TREE = "OR(AND(4), AND(4), AND(4), AND(4))"
BY_COLUMN = {"ranges": ("min", "max"), "epsilons": ("epsilon",), "slope_bounds": ("wmin", "wmax")}


def from_adl(text: object, name: str | None) -> Definition:
    """The ALN called `name` in an ADL text, or its only one."""
    if not isinstance(text, str):
        raise InputTypeError(f"adl must be the text of a definition, such as path.read_text(); got {text!r}.")
    with reading("ADL text"):
        definitions = parse_adl(text)
    if name is None and len(definitions) == 1:
        return next(iter(definitions.values()))
    if name not in definitions:
        raise InputError(f"The ADL text defines {', '.join(definitions)}. Choose one of them by name.")
    return definitions[name]


def from_options(
    top: Mapping[str, Any], subalns: object, names: tuple[str, ...], columns: tuple[str, ...]
) -> Definition:
    """`top` and each sub-ALN hold a tree and settings by column. See `position` for `names` and `columns`."""
    subalns = _mapping(subalns, "subalns", "{'low': {'tree': 'AND(2)'}}")
    bodies = {}
    for name, options in subalns.items():
        if not isinstance(name, str) or not re.fullmatch(
            r"(?!(and|or|min|max)$)[a-z_]\w*", name, re.I | re.A
        ):
            raise InputError(f"A sub-ALN's name must be an identifier other than a gate's; got {name!r}.")
        options = _mapping(options, f"subalns[{name!r}]", "{'tree': 'AND(2)'}")
        if "tree" not in options or set(options) - {"tree", *BY_COLUMN}:
            raise InputError(
                f"subalns[{name!r}] needs 'tree', and may have {list(BY_COLUMN)}; got {list(options)}."
            )
        bodies[name] = _body(name, options, names, columns)
    body = _body("model" + "_" * max(map(len, bodies)) if "model" in bodies else "model", top, names, columns)
    with reading("ALN options"):
        return Library(bodies).define(body, len(names), len(names) - 1)


def position(key: Hashable, names: tuple[str, ...], columns: tuple[str, ...], option: str) -> int:
    """The place among the variables' `names`, the output last, of a name or of a position from 0.

    Positions count the user's `columns` and then the output.
    """
    counted = (*columns, names[-1])
    if isinstance(key, Integral) and not isinstance(key, bool) and 0 <= int(key) < len(counted):
        key = counted[int(key)]
    if isinstance(key, str) and key in names:
        return names.index(key)
    if key in columns:
        raise InputError(f"{option}: {key!r} is categorical. Name one of its labels, as in '{key} = LABEL'.")
    shown = list(counted) if len(counted) <= 8 else [*counted[:5], "...", counted[-1]]
    raise InputError(f"{option}: {key!r} is neither one of {shown} nor a position from 0 to {len(columns)}.")


def _mapping(value: object, option: str, example: str) -> Mapping[Any, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise InputTypeError(f"{option} must be a dict such as {example}; got {value!r}.")
    return value or {}


def _body(name: str, options: Mapping[str, Any], names: tuple[str, ...], columns: tuple[str, ...]) -> Body:
    if not isinstance(options["tree"], str):
        raise InputTypeError(f"tree must be text such as 'OR(AND(4), 3)'; got {options['tree']!r}.")
    with reading(f"The tree of {name}"):
        tree = parse_tree(options["tree"])
    given: dict[int, dict[str, float]] = {}
    for option, keys in BY_COLUMN.items():
        example = "{'dose': 0.1}" if len(keys) == 1 else "{'dose': (0, None)}"
        for column, value in _mapping(options.get(option), option, example).items():
            numbers = given.setdefault(position(column, names, columns, option), {})
            if keys[0] in numbers:
                raise InputError(f"{option} names the column {column!r} twice, by name and by position.")
            numbers.update(_numbers(value, keys, f"{option}[{column!r}]"))
    declared = {j: Declared(Settings(**settings), repr(names[j]), 0) for j, settings in given.items()}
    for settings, label, _ in declared.values():
        if cause := settings.contradiction():
            raise InputError(f"For {label}, {cause}.")
    return Body(name, tree, declared, 0)


def _numbers(value: Any, keys: tuple[str, ...], where: str) -> dict[str, float]:
    """One number or a pair, under its keys. None and the matching infinity leave an end open."""
    values = list(value) if len(keys) == 2 and hasattr(value, "__len__") else [value]
    defaults = [getattr(Settings(), key) for key in keys]
    if len(values) == len(keys):
        pairs = list(zip(values, defaults, strict=True))
        if all(v is None or (isinstance(v, Real) and (math.isfinite(v) or v == free)) for v, free in pairs):
            return {key: free if v is None else float(v) for key, (v, free) in zip(keys, pairs, strict=True)}
    wanted = (
        "a finite number" if len(keys) == 1 else "a pair (low, high) of numbers, with None for an open end"
    )
    raise InputError(f"{where} must be {wanted}; got {value!r}.")
