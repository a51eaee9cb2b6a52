"""How kernels are compiled: serial, without the GIL, and cached on disk."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable
from tqdm import tqdm


def _compiled(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    # Nothing calls a kernel through a C pointer, and a wrapper for that takes time to compile.
    options["no_cfunc_wrapper"] = True
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # numba raises where neither the package's folder nor the home can be written. Each run then compiles anew.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return dispatcher


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls."""
    return _compiled(function)


def bare_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """As `kernel`, for a function that allocates nothing, which spares it all reference counting."""
    return _compiled(function, _nrt=False)


def summing_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """As `bare_kernel`, but free to add in any order, as BLAS is. NaN and infinity keep their meaning."""
    return _compiled(function, _nrt=False, fastmath={"reassoc", "contract"})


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
        dispatcher = started.data["dispatcher"]
        if not self.said and dispatcher.py_func.__module__.startswith("endopy."):
            self.said = True
            later = (
                "later runs skip this"
                if dispatcher.stats.cache_path
                else "set NUMBA_CACHE_DIR to keep the result"
            )
            tqdm.write(f"endopy: compiling for this machine; {later}.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
