"""Real ADC of a corner reflector, 6.11 m away on boresight, with the board's own calibration."""

import json
from pathlib import Path

import numpy as np
import pytest

from support import reference
from support.captures import reflector_capture, reflector_frame
from support.physics import STUDIO


@pytest.fixture(scope="module")
def capture(data, tmp_path_factory):
    return reflector_capture(tmp_path_factory.mktemp("reflector"), data)


@pytest.fixture(scope="module")
def calibration(data):
    return data / "rtpose" / "calibrateResults_high.mat"


@pytest.fixture(scope="module")
def expected(data):
    return np.load(data / "rtpose" / "corner_reflector_expected_DERIVED.npz")


def test_the_slow_reference_gives_the_authors_polar_patch(data, calibration, expected):
    cube = reference.range_doppler(reference.calibrated(reflector_frame(data), calibration, STUDIO))
    patch = reference.authors_polar(cube[32])[np.ix_(expected["polar_range_idx"], expected["polar_az_idx"])]
    assert np.abs(patch - expected["polar_patch"]).max() < 1e-4 * np.abs(patch).max()


def test_upstream_gives_the_authors_network_input(rtpose, capture, calibration, expected):
    rtpose("tensor", capture, "--calibration", calibration, "--grid", "upstream", "--out", "t.npz")
    tensor = np.load("t.npz")["tensor"]
    assert tensor.shape == (1, 32, 16, 64, 160)
    # The indices are the full grid's, and the tensor starts at (13, 32, 17) of that. On two planes, rounding decides.
    z = (expected["z_idx"] != 16) & (expected["z_idx"] >= 13)
    y = expected["y_idx"] != 63
    ours = tensor[0, 16][np.ix_(expected["z_idx"][z] - 13, expected["y_idx"][y] - 32, expected["x_idx"] - 17)]
    theirs = reference.network_input(np.abs(expected["cart_patch_zyx"][z][:, y]))
    np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4 * theirs.max())


@pytest.mark.parametrize(("grid", "shape"), [("full", (64, 32, 128, 256)), ("crop", (64, 16, 64, 160))])
def test_the_tensor_peaks_at_the_reflector(rtpose, capture, calibration, grid, shape):
    rtpose("tensor", capture, "--calibration", calibration, "--grid", grid, "--out", "t.npz")
    file = np.load("t.npz")
    tensor = file["tensor"][0]
    assert tensor.shape == shape
    peak = np.unravel_index(tensor.view(np.uint16).argmax(), shape)
    place = [file[axis][index] for axis, index in zip(("velocity", "z", "y", "x"), peak, strict=True)]
    assert place == pytest.approx([0, 0, 0, 6.11], abs=0.03)


def test_the_strongest_point_is_the_reflector_and_only_with_calibration(rtpose, capture, calibration):
    def strongest(mat):
        rtpose("points", capture, "--calibration", mat, "--out", "p.csv", "--force")
        points = np.genfromtxt("p.csv", delimiter=",", names=True, ndmin=1)
        assert points.dtype.names == ("frame", "x", "y", "z", "velocity", "snr_db", "stamp")
        return points[points["snr_db"].argmax()]

    point = strongest(calibration)
    blurred = strongest("none")
    assert list(point)[:5] == pytest.approx([0, 6.11, 0, 0, 0], abs=0.02)
    assert blurred["snr_db"] < point["snr_db"] - 5
    assert np.hypot(blurred["y"], blurred["z"]) > 0.3


def test_real_data_gets_no_invented_skeletons(rtpose, capture, calibration):
    arguments = "infer", capture, "--calibration", calibration, "--out", "s.jsonl"
    assert "chirp.slope_hz_per_s" in rtpose.refuses(*arguments, "--model", "demo")
    rtpose(*arguments)
    estimates = [json.loads(line) for line in Path("s.jsonl").read_text().splitlines()]
    assert {len(estimate["people"]) for estimate in estimates} == {0}
