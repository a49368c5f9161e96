"""Installs with pip, outside the checkout, in folders whose names have spaces."""

import json
import signal
import subprocess
import sys
import tomllib

import pytest

from install.installs import CHECKOUT, ended, package_files
from rtpose.install.extras import why_no_ros_wheels

BUILDING = "Building rtpose_msgs"


class Install:
    """A fresh venv with these requirements installed."""

    def __init__(self, shell, *requirements):
        self.shell = shell
        self.python = shell.venv()
        self.rtpose = self.python.with_name("rtpose")
        self.packages = self.python.parents[1] / "lib" / f"python3.{sys.version_info.minor}" / "site-packages"
        shell(self.python, "-m", "pip", "install", *requirements)

    def evaluated(self, module, expression):
        return self.shell(self.python, "-c", f"import {module}; print({expression})").strip()

    def assert_finds_a_simulated_person(self):
        self.shell(self.rtpose, "simulate", "a bag", "--seconds", 0.5)
        self.shell(self.rtpose, "infer", "a bag", "--model", "demo", "--out", "the poses.jsonl")
        lines = (self.shell.folder / "the poses.jsonl").read_text().splitlines()
        assert len(lines) == 5
        assert [len(person["joints"]) for person in json.loads(lines[-1])["people"]] == [15]

    def add_ros_as_bringup_says(self):
        if reason := why_no_ros_wheels():
            assert reason in self.shell(self.rtpose, "bringup", code=1)
            pytest.skip(reason)
        self.shell.follow(self.shell(self.rtpose, "bringup", code=1))

    def bringup(self, report="report.json"):
        return self.shell.start(self.rtpose, "bringup", "--seconds", 0.5, "--duration", 2, "--report", report)

    def finish(self, process, report="report.json"):
        """Checks that this bringup gave skeletons, and returns what it printed."""
        printed = ended(process)
        file = self.shell.folder / report
        assert json.loads(file.read_text())["frames_out"] > 0
        file.unlink()
        return printed


def working_base_install(shell, origin, repository):
    """An install with no extras, checked to hold every file and to run the demo model."""
    install = Install(shell, origin)
    missing = [file for file in package_files(repository) if not (install.packages / file).is_file()]
    assert missing == []
    install.assert_finds_a_simulated_person()
    return install


def test_from_the_wheel_with_two_first_runs_at_once_and_then_a_changed_message(shell, origins, repository):
    install = working_base_install(shell, origins["wheel"], repository)
    assert install.evaluated("numpy", "numpy.__version__").startswith("2.")
    install.add_ros_as_bringup_says()
    assert "a C++ compiler" in shell(install.rtpose, "bringup", code=1, CXX="absent")

    both = {report: install.bringup(report) for report in ("one.json", "two.json")}
    outputs = [install.finish(process, report) for report, process in both.items()]
    builders = [printed for printed in outputs if BUILDING in printed]
    assert len(builders) == 1
    assert BUILDING not in install.finish(install.bringup())

    with (install.packages / "rtpose" / "interfaces" / "msg" / "Skeleton.msg").open("a") as definition:
        definition.write("uint8 ADDED=7\n")
    assert BUILDING in install.finish(install.bringup())
    assert install.evaluated("rtpose_msgs.msg", "rtpose_msgs.msg.Skeleton.ADDED") == "7"


def test_from_a_git_url_with_the_first_builds_stopped_and_killed(shell, origins, repository):
    install = working_base_install(shell, origins["git"], repository)
    install.add_ros_as_bringup_says()
    for stop, code in ((signal.SIGTERM, 130), (signal.SIGKILL, -signal.SIGKILL)):
        process = install.bringup()
        assert BUILDING in process.stdout.readline()
        while not any(shell.folder.glob("scratch files/rtpose_msgs-*/build/Makefile")):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.1)
        process.send_signal(stop)
        ended(process, code)
    assert BUILDING in install.finish(install.bringup())


def test_from_the_sdist_with_an_extra_added_after_the_sdist_is_gone(shell, origins, repository):
    sdist = shell.folder / origins["sdist"].name
    sdist.write_bytes(origins["sdist"].read_bytes())
    install = working_base_install(shell, sdist, repository)
    sdist.unlink()
    install.add_ros_as_bringup_says()
    assert BUILDING in install.finish(install.bringup())


def test_with_numpy_1_26_and_the_oldest_version_of_every_dependency(shell, origins):
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    oldest = [requirement.replace(">=", "==") for requirement in project["dependencies"]]
    install = Install(shell, origins["wheel"], *oldest)
    assert "bringup" in shell(install.rtpose, "--help")
    install.assert_finds_a_simulated_person()

    training = [install.rtpose, "train", "a bag", "--out", "a run", "--steps", 2]
    shell.follow(shell(*training, code=1))
    shell(*training)
    assert (shell.folder / "a run" / "model.safetensors").is_file()
    install.add_ros_as_bringup_says()
    install.finish(install.bringup())
    assert install.evaluated("numpy", "numpy.__version__").startswith("1.26.")
