"""Simulated calibration recordings of a rig that is not quite as its file says."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from rtpose_core import topics
from rtpose_core.bags.writer import atomic_bag
from rtpose_core.frames.frames import AdcFrame, Header, RigFrame
from rtpose_core.messages.sensors import cloud_reading
from rtpose_core.rig.radar import RadarInfo
from rtpose_core.rig.rig import Camera, Cameras, Rig
from rtpose_core.rig.transforms import Mount, transformed
from rtpose_dataset.calibration.checkerboard import Checkerboard
from rtpose_dataset.calibration.pose_fit import change_between
from rtpose_driver.recording.to_bag import write_bag
from rtpose_driver.simulator.adc.radar import SimulatedRadar
from rtpose_driver.simulator.lidar import RANGE_NOISE_M, scan
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.simulator.room import Room
from rtpose_driver.simulator.scene import Scene
from rtpose_driver.sources.simulation import Simulation
from rtpose_driver.sources.source import Source
from support.vendors import Logged, jpeg_message, livox_message, write_vendor_bag

BOARD = Checkerboard(8, 6, 0.1)
REFLECTOR_EDGE_M = 0.12
REFLECTOR_AMPLITUDE = 7.0
PERIOD_NS = 10**8
EPOCH_NS = 1_798_000_000 * 10**9


class Facet(NamedTuple):
    """A flat surface: the parallelogram, or the triangle, between two edges from one corner."""

    corner: np.ndarray
    first_edge: np.ndarray
    second_edge: np.ndarray
    is_triangle: bool = False


def knocked(rig: Rig, rng: np.random.Generator) -> Rig:
    """The rig with its LiDAR and each camera up to 10 cm and 3 degrees off on every axis."""

    def moved(mount: Mount) -> Mount:
        return Mount(xyz_m=mount.xyz_m + rng.uniform(-0.1, 0.1, 3), rpy_rad=mount.rpy_rad + rng.uniform(-0.05, 0.05, 3))

    assert rig.lidar
    cameras = {
        side: camera.model_copy(update={"mount": moved(camera.mount)}) for side, camera in rig.cameras.by_side().items()
    }
    lidar = rig.lidar.model_copy(update={"mount": moved(rig.lidar.mount)})
    return rig.model_copy(update={"lidar": lidar, "cameras": Cameras(**cameras)})


def pose_errors(found: Rig, truth: Rig, sensor: str, against: str | None = None) -> tuple[float, float]:
    """In centimetres and degrees, relative to the radar or to another sensor."""

    def relative_pose(rig: Rig) -> np.ndarray:
        reference = rig.sensors()[against].pose if against else rig.radar.mount.matrix
        return np.linalg.inv(reference) @ rig.sensors()[sensor].pose

    change = change_between(relative_pose(found), relative_pose(truth))
    return 100 * float(np.linalg.norm(change[:3])), float(np.degrees(np.linalg.norm(change[3:])))


def walk(truth: Rig, seed: int, seconds: float) -> Simulation:
    return Simulation(truth, SceneOptions(seconds=seconds, seed=seed))


def walk_bag(path: Path, truth: Rig, seed: int, seconds: float) -> Path:
    write_bag(walk(truth.model_copy(update={"cameras": Cameras()}), seed, seconds), path)
    return path


def other_sensors(source: Source, numbers: range, drift: float, layout: str) -> Iterator[Logged]:
    """A source's LiDAR and images as their drivers log them, on a clock that reads `EPOCH_NS` at its first frame."""
    for number in numbers:
        stamp_ns = EPOCH_NS + round(int(source.stamps_ns[number] - source.stamps_ns[0]) * (1 + drift))
        for reading in source.readings(number):
            message = reading.build(reading.header)
            if reading.topic == topics.LIDAR:
                cloud = livox_message(stamp_ns, message.data.view(np.float32).reshape(-1, 4), layout)
                yield "/livox/lidar", stamp_ns + PERIOD_NS, cloud
            elif reading.topic.typename == topics.image("left").typename:
                picture = message.data.reshape(message.height, message.width, 3)[..., ::-1]
                name = f"/{reading.topic.name.split('/')[1]}/image_raw/compressed"
                yield name, stamp_ns + PERIOD_NS // 3, jpeg_message(stamp_ns, picture)


