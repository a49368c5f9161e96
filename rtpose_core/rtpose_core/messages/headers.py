"""The stamp and the frame id that most messages start with."""

import struct

from rtpose_core.frames.frames import Header
from rtpose_core.messages.typestore import Buffer, Message, make

# A serialized header has four bytes before its stamp: CDR's preamble, or in ROS 1 a sequence number.
STAMP_OFFSET = 4
FRAME_ID_LENGTH_OFFSET = 12
FRAME_ID_OFFSET = 16
CDR_PREAMBLE_BYTES = 4


def time_message(stamp_ns: int) -> Message:
    sec, nanosec = divmod(int(stamp_ns), 10**9)
    return make("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)


def read_time(message: Message) -> int:
    """A time in nanoseconds."""
    return message.sec * 10**9 + message.nanosec


def header_message(header: Header) -> Message:
    return make("std_msgs/msg/Header", stamp=time_message(header.stamp_ns), frame_id=header.frame_id)


def read_header(message: Message) -> Header:
    """The header of any message that has one."""
    return Header(read_time(message.header.stamp), message.header.frame_id)


def serialized_stamp_ns(data: Buffer) -> int:
    """The stamp of a serialized ROS 1 or ROS 2 message that starts with a header. The rest is not read."""
    sec, nanosec = struct.unpack_from("<iI", data, STAMP_OFFSET)
    return sec * 10**9 + nanosec


def offset_after_header(data: Buffer, *, ros1: bool, size: int = 8) -> int:
    """Where the field after the header starts in a serialized message, if that field is a number of `size` bytes."""
    (frame_id_bytes,) = struct.unpack_from("<I", data, FRAME_ID_LENGTH_OFFSET)
    header_end = FRAME_ID_OFFSET + frame_id_bytes
    if ros1:
        return header_end
    # CDR starts each number at a multiple of its size, counted from the end of the preamble.
    padding = -(header_end - CDR_PREAMBLE_BYTES) % size
    return header_end + padding
