"""What every source offers. `Source` is a recording or the simulator, and `Feed` is what it shares with a live one."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from jaxtyping import Float64, Int64

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import AdcFrame, PointFrame, RadarFrame, Reading, RigFrame
from rtpose_core.frames.odometry import OdometrySample
from rtpose_core.frames.stamps import frames_lost
from rtpose_core.labels.label_file import read_label_file
from rtpose_core.labels.pairing import LabelTarget
from rtpose_core.messages.typestore import serialized
from rtpose_core.people.skeleton import Labels
from rtpose_core.rig.radar import AnyInfo, PointInfo, RadarInfo
from rtpose_core.rig.transforms import RADAR_FRAME, Transform
from rtpose_core.topics import Topic
from rtpose_driver.metadata import Metadata
from rtpose_driver.readers.point_checks import NO_ELEVATION
from rtpose_driver.sources.frame_size import stored_frame_bytes
from rtpose_driver.sources.radar_options import RadarOptions, transforms_at
from rtpose_driver.sources.recorded_odometry import RecordedOdometry
from rtpose_driver.sources.recorded_tf import RecordedTf

FIRST_STAMP_NS = 10**9
"""The first stamp of a source that has no time of its own. ROS takes a time of zero to mean that no clock runs."""
FINGERPRINT_POINTS = 4096
FINGERPRINT_STEPS_PER_M = 1e4
"""Points are rounded as a CSV file rounds them, so that such a copy has the same fingerprint."""


class Feed(ABC):
    """What is known of a rig before any frame is read, whether its frames are stored or live."""

    name: str
    info: AnyInfo
    """The radar. Its type says whether the frames hold ADC or points."""
    transforms: tuple[Transform, ...]
    """Where the radar and the other sensors sit."""
    radar_frame = RADAR_FRAME
    """The name of the radar's coordinate frame in `transforms`."""
    recorded_tf: RecordedTf | None = None
    """Only a bag that was recorded on a robot has this, and a simulated rig that drives."""
    odometry: Mapping[str, RecordedOdometry] = {}
    """Likewise. The keys are the topics' full names."""
    metadata = Metadata()

    @abstractmethod
    def sensor_topics(self) -> set[Topic]:
        """The topics on which the LiDAR and the cameras have messages."""

    @abstractmethod
    def stored_frame_bytes(self) -> int:
        """About how much room one frame of all sensors takes in a bag."""

    @property
    def adc_info(self) -> RadarInfo:
        """`info`, for work that needs a chirp and antennas. A source of points is refused."""
        if isinstance(self.info, PointInfo):
            raise self._no_adc_error()
        return self.info

    def prepare_to_play(self) -> None:  # noqa: B027
        """Do any slow work now, so that frames can come at the radar's rate, or say why they cannot."""

    def apply_options(self, options: RadarOptions) -> None:
        """Apply the options that mean the same for every kind of source. Whoever opens a source calls this."""
        if isinstance(self.info, PointInfo):
            # Its mount is final, because `RadarOptions.point_radar` made it.
            if options.has_calibration_file:
                raise InputError(f"--calibration corrects raw ADC, and {self.name} holds a radar's own points")
        elif options.moves_radar:
            mount = options.adjusted(self.info.radar.mount)
            radar = self.info.radar.model_copy(update={"mount": mount})
            self.info = self.info.model_copy(update={"radar": radar})
            self.transforms = transforms_at(self.transforms, self.radar_frame, mount)

    def lacks_odometry(self, topic: str) -> str:
        """What to tell a user who named a topic that is not in `odometry`."""
        found = ", ".join(sorted(self.odometry)) or "none"
        return f"{self.name} has no nav_msgs/Odometry on {topic}. Odometry topics found: {found}"

    def _no_adc_error(self) -> InputError:
        return InputError(f"{self.name} holds a radar's own points, and this needs its raw ADC")


