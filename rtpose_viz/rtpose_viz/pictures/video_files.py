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
from rtpose_viz.pictures.drawing import WHITE, Picture

H264_ENCODER = "libx264"
H264_OPTIONS = {"crf": "20", "preset": "superfast", "tune": "animation"}
BT601 = 6
"""H.264's number for the matrix with which OpenCV turns RGB into YUV. Unless it is stated, players guess another."""
BT709 = 1
"""Likewise, for the primaries and the transfer curve of a screen."""
GIF_COLOURS = 256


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
    palette = _palette(samples)
    palette_image = Image.new("P", (1, 1))
    palette_image.putpalette(palette.tobytes())
    # Pillow matches colours coarsely, so whichever entry it takes for white is made white.
    palette[_indices(np.full((1, 1, 3), 255, np.uint8), palette_image)] = WHITE
    opaque_palette = np.insert(palette, 0, 255, axis=1)
    opaque_palette = np.vstack([opaque_palette, np.zeros((GIF_COLOURS - len(palette), 4), np.uint8)])
    with av.open(str(path), "w", format="gif") as file:
        stream = file.add_stream("gif", rate=_rate_hz(period_s))
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.height, codec.width, _ = samples[0].shape
        codec.pix_fmt = "pal8"
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray((_indices(picture, palette_image), opaque_palette), format="pal8")
            frame.pts = index
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))


def _rate_hz(period_s: float) -> Fraction:
    return Fraction(1 / period_s).limit_denominator(1000)


def _indices(picture: Picture, palette_image: Image.Image) -> UInt8[np.ndarray, "row column"]:
    return np.asarray(Image.fromarray(picture).quantize(palette=palette_image, dither=Image.Dither.NONE))


def _palette(samples: list[Picture]) -> UInt8[np.ndarray, "colour rgb"]:
    """One entry is left free, for "unchanged". Large plain areas must not take all the others."""
    stacked = Image.fromarray(np.concatenate(samples))
    counts, colours = zip(*stacked.getcolors(stacked.width * stacked.height) or [], strict=True)
    weighted = np.repeat(np.array(colours, np.uint8), np.sqrt(counts).astype(int), axis=0)
    quantized = Image.fromarray(weighted[None]).quantize(GIF_COLOURS - 1, Image.Quantize.MAXCOVERAGE, kmeans=2)
    return np.array(quantized.getpalette(), np.uint8).reshape(-1, 3)[: GIF_COLOURS - 1]
