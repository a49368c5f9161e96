"""A radar's own points from CSV, MARS and bags, through the commands and Python."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rtpose as api
from fuzz.targets import EXAMPLES
from rtpose_core.frames.frames import Header, RadarPoints
from rtpose_core.labels.label_file import label_line
from rtpose_core.messages.sensors import cloud_message
from rtpose_core.messages.transforms import tf_message
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.transforms import Mount, Transform, pose_between
from rtpose_dataset.store.inputs import checked_sources
from rtpose_driver.sources.opening import SourceSpec
from rtpose_processing.files import write_points
from support.people import labels, person
from support.point_files import (
    mars_pose,
    radar_cloud,
    radar_scan,
    tables,
    write_driver_bag,
    write_mars,
    write_ros1_clouds,
)
from support.serial_boards import demo_profile

HEADER = "frame,x,y,z,velocity,snr_db,stamp"
TENTH_NS = 10**8


def write_csv(name, frames, first_ns=10**9):
    rows = ((n, first_ns + n * TENTH_NS, RadarPoints.of(table)) for n, table in enumerate(frames))
    write_points(Path(name), rows)
    return name


def text_file(name, *lines):
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def assert_holds(source, frames):
    assert len(source) == len(frames)
    for found, table in zip(api.points(source), frames, strict=True):
        np.testing.assert_allclose(found.table, np.reshape(table, (-1, 5)), atol=1e-4)


def facts(rtpose, *arguments):
    return json.loads(rtpose("info", *arguments, "--json").out)


@given(st.lists(st.integers(0, 3), max_size=8), st.sampled_from([0, 10**9, 1_700_000_000_123_456_000]))
def test_a_csv_file_gives_back_its_points_and_stamps(tmp_path_factory, counts, first_ns):
    frames = [table[:count] for table, count in zip(tables(10), [*counts, 1, 1], strict=False)]
    source = api.open_source(write_csv(tmp_path_factory.getbasetemp() / "any.csv", frames, first_ns))
    assert_holds(source, frames)
    assert source.stamps_ns.tolist() == [first_ns + number * TENTH_NS for number in range(len(frames))]


def test_columns_are_read_by_name_and_what_is_missing_is_said(rtpose):
    text_file("a.csv", "Velocity,note,y,x,frame", "0.5,left,1,2,1", "-0.5,,0,3,0")
    assert "--profile" in rtpose.refuses("import", "a.csv", "bag")
    Path("board.cfg").write_text(demo_profile(period_ms=50))
    notes = rtpose("points", "a.csv", "--out", "b.csv", "--profile", "board.cfg").err
    assert "snr_db of 15" in notes
    assert "no elevation" in notes
    assert Path("b.csv").read_text().splitlines() == [
        HEADER,
        "0,3.0000,0.0000,0.0000,-0.5000,15.00,1.000000",
        "1,2.0000,1.0000,0.0000,0.5000,15.00,1.050000",
    ]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["frame,x,y,z,stamp", "0,2,0,0,0"], "no velocity"),
        ([HEADER, "0,2000,100,50,1,9,0", "1,2000,100,50,1,9,0.1"], "millimetres"),
        ([HEADER, *(f"{n},{(-1) ** n},3,1,1,9,{n / 10}" for n in range(60))], "TI's axes"),
        ([HEADER, "0,2,0,1,1,9,0", "1,2,0,1,1,9,100"], "in seconds"),
        ([HEADER, "0,2,0,1,1,9,1.7e18"], "in seconds"),
        ([HEADER, "0,2,0,1,1,9,0", "1,2,0,1,1,9,0.1", "0,2,0,1,1,9,0.2"], "one recording in a file"),
        ([HEADER, *(f"{n},2,0,1,1,9,{n // 10}" for n in range(30))], "more decimals"),
        ([HEADER, "0,2,0,1,1,9,0", "", "1,2,0,nan,1,9,0.1"], "line 4: z"),
        ([HEADER, "0,2,0,1,1,9,0", "1,2,0"], "line 3 has 3 values"),
        ([HEADER, "0.5,2,0,1,1,9,0"], "whole number"),
        ([HEADER, "1e12,2,0,1,1,9,0"], "limit"),
        ([HEADER], "no points"),
        ([HEADER.replace(",", " ")], "with commas"),
        ([HEADER.replace(",", ";"), "0;2,5;0;1;1;9;0"], "x is '2,5'"),
    ],
)
def test_a_csv_file_that_cannot_be_right_is_refused_with_its_cause(rtpose, lines, cause):
    assert cause in rtpose.refuses("points", text_file("a.csv", *lines), "--out", "b.csv")


def test_stamps_that_come_in_bursts_give_the_true_rate_and_no_losses(rtpose):
    text_file("a.csv", HEADER, *(f"{n},2,0,1,1,9,{n // 2 / 10}" for n in range(201)))
    assert facts(rtpose, "a.csv").items() >= {"radar_rate_hz": 20, "radar_dropped": 0}.items()
    assert (np.diff(api.open_source("a.csv").stamps_ns) > 0).all()


def test_the_real_recordings_open_at_their_rates_and_differ(data):
    rates_hz = {"radhar": 30, "arbe": 20, "mmgait": 10}
    sources = [api.open_source(path) for path in sorted((data / "points").glob("*.csv"))]
    for source in sources:
        expected_hz = rates_hz[Path(source.name).name.split("_")[0]]
        assert 1 / source.info.radar.frame_period_s == pytest.approx(expected_hz, rel=0.03)
    assert len({source.fingerprint for source in sources}) == len(sources) >= 7


def test_the_mount_comes_from_the_options_then_a_rig_file_then_the_profile(rtpose, small_rig):
    write_csv("a.csv", tables(3))
    Path("board.cfg").write_text(demo_profile() + "\nsensorPosition 2.2 0 15\n")

    def mount(*options):
        found = facts(rtpose, "a.csv", *options)
        return found["height_m"], found["tilt_deg"]

    assert mount() == (None, 0)
    assert "--height" in rtpose.refuses("tensor", "a.csv", "--out", "t.npz")
    assert mount("--profile", "board.cfg", "--rig", "iwr6843isk") == (2.2, 15)
    assert mount("--profile", "board.cfg", "--rig", small_rig) == (1.09, 0)
    assert mount("--profile", "board.cfg", "--height", 2) == (2, 15)
    assert mount("--rig", small_rig, "--tilt", 10) == (1.09, 10)
    assert "metres" in rtpose.refuses("info", "a.csv", "--height", 130)


def test_a_tensor_of_points_lies_on_the_floor(rtpose):
    write_csv("a.csv", [[[2, 0, 0, 0.35, 20]]] * 2)
    rtpose("tensor", "a.csv", "--out", "t.npz", "--height", 1.9, "--tilt", 30)
    with np.load("t.npz") as file:
        _, z, _, x = np.unravel_index(file["tensor"][0].argmax(), file["tensor"].shape[1:])
        assert (file["x"][x], file["z"][z]) == pytest.approx((1.7, 0.9))


@pytest.mark.parametrize("kind", ["sim", "bag", "csv"])
def test_height_and_tilt_move_a_whole_rig_as_one_body(rtpose, small_rig, small_bag, kind):
    location = {"sim": "sim", "bag": small_bag, "csv": write_csv("a.csv", tables(2))}[kind]
    before = api.open_source(location, rig=small_rig).transforms
    source = api.open_source(location, rig=small_rig, height=2, tilt=20)
    mount = Mount(xyz_m=(0, 0, 2), rpy_rad=(0, np.radians(20), 0))
    assert source.info.radar.mount == mount
    np.testing.assert_allclose(pose_between(source.transforms, "radar", "base_link"), mount.matrix, atol=1e-6)
    for sensor in ("lidar", "camera_left_optical"):
        moved, unmoved = (pose_between(joints, sensor, "radar") for joints in (source.transforms, before))
        np.testing.assert_allclose(moved, unmoved, atol=1e-4)


def test_a_bag_keeps_points_labels_and_mount_and_shares_the_fingerprint(rtpose):
    frames = [[], [], *tables(3)]
    write_csv("walk.csv", frames)
    Path("walk.labels.jsonl").write_text(label_line(3, 13 * TENTH_NS, labels(person(x=3))))
    rtpose("import", "walk.csv", "bag", "--height", 1.5, "--tilt", 10)
    bag = api.open_source("bag")
    original = api.open_source("walk.csv", height=1.5, tilt=10)
    assert_holds(bag, frames)
    assert (bag.info, bag.fingerprint) == (original.info, original.fingerprint)
    assert bag.fingerprint != api.open_source(write_csv("other.csv", [[], [], *tables(3, seed=1)])).fingerprint
    assert (bag.labels(2), bag.labels(3).people[0].joints[0, 0]) == (None, 3)
    assert facts(rtpose, "bag", "--height", 2).items() >= {"height_m": 2, "tilt_deg": 10, "empty_frames": 2}.items()
    rtpose("points", "bag", "--out", "again.csv")
    assert Path("again.csv").read_text() == Path("walk.csv").read_text()


def test_the_stored_examples_of_points_still_open():
    for name in ("points.csv", "points.mcap"):
        source = api.open_source(EXAMPLES / "v2" / name)
        assert source.stamps_ns.tolist() == [(10 + number) * TENTH_NS for number in range(4)]
        assert source.point_counts().tolist() == [2, 0, 1, 2]
        assert source.read(0).points.table[0].tolist() == [2.5, -0.25, 0.125, 0.5, 18]
    assert source.info.radar.mount == Mount(xyz_m=(0, 0, 1.5), rpy_rad=(0, np.radians(10), 0))
    assert source.labels(2).people[0].joints[0, 0] == 2.5


def test_the_real_mars_clone_has_its_published_split_and_sides(rtpose, data):
    found = facts(rtpose, data / "MARS")
    assert (found["recordings"], found["radar_frames"], len(found["notes"])) == (39, 40_083, 2)
    assert found["split"] == {"train": 24_066, "validation": 8_033, "test": 7_984}
    # A person who faces the radar has their left hand on its right, where y is negative.
    for exercise, wrist, side in ((1, Joint.LEFT_WRIST, -1), (2, Joint.RIGHT_WRIST, 1)):
        source = api.open_source(data / f"MARS/synced_data/woutlier/subject2/radar_data{exercise}.mat")
        joints = np.array([source.labels(number).people[0].joints for number in range(500)])
        points = np.concatenate([found.table for found in api.points(source, frames=range(500))])
        x_m, _, z_m, velocity_mps, _ = points.T
        raised = points[(velocity_mps != 0) & (np.abs(x_m - 2) < 1) & (z_m > 0.2)]
        assert joints.std(axis=0).sum(axis=1).argmax() == wrist
        assert side * (joints[:, wrist, 1] - joints[:, Joint.PELVIS, 1]).mean() > 0.3
        assert side * raised[:, 1].mean() > 0.15


def test_mars_labels_go_with_their_frames_or_are_refused(rtpose):
    subject = write_mars(Path("MARS/synced_data/woutlier/subject1"), [10, 5, 15])
    Path("MARS/synced_data/wooutlier/subject1").mkdir(parents=True)
    Path("MARS/synced_data/wooutlier/subject1/radar_data1.mat").write_text("not read")
    source = api.open_source(subject / "radar_data3.mat")
    assert_holds(source, tables(15, seed=3))
    for number in range(15):
        np.testing.assert_allclose(source.labels(number).people[0].joints, mars_pose(3, number), atol=1e-9)
    assert (source.metadata.validation_frames, source.metadata.test_frames) == (((9, 12),), ((12, 15),))
    assert np.diff(source.stamps_ns)[:2].tolist() == [2 * TENTH_NS, TENTH_NS]
    rtpose("import", subject / "radar_data3.mat", "bag")
    assert api.open_source("bag").metadata == source.metadata
    assert facts(rtpose, "bag")["radar_dropped"] == 0

    (subject / "timesplit/kinect_data_validate.csv").unlink()
    assert facts(rtpose, "MARS")["labels"]["unlabelled"] == 6
    assert "name one, such as MARS/synced_data" in rtpose.refuses("points", "MARS", "--out", "a.csv")
    assert len(checked_sources([SourceSpec(location="MARS"), SourceSpec(location="bag")])) == 3
    (subject / "radar_data2.mat").unlink()
    assert "cannot be paired" in rtpose.refuses("info", subject / "radar_data3.mat")


def test_a_drivers_bag_gives_its_radar_and_not_its_lidar(rtpose):
    frames = tables(4)
    radar = Mount(xyz_m=(0.2, 0, 1.4), rpy_rad=(0, 0.1, 0))
    lidar = Mount(xyz_m=(0, 0, 0.3))
    joints = [Transform("base_footprint", "ti_mmwave", radar.matrix), Transform("ti_mmwave", "livox", lidar.matrix)]
    messages = [("/tf_static", 10**9, tf_message(0, joints))]
    for number, table in enumerate(frames):
        stamp_ns = (10 + number) * TENTH_NS
        scan = cloud_message(Header(stamp_ns + 5, "livox"), ("x", "y", "z"), np.full((number + 1, 3), 2.0))
        messages += [("/livox/lidar", stamp_ns, scan), ("/radar/pcl", stamp_ns + 7, radar_cloud(stamp_ns, table))]
    rtpose("import", write_driver_bag(Path("theirs"), messages), "ours")
    for source in map(api.open_source, ("theirs", "ours")):
        assert_holds(source, frames)
        assert source.info.radar.mount == radar
        assert [one.build(one.header).width for n in range(4) for one in source.readings(n)] == [1, 2, 3, 4]
        np.testing.assert_allclose(pose_between(source.transforms, "lidar", "radar"), lidar.matrix, atol=1e-6)
    assert "no velocity" in rtpose.refuses("info", "theirs", "--points-topic", "/livox/lidar")
    write_driver_bag(Path("lidar"), [one for one in messages if one[0] == "/livox/lidar"])
    assert "no velocity field: /livox/lidar" in rtpose.refuses("points", "lidar", "--out", "a.csv")


def test_one_of_several_radars_must_be_chosen(rtpose):
    front = tables(3)
    back = tables(3, seed=1)
    messages = [("/front", n * TENTH_NS, radar_scan(n * TENTH_NS, table)) for n, table in enumerate(front)]
    messages += [("/back", n * TENTH_NS, radar_cloud(5, table)) for n, table in enumerate(back)]
    write_driver_bag(Path("bag"), messages)
    assert "--points-topic" in rtpose.refuses("points", "bag", "--out", "a.csv")
    assert facts(rtpose, "bag")["messages"] == 6
    for topic, frames in (("/front", front), ("back", back)):
        source = api.open_source("bag", points_topic=topic)
        assert_holds(source, frames)
        assert source.stamps_ns.tolist() == [0, TENTH_NS, 2 * TENTH_NS]


def test_a_ros1_bag_without_stamps_is_timed_by_arrival(tmp_path):
    source = api.open_source(write_ros1_clouds(tmp_path / "ti.bag", "/ti_mmwave/radar_scan_pcl", tables(3)))
    assert_holds(source, tables(3))
    assert (source.stamps_ns[0], source.info.radar.frame_period_s) == (5 * 10**9, 0.1)


def test_a_content_key_follows_contents_and_not_paths(rtpose, small_rig):
    def key(folder, **options):
        return SourceSpec.of(f"{folder}/a.csv", f"{folder}/rig.yaml", None, **options).content_key()

    Path("one").mkdir()
    write_csv("one/a.csv", tables(3))
    shutil.copy(small_rig, "one/rig.yaml")
    shutil.copytree("one", "two", copy_function=shutil.copy)
    assert key("one") == key("two")
    keys = {key("one"), key("one", height_m=2)}
    Path("one/rig.yaml").write_text(small_rig.read_text().replace("loops: 16", "loops: 32"))
    write_csv("two/a.csv", [*tables(2), tables(1, seed=1)[0]])
    assert len(keys | {key("one"), key("two")}) == 4


def test_points_give_a_skeleton_and_nobody_at_a_threshold_of_one(rtpose):
    rtpose("points", "sim", "--seconds", 0.3, "--seed", 1, "--out", "a.csv")
    assert "--height" in rtpose.refuses("infer", "a.csv", "--model", "demo", "--out", "a.jsonl")
    line = "infer", "a.csv", "--model", "demo", "--height", 1.09, "--out", "a.jsonl"
    assert "only seen simulation" in rtpose(*line).err
    found = max(json.loads(Path("a.jsonl").read_text().splitlines()[-1])["people"], key=lambda one: one["score"])
    (truth,) = api.open_source("sim", seconds=0.3, seed=1).labels(2).people
    assert np.linalg.norm(found["joints"] - truth.joints, axis=1).mean() < 0.25
    rtpose(*line, "--threshold", 1, "--force")
    assert '"joints"' not in Path("a.jsonl").read_text()


@pytest.mark.parametrize(
    ("name", "cause"), [("notes.txt", "a bag, a DCA1000 .bin file"), ("master_0000_data.bin", "name its folder")]
)
def test_a_file_that_is_no_source_is_refused_with_what_to_name(rtpose, name, cause):
    assert "does not exist" in rtpose.refuses("info", name)
    assert cause in rtpose.refuses("info", text_file(name, "text"))


def test_the_version_is_printed(rtpose):
    assert rtpose("--version").out.startswith("rtpose 0.")
