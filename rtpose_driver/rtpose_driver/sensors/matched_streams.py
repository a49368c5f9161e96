"""Matches the sensors in a bag to radar frames, as the sync node does live."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Int64

from rtpose_core.frames.frames import Reading
from rtpose_core.frames.stamps import NO_MATCH, nearest_within
from rtpose_core.rig.rig import Rig
from rtpose_driver.sensors.streams import Stream


class MatchedStream(NamedTuple):
    """A sensor's messages, and which of them goes with each radar frame."""

    stream: Stream
    message_of_frame: dict[int, int]
    """A message's index, by the frame's number. A frame that has no message is absent."""


def match_streams(
    streams: dict[str, Stream], frame_stamps_ns: Int64[np.ndarray, " frame"], period_ns: int, rig: Rig | None
) -> list[MatchedStream]:
    """Give each frame each sensor's nearest message within half a period. A camera without a lens gets the rig's."""
    rig_lenses = rig.cameras.by_side() if rig else {}
    matched = []
    for sensor, stream in streams.items():
        nearest = nearest_within(stream.stamps_ns, frame_stamps_ns, period_ns / 2)
        frames = np.flatnonzero(nearest != NO_MATCH)
        # A message that is the nearest to two frames goes only with the first.
        messages, first_uses = np.unique(nearest[frames], return_index=True)
        message_of_frame = dict(zip(frames[first_uses].tolist(), messages.tolist(), strict=True))
        with_lens = replace(stream, lens=stream.lens or rig_lenses.get(sensor))
        matched.append(MatchedStream(with_lens, message_of_frame))
    return matched


def matched_readings(matched: list[MatchedStream], frame_number: int) -> tuple[Reading, ...]:
    """What all the sensors saw at one radar frame."""
    readings = []
    for stream, message_of_frame in matched:
        if frame_number in message_of_frame:
            readings += stream.readings(message_of_frame[frame_number])
    return tuple(readings)
