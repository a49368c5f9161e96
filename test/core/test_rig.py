from pathlib import Path

import pytest

from rtpose_core.errors import InputError
from rtpose_core.frames.grid import CROP, FULL, load_grid
from rtpose_core.rig.rig import load_rig


def test_the_papers_resolutions_follow_from_its_chirp():
    radar = load_rig("rtpose").radar
    chirp = radar.chirp
    derived = chirp.range_resolution_m, chirp.max_range_m, chirp.velocity_resolution_mps, chirp.max_speed_mps
    assert derived == pytest.approx((0.0450825, 11.541, 0.038041, 1.217), rel=1e-3)
    assert (radar.frame_shape, radar.frame_bytes) == ((64, 12, 16, 256), 12_582_912)


def test_the_grids_are_the_papers():
    assert (FULL.shape, CROP.shape) == ((32, 128, 256), (16, 64, 160))
    assert CROP.origin_m == pytest.approx([0.7703125, -5.025, -1.0875])
    assert load_grid(CROP.model_dump_json()) == CROP


def test_a_printed_rig_reads_back(rtpose):
    Path("rig.yaml").write_text(rtpose("rig", "rtpose").out)
    assert load_rig("rig.yaml") == load_rig("rtpose")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("loops: 64", "lops: 64", "unknown key radar.chirp.lops"),
        ("loops: 64", "loops: 64\n    loops: 32", "duplicate key"),
        ("loops: 64", "loops: 1000", "over frame_period_s"),
        ("77.0e+9", "77", "start_frequency_hz"),
        ("[12, 11,", "[11, 11,", "not TDM"),
        ("[12, 11,", "[13, 11,", "TX13"),
        ("[0.0, 0.0, 1.09]", "[0.0, 0.0, .nan]", "finite"),
        ("rpy_rad: [0.0, 0.0, 0.0]", "rpy_rad: [0, 0, 90]", "rpy_rad"),
        ("    loops", "\tloops", "not tabs"),
    ],
)
def test_a_wrong_rig_is_refused_by_name(rtpose, old, new, cause):
    Path("rig.yaml").write_text(rtpose("rig", "rtpose").out.replace(old, new))
    with pytest.raises(InputError, match=f"rig.yaml.*{cause}"):
        load_rig("rig.yaml")


@pytest.mark.parametrize(("text", "cause"), [("", "it is empty"), ("- 1", "it should hold keys and values")])
def test_a_file_that_is_no_rig_at_all_says_so(tmp_path, text, cause):
    (tmp_path / "rig.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_rig(str(tmp_path / "rig.yaml"))
