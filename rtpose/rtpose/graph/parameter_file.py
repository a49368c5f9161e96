"""Reads a ROS parameter file as one flat set of values, from which each node of the graph takes its own."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from rtpose.graph.dds import LAUNCH_FOLDER
from rtpose_core.errors import InputError
from rtpose_core.files.inputs import read_yaml
from rtpose_core.graph.node_names import NodeName
from rtpose_core.graph.parameters import ParameterValue
from rtpose_core.progress import note
from rtpose_core.topics import NAMESPACE

DEFAULTS = LAUNCH_FOLDER / "parameters.yaml"
PARAMETERS_KEY = "ros__parameters"
"""The keys above this one name the nodes that a section is for. Those below it name a parameter."""
MAX_VALUES = 10_000
MAX_DEPTH = 10

Keys = tuple[str, ...]
"""The way from the top of a YAML file to one of its values."""


def file_parameters(own_file: Path | None, namespace: str = NAMESPACE) -> dict[str, ParameterValue]:
    """The shipped file's values, of which the user's own file may replace any."""
    values = _read(DEFAULTS, namespace)
    if own_file:
        values |= _read(own_file, namespace)
    return values


def _read(path: Path, namespace: str) -> dict[str, ParameterValue]:
    """The values of the sections that are for our nodes. The file may also serve the rest of a robot."""
    values: dict[str, ParameterValue] = {}
    other_sections = []
    for section, parameters in _sections(path).items():
        if not _names_our_node(section, namespace):
            other_sections.append(section)
            continue
        for name, value in parameters:
            if not isinstance(value, ParameterValue):
                raise InputError(f'{path}: {name} must be one number, text or boolean; write "" for none')
            if values.setdefault(name, value) != value:
                raise InputError(f"{path} gives {name} two values, and the nodes must agree on it")
    if other_sections:
        others = ", ".join(other_sections)
        if not values:
            raise InputError(f"{path} is only for {others}, and these nodes are in {namespace}; use `/**:`")
        note(f"{path}: the sections {others} are for other nodes than rtpose's in {namespace}, and are not applied.")
    return values


def _sections(path: Path) -> dict[str, list[tuple[str, object]]]:
    """For each section, such as `/**` or `front/rig`, the names and values of its parameters."""
    tree = read_yaml(path)
    if not tree:
        return {}
    leaves = list(islice(_leaves(tree, ()), MAX_VALUES + 1))
    if len(leaves) > MAX_VALUES:
        raise InputError(f"{path} has more than the limit of {MAX_VALUES} values")
    sections: dict[str, list[tuple[str, object]]] = {}
    for keys, value in leaves:
        if PARAMETERS_KEY not in keys[1:-1]:
            where = ".".join(keys) or "its text"
            raise InputError(f"{path}: {where} is not under `/**:` and `{PARAMETERS_KEY}:`, as in {DEFAULTS}")
        split = keys.index(PARAMETERS_KEY)
        section = "/".join(keys[:split])
        name = ".".join(keys[split + 1 :])
        sections.setdefault(section, []).append((name, value))
    return sections


def _leaves(tree: object, keys: Keys) -> Iterator[tuple[Keys, object]]:
    if isinstance(tree, dict) and tree and len(keys) < MAX_DEPTH:
        for name, branch in tree.items():
            yield from _leaves(branch, (*keys, str(name)))
    else:
        yield keys, tree


def _names_our_node(section: str, namespace: str) -> bool:
    """Whether the section is the bare name of one of our nodes, or matches the full name of one."""
    if section in list(NodeName):
        return True
    pattern = _parts(section)
    return any(_matches(pattern, _parts(f"{namespace}/{node}")) for node in NodeName)


def _parts(name: str) -> list[str]:
    return [part for part in name.split("/") if part]


def _matches(pattern: list[str], parts: list[str]) -> bool:
    """As in ROS, `*` stands for one part of a name, and `**` for any number of parts."""
    # How many leading parts the pattern so far can stand for. With `**` there are several answers.
    lengths = {0}
    for wanted in pattern:
        if not lengths:
            return False
        if wanted == "**":
            lengths = set(range(min(lengths), len(parts) + 1))
        else:
            lengths = {length + 1 for length in lengths if length < len(parts) and wanted in ("*", parts[length])}
    return len(parts) in lengths
