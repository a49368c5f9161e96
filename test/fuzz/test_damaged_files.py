"""`inputs` holds tiny files in other programs' formats, made for these tests. `python -m bench.fuzz` runs longer."""

import io
import os
import sqlite3
import struct
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from fuzz.targets import EXAMPLES, TARGETS, Fuzzer, copied
from rtpose_core.bags import reader, storage
from rtpose_core.bags.reader import Bag
from rtpose_core.errors import InputError
from rtpose_core.files.inputs import read_limited
from rtpose_core.rig.rig import load_rig
from rtpose_driver.sensors.images import pixels
from support.vendors import jpeg_message

INPUTS = EXAMPLES / "inputs"


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", TARGETS)
def test_damaged_files_are_read_or_refused_in_one_line(tmp_path, name):
    fuzzer = Fuzzer(TARGETS[name], tmp_path)
    assert fuzzer.examples
    TARGETS[name].read(fuzzer.examples[0])  # or every refusal below would prove nothing
    for refusal in map(fuzzer.refusal, range(TARGETS[name].quick_seeds)):
        assert refusal is None or (str(refusal).isprintable() and not str(refusal).endswith(": "))


@pytest.mark.parametrize("names", [("mcap", "sqlite", "ros1"), ("pcd",), ("motion-arrays",)], ids="-".join)
def test_every_encoding_of_an_example_holds_the_same(names):
    found = []
    for name in names:
        target = TARGETS[name]
        found += [repr(target.read(path)) for path in EXAMPLES.glob(target.examples)]
    assert len(found) >= 3
    assert len(set(found)) == 1


@pytest.mark.parametrize("level", ["[{0}, {0}, {0}, {0}]", "{{<<: [{0}, {0}, {0}, {0}]}}", "[{1}]"])
def test_yaml_aliases_cannot_stand_for_more_than_the_limit(tmp_path, level):
    lines = [f"a{n}: &a{n} " + level.format(f"*a{n - 1}", f"*a{n}") for n in range(1, 30)]
    Path(tmp_path, "rig.yaml").write_text("\n".join(["a0: &a0 {x: 1}", *lines]))
    with pytest.raises(InputError, match=r"aliases .* limit"):
        load_rig(tmp_path / "rig.yaml")


def test_a_pipe_is_held_to_the_limit_although_it_tells_no_size():
    source, sink = os.pipe()
    os.write(sink, bytes(100))
    os.close(sink)
    with os.fdopen(source), pytest.raises(InputError, match="limit of 99"):
        read_limited(Path(f"/dev/fd/{source}"), 99)


@pytest.mark.parametrize("name", ["zstd.mcap", "lz4.mcap", "bz2.bag", "lz4.bag"])
def test_a_chunk_is_unpacked_only_up_to_the_limit(tmp_path, monkeypatch, name):
    monkeypatch.setattr(storage, "MAX_RECORD_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        Bag(copied(INPUTS / "bags" / name, tmp_path))


def test_a_bag_with_too_many_messages_is_refused(monkeypatch):
    monkeypatch.setattr(reader, "MAX_MESSAGES", 5)
    with pytest.raises(InputError, match="limit of 5 messages"):
        Bag(INPUTS / "bags" / "plain.mcap")


def test_a_ros1_bag_that_was_cut_keeps_its_whole_messages(tmp_path):
    whole = (INPUTS / "bags" / "plain.bag").read_bytes()
    last_message = whole.rindex(b"op=\x02")
    Path(tmp_path, "cut.bag").write_bytes(whole[: last_message + 100])
    cut = Bag(tmp_path / "cut.bag")
    assert cut.message_count == Bag(INPUTS / "bags" / "plain.bag").message_count - 1
    assert "cut short" in cut.damage[0]


def test_a_view_in_place_of_the_messages_table_is_never_run(tmp_path):
    path = copied(INPUTS / "bags" / "plain.db3", tmp_path)
    with closing(sqlite3.connect(path)) as database:
        database.executescript("ALTER TABLE messages RENAME TO old; CREATE VIEW messages AS SELECT * FROM old")
    with pytest.raises(InputError, match="lacks rosbag2's tables"):
        Bag(path)


def test_an_image_that_promises_gigabytes_is_refused_by_its_header():
    png = bytearray((INPUTS / "download/sequences/1/camera/left/000001.png").read_bytes())
    png[16:24] = struct.pack(">II", 9000, 9000)  # the width and the height
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))  # the checksum of that header
    message = jpeg_message(0, np.zeros((8, 8, 3), np.uint8))
    message.data = np.frombuffer(png, np.uint8)
    with pytest.raises(InputError, match="9000 x 9000"):
        pixels(message, "topic")


def test_an_array_that_promises_terabytes_is_refused_by_its_size(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**10, 15, 3)})
    Path(tmp_path, "clip.npy").write_bytes(header.getvalue())
    with pytest.raises(InputError, match="smaller than requested"):
        TARGETS["motion-arrays"].read(tmp_path / "clip.npy")


def test_one_wrong_bit_in_a_dataset_is_found(tmp_path):
    dataset = copied(EXAMPLES / "v1" / "points_dataset", tmp_path)
    chunk = dataset / "000000/values/c/0"
    data = bytearray(chunk.read_bytes())
    data[200] ^= 1
    chunk.write_bytes(data)
    with pytest.raises(InputError, match=r"values is damaged.*checksum"):
        TARGETS["dataset"].read(dataset)


def test_a_mat_file_that_crashes_scipy_is_refused(tmp_path):
    whole = (INPUTS / "calibration" / "v5.mat").read_bytes()
    doubles = struct.pack("<II", 9, 96)  # the type and size of the peaks' real parts
    Path(tmp_path, "board.mat").write_bytes(whole.replace(doubles, struct.pack("<II", 60_000, 96), 1))
    with pytest.raises(InputError, match="not a readable MAT"):
        TARGETS["mat"].read(tmp_path / "board.mat")
