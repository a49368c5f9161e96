"""The encoding for networks that begin with a `PillarStem`: sparse tensors, with their entries sorted by pillar."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float32, Int32, Int64
from torch import Tensor

from rtpose_core.compute.parallel import kernel
from rtpose_core.frames.frames import Entries
from rtpose_core.frames.grid import Grid
from rtpose_inference.encodings.encoding import ONNX_SOURCE, Encoding, onnx_lag_rule
from rtpose_inference.encodings.history import History
from rtpose_inference.pillars import EmbeddingInput, PillarStem, PillarSums
from rtpose_inference.pose_network import NetworkInput, PoseNetwork
from rtpose_inference.settings import Pillars


class PillarEncoding(Encoding):
    """Gives the entries of all lags, sorted by sample and pillar. A missing frame adds none."""

    onnx_description = (
        f"Every value that is not zero in {ONNX_SOURCE}, in any order. `values`, float32 (entry), times the tensor's "
        f"scale; `index`, int64 (entry, 5): its lag, Doppler, z, y and x. {onnx_lag_rule('lags_s')} "
        "Leave out one that is missing."
    )
    onnx_entry_inputs = ("values", "index")

    def __init__(self, pillars: Pillars, grid: Grid, channels: int) -> None:
        cells = pillars.cells
        y, x = np.indices((grid.y.count, grid.x.count)).reshape(2, -1)
        self._pillar_of_column = y // cells * (grid.x.count // cells) + x // cells
        self._index_in_pillar = y % cells * cells + x % cells
        self._planes = channels * grid.z.count
        self._columns_in_pillar = cells * cells

    def batch(self, histories: Sequence[History], device: torch.device | str = "cpu") -> EmbeddingInput:
        frames = []
        where = [np.empty(0, np.int32)]
        values = [np.empty(0, np.float16)]
        for sample, history in enumerate(histories):
            for lag, entries in enumerate(history.tensors):
                if isinstance(entries, Entries):
                    frames.append((sample, lag, len(entries.where)))
                    where.append(entries.where)
                    values.append(entries.values)
        arrays = _sorted_by_pillar(
            np.array(frames, np.int64).reshape(-1, 3),
            np.concatenate(where),
            torch.from_numpy(np.concatenate(values)).float().numpy(),  # torch converts float16 faster than NumPy
            np.array([history.scale for history in histories], np.float32),
            self._pillar_of_column,
            self._index_in_pillar,
            self._planes,
            self._columns_in_pillar,
        )
        return EmbeddingInput(*(torch.from_numpy(array).to(device) for array in arrays))

    def to_onnx(self, source: NetworkInput, network: PoseNetwork) -> dict[str, Tensor]:
        """The graph takes entries in any order, since `embedding_bag` on sorted ones would become a loop in ONNX."""
        assert isinstance(source, EmbeddingInput)
        return {"values": source.value, "index": _stem(network).indices(source)}

    def from_onnx(self, inputs: Sequence[Tensor], network: PoseNetwork) -> PillarSums:
        values, index = inputs
        return _stem(network).summed(index, values)


def _stem(network: PoseNetwork) -> PillarStem:
    return next(layer for layer in network.modules() if isinstance(layer, PillarStem))


@kernel
def _sorted_by_pillar(
    frames: Int64[np.ndarray, "frame 3"],
    where: Int32[np.ndarray, " entry"],
    values: Float32[np.ndarray, " entry"],
    scales: Float32[np.ndarray, " sample"],
    pillar_of_column: Int64[np.ndarray, " column"],
    index_in_pillar: Int64[np.ndarray, " column"],
    planes: int,
    columns_in_pillar: int,
) -> tuple[Int32[np.ndarray, " entry"], Float32[np.ndarray, " entry"], Int32[np.ndarray, " pillar+1"]]:
    """A counting sort, which gives the fields of `EmbeddingInput`. It scales `values` in place.

    A row of `frames` holds a frame's sample, its lag and its number of entries. A column is one (y, x) of the grid,
    and a plane is one (Doppler, z).
    """
    columns = np.uint32(len(pillar_of_column))  # unsigned division is faster
    pillars_in_sample = len(pillar_of_column) // columns_in_pillar
    pillar = np.empty(len(where), np.int32)
    place = np.empty(len(where), np.int32)
    starts = np.zeros(len(scales) * pillars_in_sample + 1, np.int32)
    first = 0
    for sample, lag, count in frames:
        for entry in range(first, first + count):
            plane = np.uint32(where[entry]) // columns
            column = np.uint32(where[entry]) % columns
            pillar[entry] = sample * pillars_in_sample + pillar_of_column[column]
            place[entry] = (lag * planes + plane) * columns_in_pillar + index_in_pillar[column]
            values[entry] *= scales[sample]
            starts[pillar[entry] + 1] += 1
        first += count
    starts[:] = np.cumsum(starts)

    next_free = starts.copy()
    sorted_place = np.empty_like(place)
    sorted_values = np.empty_like(values)
    for entry in range(len(where)):
        slot = next_free[pillar[entry]]
        sorted_place[slot] = place[entry]
        sorted_values[slot] = values[entry]
        next_free[pillar[entry]] += 1
    return sorted_place, sorted_values, starts
