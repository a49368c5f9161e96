"""From what a user types as SOURCE to the right kind of source."""

import hashlib
import math
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field

from rtpose_core.bags.reader import Bag, storage_files
from rtpose_core.errors import InputError
from rtpose_core.files.label_file import label_file_beside, read_label_file
from rtpose_core.progress import note
from rtpose_core.rig.radar import PointInfo
from rtpose_core.rig.rig import BUILT_IN_RIGS, PAPER_RIG, Rig, load_rig
from rtpose_core.schema import Frozen, validated
from rtpose_driver.readers.point_checks import NO_ELEVATION
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources import dca1000_file, dca1000_live, mars, point_csv
from rtpose_driver.sources.cascade import CHIP_FILE, CascadeCapture, file_numbers
from rtpose_driver.sources.cloud_bag import CloudBag, open_bag
from rtpose_driver.sources.content_key import files_digest, radar_files
from rtpose_driver.sources.download import DownloadSequence, is_sequence, sequence_folders
from rtpose_driver.sources.follow import GrowingCapture
from rtpose_driver.sources.live import LiveSource
from rtpose_driver.sources.points import PointSource
from rtpose_driver.sources.radar_options import RadarOptions, transforms_at
from rtpose_driver.sources.source import Feed, Source
from rtpose_driver.ti.cascade.calibration import NO_CALIBRATION
from rtpose_driver.ti.dca1000.board import read_profile
from rtpose_driver.ti.profiles.profile import with_profile

SIMULATOR = "sim"
SERIAL_SCHEME, TOPIC_SCHEME = "serial://", "topic://"
LIVE_SCHEMES = (dca1000_live.SCHEME, SERIAL_SCHEME, TOPIC_SCHEME)
MAX_HEIGHT_M = 20.0

AnyFeed = TypeVar("AnyFeed", bound=Feed)


