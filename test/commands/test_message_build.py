"""What needs no compiling. `make install-check` builds for real: twice at once, stopped, and after a change."""

import platform
import shutil

import pytest

from rtpose.graph import ros_requirements as live_needs
from rtpose.install import doctor, message_build
from rtpose.install.message_build import PREFIX, module_file

pytestmark = pytest.mark.skipif(
    not all((file := module_file(name)) and file.is_relative_to(PREFIX) for name in ("rclpy", "rtpose_msgs")),
    reason="this Python does not take ROS from PyPI's wheels",
)


@pytest.fixture
def sources(tmp_path_factory, monkeypatch):
    copy = shutil.copytree(message_build.SOURCES, tmp_path_factory.mktemp("changed") / "rtpose_msgs")
    monkeypatch.setattr(message_build, "SOURCES", copy)
    return copy


def test_only_a_changed_definition_calls_for_another_build(sources):
    assert not message_build.needs_build()
    (sources / "msg" / "Skeleton.msg").write_text("uint8 other\n")
    assert message_build.needs_build()
    assert "-m rtpose.message_build" in live_needs.why_no_ros()
    assert "builds the messages" in doctor.ros().found


@pytest.mark.parametrize(
    ("release", "command"),
    [
        ({"ID": "ubuntu", "ID_LIKE": "debian"}, "`sudo apt install build-essential"),
        ({"ID": "rocky", "ID_LIKE": "rhel centos fedora"}, "`sudo dnf install gcc-c++ make"),
        ({"ID": "nixos"}, "the system's package manager"),
    ],
)
def test_a_missing_compiler_is_named_with_this_systems_command(rtpose, sources, monkeypatch, release, command):
    (sources / "msg" / "Skeleton.msg").unlink()
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: release)
    message = rtpose.refuses("bringup")
    assert "a C++ compiler, make" in message
    assert command in message
    assert command in doctor.ros().fix


def test_a_failed_build_names_its_log_and_leaves_the_messages_alone(rtpose, sources, monkeypatch, tmp_path_factory):
    records = tmp_path_factory.mktemp("records")
    monkeypatch.setattr(message_build, "_record", lambda kind: records / kind)
    (records / "sha256").write_text("of the last build")
    (sources / "CMakeLists.txt").write_text("message(FATAL_ERROR broken)")
    code, _, printed = rtpose.run("bringup")
    assert (code, printed.endswith(str(records / "log"))) == (1, True)
    assert "broken" in (records / "log").read_text()
    assert (records / "sha256").read_text() == "of the last build"
