"""Outputs that appear whole or not at all, and never replace anything unasked."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rtpose_core.errors import InputError
from rtpose_core.files.own_files import add_mark, is_own

Inputs = Iterable[str | Path | None]
"""What a command reads. Names that are not files, such as sim, are passed over."""
BAG_PARTS = (".mcap", ".db3", ".bag", ".zstd", ".zst", ".active")
CAPTURE_PARTS = (".bin",)


def check_output(path: Path, *, force: bool, inputs: Inputs = ()) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written."""
    _check_folder_exists(path)
    for source in (Path(name) for name in inputs if name):
        if source.exists():
            _check_apart(path, source)
    if path.exists() and not force:
        raise InputError(f"{path} exists; choose another name, or pass --force to replace it")


def check_file_output(
    path: Path, *, force: bool, inputs: Inputs = (), suffixes: Sequence[str] = (), kind: str | None = None
) -> None:
    """--force replaces only an earlier output of the same `kind`, which is a suffix: by default the file's own."""
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"cannot write {path}: its name must end in {' or '.join(suffixes)}")
    check_file_place(path)
    check_output(path, force=True, inputs=inputs)
    if path.exists() and not is_own(path, kind or path.suffix.lower()):
        raise InputError(
            f"{path} exists, and is not an earlier output of this kind, so not even --force replaces it; "
            "choose another name, or remove it"
        )
    check_output(path, force=force)


def check_file_place(path: Path) -> None:
    """All that is asked of a file that is edited, and not replaced."""
    _check_folder_exists(path)
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it exists and is not a plain file")


def _check_folder_exists(path: Path) -> None:
    if not path.resolve().parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")


def _check_apart(path: Path, source: Path) -> None:
    target, source_place = path.resolve(), source.resolve()
    if path.exists() and (source_place.is_relative_to(target) or path.samefile(source)):
        raise InputError(f"cannot write {path}: that would destroy the input {source}")
    # Where the name lies counts as well as where a link leads: the files of a capture are often links.
    folders = {target.parent, path.parent.resolve()}
    own_folder = source_place if source.is_dir() else source_place.parent
    if own_folder in folders and path.suffix.lower() in _part_suffixes(source_place):
        harm = "destroy" if path.exists() else "become a part of"
        raise InputError(f"cannot write {path}: that would {harm} the input {source}; write it to another folder")


def _part_suffixes(source: Path) -> Sequence[str]:
    """In the source's folder, a file with one of these would be read as a part of it, even if it is new."""
    if source.is_dir():
        return CAPTURE_PARTS if any(source.glob("*_data.bin")) else BAG_PARTS
    is_part_of_a_bag = source.suffix in BAG_PARTS and source.with_name("metadata.yaml").is_file()
    return BAG_PARTS if is_part_of_a_bag else ()


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """A scratch path with the same name, which takes the place of `path` if the block succeeds."""
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name[:64]}.partial-") as folder:
        scratch = Path(folder) / path.name
        yield scratch
        if scratch.is_file():
            add_mark(scratch)
        if path.is_dir() or (scratch.is_dir() and path.exists()):  # only a file can be renamed over a file
            path.rename(scratch.with_name(path.name + ".replaced"))
        scratch.replace(path)


def check_space(folder: Path, needed_bytes: int) -> None:
    free = shutil.disk_usage(folder).free
    if needed_bytes > free:
        raise InputError(f"{folder} has {free / 1e9:.2f} GB free, but this needs {needed_bytes / 1e9:.2f} GB")
