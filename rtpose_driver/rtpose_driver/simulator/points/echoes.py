"""The paths by which a frame's scatterers reach the radar: straight, and as ghosts by way of walls and furniture.

Everything here is along the radar's axes. Velocities are over the ground, and the radar has one of its own.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Float64

from rtpose_core.compute.parallel import kernel
from rtpose_driver.simulator.points.detection import AMPLITUDE, ECHO_COLUMNS, PHASE, RANGE, REMOVED, SPEED, U, W
from rtpose_driver.simulator.points.sensor import Sensor

MAX_ECHOES = 8000
GHOST_STRIDE = 4
"""A ghost is made of every fourth scatterer, each twice as strong."""
SHADOW_RADIUS_M, SHADOW_DEPTH_M = 0.3, 0.4
REFERENCE_M = 4.0


class Surroundings(NamedTuple):
    clutter: Float64[np.ndarray, "scatterer 8"]
    """As a person's scatterers. The column of the velocity's x holds how often each one flickers."""
    mirrors: Float64[np.ndarray, "mirror 8"]
    """A plane's unit normal and distance, its reflectance, and a wave vector over which that comes and goes."""
    reflectors: Float64[np.ndarray, "reflector 4"]
    """The place and strength of things that pass a person's echo on to the radar."""
    second_bounce: float
    """The strength of the echo that bounces off the radar itself, and returns from twice the range."""
    shadow: float
    """The share of an echo's amplitude that passes a person."""
    radar_velocity_mps: tuple[float, float, float] = (0.0, 0.0, 0.0)


@kernel
def echoes(
    sensor: Sensor,
    around: Surroundings,
    movers: Float64[np.ndarray, "scatterer 8"],
    trunks: Float64[np.ndarray, "person 3"],
    noise: Float32[np.ndarray, " sample"],
) -> Float64[np.ndarray, "echo 6"]:
    """`movers` are the scatterers of people and of things that move. `trunks` cast shadows."""
    found = np.empty((MAX_ECHOES, ECHO_COLUMNS))
    count = 0
    gain = 10 ** (sensor.snr_db / 20) * REFERENCE_M**2
    for index in range(len(movers)):
        mover = movers[index]
        if mover[6] == 0 or count > MAX_ECHOES - 100:
            continue
        distance, speed = _from_radar(around, mover[0], mover[1], mover[2], mover[3], mover[4], mover[5])
        amplitude = gain * mover[6] * _pattern(sensor, mover[0], mover[2], distance) / distance**2
        amplitude *= _light(around.shadow, trunks, mover, distance)
        count = _add(sensor, found, count, mover[0], mover[1], mover[2], distance, speed, amplitude, mover[7])
        if index % GHOST_STRIDE == 0:
            count = _add_mirror_images(sensor, around, found, count, mover, 2 * gain * mover[6])
            count = _add_detours(sensor, around, found, count, mover, 2 * amplitude)

    for index in range(len(around.clutter)):
        thing = around.clutter[index]
        flickers = (noise[index] * 1000) % 1 < thing[3]
        _, speed = _from_radar(around, thing[0], thing[1], thing[2], 0.0, 0.0, 0.0)
        if count > MAX_ECHOES - 2 or (sensor.still_echoes == REMOVED and speed == 0 and not flickers):
            continue
        distance = np.sqrt(thing[0] ** 2 + thing[1] ** 2 + thing[2] ** 2)
        amplitude = gain * thing[6] * _pattern(sensor, thing[0], thing[2], distance) / distance**2
        amplitude *= _light(around.shadow, trunks, thing, distance)
        speed += 0.5 * noise[index + 1] * sensor.doppler_step_mps if flickers else 0.0
        count = _add(sensor, found, count, thing[0], thing[1], thing[2], distance, speed, amplitude, thing[7])
    return found[:count]


@kernel
def _sight(x: float, y: float, z: float, vx: float, vy: float, vz: float) -> tuple[float, float]:
    """The distance of a place, and how fast that grows."""
    distance = np.sqrt(x * x + y * y + z * z) + 1e-6
    return distance, (x * vx + y * vy + z * vz) / distance


@kernel
def _from_radar(
    around: Surroundings, x: float, y: float, z: float, vx: float, vy: float, vz: float
) -> tuple[float, float]:
    """The same from the radar, which may move. Its turning changes no distance."""
    own_x, own_y, own_z = around.radar_velocity_mps
    return _sight(x, y, z, vx - own_x, vy - own_y, vz - own_z)


@kernel
def _pattern(sensor: Sensor, x: float, z: float, distance: float) -> float:
    """The antennas' gain in amplitude, out and back. Its skirts fall more slowly than a Gaussian's."""
    off_beam = (z / distance / sensor.pattern_w) ** 2
    return max(x / distance, 0.0) / (1 + off_beam + 0.7 * off_beam**2)


