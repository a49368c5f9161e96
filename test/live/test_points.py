"""Radars that find their own points, through the whole graph."""

import json
from pathlib import Path

import numpy as np
import pytest

from rtpose_core import topics
from rtpose_core.frames.frames import Header, PointFrame, RadarPoints
from rtpose_core.frames.grid import REALTIME
from rtpose_core.messages.radar_frames import detections_message
from rtpose_core.messages.radar_info import info_message
from rtpose_core.rig.radar import PointInfo, PointRadar
from rtpose_core.rig.transforms import Mount
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources.opening import SourceSpec
from rtpose_processing.points.cfar import PointFinder
from support import live_points
from support.live_points import heard_estimates, largest_difference_m, offline_estimates

FRAMES = 12
HEIGHT_M = 1.09


@pytest.fixture(scope="module")
def walker(tmp_path_factory):
    """A simulated person's points, from a CSV file."""
    simulation = SourceSpec(scene=SceneOptions(seconds=FRAMES / 10, seed=3)).open()
    find = PointFinder(simulation.info, REALTIME.cfar)
    lines = ["frame,x,y,z,velocity,snr_db,stamp"]
    for frame in simulation.complete_frames():
        for point in find(frame.samples).table:
            columns = [frame.number, *point, frame.number / 10]
            lines.append(",".join(str(value) for value in columns))
    path = tmp_path_factory.mktemp("points") / "walker.csv"
    path.write_text("\n".join(lines))
    return SourceSpec(location=str(path), height_m=HEIGHT_M).open()


def test_a_serial_board_gives_the_offline_skeletons_and_so_does_its_recording_in_three_processes(graph, walker):
    graph.listen(topics.SKELETONS)
    live, offline = live_points.through_serial(graph, Path(), walker, "demo", FRAMES, "--record", "bag", slowed=2)
    assert largest_difference_m(live, offline) < 1e-3

    graph.listen(topics.SPARSE_TENSOR, topics.TENSOR)
    graph.separately(Path(), source="bag", model="demo")
    replayed = heard_estimates(graph, FRAMES)
    assert [estimate.header for estimate in replayed] == [estimate.header for estimate in live]
    assert largest_difference_m(replayed, offline) < 1e-3
    graph.until(lambda: graph.heard[topics.TENSOR] and graph.heard[topics.SPARSE_TENSOR])
    dense = graph.heard[topics.TENSOR][0]
    sparse = graph.heard[topics.SPARSE_TENSOR][dense.frame]
    values = np.frombuffer(dense.data, np.float16)
    assert len(values) == len(dense.velocity_mps) * len(dense.z_m) * len(dense.y_m) * len(dense.x_m)
    assert np.count_nonzero(values) == len(sparse.where) > 100
    np.testing.assert_array_equal(values[np.array(sparse.where)], np.frombuffer(sparse.values, np.float16))


def test_a_best_effort_cloud_gives_the_offline_skeletons_and_stamps_from_its_first_message(graph, walker):
    graph.listen(topics.SKELETONS)
    outputs = "--record", "bag", "--report", "report.json"
    live, offline = live_points.through_topic(graph, walker, "demo", FRAMES, *outputs, reliable=False, slowed=2)
    assert [estimate.header for estimate in live] == [estimate.header for estimate in offline]
    assert largest_difference_m(live, offline) < 1e-6
    assert json.loads(Path("report.json").read_text())["frames_out"] == FRAMES
    recorded = SourceSpec(location="bag").open()
    assert recorded.info == walker.info
    assert largest_difference_m(offline_estimates(recorded, "demo", FRAMES), offline) == 0


def test_a_tensor_node_keeps_frames_that_come_before_the_info_and_outlasts_a_second_rig(graph):
    def rig_at(height_m):
        radar = PointRadar(frame_period_s=0.1, mount=Mount(xyz_m=(0, 0, height_m)), height_known=True)
        publisher = graph.publisher(topics.INFO)
        publisher.send(info_message(Header(0), PointInfo(radar=radar)))
        return publisher

    def send_frame():
        number = frames.sent
        frames.send(detections_message(PointFrame(Header(number), number, RadarPoints.of([[2, 0, 0, 1, 20]]))))

    def tensor_node_says(text):
        return any(text in message.status[0].message for message in graph.heard[topics.DIAGNOSTICS][-1:])

    graph.listen(topics.SPARSE_TENSOR, topics.DIAGNOSTICS)
    frames = graph.publisher(topics.DETECTIONS)
    for _ in range(3):
        send_frame()
    process = graph.start("-m", "rtpose_processing.nodes.tensor")
    graph.until(lambda: frames.is_heard() and graph.heard[topics.DIAGNOSTICS])
    for _ in range(20):
        send_frame()
    rig_at(1.0)
    tensors = graph.heard[topics.SPARSE_TENSOR]
    graph.until(lambda: len(tensors) == 20)

    second = rig_at(2.0)
    graph.until(lambda: tensor_node_says("two rigs"))
    send_frame()
    graph.until(lambda: tensor_node_says("1 frames were left out"))
    second.close()
    graph.until(lambda: not tensor_node_says("two rigs"))
    send_frame()
    graph.until(lambda: len(tensors) == 21)
    assert [tensor.frame for tensor in tensors] == [*range(3, 23), 24]
    assert {tensor.radar_to_grid[11] for tensor in tensors} == {1.0}
    assert "3 frames were sent before" in graph.interrupt(process)
