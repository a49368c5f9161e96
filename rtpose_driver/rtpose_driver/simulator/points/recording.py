"""A few seconds of a random scene, as a random radar's points with the truth.

Simulating ADC gives about 10 frames a second on one core. This skips the ADC, and gives about 3,000. Each scene has a
new radar, a room with clutter and ghosts, up to four people, and often something else that moves. Of the kinds of
radar, people tracking and a single chip's ADC were compared with nothing real.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float32, Float64

from rtpose_core.people.skeleton import Joint, bone_lengths
from rtpose_core.rig.transforms import Mount
from rtpose_driver.simulator.draws import log_uniform
from rtpose_driver.simulator.points.cast import Repertoire, cast
from rtpose_driver.simulator.points.detection import MAX_CELLS, POINT_COLUMNS, SUMS, Cells
from rtpose_driver.simulator.points.drive import Drive
from rtpose_driver.simulator.points.echoes import echoes
from rtpose_driver.simulator.points.sensor import NO_LIMIT, Sensor
from rtpose_driver.simulator.points.skin import MOMENT_S, SCATTERER_COLUMNS, Skin, scatterers
from rtpose_driver.simulator.points.surroundings import seen_after, surroundings
from rtpose_driver.simulator.points.things import any_thing
from rtpose_driver.simulator.route import NO_TWIST, Twist

HEIGHT_M = (0.3, 2.5)
MAX_TILT_RAD = math.radians(35)
ADULT_BONES_M = 4.2
THINGS_SHARES, THINGS_SHARES_WITH_NOBODY = (0.62, 0.3, 0.08), (0.15, 0.5, 0.35)
"""Of scenes with no thing that moves, with one and with two."""
NOISE_BANK = 2**21


class PointRecording(NamedTuple):
    """Everything is in the radar's frame, as that stands in each frame. People's velocities are over the ground."""

    time_s: Float64[np.ndarray, " frame"]
    tables: list[Float32[np.ndarray, "point 6"]]
    """For each frame: x, y, z, velocity, strength in dB, and coherence."""
    joints: Float64[np.ndarray, "frame person 15 3"]
    velocities_mps: Float64[np.ndarray, "frame person 3"]
    in_view: Bool[np.ndarray, "frame person"]


def any_mount(rng: np.random.Generator) -> Mount:
    """On a table, a robot, a wall or near the ceiling. The higher it is, the further it looks down."""
    height_m = rng.uniform(0.7, 1.5) if rng.random() < 0.5 else rng.uniform(*HEIGHT_M)
    if height_m < 1.5 and rng.random() < 0.75:
        return Mount(xyz_m=(0, 0, height_m))
    usual_rad = 0.27 * (height_m - 1.0)
    tilt_rad = float(np.clip(rng.normal(usual_rad, 0.15), -0.25, MAX_TILT_RAD))
    return Mount(xyz_m=(0, 0, height_m), rpy_rad=(0, tilt_rad, 0))


def recorded(
    rng: np.random.Generator,
    repertoire: Repertoire,
    sensor: Sensor,
    mount: Mount,
    time_s: Float64[np.ndarray, " frame"],
    twist: Twist = NO_TWIST,
    *,
    lifeless: bool = False,
) -> PointRecording:
    """A new scene, with a frame at each of these times. A `lifeless` one has no people and no things that move.

    The rig drives at `twist`, and whatever it would run into is left out.
    """
    frames = len(time_s)
    both_times_s = np.concatenate([time_s, time_s + MOMENT_S])
    to_radar = np.linalg.inv(mount.matrix)
    drive = Drive(twist, mount, time_s)
    on_floor = [] if lifeless else cast(rng, repertoire, both_times_s, math.asin(min(sensor.max_u, 0.87)))
    on_floor = [joints for joints in on_floor if not drive.runs_into(joints[:frames])]
    visited_m = np.vstack([np.empty((0, 3)), *(joints[:frames:8, Joint.PELVIS] for joints in on_floor)])
    around = surroundings(rng, sensor, visited_m, to_radar, drive)

    seen = [np.concatenate([drive.seen(joints[:frames]), drive.seen(joints[frames:])]) for joints in on_floor]
    people = np.array(seen).reshape(-1, 2 * frames, len(Joint), 3)
    movers = [_person(rng, sensor, joints[:frames], joints[frames:], time_s) for joints in people]
    shares = THINGS_SHARES if on_floor else THINGS_SHARES_WITH_NOBODY
    if not lifeless:
        movers += [_thing(rng, time_s, drive) for _ in range(rng.choice(len(shares), p=shares))]
    all_movers = np.concatenate([np.empty((frames, 0, SCATTERER_COLUMNS)), *movers], axis=1)

    joints = people[:, :frames].swapaxes(0, 1)
    pelvises = np.ascontiguousarray(joints[:, :, Joint.PELVIS])
    cells = Cells(sensor)
    starts = rng.integers(NOISE_BANK, size=(frames, 2))
    velocity_mps = twist.of_radar(mount).velocity_mps
    from_radar = mount.matrix
    tables = []
    for frame, false_points in enumerate(_false_points(rng, sensor, frames)):
        now = seen_after(around, drive.to_radar(frame) @ from_radar, velocity_mps) if drive.moves else around
        heard = echoes(sensor, now, all_movers[frame], pelvises[frame], _noise()[starts[frame, 0] :])
        tables.append(np.concatenate([cells.points(heard, _noise()[starts[frame, 1] :]), false_points]))

    velocities_mps = (people[:, frames:, Joint.PELVIS].swapaxes(0, 1) - pelvises) / MOMENT_S
    ranges_m = np.linalg.norm(pelvises, axis=-1)
    in_view = (pelvises[..., 0] > 0) & (np.abs(pelvises[..., 1]) < (sensor.max_u + 0.03) * ranges_m)
    return PointRecording(time_s, tables, joints, velocities_mps, in_view & (ranges_m < sensor.max_range_m))


@cache
def _noise() -> Float32[np.ndarray, " sample"]:
    """Drawing new normal numbers would take longer than the rest, so frames read this bank at random."""
    return np.random.default_rng(0).standard_normal(NOISE_BANK + MAX_CELLS * SUMS, dtype=np.float32)


def _person(
    rng: np.random.Generator, sensor: Sensor, joints: np.ndarray, later_joints: np.ndarray, time_s: np.ndarray
) -> Float64[np.ndarray, "frame scatterer 8"]:
    is_firmware = sensor.max_points < NO_LIMIT
    count = rng.uniform(50, 130) if is_firmware else log_uniform(rng, 70, 750)
    size = bone_lengths(joints[0]).sum() / ADULT_BONES_M
    skin = Skin.drawn(rng, int(count), size, clothed=rng.random() < (0.85 if is_firmware else 0.15))
    noise = _noise()[rng.integers(NOISE_BANK) :]
    return scatterers(skin, np.ascontiguousarray(joints), np.ascontiguousarray(later_joints), time_s, noise)


def _thing(rng: np.random.Generator, time_s: np.ndarray, drive: Drive) -> Float64[np.ndarray, "frame scatterer 8"]:
    moment_s = 1e-4  # a fan's blade turns far in the moment that serves for people
    places_m, amplitudes = any_thing(rng, np.concatenate([time_s, time_s + moment_s]))
    now_m, later_m = map(drive.seen, np.split(places_m, 2))
    if drive.runs_into(places_m[: len(time_s)]):
        return np.empty((len(time_s), 0, SCATTERER_COLUMNS))
    result = np.empty((*now_m.shape[:2], SCATTERER_COLUMNS))
    result[..., :3] = now_m
    result[..., 3:6] = (later_m - now_m) / moment_s
    result[..., 6] = amplitudes
    result[..., 7] = rng.random(now_m.shape[1])
    return result


def _false_points(rng: np.random.Generator, sensor: Sensor, frames: int) -> list[Float32[np.ndarray, "point 6"]]:
    """For each frame, the points that noise alone gives: weak ones, anywhere and at any speed."""
    counts = rng.poisson(sensor.false_points, frames)
    total = counts.sum()
    u, w = rng.uniform(-1, 1, (2, total)) * [[sensor.max_u], [min(sensor.max_w, 0.7)]]
    range_m = rng.uniform(0.5, sensor.max_range_m, total)
    table = np.ones((total, POINT_COLUMNS), np.float32)
    table[:, :3] = np.column_stack([np.sqrt(np.maximum(1 - u**2 - w**2, 0)), u, w]) * range_m[:, None]
    table[:, 3] = np.rint(rng.normal(0, rng.uniform(0.7, 8), total)) * sensor.doppler_step_mps
    table[:, 4] = sensor.threshold_db + rng.exponential(2, total) + sensor.range_gain_db * np.log10(range_m / 4)
    return np.split(table, np.cumsum(counts)[:-1])
