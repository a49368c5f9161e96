"""What the user says about a radar, and how that is weighed against what a source says itself."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.progress import note
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.radar import PointRadar
from rtpose_core.rig.rig import Rig
from rtpose_core.rig.transforms import BASE_FRAME, LIDAR, RADAR_FRAME, Mount, Transform, pose_between
from rtpose_core.schema import Frozen, validated
from rtpose_driver.ti.cascade.calibration import NO_CALIBRATION
from rtpose_driver.ti.profiles.point_profile import PointProfile, read_point_profile

ON_THE_FLOOR = Mount(xyz_m=(0, 0, 0))
PERIOD_TOLERANCE = 0.1
"""The share by which a source's period may differ from its profile's."""
STAND_IN_PERIOD_S = 0.1
"""Where no period is known or needed, this one keeps the frames in order."""


class RadarOptions(Frozen):
    """The user's options, as every kind of source is given them. None means that an option was not given."""

    rig: Rig | None = None
    rig_is_built_in: bool = False
    """A built-in rig's mount and frame period are only examples, which count when nothing else gives them."""
    calibration: str | None = None
    """A file, or `NO_CALIBRATION`."""
    profile: Path | None = None
    height_m: float | None = None
    tilt_rad: float | None = None
    """How far the radar looks down."""
    points_topic: str | None = None
    serial_port: str | None = None
    """The command port of a live board, to which its profile is sent."""
    needs_period: bool = True

    @property
    def rig_file(self) -> Rig | None:
        """The rig, if it is the user's own."""
        return None if self.rig_is_built_in else self.rig

    @property
    def has_calibration_file(self) -> bool:
        return self.calibration not in (None, NO_CALIBRATION)

    @property
    def moves_radar(self) -> bool:
        """Whether --height or --tilt was given."""
        return self.height_m is not None or self.tilt_rad is not None

    def point_radar(
        self, name: str, *, period_s: float | None, mount: Mount | None = None, measures_elevation: bool
    ) -> PointRadar:
        """The radar of a source of points. `period_s` and `mount` are what the source itself says, or None."""
        profile = read_point_profile(self.profile) if self.profile else None
        known_mount = self._known_mount(name, profile, mount)
        known_period_s = self._known_period_s(name, profile, period_s)
        fields = {
            "frame_period_s": known_period_s or STAND_IN_PERIOD_S,
            "period_known": known_period_s is not None,
            "mount": self.adjusted(known_mount or ON_THE_FLOOR),
            "height_known": known_mount is not None or self.height_m is not None,
            "measures_elevation": measures_elevation,
        }
        return validated(PointRadar, fields, name)

    def adjusted(self, mount: Mount) -> Mount:
        """The mount with --height and --tilt in place of its own."""
        x_m, y_m, height_m = mount.xyz_m
        roll_rad, pitch_rad, yaw_rad = mount.rpy_rad
        if self.height_m is not None:
            height_m = self.height_m
        if self.tilt_rad is not None:
            pitch_rad = self.tilt_rad
        return Mount(xyz_m=(x_m, y_m, height_m), rpy_rad=(roll_rad, pitch_rad, yaw_rad))

    def adjusted_rig(self, rig: Rig) -> Rig:
        """The whole rig, moved so that its radar has the --height and the --tilt."""
        return rig_at(rig, self.adjusted(rig.radar.mount))

    def transforms(self, mount: Mount) -> tuple[Transform, ...]:
        """The transforms of a radar of points on this mount, and of the LiDAR and cameras of a rig file."""
        if self.rig_file is None:
            return (Transform(BASE_FRAME, RADAR_FRAME, mount.matrix),)
        return rig_at(self.rig_file, mount).transforms()

    def replacement_lens(self, own: Lens | None, side: str, name: str) -> Lens | None:
        """The rig file's lens for a camera, if it differs from the source's `own`. The user is then told.

        A camera's place is fitted for one lens. So where a rig file gives the place, it must give the lens too.
        """
        camera = self.rig_file.cameras.by_side().get(side) if self.rig_file else None
        if own is None or camera is None:
            return None
        difference = camera.difference(own)
        if not difference:
            return None
        note(f"The {side} camera's lens comes from --rig, and not from {name}: {difference}.")
        return camera

    def _known_period_s(self, name: str, profile: PointProfile | None, own_s: float | None) -> float | None:
        """The source's own period, since it was measured. Failing that the profile's, and then the rig's."""
        if own_s is not None:
            if profile and abs(profile.frame_period_s - own_s) > PERIOD_TOLERANCE * own_s:
                raise InputError(
                    f"{name} has a frame every {1e3 * own_s:.4g} ms, and {self.profile} says "
                    f"{1e3 * profile.frame_period_s:.4g} ms; name the profile that it was recorded with, or none"
                )
            return own_s
        if profile:
            return profile.frame_period_s
        if self.rig is None:
            problem = f"{name} does not tell the time between its frames"
            remedy = "pass --profile with the board's .cfg, or --rig with a rig file"
            if self.needs_period:
                raise InputError(f"{problem}; {remedy}")
            note(f"{problem}, so no time is given. For that, {remedy}.")
            return None
        period_s = self.rig.radar.frame_period_s
        if self.rig_is_built_in:
            note(f"{name}: taking the built-in rig's {1e3 * period_s:g} ms between frames; --profile gives yours.")
        return period_s

    def _known_mount(self, name: str, profile: PointProfile | None, own: Mount | None) -> Mount | None:
        """The mount of a rig file, the profile, the source or a built-in rig: the first of these that has one.

        If another would level the points differently, the user is told.
        """
        mounts = []
        if self.rig_file:
            mounts.append(("--rig", self.rig_file.radar.mount))
        if profile and profile.mount:
            mounts.append(("the profile's sensorPosition", profile.mount))
        if own:
            mounts.append(("the recording's own", own))
        if not mounts:
            return self._example_mount(name)

        chosen_origin, chosen = mounts[0]
        for other_origin, other in mounts[1:]:
            difference = self.adjusted(chosen).difference(self.adjusted(other))
            if difference:
                note(f"{name}: the mount of {chosen_origin} replaces {other_origin}: {difference}.")
        return chosen

    def _example_mount(self, name: str) -> Mount | None:
        if self.rig is None:
            return None
        mount = self.rig.radar.mount
        if self.height_m is None:
            note(f"{name}: taking the built-in rig's height of {mount.xyz_m[2]:g} m; --height gives yours.")
        return mount


