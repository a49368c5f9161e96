"""What the user says about a radar, and how that is weighed against what a source says itself."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.progress import note
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.radar import PointRadar
from rtpose_core.rig.rig import Rig
from rtpose_core.rig.transforms import BASE_FRAME, RADAR_FRAME, Mount, Transform, pose_between
from rtpose_core.schema import Frozen, validated

if TYPE_CHECKING:
    from rtpose_driver.ti.profiles.point_profile import PointProfile

ON_THE_FLOOR = Mount(xyz_m=(0, 0, 0))
PERIOD_TOLERANCE = 0.1
STAND_IN_PERIOD_S = 0.1


class RadarOptions(Frozen):
    rig: Rig | None = None
    rig_is_built_in: bool = False
    """Then its mount and its frame period are only examples, and count when nothing else gives them."""
    profile: Path | None = None
    height_m: float | None = None
    tilt_rad: float | None = None
    """How far the radar looks down."""
    points_topic: str | None = None
    needs_period: bool = True

    @property
    def rig_file(self) -> Rig | None:
        return None if self.rig_is_built_in else self.rig

    @property
    def moves_radar(self) -> bool:
        return self.height_m is not None or self.tilt_rad is not None

    def point_radar(
        self, name: str, *, period_s: float | None, mount: Mount | None = None, measures_elevation: bool
    ) -> PointRadar:
        """`period_s` and `mount` are what the reader knows, and None where it does not."""
        profile = self._point_profile()
        known_mount = self._known_mount(name, profile, mount)
        known_period_s = self._period_s(name, profile, period_s)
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
        return rig_at(rig, self.adjusted(rig.radar.mount))

    def transforms(self, mount: Mount) -> tuple[Transform, ...]:
        """For a radar of points on this mount, with the LiDAR and cameras of a rig file."""
        if self.rig_file is None:
            return (Transform(BASE_FRAME, RADAR_FRAME, mount.matrix),)
        return rig_at(self.rig_file, mount).transforms()

    def lens_in_place_of(self, own: Lens | None, side: str, name: str) -> Lens | None:
        """A camera's place is fitted for one lens. So where a rig file gives the place, it gives the lens too."""
        camera = self.rig_file.cameras.by_side().get(side) if self.rig_file else None
        if own and camera and (difference := camera.difference(own)):
            note(f"The {side} camera's lens comes from --rig, and not from {name}: {difference}.")
            return camera
        return None

    def _point_profile(self) -> "PointProfile | None":
        if self.profile is None:
            return None
        from rtpose_driver.ti.profiles.point_profile import read_point_profile

        return read_point_profile(self.profile)

    def _period_s(self, name: str, profile: "PointProfile | None", own_s: float | None) -> float | None:
        """A source's own stamps were measured, so they come first."""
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

    def _known_mount(self, name: str, profile: "PointProfile | None", own: Mount | None) -> Mount | None:
        """The first that gives one. Where a later one would level the points differently, that is said."""
        offers = {
            "--rig": self.rig_file.radar.mount if self.rig_file else None,
            "the profile's sensorPosition": profile.mount if profile else None,
            "the recording's own": own,
        }
        mounts = [(origin, mount) for origin, mount in offers.items() if mount]
        if mounts:
            winner, chosen = mounts[0]
            for loser, other in mounts[1:]:
                if difference := self.adjusted(chosen).difference(self.adjusted(other)):
                    note(f"{name}: the mount of {winner} replaces {loser}: {difference}.")
            return chosen
        if self.rig is None:
            return None
        example = self.rig.radar.mount
        if self.height_m is None:
            note(f"{name}: taking the built-in rig's height of {example.xyz_m[2]:g} m; --height gives yours.")
        return example


def rig_at(rig: Rig, mount: Mount) -> Rig:
    """The rig moved as one body until its radar is on this mount, so that its sensors stay calibrated to each other."""
    if mount == rig.radar.mount:
        return rig
    shift = mount.matrix @ np.linalg.inv(rig.radar.mount.matrix)
    moved = {
        name: sensor.model_copy(update={"mount": Mount.of(shift @ sensor.mount.matrix)})
        for name, sensor in rig.sensors().items()
    }
    lidar = moved.pop("lidar", None)
    radar = rig.radar.model_copy(update={"mount": mount})
    return rig.model_copy(update={"radar": radar, "lidar": lidar, "cameras": rig.cameras.model_copy(update=moved)})


def transforms_at(transforms: tuple[Transform, ...], radar_frame: str, mount: Mount) -> tuple[Transform, ...]:
    """The same as `rig_at`, for a rig that is known only by its fixed joints."""
    for base in sorted({joint.parent for joint in transforms if joint.parent.endswith(BASE_FRAME)}):
        if (before := pose_between(transforms, radar_frame, base)) is not None:
            shift = mount.matrix @ np.linalg.inv(before)
            return tuple(
                Transform(base, joint.child, shift @ joint.matrix) if joint.parent == base else joint
                for joint in transforms
            )
    return transforms
