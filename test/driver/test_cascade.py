import json
import shutil
import tracemalloc

import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from rtpose_core.errors import InputError
from rtpose_core.rig.rig import load_rig
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.ti.cascade.calibration import read_calibration
from rtpose_driver.ti.cascade.index import read_index
from rtpose_driver.ti.profiles.studio import read_studio
from support.captures import CHIPS, copy_chip, noise_frames, write_capture

RADAR = load_rig("rtpose").radar


@pytest.fixture
def capture(tmp_path):
    return write_capture(tmp_path / "capture", noise_frames(3))


def opened(folder, rig):
    return SourceSpec(location=str(folder), rig=str(rig), calibration="none").open()


def test_frames_come_back_through_rollover_and_preallocation(tmp_path, small_rig):
    frames = noise_frames(5)
    write_capture(tmp_path, frames[:3], [0, 100_000, 200_000], preallocated=2_146_435_072)
    write_capture(tmp_path, frames[3:], [300_000, 600_000], number=1, preallocated=2_146_435_072)
    source = opened(tmp_path, small_rig)
    np.testing.assert_array_equal([frame.samples for frame in source.complete_frames()], frames)
    assert source.lost_after().tolist() == [0, 0, 0, 2]


def test_memory_does_not_grow_with_the_capture(tmp_path, small_rig):
    frame = noise_frames(1)[0]
    write_capture(tmp_path, [frame] * 30)
    tracemalloc.start()
    count = sum(1 for _ in opened(tmp_path, small_rig).complete_frames())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 30
    assert peak < 5 * frame.nbytes


def test_a_frame_that_one_chip_lost_is_not_filled_from_the_next(tmp_path, small_rig):
    frames = noise_frames(3)
    write_capture(tmp_path / "all", frames, [0, 100_000, 200_000])
    write_capture(tmp_path / "gap", [frames[0], frames[2]], [0, 200_000])
    copy_chip("slave2", tmp_path / "gap", tmp_path / "all")
    source = opened(tmp_path / "all", small_rig)
    assert source.incomplete == {1}
    np.testing.assert_array_equal(source.adc(2).samples, frames[2])


@pytest.mark.parametrize("chip", ["master", "slave2"])
def test_a_chip_that_stops_early_is_named_and_shortens_nothing(tmp_path, small_rig, chip):
    frames = noise_frames(4)
    write_capture(tmp_path / "all", frames[:3], [0, 100_000, 200_000])
    write_capture(tmp_path / "all", frames[3:], [300_000], number=1)
    for file in (tmp_path / "all").glob(f"{chip}_*"):
        file.unlink()
    write_capture(tmp_path / "short", frames[:2], [0, 100_000])
    copy_chip(chip, tmp_path / "short", tmp_path / "all")
    source = opened(tmp_path / "all", small_rig)
    assert (len(source), source.incomplete) == (4, {2, 3})
    assert source.damage == (f"the chip {chip} recorded only 2 of 4 frames",)


def test_a_master_that_lost_a_frame_renumbers_nothing_even_across_files(tmp_path, small_rig):
    frames = noise_frames(4)
    write_capture(tmp_path / "all", frames[:2], [0, 100_000])
    write_capture(tmp_path / "all", frames[2:], [200_000, 300_000], number=1)
    write_capture(tmp_path / "gap", [frames[0], frames[2]], [0, 200_000])
    write_capture(tmp_path / "gap", frames[3:], [300_000], number=1)
    copy_chip("master", tmp_path / "gap", tmp_path / "all")
    source = opened(tmp_path / "all", small_rig)
    assert source.complete_numbers == [0, 2, 3]
    np.testing.assert_array_equal(source.adc(2).samples, frames[2])


def test_a_capture_without_its_first_files_is_not_renumbered(tmp_path, small_rig):
    with pytest.raises(InputError, match="starts at the files 0001"):
        opened(write_capture(tmp_path, noise_frames(1), number=1), small_rig)


def test_an_export_without_a_whole_chirp_gives_way_to_the_rig(rtpose, capture, small_rig):
    (capture / "run.mmwave.json").write_text('{"mmWaveDevices": [{"mmWaveDeviceId": 0, "rfConfig": {}}]}')
    result = rtpose("info", capture, "--rig", small_rig, "--json")
    assert json.loads(result.out)["radar_frames"] == 3
    assert "--rig gives the chirp" in result.err
    assert "export it again" in rtpose.refuses("info", capture)


def test_frames_of_zeros_are_skipped_and_named(rtpose, tmp_path, small_rig):
    frames = noise_frames(3)
    frames[1][:] = 0
    result = rtpose(
        "tensor", write_capture(tmp_path / "c", frames), "--rig", small_rig, "--calibration", "none", "--out", "t.npz"
    )
    assert "1 of 3 frames are incomplete or all zeros" in result.err
    assert np.load("t.npz")["frame"].tolist() == [0, 2]


