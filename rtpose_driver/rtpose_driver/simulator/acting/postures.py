"""Random ways to stand, stoop, kneel and lie."""

import math
from dataclasses import replace

import numpy as np

from rtpose_driver.simulator.acting.build import ANKLE_HEIGHT_M, Build
from rtpose_driver.simulator.acting.pose import Arm, Point, Pose
from rtpose_driver.simulator.people.limbs import LEFT, OUTWARD, RIGHT, SIDES

HANGING = Arm()
FOLDED = Arm(swing=0.35, lift=0.1, roll=-1.3, elbow=1.75)
ON_HIP = Arm(swing=-0.45, lift=0.6, roll=-0.9, elbow=1.5)
BEHIND_BACK = Arm(swing=-0.5, lift=0.1, roll=-1.4, elbow=0.9)
HOLDING = Arm(swing=0.15, lift=0.1, roll=-0.5, elbow=1.7)
AT_EAR = Arm(swing=0.7, lift=0.25, roll=-0.3, elbow=2.5)
BEHIND_HEAD = Arm(swing=0.0, lift=2.3, roll=1.4, elbow=2.1)
STANDING_ARMS = (
    (HANGING, HANGING),
    (HANGING, HANGING),
    (HANGING, HANGING),
    (FOLDED, FOLDED),
    (ON_HIP, ON_HIP),
    (BEHIND_BACK, BEHIND_BACK),
    (HOLDING, HOLDING),
    (HOLDING, HANGING),
    (AT_EAR, HANGING),
)

KNEELS_BEHIND_M = 0.35
"""The knees of someone who kneels are this far behind the place where they stand before and after."""
KNEE_HEIGHT_M = 0.06


def arms_like(rng: np.random.Generator, one: Arm, other: Arm, spread: float = 0.08) -> tuple[Arm, Arm]:
    """The two arms, each a little changed, in either order."""
    angles = np.array([one, other]) + rng.normal(0, spread, (2, 4))
    angles[:, 3] = angles[:, 3].clip(0.12, 2.55)
    left, right = rng.permutation(angles).tolist()
    return Arm(*left), Arm(*right)


def any_arms(rng: np.random.Generator, choices: tuple[tuple[Arm, Arm], ...], spread: float = 0.08) -> tuple[Arm, Arm]:
    one, other = choices[rng.integers(len(choices))]
    return arms_like(rng, one, other, spread)


def feet_at(x_m: float, half_width_m: float, height_m: float = ANKLE_HEIGHT_M) -> tuple[Point, Point]:
    """Both ankles, side by side."""
    return (x_m, half_width_m, height_m), (x_m, -half_width_m, height_m)


def with_foot(pose: Pose, side: int, ankle_m: Point) -> Pose:
    if side == LEFT:
        return replace(pose, ankles_m=(ankle_m, pose.ankles_m[RIGHT]))
    return replace(pose, ankles_m=(pose.ankles_m[LEFT], ankle_m))


def with_arm(pose: Pose, side: int, arm: Arm) -> Pose:
    if side == LEFT:
        return replace(pose, arms=(arm, pose.arms[RIGHT]))
    return replace(pose, arms=(pose.arms[LEFT], arm))


def stance(rng: np.random.Generator, build: Build) -> Pose:
    """Standing at the origin with the feet side by side. Walks begin and end like this."""
    other_arm = HOLDING if rng.random() < 0.15 else HANGING
    return Pose(
        pelvis_m=(0, 0, build.pelvis_height_m),
        ankles_m=feet_at(0, rng.uniform(0.08, 0.14)),
        arms=arms_like(rng, HANGING, other_arm, 0.05),
        bend=rng.normal(0.03, 0.04),
        lean=rng.normal(0, 0.015),
        nod=rng.normal(0.05, 0.1),
        sway_m=rng.uniform(0.002, 0.008),
    )


def at_ease(rng: np.random.Generator, stands: Pose) -> Pose:
    """With the feet of a stance, but with the weight to one side and the arms held in any usual way."""
    shift_m = rng.uniform(-0.05, 0.05)
    return replace(
        stands,
        pelvis_m=(rng.uniform(-0.02, 0.03), shift_m, stands.pelvis_m[2] - 0.15 * abs(shift_m)),
        arms=any_arms(rng, STANDING_ARMS),
        lean=shift_m + rng.normal(0, 0.02),
        twist=rng.normal(0, 0.12),
        nod=rng.uniform(-0.1, 0.45),
    )


def lowered(stands: Pose, drop_m: float, pitch: float, bend: float = 0.0) -> Pose:
    """A stoop or a squat. The pelvis goes back as the trunk tips, which keeps the weight over the feet."""
    back_m = 0.13 * math.sin(pitch + bend) + 0.14 * math.sin(min(drop_m / 0.4, 1.6) * math.pi / 2)
    height_m = stands.pelvis_m[2] - max(drop_m, 0.7 * back_m**2)
    return replace(stands, pelvis_m=(-back_m, 0, height_m), pitch=pitch, bend=bend, knees_out=0.3)


def kneeling(build: Build, stands: Pose, pitch: float = 0.05) -> Pose:
    """On both knees, with the thighs upright. At a pitch of about 1.35 the hands reach the floor."""
    arm = Arm(swing=pitch, lift=0.15)
    return replace(
        stands,
        pelvis_m=(-KNEELS_BEHIND_M - 0.02, 0, build.thigh_m + KNEE_HEIGHT_M),
        ankles_m=feet_at(-KNEELS_BEHIND_M - build.shin_m, build.hip_m, 0.09),
        arms=(arm, arm),
        pitch=pitch,
        nod=-0.3 * pitch,
    )


