import threading

import pytest

from rtpose_core.compute.parallel import ITEMS_AHEAD, THREADS, map_ahead, parallel_map


def test_work_ahead_keeps_its_order_and_may_itself_be_parallel():
    def sum_below(limit):
        return sum(parallel_map(abs, range(limit)))

    assert list(map_ahead(sum_below, range(20))) == [sum(range(limit)) for limit in range(20)]


def test_only_a_few_items_are_taken_ahead():
    items = iter(range(100))
    next(map_ahead(abs, items))
    assert next(items) == ITEMS_AHEAD + 1


@pytest.mark.skipif(THREADS < 2, reason="there is one core")
def test_two_items_are_under_way_at_once():
    meeting = threading.Barrier(2, timeout=30)
    assert sorted(map_ahead(lambda _: meeting.wait(), range(2))) == [0, 1]
