"""What `colcon test` runs: whether this workspace works. The tests of the code are in the repository's test/."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from ament_index_python import get_package_prefix, get_package_share_path

LAUNCH_FILES = ("bringup.launch.py", "record.launch.py", "replay.launch.py")
NO_ROS2 = pytest.mark.skipif(not shutil.which("ros2"), reason="the ros2 command needs a full ROS install")


def program(package, name):
    return Path(get_package_prefix(package)) / "lib" / package / name


@pytest.fixture
def run(tmp_path):
    """Away from the sources, and on this machine only."""
    environment = {"ROS_DOMAIN_ID": "85", **os.environ, "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}

    def printed(*line):
        result = subprocess.run(
            line, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600, check=False
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return printed


def test_launch_files_parameters_and_layout_are_shared():
    shared = {file.name for file in (get_package_share_path("rtpose") / "launch").iterdir()}
    assert shared >= {*LAUNCH_FILES, "parameters.yaml", "rtpose.rviz", "fastdds.xml"}


@pytest.mark.parametrize("composed", ["true", "false"])
def test_every_program_and_profile_that_launch_names_is_installed(run, composed):
    processes = json.loads(run(program("rtpose", "launch_plan"), json.dumps({"composed": composed, "record": "bag"})))
    assert processes
    for package, name, _, environment, _ in processes:
        assert os.access(program(package, name), os.X_OK)
        assert Path(environment["FASTRTPS_DEFAULT_PROFILES_FILE"]).is_file()


def test_the_installed_command_runs_the_live_graph(run, tmp_path):
    run(program("rtpose", "rtpose"), "bringup", "--seconds", "0.5", "--duration", "2", "--report", "report.json")
    assert json.loads((tmp_path / "report.json").read_text())["frames_out"] > 0


@NO_ROS2
def test_launch_records_the_simulator_in_separate_processes_and_replays_it_in_one(run, tmp_path):
    launch = ["ros2", "launch", "rtpose"]
    briefly = ["rviz:=false", "duration:=2"]
    run(*launch, "record.launch.py", "bag:=bag", "seconds:=0.5", "composed:=false", *briefly)
    run(*launch, "replay.launch.py", "bag:=bag", "report:=report.json", *briefly)
    assert json.loads((tmp_path / "report.json").read_text())["frames_out"] > 0
