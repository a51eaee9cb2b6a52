"""R through rpy2: endoR in a process of its own, and live objects in this one."""

import atexit
import functools
import pickle
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from endopy._utils.errors import MissingLibraryError
from endopy._utils.optional import require
from endopy.rformat.write import dumps, loads

_RPY2 = '"rpy2>=3.6.4" "rpy2-rinterface<3.6.4"'
_REINSTALL = f"Build rpy2 for this R: pip install --force-reinstall --no-cache-dir {_RPY2}"


def require_endor() -> None:
    """Raise ImportError unless rpy2, R and endoR are all there."""
    home = _r_home()
    try:
        missing = run_endor({})["missing"]
    except RuntimeError as error:
        raise MissingLibraryError(f"rpy2 cannot start the R in {home}. {_REINSTALL}\n{error}") from None
    if missing is not None:
        raise MissingLibraryError(
            f"The R package endoR is not installed in {home}, or does not load ({missing[0]}). "
            'In R, run: remotes::install_github("aruaud/endoR")'
        )


def run_endor(job: dict[str, Any]) -> dict[str, Any]:
    """Hand `job` to bridge.R, and give its answer. The process stays for the next job, since endoR loads slowly."""
    serialized = dumps(job)
    try:
        answer = _worker().ask(serialized)
    except BaseException:
        _worker().stop()
        _worker.cache_clear()
        raise
    return loads(answer).to_python()


def push(value: Any) -> Any:
    """`value` as a live R object."""
    r = embedded()
    from rpy2.robjects import default_converter

    return default_converter.rpy2py(r.baseenv["unserialize"](r.ByteSexpVector(dumps(value))))


def pull(live: Any) -> Any:
    """The `RValue` of a live R object."""
    r = embedded()
    return loads(np.asarray(r.baseenv["serialize"](live, r.NULL)))


def embedded() -> ModuleType:
    """rpy2's low-level interface, with R running in this process."""
    home = _r_home()
    try:
        from rpy2 import rinterface

        rinterface.initr()
    except Exception as error:
        advice = "Import rpy2.robjects before NumPy and pandas." if "libstdc++" in str(error) else _REINSTALL
        raise MissingLibraryError(f"rpy2 cannot start the R in {home}: {error}. {advice}") from error
    return rinterface


def _r_home() -> str:
    home = require("rpy2.situation", "Working with R", f"{_RPY2}, with R on the PATH").get_r_home()
    if not home or not Path(home).is_dir():
        raise MissingLibraryError(
            "R was not found. Install it from CRAN or conda-forge (r-base), and put it on the PATH or set R_HOME."
        )
    return home


class _Worker:
    """A running worker.py."""

    def __init__(self) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
        self.process: Any = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log
        )
        atexit.register(self.stop)

    def ask(self, job: bytes) -> bytes:
        try:
            pickle.dump(job, self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.log.seek(0)
            last = self.log.read().decode(errors="replace").strip().splitlines()[-3:]
            raise RuntimeError("\n".join(["R stopped before it answered.", *last])) from None

    def stop(self) -> None:
        """An idle worker ends when its input closes, and R then removes its temporary files."""
        with suppress(OSError):
            self.process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()
        self.log.close()


_worker = functools.cache(_Worker)
