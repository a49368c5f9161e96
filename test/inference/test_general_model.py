"""The shipped model `general`, as users run it. `make bench PARTS=real` is the full measure."""

import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch

import rtpose as api
from rtpose_core.people.skeleton import BOUND_90_SIGMAS, Joint
from rtpose_core.rig.transforms import Mount
from rtpose_driver.simulator.acting.actions import acted
from rtpose_driver.simulator.options import Action
from rtpose_driver.simulator.points import recording
from rtpose_driver.simulator.points.sensor import Sensor, StillEchoes
from rtpose_inference.models.card import CARD_KEY, model_path, read_metadata
from rtpose_inference.models.model_file import read_tensors, write_tensors

TABLE = Mount(xyz_m=(0, 0, 1))


def write_scene(monkeypatch, joints_at, seconds, sensor, mount=TABLE):
    """A CSV file of one simulated person's points. Returns its name, and their joints in the radar's frame."""
    monkeypatch.setattr(recording, "cast", lambda rng, repertoire, time_s, half_view_rad: [joints_at(time_s)])
    monkeypatch.setattr(recording, "THINGS_SHARES", (1,))
    time_s = np.arange(0, seconds, sensor.period_s)
    scene = recording.recorded(np.random.default_rng(4), None, sensor, mount, time_s)
    lines = ["frame,stamp,x,y,z,velocity,snr_db"]
    for frame, table in enumerate(scene.tables):
        rows = table[:, :5].tolist() or [[0.1, 0, 0, 0, 20]]  # leakage, so that the last frames have rows too
        lines += [",".join(map(str, [frame, time_s[frame], *row])) for row in rows]
    Path("scene.csv").write_text("\n".join(lines))
    return "scene.csv", scene.joints[:, 0]


@cache
def _pacing_motion():
    return acted(Action.PACE, np.random.default_rng(2), laps=2)


def pacing(time_s):
    """Straight away from the radar from 2 m to 8 m in seven seconds."""
    return _pacing_motion().joints(time_s) + np.array([0.5, 0, 0])


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_a_real_stranger_gets_one_skeleton_with_no_help(rtpose, data):
    recording_file = data / "MARS/synced_data/woutlier/subject4/radar_data6.mat"
    rtpose("infer", recording_file, "--out", "out.jsonl")
    source = api.open_source(recording_file)
    lines = [line for line in lines_of("out.jsonl") if source.labels(line["frame"])]
    found = [line for line in lines if len(line["people"]) == 1]
    assert len(found) > 0.98 * len(lines)
    assert len({line["people"][0]["id"] for line in found}) == 1

    truth = np.array([source.labels(line["frame"]).people[0].joints for line in found])
    offsets_m = np.array([line["people"][0]["joints"] for line in found]) - truth
    poses = truth - truth[:, :1]
    mean_pose_m = np.linalg.norm(poses - poses.mean(axis=0), axis=-1).mean()
    assert np.linalg.norm(offsets_m - offsets_m[:, :1], axis=-1).mean() < mean_pose_m
    errors_m = np.linalg.norm(offsets_m - offsets_m[:, 0].mean(axis=0), axis=-1)
    assert 0.8 < np.mean(errors_m < BOUND_90_SIGMAS * np.array([line["people"][0]["sigma"] for line in found])) < 0.99


def test_a_real_walker_among_ghosts_is_one_person(data):
    source = api.open_source(data / "points/mmgait_walker_DERIVED.csv", height=1)
    counts = np.array([len(estimate.people) for estimate in api.poses(source)])
    assert np.mean(counts == 1) > 0.9


@pytest.mark.parametrize("rate_hz", [5, 10, 30])
def test_every_frame_of_any_rate_gets_the_walker_and_their_velocity(rtpose, monkeypatch, rate_hz):
    wall = Mount(xyz_m=(0, 0, 2.2), rpy_rad=(0, np.radians(20), 0))
    name, truth = write_scene(monkeypatch, pacing, 2, Sensor(period_s=1 / rate_hz, snr_db=65), wall)
    estimates = list(api.poses(api.open_source(name, height=2.2, tilt=20)))
    assert len(estimates) == len(truth)
    people = [person for estimate in estimates[rate_hz:] for person in estimate.people]
    assert [person.id for person in people] == [0] * rate_hz
    assert np.linalg.norm([person.joints for person in people] - truth[rate_hz:], axis=-1).mean() < 0.15
    true_mps = (truth[-1, Joint.PELVIS] - truth[rate_hz - 1, Joint.PELVIS]) / 1.0
    np.testing.assert_allclose(np.mean([person.velocity for person in people], axis=0), true_mps, atol=0.25)


