"""Checksums, killed recordings, and bags as recorders and people leave them."""

import re
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.stream_reader import StreamReader
from rosbags import rosbag2

from rtpose_core import topics
from rtpose_core.bags import mcap_file
from rtpose_core.bags.parts import are_one_bag
from rtpose_core.bags.reader import Bag
from rtpose_core.bags.writer import check_bag_output
from rtpose_core.errors import InputError
from rtpose_core.graph.parameters import PlayerParameters
from rtpose_core.messages.typestore import make, serialized, typestore
from rtpose_driver.metadata import Metadata
from rtpose_driver.playback.player import Player
from rtpose_driver.recording import recorder as recorder_module
from rtpose_driver.recording.recorder import Recorder
from rtpose_driver.recording.to_bag import write_bag
from rtpose_driver.sources.opening import SourceSpec

TEXT = "std_msgs/msg/String"


def opened(path):
    return SourceSpec(location=str(path)).open()


@pytest.fixture
def points(tmp_path):
    """Twenty small frames, as a single chip gives them."""
    rows = [f"{number},2,0,0.5,1,20,{1 + number / 10}" for number in range(20)]
    (tmp_path / "points.csv").write_text("\n".join(["frame,x,y,z,velocity,snr_db,stamp", *rows]))
    source = opened(tmp_path / "points.csv")
    source.metadata = Metadata(subjects=("anna",), test_only=True, offsets_s=(("lidar", 0.02),))
    return source


def with_flipped_bit(bag, path, inside, offset=0):
    """A copy of the bag's file with one bit changed, `offset` bytes into the bytes `inside`."""
    data = bytearray(next(bag.glob("*.mcap")).read_bytes())
    data[data.index(inside) + offset] ^= 0x10
    path.write_bytes(data)
    return path


def foreign_db3(folder, texts):
    with rosbag2.Writer(folder, version=9) as writer:
        connection = writer.add_connection("/chatter", TEXT, typestore=typestore())
        for number, text in enumerate(texts):
            writer.write(connection, number, serialized(make(TEXT, data=text)))
    return next(folder.glob("*.db3"))


def test_the_mcap_library_finds_every_checksum_written_and_right(small_bag):
    with (small_bag / "walk_0.mcap").open("rb") as file:
        crcs = []
        for record in StreamReader(file, emit_chunks=True, validate_crcs=True).records:
            crcs += [value for name, value in vars(record).items() if name.endswith("_crc")]
        file.seek(0)
        assert len(list(make_reader(file, validate_crcs=True).iter_messages())) == 72
    assert len(crcs) > 12
    assert all(crcs)


def test_a_flipped_bit_never_moves_a_label(small_bag, tmp_path):
    original = opened(small_bag)
    joint = original.labels(4).people[0].joints[3].tobytes()
    damaged = opened(with_flipped_bit(small_bag, tmp_path / "bad.mcap", inside=joint, offset=6))
    assert [number for number in range(10) if damaged.labels(number) is None] == [4]
    assert "wrong checksum" in damaged.damage[0]


def test_a_flipped_bit_makes_its_radar_frame_incomplete_also_in_a_copy(small_bag, tmp_path, monkeypatch):
    samples = opened(small_bag).adc(6).samples[3, 3].tobytes()
    path = with_flipped_bit(small_bag, tmp_path / "bad.mcap", inside=samples)
    write_bag(opened(path), tmp_path / "copy")
    assert opened(path).incomplete == opened(tmp_path / "copy").incomplete == {6}

    monkeypatch.setattr(mcap_file, "SMALL_FILE_BYTES", 0)
    assert Bag(path, check_all=True).damage
    large = opened(path)
    np.testing.assert_array_equal(large.adc(5).samples, opened(small_bag).adc(5).samples)
    with pytest.raises(InputError, match="checksum is wrong"):
        large.adc(6)


def test_small_frames_reach_the_disk_with_their_subjects_while_the_recorder_still_runs(points, tmp_path):
    recorder = Recorder(tmp_path / "bag", points, topics.NAMESPACE, 1, 1.0, force=False)
    errors = []
    recorder.start(errors.append)
    recorder.put(lambda writer: writer.write_rig(points.read(0).header, points.info, points.transforms))
    for frame in map(points.frame, range(20)):
        recorder.put(lambda writer, frame=frame: writer.write_frame(frame))
    deadline_s = time.monotonic() + 60
    messages = 0
    while messages < 22:  # the frames, the info and the transforms
        assert time.monotonic() < deadline_s
        time.sleep(0.05)
        if any(file.stat().st_size for file in tmp_path.glob("bag/*")):
            messages = Bag(tmp_path / "bag").message_count
    killed = opened(shutil.copytree(tmp_path / "bag", tmp_path / "killed"))
    recorder.close()
    assert (len(killed), killed.metadata, errors) == (20, points.metadata, [])


