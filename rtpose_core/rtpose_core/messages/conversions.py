"""Our own messages, to and from the objects that the pipeline uses."""

import math
import struct
from typing import Any

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import (
    MAX_FRAME_POINTS,
    POINT_COLUMNS,
    AdcFrame,
    Header,
    PointFrame,
    RadarFrame,
    RadarPoints,
)
from rtpose_core.messages import topics
from rtpose_core.messages.topics import Topic
from rtpose_core.messages.typestore import Buffer, make
from rtpose_core.people.skeleton import Labels, Person, Status, checked_joints
from rtpose_core.rig.early_info import GUESSED_PERIOD_S, EarlyInfo
from rtpose_core.rig.radar import AnyInfo, Chirp, PointInfo, RadarInfo
from rtpose_core.rig.transforms import MAX_PLACE_M
from rtpose_core.schema import later_version, validated

FORMAT_VERSION = 2
ADC_FORMAT_VERSION = 1
"""Version 2 adds only radars that give points, so ADC stays readable by programs that know version 1."""


def time_message(stamp_ns: int) -> Any:
    sec, nanosec = divmod(int(stamp_ns), 10**9)
    return make("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)


def header_message(header: Header) -> Any:
    return make("std_msgs/msg/Header", stamp=time_message(header.stamp_ns), frame_id=header.frame_id)


def read_time(message: Any) -> int:
    return message.sec * 10**9 + message.nanosec


def read_header(message: Any) -> Header:
    return Header(read_time(message.header.stamp), message.header.frame_id)


def word_after_header(data: Buffer, *, ros1: bool, size: int = 8) -> int:
    """Where a number of `size` bytes that follows the header starts in a serialized message."""
    (name_bytes,) = struct.unpack_from("<I", data, 12)
    # CDR aligns each number to its size, counting from after the first four bytes. ROS 1 aligns nothing.
    return 16 + name_bytes if ros1 else 4 + (12 + name_bytes + size - 1) // size * size


def serialized_stamp_ns(data: Buffer) -> int:
    """Of a message that starts with a header, without reading the rest. ROS 1 has it in the same place."""
    sec, nanosec = struct.unpack_from("<iI", data, 4)
    return sec * 10**9 + nanosec


def point_messages(points: np.ndarray) -> list[Any]:
    return [make("geometry_msgs/msg/Point", x=x, y=y, z=z) for x, y, z in np.asarray(points, float).tolist()]


def flat_bytes(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values).reshape(-1).view(np.uint8)


def shaped(data: Any, dtype: type, shape: tuple[int, ...], topic: str) -> np.ndarray:
    expected = math.prod(shape) * np.dtype(dtype).itemsize
    if len(data) != expected:
        raise InputError(f"{topic}: a message has {len(data):,} bytes, but its shape {shape} needs {expected:,}")
    return np.frombuffer(data, dtype).reshape(shape)


def info_message(header: Header, info: AnyInfo) -> Any:
    if isinstance(info, PointInfo):
        return _point_info_message(header, info)
    radar, antennas, calibration = info.radar, info.radar.antennas, info.calibration
    return make(
        topics.INFO.typename,
        header=header_message(header),
        format_version=ADC_FORMAT_VERSION,
        simulated=info.simulated,
        **radar.chirp.model_dump(exclude={"tx_order"}),
        tx_order=np.array(radar.chirp.tx_order, np.uint16),
        max_speed_mps=radar.chirp.max_speed_mps,
        **antennas.model_dump(exclude={"tx", "rx"}),
        tx_positions=np.array(antennas.tx, np.int32).ravel(),
        rx_positions=np.array(antennas.rx, np.int32).ravel(),
        mount_xyz_m=np.array(radar.mount.xyz_m, float),
        mount_rpy_rad=np.array(radar.mount.rpy_rad, float),
        channel_phase_rad=np.array(calibration.phase_rad if calibration else (), float).ravel(),
        channel_delay_s=np.array(calibration.delay_s if calibration else (), float).ravel(),
        reflector_range_m=(calibration and calibration.reflector_range_m) or 0.0,
    )


def _point_info_message(header: Header, info: PointInfo) -> Any:
    radar = info.radar
    x_m, y_m, height_m = radar.mount.xyz_m
    return make(
        topics.INFO.typename,
        header=header_message(header),
        format_version=FORMAT_VERSION,
        simulated=info.simulated,
        frame_period_s=math.nan if isinstance(info, EarlyInfo) else radar.frame_period_s,
        max_elevation_rad=math.pi / 2 if radar.measures_elevation else 0.0,
        mount_xyz_m=np.array([x_m, y_m, height_m if radar.height_known else math.nan]),
        mount_rpy_rad=np.array(radar.mount.rpy_rad, float),
    )


def _read_point_info(message: Any) -> PointInfo:
    x_m, y_m, height_m = message.mount_xyz_m.tolist()
    height_known = not math.isnan(height_m)
    is_early = math.isnan(message.frame_period_s)
    radar = {
        "frame_period_s": GUESSED_PERIOD_S if is_early else message.frame_period_s,
        "mount": {"xyz_m": (x_m, y_m, height_m if height_known else 0), "rpy_rad": message.mount_rpy_rad.tolist()},
        "height_known": height_known,
        "measures_elevation": message.max_elevation_rad > 0,
    }
    kind = EarlyInfo if is_early else PointInfo
    return validated(kind, {"radar": radar, "simulated": message.simulated}, topics.INFO.name)


def check_format_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise later_version(topics.INFO.name, version)
    if not version:
        raise InputError(f"{topics.INFO.name} has format version 0; its publisher must set it to {FORMAT_VERSION}")


def read_info(message: Any) -> AnyInfo:
    check_format_version(message.format_version)
    if message.format_version > ADC_FORMAT_VERSION and not message.samples:
        return _read_point_info(message)

    def rows(values: Any, width: int) -> list[list[float]]:
        return [values[start : start + width].tolist() for start in range(0, len(values), max(width, 1))]

    receivers = len(message.rx_positions) // 2
    chirp = {name: getattr(message, name) for name in Chirp.model_fields} | {"tx_order": message.tx_order.tolist()}
    scalars = ("design_frequency_hz", "upside_down", "max_azimuth_rad", "max_elevation_rad")
    antennas = {name: getattr(message, name) for name in scalars}
    antennas |= {"tx": rows(message.tx_positions, 2), "rx": rows(message.rx_positions, 2)}
    mount = {"xyz_m": message.mount_xyz_m.tolist(), "rpy_rad": message.mount_rpy_rad.tolist()}
    calibration = {
        "phase_rad": rows(message.channel_phase_rad, receivers),
        "delay_s": rows(message.channel_delay_s, receivers),
        "reflector_range_m": message.reflector_range_m or None,
    }
    fields = {
        "radar": {"chirp": chirp, "antennas": antennas, "mount": mount},
        "calibration": calibration if len(message.channel_phase_rad) else None,
        "simulated": message.simulated,
    }
    return validated(RadarInfo, fields, topics.INFO.name)


def adc_message(frame: AdcFrame) -> Any:
    return make(
        topics.ADC.typename,
        header=header_message(frame.header),
        frame=int(frame.number),
        complete=bool(frame.complete),
        shape=np.array(frame.samples.shape[:4], np.uint32),
        data=flat_bytes(frame.samples),
    )


def read_adc(message: Any) -> AdcFrame:
    if not message.shape.all():
        raise InputError(f"{topics.ADC.name}: a message has the empty shape {message.shape.tolist()}")
    samples = shaped(message.data, np.int16, (*message.shape.tolist(), 2), topics.ADC.name)
    return AdcFrame(read_header(message), message.frame, samples, message.complete)


def detections_message(frame: PointFrame) -> Any:
    return make(
        topics.DETECTIONS.typename,
        header=header_message(frame.header),
        frame=int(frame.number),
        complete=bool(frame.complete),
        points=frame.points.table.astype(np.float32).ravel(),
    )


def read_detections(message: Any) -> PointFrame:
    name = topics.DETECTIONS.name
    count, left_over = divmod(len(message.points), len(POINT_COLUMNS))
    if left_over:
        raise InputError(f"{name}: a message has {len(message.points):,} numbers, which is not five for each point")
    if count > MAX_FRAME_POINTS:
        raise InputError(f"{name}: a message has {count:,} points; the limit is {MAX_FRAME_POINTS:,}")
    if not (np.abs(message.points) <= MAX_PLACE_M).all():
        raise InputError(f"{name}: a point is NaN, infinite or huge")
    return PointFrame(read_header(message), message.frame, RadarPoints.of(message.points), message.complete)


def frame_topic(info: AnyInfo) -> Topic:
    """Where this radar's frames are published and recorded."""
    return topics.DETECTIONS if isinstance(info, PointInfo) else topics.ADC


def frame_message(frame: RadarFrame) -> Any:
    return detections_message(frame) if isinstance(frame, PointFrame) else adc_message(frame)


def read_frame(message: Any) -> RadarFrame:
    return read_detections(message) if message.__msgtype__ == topics.DETECTIONS.typename else read_adc(message)


def skeletons_message(header: Header, labels: Labels) -> Any:
    skeletons = [
        make("rtpose_msgs/msg/Skeleton", id=int(p.id), score=float(p.score), joints=point_messages(p.joints))
        for p in labels.people
    ]
    return make(
        topics.SKELETONS.typename, header=header_message(header), skeletons=skeletons, status=int(labels.status)
    )


def read_labels(message: Any, origin: object) -> Labels:
    if message.status not in set(Status):
        raise InputError(f"{origin}: unknown status {message.status}")
    people = tuple(
        Person(s.id, s.score, checked_joints([[(p.x, p.y, p.z) for p in s.joints]], origin)[0])
        for s in message.skeletons
    )
    return Labels(people, Status(message.status))
