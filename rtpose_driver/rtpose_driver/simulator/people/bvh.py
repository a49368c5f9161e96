"""Reads BVH motion capture into the paper's 15 joints.

The library bvhio (1.5.4) is not used. It never returns from a file that is cut short, and it takes nine times as long
to give the joints' places: 0.26 s against 0.03 s for CMU's clip 02_01.
"""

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
from rtpose_core.files.inputs import read_text
from rtpose_core.people.skeleton import Joint
from rtpose_core.progress import note

MAX_BYTES = 2**27
MAX_JOINTS = 512
FEWEST_FRAMES = 5
MAX_SECONDS = 3600
MAX_RATE_HZ = 10_000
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
OUR_AXES = [2, 0, 1]
"""In a BVH file y is up and z is forward. These are its axes that become our x, y and z."""
UNITS_M = (1.0, 0.0254 / 0.45, 0.0254, 0.01, 0.001)
"""Metres, CMU's unit, inches, centimetres, millimetres. They are far enough apart for a leg to tell them."""
LEG_M = (0.55, 1.15)
USUAL_LEG_M = 0.85

Track = Float64[np.ndarray, "frame 3"]


@dataclass
class _Node:
    """A ROOT, a JOINT or an End Site. The parent is an index into the list of nodes, and None for a root."""

    name: str
    parent: int | None
    offset: tuple[float, ...] = (0.0, 0.0, 0.0)
    channels: list[str] = field(default_factory=list)


def read_bvh(path: Path, rate_hz: float) -> Float64[np.ndarray, "time 15 3"]:
    """Metres, z up, resampled. The first frame is left out: CMU's files and others keep a T-pose there."""
    try:
        hierarchy, _, motion = read_text(path, MAX_BYTES).partition("MOTION")
        nodes = _parsed_nodes(iter(hierarchy.split()))
        _restore_thorax(nodes)
        values, frame_s = _parsed_frames(motion, sum(len(node.channels) for node in nodes))
        if len(nodes) * len(values) > MAX_PLACES:
            raise ValueError(f"its joints times its frames are over the limit of {MAX_PLACES:,}")
        if not (np.abs([node.offset for node in nodes]) < MAX_VALUE).all():
            raise ValueError("an OFFSET is not a finite number")
        tracks = _tracks(nodes, values[1:])
    except (ValueError, IndexError, StopIteration) as error:
        raise InputError(f"{path} is not a readable BVH file: {str(error) or 'it ends too soon'}") from None

    joints = _paper_joints(path, nodes, tracks)[..., OUR_AXES]
    hip, knee, ankle = joints[0, [Joint.LEFT_HIP, Joint.LEFT_KNEE, Joint.LEFT_ANKLE]]
    leg = float(np.linalg.norm(knee - hip) + np.linalg.norm(ankle - knee))
    time_s = np.arange(len(joints)) * frame_s
    spline = make_interp_spline(time_s, joints * _unit_m(leg, path))
    return spline(np.arange(0, time_s[-1] + 1e-4, 1 / rate_hz))


def _unit_m(leg: float, path: Path) -> float:
    """BVH does not state its unit, so this is the one in which the leg has a person's length."""
    for unit_m in UNITS_M:
        if LEG_M[0] < leg * unit_m < LEG_M[1]:
            return unit_m
    if leg < 1 / MAX_VALUE:
        raise InputError(f"{path}: the left leg has no length; check the OFFSET of LeftLeg and LeftFoot")
    note(f"{path}: a leg is {leg:.4g} long, which is a person's in no known unit, so it is scaled to {USUAL_LEG_M} m.")
    return USUAL_LEG_M / leg


def _parsed_nodes(words: Iterator[str]) -> list[_Node]:
    """The nodes of the HIERARCHY section. Each comes after its parent."""
    nodes: list[_Node] = []
    open_nodes: list[int | None] = [None]
    offset_count = 0
    for word in words:
        if word in ("ROOT", "JOINT", "End"):
            # Mixamo puts a prefix before each name, as in mixamorig:Head.
            name = next(words).rpartition(":")[2]
            nodes.append(_Node(name, parent=open_nodes[-1]))
            open_nodes.append(len(nodes) - 1)
            if len(nodes) > MAX_JOINTS:
                raise ValueError(f"it has more than the limit of {MAX_JOINTS} joints")
        elif word == "}":
            open_nodes.pop()
        elif word == "OFFSET":
            nodes[-1].offset = float(next(words)), float(next(words)), float(next(words))
            offset_count += 1
        elif word == "CHANNELS":
            count = int(next(words))
            nodes[-1].channels = [name.lower() for name in islice(words, count)]
    if not nodes:
        raise ValueError("it has no ROOT")
    if offset_count != len(nodes):
        raise ValueError(f"it has {len(nodes)} of ROOT, JOINT and End Site, and {offset_count} of OFFSET")
    return nodes


