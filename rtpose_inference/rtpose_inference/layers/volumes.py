"""A 3D feature map as it lies in memory, and resizing it.

Maps are channels-last, so each horizontal plane is one run of memory, and mixing planes is a matrix product.
"""

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from rtpose_inference.layers.blocks import FeatureMap
from rtpose_inference.layers.resizing import resizing_matrix

Volume = Float[Tensor, "z y x channel"]
"""The feature map of a batch of one, as it lies in memory."""


def as_volume(features: FeatureMap) -> Volume:
    (sample,) = features
    return sample.movedim(0, -1).contiguous()


def as_map(volume: Volume) -> FeatureMap:
    return volume[None].movedim(-1, 1)


def resized_sum(volumes: list[Volume]) -> Volume:
    """The sum at the size of the first volume. Trilinear resizing is resizing each plane, and then along z."""
    first = volumes[0]
    others = [volume.to(first.dtype) for volume in volumes[1:]]
    depth, rows, columns, _ = first.shape
    total = first
    planes = []
    along_z = []
    for volume in others:
        if volume.shape == first.shape:
            total = total + volume
        else:
            planes.append(resized_planes(volume, rows, columns))
            along_z.append(resizing_matrix(len(volume), depth, first.dtype, first.device))
    if not planes:
        return total
    # One product adds them all, so the large sum is written once.
    return total.flatten(1).addmm(torch.cat(along_z, dim=1), torch.cat(planes).flatten(1)).view(first.shape)


def resized_planes(volume: Volume, rows: int, columns: int) -> Volume:
    """The volume resized along y and x."""
    if volume.is_cuda:  # A GPU is quick at matrix products.
        along_y = resizing_matrix(volume.shape[1], rows, volume.dtype, volume.device)
        along_x = resizing_matrix(volume.shape[2], columns, volume.dtype, volume.device)
        return (along_y @ (along_x @ volume).flatten(2)).unflatten(2, (columns, -1))
    resized = functional.interpolate(volume.movedim(-1, 1), (rows, columns), mode="bilinear", align_corners=True)
    return resized.movedim(1, -1)
