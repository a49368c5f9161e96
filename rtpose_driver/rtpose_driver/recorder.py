"""Writes a bag on a thread of its own, so that a slow moment of the disk does not hold up the radar."""

import queue
import shutil
import threading
from collections.abc import Callable
from pathlib import Path

from rtpose_core.bags.writer import BagWriter, check_bag_output
from rtpose_core.errors import InputError
from rtpose_core.frames import Header
from rtpose_core.outputs import check_space
from rtpose_core.progress import note
from rtpose_core.topics import Topic
from rtpose_driver.disk import write_speed
from rtpose_driver.sources.source import Feed, Source

BACKLOG_BYTES = 2**29

Job = Callable[[BagWriter], None]


def log_times_ns(source: Feed) -> dict[tuple[Topic, int], int]:
    """By topic and stamp, for a bag's sensors, whose stamps may be on another clock than the radar's."""
    if not (isinstance(source, Source) and source.has_ros_stamps):
        return {}
    return {
        (reading.topic, reading.header.stamp_ns): reading.log_ns(Header(radar_ns))
        for number, radar_ns in enumerate(source.stamps_ns.tolist())
        for reading in source.readings(number)
    }


class Recorder:
    """It never drops anything: when the backlog is full, `put` waits."""

    def __init__(
        self, path: Path, source: Feed, namespace: str, jobs_per_frame: int, rate: float, *, force: bool
    ) -> None:
        check_bag_output(path, force=force, inputs=[source.name])
        self._path, self._source, self._namespace = path, source, namespace
        self._folder, self._frame_bytes = path.resolve().parent, source.stored_frame_bytes()
        self._bytes_per_s = self._frame_bytes * rate / source.info.radar.frame_period_s
        self._jobs: queue.Queue[Job | None] = queue.Queue(max(BACKLOG_BYTES // self._frame_bytes, 2) * jobs_per_frame)
        self._thread: threading.Thread | None = None
        self.stalls = 0

    @property
    def backlog(self) -> int:
        return self._jobs.qsize()

    @property
    def started(self) -> bool:
        return self._thread is not None

    def room_s(self) -> float:
        return shutil.disk_usage(self._folder).free / self._bytes_per_s

    def check_disk(self, frames: int | None) -> None:
        check_space(self._folder, (frames or 1) * self._frame_bytes)
        note(
            f"Recording {self._bytes_per_s / 1e6:.0f} MB/s to {self._path}; "
            f"there is room for {self.room_s() / 60:.1f} minutes."
        )
        if (speed := write_speed(self._folder)) < self._bytes_per_s:
            stored = isinstance(self._source, Source)
            outcome = "No frame will be lost, but playback may wait" if stored else "Frames may be lost, and counted"
            note(f"This disk wrote only {speed / 1e6:.0f} MB/s. {outcome}.")

    def start(self, on_error: Callable[[Exception], None]) -> None:
        if self._path.is_dir():
            shutil.rmtree(self._path)
        self._path.unlink(missing_ok=True)
        self._thread = threading.Thread(target=self._run, args=[on_error], name="recorder", daemon=True)
        self._thread.start()

    def put(self, job: Job) -> None:
        self.stalls += self._jobs.full()
        self._jobs.put(job)

    def close(self) -> None:
        if self._thread:
            self._jobs.put(None)
            self._thread.join()

    def _run(self, on_error: Callable[[Exception], None]) -> None:
        jobs = iter(self._jobs.get, None)
        try:
            with BagWriter(self._path, self._source.metadata.as_bag_data(), self._namespace) as writer:
                for job in jobs:
                    job(writer)
        except (InputError, OSError) as error:
            on_error(InputError(f"recording ended early: {error}. The frames before that are in {self._path}"))
        except Exception as error:
            on_error(error)
        for _ in jobs:  # after a failure, so that nobody waits on a full backlog
            pass
