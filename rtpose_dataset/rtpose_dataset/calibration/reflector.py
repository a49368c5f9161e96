"""The places of a corner reflector, as the radar and the LiDAR see them.

The reflector is what both see now that was not there for most of the time. The radar sees it at its apex, which is
its farthest part. The LiDAR also sees the thin stand below it.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float64, Int64

from rtpose_core.compute.parallel import map_ahead
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import RadarPoints
from rtpose_core.frames.grid import REALTIME
from rtpose_core.frames.sampling import evenly_spaced
from rtpose_core.frames.stamps import nearest
from rtpose_core.progress import with_progress
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.calibration.movers import lidar_background
from rtpose_dataset.calibration.pose_fit import Pose
from rtpose_dataset.calibration.radar_lidar import Correspondences
from rtpose_dataset.lidar.background import Background, Cloud
from rtpose_dataset.lidar.planes import UP
from rtpose_driver.sensors.streams import Stream
from rtpose_driver.sources.source import Source
from rtpose_processing.processor import Processor

ADVICE = (
    "Stand the reflector at six or more places, near and far, left and right, high and low, "
    "for two seconds each with nobody within a metre of it. A radar that gives points needs its clutter removal off"
)
REFLECTOR_BIAS_M = 0.02
MIN_PLACES = 4

# In the radar's points.
MAX_FRAMES = 600
ECHOES_PER_FRAME = 12
SAME_ECHO_M = 0.2
CLUTTER_SHARE = 0.6
"""An echo that is there in this share of the frames belongs to the room."""
STILL_M = 0.05
MIN_STILL_FRAMES = 5

# In the LiDAR's points.
SEARCH_M = 0.6
REFLECTOR_SIZE_M = 0.2
STAND_RADIUS_M = 0.025
MIN_POINTS = 8
APEX_PERCENTILE = 90

Point = Float64[np.ndarray, "3"]


def reflector_correspondences(
    recordings: Sequence[tuple[Source, Stream]], radar_pose: Pose, lidar_pose: Pose
) -> Correspondences:
    """One pair for each place at which the reflector stood still."""
    radar_frames = [_still_echoes(source) for source, _ in recordings]
    all_echoes = np.concatenate([echoes for _, echoes in radar_frames])
    background = lidar_background([stream for _, stream in recordings])
    by_radar = []
    by_lidar = []
    for (_, stream), (stamps_ns, echoes) in zip(recordings, radar_frames, strict=True):
        path = np.array([_strongest_new_echo(frame, all_echoes) for frame in echoes])
        for frames in _still_periods(path):
            place = np.median(path[frames], axis=0)
            foreground = _foreground(stream, stamps_ns[frames], background, lidar_pose)
            # The radar's height may be far off, so a whole vertical column is searched.
            offsets_m = foreground - transformed(radar_pose, place)
            near = foreground[np.hypot(offsets_m[:, 0], offsets_m[:, 1]) < SEARCH_M]
            apex = _apex(near, lidar_pose[:3, 3])
            if apex is not None:
                by_radar.append(place)
                by_lidar.append(transformed(np.linalg.inv(lidar_pose), apex))
    if len(by_radar) < MIN_PLACES:
        raise InputError(f"the radar and the LiDAR both see the reflector at only {len(by_radar)} places. {ADVICE}")
    one_target = np.zeros(len(by_radar), np.int64)
    return Correspondences(np.array(by_radar), np.array(by_lidar), one_target, REFLECTOR_BIAS_M, ADVICE)


def _still_echoes(source: Source) -> tuple[Int64[np.ndarray, " frame"], Float64[np.ndarray, "frame echo 3"]]:
    """The stamps of some frames from all over the recording, and the strongest still echoes of each."""
    complete = source.complete_numbers
    numbers = [complete[index] for index in evenly_spaced(len(complete), MAX_FRAMES)]
    processor = Processor(source.info, REALTIME)
    frames = map_ahead(lambda number: processor(source.read(number)).points, with_progress(numbers, "Radar"))
    echoes = [_strongest_still_echoes(points) for points in frames]
    return source.stamps_ns[numbers], np.reshape(echoes, (-1, ECHOES_PER_FRAME, 3))


def _strongest_still_echoes(points: RadarPoints) -> Float64[np.ndarray, "echo 3"]:
    """The echoes with the largest radar cross section come first. If there are too few, the rest is NaN."""
    is_still = (points.velocity_mps == 0) & points.xyz_m.any(axis=1)
    remaining = points.xyz_m[is_still]
    cross_section_db = points.snr_db[is_still] + 40 * np.log10(np.linalg.norm(remaining, axis=1))
    remaining = remaining[np.argsort(-cross_section_db)]
    echoes = np.full((ECHOES_PER_FRAME, 3), np.nan)
    for index in range(ECHOES_PER_FRAME):
        if len(remaining) == 0:
            break
        echoes[index] = remaining[0]
        remaining = remaining[_distances_m(remaining, remaining[0]) > SAME_ECHO_M]
    return echoes


def _distances_m(echoes: Float64[np.ndarray, "*shape 3"], echo: Point) -> Float64[np.ndarray, "*shape"]:
    """Distances in range and along the array. Heights are too unsteady to tell two echoes apart."""
    in_range_m = np.linalg.norm(echoes, axis=-1) - np.linalg.norm(echo)
    return np.hypot(in_range_m, echoes[..., 1] - echo[1])


def _strongest_new_echo(frame: Float64[np.ndarray, "echo 3"], all_echoes: Float64[np.ndarray, "frame echo 3"]) -> Point:
    """The first echo of a frame that does not belong to the room. It is NaN if there is none."""
    for echo in frame:
        frames_with_it = (_distances_m(all_echoes, echo) < SAME_ECHO_M).any(axis=1)
        if frames_with_it.mean() < CLUTTER_SHARE:
            return echo
    return np.full(3, np.nan)


def _still_periods(path: Float64[np.ndarray, "frame 3"]) -> Iterator[slice]:
    """The runs of frames in which the reflector stays in one place."""
    min_frames = min(MIN_STILL_FRAMES, len(path))
    first = 0
    for end in range(1, len(path) + 1):
        if end < len(path) and _distances_m(path[end], path[first]) < STILL_M:
            continue
        if end - first >= min_frames and np.isfinite(path[first]).all():
            yield slice(first, end)
        first = end


def _foreground(lidar: Stream, stamps_ns: Int64[np.ndarray, " frame"], background: Background, pose: Pose) -> Cloud:
    """The LiDAR's points in front of the background at these times, in the base frame."""
    parts = []
    for index in np.unique(nearest(lidar.stamps_ns, stamps_ns)):
        cloud = lidar.points(index)[:, :3]
        parts.append(transformed(pose, cloud[background.in_front(cloud)]))
    return np.concatenate(parts)


