"""`sim`: the simulator as a source."""

from functools import partial

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import AdcFrame, Header, Reading
from rtpose_core.frames.odometry import OdometrySample
from rtpose_core.messages.sensors import cloud_reading, image_reading, lens_reading
from rtpose_core.people.skeleton import Labels, Person
from rtpose_core.progress import with_progress
from rtpose_core.rig.radar import Radar
from rtpose_core.rig.rig import Rig
from rtpose_core.rig.transforms import transformed
from rtpose_driver.metadata import Metadata
from rtpose_driver.simulator.adc.radar import SimulatedRadar
from rtpose_driver.simulator.camera import SimulatedCamera
from rtpose_driver.simulator.lidar import scan
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.simulator.scene import Scene
from rtpose_driver.sources.source import FIRST_STAMP_NS, Source

MAX_RENDERED_BYTES = 2**31
ODOMETRY_PERIOD_NS = 20_000_000


class Simulation(Source):
    """One scene as a rig's radar, LiDAR and cameras record it, with the true joints as its labels."""

    def __init__(self, rig: Rig, options: SceneOptions, *, ideal_channels: bool = False) -> None:
        self._rig = rig
        self._seed = options.seed
        self._chirp = rig.radar.chirp
        self._scene = Scene.drawn(options, rig.radar.mount)
        if options.distance_m:
            _check_reach(options.distance_m[1], self._scene, rig.radar)
        self._radar = SimulatedRadar(rig.radar, self._scene, options, ideal_channels=ideal_channels)
        self._cameras = {side: SimulatedCamera(camera, self._scene) for side, camera in rig.cameras.by_side().items()}
        self._to_radar = np.linalg.inv(rig.radar.mount.matrix)
        self._rendered: list[np.ndarray] = []

        self.name = f"sim-{options.seed}"
        self.info = self._radar.info
        self.transforms = rig.transforms()
        self.metadata = _metadata(self._scene)
        frame_count = max(1, round(options.seconds / self._chirp.frame_period_s))
        self.stamps_ns = FIRST_STAMP_NS + np.arange(frame_count) * self._chirp.frame_period_ns
        if self._scene.route.moves:
            self.set_drive(self._odometry_samples())

    def prepare_to_play(self) -> None:
        """Render the ADC ahead: two cores cannot both simulate a radar and keep up with it."""
        frame_bytes = self._rig.radar.frame_bytes
        if len(self) * frame_bytes > MAX_RENDERED_BYTES:
            longest_s = MAX_RENDERED_BYTES // frame_bytes * self._chirp.frame_period_s
            raise InputError(f"a live simulation loops at most {longest_s:.1f} s of this radar; lower --seconds")
        self._rendered = [self._radar.samples(number) for number in with_progress(range(len(self)), "Simulating")]
        # A camera's first image is slow, because it draws the empty room.
        for camera in self._cameras.values():
            camera.image(0)

    def read(self, number: int) -> AdcFrame:
        samples = self._rendered[number] if self._rendered else self._radar.samples(number)
        return AdcFrame(Header(int(self.stamps_ns[number])), number, samples)

    def own_labels(self, number: int) -> Labels:
        time_s = self._middle_s(number)
        to_radar = self._to_radar @ np.linalg.inv(self._scene.route.pose(time_s))
        people = []
        for index, joints in enumerate(self._scene.joints(time_s)):
            people.append(Person(id=index, score=1.0, joints=transformed(to_radar, joints)))
        return Labels(tuple(people))

    def readings(self, number: int) -> tuple[Reading, ...]:
        """The scan and the images are rendered only when someone asks a reading for its message."""
        stamp_ns = int(self.stamps_ns[number])
        time_s = self._middle_s(number)
        readings = []
        if self._rig.lidar:
            points = partial(scan, self._rig.lidar, self._scene, time_s, self._chirp.frame_period_s, self._seed)
            readings.append(cloud_reading(stamp_ns, points))
        for side, camera in self._rig.cameras.by_side().items():
            pixels = partial(self._cameras[side].image, time_s)
            readings.append(image_reading(side, stamp_ns, pixels))
            readings.append(lens_reading(side, stamp_ns, camera))
        return tuple(readings)

    def _odometry_samples(self) -> list[OdometrySample]:
        """Like the other sensors, it tells at a frame's stamp what holds in the middle of that frame."""
        return [
            self._scene.route.odometry(self._middle_s(0) + elapsed_ns / 1e9, FIRST_STAMP_NS + elapsed_ns)
            for elapsed_ns in range(0, len(self) * self._chirp.frame_period_ns, ODOMETRY_PERIOD_NS)
        ]

    def _middle_s(self, number: int) -> float:
        """The radar integrates over its chirps, so the truth, and what the other sensors see, is their middle."""
        return number * self._chirp.frame_period_s + self._chirp.active_time_s / 2


def _check_reach(distance_m: float, scene: Scene, radar: Radar) -> None:
    place_m = radar.mount.xyz_m
    distance_m += np.linalg.norm(scene.route.track_m(place_m) - place_m, axis=1).max()
    if distance_m > radar.chirp.max_range_m:
        from_where = " from the far end of the drive" if scene.route.moves else ""
        raise InputError(
            f"--distance reaches {distance_m:.3g} m{from_where}, and this chirp only "
            f"{radar.chirp.max_range_m:.1f} m; lower it, or give another --profile"
        )


def _metadata(scene: Scene) -> Metadata:
    actions = {motion.action for motion in scene.motions}
    if not actions:
        action = "nobody"
    elif len(actions) == 1:
        action = actions.pop()
    else:
        action = "mixed"
    subjects = {motion.subject for motion in scene.motions if motion.subject}
    location = "outdoor" if scene.room.outdoor else "indoor"
    return Metadata(subjects=tuple(sorted(subjects)), action=action, location=location)
