from dataclasses import replace

import numpy as np
import pytest

from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.rig import load_rig
from rtpose_dataset.lidar.people import PeopleFinder
from rtpose_dataset.lidar.planes import floor
from rtpose_driver.readers.pcd import read_pcd
from rtpose_driver.simulator.lidar import scan
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.simulator.people.motion import Motion
from rtpose_driver.simulator.scene import Scene
from rtpose_driver.sources.simulation import Simulation
from rtpose_inference.evaluation.metrics import Scores
from support.annotation_scenes import Setting, automatic_labels, tallied
from support.people import STANDING

RIG = load_rig("rtpose")
FRAMES = 16
ROOM = [[-1, -4, 0], [8, 4, 3]]
UPRIGHT = STANDING + np.array([0, 0, 0.97])
SEATED = UPRIGHT - [0, 0, 0.42]
SEATED[[Joint.LEFT_KNEE, Joint.RIGHT_KNEE]] += [-0.43, 0, 0.42]
SEATED[[Joint.LEFT_ANKLE, Joint.RIGHT_ANKLE]] += [-0.43, 0, 0.42]


def moving(pose, start, end=None):
    path = np.linspace([*start, 0], [*(end or start), 0], 6 * FRAMES + 12)
    return Motion("test", pose + path[:, None])


def staged(motions, furniture=()):
    drawn = Scene.drawn(SceneOptions(people=len(motions)), RIG.radar.mount)
    boxes = np.array([ROOM, *furniture], float)
    room = replace(drawn.room, boxes=boxes, colours=np.full((len(boxes), 3), 100.0))
    return Scene(tuple(motions), drawn.bodies, room)


def looked_at(motions, furniture=()):
    """For each frame, the boxes and the true pelvises on the floor plan."""
    scene = staged(motions, furniture)
    clouds = [scan(RIG.lidar, scene, number / 10, 0.1, 0)[:, :3] for number in range(FRAMES)]
    find = PeopleFinder(clouds, RIG.lidar.pose)
    frames = []
    for number, cloud in enumerate(clouds):
        pelvises = [joints[Joint.PELVIS, :2] for joints in scene.joints(number / 10)]
        frames.append((find(cloud).boxes, pelvises))
    return frames


def assert_one_box_each(frames, within_m=0.2):
    for boxes, pelvises in frames:
        assert len(boxes) == len(pelvises)
        assert all(min(np.linalg.norm(box.place - pelvis) for box in boxes) < within_m for pelvis in pelvises)


def test_a_walker_gets_a_moving_box_that_stands_on_the_floor():
    frames = looked_at([moving(UPRIGHT, (5, -1.5), (5, 1.5))])
    assert_one_box_each(frames)
    assert all(box.moving and box.corners[0, 2] == 0 for (box,), _ in frames)
    assert max(box.corners[1, 2] for (box,), _ in frames) == pytest.approx(1.75, abs=0.1)


def test_someone_who_stands_still_throughout_is_not_lost_in_the_background():
    frames = looked_at([moving(UPRIGHT, (4, 1))])
    assert_one_box_each(frames)
    assert not any(box.moving for (box,), _ in frames)


def test_someone_on_a_chair_is_found():
    assert_one_box_each(looked_at([moving(SEATED, (4, 0))], [[[3.8, -0.2, 0], [4.2, 0.2, 0.45]]]), 0.25)


def test_someone_still_beside_a_long_table_is_found():
    assert_one_box_each(looked_at([moving(UPRIGHT, (5, 0))], [[[4.8, 0.35, 0], [5.4, 2.5, 0.75]]]))


def test_two_people_side_by_side_are_told_apart():
    assert_one_box_each(looked_at([moving(UPRIGHT, (4, y), (5.5, y)) for y in (-0.36, 0.36)]))


@pytest.mark.parametrize(
    "motions",
    [[moving(UPRIGHT, (4, y), (5.5, y)) for y in (-0.28, 0.28)], [moving(UPRIGHT, (7.8, 0))]],
    ids=["two whose arms touch", "still against a wall"],
)
def test_the_cameras_make_up_for_boxes_that_merge(motions, tmp_path):
    source = Simulation(RIG, SceneOptions(seconds=FRAMES / 10))
    source._scene = staged(motions)
    scores = Scores.of([tallied(automatic_labels(source, RIG, Setting(), tmp_path), source)])
    assert scores.precision == scores.recall == 1
    assert scores.abs_mpjpe_cm < 5


def test_walls_and_low_furniture_are_nobody():
    assert_one_box_each(looked_at([], [[[3, 0, 0], [3.5, 0.5, 0.5]], [[5, -2, 0], [5.5, 0.5, 2]]]))


def test_the_floor_of_a_real_livox_cloud_is_found_with_its_height_unknown(data):
    cloud = read_pcd(data / "lidar" / "mlcc_scene2_1_10.pcd")[:, :3]
    plane = floor(cloud, 2.0)
    heights_m = plane.heights(cloud[np.hypot(*cloud[:, :2].T) < 12])
    assert plane.normal[2] > 0.999
    assert (np.abs(heights_m) < 0.05).mean() > 0.7
    assert heights_m.min() > -0.1
