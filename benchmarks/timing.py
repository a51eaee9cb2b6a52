"""The clocks and the memory gauge that the benchmarks share."""

import multiprocessing
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import psutil


class Cost(NamedTuple):
    """CPU seconds, the process's peak memory in MB, how much of that the work added, and what it returned."""

    seconds: float
    peak: float
    added: float
    result: Any


def cpu_seconds(
    work: Callable[[], Any], repeats: int = 3, clock: Callable[[], float] = time.process_time
) -> float:
    """The best of `repeats` runs."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def cost(work: Callable[[], Any], warm_up: Callable[[], Any], repeats: int = 1) -> Cost:
    """Run `work` in a process of its own, after `warm_up` has loaded the kernels. Both must pickle."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_cost, work, warm_up, repeats).result()


def _cost(work: Callable[[], Any], warm_up: Callable[[], Any], repeats: int) -> Cost:
    warm_up()
    process, done, results = psutil.Process(), threading.Event(), []
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    seconds = cpu_seconds(lambda: results.append(work()), repeats)
    done.set()
    return Cost(seconds, max(sizes) / 1e6, (max(sizes) - sizes[0]) / 1e6, results[0])