def _hits(origin: np.ndarray, rays: np.ndarray, facet: Facet) -> tuple[np.ndarray, np.ndarray]:
    """Each ray's distance, infinite for a miss, and where along the two edges it lands."""
    corner, first, second, is_triangle = facet
    local = np.linalg.inv(np.column_stack([first, second, np.cross(first, second)]))
    start = local @ (origin - corner)
    directions = rays @ local.T
    distance = -start[2] / directions[..., 2]
    along = start[:2] + distance[..., None] * directions[..., :2]
    reach = along.sum(axis=-1) if is_triangle else along.max(axis=-1)
    inside = (along >= 0).all(axis=-1) & (reach <= 1)
    return np.where(inside & (distance > 0), distance, np.inf), along


def _scan(truth: Rig, room: Room, facets: list[Facet], number: int) -> np.ndarray:
    """One LiDAR cloud of an empty room with these facets in it."""
    assert truth.lidar
    points = scan(truth.lidar, Scene((), (), room), number / 10, 0.1, 0)
    pose = truth.lidar.pose
    range_m = np.linalg.norm(points[:, :3], axis=1)
    rays = points[:, :3] / range_m[:, None]
    hit_m = np.min([_hits(pose[:3, 3], rays @ pose[:3, :3].T, facet)[0] for facet in facets], axis=0)
    noise_m = np.random.default_rng(number).normal(0, RANGE_NOISE_M, len(points))
    points[:, :3] = rays * np.minimum(range_m, hit_m + noise_m)[:, None]
    return points


def _room(rng: np.random.Generator) -> Room:
    """Indoors, and clear in front of the rig."""
    clear_m = np.stack(np.meshgrid(np.arange(1, 7, 0.5), np.arange(-3, 3.1, 0.5)), axis=-1).reshape(-1, 2)
    room = Room.drawn(rng, clear_m, [])
    while room.outdoor:
        room = Room.drawn(rng, clear_m, [])
    return room


def _reflector_facets(apex: np.ndarray, radar_place: np.ndarray, rng: np.random.Generator) -> list[Facet]:
    """A trihedral that faces the radar, turned by a random angle about that direction, and its stand."""
    rotation = np.linalg.qr(np.column_stack([radar_place - apex, rng.normal(size=(3, 2))]))[0]
    rotation *= np.sign(rotation[:, 0] @ (radar_place - apex))
    angles = 2 * np.pi * np.arange(3) / 3
    edges = REFLECTOR_EDGE_M * np.column_stack([np.ones(3), np.sqrt(2) * np.cos(angles), np.sqrt(2) * np.sin(angles)])
    edges = edges @ rotation.T / np.sqrt(3)
    faces = [Facet(apex, edges[index - 1], edges[index], is_triangle=True) for index in range(3)]
    stand = Facet(apex + np.array([0.02, -0.01, 0]), np.array([0, 0.02, 0]), np.array([0, 0, -apex[2]]))
    return [*faces, stand]


def reflector_frames(
    truth: Rig, room: Room, rng: np.random.Generator, seed: int, places: int = 8, frames_each: int = 6
) -> Iterator[tuple[RadarInfo, np.ndarray, np.ndarray]]:
    """The radar, its samples and the LiDAR's cloud in each frame, while a corner reflector goes from place to place.

    If there is only one place, it is straight ahead.
    """
    bearings_rad = np.linspace(-0.5, 0.5, places) if places > 1 else np.zeros(1)
    for index, bearing_rad in enumerate(bearings_rad):
        range_m = (2.5, 5.5, 4.0)[index % 3] + rng.uniform(-0.4, 0.4)
        height_m = 0.95 + range_m * rng.uniform(-0.1, 0.1)
        apex = np.array([range_m * np.cos(bearing_rad), range_m * np.sin(bearing_rad), height_m])
        facets = _reflector_facets(apex, np.array(truth.radar.mount.xyz_m), rng)
        clutter_m = np.vstack([room.clutter_m, apex])
        amplitudes = np.append(room.clutter_amplitude, REFLECTOR_AMPLITUDE)
        scene = Scene((), (), replace(room, clutter_m=clutter_m, clutter_amplitude=amplitudes))
        radar = SimulatedRadar(truth.radar, scene, SceneOptions(seed=seed))
        for number in range(index * frames_each, (index + 1) * frames_each):
            yield radar.info, radar.samples(number), _scan(truth, room, facets, number)


