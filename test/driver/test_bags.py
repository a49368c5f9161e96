import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from rosbags import rosbag2
from rosbags.convert import convert
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionMode, StoragePlugin

from rtpose_core.messages.typestore import typestore
from rtpose_driver.sources.opening import SourceSpec
from support.captures import noise_frames, write_capture


def opened(path):
    return SourceSpec(location=str(path)).open()


def topics_and_headers(readings):
    return {(reading.topic, reading.header) for reading in readings}


def assert_same_frames(copy, original, count=None):
    assert copy.info == original.info
    assert len(copy) == (len(original) if count is None else count)
    for number in range(len(copy)):
        ours = copy.frame(number)
        theirs = original.frame(number)
        assert ours.radar.header == theirs.radar.header
        np.testing.assert_array_equal(ours.radar.samples, theirs.radar.samples)
        np.testing.assert_array_equal(ours.labels.people[0].joints, theirs.labels.people[0].joints)
        # A cut bag also keeps what the other sensors wrote just before the radar frame that it lost.
        readings = [reading for reading in ours.readings if reading.header.stamp_ns <= copy.stamps_ns[-1]]
        assert topics_and_headers(readings) == topics_and_headers(theirs.readings)


def rewritten(bag, path, storage=StoragePlugin.MCAP, mode=None, namespace="/rtpose", keep=lambda topic, frame: True):
    """A copy as another recorder would write it: with its own clock for log times, and none of our metadata."""
    writer = rosbag2.Writer(path, version=8, storage_plugin=storage)
    if mode:
        writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with rosbag2.Reader(bag) as reader, writer:
        names = {old.id: old.topic.replace("/rtpose", namespace) for old in reader.connections}
        new = {
            old.id: writer.add_connection(names[old.id], old.msgtype, typestore=typestore())
            for old in reader.connections
        }
        for old, log_ns, data in reader.messages():
            frame = round(log_ns / 1e8) - 10  # the bag starts at 1 s, and has 10 frames a second
            if keep(old.topic, frame):
                writer.write(new[old.id], log_ns + 1_700_000_000 * 10**9, data)
    return path


@pytest.mark.parametrize(
    ("name", "messages"),
    [
        ("mcap_talker", 20),
        ("sqlite3_talker", 20),
        ("mcap_wbag_split", 6074),
        ("mcap_service_events", 10),
        ("sqlite3_images", 3),
        ("aruco_images.bag", 16),
    ],
)
def test_public_bags_give_their_message_counts_and_list_their_topics(rtpose, data, name, messages):
    facts = json.loads(rtpose("info", data / "bags" / name, "--json").out)
    assert (facts["messages"], facts["radar_frames"], facts["damage"]) == (messages, 0, [])
    refusal = rtpose.refuses("infer", data / "bags" / name, "--out", "s.jsonl")
    assert all(topic in refusal for topic in facts["topics"])


def test_a_bag_describes_itself_to_readers_that_know_nothing_of_us(small_bag):
    first = {}
    with AnyReader([small_bag]) as reader:
        for connection, _, data in reader.messages():
            first.setdefault(connection.topic, reader.deserialize(data, connection.msgtype))
    assert first["/rtpose/radar/adc"].shape.tolist() == [16, 12, 16, 128]
    assert len(first["/rtpose/radar/info"].channel_phase_rad) == 192
    frames = {joint.child_frame_id for joint in first["/tf_static"].transforms}
    assert {message.header.frame_id for name, message in first.items() if name != "/tf_static"} == frames
    with next(small_bag.glob("*.mcap")).open("rb") as file:
        summary = make_reader(file).get_summary()
    assert summary.statistics.message_count == 72
    assert "version: 9" in (small_bag / "metadata.yaml").read_text()
    channels = {channel.topic: channel for channel in summary.channels.values()}
    assert "transient_local" in channels["/rtpose/radar/info"].metadata["offered_qos_profiles"]


@pytest.mark.parametrize(
    ("storage", "mode", "namespace"),
    [
        (StoragePlugin.SQLITE3, None, "/lab/rig2"),
        (StoragePlugin.SQLITE3, CompressionMode.FILE, "/rtpose"),
        (StoragePlugin.SQLITE3, CompressionMode.MESSAGE, "/rtpose"),
        (StoragePlugin.MCAP, CompressionMode.STORAGE, ""),
    ],
)
def test_other_recorders_bags_are_read_as_a_folder_or_a_file(small_bag, tmp_path, storage, mode, namespace):
    bag = rewritten(small_bag, tmp_path / "other", storage, mode, namespace)
    assert_same_frames(opened(bag), opened(small_bag))
    assert_same_frames(opened(next(bag.glob("other*"))), opened(small_bag))


def test_an_sqlite3_bag_without_message_definitions_is_read(small_bag, tmp_path):
    folder = rewritten(small_bag, tmp_path / "old", StoragePlugin.SQLITE3)
    file = shutil.move(folder / "old.db3", tmp_path)
    with closing(sqlite3.connect(file)) as database:
        database.executescript("DROP TABLE message_definitions; DROP TABLE schema")
    old = opened(file)
    original = opened(small_bag)
    assert (old.info, len(old), old.fingerprint) == (original.info, len(original), original.fingerprint)


