"""Running independent pieces of work through joblib, in a fixed order, with progress on long work."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, Literal, TypeVar

import joblib
from joblib.parallel import get_active_backend
from tqdm import tqdm

from endopy._utils.threads import sharing

Progress = bool | Literal["auto"]
T = TypeVar("T")

_SECONDS_BEFORE_PROGRESS, _SECONDS_A_TICK = 1.0, 0.25
# A backend that cannot hand results back one by one gets its tasks in rounds, with this many for each worker.
_TASKS_A_WORKER = 8
_cores = cache(joblib.cpu_count)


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
            results: Iterator[T] = (function(*task) for task in tasks)
        else:
            results = self._in_parallel([joblib.delayed(function)(*task) for task in tasks], local)
        for result in self.shown(results, len(tasks), label):
            if self.stopped:
                raise KeyboardInterrupt
            yield result

    def shown(self, items: Iterable[T], total: int | None, label: str) -> Iterator[T]:
        """`items`, with a bar that counts them."""
        return iter(tqdm(items, label, total, **self._bar) if self._watched else items)

    def sharing(self) -> AbstractContextManager[None]:
        """Within the block, `threads.each` has these workers' threads."""
        return sharing(self.n_jobs if self.n_jobs > 0 else _cores() + 1 + self.n_jobs)

    @contextmanager
    def waiting(self, label: str) -> Iterator[None]:
        """As `sharing`, and show `label` and the time gone by: for work that has no pieces to count."""
        with self.sharing(), self._clock(label):
            yield

    @contextmanager
    def _clock(self, label: str) -> Iterator[None]:
        if not self._watched:
            yield
            return
        done = threading.Event()

        def tick() -> None:
            with tqdm(desc=label, bar_format="{desc}: {elapsed}", **self._bar) as bar:
                while not done.wait(_SECONDS_A_TICK):
                    bar.update()

        clock = threading.Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield
        finally:
            done.set()
            clock.join()

    def _in_parallel(self, calls: list[Any], local: bool) -> Iterator[Any]:
        where: dict[str, Any] = {"require": "sharedmem"} if local else {"max_nbytes": None}
        if local or get_active_backend(prefer="threads")[0].supports_return_generator:
            yield from joblib.Parallel(self.n_jobs, prefer="threads", return_as="generator", **where)(calls)
            return
        step = _TASKS_A_WORKER * joblib.effective_n_jobs(self.n_jobs)
        with joblib.Parallel(self.n_jobs, **where) as parallel:
            for start in range(0, len(calls), step):
                yield from parallel(calls[start : start + step])

    @property
    def _watched(self) -> bool:
        if self.progress != "auto":
            return self.progress
        return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())

    @property
    def _bar(self) -> dict[str, Any]:
        return {"leave": False, "delay": _SECONDS_BEFORE_PROGRESS if self.progress == "auto" else 0}
