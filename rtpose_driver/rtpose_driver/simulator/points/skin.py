"""The scatterers on a person, and how strongly each one echoes toward the radar.

Nobody knows exactly how a clothed body reflects, so each person gets another guess: from a stick figure that echoes
all over to a skin that only glints.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Float64, Int64

from rtpose_core.compute.parallel import kernel
from rtpose_core.people.skeleton import Joint

J = Joint
TRUNK, HEAD, LEG, ARM = range(4)
PARTS = (
    # first joint, second joint, how far it may reach past the second, radius in metres, share of scatterers, region
    (J.PELVIS, J.THORAX, 0.0, 0.125, 3.0, TRUNK),
    (J.LEFT_HIP, J.LEFT_SHOULDER, 0.0, 0.06, 0.7, TRUNK),
    (J.RIGHT_HIP, J.RIGHT_SHOULDER, 0.0, 0.06, 0.7, TRUNK),
    (J.LEFT_SHOULDER, J.RIGHT_SHOULDER, 0.0, 0.06, 1.3, TRUNK),
    (J.LEFT_HIP, J.RIGHT_HIP, 0.0, 0.1, 1.3, TRUNK),
    (J.THORAX, J.HEAD, 0.35, 0.075, 1.3, HEAD),
    (J.LEFT_HIP, J.LEFT_KNEE, 0.0, 0.07, 1.3, LEG),
    (J.RIGHT_HIP, J.RIGHT_KNEE, 0.0, 0.07, 1.3, LEG),
    (J.LEFT_KNEE, J.LEFT_ANKLE, 0.12, 0.05, 1.1, LEG),
    (J.RIGHT_KNEE, J.RIGHT_ANKLE, 0.12, 0.05, 1.1, LEG),
    (J.LEFT_SHOULDER, J.LEFT_ELBOW, 0.0, 0.045, 0.9, ARM),
    (J.RIGHT_SHOULDER, J.RIGHT_ELBOW, 0.0, 0.045, 0.9, ARM),
    (J.LEFT_ELBOW, J.LEFT_WRIST, 0.5, 0.036, 0.8, ARM),
    (J.RIGHT_ELBOW, J.RIGHT_WRIST, 0.5, 0.036, 0.8, ARM),
)
FIRST, SECOND, OVERHANG, RADIUS_M, SHARE, REGION = (np.array(column) for column in zip(*PARTS, strict=True))
LEFT_HIP, RIGHT_HIP, PELVIS, THORAX = (int(joint) for joint in (J.LEFT_HIP, J.RIGHT_HIP, J.PELVIS, J.THORAX))

SCATTERER_COLUMNS = 8
"""x, y, z, the three parts of the velocity, the amplitude (the square root of m2) and the phase in turns."""
MOMENT_S = 0.005
"""Velocities come from the change over this long."""


class Skin(NamedTuple):
    part: Int64[np.ndarray, " scatterer"]
    along: Float64[np.ndarray, " scatterer"]
    """From 0 at the part's first joint to 1 at its second."""
    normal: Float64[np.ndarray, "scatterer 3"]
    """In the part's own axes: along it, then the two across it."""
    radius_m: Float64[np.ndarray, " scatterer"]
    amplitude: Float64[np.ndarray, " scatterer"]
    phase: Float64[np.ndarray, " scatterer"]
    all_round: float
    matte: float
    glossy: float
    broadside: float
    """The four ways to echo: to every side, from the near side, from the nearest spot, and across the bone."""
    fading: float
    """How much each echo's strength changes from frame to frame. It then also gets a new phase."""
    flutter: float
    """Clothes and flesh move this share faster or slower than the bone."""
    breath_m: float
    breath_hz: float

    @classmethod
    def drawn(cls, rng: np.random.Generator, count: int, size: float, *, clothed: bool) -> "Skin":
        """`size` is 1 for an adult. A `clothed` one is like real recordings: it flutters, and its legs are weak."""
        share = SHARE ** rng.uniform(0.3, 1.2) * np.exp(rng.normal(0, 0.25, 4))[REGION]
        part = rng.choice(len(PARTS), count, p=share / share.sum())
        normal = rng.normal(0, [0.35, 1, 1], (count, 3))
        normal /= np.linalg.norm(normal, axis=1, keepdims=True)

        thickness = rng.uniform(0.8, 1.25) if rng.random() < 0.65 else max(rng.uniform(-0.3, 1), 0)
        radius_m = size * thickness * RADIUS_M[part]
        if rng.random() < 0.15:
            radius_m *= rng.uniform(0.2, 1.5, count)

        regions = np.exp(rng.normal(0, 0.3, 4))
        if clothed:
            regions[LEG] *= rng.uniform(0.12, 0.9)
        amplitude = regions[REGION[part]] * np.exp(rng.normal(0, rng.uniform(0.1, 0.7), count))
        amplitude *= size * math.sqrt(rng.uniform(0.3, 1.5) / count)

        all_round, matte, glossy, broadside = _ways_to_echo(rng)
        return cls(
            part=part,
            along=rng.random(count) * (1 + rng.random() * OVERHANG[part]),
            normal=normal,
            radius_m=radius_m,
            amplitude=amplitude,
            phase=rng.random(count),
            all_round=all_round,
            matte=matte,
            glossy=glossy,
            broadside=broadside,
            fading=rng.uniform(0.1, 0.7) if rng.random() < 0.4 else 0.0,
            flutter=rng.uniform(0, 0.3 if clothed else 0.1),
            breath_m=rng.uniform(0.0005, 0.005) if rng.random() < 0.7 else 0.0,
            breath_hz=rng.uniform(0.15, 0.45),
        )


