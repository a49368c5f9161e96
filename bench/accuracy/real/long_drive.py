"""Five minutes of driving through empty rooms with odometry, from the simulator of points, which is quick enough."""

import math

import numpy as np

from bench.accuracy.demo_model import FIRST_SEED
from bench.accuracy.real.report import Target, print_figure, print_simulated
from bench.accuracy.real.trial import Trial
from rtpose_core.frames.frames import Header, PointFrame, RadarPoints
from rtpose_core.rig.radar import PointInfo, PointRadar
from rtpose_driver.simulator.points.cast import Repertoire
from rtpose_driver.simulator.points.recording import any_mount, recorded
from rtpose_driver.simulator.points.sensor import cascade
from rtpose_driver.simulator.route import Twist
from rtpose_inference.runtime.pipeline import Pipeline

ROOMS = 30
ROOM_S = 10
SPEED_MPS = (0.15, 1.0)
MAX_TURNING_RADPS = 0.5


def measure(trial: Trial) -> None:
    print_simulated(
        f"the cascade's points in {ROOMS} empty rooms, {ROOM_S} s in each, "
        f"at up to {SPEED_MPS[1]:g} m/s and {MAX_TURNING_RADPS:g} rad/s, with odometry"
    )
    rooms = [_people_counts(number, trial.model) for number in range(ROOMS)]
    print_figure("false people a frame", float(np.concatenate(rooms).mean()), Target(most=0))
    print_figure("rooms with a false person", sum(map(any, rooms)), digits=0)


def _people_counts(number: int, model: str) -> list[int]:
    """How many people the model reports in each frame. Every room has another radar, mount and twist."""
    rng = np.random.default_rng([FIRST_SEED, number])
    sensor = cascade(rng)
    mount = any_mount(rng)
    twist = _any_twist(rng)
    time_s = np.arange(0, ROOM_S, sensor.period_s)
    recording = recorded(rng, Repertoire([]), sensor, mount, time_s, twist, lifeless=True)

    radar = PointRadar(frame_period_s=sensor.period_s, mount=mount, height_known=True)
    pipeline = Pipeline(PointInfo(radar=radar, simulated=True), model)
    counts = []
    for index, table in enumerate(recording.tables):
        frame = PointFrame(Header(index * radar.frame_period_ns), index, RadarPoints.of_cloud(table))
        estimate = pipeline.pose(pipeline.processor(frame).tensor, odometry=twist.of_radar(mount))
        counts.append(len(estimate.people))
    return counts


def _any_twist(rng: np.random.Generator) -> Twist:
    """Half of the drives go forward, and the others in any direction."""
    speed_mps = rng.uniform(*SPEED_MPS)
    bearing_rad = 0.0 if rng.random() < 0.5 else rng.uniform(-math.pi, math.pi)
    turning_radps = rng.uniform(-MAX_TURNING_RADPS, MAX_TURNING_RADPS)
    return Twist(speed_mps * math.cos(bearing_rad), speed_mps * math.sin(bearing_rad), turning_radps)
