"""The review page's commands, with their buttons and keys."""

from collections.abc import Callable
from typing import NamedTuple

from rtpose_viz.pages.review.session import ReviewSession


class Command(NamedTuple):
    group: str
    name: str
    keys: tuple[str, ...]
    """As a browser names them, with letters in capitals. The button shows the first."""
    action: Callable[[ReviewSession], str | None]
    """One that edits returns what it did."""
    hint: str
    repeatable: bool = False
    """Whether a held key or a double click does it more than once."""


COMMANDS = (
    Command("Go", "Back", ("J", "ArrowLeft"), ReviewSession.go_back, "One frame back", repeatable=True),
    Command("Go", "Forward", ("K", "ArrowRight"), ReviewSession.go_forward, "One frame on", repeatable=True),
    Command(
        "Go",
        "Next doubtful",
        ("N",),
        ReviewSession.go_to_next_doubtful,
        "The worst frame that nobody has reviewed",
        repeatable=True,
    ),
    Command("Person", "Choose next", ("C",), ReviewSession.choose_next, "Or click a joint", repeatable=True),
    Command(
        "Person",
        "Other pose",
        ("H",),
        ReviewSession.next_hypothesis,
        "The next pose that the annotator found to fit",
        repeatable=True,
    ),
    Command("Person", "Swap sides", ("X",), ReviewSession.swap_sides, "Exchange left and right"),
    Command("Person", "Swap legs", ("Y",), ReviewSession.swap_legs, "Exchange only the legs"),
    Command("Person", "Add", ("P",), ReviewSession.add_person, "Copy someone from a nearby frame, or add a figure"),
    Command("Person", "Delete", ("Delete", "Backspace"), ReviewSession.delete_person, "Delete the chosen person"),
    Command("Frame or range", "Accept", ("V",), ReviewSession.accept, "The labels are right"),
    Command("Frame or range", "Reject", ("R",), ReviewSession.reject, "Keep it out of training and scoring"),
    Command("Frame or range", "Mark an end", ("B",), ReviewSession.mark_end, "Start a range, fix it, or clear it"),
    Command("Frame or range", "Interpolate", ("I",), ReviewSession.interpolate, "Fill the range from its two ends"),
    Command("Frame or range", "Empty room", ("O",), ReviewSession.mark_empty, "Nobody is there"),
    Command(
        "Frame or range",
        "Someone missing",
        ("M",),
        ReviewSession.toggle_someone_missing,
        "Set or clear the mark that someone in this frame has no label",
    ),
    Command("History", "Undo", ("Ctrl+Z", "Z"), ReviewSession.undo, "Take the last edit back", repeatable=True),
    Command("History", "Redo", ("Ctrl+Y", "Ctrl+Shift+Z"), ReviewSession.redo, "Make it again", repeatable=True),
    Command("History", "Cancel", ("Escape",), ReviewSession.cancel, "End a drag, the range or the choice"),
)
BY_NAME = {command.name: command for command in COMMANDS}

WITH_A_NUMBER: dict[str, Callable[[ReviewSession, int], str | None]] = {
    "Go to": ReviewSession.go_to,
    "Choose": ReviewSession.choose,
    "Change id": ReviewSession.change_id,
}
"""These come from the timeline, the list of people and the two boxes."""

MOVES = {"Go to", *(command.name for command in COMMANDS if command.group == "Go")}
"""The commands that only show another frame."""