def _children(nodes: list[_Node], parent_name: str) -> list[int]:
    parents = {index for index, node in enumerate(nodes) if node.name == parent_name}
    return [index for index, node in enumerate(nodes) if node.parent in parents]


def _restore_thorax(nodes: list[_Node]) -> None:
    """The public conversion of CMU's data lost the thorax bone, which is as long as the one below it."""
    neck_and_shoulders = [nodes[index] for index in _children(nodes, "Spine1")]
    if len(neck_and_shoulders) == 3 and not np.any([node.offset for node in neck_and_shoulders]):
        spine = next(node for node in nodes if node.name == "Spine1")
        for node in neck_and_shoulders:
            node.offset = spine.offset


def _parsed_frames(motion: str, channel_count: int) -> tuple[Float64[np.ndarray, "frame channel"], float]:
    """The values of the MOTION section, and the seconds between its frames."""
    header = re.match(r"\s*Frames:\s*(\d+)\s+Frame\s+Time:\s*(\S+)", motion)
    if not header:
        raise ValueError("MOTION must be followed by Frames and Frame Time")
    count = int(header[1])
    frame_s = float(header[2])
    if count < FEWEST_FRAMES or not 1 / MAX_RATE_HZ <= frame_s <= MAX_SECONDS / min(count, MAX_PLACES):
        raise ValueError(
            f"it has {count} frames of {frame_s} s; expected {FEWEST_FRAMES} or more, within {MAX_SECONDS} s"
        )
    values = np.array(motion[header.end() :].split(), dtype=float)
    if len(values) != count * channel_count or not (np.abs(values) < MAX_VALUE).all():
        raise ValueError(f"{count} frames of {channel_count} finite numbers are promised, and {len(values)} are there")
    return values.reshape(count, channel_count), frame_s


def _tracks(nodes: list[_Node], values: Float64[np.ndarray, "frame channel"]) -> list[Track]:
    """Where each node is in each frame, by forward kinematics."""
    columns = iter(values.T)
    tracks: list[Track] = []
    rotations: list[Rotation] = []
    for node in nodes:
        track = np.tile(node.offset, (len(values), 1))
        rotation = Rotation.identity(len(values))
        for channel in node.channels:
            if not re.fullmatch("[xyz](position|rotation)", channel):
                raise ValueError(f"{node.name} has an unknown channel, {channel!r}")
            axis = channel[0]
            if channel.endswith("position"):
                track[:, "xyz".index(axis)] = next(columns)
            else:
                rotation = rotation * Rotation.from_euler(axis, next(columns)[:, None], degrees=True)
        if node.parent is not None:
            track = tracks[node.parent] + rotations[node.parent].apply(track)
            rotation = rotations[node.parent] * rotation
        tracks.append(track)
        rotations.append(rotation)
    return tracks


def _paper_joints(path: Path, nodes: list[_Node], tracks: list[Track]) -> Float64[np.ndarray, "frame 15 3"]:
    by_name = {node.name: track for node, track in zip(nodes, tracks, strict=True)}
    missing = [name for name in NAMES.values() if name not in by_name]
    if missing:
        raise InputError(f"{path} has no joint named {', '.join(missing)}; export with MotionBuilder's names")
    joints = {joint: by_name[name] for joint, name in NAMES.items()}

    # The Head joint is the base of the skull, and its child is the crown. Our head is between them.
    above_head = _children(nodes, "Head")
    if above_head:
        joints[Joint.HEAD] = (by_name["Head"] + tracks[above_head[0]]) / 2
    between_shoulders = (joints[Joint.LEFT_SHOULDER] + joints[Joint.RIGHT_SHOULDER]) / 2
    joints[Joint.THORAX] = by_name.get("Neck", between_shoulders)
    joints[Joint.PELVIS] = (joints[Joint.LEFT_HIP] + joints[Joint.RIGHT_HIP]) / 2
    return np.stack([joints[joint] for joint in Joint], axis=1)
