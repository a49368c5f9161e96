"""The guide for a USB radar, as a new user would type it, with an emulated board."""

import json
from contextlib import closing
from pathlib import Path
from urllib.request import urlopen

import numpy as np

from rtpose_core import topics
from rtpose_core.rig.transforms import Mount
from support.browser import announced
from support.manual import DOCS, Reader
from support.robot_bags import one_walker_from
from support.serial_boards import Board, demo_packets, demo_profile

FRAMES = 10
HEIGHT_M = 1.2


def test_the_guide_leads_from_a_board_to_its_walkers_skeleton(rtpose, graph):
    (tables,), true_joints = one_walker_from([Mount(xyz_m=(0, 0, HEIGHT_M))], FRAMES)
    Path("board.cfg").write_text(demo_profile())
    graph.listen(topics.SKELETONS)
    with closing(Board(Path(), demo_packets(tables))) as board:
        ports = {"/dev/ttyACM0": board.command_port, "/dev/ttyACM1": board.data_port}
        reader = Reader(DOCS / "usb-radar.md", rtpose, graph, ports)
        reader.take("make setup")  # these tests run in its result
        reader.take("source .venv/bin/activate")
        reader.take("ls")

        process = reader.start("bringup")
        with urlopen(announced(process)) as page:
            assert b"<html" in page.read()
        graph.until(lambda: any(message.skeletons for message in graph.heard[topics.SKELETONS]))
        graph.until(board.finished.is_set)
        graph.until(lambda: len(graph.heard[topics.SKELETONS]) == FRAMES)
        graph.interrupt(process)
        assert board.heard[-1] == "sensorStop"

    assert f"frames: {FRAMES}" in reader.run("info").out
    reader.run("infer")
    (person,) = json.loads(Path("walk.jsonl").read_text().splitlines()[-1])["people"]
    joints = np.add(person["joints"], [0, 0, HEIGHT_M])
    assert np.linalg.norm(joints - true_joints[-1], axis=1).mean() < 0.2
    reader.run("infer")
    assert b"ftyp" in Path("walk.mp4").read_bytes()[:16]
    assert reader.remaining == []
