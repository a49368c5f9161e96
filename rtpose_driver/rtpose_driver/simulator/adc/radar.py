"""The scene as one imperfect radar board records it."""

from functools import cache

import numpy as np
from jaxtyping import Complex64, Complex128, Float32, Float64, Int16

from rtpose_core.compute.parallel import leaf_kernel, parallel_map
from rtpose_core.rig.radar import Calibration, Radar, RadarInfo
from rtpose_core.rig.transforms import transformed
from rtpose_driver.simulator.adc.fmcw import Fmcw, Paths
from rtpose_driver.simulator.draws import log_uniform
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.simulator.rays import Solids, cast
from rtpose_driver.simulator.scene import Scene
from rtpose_driver.simulator.signals import Signal

GAIN_COUNTS = (1000, 16_000)
"""ADC amplitude of a 1 m2 target at 1 m."""
NOISE_COUNTS = (10, 40)
GHOSTS_PER_ECHO = 0.4
SHADOW_DEPTH_M = 0.15
"""A scatterer is in shadow when something lies this much nearer on its line of sight."""
NOISE_BANK = 2**22
SEE_THROUGH_SHARE = 0.25
"""In this share of training scenes, bodies do not hide their far side, so that a model cannot rely on that."""
FAINT_SHARE = 0.2
"""In this share of training scenes, the gain is lowered, so that a model cannot rely on a strong signal."""
FAINTEST = 1 / 30
"""The smallest factor by which the gain is then multiplied."""

# Each of these has random numbers of its own, from the scene's seed.
BOARD_STREAM = 1
NOISE_STREAM = 2
TRAINING_STREAM = 4

Places = Float64[np.ndarray, "time scatterer 3"]
"""At an odd number of evenly spaced times that span the frame's chirps."""
Amplitudes = Complex128[np.ndarray, " scatterer"]

_cached_fmcw = cache(Fmcw)


