"""What the user gave as SOURCE, with its options, and how that becomes an open source."""

import hashlib
import math
from os import PathLike
from pathlib import Path

from pydantic import Field

from rtpose_core.bags.reader import Bag
from rtpose_core.errors import InputError
from rtpose_core.labels.label_file import label_file_beside
from rtpose_core.progress import note
from rtpose_core.rig.rig import BUILT_IN_RIGS, PAPER_RIG, load_rig
from rtpose_core.schema import Frozen, validated
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources import kinds
from rtpose_driver.sources.content_key import files_digest
from rtpose_driver.sources.kinds import SIMULATOR
from rtpose_driver.sources.live.growing_capture import GrowingCapture, may_be_growing
from rtpose_driver.sources.live_source import LiveSource
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.sources.source import Source
from rtpose_driver.sources.stored.any_bag import is_bag, source_of_bag
from rtpose_driver.ti.cascade.calibration import NO_CALIBRATION
from rtpose_driver.ti.profiles.profile import with_profile
from rtpose_driver.ti.profiles.reading import read_profile

MAX_HEIGHT_M = 20.0
MAX_TILT_DEG = 90

NameOrPath = str | PathLike[str]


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
    """Whether a label file beside the source is read."""
    needs_period: bool = Field(default=True, exclude=True)
    """Points can be listed and counted without knowing the time between their frames."""

    @classmethod
    def of(
        cls,
        location: NameOrPath | None,
        rig: NameOrPath | None,
        calibration: NameOrPath | None,
        *,
        profile: NameOrPath | None = None,
        height_m: float | None = None,
        tilt_deg: float | None = None,
        points_topic: str | None = None,
        **scene: object,
    ) -> "SourceSpec":
        """From what a user gives. A location of None is the simulator, and any other None is that option's default.

        `scene` holds fields of `SceneOptions`.
        """
        given_scene = {name: value for name, value in scene.items() if value is not None}
        scene_options = validated(SceneOptions, given_scene, "simulation")
        fields = {
            "location": _meant_location(location, scene_options),
            "rig": _as_text(rig),
            "calibration": _as_text(calibration),
            "profile": _as_text(profile),
            "height_m": height_m,
            "tilt_deg": tilt_deg,
            "points_topic": points_topic,
            "scene": scene_options,
        }
        return validated(cls, fields, "the source's options")

    def open(self, bag: Bag | None = None) -> Source:
        """Open a recording or the simulator. Pass the location's `bag` if it is open already."""
        if kinds.live_kind(self.location):
            raise InputError(
                f"{self.location} is live and has no end; record it first, "
                f"with `rtpose bringup --source {self.location} --record BAG --duration SECONDS`"
            )
        options = self.radar_options()
        if self.location == SIMULATOR:
            return _simulation(self.scene, options)

        path = Path(self.location)
        source = source_of_bag(bag, options) if bag else kinds.stored_kind(path).open(path, options)
        source.apply_options(options)
        label_file = label_file_beside(path) if self.with_label_file else None
        if label_file:
            source.use_label_file(label_file)
        return source

    def live(self, *, follow: bool, serial_port: str | None) -> LiveSource | None:
        """The live source, or None if this is a recording. With `follow`, a capture is read while it is written."""
        if serial_port:
            kinds.check_takes_serial_port(self.location)
        kind = kinds.live_kind(self.location)
        if kind is None and not follow:
            return None

        options = self.radar_options(serial_port)
        path = Path(self.location)
        if kind is not None:
            source = kind.open(self.location, options)
        elif self.location != SIMULATOR and may_be_growing(path):
            source = GrowingCapture(path, options)
        else:
            raise InputError(f"--follow needs the folder that a cascade board writes to, and {path} is none")
        source.apply_options(options)
        return source

    def radar_options(self, serial_port: str | None = None) -> RadarOptions:
        """The options that describe the radar, checked, and with the rig loaded."""
        files = self._named_files()
        for option in ("calibration", "profile"):
            if option in files and not files[option].is_file():
                raise InputError(f"--{option} {files[option]} does not exist")
        if self.height_m is not None and not 0 <= self.height_m <= MAX_HEIGHT_M:
            raise InputError(f"--height is {self.height_m:g}; give metres above the floor, from 0 to {MAX_HEIGHT_M:g}")
        if self.tilt_deg is not None and abs(self.tilt_deg) > MAX_TILT_DEG:
            raise InputError(
                f"--tilt is {self.tilt_deg:g}; give the degrees that the radar looks down, "
                f"from -{MAX_TILT_DEG} to {MAX_TILT_DEG}"
            )
        return RadarOptions(
            rig=load_rig(self.rig) if self.rig else None,
            rig_is_built_in=self.rig in BUILT_IN_RIGS,
            calibration=self.calibration,
            profile=files.get("profile"),
            height_m=self.height_m,
            tilt_rad=None if self.tilt_deg is None else math.radians(self.tilt_deg),
            points_topic=self.points_topic,
            serial_port=serial_port,
            needs_period=self.needs_period,
        )

    def names_calibration(self) -> bool:
        """Whether a calibration is given, by its own option or in the rig file."""
        if self.calibration:
            return True
        return bool(self.rig and load_rig(self.rig).calibration)

    def members(self) -> list["SourceSpec"]:
        """One spec for each recording, if the location is the folder of a published dataset such as MARS."""
        folder = self._named_files().get("location")
        if folder is None:
            return []
        return [self.model_copy(update={"location": str(member)}) for member in kinds.members(folder)]

    def inputs(self) -> list[Path]:
        """Every file and folder that was named, and the source's label file. No output may replace one of them."""
        files = self._named_files()
        paths = [*files.values(), *self.scene.motions]
        if "location" in files and self.with_label_file:
            label_file = label_file_beside(files["location"])
            if label_file:
                paths.append(label_file)
        return paths

    def content_key(self, source: Source | None = None) -> str:
        """A key that changes with whatever shapes the frames, and not with a path. Pass the `source` if it is open."""
        if source is None:
            source = self.open()
        files = self._named_files()
        recording = files.pop("location", None)
        if recording is None:
            data_files = []
            # A rig that stands keeps the key that it has in datasets from before rigs could drive.
            left_out = {"motions"} if any(self.scene.drive) else {"motions", "drive"}
            frames_key = self.scene.model_dump_json(exclude=left_out)
        else:
            data_files = kinds.stored_kind(recording).data_files(recording)
            frames_key = source.fingerprint
        # The source's own description stands for the files that it found by itself, such as a profile beside it.
        parts = [
            files_digest([*data_files, *files.values(), *self.scene.motions]),
            source.info.model_dump_json(),
            source.metadata.model_dump_json(),
            str(self.points_topic),
            frames_key,
        ]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]

    def anchored(self) -> "SourceSpec":
        """The same spec with absolute paths, for a process that runs in another folder."""
        paths = {field: str(path.absolute()) for field, path in self._named_files().items()}
        motions = tuple(path.absolute() for path in self.scene.motions)
        scene = self.scene.model_copy(update={"motions": motions})
        return self.model_copy(update={**paths, "scene": scene})

    def _named_files(self) -> dict[str, Path]:
        """The fields that name a file or a folder, and not something built in or a live address."""
        files = {}
        if self.location != SIMULATOR and not kinds.live_kind(self.location):
            files["location"] = Path(self.location)
        if self.rig and self.rig not in BUILT_IN_RIGS:
            files["rig"] = Path(self.rig)
        if self.calibration and self.calibration != NO_CALIBRATION:
            files["calibration"] = Path(self.calibration)
        if self.profile:
            files["profile"] = Path(self.profile)
        return files


