"""Things that are not people, and where everyone and everything is put."""

import math

import numpy as np
import pytest

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.rig import load_rig
from rtpose_core.rig.transforms import Mount, transformed
from rtpose_driver.simulator.adc.radar import SimulatedRadar
from rtpose_driver.simulator.geometry import Block, Spot
from rtpose_driver.simulator.lidar import scan
from rtpose_driver.simulator.options import Action, SceneOptions, ThingKind
from rtpose_driver.simulator.room import Mirror, Room
from rtpose_driver.simulator.scene import Scene
from rtpose_driver.simulator.things.kinds import drawn_thing
from rtpose_driver.sources.opening import SourceSpec

RIG = load_rig("rtpose")
TIME_S = np.arange(0, 10.01, 0.1)
FASTEST_MPS = {
    "fan": 35,
    "desk-fan": 28,
    "ceiling-fan": 21,
    "curtain": 1.5,
    "door": 3,
    "cat": 7,
    "dog": 7.5,
    "vacuum": 0.6,
}


def velocities_mps(thing, time_s):
    return (thing.scatterers(time_s + 1e-5) - thing.scatterers(time_s)) / 1e-5


def alone(thing):
    """A scene with no floor, walls or clutter."""
    void = Room(
        boxes=np.empty((0, 2, 3)),
        colours=np.empty((0, 3)),
        mirrors=(Mirror(axis=2, position_m=0, reflectance=0),),
        clutter_m=np.empty((0, 3)),
        clutter_amplitude=np.empty(0, complex),
        outdoor=True,
    )
    return Scene((), (), void, (thing,))


@pytest.mark.parametrize("kind", ThingKind)
def test_a_thing_moves_at_its_real_speed_within_its_space_and_repeats(kind):
    for seed in range(5):
        thing = drawn_thing(kind, np.random.default_rng(seed), 10).placed(Spot(3, -1, 2))
        places_m = thing.scatterers(TIME_S)
        assert places_m.shape[1] == len(thing.reflectivity)
        np.testing.assert_allclose(places_m[0], places_m[-1], atol=1e-3)
        assert 0.005 < np.linalg.norm(velocities_mps(thing, TIME_S), axis=-1).max() < FASTEST_MPS[kind]
        from_track_m = np.linalg.norm(places_m[..., :2] - thing.floor_track(TIME_S)[:, None], axis=-1)
        assert from_track_m.max() < thing.radius_m + 1e-6
        assert thing.heights_m[0] <= places_m[..., 2].min() < places_m[..., 2].max() <= thing.heights_m[1]


@pytest.mark.parametrize("kind", ThingKind)
def test_the_lidar_sees_a_thing_where_its_scatterers_are(kind):
    thing = drawn_thing(kind, np.random.default_rng(1), 10).placed(Spot(9, 0.5, 1))
    cloud_m = transformed(RIG.lidar.mount.matrix, scan(RIG.lidar, alone(thing), 3.0, 0.2, 0)[:, :3])
    scatterers_m = thing.scatterers(np.array([3.0]))[0]
    assert np.median(np.linalg.norm(scatterers_m[:, None] - cloud_m, axis=-1).min(axis=1)) < 0.15


def test_the_adc_has_the_doppler_of_a_fans_blades_although_they_turn_within_a_frame():
    # With one transmitter and short chirps, the tips of the blades do not alias.
    chirp = RIG.radar.chirp.model_copy(update={"tx_order": (1,), "loops": 512})
    radar = RIG.radar.model_copy(update={"chirp": chirp})
    thing = drawn_thing(ThingKind.FAN, np.random.default_rng(3), 10).placed(Spot(3, 0, 0.1))
    during_s = np.linspace(0, chirp.active_time_s, 100)
    sight = thing.scatterers(during_s) - radar.mount.xyz_m
    sight /= np.linalg.norm(sight, axis=-1, keepdims=True)
    fastest_mps = np.abs((velocities_mps(thing, during_s) * sight).sum(axis=-1)).max()
    assert 5 < fastest_mps < 0.9 * chirp.max_speed_mps

    samples = SimulatedRadar(radar, alone(thing), SceneOptions(), ideal_channels=True).samples(0)
    signal = (samples[:, 0, ..., 0] + 1j * samples[:, 0, ..., 1]) * np.hanning(chirp.loops)[:, None, None]
    power = (np.abs(np.fft.fftshift(np.fft.fft2(signal, axes=(0, 2)), axes=0)) ** 2).mean(axis=1)
    doppler_bins, range_bins = np.nonzero(power > 5 * np.median(power))
    assert np.median(range_bins) * chirp.range_resolution_m == pytest.approx(3, abs=0.2)
    heard_mps = chirp.velocities_mps[doppler_bins]
    assert heard_mps.max() == pytest.approx(fastest_mps, rel=0.15)
    assert heard_mps.min() == pytest.approx(-fastest_mps, rel=0.15)


