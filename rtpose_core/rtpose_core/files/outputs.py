"""Outputs that appear whole or not at all, and that replace a file only when asked to."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rtpose_core.errors import InputError
from rtpose_core.files.own_files import add_mark, is_own

Inputs = Iterable[str | Path | None]
"""What a command reads. Names that are not files, such as `sim`, are ignored."""
BAG_PARTS = (".mcap", ".db3", ".bag", ".zstd", ".zst", ".active")
CAPTURE_PARTS = (".bin",)


def check_output(path: Path, *, force: bool, inputs: Inputs = ()) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written."""
    _check_folder_exists(path)
    for name in inputs:
        if name and Path(name).exists():
            _check_spares_input(path, Path(name))
    if path.exists() and not force:
        raise InputError(f"{path} exists; choose another name, or pass --force to replace it")


def check_file_output(
    path: Path, *, force: bool, inputs: Inputs = (), suffixes: Sequence[str] = (), kind: str | None = None
) -> None:
    """`check_output` for a single file, whose name must end in one of `suffixes` if any are given.

    `force` replaces only a file that rtpose wrote as the same `kind`. A kind is a suffix, by default that of `path`.
    """
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"cannot write {path}: its name must end in {' or '.join(suffixes)}")
    check_file_place(path)
    # The refusals that --force cannot lift come first, so that nobody is advised to pass it in vain.
    check_output(path, force=True, inputs=inputs)
    if path.exists() and not is_own(path, kind or path.suffix.lower()):
        raise InputError(
            f"{path} exists, and is not an earlier output of this kind, so not even --force replaces it; "
            "choose another name, or remove it"
        )
    check_output(path, force=force)


def check_file_place(path: Path) -> None:
    """Refuse a path where no plain file can be written. A file that is edited in place needs no other check."""
    _check_folder_exists(path)
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it exists and is not a plain file")


def _check_folder_exists(path: Path) -> None:
    if not path.resolve().parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")


def _check_spares_input(path: Path, source: Path) -> None:
    """Refuse an output that would replace the input `source`, or would be read as one of its parts."""
    real_path = path.resolve()
    real_source = source.resolve()
    if path.exists() and (real_source.is_relative_to(real_path) or path.samefile(source)):
        raise InputError(f"cannot write {path}: that would destroy the input {source}")
    # The files of a capture are often links, so both the folder of a link and the folder of its target count.
    output_folders = {real_path.parent, path.parent.resolve()}
    source_folder = real_source if source.is_dir() else real_source.parent
    if source_folder in output_folders and path.suffix.lower() in _part_suffixes(real_source):
        harm = "destroy" if path.exists() else "become a part of"
        raise InputError(f"cannot write {path}: that would {harm} the input {source}; write it to another folder")


def _part_suffixes(source: Path) -> Sequence[str]:
    """In the source's folder, a file with one of these would be read as a part of it, even if it is new."""
    if source.is_dir():
        return CAPTURE_PARTS if any(source.glob("*_data.bin")) else BAG_PARTS
    is_part_of_a_bag = source.suffix in BAG_PARTS and source.with_name("metadata.yaml").is_file()
    return BAG_PARTS if is_part_of_a_bag else ()


@contextmanager
def atomic_output(path: Path) -> Iterator[Path]:
    """Gives a scratch path to write a file or a folder to. It takes the place of `path` only if the block succeeds."""
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name[:64]}.partial-") as folder:
        scratch = Path(folder) / path.name
        yield scratch
        if scratch.is_file():
            add_mark(scratch)
        # Only a file can be renamed over a file. Otherwise the old output is first moved into the scratch folder.
        if path.is_dir() or (scratch.is_dir() and path.exists()):
            path.rename(scratch.with_name(path.name + ".replaced"))
        scratch.replace(path)


def check_space(folder: Path, needed_bytes: int) -> None:
    """Refuse to go on if the folder's disk has less than this free."""
    free = shutil.disk_usage(folder).free
    if needed_bytes > free:
        raise InputError(f"{folder} has {free / 1e9:.2f} GB free, but this needs {needed_bytes / 1e9:.2f} GB")
