"""The options of the public functions: what each may be, and what endoR calls it."""

import difflib
import functools
import inspect
import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar

import numpy as np

from endopy._utils import limits
from endopy._utils.errors import InputError, InputTypeError

P = ParamSpec("P")
T = TypeVar("T")

_Rule = tuple[str, Callable[[Any], bool]]


def _number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


def _whole(value: Any, least: float, most: float = math.inf) -> bool:
    return _number(value) and math.isfinite(value) and value == int(value) and least <= value <= most


_SWITCH: _Rule = ("True or False", lambda v: isinstance(v, bool))
_RULES: dict[str, _Rule] = {
    "ntree": ('"all" or a whole number from 1', lambda v: v == "all" or _whole(v, 1)),
    "maxdepth": ("None or a whole number from 1", lambda v: v is None or v == math.inf or _whole(v, 1)),
    "k": (f"a whole number from 2 to {limits.LEVELS}", lambda v: _whole(v, 2, limits.LEVELS)),
    "mode": ('"data" or "model"', lambda v: v in ("data", "model")),
    "max_decay": ("a number", _number),
    "type_decay": ("1 (absolute) or 2 (relative)", lambda v: _whole(v, 1, 2)),
    "min_imp": ("a number from 0 to 1", lambda v: _number(v) and 0 <= v <= 1),
    "aggregate_taxa": (
        'True, False, "coarse", "fine" or "both"',
        lambda v: v in (True, False, "coarse", "fine", "both"),
    ),
    "n_jobs": (
        "None or a whole number other than 0",
        lambda v: v is None or (_whole(v, -math.inf) and v != 0),
    ),
    "progress": ('True, False or "auto"', lambda v: v in (True, False, "auto")),
    "times": (f"a whole number from 1 to {limits.RESAMPLES:,}", lambda v: _whole(v, 1, limits.RESAMPLES)),
    "p": ("a number above 0, up to 1", lambda v: _number(v) and 0 < v <= 1),
    "seed": ("None or a whole number from 0", lambda v: v is None or _whole(v, 0)),
    "alpha_error": ("a number above 0", lambda v: _number(v) and 0 < v < math.inf),
    "pi_thr": ("a number above 0.5, up to 1", lambda v: _number(v) and 0.5 < v <= 1),
    **dict.fromkeys(["discretize", "prune", "filter", "light", "compat"], _SWITCH),
}
_WHOLE = {"ntree", "maxdepth", "k", "type_decay", "n_jobs", "times", "seed"}
R_NAMES = {
    "classPos": "class_pos",
    "K": "k",
    "Kmax": "kmax",
    "maxDecay": "max_decay",
    "typeDecay": "type_decay",
    "splitV": "split_v",
    "exec": "rules",
}
_HINTS = R_NAMES | {"Kmax": "k"} | dict.fromkeys(["in_parallel", "n_cores", "cluster"], "n_jobs")


def checked(**options: Any) -> dict[str, Any]:
    """The options as plain Python values, once each is in range."""
    plain = {}
    for name, given in options.items():
        value = given.item() if isinstance(given, np.generic) else given
        expected, holds = _RULES[name]
        if not (value is None or isinstance(value, str | Real)) or not holds(value):
            raise InputError(f"{name} must be {expected}; got {given!r}.")
        if name in _WHOLE and isinstance(value, Real) and not isinstance(value, Integral):
            value = None if value == math.inf else math.floor(value)
        plain[name] = value
    return plain


def names_its_options(function: Callable[P, T]) -> Callable[P, T]:
    """Answer an unknown keyword, R's spellings above all, with the right one."""

    @functools.wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        arguments_of(function, *args, **kwargs)
        return function(*args, **kwargs)

    return guarded


def arguments_of(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """All the arguments of a call by name, defaults included."""
    signature = inspect.signature(function)
    known = list(signature.parameters)
    for name in sorted(kwargs.keys() - known):
        near = [_HINTS[name]] if _HINTS.get(name) in known else difflib.get_close_matches(name, known, 1)
        advice = f" Use {near[0]}." if near else ""
        if name in ("aggregate_taxa", "taxa", "alpha_error", "pi_thr"):
            advice = " Give it to stability_selection."
        raise InputTypeError(f"{function.__name__}() has no option {name}.{advice}")
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    return bound.arguments
