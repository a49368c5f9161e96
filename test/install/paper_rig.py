"""What someone records who follows the guide for the paper's rig: each sensor's own files, from one imperfect rig."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from rtpose_core.rig.transforms import transformed
from rtpose_driver.simulator.adc.radar import SimulatedRadar
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.simulator.scene import Scene
from rtpose_driver.sources.simulation import Simulation
from support import rigs
from support.captures import write_capture
from support.vendors import livox_message, write_vendor_bag

LAYOUT = "livox_ros_driver2"
OPTIONS = SceneOptions(seconds=12, seed=4)
"""The seed also gives the board its channel errors, so every recording has the same."""
WALKS = {"walk": range(120), "first": range(60), "second": range(60, 120)}
"""The frames of one simulated walk that each recording holds."""
REFLECTOR_DISTANCE_M = 5.02


def smaller(rig):
    """A quarter of the radar's loops, and small pictures."""
    radar = rig.radar.model_copy(update={"chirp": rig.radar.chirp.model_copy(update={"loops": 16})})
    lens = {"width_px": 640, "height_px": 480, "focal_px": (450.0, 450.0), "centre_px": (319.5, 239.5)}
    cameras = {
        side: camera.model_copy(update=lens | {"topic": f"/{side}/image_raw/compressed"})
        for side, camera in rig.cameras.by_side().items()
    }
    lidar = rig.lidar.model_copy(update={"topic": "/livox/lidar"})
    return rig.model_copy(update={"radar": radar, "lidar": lidar, "cameras": rig.cameras.model_copy(update=cameras)})


def record(truth):
    """Fills the folders `radar` and `sensors`. Returns the simulated walk, which knows the true joints."""
    walk = Simulation(truth, OPTIONS)
    walk.prepare_to_play()
    logged = [list(rigs.other_sensors(walk, range(number, number + 1), 0, LAYOUT)) for number in range(len(walk))]
    for name, numbers in WALKS.items():
        write_capture(Path("radar", name), [walk.read(number).samples for number in numbers])
        write_vendor_bag(Path("sensors", name), chain.from_iterable(logged[number] for number in numbers))

    room = Scene.drawn(OPTIONS, truth.radar.mount).room
    samples = [walk.read(number).samples for number in WALKS["first"]]
    messages = list(chain.from_iterable(logged[: len(samples)]))
    for _, frame_samples, cloud in rigs.reflector_frames(truth, room, np.random.default_rng(1), OPTIONS.seed):
        stamp_ns = rigs.EPOCH_NS + len(samples) * rigs.PERIOD_NS
        samples.append(frame_samples)
        messages.append(("/livox/lidar", stamp_ns + rigs.PERIOD_NS, livox_message(stamp_ns, cloud, LAYOUT)))
    write_capture(Path("radar/places"), samples)
    write_vendor_bag(Path("sensors/places"), messages)

    apex_m = transformed(truth.radar.mount.matrix, np.array([REFLECTOR_DISTANCE_M, 0, 0]))
    with_reflector = replace(room, clutter_m=apex_m[None], clutter_amplitude=np.array([rigs.REFLECTOR_AMPLITUDE]))
    radar = SimulatedRadar(truth.radar, Scene((), (), with_reflector), OPTIONS)
    write_capture(Path("radar/ahead"), [radar.samples(number) for number in range(4)])

    rigs.checkerboard_bag(Path("sensors/board"), truth, 2)
    return walk
