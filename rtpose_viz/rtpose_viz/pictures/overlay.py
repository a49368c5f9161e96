"""Skeletons drawn on a camera's picture."""

from collections.abc import Sequence

import cv2
import numpy as np
from jaxtyping import Float64, UInt8

from rtpose_core.messages.markers import person_colour
from rtpose_core.people.skeleton import BONES, Joint, Person
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.transforms import transformed
from rtpose_viz.pictures.drawing import draw_lines, draw_text

ALONG_BONE = np.linspace(0, 1, 5)[:, None, None]
"""A lens bends straight bones, so each is drawn in parts."""
ROWS_PER_PIXEL_OF_LINE = 300


def person_bgr(person: Person) -> list[int]:
    return [round(255 * part) for part in person_colour(person.id)[::-1]]


def draw_people(
    picture: UInt8[np.ndarray, "row column bgr"],
    people: Sequence[Person],
    to_camera: Float64[np.ndarray, "4 4"],
    lens: Lens,
) -> None:
    """In place. `to_camera` takes the skeletons' frame to the camera's optical frame."""
    thickness = 1 + len(picture) // ROWS_PER_PIXEL_OF_LINE
    for person in people:
        joints, colour = transformed(to_camera, person.joints), person_bgr(person)
        points = lens.project(joints[BONES[:, 0]] * (1 - ALONG_BONE) + joints[BONES[:, 1]] * ALONG_BONE)
        parts = np.stack([points[:-1], points[1:]], axis=2).reshape(-1, 2, 2)
        draw_lines(picture, parts[np.isfinite(parts).all(axis=(1, 2))], colour, thickness)
        for joint, pixel in enumerate(lens.project(joints)):
            if np.isfinite(pixel).all():
                x, y = np.rint(pixel.clip(-1e4, 1e4)).astype(int).tolist()
                cv2.circle(picture, (x, y), thickness + 1, colour, cv2.FILLED, cv2.LINE_AA)
                if joint == Joint.HEAD:
                    draw_text(picture, str(person.id), (x + 4 * thickness, y - 4 * thickness), colour)
