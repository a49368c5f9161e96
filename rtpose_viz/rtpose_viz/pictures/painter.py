"""One picture of an animation: its panels, with their titles, a heading, a key and the data's credit.

People who stay in one place get the points, the estimate and the truth side by side. People who move about a room
would be too small in such narrow panels, so they get all three in one.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePath

import numpy as np

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.velocity_colours import FASTEST_MPS, velocity_colours
from rtpose_core.progress import note
from rtpose_driver.sensors.surroundings import Surroundings
from rtpose_driver.sources.source import Source
from rtpose_viz.pictures.backdrops import AXIS_LETTERS
from rtpose_viz.pictures.drawing import Picture, draw_dots, draw_lines
from rtpose_viz.pictures.lettering import FAINT_INK, INK, Pen
from rtpose_viz.pictures.moments import Moment, MomentFile
from rtpose_viz.pictures.panels import (
    ECHO_COLOUR,
    VELOCITY_COLOURS,
    Box,
    CameraPanel,
    PlanPanel,
    ScenePanel,
    Shows,
)
from rtpose_viz.pictures.views import Stage

# The layout is measured in letters, which are the size of the smallest text. So it is the same at any width.
WIDTH = 80
MARGIN = 1.2
HEADING_HEIGHT = 3.4
TITLE_HEIGHT = 2.0
LINE_HEIGHT = 1.7
ROOM_HEIGHT = 45
CLOSE_ROW_HEIGHT = 29
CAMERA_ROW_HEIGHT = 19
CLOSE_PLAN_WIDTH = 15
ROOM_SCENE_WIDTH = 48

WARNING_COLOUR = (180, 15, 60)


class Painter:
    """Draws the frames of one recording. Threads may share it."""

    def __init__(self, source: Source, model: str, moments: MomentFile, width_px: int) -> None:
        self._source = source
        self._letter_px = width_px / WIDTH
        self._surroundings = Surroundings(source.transforms, source.radar_frame)
        self._floor_to_radar = np.linalg.inv(source.info.radar.mount.to_floor)
        self._noted: set[str] = set()
        self._scenes: list[ScenePanel] = []
        self._cameras: dict[str, CameraPanel] = {}

        stage = Stage.around(moments.lowest_m, moments.highest_m)
        sides = _camera_sides(source)
        with suppress(InputError, OSError):  # some recorders keep only the first camera_info
            self._surroundings.at(int(source.stamps_ns[0]), source.readings(0))
        footer_height = LINE_HEIGHT * (2 if source.credit else 1) + MARGIN / 2
        height: float = ROOM_HEIGHT
        if stage.is_close:
            height = HEADING_HEIGHT + CLOSE_ROW_HEIGHT + footer_height + (CAMERA_ROW_HEIGHT if sides else 0)
        height_px = 2 * round(height * self._letter_px / 2)  # H.264 needs an even number
        self._empty = np.full((height_px, width_px, 3), 255, np.uint8)

        if stage.is_close:
            self._lay_out_side_by_side(stage, sides, has_truth=moments.has_truth)
        else:
            self._lay_out_room(stage, sides, height - HEADING_HEIGHT - footer_height, has_truth=moments.has_truth)
        self._write_heading(model)
        self._write_footer(height - footer_height, moments)

    def picture(self, moment: Moment | None, time_s: float) -> Picture:
        """None stands for a time at which the radar gave nothing that could be used."""
        picture = self._empty.copy()
        if moment is None:
            self._write_status(picture, f"no radar data   {time_s:.1f} s", Pen(self._px(1.1), WARNING_COLOUR))
            return picture
        for scene in self._scenes:
            scene.draw(picture, moment)
        self._plan.draw(picture, moment)
        if self._cameras:
            self._draw_cameras(picture, moment)
        self._write_status(picture, f"frame {moment.number}   {time_s:.1f} s", Pen(self._px(1.1), FAINT_INK))
        return picture

    def _draw_cameras(self, picture: Picture, moment: Moment) -> None:
        """A picture that is missing or damaged does not cost the whole video."""
        people = [person.moved(self._floor_to_radar) for person in moment.people]
        readings = self._source.readings(moment.number)
        stamp_ns = int(self._source.stamps_ns[moment.number])
        for side, panel in self._cameras.items():
            own_readings = [reading for reading in readings if reading.topic in topics.OF_SENSOR[side]]
            try:
                camera = self._surroundings.at(stamp_ns, own_readings).get(side)
                if camera is None:
                    panel.draw_absence(picture, "no picture")
                elif not panel.draw(picture, camera, people):
                    remedy = "it is not calibrated at this size; pass --rig with a file from `rtpose calibrate`"
                    self._note_once(f"The {side} camera gets no skeletons", remedy)
            except (InputError, OSError) as error:
                panel.draw_absence(picture, "damaged picture")
                self._note_once(f"Some pictures of the {side} camera are left out", str(error))

    def _note_once(self, problem: str, cause: str) -> None:
        if problem not in self._noted:
            self._noted.add(problem)
            note(f"{problem}: {cause}.")

    def _lay_out_side_by_side(self, stage: Stage, sides: Sequence[str], *, has_truth: bool) -> None:
        scenes = {Shows.POINTS: "Radar points", Shows.PEOPLE: "Estimate from radar"}
        if has_truth:
            scenes[Shows.TRUTH] = _truth_name(self._source)
        scene_width = (WIDTH - 2 * MARGIN - CLOSE_PLAN_WIDTH - AXIS_LETTERS) / len(scenes)
        scene_width = self._px(scene_width) / self._letter_px  # whole pixels, so that all scenes get one scale
        left = MARGIN
        for shows, title in scenes.items():
            indent = AXIS_LETTERS if shows == Shows.POINTS else 0
            box = self._titled_box(title, left, HEADING_HEIGHT, indent + scene_width, CLOSE_ROW_HEIGHT, indent)
            self._scenes.append(ScenePanel(self._empty, box, stage, shows, self._letter_px))
            left += indent + scene_width
        self._add_plan(stage, left, CLOSE_ROW_HEIGHT)
        cameras_width = min(WIDTH - 2 * MARGIN, 1.5 * CAMERA_ROW_HEIGHT * len(sides))
        top = HEADING_HEIGHT + CLOSE_ROW_HEIGHT
        self._add_cameras(sides, (WIDTH - cameras_width) / 2, top, cameras_width, CAMERA_ROW_HEIGHT)

    def _lay_out_room(self, stage: Stage, sides: Sequence[str], height: float, *, has_truth: bool) -> None:
        shows = Shows.POINTS | Shows.PEOPLE
        if has_truth:
            shows |= Shows.TRUTH
        title = "Radar points, and the people estimated from the radar alone"
        box = self._titled_box(title, MARGIN, HEADING_HEIGHT, ROOM_SCENE_WIDTH, height, AXIS_LETTERS)
        self._scenes.append(ScenePanel(self._empty, box, stage, shows, self._letter_px))
        left = MARGIN + ROOM_SCENE_WIDTH
        cameras_height = {0: 0, 1: 18, 2: 13}[len(sides)]
        self._add_plan(stage, left, height - cameras_height)
        top = HEADING_HEIGHT + height - cameras_height
        self._add_cameras(sides, left, top, WIDTH - MARGIN - left, cameras_height)

    def _add_plan(self, stage: Stage, left: float, height: float) -> None:
        box = self._titled_box("From above", left, HEADING_HEIGHT, WIDTH - MARGIN - left, height, AXIS_LETTERS)
        self._plan = PlanPanel(self._empty, box, stage, self._letter_px)

    def _add_cameras(self, sides: Sequence[str], left: float, top: float, width: float, height: float) -> None:
        for index, side in enumerate(sides):
            each_width = width / len(sides)
            title = f"{side.capitalize()} camera"
            box = self._titled_box(title, left + index * each_width + 0.3, top, each_width - 0.6, height - 0.3)
            self._cameras[side] = CameraPanel(box, self._letter_px)

    def _titled_box(self, title: str, left: float, top: float, width: float, height: float, indent: float = 0) -> Box:
        """Writes the title at the top of this area, centred on what is right of the indent. Returns the rest."""
        middle = left + (indent + width) / 2
        pen = Pen(self._px(1.1), bold=True)
        pen.write(self._empty, title, self._px(middle), self._px(top + TITLE_HEIGHT / 2), align=0.5)
        return Box(self._px(left), self._px(top + TITLE_HEIGHT), self._px(width), self._px(height - TITLE_HEIGHT))

    def _write_heading(self, model: str) -> None:
        source = self._source
        y = self._px(HEADING_HEIGHT / 2)
        name_pen = Pen(self._px(1.4), bold=True)
        name_pen.write(self._empty, "rtpose", self._px(MARGIN), y)
        pen = Pen(self._px(1.1), FAINT_INK)
        recording = "/".join(PurePath(source.name).parts[-2:]) if source.credit else PurePath(source.name).name
        facts = [f"model {pen.shortened(model, self._px(16))}", pen.shortened(recording, self._px(20))]
        if source.info.simulated:
            facts.append("simulated radar")
        x = self._px(MARGIN + 1) + name_pen.width_px("rtpose")
        pen.write(self._empty, "  ·  ".join(facts), x, y + self._px(0.1))

    def _write_status(self, picture: Picture, text: str, pen: Pen) -> None:
        pen.write(picture, text, self._px(WIDTH - MARGIN), self._px(HEADING_HEIGHT / 2 + 0.1), align=1)

    def _write_footer(self, top: float, moments: MomentFile) -> None:
        """The key names only what the animation has."""
        pen = Pen(self._letter_px, FAINT_INK)
        y = self._px(top + LINE_HEIGHT / 2)
        x: float = self._px(MARGIN)

        def write(text: str, gap: float) -> None:
            nonlocal x
            pen.write(self._empty, text, x, y)
            x += pen.width_px(text) + self._px(gap)

        write(f"Points: approaching at {FASTEST_MPS:g} m/s", gap=0.9)
        for colour in velocity_colours(np.linspace(-FASTEST_MPS, FASTEST_MPS, 7), VELOCITY_COLOURS):
            draw_dots(self._empty, np.array([[x, y]]), colour, 0.34 * self._letter_px)
            x += self._px(0.85)
        write(f"receding at {FASTEST_MPS:g} m/s", gap=2.5)
        if moments.has_truth:
            ends_px = np.array([[x, y], [x + self._px(1.4), y]])
            draw_lines(self._empty, ends_px[None], INK, thickness=1)
            draw_dots(self._empty, ends_px, INK, 0.17 * self._letter_px)
            x += self._px(2)
            write(_truth_name(self._source), gap=2.5)
        if moments.has_echoes:
            Box(round(x), y - self._px(0.4), self._px(1.4), self._px(0.8)).of(self._empty)[:] = ECHO_COLOUR
            x += self._px(2)
            write("Strong echoes in the tensor", gap=2.5)
        if self._source.credit:
            pen.write(self._empty, self._source.credit, self._px(MARGIN), y + self._px(LINE_HEIGHT))

    def _px(self, letters: float) -> int:
        return round(letters * self._letter_px)


def _truth_name(source: Source) -> str:
    """Labels of unknown origin may be another model's estimates, so they are not called the truth."""
    if source.label_file is None and source.labelled_by:
        return f"Truth ({source.labelled_by})"
    if source.label_file is None and source.info.simulated:
        return "Truth"
    return "Labels"


def _camera_sides(source: Source) -> list[str]:
    found = source.sensor_topics()
    return [side for side in topics.SIDES if found & {topics.image(side), topics.compressed_image(side)}]
