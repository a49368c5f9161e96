"""Text in the typeface of the plots. OpenCV's own letters are too coarse for a picture that is shown to others."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageDraw, ImageFont

from rtpose_core.errors import printable
from rtpose_viz.pictures.drawing import Colour, Picture

INK = (30, 34, 42)
FAINT_INK = (98, 104, 116)
ELLIPSIS = "…"


class Pen:
    """Writes in one size, weight and colour."""

    def __init__(self, size_px: float, colour: Colour = INK, *, bold: bool = False) -> None:
        self._font = _font(round(size_px), bold)
        self._colour = colour

    def width_px(self, text: str) -> float:
        return self._font.getlength(printable(text))

    def shortened(self, text: str, width_px: float) -> str:
        """The text, with as much of its start left out as is needed to fit the width."""
        if self.width_px(text) <= width_px:
            return text
        while text and self.width_px(ELLIPSIS + text) > width_px:
            text = text[1:]
        return ELLIPSIS + text

    def write(self, picture: Picture, text: str, x: float, y: float, align: float = 0, angle_deg: float = 0) -> None:
        """`y` is the middle of the line. `align` says where along it `x` is: 0 is its start, and 1 its end.

        The angle turns the text anticlockwise. What falls outside the picture is left out.
        """
        coverage = _coverage(printable(text), self._font, angle_deg)
        rows, columns = coverage.shape
        top = round(y - rows / 2)
        left = round(x - align * columns)
        covered = picture[max(top, 0) : max(top + rows, 0), max(left, 0) : max(left + columns, 0)]
        if covered.size == 0:
            return
        coverage = coverage[max(-top, 0) :, max(-left, 0) :][: covered.shape[0], : covered.shape[1]]
        share = coverage / np.float32(255)
        ink = np.full_like(covered, self._colour)
        covered[:] = cv2.blendLinear(ink, covered, share, 1 - share)


@lru_cache
def _font(size_px: int, bold: bool) -> ImageFont.FreeTypeFont:
    import matplotlib  # only for the fonts that it ships

    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts" / "ttf" / name, size_px)


@lru_cache(maxsize=256)
def _coverage(text: str, font: ImageFont.FreeTypeFont, angle_deg: float) -> UInt8[np.ndarray, "row column"]:
    """How much of each pixel the letters cover."""
    image = Image.new("L", (round(font.getlength(text)) + 2, sum(font.getmetrics())))
    ImageDraw.Draw(image).text((1, 0), text, fill=255, font=font)
    return np.asarray(image.rotate(angle_deg, Image.Resampling.BICUBIC, expand=True))
