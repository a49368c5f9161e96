"""What RViz is given: its layout for a run, and the radar's points in colour. None of this needs ROS."""

import numpy as np
import pytest
from ruamel.yaml import YAML

from rtpose.graph.launch_processes import processes
from rtpose.graph.rviz import LAYOUT
from rtpose_core import topics
from rtpose_core.frames.frames import Header, RadarPoints
from rtpose_core.messages.sensors import coloured_cloud_message
from rtpose_driver.sensors.clouds import cloud_records
from rtpose_driver.sensors.topic_choice import DERIVED_TOPIC

OF_ANY_RADAR = {topics.COLOURED_POINTS, topics.HEATMAP, topics.LABEL_MARKERS}


@pytest.fixture
def layout_for(tmp_path):
    def written(namespace=topics.NAMESPACE, **given):
        processes(given, None, composed=True, namespace=namespace, rviz_layout=tmp_path / "run.rviz")
        return YAML(typ="safe").load(tmp_path / "run.rviz")

    return written


def shown_topics(layout):
    displays = layout["Visualization Manager"]["Displays"]
    return {display["Topic"]["Value"] for display in displays if "Topic" in display and display["Enabled"]}


def test_the_whole_rig_gets_the_shipped_layout_with_every_sensor(layout_for):
    layout = layout_for(seconds=0.1)
    assert layout == YAML(typ="safe").load(LAYOUT)
    wanted = OF_ANY_RADAR | {topics.SKELETON_MARKERS, topics.LIDAR, topics.image("left"), topics.image("right")}
    assert shown_topics(layout) == {topic.full_name() for topic in wanted}


def test_a_radar_alone_gets_no_empty_displays_and_its_own_names(layout_for, tmp_path):
    source = tmp_path / "points.csv"
    source.write_text("frame,x,y,z,velocity,stamp\n0,2,0,1,1,0.0\n1,2,0,1,1,0.1\n")
    layout = layout_for("front", source=str(source), height=1.2, base_frame="floor")
    assert shown_topics(layout) == {topic.full_name("/front") for topic in OF_ANY_RADAR | {topics.SKELETON_MARKERS}}
    assert layout["Visualization Manager"]["Global Options"]["Fixed Frame"] == "floor"

    without_skeletons = layout_for("/", source=str(source))
    assert shown_topics(without_skeletons) == {topic.full_name("/") for topic in OF_ANY_RADAR}


def test_every_image_has_its_place_in_the_window():
    layout = YAML(typ="safe").load(LAYOUT)
    window = bytes.fromhex(layout["Window Geometry"]["QMainWindow State"])
    images = [display for display in layout["Visualization Manager"]["Displays"] if display["Class"].endswith("/Image")]
    places = [window.index(display["Name"].encode("utf-16-be")) for display in images]
    assert len(places) == 3
    assert places == sorted(places)


def test_approaching_points_are_blue_receding_ones_red_and_still_ones_dim():
    table = np.array([[2, 1, 0.5, velocity_mps, 20] for velocity_mps in (-9, -0.3, 0, 0.3, 9)])
    records = cloud_records(coloured_cloud_message(Header(0), RadarPoints.of(table)), "a test")
    assert records[["x", "y", "z"]].ravel().tolist() == [(2, 1, 0.5)] * 5
    blue, _green, red, _ = records["rgb"].ravel().copy().view(np.uint8).reshape(-1, 4).T.astype(int)
    assert (blue[:2] > red[:2] + 80).all()
    assert (red[3:] > blue[3:] + 80).all()
    assert max(red[2], blue[2]) < 100


def test_the_coloured_points_in_a_bag_are_not_taken_for_a_lidar():
    assert DERIVED_TOPIC.search(topics.COLOURED_POINTS.full_name())


def test_bringup_says_so_if_rviz_is_not_installed(rtpose, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "--rviz needs the program rviz2" in rtpose.refuses("bringup", "--rviz")
