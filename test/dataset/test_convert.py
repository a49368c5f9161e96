import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import zarr

from rtpose_core.errors import InputError
from rtpose_core.frames.grid import REALTIME, UPSTREAM
from rtpose_dataset.store.dataset import Dataset, read_dataset
from rtpose_dataset.store.inputs import checked_sources
from rtpose_dataset.store.sequence import SequenceInfo, SourceSequence
from rtpose_dataset.store.splits import held_out
from rtpose_driver.metadata import Metadata
from rtpose_driver.sources.opening import SourceSpec
from support.people import person

SPARSE_DATASET = Path(__file__).parents[1] / "formats" / "v1" / "sparse_dataset"


@pytest.fixture
def bag(rtpose, small_bag):
    return shutil.copytree(small_bag, Path("walk"))


def line(frame, poses, **fields):
    people = [{"joints": joints.tolist()} for joints in poses]
    return json.dumps({"frame": frame, "people": people, **fields}) + "\n"


@pytest.mark.parametrize(("preset", "grid"), [("realtime", REALTIME), ("paper", UPSTREAM)])
def test_a_dataset_holds_exactly_what_the_front_end_gives(rtpose, bag, preset, grid):
    printed = rtpose("convert", bag, "dataset", "--preset", preset).err
    promised_mb = float(re.search(r"up to (\S+) MB", printed)[1])
    assert sum(file.stat().st_size for file in Path("dataset").rglob("*") if file.is_file()) < promised_mb * 1e6
    assert zarr.open_group("dataset", mode="r")["000000/joints"].shape == (10, 15, 3)
    (stored,) = read_dataset(Path("dataset"), grid)
    direct = SourceSequence(*checked_sources([SourceSpec(location=str(bag))]), grid)
    for ours, theirs in zip(stored.examples(), direct.examples(), strict=True):
        assert (ours.tensor.header, ours.tensor.scale) == (theirs.tensor.header, theirs.tensor.scale)
        np.testing.assert_array_equal(ours.tensor.values.view(np.uint16), theirs.tensor.values.view(np.uint16))
        np.testing.assert_allclose(ours.labels.people[0].joints, theirs.labels.people[0].joints, atol=1e-6)


def test_a_label_file_tells_unlabelled_rejected_partial_and_empty_apart(rtpose, bag):
    lines = line(0, []), line(1, [person().joints], status="partial"), line(2, [], status="rejected")
    Path("walk.labels.jsonl").write_text("".join(lines), encoding="utf-8-sig", newline="\r\n")
    rtpose("convert", bag, "dataset")
    labels = read_dataset(Path("dataset"), REALTIME)[0].labels()
    assert [one and (one.status.name, len(one.people)) for one in labels[:4]] == [
        ("COMPLETE", 0),
        ("PARTIAL", 1),
        ("REJECTED", 0),
        None,
    ]


@pytest.mark.parametrize("command", [("convert", "walk", "out"), ("train", "walk", "--out", "out")], ids=lambda c: c[0])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (line(1, [person().joints * [1, 1, np.nan]]), "NaN"),
        (line(1, [np.zeros((17, 3))]), "expected 15 joints"),
        (line(1, [person().joints * 1000]), "must be metres"),
        (line(0, []), "labelled twice"),
        (line(10, []), "past the recording"),
        ('{"frame": 1, "peo', "not valid JSON"),
    ],
)
def test_bad_labels_are_refused_with_their_line(rtpose, bag, command, text, cause):
    Path("walk.labels.jsonl").write_text(line(0, [person().joints]) + text)
    refusal = rtpose.refuses(*command)
    assert "walk.labels.jsonl, line 2" in refusal
    assert cause in refusal


def test_mixed_rigs_and_an_existing_output_are_refused(rtpose, bag):
    assert "rigs are mixed" in rtpose.refuses("convert", bag, "sim", "dataset", "--seconds", 0.1)
    rtpose("convert", bag, "dataset")
    assert "--force" in rtpose.refuses("convert", bag, "dataset")
    assert "another grid" in rtpose.refuses("train", "dataset", "--out", "run", "--preset", "paper")


def test_an_interrupted_conversion_resumes_and_keeps_what_was_finished(rtpose, small_rig):
    command = "convert", "sim", "dataset", "--rig", small_rig, "--scenes", 3, "--seconds", 0.3
    rtpose(*command)
    before = [sequence.info for sequence in read_dataset(Path("dataset"), REALTIME)]
    kept = Path("dataset/000000/zarr.json").stat().st_mtime_ns
    Path("dataset/000001").rename("dataset/.000001.partial-killed")

    assert "run the same convert again" in rtpose.refuses("train", "dataset", "--out", "run")
    assert "Resuming: 1 sequences" in rtpose(*command).err
    assert [sequence.info for sequence in read_dataset(Path("dataset"), REALTIME)] == before
    assert Path("dataset/000000/zarr.json").stat().st_mtime_ns == kept
    assert not list(Path("dataset").glob(".*"))