def test_a_ros1_bag_is_read(rtpose, small_bag, tmp_path):
    convert([small_bag], tmp_path / "old.bag", "mcap", 9, None, "file", None, None, (), (), (), ())
    assert_same_frames(opened(tmp_path / "old.bag"), opened(small_bag))
    rtpose("import", "old.bag", "new.mcap")
    assert_same_frames(opened("new.mcap"), opened(small_bag))


def test_a_split_bag_is_read_in_numeric_order(small_bag, tmp_path):
    (tmp_path / "split").mkdir()
    for index, part in [(9, range(4)), (10, range(4, 10))]:
        piece = rewritten(small_bag, tmp_path / f"piece{index}", keep=lambda _, frame, part=part: frame in part)
        next(piece.glob("*.mcap")).rename(tmp_path / "split" / f"split_{index}.mcap")
    assert_same_frames(opened(tmp_path / "split"), opened(small_bag))


def test_missing_frames_count_as_dropped(rtpose, small_bag, tmp_path):
    bag = rewritten(
        small_bag, tmp_path / "gaps", keep=lambda topic, frame: not (topic.endswith("adc") and frame in (4, 5))
    )
    facts = json.loads(rtpose("info", bag, "--json").out)
    assert (facts["radar_frames"], facts["radar_dropped"], facts["gaps"]) == (8, 2, [{"after_frame": 3, "lost": 2}])
    assert "2 frames were dropped" in rtpose("points", bag, "--out", "p.csv").err


def test_a_bag_without_info_refuses_a_rig_that_its_frames_do_not_fit(rtpose, small_bag, small_rig, tmp_path):
    bag = rewritten(small_bag, tmp_path / "bare", keep=lambda topic, _: topic.endswith("adc"))
    rtpose("info", bag, "--rig", small_rig, "--calibration", "none")
    assert "the radar gives" in rtpose.refuses("import", bag, "copy", "--rig", "rtpose", "--calibration", "none")
    assert "the radar gives" in rtpose.refuses("calibrate", "channels", bag, "--out", "rig.yaml")


def test_a_note_that_quotes_a_bag_cannot_steer_the_terminal(rtpose, small_bag):
    metadata = shutil.copytree(small_bag, Path("bag")) / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("relative_file_paths:\n", 'relative_file_paths:\n  - "\\e[2J"\n'))
    assert r"\x1b[2J is missing" in rtpose("import", "bag", "copy").err


def test_an_imported_capture_keeps_its_samples_calibration_and_gaps(rtpose, data, small_rig, tmp_path):
    frames = noise_frames(3)
    capture = write_capture(tmp_path / "capture", frames, [0, 100_000, 400_000])
    rtpose("import", capture, "bag", "--rig", small_rig, "--calibration", data / "rtpose" / "calibrateResults_high.mat")
    np.testing.assert_array_equal([frame.samples for frame in opened("bag").complete_frames()], frames)
    facts = json.loads(rtpose("info", "bag", "--json").out)
    assert (facts["radar_dropped"], facts["calibrated"], facts["simulated"]) == (2, True, False)


@given(st.floats(0.12, 0.99))
def test_a_bag_cut_anywhere_keeps_every_whole_frame(small_bag, tmp_path, share):
    whole = next(small_bag.glob("*.mcap")).read_bytes()
    cut = round(share * len(whole))
    (tmp_path / "cut.mcap").write_bytes(whole[:cut])
    original = opened(small_bag)
    survivor = opened(tmp_path / "cut.mcap")
    last_chirps = [frame.samples[-1, -1].tobytes() for frame in original.complete_frames()]
    before_cut = [chirp for chirp in last_chirps if whole.index(chirp) + len(chirp) <= cut]
    assert_same_frames(survivor, original, len(before_cut))
    assert "ends early" in survivor.damage[0]


def test_force_replaces_a_bag_but_never_an_input_or_other_files(rtpose, small_bag, small_rig):
    shutil.copytree(small_bag, "bag")
    simulate = "simulate", "bag", "--rig", small_rig, "--seconds", 0.2
    assert "--force" in rtpose.refuses(*simulate)
    assert "destroy the input" in rtpose.refuses("import", "bag", "bag", "--force")
    assert "destroy the input" in rtpose.refuses("infer", "bag", "--out", next(Path("bag").glob("*.mcap")), "--force")
    shutil.copy(small_rig, "rig.yaml")
    assert "destroy the input" in rtpose.refuses("simulate", "rig.yaml", "--rig", "rig.yaml", "--force")
    rtpose(*simulate, "--force")
    assert len(opened("bag")) == 2
    Path("bag/notes.txt").write_text("mine")
    assert "more than a bag" in rtpose.refuses(*simulate, "--force")


def test_info_as_text_names_each_sensor(rtpose, small_bag):
    text = rtpose("info", small_bag).out
    assert "radar_frames: 10" in text
    assert "camera/right/image_raw: messages 10, rate_hz 10.0, median_skew_ms 0.0" in text
