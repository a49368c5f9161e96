"""A model at work: tensor in, tracked people out."""

import math
from collections import deque
from pathlib import Path

import numpy as np
import torch

from rtpose_core.cuda_graph import Replayed
from rtpose_core.devices import AUTO, device_name, has_bfloat16
from rtpose_core.errors import InputError
from rtpose_core.frames import (
    KEPT_POINTS,
    POINT_COLUMNS,
    DenseTensor,
    Entries,
    Estimate,
    Header,
    RadarTensor,
    SparseTensor,
)
from rtpose_core.skeleton import Person
from rtpose_core.tracker import Tracker
from rtpose_inference.decoding import distinct_people
from rtpose_inference.inputs import LAG_TOLERANCE_S, Frame, NetworkInput, frame_of, network_input, past_frames
from rtpose_inference.model_file import load_model
from rtpose_inference.pose_network import TORCH_THREADS, Detections


class Estimator:
    """It remembers recent frames and who was where, so one serves one stream, in order.

    It sets torch's thread count. A small network gains nothing from a second, whose waiting would take a core.
    """

    def __init__(self, model: str | Path, device: str = AUTO) -> None:
        self.card, network = load_model(model)
        self._config, self._device = self.card.config, torch.device(device_name(device))
        large = self._config.reads_volume
        torch.set_num_threads(TORCH_THREADS if large else 1)
        self.network = network.to(self._device).channels_last().eval()
        # A small network is too quick to gain from bfloat16.
        self._bfloat16 = large and has_bfloat16(self._device)
        recordable = large and self.network.accelerate(bfloat16=self._bfloat16) and self._device.type == "cuda"
        self._replayed = Replayed(self._detect, self._device) if recordable else None
        self.reset()

    def reset(self) -> None:
        self._past: deque[tuple[int, Frame]] = deque()
        self._tracker = Tracker(self._config.decoding.threshold)

    def warm_up(self) -> None:
        values = np.zeros((self.card.channels, *self._config.grid.shape), np.float16)
        points = np.zeros((KEPT_POINTS, len(POINT_COLUMNS)), np.float16)
        grid, entries = self._config.grid, Entries(np.empty(0, np.int32), np.empty(0, np.float16))
        sparse = SparseTensor(Header(0), 0, grid, np.zeros(len(values)), entries, points, np.eye(4))
        dense = DenseTensor(Header(0), 0, grid, np.zeros(len(values)), values, 1.0, points)
        self.detections(dense if grid.recipe.kind in ("pooled", "upstream") else sparse, 0.0)
        self.reset()

    def __call__(self, tensor: RadarTensor) -> Estimate:
        return self.tracked(tensor, self.detections(tensor, self._config.decoding.least_score))

    def tracked(self, tensor: RadarTensor, detections: list[Person]) -> Estimate:
        found = [person for person in detections if person.score >= self._config.decoding.least_score]
        return Estimate(tensor.header, tensor.number, self._tracker.tracked(found, tensor.header.stamp_ns))

    @torch.inference_mode()
    def detections(self, tensor: RadarTensor, threshold: float, *, at_least_one: bool = False) -> list[Person]:
        """Untracked, best first. The paper's protocol needs the best one however low its score."""
        source = self.network_input(tensor)
        found = self._replayed(source) if self._replayed else self._detect(source, threshold)  # type: ignore[arg-type]
        if at_least_one and not len(found[0]):
            found = self._detect(source)
        scores, joints = (part.cpu().double().numpy() for part in found)
        kept = scores >= threshold
        kept[:1] |= at_least_one
        return distinct_people(scores[kept].tolist(), joints[kept], self._config.decoding.nms_radius_m)

    def _detect(self, source: NetworkInput, threshold: float | None = None) -> Detections:
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bfloat16, cache_enabled=False):
            return self.network.detect(source, self._config.decoding.top_k, threshold)

    def network_input(self, tensor: RadarTensor) -> NetworkInput:
        """Also adds the tensor to the remembered past."""
        config = self._config
        fits = (
            len(tensor.points) == KEPT_POINTS
            if config.reads_points
            else len(tensor.velocities_mps) == self.card.channels
        )
        if tensor.grid != config.grid or not fits:
            raise InputError(
                f"a tensor of shape {tensor.values.shape} is not on this model's grid; "
                f"set the tensor node's grid parameter to {config.grid.model_dump_json()}"
            )
        now_ns, span_ns = tensor.header.stamp_ns, math.ceil((config.lags_s[-1] + LAG_TOLERANCE_S) * 1e9)
        while self._past and not now_ns - span_ns <= self._past[0][0] <= self._past[-1][0] < now_ns:
            self._past.popleft()
        self._past.append((now_ns, frame_of(config, tensor)))
        chosen = past_frames(np.array([stamp_ns for stamp_ns, _ in self._past]), config.lags_s)
        frames = [None if index is None else self._past[index][1] for index in chosen]
        return network_input(config, [frames], self.card.channels, tensor.scale, self._device)
