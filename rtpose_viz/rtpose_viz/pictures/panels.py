"""The panels of an animation's picture: a slanted scene, the top view, and a camera.

A panel draws what never changes when it is made, and one frame each time that `draw` is called.
"""

from enum import Flag, auto
from typing import NamedTuple

import cv2
import numpy as np

from rtpose_core.frames.velocity_colours import velocity_colours
from rtpose_core.messages.markers import person_colour
from rtpose_core.people.skeleton import Joint, Person
from rtpose_driver.sensors.surroundings import PlacedReading
from rtpose_viz.pictures.backdrops import WALL_COLOUR, draw_plan, draw_slanted
from rtpose_viz.pictures.bodies import Body, draw_skeleton, draw_stick_figure
from rtpose_viz.pictures.drawing import BLACK, WHITE, Picture, colour_bytes, draw_dots, mixed
from rtpose_viz.pictures.lettering import FAINT_INK, INK, Pen
from rtpose_viz.pictures.moments import Echoes, Moment, PointTable
from rtpose_viz.pictures.overlay import draw_people
from rtpose_viz.pictures.views import Stage, View

VELOCITY_COLOURS = ((20, 70, 190), (70, 160, 225), (165, 170, 180), (235, 110, 130), (180, 15, 60))
"""From approaching, through still, to receding."""
TRUTH_BODY_COLOUR = (150, 160, 176)
ECHO_COLOUR = (70, 50, 140)
POINT_RADIUS_M = 0.036
FEW_POINTS = 120
POINTS_BEYOND_STAGE_M = 0.2
ID_ABOVE_HEAD_M = np.array([0, 0, 0.15])


class Box(NamedTuple):
    """A panel's place in the picture, in pixels."""

    left: int
    top: int
    width: int
    height: int

    def of(self, picture: Picture) -> Picture:
        return picture[self.top : self.top + self.height, self.left : self.left + self.width]


class Shows(Flag):
    """What is drawn in a scene."""

    POINTS = auto()
    PEOPLE = auto()
    TRUTH = auto()


def _body_colour(person: Person) -> list[int]:
    """A little paler than elsewhere, so that points and the truth stand out on it."""
    return mixed(colour_bytes(person_colour(person.id)), WHITE, 0.15)


def _draw_points(panel: Picture, view: View, points: PointTable, letter_px: float) -> None:
    """The more they are, the smaller and fainter, so that a body shows through. Still ones are mostly furniture."""
    is_still = points[:, 3] == 0
    crowding = 1 + np.count_nonzero(~is_still) / FEW_POINTS
    radius_px = float(np.clip(POINT_RADIUS_M * view.px_per_m / np.sqrt(crowding), 0.14 * letter_px, 0.3 * letter_px))
    opacity = max(1 / np.sqrt(crowding), 0.75)
    for group, size in ((points[is_still], 0.8), (points[~is_still], 1)):
        colours = velocity_colours(group[:, 3], VELOCITY_COLOURS)
        draw_dots(panel, view.pixels(group[:, :3]), colours, size * radius_px, opacity)


class ScenePanel:
    """The stage at a slant. The truth is a grey body where it is alone, and a dark skeleton over an estimate."""

    def __init__(self, empty: Picture, box: Box, stage: Stage, shows: Shows, letter_px: float) -> None:
        self._box = box
        self._stage = stage
        self._shows = shows
        self._letter_px = letter_px
        self._view = draw_slanted(box.of(empty), stage, letter_px, with_heights=Shows.POINTS in shows)

    def draw(self, picture: Picture, moment: Moment) -> None:
        panel = self._box.of(picture)
        if Shows.PEOPLE in self._shows:
            self._draw_bodies(panel, moment.people, are_truth=False)
            if not moment.people:
                self._write_in_the_middle(panel, "nobody found")
        if Shows.POINTS in self._shows:
            on_stage = self._stage.holds(moment.points[:, :3], POINTS_BEYOND_STAGE_M)
            _draw_points(panel, self._view, moment.points[on_stage], self._letter_px)
        if Shows.TRUTH in self._shows:
            self._draw_truth(panel, moment.truth)

    def _draw_truth(self, panel: Picture, truth: tuple[Person, ...] | None) -> None:
        if Shows.PEOPLE in self._shows:
            for person in truth or ():
                draw_stick_figure(panel, self._view, person.joints, INK)
        elif truth is None:
            self._write_in_the_middle(panel, "not labelled")
        else:
            self._draw_bodies(panel, truth, are_truth=True)

    def _write_in_the_middle(self, panel: Picture, text: str) -> None:
        x, y = self._view.pixels(self._stage.corners_m.mean(axis=0))
        Pen(self._letter_px, FAINT_INK).write(panel, text, x, y, align=0.5)

    def _draw_bodies(self, panel: Picture, people: tuple[Person, ...], *, are_truth: bool) -> None:
        view = self._view
        farthest_first = sorted(people, key=lambda person: -view.depths_m(person.joints[Joint.PELVIS]))
        bodies = [Body(person.joints) for person in farthest_first]
        for body in bodies:
            body.draw_shadow(panel, view)
        for person, body in zip(farthest_first, bodies, strict=True):
            colour = TRUTH_BODY_COLOUR if are_truth else _body_colour(person)
            body.draw(panel, view, colour, with_skeleton=Shows.POINTS not in self._shows)
            if not are_truth and len(people) > 1:
                x, y = view.pixels(person.joints[Joint.HEAD] + ID_ABOVE_HEAD_M)
                pen = Pen(self._letter_px, mixed(colour, BLACK, 0.38), bold=True)
                pen.write(panel, str(person.id), x, y - 0.6 * self._letter_px, align=0.5)


