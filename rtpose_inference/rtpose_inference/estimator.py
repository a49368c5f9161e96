"""A model at work: tensor in, tracked people out."""

import math
from collections import deque
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rtpose_core.cuda_graph import Replayed
from rtpose_core.devices import AUTO, device_name, has_bfloat16
from rtpose_core.errors import InputError
from rtpose_core.frames import Entries, Estimate, Header, RadarTensor
from rtpose_core.skeleton import Person
from rtpose_core.tracker import Tracker
from rtpose_inference.accelerated import accelerate
from rtpose_inference.decoding import distinct_people, peaks
from rtpose_inference.inputs import LAG_TOLERANCE_S, Bags, NetworkInput, dense_input, past_frames, sparse_input
from rtpose_inference.lattice import Lattice
from rtpose_inference.model_file import load_model
from rtpose_inference.network import TORCH_THREADS


class Estimator:
    """It remembers recent frames and who was where, so one serves one stream, in order.

    It sets torch's thread count. The small network gains nothing from a second, whose waiting would take a core.
    """

    def __init__(self, model: str | Path, device: str = AUTO) -> None:
        self.card, network = load_model(model)
        self._config, self._device = self.card.config, torch.device(device_name(device))
        self._pillars, self._lattice = self._config.network.pillars, Lattice.of(self._config)
        torch.set_num_threads(1 if self._pillars else TORCH_THREADS)
        layout = torch.channels_last if self._pillars else torch.channels_last_3d
        self.network = network.to(self._device, memory_format=layout).eval()  # type: ignore[call-overload]
        # The small network is too quick to gain from bfloat16.
        self._bfloat16 = self._pillars is None and has_bfloat16(self._device)
        if self._pillars is None:
            accelerate(self.network, bfloat16=self._bfloat16)
        self._replayed_heads = Replayed(self._heads, self._device)
        self.reset()

    def reset(self) -> None:
        self._past: deque[tuple[int, Entries]] = deque()
        self._tracker = Tracker(self._config.decoding.threshold)

    def warm_up(self) -> None:
        values = np.zeros((self.card.channels, *self._config.grid.shape), np.float16)
        self.detections(RadarTensor(Header(0), 0, self._config.grid, np.zeros(len(values)), values, 1.0), 0.0)
        self.reset()

    def __call__(self, tensor: RadarTensor) -> Estimate:
        decoding = self._config.decoding
        found = self.detections(tensor, min(decoding.keep_threshold, decoding.threshold))
        return Estimate(tensor.header, tensor.number, self._tracker.tracked(found, tensor.header.stamp_ns))

    @torch.inference_mode()
    def detections(self, tensor: RadarTensor, threshold: float) -> list[Person]:
        """Untracked, best first."""
        source = self.network_input(tensor)
        found = self._heads(source, threshold) if isinstance(source, Bags) else self._replayed_heads(source)
        scores, sites, offsets = (part.cpu().numpy() for part in found)
        kept = scores >= threshold
        joints = self._lattice.in_metres(self._lattice.centres(sites[kept])[:, None] + offsets[kept])
        return distinct_people(scores[kept].tolist(), joints, self._config.decoding.nms_radius_m)

    def _heads(self, source: NetworkInput, threshold: float | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Scores, cells and offsets at the peaks. Without a threshold their number is fixed, as replaying needs."""
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bfloat16, cache_enabled=False):
            logits, maps = self.network(source)
            scores, sites = peaks(logits[0], self._config.decoding.top_k)
            if threshold is not None:
                scores, sites = scores[scores >= threshold], sites[scores >= threshold]
            return scores, sites, self.network.offsets(maps, functional.pad(sites, (1, 0)))

    def network_input(self, tensor: RadarTensor) -> NetworkInput:
        """Also adds the tensor to the remembered past."""
        if tensor.grid != self._config.grid or len(tensor.values) != self.card.channels:
            raise InputError(
                f"a tensor of shape {tensor.values.shape} is not on this model's grid; "
                f"set the tensor node's grid parameter to {self._config.grid.model_dump_json()}"
            )
        if self._pillars is None:
            return dense_input([tensor.values], tensor.scale, self._device)
        now_ns, span_ns = tensor.header.stamp_ns, math.ceil((max(self._pillars.lags_s) + LAG_TOLERANCE_S) * 1e9)
        while self._past and not now_ns - span_ns <= self._past[0][0] < now_ns:
            self._past.popleft()
        self._past.append((now_ns, tensor.entries()))
        chosen = past_frames(np.array([stamp_ns for stamp_ns, _ in self._past]), self._pillars.lags_s)
        frames = [None if index is None else self._past[index][1] for index in chosen]
        return Bags(
            *(part.to(self._device) for part in sparse_input([frames], tensor.values.shape, self._pillars.cells))
        )
