"""The parts of the message build that need no compiler.

`make install-check` builds for real: twice at once, stopped, and after a change.
"""

import platform
import shutil

import pytest

from rtpose.graph import ros_requirements
from rtpose.install import message_build
from rtpose.install.message_build import PREFIX, module_file
from rtpose.workflows import doctor


def is_in_this_venv(module):
    file = module_file(module)
    return file is not None and file.is_relative_to(PREFIX)


pytestmark = pytest.mark.skipif(
    not (is_in_this_venv("rclpy") and is_in_this_venv("rtpose_msgs")),
    reason="this Python does not take ROS from PyPI's wheels",
)


@pytest.fixture
def sources(tmp_path_factory, monkeypatch):
    """A copy of the message definitions, which the build takes for the real ones."""
    copy = shutil.copytree(message_build.SOURCES, tmp_path_factory.mktemp("changed") / "rtpose_msgs")
    monkeypatch.setattr(message_build, "SOURCES", copy)
    return copy


def test_only_a_changed_definition_calls_for_another_build(sources):
    assert not message_build.needs_build()
    (sources / "msg" / "Skeleton.msg").write_text("uint8 other\n")
    assert message_build.needs_build()
    assert "-m rtpose.message_build" in ros_requirements.why_no_ros()
    assert "builds the messages" in doctor.check_ros().found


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
    assert command in doctor.check_ros().fix


def test_a_failed_build_names_its_log_and_leaves_the_messages_alone(rtpose, sources, monkeypatch, tmp_path_factory):
    records = tmp_path_factory.mktemp("records")
    monkeypatch.setattr(message_build, "DIGEST_FILE", records / "sha256")
    monkeypatch.setattr(message_build, "LOG_FILE", records / "log")
    monkeypatch.setattr(message_build, "LOCK_FILE", records / "lock")
    (records / "sha256").write_text("of the last build")
    (sources / "CMakeLists.txt").write_text("message(FATAL_ERROR broken)")
    code, _, printed = rtpose.run("bringup")
    assert code == 1
    assert printed.endswith(str(records / "log"))
    assert "broken" in (records / "log").read_text()
    assert (records / "sha256").read_text() == "of the last build"
