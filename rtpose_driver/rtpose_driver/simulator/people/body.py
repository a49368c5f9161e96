"""Flesh on a skeleton: capsules for light, and scatterers on those capsules for radar."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex128, Float64, Int64

from rtpose_core.people.skeleton import Joint
from rtpose_driver.simulator.draws import log_uniform, with_random_phases
from rtpose_driver.simulator.people.stature import CHILD_HEAD, TYPICAL_STATURE_M, proportion
from rtpose_driver.simulator.rays import Solids

SKIN, SHIRT, TROUSERS = range(3)


class Part(NamedTuple):
    """A capsule on the line between two joints. `start` and `stop` are shares of that line."""

    first: Joint
    second: Joint
    start: float
    stop: float
    radius_m: float
    colour: int


HEAD = Part(Joint.THORAX, Joint.HEAD, 0.9, 1.15, 0.088, SKIN)
PARTS = (
    Part(Joint.PELVIS, Joint.THORAX, 0.1, 0.82, 0.125, SHIRT),
    Part(Joint.LEFT_HIP, Joint.LEFT_SHOULDER, 0.1, 0.7, 0.06, SHIRT),
    Part(Joint.RIGHT_HIP, Joint.RIGHT_SHOULDER, 0.1, 0.7, 0.06, SHIRT),
    Part(Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER, 0.1, 0.9, 0.06, SHIRT),
    Part(Joint.LEFT_HIP, Joint.RIGHT_HIP, 0.15, 0.85, 0.105, TROUSERS),
    Part(Joint.THORAX, Joint.HEAD, 0.2, 0.7, 0.05, SKIN),
    HEAD,
    Part(Joint.LEFT_HIP, Joint.LEFT_KNEE, 0.0, 1.0, 0.07, TROUSERS),
    Part(Joint.RIGHT_HIP, Joint.RIGHT_KNEE, 0.0, 1.0, 0.07, TROUSERS),
    Part(Joint.LEFT_KNEE, Joint.LEFT_ANKLE, 0.0, 1.05, 0.05, TROUSERS),
    Part(Joint.RIGHT_KNEE, Joint.RIGHT_ANKLE, 0.0, 1.05, 0.05, TROUSERS),
    Part(Joint.LEFT_SHOULDER, Joint.LEFT_ELBOW, 0.0, 1.0, 0.045, SHIRT),
    Part(Joint.RIGHT_SHOULDER, Joint.RIGHT_ELBOW, 0.0, 1.0, 0.045, SHIRT),
    Part(Joint.LEFT_ELBOW, Joint.LEFT_WRIST, 0.0, 1.35, 0.036, SKIN),
    Part(Joint.RIGHT_ELBOW, Joint.RIGHT_WRIST, 0.0, 1.35, 0.036, SKIN),
)
# Each field of the parts, as an array.
FIRST, SECOND, START, STOP, RADIUS_M, COLOUR = (np.array(column) for column in zip(*PARTS, strict=True))
TYPICAL_LENGTH_M = (STOP - START) * np.where(COLOUR == SKIN, 0.24, 0.4)

SCATTERERS = (60, 700)
RCS_M2 = (0.3, 1.5)
SKIN_COLOUR = np.array([235, 190, 160])
CHILD_GIRTH = 1.1
"""The smallest child is this much plumper for its height than an adult."""


@dataclass(frozen=True)
class Body:
    """Scatterers keep their place on the skin, so speckle and micro-Doppler follow from the motion."""

    radius_m: Float64[np.ndarray, " part"]
    colours: Float64[np.ndarray, "part rgb"]
    part: Int64[np.ndarray, " scatterer"]
    along: Float64[np.ndarray, " scatterer"]
    """From 0 at the start of the part to 1 at its end."""
    normal: Float64[np.ndarray, "scatterer 3"]
    """In the part's own axes: along it, then the two across it."""
    depth: float
    """1 puts scatterers on the skin, and less pulls them toward the bone."""
    reflectivity: Complex128[np.ndarray, " scatterer"]
    matte: float
    """The strength of the diffuse echo, beside the glint of skin that faces the radar."""
    gloss: float
    """The higher it is, the narrower that glint."""

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "Body":
        """A random adult's body."""
        radius_m = RADIUS_M * rng.uniform(0.85, 1.2)
        # Long and thick parts get more scatterers. The rounded ends count as extra length.
        weights = (TYPICAL_LENGTH_M + radius_m) * radius_m ** rng.uniform(0, 1)
        count = round(log_uniform(rng, *SCATTERERS))
        part = rng.choice(len(PARTS), count, p=weights / weights.sum())
        along, normal = _on_capsules(rng, TYPICAL_LENGTH_M[part], radius_m[part])

        typical_strength = np.sqrt(rng.uniform(*RCS_M2) / count)
        strength = typical_strength * np.exp(rng.normal(0, rng.uniform(0.1, 0.6), count))
        skin = SKIN_COLOUR * rng.uniform(0.4, 1)
        shirt, trousers = rng.uniform(30, 230, (2, 3))
        return cls(
            radius_m=radius_m,
            colours=np.array([skin, shirt, trousers])[COLOUR],
            part=part,
            along=along,
            normal=normal,
            depth=1.0 if rng.random() < 0.75 else rng.uniform(0, 1),
            reflectivity=with_random_phases(rng, strength),
            matte=log_uniform(rng, 0.15, 3),
            gloss=rng.uniform(2, 30),
        )

    def resized(self, stature_m: float) -> "Body":
        """An adult's body at this stature. The radar cross section follows the area of the skin."""
        size = stature_m / TYPICAL_STATURE_M
        girth = size * proportion(CHILD_GIRTH, stature_m)
        factors = np.full(len(PARTS), girth)
        factors[PARTS.index(HEAD)] = size * proportion(CHILD_HEAD, stature_m)
        return replace(self, radius_m=self.radius_m * factors, reflectivity=self.reflectivity * np.sqrt(size * girth))

    def solids(self, joints: Float64[np.ndarray, "15 3"]) -> Solids:
        return Solids.of(np.zeros(3), self.capsules(joints))._replace(capsule_colours=self.colours)

    def capsules(self, joints: Float64[np.ndarray, "15 3"]) -> Float64[np.ndarray, "part 7"]:
        """The two ends and the radius of each part."""
        return np.column_stack([*_ends(joints), self.radius_m])

    def scatterers(
        self, joints: Float64[np.ndarray, "time 15 3"]
    ) -> tuple[Float64[np.ndarray, "time scatterer 3"], Float64[np.ndarray, "time scatterer 3"]]:
        """Their positions and outward normals."""
        start_m, stop_m = _ends(joints)
        axis = _unit(stop_m - start_m)
        # A direction that turns with the person and that limbs seldom lie along fixes each part's roll.
        left = _unit(joints[:, Joint.LEFT_HIP] - joints[:, Joint.RIGHT_HIP])
        forward = np.cross(left, _unit(joints[:, Joint.THORAX] - joints[:, Joint.PELVIS]))
        across = _unit(np.cross(axis, (left - forward)[:, None]))
        part_axes = np.stack([axis, across, np.cross(axis, across)], axis=2)
        normals = np.einsum("sk,tskc->tsc", self.normal, part_axes[:, self.part])
        on_bone_m = start_m[:, self.part] + self.along[:, None] * (stop_m - start_m)[:, self.part]
        return on_bone_m + self.depth * self.radius_m[self.part, None] * normals, normals

    def amplitudes(self, facing: Float64[np.ndarray, " scatterer"]) -> Complex128[np.ndarray, " scatterer"]:
        """Square roots of radar cross sections, from the cosine between each normal and the line of sight."""
        facing = np.maximum(facing, 0)
        diffuse = self.matte * np.sqrt(facing)
        glint = 3 * facing**self.gloss
        return self.reflectivity * (diffuse + glint) / np.hypot(self.matte, 1)


def _on_capsules(rng: np.random.Generator, length_m: np.ndarray, radius_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A random point on the skin of each capsule, as `Body.along` and `Body.normal`."""
    count = len(length_m)
    from_middle_m = rng.uniform(-1, 1, count) * (length_m / 2 + radius_m)
    past_end_m = np.maximum(np.abs(from_middle_m) - length_m / 2, 0)
    axial = np.sign(from_middle_m) * past_end_m / radius_m
    radial = np.sqrt(1 - axial**2)
    angle = rng.uniform(0, 2 * np.pi, count)
    along = np.clip(from_middle_m / length_m + 0.5, 0, 1)
    return along, np.column_stack([axial, radial * np.cos(angle), radial * np.sin(angle)])


def _ends(joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each part starts and stops."""
    first_m = joints[..., FIRST, :]
    line_m = joints[..., SECOND, :] - first_m
    return first_m + START[:, None] * line_m, first_m + STOP[:, None] * line_m


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
