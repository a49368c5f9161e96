"""Frames as a network takes them. Training and inference both build their input here."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Float32, Float64, Int32, Int64
from torch import Tensor

from rtpose_core.frames import Entries, RadarTensor
from rtpose_core.grid import Sharpened
from rtpose_core.parallel import kernel
from rtpose_inference.config import ModelConfig

LAG_TOLERANCE_S = 0.05


class Bags(NamedTuple):
    """Entries sorted by pillar, each named by its place within the pillar: (lag, Doppler, z, y, x)."""

    place: Int32[Tensor, " entry"]
    value: Float32[Tensor, " entry"]
    starts: Int32[Tensor, " pillar+1"]


NetworkInput = Float32[Tensor, "batch doppler z y x"] | Float32[Tensor, "batch lag 256 5"] | Bags
Frame = Any
"""As much of a tensor as a model reads: its points, its entries, or its values in NumPy or on a GPU."""


def frame_of(config: ModelConfig, tensor: RadarTensor) -> Frame:
    if config.reads_points:
        return tensor.points
    return tensor.entries if isinstance(config.grid.recipe, Sharpened) else tensor.values


def network_input(
    config: ModelConfig,
    samples: Sequence[Sequence[Frame | None]],
    channels: int,
    scale: float | Float64[np.ndarray, " batch"],
    device: torch.device | str = "cpu",
) -> NetworkInput:
    """`samples` holds, for each sample, a frame for each lag. Points have no scale, since SNR is a ratio."""
    shape = channels, *config.grid.shape
    if config.reads_points:
        # A frame that is missing is replaced by the next newer one.
        filled: Any = [list(accumulate(frames, lambda newer, old: newer if old is None else old)) for frames in samples]
        return torch.from_numpy(np.array(filled)).to(device, torch.float32)
    scales = np.broadcast_to(scale, len(samples)).astype(np.float32)
    if config.pillars:
        return Bags(*(part.to(device) for part in _sparse(samples, shape, config.pillars.cells, scales)))
    values: Any = [frame.filled(shape) if isinstance(frame, Entries) else frame for (frame,) in samples]
    stacked = torch.stack(values) if torch.is_tensor(values[0]) else torch.from_numpy(np.stack(values)).to(device)
    volumes = stacked.to(torch.float32, memory_format=torch.channels_last_3d)
    for volume, factor in zip(volumes, scales.tolist(), strict=True):
        volume.mul_(factor)
    return volumes


def past_frames(stamps_ns: Int64[np.ndarray, " frame"], lags_s: Sequence[float]) -> list[int | None]:
    """For each lag, the frame that was that old at the last one's time. Nothing before a jump back in time counts."""
    (jumps,) = np.nonzero(np.diff(stamps_ns) < 0)
    first = int(jumps[-1]) + 1 if len(jumps) else 0
    # Latest first, so that a tie goes to the newer frame.
    errors_s = np.abs((stamps_ns[-1] - stamps_ns[first:][::-1]) / 1e9 - np.array(lags_s)[:, None])
    return [len(stamps_ns) - 1 - int(row.argmin()) if row.min() < LAG_TOLERANCE_S else None for row in errors_s]


def _sparse(
    samples: Sequence[Sequence[Entries | None]], shape: tuple[int, ...], cells: int, scales: np.ndarray
) -> Bags:
    frames = [(s, lag, frame) for s, sample in enumerate(samples) for lag, frame in enumerate(sample) if frame]
    place, value, starts = _sorted(
        np.array([(s, lag, len(frame.where)) for s, lag, frame in frames], np.int64).reshape(-1, 3),
        np.concatenate([np.empty(0, np.int32), *(frame.where for *_, frame in frames)]),
        torch.from_numpy(np.concatenate([np.empty(0, np.float16), *(f.values for *_, f in frames)])).float().numpy(),
        *_layout(shape[2], shape[3], cells),
        shape[0] * shape[1],
        cells * cells,
        scales,
    )
    return Bags(torch.from_numpy(place), torch.from_numpy(value), torch.from_numpy(starts))


@cache
def _layout(rows: int, columns: int, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """For each (y, x): its pillar, and its place in that pillar."""
    y, x = np.indices((rows, columns)).reshape(2, -1)
    return y // cells * (columns // cells) + x // cells, y % cells * cells + x % cells


@kernel
def _sorted(
    frames: np.ndarray,
    where: np.ndarray,
    values: np.ndarray,
    pillar_of: np.ndarray,
    corner_of: np.ndarray,
    planes: int,
    corners: int,
    scales: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A counting sort."""
    area = np.uint32(len(pillar_of))
    pillars = len(pillar_of) // corners
    pillar, place = np.empty(len(where), np.int32), np.empty(len(where), np.int32)
    starts, first = np.zeros(len(scales) * pillars + 1, np.int32), 0
    for sample, lag, count in frames:
        for i in range(first, first + count):
            plane, spot = np.uint32(where[i]) // area, np.uint32(where[i]) % area
            pillar[i], place[i] = (
                sample * pillars + pillar_of[spot],
                (lag * planes + plane) * corners + corner_of[spot],
            )
            starts[pillar[i] + 1] += 1
            values[i] *= scales[sample]
        first += count
    starts[:] = np.cumsum(starts)
    free, sorted_place, sorted_values = starts.copy(), np.empty_like(place), np.empty_like(values)
    for i in range(len(where)):
        sorted_place[free[pillar[i]]], sorted_values[free[pillar[i]]] = place[i], values[i]
        free[pillar[i]] += 1
    return sorted_place, sorted_values, starts
