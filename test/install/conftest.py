"""`make install-check`. Each check fills a venv from the network, so plain pytest does not collect them."""

import shutil
import subprocess

import pytest

from install.installs import CHECKOUT, Shell


@pytest.fixture
def shell(tmp_path):
    folder = tmp_path / "my robot"
    folder.mkdir()
    yield Shell(folder)
    shutil.rmtree(tmp_path)  # pytest would keep gigabytes


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The working tree, with its uncommitted changes, as a repository elsewhere."""
    shell = Shell(tmp_path_factory.mktemp("sources"))
    copy = shell.folder / "rt pose"
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=CHECKOUT, text=True).split("\0")[:-1]:
        if (CHECKOUT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name, follow_symlinks=False)
    git = ["git", "-C", copy, "-c", "user.name=check", "-c", "user.email=check@localhost", "-c", "commit.gpgsign=false"]
    shell(*git, "init")
    shell(*git, "add", ".")
    shell(*git, "commit", "-m", "The working tree")
    return copy


@pytest.fixture(scope="session")
def origins(repository, tmp_path_factory):
    """What a user gives to pip, by kind."""
    shell = Shell(tmp_path_factory.mktemp("built files"))
    python = shell.venv()
    shell(python, "-m", "pip", "install", "build")
    shell(python, "-m", "build", "--sdist", "--wheel", "--outdir", "the dist", repository)
    (wheel,) = shell.folder.glob("the dist/*.whl")
    (sdist,) = shell.folder.glob("the dist/*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "git": f"git+{repository.as_uri()}"}
