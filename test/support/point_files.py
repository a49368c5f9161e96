"""Recordings of points in other programs' formats, made from known values."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import h5py
import numpy as np
from rosbags import rosbag1
from rosbags.typesys import Stores

from rtpose_core.frames.frames import Header
from rtpose_core.messages.headers import header_message
from rtpose_core.messages.sensors import cloud_message
from rtpose_core.messages.typestore import RADAR_SCAN, Message, make, typestore
from support.people import STANDING
from support.vendors import Logged, write_vendor_bag

KINECT_HEADER = (
    "SpineBase SpineMid Neck Head ShoulderLeft ElbowLeft WristLeft HandLeft ShoulderRight ElbowRight WristRight "
    "HandRight HipLeft KneeLeft AnkleLeft FootLeft HipRight KneeRight AnkleRight FootRight SpineShoulder "
    "HandTipLeft ThumbLeft HandTipRight ThumbRight"
)
KINECT_COLUMNS = [0, 16, 17, 18, 12, 13, 14, 20, 3, 4, 5, 6, 8, 9, 10]
"""Where each of our joints is in that header."""


def tables(frames: int, seed: int = 0, points: int = 6) -> list[np.ndarray]:
    """For each frame, rows of x, y, z, velocity and SNR around a place 3 m ahead."""
    rng = np.random.default_rng(seed)
    return list(rng.normal([3, 0.5, 0, 0.4, 20], [0.2, 0.2, 0.4, 0.3, 3], (frames, points, 5)).round(2))


def mars_pose(exercise: int, frame: int) -> np.ndarray:
    """A pose whose place tells which exercise and frame it belongs to."""
    return STANDING + np.array([exercise, frame / 10, 0])


def write_mars(folder: Path, lengths: Sequence[int], seed: int = 0) -> Path:
    """One subject, with that many frames in each exercise. The frame counter skips one after the first frame."""
    (folder / "timesplit").mkdir(parents=True)
    parts = defaultdict(list)
    for exercise, length in enumerate(lengths, start=1):
        rows = []
        for frame, table in enumerate(tables(length, seed + exercise)):
            counter = 7 if frame == 0 else 8 + frame
            for x, y, z, velocity, snr_db in table:
                rows.append([counter, len(table), -y, x, z, velocity, 10 ** (snr_db / 10), 1.6e9])
        with h5py.File(folder / f"radar_data{exercise}.mat", "w", userblock_size=512) as file:
            file.create_dataset("radar_data_cropped", data=np.transpose(rows), compression="gzip")
        for frame in range(length):
            theirs = np.zeros((3, 25))
            x, y, z = mars_pose(exercise, frame).T
            theirs[:, KINECT_COLUMNS] = -y, x, z
            parts[_mars_split(frame, length)].append(theirs.ravel())
    header = ",".join(f"{joint}_{axis}" for axis in "XYZ" for joint in KINECT_HEADER.split())
    for part, poses in parts.items():
        np.savetxt(folder / "timesplit" / f"kinect_data_{part}.csv", poses, "%g", ",", header=header, comments="")
    return folder


def _mars_split(frame: int, length: int) -> str:
    if frame < 0.6 * length:
        return "train"
    if frame < 0.8 * length:
        return "validate"
    return "test"


def radar_cloud(stamp_ns: int, table: np.ndarray, frame_id: str = "ti_mmwave") -> Message:
    return cloud_message(Header(stamp_ns, frame_id), ("x", "y", "z", "velocity", "intensity"), table)


def radar_scan(stamp_ns: int, table: np.ndarray) -> Message:
    returns = [
        make(
            "radar_msgs/msg/RadarReturn",
            range=np.linalg.norm([x, y, z]),
            azimuth=np.arctan2(y, x),
            elevation=np.arctan2(z, np.hypot(x, y)),
            doppler_velocity=velocity,
            amplitude=snr_db,
        )
        for x, y, z, velocity, snr_db in table
    ]
    return make(RADAR_SCAN, header=header_message(Header(stamp_ns, "front")), returns=returns)


def write_driver_bag(path: Path, messages: Iterable[Logged]) -> Path:
    """Like `write_vendor_bag`, for our own message types and radar_msgs'."""
    return write_vendor_bag(path, messages, typestore())


def write_ros1_clouds(path: Path, topic: str, frames: Iterable[np.ndarray]) -> Path:
    """As ti_mmwave_rospkg's are recorded: ten a second, and with no stamp."""
    store = typestore(Stores.ROS1_NOETIC)
    with rosbag1.Writer(path) as writer:
        connection = writer.add_connection(topic, "sensor_msgs/msg/PointCloud2", typestore=store)
        for number, table in enumerate(frames):
            message = radar_cloud(0, table)
            message.header = store.types["std_msgs/msg/Header"](number, message.header.stamp, "/ti_mmwave")
            writer.write(connection, (50 + number) * 10**8, store.serialize_ros1(message, message.__msgtype__))
    return path
