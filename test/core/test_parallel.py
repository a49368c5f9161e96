import threading

import pytest

from rtpose_core.compute.parallel import ITEMS_AHEAD, THREADS, ahead, parallel_map


def test_work_ahead_keeps_its_order_and_may_itself_be_parallel():
    assert list(ahead(lambda n: sum(parallel_map(abs, range(n))), range(20))) == [n * (n - 1) // 2 for n in range(20)]


def test_only_a_few_items_are_taken_ahead():
    items = iter(range(100))
    next(ahead(abs, items))
    assert next(items) == ITEMS_AHEAD + 1


@pytest.mark.skipif(THREADS < 2, reason="there is one core")
def test_two_items_are_under_way_at_once():
    meeting = threading.Barrier(2, timeout=30)
    assert sorted(ahead(lambda _: meeting.wait(), range(2))) == [0, 1]
