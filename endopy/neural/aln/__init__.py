"""Adaptive logic networks: trees of minima and maxima over linear pieces, after Armstrong's Atree 3.0."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from endopy.neural.aln.dtree import DTree
    from endopy.neural.aln.estimator import ALN
    from endopy.neural.aln.shell import run_shell

__all__ = ["ALN", "DTree", "run_shell"]
_MODULES = {"ALN": "estimator", "DTree": "dtree", "run_shell": "shell"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command starts without scikit-learn."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
