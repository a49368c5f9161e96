"""Writes a bag on a thread of its own, so that the radar is not held up when the disk is briefly slow."""

import queue
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rtpose_core.bags.writer import BagWriter, check_bag_output
from rtpose_core.errors import InputError
from rtpose_core.files.outputs import Inputs, check_space
from rtpose_core.frames.frames import Header
from rtpose_core.progress import note
from rtpose_core.topics import Topic
from rtpose_driver.recording.disk import write_speed
from rtpose_driver.sources.source import Feed, Source

BACKLOG_BYTES = 2**29
FLUSH_EVERY_S = 0.2
"""A recording that is killed loses about this much at most."""

Job = Callable[[BagWriter], None]


def log_times_ns(source: Feed) -> dict[tuple[Topic, int], int]:
    """When to log each sensor message of a bag that is being played, by the message's topic and stamp.

    Its stamp may be on another clock than the radar's, so it cannot serve as the log time. Other sources need none.
    """
    if not (isinstance(source, Source) and source.has_ros_stamps):
        return {}
    times_ns = {}
    for number, radar_ns in enumerate(source.stamps_ns.tolist()):
        for reading in source.readings(number):
            times_ns[reading.topic, reading.header.stamp_ns] = reading.log_ns(Header(radar_ns))
    return times_ns


def _contents(path: Path) -> dict[Path, tuple[int, int]]:
    """The size and the modification time of a file, or of each entry of a folder. Empty if nothing is there."""
    entries = path.iterdir() if path.is_dir() else [path]
    return {entry: (entry.stat().st_size, entry.stat().st_mtime_ns) for entry in entries if entry.exists()}


class Recorder:
    """Runs jobs that write to a bag, in order. It never drops one: when the backlog is full, `put` waits."""

    def __init__(
        self,
        path: Path,
        source: Feed,
        namespace: str,
        jobs_per_frame: int,
        rate: float,
        *,
        force: bool,
        inputs: Inputs = (),
    ) -> None:
        """`rate` is the speed of playback, where 1 is real time. The bag may replace none of the `inputs`."""
        check_bag_output(path, force=force, inputs=[source.name, *inputs])
        self._allowed_to_replace = _contents(path)
        self._path = path
        self._resolved_path = path.resolve()
        self._folder = self._resolved_path.parent
        self._source = source
        self._namespace = namespace
        self._frame_bytes = source.stored_frame_bytes()
        self._bytes_per_s = self._frame_bytes * rate / source.info.radar.frame_period_s
        backlog_frames = max(BACKLOG_BYTES // self._frame_bytes, 2)
        self._jobs: queue.Queue[Job | None] = queue.Queue(backlog_frames * jobs_per_frame)
        """None ends the recording."""
        self._small_jobs: deque[Job] = deque()
        self._thread: threading.Thread | None = None
        self._is_closed = False
        self.stalls = 0
        """How often `put` had to wait."""

    @property
    def backlog(self) -> int:
        """The number of jobs that are waiting."""
        return self._jobs.qsize()

    @property
    def started(self) -> bool:
        return self._thread is not None

    def room_s(self) -> float:
        """How long the recording can go on before the disk is full."""
        return shutil.disk_usage(self._folder).free / self._bytes_per_s

    def check_disk(self, frames: int | None) -> None:
        """Refuse a disk that has no room for this many frames, and warn of one that is too slow."""
        check_space(self._folder, (frames or 1) * self._frame_bytes)
        rate = f"{self._bytes_per_s / 1e6:.0f}" if self._bytes_per_s >= 1e6 else "under 1"
        minutes = self.room_s() / 60
        room = f"{minutes:.1f} minutes" if minutes < 120 else f"{minutes / 60:.0f} hours"
        note(f"Recording {rate} MB/s to {self._path}; there is room for {room}.")
        disk_bytes_per_s = write_speed(self._folder)
        if disk_bytes_per_s < self._bytes_per_s:
            if isinstance(self._source, Source):
                outcome = "No frame will be lost, but playback may wait"
            else:
                outcome = "Frames may be lost, and counted"
            note(f"This disk wrote only {disk_bytes_per_s / 1e6:.0f} MB/s. {outcome}.")

    def start(self, on_error: Callable[[Exception], None]) -> None:
        """Open the bag and start the thread, which calls `on_error` if writing fails.

        The first frame may come hours after the path was checked, so only what was there then is replaced.
        """
        if _contents(self._path) not in ({}, self._allowed_to_replace):
            raise InputError(
                f"{self._path} appeared or changed while the recorder waited for the first frame. "
                "It is left as it is, and nothing was recorded; choose another name"
            )
        if self._resolved_path.is_dir():
            shutil.rmtree(self._resolved_path)
        self._resolved_path.unlink(missing_ok=True)
        self._thread = threading.Thread(target=self._run, args=[on_error], name="recorder", daemon=True)
        self._thread.start()

    def put(self, job: Job) -> None:
        if self._jobs.full():
            self.stalls += 1
        self._jobs.put(job)

    def put_small(self, job: Job) -> None:
        """For a few kilobytes that go with a frame. This never waits, and takes no place in the backlog."""
        self._small_jobs.append(job)

    def close(self) -> None:
        """Wait until every job has been written, and finish the bag."""
        if self._thread:
            self._jobs.put(None)
            self._thread.join()

    def _run(self, on_error: Callable[[Exception], None]) -> None:
        try:
            with BagWriter(self._resolved_path, self._source.metadata.as_bag_data(), self._namespace) as writer:
                self._write_until_closed(writer)
        except (InputError, OSError) as error:
            on_error(InputError(f"recording ended early: {error}. The frames before that are in {self._path}"))
        except Exception as error:
            on_error(error)
        # After a failure the remaining jobs are thrown away, so that nobody waits on a full backlog.
        while not self._is_closed:
            self._is_closed = self._jobs.get() is None

    def _write_until_closed(self, writer: BagWriter) -> None:
        next_flush_s = time.monotonic() + FLUSH_EVERY_S
        while not self._is_closed:
            with suppress(queue.Empty):
                job = self._jobs.get(timeout=max(next_flush_s - time.monotonic(), 0))
                if job is None:
                    self._is_closed = True
                else:
                    job(writer)
            while self._small_jobs:
                self._small_jobs.popleft()(writer)
            if time.monotonic() >= next_flush_s:
                writer.flush()
                next_flush_s = time.monotonic() + FLUSH_EVERY_S
