"""Fresh venvs, driven from outside as a user's shell would."""

import os
import re
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
PATIENCE_S = 1800
VARIABLES_OF_THIS_VENV = (
    "PYTHONPATH", "LD_LIBRARY_PATH", "AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE",
    "VIRTUAL_ENV", "PYTHONDONTWRITEBYTECODE", "MAKEFLAGS",
)  # fmt: skip


class Shell:
    """Runs commands in a folder. Its pip takes the locked version of torch, and the newest of everything else."""

    def __init__(self, folder):
        self.folder = folder
        constraints = folder / "constraints.txt"
        lock = (CHECKOUT / "requirements.lock").read_text()
        constraints.write_text(re.search(r"^torch==.*", lock, re.MULTILINE)[0])
        scratch = folder / "scratch files"
        scratch.mkdir()
        inherited = {name: value for name, value in os.environ.items() if name not in VARIABLES_OF_THIS_VENV}
        self.environment = inherited | {
            "PIP_CONSTRAINT": constraints.as_uri(),
            "PIP_COMPILE": "0",
            "TMPDIR": str(scratch),
            "ROS_DOMAIN_ID": os.environ.get("ROS_DOMAIN_ID", "86"),
            "ROS_HOME": str(scratch),
        }

    def start(self, *command, **environment):
        return subprocess.Popen(
            list(map(str, command)),
            cwd=self.folder,
            env=self.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def __call__(self, *command, code=0, **environment):
        return ended(self.start(*command, **environment), code)

    def venv(self, name="venv"):
        """Makes a venv, and returns its Python."""
        self(Path(sys.base_prefix) / "bin" / f"python3.{sys.version_info.minor}", "-m", "venv", name)
        return self.folder / name / "bin" / "python"

    def follow(self, message):
        """Runs the command that a one-line message names."""
        (line,) = message.splitlines()
        (command,) = re.findall(r"`(.+?)`", line)
        self("sh", "-c", command)


def ended(process, code=0):
    """Waits for the process, checks its exit code, and returns what it printed."""
    try:
        printed = process.communicate(timeout=PATIENCE_S)[0]
    finally:
        process.kill()
    assert process.returncode == code, printed
    assert "Traceback" not in printed, printed
    return printed


def package_files(checkout):
    """What an install must hold, relative to site-packages: every file of the Python packages, through links too."""
    files = set()
    for init_file in checkout.glob("rtpose*/rtpose*/__init__.py"):
        package = init_file.parent
        for folder, _, names in os.walk(package, followlinks=True):
            relative_folder = Path(folder).relative_to(package.parent)
            if relative_folder.name != "__pycache__":
                files.update(relative_folder / name for name in names)
    return files
