"""Recordings of points that are made from other recordings, and opened as a user's CSV file would be."""

from pathlib import Path

import numpy as np
from jaxtyping import Float64

import rtpose
from bench.accuracy.real.reference import FRAME, VELOCITY, Track, frame_times_s, levelled_points
from rtpose_core.rig.transforms import transformed
from rtpose_driver.sources.source import Source


def with_a_twin(
    source: Source, track: Track, twin_map: Float64[np.ndarray, "2 2"], ahead_s: float, path: Path
) -> tuple[Source, list[Track]]:
    """A walker, overlaid with a copy that is `ahead_s` further on in the recording. Neither shadows the other.

    `twin_map` turns or mirrors the copy's floor plan about the radar, which leaves every range and Doppler true.
    """
    ahead = round(ahead_s / source.info.radar.frame_period_s)
    points = levelled_points(source)
    first = points[points[:, FRAME] < len(source) - ahead]
    twin = points[points[:, FRAME] >= ahead]
    twin[:, :2] = twin[:, :2] @ twin_map.T
    twin[:, FRAME] -= ahead
    tracks = [
        Track(track.places_m[:-ahead], track.velocities_mps[:-ahead]),
        Track(track.places_m[ahead:] @ twin_map.T, track.velocities_mps[ahead:] @ twin_map.T),
    ]
    return _reopened(np.concatenate([first, twin]), source, path), tracks


def without_still_echoes(source: Source, path: Path) -> Source:
    """What firmware that removes still echoes would send."""
    points = levelled_points(source)
    # A CSV file loses empty frames at its end, so the last frame gets one point, at the radar itself.
    last = [0.05, 0, source.info.radar.mount.xyz_m[2], 0, 10, len(source) - 1]
    return _reopened(np.vstack([points[points[:, VELOCITY] != 0], last]), source, path)


def _reopened(points: Float64[np.ndarray, "point 6"], original: Source, path: Path) -> Source:
    """Levelled points as a source, with the original's mount and times."""
    mount = original.info.radar.mount
    points = points[np.argsort(points[:, FRAME], kind="stable")]
    points[:, :3] = transformed(np.linalg.inv(mount.to_floor), points[:, :3])
    stamps_s = frame_times_s(original)[points[:, FRAME].astype(int)]
    header = "x,y,z,velocity,snr_db,frame,stamp"
    np.savetxt(path, np.column_stack([points, stamps_s]), "%.6g", ",", header=header, comments="")
    return rtpose.open_source(path, height=mount.xyz_m[2], tilt=float(np.degrees(mount.rpy_rad[1])))
