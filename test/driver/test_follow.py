import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rtpose_core.errors import InputError
from rtpose_core.graph.parameters import PlayerParameters
from rtpose_driver.playback.live_player import LivePlayer
from rtpose_driver.sources.live import growing_capture
from rtpose_driver.sources.opening import SourceSpec
from support.captures import CHIPS, chip_block, copy_chip, noise_frames, write_capture

FRAMES = noise_frames(6)
BLOCK = FRAMES[0].nbytes // 4


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(growing_capture, "SEARCH_EVERY_S", 0.01)
    monkeypatch.setattr(growing_capture, "SETTLING_S", 0.1)
    monkeypatch.setattr(growing_capture, "ENDING_S", 0.1)


def followed(folder, rig):
    return SourceSpec(location=str(folder), rig=str(rig), calibration="none").live(follow=True, serial_port=None)


def within(frames, seconds=0.05):
    """The frames that come before the source has been idle for this long."""
    found = []
    deadline = time.monotonic() + seconds
    for frame in frames:
        if frame:
            found.append(frame)
            deadline = time.monotonic() + seconds
        elif time.monotonic() > deadline:
            break
    return found


def write(folder, chip, place, frame, part=slice(None), number=0):
    path = folder / f"{CHIPS[chip]}_{number:04d}_data.bin"
    folder.mkdir(exist_ok=True)
    with path.open("r+b" if path.exists() else "wb") as file:
        file.truncate(2_146_435_072)
        file.seek(place * BLOCK + (part.start or 0))
        file.write(chip_block(frame, chip)[part])


def test_a_frame_comes_only_when_every_byte_of_every_chip_is_there(tmp_path, small_rig):
    folder = tmp_path / "not yet"
    frames = followed(folder, small_rig).frames()
    assert not within(frames)
    for chip in (3, 0, 1):
        write(folder, chip, 0, FRAMES[0])
        write(folder, chip, 1, FRAMES[1])
    for part in (slice(0, 8192), slice(8704, -24), slice(-24, None)):
        assert not within(frames)
        write(folder, 2, 0, FRAMES[0], slice(*part.indices(BLOCK)))
    assert not within(frames, 0.3)
    write(folder, 2, 0, FRAMES[0], slice(8192, 8704))
    (frame,) = within(frames)
    np.testing.assert_array_equal(frame.samples, FRAMES[0])


def test_it_rolls_over_and_ends_with_the_index(tmp_path, small_rig):
    frames = followed(tmp_path, small_rig).frames()
    found = []
    for index, frame in enumerate(FRAMES):
        for chip in range(4):
            write(tmp_path, chip, index % 4, frame, number=index // 4)
        found += within(frames)
    write_capture(tmp_path, FRAMES[4:], number=1)
    assert not any(frames)
    assert [frame.number for frame in found] == list(range(6))
    np.testing.assert_array_equal([frame.samples for frame in found], FRAMES)


@pytest.mark.parametrize("zeros", [[0], [2, 3], [5]])
def test_frames_of_zeros_are_rejected_and_counted(tmp_path, small_rig, zeros):
    written = [np.zeros_like(frame) if index in zeros else frame for index, frame in enumerate(FRAMES)]
    write_capture(tmp_path, written[:2], preallocated=10**8)
    source = followed(write_capture(tmp_path, written[2:], number=1, preallocated=10**8), small_rig)
    found = list(filter(None, source.frames()))
    assert ([frame.number for frame in found], source.lost) == (sorted(set(range(6)) - set(zeros)), len(zeros))


def test_a_backlog_is_stamped_a_period_apart_and_not_in_the_future(tmp_path, small_rig):
    write_capture(tmp_path, FRAMES[:3])
    source = followed(write_capture(tmp_path, FRAMES[3:], number=1), small_rig)
    stamps_ns = [frame.header.stamp_ns for frame in source.frames() if frame]
    assert np.diff(stamps_ns).tolist() == [10**8] * 5
    assert stamps_ns[-1] < time.time_ns()


def test_a_chip_that_lost_a_frame_is_found_out_by_the_indices(tmp_path, small_rig):
    write_capture(tmp_path / "all", FRAMES[:3], [0, 100_000, 200_000])
    write_capture(tmp_path / "gap", [FRAMES[0], FRAMES[2]], [0, 200_000])
    copy_chip("slave2", tmp_path / "gap", tmp_path / "all")
    with pytest.raises(InputError, match=r"lost frame 1 .*rtpose import"):
        list(followed(tmp_path / "all", small_rig).frames())


@pytest.mark.parametrize("chips", [[], ["master"], ["slave1", "slave3"]])
def test_a_chip_that_loses_a_frame_is_paired_anew_by_the_echoes(tmp_path, small_rig, small_bag, chips):
    walk = [frame.samples for frame in SourceSpec(location=str(small_bag)).open().complete_frames()]
    stamps_us = [100_000 * number for number in range(10)]
    write_capture(tmp_path / "all", walk, stamps_us)
    write_capture(tmp_path / "gap", walk[:4] + walk[5:], stamps_us[:4] + stamps_us[5:])
    for chip in chips:
        copy_chip(chip, tmp_path / "gap", tmp_path / "all")
    source = followed(tmp_path / "all", small_rig)
    found = list(filter(None, source.frames()))
    numbers = [0, 1, 2, 3, 5, 6, 7, 8] if chips else list(range(10))
    assert ([frame.number for frame in found], source.lost) == (numbers, 10 - len(numbers))
    np.testing.assert_array_equal([frame.samples for frame in found], [walk[number] for number in numbers])


def test_the_duration_runs_from_the_first_frame_even_if_the_radar_goes_quiet(tmp_path, small_rig, capsys):
    def write_one_frame_late():
        time.sleep(0.5)
        for chip in range(4):
            write(tmp_path, chip, 0, FRAMES[0])

    player = LivePlayer(followed(tmp_path, small_rig), PlayerParameters(duration=0.3))
    started_s = time.monotonic()
    frames = player.frames(time.time_ns)
    with ThreadPoolExecutor() as board:
        board.submit(write_one_frame_late)
        assert len(list(frames)) == 1
    assert time.monotonic() - started_s > 0.8
    assert "Waiting for the first frame" in capsys.readouterr().err


def test_the_papers_chirp_is_too_much_for_ethernet_and_it_says_what_fits(tmp_path, small_rig, capsys):
    followed(tmp_path, small_rig).prepare_to_play()
    assert not capsys.readouterr().err
    followed(tmp_path, "rtpose").prepare_to_play()
    printed = capsys.readouterr().err
    assert "1,007 Mbit/s" in printed
    assert "32 loops instead of 64, or a frame every 168 ms" in printed
