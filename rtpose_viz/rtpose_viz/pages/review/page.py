"""The server of `rtpose review`. It passes the reviewer's input to a `ReviewSession`, and answers with what to show.

What is shown comes in parts, each with a key that changes when the part does. A tab sends the keys that it holds, and
gets only the parts that are new to it. All tabs share one session. The sensors' data is fetched apart, by frame.
"""

import threading
import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import parse_json
from rtpose_core.people.skeleton import Labels, Person
from rtpose_core.rig.transforms import transformed
from rtpose_core.schema import Frozen, validated
from rtpose_dataset.annotation.editing.editor import Editor
from rtpose_dataset.annotation.editing.flaws import FlawFinder
from rtpose_dataset.annotation.editing.interpolation import Joints
from rtpose_dataset.annotation.editing.label_store import LabelStore
from rtpose_dataset.annotation.recording import Recording
from rtpose_viz.pages.review import commands, parts
from rtpose_viz.pages.review.dragging import Drag
from rtpose_viz.pages.review.frames import Frames
from rtpose_viz.pages.review.new_person import standing_figure
from rtpose_viz.pages.review.session import ReviewSession
from rtpose_viz.pages.review.timeline import timeline
from rtpose_viz.pages.server import PageServer, Reply, Request, json_reply

FILES = Path(__file__).parent / "static"

Json = dict[str, object]


class _Question(Frozen):
    """With none of `command`, `drag` and `drop`, a tab only asks what is new."""

    held: dict[str, str]
    """The key of each part that the tab shows."""
    command: str | None = None
    number: int = 0
    """For the commands that take one."""
    drag: Drag | None = None
    """It is still going on, so it is shown and not saved."""
    drop: Drag | None = None


class ReviewPage:
    """Questions are answered one at a time, so edits happen in order."""

    def __init__(self, recording: Recording, store: LabelStore, port: int) -> None:
        self._recording = recording
        self._store = store
        self._frames = Frames(recording)
        flaw_finder = FlawFinder(self._frames.to_floor if self._frames.is_floor_known else None)
        self._session = ReviewSession(Editor(store, len(recording.source)), flaw_finder, self._new_person)

        # The keys are made from these. A tab that was left open by an earlier run holds none of this one's.
        self._run = uuid.uuid4().hex
        self._commands_done = 0
        self._label_changes = 0
        self._last_labels: Mapping[int, Labels] = store.labels

        self._lock = threading.Lock()
        get = {"/sensors": self._on_sensors, "/radar": self._on_radar}
        self._server = PageServer(FILES, port, get, post={"/ask": self._on_question})
        self.address = self._server.address

    def close(self) -> None:
        self._server.close()
        with self._lock:
            pass  # an edit that is being saved is finished first

    def _on_sensors(self, request: Request) -> Reply:
        return json_reply(self._frames.sensors(self._frame_number(request)).json)

    def _on_radar(self, request: Request) -> Reply:
        return json_reply(self._frames.radar(self._frame_number(request)).json)

    def _frame_number(self, request: Request) -> int:
        number = validated(int, request.query.get("frame"), "the frame's number")
        if not 0 <= number < len(self._recording.source):
            raise InputError(f"there is no frame {number}")
        return number

    def _on_question(self, request: Request) -> Reply:
        content = parse_json(request.body.decode(errors="replace"), "the request")
        question = validated(_Question, content, "the request")
        with self._lock:
            try:
                return json_reply(self._answer(question))
            except (InputError, OSError) as error:
                trouble = f"The labels cannot be read: {_cause(error)}. Nothing is saved until that file is mended."
                return json_reply({"trouble": trouble})

    def _answer(self, question: _Question) -> Json:
        answer: Json = {}
        is_up_to_date = question.held.get("frame") == self._frame_key()
        try:
            if question.drag and is_up_to_date:
                answer["preview"] = self._people_json(self._dragged_people(question.drag))
            elif question.command or question.drop:
                answer["done"] = self._do(question, is_up_to_date=is_up_to_date) or ""
        except InputError as error:
            answer["failure"] = f"Not done: {error}."
        except OSError as error:
            answer["failure"] = (
                f"Not saved: {self._store.path} cannot be written ({_cause(error)}). "
                "Your earlier edits are safe. Mend that, and make this one again."
            )
        answer["parts"] = self._new_parts(question.held)
        return answer

    # The reviewer's input.

    def _do(self, question: _Question, *, is_up_to_date: bool) -> str | None:
        """A tab that shows another frame, or older labels, must not edit what its user has not seen."""
        if not is_up_to_date and question.command not in commands.MOVES:
            raise InputError("this tab was out of date. It now shows the latest labels, so look and try again")
        self._commands_done += 1
        if question.drop:
            moved = self._dragged_people(question.drop)[question.drop.person]
            self._session.choose(question.drop.person)
            return self._session.move_person(moved.joints)
        if question.command in commands.WITH_A_NUMBER:
            return commands.WITH_A_NUMBER[question.command](self._session, question.number)
        if question.command in commands.BY_NAME:
            return commands.BY_NAME[question.command].action(self._session)
        raise InputError(f"there is no command {question.command!r}")

    def _dragged_people(self, drag: Drag) -> list[Person]:
        people = list(self._session.people)
        if drag.person >= len(people):
            raise InputError("that person is not in this frame")
        person = people[drag.person]
        joints = drag.moved(
            person.joints, self._frames.to_floor, self._frames.sensors(self._session.number).calibrations
        )
        people[drag.person] = replace(person, joints=joints)
        return people

    def _new_person(self) -> Joints:
        frames = self._frames
        others = [transformed(frames.to_floor, person.joints) for person in self._session.people]
        moving_points = frames.radar(self._session.number).moving_points
        return transformed(frames.from_floor, standing_figure(moving_points, others))

    # What is shown.

    def _labels_key(self) -> str:
        labels = self._store.labels  # this notices when another program has changed the file
        if labels is not self._last_labels:
            self._last_labels = labels
            self._label_changes += 1
        return f"{self._run} {self._label_changes}"

    def _frame_key(self) -> str:
        return f"{self._labels_key()} {self._commands_done}"

    def _new_parts(self, held: Mapping[str, str]) -> dict[str, Json]:
        session = self._session
        frames = self._frames
        session.keep_choice_in_frame()
        makers: dict[str, tuple[str, Callable[[], Json]]] = {
            "setup": (self._run, lambda: parts.setup(self._recording, frames, self._store.path)),
            "timeline": (self._labels_key(), lambda: timeline(session)),
            "frame": (self._frame_key(), lambda: parts.frame(session, self._people_json(list(session.people)))),
        }
        new = {name: {"key": key, **make()} for name, (key, make) in makers.items() if held.get(name) != key}
        session.shown.add(session.number)
        return new

    def _people_json(self, people: list[Person]) -> list[Json]:
        cameras = self._frames.sensors(self._session.number).calibrations
        return [parts.person(one, self._frames.to_floor, cameras, self._session.flaw_finder) for one in people]


def _cause(error: InputError | OSError) -> str:
    """In words, without an error's number."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return str(error)
