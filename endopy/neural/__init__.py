"""Readable models of neural networks. Each estimator is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from endopy.neural.aln import ALN
    from endopy.neural.rebc import Rebc
    from endopy.neural.trepan import Trepan

__all__ = ["ALN", "Rebc", "Trepan"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{name.lower()}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
