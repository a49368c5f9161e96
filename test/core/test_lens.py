import numpy as np
import pytest

from rtpose_core.errors import InputError
from rtpose_core.lens import Lens, read_ros_lens

PLAIN = {"width_px": 640, "height_px": 480, "focal_px": (400, 400), "centre_px": (320, 240)}


def test_a_real_ros_calibration_projects_by_the_plumb_bob_formula_and_back(data):
    lens = read_ros_lens(data / "camera" / "test_calibration.yaml")
    x, y, (k1, k2, p1, p2) = 0.25, -0.18, (-1.04482, 1.59252, -0.0196308, 0.0287906)
    r2 = x * x + y * y
    u = x * (1 + k1 * r2 + k2 * r2**2) + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
    v = y * (1 + k1 * r2 + k2 * r2**2) + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y
    pixel = lens.project(np.array([2 * x, 2 * y, 2]))
    assert pixel == pytest.approx([1168.68 * u + 295.015, 1169.01 * v + 252.247])
    assert lens.rays(pixel) == pytest.approx([x, y, 1], abs=1e-4)


def test_a_fisheye_puts_angles_evenly():
    lens = Lens(**PLAIN, distortion_model="equidistant", distortion=(0, 0, 0, 0))
    assert lens.project(np.array([[1.0, 0, 1]]))[0] == pytest.approx([320 + 400 * np.pi / 4, 240])


def test_what_is_behind_or_far_outside_the_view_does_not_fold_into_it():
    lens = Lens(**PLAIN, distortion=(-0.3, 0, 0, 0, 0))
    assert np.isnan(lens.project(np.array([[0.1, 0, -1], [1.8, 0, 1]]))).all()


def test_a_file_with_a_model_that_is_unknown_is_refused(data, tmp_path):
    text = (data / "camera" / "test_calibration.yaml").read_text()
    (tmp_path / "lens.yaml").write_text(text.replace("plumb_bob", "omni"))
    with pytest.raises(InputError, match=r"lens\.yaml.*distortion_model"):
        read_ros_lens(tmp_path / "lens.yaml")
