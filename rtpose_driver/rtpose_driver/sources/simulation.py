"""`sim`: the simulator as a source."""

from functools import partial

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import AdcFrame, Header, Reading
from rtpose_core.messages.sensors import cloud_reading, image_reading, lens_reading
from rtpose_core.people.skeleton import Labels, Person
from rtpose_core.progress import tracked
from rtpose_core.rig.rig import Rig
from rtpose_core.rig.transforms import transformed
from rtpose_driver.simulator.camera import SimulatedCamera
from rtpose_driver.simulator.lidar import scan
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.simulator.radar import SimulatedRadar
from rtpose_driver.simulator.scene import Scene
from rtpose_driver.sources.source import FIRST_STAMP_NS, Metadata, Source

MAX_RENDERED_BYTES = 2**31


class Simulation(Source):
    def __init__(self, rig: Rig, options: SceneOptions, *, ideal_channels: bool = False) -> None:
        self._rig, self._seed, self._chirp = rig, options.seed, rig.radar.chirp
        self._scene = Scene.drawn(options, rig.radar.mount)
        self._radar = SimulatedRadar(rig.radar, self._scene, options, ideal_channels=ideal_channels)
        self._cameras = {side: SimulatedCamera(lens, self._scene) for side, lens in rig.cameras.by_side().items()}
        self._to_radar = np.linalg.inv(rig.radar.mount.matrix)
        self._rendered: list[np.ndarray] = []

        self.name, self.info, self.transforms = f"sim-{options.seed}", self._radar.info, rig.transforms()
        count = max(1, round(options.seconds / self._chirp.frame_period_s))
        self.stamps_ns = FIRST_STAMP_NS + np.arange(count) * self._chirp.frame_period_ns
        actions = {motion.action for motion in self._scene.motions}
        self.metadata = Metadata(
            subjects=tuple(sorted({motion.subject for motion in self._scene.motions if motion.subject})),
            action=min(actions) if len(actions) == 1 else "mixed" if actions else "nobody",
            location="outdoor" if self._scene.room.outdoor else "indoor",
        )

    def prepare_to_play(self) -> None:
        """Render the ADC ahead: two cores cannot both simulate a radar and keep up with it."""
        frame_bytes = self._rig.radar.frame_bytes
        if len(self) * frame_bytes > MAX_RENDERED_BYTES:
            longest_s = MAX_RENDERED_BYTES // frame_bytes * self._chirp.frame_period_s
            raise InputError(f"a live simulation loops at most {longest_s:.1f} s of this radar; lower --seconds")
        self._rendered = [self._radar.samples(number) for number in tracked(range(len(self)), "Simulating")]
        for camera in self._cameras.values():
            camera.image(0)

    def read(self, number: int) -> AdcFrame:
        samples = self._rendered[number] if self._rendered else self._radar.samples(number)
        return AdcFrame(Header(int(self.stamps_ns[number])), number, samples)

    def own_labels(self, number: int) -> Labels:
        people = enumerate(self._scene.joints(self._middle_s(number)))
        return Labels(tuple(Person(index, 1.0, transformed(self._to_radar, joints)) for index, joints in people))

    def readings(self, number: int) -> tuple[Reading, ...]:
        stamp_ns, time_s, readings = int(self.stamps_ns[number]), self._middle_s(number), []
        if lidar := self._rig.lidar:
            points = partial(scan, lidar, self._scene, time_s, self._chirp.frame_period_s, self._seed)
            readings.append(cloud_reading(stamp_ns, points))
        for side, lens in self._rig.cameras.by_side().items():
            pixels = partial(self._cameras[side].image, time_s)
            readings += [image_reading(side, stamp_ns, pixels), lens_reading(side, stamp_ns, lens)]
        return tuple(readings)

    def _middle_s(self, number: int) -> float:
        """The radar integrates over its chirps, so the truth, and what the other sensors see, is their middle."""
        return number * self._chirp.frame_period_s + self._chirp.active_time_s / 2
