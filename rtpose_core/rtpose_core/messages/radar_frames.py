"""A radar's frames: raw samples on radar/adc, or the radar's own points on radar/detections."""

import numpy as np

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import MAX_FRAME_POINTS, POINT_COLUMNS, AdcFrame, PointFrame, RadarFrame, RadarPoints
from rtpose_core.messages.arrays import flat_bytes, read_array
from rtpose_core.messages.headers import header_message, read_header
from rtpose_core.messages.typestore import Message, make
from rtpose_core.rig.radar import AnyInfo, PointInfo
from rtpose_core.rig.transforms import MAX_PLACE_M
from rtpose_core.topics import Topic


def frame_topic(info: AnyInfo) -> Topic:
    """Where this radar's frames are published and recorded."""
    return topics.DETECTIONS if isinstance(info, PointInfo) else topics.ADC


def frame_message(frame: RadarFrame) -> Message:
    if isinstance(frame, PointFrame):
        return detections_message(frame)
    return adc_message(frame)


def read_frame(message: Message) -> RadarFrame:
    if message.__msgtype__ == topics.DETECTIONS.typename:
        return read_detections(message)
    return read_adc(message)


def adc_message(frame: AdcFrame) -> Message:
    return make(
        topics.ADC.typename,
        header=header_message(frame.header),
        frame=int(frame.number),
        complete=bool(frame.complete),
        shape=np.array(frame.samples.shape[:4], np.uint32),
        data=flat_bytes(frame.samples),
    )


def read_adc(message: Message) -> AdcFrame:
    shape = message.shape.tolist()
    if 0 in shape:
        raise InputError(f"{topics.ADC.name}: a message has the empty shape {shape}")
    samples = read_array(message.data, np.int16, (*shape, 2), topics.ADC.name)
    return AdcFrame(read_header(message), message.frame, samples, message.complete)


def detections_message(frame: PointFrame) -> Message:
    return make(
        topics.DETECTIONS.typename,
        header=header_message(frame.header),
        frame=int(frame.number),
        complete=bool(frame.complete),
        points=frame.points.table.astype(np.float32).ravel(),
    )


def read_detections(message: Message) -> PointFrame:
    name = topics.DETECTIONS.name
    count, left_over = divmod(len(message.points), len(POINT_COLUMNS))
    if left_over:
        raise InputError(f"{name}: a message has {len(message.points):,} numbers, which is not five for each point")
    if count > MAX_FRAME_POINTS:
        raise InputError(f"{name}: a message has {count:,} points; the limit is {MAX_FRAME_POINTS:,}")
    if not (np.abs(message.points) <= MAX_PLACE_M).all():
        raise InputError(f"{name}: a point is NaN, infinite or huge")
    return PointFrame(read_header(message), message.frame, RadarPoints.of(message.points), message.complete)
