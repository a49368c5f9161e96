"""Two small networks that run along each candidate's past. The finder judges it, and the poser gives its joints."""

from collections.abc import Sequence
from typing import Generic, NamedTuple

import numpy as np
from jaxtyping import Float32, Int8, Int64

from rtpose_core.people.skeleton import Joint
from rtpose_inference.networks.general import images
from rtpose_inference.networks.general.backend import Array, Backend, Linear
from rtpose_inference.networks.general.facts import FACTS
from rtpose_inference.networks.general.near_points import AROUND_JOINT_COLUMNS, around_joints
from rtpose_inference.networks.general.observer import Observation
from rtpose_inference.networks.general.past import Past
from rtpose_inference.networks.general.rivals import RELATIONS, RIVALS
from rtpose_inference.networks.general.settings import GeneralSettings
from rtpose_inference.networks.general.surroundings import TRUNK_HEIGHT_M

JOINTS = len(Joint)
IMAGE_GAIN = 3 / images.FULL_SCALE
USUAL_SIGMA_M = 0.12
TRUNK_M = np.array([0, 0, TRUNK_HEIGHT_M], np.float32)
HEAD_GAIN = 0.15
"""It lets the poser's heads learn at the other layers' rate."""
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


class Poses(NamedTuple, Generic[Array]):
    """In each candidate's own axes."""

    rough_joints: Array
    joints: Array
    """Both have the axes row, joint and xyz."""
    sigma_m: Array
    """Row and joint."""
    velocity_mps: Array
    """Row and xyz."""


class Embedding(Generic[Array]):
    """The first layer, which reads the facts and the images."""

    def __init__(self, backend: Backend[Array], name: str, sided_columns: int, width: int) -> None:
        self._backend = backend
        self._sided_columns = sided_columns
        cells = images.YS * sided_columns + images.PLAIN_COLUMNS
        self._facts = backend.layer(Linear(f"{name}.facts", FACTS, width))
        self._images = backend.layer(Linear(f"{name}.images", cells, width, has_bias=False))

    def __call__(self, source: FinderInput | PoserInput) -> Array:
        sided = source.sided[:, :, : self._sided_columns].reshape(len(source.sided), -1)
        cells = self._backend.from_numpy(np.concatenate([sided, source.plain], axis=1))
        return self._facts(self._backend.from_numpy(source.facts)) + IMAGE_GAIN * self._images(cells)


class Block(Generic[Array]):
    """A residual layer that mixes a candidate's present with its past of `lag` steps ago."""

    def __init__(self, backend: Backend[Array], name: str, width: int, lag: int) -> None:
        self._backend = backend
        self._name = name
        self._lag = lag
        self._mix = backend.layer(Linear(f"{name}.mix", 2 * width, width))
        self._out = backend.layer(Linear(f"{name}.out", width, width, has_bias=False, starts_at_zero=True))

    def __call__(self, state: Array, past: Past[Array]) -> Array:
        both = past.with_earlier(self._name, self._backend.normalised(state), self._lag)
        return state + self._out(self._backend.silu(self._mix(both)))


class Blocks(Generic[Array]):
    def __init__(self, backend: Backend[Array], name: str, width: int, lags: Sequence[int]) -> None:
        self._blocks = [Block(backend, f"{name}.{number}", width, lag) for number, lag in enumerate(lags)]

    def __call__(self, state: Array, past: Past[Array]) -> Array:
        for block in self._blocks:
            state = block(state, past)
        return state


class Head(Generic[Array]):
    """A last layer of the poser. It computes in float32, since bfloat16 would round a height to centimetres."""

    def __init__(self, backend: Backend[Array], name: str, width: int, outputs: int) -> None:
        self._backend = backend
        self._layer = backend.layer(Linear(name, width, outputs, starts_at_zero=True, needs_float32=True))

    def __call__(self, state: Array) -> Array:
        return HEAD_GAIN * self._layer(self._backend.normalised(self._backend.float32(state)))


class Finder(Generic[Array]):
    """Gives the logit that a candidate is a person. Halfway, it compares each with its rivals, to tell ghosts."""

    def __init__(self, backend: Backend[Array], width: int) -> None:
        self._backend = backend
        self._embedding = Embedding(backend, "finder.embedding", images.VOLUME, width)
        self._alone = Blocks(backend, "finder.alone", width, FINDER_LAGS[0])
        self._own = backend.layer(Linear("finder.own", width, RIVAL_WIDTH))
        self._rival = backend.layer(Linear("finder.rival", width, RIVAL_WIDTH, has_bias=False))
        self._relation = backend.layer(Linear("finder.relation", RELATIONS, RIVAL_WIDTH, has_bias=False))
        self._verdict = backend.layer(Linear("finder.verdict", RIVAL_WIDTH, width, has_bias=False))
        self._compared = Blocks(backend, "finder.compared", width, FINDER_LAGS[1])
        self._head = backend.layer(Linear("finder.head", width, 1))

    def __call__(self, source: FinderInput, past: Past[Array]) -> Array:
        backend = self._backend
        state = self._alone(self._embedding(source), past)
        now = backend.normalised(state)
        rivals = backend.rows(self._rival(now), source.rivals.ravel())
        relations = self._relation(backend.from_numpy(source.relations.reshape(-1, RELATIONS)))
        pairs = (rivals + relations).reshape(-1, RIVALS, RIVAL_WIDTH) + self._own(now)[:, None]
        state = self._compared(state + self._verdict(backend.relu(pairs).sum(1)), past)
        return backend.float32(self._head(backend.normalised(state))[:, 0])


class Poser(Generic[Array]):
    """Guesses a rough pose from the images, then looks at the points around each of its joints and corrects it."""

    def __init__(self, backend: Backend[Array], width: int) -> None:
        self._backend = backend
        self._embedding = Embedding(backend, "poser.embedding", images.SIDED_COLUMNS, width)
        self._rough = Blocks(backend, "poser.rough", width, POSER_LAGS[0])
        self._rough_head = Head(backend, "poser.rough_head", width, JOINTS * 3)
        around_columns = JOINTS * AROUND_JOINT_COLUMNS
        self._second_look = backend.layer(Linear("poser.second_look", around_columns, width, has_bias=False))
        self._fine = Blocks(backend, "poser.fine", width, POSER_LAGS[1])
        self._head = Head(backend, "poser.head", width, JOINTS * 4 + 3)

    def __call__(self, source: PoserInput, past: Past[Array]) -> Poses[Array]:
        backend = self._backend
        state = self._rough(self._embedding(source), past)
        rough_joints = self._rough_head(state).reshape(-1, JOINTS, 3) + backend.from_numpy(TRUNK_M)

        around = around_joints(backend.to_numpy(rough_joints), source.near, source.near_counts)
        state = self._fine(state + self._second_look(backend.from_numpy(around.reshape(len(around), -1))), past)
        outputs = self._head(state)
        corrections = outputs[:, : JOINTS * 3].reshape(-1, JOINTS, 3)
        log_sigmas = 3 * outputs[:, JOINTS * 3 : JOINTS * 4]
        velocity_mps = 2 * outputs[:, JOINTS * 4 :]
        sigma_m = USUAL_SIGMA_M * backend.exp(log_sigmas.clip(-3, 3))
        return Poses(rough_joints, rough_joints + corrections, sigma_m, velocity_mps)


class General(Generic[Array]):
    """What the model's file holds."""

    def __init__(self, backend: Backend[Array], settings: GeneralSettings) -> None:
        self.finder = Finder(backend, settings.finder_width)
        self.poser = Poser(backend, settings.poser_width)
