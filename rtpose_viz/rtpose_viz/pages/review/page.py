"""`review`: the page on which labels are corrected."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from jaxtyping import Float64

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import RadarTensor
from rtpose_core.frames.grid import REALTIME
from rtpose_core.people.skeleton import Joint, Labels, Person
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.annotation.editing.editor import STANDING, Editor
from rtpose_dataset.annotation.editing.interpolation import Joints
from rtpose_dataset.annotation.editing.label_store import LabelStore
from rtpose_dataset.annotation.recording import Recording
from rtpose_processing.processor import Processor
from rtpose_viz.pages.review import handles, timeline
from rtpose_viz.pages.review.frame_cache import FrameCache
from rtpose_viz.pages.sensor_data import Scenery
from rtpose_viz.pages.server import address, close_server, open_server
from rtpose_viz.pages.scene import EYE_M, TARGET_M, Stage, paragraphs

CONTROLS_WIDTH_PX = 380
NEW_PERSON_M = (4.0, 0.0, 0.0)
LOOK_FROM_M, OUT_OF_VIEW_M = np.array([-2.4, -0.6, 0.7]), 0.6
INCOMPLETE = "this frame has samples missing"
DOUBLE_CLICK_S = 0.5
VIEW_LEGEND = "Drag the background to turn the view; W, A, S, D, Q, E and the arrows move it."

Point = Float64[np.ndarray, "3"]
Action = Callable[[], str | None]
"""An edit returns what it did."""
Key = Literal["B", "C", "G", "H", "I", "J", "K", "L", "M", "N", "O", "P", "R", "V", "X", "Y", "Z", "delete"]
"""None of those with which viser moves the view."""
REPEATABLE: set[Key] = {"C", "H", "J", "K", "N", "Z"}
"""Two quick clicks on any other button are a double click, and count as one."""


class ReviewPage:
    """All that changes its state runs on the server's event loop, so edits happen one at a time and in order."""

    def __init__(self, recording: Recording, store: LabelStore, port: int) -> None:
        source = recording.source
        self._editor, self._name, self._file = Editor(store, len(source)), source.name, store.path
        self._queue = self._editor.doubtful()
        self._number = self._queue[0] if self._queue else 0
        self._chosen: int | None = None
        self._message = ""
        self._last_click: Key | None = None
        self._drawn_at_s = 0.0
        self._seen: set[int] = set()
        self._marks: list[int] = []
        self._way, self._close_up, self._redraw_due = 1, False, False
        self._shown: int | None = None
        self._looked_at: Point | None = None
        self._people: Sequence[Person] = ()
        self._scenery = Scenery()
        self._tensor: Future[RadarTensor | None] = Future()
        process = Processor(source.info, REALTIME)
        self._sceneries = FrameCache(lambda number: Scenery.of(recording.sensors(number)))
        self._tensors = FrameCache(lambda n: None if n in source.incomplete else process(source.read(n)).tensor)

        self._server = server = open_server("rtpose review", port)
        self.address, self._loop = address(server), server.get_event_loop()
        self._stage = Stage(server, source.info.radar.mount)
        self._handles = handles.Handles(
            server.scene, self._stage.to_world, lambda index: self._attempt(partial(self._choose, index)), self._drag
        )
        server.gui.main_panel.dock_right()
        server.gui.main_panel.set_width(CONTROLS_WIDTH_PX)
        self._timeline = server.gui.add_image(timeline.timeline(self._editor, 0, range(0)), format="png")
        self._slider = server.gui.add_slider("Frame", 0, max(len(source) - 1, 1), 1, self._number)
        self._slider.on_update(self._slid)
        self._add_controls()
        self._status = server.gui.add_html("")  # below the buttons, which must not move when it grows
        self._gaps = server.gui.add_html("")
        with server.gui.add_folder("Help"):
            server.gui.add_html(paragraphs(timeline.LEGEND, handles.LEGEND, VIEW_LEGEND))
        self._choose_least_sure()
        self._loop.call_soon_threadsafe(self._redraw)

    def close(self) -> None:
        self._sceneries.close()
        self._tensors.close()
        close_server(self._server)

    def _add_controls(self) -> None:
        editor, of_person = self._editor, self._of_person
        groups: dict[str, list[tuple[str, Key, Action]]] = {
            "Go": [
                ("Back", "J", lambda: self._go(self._number - 1)),
                ("Forward", "K", lambda: self._go(self._number + 1)),
                ("Next doubtful", "N", self._next_doubtful),
            ],
            "View": [("Close-up", "L", self._toggle_close_up), ("LiDAR", "G", self._toggle_cloud)],
            "Person": [
                ("Choose next", "C", lambda: self._choose(0 if self._chosen is None else self._chosen + 1)),
                ("Hypothesis", "H", of_person(editor.next_hypothesis)),
                ("Swap sides", "X", of_person(editor.swap_sides)),
                ("Swap legs", "Y", of_person(partial(editor.swap_sides, legs_only=True))),
                ("Add", "P", self._add_person),
                ("Delete", "delete", self._delete_person),
                ("Someone missing", "M", lambda: editor.toggle_partial(self._number)),
            ],
            "Frame or range": [
                ("Accept", "V", self._of_range(partial(editor.accept, shown=self._seen))),
                ("Reject", "R", self._of_range(editor.reject)),
                ("Mark an end", "B", self._mark),
                ("Interpolate", "I", self._of_range(editor.interpolate)),
                ("Empty room", "O", self._of_range(partial(editor.mark_empty, shown=self._seen))),
            ],
            "Last edit": [("Undo", "Z", self._undo)],
        }
        for title, actions in groups.items():
            self._add_buttons(title, actions)
            for name, key, action in actions:
                self._server.gui.add_command(f"{title}: {name}", hotkey=key).on_trigger(self._handler(action))

    def _add_buttons(self, title: str, actions: list[tuple[str, Key, Action]]) -> None:
        by_label = {f"{name} ({key[:3].title()})": (key, action) for name, key, action in actions}
        buttons = self._server.gui.add_button_group(title, list(by_label))

        async def clicked(_event: Any) -> None:
            key, action = by_label[buttons.value]
            # The second click waits while the first is drawn, so the time counts from the end of that.
            is_quick = self._redraw_due or time.monotonic() - self._drawn_at_s < DOUBLE_CLICK_S
            if key in REPEATABLE or key != self._last_click or not is_quick:
                self._attempt(action)
                self._last_click = key

        buttons.on_click(clicked)

    def _handler(self, action: Action) -> Callable[[Any], Any]:
        async def handle(_event: Any) -> None:
            self._attempt(action)

        return handle

    def _attempt(self, action: Action) -> None:
        self._last_click = None
        self._handles.let_go()
        try:
            self._message = action() or ""
        except (InputError, OSError) as error:
            self._message = f"Not done: {error}."
        if self._marks:  # every frame that a range is stretched over is drawn, so that it can be accepted
            self._redraw()
        elif not self._redraw_due:  # once for all the keys that came while the last frame was drawn
            self._redraw_due = True
            self._loop.call_soon(self._redraw)

    def _of_person(self, edit: Callable[[int, int], str]) -> Action:
        return lambda: edit(self._number, self._chosen_index())

    def _chosen_index(self) -> int:
        if self._chosen is None:
            raise InputError("nobody is chosen; press C, or click a joint")
        return self._chosen

    def _of_range(self, edit: Callable[[range], str]) -> Action:
        def run() -> str:
            self._seen.add(self._number)  # its drawing may still be due
            description = edit(self._range)
            self._marks = []
            return description

        return run

    def _undo(self) -> str:
        description = self._editor.last_edit
        self._go(self._editor.undo())
        return f"Undone: {description}"

    @property
    def _range(self) -> range:
        """From the one mark to this frame, or between the two."""
        ends = [*self._marks, self._number][:2]
        return range(min(ends), max(ends) + 1)

    def _mark(self) -> None:
        self._marks = [] if len(self._marks) == 2 else [*self._marks, self._number]

    async def _slid(self, event: Any) -> None:
        if event.client:  # and not our own setting of it
            self._attempt(lambda: self._go(self._slider.value))

    def _next_doubtful(self) -> None:
        """Through the queue as it was when it began, so that skipping a frame does not bring it straight back."""
        waiting = set(self._editor.doubtful()) - {self._number}
        self._queue = [number for number in self._queue if number in waiting] or self._editor.doubtful()
        if not self._queue:
            raise InputError("no labelled frame is left to review")
        self._go(self._queue.pop(0))
        self._choose_least_sure()

    def _choose(self, index: int) -> None:
        self._chosen = index % max(len(self._editor.people(self._number)), 1)

    def _add_person(self) -> str:
        figure = transformed(np.linalg.inv(self._stage.to_world), STANDING + NEW_PERSON_M)
        description = self._editor.add_person(self._number, figure)
        self._chosen = len(self._editor.people(self._number)) - 1
        return description

    def _delete_person(self) -> str:
        """Nobody is chosen afterwards, so that a key that is held down deletes only one."""
        description = self._editor.delete_person(self._number, self._chosen_index())
        self._chosen = None
        return description

    def _toggle_cloud(self) -> None:
        """Not a checkbox, which would keep the focus and swallow the keys."""
        self._stage.cloud.visible = not self._stage.cloud.visible

    def _toggle_close_up(self) -> None:
        self._close_up, self._looked_at = not self._close_up, None
        if not self._close_up:
            self._look(EYE_M, TARGET_M)

    def _follow(self, person: Person) -> None:
        """The view moves only when they leave its middle, so that it stays as the reviewer turned it."""
        pelvis = transformed(self._stage.to_world, person.joints[Joint.PELVIS])
        if self._looked_at is None or np.linalg.norm(pelvis - self._looked_at) > OUT_OF_VIEW_M:
            self._looked_at = pelvis
            self._look(pelvis + LOOK_FROM_M, pelvis)

    def _look(self, position: Point, target: Point) -> None:
        for client in self._server.get_clients().values():
            with client.atomic():
                client.camera.position, client.camera.look_at = position, target

    def _drag(self, index: int, joints: Joints, ended: bool) -> None:
        self._chosen, people = index, list(self._people)
        if ended:
            self._attempt(lambda: self._editor.move(self._number, index, joints))
        else:
            people[index] = replace(people[index], joints=joints)
            self._draw(people)

    def _go(self, number: int) -> None:
        """The same person stays chosen."""
        chosen = self._chosen_among(self._editor.people(self._number))
        self._way = -1 if number < self._number else 1
        self._number = min(max(number, 0), self._editor.frame_count - 1)
        ids = [person.id for person in self._editor.people(self._number)]
        self._chosen = ids.index(chosen.id) if chosen and chosen.id in ids else 0

    def _chosen_among(self, people: Sequence[Person]) -> Person | None:
        return people[self._chosen] if self._chosen is not None and self._chosen < len(people) else None

    def _choose_least_sure(self) -> None:
        scores = [person.score for person in self._editor.people(self._number)]
        self._chosen = int(np.argmin(scores or [0]))

    def _redraw(self) -> None:
        self._redraw_due = False
        with self._server.atomic():
            if self._shown != self._number:
                self._show_sensors()
            try:
                self._show_labels()
            except (InputError, OSError) as error:
                self._status.content = paragraphs(f"{error}.", "Nothing is saved until that file is mended.")
        self._server.flush()
        self._seen.add(self._number)
        self._drawn_at_s = time.monotonic()

    def _show_sensors(self) -> None:
        self._shown = self._slider.value = self._number  # type: ignore[misc]  # mypy misses viser's setter
        soon = [self._number + self._way * step for step in (0, 1, -1)] + self._queue[:1]
        soon = [frame for frame in soon if 0 <= frame < self._editor.frame_count]
        self._scenery = self._sceneries.want(soon).result()
        self._stage.show_cloud(self._scenery.cloud)
        self._tensor = self._tensors.want(soon)
        if not self._tensor.done():  # the first takes seconds, while its code loads
            self._tensor.add_done_callback(self._on_tensor)

    def _on_tensor(self, tensor: Future[RadarTensor | None]) -> None:
        if tensor is self._tensor and not tensor.cancelled():
            self._loop.call_soon_threadsafe(self._show_radar)

    def _show_radar(self) -> None:
        gaps = list(self._scenery.gaps)
        if self._tensor.done():
            fault = self._tensor.exception()
            tensor = None if fault else self._tensor.result()
            self._stage.show_radar(tensor, self._people)
            gaps += [] if tensor else [f"No radar: {fault or INCOMPLETE}."]
        self._gaps.content = paragraphs(*gaps)

    def _draw(self, people: Sequence[Person]) -> None:
        close_up = self._chosen_among(self._people) if self._close_up else None
        with self._server.atomic():
            self._stage.show_people(people)
            self._handles.show(people, self._chosen)
            self._stage.show_cameras(self._scenery.cameras, people, close_up)

    def _show_labels(self) -> None:
        self._people = people = self._editor.people(self._number)
        if self._chosen is not None:
            self._chosen = min(self._chosen, max(len(people) - 1, 0))
        if self._close_up and (chosen := self._chosen_among(people)):
            self._follow(chosen)
        self._draw(people)
        self._show_radar()
        self._timeline.image = timeline.timeline(self._editor, self._number, self._range if self._marks else range(0))
        self._status.content = paragraphs(*self._description())

    def _description(self) -> Iterator[str]:
        yield f"Frame {self._number}: {_state(self._editor.labels.get(self._number))}."
        for index, person in enumerate(self._people):
            mark, others = "▶" if index == self._chosen else "▷", len(person.alternatives)
            hypotheses = f", {others + 1} hypotheses" if others else ""
            yield f"{mark} Person {person.id}: confidence {person.score:.2f}{hypotheses}"
        if self._marks:
            yield f"Range: frames {self._range[0]} to {self._range[-1]}."
        yield self._message
        yield f"{len(self._editor.doubtful())} frames of {self._name} are not reviewed. Edits go to {self._file.name}."


def _state(labels: Labels | None) -> str:
    if labels is None:
        return "unlabelled"
    facts = [labels.origin or "as recorded"]
    if labels.rejected:
        facts.append("rejected")
    if labels.partial:
        facts.append("someone is missing")
    else:
        facts.append("everyone is labelled" if labels.people else "the room is empty")
    return ", ".join(facts)
