"""A ROS parameter file as one flat set of values, which every node of the graph shares."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from rtpose.dds_setup import LAUNCH_FOLDER
from rtpose_core.errors import InputError
from rtpose_core.schema import read_yaml

DEFAULTS = LAUNCH_FOLDER / "parameters.yaml"
SECTION = "ros__parameters."
MAX_VALUES, MAX_DEPTH = 1000, 10


def file_parameters(own: Path | None) -> dict[str, Any]:
    """The shipped file's values, under those of the user's own file."""
    return _read(DEFAULTS) | (_read(own) if own else {})


def _read(path: Path) -> dict[str, Any]:
    leaves = list(islice(_leaves(read_yaml(path) or {}, "", 0), MAX_VALUES + 1))
    if len(leaves) > MAX_VALUES:
        raise InputError(f"{path} has more than the limit of {MAX_VALUES} values")
    values: dict[str, Any] = {}
    for key, value in leaves:
        if not (name := key.partition(SECTION)[2]):
            raise InputError(
                f"{path}: {key or 'its text'} is not under `/**:` and `ros__parameters:`, as in {DEFAULTS}"
            )
        if not isinstance(value, str | int | float):
            raise InputError(f'{path}: {name} must be one number, text or boolean; write "" for none')
        if values.setdefault(name, value) != value:
            raise InputError(f"{path} gives {name} two values, and the nodes must agree on it")
    return values


def _leaves(tree: Any, key: str, depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(tree, dict) and (tree or not depth) and depth < MAX_DEPTH:
        for name, branch in tree.items():
            yield from _leaves(branch, f"{key}.{name}" if key else str(name), depth + 1)
    else:
        yield key, tree
