"""Shared memory, disks and networks that are too small, fill up or go away."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from rtpose.graph.dds import NETWORK_PROFILE, PROFILE_VARIABLE, RANGE_VARIABLE, SHARED_MEMORY
from rtpose_core import topics
from support.command_line import RTPOSE
from support.live_checks import assert_skeletons_are_near_the_labels, right_tensors, survivors, wait_for_more

PAPER_RIG_SLOWLY = "--seconds", 1, "--rate", 0.2


def fill(folder):
    with suppress(OSError), (folder / "ballast").open("ab", buffering=0) as ballast:
        while True:
            ballast.write(bytes(2**20))
    assert shutil.disk_usage(folder).free < 2**20


@pytest.mark.parametrize("reach", ["LOCALHOST", "SUBNET"])
def test_with_dockers_64_mb_of_shared_memory_the_graph_says_so_and_still_delivers(network, programs, reach):
    host = network.host(shared_memory_mb=64)
    network_option = ["--network"] if reach == "SUBNET" else []
    listener = programs.listener(topics.SKELETONS, topics.LABELS, host=host, environment={RANGE_VARIABLE: reach})
    nodes = [
        programs.start(*RTPOSE, "bringup", *PAPER_RIG_SLOWLY, "--nodes", share, *network_option, host=host)
        for share in ("rig", "tensor,pose")
    ]
    wait_for_more(programs, listener, topics.SKELETONS, 10)
    assert_skeletons_are_near_the_labels(listener)
    assert all("--shm-size" in programs.kill(process) for process in nodes)


def test_a_users_profile_whose_segment_does_not_fit_falls_back_to_udp(network, programs, playing, looping):
    host = network.host(shared_memory_mb=64)
    chosen = {PROFILE_VARIABLE: str(NETWORK_PROFILE)}
    listener = programs.listener(topics.TENSOR, host=host)
    for share in ("rig", "tensor"):
        programs.start(*RTPOSE, "bringup", *playing, "--nodes", share, "--network", host=host, environment=chosen)
    wait_for_more(programs, listener, topics.TENSOR)
    assert right_tensors(listener, looping)


def test_full_shared_memory_stops_no_running_node_and_a_new_one_says_why_it_cannot_start(
    network, programs, playing, looping
):
    host = network.host(shared_memory_mb=450)
    listener = programs.listener(topics.TENSOR, host=network.host())
    programs.bringup(*playing, "--nodes", "rig", host=host)
    tensor = programs.bringup(*playing, "--nodes", "tensor", host=host)
    wait_for_more(programs, listener, topics.TENSOR)
    memory = host.path(SHARED_MEMORY)
    fill(memory)
    wait_for_more(programs, listener, topics.TENSOR, 20)
    programs.interrupt(tensor)
    fill(memory)
    assert "/dev/shm is full" in programs.ended(programs.again(tensor), 1)
    os.truncate(memory / "ballast", (memory / "ballast").stat().st_size - 2**21)
    tensor = programs.again(tensor)
    wait_for_more(programs, listener, topics.TENSOR, 10)
    assert "large messages will be slower" in programs.kill(tensor)
    assert len(right_tensors(listener, looping)) >= 35


@pytest.mark.parametrize("by_another_program", [False, True])
def test_a_disk_that_fills_ends_the_run_with_every_frame_before_that_readable(
    network, programs, playing, looping, rtpose, by_another_program
):
    Path("disk").mkdir()
    host = network.host()
    disk = host.mount(Path("disk"), 200 if by_another_program else 80)
    listener = programs.listener(host=host)
    process = programs.bringup(*playing, "--record", "disk/bag", "--rate", 0.5, host=host)
    if by_another_program:
        programs.until(lambda: listener.value("recorder", "frames") >= 6)
        fill(disk)
    printed = programs.ended(process, 1)
    assert "recording ended early" in printed
    assert "is full" in printed or "No space left" in printed
    assert listener.warned("recorder", "the disk has room for")
    shutil.copytree(disk / "bag", "bag")
    facts = survivors(rtpose, looping["source"])
    assert facts["radar_frames"] >= 5
    assert bool(facts["damage"]) == by_another_program


def test_a_recording_that_cannot_fit_is_refused_before_it_starts(network, programs, playing):
    Path("disk").mkdir()
    host = network.host()
    disk = host.mount(Path("disk"), 40)
    printed = programs.ended(programs.bringup(*playing, "--record", "disk/bag", "--duration", 60, host=host), 1)
    assert "GB free, but this needs" in printed
    assert not list(disk.iterdir())


@pytest.mark.parametrize("frames", [40, 250])
def test_a_pulled_cable_is_reported_and_the_graph_resumes_with_the_gap_counted(
    network, programs, playing, looping, frames
):
    near = network.host()
    far = network.host()
    at_the_rig = programs.listener(topics.LABELS, host=near)
    listener = programs.listener(topics.TENSOR, host=far)
    programs.bringup(*playing, "--nodes", "rig", host=near)
    programs.bringup(*playing, "--nodes", "tensor", host=far)
    wait_for_more(programs, listener, topics.TENSOR)
    network.plug(near, connected=False)
    wait_for_more(programs, at_the_rig, topics.LABELS, frames)
    programs.until(lambda: listener.warned("tensor", "no data from radar/adc"))
    network.plug(near, connected=True)
    wait_for_more(programs, listener, topics.TENSOR, 20)
    programs.until(lambda: listener.value("tensor", "never_arrived") > frames / 2)
    assert right_tensors(listener, looping)[-1] > frames


def test_a_link_that_is_too_slow_is_named_with_its_topic(network, programs, playing, looping):
    near = network.host()
    far = network.host()
    near.limit(megabits_per_s=50)
    at_the_rig = programs.listener(host=near)
    listener = programs.listener(topics.TENSOR, host=far)
    programs.bringup(*playing, "--nodes", "rig", host=near)
    programs.bringup(*playing, "--nodes", "tensor", host=far)
    programs.until(lambda: at_the_rig.warned("rig", "sending radar/adc takes most of the time"))
    programs.until(lambda: at_the_rig.warned("rig", "s behind"))
    wait_for_more(programs, listener, topics.TENSOR)
    assert right_tensors(listener, looping)


def test_a_recorder_on_another_host_gets_every_sensor_of_every_frame(network, programs, looping, rtpose):
    options = "--source", looping["source"], "--grid", looping["grid"], "--record", "bag", "--rate", 0.3
    recorder = programs.bringup(*options, "--nodes", "recorder", host=network.host())
    programs.ended(programs.bringup(*options, "--nodes", "rig,tensor", host=network.host()))
    assert "Recorded 10 frames" in programs.interrupt(recorder)
    facts = survivors(rtpose, looping["source"])
    assert {(sensor["messages"], sensor["worst_skew_ms"]) for sensor in facts["sensors"].values()} == {(10, 0)}
