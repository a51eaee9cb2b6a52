"""Running independent pieces of work on threads or through joblib, in a fixed order, with progress on long work."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any, Literal, TypeVar

import joblib
from joblib.parallel import ThreadingBackend, get_active_backend
from tqdm import tqdm

from endopy._utils.threads import in_turn, sharing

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
        self,
        function: Callable[..., T],
        tasks: Sequence[tuple[Any, ...]],
        label: str,
        local: bool = True,
        turns: bool = False,
    ) -> Iterator[T]:
        """Yield `function(*task)` for each task. Work that is not `local` goes to the backend that the user chose.

        With `turns`, threads work as `threads.in_turn` says.
        """
        if self.n_jobs == 1 or len(tasks) <= 1:
            results: Iterator[T] = (function(*task) for task in tasks)
        elif local or isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend):
            results = self._on_threads(function, tasks, turns)
        else:
            results = self._on_backend([joblib.delayed(function)(*task) for task in tasks])
        for result in self.shown(results, len(tasks), label):
            if self.stopped:
                raise KeyboardInterrupt
            yield result

    def shown(self, items: Iterable[T], total: int | None, label: str) -> Iterator[T]:
        """`items`, with a bar that counts them."""
        return iter(tqdm(items, label, total, **self._bar) if self._watched else items)

    def sharing(self) -> AbstractContextManager[None]:
        """Within the block, `threads.each` has these workers' threads."""
        return sharing(self._threads)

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

    def _on_threads(
        self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], turns: bool
    ) -> Iterator[T]:
        turn = threading.Lock()

        def run(task: tuple[Any, ...]) -> T:
            with in_turn(turn) if turns else nullcontext():
                return function(*task)

        pool = ThreadPoolExecutor(self._threads, "endopy")
        try:
            yield from pool.map(run, tasks)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _on_backend(self, calls: list[Any]) -> Iterator[Any]:
        if get_active_backend(prefer="threads")[0].supports_return_generator:
            yield from joblib.Parallel(self.n_jobs, prefer="threads", return_as="generator", max_nbytes=None)(
                calls
            )
            return
        step = _TASKS_A_WORKER * joblib.effective_n_jobs(self.n_jobs)
        with joblib.Parallel(self.n_jobs, max_nbytes=None) as parallel:
            for start in range(0, len(calls), step):
                yield from parallel(calls[start : start + step])

    @property
    def _threads(self) -> int:
        return self.n_jobs if self.n_jobs > 0 else max(1, _cores() + 1 + self.n_jobs)

    @property
    def _watched(self) -> bool:
        if self.progress != "auto":
            return self.progress
        return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())

    @property
    def _bar(self) -> dict[str, Any]:
        return {"leave": False, "delay": _SECONDS_BEFORE_PROGRESS if self.progress == "auto" else 0}
