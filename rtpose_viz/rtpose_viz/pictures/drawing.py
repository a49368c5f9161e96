"""One picture of a frame's skeletons: a view from behind the rig, a close-up, and the floor plan."""

from collections.abc import Sequence

import cv2
import numpy as np
from jaxtyping import UInt8

from rtpose_core.messages.markers import TRUTH_COLOUR, person_colour
from rtpose_core.people.skeleton import BONES, Joint, Person
from rtpose_core.rig.transforms import Mount, transformed

WIDTH, HEIGHT, SIDE = 960, 540, 280
BACKGROUND, GRID, TEXT, RADAR = (24, 26, 32), (58, 62, 72), (225, 225, 225), (90, 170, 255)
EYE = Mount(xyz_m=(-3.0, 0.0, 2.8), rpy_rad=(0.0, 0.27, 0.0))
FOCAL_PX, PLAN_PX_PER_M, CLOSE_PX_PER_M = 640, 25, 105
FLOOR_X_M, FLOOR_Y_M = range(10), range(-5, 6)
SUBPIXEL_BITS = 3

Picture = UInt8[np.ndarray, "row column rgb"]


class Painter:
    """Estimates are in colour, and the truth is pale."""

    def __init__(self, radar: Mount) -> None:
        self._level = radar.to_floor
        self._to_eye = np.linalg.inv(EYE.matrix)
        self._empty = np.full((HEIGHT, WIDTH, 3), BACKGROUND, np.uint8)
        main, _, plan = _panels(self._empty)
        floor = [[(x, FLOOR_Y_M[0], 0), (x, FLOOR_Y_M[-1], 0)] for x in FLOOR_X_M]
        floor += [[(FLOOR_X_M[0], y, 0), (FLOOR_X_M[-1], y, 0)] for y in FLOOR_Y_M]
        for panel, project in ((main, self._perspective), (plan, _plan)):
            draw_lines(panel, project(np.array(floor, float)), GRID, 1)
            draw_lines(panel, project(np.array([[(0, 0, 0), (0, 0, radar.xyz_m[2])]], float)), RADAR, 5)
        cv2.line(self._empty, (WIDTH - SIDE, 0), (WIDTH - SIDE, HEIGHT), GRID)
        draw_text(self._empty, "close-up, from the radar", (WIDTH - SIDE + 8, 18))
        draw_text(self._empty, "estimate in colour, truth in white; 1 m grid", (10, HEIGHT - 12))

    def picture(self, estimates: Sequence[Person], truth: Sequence[Person], caption: str) -> Picture:
        picture = self._empty.copy()
        main, close, plan = _panels(picture)
        figures = [(person, TRUTH_COLOUR, "") for person in truth]
        figures += [(person, person_colour(person.id), str(person.id)) for person in estimates]
        focus = transformed(self._level, figures[0][0].joints[Joint.PELVIS]) if figures else np.zeros(3)
        for person, shade, label in figures:
            joints = transformed(self._level, person.joints)
            colour = tuple(round(255 * part) for part in shade)
            draw_lines(main, self._perspective(joints[BONES]), colour, 2)
            draw_lines(plan, _plan(joints[BONES]), colour, 2)
            if np.hypot(*(joints[Joint.PELVIS] - focus)[:2]) < 0.6:
                draw_lines(close, _close_up(joints[BONES], focus), colour, 3)
            x, y = self._perspective(joints[Joint.HEAD] + [0, 0, 0.2]).clip(-1e4, 1e4).astype(int).tolist()
            draw_text(main, label, (x - 5, y), colour)
        draw_text(picture, caption, (10, 20))
        return picture

    def _perspective(self, points: np.ndarray) -> np.ndarray:
        seen = transformed(self._to_eye, points)
        return np.array([(WIDTH - SIDE) / 2, HEIGHT * 0.42]) - FOCAL_PX * seen[..., 1:] / np.maximum(seen[..., :1], 0.1)


def _panels(picture: Picture) -> tuple[Picture, Picture, Picture]:
    return picture[:, :-SIDE], picture[:SIDE, -SIDE:], picture[SIDE:, -SIDE:]


def _plan(points: np.ndarray) -> np.ndarray:
    return np.array([SIDE / 2, HEIGHT - SIDE - 15]) - PLAN_PX_PER_M * points[..., 1::-1]


def _close_up(points: np.ndarray, focus: np.ndarray) -> np.ndarray:
    return np.array([SIDE / 2, SIDE - 10]) - CLOSE_PX_PER_M * (points[..., 1:] - [focus[1], 0])


def draw_lines(panel: Picture, segments: np.ndarray, colour: Sequence[int], thickness: int) -> None:
    fixed = (segments.clip(-1e4, 1e4) * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(panel, list(fixed), False, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS)


def draw_text(panel: Picture, text: str, place: tuple[int, int], colour: Sequence[int] = TEXT) -> None:
    cv2.putText(panel, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)