def test_a_disk_that_is_too_slow_is_named_before_recording(small_bag, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(recorder_module, "write_speed", lambda _: 5e6)
    Recorder(tmp_path / "bag", opened(small_bag), topics.NAMESPACE, 1, 1.0, force=False).check_disk(10)
    assert re.search(r"Recording 1\d MB/s.*room for.*\n.*only 5 MB/s", capsys.readouterr().err)


def test_a_single_file_keeps_its_subjects_test_flag_and_offsets(points, tmp_path):
    write_bag(points, tmp_path / "one.mcap")
    assert opened(tmp_path / "one.mcap").metadata == points.metadata


@pytest.mark.parametrize("force", [False, True])
def test_the_recorder_leaves_alone_what_appeared_while_it_waited(points, tmp_path, force):
    if force:
        write_bag(points, tmp_path / "bag")
    recorder = Recorder(tmp_path / "bag", points, topics.NAMESPACE, 1, 1.0, force=force)
    (tmp_path / "bag").mkdir(exist_ok=True)
    (tmp_path / "bag" / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="appeared or changed"):
        recorder.start(print)
    assert (tmp_path / "bag" / "notes.txt").read_text() == "mine"


def test_force_replaces_our_bags_old_and_new_and_nothing_else(small_bag, tmp_path):
    old = next((Path(__file__).parents[1] / "formats" / "v1").rglob("*.mcap"))
    for own in (small_bag, shutil.copy(old, tmp_path / "old.mcap")):
        check_bag_output(own, force=True, inputs=[])
    (tmp_path / "thesis").write_text("mine")
    for other in (tmp_path / "thesis", foreign_db3(tmp_path / "other", ["a"]).parent):
        with pytest.raises(InputError, match="not a bag that rtpose wrote"):
            check_bag_output(other, force=True, inputs=[])


def test_a_recorder_without_sequence_numbers_knows_how_many_messages_a_looping_source_makes(small_bag):
    counts = Player(opened(small_bag), PlayerParameters(start=0.5, loop=True)).published(7, 18)
    assert (set(counts.values()), len(counts)) == ({12}, 7)


@pytest.mark.parametrize(
    ("names", "is_one"),
    [
        ("run_0.bag run_1.bag", True),
        ("run_2024-05-01-10-00-00_0.bag run_2024-05-01-10-00-10_1.bag", True),
        ("2024-05-01-10-00-00_0.bag 2024-05-01-10-00-10_1.bag", True),
        ("0_run_2025_01_02-10_00_00.mcap 1_run_2025_01_02-10_01_00.mcap", True),
        ("v1.2_0.db3 v1.2_1.db3", True),
        ("run_2024-05-01-10-00-00.bag run_2024-05-01-11-00-00.bag", False),
        ("run_2024-05-01-10-00-00_0.bag run_2024-05-01-11-00-00_0.bag", False),
        ("walk_0.mcap sit_1.mcap", False),
        ("run_0.mcap run_0.db3", False),
    ],
)
def test_parts_of_one_bag_are_told_from_several_bags(names, is_one):
    assert are_one_bag(names.split()) == is_one


@pytest.mark.parametrize("cut", ["packed", "plain", "neither", "packed is removed"])
def test_a_part_and_its_packed_copy_count_once_and_the_whole_one_is_read(tmp_path, cut):
    plain = foreign_db3(tmp_path / "bag", [str(number) * 999 for number in range(20)])
    packed = plain.with_suffix(".db3.zstd")
    packed.write_bytes(zstandard.compress(plain.read_bytes()))
    metadata = tmp_path / "bag" / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace(".db3", ".db3.zstd"))
    if cut in ("packed", "plain"):
        file = packed if cut == "packed" else plain
        file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    if cut == "packed is removed":
        packed.unlink()
    bag = Bag(tmp_path / "bag")
    assert (bag.message_count, bag.damage) == (20, [])


@given(st.floats(0.5, 0.999), st.sampled_from([100, 3000, 9000]))
def test_a_db3_cut_anywhere_keeps_its_whole_messages_and_no_others(tmp_path_factory, share, size):
    texts = [chr(ord("a") + number % 26) * size for number in range(200_000 // size)][:300]
    file = foreign_db3(tmp_path_factory.mktemp("cut") / "bag", texts)
    with closing(sqlite3.connect(file)) as database:
        (page_bytes,) = database.execute("PRAGMA page_size").fetchone()
    whole = file.read_bytes()
    cut = round(share * len(whole))
    file.write_bytes(whole[:cut])
    bag = Bag(file)
    kept = [bag.decoded(stored).data for stored in bag.topics["/chatter"]]
    assert kept == texts[: len(kept)]
    assert (len(texts) - len(kept)) * size <= len(whole) - cut + 2 * max(page_bytes, size)
    assert "cut short" in bag.damage[0]


@pytest.mark.parametrize(
    ("case", "messages"),
    [
        ("ros1-bag-active", 20),
        ("zstd-and-plain-counted-twice", 20),
        ("ros1-split-dated-names", 20),
        # The 35th lies wholly in the last page. A plain cursor gives 34, since it fails as it reads one row ahead.
        ("db3-cut-short", 35),
    ],
)
def test_bags_as_people_have_them_give_all_their_whole_messages(data, case, messages):
    bag = Bag(data / "cases" / case / "bag")
    assert len([bag.decoded(stored) for stored in bag.topics["/chatter"]]) == messages


def test_an_mcap_file_may_hold_ros1_messages(data):
    bag = Bag(data / "cases" / "mcap-with-ros1-messages" / "cloud.mcap")
    (clouds,) = bag.topics.values()
    assert [field.name for field in bag.decoded(clouds[0]).fields][:3] == ["x", "y", "z"]
