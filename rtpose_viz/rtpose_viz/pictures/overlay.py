"""Skeletons drawn on a camera's picture."""

from collections.abc import Sequence

import cv2
import numpy as np
from jaxtyping import Float64, UInt8

from rtpose_core.messages.markers import person_colour
from rtpose_core.people.skeleton import BONES, Joint, Person
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.transforms import transformed
from rtpose_viz.pictures.drawing import MAX_PIXEL, colour_bytes, draw_lines, draw_text

SHARES_ALONG_BONE = np.linspace(0, 1, 5)[:, None, None]
"""A lens bends straight bones, so each is drawn in parts."""
ROWS_PER_LINE_WIDTH = 300
"""Lines are one pixel thicker for each this many rows of the picture."""


def draw_people(
    picture: UInt8[np.ndarray, "row column bgr"],
    people: Sequence[Person],
    to_camera: Float64[np.ndarray, "4 4"],
    lens: Lens,
) -> None:
    """Draw into `picture`. `to_camera` takes the skeletons' frame to the camera's optical frame."""
    thickness = 1 + len(picture) // ROWS_PER_LINE_WIDTH
    joint_radius = thickness + 1 if thickness > 1 else 1
    for person in people:
        joints = transformed(to_camera, person.joints)
        colour = colour_bytes(person_colour(person.id))[::-1]  # OpenCV's order
        draw_lines(picture, _bone_segments_px(joints, lens), colour, thickness)
        for joint, pixel in enumerate(lens.project(joints)):
            if not np.isfinite(pixel).all():
                continue
            x, y = np.rint(pixel.clip(-MAX_PIXEL, MAX_PIXEL)).astype(int).tolist()
            cv2.circle(picture, (x, y), joint_radius, colour, cv2.FILLED, cv2.LINE_AA)
            if joint == Joint.HEAD:
                draw_text(picture, str(person.id), (x + 4 * thickness, y - 4 * thickness), colour)


def _bone_segments_px(joints: Float64[np.ndarray, "15 3"], lens: Lens) -> Float64[np.ndarray, "segment end=2 2"]:
    """The parts of all bones that the lens can project."""
    points = joints[BONES[:, 0]] * (1 - SHARES_ALONG_BONE) + joints[BONES[:, 1]] * SHARES_ALONG_BONE
    pixels = lens.project(points)
    segments = np.stack([pixels[:-1], pixels[1:]], axis=2).reshape(-1, 2, 2)
    return segments[np.isfinite(segments).all(axis=(1, 2))]
