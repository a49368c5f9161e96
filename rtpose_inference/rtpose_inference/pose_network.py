"""What training, inference and export ask of a network, whichever it is."""

from typing import NamedTuple, Self, cast

import torch
from jaxtyping import Bool, Float, Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.people.skeleton import Joint
from rtpose_inference.models.config import Schedule
from rtpose_inference.models.encodings import NetworkInput

TORCH_THREADS = torch.get_num_threads()
"""As the process started."""


class Truth(NamedTuple):
    """The labelled people of a batch, in metres. Only networks that read points get those of past frames."""

    joints: Float[Tensor, "person 15 3"]
    sample: Int64[Tensor, " person"]
    lag: Int64[Tensor, " person"]
    complete: Bool[Tensor, " batch"]
    """Whether nobody else is in a sample's newest frame."""
    nudges: Float[Tensor, "person extra_site 3"]
    """Random numbers from -1 to 1."""

    def newest(self) -> "Truth":
        """Without the people of past frames."""
        now = self.lag == 0
        return Truth(self.joints[now], self.sample[now], self.lag[now], self.complete, self.nudges[now])


class Terms(NamedTuple):
    """Sums, so that a batch gives the same total however it is cut into parts."""

    finding: Float[Tensor, ""]
    joints: Float[Tensor, ""]


Detections = tuple[Float[Tensor, " person"], Float[Tensor, "person 15 3"]]


class PoseNetwork(nn.Module):
    def losses(self, source: NetworkInput, truth: Truth, schedule: Schedule) -> Terms:
        raise NotImplementedError

    def detect(self, source: NetworkInput, top_k: int, threshold: float | None) -> Detections:
        """Scores and joints for a batch of one, best first.

        Those below `threshold` may be left out. Without one, their number must not depend on the input.
        """
        raise NotImplementedError

    def hidden_weights(self) -> list[Tensor]:
        """Those that Muon trains, if it is the optimizer: the kernels of all convolutions but the last."""
        return [weight for weight in self.parameters() if weight.ndim > 2 and len(weight) % 8 == 0]

    def channels_last(self) -> Self:
        """The layout in which convolutions are quickest."""
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Conv3d):
                layout = torch.channels_last if isinstance(layer, nn.Conv2d) else torch.channels_last_3d
                layer.to(memory_format=layout)  # type: ignore[call-overload]
        return self

    def accelerate(self, *, bfloat16: bool) -> bool:  # noqa: ARG002
        """Give up training for speed. Says whether `detect` may then be recorded as a CUDA graph."""
        return False


class OnePerson(PoseNetwork):
    """A network that reads points and answers with one skeleton. Among several people it learns the nearest.

    `forward` gives the logit that anybody is there, (batch,), and their joints, (batch, 15, 3).
    """

    def losses(self, source: NetworkInput, truth: Truth, schedule: Schedule) -> Terms:  # noqa: ARG002
        logits, joints = self(source)
        wanted, known = nearest_people(truth, lags=1)
        return Terms(presence_loss(logits, truth), joint_loss(joints[known[:, 0]], wanted[known]))

    def detect(self, source: NetworkInput, top_k: int, threshold: float | None) -> Detections:  # noqa: ARG002
        """With no point there is nobody."""
        logits, joints = self(source)
        return logits.sigmoid() * (cast(Tensor, source)[0, 0, 0, -1] != 0), joints


def joint_loss(found: Float[Tensor, "person 15 3"], wanted: Float[Tensor, "person 15 3"]) -> Float[Tensor, ""]:
    """L1 of the pelvis, and of the other joints from the pelvis, so that an error in place does not drown the pose."""
    errors = found - wanted
    return errors[:, Joint.PELVIS].abs().sum() + (errors - errors[:, Joint.PELVIS, None]).abs().sum()


def placed(pose: Float[Tensor, "*person 15 3"], origin: Float[Tensor, "*person 3"]) -> Float[Tensor, "*person 15 3"]:
    """Joints from a pelvis that is given from `origin`, and other joints that are given from the pelvis."""
    return functional.pad(pose[..., 1:, :], (0, 0, 1, 0)) + pose[..., :1, :] + origin[..., None, :]


def nearest_people(truth: Truth, lags: int) -> tuple[Float[Tensor, "batch lag 15 3"], Bool[Tensor, "batch lag"]]:
    """In each frame, the person nearest to the radar, and whether there is one."""
    slots = torch.arange(len(truth.complete), device=truth.lag.device), torch.arange(lags, device=truth.lag.device)
    inside = (truth.sample == slots[0][:, None, None]) & (truth.lag == slots[1][:, None])
    distances = torch.where(inside, truth.joints[:, Joint.PELVIS].norm(dim=1), torch.inf)
    nearest = functional.pad(distances, (0, 1), value=torch.inf).argmin(dim=-1)
    return functional.pad(truth.joints, (0, 0, 0, 0, 0, 1))[nearest], inside.any(dim=-1)


def presence_loss(logits: Float[Tensor, " batch"], truth: Truth) -> Float[Tensor, ""]:
    """Every sample that is taught has a person, or is known to be empty."""
    present = torch.zeros_like(logits, dtype=torch.float32).index_fill_(0, truth.sample[truth.lag == 0], 1)
    return functional.binary_cross_entropy_with_logits(logits.float(), present, reduction="sum")
