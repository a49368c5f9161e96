"""From poses to joints, with rigid bones, feet where the pose puts them, and nothing below the ground."""

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.skeleton import Joint
from rtpose_driver.simulator.acting import pose
from rtpose_driver.simulator.acting.axes import UP, Axes, Vectors, dot, length, upper_arm_axes
from rtpose_driver.simulator.acting.build import HEAD_FORWARD_M, SHOULDER_RISE_M, Build
from rtpose_driver.simulator.people.limbs import ANKLES, ELBOWS, HIPS, KNEES, OUTWARD, SHOULDERS, SIDES, WRISTS
from rtpose_driver.simulator.signals import Signal, blurred, ramp, soft_positive

Joints = Float64[np.ndarray, "15 3 time"]

CHEST_AND_HEAD = [Joint.THORAX, Joint.HEAD, *SHOULDERS]
TRUNK = [Joint.PELVIS, *HIPS, *CHEST_AND_HEAD]

TRUNK_FLESH_M = np.array([0.1, 0.07, 0.07, 0.1, 0.09, 0.05, 0.05])
LIMB_FLESH_M = 0.045
"""Flesh keeps the joints this far above the ground."""
CONTACT_M = 0.02
"""A joint slows down over this distance as it meets the ground."""
KNEE_PASSES = 3
SWEEP_SAMPLES = 15


def solved(build: Build, channels: pose.Channels, breath_m: Signal) -> Float64[np.ndarray, "time 15 3"]:
    """The joints of these poses. `breath_m` moves the chest forward."""
    hips = Axes.facing(channels[pose.HEADING]).pitched(channels[pose.PITCH]).yawed(channels[pose.SPIN])
    chest = hips.pitched(channels[pose.BEND]).rolled(channels[pose.LEAN]).yawed(channels[pose.TWIST])
    ground_m = channels[pose.GROUND]

    joints = _trunk(build, channels, hips, chest)
    sunk_m = ground_m + TRUNK_FLESH_M[:, None] - joints[TRUNK, 2]
    joints[TRUNK, 2] += soft_positive(sunk_m, CONTACT_M).max(axis=0)
    _add_legs(joints, build, channels, hips)
    joints[CHEST_AND_HEAD] += breath_m * chest.forward
    for side in SIDES:
        _add_arm(joints, build, side, channels[pose.ARMS[side]], chest, ground_m)
    return np.ascontiguousarray(joints.transpose(2, 0, 1))


def _trunk(build: Build, channels: pose.Channels, hips: Axes, chest: Axes) -> Joints:
    pelvis_m = channels[pose.PELVIS]
    thorax_m = pelvis_m + build.spine_m * chest.up
    head = chest.pitched(channels[pose.NOD])
    joints = np.zeros((len(Joint), *pelvis_m.shape))
    joints[Joint.PELVIS] = pelvis_m
    joints[Joint.THORAX] = thorax_m
    joints[Joint.HEAD] = thorax_m + build.neck_m * head.up + HEAD_FORWARD_M * head.forward
    for side in SIDES:
        joints[HIPS[side]] = pelvis_m + OUTWARD[side] * build.hip_m * hips.left
        joints[SHOULDERS[side]] = thorax_m + OUTWARD[side] * build.shoulder_m * chest.left + SHOULDER_RISE_M * chest.up
    return joints


def _add_legs(joints: Joints, build: Build, channels: pose.Channels, hips: Axes) -> None:
    """Where a knee would go through the ground, the trunk rises, as it does when someone gets onto their knees."""
    # The legs of someone who sits on a bed hang below it.
    lower_ankle_m = np.minimum(channels[pose.ANKLES[0]][2], channels[pose.ANKLES[1]][2])
    lowest_knee_m = np.minimum(channels[pose.GROUND] + LIMB_FLESH_M, lower_ankle_m)
    for _ in range(KNEE_PASSES):
        _bend_legs(joints, build, channels, hips)
        sunk_m = soft_positive(lowest_knee_m - joints[KNEES, 2], CONTACT_M).max(axis=0)
        if not sunk_m.any():
            return
        joints[TRUNK, 2] += sunk_m
    _bend_legs(joints, build, channels, hips)