def _ways_to_echo(rng: np.random.Generator) -> tuple[float, float, float, float]:
    style = rng.random()
    if style < 0.22:
        return 1.0, 0.0, 0.0, 0.0
    if style < 0.42:
        return rng.uniform(0.05, 0.4), 0.0, 0.0, 1.2
    matte = math.exp(rng.uniform(math.log(0.15), math.log(3)))
    scale = 1 / math.hypot(matte, 1)
    return 0.0, matte * scale, 3 * scale, 0.0


@kernel
def scatterers(
    skin: Skin,
    joints: Float64[np.ndarray, "time 15 3"],
    later_joints: Float64[np.ndarray, "time 15 3"],
    time_s: Float64[np.ndarray, " time"],
    noise: Float32[np.ndarray, " sample"],
) -> Float64[np.ndarray, "time scatterer 8"]:
    """In the radar's frame. `later_joints` are those of `MOMENT_S` later, and `noise` holds standard normal numbers."""
    count = len(skin.part)
    result = np.empty((len(time_s), count, SCATTERER_COLUMNS))
    axes, later_axes = np.empty((len(FIRST), 5, 3)), np.empty((len(FIRST), 5, 3))
    for frame in range(len(time_s)):
        _fill_axes(joints[frame], axes)
        _fill_axes(later_joints[frame], later_axes)
        breath_m = skin.breath_m * np.sin(2 * np.pi * skin.breath_hz * time_s[frame])
        later_breath_m = skin.breath_m * np.sin(2 * np.pi * skin.breath_hz * (time_s[frame] + MOMENT_S))
        for index in range(count):
            part = skin.part[index]
            row = result[frame, index]
            radius_m = later_radius_m = skin.radius_m[index]
            if REGION[part] == TRUNK:
                radius_m += breath_m
                later_radius_m += later_breath_m
            facing = along_sight = distance = 0.0
            for k in range(3):
                normal = later_normal = 0.0
                for axis in range(3):
                    normal += skin.normal[index, axis] * axes[part, axis, k]
                    later_normal += skin.normal[index, axis] * later_axes[part, axis, k]
                row[k] = axes[part, 3, k] + skin.along[index] * axes[part, 4, k] + radius_m * normal
                later = later_axes[part, 3, k] + skin.along[index] * later_axes[part, 4, k]
                row[3 + k] = (later + later_radius_m * later_normal - row[k]) / MOMENT_S
                sight = -row[k]
                facing += sight * normal
                along_sight += sight * axes[part, 0, k]
                distance += sight * sight
            row[6] = skin.amplitude[index] * _strength(skin, facing / np.sqrt(distance), along_sight**2 / distance)
            row[7] = skin.phase[index]
            sample = (frame * count + index) % (len(noise) - 2)
            for k in range(3):
                row[3 + k] *= 1 + skin.flutter * noise[sample + 2]
            if skin.fading > 0:
                row[6] *= abs(1 + skin.fading * noise[sample])
                row[7] += abs(noise[sample + 1])
    return result


@kernel
def _strength(skin: Skin, facing: float, along_sight_squared: float) -> float:
    facing = max(facing, 0.0)
    near_side = skin.matte * np.sqrt(facing) + skin.glossy * facing**12
    return skin.all_round + near_side + skin.broadside * (1 - along_sight_squared) ** 4


@kernel
def _fill_axes(joints: np.ndarray, axes: np.ndarray) -> None:
    """For each part: its direction, two directions across it, its first joint, and the line to its second."""
    left = joints[LEFT_HIP] - joints[RIGHT_HIP]
    # A direction that turns with the person, and that limbs seldom lie along, fixes each part's roll.
    roll = left - 2 * np.cross(left, joints[THORAX] - joints[PELVIS])
    for part in range(len(FIRST)):
        for k in range(3):
            axes[part, 3, k] = joints[FIRST[part], k]
            axes[part, 4, k] = axes[part, 0, k] = joints[SECOND[part], k] - joints[FIRST[part], k]
        _make_unit(axes[part, 0])
        _cross(axes[part, 0], roll, axes[part, 1])
        _make_unit(axes[part, 1])
        _cross(axes[part, 0], axes[part, 1], axes[part, 2])


@kernel
def _cross(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    for k in range(3):
        out[k] = a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3]


@kernel
def _make_unit(vector: np.ndarray) -> None:
    scale = 1 / (np.sqrt(vector[0] ** 2 + vector[1] ** 2 + vector[2] ** 2) + 1e-9)
    for k in range(3):
        vector[k] *= scale
