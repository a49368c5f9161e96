"""The scene as one imperfect radar board records it."""

from functools import cache

import numpy as np
from jaxtyping import Complex128, Float32, Float64, Int16

from rtpose_core.compute.parallel import leaf_kernel, parallel_map
from rtpose_core.rig.radar import Calibration, Radar, RadarInfo
from rtpose_core.rig.transforms import transformed
from rtpose_driver.simulator.fmcw import Fmcw, Paths
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.simulator.rays import Solids, cast
from rtpose_driver.simulator.scene import Scene

GAIN_COUNTS = (1000, 16_000)
"""ADC amplitude of a 1 m2 target at 1 m."""
NOISE_COUNTS = (10, 40)
GHOSTS_PER_ECHO = 0.4
SHADOW_DEPTH_M = 0.15
"""A scatterer is in shadow when something lies this much nearer on its line of sight."""
NOISE_BANK = 2**22
SEE_THROUGH_SHARE, FAINT_SHARE, FAINTEST = 0.25, 0.2, 1 / 30
"""In training scenes, so that a model leans neither on how bodies hide their far side nor on a strong signal."""

_fmcw = cache(Fmcw)


class SimulatedRadar:
    def __init__(self, radar: Radar, scene: Scene, options: SceneOptions, *, ideal_channels: bool = False) -> None:
        rng = np.random.default_rng([options.seed, 1])
        self._scene, self._seed, self._fmcw = scene, options.seed, _fmcw(radar)
        self._from_base, self._origin = np.linalg.inv(radar.mount.matrix), np.array(radar.mount.xyz_m)
        self._gain = np.exp(rng.uniform(*np.log(GAIN_COUNTS)))
        self._noise = np.float32(rng.uniform(*NOISE_COUNTS))
        self._shadow = rng.uniform(0.03, 0.6)
        opacity, level, loss = np.random.default_rng([options.seed, 4]).random(3)
        self._see_through = options.wide and opacity < SEE_THROUGH_SHARE
        if options.wide and level < FAINT_SHARE:
            self._gain *= FAINTEST**loss

        channels = len(radar.antennas.tx), len(radar.antennas.rx)
        calibration = Calibration(
            phase_rad=rng.uniform(-np.pi, np.pi, channels).tolist(), delay_s=rng.normal(0, 4e-11, channels).tolist()
        )
        self.info = RadarInfo(radar=radar, calibration=None if ideal_channels else calibration, simulated=True)
        # What calibration does not know: unequal gains, and phases that have drifted since it was made.
        leftover = rng.normal(0, rng.uniform(0, [0.15, 0.08]), (*radar.frame_shape[1:3], 2)) @ [1, 1j]
        errors = 1j * self.info.channel_errors() + (0 if ideal_channels else leftover[..., None])
        self._channels = np.exp(errors).astype(np.complex64)

    def samples(self, number: int) -> Int16[np.ndarray, "loop slot rx sample 2"]:
        radar = self.info.radar
        time_s = number * radar.chirp.frame_period_s + np.array([0, 0.5, 1]) * radar.chirp.active_time_s
        solids, room = self._scene.solids(time_s[1]), self._scene.room
        lit = room.clutter_amplitude * self._light(room.clutter_m, solids)
        clutter = np.broadcast_to(room.clutter_m, (3, *room.clutter_m.shape))
        still = self._fmcw.loop(self._paths(clutter, clutter, lit), 0)
        moving = self._body_paths(time_s, solids)

        out = np.empty((*radar.frame_shape, 2), np.int16)
        # Drawing six million normal numbers would take longer than the rest, so loops read a bank at random.
        bank = _noise_bank(NOISE_BANK + out[0].size)
        starts = np.random.default_rng([self._seed, 2, number]).integers(NOISE_BANK, size=len(out))

        def record(loop: int) -> None:
            signal = (self._fmcw.loop(moving, loop) + still) * self._channels
            _digitise(signal.view(np.float32).ravel(), bank[starts[loop] :], self._noise, out[loop].ravel())

        parallel_map(record, range(len(out)))
        return out

    def _body_paths(self, time_s: Float64[np.ndarray, "3"], solids: Solids) -> Paths:
        places, amplitudes = [np.empty((3, 0, 3))], [np.empty(0, complex)]
        for motion, body in zip(self._scene.motions, self._scene.bodies, strict=True):
            place, normal = body.scatterers(motion.joints(time_s))
            sight = self._origin - place[1]
            facing = (normal[1] * sight).sum(axis=1) / np.linalg.norm(sight, axis=1)
            amplitude = body.reflectivity if self._see_through else body.amplitudes(facing)
            places.append(place[:, amplitude != 0])
            amplitudes.append(amplitude[amplitude != 0])
        place = np.concatenate(places, axis=1)
        amplitude = np.concatenate(amplitudes) * (1 if self._see_through else self._light(place[1], solids))

        ghosts = []
        for mirror in self._scene.room.mirrors:
            image = place.copy()
            image[..., mirror.axis] = 2 * mirror.position_m - place[..., mirror.axis]
            once, twice = -mirror.reflectance * amplitude, mirror.reflectance**2 * amplitude
            ghosts += [self._paths(place, image, once), self._paths(image, place, once)]
            ghosts.append(self._paths(image, image, twice))
        strongest = _strongest(_joined(ghosts), round(GHOSTS_PER_ECHO * len(amplitude)))
        return _joined([self._paths(place, place, amplitude), strongest])

    def _light(self, points_m: Float64[np.ndarray, "point 3"], solids: Solids) -> Float64[np.ndarray, " point"]:
        """1 in the open, and less where only diffraction and leakage reach."""
        distance = np.linalg.norm(points_m - self._origin, axis=1)
        rays = ((points_m - self._origin) / distance[:, None]).astype(np.float32)
        blocked = cast(self._origin, rays[None], solids).distance_m[0] < distance - SHADOW_DEPTH_M
        return np.where(blocked, self._shadow, 1)

    def _paths(self, outward: np.ndarray, back: np.ndarray, amplitude: Complex128[np.ndarray, " path"]) -> Paths:
        """The radar equation, for points in the base frame."""
        outward, back = transformed(self._from_base, outward), transformed(self._from_base, back)
        legs = np.stack([outward[1], back[1]])
        length_m = np.linalg.norm(legs, axis=-1)
        pattern = np.maximum(legs[..., 0] / length_m, 0) ** 0.75 * np.exp(-((legs[..., 2] / length_m) ** 2))
        heard = length_m.sum(axis=0) < 2 * self.info.radar.chirp.max_range_m
        return Paths(outward, back, amplitude * self._gain * (pattern / length_m).prod(axis=0) * heard)


def _joined(parts: list[Paths]) -> Paths:
    outward, back, amplitude = zip(*parts, strict=True)
    return Paths(np.concatenate(outward, axis=1), np.concatenate(back, axis=1), np.concatenate(amplitude))


def _strongest(paths: Paths, count: int) -> Paths:
    kept = np.argsort(-np.abs(paths.amplitude), kind="stable")[:count]
    return Paths(paths.outward_m[:, kept], paths.back_m[:, kept], paths.amplitude[kept])


@cache
def _noise_bank(size: int) -> Float32[np.ndarray, " sample"]:
    return np.random.default_rng(0).standard_normal(size, dtype=np.float32)


@leaf_kernel
def _digitise(signal: np.ndarray, noise: np.ndarray, sigma: np.float32, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = np.rint(min(max(signal[i] + sigma * noise[i], np.float32(-32768)), np.float32(32767)))
