"""The empty stage with its axes in metres, at a slant from behind the radar, or from above.

Each function draws into a panel, and returns the view in which the rest is to be drawn there. `letter_px` is the size
of the text, which also sets the margins.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from rtpose_viz.pictures.drawing import Picture, draw_lines, fill_around
from rtpose_viz.pictures.lettering import FAINT_INK, Pen
from rtpose_viz.pictures.views import Stage, Vector, View, looking

X, Y, Z = range(3)
AXIS_NAMES = ("forward, m", "left, m", "height, m")
TICK_STEPS_M = (0.5, 1, 2, 5, 10, 20, 50)
LETTERS_BETWEEN_TICKS = 3.2
MOST_TICKS = 8
AXIS_LETTERS = 3.8
"""The room that an upright axis takes with its numbers and its name."""
AROUND_PLAN_M = 0.4

FLOOR_COLOUR = (235, 237, 241)
WALL_COLOUR = (247, 248, 250)
GRID_COLOUR = (217, 221, 228)
EDGE_COLOUR = (150, 156, 168)
RADAR_COLOUR = (60, 66, 78)


class Plan(NamedTuple):
    """The view from above, and the part of the floor that it shows."""

    view: View
    floor: Stage


def draw_slanted(panel: Picture, stage: Stage, letter_px: float, *, with_heights: bool) -> View:
    """A floor and two walls. Of panels that stand in a row, only the first needs to give the heights."""
    rows, columns, _ = panel.shape
    low_px = letter_px * np.array([0.5, 0.3])
    if with_heights:
        low_px[0] += round(AXIS_LETTERS * letter_px)
    high_px = np.array([columns, rows]) - letter_px * np.array([2.6, 3.2])
    axes = looking(turn_deg=28, down_deg=17) if stage.is_close else looking(turn_deg=13, down_deg=25)
    view = View.fitted(axes, stage.corners_m, low_px, high_px)

    near_m, right_m, _ = stage.low_m
    far_m, left_m, _ = stage.high_m
    room = Stage(np.array([near_m, right_m, 0]), stage.high_m)
    grid = _Grid(panel, view, room, letter_px)
    grid.draw_plane(X, far_m, WALL_COLOUR)
    grid.draw_plane(Y, left_m, WALL_COLOUR)
    grid.draw_plane(Z, 0, FLOOR_COLOUR)
    grid.draw_axis(X, through_m=room.low_m)
    grid.draw_axis(Y, through_m=room.low_m)
    if with_heights:
        grid.draw_axis(Z, through_m=np.array([near_m, left_m, 0]))
    return view


def draw_plan(panel: Picture, stage: Stage, letter_px: float) -> Plan:
    """The radar and the stage, and as much more of the floor as fills the panel. Forward is up."""
    rows, columns, _ = panel.shape
    low_px = letter_px * np.array([AXIS_LETTERS, 0.5])
    high_px = np.array([columns, rows]) - letter_px * np.array([0.5, 3.2])
    wanted = Stage(np.minimum(stage.low_m, 0) - AROUND_PLAN_M, np.maximum(stage.high_m, 0) + AROUND_PLAN_M)
    view = View.fitted(looking(turn_deg=0, down_deg=90), wanted.corners_m, low_px, high_px)

    left_m, far_m = (view.origin_px - low_px) / view.px_per_m
    right_m, near_m = (view.origin_px - high_px) / view.px_per_m
    spare_m = wanted.low_m[X] - near_m  # it goes in front of the radar, where there is something to see
    view = View(view.axes, view.px_per_m, view.origin_px + np.array([0, spare_m * view.px_per_m]))
    floor = Stage(np.array([near_m + spare_m, right_m, 0]), np.array([far_m + spare_m, left_m, 0]))
    grid = _Grid(panel, view, floor, letter_px)
    grid.draw_plane(Z, 0, WALL_COLOUR)
    grid.draw_axis(X, through_m=floor.high_m)
    grid.draw_axis(Y, through_m=floor.low_m)

    radar_x, radar_y = view.origin_px
    fill_around(panel, view.origin_px + letter_px * np.array([[0, -0.6], [-0.5, 0.3], [0.5, 0.3]]), RADAR_COLOUR)
    Pen(letter_px, FAINT_INK).write(panel, "radar", radar_x + 0.8 * letter_px, radar_y - 0.1 * letter_px)
    return Plan(view, floor)


class _Grid:
    """Draws the sides and the edges of a box, with lines and numbers at round distances."""

    def __init__(self, panel: Picture, view: View, box: Stage, letter_px: float) -> None:
        self._panel = panel
        self._view = view
        self._box = box
        self._letter_px = letter_px
        self._pen = Pen(letter_px, FAINT_INK)
        longest_side_m = (box.high_m - box.low_m).max()
        least_step_m = max(LETTERS_BETWEEN_TICKS * letter_px / view.px_per_m, longest_side_m / MOST_TICKS)
        self._step_m = next((step_m for step_m in TICK_STEPS_M if step_m >= least_step_m), TICK_STEPS_M[-1])

    def draw_plane(self, square_to: int, at_m: float, colour: tuple[int, int, int]) -> None:
        corners_m = self._box.corners_m
        corners_m[:, square_to] = at_m
        fill_around(self._panel, self._view.pixels(corners_m), colour)
        for axis in {X, Y, Z} - {square_to}:
            for tick_m in self._ticks_m(axis):
                line_m = np.array([self._box.low_m, self._box.high_m])
                line_m[:, square_to] = at_m
                line_m[:, axis] = tick_m
                draw_lines(self._panel, self._view.pixels(line_m)[None], GRID_COLOUR, thickness=1)

    def draw_axis(self, axis: int, through_m: Vector) -> None:
        """The box's edge through that corner, with its numbers and its name on the outside."""

        def pixel_at(value_m: float) -> Float64[np.ndarray, "2"]:
            place_m = through_m.copy()
            place_m[axis] = value_m
            return self._view.pixels(place_m)

        ends_px = np.array([pixel_at(self._box.low_m[axis]), pixel_at(self._box.high_m[axis])])
        draw_lines(self._panel, ends_px[None], EDGE_COLOUR, thickness=1)
        middle_px = ends_px.mean(axis=0)
        along = (ends_px[1] - ends_px[0]) / np.linalg.norm(ends_px[1] - ends_px[0])
        outward = np.array([along[1], -along[0]])
        if outward @ (middle_px - self._view.pixels(self._box.corners_m.mean(axis=0))) < 0:
            outward = -outward
        # Numbers are wider than tall, so they need more room beside an edge than under it.
        number_reach_px = self._letter_px * (0.55 + 0.45 * abs(outward[0]))
        to_numbers_px = 0.45 * self._letter_px + number_reach_px
        for tick_m in self._ticks_m(axis):
            tick_px = pixel_at(tick_m)
            mark_px = np.array([[tick_px, tick_px + 0.25 * self._letter_px * outward]])
            draw_lines(self._panel, mark_px, EDGE_COLOUR, thickness=1)
            x, y = tick_px + to_numbers_px * outward
            self._pen.write(self._panel, f"{tick_m:g}".replace("-", "\N{MINUS SIGN}"), x, y, align=0.5)
        x, y = middle_px + (to_numbers_px + number_reach_px + 0.7 * self._letter_px) * outward
        self._pen.write(self._panel, AXIS_NAMES[axis], x, y, align=0.5, angle_deg=_readable_angle_deg(along))

    def _ticks_m(self, axis: int) -> list[float]:
        first = math.ceil(self._box.low_m[axis] / self._step_m)
        last = math.floor(self._box.high_m[axis] / self._step_m)
        return [self._step_m * count for count in range(first, last + 1)]


def _readable_angle_deg(along: Float64[np.ndarray, "2"]) -> int:
    """The angle of text along this direction, such that it is never upside down."""
    angle_deg = round(math.degrees(math.atan2(-along[1], along[0])))
    return 90 - (90 - angle_deg) % 180
