import json
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from rtpose.graph.ros_requirements import missing_for
from rtpose_core import topics
from rtpose_driver.sources.opening import SourceSpec
from support.boards import profile
from support.captures import CHIPS, noise_frames
from support.dca1000_card import Card, on_the_wire, packets

OUTPUTS = "--grid", "realtime", "--record", "bag", "--report", "report.json"
FRAMES_PER_FILE = 8


def write_as_the_board_does(folder, number, frame):
    """In 0.1 s, each of the four chips writes its four receivers into a file that has its full size already."""
    file_number, place = divmod(number, FRAMES_PER_FILE)
    for index, chip in enumerate(CHIPS):
        data = frame[:, :, 4 * index : 4 * index + 4].swapaxes(2, 3).tobytes()
        with (folder / f"{chip}_{file_number:04d}_data.bin").open("wb" if place == 0 else "r+b") as file:
            file.truncate(10**8)
            file.seek(place * len(data))
            file.write(data)
        time.sleep(0.025)


def test_a_capture_written_at_10_hz_comes_out_whole_and_the_duration_ends_the_quiet_run(graph, small_rig):
    frames = noise_frames(12)
    process = graph.bringup(
        "--source", "capture", "--follow", "--rig", small_rig, "--calibration", "none", "--duration", 4, *OUTPUTS
    )
    next(line for line in process.stderr if "Waiting for the first frame" in line)
    Path("capture").mkdir()
    for number, frame in enumerate(frames):
        write_as_the_board_does(Path("capture"), number, frame)
    graph.ended(process)
    assert json.loads(Path("report.json").read_text())["frames_in"] == 12
    np.testing.assert_array_equal(
        [frame.samples for frame in SourceSpec(location="bag").open().complete_frames()], frames
    )


def test_a_card_is_published_and_recorded_with_its_damaged_frame_flagged(graph, rtpose):
    frames = np.random.default_rng(0).integers(-900, 900, (10, 8, 3, 4, 64, 2), np.int16)
    bursts = list(packets(on_the_wire(frame, 2, "qi") for frame in frames))
    del bursts[3][7]
    Path("board.cfg").write_text(profile(period_ms=100))
    Path("params.yaml").write_text("/**: {ros__parameters: {wait_for_subscribers: 2}}")
    graph.listen(topics.ADC, topics.STAMP)
    with closing(Card(lambda card: card.send(bursts, 0.1))) as card:
        options = "--rig", "awr1843boost", "--profile", "board.cfg", "--duration", 1.8, "--params", "params.yaml"
        process = graph.bringup("--source", card.location, *options, *OUTPUTS)
        assert "1 radar frames came damaged" in graph.ended(process)
    report = json.loads(Path("report.json").read_text())
    facts = json.loads(rtpose("info", "bag", "--json").out)
    assert (report["frames_in"], report["incomplete"], report["lost"], facts["radar_incomplete"]) == (10, 1, 0, 1)
    kept = [frame.samples for frame in SourceSpec(location="bag").open().complete_frames()]
    np.testing.assert_array_equal(kept, np.delete(frames, 3, axis=0))
    assert all(message.complete == (message.frame != 3) for message in graph.heard[topics.ADC])
    assert graph.heard[topics.STAMP][-1] == graph.heard[topics.ADC][-1].header


@pytest.mark.skipif(not missing_for("sync"), reason="this is a full ROS install")
def test_a_rig_with_other_drivers_is_not_recorded_without_them(graph, small_rig):
    Path("rig.yaml").write_text(small_rig.read_text().replace("topic: null", "topic: /livox/lidar"))
    process = graph.bringup("--source", "capture", "--follow", "--rig", "rig.yaml", "--calibration", "none", *OUTPUTS)
    assert "needs sensor_msgs_py" in graph.ended(process, 1)
    assert not Path("bag").exists()
