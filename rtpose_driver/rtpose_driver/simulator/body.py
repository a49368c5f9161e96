"""Flesh on a skeleton: capsules for light, and scatterers on those capsules for radar."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Complex128, Float64, Int64

from rtpose_core.people.skeleton import Joint
from rtpose_driver.simulator.people.stature import CHILD_HEAD, TYPICAL_STATURE_M, proportion

J = Joint
SKIN, SHIRT, TROUSERS = range(3)
# A part runs along the line between two joints, from one fraction of it to another.
PARTS = (
    # first joint, second joint, from, to, radius in metres, colour
    (J.PELVIS, J.THORAX, 0.1, 0.82, 0.125, SHIRT),
    (J.LEFT_HIP, J.LEFT_SHOULDER, 0.1, 0.7, 0.06, SHIRT),
    (J.RIGHT_HIP, J.RIGHT_SHOULDER, 0.1, 0.7, 0.06, SHIRT),
    (J.LEFT_SHOULDER, J.RIGHT_SHOULDER, 0.1, 0.9, 0.06, SHIRT),
    (J.LEFT_HIP, J.RIGHT_HIP, 0.15, 0.85, 0.105, TROUSERS),
    (J.THORAX, J.HEAD, 0.2, 0.7, 0.05, SKIN),
    (J.THORAX, J.HEAD, 0.9, 1.15, 0.088, SKIN),
    (J.LEFT_HIP, J.LEFT_KNEE, 0.0, 1.0, 0.07, TROUSERS),
    (J.RIGHT_HIP, J.RIGHT_KNEE, 0.0, 1.0, 0.07, TROUSERS),
    (J.LEFT_KNEE, J.LEFT_ANKLE, 0.0, 1.05, 0.05, TROUSERS),
    (J.RIGHT_KNEE, J.RIGHT_ANKLE, 0.0, 1.05, 0.05, TROUSERS),
    (J.LEFT_SHOULDER, J.LEFT_ELBOW, 0.0, 1.0, 0.045, SHIRT),
    (J.RIGHT_SHOULDER, J.RIGHT_ELBOW, 0.0, 1.0, 0.045, SHIRT),
    (J.LEFT_ELBOW, J.LEFT_WRIST, 0.0, 1.35, 0.036, SKIN),
    (J.RIGHT_ELBOW, J.RIGHT_WRIST, 0.0, 1.35, 0.036, SKIN),
)
FIRST, SECOND, FROM, TO, RADIUS_M, COLOUR = (np.array(column) for column in zip(*PARTS, strict=True))
SCATTERERS = (60, 700)
RCS_M2 = (0.3, 1.5)
HEAD_PART = 6
CHILD_FLESH = 1.1
"""The smallest child is this much plumper for its height than an adult."""


@dataclass(frozen=True)
class Body:
    """Scatterers keep their place on the skin, so speckle and micro-Doppler follow from the motion."""

    radius_m: Float64[np.ndarray, " part"]
    colours: Float64[np.ndarray, "part rgb"]
    part: Int64[np.ndarray, " scatterer"]
    along: Float64[np.ndarray, " scatterer"]
    normal: Float64[np.ndarray, "scatterer 3"]
    """In the part's own axes: along it, then the two across it."""
    depth: float
    """1 puts scatterers on the skin, and less pulls them toward the bone."""
    reflectivity: Complex128[np.ndarray, " scatterer"]
    matte: float
    gloss: float

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "Body":
        radius_m = RADIUS_M * rng.uniform(0.85, 1.2)
        # The rounded ends count as extra length.
        length_m = (TO - FROM) * np.where(COLOUR == SKIN, 0.24, 0.4)
        weight = (length_m + radius_m) * radius_m ** rng.uniform(0, 1)
        count = round(np.exp(rng.uniform(*np.log(SCATTERERS))))
        part = rng.choice(len(PARTS), count, p=weight / weight.sum())
        reach = rng.uniform(-1, 1, count) * (length_m / 2 + radius_m)[part]
        axial = np.sign(reach) * np.maximum(np.abs(reach) - length_m[part] / 2, 0) / radius_m[part]
        turn = rng.uniform(0, 2 * np.pi, count)
        strength = np.sqrt(rng.uniform(*RCS_M2) / count) * np.exp(rng.normal(0, rng.uniform(0.1, 0.6), count))
        palette = np.array([np.array([235, 190, 160]) * rng.uniform(0.4, 1), *rng.uniform(30, 230, (2, 3))])
        return cls(
            radius_m=radius_m,
            colours=palette[COLOUR],
            part=part,
            along=np.clip(reach / length_m[part] + 0.5, 0, 1),
            normal=np.column_stack([axial, *np.sqrt(1 - axial**2) * [np.cos(turn), np.sin(turn)]]),
            depth=1.0 if rng.random() < 0.75 else rng.uniform(0, 1),
            reflectivity=strength * np.exp(2j * np.pi * rng.random(count)),
            matte=np.exp(rng.uniform(np.log(0.15), np.log(3))),
            gloss=rng.uniform(2, 30),
        )

    def resized(self, stature_m: float) -> "Body":
        """An adult's body at this stature. The radar cross section follows the area of the skin."""
        size = stature_m / TYPICAL_STATURE_M
        girth = size * proportion(CHILD_FLESH, stature_m)
        radius_m = self.radius_m * girth
        radius_m[HEAD_PART] = self.radius_m[HEAD_PART] * size * proportion(CHILD_HEAD, stature_m)
        return replace(self, radius_m=radius_m, reflectivity=self.reflectivity * np.sqrt(size * girth))

    def capsules(self, joints: Float64[np.ndarray, "15 3"]) -> Float64[np.ndarray, "part 7"]:
        return np.column_stack([*_ends(joints), self.radius_m])

    def scatterers(
        self, joints: Float64[np.ndarray, "time 15 3"]
    ) -> tuple[Float64[np.ndarray, "time scatterer 3"], Float64[np.ndarray, "time scatterer 3"]]:
        """Their positions and outward normals."""
        start, stop = _ends(joints)
        axis = _unit(stop - start)
        # A direction that turns with the person and that limbs seldom lie along fixes each part's roll.
        left = _unit(joints[:, J.LEFT_HIP] - joints[:, J.RIGHT_HIP])
        forward = np.cross(left, _unit(joints[:, J.THORAX] - joints[:, J.PELVIS]))
        across = _unit(np.cross(axis, (left - forward)[:, None]))
        axes = np.stack([axis, across, np.cross(axis, across)], axis=2)[:, self.part]
        normals = np.einsum("sk,tskc->tsc", self.normal, axes)
        on_bone = start[:, self.part] + self.along[:, None] * (stop - start)[:, self.part]
        return on_bone + self.depth * self.radius_m[self.part, None] * normals, normals

    def amplitudes(self, facing: Float64[np.ndarray, " scatterer"]) -> Complex128[np.ndarray, " scatterer"]:
        """Square roots of radar cross sections, from the cosine between each normal and the line of sight."""
        facing = np.maximum(facing, 0)
        return self.reflectivity * (self.matte * np.sqrt(facing) + 3 * facing**self.gloss) / np.hypot(self.matte, 1)


def _ends(joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first, line = joints[..., FIRST, :], joints[..., SECOND, :] - joints[..., FIRST, :]
    return first + FROM[:, None] * line, first + TO[:, None] * line


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
