import csv
import json
import re
import shutil
from pathlib import Path

import pytest

from rtpose_inference.benchmark.published import paper_action
from rtpose_inference.models.card import read_card
from support.manual import python_blocks


def table(number, folder="out"):
    with Path(folder, f"table{number}.csv").open(encoding="utf-8", newline="") as file:
        return {next(iter(row.values())): row for row in csv.DictReader(file)}


@pytest.fixture
def own_model(monkeypatch, tmp_path):
    path = tmp_path / "point net.py"
    path.write_text(*python_blocks("own-model.md"))
    monkeypatch.setenv("RTPOSE_MODELS", str(path))
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    return path


def test_every_preset_and_ones_own_get_the_same_budget_and_their_tables(rtpose, scenes, narrow, own_model):
    result = rtpose("benchmark", scenes, "--out", "out", "--steps", 1, "--config", narrow)
    assert result.err.index("Estimated time") < result.err.index("Training on")
    cards = [read_card(run) for run in Path("out/runs").iterdir()]
    assert len(cards) == 8
    assert len({(card.steps, card.trained_on) for card in cards}) == 1
    assert len(cards[0].trained_on) == 5

    base = "HRRadarPose (realtime)"
    assert list(table(2))[1:] == ["mm-pose", "mmmesh", "rf-pose3d", base, "point-net"]
    assert list(table(5)) == ["no-doppler", base]
    assert list(table(6)) == ["batch-norm", base]
    assert list(table(7)) == ["joint-heatmaps", base]
    row = table(2)["mm-pose"]
    assert row["data"] == "simulated"
    assert row["published_mrpe_cm"] == "102.28"
    assert table(2)["point-net"]["published_mrpe_cm"] == ""
    # Two forks of three convolutions on 16 x 16 pixels, and four dense layers.
    products = 2 * 256 * 9 * (3 * 16 + 16 * 32 + 32 * 64) + 2 * 256 * 64 * 512 + 512 * 256 + 256 * 128 + 128 * 46
    assert float(row["gflop"]) == pytest.approx(2 * products / 1e9, abs=1e-4)
    assert float(row["latency_ms"]) > 0
    assert table(3)["walk"]["published_wrist_cm"] == "15.98"
    assert Path("out/tables.md").read_text("utf-8").strip() == result.out.strip()
    assert "simulated" in result.out.splitlines()[0]
    assert Path("out/plots.png").read_bytes().startswith(b"\x89PNG")

    scores = json.loads(rtpose("evaluate", scenes, "--model", "out/runs/mmmesh-seed0", "--held-out", "--json").out)
    row = table(2)["mmmesh"]
    assert (scores["missed"], scores["false_detections"]) == (float(row["missed"]), float(row["false_detections"]))


def test_a_benchmark_resumes_and_takes_more_seeds(rtpose, scenes, narrow, press_ctrl_c_after):
    shutil.copytree(scenes, "set")
    for number, path in enumerate(sorted(Path("set").glob("*/zarr.json"))):
        group = json.loads(path.read_text())
        group["attributes"]["metadata"] |= {
            "test_only": number < 2,
            "occlusion": ("Nothing", "Cardboard")[number % 2],
            "action": ("Walk and Wave Hand", "=1|<b>")[number % 2],
        }
        path.write_text(json.dumps(group))
    command = "benchmark", "set", "--config", narrow, "--preset", "realtime", "--steps", 3
    assert "1 of 1 runs" in rtpose(*command, "--out", "guess", "--estimate").err
    assert not Path("guess").exists()
    rtpose(*command, "--out", "straight")

    press_ctrl_c_after(steps=3)  # one or two of them are the estimate's trial
    assert rtpose.run(*command, "--out", "out").code == 130
    assert "other steps (3, not 4)" in rtpose.refuses(*command, "--out", "out", "--steps", 4)
    assert re.search("Resuming at step [12] of 3", rtpose(*command, "--out", "out").err)
    assert table(4) == table(4, "straight")
    assert "--resume" in rtpose.refuses(*command, "--out", "out")

    result = rtpose(*command, "--out", "out", "--resume", "--seeds", 2)
    assert "1 of 2 runs" in result.err
    assert float(table(3)["walk-wave"]["mrpe_cm_sd"]) > 0
    assert [table(4)[view]["labelled"] for view in ("not occluded", "occluded")] == ["3", "6"]
    assert "'=1|<b>" in table(3)
    assert r"| =1\|\<b\> |" in result.out