@kernel
def _light(shadow: float, trunks: np.ndarray, place: np.ndarray, distance: float) -> float:
    light = 1.0
    for trunk in trunks:
        nearer = (trunk[0] * place[0] + trunk[1] * place[1] + trunk[2] * place[2]) / distance
        if 0 < nearer < distance - SHADOW_DEPTH_M:
            share = nearer / distance
            # A body is about three times as tall as it is wide.
            miss = (trunk[0] - share * place[0]) ** 2 + (trunk[1] - share * place[1]) ** 2
            miss += (trunk[2] - share * place[2]) ** 2 / 8
            light *= shadow + (1 - shadow) * min(miss / SHADOW_RADIUS_M**2, 1.0)
    return light


@kernel
def _add(
    sensor: Sensor,
    found: np.ndarray,
    count: int,
    x: float,
    y: float,
    z: float,
    range_m: float,
    speed: float,
    amplitude: float,
    phase: float,
) -> int:
    """Add an echo from the direction of (x, y, z), if it can be heard, and return the new count."""
    if amplitude < 1 or x <= 0 or range_m > sensor.max_range_m:
        return count
    distance = np.sqrt(x * x + y * y + z * z)
    found[count, RANGE] = range_m
    found[count, U] = y / distance
    found[count, W] = z / distance
    found[count, SPEED] = speed
    found[count, AMPLITUDE] = amplitude
    found[count, PHASE] = phase
    return count + 1


@kernel
def _add_mirror_images(
    sensor: Sensor, around: Surroundings, found: np.ndarray, count: int, mover: np.ndarray, strength: float
) -> int:
    """Each wall gives three ghosts: out straight and back by the wall, the reverse, and both ways by the wall."""
    distance, speed = _from_radar(around, mover[0], mover[1], mover[2], mover[3], mover[4], mover[5])
    direct = np.sqrt(_pattern(sensor, mover[0], mover[2], distance)) / distance
    for mirror in around.mirrors:
        nx, ny, nz = mirror[0], mirror[1], mirror[2]
        behind = 2 * (mirror[3] - nx * mover[0] - ny * mover[1] - nz * mover[2])
        toward = -2 * (nx * mover[3] + ny * mover[4] + nz * mover[5])
        x, y, z = mover[0] + behind * nx, mover[1] + behind * ny, mover[2] + behind * nz
        far, far_speed = _from_radar(
            around, x, y, z, mover[3] + toward * nx, mover[4] + toward * ny, mover[5] + toward * nz
        )
        patch = 2 * abs((mirror[5] * mover[0] + mirror[6] * mover[1] + mirror[7]) % 1 - 0.5)
        bounced = mirror[4] * min(2 * patch, 1.0) ** 2 * np.sqrt(_pattern(sensor, x, z, far)) / far
        middle, middle_speed = (distance + far) / 2, (speed + far_speed) / 2
        once = strength * direct * bounced
        count = _add(sensor, found, count, x, y, z, middle, middle_speed, once, mover[7] + 0.5)
        count = _add(sensor, found, count, mover[0], mover[1], mover[2], middle, middle_speed, once, mover[7] + 0.5)
        count = _add(sensor, found, count, x, y, z, far, far_speed, strength * bounced**2, mover[7])
    return count


@kernel
def _add_detours(
    sensor: Sensor, around: Surroundings, found: np.ndarray, count: int, mover: np.ndarray, amplitude: float
) -> int:
    """Ghosts that return by way of a reflector, such as a cabinet behind the person, or of the radar itself."""
    x, y, z = mover[0], mover[1], mover[2]
    distance, speed = _from_radar(around, x, y, z, mover[3], mover[4], mover[5])
    for thing in around.reflectors:
        apart, parting = _sight(x - thing[0], y - thing[1], z - thing[2], mover[3], mover[4], mover[5])
        back = np.sqrt(thing[0] ** 2 + thing[1] ** 2 + thing[2] ** 2)
        _, back_speed = _from_radar(around, thing[0], thing[1], thing[2], 0.0, 0.0, 0.0)
        range_m, range_speed = (distance + apart + back) / 2, (speed + parting + back_speed) / 2
        strength = amplitude * thing[3] * distance / back / max(apart, 1.0)
        # A reflector has a size, so the ghost keeps some of the person's shape.
        lift = 0.5 * (z - thing[2])
        count = _add(
            sensor, found, count, thing[0], thing[1], thing[2] + lift, range_m, range_speed, strength, mover[7]
        )
        count = _add(sensor, found, count, x, y, z, range_m, range_speed, 0.7 * strength, mover[7])
    twice = amplitude * around.second_bounce / max(distance, 1.0)
    return _add(sensor, found, count, x, y, z, 2 * distance, 2 * speed, twice, mover[7])
