"""Bags as a robot records them: another driver's radar points, with the robot's /tf and /tf_static."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from rtpose_core import topics
from rtpose_core.frames.grid import REALTIME
from rtpose_core.frames.odometry import OdometrySample
from rtpose_core.messages.odometry import odometry_message
from rtpose_core.messages.transforms import tf_message
from rtpose_core.rig.rig import load_rig
from rtpose_core.rig.transforms import Mount, Transform
from rtpose_driver.simulator.adc.radar import SimulatedRadar
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.simulator.scene import Scene
from rtpose_processing.points.cfar import PointFinder
from support.point_files import radar_cloud, write_driver_bag

START_NS = 100 * 10**9
PERIOD_NS = 10**8
TF_PERIOD_NS = 30_000_000
"""No sample of TF falls on a radar frame but by chance, so transforms must be interpolated."""
ODOMETRY = topics.odometry("/wheels/odom")
AXLE_HEIGHT_M = 0.1
"""The robot's own base_link is this far above its base_footprint, as on most robots."""

Vector = tuple[float, float, float]


def stamp_ns(number: int) -> int:
    return START_NS + number * PERIOD_NS


def floor_in_odom(at_ns: int) -> np.ndarray:
    """Where odometry puts the robot. It drifts fast, so that a transform from the wrong moment would show."""
    seconds = (at_ns - START_NS) / 1e9
    return Mount(xyz_m=(5 + 0.5 * seconds, -2, 0), rpy_rad=(0, 0, (1 + 0.4 * seconds) % (2 * np.pi))).matrix


def odometry_sample(
    at_ns: int, linear_mps: Vector = (0, 0, 0), angular_radps: Vector = (0, 0, 0), child: str = "base_link"
) -> OdometrySample:
    return OdometrySample(at_ns, "odom", child, (0, 0, 0), (0, 0, 0, 1), linear_mps, angular_radps)


def write_robot_bag(
    path: Path,
    tables: Sequence[np.ndarray],
    mount: Mount,
    *,
    tf_span_ns: tuple[int, int] | None = None,
    tf_delay_ns: int = 0,
    odometry: Iterable[OdometrySample] = (),
) -> Path:
    """`tables` are each frame's points. TF covers all frames unless given a span, and is logged that much later.

    `odometry` is samples for `ODOMETRY`.
    """
    first_ns, last_ns = tf_span_ns or (START_NS - 10 * TF_PERIOD_NS - 1, stamp_ns(len(tables)))
    axle = Mount(xyz_m=(0, 0, AXLE_HEIGHT_M)).matrix
    fixed = [
        Transform("base_footprint", "base_link", axle),
        Transform("base_link", "ti_mmwave", np.linalg.inv(axle) @ mount.matrix),
    ]
    messages = [(topics.TF_STATIC.name, first_ns, tf_message(0, fixed))]
    for at_ns in range(first_ns, last_ns, TF_PERIOD_NS):
        moving = tf_message(at_ns, [Transform("odom", "base_footprint", floor_in_odom(at_ns))])
        messages.append((topics.TF.name, at_ns + tf_delay_ns, moving))
    messages += [(ODOMETRY.name, sample.stamp_ns, odometry_message(sample)) for sample in odometry]
    for number, table in enumerate(tables):
        messages.append(("/ti_mmwave/points", stamp_ns(number), radar_cloud(stamp_ns(number), table)))
    return write_driver_bag(path, sorted(messages, key=lambda logged: logged[1]))


def one_walker_from(mounts: Sequence[Mount], frames: int) -> tuple[list[list[np.ndarray]], list[np.ndarray]]:
    """For each mount, its radar's points in each frame of one simulated scene. Also the true joints in base_link."""
    options = SceneOptions(seconds=frames / 10, seed=3)
    scene = Scene.drawn(options, mounts[0])
    paper_radar = load_rig("rtpose").radar
    tables = []
    for mount in mounts:
        radar = SimulatedRadar(paper_radar.model_copy(update={"mount": mount}), scene, options, ideal_channels=True)
        find = PointFinder(radar.info, REALTIME.cfar)
        tables.append([find(radar.samples(number)).table for number in range(frames)])
    middle_s = paper_radar.chirp.active_time_s / 2
    return tables, [scene.joints(number / 10 + middle_s)[0] for number in range(frames)]
