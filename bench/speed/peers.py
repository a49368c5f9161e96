"""What rtpose is measured against."""

from typing import Any

import numpy as np
import torch
from xwr.rsp.numpy.rsp import RSPNumpy

from rtpose_core.rig.radar import Radar


class XwrCascade(RSPNumpy):
    """xwr's fastest CPU backend with the cascade's array: a polar 64 x 32 x 128 x 256 cube, and no Cartesian step."""

    def __init__(self, radar: Radar) -> None:
        super().__init__(window={"range": True, "doppler": True}, size={"azimuth": 128, "elevation": 32})
        places = np.array(radar.antennas.tx)[radar.slot_tx, None] + np.array(radar.antennas.rx)
        self._azimuth, self._elevation = places[..., 0], places[..., 1]

    def mimo_virtual_array(self, rd: np.ndarray) -> np.ndarray:
        array = np.zeros((*rd.shape[:2], self._elevation.max() + 1, self._azimuth.max() + 1, rd.shape[-1]), rd.dtype)
        array[:, :, self._elevation, self._azimuth] = rd
        return array

    def cube(self, samples: np.ndarray) -> np.ndarray:
        return self(samples.astype(np.float32).view(np.complex64)[None, ..., 0])


@torch.inference_mode()
def eager(network: Any, tensor: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Both heads everywhere, in float32 and torch's default layout, as the paper runs them."""
    logits, (features,) = network(tensor)
    return logits, network.offset_head(features)