def rig_at(rig: Rig, mount: Mount) -> Rig:
    """The rig moved as one body until its radar is on this mount, so that its sensors stay calibrated to each other."""
    if mount == rig.radar.mount:
        return rig
    shift = mount.matrix @ np.linalg.inv(rig.radar.mount.matrix)
    moved = {
        name: sensor.model_copy(update={"mount": Mount.of(shift @ sensor.mount.matrix)})
        for name, sensor in rig.sensors().items()
    }
    lidar = moved.pop(LIDAR, None)
    cameras = rig.cameras.model_copy(update=moved)
    radar = rig.radar.model_copy(update={"mount": mount})
    return rig.model_copy(update={"radar": radar, "lidar": lidar, "cameras": cameras})


def transforms_at(transforms: tuple[Transform, ...], radar_frame: str, mount: Mount) -> tuple[Transform, ...]:
    """The same as `rig_at`, for a rig that is known only by its transforms. Their frames may have a prefix."""
    base_frames = {transform.parent for transform in transforms if transform.parent.endswith(BASE_FRAME)}
    for base in sorted(base_frames):
        old_pose = pose_between(transforms, radar_frame, base)
        if old_pose is not None:
            shift = mount.matrix @ np.linalg.inv(old_pose)
            return tuple(
                Transform(base, transform.child, shift @ transform.matrix) if transform.parent == base else transform
                for transform in transforms
            )
    return transforms


def one_for_each_child(transforms: Iterable[Transform]) -> tuple[Transform, ...]:
    """Of several transforms that place the same frame, only the last is kept."""
    by_child = {transform.child: transform for transform in transforms}
    return tuple(by_child.values())
