"""A ROS parameter file as one flat set of values, which every node of the graph shares."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from rtpose.graph.dds import LAUNCH_FOLDER
from rtpose_core.errors import InputError
from rtpose_core.messages.topics import NAMESPACE
from rtpose_core.progress import note
from rtpose_core.schema import read_yaml

DEFAULTS = LAUNCH_FOLDER / "parameters.yaml"
SECTION = "ros__parameters"
OWN_NODES = ("graph", "rig", "tensor", "pose", "recorder", "sync", "overlay", "rig_tf")
MAX_VALUES, MAX_DEPTH = 10_000, 10

Keys = tuple[str, ...]


def file_parameters(own: Path | None, namespace: str = NAMESPACE) -> dict[str, Any]:
    """The shipped file's values, under those of the user's own file."""
    return _read(DEFAULTS, namespace) | (_read(own, namespace) if own else {})


def _read(path: Path, namespace: str) -> dict[str, Any]:
    tree = read_yaml(path)
    leaves = list(islice(_leaves(tree, ()), MAX_VALUES + 1)) if tree else []
    if len(leaves) > MAX_VALUES:
        raise InputError(f"{path} has more than the limit of {MAX_VALUES} values")
    values: dict[str, Any] = {}
    is_ours: dict[str, bool] = {}
    for keys, value in leaves:
        if SECTION not in keys[1:-1]:
            where = ".".join(keys) or "its text"
            raise InputError(f"{path}: {where} is not under `/**:` and `{SECTION}:`, as in {DEFAULTS}")
        section = "/".join(keys[: keys.index(SECTION)])
        if section not in is_ours:
            is_ours[section] = _names_our_node(section, namespace)
        if not is_ours[section]:
            continue
        name = ".".join(keys[keys.index(SECTION) + 1 :])
        if not isinstance(value, str | int | float):
            raise InputError(f'{path}: {name} must be one number, text or boolean; write "" for none')
        if values.setdefault(name, value) != value:
            raise InputError(f"{path} gives {name} two values, and the nodes must agree on it")
    if others := ", ".join(section for section, ours in is_ours.items() if not ours):
        if not values:
            raise InputError(f"{path} is only for {others}, and these nodes are in {namespace}; use `/**:`")
        note(f"{path}: the sections {others} are for other nodes than rtpose's in {namespace}, and are not applied.")
    return values


def _names_our_node(section: str, namespace: str) -> bool:
    """As in ROS, `*` stands for one part of a name and `**` for any number. One of our names alone also counts."""
    if section in OWN_NODES:
        return True
    wanted = re.findall("[^/]+", section)
    return any(_matches(wanted, [*re.findall("[^/]+", namespace), node]) for node in OWN_NODES)


def _matches(pattern: list[str], parts: list[str]) -> bool:
    matched_lengths = {0}
    for wanted in pattern:
        if wanted == "**":
            matched_lengths = set(range(min(matched_lengths, default=len(parts) + 1), len(parts) + 1))
        else:
            matched_lengths = {n + 1 for n in matched_lengths if n < len(parts) and wanted in ("*", parts[n])}
    return len(parts) in matched_lengths


def _leaves(tree: Any, keys: Keys) -> Iterator[tuple[Keys, Any]]:
    if isinstance(tree, dict) and tree and len(keys) < MAX_DEPTH:
        for name, branch in tree.items():
            yield from _leaves(branch, (*keys, str(name)))
    else:
        yield keys, tree
