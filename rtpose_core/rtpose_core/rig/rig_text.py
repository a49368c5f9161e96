"""A changed rig as the text of a rig file, keeping the comments and order of the file that it came from."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.representer import BaseRepresenter

from rtpose_core.files.inputs import read_text
from rtpose_core.rig.rig import Rig, load_rig, rig_path

DIGITS = 15


def rig_text(original: str | Path, changed: Rig) -> str:
    """The text of the rig file `original`, with each value replaced that is different in `changed`."""
    yaml = YAML()
    yaml.width = 120
    yaml.representer.add_representer(float, _shortest_float)
    rig = load_rig(original)
    document = yaml.load(read_text(rig_path(original)))
    _update(document, rig.model_dump(), changed.model_dump())
    text = io.StringIO()
    yaml.dump(document, text)
    return text.getvalue()


def _shortest_float(representer: BaseRepresenter, value: float) -> ScalarNode:
    """In plain or in scientific notation, whichever is shorter."""
    rounded = float(f"{value:.{DIGITS}g}")
    scientific = np.format_float_scientific(rounded, trim="0", exp_digits=1)
    text = min(repr(rounded), scientific, key=len)
    return representer.represent_scalar("tag:yaml.org,2002:float", text)


def _update(section: CommentedMap, old: dict[str, Any], new: dict[str, Any]) -> None:
    """Writes into a section of the document each value that differs between `old` and `new`."""
    for key, value in new.items():
        if value == old[key]:
            continue
        if isinstance(value, dict) and section.get(key):
            # A copy, since the file may share this part between two sensors.
            section[key] = section[key].copy()
            _update(section[key], old[key], value)
        else:
            section[key] = _styled(value)


def _styled(value: object) -> object:
    """The value as ruamel should write it: a list of numbers on one line, and a table with a line for each row."""
    if isinstance(value, dict):
        return {key: _styled(part) for key, part in value.items()}
    if isinstance(value, tuple):
        sequence = CommentedSeq([_styled(part) for part in value])
        is_table = len(value) > 0 and isinstance(value[0], tuple)
        if not is_table:
            sequence.fa.set_flow_style()
        return sequence
    return value