def test_a_benchmark_needs_something_to_hold_out_and_leaves_other_folders_alone(rtpose, scenes, small_bag):
    assert "two or more" in rtpose.run("benchmark", small_bag, "--out", "out").err
    Path("mine").mkdir()
    Path("mine/notes.txt").touch()
    assert "is not a benchmark" in rtpose.refuses("benchmark", scenes, "--out", "mine", "--force")


def test_the_manuals_own_model_learns_and_infers_but_opens_only_with_its_file(
    rtpose, small_bag, own_model, monkeypatch
):
    Path("plain.yaml").write_text("schedule: {augment: false, batch: 4, learning_rate: 0.01}")
    rtpose("train", small_bag, "--preset", "point-net", "--out", "run", "--steps", 150, "--config", "plain.yaml")
    scores = json.loads(rtpose("evaluate", small_bag, "--model", "run", "--json").out)
    assert scores["recall"] == 1
    assert scores["abs_mpjpe_cm"] < 15
    rtpose("infer", small_bag, "--model", "run", "--out", "out.jsonl")
    assert [len(json.loads(line)["people"]) for line in Path("out.jsonl").read_text().splitlines()] == [1] * 10

    monkeypatch.delenv("RTPOSE_MODELS")
    assert "'point-net' is not one of" in rtpose.refuses("evaluate", small_bag, "--model", "run")
    Path("broken.py").write_text("\nimport no_such_module")
    monkeypatch.setenv("RTPOSE_MODELS", "broken.py")
    assert "broken.py, line 2: ModuleNotFoundError" in rtpose.refuses("evaluate", small_bag, "--model", "run")


def test_own_settings_that_cannot_build_a_network_are_refused(rtpose, own_model):
    own_model.write_text(own_model.read_text().replace("def build(", "def make("))
    message = rtpose.refuses("train", "sim", "--preset", "point-net", "--out", "run")
    assert "PointNetSettings must define these methods: build" in message


def test_a_dense_dataset_sets_the_size_and_serves_models_that_read_points(rtpose, small_bag):
    Path("grid.yaml").write_text(
        "{z: {start_m: -1, step_m: 1, count: 3}, y: {start_m: -4, step_m: 2, count: 5},"
        " x: {start_m: 1, step_m: 2, count: 5}}"
    )
    Path("few.yaml").write_text("{network: {lags_s: [0, 0.1]}, schedule: {batch: 1}}")
    rtpose("convert", small_bag, "dense", "--grid", "grid.yaml")
    rtpose("train", "dense", "--preset", "mmmesh", "--out", "run", "--steps", 1, "--config", "few.yaml")
    stored, direct = (
        rtpose("evaluate", data, "--model", "run", "--json", "--paper-protocol") for data in ("dense", small_bag)
    )
    assert json.loads(stored.out)["mrpe_cm"] == pytest.approx(json.loads(direct.out)["mrpe_cm"], abs=1e-3)
    assert "another grid" in rtpose.refuses("train", "dense", "--preset", "no-doppler", "--out", "other")
    shutil.rmtree("dense/000000/points")
    assert "no CFAR points" in rtpose.refuses("evaluate", "dense", "--model", "run")


@pytest.mark.parametrize(
    ("name", "action"),
    [
        ("Walk", "walk"),
        ("Stand and Wave Hand", "wave"),
        ("Stand with Random Pose", "random-pose"),
        ("Stand and Lift Leg", "lift-leg"),
        ("Walk and Sit", "walk-sit"),
        ("exercise", "exercise"),
        (None, None),
    ],
)
def test_the_downloads_names_for_actions_are_recognised(name, action):
    assert paper_action(name) == action
