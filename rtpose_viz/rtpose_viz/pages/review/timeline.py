"""The strip that shows, frame by frame, what still needs a look."""

import cv2
import numpy as np
from jaxtyping import UInt8

from rtpose_core.people.skeleton import Status
from rtpose_dataset.annotation.editing.editor import Editor

WIDTH, HEIGHT, MARK = 600, 48, 8
BACKGROUND, CURSOR, RANGE = (37, 38, 43), (255, 255, 255), (255, 200, 60)
SURE, DOUBTFUL, REVIEWED, REJECTED = (70, 170, 100), (240, 70, 60), (80, 150, 255), (110, 110, 110)
LEGEND = "Green to red: doubt. Blue: reviewed. Grey: rejected."


def timeline(editor: Editor, number: int, chosen: range) -> UInt8[np.ndarray, "row column rgb"]:
    count, doubt = editor.frame_count, 1 - editor.confidences()
    colours = np.where(
        np.isnan(doubt)[:, None], BACKGROUND, SURE + np.minimum(2 * doubt, 1)[:, None] * np.subtract(DOUBTFUL, SURE)
    )
    for frame, labels in editor.labels.items():
        if np.isnan(doubt[frame]):
            colours[frame] = REJECTED if labels.status == Status.REJECTED else REVIEWED
    # Where frames share a column, the most doubtful shows.
    shown = np.arange(WIDTH) * count // WIDTH
    order = np.argsort(np.nan_to_num(doubt, nan=-1), kind="stable")
    shown[order * WIDTH // count] = order
    picture = np.tile(colours[shown].astype(np.uint8), (HEIGHT, 1, 1))
    picture[-MARK:] = BACKGROUND
    picture[-MARK + 2 :, chosen.start * WIDTH // count : -(-chosen.stop * WIDTH // count)] = RANGE
    column = round((number + 0.5) * WIDTH / count)
    cv2.line(picture, (column, 0), (column, HEIGHT - MARK), CURSOR, 2)
    return picture