def test_a_lost_chunk_is_damage_and_not_an_empty_room(rtpose, bag):
    rtpose("convert", bag, "dataset")
    Path("dataset/000000/values/c/0").unlink()
    result = rtpose.run("train", "dataset", "--out", "run")
    assert result.code == 1
    assert "000000/values is damaged" in result.err


def cut_short(array):
    chunk = array / "c/0"
    chunk.write_bytes(chunk.read_bytes()[:-10])


def promising_a_gigabyte(array):
    chunk = bytearray((array / "c/0").read_bytes())
    chunk[4:8] = (2**30).to_bytes(4, "little")
    (array / "c/0").write_bytes(chunk)


def with_metadata(**changes):
    def change(array):
        metadata = json.loads((array / "zarr.json").read_text())
        (array / "zarr.json").write_text(json.dumps(metadata | changes))

    return change


def with_chunks_of(rows):
    return with_metadata(chunk_grid={"name": "regular", "configuration": {"chunk_shape": [rows]}})


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (cut_short, "wrong size"),
        (promising_a_gigabyte, "wrong size"),
        (with_chunks_of(10**9), "not as convert writes"),
        (with_chunks_of(0), ""),
        (with_metadata(codecs=[{"name": "bytes", "configuration": {"endian": "little"}}]), "not as convert writes"),
        (with_metadata(shape=[10**12]), "does not fit"),
        (with_metadata(shape=[]), ""),
        (with_metadata(data_type="int32"), "does not fit"),
        (lambda array: (array / "zarr.json").write_text("[]"), ""),
    ],
)
def test_a_damaged_array_without_checksums_is_refused(tmp_path, damage, cause):
    dataset = shutil.copytree(SPARSE_DATASET, tmp_path / "dataset")
    damage(dataset / "000000" / "values")
    with pytest.raises(InputError, match=f"values is damaged.*{cause}"):
        list(read_dataset(dataset)[0].entries())


def test_only_frames_with_usable_labels_are_trained_on(rtpose, bag):
    first, second, third = (person(x).joints for x in (3, 4, 5))
    lines = [
        line(1, [], status="partial"),
        line(2, [first], status="rejected"),
        line(3, []),
        line(4, [second, third], status="partial"),
    ]
    Path("walk.labels.jsonl").write_text("".join(lines))
    rtpose("convert", bag, "dataset")
    (sequence,) = read_dataset(Path("dataset"))
    table = sequence.label_table()
    assert table.target_frames().tolist() == [3, 4]
    np.testing.assert_allclose(table.joints_by_frame()[4], [second, third], atol=1e-6)
    assert len(table.joints) == 2
    assert sequence.only(((0, 4),)).label_table().target_frames().tolist() == [3]


def test_labels_are_read_once_for_all_parts_of_a_sequence_and_all_models(tmp_path):
    dataset = Dataset(shutil.copytree(SPARSE_DATASET, tmp_path / "dataset"))
    (for_points,) = dataset.sequences_for(dataset.grid, points_only=True)
    second_frame = for_points.only(((1, 2),))
    labels = dataset.sequences[0].labels()
    shutil.rmtree(dataset.path)
    assert second_frame.labels()[0] is None
    np.testing.assert_array_equal(second_frame.labels()[1].people[0].joints, labels[1].people[0].joints)


def test_no_subject_is_on_both_sides_of_a_split():
    radar = SourceSpec().open().info.radar
    rng = np.random.default_rng(0)
    subjects = [tuple(map(str, rng.choice(60, rng.integers(1, 3)))) for _ in range(40)]
    infos = []
    for index, own in enumerate(subjects):
        metadata = Metadata(subjects=own)
        fingerprint = rng.bytes(8).hex()
        infos.append(
            SequenceInfo(name=str(index), fingerprint=fingerprint, radar=radar, simulated=True, metadata=metadata)
        )
    validating = held_out(infos)
    training = set(range(40)) - validating
    assert 0 < len(validating) <= 4
    validating_subjects = {subject for index in validating for subject in subjects[index]}
    training_subjects = {subject for index in training for subject in subjects[index]}
    assert not validating_subjects & training_subjects
