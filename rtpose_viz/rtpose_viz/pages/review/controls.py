"""The review page's buttons and their keys.

viser runs a callback that is a coroutine on the server's event loop, and any other on a thread. So all are coroutines.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import viser

from rtpose_viz.pages.review.session import ReviewSession

Action = Callable[[], str | None]
"""One that edits returns what it did."""
Key = Literal["B", "C", "G", "H", "I", "J", "K", "L", "M", "N", "O", "P", "R", "V", "X", "Y", "Z", "delete"]
"""These are none of the keys with which viser moves the view."""


class Command(NamedTuple):
    """An action with its button's name and its key."""

    name: str
    key: Key
    action: Action
    repeatable: bool = False
    """Whether two quick clicks do it twice. Otherwise they are a double click, and count as one."""

    @property
    def label(self) -> str:
        key = "Del" if self.key == "delete" else self.key
        return f"{self.name} ({key})"


def commands(session: ReviewSession, toggle_close_up: Action, toggle_lidar: Action) -> dict[str, list[Command]]:
    """Every command, by the title of its row of buttons."""
    return {
        "Go": [
            Command("Back", "J", session.go_back, repeatable=True),
            Command("Forward", "K", session.go_forward, repeatable=True),
            Command("Next doubtful", "N", session.go_to_next_doubtful, repeatable=True),
        ],
        "View": [
            Command("Close-up", "L", toggle_close_up),
            # A checkbox would keep the focus, and swallow the keys.
            Command("LiDAR", "G", toggle_lidar),
        ],
        "Person": [
            Command("Choose next", "C", session.choose_next, repeatable=True),
            Command("Hypothesis", "H", session.next_hypothesis, repeatable=True),
            Command("Swap sides", "X", session.swap_sides),
            Command("Swap legs", "Y", session.swap_legs),
            Command("Add", "P", session.add_person),
            Command("Delete", "delete", session.delete_person),
            Command("Someone missing", "M", session.toggle_someone_missing),
        ],
        "Frame or range": [
            Command("Accept", "V", session.accept),
            Command("Reject", "R", session.reject),
            Command("Mark an end", "B", session.mark_end),
            Command("Interpolate", "I", session.interpolate),
            Command("Empty room", "O", session.mark_empty),
        ],
        "Last edit": [Command("Undo", "Z", session.undo, repeatable=True)],
    }


def add_row(
    gui: viser.GuiApi,
    title: str,
    row: list[Command],
    *,
    on_click: Callable[[Command], None],
    on_key: Callable[[Action], None],
) -> None:
    """Add one row of buttons, and bind their keys."""
    by_label = {command.label: command for command in row}
    buttons = gui.add_button_group(title, list(by_label))

    async def clicked(_event: object) -> None:
        on_click(by_label[buttons.value])

    buttons.on_click(clicked)
    for command in row:
        _bind_key(gui, title, command, on_key)


def _bind_key(gui: viser.GuiApi, title: str, command: Command, on_key: Callable[[Action], None]) -> None:
    async def pressed(_event: object) -> None:
        on_key(command.action)

    gui.add_command(f"{title}: {command.name}", hotkey=command.key).on_trigger(pressed)
