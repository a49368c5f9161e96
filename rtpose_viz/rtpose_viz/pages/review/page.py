"""The page of `rtpose review`. It passes the reviewer's input to a `ReviewSession`, and draws the result."""

import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import viser
from jaxtyping import Float64

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import RadarTensor
from rtpose_core.frames.grid import REALTIME
from rtpose_core.people.skeleton import Joint, Person
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.annotation.editing.editor import STANDING, Editor
from rtpose_dataset.annotation.editing.interpolation import Joints
from rtpose_dataset.annotation.editing.label_store import LabelStore
from rtpose_dataset.annotation.recording import Recording
from rtpose_processing.processor import Processor
from rtpose_viz.pages.review import controls, handles, timeline
from rtpose_viz.pages.review.controls import Action, Command
from rtpose_viz.pages.review.frame_cache import FrameCache
from rtpose_viz.pages.review.session import ReviewSession
from rtpose_viz.pages.scene import EYE_M, TARGET_M, SceneView, paragraphs
from rtpose_viz.pages.sensor_data import SensorData
from rtpose_viz.pages.server import address, close_server, open_server

CONTROLS_WIDTH_PX = 380
DOUBLE_CLICK_S = 0.5
NEW_PERSON_PLACE_M = (4.0, 0.0, 0.0)
CLOSE_UP_OFFSET_M = np.array([-2.4, -0.6, 0.7])
FOLLOW_BEYOND_M = 0.6
VIEW_LEGEND = "Drag the background to turn the view; W, A, S, D, Q, E and the arrows move it."

Point = Float64[np.ndarray, "3"]


