"""A model at work: tensor in, tracked people out."""

import math
from collections import deque
from pathlib import Path

import numpy as np
import torch

from rtpose_core.compute.cuda_graph import Replayed
from rtpose_core.compute.devices import AUTO, device_name, has_bfloat16
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import (
    KEPT_POINTS,
    POINT_COLUMNS,
    DenseTensor,
    Entries,
    Estimate,
    Header,
    RadarTensor,
    SparseTensor,
)
from rtpose_core.frames.grid import SparseRecipe
from rtpose_core.people.skeleton import Person
from rtpose_core.people.tracker import Tracker
from rtpose_core.rig.transforms import transformed
from rtpose_inference.models.card import ModelCard, check_threshold
from rtpose_inference.models.encodings import NetworkInput, encoding_of
from rtpose_inference.models.history import LAG_TOLERANCE_S, MISSING, History, past_frames
from rtpose_inference.models.model_file import load_model
from rtpose_inference.networks.decoding import distinct_people
from rtpose_inference.pose_network import TORCH_THREADS, Detections, PoseNetwork


class Estimator:
    """It remembers recent frames and who was where, so one serves one stream, in order.

    It sets torch's thread count. A small network gains nothing from a second, whose waiting would take a core.
    """

    def __init__(
        self, model: str | Path | tuple[ModelCard, PoseNetwork], device: str = AUTO, threshold: float | None = None
    ) -> None:
        """`threshold` replaces the model's score for a new person. A network that is handed in is changed."""
        check_threshold(threshold)
        self.card, network = model if isinstance(model, tuple) else load_model(model)
        self._config = self.card.config
        self._device = torch.device(device_name(device))
        self._threshold = self._config.decoding.threshold if threshold is None else threshold
        self.least_score = min(self._threshold, self._config.decoding.keep_threshold)
        self.encoding = encoding_of(self._config, self.card.channels)

        large = self.encoding.is_large
        torch.set_num_threads(TORCH_THREADS if large else 1)
        self.network = network.to(self._device).channels_last().eval()
        # A small network is too quick to gain from bfloat16.
        self._bfloat16 = large and has_bfloat16(self._device)
        recordable = large and self.network.accelerate(bfloat16=self._bfloat16) and self._device.type == "cuda"
        self._replayed = Replayed(self._detect, self._device) if recordable else None
        self._span_ns = math.ceil((self._config.lags_s[-1] + LAG_TOLERANCE_S) * 1e9)
        self._point_lags_s = self._config.network.point_lags_s
        self.reset()

    def reset(self) -> None:
        self._past: deque[RadarTensor] = deque()
        # A score can round to exactly 1, and at a threshold of 1 nobody is reported.
        birth_score = self._threshold if self._threshold < 1 else math.inf
        self._tracker = Tracker(birth_score, smoothing=self._config.decoding.smoothing)

    def warm_up(self) -> None:
        grid, velocities = self._config.grid, np.zeros(self.card.channels)
        tensor: RadarTensor
        if isinstance(grid.recipe, SparseRecipe):
            points = np.zeros((KEPT_POINTS, len(POINT_COLUMNS)), np.float16)
            tensor = SparseTensor(Header(0), 0, grid, velocities, Entries.none(), points, np.eye(4))
        else:
            tensor = DenseTensor(
                Header(0), 0, grid, velocities, np.zeros((len(velocities), *grid.shape), np.float16), 1
            )
        self.detections(tensor, 0.0)
        self.reset()

    def __call__(self, tensor: RadarTensor) -> Estimate:
        return self.tracked(tensor, self.detections(tensor, self.least_score))

    def tracked(self, tensor: RadarTensor, detections: list[Person]) -> Estimate:
        found = [person for person in detections if person.score >= self.least_score]
        return Estimate(tensor.header, tensor.number, self._tracker.tracked(found, tensor.header.stamp_ns))

    @torch.inference_mode()
    def detections(self, tensor: RadarTensor, threshold: float, *, at_least_one: bool = False) -> list[Person]:
        """Untracked, best first, in the radar's frame. The paper's protocol needs the best however low its score."""
        source = self.network_input(tensor)
        found = self._replayed(source) if self._replayed else self._detect(source, threshold)  # type: ignore[arg-type]
        if at_least_one and not len(found[0]):
            found = self._detect(source)
        scores, joints = (part.cpu().double().numpy() for part in found)
        kept = scores >= threshold
        kept[:1] |= at_least_one
        joints = joints[kept] + (*self.card.label_offset_m, 0)
        people = distinct_people(scores[kept].tolist(), joints, self._config.decoding.nms_radius_m)
        if isinstance(tensor, DenseTensor):
            return people
        grid_to_radar = np.linalg.inv(tensor.radar_to_grid)
        return [Person(person.id, person.score, transformed(grid_to_radar, person.joints)) for person in people]

    def _detect(self, source: NetworkInput, threshold: float | None = None) -> Detections:
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bfloat16, cache_enabled=False):
            return self.network.detect(source, self._config.decoding.top_k, threshold)

    def network_input(self, tensor: RadarTensor) -> NetworkInput:
        """Also adds the tensor to the remembered past."""
        self._check(tensor)
        now_ns, past = tensor.header.stamp_ns, self._past
        while past and not now_ns - self._span_ns <= past[0].header.stamp_ns <= past[-1].header.stamp_ns < now_ns:
            past.popleft()
        past.append(tensor)
        return self.encoding.batch([self._history()], self._device)

    def _check(self, tensor: RadarTensor) -> None:
        grid = self._config.grid
        has_points = len(tensor.points) == KEPT_POINTS or not self._point_lags_s
        same_kind = isinstance(tensor, SparseTensor) == isinstance(grid.recipe, SparseRecipe)
        channels = len(tensor.velocities_mps)
        if not (self.card.takes(tensor.grid) and channels == self.card.channels and has_points and same_kind):
            raise InputError(
                f"a tensor of shape {(channels, *tensor.grid.shape)} is not on this model's grid; "
                f"set the tensor node's grid parameter to {grid.model_dump_json()}"
            )

    def _history(self) -> History:
        past = list(self._past)
        stamps_ns = np.array([tensor.header.stamp_ns for tensor in past])
        chosen = past_frames(stamps_ns, self._config.network.tensor_lags_s)
        tensors = [None if index == MISSING else past[index].content for index in chosen]

        chosen = past_frames(stamps_ns, self._point_lags_s)
        points = np.zeros((len(chosen), KEPT_POINTS, len(POINT_COLUMNS)), np.float16)
        for lag in np.flatnonzero(chosen != MISSING):
            points[lag] = past[chosen[lag]].points
        return History(tensors, points, chosen != MISSING, past[-1].scale)
