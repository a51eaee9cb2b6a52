"""Running independent pieces of work through joblib, in a fixed order, with progress on long work."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, TypeVar

import joblib
from joblib.parallel import get_active_backend
from tqdm import tqdm

Progress = bool | Literal["auto"]
T = TypeVar("T")

_SECONDS_BEFORE_PROGRESS = 2.0


class Workers:
    """`n_jobs=None` means what joblib's `parallel_config` says, or else all the cores this process may use."""

    def __init__(self, n_jobs: int | None = 1, progress: Progress = False) -> None:
        self.n_jobs = n_jobs or get_active_backend()[1] or -1
        self.progress = progress
        self.stopped = False

    def map(
        self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], label: str, local: bool = True
    ) -> Iterator[T]:
        """Yield `function(*task)` for each task. Work that is not `local` goes to the backend that the user chose."""
        if self.n_jobs == 1 or len(tasks) <= 1:
            results = (function(*task) for task in tasks)
        else:
            where: dict[str, Any] = {"require": "sharedmem"} if local else {"max_nbytes": None}
            parallel = joblib.Parallel(self.n_jobs, prefer="threads", return_as="generator", **where)
            results = parallel(joblib.delayed(function)(*task) for task in tasks)
        for result in self._shown(results, len(tasks), label):
            if self.stopped:
                raise KeyboardInterrupt
            yield result

    def _shown(self, results: Iterator[T], total: int, label: str) -> Iterator[T]:
        if self.progress != "auto":
            return iter(tqdm(results, label, total, leave=False)) if self.progress else results
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        return (
            iter(tqdm(results, label, total, leave=False, delay=_SECONDS_BEFORE_PROGRESS))
            if watched
            else results
        )
