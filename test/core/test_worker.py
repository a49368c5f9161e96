import threading

from rtpose_core.worker import Worker


def test_a_slow_stage_drops_the_oldest_and_counts_it():
    started, release, done = threading.Event(), threading.Event(), []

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
