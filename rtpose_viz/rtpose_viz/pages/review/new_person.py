"""Where the review page puts a person who is added, when no nearby frame has one to copy."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Float64

from rtpose_core.people.skeleton import Joint
from rtpose_dataset.annotation.editing.editor import STANDING
from rtpose_dataset.annotation.editing.interpolation import Joints

DEFAULT_PLACE_M = (4.0, 0.0)
BODY_REACH_M = 0.6
MIN_POINTS = 3
MAX_POINTS = 500


def standing_figure(moving_points: Float[np.ndarray, "point 3"], others: Sequence[Joints]) -> Joints:
    """It stands where the radar sees the most motion that is nobody's yet. All is in level axes on the floor."""
    places = moving_points[:MAX_POINTS, :2].astype(float)
    for joints in others:
        places = places[np.linalg.norm(places - joints[Joint.PELVIS, :2], axis=1) > BODY_REACH_M]
    x_m, y_m = _densest(places)
    return STANDING + np.array([x_m, y_m, 0])


def _densest(places: Float64[np.ndarray, "point 2"]) -> Float64[np.ndarray, "2"]:
    are_near = np.linalg.norm(places[:, None] - places, axis=2) < BODY_REACH_M
    neighbours = are_near.sum(axis=1)
    if neighbours.max(initial=0) < MIN_POINTS:
        return np.array(DEFAULT_PLACE_M)
    return np.median(places[are_near[neighbours.argmax()]], axis=0)
