"""One picture of a frame's skeletons: a view from behind the rig, a close-up, and the floor plan."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float64, UInt8

from rtpose_core.messages.markers import TRUTH_COLOUR, person_colour
from rtpose_core.people.skeleton import BONES, Joint, Person
from rtpose_core.rig.transforms import Mount, transformed

WIDTH_PX = 960
HEIGHT_PX = 540
SIDEBAR_PX = 280
"""The width of the close-up and of the floor plan, which are on the right."""
MAIN_WIDTH_PX = WIDTH_PX - SIDEBAR_PX

BACKGROUND_COLOUR = (24, 26, 32)
GRID_COLOUR = (58, 62, 72)
TEXT_COLOUR = (225, 225, 225)
RADAR_COLOUR = (90, 170, 255)

TO_EYE = np.linalg.inv(Mount(xyz_m=(-3.0, 0.0, 2.8), rpy_rad=(0.0, 0.27, 0.0)).matrix)
FOCAL_PX = 640
PLAN_PX_PER_M = 25
CLOSE_UP_PX_PER_M = 105
CLOSE_UP_REACH_M = 0.6
FLOOR_HALF_WIDTH_M = 5
ABOVE_HEAD_M = np.array([0, 0, 0.2])

SUBPIXEL_BITS = 3
MAX_PIXEL = 1e4
"""Coordinates are clipped to this, so that they fit OpenCV's integers."""

Picture = UInt8[np.ndarray, "row column rgb"]
Points = Float64[np.ndarray, "*shape 3"]
Pixels = Float64[np.ndarray, "*shape 2"]


class _Panels(NamedTuple):
    """Views of the parts of one picture."""

    main: Picture
    close_up: Picture
    plan: Picture

    @classmethod
    def of(cls, picture: Picture) -> "_Panels":
        sidebar = picture[:, MAIN_WIDTH_PX:]
        return cls(picture[:, :MAIN_WIDTH_PX], sidebar[:SIDEBAR_PX], sidebar[SIDEBAR_PX:])


class Painter:
    """Draws the frames of one recording. Estimates are in colour, and the truth is pale."""

    def __init__(self, radar: Mount) -> None:
        self._to_floor = radar.to_floor
        self._empty_room = np.full((HEIGHT_PX, WIDTH_PX, 3), BACKGROUND_COLOUR, np.uint8)
        panels = _Panels.of(self._empty_room)
        radar_stand = np.array([[(0, 0, 0), (0, 0, radar.xyz_m[2])]], float)
        for panel, project in ((panels.main, _in_perspective), (panels.plan, _from_above)):
            draw_lines(panel, project(floor_grid(depth_m=9)), GRID_COLOUR, thickness=1)
            draw_lines(panel, project(radar_stand), RADAR_COLOUR, thickness=5)
        cv2.line(self._empty_room, (MAIN_WIDTH_PX, 0), (MAIN_WIDTH_PX, HEIGHT_PX), GRID_COLOUR)
        draw_text(self._empty_room, "close-up, from the radar", (MAIN_WIDTH_PX + 8, 18))
        draw_text(self._empty_room, "estimate in colour, truth in white; 1 m grid", (10, HEIGHT_PX - 12))

    def picture(self, estimates: Sequence[Person], truth: Sequence[Person], caption: str) -> Picture:
        """The close-up shows the first person of the truth, or else the first estimate."""
        picture = self._empty_room.copy()
        panels = _Panels.of(picture)
        everyone = [*truth, *estimates]
        focus = transformed(self._to_floor, everyone[0].joints[Joint.PELVIS]) if everyone else np.zeros(3)
        for person in truth:
            self._draw_person(panels, person, colour_bytes(TRUTH_COLOUR), "", focus)
        for person in estimates:
            self._draw_person(panels, person, colour_bytes(person_colour(person.id)), str(person.id), focus)
        draw_text(picture, caption, (10, 20))
        return picture

    def _draw_person(self, panels: _Panels, person: Person, colour: Sequence[int], label: str, focus: Points) -> None:
        joints = transformed(self._to_floor, person.joints)
        bones = joints[BONES]
        draw_lines(panels.main, _in_perspective(bones), colour, thickness=2)
        draw_lines(panels.plan, _from_above(bones), colour, thickness=2)
        if np.linalg.norm(joints[Joint.PELVIS, :2] - focus[:2]) < CLOSE_UP_REACH_M:
            draw_lines(panels.close_up, _from_the_front(bones, focus), colour, thickness=3)
        x, y = _in_perspective(joints[Joint.HEAD] + ABOVE_HEAD_M).clip(-MAX_PIXEL, MAX_PIXEL).astype(int).tolist()
        draw_text(panels.main, label, (x - 5, y), colour)


def _in_perspective(points: Points) -> Pixels:
    from_eye = transformed(TO_EYE, points)
    depths_m = np.maximum(from_eye[..., :1], 0.1)
    return np.array([MAIN_WIDTH_PX / 2, HEIGHT_PX * 0.42]) - FOCAL_PX * from_eye[..., 1:] / depths_m


def _from_above(points: Points) -> Pixels:
    radar_px = np.array([SIDEBAR_PX / 2, HEIGHT_PX - SIDEBAR_PX - 15])
    return radar_px - PLAN_PX_PER_M * points[..., [1, 0]]


def _from_the_front(points: Points, focus: Points) -> Pixels:
    feet_px = np.array([SIDEBAR_PX / 2, SIDEBAR_PX - 10])
    return feet_px - CLOSE_UP_PX_PER_M * (points[..., 1:] - [focus[1], 0])


def floor_grid(depth_m: int) -> Float64[np.ndarray, "line end=2 3"]:
    """Lines a metre apart on the floor in front of the rig."""
    half_m = FLOOR_HALF_WIDTH_M
    across = [[(x, -half_m, 0), (x, half_m, 0)] for x in range(depth_m + 1)]
    along = [[(0, y, 0), (depth_m, y, 0)] for y in range(-half_m, half_m + 1)]
    return np.array(across + along, float)


def colour_bytes(colour: Sequence[float]) -> list[int]:
    """From channels of 0 to 1, to channels of 0 to 255."""
    return [round(255 * channel) for channel in colour]


def draw_lines(
    picture: Picture, segments_px: Float64[np.ndarray, "line end=2 2"], colour: Sequence[int], thickness: int
) -> None:
    fixed_point = (segments_px.clip(-MAX_PIXEL, MAX_PIXEL) * 2**SUBPIXEL_BITS).astype(np.int32, order="C")
    cv2.polylines(picture, list(fixed_point), False, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS)


def draw_text(picture: Picture, text: str, place_px: tuple[int, int], colour: Sequence[int] = TEXT_COLOUR) -> None:
    cv2.putText(picture, text, place_px, cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)
