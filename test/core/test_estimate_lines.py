"""A person's velocity and sigma in the JSON lines that `infer` writes."""

import json
from dataclasses import replace

import numpy as np
import pytest

from rtpose_core.errors import InputError
from rtpose_core.files.own_files import is_own
from rtpose_core.labels.label_file import label_line, read_label_file
from support.people import labels, person

VELOCITY = np.array([1.25, -0.5, 0.0])
SIGMA = np.arange(1, 16) / 100


def test_velocity_and_sigma_round_trip_and_are_absent_where_there_are_none(tmp_path):
    people = [replace(person(), velocity=VELOCITY, sigma=SIGMA), replace(person(), velocity=VELOCITY), person()]
    path = tmp_path / "out.jsonl"
    path.write_text("".join(label_line(number, 0, labels(one)) for number, one in enumerate(people)))
    assert is_own(path, ".jsonl")

    lines = [json.loads(text) for text in path.read_text().splitlines()]
    assert [line.get("version") for line in lines] == [3, 3, None]
    assert [list(line["people"][0])[3:] for line in lines] == [["velocity", "sigma"], ["velocity"], []]
    for written, frame in zip(people, read_label_file(path, 3).values(), strict=True):
        np.testing.assert_array_equal(frame.people[0].velocity, written.velocity)
        np.testing.assert_array_equal(frame.people[0].sigma, written.sigma)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("velocity", [1, 2], "at least 3"),
        ("velocity", [0, 0, float("nan")], "finite"),
        ("velocity", [0, 0, 1e300], "less than"),
        ("velocity", 1.2, "list"),
        ("sigma", [0.1] * 17, "at most 15"),
        ("sigma", [0.1] * 14 + [-0.1], "greater than or equal to 0"),
        ("sigma", [0.1] * 14 + ["wide"], "number"),
    ],
)
def test_a_bad_velocity_or_sigma_is_refused_with_its_line(tmp_path, key, value, cause):
    path = tmp_path / "out.jsonl"
    path.write_text(json.dumps({"frame": 0, "people": [{"joints": person().joints.tolist(), key: value}]}))
    with pytest.raises(InputError, match=f"line 1: people.0.{key}.*{cause}"):
        read_label_file(path, 1)
