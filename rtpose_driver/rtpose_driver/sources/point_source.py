"""A recording of a radar's own points, held in memory."""

import numpy as np
from jaxtyping import Float32, Int, Int64

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import MAX_FRAME_POINTS, Header, PointFrame, RadarPoints
from rtpose_core.rig.radar import PointInfo, PointRadar
from rtpose_core.rig.transforms import BASE_FRAME, RADAR_FRAME, Transform
from rtpose_driver.readers.point_checks import check_points
from rtpose_driver.sources.source import Source


class PointSource(Source):
    """The rows of `table` are in the order of their frames, and `counts` says how many each frame has."""

    def __init__(
        self,
        name: str,
        table: Float32[np.ndarray, "point 5"],
        counts: Int[np.ndarray, " frame"],
        stamps_ns: Int64[np.ndarray, " frame"],
        radar: PointRadar,
        incomplete: frozenset[int] = frozenset(),
    ) -> None:
        if len(counts) == len(incomplete):
            raise InputError(f"{name} has no whole frame")
        if counts.max() > MAX_FRAME_POINTS:
            raise InputError(
                f"{name}: frame {counts.argmax()} has {counts.max():,} points; the limit is {MAX_FRAME_POINTS:,}"
            )
        check_points(table, name)
        self.name = name
        self.info = PointInfo(radar=radar)
        self.transforms = (Transform(BASE_FRAME, RADAR_FRAME, radar.mount.matrix),)
        self.stamps_ns = np.asarray(stamps_ns, np.int64)
        self.incomplete = incomplete
        self._table = np.asarray(table, np.float32)
        self._starts = np.concatenate([[0], np.cumsum(counts)])

    def read(self, number: int) -> PointFrame:
        """The points are a copy, so a caller that changes them leaves the recording as it is."""
        rows = self._table[self._starts[number] : self._starts[number + 1]].copy()
        header = Header(int(self.stamps_ns[number]))
        return PointFrame(header, number, RadarPoints.of(rows), number not in self.incomplete)

    def point_counts(self) -> Int64[np.ndarray, " frame"]:
        return np.diff(self._starts)
