"""What the sensors saw in each frame, in the form that the review page's scripts read."""

import threading
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Float64

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import RadarPoints
from rtpose_core.frames.grid import REALTIME
from rtpose_core.rig.radar import PointInfo
from rtpose_core.rig.transforms import LIDAR, transformed
from rtpose_dataset.annotation.recording import Recording
from rtpose_processing.processor import Processor
from rtpose_viz.pages.packing import packed_lidar, packed_radar, picture_url
from rtpose_viz.pages.sensor_data import CameraCalibration, SensorData

ASSUMED_HEIGHT_M = 1.0
"""It is only for drawing. Labels are saved in the radar's frame, so they do not depend on it."""
NEIGHBOURS = 2
"""A radar's own points are too few to show a body, so those of this many frames on each side are shown too."""
FRAMES_KEPT = 8
MAX_LIDAR_POINTS = 30_000


class Sensors(NamedTuple):
    """The LiDAR and the cameras."""

    json: dict[str, object]
    calibrations: dict[str, CameraCalibration]


class Radar(NamedTuple):
    json: dict[str, object]
    moving_points: Float[np.ndarray, "point 3"] = np.empty((0, 3))
    """In level axes on the floor."""


class Frames:
    """Any thread may call `sensors` and `radar`. A sensor that cannot be read is named, and hides no other."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._source = recording.source
        info = self._source.info
        self.has_own_points = isinstance(info, PointInfo)
        self.is_floor_known = not isinstance(info, PointInfo) or info.radar.height_known
        self.to_floor: Float64[np.ndarray, "4 4"] = info.radar.mount.to_floor
        if not self.is_floor_known:
            self.to_floor[2, 3] = ASSUMED_HEIGHT_M
        self.from_floor = np.linalg.inv(self.to_floor)

        self._processor = Processor(info, REALTIME)
        self._sensors_lock = threading.Lock()
        self._radar_lock = threading.Lock()
        self.sensors = lru_cache(FRAMES_KEPT)(self._sensors)
        self.radar = lru_cache(FRAMES_KEPT)(self._radar)

    def _sensors(self, number: int) -> Sensors:
        with self._sensors_lock:
            return self._read_sensors(number)

    def _radar(self, number: int) -> Radar:
        with self._radar_lock:
            return self._read_radar(number)

    def _read_sensors(self, number: int) -> Sensors:
        readings = self._recording.sensors(number)
        data = SensorData.of(readings)
        if self._recording.has_lidar and LIDAR not in readings:
            data.problems.append("The LiDAR has no scan of this frame.")
        cameras = {}
        calibrations = {}
        for side, camera in data.cameras.items():
            rows, columns, _ = camera.picture.shape
            cameras[side] = {"url": picture_url(camera.picture), "size": (columns, rows)}
            if camera.calibration:
                calibrations[side] = camera.calibration
        lidar = "" if data.cloud is None else packed_lidar(transformed(self.to_floor, data.cloud), MAX_LIDAR_POINTS)
        return Sensors({"lidar": lidar, "cameras": cameras, "problems": data.problems}, calibrations)

    def _read_radar(self, number: int) -> Radar:
        try:
            points = self._points(number)
        except (InputError, OSError) as error:
            return Radar({"points": "", "neighbours": [], "problems": [f"No radar points: {error}."]})
        problems = [f"The radar's data has a fault: {finding}." for finding in points.health.findings]
        if len(points.xyz_m) == 0:
            problems.append("The radar found no points in this frame.")
        neighbours = self._neighbours(number) if self.has_own_points else []
        content: dict[str, object] = {
            "points": packed_radar(points, self.to_floor),
            "neighbours": [packed_radar(others, self.to_floor) for others in neighbours],
            "problems": problems,
        }
        moving = np.vstack([one.xyz_m[one.velocity_mps != 0] for one in (points, *neighbours)])
        return Radar(content, transformed(self.to_floor, moving))

    def _points(self, number: int) -> RadarPoints:
        if number in self._source.incomplete:
            raise InputError("a part of this frame was lost")
        return self._processor(self._source.read(number)).points

    def _neighbours(self, number: int) -> list[RadarPoints]:
        neighbours = []
        for other in range(max(number - NEIGHBOURS, 0), min(number + NEIGHBOURS + 1, len(self._source))):
            if other != number:
                with suppress(InputError, OSError):  # it is named when that frame is shown
                    neighbours.append(self._points(other))
        return neighbours
