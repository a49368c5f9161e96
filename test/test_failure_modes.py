"""The table of docs/faults.md, and those of its rows that no other test pins."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import torch
from rosbags import rosbag2

from rtpose_core.frames.frames import Entries, Header
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import info_message
from rtpose_core.messages.typestore import DEFINITIONS, deserialized, serialized, typestore
from rtpose_core.people.skeleton import Status
from rtpose_driver.recording import recorder
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.models.card import read_card
from rtpose_inference.models.config import Schedule
from rtpose_inference.models.model_file import load_model
from rtpose_inference.pose_network import Truth
from rtpose_inference.training.samples import taught
from support.histories import network_input, tensor_history
from support.people import labels, person

TESTS = Path(__file__).parent


def test_every_row_of_the_table_names_tests_that_exist():
    tests = {
        name for file in TESTS.rglob("test_*.py") for name in re.findall(r"^def (test_\w+)", file.read_text(), re.M)
    }
    rows = re.findall(r"^\| (?!fault \|).*", (TESTS.parent / "docs" / "faults.md").read_text(), re.M)
    assert len(rows) >= 29
    for row in rows:
        named = set(re.findall(r"`(test_\w+)`", row))
        assert named, row
        assert named <= tests, named - tests


def test_the_shipped_weights_say_what_they_saw():
    card = read_card("demo")
    assert card.simulated_only
    assert card.trained_on
    assert card.radar.difference(SourceSpec().open().info.radar) is None


def test_only_a_completely_labelled_frame_teaches_that_nobody_is_there():
    kinds = None, labels(status=Status.PARTIAL), labels(person(), status=Status.REJECTED), labels()
    assert list(taught([*kinds, labels(person(), status=Status.PARTIAL)])) == [3, 4]

    card, network = load_model("demo")
    echo = Entries(torch.arange(9).int().numpy(), torch.ones(9).half().numpy())
    source = network_input(card.config, [tensor_history([echo] * len(card.config.lags_s))], card.channels)
    nobody = torch.zeros(0, 15, 3), torch.zeros(0).long(), torch.zeros(0).long()
    partly, empty = (
        network.losses(source, Truth(*nobody, torch.tensor([complete]), torch.zeros(0, 0, 3)), Schedule()).finding
        for complete in (False, True)
    )
    assert partly == 0 < empty


def test_the_info_message_gives_the_alias_limit():
    info = SourceSpec().open().info
    chirp, message = info.radar.chirp, deserialized(bytes(serialized(info_message(Header(1), info))), topics.INFO)
    assert message.max_speed_mps == pytest.approx(chirp.velocity_resolution_mps * chirp.loops / 2)


@pytest.mark.parametrize("name", ["RadarAdc", "RadarTensor"])
def test_bulk_data_is_one_flat_uint8_array(name):
    fields = [line.split("#")[0].split() for line in (DEFINITIONS / f"{name}.msg").read_text().splitlines()]
    assert ["uint8[]", "data"] in fields
    assert all(re.fullmatch(r"(uint8|float32)\[\]", field[0]) for field in fields if field and "[]" in field[0])


def test_a_disk_that_is_too_slow_is_named_before_recording(small_bag, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(recorder, "write_speed", lambda _: 5e6)
    source = SourceSpec(location=str(small_bag)).open()
    recorder.Recorder(tmp_path / "bag", source, topics.NAMESPACE, 1, 1.0, force=False).check_disk(10)
    assert re.search(r"Recording 1\d MB/s.*room for.*\n.*only 5 MB/s", capsys.readouterr().err)


def test_an_sqlite3_bag_without_message_definitions_is_read(small_bag, tmp_path):
    writer = rosbag2.Writer(tmp_path / "old", version=8, storage_plugin=rosbag2.StoragePlugin.SQLITE3)
    with rosbag2.Reader(small_bag) as reader, writer:
        new = {
            old.id: writer.add_connection(old.topic, old.msgtype, typestore=typestore()) for old in reader.connections
        }
        for old, log_ns, data in reader.messages():
            writer.write(new[old.id], log_ns, data)
    with closing(sqlite3.connect(file := shutil.move(tmp_path / "old" / "old.db3", tmp_path))) as database:
        database.executescript("DROP TABLE message_definitions; DROP TABLE schema")
    old, original = (SourceSpec(location=str(path)).open() for path in (file, small_bag))
    assert (old.info, len(old), old.fingerprint) == (original.info, len(original), original.fingerprint)
