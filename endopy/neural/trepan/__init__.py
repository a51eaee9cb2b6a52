"""TREPAN: a small tree of m-of-n tests that imitates a classifier."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from endopy.neural.trepan.estimator import Trepan
    from endopy.neural.trepan.export import write_mlp
    from endopy.neural.trepan.network import read_network

__all__ = ["Trepan", "read_network", "write_mlp"]
_MODULES = {"Trepan": "estimator", "read_network": "network", "write_mlp": "export"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a command file runs without loading scikit-learn."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
