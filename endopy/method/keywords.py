"""The keywords of the public functions: what endoR calls them, and the answer to one that does not exist."""

import difflib
import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from endopy._utils.errors import InputTypeError

P = ParamSpec("P")
T = TypeVar("T")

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
