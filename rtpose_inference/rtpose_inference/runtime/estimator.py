"""Runs a model on a stream of tensors, and gives the people in each. It does not track them."""

from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float64

from rtpose_core.compute.cuda_graph import GraphedFunction
from rtpose_core.compute.devices import AUTO, device_name, has_bfloat16
from rtpose_core.compute.large_buffers import reuse_large_buffers
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import (
    KEPT_POINTS,
    POINT_COLUMNS,
    DenseTensor,
    Entries,
    Header,
    RadarTensor,
    SparseTensor,
)
from rtpose_core.frames.grid import Grid, SparseRecipe
from rtpose_core.frames.twist import RadarTwist
from rtpose_core.people.skeleton import Person
from rtpose_inference.models.model_file import Model, load_model
from rtpose_inference.pose_network import TORCH_THREADS, Detections, NetworkInput
from rtpose_inference.runtime.detections import RadarMove, distinct_people, ranked
from rtpose_inference.runtime.recent_frames import RecentFrames


class Estimator:
    """It remembers the recent frames, so each stream needs its own, and must be given in order.

    It sets torch's thread count for the process. A small network gains nothing from a second thread, which would
    only keep another core busy with waiting.
    """

    def __init__(self, model: str | Path | Model, device: str = AUTO) -> None:
        """A `Model` is changed for speed, and cannot be trained or saved afterwards. Pass a copy if it is needed."""
        self.card, network = model if isinstance(model, Model) else load_model(model)
        self.decoding = self.card.decoding
        self.encoding = self.card.config.build_encoding(self.card.channels)
        self._recent = RecentFrames(self.card.config)
        self._reads_points = bool(self.card.config.network.point_lags_s)
        self._device = torch.device(device_name(device))
        self.network = network.to(self._device).channels_last().eval()

        self._bfloat16 = False
        self._cuda_graph: GraphedFunction[Detections] | None = None
        if self.encoding.is_large:
            self._accelerate()
        else:
            torch.set_num_threads(1)

    def _accelerate(self) -> None:
        """Only a large network gains from more threads, bfloat16, other layers and a CUDA graph."""
        torch.set_num_threads(TORCH_THREADS)
        reuse_large_buffers()
        self._bfloat16 = has_bfloat16(self._device)
        can_be_recorded = self.network.accelerate(bfloat16=self._bfloat16)
        if can_be_recorded and self._device.type == "cuda":
            self._cuda_graph = GraphedFunction(self._run_network, self._device)

    def reset(self) -> None:
        """Forgets the recent frames."""
        self._recent.clear()

    def warm_up(self) -> None:
        """Runs one empty frame, so that the first real one does not wait for kernels to be compiled."""
        self.detections(_empty_tensor(self.card.config.grid, self.card.channels), threshold=0.0)
        self.reset()

    def warnings(self) -> list[str]:
        """These models notice nothing about the stream itself."""
        return []

    def radar_move(self) -> RadarMove:
        return RadarMove()

    @torch.inference_mode()
    def detections(
        self,
        tensor: RadarTensor,
        threshold: float,
        *,
        at_least_one: bool = False,
        odometry: RadarTwist | None = None,  # noqa: ARG002
    ) -> list[Person]:
        """The people with at least that score, best first, in the radar's frame. Their ids are their ranks.

        With `at_least_one` the best is given however low its score, as the paper's protocol requires. These models
        need a radar that stands still, and have no use for odometry.
        """
        scores, joints = self._candidates(self.network_input(tensor), threshold, at_least_one=at_least_one)
        kept = scores >= threshold
        if at_least_one:
            kept[:1] = True
        joints = joints[kept] + (*self.card.label_offset_m, 0)
        found = [Person(0, score, pose) for score, pose in zip(scores[kept].tolist(), joints, strict=True)]
        people = ranked(distinct_people(found, self.decoding.nms_radius_m))
        if isinstance(tensor, DenseTensor):
            return people
        grid_to_radar = np.linalg.inv(tensor.radar_to_grid)
        return [person.moved(grid_to_radar) for person in people]

    def network_input(self, tensor: RadarTensor) -> NetworkInput:
        """Adds the tensor to the recent frames, and encodes them as a batch of one."""
        self._check(tensor)
        self._recent.add(tensor)
        return self.encoding.batch([self._recent.history()], self._device)

    def _candidates(
        self, source: NetworkInput, threshold: float, *, at_least_one: bool
    ) -> tuple[Float64[np.ndarray, " person"], Float64[np.ndarray, "person 15 3"]]:
        """Scores and joints in the grid's frame. Some may be below the threshold."""
        if self._cuda_graph is None:
            scores, joints = self._run_network(source, threshold)
        else:
            assert isinstance(source, torch.Tensor)
            scores, joints = self._cuda_graph(source)
        if at_least_one and len(scores) == 0:
            scores, joints = self._run_network(source)
        return scores.cpu().double().numpy(), joints.cpu().double().numpy()

    def _run_network(self, source: NetworkInput, threshold: float | None = None) -> Detections:
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bfloat16, cache_enabled=False):
            return self.network.detect(source, self.decoding.top_k, threshold)

    def _check(self, tensor: RadarTensor) -> None:
        grid = self.card.config.grid
        channels = len(tensor.velocities_mps)
        has_points = len(tensor.points) == KEPT_POINTS or not self._reads_points
        is_right_type = isinstance(tensor, SparseTensor) == isinstance(grid.recipe, SparseRecipe)
        if not (self.card.takes(tensor.grid) and channels == self.card.channels and has_points and is_right_type):
            raise InputError(
                f"a tensor of shape {(channels, *tensor.grid.shape)} is not on this model's grid; "
                f"set the tensor node's grid parameter to {grid.model_dump_json()}"
            )


def _empty_tensor(grid: Grid, channels: int) -> RadarTensor:
    velocities_mps = np.zeros(channels)
    if isinstance(grid.recipe, SparseRecipe):
        points = np.zeros((KEPT_POINTS, len(POINT_COLUMNS)), np.float16)
        return SparseTensor(Header(0), 0, grid, velocities_mps, Entries.none(), points, radar_to_grid=np.eye(4))
    values = np.zeros((channels, *grid.shape), np.float16)
    return DenseTensor(Header(0), 0, grid, velocities_mps, values, scale=1)
