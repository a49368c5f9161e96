"""`v1` holds a file of each format as its first release wrote it. Never rewrite one: a new format gets a new folder.

The bag is three frames of a simulated walker. Every other file was made from it.
"""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from rtpose.graph.report import LiveReport
from rtpose_core.frames.grid import load_grid
from rtpose_core.labels.label_file import read_label_file
from rtpose_core.messages import radar_info
from rtpose_core.rig.rig import load_rig
from rtpose_dataset.store.dataset import read_dataset
from rtpose_driver.sources.opening import SourceSpec

V1 = Path(__file__).parent / "v1"
BAG = V1 / "bag"
RESUME = "train", V1 / "sparse_dataset", "--out", "run", "--config", V1 / "pillar_config.yaml", "--resume"


def stored(name):
    return json.loads((V1 / name).read_text())


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def assert_holds(found, expected, tolerance=1e-9, where="the top"):
    """A later version may add keys, and may not drop or change one."""
    if isinstance(expected, dict):
        for key, part in expected.items():
            assert_holds(found[key], part, tolerance, key)
    elif isinstance(expected, list):
        for one, part in zip(found, expected, strict=True):
            assert_holds(one, part, tolerance, where)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, abs=tolerance), where
    else:
        assert found == expected, where


def digest(array):
    return hashlib.sha256(np.ascontiguousarray(array)).hexdigest()[:16]


def labels_content(labels):
    people = [
        vars(person) | {"joints": person.joints.tolist(), "alternatives": np.array(person.alternatives).tolist()}
        for person in labels.people
    ]
    return {"status": labels.status.name, "origin": labels.origin, "people": people}


def reading_content(reading):
    message = reading.build(reading.header)
    values = np.concatenate([message.k, message.d]) if hasattr(message, "k") else message.data
    return [reading.topic.name, reading.header.stamp_ns, reading.header.frame_id, message.width, digest(values)]


def bag_content(path):
    source = SourceSpec(location=str(path)).open()
    return {
        "info": source.info.model_dump(),
        "metadata": source.metadata.model_dump(),
        "fingerprint": source.fingerprint,
        "transforms": {f"{one.parent} to {one.child}": one.matrix.tolist() for one in source.transforms},
        "frames": [
            {
                "stamp_ns": frame.radar.header.stamp_ns,
                "adc": [frame.radar.samples.shape, digest(frame.radar.samples)],
                "labels": labels_content(frame.labels),
                "readings": list(map(reading_content, frame.readings)),
            }
            for frame in map(source.frame, range(len(source)))
        ],
    }


def dataset_content(kind):
    (sequence,) = read_dataset(V1 / f"{kind}_dataset", load_grid(str(V1 / f"{kind}_grid.yaml")))
    return [
        [tensor.number, tensor.header.stamp_ns, tensor.scale, tensor.velocities_mps.tolist(), digest(tensor.values)]
        for tensor, _ in sequence.examples()
    ]


def test_the_bag_opens_whole(rtpose):
    assert_holds(bag_content(BAG), stored("expected/bag.json"))
    assert_holds(json.loads(rtpose("info", BAG, "--json").out), stored("info.json") | {"source": str(BAG)})


def test_the_rig_file_opens_whole():
    assert_holds(load_rig(V1 / "rig.yaml").model_dump(), stored("expected/rig.json"), tolerance=0)


def test_the_rig_file_serves_as_a_calibration():
    source = SourceSpec(location=str(BAG), calibration=str(V1 / "rig.yaml")).open()
    assert_holds(source.info.calibration.model_dump(), stored("expected/rig.json")["calibration"], tolerance=0)


@pytest.mark.parametrize("kind", ["sparse", "dense"])
def test_a_grid_file_opens_whole(kind):
    assert_holds(load_grid(str(V1 / f"{kind}_grid.yaml")).model_dump(), stored("expected/grids.json")[kind])


@pytest.mark.parametrize("name", ["reviewed.labels", "pillar_estimates"])
def test_labels_and_estimates_open_whole(name):
    found = {str(frame): labels_content(one) for frame, one in read_label_file(V1 / f"{name}.jsonl", 4).items()}
    expected = stored("expected/labels.json")[name]
    assert found.keys() == expected.keys()
    assert_holds(found, expected)


@pytest.mark.parametrize("kind", ["sparse", "dense"])
def test_a_dataset_opens_whole(kind):
    assert_holds(dataset_content(kind), stored("expected/datasets.json")[kind])
    (sequence,) = read_dataset(V1 / f"{kind}_dataset", load_grid(str(V1 / f"{kind}_grid.yaml")))
    bag = stored("expected/bag.json")
    found = [labels_content(labels) for _, labels in sequence.examples()]
    assert_holds(found, [frame["labels"] for frame in bag["frames"]], 1e-6)
    assert_holds(sequence.info.model_dump(), {"radar": bag["info"]["radar"], "metadata": bag["metadata"]})


@pytest.mark.parametrize("model", ["pillar", "dense", "mm-pose", "rf-pose3d"])
def test_a_model_gives_its_stored_skeletons(rtpose, model):
    tolerance = 0.05 if model == "dense" else 0.005  # it may run in bfloat16
    rtpose("infer", BAG, "--model", V1 / f"{model}.safetensors", "--out", "out.jsonl")
    assert_holds(lines("out.jsonl"), lines(V1 / f"{model}_estimates.jsonl"), tolerance)