@pytest.mark.parametrize("seed", range(6))
def test_nobody_is_inside_furniture_a_wall_or_a_thing(seed):
    actions = [Action.WALK, Action.WALK_SIT, Action.SIT, Action.LIE, Action.FALL, Action.WALK_STOP]
    options = SceneOptions(people=4, actions=actions, things=["dog", "door"], seed=seed)
    scene = Scene.drawn(options, RIG.radar.mount)
    joints = np.array([scene.joints(time_s) for time_s in TIME_S])
    walls, *furniture = (Block.between(*box) for box in scene.room.boxes)
    assert walls.gap_m(joints).max() < 0
    for block in [*furniture, *scene.room.blocks]:
        assert block.gap_m(joints).min() > -0.01
    for thing in scene.things:
        places_m = thing.scatterers(TIME_S)
        assert np.linalg.norm(joints.reshape(len(TIME_S), -1, 1, 3) - places_m[:, None], axis=-1).min() > 0.1
        assert all(block.gap_m(places_m).min() > 0 for block in [*furniture, *scene.room.blocks])


@pytest.mark.parametrize(("height_m", "tilt_deg"), [(0.3, 0), (2.5, 0), (2.5, 35), (1.2, 20)])
def test_trunks_stay_in_the_beam_of_any_mount(height_m, tilt_deg):
    mount = Mount(xyz_m=(0, 0, height_m), rpy_rad=(0, math.radians(tilt_deg), 0))
    options = SceneOptions(people=3, actions=[Action.FALL, Action.PACE], distance_m="0.7-10", seed=1)
    for motion in Scene.drawn(options, mount).motions:
        trunk_m = transformed(np.linalg.inv(mount.matrix), motion.joints(TIME_S)[:, [Joint.PELVIS, Joint.THORAX]])
        assert RIG.radar.antennas.sees(*trunk_m.T).all()


@pytest.mark.parametrize("distance_m", [0.7, 1.3, 10])
def test_one_distance_puts_a_person_there(distance_m):
    scene = Scene.drawn(SceneOptions(actions=[Action.STAND_STILL], distance_m=distance_m), RIG.radar.mount)
    assert np.hypot(*scene.joints(0)[0][Joint.PELVIS, :2]) == pytest.approx(distance_m, abs=0.03)


def test_adding_things_leaves_the_people_as_they_were():
    plain, lively = (SceneOptions(people=2, things=things) for things in ([], ["fan", "cat"]))
    np.testing.assert_array_equal(*(Scene.drawn(options, RIG.radar.mount).joints(1) for options in (plain, lively)))


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        ({"distance_m": "5-2"}, "smaller end"),
        ({"distance_m": "near"}, "neither a number"),
        ({"stature_m": "170"}, "metres from 1 to 2"),
        ({"things": ["horse"]}, "'curtain'"),
        ({"distance_m": "3-3.2", "seconds": 5}, "a wider --distance"),
        ({"people": 0, "things": ["door"], "distance_m": 0.7}, "no room for the door"),
    ],
)
def test_a_scene_that_cannot_be_is_refused(scene, cause):
    with pytest.raises(InputError, match=cause):
        SourceSpec.of(None, None, None, **scene).open()


def test_the_command_simulates_a_child_beside_a_fan(rtpose, small_rig, tmp_path):
    scene = ["--action", "stand-still", "--stature", "1.1", "--distance", "2.5", "--thing", "fan", "--seconds", "0.1"]
    rtpose("simulate", tmp_path / "bag", "--rig", small_rig, "--height", "2", "--tilt", "25", *scene)
    source = SourceSpec(location=str(tmp_path / "bag")).open()
    joints = transformed(source.info.radar.mount.matrix, source.labels(0).people[0].joints)
    assert np.hypot(*joints[Joint.PELVIS, :2]) == pytest.approx(2.5, abs=0.03)
    assert 0.95 < joints[Joint.HEAD, 2] < 1.05
