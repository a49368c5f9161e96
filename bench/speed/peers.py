"""What rtpose is measured against. Each peer's timer is given to `best_in_turns` beside ours."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Complex64, Float, Int16
from torch import Tensor
from xwr.rsp.numpy.rsp import RSPNumpy

from bench.measuring import times_ms
from rtpose_core.frames.frames import AdcFrame
from rtpose_core.rig.radar import Radar
from rtpose_inference.pose_network import PoseNetwork

XWR_CUBE = "xwr: ADC to a polar 64 x 32 x 128 x 256 cube"
XWR_CALLS_A_TURN = 6
"""After a pause, xwr's first two to four calls are slow, while the kernel hands out the pages of its large arrays."""


class XwrCascade(RSPNumpy):
    """xwr's fastest CPU backend, given the cascade's antennas. It makes a polar cube, with no Cartesian step."""

    def __init__(self, radar: Radar, frames: Sequence[AdcFrame]) -> None:
        super().__init__(window={"range": True, "doppler": True}, size={"azimuth": 128, "elevation": 32})
        transmitters = np.array(radar.antennas.tx)[radar.slot_tx]
        virtual_antennas = transmitters[:, None] + np.array(radar.antennas.rx)
        self._columns = virtual_antennas[..., 0]
        self._rows = virtual_antennas[..., 1]
        self._samples = [frame.samples for frame in frames[:XWR_CALLS_A_TURN]]

    def mimo_virtual_array(
        self, rd: Complex64[np.ndarray, "batch doppler slot rx range"]
    ) -> Complex64[np.ndarray, "batch doppler row column range"]:
        """xwr calls this to place each channel of the range-Doppler spectrum in the virtual array."""
        batch, dopplers, _, _, ranges = rd.shape
        array = np.zeros((batch, dopplers, self._rows.max() + 1, self._columns.max() + 1, ranges), rd.dtype)
        array[:, :, self._rows, self._columns] = rd
        return array

    def cube(
        self, samples: Int16[np.ndarray, "loop slot rx sample 2"]
    ) -> Complex64[np.ndarray, "1 doppler elevation azimuth range"]:
        signal = samples.astype(np.float32).view(np.complex64)[..., 0]
        return self(signal[None])

    def fastest_ms(self) -> float:
        """The fastest of several calls in a row."""
        return min(times_ms(self.cube, self._samples))


@torch.inference_mode()
def eager_outputs(
    network: PoseNetwork, tensor: Float[Tensor, "1 channel z y x"]
) -> tuple[Float[Tensor, "1 1 z y x"], Float[Tensor, "1 45 z y x"]]:
    """The logits and joint offsets of every voxel, in float32 and torch's default layout, as the paper runs it."""
    logits, (features,) = network(tensor)
    offset_head = network.get_submodule("offset_head")
    return logits, offset_head(features)
