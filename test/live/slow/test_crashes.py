"""Nodes that are killed, stalled or started wrongly."""

import json
import signal
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from rtpose_core import topics
from rtpose_core.messages.typestore import deserialized
from support.live_checks import (
    assert_skeletons_are_near_the_labels,
    people_heard,
    right_tensors,
    survivors,
    wait_for_more,
)

SLOWLY = 0.3
PAST_THE_LEASE = 250
"""Frames, or 25 s. DDS forgets a peer that has been silent for 20 s."""


def test_rig_tensor_and_pose_are_each_killed_and_restarted(programs):
    nodes = programs.separately(Path(), seconds=1, rate=SLOWLY)
    listener = programs.listener(topics.SKELETONS, topics.LABELS)
    wait_for_more(programs, listener, topics.SKELETONS)
    for name, witness, text in (
        ("pose", None, ""),
        ("tensor", "pose", "no data from radar/sparse_tensor"),
        ("rig", "tensor", "no data from radar/adc"),
    ):
        listener.statuses.clear()
        programs.kill(nodes[name])
        if witness:
            programs.until(partial(listener.warned, witness, text))
        nodes[name] = programs.again(nodes[name])
        wait_for_more(programs, listener, topics.SKELETONS, 10)
    assert_skeletons_are_near_the_labels(listener)
    printed = programs.interrupt(nodes["pose"])
    for text in ("starting at radar frame", "radar frames never arrived", "the rig was restarted"):
        assert text in printed


def test_the_one_process_graph_is_killed_and_its_subscriber_hears_the_next_one(programs, playing, looping):
    listener = programs.listener(topics.TENSOR)
    process = programs.bringup(*playing)
    wait_for_more(programs, listener, topics.TENSOR)
    programs.kill(process)
    programs.again(process)
    wait_for_more(programs, listener, topics.TENSOR, 10)
    assert len(right_tensors(listener, looping)) >= 15


def test_a_killed_recorder_keeps_its_bag_and_a_second_one_says_where_it_joined(programs, looping, rtpose):
    nodes = programs.separately(Path(), **looping, record="bag", rate=SLOWLY)
    listener = programs.listener(topics.TENSOR)
    programs.until(lambda: listener.value("recorder", "frames") >= 6)
    programs.kill(nodes["recorder"])
    assert "bag exists" in programs.ended(programs.again(nodes["recorder"]), 1)
    Path("bag").rename("first")
    listener.statuses.clear()
    second = programs.again(nodes["recorder"])
    programs.until(lambda: listener.value("recorder", "frames") >= 3)
    assert "starting at radar frame" in programs.interrupt(second)
    facts = survivors(rtpose, looping["source"], "first")
    assert facts["radar_frames"] >= 5
    assert "as after a crash" in facts["damage"][0]


def test_a_stalled_viewer_costs_the_graph_nothing_and_is_served_again(programs, looping, playing):
    heavy = topics.ADC, topics.TENSOR, topics.LIDAR, topics.image("left")
    viewer = programs.listener(*heavy)
    listener = programs.listener(topics.TENSOR)
    process = programs.bringup(*playing, "--report", "report.json")
    wait_for_more(programs, viewer, topics.ADC)
    viewer.process.send_signal(signal.SIGSTOP)
    wait_for_more(programs, listener, topics.TENSOR, PAST_THE_LEASE)
    viewer.process.send_signal(signal.SIGCONT)
    wait_for_more(programs, viewer, topics.TENSOR, 60)
    programs.interrupt(process)
    report = json.loads(Path("report.json").read_text())
    numbers = right_tensors(listener, looping)
    assert np.sum(np.diff(numbers) - 1) <= report["dropped"]
    assert right_tensors(viewer, looping)[-1] > PAST_THE_LEASE


@pytest.mark.parametrize("frames", [30, PAST_THE_LEASE])
def test_a_stalled_node_counts_exactly_the_frames_that_it_missed(programs, looping, frames):
    nodes = programs.separately(Path(), **looping)
    listener = programs.listener(topics.TENSOR, topics.LABELS)
    wait_for_more(programs, listener, topics.TENSOR)
    dropped_before = listener.value("tensor", "dropped")
    nodes["tensor"].send_signal(signal.SIGSTOP)
    wait_for_more(programs, listener, topics.LABELS, frames)
    nodes["tensor"].send_signal(signal.SIGCONT)
    wait_for_more(programs, listener, topics.TENSOR, 30)
    programs.until(lambda: listener.warned("tensor", "radar frames never arrived"))
    programs.interrupt(nodes["rig"])
    # A node that has stalled past the lease may already have given this warning, before it found the rig again.
    listener.statuses.clear()
    programs.until(lambda: listener.warned("tensor", "nobody publishes it"))

    right_tensors(listener, looping)
    played = deserialized(listener.heard[topics.TENSOR][-1].data, topics.TENSOR).frame + 1
    assert listener.value("tensor", "frames") + listener.value("tensor", "dropped") == played
    assert listener.value("tensor", "dropped") > dropped_before


