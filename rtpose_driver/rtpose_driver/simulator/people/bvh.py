"""Reads BVH motion capture into the paper's 15 joints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
from jaxtyping import Float64
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Joint
from rtpose_core.progress import note
from rtpose_core.schema import read_text

MAX_BYTES = 2**27
MAX_JOINTS = 512
MAX_SECONDS, MAX_RATE_HZ = 3600, 10_000
MAX_PLACES = 2**23
"""Joints times frames."""
MAX_VALUE = 1e9

NAMES = {
    Joint.RIGHT_HIP: "RightUpLeg", Joint.RIGHT_KNEE: "RightLeg", Joint.RIGHT_ANKLE: "RightFoot",
    Joint.LEFT_HIP: "LeftUpLeg", Joint.LEFT_KNEE: "LeftLeg", Joint.LEFT_ANKLE: "LeftFoot",
    Joint.HEAD: "Head",
    Joint.LEFT_SHOULDER: "LeftArm", Joint.LEFT_ELBOW: "LeftForeArm", Joint.LEFT_WRIST: "LeftHand",
    Joint.RIGHT_SHOULDER: "RightArm", Joint.RIGHT_ELBOW: "RightForeArm", Joint.RIGHT_WRIST: "RightHand",
}  # fmt: skip
"""MotionBuilder's names, which CMU's and Mixamo's files use."""
UNITS_M = (1.0, 0.0254 / 0.45, 0.0254, 0.01, 0.001)
"""Metres, CMU's unit, inches, centimetres, millimetres. They are far enough apart for a leg to tell them."""
LEG_M = (0.55, 1.15)
USUAL_LEG_M = 0.85


@dataclass
class _Bone:
    name: str
    parent: int
    offset: tuple[float, ...] = (0.0, 0.0, 0.0)
    channels: list[str] = field(default_factory=list)


def read_bvh(path: Path, rate_hz: float) -> Float64[np.ndarray, "time 15 3"]:
    """Metres, z up, resampled. The first frame is left out: CMU's files and others keep a T-pose there."""
    try:
        hierarchy, _, motion = read_text(path, MAX_BYTES).partition("MOTION")
        bones = _bones(iter(hierarchy.split()))
        values, frame_s = _frames(motion, sum(len(bone.channels) for bone in bones))
        if len(bones) * len(values) > MAX_PLACES:
            raise ValueError(f"its joints times its frames are over the limit of {MAX_PLACES:,}")
        if not all(abs(length) < MAX_VALUE for bone in bones for length in bone.offset):
            raise ValueError("an OFFSET is not a finite number")
        places = _places(bones, values[1:])
    except (ValueError, IndexError, StopIteration) as error:
        raise InputError(f"{path} is not a readable BVH file: {str(error) or 'it ends too soon'}") from None

    joints = _paper_joints(path, bones, places)[..., [2, 0, 1]]
    leg = np.linalg.norm(np.diff(joints[0, Joint.LEFT_HIP : Joint.LEFT_ANKLE + 1], axis=0), axis=1).sum()
    joints = joints * _unit_m(float(leg), path)
    time_s = np.arange(len(joints)) * frame_s
    return make_interp_spline(time_s, joints)(np.arange(0, time_s[-1] + 1e-4, 1 / rate_hz))


def _unit_m(leg: float, path: Path) -> float:
    for unit_m in UNITS_M:
        if LEG_M[0] < leg * unit_m < LEG_M[1]:
            return unit_m
    if leg < 1 / MAX_VALUE:
        raise InputError(f"{path}: the left leg has no length; check the OFFSET of LeftLeg and LeftFoot")
    note(f"{path}: a leg is {leg:.4g} long, which is a person's in no known unit, so it is scaled to {USUAL_LEG_M} m.")
    return USUAL_LEG_M / leg


