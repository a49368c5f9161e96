"""Writes a bag on a thread of its own, so that a slow moment of the disk does not hold up the radar."""

import queue
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rtpose_core.bags.writer import BagWriter, check_bag_output
from rtpose_core.errors import InputError
from rtpose_core.files.outputs import Inputs, check_space
from rtpose_core.frames.frames import Header
from rtpose_core.messages.topics import Topic
from rtpose_core.progress import note
from rtpose_driver.recording.disk import write_speed
from rtpose_driver.sources.source import Feed, Source

BACKLOG_BYTES = 2**29
FLUSH_EVERY_S = 0.2
"""About the most that a killed recording loses."""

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


def _contents(path: Path) -> dict[Path, tuple[int, int]]:
    """The size and the time of a file, or of each entry of a folder."""
    entries = path.iterdir() if path.is_dir() else [path]
    return {entry: (entry.stat().st_size, entry.stat().st_mtime_ns) for entry in entries if entry.exists()}


class Recorder:
    """It never drops anything: when the backlog is full, `put` waits."""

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
        check_bag_output(path, force=force, inputs=[source.name, *inputs])
        self._allowed_to_replace = _contents(path)
        self._path, self._source, self._namespace = path, source, namespace
        self._place = path.resolve()
        self._folder = self._place.parent
        self._frame_bytes = source.stored_frame_bytes()
        self._bytes_per_s = self._frame_bytes * rate / source.info.radar.frame_period_s
        self._jobs: queue.Queue[Job | None] = queue.Queue(max(BACKLOG_BYTES // self._frame_bytes, 2) * jobs_per_frame)
        self._thread: threading.Thread | None = None
        self._is_closed = False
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
        """The first frame may come hours after the path was checked, so only what was there then is replaced."""
        if _contents(self._path) not in ({}, self._allowed_to_replace):
            raise InputError(
                f"{self._path} appeared or changed while the recorder waited for the first frame. "
                "It is left as it is, and nothing was recorded; choose another name"
            )
        if self._place.is_dir():
            shutil.rmtree(self._place)
        self._place.unlink(missing_ok=True)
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
        try:
            with BagWriter(self._place, self._source.metadata.as_bag_data(), self._namespace) as writer:
                self._write_until_closed(writer)
        except (InputError, OSError) as error:
            on_error(InputError(f"recording ended early: {error}. The frames before that are in {self._path}"))
        except Exception as error:
            on_error(error)
        while not self._is_closed:  # after a failure, so that nobody waits on a full backlog
            self._is_closed = self._jobs.get() is None

    def _write_until_closed(self, writer: BagWriter) -> None:
        flush_s = time.monotonic() + FLUSH_EVERY_S
        while not self._is_closed:
            with suppress(queue.Empty):
                if job := self._jobs.get(timeout=max(flush_s - time.monotonic(), 0)):
                    job(writer)
                else:
                    self._is_closed = True
            if time.monotonic() >= flush_s:
                writer.flush()
                flush_s = time.monotonic() + FLUSH_EVERY_S
