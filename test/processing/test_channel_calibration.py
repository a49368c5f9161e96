from pathlib import Path

import numpy as np
import pytest

from rtpose_core.rig.rig import load_rig
from support import reference
from support.captures import reflector_capture, reflector_frame, write_capture
from support.physics import PAPER, STUDIO, digitised, echo

CALIBRATE = "calibrate", "channels", "capture", "--out", "rig.yaml"
REFLECTOR_BIN = 103


def strongest_point(rtpose, *options):
    rtpose("points", *options, "--out", "p.csv", "--force")
    return np.loadtxt("p.csv", delimiter=",", skiprows=1, ndmin=2)[0, 1:4]


def test_the_real_reflector_is_left_with_under_two_degrees_and_agrees_with_tis_calibration(rtpose, data):
    capture = reflector_capture(Path("capture"), data)
    assert "Reflector at 6.1" in rtpose(*CALIBRATE).out
    assert Path("rig.yaml").read_text().startswith("# The rig of the RT-Pose paper")
    assert Path("rig.png").read_bytes().startswith(b"\x89PNG")
    assert strongest_point(rtpose, capture, "--rig", "rig.yaml") == pytest.approx([6.11, 0, 0], abs=0.02)

    calibration = load_rig("rig.yaml").calibration
    frame = reflector_frame(data)[:1]
    # The tables go by the transmitters' labels, and the slots in the opposite order.
    phase_rad = np.array(calibration.phase_rad)[::-1, :, None]
    delay_s = np.array(calibration.delay_s)[::-1, :, None]
    time_s = np.arange(STUDIO.samples) / STUDIO.sample_rate
    with_ours = (frame @ [1, 1j]) * np.exp(-1j * (phase_rad + 2 * np.pi * STUDIO.slope * delay_s * time_s))
    with_theirs = reference.calibrated(frame, data / "rtpose" / "calibrateResults_high.mat", STUDIO)
    ours = reference.range_doppler(with_ours)[0, :, REFLECTOR_BIN]
    theirs = reference.range_doppler(with_theirs)[0, :, REFLECTOR_BIN]
    assert np.angle(ours / ours[0], deg=True).std() < 2
    assert np.angle(ours / theirs / (ours / theirs)[0], deg=True).std() < 2


@pytest.fixture(scope="module")
def board():
    """A board whose channels have their own phases, and cables that are 8 cm too long and unequal."""
    rng = np.random.default_rng(0)
    delay = 2 * 0.08 / 3e8 + rng.normal(0, 5e-11, (12, 16, 1))
    errors = np.exp(1j * rng.uniform(-3, 3, (12, 16, 1)) + 2j * np.pi * PAPER.slope * delay * np.arange(256) / 5e6)

    def frame_with_reflectors_at(*places):
        return digitised(sum(echo(PAPER, place) for place in places) * errors.astype(np.complex64))

    return frame_with_reflectors_at


def test_a_calibration_at_one_place_puts_other_targets_where_they_are(rtpose, board):
    write_capture(Path("capture"), [board((4.0, 0, 0))])
    rtpose(*CALIBRATE, "--distance", 4)
    other = write_capture(Path("other"), [board((2.2, -1.0, 0.5))])
    assert strongest_point(rtpose, other, "--calibration", "rig.yaml", "--rig", "rtpose") == pytest.approx(
        [2.2, -1, 0.5], abs=0.02
    )
    assert "--force" in rtpose.refuses(*CALIBRATE)


def test_two_reflectors_none_or_a_dead_channel_are_refused(rtpose, board):
    frame = board((4.0, 0, 0), (6.0, 1, 0))
    write_capture(Path("capture"), [frame])
    assert "--distance" in rtpose.refuses(*CALIBRATE)
    assert "dB" in rtpose.refuses(*CALIBRATE, "--distance", 9)
    frame[:, :, 6] = digitised(np.zeros((64, 12, 256), np.complex64))
    write_capture(Path("capture"), [frame])
    assert "RX7" in rtpose.refuses(*CALIBRATE, "--distance", 4)
