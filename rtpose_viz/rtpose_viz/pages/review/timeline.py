"""What the review page says of the whole recording: its timeline, and how far the review has come."""

import numpy as np

from rtpose_dataset.annotation.editing.editor import Editor
from rtpose_viz.pages.review.session import ReviewSession

FULL_DOUBT = 0.5
"""A frame whose lowest score is this far below 1 is drawn fully red."""


def timeline(session: ReviewSession) -> dict[str, object]:
    editor = session.editor
    flawed = sorted(session.flaw_finder.flawed_frames(editor.labels))
    guessed = len(editor.guessed_frames())
    progress = f"Labelled frames: {len(editor.labels) - guessed:,} of {editor.frame_count:,}."
    if guessed:
        progress += f" Guessed: {guessed:,}."
    progress += f" Not reviewed: {len(editor.doubtful()):,}. Flagged: {len(flawed):,}."
    return {"frames": _frames(editor), "flawed": flawed, "progress": progress, "hasLabels": bool(editor.labels)}


def _frames(editor: Editor) -> list[float | str]:
    """For each frame, its doubt from 0 to 1, or a word for why it needs no review."""
    doubts = np.minimum((1 - editor.confidences()) / FULL_DOUBT, 1)
    frames: list[float | str] = ["unlabelled"] * editor.frame_count
    for number, labels in editor.labels.items():
        if labels.rejected:
            frames[number] = "rejected"
        elif np.isnan(doubts[number]):
            frames[number] = "reviewed"
        else:
            frames[number] = round(float(doubts[number]), 2)
    return frames
