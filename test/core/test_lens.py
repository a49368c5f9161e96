import cv2
import numpy as np
import pytest

from rtpose_core.errors import InputError
from rtpose_core.rig.lens import Lens, read_ros_lens

PLAIN = {"width_px": 640, "height_px": 480, "focal_px": (400, 400), "centre_px": (320, 240)}


def test_a_real_ros_calibration_projects_by_the_plumb_bob_formula_and_back(data):
    lens = read_ros_lens(data / "camera" / "test_calibration.yaml")
    x, y = 0.25, -0.18
    k1, k2, p1, p2 = -1.04482, 1.59252, -0.0196308, 0.0287906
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


FOUR = [0.15, -0.03, 0.001, -0.001]
EIGHT = [0.5, -0.2, 0.0, 0.0, 0.1, 0.6, -0.1, 0.1]
MATRIX = [420, 0, 322, 0, 420, 237, 0, 0, 1]


def lens_of(folder, keys, coefficients, matrix=MATRIX):
    (folder / "lens.yaml").write_text(
        f"image_width: 640\nimage_height: 480\ncamera_matrix: {{data: {matrix}}}\n"
        f"distortion_coefficients: {{data: {coefficients}}}\n{keys}\n"
    )
    return read_ros_lens(folder / "lens.yaml")


@pytest.mark.parametrize(
    ("keys", "coefficients", "model", "distortion"),
    [
        ("camera_model: fisheye", FOUR, "equidistant", FOUR),
        ("distortion_model: fisheye", FOUR, "equidistant", FOUR),
        ("fisheye_model: 1", FOUR, "equidistant", FOUR),
        ("camera_model: pinhole\ndistortion_model: Kannala Brandt", [*FOUR, 0], "equidistant", FOUR),
        ("camera_model: ZED 2\ndistortion_model: radtan", FOUR, "plumb_bob", [*FOUR, 0]),
        ("camera_model: pinhole", FOUR, "plumb_bob", [*FOUR, 0]),
        ("camera_model: rational_polynomial", EIGHT, "rational_polynomial", EIGHT),
        ("distortion_model: plumb_bob", EIGHT + [0] * 6, "rational_polynomial", EIGHT),
        ("image_widths: 1", [*FOUR, 0.1], "plumb_bob", [*FOUR, 0.1]),
    ],
)
def test_the_model_is_read_as_each_program_names_it(tmp_path, keys, coefficients, model, distortion):
    lens = lens_of(tmp_path, keys, coefficients)
    assert (lens.distortion_model, lens.distortion) == (model, tuple(distortion))


@pytest.mark.parametrize(
    ("keys", "coefficients", "matrix", "cause"),
    [
        ("", FOUR, MATRIX, "names no model"),
        ("camera_model: fisheye\ndistortion_model: plumb_bob", FOUR, MATRIX, "keep the one that is right"),
        ("camera_model: omni\ndistortion_model: radtan", FOUR, MATRIX, "camera_model says omni"),
        ("camera_model: tilted", FOUR, MATRIX, "not supported"),
        ("", EIGHT + [0.01] * 4, MATRIX, "Thin-prism"),
        ("", [], [420, 0, 0, 0, 420, 0, 322, 237, 1], "row by row"),
    ],
)
def test_a_lens_that_could_be_misread_is_refused(tmp_path, keys, coefficients, matrix, cause):
    with pytest.raises(InputError, match=cause):
        lens_of(tmp_path, keys, coefficients, matrix)


def test_opencvs_own_yaml_is_read_and_its_xml_is_named(tmp_path):
    for name in ("lens.yml", "lens.xml"):
        storage = cv2.FileStorage(str(tmp_path / name), cv2.FILE_STORAGE_WRITE)
        storage.write("image_width", 640)
        storage.write("image_height", 480)
        storage.write("camera_matrix", np.reshape(MATRIX, (3, 3)).astype(float))
        storage.write("distortion_coefficients", np.array([EIGHT]))
        storage.release()
    lens = read_ros_lens(tmp_path / "lens.yml")
    assert (lens.centre_px, lens.distortion) == ((322, 237), tuple(EIGHT))
    (tmp_path / "older.yml").write_text("%YAML:1.0\n" + (tmp_path / "lens.yml").read_text().partition("\n")[2])
    assert read_ros_lens(tmp_path / "older.yml") == lens
    with pytest.raises(InputError, match="OpenCV's XML"):
        read_ros_lens(tmp_path / "lens.xml")