def test_a_memory_model_gives_its_stored_skeletons_from_a_bag_and_from_a_levelled_dataset(rtpose):
    v2 = V1.with_name("v2")
    rtpose("infer", v2 / "points.mcap", "--model", v2 / "memory.safetensors", "--out", "out.jsonl")
    assert_holds(lines("out.jsonl"), lines(v2 / "memory_estimates.jsonl"), 0.005)
    from_bag, from_dataset = (
        json.loads(rtpose("evaluate", v2 / data, "--model", v2 / "memory.safetensors", "--json").out)
        for data in ("points.mcap", "room_dataset")
    )
    assert from_bag["matched"] == 1
    assert_holds(from_dataset, from_bag, 1e-3)


def test_a_model_of_pretrain_gives_its_stored_skeleton(rtpose):
    v3 = V1.with_name("v3")
    rtpose("infer", v3 / "walk.csv", "--height", 1, "--model", v3 / "general.safetensors", "--out", "out.jsonl")
    assert_holds(lines("out.jsonl")[-1:], lines(v3 / "general_last_estimate.jsonl"), 0.01)


def test_a_dataset_of_clouds_opens_whole():
    (sequence,) = read_dataset(V1.with_name("v3") / "cloud_dataset")
    points = np.loadtxt(V1.with_name("v3") / "cloud_points.txt")
    found = [[tensor.number, *point] for tensor, _ in sequence.examples() for point in tensor.cloud]
    np.testing.assert_allclose(found, points, atol=1e-5)


def test_estimates_with_velocity_and_sigma_open_whole():
    path = V1.with_name("v3") / "estimates.jsonl"
    (line,) = lines(path)
    (person,) = read_label_file(path, 1)[0].people
    for key in ("joints", "velocity", "sigma"):
        np.testing.assert_array_equal(getattr(person, key), line["people"][0][key])


def test_a_dataset_with_points_and_checksums_opens_whole():
    grid = load_grid(str(V1 / "sparse_grid.yaml"))
    (sequence,) = read_dataset(V1 / "points_dataset", grid)
    expected = stored("expected/datasets.json")
    assert [digest(tensor.values) for tensor, _ in sequence.examples()] == [row[-1] for row in expected["sparse"]]
    assert digest(sequence.points()) == expected["points"]


def test_scores_keep_their_keys_and_values(rtpose):
    scores = rtpose("evaluate", V1 / "sparse_dataset", "--model", V1 / "pillar.safetensors", "--json").out
    assert_holds(json.loads(scores), stored("scores.json"), 0.1)


def test_the_checkpoint_resumes(rtpose):
    shutil.copytree(V1 / "run", "run")
    assert "Resuming at step 200 of 201" in rtpose(*RESUME, "--steps", 201).err
    rtpose("infer", BAG, "--model", "run", "--out", "out.jsonl")
    assert_holds(lines("out.jsonl"), lines(V1 / "pillar_estimates.jsonl"), 0.02)


def test_tensors_keep_their_arrays_and_values(rtpose):
    rtpose("tensor", BAG, "--grid", V1 / "dense_grid.yaml", "--out", "out.npz")
    with np.load("out.npz") as found, np.load(V1 / "tensor.npz") as expected:
        for name in expected:
            np.testing.assert_allclose(found[name], expected[name], rtol=0.01, atol=0.01, err_msg=name)
            assert (found[name].dtype, found[name].shape) == (expected[name].dtype, expected[name].shape)


def test_points_keep_their_columns_and_values(rtpose):
    rtpose("points", BAG, "--out", "out.csv")
    found, expected = (np.genfromtxt(path, delimiter=",", names=True) for path in ("out.csv", V1 / "points.csv"))
    for name in expected.dtype.names:
        np.testing.assert_allclose(found[name], expected[name], atol=0.02, err_msg=name)


def test_the_live_report_keeps_its_keys():
    assert_holds(LiveReport().as_json(), stored("report.json"))


def from_the_future(name, file=""):
    """A copy with version 99, and a key that version 1 does not have."""
    if (V1 / name).is_dir():
        shutil.copytree(V1 / name, name)
    else:
        shutil.copy(V1 / name, name)

    def later(text):
        for old, new in (
            ("version: 1", "novelty: 1\nversion: 99"),
            ('"version":', '"novelty": 1, "version": 99, "was":'),
        ):
            text = text.replace(old, new, 1)
        return text

    path = Path(name, file)
    if path.suffix == ".safetensors":
        with safe_open(V1 / path, "numpy") as opened:
            save_file(load_file(V1 / path), path, {key: later(text) for key, text in opened.metadata().items()})
    else:
        path.write_text(later(path.read_text()))


@pytest.mark.parametrize(
    ("example", "command"),
    [
        (["rig.yaml"], ["info", BAG, "--rig", "rig.yaml"]),
        (["dense_grid.yaml"], ["tensor", BAG, "--grid", "dense_grid.yaml", "--out", "out.npz"]),
        (["pillar.safetensors"], ["infer", BAG, "--model", "pillar.safetensors", "--out", "out.jsonl"]),
        (["sparse_dataset", "zarr.json"], ["evaluate", "sparse_dataset", "--model", V1 / "pillar.safetensors"]),
        (["run", "checkpoint.safetensors"], RESUME),
    ],
)
def test_a_later_version_is_refused_as_such(rtpose, example, command):
    from_the_future(*example)
    code, _, message = rtpose.run(*command)
    assert code == 1
    assert "format version 99" in message
    assert "update rtpose" in message


def test_later_labels_and_bags_are_refused_as_such(rtpose, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(radar_info, "ADC_FORMAT_VERSION", 3)
        rtpose("simulate", "later", "--rig", V1 / "rig.yaml", "--seconds", 0.1)
    assert "format version 3" in rtpose.refuses("info", "later")
    shutil.copytree(BAG, "walk")
    Path("walk.labels.jsonl").write_text('{"version": 4, "frame": 0, "persons": []}\n')
    assert "format version 4" in rtpose.refuses("info", "walk")