def _apex(points: Cloud, lidar_position: Point) -> Point | None:
    """The reflector's apex among the points of a column.

    It is None if too little is there, or something too wide for a reflector, such as the person who carries it.
    """
    if len(points) < MIN_POINTS:
        return None
    top = points[points[:, 2] > np.percentile(points[:, 2], 99) - REFLECTOR_SIZE_M]
    line_of_sight = np.median(top, axis=0) - lidar_position
    sideways_m = (top - lidar_position) @ np.cross(UP, line_of_sight) / np.hypot(*line_of_sight[:2])
    width_m = np.ptp(np.percentile(sideways_m, [5, 95]))

    # The reflector ends where the thin stand begins.
    reflector = top
    beside_stand = top[np.abs(sideways_m) > STAND_RADIUS_M]
    if len(beside_stand) >= MIN_POINTS:
        reflector = top[top[:, 2] >= beside_stand[:, 2].min()]
    if len(reflector) < MIN_POINTS or width_m > 1.5 * REFLECTOR_SIZE_M:
        return None

    direction = reflector.mean(axis=0) - lidar_position
    range_m = np.percentile(np.linalg.norm(reflector - lidar_position, axis=1), APEX_PERCENTILE)
    return lidar_position + direction / np.linalg.norm(direction) * range_m
