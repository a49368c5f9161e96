"""A recording's LiDAR and cameras, frame by frame, with their places in the base frame."""

from bisect import bisect

import numpy as np
from jaxtyping import Float64

from rtpose_core.errors import InputError
from rtpose_core.messages.topics import SIDES
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.rig import Rig
from rtpose_core.rig.transforms import LIDAR
from rtpose_driver.sensors.surroundings import Sighted, Surroundings
from rtpose_driver.sources.source import Source

MOST_SKEW_S = 0.5
"""More than this is another clock, and not a late look."""
SHARED_SCAN_S = 0.055
"""A radar may be faster than the LiDAR. A frame with no scan of its own takes the nearest, if it is this near."""


class Recording:
    def __init__(self, source: Source, rig: Rig | None = None) -> None:
        """The rig gives a camera's lens where the recording has none."""
        self.source, around = source, Surroundings(source.transforms, source.radar_frame)
        self.frames = [around.at(stamp, source.readings(n)) for n, stamp in enumerate(source.stamps_ns.tolist())]
        self._share_scans()
        self.lenses: dict[str, Lens] = {**(rig.cameras.by_side() if rig else {}), **around.lenses}
        self._first = {
            side: seen for side in SIDES if (seen := next((f[side] for f in self.frames if side in f), None))
        }

    def _share_scans(self) -> None:
        scanned = [number for number, frame in enumerate(self.frames) if LIDAR in frame]
        stamps_s = (self.source.stamps_ns - self.source.stamps_ns[0]) / 1e9
        for number, frame in enumerate(self.frames):
            position = bisect(scanned, number)
            around = scanned[max(position - 1, 0) : position + 1]
            gaps_s = np.abs(stamps_s[around] - stamps_s[number])
            if around and gaps_s.min() <= SHARED_SCAN_S:
                frame[LIDAR] = self.frames[around[gaps_s.argmin()]][LIDAR]

    @property
    def sides(self) -> list[str]:
        return list(self._first)

    def pose(self, sighted: Sighted) -> Float64[np.ndarray, "4 4"]:
        return self.source.info.radar.mount.matrix @ sighted.known_pose()

    def camera(self, side: str) -> tuple[Lens, Float64[np.ndarray, "4 4"]]:
        if side not in self._first:
            raise InputError(f"{self.source.name} has no {side} camera")
        if side not in self.lenses:
            raise InputError(
                f"the {side} camera of {self.source.name} has no calibration: its camera_info is missing or empty. "
                "Pass --rig with a rig file that has its lens"
            )
        return self.lenses[side], self.pose(self._first[side])

    def image_size(self, side: str) -> tuple[int, int]:
        height, width, _ = self._first[side].pixels().shape
        return width, height

    def sensors(self, number: int) -> dict[str, Sighted]:
        """With each camera's lens, wherever in the recording or the rig that was found."""
        return {name: seen._replace(lens=self.lenses.get(name)) for name, seen in self.frames[number].items()}

    def late_s(self, number: int, sensor: str) -> float:
        sighted = self.frames[number].get(sensor)
        late_s = (sighted.reading.header.stamp_ns - int(self.source.stamps_ns[number])) / 1e9 if sighted else 0.0
        return late_s if abs(late_s) < MOST_SKEW_S else 0.0
