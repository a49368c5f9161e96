import threading
import time

from rtpose_core.graph.gaps import GapCounter
from rtpose_core.graph.worker import Worker


def test_a_slow_stage_drops_the_oldest_and_counts_it():
    started = threading.Event()
    release = threading.Event()
    done = []

    def work(item):
        started.set()
        release.wait()
        done.append(item)

    worker = Worker("test", work, done.append)
    worker.submit(0)
    started.wait()
    for item in range(1, 6):
        worker.submit(item)
    release.set()
    worker.close()
    assert (done, worker.done, worker.dropped) == ([0, 4, 5], 3, 3)


def test_a_caller_that_waits_loses_nothing_and_is_not_left_waiting_by_a_failure():
    done = []
    errors = []

    def work(item):
        time.sleep(0.002)
        done.append(1 / (10 - item))

    worker = Worker("test", work, errors.append)
    for item in range(20):
        worker.submit(item, wait=True)
    worker.close()
    assert (len(done), [type(error) for error in errors]) == (10, [ZeroDivisionError])


def test_gaps_are_counted_and_a_late_start_and_a_restart_are_told():
    told = []
    gaps = GapCounter(told.append)
    for number in (7, 8, 11, 0, 1, 3):
        gaps.add(number)
    assert gaps.missing == 3
    late_start, restart = told
    assert late_start.startswith("starting at radar frame 7;")
    assert restart.startswith("radar frame 0 follows 11:")


def test_what_piles_up_during_the_preparation_is_kept_and_what_is_beyond_the_room_is_counted():
    done = []
    worker = Worker("test", done.append, done.append, paused=True)
    worker.allow_backlog(8)
    for item in range(13):
        worker.submit(item)
    worker.resume_after(lambda: done.append("prepared"))
    worker.close()
    assert (done, worker.dropped_while_paused, worker.dropped) == (["prepared", *range(3, 13)], 3, 0)


def test_a_worker_that_was_never_resumed_counts_what_it_held():
    worker = Worker("test", print, print, paused=True)
    worker.submit(0)
    worker.close()
    assert (worker.done, worker.dropped_while_paused) == (0, 1)
