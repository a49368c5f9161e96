"""Where the reviewer is in a recording, and the edits that apply there. Nothing here knows about the browser."""

from collections.abc import Callable

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Person
from rtpose_dataset.annotation.editing.editor import Editor
from rtpose_dataset.annotation.editing.flaws import FlawFinder
from rtpose_dataset.annotation.editing.history import Edit
from rtpose_dataset.annotation.editing.interpolation import Joints


class ReviewSession:
    """The current frame, the chosen person and the marked range. Each edit returns a sentence on what it did."""

    def __init__(self, editor: Editor, flaw_finder: FlawFinder, new_person: Callable[[], Joints]) -> None:
        """It starts at the most doubtful frame. `new_person` gives the pose to add when nobody can be copied."""
        self.editor = editor
        self.flaw_finder = flaw_finder
        self._new_person = new_person
        self._queue = self._doubtful()
        self.number = self._queue[0] if self._queue else 0
        self.chosen: int | None = None
        """The index of the chosen person in the current frame."""
        self.shown: set[int] = set()
        """The frames that were on the screen. Only these can be accepted, or marked as an empty room."""
        self._marks: list[int] = []
        self._direction = 1
        self._choose_least_sure()

    @property
    def people(self) -> tuple[Person, ...]:
        return self.editor.people(self.number)

    @property
    def chosen_person(self) -> Person | None:
        people = self.people
        if self.chosen is None or self.chosen >= len(people):
            return None
        return people[self.chosen]

    @property
    def marked_range(self) -> range:
        """From the one mark to the current frame, or between the two marks. It is empty without a mark."""
        if not self._marks:
            return range(0)
        ends = self._marks if len(self._marks) == 2 else [self._marks[0], self.number]
        return range(min(ends), max(ends) + 1)

    def frames_wanted_soon(self) -> list[int]:
        """The current frame, and then those that the reviewer is likeliest to go to."""
        numbers = [self.number, self.number + self._direction, self.number - self._direction, *self._queue[:1]]
        return [number for number in numbers if 0 <= number < self.editor.frame_count]

    # Moving and choosing.

    def go_to(self, number: int) -> None:
        """The same person stays chosen, if the new frame has them."""
        person = self.chosen_person
        self._direction = -1 if number < self.number else 1
        self.number = min(max(number, 0), self.editor.frame_count - 1)
        ids = [other.id for other in self.people]
        self.chosen = ids.index(person.id) if person and person.id in ids else 0

    def go_back(self) -> None:
        self.go_to(self.number - 1)

    def go_forward(self) -> None:
        self.go_to(self.number + 1)

    def go_to_next_doubtful(self) -> None:
        """The queue is refilled only when it is empty, so that a frame which is skipped does not come straight back."""
        doubtful = self._doubtful()
        waiting = set(doubtful) - {self.number}
        self._queue = [number for number in self._queue if number in waiting] or doubtful
        if not self._queue:
            raise InputError("no labelled frame is left to review")
        self.go_to(self._queue.pop(0))
        self._choose_least_sure()

    def _doubtful(self) -> list[int]:
        """The frames that nobody has reviewed: those with a flaw, and then the others, worst first."""
        flawed = self.flaw_finder.flawed_frames(self.editor.labels)
        return sorted(self.editor.doubtful(), key=lambda number: number not in flawed)

    def choose(self, index: int) -> None:
        self.chosen = index % max(len(self.people), 1)

    def choose_next(self) -> None:
        self.choose(0 if self.chosen is None else self.chosen + 1)

    def keep_choice_in_frame(self) -> None:
        """An edit, also one by another program, may have left fewer people in the frame."""
        if self.chosen is not None:
            self.chosen = min(self.chosen, max(len(self.people) - 1, 0))

    def _choose_least_sure(self) -> None:
        """Someone with a flaw comes before any score."""
        scores = [-1 if self.flaw_finder.flaws(person.joints) else person.score for person in self.people]
        self.chosen = scores.index(min(scores)) if scores else 0

    def mark_end(self) -> None:
        """Mark one end of a range, then the other. The third call clears both."""
        if len(self._marks) == 2:
            self._marks = []
        else:
            self._marks.append(self.number)

    def cancel(self) -> None:
        """Clear the range. If there is none, choose nobody."""
        if self._marks:
            self._marks = []
        else:
            self.chosen = None

    # Edits of one person.

    def move_person(self, joints: Joints) -> str:
        return self.editor.move(self.number, self._chosen_index(), joints)

    def next_hypothesis(self) -> str:
        return self.editor.next_hypothesis(self.number, self._chosen_index())

    def swap_sides(self) -> str:
        return self.editor.swap_sides(self.number, self._chosen_index())

    def swap_legs(self) -> str:
        return self.editor.swap_sides(self.number, self._chosen_index(), legs_only=True)

    def add_person(self) -> str:
        description = self.editor.add_person(self.number, self._new_person())
        self.chosen = len(self.people) - 1
        return description

    def delete_person(self) -> str:
        """Nobody is chosen afterwards, so that a key that is held down deletes only one."""
        description = self.editor.delete_person(self.number, self._chosen_index())
        self.chosen = None
        return description

    def toggle_someone_missing(self) -> str:
        return self.editor.toggle_partial(self.number)

    def _chosen_index(self) -> int:
        if self.chosen is None:
            raise InputError("nobody is chosen; press C, or click a joint")
        return self.chosen

    # Edits of the marked range, or of the current frame if there is none.

    def accept(self) -> str:
        return self._edit_range(lambda numbers: self.editor.accept(numbers, self.shown))

    def reject(self) -> str:
        return self._edit_range(self.editor.reject)

    def interpolate(self) -> str:
        return self._edit_range(self.editor.interpolate)

    def mark_empty(self) -> str:
        return self._edit_range(lambda numbers: self.editor.mark_empty(numbers, self.shown))

    def change_id(self, new_id: int) -> str:
        """A changed frame is saved as a label, so a model's guesses that nobody has seen are left out."""
        index = self._chosen_index()
        unseen_guesses = self.editor.guessed_frames() - self.shown

        def change(numbers: range) -> str:
            kept = [number for number in numbers if number not in unseen_guesses]
            description = self.editor.change_id(self.number, index, new_id, kept, self.shown)
            if len(kept) < len(numbers):
                description += f" Guesses that were never shown, and are left unchanged: {len(numbers) - len(kept)}."
            return description

        return self._edit_range(change)

    def _edit_range(self, edit: Callable[[range], str]) -> str:
        description = edit(self.marked_range or range(self.number, self.number + 1))
        self._marks = []
        return description

    # The history. Both go to the frame where the edit was made.

    def undo(self) -> str:
        edit = self.editor.history.undo()
        self._go_to_edit(edit)
        return f"Undone: {edit.description}"

    def redo(self) -> str:
        edit = self.editor.history.redo()
        self._go_to_edit(edit)
        return f"Redone: {edit.description}"

    def _go_to_edit(self, edit: Edit) -> None:
        if self.number not in edit.after:
            self.go_to(edit.first_frame)
