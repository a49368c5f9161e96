import re
from pathlib import Path

import numpy as np
import pytest

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Joint, bone_lengths
from rtpose_driver.simulator.people.bvh import read_bvh

SWAY = Path(__file__).parents[1] / "formats" / "inputs" / "motion" / "sway.bvh"


def read(folder, text):
    (folder / "motion.bvh").write_text(text)
    return read_bvh(folder / "motion.bvh", 60)


def with_offsets_times(factor):
    def scaled(line):
        return "OFFSET " + " ".join(str(factor * float(word)) for word in line[1].split())

    return re.sub(r"OFFSET((?:\s+\S+){3})", scaled, SWAY.read_text())


def test_a_giant_is_scaled_to_a_person(tmp_path, capsys):
    usual, giant = (bone_lengths(read(tmp_path, with_offsets_times(factor))[0]) for factor in (1, 2))
    assert giant == pytest.approx(usual, rel=0.1)
    assert "scaled to 0.85 m" in capsys.readouterr().err
    with pytest.raises(InputError, match="no length"):
        read(tmp_path, with_offsets_times(0))


def test_without_a_neck_the_thorax_is_between_the_shoulders(tmp_path):
    joints = read(tmp_path, SWAY.read_text().replace("Neck", "Spine9"))
    shoulders = joints[:, [Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER]]
    np.testing.assert_allclose(joints[:, Joint.THORAX], shoulders.mean(axis=1), atol=1e-9)


@pytest.mark.parametrize("word", ["OFFSET", "JOINT", "CHANNELS"])
def test_a_keyword_that_is_lost_is_refused(tmp_path, word):
    with pytest.raises(InputError, match="not a readable BVH file"):
        read(tmp_path, SWAY.read_text().replace(word, word[1:], 1))


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    lines = SWAY.read_text().splitlines()
    with pytest.raises(InputError, match="are promised"):
        read(tmp_path, "\n".join(lines[:-2]))
