"""How kernels are compiled: serial, without the GIL, and cached on disk."""

import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable
from tqdm import tqdm


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls."""
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)


def bare_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """As `kernel`, for a function that allocates nothing, which spares it all reference counting."""
    return numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function)  # type: ignore[call-overload]


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a small function that only kernels call, into its callers."""
    return register_jitable(forceinline=True, error_model="numpy")(function)


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """Define an operation by the code that it compiles to. Kernels call it without its first argument."""
    return numba.extending.intrinsic(function)


class _CompileNotice(event.Listener):
    """Explains the wait, once, when a kernel is not in the cache."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("endopy."):
            self.said = True
            tqdm.write("endopy: compiling for this machine; later runs skip this.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
