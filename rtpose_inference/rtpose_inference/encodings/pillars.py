"""Sparse tensors, sorted by pillar for the real-time stem."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float32, Int32
from torch import Tensor

from rtpose_core.compute.parallel import kernel
from rtpose_core.frames.frames import Entries


class Bags(NamedTuple):
    """Entries sorted by pillar, each named by its place within the pillar: (lag, Doppler, z, y, x)."""

    place: Int32[Tensor, " entry"]
    value: Float32[Tensor, " entry"]
    starts: Int32[Tensor, " pillar+1"]


def pillar_bags(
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
