"""A recording of a radar's own points, held in memory."""

import numpy as np
from jaxtyping import Float32, Int, Int64

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import MAX_FRAME_POINTS, Header, PointFrame, RadarPoints
from rtpose_core.rig.radar import PointInfo, PointRadar
from rtpose_driver.readers.point_checks import check_points
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.sources.source import Source


class PointSource(Source):
    """A source whose points are all read when it is opened."""

    def __init__(
        self,
        name: str,
        table: Float32[np.ndarray, "point 5"],
        counts: Int[np.ndarray, " frame"],
        stamps_ns: Int64[np.ndarray, " frame"],
        radar: PointRadar,
        options: RadarOptions,
        incomplete: frozenset[int] = frozenset(),
    ) -> None:
        """`table` holds every frame's points in order, and `counts` says how many each frame has.

        Its columns are `POINT_COLUMNS`, in metres and in our axes. Make `radar` with `options.point_radar`.
        """
        if len(counts) == len(incomplete):
            raise InputError(f"{name} has no whole frame")
        if counts.max() > MAX_FRAME_POINTS:
            raise InputError(
                f"{name}: frame {counts.argmax()} has {counts.max():,} points; the limit is {MAX_FRAME_POINTS:,}"
            )
        check_points(table, name)
        self.name = name
        self.info = PointInfo(radar=radar)
        self.transforms = options.transforms(radar.mount)
        self.stamps_ns = np.asarray(stamps_ns, np.int64)
        self.incomplete = incomplete
        self._table = np.asarray(table, np.float32)
        self._first_rows = np.concatenate([[0], np.cumsum(counts)])

    def read(self, number: int) -> PointFrame:
        """The points are a copy, so a caller that changes them leaves the recording as it is."""
        rows = self._table[self._first_rows[number] : self._first_rows[number + 1]].copy()
        header = Header(int(self.stamps_ns[number]))
        return PointFrame(header, number, RadarPoints.of(rows), complete=number not in self.incomplete)

    def point_counts(self) -> Int64[np.ndarray, " frame"]:
        return np.diff(self._first_rows)
