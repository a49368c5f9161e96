"""A dense tensor on a GPU. It reads the CPU path's tables and beam plan, and applies them as array operations."""

import math

import numpy as np
import torch
from jaxtyping import Complex64, Float16, Int16, Int64
from torch import Tensor

from rtpose_core.parallel import slices
from rtpose_processing.aperture import MAX_WRAPS, WRAP_BIAS, WRAP_EVIDENCE
from rtpose_processing.beamformer import FLOAT16_MAX
from rtpose_processing.dense import DenseTensor

TAPS_AT_ONCE = 2**18


class TorchTensor:
    def __init__(self, tables: DenseTensor, device: str) -> None:
        def table(values: np.ndarray) -> Tensor:
            return torch.from_numpy(np.ascontiguousarray(values)).to(device)

        self._tables, self._device = tables, device
        self.velocities_mps, self.scale = tables.velocities_mps, tables.scale
        spectra, plan, grid = tables.range_doppler, tables.plan, tables.grid
        self._correction = torch.complex(*table(spectra.correction).unbind(1))
        self._window = table(spectra.loop_weights[:, None, None] * spectra.range_window)
        self._element_of_channel, self._channel_weights, self._slot_weights, self._twins = map(table, tables.aperture)
        self._steering, self._row_weights, self._tap_gain = map(table, (plan.steering, plan.row_weights, plan.tap_gain))

        ray = np.repeat(np.arange(len(plan.ray_range)), np.diff(plan.ray_start))
        layer = np.repeat(np.arange(grid.y.count), np.diff(plan.layer_start))[ray]
        z, x = np.divmod(plan.tap_voxel, grid.x.count)
        self._tap_voxel = table(np.ravel_multi_index((z, layer, x), grid.shape))
        self._tap_range, self._tap_beam, self._tap_weights = (
            table(index.astype(np.int64)) for index in (plan.ray_range[ray], plan.ray_beam[ray], plan.tap_weights)
        )

    @torch.inference_mode()
    def __call__(self, samples: Int16[np.ndarray, "loop slot rx sample 2"]) -> Float16[np.ndarray, "doppler z y x"]:
        tables = self._tables
        tables.range_doppler.check(samples)
        signal = torch.view_as_complex(torch.tensor(samples, device=self._device).float()).flatten(1, 2)
        signal = signal * self._correction
        signal = (signal - signal.mean(dim=-1, keepdim=True)) * self._window
        cube = torch.fft.fft2(signal.permute(1, 2, 0), s=(len(tables.range_doppler.ranges_m), len(signal)))
        voxels = self._voxels(self._elements(cube * self._channel_weights[..., None]))
        pooled = voxels.view(len(voxels), len(self.velocities_mps), -1).amax(dim=-1).clamp(max=FLOAT16_MAX)
        return pooled.half().T.contiguous().view(-1, *tables.grid.shape).cpu().numpy()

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

    def _voxels(self, elements: Complex64[Tensor, "element range doppler"]) -> Tensor:
        tables, sizes = self._tables, np.diff(self._tables.array.row_start).tolist()
        rows = zip(self._steering.split(sizes, dim=1), elements.split(sizes), strict=True)
        beams = torch.stack([torch.einsum("be,erd->rbd", steering, row) for steering, row in rows], dim=2)
        shape = math.prod(tables.grid.shape), elements.shape[-1]
        total = torch.zeros((*shape, 2) if tables.coherent else shape, device=self._device)
        for part in slices(len(self._tap_voxel), TAPS_AT_ONCE):
            weights = self._row_weights[self._tap_weights[part]] * self._tap_gain[part, None]
            taps = (beams[self._tap_range[part], self._tap_beam[part]] * weights[..., None]).sum(dim=1)
            if tables.coherent:
                total.index_add_(0, self._tap_voxel[part], torch.view_as_real(taps))
            else:
                total.scatter_reduce_(0, self._tap_voxel[part, None].expand_as(taps), taps.abs(), "amax")
        return total.norm(dim=-1) if tables.coherent else total
