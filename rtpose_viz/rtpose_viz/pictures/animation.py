"""Skeletons over time, as a GIF or an MP4."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
from PIL import Image

from rtpose_core.errors import InputError
from rtpose_core.files.outputs import atomic_output
from rtpose_core.frames.frames import Estimate
from rtpose_core.people.skeleton import Labels
from rtpose_core.rig.radar import AnyInfo
from rtpose_viz.pictures.drawing import HEIGHT_PX, WIDTH_PX, Painter, Picture

SUFFIXES = (".gif", ".mp4")
MAX_GIF_FRAMES = 1200
"""A GIF is assembled in memory."""
GIF_COLOURS = 64


def check_length(path: Path, frames: int) -> None:
    """Refuse, before any work is done, an animation that is too long for its format."""
    if path.suffix.lower() == ".gif" and frames > MAX_GIF_FRAMES:
        raise InputError(f"{frames} frames are over a GIF's limit of {MAX_GIF_FRAMES}; write an .mp4 instead")


def write_animation(path: Path, info: AnyInfo, frames: Iterable[tuple[Estimate, Labels | None]]) -> None:
    """Draw each frame's estimate with its labels. The suffix of `path` chooses the format."""
    pictures = _pictures(info, frames)
    period_s = info.radar.frame_period_s
    with atomic_output(path) as scratch:
        if path.suffix.lower() == ".gif":
            _write_gif(scratch, pictures, period_s)
        else:
            _write_mp4(scratch, pictures, period_s, shown_as=path)


def _pictures(info: AnyInfo, frames: Iterable[tuple[Estimate, Labels | None]]) -> Iterator[Picture]:
    painter = Painter(info.radar.mount)
    origin = "simulated radar" if info.simulated else "radar"
    for estimate, labels in frames:
        truth = labels.people if labels else ()
        yield painter.picture(estimate.people, truth, f"{origin}, frame {estimate.number}")


def _write_gif(path: Path, pictures: Iterable[Picture], period_s: float) -> None:
    first, *rest = (Image.fromarray(picture).quantize(GIF_COLOURS, Image.Quantize.FASTOCTREE) for picture in pictures)
    first.save(path, save_all=True, append_images=rest, duration=round(1e3 * period_s), loop=0)


def _write_mp4(path: Path, pictures: Iterable[Picture], period_s: float, shown_as: Path) -> None:
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 1 / period_s, (WIDTH_PX, HEIGHT_PX))
    if not video.isOpened():
        raise InputError(f"this OpenCV build cannot write {shown_as}; write a .gif instead")
    try:
        for picture in pictures:
            video.write(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
    finally:
        video.release()