def on_heels(build: Build, stands: Pose, pitch: float) -> Pose:
    """Kneeling, and sitting back on the heels."""
    rise_m = 0.2
    back_m = math.sqrt(build.thigh_m**2 - rise_m**2)
    return replace(kneeling(build, stands, pitch), pelvis_m=(-KNEELS_BEHIND_M - back_m, 0, KNEE_HEIGHT_M + rise_m))


def on_one_knee(build: Build, stands: Pose, front_side: int, pitch: float = 0.35) -> Pose:
    """The foot of `front_side` is where it stands."""
    arm = Arm(swing=0.45, elbow=0.7)
    return replace(with_foot(kneeling(build, stands, pitch), front_side, stands.ankles_m[front_side]), arms=(arm, arm))


def half_risen(build: Build, stands: Pose, front_side: int) -> Pose:
    """Between standing and being on one knee. The rear heel is up."""
    rear_side = 1 - front_side
    rear_m = (-KNEELS_BEHIND_M - 0.6 * build.shin_m, OUTWARD[rear_side] * build.hip_m, 0.16)
    rising = replace(stands, pelvis_m=(-0.17, 0, 0.82 * build.pelvis_height_m), pitch=0.4)
    return with_foot(rising, rear_side, rear_m)


ARMS_ON_BACK = (
    Arm(swing=-0.1, lift=0.25, elbow=0.2),
    Arm(swing=-0.1, lift=0.25, elbow=0.2),
    Arm(swing=-0.1, lift=1.0, roll=1.2, elbow=0.5),
    Arm(swing=0.0, lift=0.35, roll=-1.1, elbow=1.6),
    BEHIND_HEAD,
)
ARMS_ON_FRONT = (
    Arm(swing=0.1, lift=0.3, roll=-1.2, elbow=0.3),
    Arm(swing=0.1, lift=1.3, roll=1.4, elbow=1.6),
    Arm(swing=0.0, lift=2.3, roll=1.4, elbow=1.4),
)


def lying(rng: np.random.Generator, build: Build, toward: int, spin: float, ground_m: float = 0.0) -> Pose:
    """Lying along x with the pelvis over the origin. The head points along x if `toward` is 1, and back if it is -1.

    At a spin of 0 the body lies as it would after tipping over: on its front for 1, and on its back for -1.
    The spin must be a whole number of quarter turns.
    """
    face_up = round(-toward * math.cos(spin))
    left_up = round(toward * math.sin(spin))
    flat = Pose(
        pelvis_m=(0, 0, ground_m + 0.1 + 0.07 * abs(left_up)),
        ankles_m=feet_at(0, 0),
        # On the side, the shoulders are wider than the hips, so the spine slopes.
        pitch=toward * (math.pi / 2 - 0.03 - 0.13 * abs(left_up)),
        spin=spin,
        ground_m=ground_m,
    )
    if face_up == 0:
        return _on_side(rng, build, flat, toward, LEFT if left_up > 0 else RIGHT)

    choices = ARMS_ON_BACK if face_up > 0 else ARMS_ON_FRONT
    one, other = (choices[index] for index in rng.integers(len(choices), size=2))
    flat = replace(flat, arms=arms_like(rng, one, other, 0.12), lean=rng.normal(0, 0.08))
    for side in SIDES:
        reach_m = build.leg_m
        if face_up > 0 and rng.random() < 0.3:
            reach_m *= rng.uniform(0.5, 0.85)  # The knee is raised.
        y_m = OUTWARD[side] * math.cos(spin) * rng.uniform(0.05, 0.3)
        flat = with_foot(flat, side, (-toward * reach_m, y_m, ground_m + ANKLE_HEIGHT_M + 0.01))
    if face_up > 0:
        return replace(flat, nod=rng.uniform(0, 0.35), knees_out=rng.uniform(0, 0.7))
    return replace(flat, nod=rng.uniform(-0.25, -0.05), knees_out=rng.uniform(0.5, 1.5))


def _on_side(rng: np.random.Generator, build: Build, flat: Pose, toward: int, upper_side: int) -> Pose:
    """More or less curled up, with the arms in front."""
    front_y = math.sin(flat.spin)
    curl = rng.uniform(0.15, 1.0)
    flat = replace(flat, bend=0.35 * curl, nod=0.3 * curl, knees_out=-0.15)
    for side in SIDES:
        hip = 1.15 * curl + rng.uniform(-0.1, 0.25)
        shin = hip - curl * rng.uniform(1.0, 1.7) - 0.1
        down_m = build.thigh_m * math.cos(hip) + build.shin_m * math.cos(shin)
        forward_m = build.thigh_m * math.sin(hip) + build.shin_m * math.sin(shin)
        if side == upper_side:
            height_m = 0.14
            arm = Arm(swing=rng.uniform(0.1, 1.2), lift=rng.uniform(-0.4, 0), roll=-0.9, elbow=rng.uniform(0.4, 1.6))
        else:
            height_m = ANKLE_HEIGHT_M
            arm = Arm(swing=rng.uniform(0.9, 2.0), lift=0.0, roll=-0.1, elbow=rng.uniform(0.3, 2.0))
        flat = with_foot(flat, side, (-toward * down_m, front_y * forward_m, flat.ground_m + height_m))
        flat = with_arm(flat, side, arm)
    return flat
