"""Two small networks that run along each candidate's past. The finder judges it, and the poser gives its joints."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Float32, Int8, Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.people.skeleton import Joint
from rtpose_inference.networks.general import images
from rtpose_inference.networks.general.facts import FACTS, RELATIONS
from rtpose_inference.networks.general.observer import Observation
from rtpose_inference.networks.general.past import Past
from rtpose_inference.networks.general.settings import GeneralSettings

JOINTS = len(Joint)
IMAGE_GAIN = 3 / images.FULL_SCALE
USUAL_SIGMA_M = 0.12
RIVAL_WIDTH = 48
FINDER_LAGS = ((1, 2), (1, 4, 8, 16))
POSER_LAGS = ((1, 2, 4), (1, 2, 8, 16))
"""How many steps each block looks back, before and after each network's middle. Each sees over three seconds."""


class FinderInput(NamedTuple):
    """Fields of an `Observation`. Its sided images may end where the volume begins."""

    facts: Float32[np.ndarray, "row fact"]
    sided: Int8[np.ndarray, "row y column"]
    plain: Int8[np.ndarray, "row column"]
    rivals: Int64[np.ndarray, "row rival"]
    relations: Float32[np.ndarray, "row rival relation"]

    @classmethod
    def of(cls, seen: Observation) -> "FinderInput":
        return cls(seen.facts, seen.sided, seen.plain, seen.rivals, seen.relations)


class PoserInput(NamedTuple):
    """Fields of an `Observation`."""

    facts: Float32[np.ndarray, "row fact"]
    sided: Int8[np.ndarray, "row y column"]
    plain: Int8[np.ndarray, "row column"]
    near: Float32[np.ndarray, "point 5"]
    near_counts: Int64[np.ndarray, " row"]

    @classmethod
    def of(cls, seen: Observation) -> "PoserInput":
        return cls(seen.facts, seen.sided, seen.plain, seen.near, seen.near_counts)


class Poses(NamedTuple):
    """In each candidate's own axes."""

    rough_joints: Float[Tensor, "row 15 3"]
    joints: Float[Tensor, "row 15 3"]
    sigma_m: Float[Tensor, "row 15"]
    velocity_mps: Float[Tensor, "row 3"]


class Embedding(nn.Module):
    """The first layer, which reads the facts and the images."""

    def __init__(self, sided_columns: int, width: int) -> None:
        super().__init__()
        self._sided_columns = sided_columns
        self.facts = nn.Linear(FACTS, width)
        self.images = nn.Linear(images.YS * sided_columns + images.PLAIN_COLUMNS, width, bias=False)

    def forward(self, source: FinderInput | PoserInput) -> Float[Tensor, "row channel"]:
        sided = source.sided[:, :, : self._sided_columns].reshape(len(source.sided), -1)
        pixels = torch.from_numpy(np.concatenate([sided, source.plain], axis=1))
        # Casting straight to the type that the layer computes in saves training a pass over the largest array.
        number_type = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else torch.float32
        return self.facts(torch.from_numpy(source.facts)) + IMAGE_GAIN * self.images(pixels.to(number_type))


class Block(nn.Module):
    """A residual layer that mixes a candidate's present with its past of `lag` steps ago."""

    def __init__(self, width: int, lag: int) -> None:
        super().__init__()
        self._lag = lag
        self.mix = nn.Linear(2 * width, width)
        self.out = nn.Linear(width, width, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(self, state: Float[Tensor, "row channel"], past: Past) -> Float[Tensor, "row channel"]:
        now = _normalised(state)
        both = torch.cat([now, past.earlier(self, now, self._lag)], dim=1)
        return state + self.out(functional.silu(self.mix(both)))


class Blocks(nn.ModuleList):
    def __init__(self, width: int, lags: Sequence[int]) -> None:
        super().__init__([Block(width, lag) for lag in lags])

    def forward(self, state: Float[Tensor, "row channel"], past: Past) -> Float[Tensor, "row channel"]:
        for block in self:
            state = block(state, past)
        return state


class Finder(nn.Module):
    """Gives the logit that a candidate is a person. Halfway, it compares each with its rivals, to tell ghosts."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embedding = Embedding(images.VOLUME, width)
        self.alone = Blocks(width, FINDER_LAGS[0])
        self.own = nn.Linear(width, RIVAL_WIDTH)
        self.rival = nn.Linear(width, RIVAL_WIDTH, bias=False)
        self.relation = nn.Linear(RELATIONS, RIVAL_WIDTH, bias=False)
        self.verdict = nn.Linear(RIVAL_WIDTH, width, bias=False)
        self.compared = Blocks(width, FINDER_LAGS[1])
        self.head = nn.Linear(width, 1)

    def forward(self, source: FinderInput, past: Past) -> Float[Tensor, " row"]:
        state = self.alone(self.embedding(source), past)
        now = _normalised(state)
        rivals = self.rival(now).index_select(0, torch.from_numpy(source.rivals).flatten())
        pairs = rivals.unflatten(0, source.rivals.shape) + self.relation(torch.from_numpy(source.relations))
        state = state + self.verdict(functional.relu(pairs + self.own(now)[:, None]).sum(dim=1))
        return self.head(_normalised(self.compared(state, past)))[:, 0].float()


class Poser(nn.Module):
    """Guesses a rough pose from the images, then looks at the points around each of its joints and corrects it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embedding = Embedding(images.SIDED_COLUMNS, width)
        self.rough = Blocks(width, POSER_LAGS[0])
        self.rough_head = nn.Linear(width, JOINTS * 3)
        self.second_look = nn.Linear(JOINTS * images.AROUND_JOINT_COLUMNS, width, bias=False)
        self.fine = Blocks(width, POSER_LAGS[1])
        self.head = nn.Linear(width, JOINTS * 4 + 3)
        for head in (self.rough_head, self.head):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)

    def forward(self, source: PoserInput, past: Past) -> Poses:
        state = self.rough(self.embedding(source), past)
        rough_joints = _in_full_precision(self.rough_head, state).unflatten(1, (JOINTS, 3))
        rough_joints = rough_joints + rough_joints.new_tensor([0, 0, images.TRUNK_HEIGHT_M])

        around = images.around_joints(rough_joints.detach().numpy(), source.near, source.near_counts)
        state = self.fine(state + self.second_look(torch.from_numpy(around).flatten(1)), past)
        corrections, log_sigmas, velocity_mps = _in_full_precision(self.head, state).split([JOINTS * 3, JOINTS, 3], 1)
        joints = rough_joints + corrections.unflatten(1, (JOINTS, 3))
        return Poses(rough_joints, joints, USUAL_SIGMA_M * (3 * log_sigmas).clamp(-3, 3).exp(), 2 * velocity_mps)


class General(nn.Module):
    """What the model's file holds."""

    def __init__(self, settings: GeneralSettings) -> None:
        super().__init__()
        self.finder = Finder(settings.finder_width)
        self.poser = Poser(settings.poser_width)


def _normalised(state: Float[Tensor, "row channel"]) -> Float[Tensor, "row channel"]:
    return functional.layer_norm(state, state.shape[1:])


def _in_full_precision(head: nn.Linear, state: Float[Tensor, "row channel"]) -> Float[Tensor, "row output"]:
    """bfloat16 would round a height to centimetres. The small gain lets a head learn at the other layers' rate."""
    with torch.autocast("cpu", enabled=False):
        return 0.15 * head(_normalised(state.float()))
