"""Pictures at a steady rate, as an MP4 or a GIF. FFmpeg's libraries encode each as it comes."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import cv2
import numpy as np
from jaxtyping import UInt8
from PIL import Image

from rtpose_core.errors import InputError
from rtpose_viz.pictures.drawing import Picture

H264_ENCODER = "libx264"
H264_OPTIONS = {"crf": "20", "preset": "superfast", "tune": "animation"}
BT601 = 6
"""H.264's number for the matrix with which OpenCV turns RGB into YUV. Unless it is stated, players guess another."""
BT709 = 1
"""Likewise, for the primaries and the transfer curve of a screen."""
GIF_COLOURS = 256
EXACT_COLOURS = 16
"""So many of the commonest colours are kept exactly. Otherwise even white would come out a little grey."""


def check_h264(path: Path) -> None:
    if H264_ENCODER not in av.codecs_available:
        raise InputError(
            f"cannot write {path}: this build of PyAV has no {H264_ENCODER}. Install PyPI's with "
            "`pip install --force-reinstall --only-binary av av`, or write a .gif"
        )


def write_mp4(path: Path, pictures: Iterable[Picture], period_s: float) -> None:
    """H.264 in 4:2:0, with its index first, which is what browsers and slides play."""
    pictures = iter(pictures)
    first = next(pictures)
    with av.open(str(path), "w", format="mp4", options={"movflags": "+faststart"}) as file:
        stream = file.add_stream(H264_ENCODER, rate=_rate_hz(period_s), options=H264_OPTIONS)
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.height, codec.width, _ = first.shape
        codec.pix_fmt = "yuv420p"
        codec.thread_type = "FRAME"
        codec.colorspace = BT601
        codec.color_primaries = BT709
        codec.color_trc = BT709
        for index, picture in enumerate(chain([first], pictures)):
            planes = np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420), np.uint8)
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            frame.pts = index
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))


def write_gif(path: Path, pictures: Iterable[Picture], period_s: float, samples: list[Picture]) -> None:
    """It loops. All pictures share the colours of the samples, so that only what changes needs to be stored."""
    palette = _Palette(samples)
    with av.open(str(path), "w", format="gif") as file:
        stream = file.add_stream("gif", rate=_rate_hz(period_s))
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.height, codec.width, _ = samples[0].shape
        codec.pix_fmt = "pal8"
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray((palette.indices(picture), palette.argb), format="pal8")
            frame.pts = index
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))


def _rate_hz(period_s: float) -> Fraction:
    return Fraction(1 / period_s).limit_denominator(1000)


class _Palette:
    """The colours of a GIF. One entry is left free, for the encoder to mark unchanged pixels with."""

    def __init__(self, samples: list[Picture]) -> None:
        stacked = Image.fromarray(np.concatenate(samples))
        rarest_first = sorted(stacked.getcolors(stacked.width * stacked.height) or [])
        counts = np.array([count for count, _ in rarest_first])
        colours = np.array([colour for _, colour in rarest_first], np.uint8)
        # By their full counts, the large plain areas would take most of the entries.
        weighted = np.repeat(colours, np.sqrt(counts).astype(int), axis=0)
        self._image = Image.fromarray(weighted[None]).quantize(GIF_COLOURS - 1, Image.Quantize.MAXCOVERAGE, kmeans=2)

        entries = np.array(self._image.getpalette(), np.uint8).reshape(-1, 3)[: GIF_COLOURS - 1]
        commonest = colours[-EXACT_COLOURS:]
        for index, colour in zip(self.indices(commonest[None])[0], commonest, strict=True):
            entries[index] = colour
        self.argb = np.zeros((GIF_COLOURS, 4), np.uint8)
        self.argb[: len(entries), 0] = 255
        self.argb[: len(entries), 1:] = entries

    def indices(self, picture: Picture) -> UInt8[np.ndarray, "row column"]:
        return np.asarray(Image.fromarray(picture).quantize(palette=self._image, dither=Image.Dither.NONE))
