"""Points, pictures and colours, in the forms in which a page's scripts read them."""

import base64

import cv2
import numpy as np
from jaxtyping import Float, Float64, UInt8

from rtpose_core.frames.frames import RadarPoints
from rtpose_core.messages.markers import person_colour
from rtpose_core.rig.transforms import transformed

JPEG_QUALITY = 80
WHITE_SHARE = 0.22
MAX_VALUE = 300.0
"""The hundredths of a larger number would not fit in 16 bits."""
MAX_RADAR_POINTS = 2000
MAX_LIDAR_POINTS = 12_000
LIDAR_REACH_M = 15.0
CEILING_M = 2.4


def packed(table: Float[np.ndarray, "row column"]) -> str:
    """The numbers in hundredths, as 16-bit integers in base64. Rows that do not fit are left out.

    `unpacked` in static/points.js reads this.
    """
    fitting = table[(np.abs(table) <= MAX_VALUE).all(axis=1)]
    return base64.b64encode(np.rint(100 * fitting).astype("<i2").tobytes()).decode()


def packed_radar(points: RadarPoints, to_floor: Float64[np.ndarray, "4 4"]) -> str:
    """Rows of x, y, z and velocity. If there are too many, still points give way first, and then weak ones."""
    kept = np.lexsort((-points.snr_db, points.velocity_mps == 0))[:MAX_RADAR_POINTS]
    return packed(np.column_stack([transformed(to_floor, points.xyz_m[kept]), points.velocity_mps[kept]]))


def packed_lidar(points: Float[np.ndarray, "point 3"], most_points: int = MAX_LIDAR_POINTS) -> str:
    """Takes points above the floor. It leaves out the ceiling, which would hide everything from above."""
    points = points[(points[:, 2] < CEILING_M) & (np.abs(points).max(axis=1) < LIDAR_REACH_M)]
    stride = len(points) // most_points + 1
    return packed(points[::stride])


def picture_url(picture: UInt8[np.ndarray, "row column bgr"]) -> str:
    """A data URL that holds the picture."""
    _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()


def person_rgb(person_id: int) -> list[int]:
    """The person's colour in RViz, made paler so that every hue stands out on a dark page."""
    return [round(255 * (WHITE_SHARE + (1 - WHITE_SHARE) * share)) for share in person_colour(person_id)]