class Source(Feed):
    """Radar frames, numbered from 0 in file order. Opening a source checks it, and a frame is read when asked for.

    A subclass sets `name`, `info`, `transforms` and `stamps_ns`, and writes `read`. If it has labels or other
    sensors, it also writes `own_labels` and `readings`. For a radar's own points, `PointSource` does most of this.
    """

    stamps_ns: Int64[np.ndarray, " frame"]
    incomplete: frozenset[int] = frozenset()
    """The frames that have samples missing. They keep their numbers, and nothing is computed from them."""
    damage: tuple[str, ...] = ()
    """What is missing or broken, in sentences. Everything else can still be read."""
    notes: tuple[str, ...] = ()
    """What was assumed in order to read the source, in sentences that name their file."""
    has_ros_stamps = False
    """Whether the stamps are already ROS time. Other sources are stamped as they are published."""
    label_file: dict[int, Labels] | None = None
    """The labels of a label file, by frame number. If there is one, it replaces the source's own labels."""
    credit: str | None = None
    """For a public dataset, the line with which pictures name its authors."""
    labelled_by: str | None = None
    """The sensor that measured the source's own labels, if that is known."""

    def __len__(self) -> int:
        return len(self.stamps_ns)

    @abstractmethod
    def read(self, number: int) -> RadarFrame:
        """A frame of ADC or of points, as `info` says."""

    def own_labels(self, number: int) -> Labels | None:  # noqa: ARG002
        """The labels that the recording itself holds for a frame, or None if that frame is unlabelled."""
        return None

    def readings(self, number: int) -> tuple[Reading, ...]:  # noqa: ARG002
        """The messages of the LiDAR and the cameras that go with a frame."""
        return ()

    def set_drive(self, samples: Sequence[OdometrySample]) -> None:
        """Offer the rig's path as /odom and as /tf. The samples are in order, and on the clock of `stamps_ns`."""
        self.odometry = {topics.ODOMETRY.name: RecordedOdometry.of_samples(samples, self.stamps_ns)}
        self.recorded_tf = RecordedTf.of_samples([sample.tf_sample() for sample in samples], self.stamps_ns)

    def adc(self, number: int) -> AdcFrame:
        """`read`, for work that needs raw samples. A source of points is refused."""
        frame = self.read(number)
        if isinstance(frame, PointFrame):
            raise self._no_adc_error()
        return frame

    def labels(self, number: int) -> Labels | None:
        """A frame's labels, from the label file if there is one."""
        if self.label_file is None:
            return self.own_labels(number)
        return self.label_file.get(number)

    def frame(self, number: int) -> RigFrame:
        """A radar frame with its labels and the other sensors' readings."""
        return RigFrame(self.read(number), self.labels(number), self.readings(number))

    @property
    def complete_numbers(self) -> list[int]:
        return [number for number in range(len(self)) if number not in self.incomplete]

    def complete_frames(self) -> Iterator[RadarFrame]:
        return map(self.read, self.complete_numbers)

    @property
    def is_timed(self) -> bool:
        """Whether the stamps tell the time, and not only the order of the frames."""
        return not isinstance(self.info, PointInfo) or self.info.radar.period_known

    @property
    def steps_ns(self) -> Int64[np.ndarray, " frame"]:
        """The time from the frame before to each frame. Where the stamps do not move on, it is one period."""
        steps_ns = np.diff(self.stamps_ns, prepend=self.stamps_ns[0])
        return np.where(steps_ns > 0, steps_ns, self.info.radar.frame_period_ns)

    @property
    def times_s(self) -> Float64[np.ndarray, " frame"]:
        """When each frame is played, counted from the first."""
        steps_ns = self.steps_ns
        return (np.cumsum(steps_ns) - steps_ns[0]) / 1e9

    def first_frame_from(self, start_s: float) -> int:
        """The first frame that is left if this many seconds are skipped."""
        times_s = self.times_s
        first = int(np.searchsorted(times_s, start_s - 1e-6))
        if first == len(self):
            raise InputError(f"start is {start_s:g} s, past the last frame of {self.name} at {times_s[-1]:g} s")
        return first

    def lost_after(self) -> Int64[np.ndarray, " frame-1"]:
        """For each frame but the last, how many frames the radar took next that never reached this source."""
        if self.metadata.omits_empty_frames:
            return np.zeros(len(self) - 1, np.int64)
        return frames_lost(np.diff(self.stamps_ns), self.info.radar.frame_period_s)

    def point_counts(self) -> Int64[np.ndarray, " frame"]:
        """How many of the radar's own points each frame holds."""
        frames = map(self.read, range(len(self)))
        return np.array([len(frame.points.xyz_m) if isinstance(frame, PointFrame) else 0 for frame in frames])

    def label_target(self) -> LabelTarget:
        """What is needed to pair labels with these frames, and to move them into the radar's coordinates."""
        return LabelTarget(
            self.name, self.stamps_ns, self.info.radar.frame_period_ns, self.transforms, self.radar_frame
        )

    def use_label_file(self, path: Path) -> None:
        """Take the labels from this file and no longer from the source, unless the file is empty."""
        labels = read_label_file(path, len(self), self.label_target())
        if labels:
            self.label_file = labels
        else:
            self.notes += (f"{path} is empty, so it is not used",)

    def sensor_topics(self) -> set[Topic]:
        return {reading.topic for number in range(len(self)) for reading in self.readings(number)}

    def stored_frame_bytes(self) -> int:
        radar_bytes = stored_frame_bytes(self.info.radar, sensors=())
        messages = [reading.build(reading.header) for reading in self._typical_readings()]
        return radar_bytes + sum(len(serialized(message)) for message in messages)

    def _typical_readings(self) -> tuple[Reading, ...]:
        """The readings of the middle frame, or of the next one that has any."""
        for number in range(len(self) // 2, len(self)):
            readings = self.readings(number)
            if readings:
                return readings
        return ()

    def remarks(self) -> list[str]:
        """Everything that the user should know was assumed, damaged or lost, in sentences."""
        remarks = [f"{text}." for text in self.notes]
        remarks += [f"{self.name}: {text}." for text in self.damage]
        if isinstance(self.info, PointInfo) and not self.info.radar.measures_elevation:
            remarks.append(f"{self.name}: {NO_ELEVATION}.")
        if self.incomplete:
            remarks.append(
                f"{self.name}: {len(self.incomplete)} of {len(self)} frames are incomplete or all zeros "
                f"(first: {min(self.incomplete)}), and are skipped."
            )
        lost = self.lost_after().sum()
        if lost:
            remarks.append(f"{self.name}: {lost} frames were dropped before they were stored.")
        return remarks

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the first samples or points. Copies share it, and noise makes other recordings differ."""
        digest = hashlib.sha256()
        points = 0
        for frame in self.complete_frames():
            if isinstance(frame, AdcFrame):
                digest.update(frame.samples[0].tobytes())
                break
            # A first frame of points may be empty, or hold only a room's clutter, so several are needed.
            steps = np.rint(frame.points.xyz_m.astype(float) * FINGERPRINT_STEPS_PER_M)
            digest.update(steps.astype("<i8").tobytes())
            points += len(steps)
            if points >= FINGERPRINT_POINTS:
                break
        return digest.hexdigest()[:16]
