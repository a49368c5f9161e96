"""The live page's LiDAR cloud and pictures. They cost more than skeletons, so they are made less often."""

import math
import threading
import time
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float64

from rtpose_core import topics
from rtpose_core.frames.frames import DenseTensor, Reading
from rtpose_core.people.skeleton import Person
from rtpose_core.rig.transforms import LIDAR, transformed
from rtpose_driver.sensors.surroundings import Surroundings
from rtpose_driver.sources.live_source import LiveSource
from rtpose_driver.sources.source import Feed, Source
from rtpose_processing.top_view import top_view
from rtpose_viz.pages.live.result import Result
from rtpose_viz.pages.packing import packed_lidar, person_rgb, picture_url
from rtpose_viz.pages.sensor_data import CameraView, SensorData

# They are made at most this often, and take at most this share of a core, however many tabs ask.
EVERY_S = 0.25
CORE_SHARE = 0.15
READINGS_KEPT = 8
"""For each sensor. Several are kept, so that a late result is drawn with its own frame's."""
MAX_READING_AGE_NS = 10**9
PICTURE_WIDTH_PX = 640
SENSOR_OF = {topic: sensor for sensor, sensor_topics in topics.OF_SENSOR.items() for topic in sensor_topics}
CAMERA_INFOS = {topics.camera_info(side) for side in topics.SIDES}


class _Kept(NamedTuple):
    stamp_ns: int
    """On the radar's clock, which a recorded sensor's own stamp need not be."""
    reading: Reading


class LiveSensors:
    """Keeps the latest readings without decoding them, and decodes some when a browser asks."""

    def __init__(self, source: Feed, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        self._to_floor = source.info.radar.mount.to_floor
        # Other threads add to these, so they are read through copies.
        self._kept: dict[str, deque[_Kept]] = {}
        self._camera_infos: dict[topics.Topic, Reading] = {}

        self._lock = threading.Lock()
        self._due_s = 0.0
        self._made_for: int | None = None
        self._made: dict[str, object] | None = None
        if isinstance(source, LiveSource):
            self._kept = {sensor: deque(maxlen=READINGS_KEPT) for sensor in source.driven_sensors}
        elif isinstance(source, Source):
            self._warm_up(source)

    def _warm_up(self, source: Source) -> None:
        """The first cloud is slow to make, and the first frame may hold the only camera_info."""
        first = Surroundings(source.transforms, source.radar_frame)
        SensorData.of(first.at(int(source.stamps_ns[0]), source.readings(0)))
        self._surroundings.lenses |= first.lenses

    @property
    def has_any(self) -> bool:
        return bool(self._kept)

    def add(self, reading: Reading, stamp_ns: int) -> None:
        if reading.topic in CAMERA_INFOS:
            self._camera_infos[reading.topic] = reading
        else:
            kept = self._kept.setdefault(SENSOR_OF[reading.topic], deque(maxlen=READINGS_KEPT))
            kept.append(_Kept(stamp_ns, reading))

    def as_json(self, result: Result) -> dict[str, object] | None:
        """What goes with this result, or with an earlier one if it is too soon to decode again."""
        with self._lock:
            started_s = time.monotonic()
            if result.number != self._made_for and started_s >= self._due_s:
                started_cpu_s = time.thread_time()
                self._made = self._decoded(result)
                self._made_for = result.number
                self._due_s = started_s + max(EVERY_S, (time.thread_time() - started_cpu_s) / CORE_SHARE)
            return self._made

    def close(self) -> None:
        """Wait for any decoding, and start no more. Python may crash if it exits while a thread is inside OpenCV."""
        with self._lock:
            self._due_s = math.inf

    def _decoded(self, result: Result) -> dict[str, object]:
        stamp_ns = result.header.stamp_ns
        readings = list(self._camera_infos.copy().values())
        silent = []
        for sensor, kept in self._kept.copy().items():
            nearest = min(kept.copy(), key=lambda one: abs(one.stamp_ns - stamp_ns), default=None)
            if nearest and abs(nearest.stamp_ns - stamp_ns) < MAX_READING_AGE_NS:
                readings.append(nearest.reading)
            elif nearest is None or nearest.stamp_ns < stamp_ns:
                silent.append("The LiDAR sends nothing." if sensor == LIDAR else f"The {sensor} camera sends nothing.")
        data = SensorData.of(self._surroundings.at(stamp_ns, readings))
        return {
            "number": result.number,
            "lidar": None if data.cloud is None else packed_lidar(transformed(self._to_floor, data.cloud)),
            "cameras": {side: _camera_json(view, result.people) for side, view in data.cameras.items()},
            "echoes": _echoes_json(result.tensor, self._to_floor) if isinstance(result.tensor, DenseTensor) else None,
            "problems": silent + data.problems,
        }


def _camera_json(view: CameraView, people: tuple[Person, ...]) -> dict[str, object]:
    """A joint is given as shares of the picture's width and height, or as None if the lens cannot see it."""
    rows, columns, _ = view.picture.shape
    size = (PICTURE_WIDTH_PX, max(round(PICTURE_WIDTH_PX * rows / columns), 1))
    drawn = []
    if view.calibration:
        for person in people:
            shares = (view.calibration.pixels_of(person) + 0.5) / (columns, rows)
            joints = [share.round(4).tolist() if np.isfinite(share).all() else None for share in shares]
            drawn.append({"colour": person_rgb(person.id), "joints": joints})
    return {"picture": picture_url(np.asarray(cv2.resize(view.picture, size), np.uint8)), "people": drawn}


def _echoes_json(tensor: DenseTensor, to_floor: Float64[np.ndarray, "4 4"]) -> dict[str, object]:
    """The tensor from above, with the places of the picture's top left, top right and bottom left corners."""
    near_m, right_m, _ = tensor.grid.origin_m - tensor.grid.step_m / 2
    depth_m, width_m, _ = tensor.grid.extent_m
    far_m = near_m + depth_m
    left_m = right_m + width_m
    corners = np.array([[far_m, left_m, 0], [far_m, right_m, 0], [near_m, left_m, 0]])
    return {"picture": picture_url(top_view(tensor)), "corners": transformed(to_floor, corners).round(3).tolist()}