def test_real_index_files_give_eight_frames_the_last_one_late(rtpose, data, tmp_path):
    capture = write_capture(tmp_path / "c", noise_frames(1, 64, 256) * 8)
    for chip in CHIPS:
        shutil.copy(data / "cascade" / f"{chip}_0000_idx.bin", capture)
    facts = json.loads(rtpose("info", capture, "--rig", "rtpose", "--json").out)
    assert (facts["radar_frames"], facts["radar_dropped"], facts["radar_incomplete"]) == (8, 0, 0)
    assert np.diff(opened(capture, "rtpose").stamps_ns)[-1] == 124_650_000


def test_the_built_in_antennas_are_those_of_a_published_table(data):
    ours = np.array(RADAR.antennas.tx)[:, None] + np.array(RADAR.antennas.rx)
    assert sorted(ours.reshape(-1, 2).tolist()) == sorted(scipy.io.loadmat(data / "cascade" / "D.mat")["D"].tolist())


def test_a_studio_file_gives_its_chirp(data):
    chirp = read_studio(data / "cascade" / "cascade_TRANSCRIBED.mmwave.json", 4).chirp
    assert (chirp.samples, chirp.loops, chirp.tx_order) == (256, 64, tuple(range(12, 0, -1)))
    assert (chirp.slope_hz_per_s, chirp.sample_rate_hz, chirp.frame_period_s) == pytest.approx((78.986e12, 8e6, 0.06))


def test_both_mat_versions_are_read(data):
    old = read_calibration(data / "rtpose" / "calibrateResults_high.mat", RADAR)
    new = read_calibration(data / "cascade" / "calibrateResults_sen_calib.mat", RADAR)
    assert old.reflector_range_m == pytest.approx(6.11, abs=0.02)
    for calibration in (old, new):
        assert np.shape(calibration.phase_rad) == (12, 16)
        assert calibration.phase_rad[11][0] == pytest.approx(0)
        assert 0 < np.abs(calibration.delay_s).max() < 2e-9  # unsigned bins that wrapped would be far more


@pytest.mark.parametrize("command", ["tensor", "points"])
class TestRefusals:
    @pytest.fixture
    def refusal(self, rtpose, command, capture, small_rig):
        return lambda: rtpose.refuses(command, capture, "--rig", small_rig, "--calibration", "none", "--out", "out")

    def test_a_missing_chip_file(self, capture, refusal):
        (capture / "slave2_0000_data.bin").unlink()
        assert "slave2_0000_data.bin is missing" in refusal()

    def test_a_file_too_short_for_one_frame(self, capture, refusal):
        (capture / "slave1_0000_data.bin").write_bytes(b"\1" * 1000)
        assert "slave1_0000_data.bin is 1,000 bytes, too short" in refusal()

    def test_a_corrupt_index(self, capture, refusal):
        (capture / "master_0000_idx.bin").write_bytes(b"junk" * 50)
        assert "master_0000_idx.bin is corrupt" in refusal()

    def test_a_chirp_that_is_not_tdm(self, data, capture, refusal):
        shutil.copy(data / "cascade" / "single_chip_awr2243.mmwave.json", capture)
        assert "single_chip_awr2243.mmwave.json: chirp 0 is not TDM" in refusal()

    def test_an_unknown_chirp(self, rtpose, command, capture):
        assert "--rig" in rtpose.refuses(command, capture, "--calibration", "none", "--out", "out")

    def test_the_wrong_chirp(self, rtpose, command, capture):
        assert "128 samples" in rtpose.refuses(
            command, capture, "--rig", "rtpose", "--calibration", "none", "--out", "o"
        )

    def test_a_missing_calibration(self, rtpose, command, capture, small_rig):
        assert "--calibration" in rtpose.refuses(command, capture, "--rig", small_rig, "--out", "out")

    def test_a_calibration_that_is_something_else(self, rtpose, command, capture, small_rig):
        assert "MAT" in rtpose.refuses(command, capture, "--rig", small_rig, "--calibration", small_rig, "--out", "out")

    def test_an_output_that_exists(self, tmp_path, refusal):
        (tmp_path / "out").write_text("precious")
        assert "--force" in refusal()


@given(st.integers(0, 167), st.binary(max_size=12), st.booleans())
def test_a_damaged_index_is_refused_or_stays_consistent(tmp_path, at, junk, cut):
    path = write_capture(tmp_path, noise_frames(3, 4, 16)) / "master_0000_idx.bin"
    whole = path.read_bytes()
    rest = b"" if cut else whole[at + len(junk) :]
    path.write_bytes(whole[:at] + junk + rest)
    try:
        entries = read_index(path)
    except InputError:
        return
    assert len(entries) <= 3
    assert (np.diff(entries["stamp_us"].astype(np.int64)) >= 0).all()
