"""The coloured strip on the review page. It shows which frames have doubtful labels, and which have been reviewed."""

import math

import cv2
import numpy as np
from jaxtyping import UInt8

from rtpose_dataset.annotation.editing.editor import Editor

WIDTH_PX = 600
HEIGHT_PX = 48
FOOTER_PX = 8
"""The rows at the bottom, in which the marked range is shown."""

FULLY_RED_DOUBT = 0.5

# Colours, as red, green and blue.
BACKGROUND = (37, 38, 43)
CURSOR = (255, 255, 255)
RANGE = (255, 200, 60)
SURE = (70, 170, 100)
DOUBTFUL = (240, 70, 60)
REVIEWED = (80, 150, 255)
REJECTED = (110, 110, 110)
LEGEND = "Green to red: doubt. Blue: reviewed. Grey: rejected."


def timeline(editor: Editor, number: int, marked: range) -> UInt8[np.ndarray, "row column rgb"]:
    """The strip, with a cursor at the frame `number`. `marked` is the range of frames that the user has selected."""
    count = editor.frame_count
    # A frame's doubt is 1 minus its lowest score. It is NaN if the frame is reviewed, rejected or has no labels.
    doubt = 1 - editor.confidences()
    needs_no_review = np.isnan(doubt)
    redness = np.minimum(doubt / FULLY_RED_DOUBT, 1)
    colours = SURE + redness[:, None] * np.subtract(DOUBTFUL, SURE)
    colours[needs_no_review] = BACKGROUND
    for frame, labels in editor.labels.items():
        if needs_no_review[frame]:
            colours[frame] = REJECTED if labels.rejected else REVIEWED

    # Where frames share a column, the most doubtful is written last, and shows.
    frame_by_column = np.arange(WIDTH_PX) * count // WIDTH_PX
    by_rising_doubt = np.argsort(np.nan_to_num(doubt, nan=-1), kind="stable")
    frame_by_column[by_rising_doubt * WIDTH_PX // count] = by_rising_doubt
    picture = np.tile(colours[frame_by_column].astype(np.uint8), (HEIGHT_PX, 1, 1))

    footer = picture[-FOOTER_PX:]
    footer[:] = BACKGROUND
    footer[2:, marked.start * WIDTH_PX // count : math.ceil(marked.stop * WIDTH_PX / count)] = RANGE
    cursor_column = round((number + 0.5) * WIDTH_PX / count)
    cv2.line(picture, (cursor_column, 0), (cursor_column, HEIGHT_PX - FOOTER_PX), CURSOR, 2)
    return picture
