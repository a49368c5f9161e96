"""Lines, dots and shapes with smooth edges, at places that need not be whole pixels."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from jaxtyping import Float, Int32, UInt8
from numpy.typing import ArrayLike

SUBPIXEL_BITS = 3
MAX_PIXEL = 1e4
"""Coordinates are clipped to this, so that they fit OpenCV's integers."""
WHITE = (255, 255, 255)
BLACK = (0, 0, 0)

_ANGLES_RAD = np.linspace(0, 2 * np.pi, 24, endpoint=False)
CIRCLE = np.column_stack([np.cos(_ANGLES_RAD), np.sin(_ANGLES_RAD)])

Picture = UInt8[np.ndarray, "row column rgb"]
Colour = Sequence[int]


def colour_bytes(colour: Sequence[float]) -> list[int]:
    """From channels of 0 to 1, to channels of 0 to 255."""
    return [round(255 * channel) for channel in colour]


def mixed(colour: Colour, other: Colour, share_of_other: float) -> list[int]:
    return [round(own + share_of_other * (others - own)) for own, others in zip(colour, other, strict=True)]


def draw_lines(
    picture: Picture, segments_px: Float[np.ndarray, "line end=2 2"], colour: Colour, thickness: int
) -> None:
    cv2.polylines(picture, list(_fixed_point(segments_px)), False, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS)


def draw_dots(
    picture: Picture, centres_px: Float[np.ndarray, "dot 2"], colours: ArrayLike, radius_px: float, opacity: float = 1
) -> None:
    """There is one colour, or one for each dot. OpenCV's own circles turn into diamonds when they are this small."""
    reach_px = math.ceil(radius_px)
    square_px = np.indices((2 * reach_px + 1, 2 * reach_px + 1)).reshape(2, -1).T - reach_px
    pixels = np.rint(centres_px.clip(-MAX_PIXEL, MAX_PIXEL)).astype(int)[:, None] + square_px
    offsets_px = pixels - centres_px[:, None]
    coverage = (radius_px + 0.5 - np.hypot(offsets_px[..., 0], offsets_px[..., 1])).clip(0, 1)
    columns = pixels[..., 0]
    rows = pixels[..., 1]
    is_drawn = (coverage > 0) & (rows >= 0) & (rows < picture.shape[0]) & (columns >= 0) & (columns < picture.shape[1])

    dots, _ = np.nonzero(is_drawn)
    ink = np.broadcast_to(colours, (len(centres_px), 3))[dots]
    share = opacity * coverage[is_drawn][:, None]
    covered = rows[is_drawn], columns[is_drawn]
    picture[covered] = np.rint(share * ink + (1 - share) * picture[covered])


def fill_convex(picture: Picture, outlines_px: Float[np.ndarray, "shape corner 2"], colours: Sequence[Colour]) -> None:
    """Fills the shapes in order, each with its colour."""
    for outline, colour in zip(_fixed_point(outlines_px), colours, strict=True):
        cv2.fillConvexPoly(picture, outline, colour, cv2.LINE_AA, SUBPIXEL_BITS)


def fill_around(picture: Picture, points_px: Float[np.ndarray, "point 2"], colour: Colour) -> None:
    """Fills the smallest convex shape that holds the points."""
    fill_convex(picture, cv2.convexHull(points_px.astype(np.float32)).reshape(1, -1, 2), [colour])


def draw_text(picture: Picture, text: str, place_px: tuple[int, int], colour: Colour) -> None:
    cv2.putText(picture, text, place_px, cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)


def _fixed_point(pixels: Float[np.ndarray, "*point 2"]) -> Int32[np.ndarray, "*point 2"]:
    return (pixels.clip(-MAX_PIXEL, MAX_PIXEL) * 2**SUBPIXEL_BITS).astype(np.int32, order="C")