def _bones(words: Iterator[str]) -> list[_Bone]:
    bones: list[_Bone] = []
    open_bones = [-1]
    offsets = 0
    for word in words:
        if word in ("ROOT", "JOINT", "End"):
            name = next(words).rpartition(":")[2]
            bones.append(_Bone(name if word != "End" else bones[open_bones[-1]].name + " end", open_bones[-1]))
            open_bones.append(len(bones) - 1)
            if len(bones) > MAX_JOINTS:
                raise ValueError(f"it has more than the limit of {MAX_JOINTS} joints")
        elif word == "}":
            open_bones.pop()
        elif word == "OFFSET":
            bones[-1].offset = float(next(words)), float(next(words)), float(next(words))
            offsets += 1
        elif word == "CHANNELS":
            bones[-1].channels = [name.lower() for name in islice(words, int(next(words)))]
    if not bones:
        raise ValueError("it has no ROOT")
    if offsets != len(bones):
        raise ValueError(f"it has {len(bones)} of ROOT, JOINT and End Site, and {offsets} of OFFSET")
    # The public conversion of CMU's data lost the thorax bone, which is as long as the one below it.
    chest = [bone for bone in bones if bones[bone.parent].name == "Spine1"]
    if len(chest) == 3 and not any(any(bone.offset) for bone in chest):
        for bone in chest:
            bone.offset = bones[bone.parent].offset
    return bones


def _frames(motion: str, width: int) -> tuple[Float64[np.ndarray, "frame channel"], float]:
    header = re.match(r"\s*Frames:\s*(\d+)\s+Frame\s+Time:\s*(\S+)", motion)
    if not header:
        raise ValueError("MOTION must be followed by Frames and Frame Time")
    count, frame_s = int(header[1]), float(header[2])
    if count < 5 or not 1 / MAX_RATE_HZ <= frame_s <= MAX_SECONDS / min(count, MAX_PLACES):
        raise ValueError(f"it has {count} frames of {frame_s} s; expected 5 or more, within {MAX_SECONDS} s")
    values = np.array(motion[header.end() :].split(), dtype=float)
    if len(values) != count * width or not (np.abs(values) < MAX_VALUE).all():
        raise ValueError(f"{count} frames of {width} finite numbers are promised, and {len(values)} are there")
    return values.reshape(count, width), frame_s


def _places(bones: list[_Bone], values: np.ndarray) -> list[Float64[np.ndarray, "frame 3"]]:
    columns = iter(values.T)
    places: list[np.ndarray] = []
    turns: list[Rotation] = []
    for bone in bones:
        shift, turn = np.tile(bone.offset, (len(values), 1)), Rotation.identity(len(values))
        for channel in bone.channels:
            if not re.fullmatch("[xyz](position|rotation)", channel):
                raise ValueError(f"{bone.name} has an unknown channel, {channel!r}")
            if channel.endswith("position"):
                shift[:, "xyz".index(channel[0])] = next(columns)
            else:
                turn = turn * Rotation.from_euler(channel[0], next(columns)[:, None], degrees=True)
        if bone.parent >= 0:
            shift, turn = places[bone.parent] + turns[bone.parent].apply(shift), turns[bone.parent] * turn
        places.append(shift)
        turns.append(turn)
    return places


def _paper_joints(path: Path, bones: list[_Bone], places: list[np.ndarray]) -> Float64[np.ndarray, "frame 15 3"]:
    named = {bone.name: place for bone, place in zip(bones, places, strict=True)}
    if missing := [name for name in NAMES.values() if name not in named]:
        raise InputError(f"{path} has no joint named {', '.join(missing)}; export with MotionBuilder's names")
    joints = {joint: named[name] for joint, name in NAMES.items()}
    # The Head joint is the base of the skull, and its child is the crown.
    crown = next((p for b, p in zip(bones, places, strict=True) if bones[b.parent].name == "Head"), named["Head"])
    joints[Joint.HEAD] = (named["Head"] + crown) / 2
    joints[Joint.THORAX] = named.get("Neck", (joints[Joint.LEFT_SHOULDER] + joints[Joint.RIGHT_SHOULDER]) / 2)
    joints[Joint.PELVIS] = (joints[Joint.LEFT_HIP] + joints[Joint.RIGHT_HIP]) / 2
    return np.stack([joints[joint] for joint in Joint], axis=1)
