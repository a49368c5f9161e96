"""Which DDS profile the nodes get, and what the user is told about it."""

from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import pytest

from rtpose.graph.dds import NETWORK_PROFILE, PROFILE_VARIABLE, dds_environment
from rtpose.graph.message_sizes import has_only_small_messages
from rtpose.workflows import doctor


@pytest.fixture(autouse=True)
def no_own_profile(monkeypatch):
    monkeypatch.delenv(PROFILE_VARIABLE, raising=False)


def settings_in(profile):
    """The name and the text of each element of an XML file."""
    return {(element.tag.partition("}")[2], element.text.strip()) for element in ElementTree.parse(profile).iter()}


def test_too_little_shared_memory_means_udp_and_says_why(tmp_path, capsys):
    environment = dds_environment(1, local=True, shared_memory=tmp_path / "absent")
    assert "SHM" not in Path(environment[PROFILE_VARIABLE]).read_text()
    assert "--shm-size" in capsys.readouterr().err


def test_a_serial_radar_alone_takes_no_segment_of_shared_memory_and_gets_no_warning(tmp_path, capsys):
    alone = {"source": "serial:///dev/ttyACM1", "rig": "iwr6843aop", "grid": "", "model": ""}
    rig_file = tmp_path / "with_cameras.yaml"
    rig_file.touch()
    assert has_only_small_messages(alone)
    for change in ({"source": "dca1000://"}, {"rig": str(rig_file)}, {"model": "demo"}):
        assert not has_only_small_messages(alone | change)

    limit_file = tmp_path / "rmem_max"
    limit_file.write_text("212992\n")
    environment = dds_environment(1, local=True, small_messages=True, shared_memory=tmp_path, limit_file=limit_file)
    assert "SHM" not in Path(environment[PROFILE_VARIABLE]).read_text()
    assert capsys.readouterr().err == ""


def test_a_graph_shared_among_hosts_is_warned_of_small_socket_buffers_and_of_staying_local(tmp_path, capsys):
    limit_file = tmp_path / "rmem_max"
    limit_file.write_text("212992\n")

    def warnings(*, local, shared):
        dds_environment(1, local=local, shared=shared, shared_memory=tmp_path, limit_file=limit_file)
        return capsys.readouterr().err.splitlines()

    (warning,) = warnings(local=False, shared=True)
    assert "net.core.rmem_max" in warning
    (warning,) = warnings(local=True, shared=True)
    assert "stays on this" in warning
    assert warnings(local=False, shared=False) == []


@pytest.mark.parametrize("local", [False, True])
@pytest.mark.parametrize("has_shared_memory", [False, True])
def test_the_dds_profiles_differ_only_in_shared_memory_and_loopback(tmp_path, local, has_shared_memory):
    folder = tmp_path if has_shared_memory else tmp_path / "absent"
    chosen = settings_in(dds_environment(1, local=local, shared_memory=folder)[PROFILE_VARIABLE])
    full = settings_in(NETWORK_PROFILE)

    of_loopback = {"maxInitialPeersRange", "interfaceWhiteList", "address"}
    assert {tag for tag, _ in chosen - full} == (of_loopback if local else set())
    of_shared_memory = {"transport_id", "type", "maxMessageSize", "segment_size", "port_queue_capacity"}
    assert {tag for tag, _ in full - chosen} == (set() if has_shared_memory else of_shared_memory)


def test_each_middleware_gets_its_own_profile_and_doctor_names_it(tmp_path, monkeypatch):
    monkeypatch.delenv("RMW_IMPLEMENTATION", raising=False)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "libfastdds.so.3.2").touch()
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    for local, folder in product([False, True], [tmp_path, tmp_path / "absent"]):
        version_3 = Path(dds_environment(1, local=local, shared_memory=folder)["FASTDDS_DEFAULT_PROFILES_FILE"])
        version_2 = version_3.with_name(version_3.name.replace("3", ""))
        text_2 = version_2.read_text().partition("<transport_descriptors>")[2]
        text_3 = version_3.read_text().partition("<transport_descriptors>")[2]
        assert text_3 != text_2
        assert text_3 == text_2.replace("heartbeatPeriod", "heartbeat_period")
    monkeypatch.setenv(PROFILE_VARIABLE, str(version_2))
    assert "Write heartbeat_period" in doctor.check_middleware().fix

    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_cyclonedds_cpp")
    assert list(dds_environment(1, local=False)) == ["CYCLONEDDS_URI"]
    assert "Cyclone DDS" in doctor.check_middleware().found
    assert "rmw_fastrtps_cpp" in doctor.check_middleware().fix