def reflector_bag(path: Path, truth: Rig, seed: int, places: int = 8, frames_each: int = 6) -> Path:
    """The same as a bag, in a room that is clear in front of the rig."""
    rng = np.random.default_rng(seed)
    frames = reflector_frames(truth, _room(rng), rng, seed, places, frames_each)
    with atomic_bag(path, {}) as writer:
        for number, (info, samples, cloud) in enumerate(frames):
            header = Header(EPOCH_NS + number * PERIOD_NS)
            if number == 0:
                writer.write_rig(header, info, ())
            reading = cloud_reading(header.stamp_ns, cloud.copy)
            writer.write_frame(RigFrame(AdcFrame(header, number, samples), None, (reading,)))
    return path


def _photograph(camera: Camera, board: Facet, rng: np.random.Generator) -> np.ndarray:
    """A picture of the board, traced through OpenCV's own lens model at four rays a pixel."""
    optics = (camera.matrix, np.array(camera.distortion))
    shares = np.mgrid[0:1:5j, 0:1:5j].reshape(2, -1).T
    on_board = transformed(np.linalg.inv(camera.pose), board.corner + shares @ [board.first_edge, board.second_edge])
    pixels = cv2.projectPoints(on_board, np.zeros(3), np.zeros(3), *optics)[0][:, 0]
    size = (camera.width_px, camera.height_px)
    left, top = (pixels.min(axis=0) - 3).clip(0, size).astype(int)
    right, bottom = (pixels.max(axis=0) + 3).clip(0, size).astype(int)

    grid = np.stack(np.meshgrid(np.arange(left, right, 0.5), np.arange(top, bottom, 0.5)), axis=-1) - 0.25
    undistorted = cv2.undistortPoints(grid.reshape(-1, 1, 2), *optics).reshape(grid.shape)
    rays = np.dstack([undistorted, np.ones(grid.shape[:2])]) @ camera.pose[:3, :3].T
    distance, along = _hits(camera.pose[:3, 3], rays, board)
    squares = np.floor(along * [BOARD.columns + 2, BOARD.rows + 2] - 0.5)
    is_inside_border = ((squares >= 0) & (squares <= [BOARD.columns, BOARD.rows])).all(axis=-1)
    is_black = is_inside_border & (squares.sum(axis=-1) % 2 == 0)
    traced = np.where(is_black, 25, 230).astype(np.float32)
    wall_grey = 110
    traced[~np.isfinite(distance)] = wall_grey

    picture = np.full((camera.height_px, camera.width_px), wall_grey, np.float32)
    picture[top:bottom, left:right] = cv2.resize(traced, (right - left, bottom - top), interpolation=cv2.INTER_AREA)
    noisy = cv2.GaussianBlur(picture, (0, 0), 0.7) + 2 * rng.standard_normal(picture.shape, np.float32)
    return cv2.cvtColor(noisy.astype(np.uint8), cv2.COLOR_GRAY2BGR)


def checkerboard_bag(path: Path, truth: Rig, seed: int, poses: int = 12, tilt_rad: float = 0.6) -> Path:
    """One snapshot of the board in each pose, under the drivers' own topics and with no radar."""
    rng = np.random.default_rng(seed)
    room = _room(rng)
    size_m = BOARD.square_m * (np.array([BOARD.columns, BOARD.rows]) + 2)

    def messages() -> Iterator[Logged]:
        for number in range(poses):
            range_m = rng.uniform(2.2, 3.5)
            stamp_ns = EPOCH_NS + 20 * number * PERIOD_NS
            centre = range_m, range_m * rng.uniform(-0.3, 0.3), rng.uniform(0.8, 1.2)
            pose = Mount(xyz_m=centre, rpy_rad=rng.uniform(-1, 1, 3) * [0.2, tilt_rad, tilt_rad]).matrix
            edges = pose[:3, 1:3].T * size_m[:, None]
            board = Facet(centre - edges.sum(axis=0) / 2, edges[0], edges[1])
            cloud = _scan(truth, room, [board], number)
            yield "/livox/lidar", stamp_ns, livox_message(stamp_ns, cloud, "livox_ros_driver2")
            for side, camera in truth.cameras.by_side().items():
                yield f"/{side}/image_raw/compressed", stamp_ns, jpeg_message(stamp_ns, _photograph(camera, board, rng))

    return write_vendor_bag(path, messages())
