"""The first release, unpacked from git, so that it can run in the same venv as today's code."""

import os
import subprocess
from pathlib import Path

from bench.skipping import SkippedError

RELEASE = "9a2ecae"
REPOSITORY = Path(__file__).parents[2]


def unpack_release(folder: Path) -> dict[str, str]:
    """Unpacks it into a new folder. Returns the environment variables with which Python imports it from there."""
    try:
        archive = subprocess.run(["git", "archive", RELEASE], cwd=REPOSITORY, capture_output=True, check=True)
    except FileNotFoundError:
        raise SkippedError("git is not installed") from None
    except subprocess.CalledProcessError:
        raise SkippedError(f"git has no commit {RELEASE} here; it needs a clone with the whole history") from None
    folder.mkdir()
    subprocess.run(["tar", "--extract", "--directory", folder], input=archive.stdout, check=True)

    # With its own definitions, the release would build them into the venv, over today's. Today's include its own.
    definitions = folder / "rtpose" / "rtpose" / "interfaces"
    definitions.unlink()
    definitions.symlink_to(REPOSITORY / "rtpose_msgs")

    packages = [path for path in sorted(folder.glob("rtpose*")) if (path / path.name).is_dir()]
    return {"PYTHONPATH": os.pathsep.join(map(str, packages))}
