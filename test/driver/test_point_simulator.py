"""The simulator of points, against physics and against real recordings."""

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

import rtpose as api
from rtpose_core.people.skeleton import Joint, bone_lengths
from rtpose_core.rig.transforms import Mount, transformed
from rtpose_driver.simulator.points import recording
from rtpose_driver.simulator.points.cast import PERSONAL_SPACE_M, Repertoire, cast
from rtpose_driver.simulator.points.detection import MAX_CELLS, SUMS, Cells
from rtpose_driver.simulator.points.echoes import Surroundings, echoes
from rtpose_driver.simulator.points.sensor import Sensor, StillEchoes, demo_firmware

NO_NOISE = np.zeros(MAX_CELLS * SUMS, np.float32)
OPEN_AIR = Surroundings(np.empty((0, 8)), np.empty((0, 8)), np.empty((0, 4)), second_bounce=0.0, shadow=1.0)
TABLE = Mount(xyz_m=(0, 0, 1))
MARS_SETTINGS = {
    "doppler_step_mps": 0.356,
    "range_step_m": 0.043,
    "still_echoes": StillEchoes.REMOVED.value,
    "range_peaks_only": False,
    "doppler_skirt": 0.0,
}
"""What MARS's points show of its board's profile. Its sensitivity and its noise are not known."""


def points_of(scatterers, sensor, around=OPEN_AIR):
    """Each scatterer is a place and a velocity. The points come strongest first."""
    movers = np.array([[*place, *velocity, 1, 0] for place, velocity in scatterers], float)
    points = Cells(sensor).points(echoes(sensor, around, movers, np.empty((0, 3)), NO_NOISE), NO_NOISE)
    return points[np.argsort(-points[:, 4])]


def test_a_lone_scatterer_is_found_where_it_is_with_its_radial_speed():
    point = points_of([((4, 3, 0.5), (1, 0, 0))], Sensor())[0]
    np.testing.assert_allclose(point[:3], (4, 3, 0.5), atol=0.02)
    assert point[3] == pytest.approx(4 / np.linalg.norm((4, 3, 0.5)), abs=0.02)
    assert point[5] > 0.99


def test_an_echo_weakens_with_the_fourth_power_of_its_range():
    step_m = Sensor().range_step_m
    near, far = (points_of([((bins * step_m, 0, 0), (0.38, 0, 0))], Sensor())[0, 4] for bins in (50, 100))
    assert near - far == pytest.approx(12.04, abs=0.1)


def test_two_heights_in_one_cell_give_one_height_of_low_coherence():
    x_m = np.sqrt(16 - 0.7**2)
    points = points_of([((x_m, 0, 0.7), (1, 0, 0)), ((x_m, 0, -0.7), (1, 0, 0))], Sensor(doppler_skirt=1.0))
    assert np.ptp(points[:, 2]) < 0.01
    assert (points[:, 5] < 0.9).all()


def test_a_speed_past_the_limit_wraps_around():
    sensor = Sensor(doppler_step_mps=0.1, doppler_bins=16)
    assert points_of([((3, 0, 0), (1.0, 0, 0))], sensor)[0, 3] == pytest.approx(1.0 - 1.6)


def test_firmware_that_removes_still_echoes_loses_whatever_stops():
    still = [((3, 0, 0), (0, 0, 0))]
    assert len(points_of(still, Sensor(still_echoes=StillEchoes.KEPT.value))) > 0
    assert len(points_of(still, Sensor(still_echoes=StillEchoes.REMOVED.value))) == 0


def test_a_wall_gives_a_ghost_at_the_mirror_image():
    wall = OPEN_AIR._replace(mirrors=np.array([[0, 1, 0, 2, 0.5, 0, 0, 0]], float))
    points = points_of([((4, 1, 0), (1, 0, 0))], Sensor(), wall)
    assert np.linalg.norm(points[:, :3] - (4, 3, 0), axis=1).min() < 0.05


def test_people_keep_their_bones_and_their_distance_and_stay_above_the_floor():
    rng = np.random.default_rng(0)
    repertoire = Repertoire([])
    scenes = [cast(rng, repertoire, np.arange(0, 3, 0.1), 1.0) for _ in range(40)]
    assert {len(people) for people in scenes} >= {0, 1, 2, 3}
    for people in scenes:
        for index, joints in enumerate(people):
            assert joints[..., 2].min() > -0.02
            assert np.ptp(bone_lengths(joints).sum(axis=1)) < 0.15
            for other in people[:index]:
                assert np.linalg.norm((joints - other)[:, Joint.PELVIS, :2], axis=1).min() > PERSONAL_SPACE_M


def _spread_and_count(tables):
    """Of the moving points within a metre of their median: the spread of their heights, and their number a frame."""
    moving = np.concatenate(tables)
    moving = moving[moving[:, 3] != 0]
    own = moving[np.linalg.norm(moving[:, :2] - np.median(moving[:, :2], axis=0), axis=1) < 1]
    return np.subtract(*np.percentile(own[:, 2], [75, 25])), len(own) / len(tables)


def test_boards_with_marss_profile_see_its_squats_as_the_real_one_did(data, monkeypatch):
    source = api.open_source(data / "MARS/synced_data/woutlier/subject2/radar_data6.mat")
    frames = range(100, 160)
    real = _spread_and_count([points.table for points in api.points(source, frames=frames)])

    time_s = np.arange(len(frames)) / 10
    squats = CubicSpline(time_s, [transformed(TABLE.matrix, source.labels(n).people[0].joints) for n in frames])
    monkeypatch.setattr(recording, "cast", lambda rng, repertoire, times_s, half_view_rad: [squats(times_s)])
    rng = np.random.default_rng(1)
    boards = [demo_firmware(rng)._replace(**MARS_SETTINGS) for _ in range(40)]
    scenes = [recording.recorded(rng, Repertoire([]), board, TABLE, time_s) for board in boards]
    least, most = np.percentile([_spread_and_count(scene.tables) for scene in scenes], [5, 95], axis=0)
    assert (least < real).all()
    assert (real < most).all()
