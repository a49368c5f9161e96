"""The shipped weights on scenes that they never saw. `make bench PARTS=accuracy` is the full measure."""

import json

from rtpose import demo
from rtpose_driver.simulator.options import PAPER_ACTIONS, SceneOptions
from rtpose_inference.models.card import model_path
from support import accuracy_scenes, foreign_scenes


def test_it_follows_people_and_beats_the_mean_pose():
    scenes = [
        SceneOptions(seconds=1, people=2, seed=seed, actions=[action])
        for seed, action in enumerate(PAPER_ACTIONS, start=900_100)
    ]
    scores = accuracy_scenes.scores(map(accuracy_scenes.simulated, scenes), 0)
    assert scores.mpjpe_cm < 0.45 * scores.mean_pose_mpjpe_cm
    assert scores.mrpe_cm < 6
    assert min(scores.precision, scores.recall) >= 0.95


def test_it_finds_bodies_that_another_simulator_made():
    scene = SceneOptions(seconds=3, seed=900_104)
    recording = accuracy_scenes.foreign_recording(scene, foreign_scenes.STYLES["stick figures"], 8)
    scores = accuracy_scenes.scores([recording], accuracy_scenes.SETTLING_FRAMES)
    assert (scores.precision, scores.recall) == (1, 1)
    assert scores.abs_mpjpe_cm < 15


def test_an_empty_room_has_a_line_for_each_frame_and_nobody_in_it(rtpose, tmp_path):
    rtpose("infer", "sim", "--people", 0, "--seconds", 0.8, "--seed", 900_105, "--out", "out.jsonl")
    assert [json.loads(line)["people"] for line in (tmp_path / "out.jsonl").read_text().splitlines()] == [[]] * 8


def test_the_weights_are_small():
    assert model_path("demo").stat().st_size < 10e6


def test_without_ros_the_demo_runs_offline_and_says_why(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(demo, "why_no_ros", lambda: "there are no wheels")
    monkeypatch.setattr(demo, "SECONDS", 0.5)
    demo.main(tmp_path / "demo.gif")
    printed = capsys.readouterr()
    assert "because there are no wheels" in printed.err
    assert "MPJPE" in printed.out
    assert (tmp_path / "demo.gif").read_bytes().startswith(b"GIF")