class ReviewPage:
    """All that changes its state runs on the server's event loop, so edits happen one at a time and in order."""

    def __init__(self, recording: Recording, store: LabelStore, port: int) -> None:
        self._source = recording.source
        self._file_name = store.path.name
        mount = self._source.info.radar.mount
        new_person = transformed(np.linalg.inv(mount.to_floor), STANDING + NEW_PERSON_PLACE_M)
        self._session = ReviewSession(Editor(store, len(self._source)), new_person)
        self._processor = Processor(self._source.info, REALTIME)
        self._sensor_cache = FrameCache(lambda number: SensorData.of(recording.sensors(number)))
        self._tensor_cache = FrameCache(self._read_tensor)

        # What is on the screen.
        self._shown_number: int | None = None
        self._people: Sequence[Person] = ()
        self._sensors = SensorData()
        self._tensor: Future[RadarTensor] = Future()
        self._message = ""
        self._is_close_up = False
        self._close_up_person: Person | None = None
        self._looking_at: Point | None = None

        self._redraw_is_due = False
        self._drawn_at_s = 0.0
        self._last_clicked: Command | None = None

        self._server = open_server("rtpose review", port)
        self.address = address(self._server)
        self._loop = self._server.get_event_loop()
        self._view = SceneView(self._server, mount)
        self._handles = handles.Handles(
            self._server.scene,
            self._view.to_world,
            on_click=self._on_joint_click,
            on_drag=self._on_drag,
            on_drop=self._on_drop,
        )
        self._add_controls(self._server.gui)
        self._loop.call_soon_threadsafe(self._redraw)

    def close(self) -> None:
        self._sensor_cache.close()
        self._tensor_cache.close()
        close_server(self._server)

    def _read_tensor(self, number: int) -> RadarTensor:
        if number in self._source.incomplete:
            raise InputError("this frame has samples missing")
        return self._processor(self._source.read(number)).tensor

    def _add_controls(self, gui: viser.GuiApi) -> None:
        session = self._session
        gui.main_panel.dock_right()
        gui.main_panel.set_width(CONTROLS_WIDTH_PX)
        self._timeline = gui.add_image(timeline.timeline(session.editor, 0, range(0)), format="png")
        last_number = max(len(self._source) - 1, 1)
        self._slider = gui.add_slider("Frame", min=0, max=last_number, step=1, initial_value=session.number)
        self._slider.on_update(self._on_slider)
        for title, row in controls.commands(session, self._toggle_close_up, self._toggle_lidar).items():
            controls.add_row(gui, title, row, on_click=self._on_button, on_key=self._run)
        self._status = gui.add_html("")  # below the buttons, which must not move when it grows
        self._problems = gui.add_html("")
        with gui.add_folder("Help"):
            gui.add_html(paragraphs(timeline.LEGEND, handles.LEGEND, VIEW_LEGEND))

    # The reviewer's input.

    def _run(self, action: Action) -> None:
        """Do an action, and have the page redrawn with what it did or why it failed."""
        self._last_clicked = None
        self._handles.cancel_drag()
        try:
            self._message = action() or ""
        except (InputError, OSError) as error:
            self._message = f"Not done: {error}."
        if self._session.marked_range:  # every frame that a range is stretched over is drawn, so it can be accepted
            self._redraw()
        elif not self._redraw_is_due:  # once for all the keys that came while the last frame was drawn
            self._redraw_is_due = True
            self._loop.call_soon(self._redraw)

    def _on_button(self, command: Command) -> None:
        # The second click waits while the first is drawn, so the time counts from the end of that.
        is_quick = self._redraw_is_due or time.monotonic() - self._drawn_at_s < DOUBLE_CLICK_S
        is_double_click = command is self._last_clicked and is_quick
        if command.repeatable or not is_double_click:
            self._run(command.action)
            self._last_clicked = command

    async def _on_slider(self, event: "viser.GuiEvent[viser.GuiSliderHandle[int]]") -> None:
        if event.client:  # there is none when we set the slider ourselves
            self._run(lambda: self._session.go_to(self._slider.value))

    def _on_joint_click(self, index: int) -> None:
        self._run(lambda: self._session.choose(index))

    def _on_drag(self, index: int, joints: Joints) -> None:
        self._session.chosen = index
        if self._is_close_up:
            self._close_up_person = self._people[index]
        people = list(self._people)
        people[index] = replace(people[index], joints=joints)
        self._show_people(people)

    def _on_drop(self, index: int, joints: Joints) -> None:
        self._session.chosen = index
        self._run(lambda: self._session.move_person(joints))

    def _toggle_lidar(self) -> None:
        self._view.lidar_points.visible = not self._view.lidar_points.visible

    def _toggle_close_up(self) -> None:
        self._is_close_up = not self._is_close_up
        self._looking_at = None
        if not self._is_close_up:
            self._move_view(EYE_M, TARGET_M)

    # Drawing.

    def _redraw(self) -> None:
        self._redraw_is_due = False
        with self._server.atomic():
            if self._shown_number != self._session.number:
                self._show_new_frame()
            try:
                self._show_labels()
            except (InputError, OSError) as error:
                self._status.content = paragraphs(f"{error}.", "Nothing is saved until that file is mended.")
        self._server.flush()
        self._session.shown.add(self._session.number)
        self._drawn_at_s = time.monotonic()

    def _show_new_frame(self) -> None:
        self._shown_number = self._session.number
        self._slider.value = self._session.number  # type: ignore[misc]  # mypy misses viser's setter
        numbers = self._session.frames_wanted_soon()
        self._sensors = self._sensor_cache.want(numbers).result()
        self._view.show_cloud(self._sensors.cloud)
        self._tensor = self._tensor_cache.want(numbers)
        if not self._tensor.done():  # the first takes seconds, while its code loads
            self._tensor.add_done_callback(self._on_tensor_read)

    def _on_tensor_read(self, tensor: Future[RadarTensor]) -> None:
        """It runs on the cache's thread."""
        if tensor is self._tensor and not tensor.cancelled():
            self._loop.call_soon_threadsafe(self._show_radar)

    def _show_labels(self) -> None:
        session = self._session
        self._people = session.people
        session.keep_choice_in_frame()
        self._close_up_person = session.chosen_person if self._is_close_up else None
        if self._close_up_person is not None:
            self._follow(self._close_up_person)
        self._show_people(self._people)
        self._show_radar()
        self._timeline.image = timeline.timeline(session.editor, session.number, session.marked_range)
        unreviewed = len(session.editor.doubtful())
        progress = f"{unreviewed} frames of {self._source.name} are not reviewed. Edits go to {self._file_name}."
        self._status.content = paragraphs(*session.description(), self._message, progress)

    def _show_people(self, people: Sequence[Person]) -> None:
        with self._server.atomic():
            self._view.show_people(people)
            self._handles.show(people, self._session.chosen)
            self._view.show_cameras(self._sensors.cameras, people, self._close_up_person)

    def _show_radar(self) -> None:
        problems = list(self._sensors.problems)
        if self._tensor.done():
            error = self._tensor.exception()
            if error is None:
                self._view.show_radar(self._tensor.result(), self._people)
            else:
                self._view.show_radar(None, self._people)
                problems.append(f"No radar: {error}.")
        self._problems.content = paragraphs(*problems)

    def _follow(self, person: Person) -> None:
        """The view moves only when the person leaves its middle, so that it stays as the reviewer turned it."""
        pelvis = transformed(self._view.to_world, person.joints[Joint.PELVIS])
        if self._looking_at is None or np.linalg.norm(pelvis - self._looking_at) > FOLLOW_BEYOND_M:
            self._looking_at = pelvis
            self._move_view(pelvis + CLOSE_UP_OFFSET_M, pelvis)

    def _move_view(self, position: Point, target: Point) -> None:
        for client in self._server.get_clients().values():
            with client.atomic():
                client.camera.position = position
                client.camera.look_at = target
