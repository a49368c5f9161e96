"""`review`: the page on which labels are corrected."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames import RadarTensor
from rtpose_core.grid import REALTIME
from rtpose_core.skeleton import Joint, Person, Status
from rtpose_core.transforms import transformed
from rtpose_dataset.annotation.editor import STANDING, Editor
from rtpose_dataset.annotation.label_store import LabelStore
from rtpose_dataset.annotation.recording import Recording
from rtpose_processing.processor import Processor
from rtpose_viz.pages import handles, timeline
from rtpose_viz.pages.frame_cache import FrameCache
from rtpose_viz.pages.server import address, close_server, open_server
from rtpose_viz.pages.stage import Scenery, Stage, paragraphs

NEW_PERSON_M = (4.0, 0.0, 0.0)
LOOK_FROM_M = np.array([-2.2, -1.0, 0.9])
STATES = {Status.COMPLETE: "everyone is labelled", Status.PARTIAL: "someone is missing", Status.REJECTED: "rejected"}


class ReviewPage:
    """All that changes its state runs on the server's event loop, so edits happen one at a time and in order."""

    def __init__(self, recording: Recording, store: LabelStore, port: int) -> None:
        source = recording.source
        self._editor, self._name, self._file = Editor(store, len(source)), source.name, store.path
        self._queue = self._editor.doubtful()
        self._number, self._chosen, self._message = self._queue[0] if self._queue else 0, 0, ""
        self._marks: list[int] = []
        self._scenery = Scenery(None, {})
        self._tensor: Future[RadarTensor | None] = Future()
        process = Processor(source.info, REALTIME)
        self._sceneries = FrameCache(lambda number: Scenery.of(recording.sensors(number)))
        self._tensors = FrameCache(lambda n: None if n in source.incomplete else process(source.adc(n)).tensor)

        self._server = server = open_server("rtpose review", port)
        self.address, self._loop = address(server), server.get_event_loop()
        self._stage = Stage(server, source.info.radar.mount)
        self._handles = handles.Handles(server.scene, self._stage.to_world, self._choose, self._drag)
        self._status = server.gui.add_html("")
        self._timeline = server.gui.add_image(timeline.timeline(self._editor, 0, range(0)), format="png")
        self._slider = server.gui.add_slider("Frame", 0, max(len(source) - 1, 1), 1, self._number)
        self._slider.on_update(self._slid)
        self._add_controls()
        server.gui.add_html(paragraphs(timeline.LEGEND, handles.LEGEND))
        self._loop.call_soon_threadsafe(self._attempt, partial(self._go, self._number))

    def close(self) -> None:
        close_server(self._server)
        self._sceneries.close()
        self._tensors.close()

    def _add_controls(self) -> None:
        editor, of_person = self._editor, self._of_person
        groups: dict[str, list[tuple[str, str, Callable[[], object]]]] = {
            "Go": [
                ("Back", "arrowleft", lambda: self._go(self._number - 1)),
                ("On", "arrowright", lambda: self._go(self._number + 1)),
                ("Next doubtful", "N", self._next_doubtful),
                ("Look", "L", self._look),
            ],
            "Person": [
                ("Next", "C", lambda: self._choose(self._chosen + 1)),
                ("Hypothesis", "H", of_person(editor.next_hypothesis)),
                ("Swap sides", "X", of_person(editor.swap_sides)),
                ("Swap legs", "Y", of_person(partial(editor.swap_sides, legs_only=True))),
                ("Add", "P", self._add_person),
                ("Delete", "delete", of_person(editor.delete_person)),
                ("Someone missing", "M", lambda: editor.toggle_partial(self._number)),
            ],
            "Frame or range": [
                ("Mark an end", "B", self._mark),
                ("Accept", "enter", self._of_range(editor.accept)),
                ("Reject", "R", self._of_range(editor.reject)),
                ("Interpolate", "I", self._of_range(editor.interpolate)),
                ("Undo", "Z", lambda: self._go(editor.undo())),
            ],
        }
        keys = {"arrowleft": "←", "arrowright": "→", "enter": "Enter", "delete": "Del"}
        for title, actions in groups.items():
            by_label = {f"{name} ({keys.get(key, key)})": action for name, key, action in actions}
            labels = list(by_label)
            with self._server.gui.add_folder(title):
                for first in range(0, len(labels), 2):
                    buttons = self._server.gui.add_button_group("", labels[first : first + 2])
                    buttons.on_click(self._handler(lambda b=buttons, found=by_label: found[b.value]()))  # type: ignore[misc]
            for name, key, action in actions:
                self._server.gui.add_command(f"{title}: {name}", hotkey=key).on_trigger(self._handler(action))  # type: ignore[arg-type]

    def _handler(self, action: Callable[[], object]) -> Callable[[Any], Any]:
        async def handle(_event: Any) -> None:
            self._attempt(action)

        return handle

    def _attempt(self, action: Callable[[], object]) -> None:
        self._message = ""
        try:
            action()
        except (InputError, OSError) as error:
            self._message = f"Not done: {error}."
        self._show_labels()

    def _of_person(self, edit: Callable[[int, int], None]) -> Callable[[], None]:
        return lambda: edit(self._number, self._chosen)

    def _of_range(self, edit: Callable[[range], None]) -> Callable[[], None]:
        def run() -> None:
            edit(self._range)
            self._marks = []

        return run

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
            raise InputError("every labelled frame has been reviewed")
        self._go(self._queue.pop(0))

    def _choose(self, index: int) -> None:
        self._chosen = index % max(len(self._editor.people(self._number)), 1)
        self._show_labels()

    def _add_person(self) -> None:
        self._editor.add_person(self._number, transformed(np.linalg.inv(self._stage.to_world), STANDING + NEW_PERSON_M))
        self._chosen = len(self._editor.people(self._number)) - 1

    def _look(self) -> None:
        for person in self._editor.people(self._number)[self._chosen :][:1]:
            pelvis = transformed(self._stage.to_world, person.joints[Joint.PELVIS])
            for client in self._server.get_clients().values():
                with client.atomic():
                    client.camera.position, client.camera.look_at = pelvis + LOOK_FROM_M, pelvis

    def _drag(self, index: int, joints: handles.Joints, ended: bool) -> None:
        self._chosen, people = index, list(self._editor.people(self._number))
        if ended:
            self._attempt(lambda: self._editor.move(self._number, index, joints))
        elif index < len(people):
            people[index] = replace(people[index], joints=joints)
            self._draw(people)

    def _go(self, number: int) -> None:
        before, self._number = self._number, min(max(number, 0), self._editor.frame_count - 1)
        self._handles.let_go()
        ids = [[person.id for person in self._editor.people(frame)] for frame in (before, self._number)]
        self._chosen = next((ids[1].index(id_) for id_ in ids[0][self._chosen :][:1] if id_ in ids[1]), 0)
        self._slider.value, way = self._number, -1 if number < before else 1
        soon = [self._number + way * step for step in (0, 1, -1, 2)] + self._queue[:2]
        soon = [frame for frame in soon if 0 <= frame < self._editor.frame_count]
        try:
            self._scenery = self._sceneries.want(soon).result()
        except (InputError, OSError) as error:
            self._scenery, self._message = Scenery(None, {}), f"{error}."
        self._stage.show_cloud(self._scenery.cloud)
        self._tensor = self._tensors.want(soon)
        if not self._tensor.done():  # the first takes seconds, while its code loads
            asyncio.wrap_future(self._tensor, loop=self._loop).add_done_callback(self._on_tensor)

    def _on_tensor(self, future: "asyncio.Future[RadarTensor | None]") -> None:
        if not future.cancelled() and not future.exception():
            self._show_radar(self._editor.people(self._number))

    def _show_radar(self, people: Sequence[Person]) -> None:
        ready = self._tensor.done() and not self._tensor.exception()
        self._stage.show_radar(self._tensor.result() if ready else None, people)

    def _draw(self, people: Sequence[Person]) -> None:
        with self._server.atomic():
            self._stage.show_people(people)
            self._handles.show(people, self._chosen)
            self._stage.show_cameras(self._scenery.cameras, people)

    def _show_labels(self) -> None:
        labels, people = self._editor.labels.get(self._number), self._editor.people(self._number)
        self._chosen = min(self._chosen, max(len(people) - 1, 0))
        state = f"{labels.origin or 'as recorded'}, {STATES[labels.status]}" if labels else "unlabelled"
        lines = [f"Frame {self._number} of {self._name}: {state}."]
        lines += [
            f"{'▶' if index == self._chosen else '▷'} Person {p.id}: confidence {p.score:.2f}, other hypotheses: {len(p.alternatives)}"
            for index, p in enumerate(people)
        ]
        if self._marks:
            lines.append(f"Range: frames {self._range[0]} to {self._range[-1]}.")
        lines.append(
            self._message or f"{len(self._editor.doubtful())} frames to review. Edits go to {self._file.name}."
        )
        with self._server.atomic():
            self._draw(people)
            self._show_radar(people)
            self._timeline.image = timeline.timeline(
                self._editor, self._number, self._range if self._marks else range(0)
            )
            self._status.content = paragraphs(*lines)
        self._server.flush()
