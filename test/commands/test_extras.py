import json
import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from rtpose.graph import ros_requirements
from rtpose.install import extras

REQUIRES = "Requires-Dist: scipy>=1\nRequires-Dist: paint<2,>=1; extra == 'view'\nRequires-Dist: a; extra == 'ros'\n"
PIP = [sys.executable, "-m", "pip", "install"]
GIT = {"vcs": "git", "commit_id": "c0ffee"}


@pytest.fixture
def install(tmp_path):
    """Writes the records that an installer leaves of a package, and returns their folder."""

    def write_records(name="rtpose", version="0.1", requires=REQUIRES):
        folder = tmp_path / f"{name}-{version}.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n{requires}")
        return folder

    return write_records


@pytest.fixture
def command_for(tmp_path, monkeypatch):
    """The words of the command for an extra, in a Python that has only the packages of `install`."""

    def words(extra):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "path", [str(tmp_path)])
            return shlex.split(extras.install_command(extra))

    return words


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ({"url": "{url}", "dir_info": {"editable": True}}, ["-e", "{path}[view]"]),
        ({"url": "{url}", "dir_info": {}}, ["{path}[view]"]),
        ({"url": "{url}", "archive_info": {}}, ["rtpose[view] @ {url}"]),
        ({"url": "https://host.example/r", "vcs_info": GIT}, ["rtpose[view] @ git+https://host.example/r@c0ffee"]),
        ({"url": "{url}", "vcs_info": GIT, "subdirectory": "r"}, ["rtpose[view] @ git+{local}@c0ffee#subdirectory=r"]),
        ({"url": "file://{path}", "vcs_info": GIT}, ["rtpose[view] @ git+{local}@c0ffee"]),
        ({"url": "{url}.deleted", "archive_info": {}}, ["paint<2,>=1"]),
        ({}, ["paint<2,>=1"]),
    ],
)
def test_an_extra_comes_from_where_rtpose_came_from_or_else_by_its_requirements(
    install, command_for, tmp_path, origin, expected
):
    path = tmp_path / "my robot"
    path.touch()
    origin_text = json.dumps(origin).replace("{url}", path.as_uri()).replace("{path}", str(path))
    (install() / "direct_url.json").write_text(origin_text)
    names = {"url": path.as_uri(), "local": path.as_uri().replace("///", "//localhost/"), "path": path}
    assert command_for("view") == PIP + [word.format(**names) for word in expected]


def test_a_workspace_names_its_sources_and_keeps_numpy_1(install, command_for):
    install(requires="Requires-Dist: pytest; extra == 'test'\n")
    install("numpy", "1.26.4", "")
    assert command_for("train") == [*PIP, "./src/rtpose[train]", "numpy<2"]


def test_a_venv_of_uv_has_no_pip_so_uv_is_named(install, command_for):
    (install() / "INSTALLER").write_text("uv\n")
    assert command_for("") == ["uv", "pip", "install", "--python", sys.executable, "scipy>=1"]


@pytest.mark.parametrize(
    ("machine", "libc", "named"), [("aarch64", ("glibc", "2.39"), "on aarch64"), ("x86_64", ("", ""), "glibc 2.28")]
)
def test_no_extra_is_offered_where_the_ros_wheels_do_not_exist(monkeypatch, machine, libc, named):
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "libc_ver", lambda: libc)
    monkeypatch.setattr(ros_requirements, "module_file", lambda name: None)
    assert named in ros_requirements.why_no_ros()
    assert "pip" not in ros_requirements.why_no_ros()


def test_make_asks_for_the_ros_wheels_with_a_python_that_has_nothing_installed():
    make = ["make", "-s", "-f", "Makefile", "-f", "-", "probe", f"PYTHON={shlex.quote(sys.executable)} -S"]
    rule = 'probe: ; @ros="$(ROS_LOCK)" && echo $$ros'
    environment = {"PATH": os.environ["PATH"]}  # an outer make would pass on its own ROS_LOCK
    printed = subprocess.check_output(make, input=rule, cwd=Path(__file__).parents[2], env=environment, text=True)
    assert printed.strip() == ("" if extras.why_no_ros_wheels() else "-r requirements-ros.lock")
