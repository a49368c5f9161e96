import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from rtpose_core.frames.frames import Entries
from rtpose_core.frames.grid import REALTIME
from rtpose_inference.models.card import model_path, read_card
from rtpose_inference.models.presets import SIZES
from rtpose_inference.networks.hrradarpose import network
from rtpose_inference.training.augment import augmented
from rtpose_inference.training.samples import Sample
from support.histories import tensor_history
from support.people import person


def config(text):
    Path("config.yaml").write_text(text)
    return "--config", "config.yaml"


def test_a_model_overfits_a_short_bag_to_under_3_cm(rtpose, small_bag):
    options = config("schedule: {augment: false, batch: 2}")
    assert "without validation" in rtpose("train", small_bag, "--out", "run", "--steps", 150, *options).err
    scores = json.loads(rtpose("evaluate", small_bag, "--model", "run/model.safetensors", "--json").out)
    assert scores["abs_mpjpe_cm"] < 3
    assert scores["mpjpe_cm"] < 3
    assert (scores["precision"], scores["recall"], scores["training_sequences"]) == (1, 1, 1)
    assert Path("run/loss.png").read_bytes().startswith(b"\x89PNG")
    assert "own training data" in rtpose("evaluate", small_bag, "--model", "run", "--plots", "plots.svg").out
    assert "<svg" in Path("plots.svg").read_text()


def test_a_run_that_is_interrupted_and_resumed_ends_with_the_same_weights(rtpose, small_bag, press_ctrl_c_after):
    options = small_bag, "--steps", 6, *config("schedule: {batch: 2}")
    rtpose("train", *options, "--out", "straight")
    press_ctrl_c_after(steps=3)
    assert rtpose.run("train", *options, "--out", "run").code == 130
    assert "--resume" in rtpose.refuses("train", *options, "--out", "run")
    assert "--seed" in rtpose.run("train", *options, "--out", "run", "--resume", "--seed", 5).err
    assert "Resuming at step 3 of 6" in rtpose("train", *options, "--out", "run", "--resume").err
    torch.testing.assert_close(load_file("run/model.safetensors"), load_file("straight/model.safetensors"))


def test_a_run_does_not_resume_on_labels_that_have_been_corrected_since(rtpose, small_bag, narrow):
    shutil.copytree(small_bag, "copy")
    labels = {"frame": 0, "people": [{"joints": person(4.0).joints.tolist()}]}
    Path("copy.labels.jsonl").write_text(json.dumps(labels))
    command = "train", "copy", "--out", "run", "--steps", 1, "--config", narrow
    rtpose(*command)
    Path("copy.labels.jsonl").write_text(json.dumps(labels | {"frame": 1}))
    assert "other inputs, labels or settings" in rtpose.refuses(*command, "--resume")


def test_fine_tuning_starts_from_the_named_weights(rtpose, small_bag):
    rtpose("train", small_bag, "--out", "run", "--steps", 1, "--init", "demo", *config("schedule: {batch: 2}"))
    start = {name: weight.float() for name, weight in load_file(model_path("demo")).items()}
    torch.testing.assert_close(load_file("run/model.safetensors"), start, atol=0.01, rtol=0)
    assert len(read_card("run").trained_on) == len(read_card("demo").trained_on) + 1
    assert "another network" in rtpose.refuses(
        "train", small_bag, "--out", "other", "--init", "demo", "--preset", "paper"
    )


def test_fine_tuning_keeps_the_thresholds_and_never_leaves_a_worse_model(rtpose, small_bag):
    options = config("schedule: {batch: 2, learning_rate: 0.3}")
    said = rtpose("train", small_bag, "--out", "run", "--steps", 4, "--init", "demo", *options).err
    assert said.index("Validating the first weights") < said.index("Validating the last weights")
    assert read_card("run").config == read_card("demo").config
    start = {name: weight.float() for name, weight in load_file(model_path("demo")).items()}
    torch.testing.assert_close(load_file("run/model.safetensors"), start, atol=0, rtol=0)
    assert "destroy the input" in rtpose.refuses("train", small_bag, "--out", "run", "--init", "run", "--force")


@pytest.mark.parametrize("spoilt", ["loss", "gradient"])
def test_training_that_diverges_says_so_and_keeps_its_checkpoint(rtpose, small_bag, narrow, monkeypatch, spoilt):
    command = "train", small_bag, "--out", "run", "--config", narrow, "--resume", "--steps"
    rtpose(*command, 1)
    kept = Path("run/checkpoint.safetensors").read_bytes()
    focal_loss = network.focal_loss

    def diverging(logits, centres):
        # The square root of zero is finite, and its gradient is not.
        return focal_loss(logits, centres) + (torch.nan if spoilt == "loss" else (0 * logits).sqrt().sum())

    monkeypatch.setattr(network, "focal_loss", diverging)
    result = rtpose.run(*command, 3)
    assert result.code == 1
    assert "not finite at step 1, and run/checkpoint.safetensors is left as it was" in result.err
    assert Path("run/checkpoint.safetensors").read_bytes() == kept


def test_the_paper_preset_trains_and_infers(rtpose, small_bag):
    options = config("grid: {z: {count: 8}, y: {start_m: -4, step_m: 1, count: 8}, x: {step_m: 1, count: 8}}")
    rtpose("train", small_bag, "--out", "run", "--steps", 2, "--preset", "paper", *options)
    rtpose("infer", small_bag, "--model", "run", "--out", "out.jsonl")
    assert len(Path("out.jsonl").read_text().splitlines()) == 10
    scores = json.loads(rtpose("evaluate", small_bag, "--model", "run", "--paper-protocol", "--json").out)
    assert scores["matched"] == 10


@pytest.mark.parametrize("size", [0, 100, -1000])
def test_a_truncated_model_is_refused(rtpose, small_bag, size):
    Path("cut.safetensors").write_bytes(model_path("demo").read_bytes()[:size])
    assert "cut.safetensors is truncated" in rtpose.refuses("evaluate", small_bag, "--model", "cut.safetensors")
    assert "cut.safetensors is truncated" in rtpose.refuses(
        "infer", small_bag, "--model", "cut.safetensors", "--out", "o"
    )


@pytest.mark.parametrize("seed", range(8))
def test_augmentation_moves_echoes_and_joints_together_and_keeps_their_range(seed):
    joints = person(5.0, 1.5).joints[None]
    cell = np.rint((joints[0, 0] - REALTIME.origin_m) / REALTIME.step_m).astype(int)
    shape = (9, *REALTIME.shape)
    frame = Entries(np.array([np.ravel_multi_index((7, *cell[::-1]), shape)], np.int32), np.ones(1, np.float16))
    sample = Sample(tensor_history([frame]), joints, lags=np.zeros(1, int), complete=True)
    moved = augmented(sample, SIZES["realtime"], np.random.default_rng(seed))
    channel, *where = np.unravel_index(moved.history.tensors[0].where[0], shape)
    pose = moved.joints[0]
    assert channel == 7
    assert REALTIME.origin_m + REALTIME.step_m * where[::-1] == pytest.approx(pose[0], abs=0.11)
    assert np.linalg.norm(pose[0]) == pytest.approx(np.linalg.norm(joints[0, 0]), abs=0.25)
    assert pose[4, 1] > pose[1, 1]  # a mirrored left hip is the right one
