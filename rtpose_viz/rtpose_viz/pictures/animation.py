"""Skeletons over time, as a GIF or an MP4."""

from collections.abc import Iterable
from pathlib import Path

import cv2
from PIL import Image

from rtpose_core.errors import InputError
from rtpose_core.files.outputs import whole
from rtpose_core.frames.frames import Estimate
from rtpose_core.people.skeleton import Labels
from rtpose_core.rig.radar import AnyInfo
from rtpose_viz.pictures.drawing import HEIGHT, WIDTH, Painter

SUFFIXES = (".gif", ".mp4")
MAX_GIF_FRAMES = 1200
"""A GIF is assembled in memory."""
GIF_COLOURS = 64


def check_length(path: Path, frames: int) -> None:
    if path.suffix.lower() == ".gif" and frames > MAX_GIF_FRAMES:
        raise InputError(f"{frames} frames are over a GIF's limit of {MAX_GIF_FRAMES}; write an .mp4 instead")


def write_animation(path: Path, info: AnyInfo, frames: Iterable[tuple[Estimate, Labels | None]]) -> None:
    painter, period_s = Painter(info.radar.mount), info.radar.frame_period_s
    origin = "simulated radar" if info.simulated else "radar"
    pictures = (
        painter.picture(estimate.people, labels.people if labels else (), f"{origin}, frame {estimate.number}")
        for estimate, labels in frames
    )
    with whole(path) as scratch:
        if path.suffix.lower() == ".gif":
            first, *rest = (Image.fromarray(p).quantize(GIF_COLOURS, Image.Quantize.FASTOCTREE) for p in pictures)
            first.save(scratch, save_all=True, append_images=rest, duration=round(1e3 * period_s), loop=0)
            return
        video = cv2.VideoWriter(str(scratch), cv2.VideoWriter.fourcc(*"mp4v"), 1 / period_s, (WIDTH, HEIGHT))
        if not video.isOpened():
            raise InputError(f"this OpenCV build cannot write {path}; write a .gif instead")
        try:
            for picture in pictures:
                video.write(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
        finally:
            video.release()
