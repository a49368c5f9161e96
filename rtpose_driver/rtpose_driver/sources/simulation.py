"""`sim`: the simulator as a source."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames import AdcFrame, Header, Reading, RigFrame
from rtpose_core.progress import tracked
from rtpose_core.rig import Rig
from rtpose_core.sensor_messages import camera_readings, cloud_reading
from rtpose_core.skeleton import Labels, Person
from rtpose_core.transforms import transformed
from rtpose_driver.simulator.camera import SimulatedCamera
from rtpose_driver.simulator.lidar import scan
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.simulator.radar import SimulatedRadar
from rtpose_driver.simulator.scene import Scene
from rtpose_driver.sources.source import Metadata, Source

MAX_RENDERED_BYTES = 2**31


class Simulation(Source):
    def __init__(self, rig: Rig, options: SceneOptions, *, ideal_channels: bool = False) -> None:
        self._rig, self._seed, self._chirp = rig, options.seed, rig.radar.chirp
        self._scene = Scene.drawn(options, rig.radar.mount)
        self._radar = SimulatedRadar(rig.radar, self._scene, options.seed, ideal_channels=ideal_channels)
        self._cameras = {side: SimulatedCamera(lens, self._scene) for side, lens in rig.cameras.by_side().items()}
        self._to_radar = np.linalg.inv(rig.radar.mount.matrix)
        self._rendered: list[np.ndarray] = []

        self.name, self.info, self.transforms = f"sim-{options.seed}", self._radar.info, rig.transforms()
        self.frame_count = max(1, round(options.seconds / self._chirp.frame_period_s))
        actions = {motion.name if motion.repeats else "recorded" for motion in self._scene.motions}
        self.metadata = Metadata(
            subjects=tuple(sorted({motion.subject for motion in self._scene.motions if motion.subject})),
            action=min(actions) if len(actions) == 1 else "mixed" if actions else "nobody",
            location="outdoor" if self._scene.room.outdoor else "indoor",
        )

    def prepare_to_play(self) -> None:
        """Render the ADC ahead: two cores cannot both simulate a radar and keep up with it."""
        frame_bytes = self._rig.radar.frame_bytes
        if self.frame_count * frame_bytes > MAX_RENDERED_BYTES:
            longest_s = MAX_RENDERED_BYTES // frame_bytes * self._chirp.frame_period_s
            raise InputError(f"a live simulation loops at most {longest_s:.1f} s of this radar; lower --seconds")
        self._rendered = [self._radar.samples(n) for n in tracked(range(self.frame_count), "Simulating")]
        for camera in self._cameras.values():
            camera.image(0)

    def frames(self, start: int = 0, *, readings: bool = False) -> Iterator[RigFrame]:
        for number in range(start, self.frame_count):
            start_s = number * self._chirp.frame_period_s
            # The radar integrates over its chirps, so the truth, and what the others see, is their middle.
            time_s, stamp_ns = start_s + self._chirp.active_time_s / 2, round(start_s * 1e9)
            samples = self._rendered[number] if self._rendered else self._radar.samples(number)
            joints = [transformed(self._to_radar, person) for person in self._scene.joints(time_s)]
            yield RigFrame(
                AdcFrame(Header(stamp_ns), number, samples),
                Labels(tuple(Person(index, 1.0, person) for index, person in enumerate(joints))),
                tuple(self._readings(stamp_ns, start_s, time_s)) if readings else (),
            )

    def _readings(self, stamp_ns: int, start_s: float, time_s: float) -> Iterator[Reading]:
        if lidar := self._rig.lidar:
            period_s = self._chirp.frame_period_s
            yield cloud_reading(stamp_ns, partial(scan, lidar, self._scene, start_s, period_s, time_s, self._seed))
        for side, lens in self._rig.cameras.by_side().items():
            yield from camera_readings(side, stamp_ns, lens, partial(self._cameras[side].image, time_s))