def _bend_legs(joints: Joints, build: Build, channels: pose.Channels, hips: Axes) -> None:
    for side in SIDES:
        hip_m = joints[HIPS[side]]
        ankle_m = channels[pose.ANKLES[side]]
        line = (ankle_m - hip_m) / length(ankle_m - hip_m)
        # A knee points forward when the leg hangs, and up when the leg is stretched forward.
        front = dot(line, hips.forward) * hips.up - dot(line, hips.up) * hips.forward
        toward = front + OUTWARD[side] * channels[pose.KNEES_OUT] * hips.left
        joints[KNEES[side]], joints[ANKLES[side]] = _reach(hip_m, ankle_m, toward, build.thigh_m, build.shin_m)


def _add_arm(joints: Joints, build: Build, side: int, angles: np.ndarray, chest: Axes, ground_m: Signal) -> None:
    """The arm takes its angles, unless the ground is in the way. Then it rests there."""

    def above_ground(point_m: Vectors) -> Vectors:
        return point_m + UP * soft_positive(ground_m + LIMB_FLESH_M - point_m[2], CONTACT_M)

    shoulder_m = joints[SHOULDERS[side]]
    upper_arm = upper_arm_axes(chest, OUTWARD[side], angles[:3])
    elbow_m = shoulder_m - build.upper_arm_m * upper_arm.up
    wrist_m = elbow_m - build.forearm_m * upper_arm.pitched(-angles[3]).up
    if (np.minimum(elbow_m[2], wrist_m[2]) > ground_m + LIMB_FLESH_M + CONTACT_M).all():
        joints[ELBOWS[side]] = elbow_m
        joints[WRISTS[side]] = wrist_m
        return

    target_m = above_ground(wrist_m)
    elbow_m, wrist_m = _reach(shoulder_m, target_m, -upper_arm.forward, build.upper_arm_m, build.forearm_m)

    # An elbow that is still too low slides out along the ground, and the forearm follows it.
    forearm_m = wrist_m - elbow_m
    elbow_m = _at_height(shoulder_m, elbow_m, above_ground(elbow_m)[2], build.upper_arm_m)
    wrist_m = elbow_m + forearm_m
    joints[ELBOWS[side]] = elbow_m
    joints[WRISTS[side]] = _at_height(elbow_m, wrist_m, above_ground(wrist_m)[2], build.forearm_m)


def _at_height(root_m: Vectors, end_m: Vectors, height_m: Signal, bone_m: float) -> Vectors:
    """The end of a bone, after the bone has tipped up or down until its end is at this height."""
    rise_m = np.clip(height_m - root_m[2], -bone_m, bone_m)
    bearing = np.unwrap(np.arctan2(end_m[1] - root_m[1], end_m[0] - root_m[0]))
    # A bone that would pass through pointing straight down sweeps round instead, and that takes time.
    sweeping = ramp(height_m - end_m[2], 0, 0.08)
    bearing += sweeping * (blurred(bearing[None], SWEEP_SAMPLES)[0] - bearing)
    level_m = np.sqrt(bone_m**2 - rise_m**2)
    return root_m + np.array([level_m * np.cos(bearing), level_m * np.sin(bearing), rise_m])


def _reach(
    root_m: Vectors, target_m: Vectors, toward: Vectors, upper_m: float, lower_m: float
) -> tuple[Vectors, Vectors]:
    """The middle and the end of a limb that reaches for a target, with its middle joint pointing `toward`."""
    distance_m = length(target_m - root_m)
    line = (target_m - root_m) / distance_m
    # A limb never quite straightens or folds, because its middle joint would snap there.
    longest_m = 0.998 * (upper_m + lower_m)
    shortest_m = abs(upper_m - lower_m) + 0.05
    distance_m = np.maximum(distance_m - soft_positive(distance_m - longest_m, 0.004), shortest_m)

    along_m = (upper_m**2 - lower_m**2 + distance_m**2) / (2 * distance_m)
    across = toward - dot(toward, line) * line
    middle_m = root_m + along_m * line + np.sqrt(upper_m**2 - along_m**2) * across / length(across)
    return middle_m, root_m + distance_m * line
