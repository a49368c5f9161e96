"""What training, inference and export ask of a network, whatever its kind."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self, TypeAlias

import torch
from jaxtyping import Bool, Float, Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.people.skeleton import Joint
from rtpose_inference.settings import NORM_GROUPS, Schedule

TORCH_THREADS = torch.get_num_threads()
"""The thread count that the process started with. An estimator may lower it, and training sets it back."""

NetworkInput: TypeAlias = Tensor | tuple["NetworkInput", ...]
"""A batch as the network's encoding makes it: a tensor, or a named tuple of them."""
Detections = tuple[Float[Tensor, " person"], Float[Tensor, "person 15 3"]]
"""Scores from 0 to 1, and joints in metres."""


class Truth(NamedTuple):
    """The labelled people of a batch, in metres. Only networks that read points get those of past frames."""

    joints: Float[Tensor, "person 15 3"]
    sample: Int64[Tensor, " person"]
    """The sample of the batch that each person is in."""
    lag: Int64[Tensor, " person"]
    """The frame of that sample that each person is in. The newest is 0."""
    complete: Bool[Tensor, " batch"]
    """Whether everyone in a sample's newest frame is labelled."""
    jitter: Float[Tensor, "person extra_site 3"]
    """Random numbers from -1 to 1, with which a network picks places beside each pelvis to train from."""

    def newest(self) -> "Truth":
        """The same truth without the people of past frames."""
        now = self.lag == 0
        return Truth(self.joints[now], self.sample[now], self.lag[now], self.complete, self.jitter[now])


class Losses(NamedTuple):
    """Both are sums over the batch, so that the total is the same however the batch is divided."""

    detection: Float[Tensor, ""]
    """The loss for finding people."""
    joints: Float[Tensor, ""]


class PoseNetwork(nn.Module, ABC):
    """The base class of every network."""

    @abstractmethod
    def losses(self, source: NetworkInput, truth: Truth, schedule: Schedule) -> Losses:
        """The losses of a batch. They must reach every weight even if the batch holds nobody, as DDP requires."""

    @abstractmethod
    def detect(self, source: NetworkInput, top_k: int, threshold: float | None) -> Detections:
        """Scores and joints for a batch of one, best first.

        Those below `threshold` may be left out. Without a threshold, their number must not depend on the input.
        """

    def hidden_weights(self) -> list[Tensor]:
        """The weights that Muon trains, if it is the optimizer: the kernels of the hidden convolutions."""
        kernels = [weight for weight in self.parameters() if weight.ndim > 2]
        # Every hidden width is a multiple of the norm's groups, which tells those layers from the output layers.
        return [kernel for kernel in kernels if len(kernel) % NORM_GROUPS == 0]

    def channels_last(self) -> Self:
        """Puts the convolutions' weights into the memory layout in which they run fastest."""
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                layer.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
            elif isinstance(layer, nn.Conv3d):
                layer.to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
        return self

    def accelerate(self, *, bfloat16: bool) -> bool:  # noqa: ARG002
        """Swaps in faster layers that cannot be trained. Returns whether `detect` can be recorded as a CUDA graph."""
        return False


class OnePerson(PoseNetwork):
    """A network that reads points and answers with one skeleton. Among several people it learns the nearest.

    `forward` gives the logit that anybody is there, (batch,), and their joints, (batch, 15, 3).
    """

    def losses(self, source: NetworkInput, truth: Truth, schedule: Schedule) -> Losses:  # noqa: ARG002
        logits, joints = self(source)
        targets, has_target = nearest_people(truth, lags=1)
        return Losses(presence_loss(logits, truth), joint_loss(joints[has_target[:, 0]], targets[has_target]))

    def detect(self, source: NetworkInput, top_k: int, threshold: float | None) -> Detections:  # noqa: ARG002
        """If the newest frame has no points, the score is 0."""
        assert isinstance(source, Tensor)
        logits, joints = self(source)
        first_point_snr_db = source[0, 0, 0, -1]
        return torch.where(first_point_snr_db != 0, logits.sigmoid(), 0), joints


def joint_loss(found: Float[Tensor, "person 15 3"], targets: Float[Tensor, "person 15 3"]) -> Float[Tensor, ""]:
    """The L1 error of the pelvis, plus that of the other joints relative to it.

    Otherwise an error in the person's position would count 15 times, and drown the error in their pose.
    """
    errors = found - targets
    position_loss = errors[:, Joint.PELVIS].abs().sum()
    pose_loss = (errors - errors[:, Joint.PELVIS, None]).abs().sum()
    return position_loss + pose_loss


def presence_loss(logits: Float[Tensor, " batch"], truth: Truth) -> Float[Tensor, ""]:
    """The cross-entropy of whether anybody is there. A training sample without labelled people is truly empty."""
    present = torch.zeros_like(logits, dtype=torch.float32)
    present.index_fill_(0, truth.sample[truth.lag == 0], 1)
    return functional.binary_cross_entropy_with_logits(logits.float(), present, reduction="sum")


def absolute_joints(
    pose: Float[Tensor, "*person 15 3"], origin: Float[Tensor, "*person 3"]
) -> Float[Tensor, "*person 15 3"]:
    """In `pose`, the pelvis is relative to `origin`, and the other joints are relative to the pelvis."""
    pelvis = pose[..., :1, :]
    from_pelvis = functional.pad(pose[..., 1:, :], (0, 0, 1, 0))  # zeros take the pelvis's place
    return from_pelvis + pelvis + origin[..., None, :]


def nearest_people(truth: Truth, lags: int) -> tuple[Float[Tensor, "batch lag 15 3"], Bool[Tensor, "batch lag"]]:
    """For each frame, the joints of the person nearest to the radar, and whether there is such a person."""
    every_sample = torch.arange(len(truth.complete), device=truth.lag.device)
    every_lag = torch.arange(lags, device=truth.lag.device)
    is_in_frame = (truth.sample == every_sample[:, None, None]) & (truth.lag == every_lag[:, None])
    ranges_m = torch.where(is_in_frame, truth.joints[:, Joint.PELVIS].norm(dim=1), torch.inf)
    joints, _ = closest_joints(truth, ranges_m)
    return joints, is_in_frame.any(dim=-1)


def closest_joints(
    truth: Truth, distances_m: Float[Tensor, "*query person"]
) -> tuple[Float[Tensor, "*query 15 3"], Float[Tensor, "*query"]]:
    """For each query, the joints of the labelled person with the least distance, and that distance."""
    # One more person, infinitely far away, gives `min` something to choose in a batch that holds nobody.
    least_m, closest = functional.pad(distances_m, (0, 1), value=torch.inf).min(dim=-1)
    joints = functional.pad(truth.joints, (0, 0, 0, 0, 0, 1))
    return joints[closest], least_m
