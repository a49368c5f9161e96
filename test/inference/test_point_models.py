"""Models on a radar's own points: levelling, frame rates, and the memory network on real people."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

import rtpose as api
from rtpose_core.rig.transforms import Mount, transformed
from rtpose_dataset.store.dataset import read_dataset
from rtpose_inference.models.card import read_card
from rtpose_inference.models.presets import SIZES
from rtpose_inference.networks.hrradarpose.memory_encoding import PillarsAndPoints
from rtpose_inference.runtime.estimator import Estimator
from rtpose_inference.runtime.pipeline import Pipeline
from rtpose_inference.training.samples import Samples

PAPER = Mount(xyz_m=(0, 0, 1.09))
NARROW = "network: {memory: {frames: 8, point_width: 16, width: 32, blocks: 3}}"


@pytest.fixture(scope="module")
def walker():
    """The points and the joints of each frame, on the floor."""
    source = api.open_source("sim", seconds=0.6, seed=5, actions=["walk"])
    tables = [points.table for points in api.points(source)]
    for table in tables:
        table[:, :3] = transformed(PAPER.matrix, table[:, :3])
    return tables, [transformed(PAPER.matrix, source.labels(n).people[0].joints) for n in range(len(source))]


def write_recording(name, walker, mount=PAPER, period_s=0.1, flat=False):
    """As a radar on that mount would have given them."""
    to_radar = np.linalg.inv(mount.matrix)
    rows = []
    lines = []
    for frame, (table, joints) in enumerate(zip(*walker, strict=True)):
        xyz = transformed(to_radar, table[:, :3])
        if flat:
            xyz[:, 2] = 0
        rows.append(np.column_stack([np.tile([frame, frame * period_s], (len(xyz), 1)), xyz, table[:, 3:]]))
        lines.append(json.dumps({"frame": frame, "people": [{"joints": transformed(to_radar, joints).tolist()}]}))
    header = "frame,stamp,x,y,z,velocity,snr_db"
    np.savetxt(f"{name}.csv", np.concatenate(rows), "%.8g", ",", header=header, comments="")
    Path(f"{name}.labels.jsonl").write_text("\n".join(lines))
    return f"{name}.csv"


def last_people(path):
    return [np.array(person["joints"]) for person in json.loads(Path(path).read_text().splitlines()[-1])["people"]]


def test_height_and_tilt_do_not_change_a_skeleton_on_the_floor(rtpose, walker):
    on_floor = []
    for height_m, tilt_deg in ((1.09, 0), (2.3, 25), (0.4, -5)):
        mount = Mount(xyz_m=(0, 0, height_m), rpy_rad=(0, np.radians(tilt_deg), 0))
        options = "--height", height_m, "--tilt", tilt_deg, "--model", "demo", "--force"
        rtpose("infer", write_recording("walk", walker, mount), *options, "--out", "out.jsonl")
        (joints,) = last_people("out.jsonl")
        on_floor.append(transformed(mount.matrix, joints))
    np.testing.assert_allclose(on_floor[1:], [on_floor[0]] * 2, atol=2e-3)
    assert np.linalg.norm(on_floor[0] - walker[1][-1], axis=1).mean() < 0.2


def test_a_model_refuses_points_that_it_cannot_serve(rtpose, walker):
    infer = "infer", "--model", "demo", "--out", "out.jsonl"
    assert "--height" in rtpose.refuses(*infer, write_recording("plain", walker))
    assert "--height" in rtpose.refuses("train", "plain.csv", "--out", "run")
    slow = rtpose.refuses(*infer, write_recording("slow", walker, period_s=0.2), "--height", 1.09)
    assert "at 5 Hz, it has no frame for 3 of the 5 moments" in slow
    assert "no elevation" in rtpose.run(*infer, write_recording("flat", walker, flat=True), "--height", 1.09).err
    assert not Path("out.jsonl").exists()
    assert "beamformed" in rtpose.refuses("train", "plain.csv", "--height", 1, "--preset", "paper", "--out", "run")
    rtpose(*infer, write_recording("fast", walker, period_s=1 / 30), "--height", 1.09)


def test_the_threshold_replaces_the_models_own(rtpose, walker):
    command = "evaluate", write_recording("walk", walker), "--height", 1.09, "--model", "demo", "--json"
    assert json.loads(rtpose(*command).out)["recall"] > 0.5
    nobody = json.loads(rtpose(*command, "--threshold", 1, "--paper-protocol").out)
    assert (nobody["recall"], nobody["missed"]) == (0, 6)
    assert nobody["abs_mpjpe_cm"] < 25
    assert "from 0 to 1" in rtpose.refuses(*command, "--threshold", 50)


def test_a_slow_radar_gets_a_memory_at_its_own_rate_and_the_model_exports(rtpose, walker):
    slow = write_recording("slow", walker, period_s=0.2)
    assert "preset memory" in rtpose("train", slow, "--height", 1.09, "--out", "run", "--steps", 2).err
    memory = read_card("run").config.network.memory
    assert (memory.period_s, memory.frames) == (0.2, SIZES["memory"].network.memory.frames // 2)
    rtpose("infer", slow, "--height", 1.09, "--model", "run", "--out", "out.jsonl")
    assert "within 0.0" in rtpose("export", "onnx", "run", "--out", "run.onnx").err
    assert [entry.name for entry in onnx.load("run.onnx").graph.input] == ["values", "index", "points"]


def test_the_memory_uses_the_past_and_never_the_future():
    torch.manual_seed(0)
    head = SIZES["memory"].build(5).memory
    lags = SIZES["memory"].network.memory.frames
    points = torch.rand(1, lags, 8, 5) + torch.tensor([1.5, 0, 0.5, 0, 10])

    def joints(changed_lag):
        changed = points.clone()
        changed[0, changed_lag, :, 1] += 0.3
        return head(PillarsAndPoints(None, changed, torch.zeros(1)), torch.tensor([0]), torch.tensor([[2.0, 0.5]]))[0]

    differs = ((joints([5]) - joints([])).abs().amax(dim=(1, 2)) > 0).tolist()
    assert differs == [True] * 6 + [False] * (lags - 6)
    assert not torch.equal(joints([lags - 1])[0], joints([])[0])


def test_a_short_training_on_real_people_beats_the_mean_pose_on_later_frames(rtpose, data):
    """It is scored on the validation frames, so that no change to the code is chosen by the test frames."""
    exercise = data / "MARS/synced_data/woutlier/subject3/radar_data9.mat"
    Path("narrow.yaml").write_text(NARROW + "\nschedule: {batch: 8, learning_rate: 0.01, augment: false}")
    said = rtpose("train", exercise, "--out", "run", "--steps", 200, "--config", "narrow.yaml").err
    assert "by time within each sequence" in said
    assert "Training on 537 frames" in said
    scores = json.loads(rtpose("evaluate", exercise, "--model", "run", "--split", "validation", "--json").out)
    assert (scores["frames"], scores["split"]) == (179, "the publisher's validation frames")
    assert min(scores["recall"], scores["precision"]) > 0.95
    assert scores["mpjpe_cm"] < 0.75 * scores["mean_pose_mpjpe_cm"]
    assert scores["mae_cm"] < 6

    held_out = json.loads(rtpose("evaluate", "run/dataset", "--model", "run", "--held-out", "--json").out)
    assert (held_out["frames"], held_out["training_sequences"]) == (179, 0)
    assert "leaves nothing" in rtpose.run("evaluate", exercise, "--model", "run", "--held-out", "--split", "all").err

    # The network's input is the same offline and in training.
    source = api.open_source(exercise)
    (stored,) = read_dataset(Path("run/dataset"))
    pipeline = Pipeline(source.info, "run")
    estimator = Estimator("run")
    samples = Samples([stored], estimator.card.config, Path())
    for number in range(20):
        in_training = estimator.encoding.batch([samples[number].history])
        offline = estimator.network_input(pipeline.processor(source.read(number)).tensor)
        rows = in_training.points.shape[2]
        torch.testing.assert_close(offline._replace(points=offline.points[:, :, :rows]), in_training, rtol=0, atol=0)
        assert not offline.points[:, :, rows:].any()


def test_a_dataset_is_not_reused_after_the_mount_or_the_points_change_but_may_move(rtpose, walker):
    Path("narrow.yaml").write_text(NARROW)
    options = "--out", "run", "--steps", 1, "--config", "narrow.yaml", "--resume"
    rtpose("train", write_recording("walk", walker), "--height", 1.09, *options)
    assert "other inputs" in rtpose.refuses("train", "walk.csv", "--height", 1.5, *options)
    for suffix in ("csv", "labels.jsonl"):
        shutil.move(f"walk.{suffix}", f"moved.{suffix}")
    assert "Resuming at step 1" in rtpose("train", "moved.csv", "--height", 1.09, *options).err

    rtpose("convert", "moved.csv", "run/dataset", "--height", 1.5, "--force")
    assert "have changed since it began" in rtpose.run("train", "run/dataset", *options).err
