"""A 3 x 3 x 3 convolution with Winograd's method F(4, 3) along z, for CPUs that compute in float32.

A tile of four planes takes six 2D convolutions, not twelve. The method multiplies polynomials by their values at six
points: 0, 1, -1, 2, -2 and infinity. Each tile is finished before the next is begun, so that it stays in the cache.
"""

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from rtpose_inference.layers.blocks import FeatureMap
from rtpose_inference.layers.volumes import as_map, as_volume

TILE_PLANES = 4
KERNEL_TRANSFORM = [[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]
KERNEL_DIVISOR = 24

Plane = Float[Tensor, "y x channel"]


class Winograd(nn.Module):
    """For a batch of one, and a stride of 1."""

    def __init__(self, conv: nn.Conv3d) -> None:
        super().__init__()
        transform = torch.tensor(KERNEL_TRANSFORM) / KERNEL_DIVISOR
        kernels = torch.einsum("pz,oizyx->poiyx", transform, conv.weight.detach())
        self._kernels = [kernel.contiguous(memory_format=torch.channels_last) for kernel in kernels]
        # Every plane of a tile takes the result at the point 1 exactly once.
        self._biases = [None, conv.bias, None, None, None, None]

    def forward(self, features: FeatureMap) -> FeatureMap:
        volume = as_volume(features)
        depth = len(volume)
        spare_planes = -depth % TILE_PLANES
        result = volume.new_empty(depth + spare_planes, *volume.shape[1:3], len(self._kernels[0]))
        zeros = torch.zeros_like(volume[0])
        padded = [zeros, *volume, *[zeros] * (spare_planes + 1)]
        for first in range(0, depth, TILE_PLANES):
            points = _points(padded[first : first + TILE_PLANES + 2])
            convolved = list(map(_convolved, points, self._kernels, self._biases))
            _write_planes(convolved, result[first : first + TILE_PLANES])
        return as_map(result[:depth])


def _points(planes: list[Plane]) -> list[Plane]:
    """The input transform of a tile's six planes. A point and its negative share an even and an odd part."""
    even_1 = planes[4].sub(planes[2], alpha=4)
    odd_1 = planes[3].sub(planes[1], alpha=4)
    even_2 = planes[4] - planes[2]
    odd_2 = planes[3] - planes[1]
    at_zero = planes[4].sub(planes[2], alpha=5).add_(planes[0], alpha=4)
    at_infinity = planes[5].sub(planes[3], alpha=5).add_(planes[1], alpha=4)
    at_1 = even_1 + odd_1
    at_2 = even_2.add(odd_2, alpha=2)
    return [at_zero, at_1, even_1.sub_(odd_1), at_2, even_2.sub_(odd_2, alpha=2), at_infinity]


def _convolved(plane: Plane, kernel: Float[Tensor, "out in 3 3"], bias: Tensor | None) -> Plane:
    return functional.conv2d(plane[None].movedim(-1, 1), kernel, bias, padding=1)[0].movedim(0, -1)


def _write_planes(points: list[Plane], tile: Float[Tensor, "4 y x channel"]) -> None:
    """The output transform. It overwrites the points."""
    at_zero, at_1, at_minus_1, at_2, at_minus_2, at_infinity = points
    even_1 = at_1 + at_minus_1
    odd_1 = at_1.sub_(at_minus_1)
    even_2 = at_2 + at_minus_2
    odd_2 = at_2.sub_(at_minus_2)
    torch.add(at_zero.add_(even_1), even_2, out=tile[0])
    torch.add(odd_1, odd_2, alpha=2, out=tile[1])
    torch.add(even_1, even_2, alpha=4, out=tile[2])
    torch.add(at_infinity.add_(odd_1), odd_2, alpha=8, out=tile[3])
