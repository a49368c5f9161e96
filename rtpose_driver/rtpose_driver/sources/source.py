"""What every source offers."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from jaxtyping import Int64

from rtpose_core.errors import InputError
from rtpose_core.files.label_pairing import LabelTarget
from rtpose_core.frames.frames import AdcFrame, PointFrame, RadarFrame, Reading, RigFrame
from rtpose_core.frames.stamps import frames_lost
from rtpose_core.messages.topics import Topic
from rtpose_core.messages.typestore import serialized
from rtpose_core.people.skeleton import Labels
from rtpose_core.rig.radar import AnyInfo, PointInfo, RadarInfo
from rtpose_core.rig.transforms import RADAR_FRAME, Transform
from rtpose_core.schema import Frozen
from rtpose_driver.recording.disk import stored_frame_bytes

BAG_METADATA_KEY = "rtpose_sequence"
FIRST_STAMP_NS = 10**9
"""For sources with no time of their own. ROS takes a time of zero to mean that no clock is running."""
FINGERPRINT_POINTS = 4096

FrameSpans = tuple[tuple[int, int], ...]
"""Each is a first frame's number, and the number after the last."""


class Metadata(Frozen):
    """What is known about a sequence as a whole, for splitting datasets and breaking scores down."""

    subjects: tuple[str, ...] = ()
    action: str | None = None
    location: str | None = None
    scenario: str | None = None
    occlusion: str | None = None
    test_only: bool = False
    """Its publisher set it aside for testing."""
    validation_frames: FrameSpans = ()
    test_frames: FrameSpans = ()
    """Where its publisher splits it by time. The other frames are for training."""
    omits_empty_frames: bool = False
    """Frames without points were never stored, so a gap between stamps is no loss."""
    offsets_s: tuple[tuple[str, float], ...] = ()
    """What has been added to each sensor's stamps already."""

    def as_bag_data(self) -> dict[str, str]:
        """Keys at their defaults are left out, so that a release that does not know them still reads the rest."""
        return {BAG_METADATA_KEY: self.model_dump_json(exclude_defaults=True)}


class Feed(ABC):
    """What is known of a rig before any frame is read, whether it is stored or live."""

    name: str
    info: AnyInfo
    transforms: tuple[Transform, ...]
    radar_frame = RADAR_FRAME
    metadata = Metadata()

    @abstractmethod
    def sensor_topics(self) -> set[Topic]: ...

    @abstractmethod
    def stored_frame_bytes(self) -> int:
        """About what a frame of all sensors takes in a bag."""

    @property
    def adc_info(self) -> RadarInfo:
        """For work that needs a chirp and antennas."""
        if isinstance(self.info, PointInfo):
            raise InputError(f"{self.name} holds a radar's own points, and this needs its raw ADC")
        return self.info

    def prepare_to_play(self) -> None:  # noqa: B027
        """Do now whatever would keep frames from coming at the radar's rate, or say why they cannot."""


class Source(Feed):
    """Radar frames, numbered from 0 in file order. Opening a source checks it; a frame is read when asked for."""

    stamps_ns: Int64[np.ndarray, " frame"]
    incomplete: frozenset[int] = frozenset()
    """Frames with samples missing. They keep their numbers, and nothing is computed from them."""
    damage: tuple[str, ...] = ()
    """What is missing or broken, in sentences. Everything else can still be read."""
    notes: tuple[str, ...] = ()
    """What was assumed to read it, in sentences that name their file."""
    has_ros_stamps = False
    """Whether stamps are already ROS time. Other sources are stamped as they are published."""
    label_file: dict[int, Labels] | None = None
    """When there is one, it replaces the source's own labels."""

    @property
    def is_timed(self) -> bool:
        """Whether its stamps tell the time, and not only the order of the frames."""
        return not isinstance(self.info, PointInfo) or self.info.radar.period_known

    def __len__(self) -> int:
        return len(self.stamps_ns)

    @abstractmethod
    def read(self, number: int) -> RadarFrame:
        """A frame of ADC or of points, as `info` says."""

    def adc(self, number: int) -> AdcFrame:
        frame = self.read(number)
        if isinstance(frame, PointFrame):
            raise InputError(f"{self.name} holds a radar's own points, and this needs its raw ADC")
        return frame

    def point_counts(self) -> Int64[np.ndarray, " frame"]:
        """How many points of the radar's own each frame holds."""
        frames = map(self.read, range(len(self)))
        return np.array([len(frame.points.xyz_m) if isinstance(frame, PointFrame) else 0 for frame in frames])

    def own_labels(self, number: int) -> Labels | None:  # noqa: ARG002
        return None

    def readings(self, number: int) -> tuple[Reading, ...]:  # noqa: ARG002
        return ()

    def labels(self, number: int) -> Labels | None:
        return self.own_labels(number) if self.label_file is None else self.label_file.get(number)

    def label_target(self) -> LabelTarget:
        return LabelTarget(
            self.name, self.stamps_ns, self.info.radar.frame_period_ns, self.transforms, self.radar_frame
        )

    def frame(self, number: int) -> RigFrame:
        return RigFrame(self.read(number), self.labels(number), self.readings(number))

    @property
    def complete_numbers(self) -> list[int]:
        return [number for number in range(len(self)) if number not in self.incomplete]

    def complete_frames(self) -> Iterator[RadarFrame]:
        return map(self.read, self.complete_numbers)

    def _sample_readings(self) -> tuple[Reading, ...]:
        """The other sensors' messages for a frame from the middle, or the next one that has any."""
        return next(filter(None, map(self.readings, range(len(self) // 2, len(self)))), ())

    def sensor_topics(self) -> set[Topic]:
        return {reading.topic for number in range(len(self)) for reading in self.readings(number)}

    def stored_frame_bytes(self) -> int:
        others = sum(len(serialized(reading.build(reading.header))) for reading in self._sample_readings())
        return stored_frame_bytes(self.info.radar, ()) + others

    def lost_after(self) -> Int64[np.ndarray, " frame-1"]:
        """How many frames the radar took after each one that never reached this source."""
        if self.metadata.omits_empty_frames:
            return np.zeros(len(self) - 1, np.int64)
        return frames_lost(np.diff(self.stamps_ns), self.info.radar.frame_period_s)

    @cached_property
    def fingerprint(self) -> str:
        """The same for a recording and any copy of it, since no two frames share their noise."""
        digest = hashlib.sha256()
        points = 0
        for frame in self.complete_frames():
            if isinstance(frame, AdcFrame):
                digest.update(frame.samples[0].tobytes())
                break
            # A first frame may be empty, or hold only a room's clutter. The rounding is that of a CSV file.
            digest.update(np.rint(frame.points.xyz_m.astype(float) * 1e4).astype("<i8").tobytes())
            points += len(frame.points.xyz_m)
            if points >= FINGERPRINT_POINTS:
                break
        return digest.hexdigest()[:16]
