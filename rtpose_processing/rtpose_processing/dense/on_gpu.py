"""A dense tensor on a GPU. It reads the CPU path's tables and beam plan, and applies them as array operations."""

import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from jaxtyping import Complex64, Float16, Float32, Int16, Int64
from scipy.sparse import csr_array
from torch import Tensor

from rtpose_core.compute.cuda_graph import Replayed
from rtpose_core.compute.devices import CPU
from rtpose_core.compute.parallel import parallel_map, slices
from rtpose_processing.dense.beamformer import FLOAT16_MAX
from rtpose_processing.dense.on_cpu import DenseFormer
from rtpose_processing.spectra.aperture import MAX_WRAPS, WRAP_BIAS, WRAP_EVIDENCE

TAPS_AT_ONCE = 2**18
LOOPS_AT_ONCE = 8


class TorchTensor:
    def __init__(self, tables: DenseFormer, device: str, *, stay_on_device: bool = False) -> None:
        """With `stay_on_device`, a call gives a torch tensor there, which the next call overwrites."""

        def table(values: np.ndarray) -> Tensor:
            return torch.from_numpy(np.ascontiguousarray(values)).to(device)

        self._tables, self._device, self._stay = tables, device, stay_on_device
        self.velocities_mps, self.scale = tables.velocities_mps, tables.scale
        spectra, plan = tables.range_doppler, tables.plan
        self._correction = torch.complex(*table(spectra.correction).unbind(1))
        self._window = table(spectra.loop_weights[:, None, None] * spectra.range_window)
        self._element_of_channel, self._channel_weights, self._slot_weights, self._twins = map(table, tables.aperture)
        self._steering = table(plan.steering)
        self._taps = [(matrix.to(device), table(voxels)) for matrix, voxels in _tap_matrices(tables)]
        self._replayed = Replayed(self._values, torch.device(device))
        self._samples = self._in_main_memory((*tables.info.radar.frame_shape, 2), torch.int16)

    @torch.inference_mode()
    def __call__(self, samples: Int16[np.ndarray, "loop slot rx sample 2"]) -> Any:
        self._tables.info.radar.check_frame(samples)
        staged = self._samples.numpy()
        parallel_map(lambda part: np.copyto(staged[part], samples[part]), slices(len(samples), LOOPS_AT_ONCE))
        values = self._replayed(self._samples)
        return values if self._stay else self._in_main_memory(values.shape, values.dtype).copy_(values).numpy()

    def _in_main_memory(self, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
        """Pinned, which a GPU reaches several times sooner."""
        return torch.empty(shape, dtype=dtype, pin_memory=self._device != CPU)

    def _values(self, samples: Int16[Tensor, "loop slot rx sample 2"]) -> Float16[Tensor, "doppler z y x"]:
        signal = torch.view_as_complex(samples.float()).flatten(1, 2) * self._correction
        signal = (signal - signal.mean(dim=-1, keepdim=True)) * self._window
        cube = torch.fft.fft2(signal.permute(1, 2, 0), s=(len(self._tables.range_doppler.ranges_m), len(signal)))
        voxels = self._voxels(self._elements(cube * self._channel_weights[..., None]))
        pooled = voxels.view(*self._tables.grid.shape, len(self.velocities_mps), -1).amax(dim=-1)
        return pooled.clamp(max=FLOAT16_MAX).half().movedim(-1, 0)

    def _elements(self, cube: Complex64[Tensor, "channel range doppler"]) -> Complex64[Tensor, "element range doppler"]:
        loops = cube.shape[-1]
        motion = self._slot_weights[:, self._unwrapped(cube) + MAX_WRAPS * loops + loops // 2]
        corrected = (cube.unflatten(0, (len(motion), -1)) * motion[:, None]).flatten(0, 1)
        elements = cube.new_zeros(len(self._tables.array.azimuth), *cube.shape[1:])
        torch.view_as_real(elements).index_add_(0, self._element_of_channel, torch.view_as_real(corrected.contiguous()))
        return elements

    def _unwrapped(self, cube: Complex64[Tensor, "channel range doppler"]) -> Int64[Tensor, "range doppler"]:
        """The rule of `aperture._unwrapped`, whose compiled loops cannot run here."""
        loops, wrap_rad = cube.shape[-1], 2 * math.pi / len(self._slot_weights)
        bins = torch.arange(loops, device=self._device) - loops // 2
        first, second = cube[self._twins.T]
        cross, energy = (second * first.conj()).sum(dim=0), (first.abs() ** 2 + second.abs() ** 2).sum(dim=0)
        excess_rad = cross.angle() - wrap_rad * bins / loops
        wraps = excess_rad.sign() * (excess_rad.abs() / wrap_rad + 0.5 - WRAP_BIAS).floor()
        gain = cross.abs() * ((excess_rad - wraps * wrap_rad).cos() - excess_rad.cos())
        sure = gain * 2 * len(first) > WRAP_EVIDENCE * (energy - 2 * cross.abs())
        return bins + loops * wraps.long() * (
            sure & (bins.abs() > 1) & (8 * cross.abs() > energy) & (wraps.abs() <= MAX_WRAPS)
        )

    def _voxels(self, elements: Complex64[Tensor, "element range doppler"]) -> Float32[Tensor, "voxel doppler"]:
        sizes = np.diff(self._tables.array.row_start).tolist()
        rows = zip(self._steering.split(sizes, dim=1), elements.flatten(1).split(sizes), strict=True)
        beams = torch.cat([steering @ row for steering, row in rows]).view(-1, elements.shape[-1])
        if self._tables.coherent:
            return (self._taps[0][0] @ beams).abs()
        total = torch.zeros(math.prod(self._tables.grid.shape), elements.shape[-1], device=self._device)
        for matrix, voxels in self._taps:
            total.scatter_reduce_(0, voxels[:, None].expand(-1, total.shape[1]), (matrix @ beams).abs(), "amax")
        return total


def _tap_matrices(tables: DenseFormer) -> Iterator[tuple[Tensor, Int64[np.ndarray, " output"]]]:
    """Sparse matrices that read beams as (row, beam, range), with the voxel of each output.

    Coherent taps add up, so one matrix gives every voxel. Otherwise each tap is an output of its own.
    """
    plan, grid, ranges = tables.plan, tables.grid, len(tables.range_doppler.ranges_m)
    ray = np.repeat(np.arange(len(plan.ray_range)), np.diff(plan.ray_start))
    layer = np.repeat(np.arange(grid.y.count), np.diff(plan.layer_start))[ray]
    z, x = np.divmod(plan.tap_voxel, grid.x.count)
    voxel, rows, beams = np.ravel_multi_index((z, layer, x), grid.shape), plan.row_weights.shape[1], len(plan.steering)
    for part in [slice(None)] if tables.coherent else slices(len(voxel), TAPS_AT_ONCE):
        voxels = np.arange(math.prod(grid.shape)) if tables.coherent else voxel[part]
        output = np.repeat(voxel if tables.coherent else np.arange(len(voxels)), rows)
        read = (np.arange(rows) * beams + plan.ray_beam[ray[part], None]) * ranges + plan.ray_range[ray[part], None]
        weights = plan.row_weights[plan.tap_weights[part]] * plan.tap_gain[part, None]
        matrix = csr_array((weights.ravel(), (output, read.ravel())), (len(voxels), rows * beams * ranges))
        with warnings.catch_warnings(action="ignore"):  # that the layout is in beta
            starts, columns = (torch.from_numpy(index).int() for index in (matrix.indptr, matrix.indices))
            sparse = torch.sparse_csr_tensor(starts, columns, torch.from_numpy(matrix.data), matrix.shape)
        yield sparse, voxels
