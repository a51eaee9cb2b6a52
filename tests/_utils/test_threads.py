"""Sharing work among threads."""

import threading

import pytest

from endopy._utils import threads
from endopy._utils.threads import each, sharing, spans


def test_items_are_shared_and_keep_their_order():
    meeting = threading.Barrier(3, timeout=30)

    def work(item):
        meeting.wait()
        return sum(each(lambda other: item * other, range(4)))

    with sharing(3):
        assert each(work, range(6)) == [0, 6, 12, 18, 24, 30]
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("endopy")]


@pytest.mark.parametrize(("count", "length"), [(1, threads.LEAST_LENGTH), (4, threads.LEAST_LENGTH - 1)])
def test_one_thread_or_short_arrays_stay_with_the_caller(count, length):
    with sharing(count):
        assert set(each(lambda _: threading.get_ident(), range(50), length)) == {threading.get_ident()}


def test_the_first_error_is_raised_and_ends_the_work():
    meeting, begun = threading.Barrier(2, timeout=30), []

    def work(item):
        begun.append(item)
        meeting.wait()
        raise ValueError(item)

    with sharing(2), pytest.raises(ValueError, match=r"^0$"):
        each(work, range(100))
    assert sorted(begun) == [0, 1]


@pytest.mark.parametrize(("total", "most"), [(0, 5), (1, 0), (3, 1), (7, 3), (10, 10), (1000, 7)])
def test_spans_cover_the_range(total, most):
    runs = [list(range(total)[span]) for span in spans(total, most)]
    assert [item for run in runs for item in run] == list(range(total))
    assert min(total, 1) <= min(map(len, runs)) <= max(map(len, runs)) <= max(most, 1)