class SimulatedRadar:
    """Each seed gives a board with its own gain, noise and channel errors. `ideal_channels` leaves those errors out."""

    def __init__(self, radar: Radar, scene: Scene, options: SceneOptions, *, ideal_channels: bool = False) -> None:
        self._scene = scene
        self._seed = options.seed
        self._fmcw = _cached_fmcw(radar)
        self._from_base = np.linalg.inv(radar.mount.matrix)
        self._place_on_rig = np.array(radar.mount.xyz_m)

        rng = np.random.default_rng([options.seed, BOARD_STREAM])
        self._gain = log_uniform(rng, *GAIN_COUNTS)
        self._noise = np.float32(rng.uniform(*NOISE_COUNTS))
        self._light_in_shadow = rng.uniform(0.03, 0.6)
        self._see_through = False
        if options.wide:
            training_rng = np.random.default_rng([options.seed, TRAINING_STREAM])
            self._see_through = training_rng.random() < SEE_THROUGH_SHARE
            if training_rng.random() < FAINT_SHARE:
                self._gain *= FAINTEST ** training_rng.random()

        calibration = None if ideal_channels else _drawn_calibration(rng, radar)
        self.info = RadarInfo(radar=radar, calibration=calibration, simulated=True)
        log_errors = 1j * self.info.channel_errors()
        if not ideal_channels:
            log_errors = log_errors + _uncalibrated_errors(rng, radar)[..., None]
        self._channels: Complex64[np.ndarray, "slot rx sample"] = np.exp(log_errors).astype(np.complex64)

    def samples(self, number: int) -> Int16[np.ndarray, "loop slot rx sample 2"]:
        """The ADC samples of the frame with this number."""
        radar = self.info.radar
        start_s = number * radar.chirp.frame_period_s
        time_s = start_s + np.array([0, 0.5, 1]) * radar.chirp.active_time_s
        solids = self._scene.solids(time_s[1])
        paths = self._people_paths(time_s, solids)
        clutter = self._clutter_paths(time_s, solids)
        if self._scene.route.moves:
            paths = Paths.joined([paths, clutter.strongest(int(np.count_nonzero(clutter.amplitude)))])
            same_in_each_loop = np.zeros(1, np.complex64)
        else:
            same_in_each_loop = self._fmcw.loop(clutter, 0)
        # A fan's blade can go right round in one frame, so things are followed through each loop.
        every_half_loop_s = start_s + np.linspace(0, radar.chirp.active_time_s, 2 * radar.chirp.loops + 1)
        things = self._things_paths(every_half_loop_s, solids) if self._scene.things else None

        out = np.empty((*radar.frame_shape, 2), np.int16)
        # Drawing six million normal numbers would take longer than the rest, so loops read a bank at random.
        bank = _noise_bank(NOISE_BANK + out[0].size)
        starts = np.random.default_rng([self._seed, NOISE_STREAM, number]).integers(NOISE_BANK, size=len(out))

        def record(loop: int) -> None:
            signal = (self._fmcw.loop(paths, loop, things) + same_in_each_loop) * self._channels
            _digitise(signal.view(np.float32).ravel(), bank[starts[loop] :], self._noise, out[loop].ravel())

        parallel_map(record, range(len(out)))
        return out

    def _clutter_paths(self, time_s: Signal, solids: Solids) -> Paths:
        room = self._scene.room
        places_m = np.broadcast_to(room.clutter_m, (3, *room.clutter_m.shape))
        amplitudes = room.clutter_amplitude * self._light(room.clutter_m, time_s, solids)
        seen_m = self._seen(places_m, time_s)
        return self._paths(seen_m, seen_m, amplitudes)

    def _people_paths(self, time_s: Float64[np.ndarray, "3"], solids: Solids) -> Paths:
        all_places_m = [np.empty((3, 0, 3))]
        all_amplitudes = [np.empty(0, complex)]
        for motion, body in zip(self._scene.motions, self._scene.bodies, strict=True):
            places_m, normals = body.scatterers(motion.joints(time_s))
            to_radar_m = self._origin(time_s) - _midway(places_m)
            facing = (_midway(normals) * to_radar_m).sum(axis=1) / np.linalg.norm(to_radar_m, axis=1)
            amplitudes = body.reflectivity if self._see_through else body.amplitudes(facing)
            all_places_m.append(places_m[:, amplitudes != 0])
            all_amplitudes.append(amplitudes[amplitudes != 0])

        places_m = np.concatenate(all_places_m, axis=1)
        amplitudes = np.concatenate(all_amplitudes)
        if not self._see_through:
            amplitudes = amplitudes * self._light(_midway(places_m), time_s, solids)
        return self._paths_with_ghosts(places_m, time_s, amplitudes)

    def _things_paths(self, time_s: Signal, solids: Solids) -> Paths:
        things = self._scene.things
        places_m = np.concatenate([thing.scatterers(time_s) for thing in things], axis=1)
        amplitudes = np.concatenate([thing.reflectivity for thing in things])
        return self._paths_with_ghosts(places_m, time_s, amplitudes * self._light(_midway(places_m), time_s, solids))

    def _paths_with_ghosts(self, places_m: Places, time_s: Signal, amplitudes: Amplitudes) -> Paths:
        """The direct paths, and the strongest of those that go out, back or both ways by the floor or a wall."""
        seen_m = self._seen(places_m, time_s)
        ghosts = []
        for mirror in self._scene.room.mirrors:
            images_m = self._seen(mirror.images(places_m), time_s)
            reflected_once = -mirror.reflectance * amplitudes
            ghosts.append(self._paths(seen_m, images_m, reflected_once))
            ghosts.append(self._paths(images_m, seen_m, reflected_once))
            ghosts.append(self._paths(images_m, images_m, mirror.reflectance**2 * amplitudes))
        strongest = Paths.joined(ghosts).strongest(round(GHOSTS_PER_ECHO * len(amplitudes)))
        return Paths.joined([self._paths(seen_m, seen_m, amplitudes), strongest])

    def _origin(self, time_s: Signal) -> Float64[np.ndarray, "3"]:
        """Where the radar is in the room, in the middle of these times."""
        return transformed(self._scene.route.pose(time_s[len(time_s) // 2]), self._place_on_rig)

    def _seen(self, places_m: Places, time_s: Signal) -> Places:
        """The places in the radar's frame, as that stands at each of the times."""
        return transformed(self._from_base, self._scene.route.in_base(places_m, time_s))

    def _paths(self, outward_m: Places, back_m: Places, amplitudes: Amplitudes) -> Paths:
        """Apply the radar equation and the antennas' pattern to points in the radar's frame."""
        legs_m = np.stack([_midway(outward_m), _midway(back_m)])
        lengths_m = np.linalg.norm(legs_m, axis=-1)
        ahead, upward = legs_m[..., 0] / lengths_m, legs_m[..., 2] / lengths_m
        pattern = np.maximum(ahead, 0) ** 0.75 * np.exp(-(upward**2))
        received = amplitudes * self._gain * (pattern / lengths_m).prod(axis=0)
        in_range = lengths_m.sum(axis=0) < 2 * self.info.radar.chirp.max_range_m
        return Paths(outward_m, back_m, np.where(in_range, received, 0))

    def _light(
        self, points_m: Float64[np.ndarray, "point 3"], time_s: Signal, solids: Solids
    ) -> Float64[np.ndarray, " point"]:
        """1 in the open, and less where only diffraction and leakage reach."""
        origin = self._origin(time_s)
        distance_m = np.linalg.norm(points_m - origin, axis=1)
        rays = ((points_m - origin) / distance_m[:, None]).astype(np.float32)
        first_hit_m = cast(origin, rays[None], solids).distance_m[0]
        return np.where(first_hit_m < distance_m - SHADOW_DEPTH_M, self._light_in_shadow, 1)


def _midway(values: np.ndarray) -> np.ndarray:
    """The values at the middle of the frame's chirps."""
    return values[len(values) // 2]


def _drawn_calibration(rng: np.random.Generator, radar: Radar) -> Calibration:
    channels = len(radar.antennas.tx), len(radar.antennas.rx)
    phase_rad = rng.uniform(-np.pi, np.pi, channels)
    delay_s = rng.normal(0, 4e-11, channels)
    return Calibration(phase_rad=phase_rad.tolist(), delay_s=delay_s.tolist())


def _uncalibrated_errors(rng: np.random.Generator, radar: Radar) -> Complex128[np.ndarray, "slot rx"]:
    """The logarithm of what calibration does not know: unequal gains, and phases that have drifted since."""
    spreads = rng.uniform(0, [0.15, 0.08])
    errors = rng.normal(0, spreads, (*radar.frame_shape[1:3], 2))
    log_gain, phase_rad = errors[..., 0], errors[..., 1]
    return log_gain + 1j * phase_rad


@cache
def _noise_bank(size: int) -> Float32[np.ndarray, " sample"]:
    return np.random.default_rng(0).standard_normal(size, dtype=np.float32)


@leaf_kernel
def _digitise(signal: np.ndarray, noise: np.ndarray, sigma: np.float32, out: np.ndarray) -> None:
    """Add the noise, clip to the range of 16 bits, and round."""
    for index in range(len(out)):
        value = signal[index] + sigma * noise[index]
        out[index] = np.rint(min(max(value, np.float32(-32768)), np.float32(32767)))
