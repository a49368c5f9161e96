import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from rtpose.cli.main import main
from rtpose_core.rig.rig import BUILT_IN_RIGS

DATA = Path(__file__).parents[2] / "shared" / "data"

os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_PYTHON_CHECK_FIELDS": "1"}
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public test files. A test that needs it is skipped if it is absent."""
    if not DATA.is_dir():
        pytest.skip("the public test files are not in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def small_rig(tmp_path_factory):
    """The paper's rig with an eighth of the samples and tiny cameras, for tests that are not about radar physics."""
    text = BUILT_IN_RIGS["rtpose"].read_text()
    for old, new in {
        "samples: 256": "samples: 128",
        "loops: 64": "loops: 16",
        "240000": "20000",
        "1440": "144",
        "1080": "108",
        "800.0": "80.0",
        "719.5, 539.5": "71.5, 53.5",
    }.items():
        text = text.replace(old, new)
    path = tmp_path_factory.mktemp("rig") / "small.yaml"
    path.write_text(text)
    return path


class Result(NamedTuple):
    """A command's exit code, stdout and stderr."""

    code: int
    out: str
    err: str


class Command:
    """Runs the `rtpose` command in this process. Calling it asserts success, and `run` accepts any outcome."""

    def __init__(self, capsys, monkeypatch):
        self._capsys = capsys
        self._monkeypatch = monkeypatch

    def run(self, *arguments):
        self._capsys.readouterr()
        self._monkeypatch.setattr(sys, "argv", ["rtpose", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = self._capsys.readouterr()
        code = ending.value.code
        if isinstance(code, str):  # Python would print this text and exit with 1
            return Result(1, out, err + code)
        return Result(code, out, err)

    def __call__(self, *arguments):
        result = self.run(*arguments)
        assert result.code == 0, result.err
        return result

    def refuses(self, *arguments):
        """Asserts that the command exits with 1, prints one line and writes no file. Returns that line."""
        before = _tree()
        code, out, err = self.run(*arguments)
        assert (code, out, len(err.splitlines())) == (1, "", 1), err
        assert _tree() == before
        return err


def _tree():
    """Everything under the working folder, with the time at which each file was modified."""
    return {path: path.stat().st_mtime_ns if path.is_file() else None for path in Path().rglob("*")}


@pytest.fixture
def rtpose(capsys, monkeypatch, tmp_path):
    """A `Command`. The test runs in an empty scratch folder."""
    monkeypatch.chdir(tmp_path)
    return Command(capsys, monkeypatch)


@pytest.fixture(scope="session")
def small_bag(small_rig, tmp_path_factory):
    """One second of a walker. Tests must not change it."""
    from rtpose_driver.recording.to_bag import write_bag
    from rtpose_driver.simulator.options import SceneOptions
    from rtpose_driver.sources.opening import SourceSpec

    path = tmp_path_factory.mktemp("bags") / "walk"
    write_bag(SourceSpec(rig=str(small_rig), scene=SceneOptions(seconds=1, seed=3)).open(), path)
    return path