class SourceSpec(Frozen):
    """Enough to open a source, here or in another process."""

    location: str = SIMULATOR
    rig: str | None = None
    calibration: str | None = None
    profile: str | None = None
    height_m: float | None = None
    tilt_deg: float | None = None
    """How far the radar looks down."""
    points_topic: str | None = None
    scene: SceneOptions = SceneOptions()
    with_label_file: bool = Field(default=True, exclude=True)
    needs_period: bool = Field(default=True, exclude=True)
    """Points can be listed and counted without knowing the time between their frames."""

    @classmethod
    def of(
        cls,
        location: object,
        rig: object,
        calibration: object,
        *,
        profile: object = None,
        height_m: float | None = None,
        tilt_deg: float | None = None,
        points_topic: str | None = None,
        **scene: Any,
    ) -> "SourceSpec":
        """From what a user gives: names or paths. A location of None is the simulator, and other Nones are defaults."""
        options = validated(SceneOptions, {k: v for k, v in scene.items() if v is not None}, "simulation")
        fields = {
            "location": _meant_location(location, options),
            "rig": _text(rig),
            "calibration": _text(calibration),
            "profile": _text(profile),
            "height_m": height_m,
            "tilt_deg": tilt_deg,
            "points_topic": points_topic,
            "scene": options,
        }
        return validated(cls, fields, "the source's options")

    def _named_files(self) -> dict[str, Path]:
        """By field. Built-in names and live addresses are not files."""
        files = {}
        if self.location != SIMULATOR and not self.location.startswith(LIVE_SCHEMES):
            files["location"] = Path(self.location)
        if self.rig and self.rig not in BUILT_IN_RIGS:
            files["rig"] = Path(self.rig)
        if self.calibration and self.calibration != NO_CALIBRATION:
            files["calibration"] = Path(self.calibration)
        if self.profile:
            files["profile"] = Path(self.profile)
        return files

    def inputs(self) -> list[Path]:
        """Every file and folder that was named, and the source's label file. No output may replace one of them."""
        files = self._named_files()
        paths = [*files.values(), *self.scene.motions]
        if "location" in files and self.with_label_file and (labels := label_file_beside(files["location"])):
            paths.append(labels)
        return paths

    def content_key(self, source: Source | None = None) -> str:
        """Changes with whatever shapes the frames, and not with a path. Pass the `source` if it is open already."""
        source = self.open() if source is None else source
        files = self._named_files()
        recording = radar_files(files.pop("location")) if "location" in files else []
        # The source's own description stands for the files that it found by itself, such as a profile beside it.
        parts = [
            files_digest([*recording, *files.values(), *self.scene.motions]),
            source.info.model_dump_json(),
            source.metadata.model_dump_json(),
            str(self.points_topic),
            self.scene.model_dump_json(exclude={"motions"}) if self.location == SIMULATOR else source.fingerprint,
        ]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]

    def anchored(self) -> "SourceSpec":
        """The same source for a process in another folder."""
        paths = {field: str(path.absolute()) for field, path in self._named_files().items()}
        motions = tuple(path.absolute() for path in self.scene.motions)
        return self.model_copy(update=paths | {"scene": self.scene.model_copy(update={"motions": motions})})

    def members(self) -> list["SourceSpec"]:
        """The sequences of an RT-Pose download, or the recordings of MARS, if this names a folder of them."""
        if (path := self._named_files().get("location")) is None:
            return []
        members = sequence_folders(path) or mars.recordings(path)
        return [self.model_copy(update={"location": str(member)}) for member in members]

    def names_calibration(self) -> bool:
        """By its own option, or in its rig file."""
        return bool(self.calibration or (self.rig and load_rig(self.rig).calibration))

    def radar_options(self) -> RadarOptions:
        for option in ("calibration", "profile"):
            if (path := self._named_files().get(option)) and not path.is_file():
                raise InputError(f"--{option} {path} does not exist")
        if self.height_m is not None and not 0 <= self.height_m <= MAX_HEIGHT_M:
            raise InputError(f"--height is {self.height_m:g}; give metres above the floor, from 0 to {MAX_HEIGHT_M:g}")
        if self.tilt_deg is not None and abs(self.tilt_deg) > 90:
            raise InputError(f"--tilt is {self.tilt_deg:g}; give the degrees that the radar looks down, from -90 to 90")
        return RadarOptions(
            rig=load_rig(self.rig) if self.rig else None,
            rig_is_built_in=self.rig in BUILT_IN_RIGS,
            profile=self._named_files().get("profile"),
            height_m=self.height_m,
            tilt_rad=None if self.tilt_deg is None else math.radians(self.tilt_deg),
            points_topic=self.points_topic,
            needs_period=self.needs_period,
        )

    def live(self, *, follow: bool, serial_port: str | None) -> LiveSource | None:
        """None if this is a recording."""
        if serial_port and not self.location.startswith((dca1000_live.SCHEME, SERIAL_SCHEME)):
            raise InputError(f"--serial-port configures a board, for {dca1000_live.SCHEME} or {SERIAL_SCHEME} sources")
        if not (follow or self.location.startswith(LIVE_SCHEMES)):
            return None
        options = self.radar_options()
        return self._finished(self._live(options, serial_port), options)

    def _live(self, options: RadarOptions, serial_port: str | None) -> LiveSource:
        if self.location.startswith(SERIAL_SCHEME):
            from rtpose_driver.sources.serial_live import SerialStream

            return SerialStream(self.location, options, serial_port)
        if self.location.startswith(TOPIC_SCHEME):
            from rtpose_driver.sources.topic_live import TopicStream

            return TopicStream(self.location, options)
        if self.location.startswith(dca1000_live.SCHEME):
            return dca1000_live.Dca1000Stream(
                self.location, options.rig, self.calibration, options.profile, serial_port
            )
        path = Path(self.location)
        may_grow = (path.is_dir() and not storage_files(path)) if path.exists() else path.absolute().parent.is_dir()
        if self.location == SIMULATOR or not may_grow:
            raise InputError(f"--follow needs the folder that a cascade board writes to, and {path} is none")
        return GrowingCapture(path, options.rig, self.calibration, options.profile)

    def open(self, bag: Bag | None = None) -> Source:
        """Pass the location's `bag` if it is open already."""
        if self.location.startswith(LIVE_SCHEMES):
            raise InputError(
                f"{self.location} is live and has no end; record it first, "
                f"with `rtpose bringup --source {self.location} --record BAG --duration SECONDS`"
            )
        options = self.radar_options()
        if self.location == SIMULATOR:
            return self._simulation(options)
        path = Path(self.location)
        source = self._finished(self._recording(path, options, bag), options)
        if self.with_label_file and (label_file := label_file_beside(path)):
            source.label_file = read_label_file(label_file, len(source), source.label_target()) or None
            if source.label_file is None:
                source.notes += (f"{label_file} is empty, so it is not used",)
        return source

    def _simulation(self, options: RadarOptions) -> Source:
        from rtpose_driver.sources.simulation import Simulation  # its imports would slow every other source

        if self.calibration not in (None, NO_CALIBRATION):
            raise InputError("--calibration FILE suits only its own board; the simulator brings its own")
        rig: Rig = options.rig or load_rig(PAPER_RIG)
        if options.profile:
            rig = with_profile(rig, read_profile(options.profile))
        return Simulation(options.adjusted_rig(rig), self.scene, ideal_channels=self.calibration is not None)

    def _recording(self, path: Path, options: RadarOptions, bag: Bag | None) -> Source:
        if not (path.exists() or is_sequence(path)):
            raise InputError(f"{path} does not exist")
        if file_numbers(path):
            return CascadeCapture(path, options.rig, self.calibration, options.profile)
        if is_sequence(path):
            return DownloadSequence(path, options.rig, self.calibration, options.profile)
        if storage_files(path):
            return open_bag(bag or Bag(path), options, self.calibration)
        if CHIP_FILE.fullmatch(path.name):
            raise InputError(f"{path} is one chip's part of a cascade capture; name its folder")
        suffix = path.suffix.lower() if path.is_file() else None
        if suffix == dca1000_file.SUFFIX:
            return dca1000_file.Dca1000File(path, options.rig, self.calibration, options.profile)
        if suffix == point_csv.SUFFIX:
            return point_csv.open_csv(path, options)
        if suffix == ".dat":
            from rtpose_driver.sources.ti_dat import open_dat

            return open_dat(path, options)
        if mars.is_recording(path):
            return mars.MarsRecording(path, options)
        if sequences := sequence_folders(path):
            raise InputError(f"{path} is a whole download; name one sequence, such as {sequences[0]}")
        if recordings := mars.recordings(path):
            raise InputError(f"{path} holds {len(recordings)} recordings of MARS; name one, such as {recordings[0]}")
        raise InputError(
            f"{path} is not a source: expected {SIMULATOR}, a bag, a TI capture folder (master_0000_data.bin and the "
            "rest), a DCA1000 .bin file, a sequence folder of the RT-Pose download, or points in a .csv file, "
            "a TI .dat file or a radar_dataN.mat of MARS"
        )

    def _finished(self, feed: AnyFeed, options: RadarOptions) -> AnyFeed:
        """Apply the options that mean the same for every kind of source."""
        if isinstance(feed.info, PointInfo):
            if self.calibration not in (None, NO_CALIBRATION):
                raise InputError(f"--calibration corrects raw ADC, and {feed.name} holds a radar's own points")
            if isinstance(feed, PointSource) and not isinstance(feed, CloudBag):
                feed.transforms = options.transforms(feed.info.radar.mount)
        elif options.moves_radar:
            mount = options.adjusted(feed.info.radar.mount)
            feed.info = feed.info.model_copy(update={"radar": feed.info.radar.model_copy(update={"mount": mount})})
            feed.transforms = transforms_at(feed.transforms, feed.radar_frame, mount)
        return feed