def test_someone_who_stops_stays_although_their_echoes_vanish(rtpose, monkeypatch):
    def stopping(time_s):
        slowing_s = np.clip(time_s - 2.5, 0, 1.5)
        return pacing(np.minimum(time_s, 2.5) + slowing_s - slowing_s**2 / 3)

    board = Sensor(snr_db=60, still_echoes=StillEchoes.REMOVED.value, doppler_step_mps=0.1, max_points=100)
    monkeypatch.setattr(recording.Skin, "drawn", _without_breath(recording.Skin.drawn))
    name, truth = write_scene(monkeypatch, stopping, 30, board)
    assert not [line for line in Path(name).read_text().splitlines()[-100:] if ",0.1,0,0,0,20" not in line]
    rtpose("infer", name, "--height", 1, "--out", "out.jsonl")
    lines = lines_of("out.jsonl")
    assert [[person["id"] for person in line["people"]] for line in lines[10:]] == [[0]] * 290
    last = lines[-1]["people"][0]
    assert np.linalg.norm(last["joints"][0] - truth[-1, Joint.PELVIS]) < 0.3
    assert last["score"] < lines[20]["people"][0]["score"]


def _without_breath(drawn):
    return lambda *arguments, **options: drawn(*arguments, **options)._replace(breath_m=0.0, fading=0.0)


def test_a_wrong_tilt_is_noticed_and_a_right_one_is_not(rtpose, monkeypatch):
    tilted = Mount(xyz_m=(0, 0, 1.5), rpy_rad=(0, np.radians(10), 0))
    name, _ = write_scene(monkeypatch, pacing, 8, Sensor(snr_db=65), tilted)
    assert "mount" not in rtpose("infer", name, "--height", 1.5, "--tilt", 10, "--out", "right.jsonl").err
    said = rtpose("infer", name, "--height", 1.5, "--out", "wrong.jsonl").err
    height_m, tilt_deg = map(float, re.findall(r"--height (\S+) --tilt (\S+) would fit", said)[-1])
    assert height_m == pytest.approx(1.5, abs=0.25)
    assert tilt_deg == pytest.approx(10, abs=3)


def test_a_radar_that_it_cannot_serve_is_refused_with_every_cause(rtpose):
    rows = [f"{frame},{frame / 2},3,{frame / 50},0,1" for frame in range(60)]
    Path("flat.csv").write_text("\n".join(["frame,stamp,x,y,z,velocity", *rows]))
    said = rtpose.run("infer", "flat.csv", "--height", 4, "--tilt", 60, "--out", "out.jsonl")
    assert said.code == 1
    for cause in ("no elevation", "height is 4 m", "tilt is 60 degrees", "rate is 2 Hz"):
        assert cause in said.err.splitlines()[-1]
    assert not Path("out.jsonl").exists()


def test_it_scores_a_dataset_as_it_scores_the_source(rtpose, small_bag):
    rtpose("convert", small_bag, "dataset", "--grid", "cloud")
    direct, stored = (json.loads(rtpose("evaluate", one, "--json").out) for one in (small_bag, "dataset"))
    assert direct["recall"] > 0.7
    assert stored["mpjpe_cm"] == pytest.approx(direct["mpjpe_cm"])
    assert json.loads(rtpose("evaluate", "dataset", "--json", "--threshold", 1).out)["recall"] == 0


def test_what_it_cannot_do_says_so(rtpose, small_bag):
    assert "cannot be exported" in rtpose.refuses("export", "onnx", "general", "--out", "general.onnx")
    assert "rtpose pretrain" in rtpose.refuses("train", small_bag, "--init", "general", "--out", "run")


def test_it_runs_without_torch(small_bag, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "rtpose", "infer", small_bag, "--out", tmp_path / "out.jsonl"]
    imported = subprocess.run(command, check=True, capture_output=True, text=True).stderr.split()
    assert "numba" in imported
    assert "torch" not in imported
    assert lines_of(tmp_path / "out.jsonl")[-1]["people"]


@pytest.mark.parametrize(
    ("name", "weight", "cause"),
    [
        ("finder.head.bias", torch.zeros(2), "do not fit"),
        ("finder.other.bias", torch.zeros(1), "do not fit"),
        ("finder.head.bias", torch.tensor([1e300], dtype=torch.float64), "NaN or infinite"),
        ("finder.head.bias", torch.zeros(1, dtype=torch.bool), "must be float16"),
        ("finder.head.bias", torch.zeros(1, dtype=torch.bfloat16), "must be float16"),
    ],
)
def test_wrong_weights_are_refused(rtpose, small_bag, name, weight, cause):
    path = model_path("general")
    write_tensors(
        Path("odd.safetensors"), read_tensors(path) | {name: weight}, {CARD_KEY: read_metadata(path, CARD_KEY)}
    )
    assert cause in rtpose.refuses("infer", small_bag, "--model", "odd.safetensors", "--out", "out.jsonl")


def test_the_weights_are_small():
    assert model_path("general").stat().st_size < 10e6
