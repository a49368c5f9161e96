"""A dense tensor on a GPU. It reads the CPU path's tables and beam plan, and applies them as array operations."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Complex64, Float16, Float32, Int16, Int64
from scipy.sparse import csr_array
from torch import Tensor

from rtpose_core.compute.cuda_graph import GraphedFunction
from rtpose_core.compute.devices import CPU
from rtpose_core.compute.parallel import parallel_map, slices
from rtpose_processing.dense.beamformer import FLOAT16_MAX
from rtpose_processing.dense.on_cpu import CpuBeamformer
from rtpose_processing.spectra.aperture import LEAST_CORRELATION, MAX_WRAPS, WRAP_BIAS, WRAP_EVIDENCE

TAPS_AT_ONCE = 2**18
LOOPS_AT_ONCE = 8


class _TapMatrix(NamedTuple):
    """Some taps as a sparse matrix, whose columns are the rays in (row, beam, range) order."""

    matrix: Complex64[Tensor, "output column"]
    voxels: Int64[Tensor, " output"]
    """The flat index of the voxel that each output goes to."""


class GpuBeamformer:
    """Makes the same dense tensors as the `CpuBeamformer` whose tables it is given, with torch."""

    def __init__(self, tables: CpuBeamformer, device: str, *, stay_on_device: bool = False) -> None:
        """With `stay_on_device`, a call gives a torch tensor there, which the next call overwrites."""
        self._tables = tables
        self._device = device
        self._stay_on_device = stay_on_device
        self.velocities_mps = tables.velocities_mps
        self.scale = tables.scale

        spectra = tables.range_doppler
        correction_real, correction_imag = self._to_device(spectra.correction).unbind(1)
        self._correction = torch.complex(correction_real, correction_imag)
        self._window = self._to_device(spectra.loop_weights[:, None, None] * spectra.range_window)
        self._element_of_channel = self._to_device(tables.aperture.element_of_channel)
        self._channel_weights = self._to_device(tables.aperture.channel_weights)
        self._slot_weights = self._to_device(tables.aperture.slot_weights)
        self._overlaps = self._to_device(tables.aperture.overlaps)
        self._steering = self._to_device(tables.plan.steering)
        self._taps = _tap_matrices(tables, device)
        self._graphed_values = GraphedFunction(self._values, torch.device(device))
        self._samples = self._empty_on_host((*tables.info.radar.frame_shape, 2), torch.int16)

    @torch.inference_mode()
    def __call__(self, samples: Int16[np.ndarray, "loop slot rx sample 2"]) -> Any:
        """A float16 array with the axes (doppler, z, y, x): NumPy's, or with `stay_on_device` torch's."""
        self._tables.info.radar.check_frame(samples)
        staged = self._samples.numpy()
        parallel_map(lambda part: np.copyto(staged[part], samples[part]), slices(len(samples), LOOPS_AT_ONCE))
        values = self._graphed_values(self._samples)
        if self._stay_on_device:
            return values
        return self._empty_on_host(values.shape, values.dtype).copy_(values).numpy()

    def _to_device(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(values)).to(self._device)

    def _empty_on_host(self, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
        """In pinned memory, which a GPU copies to and from several times faster."""
        return torch.empty(shape, dtype=dtype, pin_memory=self._device != CPU)

    def _values(self, samples: Int16[Tensor, "loop slot rx sample 2"]) -> Float16[Tensor, "doppler z y x"]:
        signal = torch.view_as_complex(samples.float()).flatten(1, 2) * self._correction
        signal = (signal - signal.mean(dim=-1, keepdim=True)) * self._window
        cube = torch.fft.fft2(signal.permute(1, 2, 0), s=(len(self._tables.range_doppler.ranges_m), len(signal)))
        elements = self._elements(cube * self._channel_weights[..., None])
        voxels = self._voxels(elements)
        strongest = voxels.view(*self._tables.grid.shape, len(self.velocities_mps), -1).amax(dim=-1)
        return strongest.clamp(max=FLOAT16_MAX).half().movedim(-1, 0)

    def _elements(self, cube: Complex64[Tensor, "channel range doppler"]) -> Complex64[Tensor, "element range doppler"]:
        """Undoes each slot's motion, and adds its channels to their elements."""
        loops = cube.shape[-1]
        motion = self._slot_weights[:, self._unwrapped(cube) + MAX_WRAPS * loops + loops // 2]
        by_slot = cube.unflatten(0, (len(motion), -1))
        corrected = (by_slot * motion[:, None]).flatten(0, 1)
        elements = cube.new_zeros(len(self._tables.array.azimuth), *cube.shape[1:])
        torch.view_as_real(elements).index_add_(0, self._element_of_channel, torch.view_as_real(corrected.contiguous()))
        return elements

    def _unwrapped(self, cube: Complex64[Tensor, "channel range doppler"]) -> Int64[Tensor, "range doppler"]:
        """The rule of `aperture._unwrap`, which explains it. That one's compiled loops cannot run on a GPU."""
        loops = cube.shape[-1]
        wrap_rad = 2 * math.pi / len(self._slot_weights)
        bins = torch.arange(loops, device=self._device) - loops // 2
        first, second = cube[self._overlaps.T]
        cross = (second * first.conj()).sum(dim=0)
        energy = (first.abs() ** 2 + second.abs() ** 2).sum(dim=0)
        excess_rad = cross.angle() - wrap_rad * bins / loops
        wraps = excess_rad.sign() * (excess_rad.abs() / wrap_rad + 0.5 - WRAP_BIAS).floor()
        gain = cross.abs() * ((excess_rad - wraps * wrap_rad).cos() - excess_rad.cos())
        is_moving_echo = (bins.abs() > 1) & (cross.abs() > LEAST_CORRELATION * energy)
        has_evidence = gain * 2 * len(first) > WRAP_EVIDENCE * (energy - 2 * cross.abs())
        is_aliased = is_moving_echo & has_evidence & (wraps.abs() <= MAX_WRAPS)
        return torch.where(is_aliased, bins + loops * wraps.long(), bins)

    def _voxels(self, elements: Complex64[Tensor, "element range doppler"]) -> Float32[Tensor, "voxel doppler"]:
        loops = elements.shape[-1]
        row_lengths = np.diff(self._tables.array.row_start).tolist()
        steering_by_row = self._steering.split(row_lengths, dim=1)
        elements_by_row = elements.flatten(1).split(row_lengths)
        rays = torch.cat([steering @ row for steering, row in zip(steering_by_row, elements_by_row, strict=True)])
        rays = rays.view(-1, loops)
        if self._tables.coherent:
            return (self._taps[0].matrix @ rays).abs()
        strongest = torch.zeros(math.prod(self._tables.grid.shape), loops, device=self._device)
        for matrix, voxels in self._taps:
            strongest.scatter_reduce_(0, voxels[:, None].expand(-1, loops), (matrix @ rays).abs(), "amax")
        return strongest


def _tap_matrices(tables: CpuBeamformer, device: str) -> list[_TapMatrix]:
    """Coherent taps add up, so one matrix has an output for each voxel. Otherwise each tap is an output of its own."""
    plan = tables.plan
    grid = tables.grid
    rows = plan.row_weights.shape[1]
    beams = len(plan.steering)
    ranges = len(tables.range_doppler.ranges_m)
    tap_voxel = plan.taps.voxel.astype(np.int64)

    def tap_matrix(taps: slice, tap_output: np.ndarray, output_voxel: np.ndarray) -> _TapMatrix:
        columns = (np.arange(rows) * beams + plan.taps.beam[taps, None]) * ranges + plan.taps.range_bin[taps, None]
        weights = plan.row_weights[plan.taps.weights[taps]] * plan.taps.gain[taps, None]
        shape = (len(output_voxel), rows * beams * ranges)
        matrix = csr_array((weights.ravel(), (np.repeat(tap_output, rows), columns.ravel())), shape)
        return _TapMatrix(_torch_sparse(matrix).to(device), torch.from_numpy(output_voxel).to(device))

    if tables.coherent:
        return [tap_matrix(slice(None), tap_voxel, np.arange(math.prod(grid.shape)))]
    return [
        tap_matrix(taps, np.arange(taps.stop - taps.start), tap_voxel[taps])
        for taps in slices(len(tap_voxel), TAPS_AT_ONCE)
    ]


def _torch_sparse(matrix: csr_array) -> Tensor:
    row_starts = torch.from_numpy(matrix.indptr).int()
    columns = torch.from_numpy(matrix.indices).int()
    with warnings.catch_warnings(action="ignore"):  # torch warns that this layout is in beta
        return torch.sparse_csr_tensor(row_starts, columns, torch.from_numpy(matrix.data), matrix.shape)
