"""A recording's LiDAR and cameras, frame by frame, with their poses in the base frame."""

import numpy as np
from jaxtyping import Float64

from rtpose_core.errors import InputError
from rtpose_core.frames.stamps import NO_MATCH, nearest_within
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.rig import Rig
from rtpose_core.rig.transforms import LIDAR
from rtpose_core.topics import SIDES
from rtpose_driver.sensors.surroundings import PlacedReading, Surroundings
from rtpose_driver.sources.source import Source

MAX_DELAY_S = 0.5
"""A sensor whose stamp is farther than this from the radar's is on another clock, and is not late."""
SHARED_SCAN_NS = 55_000_000
"""A radar may be faster than the LiDAR. A frame with no scan of its own takes the nearest, if it is this near."""


class Recording:
    """What the other sensors recorded at each radar frame. Their data is read only when it is asked for."""

    def __init__(self, source: Source, rig: Rig | None = None) -> None:
        """The rig gives a camera's lens where the recording has none."""
        self.source = source
        surroundings = Surroundings(source.transforms, source.radar_frame)
        self.frames = [
            surroundings.at(stamp_ns, source.readings(number))
            for number, stamp_ns in enumerate(source.stamps_ns.tolist())
        ]
        self.has_lidar = any(LIDAR in frame for frame in self.frames)
        self._share_scans()
        self.lenses: dict[str, Lens] = dict(rig.cameras.by_side()) if rig else {}
        self.lenses.update(surroundings.lenses)
        self._first_images: dict[str, PlacedReading] = {}
        for side in SIDES:
            first = next((frame[side] for frame in self.frames if side in frame), None)
            if first is not None:
                self._first_images[side] = first

    def _share_scans(self) -> None:
        stamps_ns = self.source.stamps_ns
        scanned = [number for number, frame in enumerate(self.frames) if LIDAR in frame]
        scanned.sort(key=lambda number: stamps_ns[number])
        matches = nearest_within(stamps_ns[scanned], stamps_ns, SHARED_SCAN_NS)
        for frame, match in zip(self.frames, matches.tolist(), strict=True):
            if LIDAR not in frame and match != NO_MATCH:
                frame[LIDAR] = self.frames[scanned[match]][LIDAR]

    @property
    def sides(self) -> list[str]:
        """The cameras that have any image."""
        return list(self._first_images)

    def pose(self, sensor: PlacedReading) -> Float64[np.ndarray, "4 4"]:
        """The pose of a message's sensor in the base frame."""
        return self.source.info.radar.mount.matrix @ sensor.known_pose()

    def camera(self, side: str) -> tuple[Lens, Float64[np.ndarray, "4 4"]]:
        """A camera's lens and pose. A camera that is missing or has no calibration is refused."""
        if side not in self._first_images:
            raise InputError(f"{self.source.name} has no {side} camera")
        if side not in self.lenses:
            raise InputError(
                f"the {side} camera of {self.source.name} has no calibration: its camera_info is missing or empty. "
                "Pass --rig with a rig file that has its lens"
            )
        return self.lenses[side], self.pose(self._first_images[side])

    def image_size(self, side: str) -> tuple[int, int]:
        """Width and height, in pixels."""
        height, width, _ = self._first_images[side].pixels().shape
        return width, height

    def sensors(self, number: int) -> dict[str, PlacedReading]:
        """One frame's messages. Each camera has its lens, from wherever in the recording or the rig that was found."""
        return {name: sensor._replace(lens=self.lenses.get(name)) for name, sensor in self.frames[number].items()}

    def delay_s(self, number: int, name: str) -> float:
        """How long after a radar frame a sensor took its message for that frame. It is 0 if that is not known."""
        sensor = self.frames[number].get(name)
        if sensor is None:
            return 0.0
        delay_s = (sensor.reading.header.stamp_ns - int(self.source.stamps_ns[number])) / 1e9
        return delay_s if abs(delay_s) < MAX_DELAY_S else 0.0