def test_a_recorder_that_stalls_briefly_loses_nothing_even_at_the_end(programs, looping, rtpose):
    nodes = programs.separately(Path(), **looping | {"loop": False}, record="bag", rate=SLOWLY)
    listener = programs.listener(topics.LABELS)
    programs.until(Path("bag").exists)
    nodes["recorder"].send_signal(signal.SIGSTOP)
    programs.until(lambda: listener.value("rig", "frames") >= 7)
    nodes["recorder"].send_signal(signal.SIGCONT)
    programs.ended(nodes["rig"])
    programs.interrupt(nodes["recorder"])
    facts = survivors(rtpose, looping["source"])
    assert facts["radar_frames"] == 10
    assert {(sensor["messages"], sensor["worst_skew_ms"]) for sensor in facts["sensors"].values()} == {(10, 0)}


def test_a_recorder_that_stalls_for_long_fails_and_names_what_its_bag_lacks(programs, looping, rtpose):
    nodes = programs.separately(Path(), **looping, record="bag")
    listener = programs.listener(topics.LABELS)
    programs.until(lambda: listener.value("recorder", "frames"))
    nodes["recorder"].send_signal(signal.SIGSTOP)
    wait_for_more(programs, listener, topics.LABELS, 100)
    nodes["recorder"].send_signal(signal.SIGCONT)
    programs.until(lambda: listener.warned("recorder", "never arrived"))
    programs.interrupt(nodes["rig"])
    printed = programs.interrupt(nodes["recorder"], 1)
    dropped = json.loads(rtpose("info", "bag", "--json").out)["radar_dropped"]
    assert f" {dropped} of radar/adc" in printed
    assert "of lidar/points" in printed


def test_a_recorder_with_other_parameters_than_the_rig_refuses_to_describe_the_bag_wrongly(programs, playing):
    programs.bringup(*playing, "--nodes", "rig,tensor")
    printed = programs.ended(programs.bringup("--nodes", "recorder", "--record", "bag"), 1)
    assert "chirp.samples is 128, not 256" in printed
    assert not Path("bag").exists()


def test_a_rig_that_returns_as_another_radar_is_refused_by_name(programs, small_bag):
    rig = programs.bringup("--nodes", "rig", "--seconds", 0.5, "--rate", SLOWLY)
    rest = programs.bringup("--nodes", "tensor,pose", "--model", "demo")
    listener = programs.listener(topics.SKELETONS)
    wait_for_more(programs, listener, topics.SKELETONS)
    programs.kill(rig)
    programs.bringup("--nodes", "rig", "--source", small_bag, "--loop", "--grid", "crop")
    assert "chirp.samples is 128, not 256" in programs.ended(rest, 1)


def test_each_lap_of_a_looping_bag_starts_afresh_and_gives_the_same_skeletons(programs, rtpose):
    rtpose("simulate", "walk", "--seconds", 0.6)
    listener = programs.listener(topics.SKELETONS)
    programs.bringup("--source", "walk", "--loop", "--clock", "--rate", 0.2)
    wait_for_more(programs, listener, topics.SKELETONS, 25)

    heard = people_heard(listener)
    first_stamp_ns = min(listener.stamps_ns(topics.SKELETONS))
    starts = [index for index, (stamp_ns, _) in enumerate(heard) if stamp_ns == first_stamp_ns]
    laps = [heard[start:end] for start, end in pairwise(starts) if end - start == 6]
    assert len(laps) >= 2
    for (_, (first,)), (_, (again,)) in zip(laps[0], laps[-1], strict=True):
        np.testing.assert_allclose(again.joints, first.joints, atol=1e-6)
        assert again.id != first.id


def test_a_qos_mismatch_is_named_with_its_topic_and_policy(programs, looping):
    programs.separately(Path(), **looping, **{"qos_overrides./rtpose/radar/adc.publisher.reliability": "best_effort"})
    listener = programs.listener(topics.TENSOR)
    programs.until(lambda: listener.warned("tensor", "radar/adc has a QoS mismatch in RELIABILITY"))
    rig_statuses = listener.statuses["rig"]
    programs.until(lambda: any("waits for a QoS on radar/adc" in status.message for status in rig_statuses.copy()))
    assert not listener.heard[topics.TENSOR]
