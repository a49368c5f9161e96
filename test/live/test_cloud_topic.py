"""The cloud grid between two processes."""

import numpy as np

from rtpose_core import topics
from rtpose_core.frames.frames import Header, PointFrame, RadarPoints
from rtpose_core.frames.grid import CLOUD
from rtpose_core.messages.radar_frames import detections_message
from rtpose_core.messages.radar_info import info_message
from rtpose_core.rig.radar import PointInfo, PointRadar
from rtpose_core.rig.transforms import Mount
from rtpose_processing.processor import Processor


def test_a_tensor_node_publishes_the_offline_clouds(graph):
    mount = Mount(xyz_m=(0, 0, 2), rpy_rad=(0, 0.3, 0))
    info = PointInfo(radar=PointRadar(frame_period_s=0.1, mount=mount, height_known=True))
    rng = np.random.default_rng(0)
    frames = [
        PointFrame(Header(count), count, RadarPoints.of(rng.uniform(1, 5, (count, 5)))) for count in (0, 30, 5000)
    ]

    graph.listen(topics.SPARSE_TENSOR, topics.DIAGNOSTICS)
    detections = graph.publisher(topics.DETECTIONS)
    graph.start("-m", "rtpose_processing.nodes.tensor", "--ros-args", "-p", "grid:=cloud")
    graph.until(lambda: detections.is_heard() and graph.heard[topics.DIAGNOSTICS])
    for frame in frames:
        detections.send(detections_message(frame))
    graph.publisher(topics.INFO).send(info_message(Header(0), info))
    heard = graph.heard[topics.SPARSE_TENSOR]
    graph.until(lambda: len(heard) == len(frames))
    for frame, message in zip(frames, heard, strict=True):
        cloud = np.frombuffer(message.points, "<f4").reshape(-1, 6)
        np.testing.assert_array_equal(cloud, Processor(info, CLOUD)(frame).tensor.cloud)
