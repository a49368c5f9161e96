import threading
from operator import length_hint

import pytest

from rtpose_core.compute.first_run import compiling_beside
from rtpose_core.compute.parallel import ITEMS_AHEAD, THREADS, kernel, map_ahead, map_in_batches, parallel_map


def test_work_ahead_keeps_its_order_and_may_itself_be_parallel():
    def sum_below(limit):
        return sum(parallel_map(abs, range(limit)))

    assert list(map_ahead(sum_below, range(20))) == [sum(range(limit)) for limit in range(20)]


def test_only_a_few_items_are_taken_ahead():
    items = iter(range(100))
    next(map_ahead(abs, items))
    assert next(items) == ITEMS_AHEAD + 1


def test_batches_start_small_and_give_every_result_before_an_error():
    items = iter(range(100, -100, -1))
    results = map_in_batches(lambda item: 1 / item, items)
    assert next(results) == 1 / 100
    assert length_hint(items) == 200 - THREADS
    assert [next(results) for _ in range(99)] == [1 / item for item in range(99, 0, -1)]
    with pytest.raises(ZeroDivisionError):
        next(results)


@pytest.mark.skipif(THREADS < 2, reason="there is one core")
def test_two_items_are_under_way_at_once():
    meeting = threading.Barrier(2, timeout=30)
    assert sorted(map_ahead(lambda _: meeting.wait(), range(2))) == [0, 1]


@pytest.mark.skipif(THREADS < 2, reason="there is one core")
def test_another_process_helps_only_if_a_kernel_must_be_compiled(tmp_path, monkeypatch):
    sign = tmp_path / "helped"
    (tmp_path / "helping.py").write_text(f"open({str(sign)!r}, 'w').close()")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    doubled = kernel(lambda number: 2 * number, cache=False)
    for must_compile in (True, False):
        with compiling_beside("helping"):
            assert doubled(2) == 4
        assert sign.exists() == must_compile
        sign.unlink(missing_ok=True)
