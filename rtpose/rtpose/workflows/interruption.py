"""What the commands that can be resumed say when they are interrupted."""

from rtpose_core.progress import note


def note_how_to_continue(*, force: bool) -> None:
    """`force` says whether the user's command had --force."""
    option = "--resume in place of --force" if force else "--resume"
    note(f"Interrupted. To continue, run the same command with {option}.")