def opened(spec: SourceSpec, *, check_all: bool = False) -> Source:
    """Open the source, and tell the user what is wrong with it, so that nothing goes missing silently.

    With `check_all`, even a large bag's checksums are verified first, so that a damaged frame stops nothing later.
    """
    path = Path(spec.location)
    if check_all and spec.location != SIMULATOR and kinds.opens_as_bag(path):
        source = spec.open(Bag(path, check_all=True))
    else:
        source = spec.open()
    for remark in source.remarks():
        note(remark)
    return source


def _simulation(scene: SceneOptions, options: RadarOptions) -> Source:
    from rtpose_driver.sources.simulation import Simulation  # its imports would slow every other source

    if options.has_calibration_file:
        raise InputError("--calibration FILE suits only its own board; the simulator brings its own")
    rig = options.rig or load_rig(PAPER_RIG)
    if options.profile:
        rig = with_profile(rig, read_profile(options.profile))
    return Simulation(options.adjusted_rig(rig), scene, ideal_channels=options.calibration == NO_CALIBRATION)


def _as_text(name: NameOrPath | None) -> str | None:
    return None if name is None else str(name)


def _meant_location(location: NameOrPath | None, scene: SceneOptions) -> str:
    """A bag in the working folder may be named like the simulator. The bag is meant, unless a scene is given."""
    if location is None:
        return SIMULATOR
    if str(location) != SIMULATOR or not is_bag(Path(SIMULATOR)):
        return str(location)
    bag_path = f"./{SIMULATOR}"
    if isinstance(location, PathLike):
        return bag_path
    if scene.model_fields_set:
        note(f"A scene is given, so {SIMULATOR} is the simulator. The bag of that name is {bag_path}.")
        return SIMULATOR
    note(f"Reading the bag {bag_path}. For the simulator, give a scene option, such as --seed 0.")
    return bag_path
