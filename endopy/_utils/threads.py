"""Sharing short pieces of work among threads, without handing the threads from call to call.

joblib starts its threads anew for each call and polls for their results every 10 ms, which is longer than most
pieces take. Two rules make `each` pay:

- The pieces never depend on the number of threads, so neither does the result.
- A piece spends its time in kernels, or in NumPy calls on long arrays. The operator `@` keeps Python's lock unless
  its result is large, whereas `np.dot` always gives it up.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, NamedTuple, TypeVar

S = TypeVar("S")
T = TypeVar("T")

MOST_THREADS = 8
"""More would mostly wait for Python's lock, each with its own scratch arrays."""
LEAST_LENGTH = 16_000
"""NumPy calls on shorter arrays end before another thread has woken, and two threads are then slower than one."""
_CELLS_A_PIECE = 1 << 17


class _Helpers(NamedTuple):
    pool: ThreadPoolExecutor
    number: int


_HELPERS: ContextVar[_Helpers | None] = ContextVar("helpers", default=None)
_TURN: ContextVar["threading.Lock | None"] = ContextVar("turn", default=None)


@contextmanager
def sharing(threads: int) -> Iterator[None]:
    """Let `each` use this many threads within the block, unless an outer block has given it some."""
    number = min(threads, MOST_THREADS) - 1
    if number < 1 or _HELPERS.get():
        yield
        return
    with ThreadPoolExecutor(number, "endopy") as pool:
        token = _HELPERS.set(_Helpers(pool, number))
        try:
            yield
        finally:
            _HELPERS.reset(token)


def each(function: Callable[[S], T], items: Iterable[S], length: int = LEAST_LENGTH) -> list[T]:
    """`[function(item) for item in items]`, with the help of idle threads. It works on arrays of this `length`.

    The caller takes items too, and waits only for those that others have begun, so calls can be nested. If several
    items fail, the error is that of the first.
    """
    helpers, waiting = _HELPERS.get(), list(enumerate(items))
    if helpers is None or len(waiting) < 2 or length < LEAST_LENGTH:
        return [function(item) for _, item in waiting]
    results: list[Any] = [None] * len(waiting)
    errors: dict[int, Exception] = {}
    queue = iter(waiting)

    def work() -> None:
        for number, item in queue:
            try:
                results[number] = function(item)
            except Exception as error:
                errors[number] = error
                waiting.clear()

    calls = [helpers.pool.submit(copy_context().run, work) for _ in waiting[1 : helpers.number + 1]]
    try:
        work()
    finally:
        waiting.clear()
        wait([call for call in calls if not call.cancel()])
    if errors:
        raise errors[min(errors)]
    return results


def together(*calls: Callable[[], Any], length: int = LEAST_LENGTH) -> list[Any]:
    """The results of calls that do not depend on each other. Put the longest first."""
    return each(lambda call: call(), calls, length)


@contextmanager
def in_turn(turn: "threading.Lock") -> Iterator[None]:
    """Run a block of many short calls while no other thread that takes this `turn` does, except what it sets `aside`.

    Else the threads would hand Python's lock to and fro at each call, which takes longer than the call.
    """
    token = _TURN.set(turn)
    try:
        with turn:
            yield
    finally:
        _TURN.reset(token)


def aside(kernel: Callable[..., T], *arguments: Any) -> T:
    """Call a long kernel, and let another thread have its turn meanwhile."""
    if (turn := _TURN.get()) is None:
        return kernel(*arguments)
    turn.release()
    try:
        return kernel(*arguments)
    finally:
        turn.acquire()


def spans(total: int, most: int) -> list[slice]:
    """Cut `range(total)` into even runs of at most `most`. There is one, or an even number, so that two threads end
    together."""
    count = max(1, -(-total // max(most, 1)))
    count += count % 2 if 1 < count < total else 0
    return [slice(total * i // count, total * (i + 1) // count) for i in range(count)]


def pieces(count: int, length: int) -> list[slice]:
    """`spans` of `count` arrays of this `length`, each of which about fills a core's cache."""
    return spans(count, _CELLS_A_PIECE // max(length, 1))
