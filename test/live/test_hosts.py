"""The graph across hosts that share no memory, with the paper's 12.6 MB frames on 1500-byte Ethernet."""

from pathlib import Path

import numpy as np

from rtpose_core import topics
from rtpose_core.graph.parameters import SourceParameters
from rtpose_driver.playback.feeds import open_feed
from rtpose_inference.runtime.pipeline import Pipeline
from support.live_checks import people_heard

FRAMES = 4
RATE = 0.1
"""Playback is slow, since all hosts and the kernel that carries their packets may share two cores."""


def test_rig_tensor_and_pose_on_three_hosts_give_the_offline_skeletons(network, programs):
    settings = {"seconds": FRAMES / 10, "rate": RATE, "wait_for_subscribers": 3}
    Path("params.yaml").write_text(f"/**: {{ros__parameters: {settings}}}")
    hosts = {node: network.host() for node in ("rig", "tensor", "pose")}
    listener = programs.listener(topics.SKELETONS, topics.STAMP, host=hosts["pose"])
    for node, host in hosts.items():
        programs.bringup("--nodes", node, "--params", "params.yaml", host=host)
    source = open_feed(SourceParameters.of(settings))
    pipeline = Pipeline(source.info, "general")
    offline = [pipeline(frame) for frame in source.complete_frames()]
    programs.until(lambda: len(listener.heard[topics.SKELETONS]) >= FRAMES)

    heard = people_heard(listener)[:FRAMES]
    assert [stamp_ns for stamp_ns, _ in heard] == listener.stamps_ns(topics.STAMP)[:FRAMES]
    for (_, (person,)), estimate in zip(heard, offline, strict=True):
        np.testing.assert_allclose(person.joints, estimate.people[0].joints, atol=1e-3)
    assert hosts["rig"].sent_bytes() > FRAMES * source.info.radar.frame_bytes
    assert hosts["tensor"].sent_bytes() < 4e6  # less than one dense tensor