class PlanPanel:
    """The top view: the echoes of a dense tensor, the people, the points and the truth."""

    def __init__(self, empty: Picture, box: Box, stage: Stage, letter_px: float) -> None:
        self._box = box
        self._letter_px = letter_px
        self._view, self._floor = draw_plan(box.of(empty), stage, letter_px)

    def draw(self, picture: Picture, moment: Moment) -> None:
        panel = self._box.of(picture)
        if moment.echoes is not None:
            self._draw_echoes(panel, moment.echoes)
        for person in moment.people:
            Body(person.joints).draw(panel, self._view, _body_colour(person), with_skeleton=False)
        on_floor = self._floor.holds(moment.points[:, :3] * [1, 1, 0], margin_m=0)
        _draw_points(panel, self._view, moment.points[on_floor], self._letter_px)
        for person in moment.truth or ():
            draw_skeleton(panel, self._view, person.joints, INK)

    def _draw_echoes(self, panel: Picture, echoes: Echoes) -> None:
        """They tint the floor, so that its grid shows through."""
        left, top = np.ceil(self._view.pixels(self._floor.high_m)).astype(int)
        right, bottom = self._view.pixels(self._floor.low_m).astype(int)
        floor = panel[top:bottom, left:right]
        cell_to_pixel = self._view.px_per_m * self._view.axes[:2, :2] @ echoes.cell_to_floor
        cell_to_pixel[:, 2] += self._view.origin_px - [left, top]
        strength = cv2.warpAffine(echoes.strength, cell_to_pixel, (right - left, bottom - top))
        share = np.square(strength / np.float32(255))
        floor[:] = cv2.blendLinear(np.full_like(floor, ECHO_COLOUR), floor, share, 1 - share)


class CameraPanel:
    """A camera's picture. It gets the estimated skeletons if the camera's lens and place are known."""

    def __init__(self, box: Box, letter_px: float) -> None:
        self._box = box
        self._pen = Pen(letter_px, FAINT_INK)

    def draw(self, picture: Picture, camera: PlacedReading, people: list[Person]) -> bool:
        """The people are in the radar's frame. Returns whether the camera's calibration let them be drawn."""
        image = camera.pixels()
        rows, columns, _ = image.shape
        scale = min(self._box.width / columns, self._box.height / rows)
        width = max(round(scale * columns), 1)
        height = max(round(scale * rows), 1)
        small = _shrunk(image, width, height)
        lens = camera.lens
        is_calibrated = False
        if lens and camera.pose is not None and (lens.width_px, lens.height_px) == (columns, rows):
            draw_people(small, people, np.linalg.inv(camera.pose), lens.resized(width, height))
            is_calibrated = True
        left = (self._box.width - width) // 2
        self._box.of(picture)[:height, left : left + width] = cv2.cvtColor(small, cv2.COLOR_BGR2RGB)
        return is_calibrated

    def draw_absence(self, picture: Picture, why: str) -> None:
        panel = self._box.of(picture)
        panel[:] = WALL_COLOUR
        self._pen.write(panel, why, self._box.width / 2, self._box.height / 2, align=0.5)


def _shrunk(image: Picture, width: int, height: int) -> Picture:
    """Halving is far quicker than averaging over areas of any other size, and as smooth."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image = np.asarray(cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2)), np.uint8)
    return np.asarray(cv2.resize(image, (width, height)), np.uint8)