def _text(name: object) -> str | None:
    return None if name is None else str(name)


def _meant_location(location: object, scene: SceneOptions) -> str:
    """A bag may be named like the simulator. It is meant, unless a scene is asked for."""
    as_path = f"./{SIMULATOR}"
    if location is None:
        return SIMULATOR
    if str(location) != SIMULATOR or not storage_files(Path(SIMULATOR)):
        return str(location)
    if isinstance(location, PathLike):
        return as_path
    if scene.model_fields_set:
        note(f"A scene is given, so {SIMULATOR} is the simulator. The bag of that name is {as_path}.")
        return SIMULATOR
    note(f"Reading the bag {as_path}. For the simulator, give a scene option, such as --seed 0.")
    return as_path


def opened(spec: SourceSpec, *, check_all: bool = False) -> Source:
    """The source, after saying what is wrong with it: offline, nothing goes missing silently.

    With `check_all`, even a large bag's checksums are verified first, so that a damaged frame stops nothing.
    """
    path = Path(spec.location)
    is_bag = spec.location != SIMULATOR and storage_files(path) and not file_numbers(path)
    source = spec.open(Bag(path, check_all=True) if check_all and is_bag else None)
    for text in remarks(source):
        note(text)
    return source


def remarks(source: Source) -> list[str]:
    texts = [f"{text}." for text in source.notes]
    texts += [f"{source.name}: {text}." for text in source.damage]
    if isinstance(source.info, PointInfo) and not source.info.radar.measures_elevation:
        texts.append(f"{source.name}: {NO_ELEVATION}.")
    if source.incomplete:
        count, first = len(source.incomplete), min(source.incomplete)
        texts.append(
            f"{source.name}: {count} of {len(source)} frames are incomplete or all zeros (first: {first}), "
            "and are skipped."
        )
    if lost := source.lost_after().sum():
        texts.append(f"{source.name}: {lost} frames were dropped before they were stored.")
    return texts
